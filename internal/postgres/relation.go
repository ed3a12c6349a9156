package postgres

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/postgres/tables"
)

// errReshaped reports changes that are for another shape of a table, or that leave something out.
var errReshaped = errors.New("the stream does not match the table")

// relation is a table or a partition as the stream has described it, and turns its tuples into rows.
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

func (r *relation) bind(t *tables.Table, rows *replica.Rows) error {
	const inIdentity = 1
	width := len(t.Columns)
	if len(r.message.Columns) != width {
		return errReshaped
	}
	r.positions, r.keyed = r.positions[:0], true
	for _, sent := range r.message.Columns {
		i := slices.IndexFunc(t.Columns, func(c tables.Column) bool {
			return c.Name == sent.Name && c.TypeOID == sent.DataType && c.Modifier == sent.TypeModifier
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

// decode fills row, and marks as kept the large values that Postgres leaves out because they have not changed.
func (r *relation) decode(tuple *pglogrepl.TupleData, row value.Row) (err error) {
	if tuple == nil || len(tuple.Columns) != len(r.positions) {
		return errReshaped
	}
	for at, sent := range tuple.Columns {
		i := r.positions[at]
		row[i], r.kept[i] = value.Value{}, sent.DataType == pglogrepl.TupleDataTypeToast
		if sent.DataType != pglogrepl.TupleDataTypeText {
			continue
		}
		row[i], err = r.table.Columns[i].Type.Parse(string(sent.Data))
		if err != nil {
			return fmt.Errorf("%s, column %q: %w", r.table.Source, r.table.Columns[i].Name, err)
		}
	}
	return nil
}

func (r *relation) insert(m *pglogrepl.InsertMessage) error {
	defer clear(r.row)
	if err := r.decode(m.Tuple, r.row); err != nil {
		return err
	} else if slices.Contains(r.kept, true) { // an update has brought the row into the publication's WHERE
		return errReshaped
	}
	return r.rows.Insert(r.row)
}

func (r *relation) update(m *pglogrepl.UpdateMessage) error {
	defer clear(r.old)
	defer clear(r.row)
	old := r.row // unless the key has changed
	if m.OldTuple != nil || r.table.Key == nil {
		old = r.old
		if err := r.decode(m.OldTuple, old); err != nil {
			return err
		}
	}
	if err := r.decode(m.NewTuple, r.row); err != nil {
		return err
	} else if !r.keyed {
		return errReshaped
	}
	return r.rows.Update(old, r.row, r.kept)
}

func (r *relation) delete(m *pglogrepl.DeleteMessage) error {
	defer clear(r.old)
	if err := r.decode(m.OldTuple, r.old); err != nil {
		return err
	} else if !r.keyed {
		return errReshaped
	}
	return r.rows.Delete(r.old)
}
