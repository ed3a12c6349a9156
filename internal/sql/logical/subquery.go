package logical

import (
	"fmt"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// Subquery implements sqlexpr.Scope.
func (s *names) Subquery(e ast.Expr) (sqlexpr.Operand, error) {
	start := s.next()
	switch e := e.(type) {
	case *ast.SubqueryExpr:
		row, err := s.Row(e)
		return sqlexpr.Operand{Expr: row[0].Expr, Affinity: row[0].Affinity, Loose: row[0].Loose}, err
	case *ast.ExistsExpr:
		r := s.isolated(s.ctes, e.Select, nil, func() *relation { return s.selectStmt(withoutDistinct(e.Select), s, s.ctes) })
		return sqlexpr.Operand{Expr: s.exists(anyRow(r.rel), start)}, s.err
	case *ast.InExpr:
		return s.in(e)
	}
	return null, sqlexpr.Unsupported{What: ast.String(e)}
}

// Row implements sqlexpr.Scope. Each column is a subquery of its own.
func (s *names) Row(e *ast.SubqueryExpr) (row []sqlexpr.Operand, err error) {
	start := s.next()
	r := s.subselect(e.Select, s, s.ctes)
	for _, c := range r.columns {
		operand := s.only(c)
		operand.Expr = s.lazy("subquery", &Subquery{Input: r.rel, Value: operand.Expr, Order: r.order}, start)
		row = append(row, operand)
	}
	return row, s.err
}

// lazy returns the column of a subquery whose own columns were all made from start on.
func (b *binder) lazy(name string, sub *Subquery, start expr.ColumnID) *expr.Expr {
	b.Visit(sub.exprs(), func(id expr.ColumnID) bool {
		if id < start {
			sub.Free = append(sub.Free, id)
		}
		return id >= start
	})
	b.subqueries++
	return expr.NewColumn(b.Add(Column{Name: fmt.Sprintf("%s%d", name, b.subqueries), Subquery: sub, NotNull: sub.Value == nil}))
}

func (b *binder) exists(input Rel, start expr.ColumnID, predicates ...*expr.Expr) *expr.Expr {
	rows := Filtered(input, predicates...)
	if test := b.hasElement(rows); test != nil {
		return test
	}
	return b.lazy("exists", &Subquery{Input: rows}, start)
}

// withoutDistinct drops the DISTINCT of an EXISTS, as SQLite does even when an OFFSET could tell.
func withoutDistinct(stmt *ast.SelectStmt) *ast.SelectStmt {
	q, ok := stmt.Cores[0].(*ast.SelectQuery)
	if !ok || len(stmt.Cores) > 1 {
		return stmt
	}
	core := *q
	core.Distinct = ast.DistinctNone
	return &ast.SelectStmt{With: stmt.With, Cores: []ast.SelectCore{&core}}
}

// anyRow strips a LIMIT that cannot change whether r has a row.
func anyRow(r Rel) Rel {
	if l, ok := r.(*Limit); ok && l.KeepsFirst() {
		return anyRow(l.Input)
	}
	return r
}

// in rewrites x IN (SELECT y ...) to EXISTS. It is true if some y equals x.
// Otherwise it is NULL if some y might: if y is NULL, or x is and there is any y.
func (s *names) in(e *ast.InExpr) (sqlexpr.Operand, error) {
	left, err := sqlexpr.BindVector(e.X, s)
	if err != nil {
		return null, err
	}
	for i := range left {
		left[i].Expr = s.readClock(left[i].Expr)
	}
	start := s.next()
	var r *relation
	switch {
	case e.Select != nil:
		r = s.subselect(e.Select, s, s.ctes)
	case e.HasArgs:
		s.unsupported("the table-valued function %s", e.Table.Name.Name)
	default:
		r = s.relationNamed(e.Table, nil, s, new(source))
		if _, isVirtual := r.rel.(*Virtual); isVirtual {
			s.gap("", "IN with a virtual table")
		}
	}
	if s.err != nil {
		return null, s.err
	}

	var equal, possible []*expr.Expr
	for i, x := range left {
		y := s.only(r.columns[i])
		same := sqlexpr.Member(x, y)
		equal = append(equal, same)
		if s.neverNull(x.Expr) && s.neverNull(y.Expr) {
			possible = append(possible, same)
		} else {
			possible = append(possible, not(unary(expr.IsFalse, same)))
		}
	}
	var doubts []*expr.Expr
	if x, y := left[0].Expr, r.columns[0].Expr; len(left) > 1 {
		if !expr.Equal(expr.NewAnd(equal...), expr.NewAnd(possible...)) {
			doubts = append(doubts, s.exists(r.rel, start, possible...))
		}
	} else {
		if !s.neverNull(y) {
			doubts = append(doubts, s.exists(r.rel, start, unary(expr.IsNull, y)))
		}
		if !s.neverNull(x) {
			doubts = append(doubts, expr.NewAnd(unary(expr.IsNull, x), s.exists(r.rel, start)))
		}
	}
	result := s.exists(r.rel, start, equal...)
	for _, doubt := range doubts {
		result = &expr.Expr{Op: expr.Or, Args: []*expr.Expr{result, expr.NewAnd(null.Expr, doubt)}}
	}
	if e.Not {
		result = not(result)
	}
	return sqlexpr.Derive(result, left...), s.err
}

func unary(op expr.Op, x *expr.Expr) *expr.Expr { return &expr.Expr{Op: op, Args: []*expr.Expr{x}} }

// only returns a column of a subquery in an expression.
func (b *binder) only(c output) sqlexpr.Operand {
	operand := b.use(c)
	if m := c.mixture; m != nil {
		operand.Affinity, operand.Collation, operand.Origin = m.rightmost.Affinity, m.rightmost.Collation, m.rightmost.Origin
		operand.Loose = m.rightmost.Loose
		if m.uneven { // the other arms' values need not conform to it
			operand.Expr = expr.Guard(expr.Compared, operand.Affinity, operand.Expr)
		}
	}
	return operand
}

// whenTrue returns an expression that is true when e is, though it may be false where e is NULL.
// That drops the parts of an IN that only tell those two apart, which are written as OR (NULL AND …).
func whenTrue(e *expr.Expr) *expr.Expr {
	if e.Op != expr.And && e.Op != expr.Or {
		return e
	}
	simpler := &expr.Expr{Op: e.Op}
	for _, arg := range e.Args {
		neverTrue := arg.Op == expr.And && expr.Equal(arg.Args[0], null.Expr)
		if e.Op == expr.And || !neverTrue || len(simpler.Args) == 0 {
			simpler.Args = append(simpler.Args, whenTrue(arg))
		}
	}
	if len(simpler.Args) == 1 {
		return simpler.Args[0]
	}
	return simpler
}
