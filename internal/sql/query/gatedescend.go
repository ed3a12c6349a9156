package query

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/schema"
)

// The private parameters may all be in a subquery in FROM, while the query around it has the pins. In
//
//	SELECT id FROM (SELECT * FROM issue WHERE project IN (SELECT project FROM member WHERE user = :me)) WHERE project = :project
//
// the last condition can be repeated inside the subquery with no change to the result. The subquery can then be cut by itself.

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
		core, _ := stmt.Cores[0].(*ast.SelectQuery)
		private := t.countParams(top, isPrivate)
		if private == 0 || core == nil || len(stmt.Cores) > 1 || stmt != top && stmt.With != nil {
			break
		}
		next := slices.IndexFunc(core.From, func(ref *ast.TableRef) bool {
			return ref.Select != nil && t.countParams(ref.Select, isPrivate) == private
		})
		if l := newLevel(stmt, top, tables, isPrivate); l != nil {
			if found = append(found, cutter{t, l}); next >= 0 {
				t = cutter{t, l}.pushPins(l.from[next], tables)
			}
		}
		if next < 0 {
			break
		}
		path = append(path, next)
	}
	return found
}

// pushPins returns the query with the pins of a subquery's columns repeated inside it, if they can be.
func (c cutter) pushPins(f *fromItem, tables names) *text {
	var conditions []string
	for _, p := range c.pins {
		if p.from != f {
			continue
		}
		col := f.inner.output(p.Name)
		name := schema.Quote(col.Name)
		if col.from.alias != nil {
			name = col.from.alias.Raw + "." + name
		}
		if f.inner.pinOf(col) == nil {
			conditions = append(conditions, name+" = "+p.param)
		}
	}
	if conditions == nil || !c.onlyFilters(f.inner.core, tables) {
		return c.text
	}
	added, core := strings.Join(conditions, " AND "), f.inner.core
	if core.Where == nil {
		return newText(c.edited([]edit{{core.End(), core.End(), " WHERE " + added}}))
	}
	return newText(c.edited([]edit{{core.Where.Pos(), core.Where.End(), " " + added + " AND (" + c.source(core.Where) + ")"}}))
}

// onlyFilters reports whether each row of a SELECT is there, and is what it is, whatever other rows pass its WHERE.
func (c cutter) onlyFilters(core *ast.SelectQuery, tables names) bool {
	if core.GroupBy != nil || core.Having != nil || core.Windows != nil || core.OrderBy != nil || core.Limit != nil {
		return false
	}
	// SQLite knows which functions are aggregates or windows, and allows none in WHERE.
	sql := "SELECT 1 FROM " + c.sql[core.From[0].Pos():core.From[len(core.From)-1].End()] + " WHERE coalesce(NULL, NULL"
	for _, r := range core.Columns {
		if _, isStar := r.Expr.(*ast.Star); !isStar && partsOf(r.Expr) == nil {
			sql += ", " + c.source(r.Expr)
		}
	}
	if with := c.selectStmt().With; with != nil {
		sql = c.source(with) + " " + sql
	}
	_, err := Check(tables.conn, sql+")")
	return err == nil
}
