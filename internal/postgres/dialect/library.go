package dialect

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/builtin"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Library implements query.Dialect.
func (Postgres) Library() (*sqlite.Library, error) { return library() }

var library = sync.OnceValues(func() (*sqlite.Library, error) {
	functions := []sqlite.Function{aggregateFunction(onlyRow, func() schema.Accumulator { return new(onlyValue) })}
	for name, call := range support {
		functions = append(functions, scalarFunction(name, call))
	}
	for _, o := range builtin.All() {
		apply := func(args value.Row) (value.Value, error) { return o.Apply(nil, args) }
		switch {
		case o.New != nil:
			functions = append(functions, aggregateFunction(functionName(o), o.New))
		case o.Call != nil && o.Typed():
			functions = append(functions, scalarFunction(functionName(o), typed(o.Apply)))
		case o.Call != nil:
			functions = append(functions, scalarFunction(functionName(o), apply))
		}
	}
	return sqlite.NewLibrary(functions, types.Collations)
})

// functionName returns an overload's name in SQLite. The indexes of replicas have such names in them.
func functionName(o *builtin.Overload) string {
	name, args := o.Name, make([]string, len(o.Args))
	if name == builtin.Cast {
		name += string(o.Result.Kind)
	}
	for i, arg := range o.Args {
		args[i] = string(arg.Scalar().Kind) + map[bool]string{true: "[]"}[arg.Kind == types.Array]
	}
	return name + "(" + strings.Join(args, ",") + map[bool]string{true: "..."}[o.Variadic] + ")"
}

func callSQL(name string, args ...string) string {
	return schema.Quote(name) + "(" + strings.Join(args, ", ") + ")"
}

// descriptor returns a type as the last argument of a function.
func descriptor(t *types.Type) string { return literal(value.NewText(t.Descriptor())) }

type function func(args value.Row) (value.Value, error)

// typed returns the function whose last argument is the descriptor of the type that f is given.
func typed(f func(*types.Type, value.Row) (value.Value, error)) function {
	return func(args value.Row) (value.Value, error) {
		t, err := types.Described(last(args).Bytes())
		if err != nil {
			return value.Value{}, err
		}
		return f(t, args[:len(args)-1])
	}
}

// strict returns the function that gives NULL if any argument is NULL.
func strict(f function) function {
	return func(args value.Row) (value.Value, error) {
		if slices.ContainsFunc(args, value.Value.IsNull) {
			return value.Value{}, nil
		}
		return f(args)
	}
}

func scalarFunction(name string, f function) sqlite.Function {
	call := func(args value.Row) (_ value.Value, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%s failed: %v", name, cause)
			}
		}()
		return blameValues(f(args))
	}
	return sqlite.Function{Function: schema.Function{Name: name, Args: -1, Deterministic: true, Eval: call}, Call: call}
}

func aggregateFunction(name string, start func() schema.Accumulator) sqlite.Function {
	return sqlite.Function{Function: schema.Function{
		Name: name, Args: 1, Deterministic: true, Aggregate: true, Removes: true,
		New: func() (schema.Accumulator, error) { return accumulator{start()}, nil },
	}}
}

func blameValues(v value.Value, err error) (value.Value, error) {
	if err != nil {
		return v, schema.ValueError{Err: err}
	}
	return v, nil
}

type accumulator struct{ schema.Accumulator }

func (a accumulator) Result() (value.Value, error) { return blameValues(a.Accumulator.Result()) }
