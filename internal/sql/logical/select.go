package logical

import (
	"slices"
	"strconv"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// selectList is a bound select list, as ORDER BY and GROUP BY refer to it.
type selectList struct {
	scope   *names
	columns []output
	// named says which columns have a name that a term can use: an alias, or one from a star.
	named []bool
}

// term is a sort key whose column has not been chosen yet.
type term struct {
	Key
	expr *expr.Expr
}

func (b *binder) selectCore(q *ast.SelectQuery, orderBy []*ast.OrderingTerm, outer *names, ctes *with) (*relation, *selectList) {
	s := &names{binder: b, outer: outer, ctes: ctes, start: b.next(), named: q.Windows}
	f := &from{rel: Unit()}
	if len(q.From) > 0 {
		f.rel = s.joins(f, q.From, false, false)
	}
	if len(q.GroupBy) == 0 && slices.ContainsFunc(q.Columns, b.hasAggregate) { // over no rows, its columns are NULL
		b.nullable(f.rel)
	}
	list := s.selectList(q.Columns)
	derivedShown := s.derivedUsed
	s.checkCalls(f.calls)

	var where []*expr.Expr
	for _, c := range f.conditions {
		on := expr.Conjuncts(s.condition(c.on))
		if c.floats {
			where = append(where, on...)
			continue
		}
		if (Scope{Columns: s.Columns}).HasSubquery(on...) {
			s.mayBe(TwoSidedSubquery)
		}
		if *c.predicates = on; c.padded != nil {
			*c.predicates = s.takeMatches(on, c.padded)
		}
	}
	where = s.takeMatches(append(where, expr.Conjuncts(s.condition(q.Where))...), nil)
	r := &relation{rel: Filtered(f.rel, where...), columns: slices.Clone(list.columns), order: f.order}

	var groupBy []sqlexpr.Operand
	for _, e := range q.GroupBy {
		groupBy = append(groupBy, list.resolve(e, false))
	}
	s.derivedUsed = derivedShown
	having := s.condition(q.Having)
	var order []term
	for _, t := range orderBy {
		order = append(order, newTerm(t, list.resolve(t.Expr, true)))
	}
	if b.err != nil {
		return failed(), list
	}

	order = b.fitOrder(order)
	if len(groupBy) == 0 && len(s.aggregates) > 0 && len(s.windows) == 0 { // it has one row
		order = nil
	}
	groups := len(groupBy)+len(s.aggregates)+len(s.windows) > 0
	s.checkVirtuals(groups)
	if s.virtuals != nil && q.Limit != nil && !groups && q.Distinct != ast.DistinctDistinct {
		s.readTextLate(r.columns)
	}
	if s.unnests && len(groupBy)+len(s.windows) > 0 {
		s.doubtElements()
	}

	// later holds the expressions that are evaluated after each of the stages below.
	var later []**expr.Expr
	for i := range r.columns {
		later = append(later, &r.columns[i].Expr)
	}
	for i := range order {
		later = append(later, &order[i].expr)
	}
	if len(groupBy) > 0 || len(s.aggregates) > 0 || having != nil {
		group := b.group(r, "GROUP BY", groupBy, slices.Concat(later, s.windowExprs(), []**expr.Expr{&having}))
		b.setAggregates(group, s.aggregates)
		group.NeedsRows = len(groupBy) == 0 && s.derivedUsed
		r.rel = Filtered(group, having)
	}
	s.addWindows(r, later)
	if q.Distinct == ast.DistinctDistinct {
		var keys []sqlexpr.Operand
		for _, c := range r.columns {
			keys = append(keys, b.use(c))
		}
		arriving := r.order
		b.group(r, "DISTINCT", keys, later)
		r.order = arriving // each row stays where it first occurs
	}
	if len(order) > 0 && (q.Distinct == ast.DistinctDistinct || !s.followsWindows(order, r.order)) {
		r.order = b.keys(order)
	}
	return r, list
}

// group groups r by keys, and makes the later expressions read the keys' columns.
func (b *binder) group(r *relation, name string, keys []sqlexpr.Operand, later []**expr.Expr) *Group {
	exprs := make([]*expr.Expr, len(keys))
	for i, k := range keys {
		exprs[i] = k.Expr
	}
	input, ids := b.compute(r.rel, exprs)
	group := &Group{Input: input, ChooseBy: r.order, Name: name}
	for i, id := range ids {
		group.Keys = append(group.Keys, Key{Column: id, Collation: keys[i].Collation})
	}
	for _, e := range later {
		if *e == nil {
			continue
		}
		*e = expr.Rewrite(*e, func(e *expr.Expr) *expr.Expr {
			if i := slices.IndexFunc(exprs, func(key *expr.Expr) bool { return expr.Equal(key, e) }); i >= 0 && e.Op != expr.Const {
				return expr.NewColumn(ids[i])
			}
			return nil
		})
	}
	r.rel, r.order = group, nil
	return group
}

func newTerm(t *ast.OrderingTerm, operand sqlexpr.Operand) term {
	desc := t.Order == ast.SortDesc
	nullsHigh := desc && t.Nulls == ast.NullsFirst || !desc && t.Nulls == ast.NullsLast
	return term{Key{Collation: operand.Collation, Desc: desc, NullsHigh: nullsHigh}, operand.Expr}
}

func (b *binder) keys(terms []term) (keys []Key) {
	for _, t := range terms {
		t.Column = b.Define(t.expr)
		keys = append(keys, t.Key)
	}
	return keys
}

func (s *names) selectList(columns []*ast.ResultColumn) *selectList {
	list := &selectList{scope: s}
	var aliases []output
	for _, c := range columns {
		if star, ok := c.Expr.(*ast.Star); ok {
			list.expand(star)
			continue
		}
		column := output{Operand: s.bind(c.Expr), name: s.columnName(c)}
		list.columns, list.named = append(list.columns, column), append(list.named, c.Alias != nil)
		if c.Alias != nil {
			aliases = append(aliases, column)
			if e := column.Expr; e.Op == expr.Column && e.Column >= s.start && s.Get(e.Column).Subquery != nil {
				s.Get(e.Column).Name = column.name
			}
		}
	}
	s.aliases = aliases
	return list
}

func (l *selectList) expand(star *ast.Star) {
	for _, src := range l.scope.sources {
		if star.Table != nil && !sameName(src.name, star.Table.Name) {
			continue
		}
		for _, c := range src.columns {
			if !c.hidden || star.Table != nil {
				column := c.output
				if star.Table == nil {
					column = c.bare()
				}
				column.name = c.name
				l.scope.noteUse(column)
				l.columns, l.named = append(l.columns, column), append(l.named, true)
			}
		}
	}
}

// columnName returns the name by which an enclosing query knows a result column.
func (b *binder) columnName(c *ast.ResultColumn) string {
	if c.Alias != nil {
		return c.Alias.Name
	}
	switch e, _ := uncollate(c.Expr); e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.QualifiedRef:
		return e.Parts[len(e.Parts)-1].Name
	}
	return b.sql[c.Expr.Pos():c.Expr.End()]
}

// uncollate strips parentheses and COLLATE from e, and returns the outermost collation's name.
func uncollate(e ast.Expr) (inner ast.Expr, collation string) {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return uncollate(e.X)
	case *ast.CollateExpr:
		inner, _ = uncollate(e.X)
		return inner, e.Name.Name
	}
	return e, ""
}

// resolve binds a term of ORDER BY or GROUP BY: a column's number, its name if byName, or an expression.
func (l *selectList) resolve(e ast.Expr, byName bool) sqlexpr.Operand {
	inner, collation := uncollate(e)
	if i := l.position(inner, byName); i >= 0 {
		return l.scope.collate(l.scope.use(l.columns[i]), collation)
	}
	return l.scope.bind(e)
}

// position returns the column that e names by number or by name, or -1.
func (l *selectList) position(e ast.Expr, byName bool) int {
	if n, ok := smallInteger(e); ok && 1 <= n && n <= len(l.columns) {
		return n - 1
	}
	if id, ok := e.(*ast.Ident); ok && byName {
		for i, c := range l.columns {
			if l.named[i] && sameName(c.name, id.Name) {
				return i
			}
		}
	}
	return -1
}

func (b *binder) collate(operand sqlexpr.Operand, name string) sqlexpr.Operand {
	if name != "" {
		var known bool
		if operand.Collation, known = b.schema.Collation(name); !known {
			b.unsupported("the collation %s", name)
		}
	}
	return operand
}

func smallInteger(e ast.Expr) (int, bool) {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return smallInteger(e.X)
	case *ast.UnaryExpr:
		n, ok := smallInteger(e.X)
		if e.Op == ast.OpMinus {
			return -n, ok
		}
		return n, ok && e.Op == ast.OpPlus
	case *ast.Literal:
		base := 10
		if len(e.Raw) > 2 && value.Fold(e.Raw[:2]) == "0x" {
			base = 0
		}
		n, err := strconv.ParseInt(e.Raw, base, 32)
		return int(n), err == nil && e.Kind == ast.LitInteger
	}
	return 0, false
}
