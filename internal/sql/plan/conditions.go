package plan

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/logical"
)

// A scan tests every row by all its predicates. It also gives the leaf conditions that follow from them,
// so that SQLite can use an index and skip most rows itself.

var conditionOps = map[expr.Op]source.ConditionOp{
	expr.Eq: source.Eq, expr.Ne: source.Ne, expr.Is: source.Is, expr.IsNot: source.IsNot,
	expr.Lt: source.Lt, expr.Le: source.Le, expr.Gt: source.Gt, expr.Ge: source.Ge,
	expr.IsNull: source.IsNull, expr.NotNull: source.NotNull, expr.In: source.In, expr.Like: source.Like, expr.Glob: source.Glob,
}

// maxArgs leaves room for a request's own values under SQLite's limit on parameters.
const maxArgs = 30_000

// findConditions leaves out the equalities that are in the key of every request.
func (n *scan) findConditions() {
	hasPartial := slices.ContainsFunc(n.lookup.Table.Indexes, func(x schema.Index) bool { return x.Partial })
	for _, e := range n.predicates {
		c, ok := n.lookup.Comparison(e)
		inKey := ok && c.Op == expr.Eq && !c.Converts
		// SQLite chooses a partial index only if it sees the literal.
		if !inKey || c.Value.Op == expr.Const && hasPartial {
			n.where = append(n.where, n.conditions(e)...)
		}
	}
}

// conditions returns conditions that hold for every row that passes e. There may be none.
func (n *scan) conditions(e *expr.Expr) []source.Condition {
	if n.Constant(e) {
		return []source.Condition{{Op: source.Flag, Args: n.arguments(&expr.Expr{Op: expr.IsTrue, Args: []*expr.Expr{e}})}}
	}
	if c, ok := n.lookup.Comparison(e); ok && n.comparesAlike(c.Column, c.Affinity) {
		return n.compare(c)
	}
	if c, ok := n.indexedExpression(e); ok {
		return []source.Condition{c}
	}
	switch e.Op {
	case expr.Column:
		return []source.Condition{{Op: source.Truthy, Column: n.lookup.Position(e)}}
	case expr.And:
		var all []source.Condition
		for _, arg := range e.Args {
			all = append(all, n.conditions(arg)...)
		}
		return all
	case expr.Or:
		return n.anyOf(e)
	case expr.AnyEqual:
		column, list := n.lookup.Position(e.Args[0]), e.Args[1]
		if column < 0 { // the list may be an outer row's
			column, list = n.lookup.Position(e.Args[1]), e.Args[0]
		}
		if column >= 0 && len(e.Args) == 2 && list.Op == expr.Elements && len(list.Args) == 2 && n.Constant(list) &&
			e.Affinity.IsNumeric() == n.lookup.Table.Columns[column].Affinity.IsNumeric() {
			return []source.Condition{{Op: source.InElements, Column: column, Collation: e.Collation, Args: n.arguments(list.Args...)}}
		}
	case expr.IsNull, expr.NotNull, expr.In, expr.Like, expr.Glob:
		column := n.lookup.Position(e.Args[0])
		readsRow := slices.ContainsFunc(e.Args[1:], func(arg *expr.Expr) bool { return !n.Constant(arg) })
		if column < 0 || readsRow || len(n.args)+len(e.Args) > maxArgs || e.Op == expr.In && !n.comparesAlike(column, e.Affinity) {
			return nil
		}
		c := source.Condition{Op: conditionOps[e.Op], Column: column, Collation: e.Collation, Args: n.arguments(e.Args[1:]...)}
		if e.Op != expr.In {
			c.Collation = n.lookup.Table.Columns[column].Collation
		}
		return []source.Condition{c}
	}
	return nil
}

// comparesAlike reports whether SQLite would compare a column with a parameter under affinity a.
func (n *scan) comparesAlike(column int, a value.Affinity) bool {
	return convertsAlike(a, n.lookup.Table.Columns[column].Affinity)
}

func convertsAlike(a, b value.Affinity) bool {
	return value.ComparisonAffinity(a, value.NoAffinity) == value.ComparisonAffinity(b, value.NoAffinity)
}

func (n *scan) compare(c logical.Comparison) []source.Condition {
	return []source.Condition{{Op: conditionOps[c.Op], Column: c.Column, Collation: c.Collation, Args: n.arguments(c.Value)}}
}

// indexedExpression returns the condition for a comparison of an indexed expression with a constant, by which SQLite can seek.
func (n *scan) indexedExpression(e *expr.Expr) (source.Condition, bool) {
	if _, compares := logical.Mirrored[e.Op]; !compares || n.lookup.Table.InMemory {
		return source.Condition{}, false
	}
	for side, op := range [...]expr.Op{e.Op, logical.Mirrored[e.Op]} {
		constant := e.Args[1-side]
		for _, x := range n.lookup.Indexed {
			if !expr.Equal(x.Expr, e.Args[side]) || !convertsAlike(e.Affinity, x.Affinity) || !n.Constant(constant) {
				continue
			}
			c := source.Condition{Op: conditionOps[op], Column: -1, Computed: "(" + x.SQL + ")"}
			c.Args = n.arguments(n.Convert(constant, e.Affinity))
			if e.Collation != x.Collation { // only then, since SQLite uses no index for an OR that has a COLLATE
				c.Computed += " COLLATE " + e.Collation.String()
			}
			return c, true
		}
	}
	return source.Condition{}, false
}

// anyOf is conditions for an OR.
func (n *scan) anyOf(e *expr.Expr) []source.Condition {
	// A keyset page is an OR of ranges that begin at one place. SQLite can seek to that, and not to the OR.
	for _, op := range []expr.Op{expr.Ge, expr.Le} {
		if c, ok := n.bound(e, op); ok && c.Op != expr.Eq {
			c.Op = op
			return n.compare(c)
		}
	}
	either := source.Condition{Op: source.Any}
	list, isList := source.Condition{Op: source.In}, true // if every branch names values of one column
	for i, branch := range logical.Disjuncts(e) {
		all := n.conditions(branch)
		if len(all) == 0 {
			return nil
		}
		either.Parts = append(either.Parts, source.Condition{Op: source.All, Parts: all})
		first := all[0]
		if i == 0 {
			list.Column, list.Collation = first.Column, first.Collation
		}
		sameColumn := first.Computed == "" && first.Column == list.Column && first.Collation == list.Collation
		isList = isList && sameColumn && (first.Op == source.Eq || first.Op == source.In)
		list.Args = append(list.Args, first.Args...)
	}
	if isList {
		return []source.Condition{list}
	}
	return []source.Condition{either}
}

// bound finds a comparison whose value bounds its column wherever e is true: from below for Ge, from above for Le.
func (n *scan) bound(e *expr.Expr, op expr.Op) (bound logical.Comparison, found bool) {
	switch e.Op {
	case expr.And:
		for _, arg := range e.Args {
			if c, ok := n.bound(arg, op); ok {
				return c, true
			}
		}
		return bound, false
	case expr.Or:
		for i, arg := range e.Args {
			c, ok := n.bound(arg, op)
			if !ok || i > 0 && (c.Column != bound.Column || c.Collation != bound.Collation) {
				return bound, false
			}
			if i > 0 {
				c.Value = looser(bound.Value, c.Value, op, c.Collation)
			}
			if i > 0 && c.Op == expr.Eq {
				c.Op = bound.Op
			}
			bound = c
		}
		return bound, true
	}
	c, ok := n.lookup.Comparison(e)
	strict := map[expr.Op]expr.Op{expr.Ge: expr.Gt, expr.Le: expr.Lt}[op]
	return c, ok && n.comparesAlike(c.Column, c.Affinity) && (c.Op == op || c.Op == strict || c.Op == expr.Eq)
}

// looser returns the looser of two bounds. A NULL bound admits nothing.
func looser(a, b *expr.Expr, op expr.Op, collation value.Collation) *expr.Expr {
	if expr.Equal(a, b) {
		return a
	}
	extreme := &expr.Expr{Op: expr.Call, Name: "min", Collation: collation, Args: []*expr.Expr{a, b}}
	if op == expr.Le {
		extreme.Name = "max"
	}
	return &expr.Expr{Op: expr.Call, Name: "coalesce", Args: []*expr.Expr{extreme, a, b}}
}

// arguments returns those of a condition. A constant that SQL can spell exactly goes into the leaf's text.
func (n *scan) arguments(exprs ...*expr.Expr) (args []source.Argument) {
	for _, e := range exprs {
		if v := e.Value; e.Op == expr.Const && (v.Kind() == value.Integer || v.Kind() == value.Text && printable(v.Bytes())) {
			args = append(args, source.Argument{Index: -1, Constant: v})
			continue
		}
		args = append(args, source.Argument{Index: len(n.args)})
		n.args = append(n.args, e)
	}
	return args
}

func printable(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// sizeOf says how far an index can narrow the rows that meet all of some conditions.
func (n *scan) sizeOf(conditions []source.Condition) size {
	least := whole
	for i, c := range conditions {
		own := filtered
		switch c.Op {
		case source.All:
			own = n.sizeOf(c.Parts)
		case source.Any:
			if !n.lookup.Table.InMemory { // whose leaf cannot seek to each branch
				own = sought
				for j := range c.Parts {
					own = max(own, n.sizeOf(c.Parts[j:j+1]))
				}
			}
		case source.Eq, source.In, source.InElements, source.Lt, source.Le, source.Gt, source.Ge:
			closesRange := func(other source.Condition) bool {
				isRange := other.Op >= source.Lt && other.Op <= source.Ge
				return isRange && other.Column == c.Column && other.Computed == c.Computed && (other.Op >= source.Gt) != (c.Op >= source.Gt)
			}
			switch {
			case c.Computed == "" && !n.lookup.Seeks(value.Order{{Column: c.Column, Collation: c.Collation}}, nil):
			case c.Op == source.Eq || c.Op.IsList() || slices.ContainsFunc(conditions[:i], closesRange):
				own = sought
			default:
				own = ranged
			}
		}
		least = min(least, own)
	}
	return least
}
