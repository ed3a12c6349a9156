package btree

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func sameInt(a, b int) bool { return a == b }

// checkDiff compares Diff with a merge of the two models.
func checkDiff(t *rapid.T, before, after version) {
	var want []Edit[int]
	for a, b := before.model, after.model; len(a)+len(b) > 0; {
		edit := Edit[int]{
			InOld:   len(b) == 0 || len(a) > 0 && a[0].key <= b[0].key,
			InNew:   len(a) == 0 || len(b) > 0 && b[0].key <= a[0].key,
			OldRank: len(before.model) - len(a),
			NewRank: len(after.model) - len(b),
		}
		if edit.InOld {
			edit.key, edit.Old, a = makeProbe(a[0].key).keep(), a[0].value, a[1:]
		}
		if edit.InNew {
			edit.key, edit.New, b = makeProbe(b[0].key).keep(), b[0].value, b[1:]
		}
		if edit.InOld != edit.InNew || edit.Old != edit.New {
			want = append(want, edit)
		}
	}
	same := func(a, b Edit[int]) bool {
		keysAgree := a.Key() == b.Key()
		a.key, b.key = key{}, key{}
		return keysAgree && a == b
	}
	if got := slices.Collect(Diff(before.snapshot, after.snapshot, sameInt)); !slices.EqualFunc(got, want, same) {
		t.Fatalf("Diff gave %d edits that differ from the model's %d", len(got), len(want))
	}
}

// diffWork returns the slots in all the nodes that a diff of one write opens, in both versions.
func diffWork(t *testing.T, before, after Snapshot[int]) int {
	t.Helper()
	edits := 0
	examined := diff(before.root, after.root, sameInt, func(Edit[int]) bool { edits++; return true })
	if edits != 1 {
		t.Fatalf("one write made %d edits", edits)
	}
	return examined
}

func TestDiffOfOneInsertIsSmall(t *testing.T) {
	const size = 8192
	for name, order := range map[string][]int{"ascending": ascending(size), "descending": descending(size), "shuffled": shuffled(size)} {
		before, worst := build(order).Snapshot(), 0
		for gap := range size + 1 {
			tree := before.Edit()
			tree.Set(keyOf(2*gap+1), 0)
			after := tree.Snapshot()
			worst = max(worst, diffWork(t, before, after), diffWork(t, after, before))
		}
		t.Logf("%s: at most %d slots", name, worst)
		if worst > 128 {
			t.Errorf("%s: examined %d slots, want at most 128", name, worst)
		}
	}
}

// Growing from nothing and shrinking back passes every split, merge and change of height.
func TestDiffStaysSmallAsTheTreeChangesShape(t *testing.T) {
	const size, levels = 8192, 4
	for _, order := range [][]int{ascending(size), shuffled(size)} {
		var tree Tree[int]
		for _, i := range slices.Concat(order, order) {
			before := tree.Snapshot()
			if _, found := tree.Delete(keyOf(i)); !found {
				tree.Set(keyOf(i), i)
			}
			if examined := diffWork(t, before, tree.Snapshot()); examined > 2*levels*(maxSlots+minSlots) {
				t.Fatalf("examined %d slots at size %d", examined, tree.Len())
			}
		}
	}
}

func TestDiffStopsWhenAsked(t *testing.T) {
	examined := diff(nil, build(ascending(2000)).root, sameInt, func(Edit[int]) bool { return false })
	if examined > 3*maxSlots {
		t.Errorf("examined %d slots for the first edit", examined)
	}
}
