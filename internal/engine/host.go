package engine

import (
	"math"
	"time"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/terms"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/fulltext"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// host implements op.Host, through which operators have SQLite evaluate a function, a group or a window partition. That
// SQL reads no stored table, so any connection will do.
type host struct {
	conn func() (*sqlite.Conn, error)
	// pinned is for the SQL that does read tables.
	pinned    func() (*sqlite.Conn, error)
	work      *source.Work
	statement *statement
	now       time.Time // zero unless the query may read the clock
	// queryRows is how many rows pieces and searches may still cost in this step, for all views together.
	// Past that, a view may spend ownQueryRows on each.
	queryRows, ownQueryRows int64
	// rowsLeft is how many more rows of groups and partitions SQLite may be given.
	rowsLeft int64
	// timeLeft is how much longer SQLite may take. A count of rows would not bound a slow function.
	timeLeft time.Duration
}

// charge deducts the time since start. If none is left, it sets *err, unless that is already set.
func (h *host) charge(start time.Time, err *error) {
	h.timeLeft -= time.Since(start)
	if h.timeLeft < 0 && *err == nil {
		*err = op.ErrOverBudget
	}
}

func (h *host) Eval(sql string, args value.Row) (_ value.Value, err error) {
	defer h.charge(time.Now(), &err)
	conn, err := h.conn()
	if err != nil {
		return value.Value{}, err
	}
	defer h.holdClock(conn)()
	return conn.Eval(sql, args)
}

func (h *host) Now() time.Time { return h.now }

func (*host) Terms(table *schema.FullText, query string) (terms.Search, error) {
	return fulltext.Terms(table, query)
}

// holdClock sets what 'now' means until release is called. If SQLite reads it, a tick can change what no operator follows.
func (h *host) holdClock(conn *sqlite.Conn) (release func()) {
	if h.now.IsZero() {
		return func() {}
	}
	conn.SetNow(h.now)
	return func() {
		if conn.ToldTime() {
			h.statement.hidesClock.Store(true)
		}
		conn.SetNow(time.Time{})
	}
}

func (h *host) Query(sql string, args value.Row, expected int64, yield func(value.Row) bool) (cost int64, err error) {
	const leastRows = 256 // which is plenty to test one document
	allowed := max(h.queryRows, h.ownQueryRows, leastRows)
	if expected > allowed {
		return 0, op.ErrStale
	}
	conn, err := h.pinned()
	if err != nil {
		return 0, err
	}
	stmt, err := conn.Acquire(sql)
	if err != nil {
		return 0, err
	}
	defer stmt.Release()
	defer h.holdClock(conn)()
	defer conn.LimitSteps(min(allowed, math.MaxInt64/source.StepsPerRow)*source.StepsPerRow, op.ErrStale)()
	var work source.Work
	for err = stmt.BindAll(args); err == nil; work.RowsRead++ {
		var found bool
		if found, err = stmt.Step(); !found || !yield(stmt.Row()) {
			break
		}
	}
	if work.VMSteps = int64(stmt.Steps()); err == nil && stmt.ReadClock() {
		err = sqlite.ErrClock
	}
	h.work.VMSteps += work.VMSteps
	h.queryRows -= work.Cost()
	return work.Cost(), err
}

func (h *host) Over(sql string, args value.Row, table []value.Row) (_ []value.Row, err error) {
	defer h.charge(time.Now(), &err)
	h.rowsLeft -= int64(len(table))
	if h.rowsLeft < 0 {
		return nil, op.ErrOverBudget
	}
	conn, err := h.conn()
	if err != nil {
		return nil, err
	}
	h.work.RowsRead += int64(len(table))
	return conn.Over(sql, args, table)
}

func (e *Engine) scratchConn() (*sqlite.Conn, error) { return e.openScratch(&e.scratch) }

// openScratch returns *conn, which it first sets to a connection with no tables if it is nil.
func (e *Engine) openScratch(conn **sqlite.Conn) (_ *sqlite.Conn, err error) {
	if *conn == nil {
		if *conn, err = sqlite.Open(":memory:", sqlite.Config{Library: e.store.Library()}); err == nil {
			(*conn).Watch(e.ctx)
			(*conn).SetMaxBytes(e.limits.MaxViewBytes)
		}
	}
	return *conn, err
}
