package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// extension is the base of a node that adds the column of a scalar subquery, whose own plan is its second input.
// Neighbouring extensions are compiled to one op.Extend, which keeps each row once.
type extension struct {
	forwarding
	// reads is what the subquery evaluates on the first input's rows.
	reads []*expr.Expr
}

// extender is a node that embeds extension.
type extender interface {
	extends()
}

func (*extension) extends() {}

// newExtension is given an input that has the columns in need, which includes those that reads names.
func newExtension(input node, need logical.Set, column expr.ColumnID, reads []*expr.Expr, subquery node) extension {
	if _, continues := input.(extender); !continues {
		input = slim(input, need)
	}
	n := extension{forwarding{over(input, column)}, reads}
	n.inputs = append(n.inputs, subquery)
	return n
}

func (n *extension) streamed() []node { return nil }

// continues reports whether the node is a part of the same operator as its input.
func (n *extension) continues() bool {
	_, ok := n.inputs[0].(extender)
	return ok
}

// compileExtend adds a subquery to the operator of the input, or to a new one.
func (n *extension) compileExtend(c *compiler, input op.Node, subquery op.Subquery) op.Node {
	below := n.input(0)
	compiled := &op.Extend{Input: input, Identity: below.identityOrder(), Width: len(below.columns)}
	if n.continues() {
		if check, ok := input.(*op.Check); ok {
			input = check.Input
		}
		compiled = input.(*op.Extend)
		compiled.Chained = compiled.Chained || slices.ContainsFunc(n.Read(n.reads, nil), below.columns[compiled.Width:].has)
	}
	compiled.Subqueries = append(compiled.Subqueries, subquery)
	compiled.Rank = c.rank
	return compiled
}

// state describes what the node keeps, given what its subquery does.
func (n *extension) state(own string) string {
	if n.continues() {
		return own
	}
	return "its input rows, and " + own
}
