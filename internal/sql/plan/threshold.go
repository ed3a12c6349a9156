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

// findThreshold looks for one that nothing above the join reads. It gives the value a column of its own,
// so that an edit to it can be told from an edit to any other.
func (n *join) findThreshold(need, reads logical.Set) {
	n.thresholdSide = -1
	c := &n.condition
	side := slices.IndexFunc(n.inputs, func(input node) bool { return input.common().size == single })
	if len(c.Residual) != 1 || len(c.Inequalities) != 1 || n.preserved != [2]bool{} || side < 0 || n.input(1-side).size == single {
		return
	}
	q := c.Inequalities[0]
	operand := q.Operands[side].Column
	if n.Touches(n.Needs(logical.ColumnExprs(slices.Collect(need.All()))...), expr.NewColumn(operand)) {
		return
	}
	q.Operands[side].Column = n.Add(logical.Column{Name: n.Get(operand).Name})
	n.inputs[side] = newProject(n.inputs[side], reads, []expr.ColumnID{q.Operands[side].Column}, []*expr.Expr{expr.NewColumn(operand)})

	ascending := []logical.Key{q.Operands[q.Lesser], q.Operands[1-q.Lesser]}
	compared := &expr.Expr{Op: expr.Le, Collation: q.Operands[0].Collation, Args: logical.KeyExprs(ascending)}
	if written := c.Residual[0].Op; written == expr.Lt || written == expr.Gt {
		compared.Op = expr.Lt
	}
	c.Residual, c.Inequalities = []*expr.Expr{compared}, []logical.Inequality{q}
	n.thresholdSide = side
}

// planBand plans the fetch of the rows that the threshold has passed over.
func (n *join) planBand(p *pathPlanner) {
	if n.thresholdSide < 0 {
		return
	}
	other := 1 - n.thresholdSide
	a := access{n.condition.Keys[other], []logical.Key{n.condition.Inequalities[0].Operands[other]}}
	n.band = op.Probe{Path: p.pathFor(&n.inputs[other], a), Key: n.probes[n.thresholdSide].Key, Range: n.input(other).positions(a.order)}
}

// compileThreshold returns that of a side, or nil. reads lists the positions that the join reads of that side.
func (n *join) compileThreshold(side int, reads []int) *op.Threshold {
	if side != n.thresholdSide {
		return nil
	}
	column := slices.Index(n.input(side).columns, n.condition.Inequalities[0].Operands[side].Column)
	others := slices.DeleteFunc(slices.Clone(reads), func(position int) bool { return position == column })
	return &op.Threshold{Column: column, Others: change.ColumnsOf(others...), Probe: n.band}
}

// within narrows a fetch by key from the driver to the range that a single row on the other side allows, if an index has the
// key's rows in that order. So one user's events of the last week are found without reading the older ones.
// It returns the access to ask of the driver, and the range or nil.
func (n *join) within(a access, driver int) (access, *op.Probe) {
	rows, one := n.input(driver), n.input(1-driver)
	few := rows.size <= bounded || logical.Covers(a.match, rows.identity.keys()...)
	if len(a.match) == 0 || few || one.size != single || n.preserved[driver] || n.condition.Keyed() {
		return a, nil
	}
	var probe op.Probe
	for _, q := range n.condition.Inequalities {
		operand, bound := q.Operands[driver], one.positions(q.Operands[1-driver:][:1])
		if sorted := (access{a.match, []logical.Key{operand}}); len(a.order) == 0 && answers(n.inputs[driver], sorted) == seeking {
			a = sorted
		}
		if len(a.order) == 0 || a.order[0].Column != operand.Column || a.order[0].Collation != operand.Collation {
			continue
		}
		probe.Range = rows.positions(a.order[:1])
		if (q.Lesser == driver) == a.order[0].Desc {
			probe.Low = bound
		} else {
			probe.High = bound
		}
	}
	if probe.Range == nil {
		return a, nil
	}
	return a, &probe
}
