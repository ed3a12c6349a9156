package engine

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/freshet/freshet/bench/internal/workload"
)

// writer turns writes into prepared statements. Every engine on a file uses it, so all run the same SQL.
type writer struct {
	handle     *sql.DB
	statements map[shape]*sql.Stmt
	args       []any
}

// shape is the key under which a prepared statement is cached: writes of one shape use the same SQL.
type shape struct {
	table          *workload.Table
	hasOld, hasRow bool
	// changed has a bit for each column that an edit sets. Setting the others would rewrite their indexes for nothing.
	changed uint64
}

func newWriter(db *sql.DB) *writer { return &writer{handle: db, statements: map[shape]*sql.Stmt{}} }

// Commit runs a single write by itself, and several in a transaction.
func (w *writer) Commit(ctx context.Context, writes workload.Transaction) error {
	if len(writes) == 1 {
		s := w.bind(writes[0])
		stmt := w.statements[s]
		if stmt == nil {
			var err error
			stmt, err = w.handle.PrepareContext(ctx, s.sql())
			if err != nil {
				return err
			}
			w.statements[s] = stmt
		}
		return w.exec(ctx, s, stmt)
	}
	tx, err := w.handle.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := w.within(ctx, tx, writes); err != nil {
		return err
	}
	return tx.Commit()
}

// within prepares each statement once for the transaction, on its connection.
func (w *writer) within(ctx context.Context, tx *sql.Tx, writes workload.Transaction) error {
	statements := map[shape]*sql.Stmt{}
	for _, write := range writes {
		s := w.bind(write)
		stmt := statements[s]
		if stmt == nil {
			var err error
			stmt, err = tx.PrepareContext(ctx, s.sql())
			if err != nil {
				return err
			}
			statements[s] = stmt
		}
		if err := w.exec(ctx, s, stmt); err != nil {
			return err
		}
	}
	return nil
}

// bind puts the write's arguments in w.args.
func (w *writer) bind(write workload.Write) shape {
	s := shape{table: write.Table, hasOld: write.Old != nil, hasRow: write.Row != nil}
	w.args = w.args[:0]
	for i, v := range write.Row {
		if !s.hasOld || v != write.Old[i] {
			s.changed |= 1 << i
			w.args = append(w.args, v)
		}
	}
	w.args = append(w.args, write.Key...)
	return s
}

func (w *writer) exec(ctx context.Context, s shape, stmt *sql.Stmt) error {
	result, err := stmt.ExecContext(ctx, w.args...)
	if err != nil {
		return err
	}
	n, err := result.RowsAffected()
	if err == nil && n != 1 {
		return fmt.Errorf("%s: changed %d rows, not one", s.sql(), n)
	}
	return err
}

func (s shape) sql() string {
	t := s.table
	var set, key []string
	for i, column := range t.Columns {
		if s.changed&(1<<i) != 0 {
			set = append(set, column+" = ?")
		}
	}
	for _, i := range t.Key {
		key = append(key, t.Columns[i]+" = ?")
	}
	where := " WHERE " + strings.Join(key, " AND ")
	switch {
	case !s.hasOld:
		return "INSERT INTO " + t.Name + " VALUES (?" + strings.Repeat(", ?", len(t.Columns)-1) + ")"
	case !s.hasRow:
		return "DELETE FROM " + t.Name + where
	}
	return "UPDATE " + t.Name + " SET " + strings.Join(set, ", ") + where
}
