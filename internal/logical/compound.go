package logical

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/expr"
	"github.com/freshet/freshet/internal/value"
)

// compound binds a compound SELECT. UNION, INTERSECT and EXCEPT are each a
// UNION ALL that is grouped by all its columns and counts the rows of each side.
func (b *binder) compound(stmt *ast.SelectStmt, outer *scope, ctes *with) *relation {
	var (
		arms  []*relation
		lists []*selectList
	)
	for _, core := range stmt.Cores {
		if q, ok := core.(*ast.SelectQuery); ok {
			arm, list := b.selectCore(q, nil, outer, ctes)
			arms, lists = append(arms, arm), append(lists, list)
		} else {
			arms = append(arms, b.values(core.(*ast.ValuesClause), outer, ctes))
		}
	}
	if b.err != nil {
		return failed()
	}

	r := arms[0]
	var earlier []output // the columns of the first operator that compares rows
	for from := 0; from < len(stmt.Ops); {
		to := from + runOf(stmt.Ops[from:])
		operator := stmt.Ops[to-1]
		r = b.combine(operator, append([]*relation{r}, arms[from+1:to+1]...))
		if from = to; earlier == nil && !operator.All {
			earlier = r.columns
		}
	}
	for i, c := range earlier {
		if c.Collation != r.columns[i].Collation { // some of SQLite's plans apply it to the earlier operators too
			b.advise("give the first arm that COLLATE", "a compound SELECT in which only a later arm gives %s a collation", c.name)
		}
	}

	if last, ok := stmt.Cores[len(stmt.Cores)-1].(*ast.SelectQuery); ok {
		var order []term
		for _, t := range last.OrderBy {
			inner, collation := uncollate(t.Expr)
			order = append(order, newTerm(t, b.collate(r.columns[b.compoundColumn(inner, lists)].Operand, collation)))
		}
		r.order = b.keys(order)
	}
	return r
}

// runOf returns how many of the first operators act as the last of them would. A UNION takes in the unions
// of either kind before it, since it removes every duplicate that they keep.
func runOf(ops []ast.CompoundOp) int {
	unions, distinct := 0, 0
	for unions < len(ops) && ops[unions].Op == "UNION" {
		if unions++; !ops[unions-1].All {
			distinct = unions
		}
	}
	return cmp.Or(distinct, unions, 1)
}

// compoundColumn returns the column that an ORDER BY term names in the first arm that knows it.
func (b *binder) compoundColumn(e ast.Expr, lists []*selectList) int {
	for _, list := range lists {
		if i := list.position(e, true); i >= 0 {
			return i
		}
		attempt := b.attempt(list.scope.sources...)
		attempt.aliases, attempt.aggregatesByText = list.scope.aliases, maps.Clone(list.scope.aggregatesByText)
		if bound := attempt.bind(e); attempt.err == nil {
			if i := slices.IndexFunc(list.columns, func(c output) bool { return expr.Equal(c.Expr, bound.Expr) }); i >= 0 {
				return i
			}
		}
	}
	b.unsupported("the ORDER BY term %s of a compound SELECT", ast.String(e))
	return 0
}

func (b *binder) combine(operator ast.CompoundOp, arms []*relation) *relation {
	union := new(Union)
	r := &relation{rel: union}
	var rows [][]*expr.Expr
	for i, arm := range arms {
		// The room is for the markers of INTERSECT and EXCEPT, so that the mixtures still point into the arm.
		rows = append(rows, slices.Grow(b.plainAll(arm.exprs()), 2))
		union.Arms = append(union.Arms, Arm{Input: arm.rel, Exprs: rows[i], Order: arm.order})
	}
	union.Columns, r.columns = b.merge(arms, rows)
	if operator.All {
		return r
	}
	group := &Group{Input: union, Name: operator.Op}
	for i, c := range r.columns {
		group.Keys = append(group.Keys, Key{Column: union.Columns[i], Collation: c.Collation})
	}
	if r.rel = group; operator.Op == "UNION" {
		return r
	}

	var counts [2]*expr.Expr
	for side, name := range [...]string{"left", "right"} {
		marker := b.Add(Column{Name: name})
		union.Columns = append(union.Columns, marker)
		union.Arms[side].Exprs = append(union.Arms[side].Exprs, expr.NewConst(value.NewInt(1)))
		union.Arms[1-side].Exprs = append(union.Arms[1-side].Exprs, null.Expr)
		count := &Call{Column: b.Add(Column{Name: "count(" + name + ")"}), Name: "count", Args: []*expr.Expr{expr.NewColumn(marker)}}
		group.Aggregates, counts[side] = append(group.Aggregates, count), expr.NewColumn(count.Column)
	}
	if operator.Op == "EXCEPT" {
		counts[1] = not(counts[1])
	}
	r.rel = filtered(group, counts[:]...)
	return r
}

func not(e *expr.Expr) *expr.Expr { return &expr.Expr{Op: expr.Not, Args: []*expr.Expr{e}} }
