package upstream

import (
	"context"
	"errors"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/store"
)

// Writer runs a node's mutations in Postgres. An error that is the fault of the SQL or its arguments is a *query.Error.
type Writer interface {
	// Execute runs a script as one transaction, at most once. Unless the error is ErrTrouble, a failure has changed nothing.
	Execute(ctx context.Context, script store.Script) (Written, error)
	// Check has Postgres compile a script, and runs none of it.
	Check(ctx context.Context, sql string) error
}

// Written is what a mutation did.
type Written struct {
	// LSN is past its commit.
	LSN LSN
	// Changes is what Postgres counts for its INSERT, UPDATE, DELETE and MERGE statements.
	Changes int64
	// Columns is nil if it returns no rows.
	Columns []wire.Column
	Rows    []value.Row
}

var (
	// ErrUnavailable matches the error of a mutation that has changed nothing, and may succeed if it is sent again.
	ErrUnavailable = errors.New("nothing was written")
	// ErrTrouble matches a failure of Postgres or of the connection, after which the mutation may have committed.
	ErrTrouble = errors.New("trouble with Postgres")
)

// SetWriter lets the node take mutations. It must be called before any client is served.
func (t *Tracker) SetWriter(w Writer) { t.writer = w }

// Writer returns nil if t is nil, or the node takes no mutations.
func (t *Tracker) Writer() Writer {
	if t == nil {
		return nil
	}
	return t.writer
}
