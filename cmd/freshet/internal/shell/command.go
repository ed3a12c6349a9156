package shell

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

const help = `.watch SELECT ...    keep a query's result on screen, current with every commit
.unwatch [N]         stop watch N, or all of them
.explain SELECT ...  show how a query is kept current
.tables              list the tables and views
.schema [TABLE]      show the definition of one table, or of all
.help                show this
.quit                leave, as Ctrl-D does

SQL runs once a line ends with a semicolon. For a query of several lines, put
.watch or .explain alone on the first line, and end the last with a semicolon.
Ctrl-C stops the running statement, or drops what has been typed.
`

func (s *shell) runCommand(ctx context.Context, command, text string) error {
	argument := strings.Trim(text, " \t\r;")
	switch command {
	case ".watch":
		return s.watch(ctx, text)
	case ".unwatch":
		return s.unwatch(argument)
	case ".explain":
		return s.explain(ctx, text)
	case ".tables":
		if s.onReplica() {
			return s.printRelations(ctx, "", func(r *pgschema.Relation) string { return r.Name.Label() })
		}
		return s.tables(ctx)
	case ".schema":
		if s.onReplica() {
			return s.printRelations(ctx, argument, describe)
		}
		return s.schema(ctx, argument)
	case ".help":
		_, err := io.WriteString(s.out, help)
		return err
	case ".quit", ".exit":
		return errQuit
	}
	return diagnose.WithHint(fmt.Errorf("unknown command %s", command), ".help lists the commands")
}

// list returns the first column of a query on the shell's own connection, which sees its open transaction.
func (s *shell) list(ctx context.Context, sql string, args ...value.Value) (texts []string, err error) {
	err = s.withSession(ctx, func() error {
		rows, err := s.session.Conn().Rows(sql, args...)
		for _, row := range rows {
			texts = append(texts, row[0].Bytes())
		}
		return err
	})
	return texts, err
}

const userObjects = `(SELECT * FROM (SELECT * FROM sqlite_schema UNION ALL SELECT * FROM sqlite_temp_schema) ` +
	`WHERE name NOT GLOB 'sqlite_*')`

func (s *shell) tables(ctx context.Context) error {
	names, err := s.list(ctx, `SELECT name FROM `+userObjects+` WHERE type IN ('table', 'view') ORDER BY name COLLATE NOCASE`)
	for i := 0; i < len(names) && err == nil; i++ {
		_, err = fmt.Fprintln(s.out, terminal.Escape(names[i]))
	}
	return err
}

func (s *shell) schema(ctx context.Context, name string) error {
	statements, err := s.list(ctx, `SELECT sql FROM `+userObjects+
		` WHERE ?1 = '' OR ?1 COLLATE NOCASE IN (name, tbl_name)`, value.NewText(strings.Trim(name, "\"'`[]")))
	if err == nil && len(statements) == 0 && name != "" {
		return diagnose.WithHint(fmt.Errorf("no such table: %s", name), ".tables lists them")
	}
	for i := 0; i < len(statements) && err == nil; i++ {
		_, err = fmt.Fprintf(s.out, "%s;\n", terminal.EscapeLines(statements[i]))
	}
	return err
}

func (s *shell) explain(ctx context.Context, sql string) error {
	root, err := s.engine.Explain(ctx, engine.Query{SQL: sql}, sqlite.Args{})
	if err != nil {
		return s.adviseCommit(err)
	}
	// The public Plan draws itself, and so this looks like the explain command.
	p := freshet.Plan{Mode: freshet.Mode(root.Worst().String()), Warnings: root.Warnings}
	var convert func(*plan.Operator) freshet.Operator
	convert = func(o *plan.Operator) freshet.Operator {
		for _, index := range o.Indexes {
			if !slices.Contains(p.Indexes, index) {
				p.Indexes = append(p.Indexes, index)
			}
		}
		converted := freshet.Operator{Name: o.Name, Detail: o.Detail, Mode: freshet.Mode(o.Mode.String()), Reason: o.Reason, State: o.State}
		for _, input := range o.Inputs {
			converted.Inputs = append(converted.Inputs, convert(input))
		}
		return converted
	}
	p.Root = convert(root)
	_, err = io.WriteString(s.out, terminal.EscapeLines(p.String()))
	return err
}

// adviseCommit explains why a live query may miss something that the shell's statements can see.
func (s *shell) adviseCommit(err error) error {
	if strings.HasPrefix(err.Error(), "no such ") && s.inTransaction() {
		return diagnose.WithHint(err, "a live query sees only what is committed, and a transaction is open")
	}
	return err
}
