package signature

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/typeset"
	"github.com/freshet/freshet/internal/postgres/mutate"
	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/serve/typegen"
)

func (d *describer) mutation(ctx context.Context, e *named.Entry) (typegen.Signature, error) {
	s := typegen.Signature{Name: e.Name, Writes: true, Row: typegen.RowOf(nil)}
	err := d.writer.Describe(ctx, e.SQL, func(ctx context.Context, conn *pgconn.PgConn, statements []mutate.Described) error {
		p := &postgres{ctx: ctx, conn: conn, types: d.types}
		lists := make([][]string, len(statements))
		for i, statement := range statements {
			lists[i] = statement.Params
		}
		args := newArguments(lists)
		for i, statement := range statements {
			if err := args.describe(p, i, statement); err != nil {
				return err
			}
		}
		s.Params = args.Set(args.accepted)
		// The rows are those of the last statement if it has any, or else of the last RETURNING.
		for i, statement := range slices.Backward(statements) {
			switch {
			case !statement.ChangesRows() && i < len(statements)-1:
			case statement.Description == nil && (!statement.ChangesRows() || returningList(statement.Statement) != ""):
				s.Row = typeset.RecordOf(typeset.Of(typeset.AnyJSON | typeset.Blob))
				return p.err
			case statement.Description != nil && len(statement.Description.Fields) > 0:
				s.Row = d.returned(p, statement)
				return p.err
			}
		}
		return p.err
	})
	return s, err
}

// describe takes in the parameters of one statement of a mutation.
func (a *arguments) describe(p *postgres, position int, s mutate.Described) error {
	assignments, err := a.findNulls(position, s.Statement)
	if err != nil || s.Description == nil {
		return err
	}
	for i, oid := range s.Description.ParamOIDs {
		// Where statements differ, text is what Postgres has taken for want of another type.
		if key := a.Key(position, i); a.types[key] == nil || a.types[key].Kind == types.Text {
			a.types[key] = p.typeOf(oid)
		}
	}
	for _, to := range assignments {
		columns := p.table(to.table).Columns
		i := slices.IndexFunc(columns, func(c tableColumn) bool { return c.Name == to.column })
		if to.column == "" && to.position < len(columns) {
			i = to.position
		}
		always, seen := a.stored[to.key]
		a.stored[to.key] = (always || !seen) && i >= 0 && !columns[i].NotNull
	}
	return nil
}

// returned returns the rows of a statement. Postgres does not say what can be NULL, nor what is in JSON. The translator does, if it
// can read a RETURNING as a query of the table.
func (d *describer) returned(p *postgres, s mutate.Described) typeset.Set {
	var names []string
	for _, field := range s.Description.Fields {
		names = append(names, field.Name)
	}
	columns := make([]typeset.Member, len(names))
	for i, name := range wire.UniqueNames(names) {
		columns[i] = anyOf(types.Field{Name: name, Type: p.typeOf(s.Description.Fields[i].DataTypeOID)})
	}

	insert, update, remove := s.Node.GetInsertStmt(), s.Node.GetUpdateStmt(), s.Node.GetDeleteStmt()
	target := cmp.Or(insert.GetRelation(), update.GetRelation(), remove.GetRelation())
	if target == nil || cmp.Or(insert.GetWithClause(), update.GetWithClause(), remove.GetWithClause()) != nil {
		return typegen.RowOf(columns)
	}
	table := p.table(target)
	alias := schema.Quote(cmp.Or(target.Alias.GetAliasname(), target.Relname))
	outline, err := d.outline("SELECT " + returningList(s.Statement) + "\nFROM " + table.Name + " AS " + alias)
	if err != nil || !table.Plain {
		return typegen.RowOf(columns)
	}
	narrower, err := d.columns(outline, func(int) bool { return true })
	if err != nil || len(narrower) != len(columns) {
		return typegen.RowOf(columns)
	}
	for i := range columns { // unless the replica is behind a migration
		t := p.typeOf(s.Description.Fields[i].DataTypeOID)
		if narrower[i].Name == columns[i].Name && t.Kind == outline.Columns[i].Type.Kind {
			columns[i] = narrower[i]
		}
	}
	return typegen.RowOf(columns)
}

// returningList returns what follows a statement's own RETURNING, or "".
func returningList(s *params.Statement) string {
	tokens, _ := params.Tokens(s.SQL) // it has been parsed
	depth := 0
	for _, span := range tokens {
		switch text := s.SQL[span[0]:span[1]]; {
		case text == "(":
			depth++
		case text == ")":
			depth--
		case depth == 0 && strings.EqualFold(text, "returning"):
			return s.SQL[span[1]:]
		}
	}
	return ""
}

// nameOf returns a table's name as SQL has it.
func nameOf(table *pg.RangeVar) string {
	if table.Schemaname == "" {
		return schema.Quote(table.Relname)
	}
	return schema.Quote(table.Schemaname) + "." + schema.Quote(table.Relname)
}
