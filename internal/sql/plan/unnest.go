package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/jsonscan"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/logical"
)

type unnest struct {
	forwarding
	rel  *logical.Unnest
	keep []int
	made []jsonscan.Column
	// byOrdinal is nil unless the input has at most one row.
	byOrdinal *op.Path
}

func (s scope) lowerUnnest(r *logical.Unnest, need, reads logical.Set) node {
	if s.Touches(logical.SetOf(r.Parts().Adds...), logical.ColumnExprs(s.Subqueries(r.On...))...) {
		logical.Unsupported("a subquery in the ON of a left join with json_each", "move it to the WHERE")
	}
	input := s.lower(r.Input, reads)
	n := &unnest{forwarding: forwarding{over(input)}, rel: r}
	need = s.needing(need, r.On...)
	n.keep = n.narrow(need)
	for i, id := range r.Columns {
		if need.Has(id) {
			n.made, n.columns = append(n.made, jsonscan.Column(i)), append(n.columns, id)
		}
	}
	ordinal := []logical.Key{{Column: r.Ordinal}}
	n.columns, n.identity = append(n.columns, r.Ordinal), append(slices.Clip(n.identity), ordinal)
	if n.size == single {
		n.size, n.personal, n.byOrdinal = bounded, n.personal || s.Varies(r.Args...), &op.Path{Order: n.positions(ordinal)}
	}
	return n
}

func (n *unnest) exprs() []*expr.Expr { return n.rel.Parts().Exprs }

func (n *unnest) inOwnOrder(a access) bool {
	return n.byOrdinal != nil && len(a.match) == 0 && slices.Equal(a.order, []logical.Key{{Column: n.rel.Ordinal}})
}

func (n *unnest) answers(a access) quality {
	if n.inOwnOrder(a) {
		return seeking
	}
	return n.forwarding.answers(a)
}

func (n *unnest) path(p *pathPlanner, a access) *op.Path {
	if n.inOwnOrder(a) {
		return n.byOrdinal
	}
	return n.forwarding.path(p, a)
}

func (n *unnest) compile(_ *compiler, inputs []op.Node) op.Node {
	r, args := n.rel, n.compileAll(n.input(0).columns, n.rel.Args)
	var distinct *source.RouteTerm
	if by := r.Distinct; by != nil {
		column := slices.Index(n.columns, r.Columns[jsonscan.Value])
		distinct = &source.RouteTerm{Column: column, Affinity: by.Affinity, Collation: by.Collation}
	}
	return &op.Unnest{
		Input:     inputs[0],
		Keep:      n.keep,
		Doc:       args[0],
		Path:      args[1],
		Tree:      r.Tree,
		Columns:   n.made,
		Preserved: r.Preserved,
		On:        n.compileTest(n.columns, r.On...),
		Distinct:  distinct,
		ByOrdinal: n.byOrdinal,
	}
}

func (n *unnest) describe() *Operator {
	return &Operator{Name: "unnest", Detail: n.rel.Describe(n.Columns), Reason: "a changed row costs its own elements"}
}
