package flow

import (
	"fmt"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/shape"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Values is the values of a map, in the order of their keys, which are also their identities.
func Values[K comparable, V any](m Value[Map[K, V]]) List[V] {
	return fromMap("values", m, func(e Entry[K, V]) V { return e.Value })
}

// Entries is [Values] with the keys.
func Entries[K comparable, V any](m Value[Map[K, V]]) List[Entry[K, V]] {
	return fromMap("entries", m, func(e Entry[K, V]) Entry[K, V] { return e })
}

func fromMap[K comparable, V, T any](name string, m Value[Map[K, V]], f func(Entry[K, V]) T) List[T] {
	return list[T](name, Delta, func() operator { return &lister[K, V, T]{f: f} }, m.node)
}

type lister[K comparable, V, T any] struct {
	f   func(Entry[K, V]) T
	in  follower[Entry[K, V]]
	out output[T]
}

func (o *lister[K, V, T]) update(work *source.Work, in []any) any {
	for key, e := range o.in.advance(work, as[Map[K, V]](in[0]).tree) {
		if e.InNew {
			o.out.put(key, item[T]{key, o.f(e.New)})
		} else {
			o.out.Delete(key)
		}
	}
	return o.out.items()
}

// FromSlice is the elements of a slice, in order. key gives their identities, which must differ. A change reads the whole slice.
func FromSlice[T, K any](slice Value[[]T], key func(T) K) List[T] {
	appendKey := shape.Key[K]()
	return List[T]{computed("from slice", Pointwise, func(in []any) Items[T] {
		var b btree.Builder[item[T]]
		seen := map[string]bool{}
		for i, v := range as[[]T](in[0]) {
			identity := string(appendKey(nil, key(v)))
			if seen[identity] {
				Fail(fmt.Errorf("two elements have the key %v", key(v)))
			}
			seen[identity] = true
			b.Add(keyOf(i), item[T]{identity, v})
		}
		tree := b.Tree()
		return Items[T]{tree.Snapshot()}
	}, slice.node)}
}

// Select is a function of each item.
func Select[T, U any](from List[T], f func(T) U) List[U] {
	return choose("select", from.node, nil, func(v T, _ any) (U, bool) { return f(v), true })
}

// SelectWith is [Select] with a further argument. When that changes, every item is computed again.
func SelectWith[T, A, U any](from List[T], with Value[A], f func(T, A) U) List[U] {
	return choose("select", from.node, []*node{with.node}, func(v T, a any) (U, bool) { return f(v, as[A](a)), true })
}

// Revise is [Select] for a function that can reuse parts of its last result for the same item, which is the zero U for a new one.
// What it returns must mean the same whatever it is given for that.
func Revise[T, U any](from List[T], f func(item T, last U) U) List[U] {
	return list[U]("revise", Delta, func() operator { return &reviser[T, U]{f: f} }, from.node)
}

type reviser[T, U any] struct {
	f   func(T, U) U
	in  follower[item[T]]
	out output[U]
}

// update first gathers the last results, since an item that has moved leaves one key and enters another.
func (o *reviser[T, U]) update(work *source.Work, in []any) any {
	var entered []btree.Edit[item[T]]
	last := map[string]U{}
	for key, e := range o.in.advance(work, treeOf[T](in[0])) {
		if old, found := o.out.Get(key); found {
			last[old.identity] = old.value
		}
		if e.InNew {
			entered = append(entered, e)
		} else {
			o.out.Delete(key)
		}
	}
	for _, e := range entered {
		o.out.put(e.Key(), item[U]{e.New.identity, o.f(e.New.value, last[e.New.identity])})
	}
	return o.out.items()
}

// Filter is the items that pass a test.
func Filter[T any](from List[T], keep func(T) bool) List[T] {
	return choose("filter", from.node, nil, func(v T, _ any) (T, bool) { return v, keep(v) })
}

// FilterWith is [Filter] with a further argument. When that changes, every item is tested again.
// If it is the session, every session tests each change: for an equality, use [Where].
func FilterWith[T, A any](from List[T], with Value[A], keep func(T, A) bool) List[T] {
	return choose("filter", from.node, []*node{with.node}, func(v T, a any) (T, bool) { return v, keep(v, as[A](a)) })
}

func choose[T, U any](name string, from *node, with []*node, f func(T, any) (U, bool)) List[U] {
	return list[U](name, Delta, func() operator { return &chooser[T, U]{f: f, with: with} }, append([]*node{from}, with...)...)
}

// chooser is the operator that maps and filters. It stores f's result for each item under the item's key, unless f
// rejects the item.
type chooser[T, U any] struct {
	f        func(T, any) (U, bool)
	with     []*node `footprint:"-"`
	argument any
	in       follower[item[T]]
	out      output[U]
}

func (o *chooser[T, U]) update(work *source.Work, in []any) any {
	again := len(o.with) > 0 && !o.with[0].same(o.argument, in[1])
	if len(o.with) > 0 {
		o.argument = in[1]
	}
	for key, e := range o.in.advance(work, treeOf[T](in[0])) {
		if !e.InNew {
			o.out.Delete(key)
		} else if !again {
			o.choose(key, e.New)
		}
	}
	if again {
		for key, it := range o.in.last.All() {
			work.RowsRead++
			o.choose(key, it)
		}
	}
	return o.out.items()
}

func (o *chooser[T, U]) choose(key string, it item[T]) {
	if v, keep := o.f(it.value, o.argument); keep {
		o.out.put(key, item[U]{it.identity, v})
	} else {
		o.out.Delete(key)
	}
}

// SortBy is the items in the order of a key, which may be a struct, and may use [Descending]. Those with equal keys keep their order.
func SortBy[T, K any](from List[T], key func(T) K) List[T] {
	by := keyer(key)
	return list[T]("sort by", Delta, func() operator { return &sorter[T]{by: by} }, from.node)
}

// keyer returns what gives the key of an item as bytes.
func keyer[T, K any](key func(T) K) func(T) string {
	appendKey := shape.Key[K]()
	return func(v T) string { return btree.Borrow(appendKey(nil, key(v))) }
}

// sorter is the operator that sorts. It stores each item under its sort key followed by its key in the input.
type sorter[T any] struct {
	by  func(T) string
	in  follower[item[T]]
	out output[T]
}

func (o *sorter[T]) update(work *source.Work, in []any) any {
	for key, e := range o.in.advance(work, treeOf[T](in[0])) {
		var place string
		if e.InNew {
			place = o.by(e.New.value) + key
			o.out.Set(place, e.New)
		}
		if !e.InOld {
			continue
		} else if old := o.by(e.Old.value) + key; old != place {
			o.out.Delete(old)
		}
	}
	return o.out.items()
}

// Concat is the items of one list after another.
func Concat[T any](lists ...List[T]) List[T] {
	inputs := make([]*node, len(lists))
	for i, l := range lists {
		inputs[i] = l.node
	}
	return list[T]("concat", Delta, func() operator { return &chain[T]{in: make([]follower[item[T]], len(inputs))} }, inputs...)
}

// chain is the operator that concatenates lists. It prefixes each key and identity with the number of its list.
type chain[T any] struct {
	in  []follower[item[T]]
	out output[T]
}

func (o *chain[T]) update(work *source.Work, in []any) any {
	for i := range o.in {
		number := keyOf(i)
		for key, e := range o.in[i].advance(work, treeOf[T](in[i])) {
			if e.InNew {
				o.out.Set(number+key, item[T]{number + e.New.identity, e.New.value})
			} else {
				o.out.Delete(number + key)
			}
		}
	}
	return o.out.items()
}

// FlatMap is the elements of what a function gives for each item. An element's identity is its item's, and its index.
func FlatMap[T, U any](from List[T], f func(T) []U) List[U] {
	return list[U]("flat map", Delta, func() operator { return &flattener[T, U]{f: f} }, from.node)
}

type flattener[T, U any] struct {
	f   func(T) []U
	in  follower[item[T]]
	out output[U]
}

func (o *flattener[T, U]) update(work *source.Work, in []any) any {
	for key, e := range o.in.advance(work, treeOf[T](in[0])) {
		var elements []U
		if e.InNew {
			elements = o.f(e.New.value)
		}
		for i, v := range elements {
			index := keyOf(i)
			o.out.put(key+index, item[U]{e.New.identity + index, v})
		}
		for i, more := len(elements), true; more; i++ {
			_, more = o.out.Delete(key + keyOf(i))
		}
	}
	return o.out.items()
}

// Take is the first n items, or none if n is negative. For a fixed n, give a [Const].
func Take[T any](from List[T], n Value[int]) List[T] {
	return list[T]("take", Delta, func() operator { return new(taker[T]) }, from.node, n.node)
}

// taker is the operator that limits a list. It stores the first items of its input under their own keys, and reads no
// change beyond them.
type taker[T any] struct {
	in  follower[item[T]]
	out output[T]
}

func (o *taker[T]) update(work *source.Work, in []any) any {
	all, held := treeOf[T](in[0]), o.out.Len()
	n := min(max(as[int](in[1]), 0), all.Len())
	for key, e := range o.in.advance(work, all) {
		if e.OldRank >= held && e.NewRank >= n {
			break
		} else if e.InNew && e.NewRank < n {
			o.out.Set(key, e.New)
		} else {
			o.out.Delete(key)
		}
	}
	for o.out.Len() > 0 && all.Rank(o.out.KeyAt(o.out.Len()-1)) >= n {
		o.out.Delete(o.out.KeyAt(o.out.Len() - 1))
	}
	// Those that have moved up come after all that were held, so only this update's items lie among them.
	for rank := n - 1; o.out.Len() < n; rank-- {
		work.RowsRead++
		o.out.put(all.KeyAt(rank), all.At(rank))
	}
	return o.out.items()
}
