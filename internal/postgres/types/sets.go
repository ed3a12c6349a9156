package types

import (
	"math"

	"github.com/freshet/freshet/internal/data/typeset"
)

// StoredSet returns a set that has the values of t in the forms of this package, without NULL.
func (t *Type) StoredSet() typeset.Set {
	switch {
	case t.Kind.IsInteger():
		limit := math.Ldexp(1, t.Kind.Bits())
		return typeset.IntegersIn(typeset.Range{Min: -limit, Max: limit})
	case t.Kind.IsFloat():
		return typeset.Of(typeset.Real | typeset.Text)
	case t.Kind == Bytea:
		return typeset.Of(typeset.Blob)
	case t.Declaration() == "INTEGER":
		return typeset.Of(typeset.Integer)
	case t.Kind == "anyelement":
		return typeset.Of(typeset.Numbers | typeset.Text | typeset.Blob)
	}
	return typeset.Of(typeset.Text)
}

// JSONSet returns what a client decodes of the JSON of some stored values of t, which are not NULL. It keeps a number as a string
// or a bigint if it would otherwise be rounded. An array is taken to have one dimension.
func (t *Type) JSONSet(stored typeset.Set) typeset.Set {
	const exactDigits = 15
	switch k := t.Kind; {
	case stored.Kinds == 0:
		return stored
	case t.OwnJSON || k.IsJSON():
		return typeset.Of(typeset.AnyJSON)
	case k == Bool:
		return typeset.Of(typeset.Boolean)
	case k.IsInteger() && stored.Only(typeset.Integer):
		return typeset.IntegersIn(stored.Integers.Clamp(t.StoredSet().Integers))
	case k.IsInteger():
		return t.StoredSet()
	case k.IsFloat() && stored.Only(typeset.Real) && stored.Reals.Within(typeset.Range{Max: 1}):
		return stored
	case k == Numeric && len(t.Modifiers) == 2 && t.Modifiers[0] <= exactDigits && 0 <= t.Modifiers[1] && t.Modifiers[1] <= exactDigits:
		return typeset.Union(typeset.Of(typeset.Real), typeset.OneOf("NaN"))
	case k == Numeric || k.IsFloat(): // jsonb spells a float as a numeric
		return typeset.Of(typeset.Numbers | typeset.Text)
	case k == Enum:
		return typeset.OneOf(t.Labels...)
	case k.IsString() && stored.Only(typeset.Text):
		return stored
	case k == Array:
		mayHaveNull := stored.Parsed().Elements().Has(typeset.Null | typeset.AnyJSON)
		return typeset.ArrayOf(t.Element.JSONSet(t.Element.StoredSet()).OrNullIf(mayHaveNull))
	case k == Record:
		fields := make([]typeset.Member, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = typeset.Member{Name: f.Name, Set: f.Type.JSONSet(f.Type.StoredSet()).OrNullIf(true)}
		}
		return typeset.ObjectOf(fields...)
	}
	return typeset.Of(typeset.Text)
}
