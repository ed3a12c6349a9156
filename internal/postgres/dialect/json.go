package dialect

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// JSON is built by SQLite's own functions, whose results the engine patches in place. They leave out the spaces that Postgres writes.
// That shows only in the text of a json, which is therefore refused: that of a jsonb is always made afresh.

// shown returns an expression as a client gets it, and whether that is JSON in a text.
func (t *translator) shown(e *expr) (sql string, isJSON bool) {
	switch k := e.typ.Kind; {
	case t.outlining && !k.IsJSON() && e.typ != rowType:
		return callSQL(toJSON, e.sql, descriptor(e.typ)), true
	case k.IsInteger() || k.IsString() || k == types.UUID || k == types.Bytea:
		return e.sql, false
	case k.IsJSON() || e.typ == rowType:
		return e.sql, true
	case e.typ.Scalar().OwnJSON:
		t.refuse(e.at, "showing the type %s, unless it is cast to text,", e.typ.Scalar())
	case k == types.Bool || k == types.Array || k == types.Record || category(e.typ) == numberCategory:
		return callSQL(toJSON, e.sql, descriptor(shownType(e.typ))), true
	}
	return callSQL(toJSONString, e.sql, descriptor(shownType(e.typ))), false
}

// shownType drops what has no bearing on how a value is shown, which keeps its descriptor short.
func shownType(typ *types.Type) *types.Type { return typ.Plain().Collated(types.Collation{}) }

// nested returns an expression as an argument of json_object or json_array.
func (t *translator) nested(e *expr) string {
	e = t.known(e)
	sql, isJSON := t.shown(e)
	switch {
	case e.typ.Kind == types.Bytea:
		return callSQL(toJSONString, sql, descriptor(e.typ))
	case isJSON && !strings.HasPrefix(sql, "json_object(") && !strings.HasPrefix(sql, "json_array("):
		return "json(" + sql + ")"
	}
	return sql
}

// built returns JSON that SQLite makes.
func built(sql string, kind types.Kind, from ...*expr) *expr {
	e := derived(sql, types.Of(kind), from...)
	e.respelled = kind == types.JSON
	return e
}

func (t *translator) row(names []string, fields []*expr) *expr {
	var pairs []string
	for i, field := range fields {
		pairs = append(pairs, literal(value.NewText(names[i])), t.nested(field))
	}
	e := derived("json_object("+strings.Join(pairs, ", ")+")", rowType, fields...)
	e.fields = fields
	return e
}

func (t *translator) anonymousRow(fields []*expr) *expr {
	names := make([]string, len(fields))
	for i := range names {
		names[i] = "f" + strconv.Itoa(i+1)
	}
	return t.row(names, fields)
}

// jsonKind returns json or jsonb, whichever a function's name has.
func jsonKind(name string) types.Kind {
	if strings.Contains(name, "jsonb") {
		return types.JSONB
	}
	return types.JSON
}

// jsonFunction translates the functions that make JSON of any values, and returns nil for any other.
func (t *translator) jsonFunction(name string, args []*expr, at int32) *expr {
	kind := jsonKind(name)
	switch strings.Replace(name, "jsonb", "json", 1) {
	case "json_build_array":
		members := make([]string, len(args))
		for i, arg := range args {
			members[i] = t.nested(arg)
		}
		return built("json_array("+strings.Join(members, ", ")+")", kind, args...)
	case "json_build_object":
		return t.object(kind, args, at)
	case "array_to_json":
		if len(args) == 1 && args[0].typ == rowType {
			return t.toJSON(args[0], kind)
		}
	case "to_json", "row_to_json":
		if len(args) == 1 {
			return t.toJSON(t.known(args[0]), kind)
		}
	}
	return nil
}

func (t *translator) toJSON(e *expr, kind types.Kind) *expr {
	t.shown(e)
	switch {
	case e.typ == rowType:
		return built(e.sql, kind, e)
	case e.typ.Kind.IsJSON():
		return t.cast(e, types.Of(kind), e.at)
	}
	text := derived(callSQL(toJSON, e.sql, descriptor(shownType(e.typ))), types.Of(types.JSON), e)
	return t.cast(text, types.Of(kind), e.at)
}

func (t *translator) object(kind types.Kind, args []*expr, at int32) *expr {
	if len(args)%2 != 0 {
		t.fail(at, "argument list must have even number of elements")
	}
	pairs, constant := slices.Collect(slices.Chunk(slices.Clone(args), 2)), true
	for _, pair := range pairs {
		pair[0] = t.memberName(pair[0])
		constant = constant && pair[0].constant
	}
	if kind == types.JSONB && constant { // which a client then gets in the order of Postgres
		slices.SortStableFunc(pairs, func(a, b []*expr) int {
			x, y := a[0].value.AsText(), b[0].value.AsText()
			return cmp.Or(len(x)-len(y), strings.Compare(x, y))
		})
	}
	var members []string
	for _, pair := range pairs {
		members = append(members, pair[0].sql, t.nested(pair[1]))
	}
	return built("json_object("+strings.Join(members, ", ")+")", kind, args...)
}

// memberName returns a value as the name of an object's member.
func (t *translator) memberName(e *expr) *expr {
	e = t.known(e)
	switch k := e.typ.Kind; {
	case k.IsJSON() || k == types.Array || k == types.Record || e.typ == rowType:
		t.fail(e.at, "key value must be scalar, not array, composite, or json")
	case e.constant && !e.notNull:
		t.fail(e.at, "null value not allowed for object key")
	case k.IsString():
		return e
	}
	return derived(callSQL(toJSONString, e.sql, descriptor(shownType(e.typ))), textType, e)
}

// guardSpelling returns a call that takes text out of built json. That fails if the text is an array's or an object's.
func (t *translator) guardSpelling(c call, at int32) string {
	twin := map[string]string{"->>": "->", "#>>": "#>", "json_extract_path_text": "json_extract_path"}[c.Name]
	if c.Name == "json_typeof" {
		return c.sql()
	} else if twin == "" {
		t.refuse(at, "%s of json that the query builds (cast it to jsonb first)", c.Name)
	}
	return callSQL(scalarText, t.resolve(twin, c.args, at, false).sql())
}
