package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

type dedupe struct {
	base
	key   []logical.Key
	keep  []int
	byKey *op.Path // set by planFetches
}

func (s scope) lowerDedupe(r *logical.Dedupe, need logical.Set) node {
	key := r.Table.Identity()
	own := slices.DeleteFunc(slices.Clone(r.Table.Columns), func(id expr.ColumnID) bool { return !need.Has(id) })
	need = logical.SetOf(own...).With(logical.KeyColumns(key)...)
	s.anyTie = true
	n := &dedupe{base: over(s.lower(r.Input, need)), key: key}
	n.identity, n.neverAllNull = identity{key}, false
	n.keep = n.narrow(need)
	return n
}

func (n *dedupe) streamed() []node { return n.inputs }

func (n *dedupe) planFetches(p *pathPlanner) {
	var match []logical.Key
	for _, k := range n.key {
		match = append(match, logical.Key{Column: k.Column, Collation: k.Collation})
	}
	n.byKey = p.pathFor(&n.inputs[0], access{match: match})
}

func (n *dedupe) answers(a access) quality {
	if len(a.order) > 0 && !logical.Covers(a.order, n.key...) {
		return impossible
	}
	return answers(n.inputs[0], a)
}

func (n *dedupe) path(p *pathPlanner, a access) *op.Path {
	via := p.pathFor(&n.inputs[0], a)
	return &op.Path{Order: n.positions(a.order), Via: []*op.Path{via}, Unindexed: via.Unindexed}
}

func (n *dedupe) compile(_ *compiler, inputs []op.Node) op.Node {
	return &op.Dedupe{Input: inputs[0], Key: n.input(0).positions(n.key), ByKey: n.byKey, Keep: n.keep}
}

func (n *dedupe) describe() *Operator {
	return &Operator{Name: "dedupe", Detail: n.FormatKeys(n.key), Reason: "a changed row looks up whether it has other copies"}
}
