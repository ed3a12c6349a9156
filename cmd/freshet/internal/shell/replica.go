package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/cmd/freshet/internal/table"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// onReplica reports whether SQL is Postgres's. It then goes through the engine, since SQLite would show the forms that are stored.
func (s *shell) onReplica() bool { return s.engine.Dialect() != nil }

// runOnReplica is runSQL for a replica.
func (s *shell) runOnReplica(ctx context.Context, text string) error {
	statements, err := params.Split(text)
	for i, statement := range statements {
		if !statement.IsQuery() {
			return statement.ErrorAt(1, "this database is a replica, which takes only a SELECT: write to Postgres", nil)
		}
		end := len(text)
		if i+1 < len(statements) {
			end = statements[i+1].Offset
		}
		err := s.printQuery(ctx, text[statement.Offset:end])
		if fault, ok := errors.AsType[*query.Error](err); ok {
			return &query.Error{Message: fault.Message, SQL: text, Offset: statement.Offset + max(fault.Offset, 0), Cause: fault.Cause}
		} else if err = cmp.Or(err, s.printChangedWatches(ctx)); err != nil {
			return err
		}
	}
	return err
}

func (s *shell) printQuery(ctx context.Context, sql string) error {
	group := s.engine.NewGroup()
	defer group.Close()
	once := group.AddOnce(sql, sqlite.Args{})
	defer once.Close()
	if err := group.Sync(ctx, func(engine.Update) {}); err != nil || once.Outcome().Err != nil {
		return cmp.Or(err, once.Outcome().Err)
	}
	result := rows{once.Outcome().Result}
	if err := table.Print(s.out, result); err != nil {
		return err
	}
	_, err := fmt.Fprintf(s.out, "(%s)\n", table.Count(result.Len(), "row"))
	return err
}

// printRelations prints a line for the relation with some name, or for each.
func (s *shell) printRelations(ctx context.Context, name string, line func(*pgschema.Relation) string) error {
	var lines strings.Builder
	err := s.withSession(ctx, func() error {
		relations, err := pgschema.List(s.session.Conn())
		for _, r := range relations {
			if name == "" || name == r.Name.Label() || name == r.Name.Name || name == r.Name.String() {
				lines.WriteString(terminal.Escape(line(r)) + "\n")
			}
		}
		return err
	})
	if err == nil && lines.Len() == 0 && name != "" {
		return diagnose.WithHint(fmt.Errorf("no such table: %s", name), ".tables lists them")
	} else if err == nil {
		_, err = fmt.Fprint(s.out, lines.String())
	}
	return err
}

// describe returns the name of a relation, and the columns that a query may read.
func describe(r *pgschema.Relation) string {
	var columns []string
	for _, c := range r.Columns {
		if c.Unavailable == "" && c.Type != nil {
			columns = append(columns, c.Name+" "+c.Type.String())
		} else if c.Unavailable == "" {
			columns = append(columns, c.Name)
		}
	}
	return r.Name.Label() + " (" + strings.Join(columns, ", ") + ")"
}

// endsStatement reports whether Postgres's SQL has nothing after its last semicolon but comments.
func endsStatement(sql string) bool {
	tokens, err := params.Tokens(sql)
	if fault, ok := errors.AsType[*query.Error](err); ok {
		return !strings.HasPrefix(fault.Message, "unterminated") // more lines will mend no other fault
	}
	for _, span := range slices.Backward(tokens) {
		if text := sql[span[0]:]; !strings.HasPrefix(text, "--") && !strings.HasPrefix(text, "/*") {
			return text[0] == ';'
		}
	}
	return true
}

// unfinishedOnReplica is unfinished for Postgres's SQL.
func unfinishedOnReplica(sql string) bool {
	statements, err := params.Split(sql)
	if err == nil {
		return len(statements) == 0 && !strings.Contains(sql, ";")
	}
	return strings.HasPrefix(err.Error(), "unterminated") || strings.HasPrefix(err.Error(), "syntax error at end of input")
}
