package expr

import (
	"math"

	"github.com/freshet/freshet/internal/data/value"
)

// builder makes the function for a Call from its compiled arguments.
type builder func(e *Expr, args []Func) Func

var functions = map[string]builder{
	"coalesce": simple(coalesce),
	"ifnull":   simple(coalesce),
	"nullif":   nullIf,
	"min":      extreme(func(order int) bool { return order <= 0 }),
	"max":      extreme(func(order int) bool { return order > 0 }),
	"typeof":   simple(typeOf),

	"abs":   simple(abs),
	"sign":  unary(sign),
	"round": binary(round, value.NewInt(0)),

	"length":       unary(length),
	"octet_length": unary(func(v value.Value) value.Value { return value.NewInt(int64(len(v.AsText()))) }),
	"lower":        unary(func(v value.Value) value.Value { return value.NewText(value.Fold(v.AsText())) }),
	"upper":        unary(upper),
	"substr":       simple(substr),
	"substring":    simple(substr),
	"trim":         trimmer(trimLeft, trimRight),
	"ltrim":        trimmer(trimLeft),
	"rtrim":        trimmer(trimRight),
	"instr":        binary(instr, null),
	"replace":      simple(replace),
	"concat":       simple(concat),
	"concat_ws":    simple(concatWith),

	"json": simple(toJSON),
}

// Implements reports whether a Call may have this name, which is in lower case, whatever its arguments. See also FastPathCovers.
func Implements(name string) bool {
	return functions[name] != nil || name == "json_array" || name == "json_object"
}

func (c compiler) call(e *Expr) Func {
	if e.Eval != nil {
		return c.added(e)
	}
	switch e.Name {
	case "json_array":
		return jsonArray(CompileMembers(e.Args, c.locate))
	case "json_object":
		return c.jsonObject(e)
	}
	if hasFastPath(e.Name) {
		return c.fastCall(e)
	}
	build := functions[e.Name]
	if build == nil {
		panic("expr: no function " + e.Name)
	}
	return build(e, c.compileAll(e.Args))
}

// added compiles a call of a function that is not SQLite's.
func (c compiler) added(e *Expr) Func {
	eval := e.Eval
	return c.costlyCall(e, func(env *Env, args value.Row) value.Value {
		v, err := eval(args)
		if err != nil {
			return fail(env, err)
		} else if v.Kind() >= value.Text && v.Doc() == nil && int64(len(v.Bytes())) > env.maxLength() {
			return fail(env, ErrTooBig)
		}
		return v.Plain()
	})
}

func simple(build func([]Func) Func) builder {
	return func(_ *Expr, args []Func) Func { return build(args) }
}

func unary(f func(value.Value) value.Value) builder {
	return func(_ *Expr, args []Func) Func { return strict1(args, f) }
}

func binary(f func(a, b value.Value) value.Value, omitted value.Value) builder {
	return func(_ *Expr, args []Func) Func { return strict2(withDefault(args, 2, omitted), f) }
}

func coalesce(args []Func) Func {
	return func(env *Env, row value.Row) value.Value {
		for _, arg := range args {
			if v := arg(env, row); !v.IsNull() {
				return v
			}
		}
		return null
	}
}

func nullIf(e *Expr, args []Func) Func {
	x, y := args[0], args[1]
	collation := e.Collation
	return func(env *Env, row value.Row) value.Value {
		if v := x(env, row); value.Compare(v, y(env, row), collation) != 0 {
			return v
		}
		return null
	}
}

// extreme builds min and max. Of equal arguments, min gives the last and max the first.
func extreme(beats func(order int) bool) builder {
	return func(e *Expr, args []Func) Func {
		collation := e.Collation
		return func(env *Env, row value.Row) value.Value {
			best := args[0](env, row)
			for _, arg := range args[1:] {
				v := arg(env, row)
				if v.IsNull() || !best.IsNull() && beats(value.Compare(v, best, collation)) {
					best = v
				}
			}
			return best
		}
	}
}

func typeOf(args []Func) Func {
	x := args[0]
	return func(env *Env, row value.Row) value.Value { return value.NewText(x(env, row).Kind().String()) }
}

func substr(args []Func) Func {
	args = withDefault(args, 3, value.NewInt(math.MaxInt64))
	return func(env *Env, row value.Row) value.Value {
		v, start, count := args[0](env, row), args[1](env, row), args[2](env, row)
		if v.IsNull() || start.IsNull() || count.IsNull() {
			return null
		}
		return slice(v, start.AsInt(), count.AsInt())
	}
}
