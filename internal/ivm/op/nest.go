package op

import (
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Nest is a Subquery that is opened once for each distinct set of outer values among the input rows.
// Each opening has its own connections, so the router takes a change straight to the ones it concerns.
type Nest struct {
	// Subquery has at most one row. Column holds the value, which is NULL if there is no row,
	// and loses its JSON subtype on the way out.
	Subquery Node
	Column   int
	// Outer gives the subquery's outer values.
	Outer []expr.Func
}

type nesting struct {
	*Nest
	owner *extending
	nests keyed.Set[*nest] // by outer values
	dirty []*nest
}

// nest is one opening of the subquery.
type nest struct {
	parents
	owner *nesting
	key   string
	scope Scope
	root  Operator
}

// HashKey implements keyed.Item.
func (n *nest) HashKey() string { return n.key }

func (n *Nest) open(x *extending) subquery { return &nesting{Nest: n, owner: x} }

func (n *nesting) Close() {
	for one := range n.nests.All() {
		one.root.Close()
	}
}

func (n *nesting) appendKey(dst []byte, row value.Row) []byte {
	for _, f := range n.Outer {
		dst = value.AppendExactKey(dst, f(&n.owner.scope.Env, row))
	}
	return dst
}

func (n *nesting) parentsOf(row value.Row) *parents {
	var buf [64]byte
	key := n.appendKey(buf[:0], row)
	if one := n.nests.Get(key); one != nil {
		return &one.parents
	}
	one := &nest{owner: n, key: string(key), scope: *n.owner.scope}
	one.scope.Outer = n.owner.scope.evaluate(n.Outer, row)
	one.scope.run.hold(one.scope.Outer, len(key))
	one.root = n.Subquery.Open(&one.scope, Edge{To: one})
	one.root.Fetch(Request{}, func(row value.Row) bool {
		one.value = row[n.Column].Plain()
		return false
	})
	n.nests.Put(one)
	return &one.parents
}

func (n *nesting) release(row value.Row) {
	var buf [64]byte
	if one := n.nests.Get(n.appendKey(buf[:0], row)); one != nil && one.empty() {
		one.root.Close()
		n.nests.Delete(one)
	}
}

func (n *nesting) nextChanged() *parents {
	if one := popped(&n.dirty); one != nil {
		return &one.parents
	}
	return nil
}

// Push takes the subquery's changes.
func (n *nest) Push(_ int, changes []change.Change) {
	n.value = value.Value{}
	for _, c := range changes {
		if c.New != nil {
			n.value = c.New[n.owner.Column].Plain()
		}
	}
	n.owner.dirty = append(n.owner.dirty, n)
	n.owner.owner.touch()
}
