// Package keyed is a hash set of items that contain their own key.
//
// It replaces a Go map where memory matters because there is an entry for each row that a subscriber sees. A slot takes
// one pointer where a map's takes three, and the set shrinks as it empties.
package keyed

import (
	"hash/maphash"
	"iter"
	"unsafe"

	"github.com/freshet/freshet/internal/base/footprint"
)

// Item is a pointer to something whose key does not change while it is in a Set.
type Item interface {
	comparable
	HashKey() string
}

// Set holds at most one item for each key, by linear probing. The zero Set is empty.
type Set[T Item] struct {
	slots []T // a power of two of them, at most three quarters in use
	// tags holds a byte of each item's hash, or 0 for an empty slot, so that a search seldom looks at a wrong item.
	tags  []byte
	count int
}

const fewestSlots = 4

var seed = maphash.MakeSeed()

// Len returns the number of items.
func (s *Set[T]) Len() int { return s.count }

// Get returns the item with a key, or nil.
func (s *Set[T]) Get(key []byte) (item T) {
	if s.count > 0 {
		if i, _ := s.find(unsafe.String(unsafe.SliceData(key), len(key))); s.tags[i] != 0 {
			item = s.slots[i]
		}
	}
	return item
}

// home returns the first slot that key may be in, and its tag.
func (s *Set[T]) home(key string) (int, byte) {
	hash := maphash.String(seed, key)
	return int(hash) & (len(s.slots) - 1), byte(hash>>56) | 1
}

// find is home for the slot that holds key, or else the empty one where it belongs.
func (s *Set[T]) find(key string) (int, byte) {
	i, tag := s.home(key)
	for s.tags[i] != 0 && (s.tags[i] != tag || s.slots[i].HashKey() != key) {
		i = (i + 1) & (len(s.slots) - 1)
	}
	return i, tag
}

// Put adds item, and returns the one with its key that it replaces, or nil.
func (s *Set[T]) Put(item T) (old T) {
	if 4*(s.count+1) > 3*len(s.slots) {
		s.resize(max(2*len(s.slots), fewestSlots))
	}
	i, tag := s.find(item.HashKey())
	if s.tags[i] == 0 {
		s.count++
	}
	old = s.slots[i]
	s.slots[i], s.tags[i] = item, tag
	return old
}

// Delete removes an item that is in the set.
func (s *Set[T]) Delete(item T) {
	var none T
	gap, _ := s.find(item.HashKey())
	// A later item of the run moves into the gap, unless its home lies between the two.
	mask := len(s.slots) - 1
	for i := (gap + 1) & mask; s.tags[i] != 0; i = (i + 1) & mask {
		if home, _ := s.home(s.slots[i].HashKey()); (i-home)&mask >= (i-gap)&mask {
			s.slots[gap], s.tags[gap] = s.slots[i], s.tags[i]
			gap = i
		}
	}
	s.slots[gap], s.tags[gap] = none, 0
	s.count--
	if 8*s.count < len(s.slots) && len(s.slots) > fewestSlots {
		s.resize(len(s.slots) / 2)
	}
}

func (s *Set[T]) resize(size int) {
	old := *s
	s.slots, s.tags = make([]T, size), make([]byte, size)
	for item := range old.All() {
		i, tag := s.find(item.HashKey())
		s.slots[i], s.tags[i] = item, tag
	}
}

// All yields the items in no fixed order. The set must not change meanwhile.
func (s *Set[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		var none T
		for _, item := range s.slots {
			if item != none && !yield(item) {
				return
			}
		}
	}
}

// Measure counts the set's own memory, without its items.
func (s *Set[T]) Measure(m *footprint.Meter) {
	footprint.Slice(m, s.slots)
	footprint.Slice(m, s.tags)
}
