package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// exists has the parents as its first input, and then one for each child.
type exists struct {
	forwarding
	rel  *logical.Exists
	test *test

	// These are set by planFetches.
	children []op.Child // with only their probes
	branches []flippedBranch

	filters dynamicFilters // set by planRouting
}

// test is an op.Test before it is compiled.
type test struct {
	op    op.TestOp
	args  []*test
	plain *expr.Expr
	child int
}

func (s scope) lowerExists(r *logical.Exists, reads logical.Set) node {
	n := &exists{forwarding: forwarding{over(s.lower(r.Input, reads))}, rel: r}
	for _, child := range r.Children {
		own := slices.Concat(child.Condition.Residual, logical.KeyExprs(child.Condition.Columns(1)))
		n.inputs = append(n.inputs, s.lower(child.Input, s.needing(logical.Set{}, own...)))
	}
	if r.Test == nil {
		n.test = &test{op: op.TestAnd}
		for i, child := range r.Children {
			n.columns = append(n.columns, child.Column)
			n.test.args = append(n.test.args, &test{op: op.TestChild, child: i})
		}
		return n
	}
	n.test = n.newTest(r.Test, logical.SetOf(r.Parts().Adds...))
	n.personal = n.personal || n.picksRows(n.test)
	n.size = min(n.size, filtered)
	if len(n.findBranches()) > 0 {
		n.size = min(n.size, max(n.sizeOf(n.test), sought))
	}
	return n
}

// newTest takes e apart as far as it reads the columns of children.
func (n *exists) newTest(e *expr.Expr, children logical.Set) *test {
	switch {
	case !slices.ContainsFunc(n.Read([]*expr.Expr{e}, nil), children.Has):
		return &test{op: op.TestPlain, plain: e}
	case e.Op == expr.Column:
		return &test{op: op.TestChild, child: slices.IndexFunc(n.rel.Children, func(c logical.Child) bool { return c.Column == e.Column })}
	}
	t := &test{op: map[expr.Op]op.TestOp{expr.And: op.TestAnd, expr.Or: op.TestOr, expr.Not: op.TestNot}[e.Op]}
	for _, arg := range e.Args {
		t.args = append(t.args, n.newTest(arg, children))
	}
	return t
}

func (n *exists) child(i int) *base                  { return n.input(1 + i) }
func (n *exists) condition(i int) *logical.Condition { return &n.rel.Children[i].Condition }

// picksRows reports whether a row can pass a test only by matching a personal child.
func (n *exists) picksRows(t *test) bool {
	if t.op == op.TestChild {
		return n.condition(t.child).Keyed() && n.child(t.child).personal
	}
	return t.op == op.TestAnd && slices.ContainsFunc(t.args, n.picksRows)
}

func (n *exists) exprs() []*expr.Expr { return n.rel.Parts().Exprs }

func (n *exists) planFetches(p *pathPlanner) {
	n.children = make([]op.Child, len(n.rel.Children))
	for i := range n.children {
		n.children[i].Rows = p.probe(n.condition(i), 0, n.input(0), &n.inputs[1+i])
		n.children[i].Parents = p.probe(n.condition(i), 1, n.child(i), &n.inputs[0])
	}
	n.branches = n.findBranches()
	for i, b := range n.branches {
		n.branches[i].path = p.pathFor(&n.inputs[0], access{match: b.match})
	}
}

func (n *exists) answers(a access) quality {
	q := answers(n.inputs[0], a)
	if q != impossible && q != seeking && len(a.order) > 0 && n.merges(a, n.findBranches()) {
		return seeking
	}
	return q
}

func (n *exists) path(p *pathPlanner, a access) *op.Path {
	via := p.pathFor(&n.inputs[0], a)
	path := &op.Path{Via: []*op.Path{via}, Unindexed: via.Unindexed || len(n.branches) > 0} // a flipped fetch reads all the children
	if len(a.match) == 0 && logical.Covers(a.order, n.identity.keys()...) {
		path.Order, path.Sorts = n.positions(a.order), answers(n.inputs[0], a) == scanning
	}
	if n.merges(a, n.branches) {
		for _, b := range n.branches {
			path.Via = append(path.Via, p.pathFor(&n.inputs[0], access{b.match, a.order}))
		}
	}
	return path
}

func (n *exists) compile(c *compiler, inputs []op.Node) op.Node {
	parents := n.input(0)
	compiled := &op.Exists{
		Input:    inputs[0],
		Identity: parents.identityOrder(),
		Test:     n.compileTestTree(n.test),
		Children: slices.Clone(n.children),
		Mark:     n.rel.Test == nil,
		Whole:    selectAll(n),
		Filters:  n.filters.compile(c),
	}
	for i := range compiled.Children {
		compiled.Children[i].Input = inputs[1+i]
		compiled.Children[i].Residual = n.compileTest(slices.Concat(parents.columns, n.child(i).columns), n.condition(i).Residual...)
	}
	for _, b := range n.branches {
		held := b.child >= 0 && n.inputs[1+b.child].streamed() == nil && !fromTables(n.inputs[1+b.child])
		compiled.Branches = append(compiled.Branches, op.Branch{Child: b.child, Path: b.path, Key: n.compileAll(nil, b.key), Held: held})
	}
	return compiled
}

func (n *exists) compileTestTree(t *test) *op.Test {
	compiled := &op.Test{Op: t.op, Plain: n.compileExpr(n.input(0).columns, t.plain), Child: t.child}
	for _, arg := range t.args {
		compiled.Args = append(compiled.Args, n.compileTestTree(arg))
	}
	return compiled
}

func (n *exists) describe() *Operator {
	o := &Operator{
		Name:   "exists",
		Detail: n.FormatAll(logical.ColumnExprs(n.rel.Parts().Adds)),
		Reason: "a parent probes its children, and a child whose matches cross zero looks up its parents",
		State:  n.filters.describe(),
	}
	if n.rel.Test != nil {
		o.Detail = n.Format(n.rel.Test)
	}
	for _, child := range n.rel.Children {
		if child.Condition.Empty() {
			continue
		}
		o.addDetail(n.Get(child.Column).Name + " " + child.Condition.Clause(n.Columns))
		if !child.Condition.Keyed() {
			o.Reason = "no equality ties a child to its parents, so a changed child may be tested against every parent"
		}
	}
	if len(n.branches) > 0 {
		o.Reason += "; a fetch takes turns between parent first and flipped"
	}
	return o
}
