package dialect

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/builtin"
	"github.com/freshet/freshet/internal/postgres/types"
)

// call is an overload with arguments of its types.
type call struct {
	*builtin.Overload
	args []*expr
	// element is what AnyElement stands for, and given is the type that the overload is handed, if it takes one.
	element, given *types.Type
	collation      types.Collation
}

// candidate is an overload with a type for each argument.
type candidate struct {
	*builtin.Overload
	params []*types.Type
}

func (t *translator) candidates(name string, count int) (list []candidate) {
	overloads := slices.Clip(builtin.Named(name))
	for _, own := range t.database.Overloads {
		same := func(o *builtin.Overload) bool { return slices.EqualFunc(o.Args, own.Args, (*types.Type).Same) }
		if own.Name == name && !slices.ContainsFunc(overloads, same) {
			overloads = append(overloads, &builtin.Overload{Name: name, Args: own.Args})
		}
	}
	for _, o := range overloads {
		if extra := count - len(o.Args); extra == 0 || extra > 0 && o.Variadic {
			list = append(list, candidate{o, slices.Concat(o.Args, slices.Repeat(o.Args[max(len(o.Args)-1, 0):], extra))})
		}
	}
	return list
}

// accepts reports whether the arguments, of which nil ones have no type yet, can be cast to a candidate's, and what AnyElement then is.
func (c candidate) accepts(given []*types.Type) (element *types.Type, ok bool) {
	var elements []*expr
	for i, typ := range given {
		switch param := c.params[i]; {
		case typ == nil:
		case param == builtin.AnyArray && typ.Kind == types.Array:
			elements = append(elements, &expr{typ: typ.Element})
		case param == builtin.AnyElement && typ.Kind != types.Array && typ != rowType:
			elements = append(elements, &expr{typ: typ})
		case !castsImplicitly(typ, param):
			return nil, false
		}
	}
	element, _ = commonType(elements)
	return element, element != nil
}

// choose follows the steps by which Postgres picks among overloads. It returns all that are left in the end.
func choose(list []candidate, given []*types.Type, isOperator bool) []candidate {
	accepting := func(list []candidate, given []*types.Type) []candidate {
		return slices.DeleteFunc(slices.Clone(list), func(c candidate) bool {
			_, ok := c.accepts(given)
			return !ok
		})
	}
	exact := func(param, typ *types.Type) bool { return typ != nil && param.Same(typ) }
	assumed := assumeOneType(given)
	for _, c := range list {
		if slices.EqualFunc(c.params, given, exact) || isOperator && assumed != nil && slices.EqualFunc(c.params, assumed, exact) {
			return []candidate{c}
		}
	}
	list = keepBest(accepting(list, given), given, exact)
	list = keepBest(list, given, func(param, typ *types.Type) bool {
		return exact(param, typ) || typ != nil && preferred(param) && category(param) == category(typ)
	})
	if narrowed := byCategories(list, given); narrowed != nil {
		list = narrowed
	}
	if len(list) > 1 && assumed != nil {
		if narrowed := accepting(list, assumed); len(narrowed) == 1 {
			return narrowed
		}
	}
	return list
}

// assumeOneType gives the arguments with no type that of all the others, or returns nil if those differ.
func assumeOneType(given []*types.Type) []*types.Type {
	known := slices.DeleteFunc(slices.Clone(given), func(typ *types.Type) bool { return typ == nil })
	if len(known) == 0 || slices.ContainsFunc(known, func(typ *types.Type) bool { return !typ.Same(known[0]) }) {
		return nil
	}
	return slices.Repeat(known[:1], len(given))
}

// keepBest keeps the candidates with the most arguments that pass a test.
func keepBest(list []candidate, given []*types.Type, passes func(param, typ *types.Type) bool) (best []candidate) {
	most := 0
	for _, c := range list {
		count := 0
		for i, typ := range given {
			if passes(c.params[i], typ) {
				count++
			}
		}
		if count > most {
			most, best = count, nil
		}
		if count == most {
			best = append(best, c)
		}
	}
	return best
}

// byCategories takes each argument with no type for a string if it can be one, and else for the one category that all candidates
// have there. It keeps those with the preferred type of that category, if any has it. It returns nil if that settles nothing.
func byCategories(list []candidate, given []*types.Type) []candidate {
	kept := slices.Clone(list)
	for i, typ := range given {
		if typ != nil || len(list) == 0 {
			continue
		}
		wanted := category(list[0].params[i])
		if slices.ContainsFunc(list, func(c candidate) bool { return category(c.params[i]) == stringCategory }) {
			wanted = stringCategory
		} else if slices.ContainsFunc(list, func(c candidate) bool { return category(c.params[i]) != wanted }) {
			return nil
		}
		hasPreferred := slices.ContainsFunc(list, func(c candidate) bool {
			return category(c.params[i]) == wanted && preferred(c.params[i])
		})
		kept = slices.DeleteFunc(kept, func(c candidate) bool {
			return category(c.params[i]) != wanted || hasPreferred && !preferred(c.params[i])
		})
	}
	if len(kept) == 0 {
		return nil
	}
	return kept
}

// resolve finds the overload that Postgres would call, and casts the arguments for it.
func (t *translator) resolve(name string, args []*expr, at int32, isOperator bool) call {
	given := make([]*types.Type, len(args))
	for i, arg := range args {
		given[i] = refreshed(arg).typ
	}
	chosen := choose(t.candidates(name, len(args)), given, isOperator)
	switch {
	case len(chosen) > 1:
		t.fail(at, "%s is not unique: add a cast", describeCall(name, given, isOperator))
	case len(chosen) == 0 || chosen[0].Call == nil && chosen[0].New == nil:
		t.refuse(at, "%s", describeCall(name, given, isOperator))
	}
	c := call{Overload: chosen[0].Overload}
	c.element, _ = chosen[0].accepts(given)
	for i, arg := range args {
		c.args = append(c.args, t.coerce(arg, c.actual(chosen[0].params[i])))
	}
	// Only a _ in a pattern counts characters.
	isPlainLike := strings.Contains(name, "~~") && last(c.args).constant && !strings.Contains(last(c.args).sql, "_")
	for i := 0; i < len(args) && !isPlainLike && !c.Polymorphic() && !c.Args[0].Kind.IsJSON(); i++ {
		c.args[i] = t.guardEncoding(name, c.args[i], at)
	}
	c.collation = t.collationOf(c.args)
	c.element = c.element.Plain().Collated(c.collation)
	switch {
	case c.collation.Nondeterministic:
		t.refuse(at, "the nondeterministic collation %s", c.collation.Unknown)
	case c.Polymorphic():
		c.given = c.element
	case c.Collated:
		collation := c.collation
		collation.Default = false
		c.given = textType.Collated(collation)
	}
	return c
}

// actual returns the type that one in the overload's signature stands for.
func (c call) actual(typ *types.Type) *types.Type {
	switch typ {
	case builtin.AnyElement:
		return c.element
	case builtin.AnyArray:
		return types.ArrayOf(c.element)
	}
	return typ.Collated(c.collation)
}

func describeCall(name string, given []*types.Type, isOperator bool) string {
	names := make([]string, len(given))
	for i, typ := range given {
		if names[i] = "unknown"; typ != nil {
			names[i] = typ.String()
		}
	}
	if isOperator {
		return "the operator " + strings.Join(slices.Insert(names, len(names)-1, name), " ")
	}
	return "the function " + name + "(" + strings.Join(names, ", ") + ")"
}

// sql returns the call's text.
func (c call) sql() string {
	args := sqlOf(c.args)
	if c.given != nil {
		args = append(args, descriptor(c.given))
	}
	return callSQL(functionName(c.Overload), args...)
}

// apply returns the call of a scalar function, or its value if the arguments are constants.
func (t *translator) apply(c call, at int32) *expr {
	e := derived(c.sql(), c.actual(c.Result), c.args...)
	if e.typ.Scalar().Kind.IsString() && slices.ContainsFunc(c.args, func(arg *expr) bool { return arg.respelled }) {
		e.sql = t.guardSpelling(c, at)
	}
	values := make(value.Row, len(c.args))
	for i, arg := range c.args {
		if !arg.constant {
			return e
		}
		values[i] = arg.value
	}
	v, err := c.Apply(c.given, values)
	if isUnsupported(err) {
		t.check(at, err)
	} else if err != nil { // it fails when it is run, which it may never be
		return e
	}
	folded := newConstant(v, e.typ, at)
	folded.explicit = e.explicit
	return folded
}
