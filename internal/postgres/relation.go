package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/postgres/tables"
)

// errReshaped reports changes that are for another shape of a table, or that leave something out.
var errReshaped = errors.New("the stream does not match the table")

// relation is a table or a partition as the stream has described it.
type relation struct {
	message *pglogrepl.RelationMessage

	// bind sets the rest.
	table     *tables.Table
	rows      *replica.Rows
	positions []int // in the table, of each of the message's columns; a partition may have its own order
	keyed     bool  // an old tuple has all that finds a row
	old, row  value.Row
	kept      []bool
}

func (r *relation) bind(t *tables.Table, names []string, rows *replica.Rows) error {
	const inIdentity = 1
	width := len(t.Columns)
	if len(r.message.Columns) != width {
		return errReshaped
	}
	r.positions, r.keyed = r.positions[:0], true
	for at, sent := range r.message.Columns {
		i := slices.IndexFunc(t.Columns, func(c tables.Column) bool {
			return c.Name == names[at] && c.TypeOID == sent.DataType && c.Modifier == sent.TypeModifier
		})
		if i < 0 {
			return errReshaped
		} else if sent.Flags&inIdentity == 0 && (t.Key == nil || slices.Contains(t.Key, i)) {
			r.keyed = false
		}
		r.positions = append(r.positions, i)
	}
	r.table, r.rows = t, rows
	r.old, r.row = make(value.Row, width), make(value.Row, width)
	r.kept = make([]bool, width)
	return nil
}

// bind prepares a relation for changes to a table.
func (a *applier) bind(ctx context.Context, r *relation, t *tables.Table) error {
	var names []string
	for _, sent := range r.message.Columns {
		name, _, err := a.watcher.decoder.text(ctx, sent.Name)
		if err != nil {
			return err
		}
		names = append(names, name)
	}
	return r.bind(t, names, a.replica.Rows(t))
}

// decode fills row, and marks as kept the large values that Postgres leaves out because they have not changed.
func (a *applier) decode(ctx context.Context, r *relation, tuple *pglogrepl.TupleData, row value.Row) (err error) {
	if tuple == nil || len(tuple.Columns) != len(r.positions) {
		return errReshaped
	}
	for at, sent := range tuple.Columns {
		i := r.positions[at]
		row[i], r.kept[i] = value.Value{}, sent.DataType == pglogrepl.TupleDataTypeToast
		if sent.DataType != pglogrepl.TupleDataTypeText {
			continue
		}
		row[i], err = a.read(ctx, r.table, i, string(sent.Data))
		if err != nil {
			return err
		}
	}
	return nil
}

// read converts a value of the current transaction.
func (a *applier) read(ctx context.Context, t *tables.Table, column int, raw string) (value.Value, error) {
	v, readable, err := a.watcher.decoder.value(ctx, t.Columns[column].Type, raw)
	if readable || err != nil {
		return v, err
	}
	// Its type may have changed, as an enum does by a new label, of which the stream says nothing.
	now, err := a.watcher.seeing(ctx, a.transaction.Xid)
	if err != nil {
		return v, err
	} else if err := a.review(now); err != nil || a.replica.Tables[t.OID] == nil {
		return v, cmp.Or(err, errOutdated)
	}
	return v, a.replica.MarkUnreadable(t.OID, column)
}

func (a *applier) insert(ctx context.Context, r *relation, m *pglogrepl.InsertMessage) error {
	defer clear(r.row)
	if err := a.decode(ctx, r, m.Tuple, r.row); err != nil {
		return err
	}
	if slices.Contains(r.kept, true) {
		if err := a.fetchKept(ctx, r); err != nil {
			return err
		}
	}
	return r.rows.Insert(r.row)
}

func (a *applier) update(ctx context.Context, r *relation, m *pglogrepl.UpdateMessage) error {
	defer clear(r.old)
	defer clear(r.row)
	old := r.row // unless the key has changed
	if m.OldTuple != nil || r.table.Key == nil {
		old = r.old
		if err := a.decode(ctx, r, m.OldTuple, old); err != nil {
			return err
		}
	}
	if err := a.decode(ctx, r, m.NewTuple, r.row); err != nil {
		return err
	} else if !r.keyed {
		return errReshaped
	}
	if m.OldTuple != nil && a.fetches.tables[r.table.OID] && slices.Contains(r.kept, true) {
		if err := a.fetchKept(ctx, r); err != nil {
			return err
		}
	}
	return r.rows.Update(old, r.row, r.kept)
}

func (a *applier) delete(ctx context.Context, r *relation, m *pglogrepl.DeleteMessage) error {
	defer clear(r.old)
	if err := a.decode(ctx, r, m.OldTuple, r.old); err != nil {
		return err
	} else if !r.keyed {
		return errReshaped
	}
	return r.rows.Delete(r.old)
}
