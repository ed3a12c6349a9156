package btree

import "testing"

func TestBuilderMakesATreeLikeAnyOther(t *testing.T) {
	sizes := []int{maxSlots*maxSlots - 1, maxSlots * maxSlots, maxSlots*maxSlots + 1, 5000}
	for _, n := range append(ascending(3*maxSlots), sizes...) {
		for _, order := range [][]int{ascending(n), descending(n), shuffled(n)} {
			var b Builder[int]
			want := make(model, n)
			for _, i := range order {
				want[i] = pair{keyOf(2*i + 2), i}
				b.Add(want[i].key, i)
			}
			tree := b.Tree()
			built := tree.Snapshot()
			checkContent(t, built, want)
			if n > 0 {
				if _, leaves := checkNode(t, built.root, leftEdge|rightEdge); leaves != (n+maxSlots-1)/maxSlots {
					t.Fatalf("%d entries take %d leaves", n, leaves)
				}
			}

			// Its nodes have no room to spare, so these writes must grow, split and merge them.
			var changed model
			for i, p := range want {
				if i%3 != 0 {
					tree.Set(keyOf(2*i+1), -i)
					changed = append(changed, pair{keyOf(2*i + 1), -i})
				}
				if i%5 == 0 || i > n/2 {
					tree.Delete(p.key)
				} else {
					changed = append(changed, p)
				}
			}
			checkContent(t, tree.Snapshot(), changed)
			checkContent(t, built, want)
		}
	}
}
