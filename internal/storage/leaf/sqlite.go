// Package leaf reads the rows of tables for operators.
package leaf

import (
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

const maxPage, pageGrowth = 1 << 16, 64

// SQLite is the leaf that reads a pinned connection. It keeps nothing of a table
// between steps, so the data may be far larger than memory.
type SQLite struct {
	conn      func() (*sqlite.Conn, error)
	work      *source.Work
	automatic automaticIndexes
}

// Begin starts a step or a hydration. conn is called only if a fetch needs it,
// and must always return one connection at one version. Work is added to work.
func (l *SQLite) Begin(conn func() (*sqlite.Conn, error), work *source.Work) {
	l.conn = conn
	l.work = work
}

// End drops whatever belonged to the version given to Begin.
func (l *SQLite) End() {
	l.conn, l.work, l.automatic = nil, nil, automaticIndexes{}
}

// Fetch implements source.Leaf.
func (l *SQLite) Fetch(scan *source.Scan, args value.Row, req *source.Request, yield func(value.Row) bool) error {
	// A fed table gets here only if it was declared after this version. The changes of a virtual table are not stored.
	noKey := source.HasNull(req.Constraint.Values) || len(req.Multi.Columns) > 0 && len(req.Multi.Values) == 0
	if scan.Table.Fed || scan.Table.Virtual != nil || noKey {
		return nil
	}
	if set, err := l.automaticIndex(scan, req); err != nil {
		return err
	} else if set != nil {
		set.Fetch(req, yield)
		return nil
	}
	f := fetch{leaf: l, scan: scan, args: args, req: req, order: req.Direction(), yield: yield}
	if slices.ContainsFunc(req.Multi.Values, func(values value.Row) bool { return converts(scan.Table, req.Multi.Columns, values) }) {
		f.alternatives = make(map[string]struct{}, len(req.Multi.Values))
		for _, values := range req.Multi.Values {
			if !source.HasNull(values) {
				f.alternatives[string(req.Multi.Columns.AppendValues(nil, values))] = struct{}{}
			}
		}
	}
	start := req.Start
	// Under a LIMIT, SQLite's sorter keeps only that many rows. If more are wanted after all, go on from the last.
	for page := req.Expect; page > 0 && page <= maxPage; page *= pageGrowth {
		limit := f.read + page
		if err := f.from(start, limit); err != nil || f.stopped || f.read < limit {
			return err
		}
		start = source.Start{Values: f.order.Values(f.last), After: true}
	}
	return f.from(start, -1)
}

// InMemory implements source.Leaf.
func (*SQLite) InMemory(*source.Scan) *source.Set { return nil }

// Tally implements source.Leaf.
func (l *SQLite) Tally(
	scan *source.Scan, args value.Row, c source.Constraint, by []int, yield func(value.Row, int64) bool,
) (bool, error) {
	if scan.Table.Fed || converts(scan.Table, c.Columns, c.Values) {
		return false, nil
	}
	var buf [16]value.Value
	params := append(append(buf[:0], c.Values...), args...)
	return true, l.run(tallyText(scan, len(args), c.Columns, by), params, func(stmt *sqlite.Stmt) bool {
		var row value.Row
		if len(by) > 0 {
			row = make(value.Row, len(scan.Table.Columns))
		}
		for i, position := range by {
			row[position] = stmt.Column(i + 1)
		}
		return yield(row, stmt.Column(0).Int())
	})
}

// Select implements source.Leaf.
func (l *SQLite) Select(s *source.Select, args, into value.Row, yield func(value.Row) bool) error {
	return l.run(s.SQL, args, func(stmt *sqlite.Stmt) bool {
		row := into
		if row == nil {
			row = make(value.Row, s.Width)
		}
		for i, position := range s.Positions {
			row[position] = stmt.Column(i)
		}
		return yield(row)
	})
}

// converts reports whether SQLite would convert one of some values to compare it with its column, which a request does not allow.
func converts(table *schema.Table, columns value.Order, values value.Row) bool {
	for i, v := range values {
		if table.Columns[columns[i].Column].Affinity.Convert(v).Kind() != v.Kind() {
			return true
		}
	}
	return false
}

// run visits the rows of a statement until visit returns false. There may be more params than it has.
func (l *SQLite) run(text string, params value.Row, visit func(*sqlite.Stmt) bool) error {
	conn, err := l.conn()
	if err != nil {
		return err
	}
	stmt, err := conn.Acquire(text)
	if err != nil {
		return err
	}
	defer func() {
		l.work.VMSteps += int64(stmt.Steps())
		stmt.Release()
	}()
	for i, v := range params[:min(len(params), len(stmt.ParamNames()))] {
		if err := stmt.Bind(i+1, v); err != nil {
			return err
		}
	}
	for {
		found, err := stmt.Step()
		if err == nil && stmt.ReadClock() { // for a 'now' in the data
			return sqlite.ErrClock
		} else if !found || !visit(stmt) {
			return err
		}
	}
}

// fetch is one request in progress.
type fetch struct {
	leaf         *SQLite
	scan         *source.Scan
	args         value.Row
	req          *source.Request
	order        value.Order
	alternatives map[string]struct{}
	yield        func(value.Row) bool

	read    int
	last    value.Row
	stopped bool
}

// from reads the rows from start on, until limit have been read if it is not negative.
func (f *fetch) from(start source.Start, limit int) error {
	var buf [8]segment
	for _, s := range appendSegments(buf[:0], f.scan.Table, f.order, start) {
		if f.stopped || f.read == limit {
			break
		}
		s.limited = limit >= 0
		s.raw = s.raw || converts(f.scan.Table, f.order, start.Values)
		if err := f.run(s, start.Values, limit-f.read); err != nil {
			return err
		}
	}
	return nil
}

func (f *fetch) run(s segment, start value.Row, limit int) error {
	var buf [16]value.Value
	params := appendParams(buf[:0], f.args, f.req, s, start, limit)
	return f.leaf.run(fetchText(f.scan, len(f.args), f.req, f.order, s), params, func(stmt *sqlite.Stmt) bool {
		row := make(value.Row, len(f.scan.Table.Columns))
		i := 0
		for position := range f.scan.Columns.All() {
			row[position] = stmt.Column(i)
			i++
		}
		f.read = f.read + 1
		f.last = row
		f.stopped = f.matches(row) && !f.yield(row)
		return !f.stopped
	})
}

// matches tests the constraints again, because SQLite converts a parameter to
// the column's affinity and a constraint allows no conversion.
func (f *fetch) matches(row value.Row) bool {
	if f.alternatives != nil {
		var buf [64]byte
		if _, listed := f.alternatives[string(f.req.Multi.Columns.AppendKey(buf[:0], row))]; !listed {
			return false
		}
	}
	return f.req.Constraint.Holds(row)
}
