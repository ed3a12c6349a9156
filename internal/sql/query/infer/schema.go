package infer

import (
	"errors"
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/typeset"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Schema describes statements over one version of a database. It remembers the tables and views that it has read.
type Schema struct {
	// Dialect, if set, describes a replica.
	Dialect Dialect

	conn      *sqlite.Conn
	catalog   *catalog.Catalog
	relations map[string]*stored // by folded name
}

// Dialect says what the schema does not, of the translations that a node runs.
type Dialect interface {
	// Column returns the values of a table's column, if it is one of the other database's.
	Column(table, column string) (typeset.Set, bool)
	// Function returns the values of a call, if the function is not SQLite's own.
	Function(name string, args []typeset.Set) (typeset.Set, bool)
}

// NewSchema returns the Schema of a catalog. conn must stay pinned at its version.
func NewSchema(conn *sqlite.Conn, cat *catalog.Catalog) *Schema {
	return &Schema{conn: conn, catalog: cat, relations: map[string]*stored{}}
}

// stored is a table, a view or a virtual table.
type stored struct {
	columns []output
	// insertable are the names of the columns that an INSERT fills if it lists none.
	insertable []string
	// ordinary is set for a table that SQLite stores itself, and fullText for one of FTS5.
	ordinary, fullText bool
}

// What pragma_table_xinfo says of a column that is not an ordinary one.
const hiddenColumn, virtualColumn = 1, 2

// stored returns a new source for what a name means in the schema. args are those of a table-valued function.
func (w *walker) stored(name string, args []operand) *source {
	if w.schema.catalog.Find(name) == nil && slices.Contains(jsonTables, value.Fold(name)) {
		return newSource(name, jsonTable(value.Fold(name), args))
	}
	r := w.relation(name)
	src := newSource(name, r.columns)
	if r.fullText {
		src.rank = find(src.columns, "rank")
		if len(args) > 0 {
			args[0].usedAs(compared, anyText)
			src.rank.Set = src.rank.Without(typeset.Null)
		}
	}
	return src
}

func (w *walker) relation(name string) *stored {
	if r := w.schema.relations[value.Fold(name)]; r != nil {
		return r
	}
	const columns = `SELECT name, type, "notnull" OR pk, hidden FROM pragma_table_xinfo(?1) ORDER BY cid`
	rows, err := w.schema.conn.Rows(columns, value.NewText(name))
	if err != nil {
		w.fail(err)
	} else if rows == nil {
		w.fail(errNotUnderstood)
	}
	r := &stored{}
	for _, row := range rows {
		r.columns = append(r.columns, output{name: row[0].AsText(), operand: plain(typeset.Unknown), hidden: row[3].Int() == hiddenColumn})
		if row[3].Int() == 0 {
			r.insertable = append(r.insertable, row[0].AsText())
		}
	}
	if w.err != nil {
		return r
	}
	w.schema.relations[value.Fold(name)] = r
	if o := w.schema.catalog.Find(name); o != nil {
		inner := &walker{schema: w.schema, text: o.SQL}
		if inner.describe(r, o, rows); inner.err != nil && !errors.Is(inner.err, errNotUnderstood) {
			w.fail(inner.err)
		}
	}
	return r
}

// describe narrows the columns of r, which start as unknown. rows are what pragma_table_xinfo says of them.
func (w *walker) describe(r *stored, o *catalog.Object, rows []value.Row) {
	definition, _ := parser.ParseStatement(o.SQL) // without it, less is known
	switch o.Kind {
	case catalog.View:
		if view, ok := definition.(*ast.CreateViewStmt); ok {
			w.describeView(r, view)
		}
	case catalog.Table, catalog.Virtual, catalog.Fed:
		table, err := o.Table(w.schema.conn)
		if err != nil {
			w.fail(err)
		} else if table.Virtual != nil {
			w.describeVirtual(r, table.Virtual)
		} else {
			create, _ := definition.(*ast.CreateTableStmt)
			w.describeTable(r, table, rows, create)
		}
	case catalog.Internal:
	}
}

func (w *walker) describeView(r *stored, view *ast.CreateViewStmt) {
	columns := asTable(w.query(view.Select, nil, nil).columns)
	if w.err == nil && len(columns) == len(r.columns) {
		for i, c := range columns {
			r.columns[i].operand = c.operand
		}
	}
}

func (w *walker) describeTable(r *stored, table *schema.Table, rows []value.Row, create *ast.CreateTableStmt) {
	r.ordinary = true
	for i, c := range table.Columns[:min(table.Declared, len(rows))] {
		r.columns[i].operand = operand{Set: declared(c.Type).OrNullIf(!rows[i][2].True()), affinity: c.Affinity}
		r.columns[i].holdsJSON = sameName(c.Type, "json") || sameName(c.Type, "jsonb")
		if w.schema.Dialect != nil {
			if s, ok := w.schema.Dialect.Column(table.Name, c.Name); ok {
				r.columns[i].Set = s
			}
		}
	}
	if table.Rowid >= 0 {
		r.addRowid()
	}
	if create == nil || len(create.Columns) != len(rows) {
		return
	}
	for _, check := range checksOf(create) {
		for i, c := range table.Columns[:table.Declared] {
			r.columns[i].Set = checked(r.columns[i].Set, c, check)
		}
	}
	for i, definition := range create.Columns {
		for _, constraint := range definition.Constraints {
			if constraint.Kind == ast.ColumnGenerated {
				s := &scope{}
				s.add(newSource(table.Name, r.columns))
				r.columns[i].Set = generated(r.columns[i].operand, w.expr(constraint.Expr, s).Set, rows[i][3].Int() == virtualColumn)
			}
		}
	}
}

// generated returns what a generated column holds, given its declaration and the values of its expression.
func generated(column operand, computed typeset.Set, virtual bool) typeset.Set {
	if computed = computed.PerhapsPlain(); !virtual {
		computed = computed.Plain()
	}
	if !column.Has(typeset.Null) {
		computed = computed.Without(typeset.Null)
	}
	if column.affinity == value.BlobAffinity && column.Has(typeset.Text) {
		return computed
	}
	return typeset.Union(column.Without(typeset.Null), computed.Keeping(typeset.Null|typeset.Document|typeset.Subtyped))
}

func (r *stored) addRowid() {
	for _, name := range schema.RowidNames {
		r.columns = append(r.columns, output{name, operand{Set: typeset.Of(typeset.Integer), affinity: value.IntegerAffinity}, true})
	}
}

func (w *walker) describeVirtual(r *stored, table *schema.Virtual) {
	r.addRowid()
	switch {
	case table.FullText != nil:
		w.describeFullText(r, table.FullText)
	case strings.HasPrefix(table.Module, "rtree"):
		r.columns[0].Set = typeset.Of(typeset.Integer)
	case table.Module == "fts5vocab":
		for i, c := range r.columns {
			if c.name == "term" {
				r.columns[i].Set = anyText
			}
		}
	}
}

// describeFullText takes an indexed column as declared TEXT, unless it is read from another table.
func (w *walker) describeFullText(r *stored, table *schema.FullText) {
	r.fullText = true
	var content []*column
	if table.Content == schema.ExternalContent && w.schema.catalog.Find(table.ContentTable) != nil {
		content = newSource("", w.relation(table.ContentTable).columns).columns
	}
	for i, c := range table.Columns {
		if from := find(content, c.Name); from != nil {
			r.columns[i].Set = from.PerhapsPlain()
		} else if !c.Unindexed {
			r.columns[i].Set = anyText.OrNullIf(true)
		} else {
			r.columns[i].Set = anyStored.OrNullIf(true)
		}
	}
	for i, c := range r.columns {
		if c.hidden && c.name == "rank" {
			r.columns[i].Set = typeset.RealsIn(scores).OrNullIf(true)
		}
	}
}

// scores bounds bm25, which is finite.
var scores = typeset.Range{Min: -1e18, Max: 1e18}
