package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/jsonscan"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Unnest is json_each or json_tree: a row for each element of a document in an input row. It has no state, and a change
// costs the elements of its row. A row is the columns of Keep, those of Columns, and the element's ordinal.
//
// It hands each request on to its input, but for one by ByOrdinal.
type Unnest struct {
	Input     Node
	Keep      []int
	Doc, Path expr.Func
	Tree      bool
	Columns   []jsonscan.Column
	// If Preserved is set, an input row none of whose rows passes On, which may be nil, is padded with NULLs.
	Preserved bool
	On        expr.Func
	// Distinct, if set, drops each row that agrees in this term with an earlier one of the same input row.
	Distinct *source.RouteTerm
	// ByOrdinal, if set, is the path for the elements of the input's only row, in their order.
	ByOrdinal *Path
}

type unnest struct {
	unary
	*Unnest
}

// Open implements Node.
func (n *Unnest) Open(s *Scope, out Edge) Operator {
	u := &unnest{unary{scope: s, out: out}, n}
	u.input = n.Input.Open(s, Edge{To: u})
	return u
}

func (u *unnest) measure(m *footprint.Meter) { measureUnary(m, u, &u.unary) }

// expand yields the rows that an input row makes, and reports whether yield wants more.
func (u *unnest) expand(input value.Row, yield func(value.Row) bool) (more bool) {
	s, width := u.scope, len(u.Keep)+len(u.Columns)+1
	var ordinal int64
	matched, more := false, true
	seen := map[string]bool{}
	repeats := func(row value.Row) bool {
		key := string(u.Distinct.AppendKey(nil, row[u.Distinct.Column]))
		known := seen[key]
		seen[key] = true
		return known
	}
	expr.WalkJSON(&s.Env, u.Doc(&s.Env, input), u.Path(&s.Env, input), u.Tree, u.Columns, func(element value.Row) bool {
		row := make(value.Row, width)
		place(row, input, u.Keep)
		copy(row[len(u.Keep):], element)
		row[width-1] = value.NewInt(ordinal)
		ordinal++
		if s.passes(u.On, row) && (u.Distinct == nil || !repeats(row)) {
			matched, more = true, yield(row)
		}
		return more && s.spend()
	})
	if u.Preserved && !matched && s.Err == nil {
		more = yield(widened(pick(input, u.Keep), width))
	}
	return more && s.Err == nil
}

func (u *unnest) Fetch(req Request, yield func(value.Row) bool) {
	var start source.Start
	if req.Path != nil && req.Path == u.ByOrdinal {
		start, req = req.Start, Request{}
	}
	visit := yield
	if start.Values != nil {
		visit = func(row value.Row) bool { return !start.Admits(u.ByOrdinal.Order, row) || yield(row) }
	}
	u.input.Fetch(req, func(row value.Row) bool { return u.expand(row, visit) })
}

// Push pairs the old and the new elements in order, so that those which stay as they were go no further.
func (u *unnest) Push(_ int, changes []change.Change) {
	var (
		out   []change.Change
		forms [2][]value.Row
	)
	for _, c := range changes {
		for side, row := range [...]value.Row{c.Old, c.New} {
			if forms[side] = forms[side][:0]; row != nil {
				u.expand(row, u.scope.collect(&forms[side]))
			}
		}
		for i := range max(len(forms[0]), len(forms[1])) {
			var pair [2]value.Row
			for side, rows := range forms {
				if i < len(rows) {
					pair[side] = rows[i]
					u.scope.charge(len(rows[i]) * valueBytes)
				}
			}
			out = appendChange(out, pair[0], pair[1])
		}
	}
	u.scope.push(u.out, out)
}
