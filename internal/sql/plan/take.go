package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// take is a limit. It fetches from its input in a total order.
type take struct {
	base
	limit *logical.Limit

	// These are set by planFetches. There is no path if the input has at most one row.
	order   []logical.Key
	ordered *op.Path

	target *scan // set by planRouting; may be nil
}

func newTake(input node, limit *logical.Limit) *take {
	n := &take{base: over(input), limit: limit}
	n.size = min(n.size, bounded)
	if limit.Given != nil {
		n.inputs = append(n.inputs, n.lower(limit.Given, logical.SetOf(limit.GivenColumns...)))
	}
	if limit.KeepsOne() {
		n.size = single
	}
	return n
}

func (n *take) exprs() []*expr.Expr { return []*expr.Expr{n.limit.Count, n.limit.Offset} }

func (n *take) planFetches(p *pathPlanner) {
	input := &n.inputs[0]
	n.order = n.totalOrder(n.limit.Order)
	if n.input(0).size == single {
		return
	}
	if n.limit.AnyTie {
		n.order, _ = bestTotalOrder(*input, n.limit.Order)
	}
	if answers(*input, access{order: n.order}) == impossible {
		if sorted := newSortTies(*input, n.limit.Order, n.order); sorted != nil {
			p.insert(input, sorted)
		} else if fromTables(*input) {
			p.insert(input, &sorter{over(*input), n.order})
		}
	}
	n.ordered = p.pathFor(input, access{order: n.order})
}

// bestTotalOrder settles the ties of an order in whichever way a node serves best. That is usually by the sorted table's identity.
func bestTotalOrder(n node, order []logical.Key) (best []logical.Key, q quality) {
	b := n.common()
	best = b.totalOrder(order)
	q = answers(n, access{order: best})
	for first := 0; first < len(b.identity) && q != seeking; first++ {
		total := logical.TotalOrder(order, tieBreakFrom(n, order, first))
		if own := answers(n, access{order: total}); own > q {
			best, q = total, own
		}
	}
	return best, q
}

// tieBreakFrom returns the keys of a node's identity, starting with one part of it. Each next part is the one that the
// node serves best after those before, which for a chain of joins is the order in which it finds its tables.
func tieBreakFrom(n node, order []logical.Key, first int) (keys []logical.Key) {
	b := n.common()
	rest, next := slices.Clone(b.identity), first
	for len(rest) > 0 {
		b.CheckTime()
		keys = append(keys, rest[next]...)
		rest = slices.Delete(rest, next, next+1)
		best := impossible
		for i := 0; i < len(rest) && best != seeking; i++ {
			if q := answers(n, access{order: logical.TotalOrder(order, slices.Concat(keys, rest[i]))}); q > best {
				next, best = i, q
			}
		}
		if best == impossible {
			break
		}
	}
	return append(keys, rest.keys()...)
}

// fansOut reports whether one change can become many on its way to n.
func fansOut(n node) bool {
	switch n.(type) {
	case *join, *exists:
		return true
	case *scan:
		return false
	}
	return slices.ContainsFunc(n.common().inputs, fansOut)
}

func (n *take) compile(c *compiler, inputs []op.Node) op.Node {
	input, compiled := n.inputs[0], n.compileLimit(n.limit, n.order, n.ordered)
	compiled.Input, compiled.Target, compiled.Tight, compiled.Rank = inputs[0], c.scans[n.target], c.Tight, c.rank
	if n.ordered != nil {
		compiled.Scans = answers(input, access{order: n.order}) == scanning
		compiled.Rereads = fansOut(input) && workingsIn(input) == nil
		if table, ok := input.(*scan); !ok || !table.leafTests() {
			compiled.Select = selectFirst(input, n.order)
		}
	}
	if len(inputs) > 1 {
		compiled.Rereads, compiled.Given = true, &op.Given{Input: inputs[1], First: n.Params}
		for _, id := range n.limit.GivenColumns {
			compiled.Given.Columns = append(compiled.Given.Columns, slices.Index(n.input(1).columns, id))
		}
	}
	scans := streamedScans(n.inputs[0])
	compiled.Borrows = len(scans) == 1 && scans[0].lookup.Table.InMemory && slices.Equal(n.columns, scans[0].columns)
	return compiled
}

// compileLimit returns a limit on the node's rows, with no input.
func (b *base) compileLimit(limit *logical.Limit, total []logical.Key, path *op.Path) *op.Take {
	return &op.Take{Order: b.positions(total), Path: path, Limit: b.compileExpr(nil, limit.Count), Offset: b.compileExpr(nil, limit.Offset)}
}

func (n *take) describe() *Operator {
	o := &Operator{
		Name:   "take",
		Detail: n.limit.Clause(n.Columns),
		Reason: "a change beyond the page costs one comparison, and a gap is refilled from the last row",
		State:  "the page, and a few rows after it",
	}
	if n.limit.Offset != nil {
		o.State = "the skipped rows, " + o.State
	}
	return o
}
