package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/logical"
)

// routingKey is an op.RoutingKey before it is compiled.
type routingKey struct {
	terms  []source.RouteTerm
	values []*expr.Expr
	when   *expr.Expr
	// listed, if set, is an AnyEqual of something of the row with constants. There is a key for each of those.
	listed *expr.Expr
}

// maxAlternatives bounds the routing keys of one scan. It is above SQLite's limit on parameters.
const maxAlternatives = 1 << 15

// with returns k with one more equality.
func (k routingKey) with(c logical.Comparison) routingKey {
	term := source.RouteTerm{Column: c.Column, Collation: c.Collation, MatchesNull: c.Op == expr.Is}
	if c.Converts {
		term.Affinity = c.Affinity
	}
	k.terms = append(slices.Clip(k.terms), term)
	k.values = append(slices.Clip(k.values), c.Value)
	return k
}

// findRoutingKeys derives them from the predicates. The scan is personal if they differ from view to view.
func (n *scan) findRoutingKeys() {
	for _, e := range n.predicates {
		if c, ok := n.lookup.Comparison(e); ok && c.Op == expr.Is && n.Varies(c.Value) {
			n.routingKey = n.routingKey.with(c)
		}
	}
	for _, c := range n.lookup.Equalities {
		n.routingKey = n.routingKey.with(c)
	}
	for _, e := range n.predicates {
		// A key that is computed costs each write something, so it is only for a scan that has no better one.
		listed := n.listed(e)
		wanted := listed != nil && (n.lookup.Position(listed.Args[0]) >= 0 || !n.Varies(n.routingKey.values...))
		if logical.Disjuncts(e) == nil && !wanted || !n.Varies(e) || n.Constant(e) {
			continue
		}
		// An optional filter, such as ?1 IS NULL OR owner = ?1, helps only the views that use it. So any other is better.
		if keys := n.keysOfBranches(e); n.alternatives == nil || optional(n.alternatives) && keys != nil && !optional(keys) {
			n.alternatives = keys
		}
	}
	n.personal = n.alternatives != nil || n.Varies(n.routingKey.values...)
}

func optional(keys []routingKey) bool {
	return slices.ContainsFunc(keys, func(k routingKey) bool { return k.when != nil })
}

// keysOfBranches returns a routing key for each branch of e, or nil unless each has an equality or reads no row.
func (n *scan) keysOfBranches(e *expr.Expr) (keys []routingKey) {
	branches := logical.Disjuncts(e)
	if branches == nil {
		branches = []*expr.Expr{e}
	}
	for _, branch := range branches {
		key := n.routingKey
		for _, e := range expr.Conjuncts(branch) {
			if c, ok := n.lookup.Comparison(e); ok && (c.Op == expr.Eq || c.Op == expr.Is) {
				key = key.with(c)
			}
		}
		switch {
		case len(key.terms) > len(n.routingKey.terms):
			keys = append(keys, key)
		case n.Constant(branch):
			key.when = branch
			keys = append(keys, key)
		case n.listed(branch) != nil:
			key.listed = n.listed(branch)
			keys = append(keys, key)
		case branch.Op == expr.In && branch != e:
			listed := n.keysOfBranches(branch)
			if listed == nil {
				return nil
			}
			keys = append(keys, listed...)
		default:
			return nil
		}
		if len(keys) > maxAlternatives {
			return nil
		}
	}
	return keys
}

// listed returns e as an AnyEqual whose first operand is a column or is computed from the row alone, and whose others
// are constants. It returns nil if it is not one, or is an equality of a plain column.
func (n *scan) listed(e *expr.Expr) *expr.Expr {
	if _, plain := n.lookup.Comparison(e); plain || e.Op != expr.Eq && e.Op != expr.AnyEqual {
		return nil
	}
	args := slices.Clone(e.Args)
	if len(args) == 2 && n.Constant(args[0]) {
		args[0], args[1] = args[1], args[0]
	}
	derivable := true
	expr.Walk(args[0], func(e *expr.Expr) bool {
		derivable = derivable && e.Op != expr.Hosted && (e.Op != expr.Column || n.columns.has(e.Column))
		return derivable
	})
	if !derivable || n.Constant(args[0]) || n.Varies(args[0]) || !n.Constant(expr.NewAnd(args[1:]...)) {
		return nil
	}
	return &expr.Expr{Op: expr.AnyEqual, Affinity: e.Affinity, Collation: e.Collation, Args: args}
}

// routeBy returns the scan's own route followed by those of keys that are its columns, and their positions in keys.
func (n *scan) routeBy(keys []logical.Key) (route source.Route, picked []int) {
	route = source.Route{Table: n.lookup.Table, Terms: slices.Clone(n.routingKey.terms)}
	for i, k := range keys {
		if column := slices.Index(n.columns, k.Column); column >= 0 {
			route.Terms = append(route.Terms, source.RouteTerm{Column: column, Collation: k.Collation})
			picked = append(picked, i)
		}
	}
	return route, picked
}

func (n *scan) compileRoutingKey(k routingKey) op.RoutingKey {
	compiled := op.RoutingKey{
		Route:  source.Route{Table: n.lookup.Table, Terms: k.terms},
		Values: n.compileAll(nil, k.values),
		When:   n.compileTest(nil, k.when),
	}
	if e := k.listed; e != nil {
		compiled.Last = source.RouteTerm{Column: n.lookup.Position(e.Args[0]), Affinity: e.Affinity, Collation: e.Collation}
		compiled.Listed = expr.CompileValues(e.Args[1:], n.locate(nil))
		if compiled.Last.Column >= 0 {
			compiled.Terms = append(slices.Clip(k.terms), compiled.Last)
		} else {
			compiled.Derived = op.DeriveKey(expr.CompileValues(e.Args[:1], n.locate(n.columns)), compiled.Last)
		}
	}
	return compiled
}

func (n *scan) compileRoutingKeys(keys []routingKey) (compiled []op.RoutingKey) {
	for _, k := range keys {
		compiled = append(compiled, n.compileRoutingKey(k))
	}
	return compiled
}
