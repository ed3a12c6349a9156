package dialect

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/postgres/builtin"
	"github.com/freshet/freshet/internal/postgres/types"
)

// typeCategory is a group of types among which Postgres looks for a common one.
type typeCategory string

const (
	numberCategory typeCategory = "number"
	stringCategory typeCategory = "string"
	timeCategory   typeCategory = "time"
	pseudoCategory typeCategory = "pseudo"
	userCategory   typeCategory = "user"
)

func category(t *types.Type) typeCategory {
	switch k := t.Kind; {
	case t.Scalar() == builtin.AnyElement:
		return pseudoCategory
	case k.IsInteger() || k.IsFloat() || k == types.Numeric:
		return numberCategory
	case k.IsString():
		return stringCategory
	case k == types.Date || k == types.Time || k == types.Timestamp || k == types.Timestamptz || t.Name == "pg_catalog.timetz":
		return timeCategory
	case k.IsJSON() || k == types.Bytea || k == types.UUID || k == types.Opaque:
		return userCategory
	}
	return typeCategory(t.Kind)
}

// preferred reports whether Postgres favours a type within its category.
func preferred(t *types.Type) bool {
	return slices.Contains([]types.Kind{types.Bool, types.Float8, types.Text, types.Timestamptz, types.Interval}, t.Kind)
}

// commonType returns the type that Postgres gives to a list of alternatives. If there is none it returns the one that does not fit.
func commonType(list []*expr) (common *types.Type, misfit *expr) {
	for _, e := range list {
		switch typ := refreshed(e).typ; {
		case typ == nil:
		case common == nil || !preferred(common) && castsImplicitly(common, typ) && !castsImplicitly(typ, common):
			common = typ
		}
	}
	for _, e := range list {
		if e = refreshed(e); e.typ != nil && (!castsImplicitly(e.typ, common) || category(e.typ) != category(common)) {
			return nil, e
		}
	}
	return cmp.Or(common, textType), nil
}

// unify casts alternatives to one type, with one collation. That keeps its modifiers only if they all have them.
func (t *translator) unify(list []*expr, place string) []*expr {
	typ, misfit := commonType(list)
	if misfit != nil {
		t.fail(misfit.at, "%s types cannot be matched: %s does not go with the others", place, misfit.typ)
	}
	unified := make([]*expr, len(list))
	for i, e := range list {
		unified[i] = t.coerce(e, typ)
	}
	unified = t.sameCollation(unified...)
	differs := func(e *expr) bool { return !slices.Equal(e.typ.Scalar().Modifiers, unified[0].typ.Scalar().Modifiers) }
	if slices.ContainsFunc(unified, differs) {
		for i, e := range unified {
			unified[i] = retyped(e, e.typ.Plain())
			unified[i].digits = digitsOf(e)
		}
	}
	return unified
}

func retyped(e *expr, typ *types.Type) *expr {
	same := *e
	same.typ = typ
	return &same
}

// collationOf returns the collation of an operation on some expressions. One from a COLLATE beats a column's, which beats the default.
func (t *translator) collationOf(list []*expr) types.Collation {
	chosen, strength := t.database.Collation, 0
	for _, e := range list {
		if !e.typ.Scalar().Kind.IsString() {
			continue
		}
		own, ownStrength := e.typ.Scalar().Collation, 1
		if e.explicit {
			ownStrength = 2
		} else if own.Default || own == t.database.Collation {
			continue
		}
		if ownStrength > strength {
			chosen, strength = own, ownStrength
		} else if ownStrength == strength && own != chosen {
			nondeterministic := own.Nondeterministic || chosen.Nondeterministic
			chosen = types.Collation{Unknown: "that two different ones make", Nondeterministic: nondeterministic}
		}
	}
	return chosen
}

func (t *translator) sameCollation(list ...*expr) []*expr {
	collation := t.collationOf(list)
	for i, e := range list {
		if typ := e.typ.Collated(collation); typ != e.typ {
			list[i] = retyped(e, typ)
		}
	}
	return list
}

func (t *translator) collate(n *pg.CollateClause, s *scope) *expr {
	e, names := t.known(t.expr(n.Arg, s)), words(n.Collname)
	collation, known := types.NamedCollation(last(names))
	if last(names) == "default" {
		collation, known = t.database.Collation, true
	}
	switch kind := e.typ.Scalar().Kind; {
	case !kind.IsString():
		t.fail(n.Location, "collations are not supported by type %s", e.typ)
	case kind == types.Citext:
		t.refuse(n.Location, "COLLATE on citext")
	case !known || len(names) > 1 && names[0] != "pg_catalog":
		t.refuse(n.Location, "the collation %q", strings.Join(names, "."))
	}
	e = retyped(e, e.typ.Collated(collation))
	e.explicit, e.elements = true, nil
	return e
}
