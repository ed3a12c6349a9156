package op

import (
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Join pairs the rows of two inputs whose keys are equal and that pass Residual.
// It has no state: a change on one side probes the other, and costs as much as
// its matches. A preserved row's padding comes and goes as its matches cross zero.
type Join struct {
	Sides [2]JoinSide
	// Residual tests an output row, and may be nil.
	Residual expr.Func
	All      *Path
	Demands  []*Demand
	// Appends means that the output starts with the whole of the first side's row.
	Appends bool
	// Dead lists the columns of that row that nothing reads any more. They are cleared, which takes
	// a copy, unless a later join will see to it. See Carry.
	Dead    []int
	carries bool
	room    int
}

// JoinSide is one input of a Join.
type JoinSide struct {
	Input    Node
	Identity value.Order
	// Probe finds a row's partners on the other side.
	Probe Probe
	// Keep lists the columns that go into the output.
	Keep []int
	// Reads is the probe's, and those of Keep that are read.
	Reads change.Columns
	// Preserved means that a row with no match is padded with NULLs.
	Preserved bool
	Threshold *Threshold
}

// Threshold is a column that serves only as one side of an inequality. When
// nothing else in its row changes, only partners between its two values can be affected.
type Threshold struct {
	Column int
	Others change.Columns // the rest of what the join reads of that side
	// Probe has the other side of the inequality as its range.
	Probe Probe
}

type join struct {
	*Join
	scope   *Scope
	inputs  [2]Operator
	out     Edge
	demands demands
}

// Open implements Node.
func (n *Join) Open(s *Scope, out Edge) Operator {
	j := &join{Join: n, scope: s, out: out}
	for side := range j.inputs {
		j.inputs[side] = n.Sides[side].Input.Open(s, Edge{j, side})
	}
	j.demands = s.demand(n.Demands, func(side int) Operator { return j.inputs[side] })
	return j
}

func (j *join) Close() {
	j.inputs[0].Close()
	j.inputs[1].Close()
}

// pair returns the output for a row of one side and its partner, or nil if they do not match.
func (j *join) pair(side int, row, partner value.Row) value.Row {
	if row == nil || !j.scope.run.spend() {
		return nil
	}
	if joined := j.combine(side, row, partner); j.scope.passes(j.Residual, joined) {
		return joined
	}
	return nil
}

// combine lays out two rows. With no partner, it pads.
func (j *join) combine(side int, row, partner value.Row) value.Row {
	rows := [2]value.Row{}
	rows[side], rows[1-side] = row, partner
	left, right := j.Sides[0].Keep, j.Sides[1].Keep
	var joined value.Row
	if j.Appends && (j.carries || len(j.Dead) == 0) {
		joined = grow(rows[0], len(left)+len(right), j.room)
	} else {
		joined = newRow(len(left)+len(right), j.room)
		place(joined, rows[0], left)
		for _, position := range j.Dead {
			joined[position] = value.Value{}
		}
	}
	place(joined[len(left):], rows[1], right)
	return joined
}

// probe yields the candidate partners of a row.
func (j *join) probe(side int, row value.Row, yield func(value.Row) bool) {
	j.Sides[side].Probe.fetch(j.inputs[1-side], row, yield)
}

// probeInOrder yields the candidate partners of a row by an ordered path.
func (j *join) probeInOrder(side int, row value.Row, path *Path, req Request, yield func(value.Row) bool) {
	probe := &j.Sides[side].Probe
	if req.Path = path.Via[1]; req.Path != nil && req.Path.Sort {
		var rows []value.Row
		j.probe(side, row, j.scope.run.collect(&rows))
		yieldSorted(rows, req.Path.Order, req.Start, yield)
		return
	}
	var span source.Span
	if len(path.Next) > 0 && probe.Range.Index(path.Next[0]) == 0 {
		span = probe.span(row)
		if span.Term = path.Next[0]; span.Term.Desc {
			span.From, span.To = span.To, span.From
		}
	}
	probe.fetchIn(j.inputs[1-side], req, row, span, yield)
}

// count returns the number of a row's matches, up to limit.
func (j *join) count(side int, row value.Row, limit int) (n int) {
	j.probe(side, row, func(partner value.Row) bool {
		if j.Residual == nil || j.pair(side, row, partner) != nil {
			n++
		}
		return n < limit
	})
	return n
}

// partners remembers the last probe, since rows in a run often share their key.
type partners struct {
	of   value.Row
	rows []value.Row
}

func (p *partners) find(j *join, side int, row value.Row) []value.Row {
	if p.of == nil || !j.Sides[side].Probe.same(p.of, row) {
		p.of, p.rows = row, p.rows[:0]
		j.probe(side, row, j.scope.run.collect(&p.rows))
	}
	return p.rows
}

func (j *join) Fetch(req Request, yield func(value.Row) bool) {
	path := req.Path
	if path == nil {
		path = j.All
	}
	side, more := path.Driver, true
	constraint := source.Constraint{Columns: path.Match, Values: req.Key}
	emit := func(joined value.Row) bool {
		more = !constraint.Holds(joined) || yield(joined)
		return more
	}

	// The start falls on the driver's row that it names, and within that row's partners.
	drive, rest := Request{Path: path.Via[0], Key: pick(req.Key, path.Pick), Start: req.Start, Expect: req.Expect}, source.Start{}
	if values := req.Start.Values; len(values) > path.Lead {
		drive.Start, rest = source.Start{Values: values[:path.Lead]}, source.Start{Values: values[path.Lead:], After: req.Start.After}
	}
	expect := 0
	if path.Lead == 0 { // the driver is a single row
		expect, drive.Expect = drive.Expect, 0
	}
	var memo partners
	j.scope.fetch(j.inputs[side], drive, func(row value.Row) bool {
		matched := false
		visit := func(partner value.Row) bool {
			joined := j.pair(side, row, partner)
			matched = matched || joined != nil
			return joined == nil || emit(joined)
		}
		resumed := rest.Values != nil && (path.Lead == 0 || path.Order.CompareTo(j.combine(side, row, nil), drive.Start.Values) == 0)
		switch {
		case len(path.Order) == 0:
			_ = slices.ContainsFunc(memo.find(j, side, row), func(partner value.Row) bool { return !visit(partner) })
		case resumed:
			j.probeInOrder(side, row, path, Request{Start: rest, Expect: expect}, visit)
		default:
			j.probeInOrder(side, row, path, Request{Expect: expect}, visit)
		}
		if more && !matched && j.Sides[side].Preserved {
			padded := j.combine(side, row, nil)
			if !resumed || req.Start.Admits(path.Order, padded) && j.count(side, row, 1) == 0 {
				emit(padded)
			}
		}
		return more && j.scope.Err == nil
	})
	if other := 1 - side; more && j.Sides[other].Preserved && len(path.Match) == 0 {
		j.scope.run.world.recalling = true // in a chain of these, each would probe all that is below it
		j.inputs[other].Fetch(Request{}, func(row value.Row) bool {
			return j.count(other, row, 1) > 0 || emit(j.combine(other, row, nil))
		})
	}
}

func (j *join) Push(side int, changes []change.Change) {
	j.demands.follow(side, changes)
	own, other := &j.Sides[side], &j.Sides[1-side]
	var (
		out   []change.Change
		memo  partners
		gains tally
	)
	// join pairs the two images of a row, which share their key, with its partners.
	join := func(before, after value.Row, partners []value.Row) {
		padBefore, padAfter := before, after
		for _, partner := range partners {
			was, is := j.pair(side, before, partner), j.pair(side, after, partner)
			out = appendChange(out, was, is)
			if was != nil {
				padBefore = nil
			}
			if is != nil {
				padAfter = nil
			}
			if other.Preserved {
				gains.add(other.Identity, partner, was != nil, is != nil)
			}
		}
		if own.Preserved {
			out = appendChange(out, j.pad(side, padBefore), j.pad(side, padAfter))
		}
	}
	for _, c := range changes {
		switch {
		case j.scope.Err != nil || !c.Affects(own.Reads):
		case c.Old == nil || c.New == nil:
			join(c.Old, c.New, memo.find(j, side, c.Row()))
		case own.Threshold != nil && !c.Affects(own.Threshold.Others):
			join(c.Old, c.New, j.between(side, c))
		case !own.Probe.same(c.Old, c.New):
			join(c.Old, nil, memo.find(j, side, c.Old))
			join(nil, c.New, memo.find(j, side, c.New))
		default:
			join(c.Old, c.New, memo.find(j, side, c.New))
		}
	}
	gains.crossings(other.Probe.Single,
		func(row value.Row, limit int) int { return j.count(1-side, row, limit) },
		func(row value.Row, matched bool) {
			if padded := j.pad(1-side, row); matched {
				out = append(out, change.Change{Old: padded})
			} else {
				out = append(out, change.Change{New: padded})
			}
		})
	j.out.push(j.scope.run, out)
}

func (j *join) pad(side int, row value.Row) value.Row {
	if row == nil {
		return nil
	}
	return j.combine(side, row, nil)
}

// between returns the partners that lie between the two values of an edit's threshold.
func (j *join) between(side int, c change.Change) (rows []value.Row) {
	t := j.Sides[side].Threshold
	span := source.Span{Term: t.Probe.Range[0], From: c.Old[t.Column:][:1], To: c.New[t.Column:][:1]}
	if span.Empty() {
		span = source.Span{}
	} else if span.Term.Compare(span.From[0], span.To[0]) > 0 {
		span.From, span.To = span.To, span.From
	}
	t.Probe.fetchIn(j.inputs[1-side], Request{Path: t.Probe.Path}, c.New, span, j.scope.run.collect(&rows))
	return rows
}
