package typeset

import (
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/freshet/freshet/internal/data/value"
)

// largest bounds the sets inside one. A short query can double its JSON at each of many levels.
const largest = 20_000

// measured counts the sets inside s, and gives up the shape of one that has too many.
func (s Set) measured() Set {
	s.size = 1
	for _, inner := range []*Set{s.Element, s.Entry} {
		if inner != nil {
			s.size += max(inner.size, 1)
		}
	}
	for _, item := range s.Items {
		s.size += max(item.size, 1)
	}
	for _, m := range s.Members {
		s.size += max(m.Set.size, 1)
	}
	if s.size > largest {
		return Of(AnyJSON)
	}
	return s
}

// ArrayOf returns the arrays of any length whose elements are in a set.
func ArrayOf(element Set) Set { return Set{Kinds: Array, Element: &element}.measured() }

// TupleOf returns the arrays that have one element from each set.
func TupleOf(items ...Set) Set { return Set{Kinds: Array, Items: items}.measured() }

// RecordOf returns the objects with any names whose members are in a set.
func RecordOf(entry Set) Set { return Set{Kinds: Object, Entry: &entry}.measured() }

// ObjectOf returns the objects with some members. Where a name repeats, its member may be any of those.
func ObjectOf(members ...Member) Set {
	s := Set{Kinds: Object}
	for _, m := range members {
		if earlier := s.Member(m.Name); earlier != nil {
			earlier.Set = Union(earlier.Set, m.Set)
		} else {
			s.Members = append(s.Members, m)
		}
	}
	return s.measured()
}

// Holding returns the texts that hold some JSON. The kinds are Document, Subtyped or both.
func Holding(kinds Kind, content Set) Set {
	if content.Kinds == 0 {
		return Set{}
	}
	return Set{Kinds: kinds, Content: &content}
}

// Plain returns s after it has lost the JSON subtype.
func (s Set) Plain() Set {
	if s.Has(Subtyped) {
		s.Kinds = s.Kinds&^Subtyped | Document
	}
	return s
}

// PerhapsPlain returns s where SQLite's plan decides whether it keeps the JSON subtype.
func (s Set) PerhapsPlain() Set { return Union(s, s.Plain()) }

// Scalars returns s with any text in the place of those that hold JSON. That is what a client gets of a column that is not nested.
func (s Set) Scalars() Set {
	if s.Has(Document | Subtyped) {
		return Union(s.Without(Strings), Of(Text))
	}
	return s
}

// Nested returns what a value of s becomes as an argument of json_array and its kin. A BLOB is read as JSONB.
func (s Set) Nested() Set {
	if s.Has(Blob) {
		return Of(AnyJSON)
	} else if s.Has(Subtyped) {
		return Union(s.Without(Subtyped).Scalars(), *s.Content)
	}
	return s.Scalars()
}

// Parsed returns the JSON that the values of s spell. NULL stays.
func (s Set) Parsed() Set {
	if s.Has(Blob) || s.Has(Text) && s.Texts == nil {
		return Of(AnyJSON)
	}
	parsed := s.Without(Strings)
	if s.Has(Document | Subtyped) {
		parsed = Union(parsed, *s.Content)
	}
	if s.Has(Text) {
		for _, text := range s.Texts {
			if !gjson.Valid(text) { // it may yet be JSON5
				return Of(AnyJSON)
			}
			parsed = Union(parsed, literal(gjson.Parse(text)))
		}
	}
	return parsed
}

func literal(json gjson.Result) Set {
	switch {
	case json.Type == gjson.Null:
		return Of(Null)
	case json.IsBool():
		return Of(Boolean)
	case json.Type == gjson.String:
		return Of(Text)
	case json.Type == gjson.Number:
		return literalNumber(json.Raw)
	}
	var (
		items   []Set
		members []Member
		escaped bool
	)
	for name, inner := range json.ForEach {
		items = append(items, literal(inner))
		members = append(members, Member{Name: name.Str, Set: items[len(items)-1]})
		escaped = escaped || strings.Contains(name.Raw, `\`)
	}
	switch {
	case json.IsArray():
		return TupleOf(items...)
	case escaped: // parsers differ over half a surrogate pair
		return RecordOf(Union(items...))
	}
	return ObjectOf(members...)
}

// literalNumber gives up on a number that a client may keep as the string of its digits.
func literalNumber(text string) Set {
	const mostDigits = 15
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Exactly(value.NewInt(n))
	} else if len(text) > mostDigits || strings.ContainsAny(text, "eE") {
		return Of(AnyJSON)
	}
	f, _ := strconv.ParseFloat(text, 64) // it is valid, and short
	return RealsIn(Range{math.Floor(f), math.Ceil(f)})
}

// Extracted returns what JSON of s is as a value of SQL. An array or an object becomes text of some kinds.
func (s Set) Extracted(kinds Kind) Set {
	if s.Has(AnyJSON) {
		return Union(Of(Null|Numbers|Text), Holding(kinds, s))
	}
	extracted := Union(s.Keeping(Null|Numbers|Text), Holding(kinds, s.Keeping(Containers)))
	if s.Has(Boolean) {
		return Union(extracted, Truths)
	}
	return extracted
}
