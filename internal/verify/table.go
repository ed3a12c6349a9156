package verify

import (
	"errors"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// table is what a Writer needs to know of a table.
type table struct {
	name string // quoted
	// columns are those that can be written, and read indexes those among them that a query uses.
	columns []column
	read    []int
	// key is the expressions that find one row: the rowid, or else the primary key.
	key      []string
	hasRowid bool
}

type column struct {
	name     string // quoted
	nullable bool
	// unique marks one column of each unique key. A copy of a row needs a new value there.
	unique bool
}

// tablesOf describes the ordinary tables that the queries read.
func tablesOf(conn *sqlite.Conn, queries []Query) ([]*table, error) {
	all, err := conn.Rows(`SELECT l.name, l.wr, (SELECT json_group_array(rootpage) FROM sqlite_schema WHERE tbl_name = l.name)
		FROM pragma_table_list l WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY 1`)
	if err != nil {
		return nil, err
	}
	var reads []sqlite.ColumnRead
	opened, virtual := map[string]bool{}, false
	for _, q := range queries {
		// The authorizer misses the columns of USING, so the tables come from the root pages in the program.
		stmt, _, uses, err := conn.Inspect("EXPLAIN " + q.SQL)
		if err != nil {
			continue // a query that fails reads nothing
		}
		for _, op := range Read(stmt, q.Args).Rows {
			if name := op[1].AsText(); name == "OpenRead" || name == "ReopenIdx" {
				opened[op[3].AsText()] = true
			}
		}
		stmt.Close()
		reads = append(reads, uses.Reads...)
	}
	for _, read := range reads {
		kind, err := conn.Eval("SELECT type FROM pragma_table_list WHERE name = ?", value.Row{value.NewText(read.Table)})
		virtual = virtual || err == nil && kind.AsText() == "virtual"
	}

	var tables []*table
	for _, row := range all {
		pages := strings.Split(strings.Trim(row[2].AsText(), "[]"), ",")
		// Triggers on any table may feed a virtual one, which might not survive a direct write.
		if !virtual && !slices.ContainsFunc(pages, func(page string) bool { return opened[page] }) {
			continue
		}
		t, err := describe(conn, row[0], !row[1].True(), reads)
		if err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func describe(conn *sqlite.Conn, name value.Value, hasRowid bool, reads []sqlite.ColumnRead) (*table, error) {
	columns, err := conn.Rows(`SELECT c.name, c."notnull", c.pk,
		c.pk > 0 AND c.pk = max(c.pk) OVER () OR c.name IN (
			SELECT (SELECT name FROM pragma_index_info(i.name) ORDER BY seqno DESC) FROM pragma_index_list(?1) i WHERE i."unique")
		FROM pragma_table_xinfo(?1) c WHERE NOT c.hidden ORDER BY c.cid`, name)
	if err != nil {
		return nil, err
	}
	t := &table{name: schema.Quote(name.AsText())}
	rowids := []string{"rowid", "_rowid_", "oid"}
	for i, c := range columns {
		t.columns = append(t.columns, column{
			name:     schema.Quote(c[0].AsText()),
			nullable: !c[1].True() && !c[2].True(),
			unique:   c[3].True(),
		})
		if c[2].True() {
			t.key = append(t.key, t.columns[i].name)
		}
		if slices.Contains(reads, sqlite.ColumnRead{Database: "main", Table: name.AsText(), Column: c[0].AsText()}) {
			t.read = append(t.read, i)
		}
		rowids = slices.DeleteFunc(rowids, func(rowid string) bool { return strings.EqualFold(rowid, c[0].AsText()) })
	}
	if hasRowid && len(rowids) > 0 {
		t.key, t.hasRowid = rowids[:1], true
	} else if len(t.key) == 0 {
		return nil, errors.New("the rows of " + t.name + " cannot be told apart: its columns hide the rowid")
	}
	return t, nil
}

// row is one row of a table.
type row struct {
	*table
	key, values value.Row
}

func (t *table) names() string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return strings.Join(names, ", ")
}

// find returns the rows that some clauses select.
func (t *table) find(conn *sqlite.Conn, clauses string, args ...value.Value) []row {
	// A failure, as from a generated column, only means that there is no row to start from.
	found, _ := conn.Rows("SELECT "+strings.Join(t.key, ", ")+", "+t.names()+" FROM "+t.name+" "+clauses, args...)
	rows := make([]row, len(found))
	for i, r := range found {
		rows[i] = row{t, r[:len(t.key)], r[len(t.key):]}
	}
	return rows
}

func (r row) where() string {
	terms := make([]string, len(r.key))
	for i, v := range r.key {
		terms[i] = r.table.key[i] + " IS " + v.String()
	}
	return " WHERE " + strings.Join(terms, " AND ")
}

func (r row) insert(verb string) string {
	return verb + " INTO " + r.name + " (" + r.names() + ") VALUES " + formatRow(r.values)
}
