package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// link is the condition between two inputs, of a join or of an EXISTS.
type link struct {
	// keys holds, for each side, the columns that must be equal.
	keys     [2][]logical.Key
	residual []*expr.Expr
	// inequalities lists the residual's comparisons of one side with the other.
	inequalities []inequality
	// either, with no keys, holds those of each branch of an OR in the residual.
	either [][2][]logical.Key
	// subqueries holds, for each side, those of the residual that it has to provide.
	subqueries [2][]*expr.Expr
}

// inequality says that the operand of one side is at most that of the other.
type inequality struct {
	operands [2]logical.Key
	lesser   int
}

// link analyses predicates over two inputs. Those with a subquery that reads both inputs are left over.
func (p *planner) link(sides [2]set, predicates []*expr.Expr) (l link, leftOver []*expr.Expr) {
	for _, e := range predicates {
		switch operands, first, ok := p.operands(sides, e); {
		case ok && e.Op == expr.Eq:
			l.addKey(operands)
			continue
		case ok && e.Op == expr.Is: // a key cannot be NULL, so that becomes a key of its own
			l.addKey(p.derive(operands, func(x *expr.Expr) *expr.Expr { return &expr.Expr{Op: expr.IsNull, Args: []*expr.Expr{x}} }))
			l.addKey(p.derive(operands, func(x *expr.Expr) *expr.Expr {
				return &expr.Expr{Op: expr.Call, Name: "ifnull", Args: []*expr.Expr{x, one}}
			}))
			continue
		case ok && p.floats(sides, e):
		case ok && (e.Op == expr.Lt || e.Op == expr.Le):
			l.inequalities = append(l.inequalities, inequality{operands, first})
		case ok && (e.Op == expr.Gt || e.Op == expr.Ge):
			l.inequalities = append(l.inequalities, inequality{operands, 1 - first})
		}
		subqueries := columnExprs(p.subqueries(e))
		left, rest := partition(subqueries, func(sub *expr.Expr) bool { return p.within(sides[0], sub) })
		right, both := partition(rest, func(sub *expr.Expr) bool { return p.within(sides[1], sub) })
		if len(both) > 0 {
			leftOver = append(leftOver, e)
			continue
		}
		l.residual = append(l.residual, e)
		l.subqueries = [2][]*expr.Expr{append(l.subqueries[0], left...), append(l.subqueries[1], right...)}
	}
	for i := 0; len(l.keys[0]) == 0 && l.either == nil && i < len(l.residual); i++ {
		l.either = p.eitherKey(sides, l.residual[i])
	}
	return l, leftOver
}

// floats reports whether e has a subquery that either side could provide. If both do, their copies change at different
// moments of a step. A probe that is narrowed by one would then miss pairs which the residual passes by the other.
func (p *planner) floats(sides [2]set, e *expr.Expr) bool {
	return slices.ContainsFunc(columnExprs(p.subqueries(e)), func(sub *expr.Expr) bool { return p.within(sides[0], sub) && p.within(sides[1], sub) })
}

// disjuncts returns the branches of an OR or an IN list, or nil for anything else.
func disjuncts(e *expr.Expr) (branches []*expr.Expr) {
	switch e.Op {
	case expr.Or:
		for _, arg := range e.Args {
			if nested := disjuncts(arg); arg.Op == expr.Or {
				branches = append(branches, nested...)
			} else {
				branches = append(branches, arg)
			}
		}
	case expr.In:
		for _, arg := range e.Args[1:] {
			branches = append(branches, &expr.Expr{Op: expr.Eq, Affinity: e.Affinity, Collation: e.Collation, Args: []*expr.Expr{e.Args[0], arg}})
		}
	}
	return branches
}

// eitherKey returns the keys of each branch of e, if every branch has some.
func (p *planner) eitherKey(sides [2]set, e *expr.Expr) (either [][2][]logical.Key) {
	for _, branch := range disjuncts(e) {
		var own link
		for _, e := range expr.Conjuncts(branch) {
			if operands, _, ok := p.operands(sides, e); ok && e.Op == expr.Eq && !p.floats(sides, e) {
				own.addKey(operands)
			}
		}
		if own.keys[0] == nil {
			return nil
		}
		either = append(either, own.keys)
	}
	return either
}

// keyed reports whether equalities tie the two sides.
func (l *link) keyed() bool { return len(l.keys[0]) > 0 || l.either != nil }

// ways returns each set of keys by which the rows of a side are fetched.
func (l *link) ways(side int) [][]logical.Key {
	ways := [][]logical.Key{l.keys[side]}
	for _, way := range l.either {
		ways = append(ways, way[side])
	}
	return ways
}

// computes reports whether the rows of a side are fetched by a key that has to be computed.
func (p *planner) computes(l *link, side int) bool {
	return slices.ContainsFunc(slices.Concat(l.ways(side)...), func(k logical.Key) bool { return p.Get(k.Column).Lazy() })
}

// arranges reports whether the rows of a side have to be held to be found by their keys.
func (l *link) arranges(s *stream, side int) bool {
	return slices.ContainsFunc(l.ways(side), func(keys []logical.Key) bool { return s.lacks(access{match: keys}) })
}

// oneSided returns what each OR among predicates requires of some columns whichever branch holds.
func (p *planner) oneSided(columns set, predicates []*expr.Expr) (implied []*expr.Expr) {
	for _, e := range predicates {
		either := &expr.Expr{Op: expr.Or}
		branches := disjuncts(e)
		for _, branch := range branches {
			own, _ := partition(expr.Conjuncts(branch), func(e *expr.Expr) bool { return p.within(columns, e) && len(p.subqueries(e)) == 0 })
			if len(own) == 0 {
				break
			}
			either.Args = append(either.Args, expr.NewAnd(own...))
		}
		if len(branches) > 1 && len(either.Args) == len(branches) {
			implied = append(implied, either)
		}
	}
	return implied
}

// operands returns, for a comparison of one side with the other, each side's operand as a column that needs no conversion.
// first is the side whose operand is on the left.
func (p *planner) operands(sides [2]set, e *expr.Expr) (keys [2]logical.Key, first int, ok bool) {
	if _, compares := mirrored[e.Op]; !compares {
		return keys, 0, false
	}
	for first := range 2 {
		operands := [2]*expr.Expr{e.Args[first], e.Args[1-first]}
		if p.belongs(sides[0], operands[0]) && p.belongs(sides[1], operands[1]) {
			for side, operand := range operands {
				keys[side] = logical.Key{Column: p.Define(p.convert(operand, e.Affinity)), Collation: e.Collation}
			}
			return keys, first, true
		}
	}
	return keys, 0, false
}

func (l *link) addKey(operands [2]logical.Key) {
	for side, k := range operands {
		l.keys[side] = append(l.keys[side], k)
	}
}

// derive returns the columns that f makes of two operands.
func (p *planner) derive(operands [2]logical.Key, f func(*expr.Expr) *expr.Expr) [2]logical.Key {
	for side, k := range operands {
		operands[side].Column = p.Define(f(p.Expr(k.Column)))
	}
	return operands
}

// exprs returns all that the link evaluates.
func (l *link) exprs() []*expr.Expr {
	return append(logical.KeyExprs(slices.Concat(append(l.ways(0), l.ways(1)...)...)), l.residual...)
}

// columns returns those by which the rows of a side may be fetched.
func (l *link) columns(side int) []*expr.Expr {
	keys := slices.Concat(l.ways(side)...)
	for _, q := range l.inequalities {
		keys = append(keys, q.operands[side])
	}
	return logical.KeyExprs(keys)
}

// prepare adds to one side the columns that the link needs of it.
func (p *planner) prepare(s *stream, l *link, side int) *stream {
	return p.provide(s, l.subqueries[side], l.columns(side))
}

// probe plans how a row of one side finds its candidates on the other: by the keys,
// and within the bounds that inequalities put on one column, if an index can seek to them.
func (p *planner) probe(l *link, side int, from, to *stream) op.Probe {
	if l.either != nil {
		var probe op.Probe
		for _, way := range l.either {
			path := p.pathFor(to, access{match: way[1-side]})
			probe.Either = append(probe.Either, op.Alternative{Path: path, Key: from.columns.order(way[side]), Match: to.columns.order(way[1-side])})
		}
		return probe
	}
	probe, a := op.Probe{Key: from.columns.order(l.keys[side])}, access{match: l.keys[1-side], partial: true}
	for _, q := range l.inequalities {
		column, bound := []logical.Key{q.operands[1-side]}, from.columns.order(q.operands[side:][:1])
		if a.order == nil && to.size > bounded && to.answers(access{match: a.match, order: column, partial: true}) == seeking {
			a.order, probe.Range = column, to.columns.order(column)
		}
		switch {
		case !slices.Equal(a.order, column):
		case q.lesser == side:
			probe.Low = bound
		default:
			probe.High = bound
		}
	}
	probe.Path, probe.Single = p.pathFor(to, a), covers(a.match, to.identity(nil)...)
	return probe
}

func (p *planner) formatLink(l *link) string {
	var all []*expr.Expr
	for i, k := range l.keys[0] {
		all = append(all, &expr.Expr{Op: expr.Eq, Collation: k.Collation, Args: logical.KeyExprs([]logical.Key{k, l.keys[1][i]})})
	}
	if all = append(all, l.residual...); len(all) == 0 {
		return ""
	}
	return "ON " + p.Format(expr.NewAnd(all...))
}

// implied returns what the constants that predicates require of one side's keys imply for the other side's.
func (p *planner) implied(l *link, from int, predicates []*expr.Expr) (implied []*expr.Expr) {
	for _, e := range predicates {
		key, constant, ok := p.fixes(e)
		if i := slices.Index(l.keys[from], key); ok && i >= 0 && !p.Get(l.keys[1-from][i].Column).Lazy() {
			args := []*expr.Expr{expr.NewColumn(l.keys[1-from][i].Column), constant}
			implied = append(implied, &expr.Expr{Op: expr.Eq, Affinity: value.NoAffinity, Collation: e.Collation, Args: args})
		}
	}
	return implied
}

// fixes reports whether e holds a column, as it is, equal to a constant. It returns the constant converted.
func (p *planner) fixes(e *expr.Expr) (key logical.Key, constant *expr.Expr, ok bool) {
	for first := 0; first < 2 && e.Op == expr.Eq; first++ {
		if column, constant := e.Args[first], e.Args[1-first]; column.Op == expr.Column && p.constant(constant) && p.Converted(column, e.Affinity) {
			return logical.Key{Column: column.Column, Collation: e.Collation}, p.convert(constant, e.Affinity), true
		}
	}
	return key, nil, false
}

// rehome makes the subqueries of predicates that read both sides read one alone, where
// keys make the other's columns identical to its own. It reports whether it could.
func (p *planner) rehome(l *link, sides [2]set, home int, predicates []*expr.Expr) bool {
	for _, id := range p.subqueries(predicates...) {
		column := expr.NewColumn(id)
		if p.within(sides[0], column) || p.within(sides[1], column) {
			continue
		}
		sub := *p.Get(id).Subquery
		if sub.Names == nil {
			sub.Names = sub.Free
		}
		sub.Free = slices.Clone(sub.Free)
		for i, free := range sub.Free {
			k := slices.Index(l.keys[1-home], logical.Key{Column: free})
			if k >= 0 && p.oneSpelling(l.keys[home][k]) && p.Get(free).Stored == p.Get(l.keys[home][k].Column).Stored {
				sub.Free[i] = l.keys[home][k].Column
			}
		}
		moved := expr.NewColumn(p.Add(logical.Column{Name: p.Get(id).Name, Subquery: &sub}))
		if !p.within(sides[home], moved) {
			return false
		}
		for i, e := range predicates {
			predicates[i] = substitute(e, []expr.ColumnID{id}, []*expr.Expr{moved})
		}
	}
	return true
}
