package typeset

import "slices"

// Union returns a set that has the values of all the given ones. It has one shape of array and one of object, into which theirs
// are merged. Strings and members keep the order in which they first come.
func Union(sets ...Set) (all Set) {
	for _, s := range sets {
		all = union(all, s)
	}
	return all
}

func union(a, b Set) Set {
	if a.Has(AnyJSON) || b.Has(AnyJSON) {
		return Of(AnyJSON | (a.Kinds|b.Kinds)&Blob)
	}
	u := Set{Kinds: a.Kinds | b.Kinds}
	integers := either(a, b, Integer, mergeIntegers)
	u.Integers, u.Truth, u.Listed = integers.Integers, integers.Truth, integers.Listed
	u.Reals = either(a, b, Real, func(a, b Set) Set { return RealsIn(a.Reals.Hull(b.Reals)) }).Reals
	u.Texts = either(a, b, Text, mergeTexts).Texts
	u.Content = either(a, b, Document|Subtyped, func(a, b Set) Set { return Holding(Document, union(*a.Content, *b.Content)) }).Content
	array, object := either(a, b, Array, mergeArrays), either(a, b, Object, mergeObjects)
	u.Element, u.Items, u.Entry, u.Members = array.Element, array.Items, object.Entry, object.Members
	return u.measured()
}

// either returns the one set that has a kind, or else merges the two.
func either(a, b Set, kind Kind, merge func(a, b Set) Set) Set {
	switch {
	case a.Has(kind) && b.Has(kind):
		return merge(a, b)
	case a.Has(kind):
		return a
	case b.Has(kind):
		return b
	}
	return Set{}
}

func mergeIntegers(a, b Set) Set {
	u := Set{Integers: a.Integers.Hull(b.Integers), Truth: a.Truth || b.Truth}
	if x, y := a.list(), b.list(); (a.Listed != nil || b.Listed != nil) && x != nil && y != nil {
		u.Listed = mergeLists(x, y)
	}
	return u
}

// list returns all the integers of s, or nil if they are not known.
func (s Set) list() []int64 {
	if s.Listed == nil && s.Integers.Min == s.Integers.Max {
		return []int64{int64(s.Integers.Min)}
	}
	return s.Listed
}

func mergeTexts(a, b Set) Set {
	if a.Texts == nil || b.Texts == nil {
		return Of(Text)
	}
	return OneOf(mergeLists(a.Texts, b.Texts)...)
}

func mergeLists[T comparable](a, b []T) []T {
	all := slices.Clip(a)
	for _, x := range b {
		if !slices.Contains(all, x) {
			all = append(all, x)
		}
	}
	return all
}

func mergeArrays(a, b Set) Set {
	if a.Element != nil || b.Element != nil || len(a.Items) != len(b.Items) {
		return Set{Element: new(union(a.Elements(), b.Elements()))}
	}
	items := make([]Set, len(a.Items))
	for i := range items {
		items[i] = union(a.Items[i], b.Items[i])
	}
	return Set{Items: items}
}

func mergeObjects(a, b Set) Set {
	if a.Entry != nil || b.Entry != nil {
		return Set{Entry: new(union(a.Entries(), b.Entries()))}
	}
	var members []Member
	for _, m := range a.Members {
		if other := b.Member(m.Name); other != nil {
			members = append(members, Member{m.Name, union(m.Set, other.Set), m.Optional || other.Optional})
		} else {
			members = append(members, Member{m.Name, m.Set, true})
		}
	}
	for _, m := range b.Members {
		if a.Member(m.Name) == nil {
			members = append(members, Member{m.Name, m.Set, true})
		}
	}
	return Set{Members: members}
}
