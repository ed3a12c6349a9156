package freshet

import (
	"errors"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/store"
)

var (
	// ErrClosed reports a use of a closed DB, Subscription or Group.
	ErrClosed = store.ErrClosed
	// ErrLocked matches a failure to get a lock within Options.BusyTimeout.
	ErrLocked = store.ErrLocked
	// ErrNotDatabase matches a failure to open a file that holds something else.
	ErrNotDatabase = store.ErrNotDatabase
	// ErrNotDeterministic matches the QueryError of a query whose answer can change
	// without a write, such as one with random(), or with 'now' and no [Refresh].
	ErrNotDeterministic = query.ErrNotDeterministic
	// ErrQueryTimeout matches the QueryError of a query that took longer than Options.QueryTimeout.
	ErrQueryTimeout = engine.ErrTimeout
	// ErrQueryTooLarge matches the QueryError of a query that is past Options.MaxQueryBytes, MaxQueryDepth or
	// MaxViewBytes.
	ErrQueryTooLarge = query.ErrTooLarge
	// ErrNoMemory matches the QueryError of a query for which Options.MaxMemory has no room just now.
	ErrNoMemory = engine.ErrMemory
)

// QueryError is a fault of a query: in its text, in its arguments, or in running it on the current data.
type QueryError struct {
	// Message says what is wrong, and SQL is the text of the query.
	Message, SQL string
	// Line and Column locate the culprit in SQL, in characters counted from 1. They are 0 if it has no one place.
	Line, Column int

	cause error
}

// Error returns the message, with the position if there is one.
func (e *QueryError) Error() string { return query.WithPosition(e.Message, e.Line, e.Column) }

// Unwrap returns the cause, such as [ErrNotDeterministic], or nil.
func (e *QueryError) Unwrap() error { return e.cause }

// exported returns err in the form that this package documents.
func exported(err error) error {
	var fault *query.Error
	if !errors.As(err, &fault) {
		return err
	}
	line, column := fault.Position()
	return &QueryError{Message: fault.Message, SQL: fault.SQL, Line: line, Column: column, cause: fault.Cause}
}
