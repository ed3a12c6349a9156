package op

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Aggregate is one aggregate call of a Group or a GroupJoin.
type Aggregate struct {
	Function Function
	Args     []expr.Func
	Filter   expr.Func // may be nil
	Distinct bool
	// Collation is that of the first argument.
	Collation value.Collation
	// Order is the order of the rows, if the function depends on it.
	Order ListOrder
	// Layout is that of a JSONArray or a JSONObject. If it has keys,
	// every element is an object with those, and Members gives their values.
	Layout  value.Layout
	Members expr.Members
	// SQL computes a Rerun from the table of arguments.
	SQL string
	// New starts a group of an Added.
	New func() (schema.Accumulator, error)
}

// Function is what an Aggregate computes.
type Function uint8

// The functions.
const (
	Count Function = iota
	Sum
	Total
	Avg
	Min
	Max
	Only  // the argument of the one row that there may be
	Added // by the program, with a way to take a row back
	JSONArray
	JSONObject
	Rerun // by SQLite, over the whole group
)

// Ordered reports whether the function's result can depend on the order of its rows.
func (f Function) Ordered() bool { return f >= JSONArray }

// accumulator is the state of one Aggregate in one group.
type accumulator interface {
	// update adds a row, or with a sign of -1 removes one that was added.
	update(s *Scope, a *Aggregate, row value.Row, sign int)
	result(s *Scope, a *Aggregate) value.Value
	measure(m *footprint.Meter)
}

func (a *Aggregate) newAccumulator() accumulator {
	var acc accumulator
	switch a.Function {
	case Count:
		acc = new(count)
	case Sum, Total, Avg:
		acc = new(sum)
	case Only:
		return new(only)
	case Added:
		return new(added)
	case Min, Max:
		return new(extreme)
	default:
		acc = new(list)
	}
	switch {
	case !a.Distinct:
		return acc
	case a.Function.Ordered():
		return &distinctRows{inner: acc}
	}
	return &distinctValues{inner: acc.(adder)}
}

// countsRows reports whether a is a plain count(*), whose update takes any number as its sign.
func (a *Aggregate) countsRows() bool {
	return a.Function == Count && len(a.Args) == 0 && a.Filter == nil
}

type only struct{ value value.Value }

func (o *only) update(s *Scope, a *Aggregate, row value.Row, sign int) {
	o.value = value.Value{}
	if sign > 0 {
		o.value = a.Args[0](&s.Env, row)
	}
}

func (o *only) result(*Scope, *Aggregate) value.Value { return o.value }

func (o *only) measure(m *footprint.Meter) { footprint.Of(m, o) }

// added holds the program's own accumulator, whose size cannot be known.
type added struct{ inner schema.Accumulator }

func (c *added) started(s *Scope, a *Aggregate) bool {
	if c.inner == nil {
		var err error
		c.inner, err = a.New()
		s.Fail(err)
	}
	return s.Err == nil
}

func (c *added) update(s *Scope, a *Aggregate, row value.Row, sign int) {
	switch args := s.evaluate(a.Args, row); {
	case !c.started(s, a):
	case sign > 0:
		s.Fail(c.inner.Add(args))
	default:
		s.Fail(c.inner.Remove(args))
	}
}

func (c *added) result(s *Scope, a *Aggregate) (v value.Value) {
	if c.started(s, a) {
		var err error
		v, err = c.inner.Result()
		s.Fail(err)
		s.keep(value.Row{v}, 0)
	}
	return v
}

func (c *added) measure(m *footprint.Meter) { footprint.Of(m, c) }

type count int64

func (c *count) update(s *Scope, a *Aggregate, row value.Row, sign int) {
	if len(a.Args) == 0 || !a.Args[0](&s.Env, row).IsNull() {
		*c += count(sign)
	}
}

func (c *count) add(v value.Value, sign int) {
	if !v.IsNull() {
		*c += count(sign)
	}
}

func (c *count) result(*Scope, *Aggregate) value.Value { return value.NewInt(int64(*c)) }

func (c *count) measure(m *footprint.Meter) { footprint.Of(m, c) }

// extreme keeps each distinct value, so that the next is at hand when the least or greatest leaves.
type extreme struct {
	values bag[value.Value]
}

func (e *extreme) update(s *Scope, a *Aggregate, row value.Row, sign int) {
	if v := a.Args[0](&s.Env, row); !v.IsNull() {
		var buf [64]byte
		key := value.Term{Collation: a.Collation, Desc: a.Function == Max}.AppendKey(buf[:0], v)
		e.values.update(s, value.AppendExactKey(key, v), v, sign)
	}
}

func (e *extreme) result(*Scope, *Aggregate) value.Value {
	if e.values.distinct() == 0 {
		return value.Value{}
	}
	return e.values.at(0)
}

func (e *extreme) measure(m *footprint.Meter) {
	footprint.Of(m, e)
	e.values.measure(m, value.Value.Measure)
}

// adder is an accumulator that needs only the value of its argument.
type adder interface {
	accumulator
	add(v value.Value, sign int)
}

// distinctValues passes on one of each set of equal values: the first by exact value, which tells 1 from 1.0.
type distinctValues struct {
	values bag[value.Value]
	inner  adder
}

func (d *distinctValues) update(s *Scope, a *Aggregate, row value.Row, sign int) {
	var buf [64]byte
	v := a.Args[0](&s.Env, row)
	prefix := value.Term{Collation: a.Collation}.AppendKey(buf[:0], v)
	d.values.updateFirst(s, prefix, value.AppendExactKey(prefix, v), v, sign, d.inner.add)
}

func (d *distinctValues) result(s *Scope, a *Aggregate) value.Value { return d.inner.result(s, a) }

func (d *distinctValues) measure(m *footprint.Meter) {
	footprint.Of(m, d)
	d.values.measure(m, value.Value.Measure)
	d.inner.measure(m)
}

// distinctRows passes on one row for each value: the first in the aggregate's order.
type distinctRows struct {
	rows  bag[value.Row]
	inner accumulator
}

func (d *distinctRows) update(s *Scope, a *Aggregate, row value.Row, sign int) {
	var buf [64]byte
	v := a.Args[0](&s.Env, row)
	prefix := value.Term{Collation: a.Collation}.AppendKey(buf[:0], v)
	key, _ := a.Order.appendKey(prefix, row)
	d.rows.updateFirst(s, prefix, value.AppendExactKey(key, v), slices.Clone(row), sign, func(row value.Row, sign int) {
		d.inner.update(s, a, row, sign)
	})
}

func (d *distinctRows) result(s *Scope, a *Aggregate) value.Value { return d.inner.result(s, a) }

func (d *distinctRows) measure(m *footprint.Meter) {
	footprint.Of(m, d)
	d.rows.measure(m, value.Row.Measure)
	d.inner.measure(m)
}

// list keeps the arguments of every row, in order. For the JSON aggregates, that tree is the result.
type list struct {
	items  btree.Tree[value.Item]
	length int64 // of their rows
}

func (l *list) update(s *Scope, a *Aggregate, row value.Row, sign int) {
	var buf [64]byte
	key, identity := a.Order.appendKey(buf[:0], row)
	if sign < 0 {
		old, _ := l.items.Delete(btree.Borrow(key))
		l.length -= old.Row().Length()
		return
	}
	if a.Members != nil {
		l.set(s, key, identity, a.Members(&s.Env, row))
		return
	}
	args := s.evaluate(a.Args, row)
	switch a.Function {
	case JSONObject:
		if args[0].IsNull() {
			return
		}
		label, _, _ := strings.Cut(args[0].AsText(), "\x00")
		args[0], args[1] = value.NewText(label), expr.Member(&s.Env, args[1])
	case JSONArray:
		args[0] = expr.Member(&s.Env, args[0])
	}
	l.set(s, key, identity, args)
}

func (l *list) set(s *Scope, key []byte, identity int, members value.Row) {
	old, _ := l.items.Set(btree.Borrow(key), value.NewItem(members, identity))
	l.length += members.Length() - old.Row().Length()
	s.keep(members, len(key))
}

func (l *list) result(s *Scope, a *Aggregate) value.Value {
	if a.Function != Rerun {
		if s.dataflow.resources.hydrating { // later, each write copies it to a leaf that fits
			l.items.Fit()
		}
		return s.NewDoc(a.Layout.OfList(l.items.Snapshot()), l.length)
	}
	table := make([]value.Row, 0, l.items.Len())
	for item := range l.items.Values() {
		table = append(table, item.Row())
	}
	rows, err := s.dataflow.resources.Host.Over(a.SQL, nil, table)
	if err != nil {
		s.Fail(err)
		return value.Value{}
	}
	s.keep(rows[0], 0)
	return rows[0][0]
}

func (l *list) measure(m *footprint.Meter) {
	footprint.Of(m, l)
	l.items.Measure(m, func(item value.Item) { item.Row().Measure(m) })
}
