package engine

import (
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// host implements op.Host. The SQL that it runs reads no stored table, so any connection will do.
type host struct {
	conn func() (*sqlite.Conn, error)
	work *source.Work
	now  *time.Time // zero unless the query may read the clock
	// allowance is how many more rows SQLite may rerun groups and partitions over.
	allowance int64
	// patience is how much longer its SQL may take. No count of rows bounds a slow function.
	patience time.Duration
}

// charge accounts for SQL that has run since start.
func (h *host) charge(start time.Time, err *error) {
	if h.patience -= time.Since(start); h.patience < 0 && *err == nil {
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
	if h.allowance -= int64(len(table)); h.allowance < 0 {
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

// openScratch opens a connection with no tables, unless it is open.
func (e *Engine) openScratch(conn **sqlite.Conn) (_ *sqlite.Conn, err error) {
	if *conn == nil {
		if *conn, err = sqlite.Open(":memory:", sqlite.Config{}); err == nil {
			(*conn).Watch(e.ctx)
			(*conn).SetMaxBytes(e.limits.MaxViewBytes)
		}
	}
	return *conn, err
}
