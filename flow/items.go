package flow

import (
	"iter"
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/shape"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Items is the content of a List at one version. It is immutable, safe for concurrent use, and cheap to keep. The zero Items is empty.
type Items[T any] struct {
	// A key gives an item's place. Neither keys nor identities are ever the start of one another, so both can be joined end to end.
	tree btree.Snapshot[item[T]]
}

type item[T any] struct {
	identity string
	value    T
}

// ID is an item's identity: 16 characters of base64url, which are the same in every run of a program.
type ID string

func idOf(identity string) ID { return ID(shape.ID(identity)) }

// Len returns the number of items.
func (s Items[T]) Len() int { return s.tree.Len() }

// At returns item i, in O(log n). It panics if there is none.
func (s Items[T]) At(i int) T { return s.tree.At(i).value }

// All yields the items in order, each with its identity.
func (s Items[T]) All() iter.Seq2[ID, T] {
	return func(yield func(ID, T) bool) {
		for it := range s.tree.Values() {
			if !yield(idOf(it.identity), it.value) {
				return
			}
		}
	}
}

// Slice returns a copy of the items. It is never nil.
func (s Items[T]) Slice() []T {
	values := make([]T, 0, s.Len())
	for it := range s.tree.Values() {
		values = append(values, it.value)
	}
	return values
}

// Op is what a Change does.
type Op string

// The operations.
const (
	// Insert adds an item.
	Insert Op = "insert"
	// Remove takes one away.
	Remove Op = "remove"
	// Move gives one another place.
	Move Op = "move"
	// Replace gives one another value.
	Replace Op = "replace"
)

// Change is a change to one item.
type Change[T any] struct {
	Op Op
	ID ID
	// Before is the item in front of which an Insert or a Move puts it. It is empty for the end.
	Before ID
	// Value is set for an Insert or a Replace, and Old for a Replace.
	Value, Old T
}

// Changes returns what turns old into s, if it is done in order. For versions of one List that are δ items apart, it takes O(δ log n).
func (s Items[T]) Changes(old Items[T]) (changes []Change[T]) {
	if s == old {
		return nil
	}
	edits := slices.Collect(differences(old.tree, s.tree))
	left, entered := map[string]*btree.Edit[item[T]]{}, map[string]bool{}
	for i := range edits {
		if e := &edits[i]; e.InOld {
			left[e.Old.identity] = e
		}
		if e := &edits[i]; e.InNew {
			entered[e.New.identity] = true
		}
	}
	for _, e := range edits {
		if e.InOld && !entered[e.Old.identity] {
			changes = append(changes, Change[T]{Op: Remove, ID: idOf(e.Old.identity)})
		}
	}
	// From the end, so that the item after each is already in its place.
	for i := len(edits) - 1; i >= 0; i-- {
		if e := &edits[i]; e.InNew {
			changes = s.appendEntry(changes, e, left[e.New.identity])
		}
	}
	return changes
}

// appendEntry appends what puts the new item of e in place. was is the edit that has its old version, if there is one.
func (s Items[T]) appendEntry(changes []Change[T], e, was *btree.Edit[item[T]]) []Change[T] {
	c := Change[T]{Op: Move, ID: idOf(e.New.identity)}
	if next := e.NewRank + 1; was != e && next < s.Len() {
		c.Before = idOf(s.tree.At(next).identity)
	}
	if was == nil {
		c.Op, c.Value = Insert, e.New.value
	}
	if was != e {
		changes = append(changes, c)
	}
	if was == e || was != nil && !sameValue(was.Old.value, e.New.value) {
		changes = append(changes, Change[T]{Op: Replace, ID: c.ID, Value: e.New.value, Old: was.Old.value})
	}
	return changes
}

// follower finds the changes to one input of an operator, by comparing the input with the version that it saw last.
type follower[T any] struct{ last btree.Snapshot[T] }

func (f *follower[T]) advance(work *source.Work, next btree.Snapshot[T]) iter.Seq2[string, btree.Edit[T]] {
	last := f.last
	f.last = next
	return func(yield func(string, btree.Edit[T]) bool) {
		for e := range differences(last, next) {
			work.Changes++
			if !yield(e.Key(), e) {
				return
			}
		}
	}
}

// treeOf returns the tree of an input that is a list.
func treeOf[T any](input any) btree.Snapshot[item[T]] { return as[Items[T]](input).tree }

// output is the list that an operator maintains.
type output[T any] struct{ btree.Tree[item[T]] }

// put leaves the tree alone if it has the item already, so that what comes after sees no change.
func (o *output[T]) put(key string, it item[T]) {
	if old, found := o.Get(key); !found || !sameValue(old, it) {
		o.Set(key, it)
	}
}

func (o *output[T]) items() any { return Items[T]{o.Snapshot()} }

func list[T any](name string, kind Kind, open func() operator, inputs ...*node) List[T] {
	return List[T]{newNode[Items[T]](name, kind, open, inputs...)}
}
