package flow

import (
	"cmp"
	"math/big"
	"reflect"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Number is what can be summed.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// CountBy is each key that some items have, in order, with how many. For one group of all, give a constant key.
// Its example also shows [SumBy], [MinBy] and [MaxBy].
func CountBy[T, K any](from List[T], key func(T) K) List[Entry[K, int]] {
	return group("count by", from, key, aggregate[T, int]{result: func(g members[T, int]) int { return g.count }})
}

// SumBy is [CountBy] with the sum of a number. A sum of floats is exact until it is rounded at the end, so a huge value leaves no residue.
func SumBy[T, K any, N Number](from List[T], key func(T) K, number func(T) N) List[Entry[K, N]] {
	isFloat := reflect.Zero(reflect.TypeFor[N]()).CanFloat()
	return group("sum by", from, key, aggregate[T, N]{
		add: func(sum *total[N], v T, sign int) {
			n := number(v)
			if isFloat {
				sum.real.Update(float64(n), sign)
			} else {
				sum.whole += N(sign) * n
			}
		},
		result: func(g members[T, N]) N {
			if isFloat {
				return N(cmp.Or(g.sum.real.Plus(new(big.Float)), 0)) // never -0, which the order of changes would decide
			}
			return g.sum.whole
		},
	})
}

// MinBy is [CountBy] with the least of a value, which is ordered as a key is.
func MinBy[T, K, V any](from List[T], key func(T) K, of func(T) V) List[Entry[K, V]] {
	return group("min by", from, key, aggregate[T, V]{order: keyer(of), result: func(g members[T, V]) V { return of(g.first) }})
}

// MaxBy is [CountBy] with the greatest of a value, which is ordered as a key is.
func MaxBy[T, K, V any](from List[T], key func(T) K, of func(T) V) List[Entry[K, V]] {
	order := keyer(func(v T) Desc[V] { return Descending(of(v)) })
	return group("max by", from, key, aggregate[T, V]{order: order, result: func(g members[T, V]) V { return of(g.first) }})
}

type aggregate[T, V any] struct {
	order  func(T) string // of a group's items; may be nil
	add    func(sum *total[V], v T, sign int)
	result func(members[T, V]) V
}

type total[V any] struct {
	whole V
	real  value.RealSum
}

type members[T, V any] struct {
	count int
	first T
	sum   total[V]
}

func group[T, K, V any](name string, from List[T], key func(T) K, a aggregate[T, V]) List[Entry[K, V]] {
	by := keyer(key)
	return list[Entry[K, V]](name, Delta, func() operator { return &grouper[T, K, V]{aggregate: a, key: key, by: by} }, from.node)
}

// grouper is the operator that aggregates by group. It stores every item under its group's key. The first item of a
// group supplies the group's minimum, and decides which of several equal keys represents the group, so that this does
// not depend on the order in which changes arrived.
type grouper[T, K, V any] struct {
	aggregate[T, V]
	key    func(T) K
	by     func(T) string
	in     follower[item[T]]
	items  btree.Tree[T]
	groups btree.Tree[*members[T, V]]
	out    output[Entry[K, V]]
}

func (o *grouper[T, K, V]) update(work *source.Work, in []any) any {
	touched := map[string]*members[T, V]{}
	for key, e := range o.in.advance(work, treeOf[T](in[0])) {
		if e.InOld {
			o.items.Delete(o.count(touched, e.Old.value, -1) + key)
		}
		if e.InNew {
			o.items.Set(o.count(touched, e.New.value, 1)+key, e.New.value)
		}
	}
	for key, g := range touched {
		if g.count == 0 {
			o.groups.Delete(key)
			o.out.Delete(key)
			continue
		}
		g.first = o.items.At(o.items.Rank(key))
		o.out.put(key, item[Entry[K, V]]{key, Entry[K, V]{o.key(g.first), o.result(*g)}})
	}
	return o.out.items()
}

// count adds v to its group or takes it out, and returns the start of its key among the items.
func (o *grouper[T, K, V]) count(touched map[string]*members[T, V], v T, sign int) string {
	key := o.by(v)
	g, _ := o.groups.Get(key)
	if g == nil {
		g = new(members[T, V])
		o.groups.Set(key, g)
	}
	touched[key] = g
	g.count += sign
	if o.add != nil {
		o.add(&g.sum, v, sign)
	}
	if o.order != nil {
		key += o.order(v)
	}
	return key
}
