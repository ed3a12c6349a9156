package dialect

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/types"
)

// cte is a common table expression.
type cte struct {
	*pg.CommonTableExpr
	scope *scope
	// recursive is set under WITH RECURSIVE, where it may name itself and those after it.
	recursive bool

	table   string     // its name in SQLite
	like    *selection // describes its columns, once they are known
	names   []string
	sql     string
	started bool
	// readers are the SELECTs that have it in their FROM, but for those in which an outer join pads it, which are nil.
	readers []*level
}

// with translates the CTEs of a query, which it adds to s.
func (t *translator) with(n *pg.WithClause, s *scope) string {
	if n == nil {
		return ""
	}
	var all []*cte
	for _, node := range n.Ctes {
		c := &cte{CommonTableExpr: node.GetCommonTableExpr(), recursive: n.Recursive}
		if slices.ContainsFunc(all, func(other *cte) bool { return other.Ctename == c.Ctename }) {
			t.fail(c.Location, "WITH query name %q specified more than once", c.Ctename)
		}
		c.table = t.alias(pgschema.Prefix + c.Ctename) // which no table's name starts with
		c.scope = &scope{outer: s.outer, level: s.level, ctes: all}
		all = append(slices.Clip(all), c)
	}
	var texts []string
	for _, c := range all {
		if n.Recursive {
			c.scope.ctes = all
		}
	}
	for _, c := range all {
		t.define(c)
		texts = append(texts, c.table+" AS ("+c.sql+")")
	}
	s.ctes = all
	return "WITH " + map[bool]string{true: "RECURSIVE "}[n.Recursive] + strings.Join(texts, ", ") + " "
}

func findCTE(n *pg.RangeVar, s *scope) *cte {
	for ; s != nil && n.Schemaname == ""; s = s.outer {
		if i := slices.IndexFunc(s.ctes, func(c *cte) bool { return c.Ctename == n.Relname }); i >= 0 {
			return s.ctes[i]
		}
	}
	return nil
}

func (t *translator) reference(c *cte, alias string, place placement, at int32) *source {
	if t.define(c); c.like == nil {
		t.fail(at, "recursive reference to query %q must be in the second arm of a UNION", c.Ctename)
	}
	c.readers = append(c.readers, map[bool]*level{false: place.level}[place.padded])
	src := t.tableOver(c.table, c.like, c.names, alias, placement{scope: place.scope})
	if place.padded { // which takes a column that marks its rows
		src = t.derivedTable(t.selectAll(src, c.like), alias, place)
	}
	src.items[0].name = c.Ctename
	return src
}

// define translates a CTE, unless that has begun already.
func (t *translator) define(c *cte) {
	if c.started {
		return
	}
	c.started = true
	stmt := c.Ctequery.GetSelectStmt()
	switch {
	case stmt == nil:
		t.fail(c.Location, "a query must be a SELECT, and this one writes")
	case c.SearchClause != nil || c.CycleClause != nil:
		t.refuse(c.Location, "SEARCH or CYCLE")
	case c.recursive && stmt.Op == pg.SetOperation_SETOP_UNION && t.recursion(c, stmt):
		return
	}
	q := t.query(stmt, c.scope)
	t.nameColumns(c, q)
	c.sql, c.names = t.body(q, false)
	c.like = q
}

func (t *translator) nameColumns(c *cte, q *selection) {
	if len(c.Aliascolnames) > len(q.columns) {
		t.fail(c.Location, "WITH query %q has %d columns available but %d columns specified",
			c.Ctename, len(q.columns), len(c.Aliascolnames))
	}
	for i, name := range words(c.Aliascolnames) {
		q.columns[i].name = name
	}
}

// recursion translates a UNION whose second arm may read the CTE itself. It reports false for one that has clauses around it.
func (t *translator) recursion(c *cte, n *pg.SelectStmt) bool {
	if n.WithClause != nil || n.SortClause != nil || n.LimitCount != nil || n.LimitOffset != nil {
		return false
	}
	first := t.query(n.Larg, c.scope)
	t.nameColumns(c, first)
	c.like = &selection{at: first.at}
	for _, column := range first.columns {
		typ := textType.Collated(t.database.Collation)
		if column.typ != nil {
			typ = column.typ.Plain()
		}
		e := &expr{typ: typ, at: column.at, respelled: typ.Scalar().Kind == types.JSON}
		c.like.columns = append(c.like.columns, output{column.name, e})
	}
	assumed := c.like.columns
	taken := reservedNames()
	for _, column := range assumed {
		c.names = append(c.names, distinctName(column.name, taken))
	}
	arms := []*selection{first, t.query(n.Rarg, c.scope)}
	if step := arms[1]; c.readers != nil {
		if l := step.level; len(c.readers) > 1 || l == nil || c.readers[0] != l || !step.bare() || l.windowed || step.groupBy != nil {
			t.refuse(step.at, "a recursive reference under DISTINCT, GROUP BY, ORDER BY, LIMIT, a window or a subquery")
		}
	}
	c.like = t.align(setWord(n), arms, c.Location)
	for i, column := range c.like.columns {
		want := assumed[i].typ
		if c.readers != nil && (!column.typ.Same(want) || column.typ.Scalar().Collation != want.Scalar().Collation) {
			t.fail(column.at, "recursive query %q column %d has type %s in non-recursive term but type %s overall, or another collation",
				c.Ctename, i+1, want, column.typ)
		}
	}
	c.sql, c.names = t.armsSQL(setWord(n), arms)
	return true
}
