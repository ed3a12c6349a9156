package flow

import (
	"encoding/json"
	"iter"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/shape"
)

// Map is an immutable map that is ordered by its keys. Set and Delete return a new one in O(log n), which shares
// most of its memory with the old. The zero Map is empty. It is safe for concurrent use.
type Map[K comparable, V any] struct {
	tree btree.Snapshot[Entry[K, V]]
}

// Entry is a key and its value.
type Entry[K, V any] struct {
	Key   K `json:"key"`
	Value V `json:"value"`
}

func keyOf[K any](k K) string { return btree.Borrow(shape.Key[K]()(nil, k)) }

// Len returns the number of entries.
func (m Map[K, V]) Len() int { return m.tree.Len() }

// Get returns the value under a key, and whether there is one.
func (m Map[K, V]) Get(key K) (V, bool) {
	entry, found := m.tree.Get(keyOf(key))
	return entry.Value, found
}

// Set returns m with a value under a key.
func (m Map[K, V]) Set(key K, value V) Map[K, V] {
	tree := m.tree.Edit()
	tree.Set(keyOf(key), Entry[K, V]{key, value})
	return Map[K, V]{tree.Snapshot()}
}

// SetAll returns m with many entries set, and copies less than Set would for each.
func (m Map[K, V]) SetAll(entries iter.Seq2[K, V]) Map[K, V] {
	tree := m.tree.Edit()
	for key, value := range entries {
		tree.Set(keyOf(key), Entry[K, V]{key, value})
	}
	return Map[K, V]{tree.Snapshot()}
}

// Delete returns m without a key.
func (m Map[K, V]) Delete(key K) Map[K, V] {
	tree := m.tree.Edit()
	tree.Delete(keyOf(key))
	return Map[K, V]{tree.Snapshot()}
}

// At returns the entry that has i others before it, in O(log n). It panics if there is none.
func (m Map[K, V]) At(i int) (K, V) {
	entry := m.tree.At(i)
	return entry.Key, entry.Value
}

// All yields the entries in the order of their keys.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for entry := range m.tree.Values() {
			if !yield(entry.Key, entry.Value) {
				return
			}
		}
	}
}

// Edit is the difference between two Maps at one key.
type Edit[K, V any] struct {
	Key K
	// Old and New are zero where the key is absent.
	Old, New     V
	InOld, InNew bool
}

// Diff yields, in key order, the edits that lead from old to m. If m was made from old by δ calls, that takes O(δ log n).
// Values are compared by the package's shallow test, so one that was rebuilt with equal content may count as changed.
func (m Map[K, V]) Diff(old Map[K, V]) iter.Seq[Edit[K, V]] {
	return func(yield func(Edit[K, V]) bool) {
		for e := range differences(old.tree, m.tree) {
			key := e.New.Key
			if !e.InNew {
				key = e.Old.Key
			}
			if !yield(Edit[K, V]{key, e.Old.Value, e.New.Value, e.InOld, e.InNew}) {
				return
			}
		}
	}
}

// differences is btree.Diff by the shallow test.
func differences[T any](before, after btree.Snapshot[T]) iter.Seq[btree.Edit[T]] {
	same, pair := shape.Same[T](), new([2]T) // one allocation, where the addresses of two arguments would take two for each call
	return btree.Diff(before, after, func(a, b T) bool {
		pair[0], pair[1] = a, b
		return same(&pair[0], &pair[1])
	})
}

func (m Map[K, V]) entries() any {
	entries := make([]Entry[K, V], 0, m.Len())
	for entry := range m.tree.Values() {
		entries = append(entries, entry)
	}
	return entries
}

// MarshalJSON returns an array of objects, each with a key and a value.
func (m Map[K, V]) MarshalJSON() ([]byte, error) { return json.Marshal(m.entries()) }

// UnmarshalJSON reads what MarshalJSON wrote, and replaces m. It refuses an unknown field, since a decoder cannot pass on its own choice.
func (m *Map[K, V]) UnmarshalJSON(text []byte) error {
	entries, err := fromJSON[[]Entry[K, V]](text)
	if err != nil {
		return err
	}
	var tree btree.Tree[Entry[K, V]]
	for _, entry := range entries {
		tree.Set(keyOf(entry.Key), entry)
	}
	m.tree = tree.Snapshot()
	return nil
}

// Desc is a key, or a part of one, that sorts in reverse.
type Desc[K any] struct {
	_   shape.Descending
	Key K
}

// Descending returns a key that sorts in the reverse order of k.
func Descending[K any](k K) Desc[K] { return Desc[K]{Key: k} }
