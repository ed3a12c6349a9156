package expr

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// ErrMalformedJSON is a failure that SQLite does not share. From a corrupt JSONB blob, or
// a bad escape in a path, it makes text that has the JSON subtype but is not JSON.
// No Value may be like that, so such a query has to be rerun by SQLite.
var ErrMalformedJSON = errors.New("a corrupt JSONB value or a bad escape in a path gave malformed JSON")

const normalizeSQL = "SELECT json(?1)"

func isArrow(name string) bool { return name == "->" || name == "->>" }

// applier applies a function to the values of its arguments.
type applier func(env *Env, args value.Row) value.Value

func (c compiler) hosted(e *Expr) Func { return c.costlyCall(e, hostFunction(e)) }

// hostFunction has SQLite apply the function that e calls.
func hostFunction(e *Expr) applier {
	name := e.Name
	plain := hostedSQL(name, make(value.Row, len(e.Args)))
	seesSubtype := isJSONFunction(name)
	return func(env *Env, args value.Row) value.Value {
		if seesSubtype && slices.ContainsFunc(args, value.Value.IsJSON) {
			return askHost(env, hostedSQL(name, args), args)
		}
		return askHost(env, plain, args)
	}
}

// costlyCall compiles a call whose result is worth keeping if it is Fixed.
func (c compiler) costlyCall(e *Expr, apply applier) Func {
	args := c.compileAll(e.Args)
	call := func(env *Env, row value.Row) value.Value {
		values := make(value.Row, len(args))
		for i, arg := range args {
			values[i] = arg(env, row)
		}
		return apply(env, values)
	}
	if !Fixed(e) {
		return call
	}
	return func(env *Env, _ value.Row) value.Value {
		v, known := env.fixed[e]
		if !known {
			if v = call(env, nil); env.Err != nil { // which a Lenient test may forget
				return v
			}
			if env.fixed == nil {
				env.fixed = map[*Expr]value.Value{}
			}
			env.fixed[e] = v
		}
		return v
	}
}

// Fixed reports whether e reads no column. A view evaluates such a call only once, if it is Hosted or has a fast path.
func Fixed(e *Expr) bool { return !contains(e, isColumn) }

// hostedSQL returns the query that applies a function to args.
// Binding drops the JSON subtype, so json() puts it back.
func hostedSQL(name string, args value.Row) string {
	params := make([]string, len(args))
	for i, v := range args {
		params[i] = "?" + strconv.Itoa(i+1)
		if v.IsJSON() {
			params[i] = "json(" + params[i] + ")"
		}
	}
	if isArrow(name) {
		return "SELECT " + params[0] + " " + name + " " + params[1]
	}
	return "SELECT " + name + "(" + strings.Join(params, ", ") + ")"
}

func askHost(env *Env, sql string, args value.Row) value.Value {
	v, err := env.Host.Eval(sql, args)
	if err != nil {
		return fail(env, err)
	}
	if v.IsJSON() && slices.ContainsFunc(args, unchecked) {
		if again, err := env.Host.Eval(normalizeSQL, value.Row{v}); err != nil || !value.Identical(again, v) {
			return fail(env, ErrMalformedJSON)
		}
	}
	return v
}

// unchecked reports whether SQLite may copy part of v into JSON without looking at it.
func unchecked(v value.Value) bool {
	if v.Kind() != value.Text || v.Doc() != nil {
		return isBlob(v)
	}
	return strings.HasPrefix(v.Bytes(), "$") && strings.Contains(v.Bytes(), `\`)
}

func isBlob(v value.Value) bool { return v.Kind() == value.Blob }
