package query

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// The private parameters may be in a subquery in FROM, while the query around it has the pins. In
//
//	SELECT id FROM (SELECT * FROM issue WHERE project IN (SELECT project FROM member WHERE user = :me)) WHERE project = :project
//
// the last condition can be pushed down into the subquery with no change to the result. The subquery can then be cut by itself.

// cutters returns the whole query and each subquery in FROM that has all its private parameters, from the outside in.
// In any other subquery, a name could come to mean a column further out.
func cutters(t *text, tables names, isPrivate func(param string) bool) (found []cutter) {
	var path []int // for each SELECT so far, which item of its FROM has the next
	for t.selectStmt() != nil {
		top := t.selectStmt()
		stmt := top
		for _, i := range path {
			stmt = stmt.Cores[0].(*ast.SelectQuery).From[i].Select
		}
		if private := t.countParams(stmt, isPrivate); private == 0 || private < t.countParams(top, isPrivate) {
			break
		}
		core, _ := stmt.Cores[0].(*ast.SelectQuery)
		if core == nil || len(stmt.Cores) > 1 || stmt != top && stmt.With != nil {
			break
		}
		next := slices.IndexFunc(core.From, func(ref *ast.TableRef) bool {
			return ref.Select != nil && t.countParams(ref.Select, isPrivate) > 0
		})
		c := cutter{t, newLevel(stmt, top, tables, isPrivate)}
		if c.level != nil {
			found = append(found, c)
		}
		if next < 0 {
			break
		} else if c.level != nil && c.from[next].inner != nil {
			t = c.pushDown(c.from[next], tables.conn)
		}
		path = append(path, next)
	}
	return found
}

// pushDown returns the query with the pins of a subquery's columns repeated inside it, if they can be. Private conditions that read
// no column are moved there too.
func (c cutter) pushDown(f *fromItem, conn *sqlite.Conn) *text {
	var (
		conditions []string
		edits      []edit
	)
	for _, p := range c.pins {
		if p.from != f {
			continue
		} else if col := f.inner.output(p.Name); f.inner.pinOf(col) == nil {
			conditions = append(conditions, col.reference()+" = "+p.param)
		}
	}
	for _, e := range c.conditions {
		if !f.outer() && c.privateIn(e) > 0 && c.compiles(conn, "SELECT 1 WHERE "+c.source(e)) {
			conditions, edits = append(conditions, "("+c.source(e)+")"), append(edits, edit{e.Pos(), e.End(), " 1 "})
		}
	}
	core := f.inner.core
	if conditions == nil || !c.onlyFilters(core, conn) {
		return c.text
	}
	added := strings.Join(conditions, " AND ")
	if core.Where == nil {
		edits = append(edits, edit{core.End(), core.End(), " WHERE " + added})
	} else {
		edits = append(edits, edit{core.Where.Pos(), core.Where.End(), " " + added + " AND (" + c.source(core.Where) + ")"})
	}
	return newText(c.edited(edits))
}

// reference returns a column as its own SELECT can name it.
func (col column) reference() string {
	if col.from.alias == nil {
		return schema.Quote(col.Name)
	}
	return col.from.alias.Raw + "." + schema.Quote(col.Name)
}

// onlyFilters reports whether each row of a SELECT is there, and is what it is, whatever other rows pass its WHERE.
func (c cutter) onlyFilters(core *ast.SelectQuery, conn *sqlite.Conn) bool {
	if core.From == nil || core.GroupBy != nil || core.Having != nil || core.Windows != nil || core.OrderBy != nil || core.Limit != nil {
		return false
	}
	// SQLite knows which functions are aggregates or windows, and allows none in WHERE.
	sql := "SELECT 1 FROM " + c.sql[core.From[0].Pos():core.From[len(core.From)-1].End()] + " WHERE coalesce(NULL, NULL"
	for _, r := range core.Columns {
		if _, isStar := r.Expr.(*ast.Star); !isStar && partsOf(r.Expr) == nil {
			sql += ", " + c.source(r.Expr)
		}
	}
	return c.compiles(conn, sql+")")
}

// compiles reports whether a SELECT needs nothing of the query but its WITH.
func (c cutter) compiles(conn *sqlite.Conn, sql string) bool {
	_, err := Check(conn, c.underWith(sql))
	return err == nil
}
