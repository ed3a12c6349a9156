package flow

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Where is the items whose key equals a value, in order. It goes through an index, which all sessions share if they share
// the list. So if the value depends on the session, a change wakes only the sessions that have its item's key.
func Where[T, K any](from List[T], key func(T) K, equals Value[K]) List[T] {
	by, of := keyer(key), keyer(func(k K) K { return k })
	index := newNode[buckets[T]]("index", Delta, func() operator { return &indexer[T]{by: by} }, from.node)
	index.keys = func(before, after any, visit func(string)) {
		for e := range differences(as[buckets[T]](before), as[buckets[T]](after)) {
			visit(e.Key())
		}
	}
	return list[T]("where", Delta, func() operator { return &picker[T, K]{of: of} }, index, equals.node)
}

// buckets is an index of a list: it maps each key to the items that have that key.
type buckets[T any] = btree.Snapshot[Items[T]]

type indexer[T any] struct {
	by      func(T) string
	in      follower[item[T]]
	buckets btree.Tree[Items[T]]
}

func (o *indexer[T]) update(work *source.Work, in []any) any {
	touched := map[string]*btree.Tree[item[T]]{}
	bucket := func(v T) *btree.Tree[item[T]] {
		key := o.by(v)
		if touched[key] == nil {
			items, _ := o.buckets.Get(key)
			touched[key] = new(items.tree.Edit())
		}
		return touched[key]
	}
	for key, e := range o.in.advance(work, treeOf[T](in[0])) {
		var entered *btree.Tree[item[T]]
		if e.InNew {
			entered = bucket(e.New.value)
			entered.Set(key, e.New)
		}
		if !e.InOld {
			continue
		} else if left := bucket(e.Old.value); left != entered {
			left.Delete(key)
		}
	}
	for key, tree := range touched {
		if tree.Len() == 0 {
			o.buckets.Delete(key)
		} else {
			o.buckets.Set(key, Items[T]{tree.Snapshot()})
		}
	}
	return o.buckets.Snapshot()
}

// picker is the operator that looks up one key in an index. It returns that bucket unchanged, so its only state is the
// key.
type picker[T, K any] struct {
	of  func(K) string
	key string
}

func (o *picker[T, K]) update(work *source.Work, in []any) any {
	work.Fetches++
	o.key = o.of(as[K](in[1]))
	items, _ := as[buckets[T]](in[0]).Get(o.key)
	return items
}

func (o *picker[T, K]) picked() string { return o.key }

// Join is a function of each pair of items, one from each list, whose keys are equal. They are in
// the order of left, and then of right. A change costs as much as its matches.
func Join[L, R, K, T any](left List[L], right List[R], leftKey func(L) K, rightKey func(R) K, f func(L, R) T) List[T] {
	byLeft, byRight := keyer(leftKey), keyer(rightKey)
	return list[T]("join", Delta, func() operator {
		return &joiner[L, R, T]{f: f, left: side[L]{by: byLeft}, right: side[R]{by: byRight}}
	}, left.node, right.node)
}

type joiner[L, R, T any] struct {
	f     func(L, R) T
	left  side[L]
	right side[R]
	out   output[T]
}

// side indexes one input of a join. Its items are ordered by join key, and then by their key in the input.
type side[T any] struct {
	by    func(T) string
	in    follower[item[T]]
	index btree.Tree[item[T]]
}

// update takes out the old pairs before it makes the new ones, so that f never sees items of two versions.
func (o *joiner[L, R, T]) update(work *source.Work, in []any) any {
	leftGone, leftCome := o.left.changes(work, in[0])
	rightGone, rightCome := o.right.changes(work, in[1])
	probe(work, leftGone, &o.right, func(lk, rk string, _ item[L], _ item[R]) { o.out.Delete(lk + rk) })
	o.left.remove(leftGone)
	probe(work, rightGone, &o.left, func(rk, lk string, _ item[R], _ item[L]) { o.out.Delete(lk + rk) })
	o.right.remove(rightGone)
	o.left.add(leftCome)
	o.right.add(rightCome)

	pair := func(lk, rk string, l item[L], r item[R]) {
		o.out.put(lk+rk, item[T]{l.identity + r.identity, o.f(l.value, r.value)})
	}
	probe(work, leftCome, &o.right, pair)
	probe(work, rightCome, &o.left, func(rk, lk string, r item[R], l item[L]) {
		byKey := func(m joined[L], key string) int { return strings.Compare(m.key, key) }
		if _, paired := slices.BinarySearchFunc(leftCome, lk, byKey); !paired {
			pair(lk, rk, l, r)
		}
	})
	return o.out.items()
}

// joined is an item with its join key and its own.
type joined[T any] struct {
	join, key string
	item      item[T]
}

// changes returns, in order, the items that have left their join keys, and those that are new or changed.
func (s *side[T]) changes(work *source.Work, input any) (gone, come []joined[T]) {
	for key, e := range s.in.advance(work, treeOf[T](input)) {
		var join string
		if e.InNew {
			join = s.by(e.New.value)
			come = append(come, joined[T]{join, key, e.New})
		}
		if !e.InOld {
			continue
		} else if old := s.by(e.Old.value); !e.InNew || old != join {
			gone = append(gone, joined[T]{old, key, e.Old})
		}
	}
	return gone, come
}

func (s *side[T]) remove(items []joined[T]) {
	for _, m := range items {
		s.index.Delete(m.join + m.key)
	}
}

func (s *side[T]) add(items []joined[T]) {
	for _, m := range items {
		s.index.Set(m.join+m.key, m.item)
	}
}

// probe visits each of some items with each of its matches.
func probe[A, B any](work *source.Work, items []joined[A], other *side[B], pair func(ak, bk string, a item[A], b item[B])) {
	cursor := other.index.Cursor()
	defer cursor.Close()
	for _, m := range items {
		work.Fetches++
		prefix := btree.NewPrefix(m.join)
		for more := cursor.SeekGE(m.join); more && cursor.Under(&prefix); more = cursor.Next() {
			work.RowsRead++
			pair(m.key, cursor.Key()[len(m.join):], m.item, cursor.Value())
		}
	}
}
