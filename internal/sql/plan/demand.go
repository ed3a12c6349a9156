package plan

import (
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/logical"
)

// A view reads and holds up to this many keys to keep a scan from hearing of other rows. A constant
// earns fewer than a parameter, since it more often picks out much of a table, and has fewer views.
const (
	keysByParameter = 1024
	keysByConstant  = 64
)

// fewness is how sure it is that a stream has few rows, and that they differ from view to view.
type fewness uint8

const (
	many fewness = iota
	byConstant
	byParameterUnindexed
	byParameter
	justOne
)

func (p *planner) fewness(s *stream) fewness {
	switch {
	case s.size == single:
		return justOne
	case s.size == bounded || s.size == narrow && s.personal:
		return byParameter
	case s.personal && len(p.outer) == 0:
		return byParameterUnindexed
	case s.size == narrow:
		return byConstant
	}
	return many
}

// scanners returns the scans that feed s through operators which keep no rows.
func (s *stream) scanners() []*scanner { return s.appendScanners(nil) }

func (s *stream) appendScanners(all []*scanner) []*scanner {
	if s.scanner != nil {
		return append(all, s.scanner)
	}
	for _, input := range s.inputs[:s.stateless] {
		all = input.appendScanners(all)
	}
	return all
}

// route returns the scan's own route followed by those of keys that are its columns, and their positions in keys.
func (sc *scanner) route(keys []logical.Key) (route source.Route, picked []int) {
	route = source.Route{Table: sc.table, Terms: slices.Clone(sc.node.Filing.Terms)}
	for i, k := range keys {
		if column := slices.Index(sc.columns, k.Column); column >= 0 {
			route.Terms, picked = append(route.Terms, source.RouteTerm{Column: column, Collation: k.Collation}), append(picked, i)
		}
	}
	return route, picked
}

// demand is an op.Demand being planned.
type demand struct {
	op.Demand
	fewness fewness
}

// demandFrom returns the demand that the rows of from, on a port, put on a scan whose keys must equal theirs.
func (p *planner) demandFrom(from *stream, port int, own []logical.Key, target *scanner, keys []logical.Key) (d demand, ok bool) {
	route, picked := target.route(keys)
	if d.fewness = p.fewness(from); len(picked) == 0 || d.fewness == many || unique(target.table, target.fixed) {
		return d, false
	}
	supply := op.KeySource{Port: port, Route: route}
	for _, i := range picked {
		supply.Key = append(supply.Key, from.columns.order(own[i:i+1])...)
	}
	d.Target, d.Sources = target.node, []op.KeySource{supply}
	for _, feed := range from.scanners() {
		d.Feeds = append(d.Feeds, feed.node)
	}
	return d, true
}

// demandsOn returns the demands that one input puts on the scans of another, which is on targetPort.
func (p *planner) demandsOn(to *stream, targetPort int, keys []logical.Key, from *stream, port int, own []logical.Key) (all []demand) {
	if p.fewness(from) == many {
		return nil
	}
	for _, target := range to.scanners() {
		if d, ok := p.demandFrom(from, port, own, target, keys); ok {
			d.Port = targetPort
			all = append(all, d)
		}
	}
	return all
}

// finishDemands puts the most promising first, since a demand excludes its opposite.
func finishDemands(all []demand, info *Operator, rank int) (finished []*op.Demand) {
	slices.SortStableFunc(all, func(a, b demand) int { return int(b.fewness) - int(a.fewness) })
	for _, d := range all {
		if d.Rank, d.Limit = rank, keysByParameter; d.fewness == byConstant {
			d.Limit = keysByConstant
		}
		finished = append(finished, &d.Demand)
	}
	if len(all) > 0 {
		info.State = fmt.Sprintf("up to %d keys, so that other rows of %s never reach it", finished[0].Limit, finished[0].Target.Table.Name)
	}
	return finished
}

func (j *joiner) demands() (all []demand) {
	for side, from := range j.sides {
		if other := 1 - side; !j.preserved[other] {
			all = append(all, j.demandsOn(j.sides[other], other, j.keys[other], from, side, j.keys[side])...)
		}
	}
	return all
}

// demands covers a filter's parents by their children, and each child by its parents.
func (t *tester) demands(test *op.Test, filters bool) (all []demand) {
	for _, target := range t.parent.scanners() {
		if d, ok := t.cover(test, target); ok && filters && len(d.Sources) > 0 {
			d.Target, d.Port = target.node, -1
			all = append(all, d)
		}
	}
	for i, c := range t.children {
		all = append(all, t.demandsOn(c.stream, i, c.keys[1], t.parent, -1, c.keys[0])...)
	}
	return all
}

// cover returns keys of which every row of target that passes the test has one.
func (t *tester) cover(test *op.Test, target *scanner) (best demand, found bool) {
	switch test.Op {
	case op.TestChild:
		c := t.children[test.Child]
		return t.demandFrom(c.stream, test.Child, c.keys[1], target, c.keys[0])
	case op.TestPlain:
		best.fewness, best.Fixed = justOne, target.filings(t.plain[test])
		return best, best.Fixed != nil
	case op.TestAnd:
		for _, arg := range test.Args {
			if d, ok := t.cover(arg, target); ok && (!found || len(d.Sources) > 0 && (len(best.Sources) == 0 || d.fewness > best.fewness)) {
				best, found = d, true
			}
		}
	case op.TestOr:
		best.fewness = justOne
		for _, arg := range test.Args {
			d, ok := t.cover(arg, target)
			if !ok {
				return best, false
			}
			best.Sources, best.Fixed, best.Feeds = append(best.Sources, d.Sources...), append(best.Fixed, d.Fixed...), append(best.Feeds, d.Feeds...)
			best.fewness, found = min(best.fewness, d.fewness), true
		}
	}
	return best, found
}

// maxFilings bounds the places of one scan in the router.
const maxFilings = 1024

// filings returns a place in the router for each branch of e, or nil unless each has an equality or reads no row.
func (sc *scanner) filings(e *expr.Expr) (all []op.Filing) {
	branches := disjuncts(e)
	if branches == nil {
		branches = []*expr.Expr{e}
	}
	for _, branch := range branches {
		own := op.Filing{Route: source.Route{Table: sc.table, Terms: slices.Clone(sc.node.Filing.Terms)}, Key: slices.Clone(sc.node.Filing.Key)}
		for _, e := range expr.Conjuncts(branch) {
			if c, ok := sc.comparison(e); ok && (c.op == expr.Eq || c.op == expr.Is) {
				sc.file(&own, c)
			}
		}
		switch {
		case len(own.Key) > len(sc.node.Filing.Key):
			all = append(all, own)
		case sc.constant(branch):
			own.When = sc.compileTest(nil, sc.info, branch)
			all = append(all, own)
		case branch.Op == expr.In && branch != e:
			list := sc.filings(branch)
			if all = append(all, list...); list == nil {
				return nil
			}
		default:
			return nil
		}
		if len(all) > maxFilings {
			return nil
		}
	}
	return all
}
