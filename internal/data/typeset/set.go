// Package typeset describes the values that an expression can have, as a set: a union of kinds, with bounds on its numbers,
// the spellings of its strings and the shapes of its JSON.
//
// One type serves SQL's values and JSON's. Only the first have Blob, Document and Subtyped, and only the second have Boolean,
// Array, Object and AnyJSON. json.go converts between them.
package typeset

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
)

// Kind is a class of values, or several.
type Kind uint16

// The kinds.
const (
	Null Kind = 1 << iota
	Integer
	Real
	Text
	Blob
	// Document is TEXT that holds JSON of a known shape, and that a JSON function would quote as a string.
	Document
	// Subtyped is such TEXT with SQLite's JSON subtype, which a JSON function nests.
	Subtyped
	// Boolean is JSON's true and false.
	Boolean
	Array
	Object
	// AnyJSON is every JSON value, null too.
	AnyJSON

	Numbers    = Integer | Real
	Strings    = Text | Document | Subtyped
	Containers = Array | Object
)

// Set is a set of values. The zero Set is empty. What a Set points to never changes.
type Set struct {
	Kinds           Kind
	Integers, Reals Range
	// Truth says that some of the integers stand for false and true. See IsTruth.
	Truth bool
	// Listed, if set, is all the numbers, as a CHECK has listed them.
	Listed []int64
	// Texts, if set, is all the values of the kind Text.
	Texts []string
	// Content is the JSON in a Document or a Subtyped.
	Content *Set
	// NonEmpty says that those are arrays or objects with something in them. A union forgets it.
	NonEmpty bool
	// Element is what every element of an Array is. If it is nil, Items has each of them.
	Element *Set
	Items   []Set
	// Entry is what every member of an Object is, whatever its name. If it is nil, Members has each of them.
	Entry   *Set
	Members []Member

	// size counts the sets inside it.
	size int
}

// Member is a member of an object, or a column of a row.
type Member struct {
	Name     string
	Set      Set
	Optional bool
}

// Of returns all the values of some kinds, none of which may be a container or hold JSON.
func Of(kinds Kind) Set { return Set{Kinds: kinds, Integers: AllIntegers, Reals: AllReals} }

// Unknown is all of SQL's values.
var Unknown = Union(Of(Null|Numbers|Text|Blob), Holding(Document|Subtyped, Of(AnyJSON)))

// Truths is 0 and 1, as false and true.
var Truths = Set{Kinds: Integer, Integers: Range{0, 1}, Truth: true}

// IntegersIn returns the integers of a range, as far as they fit in 64 bits.
func IntegersIn(r Range) Set { return Set{Kinds: Integer, Integers: r.whole()} }

// RealsIn returns the REALs of a range.
func RealsIn(r Range) Set { return Set{Kinds: Real, Reals: r} }

// OneOf returns the set of some strings.
func OneOf(texts ...string) Set {
	if len(texts) == 0 {
		return Set{}
	}
	return Set{Kinds: Text, Texts: texts}
}

// Exactly returns the least set that has v.
func Exactly(v value.Value) Set {
	switch v.Kind() {
	case value.Integer:
		return IntegersIn(Range{float64(v.Int()), float64(v.Int())})
	case value.Real:
		return RealsIn(Range{v.Real(), v.Real()})
	case value.Text:
		return OneOf(v.Bytes())
	case value.Blob:
		return Of(Blob)
	}
	return Of(Null)
}

// Has reports whether s has any of some kinds.
func (s Set) Has(kinds Kind) bool { return s.Kinds&kinds != 0 }

// Only reports whether s has no kinds but these.
func (s Set) Only(kinds Kind) bool { return s.Kinds&^kinds == 0 }

// Without returns s less some kinds.
func (s Set) Without(kinds Kind) Set {
	if s.Kinds &^= kinds; !s.Has(Integer) {
		s.Truth, s.Listed = false, nil
	}
	return s
}

// Keeping returns the part of s that has some kinds.
func (s Set) Keeping(kinds Kind) Set { return s.Without(^kinds) }

// OrNullIf adds NULL if a condition holds.
func (s Set) OrNullIf(condition bool) Set {
	if condition {
		s.Kinds |= Null
	}
	return s
}

// IsTruth reports whether all the numbers of s are 0 and 1 that stand for booleans.
func (s Set) IsTruth() bool {
	return s.Truth && s.Kinds&(Numbers|AnyJSON) == Integer && s.Integers.Min >= 0 && s.Integers.Max <= 1
}

// Widened returns s with any string in the place of particular ones, and with no list of numbers.
func (s Set) Widened() Set {
	s.Texts, s.Listed = nil, nil
	return s
}

// Member returns the member with a name, or nil.
func (s Set) Member(name string) *Member {
	if i := slices.IndexFunc(s.Members, func(m Member) bool { return m.Name == name }); i >= 0 {
		return &s.Members[i]
	}
	return nil
}

// Elements returns all that an element of one of its arrays can be.
func (s Set) Elements() Set {
	switch {
	case s.Has(AnyJSON):
		return Of(AnyJSON)
	case !s.Has(Array):
		return Set{}
	case s.Element != nil:
		return *s.Element
	}
	return Union(s.Items...)
}

// Entries returns all that a member of one of its objects can be.
func (s Set) Entries() (all Set) {
	switch {
	case s.Has(AnyJSON):
		return Of(AnyJSON)
	case !s.Has(Object):
		return Set{}
	case s.Entry != nil:
		return *s.Entry
	}
	for _, m := range s.Members {
		all = Union(all, m.Set)
	}
	return all
}
