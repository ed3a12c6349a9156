package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Reads is all that a query's result depends on, besides the schema.
type Reads struct {
	Tables []TableRead
	// Everything means that any commit may change the result.
	Everything bool
}

// TableRead is the columns read of one table. They include its identity.
type TableRead struct {
	Table   *schema.Table
	Columns change.Columns
}

func (r *Reads) add(table *schema.Table, columns change.Columns) {
	if i := slices.IndexFunc(r.Tables, func(t TableRead) bool { return t.Table == table }); i >= 0 {
		r.Tables[i].Columns = r.Tables[i].Columns.Union(columns)
	} else {
		r.Tables = append(r.Tables, TableRead{table, columns})
	}
}

func (r *Reads) addScans(p *plan.Plan) {
	for _, scan := range p.Scans {
		if !scan.Table.Derived {
			r.add(scan.Table, scan.Columns)
		}
	}
}

// String says when the query is rerun.
func (r Reads) String() string {
	var names []string
	for _, t := range r.Tables {
		names = append(names, t.Table.Name)
	}
	switch {
	case r.Everything:
		return "after every commit"
	case len(names) == 0:
		return "after a schema change"
	}
	return "after a change to what it reads of " + strings.Join(names, ", ")
}

// findReads works from SQLite's own account of the query. The b-trees that its
// program opens give the tables, and the authorizer gives the columns.
func (q *Query) findReads(conn *sqlite.Conn, texts []*text) error {
	const opcode, p2, p3, schemaRoot = 1, 3, 4, 1
	program, err := conn.Rows("EXPLAIN " + q.sqlite[q.text.tokens[0].Pos:])
	if err != nil {
		return q.text.describe(err)
	}
	opensVirtual, opened := false, map[*catalog.Object]bool{}
	// The authorizer does not report the columns of USING and NATURAL.
	unreported := slices.ContainsFunc(texts, func(t *text) bool { return t.find("using", token.LP) >= 0 || t.find("natural") >= 0 })
	for _, instruction := range program {
		switch instruction[opcode].Bytes() {
		case "VOpen":
			opensVirtual = true
		case "OpenRead", "ReopenIdx":
			o := q.Catalog.Owner(instruction[p2].Int())
			if instruction[p2].Int() == schemaRoot && instruction[p3].Int() == 0 { // see Suits
				continue
			}
			if o == nil || o.Kind != catalog.Table {
				q.Reads.Everything = true
				continue
			} else if opened[o] {
				continue
			}
			opened[o] = true
			table, err := o.Table(conn)
			if err := cmp.Or(err, conn.Interrupted()); err != nil {
				return err
			} else if table.Identity == nil {
				q.Reads.Everything = true
				continue
			}
			q.Reads.add(table, q.columnsRead(o, table, unreported))
		}
	}
	if opensVirtual {
		return q.findVirtualReads(conn, texts)
	}
	return nil
}

func (q *Query) columnsRead(o *catalog.Object, table *schema.Table, all bool) change.Columns {
	var positions []int
	for _, term := range table.Identity {
		positions = append(positions, term.Column)
	}
	for _, read := range q.uses.Reads {
		if i := table.Find(read.Column); i >= 0 && q.Catalog.Find(read.Table) == o {
			positions, all = append(positions, i), all || table.Columns[i].Virtual
		}
	}
	// A column can also decide which rows come first, through an index that the query does not name.
	for _, x := range table.Indexes {
		for _, term := range x.Order {
			positions = append(positions, term.Column)
		}
	}
	if all {
		return table.Stored
	}
	return change.ColumnsOf(positions...).Intersect(table.Stored)
}

// findVirtualReads goes by the names in the text, since a program does not say which virtual tables it opens.
func (q *Query) findVirtualReads(conn *sqlite.Conn, texts []*text) error {
	explained, seen := false, map[*catalog.Object]bool{}
	for _, t := range texts {
		for _, tok := range t.tokens {
			name := t.name(tok)
			switch o := q.Catalog.Find(name); {
			case o != nil && (o.Kind == catalog.Fed || o.Kind == catalog.Virtual):
				if err := q.readAll(conn, o, seen); err != nil {
					return err
				}
				explained = true
			case o != nil:
			case strings.HasPrefix(name, "pragma_"), strings.HasPrefix(name, "sqlite_"), name == "dbstat":
				q.Reads.Everything = true
			case slices.Contains([]string{"json_each", "json_tree", "jsonb_each", "jsonb_tree"}, name): // functions of their arguments
				explained = true
			}
		}
	}
	q.Reads.Everything = q.Reads.Everything || !explained
	return nil
}

// readAll adds all of a table or a view, which may be nil, and whatever that reads.
func (q *Query) readAll(conn *sqlite.Conn, o *catalog.Object, seen map[*catalog.Object]bool) error {
	if o == nil || seen[o] {
		return nil
	}
	seen[o] = true
	var names []string
	switch o.Kind {
	case catalog.Internal:
		q.Reads.Everything = true
	case catalog.View:
		view := newText(o.SQL)
		for _, tok := range view.tokens {
			names = append(names, view.name(tok))
		}
	default:
		table, err := o.Table(conn)
		if err != nil {
			return err
		}
		if table.Identity == nil || table.Virtual != nil && !table.Virtual.Followed {
			q.Reads.Everything = true
			return nil
		}
		if q.Reads.add(table, table.Stored); table.Virtual != nil {
			names = append(names, table.Virtual.Reads())
		}
	}
	for _, name := range names {
		if err := q.readAll(conn, q.Catalog.Find(name), seen); err != nil {
			return err
		}
	}
	return nil
}

// cover reports whether r has all the columns of other.
func (r Reads) cover(other Reads) bool {
	return !slices.ContainsFunc(other.Tables, func(wanted TableRead) bool {
		covers := func(own TableRead) bool { return own.Table == wanted.Table && own.Columns.Covers(wanted.Columns) }
		return !slices.ContainsFunc(r.Tables, covers)
	})
}
