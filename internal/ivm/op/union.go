package op

import (
	"github.com/freshet/freshet/internal/data/value"
)

// Union is the rows of all its inputs, which share a layout and no identity.
// It has no state, and answers no request for an order.
type Union struct {
	Inputs []Node
}

type union struct {
	inputs []Operator
}

// Open implements Node.
func (n *Union) Open(s *Scope, out Edge) Operator {
	u := &union{make([]Operator, len(n.Inputs))}
	for i, input := range n.Inputs {
		u.inputs[i] = input.Open(s, out)
	}
	return u
}

func (u *union) Fetch(req Request, yield func(value.Row) bool) {
	path, more := req.Path, true
	for i := 0; i < len(u.inputs) && more; i++ {
		if path != nil {
			req.Path = path.Via[i]
		}
		u.inputs[i].Fetch(req, func(row value.Row) bool {
			more = yield(row)
			return more
		})
	}
}

func (u *union) Close() {
	for _, input := range u.inputs {
		input.Close()
	}
}
