package plan

import (
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// piece has its triggers as its inputs.
type piece struct {
	indexed
	rel *logical.Piece
}

func (s scope) lowerPiece(r *logical.Piece) node {
	n := &piece{indexed{base{scope: s}}, r}
	n.rows = rows{columns: r.Parts().Adds, identity: identity{{{Column: r.Position}}}, neverAllNull: true, size: filtered}
	if s.Varies(r.Args...) {
		n.size, n.personal = sought, true
	}
	for _, trigger := range r.Triggers {
		n.inputs = append(n.inputs, s.lower(trigger, logical.SetOf(r.Watched...)))
	}
	return n
}

func (n *piece) exprs() []*expr.Expr { return n.rel.Args }

func (n *piece) compile(c *compiler, inputs []op.Node) op.Node {
	r := n.rel
	return &op.Piece{
		SQL: r.SQL, Args: n.compileAll(nil, r.Args), Width: len(r.Columns), Triggers: inputs, Guarded: r.Guarded,
		Paths: loopPaths(&n.base), Rank: c.rank,
	}
}

func (n *piece) describe() *Operator {
	o := &Operator{Name: "rerun", Detail: n.rel.SQL, State: "its rows"}
	o.rerun(WhyRerun(n.rel.Gap))
	return o
}

// WhyRerun gives the reason for which SQLite reruns something.
func WhyRerun(gap sqlexpr.Unsupported) string {
	reason := "there is no delta rule for " + gap.What
	if gap.Hint != "" {
		reason += "; to avoid it, " + gap.Hint
	}
	return reason
}
