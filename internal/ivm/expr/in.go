package expr

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
)

// longList is the length above which a list of constants and parameters is searched, not scanned.
const longList = 8

// inList is the right side of an IN.
type inList struct {
	ordering
	items []Func
}

// set is an inList evaluated, converted and sorted, so a NULL comes first.
type set value.Row

// paramSet caches a set together with the query parameters for which it was evaluated.
type paramSet struct {
	params *value.Value
	set    set
}

func (c compiler) in(e *Expr) Func {
	x, items := c.compile(e.Args[0]), e.Args[1:]
	list := &inList{ordering{e.Affinity, e.Collation}, c.compileAll(items)}
	all := func(ok func(*Expr) bool) bool {
		return !slices.ContainsFunc(items, func(item *Expr) bool { return !ok(item) })
	}
	switch {
	case len(items) > longList && all(func(item *Expr) bool { return item.Op == Const }):
		s := list.sort(nil)
		return func(env *Env, row value.Row) value.Value { return list.search(s, x(env, row)) }
	case len(items) > longList && all(func(item *Expr) bool { return item.Op == Const || item.Op == Param }):
		return func(env *Env, row value.Row) value.Value { return list.search(list.cached(env), x(env, row)) }
	}
	// SQLite evaluates the whole of a list that it indexes, and stops at a match in any other.
	indexed := len(items) > 2 && all(func(item *Expr) bool { return !contains(item, isColumn) })
	eager := indexed && contains(e, mayFail)
	return func(env *Env, row value.Row) value.Value { return list.scan(env, row, x(env, row), eager) }
}

func isColumn(e *Expr) bool { return e.Op == Column }

func (l *inList) scan(env *Env, row value.Row, v value.Value, eager bool) value.Value {
	result := value.NewBool(false)
	for i, item := range l.items {
		w := item(env, row)
		if v.IsNull() || w.IsNull() {
			result = null
		} else if l.compare(v, w) == 0 {
			if eager {
				evaluateAll(env, row, l.items[i+1:])
			}
			return value.NewBool(true)
		}
	}
	return result
}

func (l *inList) sort(env *Env) set {
	s := make(set, len(l.items))
	for i, item := range l.items {
		s[i] = l.affinity.Convert(item(env, nil))
	}
	slices.SortFunc(s, l.order)
	return s
}

func (l *inList) order(a, b value.Value) int { return value.Compare(a, b, l.collation) }

// cached keeps the set in the context, since views with other parameters share the compiled list.
func (l *inList) cached(env *Env) set {
	entry := env.sets[l]
	if entry.params != &env.Params[0] {
		entry = paramSet{&env.Params[0], l.sort(env)}
		env.remember(l, entry)
	}
	return entry.set
}

func (c *Context) remember(l *inList, entry paramSet) {
	if c.sets == nil {
		c.sets = map[*inList]paramSet{}
	}
	c.sets[l] = entry
}

func (l *inList) search(s set, v value.Value) value.Value {
	if v.IsNull() {
		return null
	}
	_, found := slices.BinarySearchFunc(s, l.affinity.Convert(v), l.order)
	if !found && s[0].IsNull() {
		return null
	}
	return value.NewBool(found)
}
