package freshet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine/fed"
)

// Table is a fed table: its rows live in memory, and change only through
// [DB.Apply]. Any query can read it and join it with stored tables.
// [DB.Feed] makes one, and has an example.
type Table struct {
	db    *DB
	table *fed.Table
}

// Feed declares an empty fed table, which lasts until db is closed and leaves no trace in the file.
//
// The statement needs a PRIMARY KEY, and cannot have generated columns. Column
// affinities, collations, NOT NULL and UNIQUE apply, as in a WITHOUT ROWID table.
// Other constraints are ignored.
func (db *DB) Feed(ctx context.Context, createTable string) (*Table, error) {
	table, err := db.engine.Feed(ctx, createTable)
	if err != nil {
		return nil, exported(err)
	}
	return &Table{db, table}, nil
}

// Change is a change to one row of a fed table. It does nothing until it is given to [DB.Apply].
type Change struct {
	table  *Table
	change fed.Change
	err    error
}

// Add returns the addition of a row, with one value for each column. The values are those that database/sql accepts.
func (t *Table) Add(row ...any) Change { return t.change(fed.Add, row) }

// Edit returns the replacement, by row, of the row that has its primary key.
func (t *Table) Edit(row ...any) Change { return t.change(fed.Edit, row) }

// Remove returns the removal of the row with that primary key.
func (t *Table) Remove(key ...any) Change { return t.change(fed.Remove, key) }

func (t *Table) change(kind fed.Kind, values []any) Change {
	row := make(value.Row, len(values))
	for i, v := range values {
		var err error
		if row[i], err = t.db.engine.Times().Value(v); err != nil {
			return Change{table: t, err: fmt.Errorf("value %d: %w", i+1, err)}
		}
	}
	checked, err := t.table.Change(kind, row)
	return Change{t, checked, err}
}

// Apply applies changes in order, as one commit, to any of db's fed tables.
// If one is wrong, none takes effect, and the error is a [*ChangeError].
func (db *DB) Apply(ctx context.Context, changes ...Change) error {
	var buf [4]fed.Change
	batch := slices.Grow(buf[:0], len(changes))
	for i := range changes {
		c := &changes[i]
		batch = append(batch, c.change)
		switch {
		case c.table == nil || c.table.db != db:
			return &ChangeError{Index: i, Err: errors.New("it was not made by a table of this database")}
		case c.err != nil:
			return &ChangeError{Index: i, Table: c.table.table.Name, Err: c.err}
		}
	}
	err := db.engine.Apply(ctx, batch)
	if err == nil {
		return nil
	} else if rejected, ok := errors.AsType[*fed.Error](err); ok {
		return &ChangeError{Index: rejected.Index, Table: changes[rejected.Index].table.table.Name, Err: rejected.Err}
	}
	return err
}

// The reasons that a ChangeError can match.
var (
	// ErrWidth means that a row or a key has too few or too many values.
	ErrWidth = fed.ErrWidth
	// ErrDuplicateKey means that two rows would share a primary key or a UNIQUE value.
	ErrDuplicateKey = fed.ErrDuplicateKey
	// ErrAbsentRow means that there is no row to edit or remove.
	ErrAbsentRow = fed.ErrAbsentRow
	// ErrNull means that a NOT NULL column, or one of the primary key, was given NULL.
	ErrNull = fed.ErrNull
)

// ChangeError is the rejection of a batch of changes.
type ChangeError struct {
	// Index is the position in the batch of the change to blame, counted from 0.
	Index int
	// Table is the name of its table. It is empty if the change is not for this database.
	Table string
	// Err is the reason, which may match [ErrWidth], [ErrDuplicateKey], [ErrAbsentRow] or [ErrNull].
	Err error
}

// Error names the change, its table and the reason.
func (e *ChangeError) Error() string {
	if e.Table == "" {
		return fmt.Sprintf("change %d: %v", e.Index, e.Err)
	}
	return fmt.Sprintf("change %d, to %s: %v", e.Index, e.Table, e.Err)
}

// Unwrap returns e.Err.
func (e *ChangeError) Unwrap() error { return e.Err }
