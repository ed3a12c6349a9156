package op

import (
	"strings"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
)

// bag is an ordered multiset. Items with one key are interchangeable, so it keeps one of them and a count.
type bag[T any] struct {
	entries btree.Tree[bagEntry[T]]
}

type bagEntry[T any] struct {
	item  T
	count int
}

// update adds an item, or with a sign of -1 removes one.
func (b *bag[T]) update(s *Scope, key []byte, item T, sign int) {
	e, found := b.entries.Get(btree.Borrow(key))
	if !found {
		e.item = item
		s.charge(2*len(key) + EntryBytes) // the item is about as large as its key
	}
	e.count += sign
	if e.count == 0 {
		b.entries.Delete(btree.Borrow(key))
	} else {
		b.entries.Set(btree.Borrow(key), e)
	}
}

// updateFirst is update. If that changes which item is the first with some prefix of the key,
// it calls follow to take out the one that was, and to add the one that is.
func (b *bag[T]) updateFirst(s *Scope, prefix, key []byte, item T, sign int, follow func(item T, sign int)) {
	oldKey, oldItem := b.first(prefix)
	b.update(s, key, item, sign)
	if sign > 0 && oldKey == "" {
		follow(item, 1)
		return
	} else if sign > 0 && oldKey <= string(key) {
		return
	}
	if newKey, newItem := b.first(prefix); newKey != oldKey {
		if follow(oldItem, -1); newKey != "" {
			follow(newItem, 1)
		}
	}
}

// distinct returns the number of different keys.
func (b *bag[T]) distinct() int { return b.entries.Len() }

func (b *bag[T]) at(rank int) T {
	e := b.entries.At(rank)
	return e.item
}

// first returns the least key that starts with prefix, and its item. The key is "" if there is none.
func (b *bag[T]) first(prefix []byte) (key string, item T) {
	if rank := b.entries.Rank(btree.Borrow(prefix)); rank < b.entries.Len() {
		if key := b.entries.KeyAt(rank); strings.HasPrefix(key, string(prefix)) {
			return key, b.at(rank)
		}
	}
	return "", item
}

func (b *bag[T]) measure(m *footprint.Meter, measureItem func(T, *footprint.Meter)) {
	b.entries.Measure(m, func(e bagEntry[T]) { measureItem(e.item, m) })
}
