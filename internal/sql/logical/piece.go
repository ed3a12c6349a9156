package logical

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// Piece is a SELECT that has some part with no rule, and that SQLite therefore reruns. What is around it keeps its rules.
type Piece struct {
	// SQL has Args as its parameters. If it is empty, the piece is the whole query, and has no rows here.
	SQL  string
	Args []*expr.Expr
	// Gap is the first part that has no rule.
	Gap     sqlexpr.Unsupported
	Columns []expr.ColumnID
	Lineage
	// The piece's rows can change only if those of one of Triggers do, in the columns of Watched.
	// If the piece is a recursive CTE, they may read its rows through a Working.
	Triggers []Rel
	Watched  []expr.ColumnID
	// Guarded means that the first trigger is the piece's own Recursion without its ORDER BY. That notices a cycle, which
	// SQLite would follow for ever.
	Guarded bool
}

// Parts implements Rel.
func (r *Piece) Parts() Parts {
	return Parts{
		Inputs:    r.Triggers,
		Exprs:     slices.Concat(r.Args, ColumnExprs(r.Watched)),
		Adds:      slices.Concat(r.Columns, r.columns()),
		KeepsRows: true,
	}
}

// WithInputs implements Rel.
func (r *Piece) WithInputs(inputs ...Rel) Rel {
	copied := *r
	copied.Triggers = inputs
	return &copied
}

// Describe implements Rel.
func (r *Piece) Describe(*Columns) string { return "piece " + r.SQL }

// gap is a part that has no rule, but that does not keep the binder from knowing the types of all that is around it.
type gap struct {
	sqlexpr.Unsupported
	of *expr.Expr // if it is an Opaque
}

func (b *binder) gap(hint, what string) {
	b.gaps = append(b.gaps, gap{Unsupported: sqlexpr.Unsupported{What: what, Hint: hint}})
}

// The forms that the planner may give up on, which the binder can point out.
const (
	WholeWindow      = "a window over a whole table, with a function or a frame that has no rule"
	TwoSidedSubquery = "a subquery in the ON of an outer join that reads both sides"
)

// mayBe notes a gap if a form has been refused.
func (b *binder) mayBe(form string) {
	for _, refused := range b.refused {
		if refused.What == form {
			b.gap(refused.Hint, form)
		}
	}
}

func hasOpaque(e *expr.Expr) bool {
	return e.Op == expr.Opaque || slices.ContainsFunc(e.Args, hasOpaque)
}

// Opaque implements sqlexpr.Scope.
func (s *names) Opaque(name, what string, args []sqlexpr.Operand) (sqlexpr.Operand, error) {
	e := &expr.Expr{Op: expr.Opaque, Name: name}
	for _, arg := range args {
		e.Args = append(e.Args, arg.Expr)
	}
	if column := s.searchFunction(e); column != nil {
		return sqlexpr.Derive(column, args...), s.err
	}
	s.gaps = append(s.gaps, gap{sqlexpr.Unsupported{What: what}, e})
	return sqlexpr.Derive(e, args...), s.err
}

// subselect binds a SELECT inside another. One that has a gap becomes a Piece, unless it reads the query around it.
func (b *binder) subselect(stmt *ast.SelectStmt, outer *names, ctes *with) *relation {
	return b.isolated(ctes, stmt, nil, func() *relation { return b.selectStmt(stmt, outer, ctes) })
}

// isolated is subselect for any way to bind some text: a SELECT, or else a recursive CTE.
func (b *binder) isolated(ctes *with, stmt *ast.SelectStmt, cte *ast.CTE, bind func() *relation) *relation {
	gaps, start := len(b.gaps), b.next()
	r := bind()
	if len(b.gaps) == gaps || b.err != nil || InLoop(r.rel) {
		return r
	}
	root := &Output{r.rel, r.exprs(), r.order}
	alone := true
	b.walkAll(root, func(r Rel, _ Parts) {
		switch r := r.(type) {
		case *Scan:
			alone = alone && !r.Table.Fed // which SQLite cannot see in a step
		case *Virtual:
			alone = alone && r.sources != nil
		}
	})
	if !alone || slices.ContainsFunc(b.allRead(root), func(id expr.ColumnID) bool { return id < start }) {
		return r
	}
	piece := b.newPiece(root, b.gaps[gaps].Unsupported, cte != nil && !skipsRows(cte))
	piece.SQL, piece.Args = b.pieceText(ctes, stmt, cte)
	if recursion, ok := r.rel.(*Recursion); ok && cte != nil && recursion.MayRepeat && len(b.gaps) == gaps+1 && onlySorts(cte) {
		piece.Triggers, piece.Guarded = slices.Insert(piece.Triggers, 0, r.rel), true
	}
	b.gaps = b.gaps[:gaps]

	guards := &Compute{Input: piece}
	for i := range r.columns {
		c := &r.columns[i]
		column := Column{Name: c.name, element: b.elementCopy(c.Expr)}
		if !c.Loose && c.mixture == nil {
			column.Stored = b.storedAffinity(c.Expr)
		}
		piece.Columns = append(piece.Columns, b.Add(column))
		if c.Expr = expr.NewColumn(piece.Columns[i]); c.Loose {
			c.Expr = expr.Guard(expr.Stored, c.Affinity, c.Expr)
		} else if c.mixture != nil { // whose checks are yet to be added
			guards.Columns = append(guards.Columns, b.Add(column))
			guards.Exprs = append(slices.Grow(guards.Exprs, len(r.columns)-i), c.Expr)
			c.mixture.exprs = []**expr.Expr{&guards.Exprs[len(guards.Exprs)-1]}
			c.Expr = expr.NewColumn(guards.Columns[len(guards.Columns)-1])
		}
	}
	piece.Lineage = b.newLineage()
	if r.rel = piece; guards.Columns != nil {
		r.rel = guards
	}
	r.order = []Key{{Column: piece.Position}}
	return r
}

// skipsRows reports whether a recursive CTE has an OFFSET, and so may derive rows from some that it does not yield.
func skipsRows(cte *ast.CTE) bool {
	limit := cte.Select.Cores[len(cte.Select.Cores)-1].(*ast.SelectQuery).Limit
	return limit != nil && limit.Offset != nil
}

// onlySorts reports whether a recursive CTE has an ORDER BY and no LIMIT, so that it ends only if it would with neither.
func onlySorts(cte *ast.CTE) bool {
	last := cte.Select.Cores[len(cte.Select.Cores)-1].(*ast.SelectQuery)
	return last.OrderBy != nil && last.Limit == nil
}

// allRead returns every column that a tree and its subqueries read.
func (c *Columns) allRead(root Rel) (read []expr.ColumnID) {
	c.walkAll(root, func(_ Rel, parts Parts) {
		read = append(read, c.Read(parts.Reads(), func(expr.ColumnID) bool { return true })...)
	})
	slices.Sort(read)
	return slices.Compact(read)
}

// pieceText returns a SELECT that stands on its own: a statement, or else all of a CTE, under the CTEs that it names.
// It has its own numbers for its parameters.
func (b *binder) pieceText(ctes *with, stmt *ast.SelectStmt, cte *ast.CTE) (sql string, args []*expr.Expr) {
	t := pieceWriter{source: b.sql}
	if cte != nil {
		sql, t.named = "SELECT * FROM "+b.sql[cte.Name.Pos():cte.Name.End()], []string{cte.Name.Name}
	} else {
		sql = t.text(stmt)
	}
	for w := ctes; w != nil; w = w.outer {
		var definitions []string
		for left := slices.Clone(w.ctes); ; {
			i := slices.IndexFunc(left, t.names)
			if i < 0 {
				break
			}
			definitions, left = append(definitions, t.text(left[i])), slices.Delete(left, i, i+1)
		}
		if definitions != nil {
			sql = "WITH " + strings.Join(definitions, ", ") + " SELECT * FROM (" + sql + ")"
		}
	}
	for _, number := range t.params {
		args = append(args, &expr.Expr{Op: expr.Param, Param: number - 1})
	}
	return sql, args
}

// pieceWriter copies parts of a query's text, and notes the parameters and the tables that those name.
type pieceWriter struct {
	source string
	params []int
	named  []string
}

func (t *pieceWriter) names(cte *ast.CTE) bool {
	return slices.ContainsFunc(t.named, func(name string) bool { return sameName(name, cte.Name.Name) })
}

func (t *pieceWriter) text(part ast.Node) string {
	var params []*ast.BindParam
	ast.Walk(part, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.BindParam:
			params = append(params, n)
		case *ast.QualifiedName:
			t.named = append(t.named, n.Name.Name)
		}
		return true
	})
	slices.SortFunc(params, func(a, b *ast.BindParam) int { return a.Pos() - b.Pos() })
	var text strings.Builder
	copied := part.Pos()
	for _, p := range params {
		if !slices.Contains(t.params, p.Number) {
			t.params = append(t.params, p.Number)
		}
		text.WriteString(t.source[copied:p.Pos()] + "?" + strconv.Itoa(slices.Index(t.params, p.Number)+1))
		copied = p.End()
	}
	return text.String() + t.source[copied:part.End()]
}
