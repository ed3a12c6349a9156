package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/freshet/freshet/cmd/freshet/internal/table"
	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// runSQL runs the statements of text, up to the first that fails.
func (s *shell) runSQL(ctx context.Context, text string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return s.withSession(ctx, func() error {
		conn := s.session.Conn()
		script := conn.Script(text)
		defer script.Close()
		for ctx.Err() == nil {
			stmt, err := script.Next()
			if stmt == nil {
				return query.Describe(text, err)
			}
			wasOpen := conn.InTransaction()
			err = s.runStatement(stmt, cancel)
			stmt.Release()
			if e, ok := errors.AsType[*query.Error](query.Describe(text, err)); ok {
				err = e
				if e.Offset < 0 {
					e.Offset = script.Offset()
				}
			}
			if err != nil && wasOpen && !conn.InTransaction() {
				return errors.Join(err, errRolledBack)
			}
			// Even a failure can commit, under OR FAIL.
			if err := cmp.Or(err, s.printChangedWatches(ctx)); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// runStatement runs stmt and prints its outcome. It calls interrupt if the rows cannot be printed.
func (s *shell) runStatement(stmt *sqlite.Stmt, interrupt func()) error {
	// SQLite would take a parameter for NULL.
	if _, err := (sqlite.Args{}).Resolve(stmt.ParamNames()); err != nil {
		return err
	}
	var rows *table.Writer
	var printErr error
	err := s.session.Run(stmt, func() {
		if rows == nil { // only a step brings the columns up to date with the schema
			rows = table.NewWriter(s.out, stmt.ColumnNames())
		}
		values := make([]any, stmt.ColumnCount())
		for i := range values {
			values[i] = gotype.ToAny(stmt.Column(i))
		}
		if printErr == nil {
			printErr = rows.Add(values)
			if printErr != nil {
				interrupt()
			}
		}
	})
	switch {
	case printErr != nil:
		return printErr
	case err != nil:
		return err
	case stmt.ColumnCount() > 0:
		if rows == nil {
			rows = table.NewWriter(s.out, stmt.ColumnNames())
		}
		if err = rows.Flush(); err == nil {
			_, err = fmt.Fprintf(s.out, "(%s)\n", table.Count(rows.Len(), "row"))
		}
	case s.interactive && stmt.Kind() == sqlite.Change:
		_, err = fmt.Fprintf(s.out, "(%s changed)\n", table.Count(int(s.session.Conn().Changes()), "row"))
	}
	return err
}
