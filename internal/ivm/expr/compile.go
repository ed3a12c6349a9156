package expr

import (
	"fmt"

	"github.com/freshet/freshet/internal/data/value"
)

// null is the SQL NULL.
var null value.Value

// Compile turns e into a function that gives what it would as a result column.
// locate says where each column is, and is not called after Compile returns.
func Compile(e *Expr, locate func(ColumnID) Slot) Func {
	return compiler{locate}.compile(e)
}

// CompileCondition is Compile for a WHERE, ON, HAVING or FILTER clause: the function gives 1
// if e is true and 0 otherwise. SQLite short-circuits AND and OR only in a condition, so
// only here does json_valid(x) AND x->>'a' not fail on malformed JSON.
func CompileCondition(e *Expr, locate func(ColumnID) Slot) Func {
	holds := compiler{locate}.condition(e, false)
	return func(env *Env, row value.Row) value.Value { return value.NewBool(holds(env, row)) }
}

type compiler struct {
	locate func(ColumnID) Slot
}

func (c compiler) compile(e *Expr) Func {
	switch e.Op {
	case Const:
		v := e.Value
		return func(*Env, value.Row) value.Value { return v }
	case Param:
		i := e.Param
		return func(env *Env, _ value.Row) value.Value { return env.Params[i] }
	case Column:
		return c.column(e.Column)
	case And, Or:
		return c.connective(e)
	case Eq, Ne, Lt, Le, Gt, Ge, Is, IsNot:
		return c.comparison(e)
	case In:
		return c.in(e)
	case AnyEqual:
		return c.anyEqual(e)
	case Like, Glob:
		return c.match(e)
	case Case:
		return c.branches(e.Args)
	case Call:
		return c.call(e)
	case Hosted:
		return c.hosted(e)
	}
	return operator(e, c.compileAll(e.Args))
}

// operator compiles the nodes that evaluate every argument and need nothing else.
func operator(e *Expr, args []Func) Func {
	switch affinity := e.Affinity; e.Op {
	case Not:
		return strict1(args, func(v value.Value) value.Value { return value.NewBool(!v.True()) })
	case IsNull:
		return test(args, value.Value.IsNull)
	case NotNull:
		return test(args, func(v value.Value) bool { return !v.IsNull() })
	case IsTrue:
		return test(args, value.Value.True)
	case IsFalse:
		return test(args, func(v value.Value) bool { return !v.IsNull() && !v.True() })
	case Coerce:
		return strict1(args, func(v value.Value) value.Value {
			if stored := affinity.Store(v); stored.Kind() != value.Text || v.Kind() != value.Text {
				return stored
			}
			return v // with its subtype
		})
	case Stored, Compared:
		return guard(e, args[0])
	case Unnested:
		return unnested(args[0])
	case Plain:
		return strict1(args, value.Value.Plain)
	case Cast:
		return strict1(args, func(v value.Value) value.Value { return value.Cast(v, affinity) })
	case Add:
		return arithmetic(args, addInts, func(a, b value.Value) float64 { return a.AsReal() + b.AsReal() })
	case Subtract:
		return arithmetic(args, subtractInts, func(a, b value.Value) float64 { return a.AsReal() - b.AsReal() })
	case Multiply:
		return arithmetic(args, multiplyInts, func(a, b value.Value) float64 { return a.AsReal() * b.AsReal() })
	case Divide:
		return arithmetic(args, divideInts, divideReals)
	case Remainder:
		return arithmetic(args, remainderInts, remainderReals)
	case BitAnd:
		return bitwise(args, func(a, b int64) int64 { return a & b })
	case BitOr:
		return bitwise(args, func(a, b int64) int64 { return a | b })
	case ShiftLeft:
		return bitwise(args, shift)
	case ShiftRight:
		return bitwise(args, func(a, n int64) int64 { return shift(a, -max(n, -64)) })
	case BitNot:
		return strict1(args, func(v value.Value) value.Value { return value.NewInt(^v.AsInt()) })
	case Concat:
		return concatenation(args)
	}
	panic(fmt.Sprintf("expr: unknown op %d", e.Op))
}

func (c compiler) compileAll(args []*Expr) []Func {
	funcs := make([]Func, len(args))
	for i, arg := range args {
		funcs[i] = c.compile(arg)
	}
	return funcs
}

func (c compiler) column(id ColumnID) Func {
	slot := c.locate(id)
	i := slot.Index
	if slot.Outer {
		return func(env *Env, _ value.Row) value.Value { return env.Outer[i] }
	}
	return func(_ *Env, row value.Row) value.Value { return row[i] }
}

func test(args []Func, holds func(value.Value) bool) Func {
	x := args[0]
	return func(env *Env, row value.Row) value.Value { return value.NewBool(holds(x(env, row))) }
}

// strict1 applies f to one argument, unless that is NULL.
func strict1(args []Func, f func(value.Value) value.Value) Func {
	x := args[0]
	return func(env *Env, row value.Row) value.Value {
		if v := x(env, row); !v.IsNull() {
			return f(v)
		}
		return null
	}
}

// strict2 evaluates two arguments and applies f, unless either is NULL.
func strict2(args []Func, f func(a, b value.Value) value.Value) Func {
	x, y := args[0], args[1]
	return func(env *Env, row value.Row) value.Value {
		a, b := x(env, row), y(env, row)
		if a.IsNull() || b.IsNull() {
			return null
		}
		return f(a, b)
	}
}

// withDefault supplies v as the last of n arguments, if the call left that one out.
func withDefault(args []Func, n int, v value.Value) []Func {
	if len(args) == n {
		return args
	}
	return append(args, func(*Env, value.Row) value.Value { return v })
}

func fail(env *Env, err error) value.Value {
	env.Fail(err)
	return null
}
