package plan

import (
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// access is a way of fetching rows: by the values of some columns, and in an order.
type access struct {
	match, order []logical.Key
}

func (a access) empty() bool { return len(a.match) == 0 && len(a.order) == 0 }

// quality is how well a node can serve an access.
type quality uint8

const (
	impossible  quality = iota
	scanning            // each fetch reads much that it does not yield
	walking             // an index has the order, but it may have many other rows among those that are wanted
	sortingTies         // an index has the start of the order, and SQLite sorts the rows that tie in that
	seeking
)

// answers is n.answers for any access.
func answers(n node, a access) quality {
	if columns := n.common().columns; !columns.hasAll(a.match) || !columns.hasAll(a.order) {
		return impossible
	}
	return n.answers(a)
}

// askedPath is a path, and the access that it was made for.
type askedPath struct {
	access
	path *op.Path
}

// pathPlanner is one round of planPaths.
type pathPlanner struct {
	// grew means that a node was put into the tree, which may serve other fetches better too.
	grew bool
}

// planPaths has every node plan its fetches, from the leaves up, until a round adds no node.
func planPaths(root node) {
	for p := (pathPlanner{grew: true}); p.grew; {
		p.grew = false
		walk(root, func(n node) {
			n.common().asked = nil
			n.planFetches(&p)
		})
	}
}

// pathFor returns the path for an access to an input. If the input cannot answer it, it is replaced by its materialization.
func (p *pathPlanner) pathFor(input *node, a access) *op.Path {
	if a.empty() {
		return nil
	}
	if answers(*input, a) == impossible {
		p.insert(input, materialize(*input))
	}
	path := (*input).path(p, a)
	b := (*input).common()
	b.asked = append(b.asked, askedPath{a, path})
	return path
}

// insert replaces an input by a node that reads it.
func (p *pathPlanner) insert(input *node, above node) {
	*input = above
	p.grew = true
}

// materialize returns a node that keeps the rows of n, and answers any access. All views share it if they can.
func materialize(n node) node {
	if shareable(n) {
		return n.common().newSharedScan(n, nil)
	}
	return &arrange{indexed{over(n)}}
}

// shareable reports whether n would be opened many times, and would have the same rows each time.
func shareable(n node) bool {
	var exprs []*expr.Expr
	walk(n, func(n node) { exprs = append(exprs, n.exprs()...) })
	return !n.common().once && !n.common().Varies(exprs...) && workingsIn(n) == nil
}

// indexPath returns a path for a scan or an arrangement. Its order starts ascending, so that one index serves both directions.
func indexPath(match, order value.Order) *op.Path {
	path := &op.Path{Match: match, Order: order, Multi: true, Reverse: len(order) > 0 && order[0].Desc}
	if path.Reverse {
		path.Order = order.Reversed()
	}
	return path
}
