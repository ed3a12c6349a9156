package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Union is the rows of all its inputs, which have one layout and end with a BranchKey.
// It has no state, and answers no request for an order.
type Union struct {
	Inputs []Node
}

type union struct {
	inputs []Operator
}

// Open implements Node. The inputs push straight to the union's receiver.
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

func (u *union) measure(m *footprint.Meter) {
	footprint.Of(m, u)
	measureAll(m, u.inputs)
}

// BranchKey returns the column that identifies the rows of one input of a Union. It is a BLOB that sorts by the input's
// number, and then in a total order of its rows. nested says which terms of that order are branch keys themselves.
func BranchKey(number int, order value.Order, nested []bool) expr.Func {
	return func(_ *expr.Env, row value.Row) value.Value {
		var buf [64]byte
		key := value.Term{}.AppendKey(buf[:0], value.NewInt(int64(number)))
		for i, term := range order {
			if nested[i] {
				key = term.AppendNestedKey(key, row[term.Column])
			} else {
				key = term.AppendKey(key, row[term.Column])
			}
		}
		return value.NewBlob(string(key))
	}
}
