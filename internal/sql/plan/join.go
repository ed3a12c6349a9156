package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// joiner plans the fetches of one join.
type joiner struct {
	*planner
	link
	sides     [2]*stream
	runs      [2]run // that the sides would be held in
	preserved [2]bool
	columns   layout
	unordered []logical.Key // its identity for no order, once known
	judged    []judgment
}

var joinNames = map[[2]bool]string{{false, false}: "join", {true, false}: "left join", {false, true}: "right join", {true, true}: "full join"}

// longChain is the number of joins above which a row keeps the places of its dead columns, so that it can grow without a copy at each link.
const longChain = 3

func (p *planner) join(r *logical.Join, predicates []*expr.Expr, need wants) (*stream, []*expr.Expr) {
	if r = simplify(r, predicates); r.Preserved == [2]bool{} && !r.Ordered {
		r, predicates = p.reorder(r, predicates)
	}
	inner := r.Preserved == [2]bool{}
	columns := [2]set{logical.Produces(r.Sides[0]), logical.Produces(r.Sides[1])}

	// WHERE may go below a side that is never padded, and ON below one that is not preserved.
	var below [2][]*expr.Expr
	on := expr.Conjuncts(r.On)
	for side := range below {
		own := func(e *expr.Expr) bool { return p.within(columns[side], e) }
		var moved []*expr.Expr
		if !r.Preserved[1-side] {
			below[side], predicates = partition(predicates, own)
			below[side] = append(below[side], p.oneSided(columns[side], predicates)...)
		}
		if !r.Preserved[side] {
			moved, on = partition(on, own)
			moved = append(moved, p.oneSided(columns[side], on)...)
		}
		below[side] = append(below[side], moved...)
	}
	if inner {
		on, predicates = predicates, nil
	}
	l, leftOver := p.link(columns, on)
	if len(leftOver) > 0 && !inner {
		if on = slices.Clone(on); !p.rehome(&l, columns, 1, on) {
			unsupported("make it read one side, or the other's join key", "a subquery in the ON of an outer join that reads both sides")
		}
		l, leftOver = p.link(columns, on)
	}
	predicates = append(predicates, leftOver...)
	for side, known := range below {
		if !r.Preserved[1-side] {
			below[1-side] = appendNew(below[1-side], p.implied(&l, side, known))
		}
	}

	j, later := &joiner{planner: p, link: l, preserved: r.Preserved}, need.ahead
	above, held := need.run, p.holdsFor(predicates)
	if held {
		need.run = run{length: above.length + 1}
	}
	need = p.needs(need, predicates)
	for side, input := range r.Sides {
		own, padded := p.needs(need, l.exprs()), r.Preserved[1-side]
		if padded { // its lazy columns will be computed again, from the padded row
			own.direct = own.set
		}
		var inherited ahead
		if r.Preserved[side] && !padded && len(predicates) == 0 {
			inherited = p.aheadOf(later, columns[side])
		}
		own.ahead = p.withLink(inherited, &l, side)
		j.buildSide(side, input, below[side], own, inherited)
	}
	if held {
		return p.heldOutput(j.stream(need), above, need), predicates
	}
	return j.stream(need), predicates
}

// heldOutput returns the rows of a join as its subqueries will hold them. need has those in its run, and above is the run before that.
func (p *planner) heldOutput(s *stream, above run, need wants) *stream {
	if s.wanted = need.direct; above.length == 0 {
		return p.unbundled(s)
	}
	at := run{length: need.run.length, near: above.near.Union(need.run.near)}
	if s = p.exposed(s, at.near); at.length < leastRun {
		return s
	}
	return p.bundled(p.slimmest(s), at)
}

// buildSide plans the rows of one side, with the keys by which they will be fetched.
func (j *joiner) buildSide(side int, r logical.Rel, predicates []*expr.Expr, need wants, later ahead) {
	last, at := need.run.length == 0, run{length: need.run.length, near: j.withRead(need.run.near, j.exprs())}
	switch {
	case j.computes(&j.link, side):
		at.length++
		// A left join's key may be held earlier, so what it reads stays out of the bundles below.
		if need.run = at; !j.preserved[side] || j.preserved[1-side] {
			need.run.near = set{}
		}
	case !j.mayHaveThreshold() || j.keyed():
	case last && need.run.thresholds < leastRun:
		need.run.thresholds++
	default: // an index may spare it from holding the rows, so what is near stays near
		at.length++
		need.run = at
	}
	s := j.build(r, predicates, need)
	if last {
		s = j.unbundled(s)
	}
	if s = j.exposed(s, at.near); j.arranges(s, side) {
		s = j.provide(j.prepare(j.bundled(j.slimmest(s), at), &j.link, side), nil, logical.KeyExprs(slices.Concat(later.keys...)))
	} else {
		s = j.prepare(s, &j.link, side)
	}
	j.sides[side], j.runs[side] = j.probed(s), at
}

func appendNew(exprs, more []*expr.Expr) []*expr.Expr {
	for _, e := range more {
		if !slices.ContainsFunc(exprs, func(other *expr.Expr) bool { return expr.Equal(e, other) }) {
			exprs = append(exprs, e)
		}
	}
	return exprs
}

func (j *joiner) stream(need wants) *stream {
	info := &Operator{Name: joinNames[j.preserved], Detail: j.formatLink(&j.link), Reason: "a changed row looks up its matches"}
	var parts [][]logical.Key
	if j.preserved == [2]bool{true, true} {
		oneMatch := j.either == nil && covers(j.keys[1], j.sides[1].identity(nil)...)
		if j.markPresence(); oneMatch && !j.hasDigest(j.sides[0]) { // an origin has to keep the order of what it stands for
			parts = append(j.sides[0].identityParts(), j.sides[1].identityWithout(j.sides[1].implied))
		}
	}
	banded := j.isolateThreshold(need)
	if !j.keyed() && !banded && min(j.sides[0].size, j.sides[1].size) > single {
		info.Reason = "no equality ties its sides, so a changed row may be tested against the whole other side"
	} else if !j.keyed() && !banded {
		info.Reason = "when its single row changes, the whole other side is tested"
	}

	node, kept := new(op.Join), j.needs(need, j.residual)
	for side, s := range j.sides {
		identity := s.identity(nil)
		own := &node.Sides[side]
		*own = op.JoinSide{Identity: s.columns.order(identity), Probe: j.probe(&j.link, side, s, j.sides[1-side]), Preserved: j.preserved[side]}
		wanted, reads := kept.Union(columnsOf(identity)).Union(j.bundles.ids), make([]int, 0, len(s.columns))
		own.Keep, j.columns = make([]int, 0, len(s.columns)), slices.Grow(j.columns, len(s.columns))
		for position, id := range s.columns {
			if wanted.Has(id) {
				own.Keep, j.columns, reads = append(own.Keep, position), append(j.columns, id), append(reads, position)
			} else if side == 0 && s.joins >= longChain {
				own.Keep, j.columns, node.Dead = append(own.Keep, position), append(j.columns, unread), append(node.Dead, position)
			}
		}
		for _, t := range own.Probe.Reads() {
			reads = append(reads, t.Column)
		}
		own.Reads = change.ColumnsOf(reads...)
		if banded && j.sides[side].size == single {
			own.Threshold = j.threshold(side, own)
		}
	}
	node.Residual = j.compileTest(j.columns, info, j.residual...)

	left := len(node.Sides[0].Keep)
	for side, columns := range [...]layout{j.columns[:left], j.columns[left:]} {
		if j.preserved[1-side] {
			j.forgetLazy(columns)
		}
	}
	node.All = j.path(access{})
	return &stream{
		shape: shape{
			columns: j.columns, identity: j.identity, implied: j.impliedColumns(node), marked: j.preserved == [2]bool{true, true}, parts: parts,
			size: j.size(), personal: j.personal(), repeats: j.sides[0].repeats + j.sides[1].repeats + 1,
			holders: max(j.sides[0].holders, j.sides[1].holders),
		},
		inputs: j.sides[:], info: info, quality: j.quality, commit: j.path, stateless: 2, joins: j.sides[0].joins + 1,
		node: func(inputs []op.Node, rank int) op.Node {
			node.Sides[0].Input, node.Sides[1].Input = inputs[0], inputs[1]
			if node.Appends = len(node.Sides[0].Keep) == len(j.sides[0].columns); node.Appends {
				op.LeaveRoom(inputs[0], len(j.columns))
			}
			if j.sides[0].joins >= longChain {
				op.Carry(inputs[0])
			}
			node.Demands = finishDemands(j.demands(), info, rank)
			return node
		},
	}
}

// markPresence makes a full join's identities unique where a side's own could be all NULL, like its padding.
func (j *joiner) markPresence() {
	for side, s := range j.sides {
		if s.marked {
			continue
		}
		present := j.Add(logical.Column{Name: "present"})
		j.sides[side] = j.project(s, []expr.ColumnID{present}, []*expr.Expr{one})
		j.sides[side].identity = func(order []logical.Key) []logical.Key {
			return append(slices.Clone(s.identity(order)), logical.Key{Column: present})
		}
	}
}

func (j *joiner) size() size {
	a, b := j.sides[0].size, j.sides[1].size
	switch {
	case j.preserved == [2]bool{true, true}:
		return max(a, b, narrow)
	case a == single && b == single:
		return single
	case !j.keyed():
		return max(a, b)
	}
	return max(j.sides[j.driver(access{})].size, narrow)
}

// personal reports whether every row has a part that is personal, and that limits the other.
func (j *joiner) personal() bool {
	limits := func(side int) bool {
		return j.sides[side].personal && !j.preserved[1-side] && (j.keyed() || j.sides[1-side].size <= bounded)
	}
	return limits(0) || limits(1)
}
