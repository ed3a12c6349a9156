package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// orderJoins rearranges each tree of inner joins into a chain in which every input can be looked up from the earlier ones,
// by an equality if possible. It uses the schema and no statistics, and otherwise keeps the order of the FROM clause.
// The order of a result's rows does not depend on it.
func (w *rewriter) orderJoins(r logical.Rel) logical.Rel {
	if join, ok := r.(*logical.Join); !ok || !join.Inner() {
		return logical.MapInputs(r, w.orderJoins)
	}
	inputs, predicates := flattenJoins(r)
	for i, input := range inputs {
		inputs[i] = w.orderJoins(input)
	}
	// A join is offered only the rows that match the inputs before it, so one that differs from view to view comes first.
	if i := slices.IndexFunc(inputs, w.personal); i > 0 && len(inputs) > 2 {
		inputs = slices.Concat(inputs[i:i+1], inputs[:i], inputs[i+1:])
	}

	edges := w.joinEdges(inputs, predicates)
	order, crossJoins := orderFrom(0, len(inputs), edges)
	// With x.id = y.a + z.a, x can be looked up only after both others. If x is small it is cheaper to cross it with y.
	// So another table goes first if x may be large. That may keep the join of y and z in memory, which is
	// a smaller risk than the product of two large tables.
	if slices.ContainsFunc(edges, func(e edge) bool { return e.keyed && len(e.inputs) > 2 }) && w.large(inputs[0], nil) {
		for first := 1; first < len(inputs) && crossJoins > 0; first++ {
			w.CheckTime()
			if other, fewer := orderFrom(first, len(inputs), edges); fewer < crossJoins {
				order, crossJoins = other, fewer
			}
		}
	}

	chain := inputs[order[0]]
	for _, i := range order[1:] {
		chain = &logical.Join{Sides: [2]logical.Rel{chain, inputs[i]}}
	}
	return w.push(chain, predicates)
}

// flattenJoins returns the inputs and the predicates of a tree of inner joins.
func flattenJoins(r logical.Rel) (inputs []logical.Rel, predicates []*expr.Expr) {
	join, ok := r.(*logical.Join)
	if !ok || !join.Inner() {
		return []logical.Rel{r}, nil
	}
	left, onLeft := flattenJoins(join.Sides[0])
	right, onRight := flattenJoins(join.Sides[1])
	return append(left, right...), slices.Concat(onLeft, onRight, join.On)
}

// edge is a predicate that reads several inputs of a join.
type edge struct {
	inputs   []int
	equality bool
	keyed    bool  // it is an equality, or an OR that may be of those
	finds    []int // the inputs that it can look up, given the others
}

func (w *rewriter) joinEdges(inputs []logical.Rel, predicates []*expr.Expr) (edges []edge) {
	columns := make([]logical.Set, len(inputs))
	for i, input := range inputs {
		columns[i] = logical.Produces(input)
	}
	for _, p := range predicates {
		e := edge{equality: p.Op == expr.Eq, keyed: p.Op == expr.Eq || logical.Disjuncts(p) != nil}
		readsOthers := w.ReadsAny(func(id expr.ColumnID) bool {
			i := slices.IndexFunc(columns, func(own logical.Set) bool { return own.Has(id) })
			if !slices.Contains(e.inputs, i) {
				e.inputs = append(e.inputs, i)
			}
			return i < 0
		}, p)
		if !readsOthers && len(e.inputs) > 1 {
			e.finds = slices.DeleteFunc(slices.Clone(e.inputs), func(i int) bool { return !w.finds(p, columns[i]) })
			edges = append(edges, e)
		}
	}
	return edges
}

// finds reports whether e compares something of the columns alone with something of none, whichever of its branches holds.
func (w *rewriter) finds(e *expr.Expr, columns logical.Set) bool {
	switch e.Op {
	case expr.Eq, expr.Is, expr.Lt, expr.Le, expr.Gt, expr.Ge:
		alone := func(own, other *expr.Expr) bool { return w.Belongs(columns, own) && !w.Touches(columns, other) }
		return alone(e.Args[0], e.Args[1]) || alone(e.Args[1], e.Args[0])
	case expr.And:
		return slices.ContainsFunc(e.Args, func(part *expr.Expr) bool { return w.finds(part, columns) })
	}
	branches := logical.Disjuncts(e)
	return branches != nil && !slices.ContainsFunc(branches, func(branch *expr.Expr) bool { return !w.finds(branch, columns) })
}

// next returns the input that e connects to those that are joined, or -1 unless it lacks just one.
func (e edge) next(joined []bool) (input int) {
	input = -1
	for _, i := range e.inputs {
		if joined[i] {
			continue
		}
		if input >= 0 {
			return -1
		}
		input = i
	}
	return input
}

// orderFrom returns a greedy order of n inputs that starts with first, and how many of them cannot be looked up from earlier ones.
func orderFrom(first, n int, edges []edge) (order []int, crossJoins int) {
	joined := make([]bool, n)
	for next := first; next >= 0; next = bestNext(edges, joined) {
		found := func(e edge) bool { return slices.Contains(e.finds, next) && e.next(joined) == next }
		if len(order) > 0 && !slices.ContainsFunc(edges, found) {
			crossJoins++
		}
		order = append(order, next)
		joined[next] = true
	}
	return order, crossJoins
}

// bestNext returns the first input that an equality connects to those that are joined, or else the first that
// any predicate does, or else the first that is left. It returns -1 if none is.
func bestNext(edges []edge, joined []bool) int {
	for _, onlyEqualities := range [...]bool{true, false} {
		best := len(joined)
		for _, e := range edges {
			if i := e.next(joined); i >= 0 && (e.equality || !onlyEqualities) {
				best = min(best, i)
			}
		}
		if best < len(joined) {
			return best
		}
	}
	return slices.Index(joined, false)
}

// personal reports whether the rows of r are picked out by a parameter or by the enclosing query, as with WHERE owner = ?.
func (w *rewriter) personal(r logical.Rel) bool {
	inputs := r.Parts().Inputs
	switch r := r.(type) {
	case *logical.Working:
		return true
	case *logical.Virtual, *logical.Piece:
		return w.Varies(r.Parts().Exprs...)
	case *logical.Unnest:
		if w.Within(logical.Set{}, r.Args[0]) && w.Varies(r.Args...) {
			return true
		}
	case *logical.Filter:
		if slices.ContainsFunc(r.Predicates, w.picks) {
			return true
		}
	case *logical.Join:
		return !r.Padded(0) && w.personal(r.Sides[0]) || !r.Padded(1) && w.personal(r.Sides[1])
	case *logical.Exists:
		inputs = []logical.Rel{r.Input}
		for _, child := range r.Children {
			required := func(e *expr.Expr) bool { return expr.Equal(e, expr.NewColumn(child.Column)) }
			if child.Condition.Keyed() && slices.ContainsFunc(expr.Conjuncts(r.Test), required) {
				inputs = append(inputs, child.Input)
			}
		}
	case *logical.GroupJoin, *logical.Apply, *logical.SortedWindow:
		inputs = inputs[:1]
	}
	return slices.ContainsFunc(inputs, w.personal)
}

func (w *rewriter) picks(e *expr.Expr) bool {
	isLookup := e.Op == expr.Eq || e.Op == expr.AnyEqual || logical.Disjuncts(e) != nil || w.HasSubquery(e)
	return isLookup && !w.Within(logical.Set{}, e) && w.Varies(e)
}

// large reports whether r has a row for each of a table's that passes some predicates, none of which looks those up.
func (w *rewriter) large(r logical.Rel, predicates []*expr.Expr) bool {
	switch r := r.(type) {
	case *logical.Scan:
		return !slices.ContainsFunc(predicates, func(e *expr.Expr) bool { return w.picks(e) || w.seeks(r, e) })
	case *logical.Filter:
		return w.large(r.Input, slices.Concat(r.Predicates, predicates))
	case *logical.Compute:
		return w.large(r.Input, predicates)
	case *logical.Group:
		return len(r.Keys) > 0 && w.large(r.Input, predicates)
	case *logical.Join:
		return r.Preserved[0] && w.large(r.Sides[0], predicates) || r.Preserved[1] && w.large(r.Sides[1], predicates)
	}
	return false
}

// seeks reports whether e holds the first column of one of a table's indexes to some constants.
func (w *rewriter) seeks(r *logical.Scan, e *expr.Expr) bool {
	if branches := logical.Disjuncts(e); branches != nil {
		return !slices.ContainsFunc(branches, func(branch *expr.Expr) bool { return !w.seeks(r, branch) })
	}
	return (e.Op == expr.Eq || e.Op == expr.Is) && slices.ContainsFunc(r.Table.Indexes, func(x schema.Index) bool {
		fixes := func(column, to *expr.Expr) bool {
			leads := len(x.Order) > 0 && column.Op == expr.Column && column.Column == r.Columns[x.Order[0].Column]
			return leads && w.Within(logical.Set{}, to)
		}
		return fixes(e.Args[0], e.Args[1]) || fixes(e.Args[1], e.Args[0])
	})
}
