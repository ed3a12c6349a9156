package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// take applies a limit to s, which holds the rows of the limit's input.
func (p *planner) take(s *stream, r *logical.Limit) *stream {
	s = p.provide(s, nil, logical.KeyExprs(r.Order))
	arranged := s.lacks(access{order: s.total(r.Order)})
	if arranged {
		s = p.slimmest(s)
	}
	s = p.merged(s)
	order := s.total(r.Order)
	info := &Operator{
		Name: "take", Detail: p.formatLimit(r),
		Reason: "a change beyond the window costs one comparison, and a gap is refilled from the last row",
		State:  "the window, and a few rows after it",
	}
	if r.Offset != nil {
		info.State = "the skipped rows, " + info.State
	}
	node := p.takeNode(s, r, order, info)
	if s.size != single {
		node.Path = p.pathFor(s, access{order: order})
	}
	scanners := s.scanners()
	node.Borrows = len(scanners) == 1 && scanners[0].table.InMemory && len(s.columns) == len(scanners[0].columns)

	taken := &stream{shape: s.shape, inputs: []*stream{s}, info: info, node: func(inputs []op.Node, _ int) op.Node {
		node.Input = inputs[0]
		return node
	}}
	taken.identity, taken.size = fixedIdentity(s.identity(r.Order)), min(s.size, bounded)
	if isOne(r.Count) {
		taken.size = single
	}
	if !arranged { // its input had to keep the identity that an index sorts by
		return p.held(taken)
	}
	return taken
}

// takeNode returns a limit on s, in a total order, with no path yet.
func (p *planner) takeNode(s *stream, r *logical.Limit, order []logical.Key, info *Operator) *op.Take {
	return &op.Take{Order: s.columns.order(order), Limit: p.compile(nil, info, r.Count), Offset: p.compile(nil, info, r.Offset)}
}

func (p *planner) formatLimit(r *logical.Limit) string {
	text := "LIMIT " + p.Format(r.Count)
	if r.Early {
		text = "LIMIT as many as the take above may need"
	}
	if r.Offset != nil {
		text += " OFFSET " + p.Format(r.Offset)
	}
	if len(r.Order) > 0 {
		text = "ORDER BY " + p.formatKeys(r.Order) + " " + text
	}
	return text
}

var one = expr.NewConst(value.NewInt(1))

func isOne(e *expr.Expr) bool { return expr.Equal(e, one) }

// first returns the first row of s, if it has one.
func (p *planner) first(s *stream, order []logical.Key) *stream {
	if s.size == single {
		return s
	}
	return p.take(s, &logical.Limit{Order: order, Count: one})
}

func (p *planner) values(r *logical.Values) *stream {
	number := p.Add(logical.Column{Name: "row"})
	info := &Operator{Name: "values", Reason: "it reads no table"}
	node := &op.Values{}
	for i, row := range r.Rows {
		node.Rows = append(node.Rows, p.compileAll(nil, info, append(slices.Clip(row), expr.NewConst(value.NewInt(int64(i))))))
	}
	s := &stream{
		shape: shape{columns: append(slices.Clone(r.Columns), number), identity: fixedIdentity([]logical.Key{{Column: number}}), size: bounded},
		info:  info, node: func([]op.Node, int) op.Node { return node },
	}
	if len(r.Rows) == 1 {
		s.identity, s.size = fixedIdentity(nil), single
	}
	return s
}
