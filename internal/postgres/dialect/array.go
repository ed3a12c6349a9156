package dialect

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// toElement returns an expression as a JSON array holds it.
func (t *translator) toElement(e *expr) string {
	switch {
	case e.typ.Kind.IsJSON() || e.typ.Kind == types.Array || e.typ == rowType:
		return "(" + e.sql + " || '')" // which SQLite then quotes, and does not nest
	case e.typ.WrapsElements():
		return callSQL(toElement, e.sql, descriptor(e.typ.Plain()))
	}
	return e.sql
}

// fromElement undoes toElement.
func fromElement(sql string, typ *types.Type) *expr {
	if typ != rowType && typ.WrapsElements() {
		sql = callSQL(ofElement, sql, descriptor(typ.Plain()))
	}
	return &expr{sql: sql, typ: typ}
}

// arrayElement fails unless an array can hold an expression.
func (t *translator) arrayElement(e *expr) *expr {
	if e = t.known(e); e.typ.Kind == types.Array || e.typ == rowType {
		t.refuse(e.at, "making an array of arrays or of rows")
	}
	return e
}

// array translates ARRAY[…]. element is nil unless that is cast.
func (t *translator) array(n *pg.A_ArrayExpr, s *scope, element *types.Type) *expr {
	elements := t.exprs(n.Elements, s)
	switch {
	case element != nil:
		for i, e := range elements {
			if e.typ != nil {
				t.arrayElement(e)
			}
			elements[i] = t.cast(e, element, n.Location)
		}
		elements = t.sameCollation(elements...)
	case len(elements) == 0:
		t.fail(n.Location, "cannot determine type of empty array: add a cast, as in ARRAY[]::int[]")
	default:
		elements = t.unify(elements, "ARRAY")
		element = elements[0].typ
	}
	element = element.Plain().Collated(t.collationOf(elements))
	var cells []string
	var values value.Row
	for _, e := range elements {
		if cells = append(cells, t.toElement(t.arrayElement(e))); e.constant {
			values = append(values, e.value)
		}
	}
	array := derived("json_array("+strings.Join(cells, ", ")+")", types.ArrayOf(element), elements...)
	if len(values) == len(elements) {
		array.constant, array.value = true, element.NewArray(values)
		array.sql = literal(array.value)
	}
	array.elements, array.notNull = elements, true
	return array
}

// listed returns the elements of an array that is a constant or spelled out.
func (t *translator) listed(array *expr) (elements []*expr, ok bool) {
	if array.elements != nil || !array.constant || !array.notNull {
		return array.elements, array.elements != nil
	}
	values, err := array.typ.Element.Elements(array.value)
	t.check(array.at, err)
	for _, v := range values {
		elements = append(elements, newConstant(v, array.typ.Element, array.at))
	}
	return elements, true
}

// elementQuery returns the query of an array's elements.
func (t *translator) elementQuery(array *expr) *selection {
	src, _ := t.setSource(array, []types.Field{{Type: array.typ.Element}}, "element", placement{scope: &scope{level: new(level)}})
	return &selection{at: array.at, from: src.sql, columns: []output{{"element", t.use(src.columns[0], array.at)}}}
}

// quantifiedArray translates ANY or ALL with an array.
func (t *translator) quantifiedArray(symbol string, all bool, x, array *expr, at int32) *expr {
	if array = refreshed(array); array.typ == nil {
		element := cmp.Or(refreshed(x).typ, textType)
		if negations[symbol] != "" {
			element = comparisonType(element, nil)
		} else {
			element = t.resolve(symbol, []*expr{x, newConstant(value.Value{}, nil, at)}, at, true).args[1].typ
		}
		array = t.coerce(array, types.ArrayOf(element))
	} else if array.typ.Kind != types.Array {
		t.fail(at, "ANY and ALL require an array or a subquery on the right side")
	}
	if elements, ok := t.listed(array); ok && len(elements) > 0 {
		return t.quantifiedList(symbol, all, x, elements, at)
	}
	if array.readsRows() {
		return t.quantifiedAggregate(symbol, all, x, array, at)
	}
	e := t.quantified(symbol, all, []*expr{x}, t.elementQuery(array), at)
	if array.notNull {
		return e
	}
	guarded := derived("CASE WHEN "+array.sql+" IS NOT NULL THEN "+e.sql+" END", boolType, x)
	if guarded.whenTrue = e.condition(); all {
		guarded.whenTrue = "(" + array.sql + " IS NOT NULL AND " + e.condition() + ")"
	}
	return guarded
}

func (t *translator) quantifiedList(symbol string, all bool, x *expr, elements []*expr, at int32) *expr {
	if symbol == "=" && !all {
		return t.inList(x, elements, at)
	} else if symbol == "<>" && all {
		return not(t.inList(x, elements, at))
	}
	tests := make([]*expr, len(elements))
	for i, element := range elements {
		if tests[i] = t.operator(symbol, []*expr{x, element}, at); tests[i].typ.Kind != types.Bool {
			t.fail(at, "ANY and ALL require an operator that yields boolean")
		}
	}
	return connect(map[bool]string{true: "AND", false: "OR"}[all], tests...)
}

// quantifiedAggregate is for an array such as array_agg(x), which cannot move into a subquery.
func (t *translator) quantifiedAggregate(symbol string, all bool, x, array *expr, at int32) *expr {
	if symbol != map[bool]string{false: "=", true: "<>"}[all] {
		t.refuse(at, "an aggregate or a window function after %s ANY or ALL", symbol)
	}
	x, element := t.comparable(symbol, x, &expr{typ: array.typ.Element}, at)
	array = t.coerce(array, types.ArrayOf(element.typ))
	e := derived(callSQL(hasElement, x.sql, array.sql, descriptor(t.sortType(element))), boolType, x)
	if all {
		return not(e)
	}
	return e
}

// containment returns a condition for @> or && that the engine can route by its elements, or "" if there is none.
func (t *translator) containment(symbol string, x, y *expr, at int32) string {
	if symbol == "<@" || symbol == "&&" && x.column == nil {
		symbol, x, y = strings.Replace(symbol, "<@", "@>", 1), y, x
	}
	elements, isListed := t.listed(y)
	switch {
	case x.column == nil || y.readsRows():
		return ""
	case symbol == "&&":
		own := t.elementQuery(x)
		own.where = t.quantifiedArray("=", false, own.columns[0].expr, y, at).condition()
		return t.exists(own).sql
	case symbol != "@>" || !isListed || len(elements) == 0:
		return ""
	}
	tests := make([]*expr, len(elements))
	for i, element := range elements {
		tests[i] = t.quantifiedArray("=", false, element, x, at)
	}
	return connect("AND", tests...).condition()
}

// indirection translates subscripts and the fields of records.
func (t *translator) indirection(n *pg.A_Indirection, s *scope) *expr {
	e := t.known(t.expr(n.Arg, s))
	for steps := n.Indirection; len(steps) > 0; {
		count := 1
		switch first := steps[0]; {
		case first.GetAIndices() == nil:
			name := first.GetString_().GetSval()
			i := slices.IndexFunc(e.typ.Fields, func(f types.Field) bool { return f.Name == name })
			if i < 0 {
				t.refuse(e.at, "the field %q of the type %s", cmp.Or(name, "*"), e.typ)
			}
			e = t.field(e, i)
		case e.typ.Kind == types.JSONB && !first.GetAIndices().IsSlice:
			key := t.cast(t.expr(first.GetAIndices().Uidx, s), textType, e.at)
			e = t.apply(t.resolve("jsonb subscript", []*expr{e, key}, e.at, false), e.at)
		case e.typ.Kind == types.Array:
			for count < len(steps) && steps[count].GetAIndices() != nil {
				count++
			}
			e = t.subscript(e, steps[:count], s)
		default:
			t.refuse(e.at, "a subscript of the type %s", e.typ)
		}
		steps = steps[count:]
	}
	return e
}

func (t *translator) subscript(array *expr, steps []*pg.Node, s *scope) *expr {
	bound := func(n *pg.Node, omitted int64) *expr {
		if n == nil {
			return newConstant(value.NewInt(omitted), int4Type, array.at)
		}
		e := t.expr(n, s)
		if e.typ != nil && category(e.typ) != numberCategory {
			t.fail(e.at, "array subscript must have type integer")
		}
		return t.cast(e, int4Type, e.at)
	}
	name, args := "array element", []*expr{array}
	for _, step := range steps {
		index := step.GetAIndices()
		if index.IsSlice && len(steps) > 1 {
			t.refuse(array.at, "a slice in several dimensions")
		} else if index.IsSlice {
			name, args = "array slice", append(args, bound(index.Lidx, math.MinInt32))
		}
		args = append(args, bound(index.Uidx, math.MaxInt32))
	}
	return t.apply(t.resolve(name, args, array.at, false), array.at)
}

func (t *translator) field(record *expr, i int) *expr {
	return derived(callSQL(fieldOf, record.sql, strconv.Itoa(i), descriptor(record.typ)), record.typ.Fields[i].Type, record)
}
