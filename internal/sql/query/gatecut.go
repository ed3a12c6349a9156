package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// A column is pinned if a condition sets it equal to a public parameter, or to another pinned column, and its type leaves only one
// value that can be. A table can then be swapped for a stand-in: a subquery of one row that has its pinned columns. Those have the
// same value, affinity and collation, so any condition on them means what it did.
//
// Check has the private conditions, over stand-ins. If these read the other columns of one joined table, as in JOIN member ON
// member.user = :me, that is the key table. Check then has it and all its conditions, and Open has its stand-in.

const castToInteger, castToText = "INTEGER", "TEXT"

// pin says that a column's value is CAST(param AS cast).
type pin struct {
	column
	param, cast string
}

type column struct {
	from *fromItem
	*schema.Column
}

type fromItem struct {
	*ast.TableRef
	alias *ast.Ident
	table *schema.Table // nil unless it is an ordinary one
}

func (f *fromItem) outer() bool { return f.Join != nil && f.Join.Type&ast.JoinLeft != 0 }

// cutter is the one SELECT that has the private conditions.
type cutter struct {
	*text
	*Gate
	core       *ast.SelectQuery
	from       []*fromItem
	conditions []ast.Expr // of WHERE and of the inner joins
	pinning    []ast.Expr // those of them that pin a column
}

type edit struct {
	start, end int
	text       string
}

// cut writes the gate's three queries, and reports whether it could. They may not compile.
func (g *Gate) cut(t *text, tables names) bool {
	c := cutter{text: t, Gate: g}
	if !c.findCore(tables) {
		return false
	}
	c.findPins()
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
			from = append(from, c.source(f.Name)+" AS "+f.alias.Raw)
			swap := edit{f.Name.Pos(), max(f.Name.End(), f.alias.End()), c.standIn(f)}
			open, shut = append(open, swap), append(shut, swap)
		} else if slices.ContainsFunc(c.pins, func(p pin) bool { return p.from == f }) {
			from = append(from, c.standIn(f))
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
	g.Check = "SELECT 1"
	if with := t.selectStmt().With; with != nil {
		g.Check = c.source(with) + " " + g.Check
	}
	if from != nil {
		g.Check += " FROM " + strings.Join(from, ", ")
	}
	if g.Check += " WHERE " + strings.Join(where, " AND "); key != nil {
		g.Check += " LIMIT 2"
	}
	g.Open, g.Shut = c.edited(open), c.edited(shut)
	return where != nil
}

func (c *cutter) source(n ast.Node) string { return c.text.sql[n.Pos():n.End()] }

func (c *cutter) edited(edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(c.text.sql[done:e.start] + e.text)
		done = e.end
	}
	return out.String() + c.text.sql[done:]
}

// privateIn counts the private parameters in a node.
func (c *cutter) privateIn(n ast.Node) (count int) {
	for _, tok := range c.tokens {
		if tok.Kind == token.VARIABLE && n.Pos() <= tok.Pos && tok.Pos < n.End() && c.isPrivate(tok.Text(c.text.sql)[1:]) {
			count++
		}
	}
	return count
}

// findCore looks in the whole query and its subqueries in FROM. In any other, a name could come to mean a column further out.
func (c *cutter) findCore(tables names) bool {
	top := c.selectStmt()
	if top == nil || c.privateIn(top) == 0 {
		return false
	}
	for stmt := top; stmt != nil; {
		if c.core, _ = stmt.Cores[0].(*ast.SelectQuery); c.core == nil || len(stmt.Cores) > 1 || stmt != top && stmt.With != nil {
			return false
		}
		stmt = nil
		for _, ref := range c.core.From {
			if ref.Select != nil && c.privateIn(ref.Select) == c.privateIn(top) {
				stmt = ref.Select
			}
		}
	}
	for _, ref := range c.core.From {
		if ref.List != nil || ref.Using != nil || ref.Join != nil && ref.Join.Type&(ast.JoinNatural|ast.JoinRight) != 0 {
			return false
		}
		f := &fromItem{TableRef: ref, alias: ref.Alias}
		if name := ref.Name; name != nil && name.Schema == nil && !ref.HasArgs && !defines(top.With, name.Name.Name) {
			f.alias = cmp.Or(f.alias, name.Name)
			if table, _, _ := tables.Lookup(name.Name.Name); table != nil && table.Virtual == nil && !table.Fed {
				f.table = table
			}
		}
		if c.from = append(c.from, f); !f.outer() {
			c.addConditions(ref.On)
		}
	}
	c.addConditions(c.core.Where)
	return true
}

func defines(with *ast.With, name string) bool {
	return with != nil && slices.ContainsFunc(with.CTEs, func(cte *ast.CTE) bool { return sameName(cte.Name.Name, name) })
}

func sameName(a, b string) bool { return value.Fold(a) == value.Fold(b) }

func (c *cutter) addConditions(e ast.Expr) {
	if and, ok := withoutParentheses(e).(*ast.BinaryExpr); ok && and.Op == ast.OpAnd {
		c.addConditions(and.X)
		c.addConditions(and.Y)
	} else if e != nil {
		c.conditions = append(c.conditions, e)
	}
}

func withoutParentheses(e ast.Expr) ast.Expr {
	if paren, ok := e.(*ast.ParenExpr); ok {
		return withoutParentheses(paren.X)
	}
	return e
}

// resolve returns the column of an ordinary table that a node names, or the zero column. If another table had it too, the query
// would not compile.
func (c *cutter) resolve(n ast.Node) column {
	var parts []*ast.Ident
	switch n := n.(type) {
	case *ast.Ident:
		parts = []*ast.Ident{n}
	case *ast.QualifiedRef:
		parts = n.Parts
	}
	for _, f := range c.from {
		if f.table != nil && (len(parts) == 1 || len(parts) == 2 && sameName(parts[0].Name, f.alias.Name)) {
			if i := f.table.Find(parts[len(parts)-1].Name); 0 <= i && i < f.table.Declared {
				return column{f, &f.table.Columns[i]}
			}
		}
	}
	return column{}
}

// columnsOf returns those that a condition reads outside its subqueries. A mistake here only makes a part fail to compile.
func (c *cutter) columnsOf(e ast.Expr) (columns []column) {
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

// cast returns the type of a column that can be pinned, or "".
func (col column) cast() string {
	switch {
	case col.from == nil || col.Collation != value.Binary || col.CustomCollation != "" || col.Virtual:
	case col.Affinity == value.IntegerAffinity || col.Affinity == value.NumericAffinity:
		return castToInteger
	case col.Affinity == value.TextAffinity:
		return castToText
	}
	return ""
}

func (c *cutter) pinOf(col column) *pin {
	if i := slices.IndexFunc(c.pins, func(p pin) bool { return p.column == col }); i >= 0 {
		return &c.pins[i]
	}
	return nil
}

func (c *cutter) findPins() {
	for known := -1; known < len(c.pins); {
		known = len(c.pins)
		for _, e := range c.conditions {
			if eq, ok := withoutParentheses(e).(*ast.BinaryExpr); ok && eq.Op == ast.OpEq && (c.pin(eq.X, eq.Y) || c.pin(eq.Y, eq.X)) {
				c.pinning = append(c.pinning, e)
			}
		}
	}
}

// pin reports whether target is a column that is pinned by being equal to another expression.
func (c *cutter) pin(target, to ast.Expr) bool {
	p := pin{column: c.resolve(target)}
	if p.cast = p.column.cast(); p.cast == "" {
		return false
	}
	if param, ok := to.(*ast.BindParam); ok && !c.isPrivate(param.Raw[1:]) {
		p.param = param.Raw
	} else if other := c.pinOf(c.resolve(to)); other != nil && other.cast == p.cast {
		p.param = other.param
	} else {
		return false
	}
	if c.pinOf(p.column) == nil {
		c.pins = append(c.pins, p)
	}
	return true
}

// findKeyTable returns nil if none is needed. It reports false if one is, and no table can be it.
func (c *cutter) findKeyTable() (key *fromItem, ok bool) {
	for _, e := range c.conditions {
		for _, col := range c.columnsOf(e) {
			if c.privateIn(e) > 0 && c.pinOf(col) == nil {
				key = col.from
			}
		}
	}
	if key == nil {
		return nil, true
	}
	// A star would lose columns, and a name that has lost its column would fall back on an alias.
	hidesLoss := func(r *ast.ResultColumn) bool {
		star, isStar := r.Expr.(*ast.Star)
		return isStar && (star.Table == nil || sameName(star.Table.Name, key.alias.Name)) ||
			r.Alias != nil && key.table.Find(r.Alias.Name) >= 0
	}
	return key, len(c.from) > 1 && !key.outer() && !slices.ContainsFunc(c.core.Columns, hidesLoss)
}

func (c *cutter) standIn(f *fromItem) string {
	var columns []string
	for _, p := range c.pins {
		if p.from == f {
			columns = append(columns, fmt.Sprintf("CAST(%s AS %s) AS %s", p.param, p.cast, schema.Quote(p.Name)))
		}
	}
	return "(SELECT " + cmp.Or(strings.Join(columns, ", "), "1") + ") AS " + f.alias.Raw
}
