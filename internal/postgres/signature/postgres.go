package signature

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/postgres/types"
)

// postgres reads the catalogs. After an error, which it keeps, its answers mean nothing.
type postgres struct {
	ctx   context.Context
	conn  *pgconn.PgConn
	types map[uint32]*types.Type
	err   error
}

// ask decodes the JSON that a query gives for one argument.
func (p *postgres) ask(sql, argument string, into any) {
	if p.err != nil {
		return
	}
	result := p.conn.ExecParams(p.ctx, sql, [][]byte{[]byte(argument)}, nil, nil, nil).Read()
	if p.err = result.Err; p.err == nil && len(result.Rows) > 0 {
		p.err = json.Unmarshal(result.Rows[0][0], into)
	}
}

const typeSQL = `SELECT pg_catalog.json_build_object(
	'name', typname, 'builtIn', typnamespace = 'pg_catalog'::regnamespace, 'class', typtype, 'base', typbasetype::int8,
	'element', CASE typcategory WHEN 'A' THEN typelem::int8 END,
	'labels', ARRAY(SELECT enumlabel FROM pg_catalog.pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
	'fields', ARRAY(SELECT pg_catalog.json_build_object('name', attname, 'type', atttypid::int8) FROM pg_catalog.pg_attribute
		WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
	'ownJSON', EXISTS (SELECT FROM pg_catalog.pg_cast WHERE castsource = t.oid AND casttarget = 'pg_catalog.json'::regtype)
) FROM pg_catalog.pg_type t WHERE oid = $1`

// typeOf returns a type, with no modifiers or collation.
func (p *postgres) typeOf(oid uint32) *types.Type {
	if t := p.types[oid]; t != nil {
		return t
	}
	var found struct {
		Name, Class      string
		BuiltIn, OwnJSON bool
		Base, Element    uint32
		Labels           []string
		Fields           []struct {
			Name string
			Type uint32
		}
	}
	p.ask(typeSQL, strconv.FormatUint(uint64(oid), 10), &found)
	t := &types.Type{Kind: types.Opaque, OwnJSON: found.OwnJSON}
	switch base := types.Of(types.Kind(found.Name)); {
	case found.Base != 0:
		t = p.typeOf(found.Base)
	case found.Element != 0:
		t = types.ArrayOf(p.typeOf(found.Element))
	case base != nil && (found.BuiltIn || base.Kind == types.Citext):
		t = base
	case found.Class == "e":
		t.Kind, t.Labels = types.Enum, found.Labels
	case found.Class == "c":
		t.Kind = types.Record
		for _, field := range found.Fields {
			t.Fields = append(t.Fields, types.Field{Name: field.Name, Type: p.typeOf(field.Type)})
		}
	}
	p.types[oid] = t
	return t
}

// table is the target of a statement.
type table struct {
	// Name is in quotes, with its schema.
	Name string
	// Plain is set if RETURNING shows its stored rows, as it need not for a view, a foreign table or one with rules.
	Plain   bool
	Columns []tableColumn
}

type tableColumn struct {
	Name    string
	NotNull bool
}

const tableSQL = `SELECT pg_catalog.json_build_object(
	'name', relnamespace::regnamespace || '.' || pg_catalog.quote_ident(relname), 'plain', relkind IN ('r', 'p') AND NOT relhasrules,
	'columns', ARRAY(SELECT pg_catalog.json_build_object('name', attname, 'notNull', attnotnull OR typnotnull)
		FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON t.oid = atttypid
		WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
) FROM pg_catalog.pg_class c WHERE oid = pg_catalog.to_regclass($1)`

func (p *postgres) table(name *pg.RangeVar) (t table) {
	p.ask(tableSQL, nameOf(name), &t)
	return t
}
