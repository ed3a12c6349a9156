package catalog

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"

	"github.com/freshet/freshet/internal/schema"
	"github.com/freshet/freshet/internal/sqlite"
	"github.com/freshet/freshet/internal/value"
)

// hiddenVirtual is what pragma_table_xinfo says of a VIRTUAL generated column.
const hiddenVirtual = 2

// expressionTerm is the column that pragma_index_xinfo gives for an expression.
const expressionTerm = -2

func describe(conn *sqlite.Conn, name, sql string) (*schema.Table, error) {
	// pragma_table_list passes over the whole schema, so it is asked only where its answer matters.
	columns, err := conn.Rows(`SELECT name, type, "notnull", pk, hidden,
		iif(type LIKE 'any', (SELECT strict FROM pragma_table_list(?1) WHERE schema = 'main'), 0),
		(SELECT min(x.cid) >= 0 FROM pragma_index_list(?1, 'main') l, pragma_index_xinfo(l.name, 'main') x WHERE l.origin = 'pk')
		FROM pragma_table_xinfo(?1, 'main') ORDER BY cid`, value.NewText(name))
	if err != nil {
		return nil, err
	}
	t := &schema.Table{Name: name, Declared: len(columns), Rowid: -1}
	withoutRowid, key := false, -1
	for i, row := range columns {
		c := schema.Column{
			Name:     row[0].AsText(),
			Type:     row[1].AsText(),
			Affinity: value.AffinityOf(row[1].AsText()),
			NotNull:  row[2].True(),
			Virtual:  row[4].Int() == hiddenVirtual,
		}
		if strictAny := row[5].True(); strictAny {
			c.Affinity = value.BlobAffinity
		}
		if c.Virtual {
			c.Generated = generated(sql, i)
		}
		collation, err := conn.Collation(name, c.Name)
		if err != nil {
			return nil, err
		}
		var builtIn bool
		if c.Collation, builtIn = value.ParseCollation(collation); !builtIn {
			c.CustomCollation = collation
		}
		if withoutRowid = row[6].True(); row[3].True() { // the index of the primary key has no rowid
			key = i
		}
		t.Columns = append(t.Columns, c)
	}

	indexes, primary, err := describeIndexes(conn, name)
	if err != nil {
		return nil, err
	}
	switch {
	case withoutRowid:
		own := indexes[primary]
		own.Order = own.Order[:min(own.Unique, len(own.Order))]
		indexes = slices.Delete(indexes, primary, primary+1)
		t.Identity, t.Indexes = own.Order, append([]schema.Index{own}, indexes...)
		if len(own.Order) < own.Unique {
			t.Identity = nil
		}
		return t, nil
	case key >= 0 && primary < 0: // a primary key with no index of its own is the rowid
		t.Rowid = key
		t.Columns[key].NotNull = true
	default:
		t.Rowid = len(t.Columns)
		t.Columns = append(t.Columns, schema.Column{Name: rowidName(t), Affinity: value.IntegerAffinity, NotNull: true})
	}
	if t.Columns[t.Rowid].Name != "" {
		t.Identity = value.Order{{Column: t.Rowid}}
	}
	for _, x := range indexes {
		if last := len(x.Order) - 1; last >= 0 && x.Order[last].Column < 0 {
			x.Order[last].Column = t.Rowid
		}
	}
	t.Indexes = append([]schema.Index{{Order: t.Identity, Unique: 1}}, indexes...)
	return t, nil
}

// describeIndexes also returns which index is the primary key's, or -1. The rowid is column -1.
func describeIndexes(conn *sqlite.Conn, table string) (indexes []schema.Index, primary int, err error) {
	rows, err := conn.Rows(`SELECT x.seqno, x.cid, x.coll, x."desc", x."key" AND l."unique", l.partial, l.origin = 'pk', l.name,
		iif(l.partial OR x.cid = -2, (SELECT sql FROM main.sqlite_schema WHERE name = l.name), '')
		FROM pragma_index_list(?1, 'main') l, pragma_index_xinfo(l.name, 'main') x ORDER BY l.name, x.seqno`, value.NewText(table))
	primary = -1
	for _, row := range rows {
		position := int(row[0].Int())
		if position == 0 {
			where := indexText(row[8].AsText(), func(create *ast.CreateIndexStmt) ast.Expr { return create.Where })
			indexes = append(indexes, schema.Index{Name: row[7].AsText(), Primary: row[6].True(), Partial: row[5].True(), Where: where})
		}
		if row[6].True() {
			primary = len(indexes) - 1
		}
		x := &indexes[len(indexes)-1]
		if row[4].True() {
			x.Unique++
		}
		if row[1].Int() == expressionTerm {
			x.Expressions = append(x.Expressions, indexText(row[8].AsText(), func(create *ast.CreateIndexStmt) ast.Expr { return create.Columns[position].Expr }))
		}
		collation, builtIn := value.ParseCollation(row[2].AsText())
		if column := int(row[1].Int()); column >= -1 && builtIn && len(x.Order) == position {
			x.Order = append(x.Order, value.Term{Column: column, Collation: collation, Desc: row[3].True()})
		}
	}
	return indexes, primary, err
}

// rowidName returns a name for the rowid that no column has taken, or "".
func rowidName(t *schema.Table) string {
	for _, name := range schema.RowidNames {
		if t.Find(name) < 0 {
			return name
		}
	}
	return ""
}

// generated returns the expression of a generated column, or "" if the definition does not parse.
func generated(createTable string, column int) string {
	stmt, _ := parser.ParseStatement(createTable)
	if create, ok := stmt.(*ast.CreateTableStmt); ok && column < len(create.Columns) {
		for _, c := range create.Columns[column].Constraints {
			if c.Kind == ast.ColumnGenerated {
				return createTable[c.Expr.Pos():c.Expr.End()]
			}
		}
	}
	return ""
}

// indexText returns the part of an index's definition that pick finds, or "" if there is none or it does not parse.
func indexText(createIndex string, pick func(*ast.CreateIndexStmt) ast.Expr) string {
	stmt, _ := parser.ParseStatement(createIndex)
	if create, ok := stmt.(*ast.CreateIndexStmt); ok {
		if e := pick(create); e != nil {
			return createIndex[e.Pos():e.End()]
		}
	}
	return ""
}
