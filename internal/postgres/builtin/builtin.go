// Package builtin is the table of the functions, operators, casts and aggregates that are known to agree with Postgres's.
// A node refuses all others. Values are in the forms of package types.
package builtin

import (
	"slices"
	"strings"
	"sync"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// AnyElement and AnyArray stand for any type and for its arrays. In one call they all stand for the same.
var (
	AnyElement = &types.Type{Kind: "anyelement"}
	AnyArray   = types.ArrayOf(AnyElement)
)

// Cast is the Name of the casts. Those between a string and another type, and those between arrays, need no entry.
const Cast = "::"

// A result has at most so many bytes, and a series or a split at most so many parts. Each is held whole, and a recursive query
// could double one at each step.
const (
	maxResultBytes = 64 << 20
	maxResultParts = 1_000_000
)

// Func computes a result. t is what AnyElement stands for, or for an overload that is Collated the type text with the collation.
// Otherwise it is nil. A Func does not keep args, and TEXT in its result has no subtype.
type Func func(t *types.Type, args value.Row) (value.Value, error)

// Overload is one function, operator or cast, for one list of types.
type Overload struct {
	// Name is that in pg_proc, an operator's symbol, or Cast. A prefix operator is one with a single argument.
	Name string
	Args []*types.Type
	// Variadic means that the last of Args is given once or more.
	Variadic bool
	// Result is nil for a function that returns a set.
	Result *types.Type
	// Columns are those of a function that returns a set. Its Call gives an array of them if there is one, whose Name is empty
	// if it is named after the function. Otherwise it gives a JSON array of rows, each a JSON array of what ToElement makes.
	Columns []types.Field
	// Lax means that Call is given NULLs too. Otherwise any NULL gives NULL.
	Lax      bool
	Collated bool

	// Call is nil for an aggregate, and for an overload that is refused. That is listed only since Postgres would choose it
	// for some arguments, which must then not go to another.
	Call Func
	// New starts a group of an aggregate, which can take back any row. It is given NULLs too.
	New func() schema.Accumulator
}

// define returns an overload from a signature, which names types by their kinds:
//
//	date_trunc(text, timestamptz) timestamptz
//	+(date, int4) date
//	::(numeric) int4
//	array_append(anyarray, anyelement) anyarray
//	jsonb_extract_path(jsonb, text...) jsonb
//	generate_series(int4, int4) setof int4
//	jsonb_each(jsonb) setof key text, value jsonb
func define(signature string, call Func) *Overload {
	name, rest, _ := strings.Cut(signature, "(")
	args, result, _ := strings.Cut(rest, ") ")
	o := &Overload{Name: name, Call: call}
	args, o.Variadic = strings.CutSuffix(args, "...")
	for arg := range strings.FieldsSeq(strings.ReplaceAll(args, ",", " ")) {
		o.Args = append(o.Args, typeNamed(arg))
	}
	columns, isSet := strings.CutPrefix(result, "setof ")
	if !isSet {
		o.Result = typeNamed(result)
		return o
	}
	for column := range strings.SplitSeq(columns, ", ") {
		space := strings.IndexByte(column, ' ')
		o.Columns = append(o.Columns, types.Field{Name: column[:max(space, 0)], Type: typeNamed(column[space+1:])})
	}
	return o
}

// defineAggregate is define for an aggregate.
func defineAggregate(signature string, start func() schema.Accumulator) *Overload {
	o := define(signature, nil)
	o.New = start
	return o
}

func typeNamed(name string) *types.Type {
	switch element, isArray := strings.CutSuffix(name, "[]"); {
	case name == "anyelement":
		return AnyElement
	case name == "anyarray":
		return AnyArray
	case isArray:
		return types.ArrayOf(typeNamed(element))
	case types.Of(types.Kind(name)) == nil: // which only an overload that is refused may have
		return &types.Type{Kind: types.Opaque, Name: "pg_catalog." + name}
	}
	return types.Of(types.Kind(name))
}

func (o *Overload) lax() *Overload {
	o.Lax = true
	return o
}

func (o *Overload) collated() *Overload {
	o.Collated = true
	return o
}

// Polymorphic reports whether an argument is AnyElement or AnyArray.
func (o *Overload) Polymorphic() bool {
	return slices.ContainsFunc(o.Args, func(t *types.Type) bool { return t.Scalar() == AnyElement })
}

// Typed reports whether Call is given a type.
func (o *Overload) Typed() bool { return o.Collated || o.Polymorphic() }

// Apply calls the overload, unless a NULL decides its result.
func (o *Overload) Apply(t *types.Type, args value.Row) (value.Value, error) {
	if !o.Lax && slices.ContainsFunc(args, value.Value.IsNull) {
		return value.Value{}, nil
	}
	return o.Call(t, args)
}

// All returns every overload.
var All = sync.OnceValue(func() []*Overload {
	return slices.Concat(numberOverloads(), textOverloads(), timeOverloads(), containerOverloads())
})

var byName = sync.OnceValue(func() map[string][]*Overload {
	named := map[string][]*Overload{}
	for _, o := range All() {
		named[o.Name] = append(named[o.Name], o)
	}
	return named
})

// Named returns the overloads that have a name.
func Named(name string) []*Overload { return byName()[name] }
