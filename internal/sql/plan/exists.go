package plan

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// child is an EXISTS subquery with its correlation pulled out into a link.
type child struct {
	link
	name   string
	input  logical.Rel
	filter []*expr.Expr
	stream *stream
}

// decorrelate returns the child for an EXISTS, or nil.
func (p *planner) decorrelate(id expr.ColumnID) *child {
	if sub := p.Get(id).Subquery; sub != nil && sub.Value == nil {
		return p.childOf(id, sub.Input)
	}
	return nil
}

// childOf returns nil unless all that a subquery reads of the enclosing row is in the WHERE of input.
func (p *planner) childOf(id expr.ColumnID, input logical.Rel) *child {
	sub := p.Get(id).Subquery
	if sub.Names != nil || p.isOuter(id) {
		return nil
	}
	parent := p.needs(wants{}, columnExprs(sub.Free)).set
	c := &child{name: p.Get(id).Name, input: input}
	var predicates []*expr.Expr
	for filter, ok := c.input.(*logical.Filter); ok; filter, ok = c.input.(*logical.Filter) {
		c.input, predicates = filter.Input, slices.Concat(expr.Conjuncts(filter.Predicate), predicates)
	}
	if p.touches(parent, logical.Exprs(c.input)...) {
		return nil
	}
	var correlated, leftOver []*expr.Expr
	correlated, c.filter = partition(predicates, func(e *expr.Expr) bool { return p.touches(parent, e) })
	own := logical.Produces(c.input)
	if c.link, leftOver = p.link([2]set{parent, own}, correlated); len(leftOver) > 0 {
		return nil
	}
	c.filter = append(c.filter, p.oneSided(own, correlated)...)
	return c
}

// tester plans one Exists operator.
type tester struct {
	*planner
	parent   *stream
	info     *Operator
	children []*child
	plain    map[*op.Test]*expr.Expr
}

func (p *planner) newTester(parent *stream, detail string) *tester {
	info := &Operator{Name: "exists", Detail: detail, Reason: "a parent probes its children, and a child whose matches cross zero looks up its parents"}
	return &tester{planner: p, parent: parent, info: info, plain: map[*op.Test]*expr.Expr{}}
}

// existsMarks adds an EXISTS to s as a column, or returns nil if it has to be opened for each row. The same operator
// adds those of some later subqueries that read no other, unless that would bring a parameter into what views can share.
func (p *planner) existsMarks(s *stream, first expr.ColumnID, later []expr.ColumnID) *stream {
	t, all := p.newTester(s, ""), &op.Test{Op: op.TestAnd}
	var marks []expr.ColumnID
	add := func(id expr.ColumnID) {
		if test := t.test(expr.NewColumn(id)); test.Op == op.TestChild {
			all.Args, marks = append(all.Args, test), append(marks, id)
		}
	}
	if add(first); marks == nil {
		return nil
	}
	ready := func(id expr.ColumnID) bool { return p.ready(s, expr.NewAnd(columnExprs(p.Get(id).Subquery.Free)...)) }
	if varies := p.varies(expr.NewColumn(first)); ready(first) {
		for _, id := range later {
			if p.Get(id).Subquery.Value == nil && ready(id) && p.varies(expr.NewColumn(id)) == varies {
				add(id)
			}
		}
	}
	t.info.Detail = p.formatAll(columnExprs(marks))
	return t.stream(all, marks...)
}

// existsFilter applies those predicates that have an EXISTS under AND, OR and NOT, and returns the rest.
func (p *planner) existsFilter(s *stream, predicates []*expr.Expr) (*stream, []*expr.Expr) {
	own, rest := partition(predicates, func(e *expr.Expr) bool {
		trial := p.newTester(s, "")
		trial.test(truth(e))
		return len(trial.children) > 0
	})
	if len(own) == 0 {
		return s, rest
	}
	all := truth(expr.NewAnd(own...))
	t := p.newTester(s, p.Format(all))
	return t.stream(t.test(all)), rest
}

// truth returns an expression that is true when e is, though it may be false where e is NULL.
// That drops the part of an IN that only tells those two apart.
func truth(e *expr.Expr) *expr.Expr {
	if e.Op != expr.And && e.Op != expr.Or {
		return e
	}
	simpler := &expr.Expr{Op: e.Op}
	for _, arg := range e.Args {
		if neverTrue := arg.Op == expr.And && expr.Equal(arg.Args[0], expr.NewConst(value.Value{})); e.Op == expr.And || !neverTrue || len(simpler.Args) == 0 {
			simpler.Args = append(simpler.Args, truth(arg))
		}
	}
	if len(simpler.Args) == 1 {
		return simpler.Args[0]
	}
	return simpler
}

func (t *tester) test(e *expr.Expr) *op.Test {
	switch {
	case t.ready(t.parent, e):
	case e.Op == expr.Column:
		c := t.decorrelate(e.Column)
		// With no key a child would rescan its parents, so few parents are better off each with its own subquery.
		if c != nil && (c.keyed() || len(c.residual) == 0 || t.parent.size > bounded) {
			t.children = append(t.children, c)
			return &op.Test{Op: op.TestChild, Child: len(t.children) - 1}
		}
	case e.Op == expr.Not:
		return &op.Test{Op: op.TestNot, Args: []*op.Test{t.test(e.Args[0])}}
	case e.Op == expr.And || e.Op == expr.Or:
		test := &op.Test{Op: op.TestAnd}
		if e.Op == expr.Or {
			test.Op = op.TestOr
		}
		cheap, probing := partition(e.Args, func(arg *expr.Expr) bool { return t.ready(t.parent, arg) })
		for _, arg := range slices.Concat(cheap, probing) {
			test.Args = append(test.Args, t.test(arg))
		}
		return test
	}
	test := &op.Test{Op: op.TestPlain}
	t.plain[test] = e
	return test
}

func (t *tester) eachPlain(test *op.Test, visit func(*op.Test)) {
	if test.Op == op.TestPlain {
		visit(test)
	}
	for _, arg := range test.Args {
		t.eachPlain(arg, visit)
	}
}

// stream makes the operator: a filter, or with marks, one that adds those columns.
func (t *tester) stream(test *op.Test, marks ...expr.ColumnID) *stream {
	t.prepareParent(test)
	parent := t.parent
	t.eachPlain(test, func(test *op.Test) { test.Plain = t.compile(parent.columns, t.info, t.plain[test]) })

	node := &op.Exists{Identity: parent.columns.order(parent.identity(nil)), Test: test, Mark: len(marks) > 0}
	s := over(parent, t.info, func(inputs []op.Node, rank int) op.Node {
		if node.Input, node.Rank = inputs[0], rank; node.Mark {
			op.LeaveRoom(node.Input, len(parent.columns)+len(marks))
		}
		for i := range node.Children {
			node.Children[i].Input = inputs[1+i]
		}
		node.Demands = finishDemands(t.demands(test, !node.Mark), t.info, rank)
		return node
	}, marks...)
	for _, c := range t.children {
		node.Children = append(node.Children, t.child(c))
		s.inputs, s.repeats = append(s.inputs, c.stream), s.repeats+c.stream.repeats+1
	}
	if len(t.children) > op.FewBatches { // their changes wait for one another
		s.repeats, s.wide = parent.repeats+1, true
	}
	if !node.Mark {
		s.personal = s.personal || t.personal(test)
		if s.size = min(s.size, narrowed); parent.size > bounded {
			node.Branches, _ = t.branches(test)
		}
	}
	if len(node.Branches) > 0 {
		s.size = min(s.size, max(t.sizeOf(test), narrow))
		t.info.Reason += "; a fetch takes turns between parent first and flipped"
	}
	s.commit = func(a access) *op.Path {
		via := parent.path(a)
		path := &op.Path{Via: []*op.Path{via}, Unindexed: via.Unindexed || len(node.Branches) > 0} // a flipped fetch reads all the children
		if len(a.match) == 0 && !a.partial {
			path.Order = parent.columns.order(a.order)
		}
		return path
	}
	return s
}

// prepareParent gives the parent the columns that the test and the links read.
func (t *tester) prepareParent(test *op.Test) {
	t.eachPlain(test, func(test *op.Test) { t.parent = t.provide(t.parent, []*expr.Expr{t.plain[test]}, nil) })
	for _, c := range t.children { // all the subqueries before any key, so that one operator holds the rows for them
		t.parent = t.provide(t.parent, slices.Concat(c.subqueries[0], c.columns(0)), nil)
	}
	for _, c := range t.children {
		t.parent = t.prepare(t.parent, &c.link, 0)
	}
	if slices.ContainsFunc(t.children, func(c *child) bool { return c.arranges(t.parent, 0) }) {
		t.parent = t.slimmest(t.parent)
	}
	t.parent = t.probed(t.parent)
}

// plan plans the child's rows, with the columns that more reads.
func (c *child) plan(p *planner, more ...*expr.Expr) {
	defer p.enter(c.input)()
	r := c.input
	if len(c.filter) > 0 {
		r = &logical.Filter{Input: r, Predicate: expr.NewAnd(c.filter...)}
	}
	c.stream = p.prepare(p.build(r, nil, p.needs(wants{}, c.exprs(), more)), &c.link, 1)
}

// personal reports whether a row can pass the test only by matching a personal child.
func (t *tester) personal(test *op.Test) bool {
	if test.Op == op.TestChild {
		return t.children[test.Child].keyed() && t.children[test.Child].stream.personal
	}
	return test.Op == op.TestAnd && slices.ContainsFunc(test.Args, t.personal)
}

func (t *tester) child(c *child) op.Child {
	c.plan(t.planner)
	switch link := t.formatLink(&c.link); {
	case link == "": // every parent asks the same, so hold one witness
		c.stream = t.first(c.stream, nil)
	case !c.keyed():
		t.info.Reason = "no equality ties a child to its parents, so a changed child may be tested against every parent"
		fallthrough
	default:
		t.info.addDetail(strings.Replace(link, "ON", c.name+" ON", 1))
	}
	c.stream = t.probed(c.stream)
	return op.Child{
		Rows: t.probe(&c.link, 0, t.parent, c.stream), Parents: t.probe(&c.link, 1, c.stream, t.parent),
		Residual: t.compileTest(slices.Concat(t.parent.columns, c.stream.columns), t.info, c.residual...),
	}
}
