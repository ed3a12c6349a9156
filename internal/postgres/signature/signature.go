// Package signature finds the types of the names on a node.
//
// The translator gives a query's types, and package infer reads its translation for what can be NULL and for the shapes of its
// JSON. Postgres itself gives a mutation's types.
package signature

import (
	"context"
	"fmt"

	"github.com/freshet/freshet/internal/data/typeset"
	"github.com/freshet/freshet/internal/postgres/dialect"
	"github.com/freshet/freshet/internal/postgres/mutate"
	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/serve/typegen"
	"github.com/freshet/freshet/internal/sql/query/infer"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Describe returns the signature of each name in a set, which must have been checked. The writer may be nil if it has no mutation.
func Describe(
	ctx context.Context, conn *sqlite.Conn, cat *catalog.Catalog, set *named.Set, writer *mutate.Writer,
) ([]typegen.Signature, error) {
	relations, err := pgschema.List(conn)
	if err != nil {
		return nil, err
	}
	d := &describer{catalog: cat, schema: infer.NewSchema(conn, cat), writer: writer, types: map[uint32]*types.Type{}}
	d.schema.Dialect = columnsOf(relations)
	signatures := make([]typegen.Signature, len(set.Entries))
	for i, e := range set.Entries {
		if e.Pending != nil {
			return nil, e.Pending
		} else if e.Writes {
			signatures[i], err = d.mutation(ctx, e)
		} else {
			signatures[i], err = d.query(e)
		}
		if err != nil {
			return nil, fmt.Errorf("in %s: %w", e.Name, err)
		}
	}
	return signatures, nil
}

type describer struct {
	catalog *catalog.Catalog
	schema  *infer.Schema
	writer  *mutate.Writer
	types   map[uint32]*types.Type // those that Postgres has been asked for
}

// storedColumns has the values of a replica's columns, by the names of the table and the column. It implements infer.Dialect.
type storedColumns map[[2]string]typeset.Set

func columnsOf(relations []*pgschema.Relation) storedColumns {
	all := storedColumns{}
	for _, r := range relations {
		for _, c := range r.Columns {
			if c.Stored != "" {
				all[[2]string{r.Table, c.Stored}] = c.Type.StoredSet().OrNullIf(!c.NotNull)
			}
		}
	}
	return all
}

func (c storedColumns) Column(table, column string) (typeset.Set, bool) {
	s, ok := c[[2]string{table, column}]
	return s, ok
}

func (storedColumns) Function(name string, args []typeset.Set) (typeset.Set, bool) {
	return dialect.Outcome(name, args)
}

func (d *describer) outline(sql string) (*dialect.Outline, error) {
	return dialect.Postgres{}.Outline(sql, func(name string) string {
		if o := d.catalog.Find(name); o != nil {
			return o.SQL
		}
		return ""
	})
}

func (d *describer) query(e *named.Entry) (typegen.Signature, error) {
	outline, err := d.outline(e.SQL)
	if err != nil {
		return typegen.Signature{}, err
	}
	statements, err := params.Split(e.SQL)
	if err != nil {
		return typegen.Signature{}, err
	}
	args := newArguments([][]string{statements[0].Params})
	for i, p := range outline.Params { // which are in the same order
		args.types[args.Key(0, i)] = p.Type
	}
	if _, err := args.findNulls(0, &statements[0]); err != nil {
		return typegen.Signature{}, err
	}
	columns, err := d.columns(outline, func(i int) bool { return args.mayBeNull(e, args.Key(0, i)) })
	return typegen.Signature{Name: e.Name, Params: args.Set(args.accepted), Row: typegen.RowOf(columns)}, err
}

// columns returns what a client gets for those of an outline, given which of its parameters may be NULL.
func (d *describer) columns(outline *dialect.Outline, mayBeNull func(param int) bool) ([]typeset.Member, error) {
	given := map[string]typeset.Set{}
	for i, p := range outline.Params {
		given[p.Name] = p.Type.StoredSet().OrNullIf(mayBeNull(i))
	}
	script := []infer.Statement{{SQL: outline.SQL, Key: func(_ int, text string) string { return text }}}
	result, err := d.schema.Infer(script, func(key string) (typeset.Set, bool) { return given[key], true })
	if err != nil {
		return nil, err
	}
	columns := make([]typeset.Member, len(outline.Columns))
	for i, c := range outline.Columns {
		if columns[i] = anyOf(c); result.Columns[0] != nil {
			columns[i].Set = asColumn(c.Type, result.Columns[0][i].Parsed())
		}
	}
	return columns, nil
}

// anyOf returns a column of which only the type is known.
func anyOf(c types.Field) typeset.Member {
	return typeset.Member{Name: c.Name, Set: asColumn(c.Type, c.Type.JSONSet(c.Type.StoredSet()).OrNullIf(true))}
}

// asColumn turns the JSON of some values into what a column of them holds. There bytea is a BLOB, and no float is in a jsonb.
func asColumn(t *types.Type, json typeset.Set) typeset.Set {
	if t.Kind == types.Bytea {
		return typeset.Of(typeset.Blob).OrNullIf(json.Has(typeset.Null))
	} else if t.Kind.IsFloat() {
		return json.Without(typeset.Integer)
	}
	return json
}
