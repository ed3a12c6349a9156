package btree

import "testing"

const benchSize = 1 << 20

func benchKeys(order []int) []string {
	keys := make([]string, len(order))
	for at, i := range order {
		keys[at] = keyOf(2*i + 2)
	}
	return keys
}

func BenchmarkInsert(b *testing.B) {
	run := func(name string, keys []string) {
		b.Run(name, func(b *testing.B) {
			var tree Tree[int]
			for i := 0; b.Loop(); i++ {
				if i%benchSize == 0 {
					tree = Tree[int]{}
				}
				tree.Set(keys[i%benchSize], i)
			}
		})
	}
	run("ascending", benchKeys(ascending(benchSize)))
	run("shuffled", benchKeys(shuffled(benchSize)))
}

func BenchmarkMillionEntries(b *testing.B) {
	tree, keys := build(ascending(benchSize)), benchKeys(shuffled(benchSize))
	b.Run("get", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			tree.Get(keys[i%benchSize])
		}
	})
	b.Run("next", func(b *testing.B) {
		c := tree.Cursor()
		defer c.Close()
		for b.Loop() {
			if !c.Next() {
				c.SeekRank(0)
			}
		}
	})
	b.Run("set in place", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			tree.Set(keys[i%benchSize], i)
		}
	})
	b.Run("set after a snapshot", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			tree.Snapshot()
			tree.Set(keys[i%benchSize], i)
		}
	})
	b.Run("diff of one write", func(b *testing.B) {
		before := tree.Snapshot()
		tree.Set(keys[0], -1)
		after := tree.Snapshot()
		for b.Loop() {
			for edit := range Diff(before, after, sameInt) {
				_ = edit
			}
		}
	})
}
