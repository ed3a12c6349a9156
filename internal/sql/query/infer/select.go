package infer

import (
	"slices"
	"strconv"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/typeset"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// relation is the result of a query.
type relation struct {
	columns []output
	// certain is set if it has at least one row.
	certain bool
}

// query reads a SELECT inside a scope, which may be nil.
func (w *walker) query(stmt *ast.SelectStmt, outer *scope, ctes *cte) relation {
	ctes = w.with(stmt.With, ctes)
	result := w.core(stmt.Cores[0], outer, ctes)
	for i, op := range stmt.Ops {
		result = w.combine(op.Op, result, w.core(stmt.Cores[i+1], outer, ctes))
	}
	if last, ok := stmt.Cores[len(stmt.Cores)-1].(*ast.SelectQuery); ok && last.Limit != nil {
		w.limit(last.Limit, ctes)
		count, _ := last.Limit.Count.(*ast.Literal)
		result.certain = result.certain && last.Limit.Offset == nil && count != nil && literal(count).AsInt() > 0
	}
	return result
}

func (w *walker) limit(limit *ast.Limit, ctes *cte) {
	for _, e := range []ast.Expr{limit.Count, limit.Offset} {
		if e != nil {
			w.expr(e, &scope{ctes: ctes}).usedAs(assigned, typeset.Of(typeset.Integer))
		}
	}
}

// combine applies a set operation.
func (w *walker) combine(op string, left, right relation) relation {
	if len(left.columns) != len(right.columns) {
		w.fail(errNotUnderstood)
		return left
	}
	both := relation{columns: slices.Clone(left.columns), certain: op == "UNION" && (left.certain || right.certain)}
	for i, c := range left.columns {
		other := right.columns[i].operand
		hintAlike(c.operand, other)
		x := anyOf(c.operand, other)
		if op != "UNION" {
			x.Set = c.Set
		}
		// As a table, it has the affinity of one of its arms, which may convert the values of the others.
		for _, affinity := range []value.Affinity{c.affinity, other.affinity} {
			x.Set, x.affinity = converted(x.Set, affinity), max(x.affinity, affinity)
		}
		both.columns[i].operand = x
	}
	return both
}

// converted adds the numbers that an affinity could make of those in s.
func converted(s typeset.Set, affinity value.Affinity) typeset.Set {
	switch {
	case affinity == value.RealAffinity && s.Has(typeset.Integer):
		return typeset.Union(s, typeset.RealsIn(s.Integers))
	case affinity.IsNumeric() && affinity != value.RealAffinity && s.Has(typeset.Real):
		return typeset.Union(s, typeset.IntegersIn(s.Reals))
	}
	return s
}

func (w *walker) core(core ast.SelectCore, outer *scope, ctes *cte) relation {
	s := &scope{outer: outer, ctes: ctes}
	if values, ok := core.(*ast.ValuesClause); ok {
		return w.values(values, s)
	}
	q, _ := core.(*ast.SelectQuery)
	s.core, s.aliases = q, q.Columns
	w.from(q.From, s, &s.tables)
	w.condition(q.Where, s)
	defer w.assume(nonNull(q.Where, s, isTrue))()
	s.filtered = w.known

	for _, e := range q.GroupBy {
		w.expr(e, s)
	}
	w.condition(q.Having, s)
	w.order(q.OrderBy, s)
	for _, window := range q.Windows {
		w.window(window, s)
	}
	hasAggregate := false
	eachCall(q, func(call *ast.FuncCall) {
		hasAggregate = hasAggregate || sqlexpr.IsAggregate(call, w.schema.conn.Library())
		s.windowed = s.windowed || call.Over != nil
	})
	s.aliases, s.mayLackRow = nil, hasAggregate && q.GroupBy == nil
	columns := w.results(q.Columns, s)
	total := s.aggregated && q.GroupBy == nil
	if total && !s.mayLackRow { // an aggregate in a subquery has turned out to be of this SELECT's rows
		s.mayLackRow = true
		columns = w.results(q.Columns, s)
	}
	return relation{columns, q.Having == nil && (total || q.Where == nil && !s.optional)}
}

// eachCall visits the calls in a SELECT, but not those in its subqueries.
func eachCall(q *ast.SelectQuery, visit func(*ast.FuncCall)) {
	ast.Walk(q, func(n ast.Node) bool {
		if call, ok := n.(*ast.FuncCall); ok {
			visit(call)
		}
		_, isSubquery := n.(*ast.SelectStmt)
		return !isSubquery
	})
}

func (w *walker) order(terms []*ast.OrderingTerm, s *scope) {
	for _, term := range terms {
		w.expr(term.Expr, s)
	}
}

func (w *walker) values(values *ast.ValuesClause, s *scope) (all relation) {
	for i, row := range values.Rows {
		next := relation{certain: true}
		for j, x := range w.exprs(row, s) {
			next.columns = append(next.columns, output{name: "column" + strconv.Itoa(j+1), operand: x})
		}
		if i > 0 {
			next = w.combine("UNION", all, next)
		}
		all = next
	}
	return all
}

// results reads the columns of a SELECT or of RETURNING.
func (w *walker) results(results []*ast.ResultColumn, s *scope) (columns []output) {
	for _, result := range results {
		if star, ok := result.Expr.(*ast.Star); ok {
			columns = append(columns, w.star(star, s)...)
		} else {
			columns = append(columns, output{name: w.nameOf(result), operand: w.expr(result.Expr, s)})
		}
	}
	return columns
}

// nameOf returns the name by which an enclosing query knows a column.
func (w *walker) nameOf(result *ast.ResultColumn) string {
	if result.Alias != nil {
		return result.Alias.Name
	}
	switch e := bare(result.Expr).(type) {
	case *ast.Ident:
		return e.Name
	case *ast.QualifiedRef:
		return e.Parts[len(e.Parts)-1].Name
	}
	return w.text[result.Expr.Pos():result.Expr.End()]
}

// bare returns an expression without the parentheses and collations around it.
func bare(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return bare(e.X)
	case *ast.CollateExpr:
		return bare(e.X)
	}
	return e
}

func (w *walker) star(star *ast.Star, s *scope) (columns []output) {
	all := s.visible
	if star.Table != nil {
		all = nil
		for _, src := range s.sources {
			if sameName(src.name, star.Table.Name) {
				all = append(all, src.columns...)
			}
		}
	}
	if s.reordered || all == nil {
		w.fail(errNotUnderstood)
	}
	for _, c := range all {
		if c.hidden {
			continue
		}
		x := w.read(c, s)
		for merged := c.merged; merged != nil; merged = merged.merged { // which SQLite shows even for table.*
			x = anyOf(x, w.read(merged, s))
		}
		columns = append(columns, output{name: c.name, operand: x})
	}
	return columns
}
