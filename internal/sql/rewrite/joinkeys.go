package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// findJoinKeys turns the predicates of each join into a Condition: the keys by which a row finds its partners, and the rest.
//
// A join has no place to run a subquery that reads both of its sides. An inner join leaves such a predicate to a filter
// above it. An outer join cannot, so there the subquery has to be made to read one side, or the query is rerun by SQLite.
func (w *rewriter) findJoinKeys(r logical.Rel) logical.Rel {
	r = logical.MapInputs(r, w.findJoinKeys)
	join, ok := r.(*logical.Join)
	if !ok {
		return r
	}
	columns := sideColumns(join)
	condition, twoSided := w.condition(columns, join.On)
	if len(twoSided) > 0 && !join.Inner() {
		condition, twoSided = w.condition(columns, w.moveSubqueriesRight(condition.Keys, columns, join.On))
	}
	return logical.Filtered(&logical.Join{Sides: join.Sides, Preserved: join.Preserved, Condition: condition}, twoSided...)
}

// condition analyses predicates over two inputs. It leaves out, and returns, those with a subquery that reads both.
func (w *rewriter) condition(sides [2]logical.Set, predicates []*expr.Expr) (c logical.Condition, twoSided []*expr.Expr) {
	for _, e := range predicates {
		switch operands, left, ok := w.operands(sides, e); {
		case ok && e.Op == expr.Eq:
			c.Keys = withKey(c.Keys, operands)
			continue
		case ok && e.Op == expr.Is: // a NULL key matches nothing, so whether it is NULL becomes a key of its own
			c.Keys = withKey(c.Keys, w.derived(operands, expr.Expr{Op: expr.IsNull}))
			c.Keys = withKey(c.Keys, w.derived(operands, expr.Expr{Op: expr.Call, Name: "ifnull", Args: []*expr.Expr{logical.One}}))
			continue
		case ok && w.floats(sides, e):
		case ok && (e.Op == expr.Lt || e.Op == expr.Le):
			c.Inequalities = append(c.Inequalities, logical.Inequality{Operands: operands, Lesser: left})
		case ok && (e.Op == expr.Gt || e.Op == expr.Ge):
			c.Inequalities = append(c.Inequalities, logical.Inequality{Operands: operands, Lesser: 1 - left})
		}
		if slices.ContainsFunc(w.Subqueries(e), func(id expr.ColumnID) bool { return w.readsBoth(sides, id) }) {
			twoSided = append(twoSided, e)
		} else {
			c.Residual = append(c.Residual, e)
		}
	}
	for i := 0; !c.Keyed() && i < len(c.Residual); i++ {
		c.Alternatives = w.alternatives(sides, c.Residual[i])
	}
	return c, twoSided
}

func (w *rewriter) readsBoth(sides [2]logical.Set, subquery expr.ColumnID) bool {
	return !w.Within(sides[0], expr.NewColumn(subquery)) && !w.Within(sides[1], expr.NewColumn(subquery))
}

// operands returns, for a comparison of one side with the other, each side's operand as a column that needs no conversion.
// left is the side whose operand is on the left.
func (w *rewriter) operands(sides [2]logical.Set, e *expr.Expr) (keys [2]logical.Key, left int, ok bool) {
	if _, compares := logical.Mirrored[e.Op]; !compares {
		return keys, 0, false
	}
	for left := range 2 {
		operands := [2]*expr.Expr{e.Args[left], e.Args[1-left]}
		if w.Belongs(sides[0], operands[0]) && w.Belongs(sides[1], operands[1]) {
			for side, operand := range operands {
				convert := w.Convert
				if e.Op == expr.Eq {
					convert = w.ConvertKey
				}
				keys[side] = logical.Key{Column: w.Define(convert(operand, e.Affinity)), Collation: e.Collation}
			}
			return keys, left, true
		}
	}
	return keys, 0, false
}

func withKey(keys [2][]logical.Key, operands [2]logical.Key) [2][]logical.Key {
	return [2][]logical.Key{append(keys[0], operands[0]), append(keys[1], operands[1])}
}

// derived returns the columns that come of putting each operand first among the arguments of an expression.
func (w *rewriter) derived(operands [2]logical.Key, template expr.Expr) [2]logical.Key {
	for side, k := range operands {
		e := template
		e.Args = append([]*expr.Expr{w.Expr(k.Column)}, template.Args...)
		operands[side].Column = w.Define(&e)
	}
	return operands
}

// floats reports whether e has a subquery that either side could run. If both do, their copies change at different
// moments of a step. A probe that is narrowed by one would then miss pairs which the residual passes by the other.
func (w *rewriter) floats(sides [2]logical.Set, e *expr.Expr) bool {
	return slices.ContainsFunc(logical.ColumnExprs(w.Subqueries(e)), func(subquery *expr.Expr) bool {
		return w.Within(sides[0], subquery) && w.Within(sides[1], subquery)
	})
}

// alternatives returns the keys of each branch of an OR, if every branch has some.
func (w *rewriter) alternatives(sides [2]logical.Set, e *expr.Expr) (all [][2][]logical.Key) {
	for _, branch := range logical.Disjuncts(e) {
		var keys [2][]logical.Key
		for _, e := range expr.Conjuncts(branch) {
			if e.Op != expr.Eq || w.floats(sides, e) {
				continue
			}
			if operands, _, ok := w.operands(sides, e); ok {
				keys = withKey(keys, operands)
			}
		}
		if keys[0] == nil {
			return nil
		}
		all = append(all, keys)
	}
	return all
}

// moveSubqueriesRight makes each subquery in predicates that reads both sides read the right alone.
// That is possible where it reads only keys of the left, and those are identical to the right's.
func (w *rewriter) moveSubqueriesRight(keys [2][]logical.Key, sides [2]logical.Set, predicates []*expr.Expr) []*expr.Expr {
	for _, id := range w.Subqueries(predicates...) {
		if !w.readsBoth(sides, id) {
			continue
		}
		sub := *w.Get(id).Subquery
		sub.Names = sub.OuterColumns()
		sub.Free = slices.Clone(sub.Free)
		for i, free := range sub.Free {
			k := slices.Index(keys[0], logical.Key{Column: free})
			if k >= 0 && w.EqualMeansIdentical(keys[1][k]) && w.Get(free).Stored == w.Get(keys[1][k].Column).Stored {
				sub.Free[i] = keys[1][k].Column
			}
		}
		moved := w.Add(logical.Column{Name: w.Get(id).Name, Subquery: &sub})
		if !w.Within(sides[1], expr.NewColumn(moved)) {
			logical.Unsupported(logical.TwoSidedSubquery, "make it read one side, or the other's join key")
		}
		predicates = replaceColumn(predicates, id, moved)
	}
	return predicates
}

// residualSubqueries returns the subqueries of a condition's residual that each side has to run.
func (w *rewriter) residualSubqueries(c logical.Condition, left logical.Set) (subqueries [2][]*expr.Expr) {
	all := logical.ColumnExprs(w.Subqueries(c.Residual...))
	subqueries[0], subqueries[1] = partition(all, func(subquery *expr.Expr) bool { return w.Within(left, subquery) })
	return subqueries
}
