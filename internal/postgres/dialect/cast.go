package dialect

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/builtin"
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/types"
)

// implicitCasts has the kinds to which Postgres casts each without being asked.
var implicitCasts = map[types.Kind][]types.Kind{
	types.Int2:      {types.Int4, types.Int8, types.Numeric, types.Float4, types.Float8},
	types.Int4:      {types.Int8, types.Numeric, types.Float4, types.Float8},
	types.Int8:      {types.Numeric, types.Float4, types.Float8},
	types.Numeric:   {types.Float4, types.Float8},
	types.Float4:    {types.Float8},
	types.Text:      {types.Varchar, types.Bpchar},
	types.Varchar:   {types.Text, types.Bpchar},
	types.Bpchar:    {types.Text, types.Varchar},
	types.Citext:    {types.Text, types.Varchar},
	types.Date:      {types.Timestamp, types.Timestamptz},
	types.Timestamp: {types.Timestamptz},
	types.Time:      {types.Interval},
}

func castsImplicitly(from, to *types.Type) bool {
	if from.Kind == types.Array && to.Kind == types.Array {
		return castsImplicitly(from.Element, to.Element)
	}
	return from.Same(to) || slices.Contains(implicitCasts[from.Kind], to.Kind)
}

// keepsForm reports whether a cast leaves a stored value as it is.
func keepsForm(from, to *types.Type) bool {
	isTimestamp := func(t *types.Type) bool { return t.Kind == types.Timestamp || t.Kind == types.Timestamptz }
	switch {
	case from.Kind == types.Array && to.Kind == types.Array:
		return from.Element.Same(to.Element) || keepsForm(from.Element, to.Element) && !to.Element.WrapsElements()
	case from.Kind.IsInteger() && to.Kind.IsInteger():
		return from.Kind.Bits() <= to.Kind.Bits()
	case from.Kind.IsString() && to.Kind.IsString():
		return from.Kind != types.Bpchar || to.Kind == types.Bpchar
	}
	return from.Same(to) || from.Kind == types.Float4 && to.Kind == types.Float8 || isTimestamp(from) && isTimestamp(to)
}

// refreshed returns e with the type that its parameter has been given since, if any.
func refreshed(e *expr) *expr {
	if e.typ != nil || e.param == nil || e.param.typ == nil {
		return e
	}
	typed := *e
	typed.typ = e.param.typ
	return &typed
}

// known makes text of an expression that has no type yet.
func (t *translator) known(e *expr) *expr {
	t.require(e, e.at)
	if e = refreshed(e); e.typ == nil {
		return t.coerce(e, textType)
	}
	return e
}

// coerce casts implicitly.
func (t *translator) coerce(e *expr, to *types.Type) *expr {
	if e = refreshed(e); e.typ != nil && !castsImplicitly(e.typ, to) {
		t.fail(e.at, "an expression of type %s is given where %s is needed", e.typ, to)
	}
	return t.convert(e, to.Plain(), e.at)
}

// cast casts explicitly.
func (t *translator) cast(e *expr, to *types.Type, at int32) *expr {
	if e = refreshed(e); e.typ == nil && e.constant && e.notNull && to.Kind == types.Interval {
		v, err := types.ParseInterval(e.value.Bytes(), to.Modifiers)
		t.check(e.at, err)
		e = newConstant(v, to.Plain(), e.at)
	}
	e = t.convert(e, to.Plain(), at)
	if to.Scalar().Modifiers == nil || slices.Equal(e.typ.Scalar().Modifiers, to.Scalar().Modifiers) {
		return e
	}
	to = to.Collated(e.typ.Scalar().Collation)
	e = t.guardEncoding(fit, e, at)
	return t.computed(callSQL(fit, e.sql, descriptor(to)), to, e, to.Fit)
}

// computed returns a strict function of one expression, which it applies at once to a constant.
func (t *translator) computed(sql string, typ *types.Type, x *expr, f func(value.Value) (value.Value, error)) *expr {
	e := derived(sql, typ, x)
	if x.typ.Kind.IsInteger() && typ.Kind == types.Numeric {
		e.digits = digitsOf(x)
	}
	e.parts, e.notNull = []*expr{x}, x.notNull && x.typ.Kind != types.JSONB
	if !x.constant {
		return e
	}
	v, err := x.value, error(nil)
	if !v.IsNull() {
		v, err = f(v)
	}
	if err == nil { // otherwise it fails when it is run, which it may never be
		folded := newConstant(v, typ, x.at)
		folded.explicit = e.explicit
		return folded
	}
	return e
}

// convert casts to a type that has no modifiers. A string keeps its collation.
func (t *translator) convert(e *expr, to *types.Type, at int32) *expr {
	t.require(e, e.at)
	collation := t.database.Collation
	if e.typ != nil && e.typ.Scalar().Kind.IsString() && to.Scalar().Kind != types.Citext {
		collation = e.typ.Scalar().Collation
	}
	to = to.Collated(collation)
	from := e.typ
	switch {
	case from == nil:
		return t.typed(e, to)
	case from.Same(to):
		return e
	case from == rowType || to == rowType:
		t.refuse(at, "a cast of a row to %s", to)
	case keepsForm(from, to):
		return relabelled(e, to)
	case e.respelled && to.Scalar().Kind.IsString():
		t.refuse(at, "the text of json that the query builds (cast it to jsonb first)")
	case from.Kind == types.JSON && to.Kind == types.JSONB && e.respelled: // which stays patchable in place
		return relabelled(e, to)
	}
	f := caster(from, to)
	if o := castOverload(from, to); o != nil {
		return t.computed(callSQL(functionName(o), e.sql), to, e, f)
	} else if f == nil {
		t.refuse(at, "a cast from %s to %s", from, to)
	}
	return t.computed(callSQL(castByTypes, e.sql, descriptor(from.Plain()), descriptor(to)), to, e, f)
}

// relabelled returns the same value as one of another type.
func relabelled(e *expr, to *types.Type) *expr {
	same := *e
	same.typ, same.elements, same.respelled = to, nil, false
	if e.typ.Kind.IsInteger() {
		same.bits = bitsOf(e)
	}
	if e.typ.Collate() != to.Collate() && !e.constant {
		same.sql, same.column, same.parts = "("+e.sql+" COLLATE BINARY)", nil, []*expr{e}
	}
	return &same
}

// typed gives a type to a string, a NULL or a parameter.
func (t *translator) typed(e *expr, to *types.Type) *expr {
	if e.constant && e.value.IsNull() {
		return newConstant(e.value, to, e.at)
	} else if !hasInput(to) {
		t.refuse(e.at, "a literal or a parameter of the type %s", to)
	}
	if e.param != nil {
		e.param.typ = to
		return refreshed(e)
	}
	v, err := input(to, e.value.Bytes())
	t.check(e.at, err)
	return newConstant(v, to, e.at)
}

// input reads a literal or an argument. It spells jsonb as Postgres would, since that may go to a client as it is.
func input(t *types.Type, text string) (value.Value, error) {
	if t.Same(inetType) {
		return readInet(text)
	}
	v, err := t.Parse(text)
	if err != nil || t.Kind != types.JSONB {
		return v, err
	}
	text, err = t.Format(v)
	return value.NewText(text), err
}

// hasInput reports whether a node can read any spelling of a type's values.
func hasInput(t *types.Type) bool {
	return t.Scalar().Kind != types.Opaque && t.Scalar().Kind != types.Record && t != rowType || t.Same(inetType)
}

func castOverload(from, to *types.Type) *builtin.Overload {
	for _, o := range builtin.Named(builtin.Cast) {
		if o.Args[0].Same(from) && o.Result.Same(to) && o.Call != nil {
			return o
		}
	}
	return nil
}

// caster returns the function that casts a value which is not NULL, or nil if there is none.
func caster(from, to *types.Type) func(value.Value) (value.Value, error) {
	o := castOverload(from, to)
	switch {
	case keepsForm(from, to):
		return func(v value.Value) (value.Value, error) { return v, nil }
	case o != nil:
		return func(v value.Value) (value.Value, error) { return o.Call(nil, value.Row{v}) }
	case from.Kind == types.Array && to.Kind == types.Array:
		return arrayCaster(from.Element, to.Element)
	case to.Kind.IsString() && from.Same(inetType):
		return inetText
	case from.Name == "pg_catalog.xml": // whose cast to text is not what it prints
		return nil
	case to.Kind.IsString() || from.Kind.IsString() && hasInput(to):
		return func(v value.Value) (value.Value, error) {
			text, err := from.Format(v)
			if err != nil {
				return value.Value{}, err
			}
			return input(to, text)
		}
	}
	return nil
}

func (t *translator) typeCast(n *pg.TypeCast, s *scope) *expr {
	to := t.typeNamed(n.TypeName)
	var e *expr
	if array := n.Arg.GetAArrayExpr(); array != nil && to.Kind == types.Array {
		e = t.array(array, s, to.Element)
	} else {
		e = t.cast(t.expr(n.Arg, s), to, max(n.Location, n.TypeName.Location))
	}
	if own := to.Scalar(); own.Kind.IsString() && !own.Collation.Default { // which is a domain's
		e = retyped(e, e.typ.Collated(own.Collation))
		e.explicit, e.elements = false, nil
	}
	return e
}

func (t *translator) typeNamed(n *pg.TypeName) *types.Type {
	typ := t.findType(words(n.Names), n.Location)
	if n.Typmods != nil {
		typ = typ.Plain()
		for _, modifier := range n.Typmods {
			number := modifier.GetAConst().GetIval()
			if number == nil {
				t.fail(n.Location, "type modifiers must be integers")
			}
			typ.Modifiers = append(typ.Modifiers, int(number.GetIval()))
		}
		t.checkModifiers(typ, n.Location)
	}
	if n.ArrayBounds != nil {
		return types.ArrayOf(typ)
	}
	return typ
}

func (t *translator) checkModifiers(typ *types.Type, at int32) {
	const mostDigits, mostCharacters = 1000, 10 << 20
	first, count, valid := typ.Modifiers[0], len(typ.Modifiers), false
	switch typ.Kind {
	case types.Numeric:
		if count == 1 {
			typ.Modifiers = append(typ.Modifiers, 0)
		}
		valid = count <= 2 && first >= 1 && first <= mostDigits && max(typ.Modifiers[1], -typ.Modifiers[1]) <= mostDigits
	case types.Varchar, types.Bpchar:
		valid = count == 1 && first >= 1 && first <= mostCharacters
	case types.Time, types.Timestamp, types.Timestamptz, types.Interval:
		valid = first >= 0 && count <= 2
	}
	if !valid {
		t.fail(at, "invalid type modifier for %s", typ)
	}
}

func (t *translator) findType(names []string, at int32) *types.Type {
	name, schema := last(names), ""
	if len(names) > 1 {
		schema = names[len(names)-2]
	}
	if base := types.Of(types.Kind(name)); base != nil && base.Kind != types.Citext && (schema == "" || schema == "pg_catalog") {
		return base.Collated(t.database.Collation)
	} else if "pg_catalog."+name == inetType.Name && (schema == "" || schema == "pg_catalog") {
		return inetType
	}
	for _, in := range t.path(schema) {
		named, err := pgschema.Read[pgschema.NamedType](t.views, pgschema.TypeView(pgschema.Name{Schema: in, Name: name}))
		if t.check(at, err); named == nil {
			continue
		} else if named.Checked && t.within == nil { // the text of a view has such casts where its author wrote none
			t.refuse(at, "a cast to the domain %s, which has constraints,", name)
		}
		return named.Type
	}
	t.refuse(at, "the type %s", strings.TrimPrefix(strings.Join(names, "."), "pg_catalog."))
	return nil
}
