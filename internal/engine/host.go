package engine

import (
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// host implements op.Host, through which operators have SQLite evaluate a function, a group or a window partition. That
// SQL reads no stored table, so any connection will do.
type host struct {
	conn func() (*sqlite.Conn, error)
	work *source.Work
	now  *time.Time // zero unless the query may read the clock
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
	if !h.now.IsZero() {
		conn.SetNow(*h.now)
		defer conn.SetNow(time.Time{})
	}
	return conn.Eval(sql, args)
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
		if *conn, err = sqlite.Open(":memory:", sqlite.Config{}); err == nil {
			(*conn).Watch(e.ctx)
			(*conn).SetMaxBytes(e.limits.MaxViewBytes)
		}
	}
	return *conn, err
}
