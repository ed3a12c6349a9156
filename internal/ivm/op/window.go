package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Window adds the columns of window functions. It keeps each row once, however many ways the functions
// partition the rows, and has SQLite rerun each changed partition once in a step.
// It answers only the zero Request.
type Window struct {
	Input Node
	// Order is total. The rows go to SQLite in it, so ties always fall the same way.
	Order value.Order
	Overs []*Over
	// Width is that of the rows that it makes.
	Width int
	Rank  int
}

// Over is the functions that share a partition.
type Over struct {
	Partition value.Order
	// SQL selects the rowid and then the functions from a table of Columns, with Args as its parameters.
	SQL     string
	Columns []expr.Func
	Args    []expr.Func
	// At is the position of the first function's column.
	At int
}

type window struct {
	unary
	*Window
	rows       btree.Tree[*windowRow]
	partitions []btree.Tree[*partition] // for each Over
	changed    []*partition
	edited     []*windowRow
}

// windowRow has two forms while it is in window.edited. Only then may next be written to.
type windowRow struct {
	key          string
	pushed, next value.Row // either may be nil
	edited       bool
}

type partition struct {
	over    int
	key     string
	rows    btree.Tree[*windowRow]
	changed bool
}

// Open implements Node.
func (n *Window) Open(s *Scope, out Edge) Operator {
	w := &window{unary: unary{scope: s, out: out}, Window: n, partitions: make([]btree.Tree[*partition], len(n.Overs))}
	w.input = n.Input.Open(s, Edge{To: w})
	w.input.Fetch(Request{}, func(row value.Row) bool {
		w.add(row)
		return s.Err == nil
	})
	w.refresh(func(_, _ value.Row) {})
	return w
}

func (w *window) measure(m *footprint.Meter) {
	measureUnary(m, w, &w.unary)
	w.rows.Measure(m, func(r *windowRow) {
		footprint.Of(m, r)
		r.pushed.Measure(m)
	})
	footprint.Slice(m, w.partitions)
	for i := range w.partitions {
		w.partitions[i].Measure(m, func(p *partition) {
			footprint.Of(m, p)
			p.rows.Measure(m, nil)
		})
	}
}

func (w *window) Fetch(_ Request, yield func(value.Row) bool) {
	for r := range w.rows.Values() {
		if r.pushed != nil && !yield(r.pushed) {
			return
		}
	}
}

func (w *window) Push(_ int, changes []change.Change) {
	if len(w.edited) == 0 {
		w.scope.schedule(w.Rank, w)
	}
	for _, c := range changes {
		if c.Old != nil {
			r := w.replace(c.Old, nil)
			for i := range w.Overs {
				w.changing(i, c.Old).rows.Delete(r.key)
			}
		}
	}
	for _, c := range changes {
		if c.New != nil {
			w.add(c.New)
		}
	}
}

func (w *window) add(row value.Row) {
	r := w.replace(row, widened(row, w.Width))
	for i := range w.Overs {
		w.changing(i, row).rows.Set(r.key, r)
	}
	w.scope.keep(r.next, len(r.key)+(len(w.Overs)+1)*EntryBytes)
}

// replace sets the next form of an input row.
func (w *window) replace(row, next value.Row) *windowRow {
	key := w.Order.Key(row)
	r, found := w.rows.Get(key)
	if !found {
		r = &windowRow{key: key}
		w.rows.Set(key, r)
	}
	w.edit(r, next)
	return r
}

func (w *window) edit(r *windowRow, next value.Row) {
	r.next = next
	if !r.edited {
		r.edited = true
		w.edited = append(w.edited, r)
	}
}

// changing returns a row's partition, and marks it to be rerun.
func (w *window) changing(over int, row value.Row) *partition {
	key := w.Overs[over].Partition.Key(row)
	p, found := w.partitions[over].Get(key)
	if !found {
		p = &partition{over: over, key: key}
		w.partitions[over].Set(key, p)
		w.scope.charge(len(key) + operatorBytes)
	}
	if !p.changed {
		p.changed = true
		w.changed = append(w.changed, p)
	}
	return p
}

func (w *window) flush() {
	var changes []change.Change
	w.refresh(func(before, after value.Row) { changes = appendChange(changes, before, after) })
	w.scope.push(w.out, changes)
}

// refresh reruns the changed partitions, and makes the next form of each edited row the pushed one.
func (w *window) refresh(replaced func(before, after value.Row)) {
	for _, p := range w.changed {
		p.changed = false
		if p.rows.Len() == 0 {
			w.partitions[p.over].Delete(p.key)
		} else if w.scope.Err == nil {
			w.rerun(p)
		}
	}
	for _, r := range w.edited {
		replaced(r.pushed, r.next)
		r.pushed, r.edited = r.next, false
		if r.next == nil {
			w.rows.Delete(r.key)
		}
	}
	w.changed, w.edited = nil, nil
}

func (w *window) rerun(p *partition) {
	over := w.Overs[p.over]
	rows := slices.AppendSeq(make([]*windowRow, 0, p.rows.Len()), p.rows.Values())
	table := make([]value.Row, len(rows))
	for i, r := range rows {
		table[i] = w.scope.evaluate(over.Columns, r.next)
	}
	results, err := w.scope.dataflow.resources.Host.Over(over.SQL, w.scope.evaluate(over.Args, nil), table)
	if err != nil {
		w.scope.Fail(err)
		return
	}
	for _, result := range results {
		r, values := rows[result[0].Int()], result[1:]
		if slices.EqualFunc(r.next[over.At:][:len(values)], values, value.Unchanged) {
			continue
		}
		if !r.edited {
			w.edit(r, widened(r.next, w.Width))
		}
		copy(r.next[over.At:], values)
		w.scope.charge(int(values.Length()))
	}
}
