package change

import (
	"iter"
	"math/bits"
	"slices"
)

// Columns is an immutable set of column positions. The zero value is empty.
type Columns struct {
	words []uint64
}

// ColumnsOf returns the set of the given positions.
func ColumnsOf[P ~int](positions ...P) Columns {
	if len(positions) == 0 {
		return Columns{}
	}
	words := make([]uint64, slices.Max(positions)/64+1)
	for _, p := range positions {
		words[p/64] |= 1 << (p % 64)
	}
	return Columns{words}
}

// Has reports whether position is in the set.
func (c Columns) Has(position int) bool { return c.word(position/64)>>(position%64)&1 != 0 }

// Covers reports whether every position of other is in c.
func (c Columns) Covers(other Columns) bool {
	for i, w := range other.words {
		if w&^c.word(i) != 0 {
			return false
		}
	}
	return true
}

// Union returns the positions in either set.
func (c Columns) Union(other Columns) Columns {
	words := make([]uint64, max(len(c.words), len(other.words)))
	for i := range words {
		words[i] = c.word(i) | other.word(i)
	}
	return Columns{words}
}

// Intersect returns the positions in both sets.
func (c Columns) Intersect(other Columns) Columns {
	words := slices.Clone(c.words)
	for i := range words {
		words[i] &= other.word(i)
	}
	return Columns{words}
}

// All yields the positions in ascending order.
func (c Columns) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, w := range c.words {
			for ; w != 0; w &= w - 1 {
				if !yield(i*64 + bits.TrailingZeros64(w)) {
					return
				}
			}
		}
	}
}

func (c Columns) word(i int) uint64 {
	if i < len(c.words) {
		return c.words[i]
	}
	return 0
}
