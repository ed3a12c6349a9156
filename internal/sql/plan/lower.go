package plan

import (
	"fmt"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/sql/rewrite"
)

func lowerQuery(s logical.Scope, root *logical.Output) *result {
	top := scope{Scope: s, once: !s.Varies(logical.Exprs(root)...)}
	input := top.lower(root.Input, top.needing(logical.Set{}, root.Parts().Reads()...))
	return &result{over(top.guarded(input)), root}
}

// lower makes the physical tree for r. Its rows have those of r's columns that are in need, their identity, and perhaps more.
func (s scope) lower(r logical.Rel, need logical.Set) node {
	s.CheckTime()
	// reads is what the inputs must have, for r itself and for those above it.
	reads := s.needing(need, r.Parts().Reads()...)
	switch r := r.(type) {
	case *logical.Scan:
		return s.lowerScan(r, nil, need)
	case *logical.Shared:
		return s.lowerShared(r, nil, need)
	case *logical.Filter:
		return s.lowerFilter(r, reads)
	case *logical.Values:
		return s.lowerValues(r)
	case *logical.Compute:
		return newProject(s.lower(r.Input, reads), need, r.Columns, r.Exprs)
	case *logical.Join:
		return s.lowerJoin(r, need, reads)
	case *logical.Exists:
		return s.lowerExists(r, reads)
	case *logical.GroupJoin:
		return s.lowerGroupJoin(r, need)
	case *logical.Apply:
		return s.lowerApply(r, reads)
	case *logical.Group:
		return s.lowerGroup(r)
	case *logical.Window:
		return s.lowerWindow(r, reads)
	case *logical.SortedWindow:
		return s.lowerSortedWindow(r, reads)
	case *logical.Unnest:
		return s.lowerUnnest(r, need, reads)
	case *logical.Clock:
		return s.lowerClock(r)
	case *rewrite.Crossing:
		return s.lowerCrossing(r, need, reads)
	case *logical.Piece:
		return s.lowerPiece(r)
	case *logical.Virtual:
		return s.lowerSearch(r, need)
	case *logical.Limit:
		return s.lowerLimit(r, need, reads)
	case *logical.Dedupe:
		return s.lowerDedupe(r, need)
	case *logical.Recursion:
		return s.lowerRecursion(r, need)
	case *logical.Working:
		return s.lowerWorking(r)
	case *logical.Union:
		return s.lowerUnion(r)
	}
	panic(fmt.Sprintf("there is no physical operator for %T", r))
}

// needing returns need with the columns that exprs name.
func (s scope) needing(need logical.Set, exprs ...*expr.Expr) logical.Set {
	return need.With(s.Read(exprs, nil)...)
}
