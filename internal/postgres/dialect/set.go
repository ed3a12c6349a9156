package dialect

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/postgres/builtin"
	"github.com/freshet/freshet/internal/postgres/types"
)

// A function that returns a set becomes one that returns an array, which json_each takes apart.

func returnsSet(name string) bool {
	return name == "unnest" || slices.ContainsFunc(builtin.Named(name), func(o *builtin.Overload) bool { return o.Columns != nil })
}

// setCall returns the array of a call's rows, and their columns.
func (t *translator) setCall(name string, n *pg.FuncCall, s *scope) (array *expr, columns []types.Field) {
	defer s.level.enter("the arguments of a set-returning function")()
	args, at := t.arguments(n, s), n.Location
	if name == "unnest" {
		return t.unnest(args, at)
	}
	c := t.resolve(name, args, at, false)
	for _, column := range c.Columns {
		columns = append(columns, types.Field{Name: column.Name, Type: c.actual(column.Type)})
	}
	array = derived(c.sql(), types.ArrayOf(last(columns).Type), c.args...)
	if strings.HasSuffix(name, "_text") && c.args[0].respelled {
		t.refuse(at, "%s of json that the query builds (cast it to jsonb first)", name)
	}
	return array, columns
}

func (t *translator) unnest(args []*expr, at int32) (array *expr, columns []types.Field) {
	for i, arg := range args {
		if args[i] = refreshed(arg); args[i].typ == nil || args[i].typ.Kind != types.Array {
			t.fail(at, "unnest takes an array whose type is known: add a cast, as in $1::int[]")
		} else if args[i].typ.Element.Kind == types.Record {
			t.refuse(at, "unnest of an array of records")
		}
		columns = append(columns, types.Field{Type: args[i].typ.Element})
	}
	switch len(args) {
	case 0:
		t.fail(at, "unnest takes an array")
	case 1:
		return args[0], columns
	}
	return derived(callSQL(zip, sqlOf(args)...), args[0].typ, args...), columns
}

// setSource returns the rows in an array. A column with no name gets the one that is given.
func (t *translator) setSource(array *expr, columns []types.Field, name string, place placement) (src *source, ordinal *expr) {
	src, alias := t.elementsOf(array.sql, name, place)
	it := src.items[0]
	for i, c := range columns {
		e := fromElement(alias+".value", c.Type)
		if len(columns) > 1 {
			e = fromElement(cell(alias, i), c.Type)
		}
		e.respelled = array.respelled && c.Type.Kind == types.JSON
		it.add(cmp.Or(c.Name, name), e)
	}
	it.scalar, src.columns = len(columns) == 1, it.columns
	return src, &expr{sql: "(" + alias + ".key + 1)", typ: int8Type, notNull: !place.padded, bits: countBits}
}

func (t *translator) tableFunction(n *pg.RangeFunction, place placement) *source {
	node := n.Functions[0].GetList().Items[0]
	f, at := node.GetFuncCall(), location(node)
	name, _ := resultName(node)
	switch {
	case len(n.Functions) > 1:
		t.refuse(at, "ROWS FROM")
	case n.Coldeflist != nil:
		t.refuse(at, "the function %s with a list of column definitions", name)
	}
	var array *expr
	var columns []types.Field
	if f != nil && returnsSet(t.calledName(f)) {
		array, columns = t.setCall(name, f, place.scope)
	} else {
		e := t.arrayElement(t.expr(node, place.scope))
		array, columns = derived("json_array("+t.toElement(e)+")", types.ArrayOf(e.typ), e), []types.Field{{Type: e.typ}}
	}
	if len(columns) == 1 && n.Alias != nil {
		name = n.Alias.Aliasname
	}
	src, ordinal := t.setSource(array, columns, name, place)
	it := src.items[0]
	if n.Ordinality {
		it.add("ordinality", ordinal)
		it.scalar, src.columns = false, it.columns
	}
	t.rename(it, n.Alias, at)
	return src
}

// setInList translates a set-returning function outside FROM, as if it were the last item of that.
func (t *translator) setInList(name string, n *pg.FuncCall, s *scope) *expr {
	l, at := s.level, n.Location
	if l.noSets != "" {
		t.refuse(at, "a set-returning function in %s", l.noSets)
	}
	siblings := t.parts
	array, columns := t.setCall(name, n, s)
	t.parts = append(slices.Clip(siblings), &expr{parts: t.parts[len(siblings):], ungrouped: l})
	switch {
	case len(columns) > 1:
		t.refuse(at, "%s outside FROM", name)
	case l.set == nil:
		l.set, l.ordinal = t.setSource(array, columns, name, placement{scope: s})
		t.releasable = t.releasable[:len(t.releasable)-1]
	case !strings.HasPrefix(l.set.sql, "json_each("+array.sql+") AS "):
		t.refuse(at, "more than one set-returning function in a select list")
	}
	return t.use(l.set.columns[0], at)
}

// joinSet adds the set-returning function of a select list to its FROM.
func (t *translator) joinSet(q *selection, l *level, grouped, distinct, distinctOn bool) {
	if l.windowed && !grouped || distinctOn {
		t.refuse(q.columns[0].at, "a set-returning function in a select list with a window function or DISTINCT ON")
	}
	q.from = strings.TrimPrefix(q.from+", "+l.set.sql, ", ")
	if q.order != nil && !grouped && !distinct {
		q.order = append(q.order, t.over(sortTerm{}, l.ordinal))
	}
}
