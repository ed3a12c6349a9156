package fed

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// The reasons for which a change is rejected.
var (
	ErrWidth        = errors.New("wrong number of values")
	ErrDuplicateKey = errors.New("duplicate key")
	ErrAbsentRow    = errors.New("no such row")
	ErrNull         = errors.New("NULL in a NOT NULL column")
)

// Table is a fed table and its rows.
type Table struct {
	*schema.Table
	Rows *source.Set
	// Read is true while some query reads the table.
	Read bool
}

// Kind is what a Change does.
type Kind uint8

// The kinds of change.
const (
	Add    Kind = iota // Values is a row
	Edit               // Values is the row to put in place of the one with its key
	Remove             // Values is a primary key
)

// Change is one change, whose values have been checked and converted.
type Change struct {
	table  *Table
	kind   Kind
	values value.Row
}

// Error is the rejection of a batch.
type Error struct {
	Index int // of the change to blame
	Err   error
}

func (e *Error) Error() string { return fmt.Sprintf("change %d: %v", e.Index, e.Err) }

// Change returns a change of some kind. It converts the values, in place, as the columns would.
func (t *Table) Change(kind Kind, values value.Row) (Change, error) {
	switch {
	case kind == Remove && len(values) != len(t.Identity):
		return Change{}, fmt.Errorf("%w: %d for a primary key of %d", ErrWidth, len(values), len(t.Identity))
	case kind != Remove && len(values) != len(t.Columns):
		return Change{}, fmt.Errorf("%w: %d for %d columns", ErrWidth, len(values), len(t.Columns))
	}
	for i, v := range values {
		column := &t.Columns[i]
		if kind == Remove {
			column = &t.Columns[t.Identity[i].Column]
		} else if column.NotNull && v.IsNull() {
			return Change{}, fmt.Errorf("%w: %s", ErrNull, column.Name)
		}
		if !column.Affinity.Keeps(v) {
			values[i] = column.Affinity.Store(v)
		}
	}
	return Change{t, kind, values}, nil
}

// Applied is a batch that has reached its tables, and can still be undone. The zero Applied is empty.
type Applied struct {
	tables  []*Table
	changes []change.Change
}

// Apply applies changes in order, to an empty batch. If one is wrong, it undoes them all and returns an *Error.
// UNIQUE constraints are checked at the end, so rows may trade values.
func (a *Applied) Apply(changes []Change) error {
	for i, c := range changes {
		t := c.table
		made := change.Change{New: c.values}
		if c.kind == Remove {
			made = change.Change{Old: t.Rows.Remove(c.values)}
		} else {
			made.Old = t.Rows.Put(c.values)
		}
		if made.Row() != nil {
			a.tables = append(a.tables, t)
			a.changes = append(a.changes, made)
		}
		if (made.Old == nil) != (c.kind == Add) {
			a.Undo()
			return &Error{i, c.rejection()}
		}
	}
	for i, t := range slices.Backward(a.tables) {
		if len(t.Indexes) > 1 {
			if err := t.checkUnique(a.changes[i].New); err != nil {
				a.Undo()
				return &Error{i, err}
			}
		}
	}
	return nil
}

func (c Change) rejection() error {
	t := c.table
	key := c.values
	reason := ErrAbsentRow
	if c.kind != Remove {
		key = t.Identity.Values(c.values)
	}
	if c.kind == Add {
		reason = ErrDuplicateKey
	}
	return fmt.Errorf("%w: %s", reason, t.formatKey(t.Identity, key))
}

// Len returns the number of changes.
func (a *Applied) Len() int { return len(a.changes) }

// Undo takes the tables back to where they were.
func (a *Applied) Undo() {
	for i, c := range slices.Backward(a.changes) {
		a.tables[i].Rows.Apply([]change.Change{{Old: c.New, New: c.Old}})
	}
}

// Reset empties the batch, and keeps a little room for the next.
func (a *Applied) Reset() {
	const keptChanges = 1024
	clear(a.changes)
	if cap(a.changes) > keptChanges {
		*a = Applied{}
	}
	a.tables, a.changes = a.tables[:0], a.changes[:0]
}

// AddTo adds the changes to a step's batch: all of them, or only those of the tables that are Read.
func (a *Applied) AddTo(batch *source.Batch, all bool) {
	for i, t := range a.tables {
		if all || t.Read {
			batch.Add(t.Name, t.Table, t.Stored, a.changes[i:i+1])
		}
	}
}

func (t *Table) checkUnique(row value.Row) error {
	for _, x := range t.Indexes[1:] {
		if row == nil {
			break
		}
		holders := 0
		t.Rows.Fetch(&source.Request{Constraint: source.Constraint{Columns: x.Order, Values: x.Order.Values(row)}}, func(value.Row) bool {
			holders++
			return holders < 2
		})
		if holders > 1 {
			return fmt.Errorf("%w: %s", ErrDuplicateKey, t.formatKey(x.Order, x.Order.Values(row)))
		}
	}
	return nil
}

func (t *Table) formatKey(key value.Order, values value.Row) string {
	parts := make([]string, len(key))
	for i, term := range key {
		parts[i] = fmt.Sprintf("%s = %s", t.Columns[term.Column].Name, values[i])
	}
	return strings.Join(parts, ", ")
}
