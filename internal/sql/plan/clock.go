package plan

import (
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

type clock struct {
	base
	rel *logical.Clock
}

func (s scope) lowerClock(r *logical.Clock) node {
	return &clock{base{scope: s, rows: rows{columns: layout{r.Column}, size: single}}, r}
}

func (n *clock) compile(*compiler, []op.Node) op.Node {
	return &op.Clock{Value: n.compileExpr(layout{n.rel.Now}, n.rel.Expr)}
}

func (n *clock) describe() *Operator {
	return &Operator{Name: "clock", Detail: n.Get(n.rel.Column).Name, Reason: "a tick is an edit of its one row"}
}
