package patch

import (
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

// memberPair is what two objects have under one name.
type memberPair struct {
	name              string
	before, after     datum
	inBefore, inAfter bool
}

func equalObjects(a, b *value.Doc) bool {
	same := true
	pairMembers(a, b, func(m memberPair) bool {
		same = m.inBefore && m.inAfter && equal(m.before, m.after)
		return same
	})
	return same
}

func (b *builder) diffObjects(before, after *value.Doc) {
	pairMembers(before, after, func(m memberPair) bool {
		parent := b.enterName(m.name)
		switch {
		case !m.inAfter:
			b.emit("remove", nil)
		case !m.inBefore:
			b.emit("add", m.after.appendJSON(nil))
		default:
			b.diff(m.before, m.after)
		}
		b.leave(parent)
		return true
	})
}

// pairMembers visits each name under which two objects may differ, until visit returns false.
func pairMembers(before, after *value.Doc, visit func(memberPair) bool) {
	if before.Form == value.Object && after.Form == value.Object && slices.Equal(before.Keys, after.Keys) && wire.PlainNames(after.Keys) {
		for i, name := range after.Keys {
			if !visit(memberPair{name, memberDatum(before.Members()[i]), memberDatum(after.Members()[i]), true, true}) {
				return
			}
		}
		return
	}
	for _, pair := range pairByName(before, after) {
		if !visit(pair) {
			return
		}
	}
}

// pairByName pairs the last member under each name. Of two lists it takes only
// the names of items that changed, but it must still look for their repeats.
func pairByName(before, after *value.Doc) []memberPair {
	var pairs []memberPair
	index := map[string]int{}
	include := func(name string) {
		if _, ok := index[name]; !ok {
			index[name] = len(pairs)
			pairs = append(pairs, memberPair{name: name})
		}
	}
	if before.Form == value.ObjectList && after.Form == value.ObjectList {
		changedNames(before.List, after.List, include)
	} else {
		for _, object := range []*value.Doc{before, after} {
			eachMember(object, func(name string, _ value.Value) { include(name) })
		}
	}
	if len(pairs) == 0 {
		return nil
	}
	eachMember(before, func(name string, v value.Value) {
		if i, ok := index[name]; ok {
			pairs[i].before, pairs[i].inBefore = memberDatum(v), true
		}
	})
	eachMember(after, func(name string, v value.Value) {
		if i, ok := index[name]; ok {
			pairs[i].after, pairs[i].inAfter = memberDatum(v), true
		}
	})
	return pairs
}

func changedNames(before, after value.List, visit func(name string)) {
	changed := func(item value.Item) {
		if name, ok := wire.MemberName(item); ok {
			visit(wire.ValidText(name))
		}
	}
	for edit := range btree.Diff(before, after, unchangedItem) {
		if edit.InOld {
			changed(edit.Old)
		}
		if edit.InNew {
			changed(edit.New)
		}
	}
}

func eachMember(object *value.Doc, visit func(name string, v value.Value)) {
	for i, name := range object.Keys {
		visit(wire.ValidText(name), object.Members()[i])
	}
	for item := range object.List.Values() {
		if name, ok := wire.MemberName(item); ok {
			visit(wire.ValidText(name), item.Row()[1])
		}
	}
}
