package expr

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
)

// connective compiles AND or OR as a value. SQLite evaluates every operand
// there, so one is skipped only if that can hide no failure.
func (c compiler) connective(e *Expr) Func {
	args := c.compileAll(e.Args)
	decisive := e.Op == Or
	eager := slices.ContainsFunc(e.Args[1:], func(arg *Expr) bool { return contains(arg, mayFail) })
	return func(env *Env, row value.Row) value.Value {
		result := value.NewBool(!decisive)
		for i, arg := range args {
			isTrue, known := arg(env, row).Truth()
			if !known {
				result = null
			} else if isTrue == decisive {
				if eager {
					evaluateAll(env, row, args[i+1:])
				}
				return value.NewBool(decisive)
			}
		}
		return result
	}
}

// evaluateAll runs args for their failures alone.
func evaluateAll(env *Env, row value.Row, args []Func) {
	for _, arg := range args {
		arg(env, row)
	}
}

// mayFail reports whether the node itself can fail, short of building a gigabyte of text.
func mayFail(e *Expr) bool {
	switch e.Op {
	case Hosted, Like, Glob:
		return true
	case Call:
		return e.Eval != nil || e.Name == "abs" || isJSONFunction(e.Name) || hasFastPath(e.Name)
	}
	return false
}

type predicate func(env *Env, row value.Row) bool

// condition compiles e as SQLite does a jump: NULL counts as ifNull, and AND and OR stop early.
func (c compiler) condition(e *Expr, ifNull bool) predicate {
	switch e.Op {
	case And, Or:
		terms := make([]predicate, len(e.Args))
		for i, arg := range e.Args {
			terms[i] = c.condition(arg, ifNull)
		}
		decisive := e.Op == Or
		return func(env *Env, row value.Row) bool {
			for _, term := range terms {
				if term(env, row) == decisive {
					return decisive
				}
			}
			return !decisive
		}
	case Not:
		return negate(c.condition(e.Args[0], !ifNull))
	case IsTrue:
		return c.condition(e.Args[0], false)
	case IsFalse:
		return negate(c.condition(e.Args[0], true))
	}
	f := c.compile(e)
	return func(env *Env, row value.Row) bool {
		if v := f(env, row); !v.IsNull() {
			return v.True()
		}
		return ifNull
	}
}

func negate(p predicate) predicate {
	return func(env *Env, row value.Row) bool { return !p(env, row) }
}

func (c compiler) branches(args []*Expr) Func {
	type branch struct {
		when predicate
		then Func
	}
	var list []branch
	for ; len(args) >= 2; args = args[2:] {
		list = append(list, branch{c.condition(args[0], false), c.compile(args[1])})
	}
	otherwise := withDefault(c.compileAll(args), 1, null)[0]
	return func(env *Env, row value.Row) value.Value {
		for _, b := range list {
			if b.when(env, row) {
				return b.then(env, row)
			}
		}
		return otherwise(env, row)
	}
}
