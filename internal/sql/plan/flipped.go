package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// branches returns cheap ways to find parents, which together find all that pass the test.
func (t *tester) branches(test *op.Test) (branches []op.Branch, ok bool) {
	switch test.Op {
	case op.TestChild:
		// A scan inside SQLite would escape the budget, so the child must not need one.
		c := t.children[test.Child]
		if parents := (access{match: c.keys[0]}); !parents.empty() && t.parent.answers(parents) == seeking && c.stream.size != narrowed && c.stream.answers(access{}) == seeking {
			return []op.Branch{{Child: test.Child, Path: t.parent.path(parents)}}, true
		}
	case op.TestPlain:
		if a, key, ok := t.equality(t.plain[test]); ok {
			return []op.Branch{{Child: -1, Path: t.parent.path(a), Key: []expr.Func{t.compile(nil, t.info, key)}}}, true
		}
	case op.TestAnd:
		best := slices.Clone(test.Args)
		slices.SortStableFunc(best, func(a, b *op.Test) int { return int(t.sizeOf(a)) - int(t.sizeOf(b)) })
		for _, arg := range best {
			if branches, ok = t.branches(arg); ok {
				return branches, true
			}
		}
	case op.TestOr:
		for _, arg := range test.Args {
			own, ok := t.branches(arg)
			if !ok {
				return nil, false
			}
			branches = append(branches, own...)
		}
		return branches, true
	}
	return nil, false
}

func (t *tester) sizeOf(test *op.Test) size {
	switch test.Op {
	case op.TestChild:
		return t.children[test.Child].stream.size
	case op.TestOr:
		largest := single
		for _, arg := range test.Args {
			largest = max(largest, t.sizeOf(arg))
		}
		return largest
	case op.TestAnd:
		least := narrowed
		for _, arg := range test.Args {
			least = min(least, t.sizeOf(arg))
		}
		return least
	case op.TestPlain:
		if _, _, ok := t.equality(t.plain[test]); ok {
			return narrow
		}
	}
	return narrowed
}

// equality finds an indexed column of the parent that e holds equal to a constant.
func (t *tester) equality(e *expr.Expr) (a access, constant *expr.Expr, ok bool) {
	for _, e := range expr.Conjuncts(e) {
		if key, constant, ok := t.fixes(e); ok && t.parent.columns.has(key.Column) {
			if a = (access{match: []logical.Key{key}}); t.parent.answers(a) == seeking {
				return a, constant, true
			}
		}
	}
	return a, nil, false
}
