package sqlexpr

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

var aggregates = strings.Fields(`
	avg count group_concat string_agg sum total
	json_group_array json_group_object jsonb_group_array jsonb_group_object`)

// hosted lists the built-in functions that depend on their arguments alone,
// and are left to SQLite unless a fast path covers the call.
var hosted = strings.Fields(`
	char format hex printf quote soundex unhex unicode unistr unistr_quote zeroblob
	acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh degrees exp floor ln
	log log10 log2 mod pi pow power radians sin sinh sqrt tan tanh trunc
	date datetime julianday strftime time timediff unixepoch
	json_array_insert json_array_length json_error_position json_extract json_insert json_patch
	json_pretty json_quote json_remove json_replace json_set json_type json_valid
	jsonb jsonb_array jsonb_array_insert jsonb_extract jsonb_insert jsonb_object
	jsonb_patch jsonb_remove jsonb_replace jsonb_set`)

// IsAggregate reports whether call is to an aggregate function, with no OVER.
func IsAggregate(call *ast.FuncCall, library schema.Library) bool {
	name := value.Fold(call.Name.Name)
	if f := library.Function(name, len(call.Args)); f != nil {
		return call.Over == nil && f.Aggregate
	}
	if name == "min" || name == "max" {
		return call.Over == nil && len(call.Args) == 1
	}
	return call.Over == nil && slices.Contains(aggregates, name)
}

func (b *binder) call(e *ast.FuncCall) Operand {
	if e.Over != nil || IsAggregate(e, b.scope.Library()) {
		return b.check(b.scope.Aggregate(e))
	}
	name := value.Fold(e.Name.Name)
	if f := b.scope.Library().Function(name, len(e.Args)); f != nil {
		return b.added(f, e.Args)
	}
	switch name {
	case "likely", "unlikely", "likelihood":
		x := b.wrapped(b.bind(e.Args[0]))
		return Derive(x.Expr, x)
	case "iif", "if":
		args := b.bindAll(e.Args...)
		return Derive(apply(expr.Case, args...), args...)
	case "like", "glob":
		return match(name, b.bindAll(e.Args...))
	}

	if !slices.Contains(hosted, name) && !expr.Implements(name) {
		return b.opaque(name, "the function "+name+"()", e.Args...)
	}
	args := b.bindAll(e.Args...)
	result := function(name, args...)
	if name == "min" || name == "max" || name == "nullif" {
		if i := slices.IndexFunc(args, func(arg Operand) bool { return arg.Origin != NoCollation && !arg.hollow }); i >= 0 {
			result.Collation = args[i].Collation
		}
	}
	return Derive(result, args...)
}

// AddedName returns the name of an added function in a plan. It is in quotes, which is valid SQL, and keeps the rules for
// one of SQLite's own from applying to a function that has replaced it.
func AddedName(f *schema.Function) string { return schema.Quote(value.Fold(f.Name)) }

// added binds a call to an added function.
func (b *binder) added(f *schema.Function, list []ast.Expr) Operand {
	if !f.Deterministic {
		return b.unsupported("the function " + f.Name + "(), which is not deterministic")
	}
	args := b.bindAll(list...)
	call := function(AddedName(f), args...)
	if f.Eval != nil {
		call.Op, call.Eval = expr.Call, f.Eval
	}
	return Derive(call, args...)
}

// function returns a call that Go evaluates if it can, and otherwise SQLite.
func function(name string, args ...Operand) *expr.Expr {
	e := apply(expr.Hosted, args...)
	e.Name = name
	if expr.Implements(name) || expr.FastPathCovers(name, e.Args) {
		e.Op = expr.Call
	}
	return e
}

// match binds like() or glob(), which take the pattern first.
func match(name string, args []Operand) Operand {
	result := apply(expr.Like, args...)
	if name == "glob" {
		result.Op = expr.Glob
	}
	result.Args[0], result.Args[1] = result.Args[1], result.Args[0]
	return Derive(result, args...)
}
