package logical

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// compound binds a compound SELECT. UNION, INTERSECT and EXCEPT are each a
// UNION ALL that is grouped by all its columns.
func (b *binder) compound(stmt *ast.SelectStmt, outer *names, ctes *with) *relation {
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
	for from := 0; from < len(stmt.Ops); {
		to := from + leadingAlike(stmt.Ops[from:])
		r = b.combine(stmt.Ops[from:to], append([]*relation{r}, arms[from+1:to+1]...))
		from = to
	}
	b.checkCollations(stmt.Ops, arms, r)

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

// checkCollations leaves the compound r to SQLite if an arm after the first operator that compares rows gives a column
// its collation. Some of SQLite's plans apply that to the earlier operators too.
func (b *binder) checkCollations(ops []ast.CompoundOp, arms []*relation, r *relation) {
	first := leadingAlike(ops)
	for first < len(ops) && ops[first-1].All {
		first += leadingAlike(ops[first:])
	}
	for i, c := range r.columns {
		collated := func(arm *relation) bool { return arm.columns[i].Origin != sqlexpr.NoCollation }
		if c.Collation != value.Binary && !slices.ContainsFunc(arms[:first+1], collated) {
			b.gap("give the first arm that COLLATE", "a compound SELECT in which only a later arm gives "+c.name+" a collation")
		}
	}
}

// leadingAlike returns how many of the first operators act as the last of them would. A UNION takes in the unions
// of either kind before it, since it removes every duplicate that they keep.
func leadingAlike(ops []ast.CompoundOp) int {
	unions, distinct := 0, 0
	for unions < len(ops) && ops[unions].Op == "UNION" {
		unions++
		if !ops[unions-1].All {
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
		if bound := attempt.bind(e); attempt.succeeded() {
			if i := slices.IndexFunc(list.columns, func(c output) bool { return expr.Equal(c.Expr, bound.Expr) }); i >= 0 {
				return i
			}
		}
	}
	b.unsupported("the ORDER BY term %s of a compound SELECT", ast.String(e))
	return 0
}

// combine joins arms by the operators between them, which all act as the last of them would.
func (b *binder) combine(ops []ast.CompoundOp, arms []*relation) *relation {
	operator := ops[len(ops)-1]
	union, columns := b.unionOf(arms)
	r := &relation{rel: union, columns: columns}
	if operator.All {
		return r
	}
	group := &Group{Input: union, Name: operator.Op}
	if operator.Op != "EXCEPT" {
		group.ChooseBy, group.ChoosesKeys = b.rankArms(union, ops), true
	}
	for i, c := range r.columns {
		group.Keys = append(group.Keys, Key{Column: union.Columns[i], Collation: c.Collation})
	}
	r.rel = group
	if operator.Op != "UNION" {
		r.rel = b.bySides(group, union)
	}
	return r
}

// unionOf returns the UNION ALL of some arms, and its columns.
func (b *binder) unionOf(arms []*relation) (union *Union, columns []output) {
	union = new(Union)
	var rows [][]*expr.Expr
	for i, arm := range arms {
		// The room is for the markers, so that the mixtures still point into the arm.
		rows = append(rows, slices.Grow(b.plainAll(arm.exprs()), 3))
		union.Arms = append(union.Arms, Arm{Input: arm.rel, Exprs: rows[i], Order: arm.order})
	}
	union.Columns, columns = b.merge(arms, rows)
	union.BranchKey = b.Add(Column{Name: "branch key", IsBranchKey: true})
	return union, columns
}

// rankArms returns an order that puts first the arm whose value is kept. Of two equal values, such as 1 and 1.0,
// SQLite's UNION keeps the later side's, and anything else the earlier one.
func (b *binder) rankArms(union *Union, ops []ast.CompoundOp) []Key {
	rank := b.mark(union, "rank", func(arm int) value.Value {
		if arm > 0 && ops[arm-1].Op == "UNION" && !ops[arm-1].All {
			return value.NewInt(int64(-arm))
		}
		return value.NewInt(int64(arm))
	})
	return []Key{{Column: rank.Column}}
}

// bySides returns the groups that an INTERSECT or an EXCEPT keeps, for which it counts the rows of each side.
func (b *binder) bySides(group *Group, union *Union) Rel {
	var counts [2]*expr.Expr
	for side, name := range [...]string{"left", "right"} {
		marker := b.mark(union, name, func(arm int) (v value.Value) {
			if arm == side {
				v = value.NewInt(1)
			}
			return v
		})
		count := &Call{Column: b.Add(Column{Name: "count(" + name + ")"}), Name: "count", Args: []*expr.Expr{marker}}
		group.Aggregates = append(group.Aggregates, count)
		counts[side] = expr.NewColumn(count.Column)
	}
	if group.Name == "EXCEPT" {
		counts[1] = not(counts[1])
	}
	return Filtered(group, counts[:]...)
}

// mark adds a column to a union, with a constant for each arm in turn.
func (b *binder) mark(union *Union, name string, of func(arm int) value.Value) *expr.Expr {
	id := b.Add(Column{Name: name})
	union.Columns = append(union.Columns, id)
	for i := range union.Arms {
		union.Arms[i].Exprs = append(union.Arms[i].Exprs, expr.NewConst(of(i)))
	}
	return expr.NewColumn(id)
}

func not(e *expr.Expr) *expr.Expr { return &expr.Expr{Op: expr.Not, Args: []*expr.Expr{e}} }
