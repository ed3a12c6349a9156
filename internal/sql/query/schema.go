package query

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Suits reports whether q is just what Prepare would make of its text for another catalog.
func (q *Query) Suits(other *catalog.Catalog) bool {
	differs := func(name string) bool { return strings.HasPrefix(name, "sqlite_") || !q.Catalog.Agrees(other, name) }
	return other == q.Catalog || other.UTF8 == q.Catalog.UTF8 && !slices.ContainsFunc(q.relations, differs)
}

// findRelations lists the tables and views that a text names, and those that they name in turn. A plan may not read them all,
// as when a unique index shows that a join changes nothing.
func (q *Query) findRelations(conn *sqlite.Conn) error {
	add := func(name string) {
		if name = value.Fold(name); !slices.Contains(q.relations, name) {
			q.relations = append(q.relations, strings.Clone(name))
		}
	}
	q.text.eachRelation(add)
	for _, read := range q.Reads.Tables {
		add(read.Table.Name)
	}
	for i := 0; i < len(q.relations); i++ {
		switch o := q.Catalog.Find(q.relations[i]); {
		case o == nil:
		case o.Kind == catalog.View:
			newText(o.SQL).eachRelation(add)
		case o.Kind == catalog.Virtual:
			table, err := o.Table(conn)
			if err != nil {
				return err
			}
			add(table.Virtual.Reads())
		}
	}
	return nil
}

// eachRelation visits every name that may be a table's or a view's.
func (t *text) eachRelation(visit func(name string)) {
	if t.stmt == nil {
		for _, tok := range t.tokens {
			visit(t.name(tok))
		}
		return
	}
	ast.Walk(t.stmt, func(n ast.Node) bool {
		if name, ok := n.(*ast.QualifiedName); ok {
			visit(name.Name.Name)
		}
		return true
	})
}
