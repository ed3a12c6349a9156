package patch

import "github.com/freshet/freshet/internal/base/btree"

// diffLists patches a list whose two versions are keyed alike. Items are paired by identity.
func (b *builder) diffLists(before, after array) {
	var s script
	rekeyed := false
	for edit := range btree.Diff(before.list, after.list, unchangedItem) {
		if edit.InOld {
			s.before = append(s.before, entry{
				element: before.element(edit.Old.Row()),
				rank:    edit.OldRank,
				label:   edit.Key()[edit.Old.Identity():],
			})
		}
		if edit.InNew {
			s.after = append(s.after, entry{
				element: after.element(edit.New.Row()),
				rank:    edit.NewRank,
				label:   edit.Key()[edit.New.Identity():],
			})
		}
		rekeyed = rekeyed || edit.InOld != edit.InNew
	}
	if !rekeyed {
		for i, e := range s.after {
			b.diffElements(e.rank, s.before[i].element, e.element)
		}
		return
	}
	if equalArrays(before, after) {
		return
	}
	s.pairByLabel(func(e *entry) (string, bool) { return e.label, true })
	s.settle()
	s.pairInPlace(func(x, y element, _ bool) bool { return equalElements(x, y) }) // a new identity alone is no change
	b.play(&s)
}
