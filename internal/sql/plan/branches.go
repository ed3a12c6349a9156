package plan

import (
	"cmp"
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// flippedBranch is a cheap way to find some of the parents that pass an exists: by the keys of a child's rows,
// or, if child is negative, by a constant key.
type flippedBranch struct {
	child int
	match []logical.Key
	key   []*expr.Expr
	path  *op.Path
}

// findBranches returns ways that together find all the parents that pass, or nil if there are none or they would not pay.
func (n *exists) findBranches() []flippedBranch {
	if n.rel.Test == nil || n.input(0).size <= bounded {
		return nil
	}
	return n.branchesOf(n.test)
}

func (n *exists) branchesOf(t *test) (branches []flippedBranch) {
	switch t.op {
	case op.TestChild:
		// A race limits each turn by the rows that it reads. It could not stop SQLite in a long search that yields none.
		child := n.inputs[1+t.child]
		childSeeks := (child.common().size != filtered || !fromTables(child)) && answers(child, access{}) == seeking
		if keys := n.condition(t.child).Keys[0]; len(keys) > 0 && childSeeks && answers(n.inputs[0], access{match: keys}) == seeking {
			return []flippedBranch{{child: t.child, match: keys}}
		}
	case op.TestPlain:
		for _, e := range expr.Conjuncts(t.plain) {
			key, constant, ok := n.Fixes(e)
			if match := []logical.Key{key}; ok && answers(n.inputs[0], access{match: match}) == seeking {
				return []flippedBranch{{child: -1, match: match, key: []*expr.Expr{constant}}}
			}
		}
	case op.TestAnd: // any one operand will do
		bySize := func(a, b *test) int { return cmp.Compare(n.sizeOf(a), n.sizeOf(b)) }
		for _, arg := range slices.SortedStableFunc(slices.Values(t.args), bySize) {
			if branches = n.branchesOf(arg); branches != nil {
				return branches
			}
		}
	case op.TestOr:
		for _, arg := range t.args {
			own := n.branchesOf(arg)
			if own == nil {
				return nil
			}
			branches = append(branches, own...)
		}
	}
	return branches
}

// sizeOf guesses how many parents pass a test.
func (n *exists) sizeOf(t *test) size {
	switch t.op {
	case op.TestChild:
		return n.child(t.child).size
	case op.TestOr:
		largest := single
		for _, arg := range t.args {
			largest = max(largest, n.sizeOf(arg))
		}
		return largest
	case op.TestAnd:
		least := filtered
		for _, arg := range t.args {
			least = min(least, n.sizeOf(arg))
		}
		return least
	case op.TestPlain:
		if n.branchesOf(t) != nil {
			return sought
		}
	}
	return filtered
}
