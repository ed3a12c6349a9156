package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// A threshold is a value of a single row, with which one inequality compares the other side of an inner join.
// When it moves, the join fetches only the band of rows between its old place and its new one.

// mayHaveThreshold reports whether the join has a threshold if one side turns out to be a single row.
func (j *joiner) mayHaveThreshold() bool {
	return len(j.residual) == 1 && len(j.inequalities) == 1 && j.preserved == [2]bool{}
}

// isolateThreshold reports whether the join has a threshold that nothing else reads. If so, it gives
// that value a column of its own, so that the join reads nothing that the value was computed from.
func (j *joiner) isolateThreshold(need wants) bool {
	side := slices.IndexFunc(j.sides[:], func(s *stream) bool { return s.size == single })
	if !j.mayHaveThreshold() || side < 0 || j.sides[1-side].size == single {
		return false
	}
	q := &j.inequalities[0]
	if j.touches(need.set, expr.NewColumn(q.operands[side].Column)) {
		return false
	}
	own := j.Add(logical.Column{Name: j.Get(q.operands[side].Column).Name})
	j.sides[side] = j.project(j.sides[side], []expr.ColumnID{own}, logical.KeyExprs(q.operands[side:][:1]))
	q.operands[side].Column = own

	compared := &expr.Expr{Op: expr.Le, Collation: q.operands[0].Collation, Args: logical.KeyExprs([]logical.Key{q.operands[q.lesser], q.operands[1-q.lesser]})}
	if strict := j.residual[0].Op; strict == expr.Lt || strict == expr.Gt {
		compared.Op = expr.Lt
	}
	j.residual = []*expr.Expr{compared}

	if rows, at := j.sides[1-side], j.runs[1-side]; rows.lacks(j.band(1 - side)) {
		at.near = j.withRead(at.near, j.residual)
		j.sides[1-side] = j.bundled(j.slimmest(rows), at)
	}
	return true
}

// band returns the access to the rows of a side that a threshold on the other has passed over.
func (j *joiner) band(side int) access {
	return access{match: j.keys[side], order: []logical.Key{j.inequalities[0].operands[side]}, partial: true}
}

func (j *joiner) threshold(side int, own *op.JoinSide) *op.Threshold {
	other, a := j.sides[1-side], j.band(1-side)
	t := &op.Threshold{Column: slices.Index(j.sides[side].columns, j.inequalities[0].operands[side].Column)}
	t.Others = change.ColumnsOf(slices.DeleteFunc(slices.Collect(own.Reads.All()), func(position int) bool { return position == t.Column })...)
	t.Probe = op.Probe{Path: j.pathFor(other, a), Key: own.Probe.Key, Range: other.columns.order(a.order)}
	return t
}
