package infer

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/typeset"
)

// use is what one place in a statement says of a parameter.
type use struct {
	role role
	set  typeset.Set
}

type role uint8

const (
	// assigned means that it is stored in a column, or must be of a type. The set says whether it may be NULL.
	assigned role = iota
	// compared means that only the values of the set can match.
	compared
	// hinted means that the set is what one would expect there, if no other use says more.
	hinted
	// singled means that it is compared with a literal, as in :status = 'all', which it may be whatever else is said.
	singled
	// tested means that NULL has a meaning there.
	tested
)

func (x operand) usedAs(r role, s typeset.Set) {
	if x.expect != nil {
		x.expect(use{r, s})
	}
}

func (w *walker) param(e *ast.BindParam) operand {
	key := w.key(e.Number, e.Raw)
	if s, ok := w.given(key); ok {
		return plain(s)
	} else if w.collecting {
		w.result.required[key] = w.result.required[key] || !w.optional
		return operand{expect: func(u use) { w.result.uses[key] = append(w.result.uses[key], u) }}
	}
	return plain(bound(w.result.Param(key)))
}

// passesOnNullParam reports whether a condition is ":x IS NULL", or an OR with that in it.
func passesOnNullParam(condition ast.Expr) bool {
	if e, ok := bare(condition).(*ast.BinaryExpr); ok {
		return e.Op == ast.OpOr && (passesOnNullParam(e.X) || passesOnNullParam(e.Y))
	}
	x, wantsNull := nullTest(bare(condition))
	_, isParam := bare(x).(*ast.BindParam)
	return isParam && wantsNull
}

type comparison uint8

const (
	equality comparison = iota
	ordering
)

// compare tells the parameters in each of two rows of the other, and reports whether the outcome can be NULL.
func compare(how comparison, x, y []operand) bool {
	tell := func(x, other operand) {
		switch {
		case other.constant && how == equality:
			x.usedAs(singled, other.Set)
		case other.constant:
			x.usedAs(hinted, other.Set)
		case how == equality:
			x.usedAs(compared, other.Set)
		default:
			x.usedAs(compared, other.Widened())
		}
	}
	for i := range min(len(x), len(y)) {
		tell(x[i], y[i])
		tell(y[i], x[i])
	}
	return anyNull(x...) || anyNull(y...)
}

// hintAlike is for operands that stand in for each other, as the branches of a CASE do.
func hintAlike(operands ...operand) {
	all := anyOf(operands...)
	all.usedAs(hinted, all.Set)
}

// general returns the values of the same types as those of s.
func general(s typeset.Set) typeset.Set {
	if s = s.Widened(); !s.IsTruth() {
		s.Integers, s.Reals = typeset.AllIntegers, typeset.AllReals
	}
	return s
}

// inJSON returns what a use asks of a value inside a parameter's JSON.
func (u use) inJSON() typeset.Set {
	s := u.set.Scalars()
	switch {
	case u.role == tested || s.Only(typeset.Null) || s.Has(typeset.Blob):
		return anyJSON
	case u.role == hinted || u.role == singled:
		s = general(s)
	}
	return argument(s).OrNullIf(u.role == assigned && s.Has(typeset.Null))
}

// argument returns s without NULL, and with all the numbers that a type for it would let pass.
func argument(s typeset.Set) typeset.Set {
	s = s.Scalars().Without(typeset.Null)
	switch {
	case s.IsTruth():
		return typeset.Union(typeset.Truths, s.Without(typeset.Integer))
	case !s.Has(typeset.Numbers) || s.Listed != nil && !s.Has(typeset.Real):
		return s
	case s.Has(typeset.Integer) && !s.Integers.Within(typeset.SafeIntegers):
		return typeset.Union(s.Without(typeset.Numbers), anyNumber)
	}
	return typeset.Union(s.Without(typeset.Numbers), typeset.IntegersIn(typeset.SafeIntegers), anyReal)
}

// Param returns what a client may give for a parameter, as values of JSON or BLOBs.
func (r *Result) Param(key string) typeset.Set {
	var firm, hints, literals typeset.Set
	targets, nullTargets := 0, 0
	for _, u := range r.uses[key] {
		s := argument(u.set)
		if u.role == assigned {
			targets++
			if u.set.Has(typeset.Null) {
				nullTargets++
			}
		}
		switch {
		case s.Kinds == 0:
		case u.role == singled:
			literals = typeset.Union(literals, u.set.Without(typeset.Null))
		case u.role == hinted:
			hints = agree(hints, s.Widened())
		default:
			firm = agree(firm, s)
		}
	}
	s := firm
	switch both := meet(firm, hints); {
	case firm.Kinds == 0 && hints.Kinds == 0 && literals.Kinds == 0:
		if targets == 0 {
			return anyStored.OrNullIf(true)
		}
		s = anyStored
	case firm.Kinds == 0:
		s = typeset.Union(hints, general(literals).Without(hints.Kinds))
	case firm.Has(typeset.Blob) && firm.Has(typeset.Text) && both.Kinds != 0: // a column of no type says little
		s = both
	}
	s = argument(typeset.Union(preferArrays(s), literals))
	isTested := slices.ContainsFunc(r.uses[key], func(u use) bool { return u.role == tested })
	return s.OrNullIf(isTested || !r.required[key] || targets > 0 && nullTargets == targets)
}

// agree returns what suits two uses. If nothing does, it is JSON if either asks for that, since JSON is bound as text.
func agree(a, b typeset.Set) typeset.Set {
	if a.Kinds == 0 {
		return b
	} else if both := meet(a, b); both.Kinds != 0 {
		return both
	} else if either := typeset.Union(a, b); either.Has(typeset.Containers) {
		return either.Keeping(typeset.Containers)
	}
	return typeset.Union(a, b)
}

// meet returns the values that are in two arguments' sets. An object has the members of both.
func meet(a, b typeset.Set) typeset.Set {
	if a.Has(typeset.AnyJSON) {
		return b.Without(typeset.Blob)
	} else if b.Has(typeset.AnyJSON) {
		return a.Without(typeset.Blob)
	}
	both := a.Keeping(b.Kinds &^ typeset.Containers)
	if both.Has(typeset.Integer) && (b.Integers.Within(a.Integers) && a.Listed == nil && !a.Truth || b.Truth) {
		both.Integers, both.Truth, both.Listed = b.Integers, b.Truth, b.Listed
	}
	if both.Has(typeset.Text) && b.Texts != nil {
		notInA := func(text string) bool { return a.Texts != nil && !slices.Contains(a.Texts, text) }
		texts := slices.DeleteFunc(slices.Clone(b.Texts), notInA)
		both = typeset.Union(both.Without(typeset.Text), typeset.OneOf(texts...))
	}
	if a.Has(typeset.Array) && b.Has(typeset.Array) {
		both = typeset.Union(both, typeset.ArrayOf(agree(a.Elements(), b.Elements())))
	}
	if a.Has(typeset.Object) && b.Has(typeset.Object) {
		both = typeset.Union(both, meetObjects(a, b))
	}
	return both
}

func meetObjects(a, b typeset.Set) typeset.Set {
	if a.Entry != nil && b.Entry != nil {
		return typeset.RecordOf(agree(*a.Entry, *b.Entry))
	}
	members := slices.Clone(a.Members)
	for _, m := range b.Members {
		if i := slices.IndexFunc(members, func(other typeset.Member) bool { return other.Name == m.Name }); i >= 0 {
			members[i].Set, members[i].Optional = agree(members[i].Set, m.Set), members[i].Optional && m.Optional
		} else {
			members = append(members, m)
		}
	}
	return typeset.ObjectOf(members...)
}

// preferArrays leaves only the array where json_each could also read an object, once something is known of the elements.
func preferArrays(s typeset.Set) typeset.Set {
	if s.Has(typeset.Array) && !s.Elements().Has(typeset.AnyJSON) {
		return typeset.Union(s.Without(typeset.Containers), typeset.ArrayOf(preferArrays(s.Elements())))
	} else if s.Kinds == typeset.Object && s.Entry == nil {
		members := slices.Clone(s.Members)
		for i, m := range members {
			members[i].Set = preferArrays(m.Set)
		}
		return typeset.ObjectOf(members...)
	}
	return s
}

// bound returns the values of SQL that an argument is bound as.
func bound(s typeset.Set) typeset.Set {
	if s.Has(typeset.AnyJSON) {
		return typeset.Of(typeset.Null | typeset.Numbers | typeset.Text)
	}
	return typeset.Union(s.Without(typeset.Containers), typeset.Holding(typeset.Document, sent(s.Keeping(typeset.Containers))))
}

// sent returns the JSON that a client writes for the values of s.
func sent(s typeset.Set) typeset.Set {
	if s.Has(typeset.AnyJSON) {
		return s
	}
	json := s.Without(typeset.Containers)
	if s.IsTruth() {
		json = typeset.Union(json.Without(typeset.Integer), typeset.Of(typeset.Boolean))
	}
	if s.Has(typeset.Array) {
		json = typeset.Union(json, typeset.ArrayOf(sent(s.Elements())))
	}
	if s.Has(typeset.Object) && s.Entry != nil {
		json = typeset.Union(json, typeset.RecordOf(sent(*s.Entry)))
	} else if s.Has(typeset.Object) { // TypeScript lets an object have more members than its type
		json = typeset.Union(json, typeset.RecordOf(anyJSON))
	}
	return json
}
