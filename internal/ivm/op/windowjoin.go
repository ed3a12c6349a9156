package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// WindowJoin adds the values of window functions to just the rows that are shown, such as a page or one user's row.
// It finds each of them in the partitions of all the rows, in O(log n), and keeps them with their values.
// A change to a partition costs the shown rows whose values it may alter. It answers only the zero Request.
type WindowJoin struct {
	Input    Node
	Identity value.Order
	// Partitions has the rows of a Partitions, and Path fetches those by key.
	Partitions Node
	Path       *Path
	// Keys and Order find an input row there. With no ties in Order, the row need not be in its partition.
	Keys  value.Order
	Order ListOrder
	// ByPeers means that rows which tie have the same values, and so that Order has no ties.
	ByPeers bool
	Calls   WindowCalls
	// Target, if set, is the scan of partitions that views share. It is offered only the changes that may alter a shown row.
	Target *Scan
	Route  source.Route
	Rank   int
}

// The ports of a WindowJoin.
const rowsPort, partitionsPort = 0, 1

type windowJoin struct {
	unary
	*WindowJoin
	partitions Operator
	target     *scan
	calls      []windowCall
	// shown is keyed by partition, order and identity, which is also each row's key in the router.
	shown btree.Tree[*shownRow]
}

type shownRow struct {
	source.Connection
	row value.Row
}

// RouteByRanges returns the route of a WindowJoin's target, given calls whose constants read no parameter.
func RouteByRanges(table *schema.Table, calls WindowCalls, byPeers bool) source.Route {
	bound := calls.bind(&expr.Env{Context: new(expr.Context)})
	ranges := func(c change.Change, visit func(from, to string)) {
		partition := c.Row()[0].Bytes()
		for _, r := range changedRanges(bound, listOf(c.Old), listOf(c.New), byPeers) {
			visit(partition+r.from, partition+r.to)
		}
	}
	return source.Route{Table: table, Derived: &source.DerivedKey{Ranges: ranges}}
}

// Open implements Node.
func (n *WindowJoin) Open(s *Scope, out Edge) Operator {
	w := &windowJoin{unary: unary{scope: s, out: out}, WindowJoin: n, calls: n.Calls.bind(&s.Env)}
	w.input = n.Input.Open(s, Edge{w, rowsPort})
	w.partitions = n.Partitions.Open(s, Edge{w, partitionsPort})
	if n.Target != nil {
		w.target = s.opened(n.Target)
		w.target.restrict(w, n.Rank)
	}
	var last lastPartition
	w.input.Fetch(Request{}, func(row value.Row) bool {
		w.add(row, &last)
		return s.Err == nil
	})
	return w
}

func (w *windowJoin) Close() {
	w.input.Close()
	w.partitions.Close()
}

func (w *windowJoin) measure(m *footprint.Meter) {
	measureUnary(m, w, &w.unary)
	w.partitions.measure(m)
	footprint.Slice(m, w.calls)
	w.shown.Measure(m, func(r *shownRow) {
		footprint.Of(m, r)
		m.String(r.Key)
		r.row.Measure(m)
	})
}

func (w *windowJoin) connections(visit func(*source.Route, *source.Connection)) {
	for r := range w.shown.Values() {
		visit(&w.Route, &r.Connection)
	}
}

func (w *windowJoin) Fetch(_ Request, yield func(value.Row) bool) {
	for r := range w.shown.Values() {
		if !yield(r.row) {
			return
		}
	}
}

func (w *windowJoin) keyOf(row value.Row) string {
	var buf [64]byte
	key, _ := w.Order.appendKey(w.Keys.AppendKey(buf[:0], row), row)
	return string(w.Identity.AppendKey(key, row))
}

// lastPartition is the one that was read last, since neighbouring rows are often in the same.
type lastPartition struct {
	key    string
	rows   value.List
	reader windowReader
}

// extend returns an input row with its values in a partition.
func (w *windowJoin) extend(row value.Row, p *lastPartition) value.Row {
	w.scope.read()
	var buf [64]byte
	key, sortBytes := w.Order.appendKey(buf[:0], row)
	s := spotOf(p.rows, string(key), sortBytes)
	return p.reader.extend(w.scope, row, &s)
}

// add starts to show an input row. If the partitions have yet to push, its values are put right when they do.
func (w *windowJoin) add(row value.Row, last *lastPartition) value.Row {
	if key := w.Keys.Key(row); last.reader.calls == nil || key != last.key {
		*last = lastPartition{key: key, reader: newWindowReader(w.calls)}
		w.partitions.Fetch(Request{Path: w.Path, Key: value.Row{value.NewBlob(key)}}, func(partition value.Row) bool {
			last.rows = listOf(partition)
			return false
		})
	}
	r := &shownRow{source.Connection{Key: w.keyOf(row)}, w.extend(row, last)}
	w.shown.Set(r.Key, r)
	w.target.addKey(&w.Route, &r.Connection)
	w.scope.keep(r.row, 2*len(r.Key)+EntryBytes)
	return r.row
}

func (w *windowJoin) Push(port int, changes []change.Change) {
	if port == partitionsPort {
		w.pushPartitions(changes)
		return
	}
	for i, c := range changes {
		if c.Old != nil {
			r, _ := w.shown.Delete(w.keyOf(c.Old))
			w.target.removeKey(&w.Route, &r.Connection)
			changes[i].Old = r.row
		}
	}
	var last lastPartition
	for i, c := range changes {
		if c.New != nil && w.scope.Err == nil {
			changes[i].New = w.add(c.New, &last)
		}
	}
	w.scope.push(w.out, changes)
}

func (w *windowJoin) pushPartitions(changes []change.Change) {
	// An edit may be of two partitions, and one partition may go in one change and come in another.
	versions := map[string]*[2]value.List{}
	var keys []string
	for _, c := range changes {
		for side, partition := range [...]value.Row{c.Old, c.New} {
			if partition == nil {
				continue
			}
			key := partition[0].Bytes()
			if versions[key] == nil {
				versions[key], keys = new([2]value.List), append(keys, key)
			}
			versions[key][side] = listOf(partition)
		}
	}
	var out []change.Change
	for _, key := range keys {
		out = w.renew(out, key, versions[key][0], versions[key][1])
	}
	w.scope.push(w.out, out)
}

// renew computes again the shown rows that a change to a partition may have altered.
func (w *windowJoin) renew(out []change.Change, key string, before, after value.List) []change.Change {
	const few = 64 // rows, which are quicker to compute than to choose among
	ranges := []keyRange{{"", afterAll}}
	if w.shown.Rank(key+afterAll)-w.shown.Rank(key) > few {
		ranges = changedRanges(w.calls, before, after, w.ByPeers)
	}
	p := lastPartition{rows: after, reader: newWindowReader(w.calls)}
	cursor := w.shown.Cursor()
	defer cursor.Close()
	for _, r := range ranges {
		end := key + r.to
		for ok := cursor.SeekGE(key + r.from); ok && cursor.Value().Key < end && w.scope.Err == nil; ok = cursor.Next() {
			shown := cursor.Value()
			if row := w.extend(shown.row[:len(shown.row)-len(w.calls)], &p); !slices.EqualFunc(row, shown.row, value.Unchanged) {
				out = append(out, change.Change{Old: shown.row, New: row})
				shown.row = row
			}
		}
	}
	return out
}
