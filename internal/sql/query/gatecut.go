package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/data/schema"
)

// A table with pinned columns can be swapped for a stand-in: a subquery of one row that has those columns. They have the same value,
// affinity and collation, so any condition on them means what it did.
//
// Check has the private conditions, over stand-ins. If these read the other columns of one joined table, as in JOIN member ON
// member.user = :me, that is the key table. So is a joined subquery that has private parameters. Check then has it and all its
// conditions, and Open has its stand-in.

// cutter is the one SELECT that has the private parameters.
type cutter struct {
	*text
	*level
}

type edit struct {
	start, end int
	text       string
}

// cut writes the gate's three queries, and reports whether it could. They may not compile.
func (c cutter) cut(g *Gate) bool {
	key, ok := c.findKeyTable()
	if !ok {
		return false
	}
	var (
		from, where []string
		open, shut  []edit
	)
	for _, f := range c.from {
		if f == key {
			start, end := c.spanOf(f)
			from = append(from, c.sql[start:end])
			open, shut = append(open, edit{start, end, c.standIn(f, "")}), append(shut, edit{start, end, c.standIn(f, " WHERE 0")})
		} else if slices.ContainsFunc(c.pins, func(p pin) bool { return p.from == f }) {
			from = append(from, c.standIn(f, ""))
		}
	}
	for _, e := range c.conditions {
		if c.privateIn(e) == 0 && !slices.ContainsFunc(c.columnsOf(e), func(col column) bool { return col.from == key }) {
			continue
		}
		if where = append(where, "("+c.source(e)+")"); !slices.Contains(c.pinning, e) {
			open, shut = append(open, edit{e.Pos(), e.End(), " 1 "}), append(shut, edit{e.Pos(), e.End(), " 0 "})
		}
	}
	g.Check = c.underWith("SELECT 1")
	if from != nil {
		g.Check += " FROM " + strings.Join(from, ", ")
	}
	if g.Check += " WHERE " + strings.Join(where, " AND "); key != nil {
		g.Check += " LIMIT 2"
	}
	g.Open, g.Shut, g.pins = c.edited(open), c.edited(shut), c.pins
	return where != nil
}

func (t *text) source(n ast.Node) string { return t.sql[n.Pos():n.End()] }

// underWith returns a SELECT with the query's WITH before it, if there is one.
func (t *text) underWith(sql string) string {
	if with := t.selectStmt().With; with != nil {
		return t.source(with) + " " + sql
	}
	return sql
}

func (t *text) edited(edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(t.sql[done:e.start] + e.text)
		done = e.end
	}
	return out.String() + t.sql[done:]
}

// privateIn counts the private parameters in a node.
func (c cutter) privateIn(n ast.Node) int { return c.countParams(n, c.isPrivate) }

func (t *text) countParams(n ast.Node, counts func(param string) bool) (count int) {
	for _, tok := range t.tokens {
		if tok.Kind == token.VARIABLE && n.Pos() <= tok.Pos && tok.Pos < n.End() && counts(tok.Text(t.sql)[1:]) {
			count++
		}
	}
	return count
}

// columnsOf returns those that a condition reads outside its subqueries. A mistake here only makes a part fail to compile.
func (c cutter) columnsOf(e ast.Expr) (columns []column) {
	ast.Walk(e, func(n ast.Node) bool {
		if col := c.resolve(n); col.from != nil {
			columns = append(columns, col)
		}
		switch n.(type) {
		case *ast.SelectStmt, *ast.QualifiedRef:
			return false
		}
		return true
	})
	return columns
}

// findKeyTable returns nil if none is needed. It reports false if one is, and no table can be it.
func (c cutter) findKeyTable() (key *fromItem, ok bool) {
	for _, e := range c.conditions {
		for _, col := range c.columnsOf(e) {
			if c.privateIn(e) > 0 && c.pinOf(col) == nil {
				key = col.from
			}
		}
	}
	for _, f := range c.from {
		if f.Select != nil && c.privateIn(f.Select) > 0 {
			key = f
		}
	}
	if key == nil {
		return nil, true
	}
	// A star would lose columns, and a name that has lost its column would fall back on an alias. One that another table has cannot.
	hidesLoss := func(r *ast.ResultColumn) bool {
		if star, isStar := r.Expr.(*ast.Star); isStar {
			return key.isIn(star)
		}
		isOthers := func(f *fromItem) bool { return f != key && f.column(r.Alias.Name) != nil }
		return r.Alias != nil && key.mayHave(r.Alias.Name) && !slices.ContainsFunc(c.from, isOthers)
	}
	return key, len(c.from) > 1 && key.alias != nil && !key.outer() && !slices.ContainsFunc(c.core.Columns, hidesLoss)
}

// spanOf returns where a table or a subquery is written, with its alias.
func (c cutter) spanOf(f *fromItem) (start, end int) {
	if f.Select == nil {
		return f.Name.Pos(), max(f.Name.End(), f.alias.End())
	}
	first := slices.IndexFunc(c.tokens, func(tok token.Token) bool { return tok.Pos >= f.Select.Pos() })
	return c.tokens[first-1].Pos, f.alias.End()
}

func (c cutter) standIn(f *fromItem, where string) string {
	var columns []string
	for _, p := range c.pins {
		if p.from == f {
			columns = append(columns, fmt.Sprintf("CAST(%s AS %s) AS %s", p.param, p.cast, schema.Quote(p.Name)))
		}
	}
	sql := "(SELECT " + cmp.Or(strings.Join(columns, ", "), "1") + where + ")"
	if f.alias != nil {
		sql += " AS " + f.alias.Raw
	}
	return sql
}
