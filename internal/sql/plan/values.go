package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// values is literal rows, each followed by its number.
type values struct {
	base
	literals [][]*expr.Expr
}

func (s scope) lowerValues(r *logical.Values) node {
	n := &values{base{scope: s}, r.Rows}
	if len(r.Rows) == 1 {
		n.rows = rows{columns: append(slices.Clone(r.Columns), unread), size: single}
	} else {
		n.rows = rows{columns: append(slices.Clone(r.Columns), r.Number), identity: identity{{{Column: r.Number}}}, size: bounded}
	}
	return n
}

func (n *values) exprs() []*expr.Expr { return slices.Concat(n.literals...) }

func (n *values) compile(*compiler, []op.Node) op.Node {
	compiled := new(op.Values)
	for i, row := range n.literals {
		number := expr.NewConst(value.NewInt(int64(i)))
		compiled.Rows = append(compiled.Rows, n.compileAll(nil, append(slices.Clip(row), number)))
	}
	return compiled
}

func (n *values) describe() *Operator { return &Operator{Name: "values", Reason: "it reads no table"} }
