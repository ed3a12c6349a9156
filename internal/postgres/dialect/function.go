package dialect

import (
	"errors"
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/builtin"
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/sql/query"
)

func isUnsupported(err error) bool { return errors.Is(err, types.ErrUnsupported) }

// calledName returns the name of a function, which must be one of Postgres's own.
func (t *translator) calledName(n *pg.FuncCall) string {
	names := words(n.Funcname)
	if len(names) > 1 && names[0] != "pg_catalog" || strings.Contains(last(names), " ") || last(names) == builtin.Cast {
		t.refuse(n.Location, "the function %s", strings.Join(names, "."))
	}
	return last(names)
}

func (t *translator) function(n *pg.FuncCall, s *scope) *expr {
	if t.ofCitext(n, s) {
		n.Funcname = n.Funcname[1:]
	}
	name, at := t.calledName(n), n.Location
	switch {
	case t.shadowed(name, n):
		t.refuse(at, "%s, of which the database has a version of its own,", name)
	case n.AggWithinGroup:
		return t.aggregate(name, n, s)
	case n.Over != nil:
		return t.window(name, n, s)
	case isAggregate(name):
		return t.aggregate(name, n, s)
	case n.AggStar || n.AggDistinct || n.AggOrder != nil || n.AggFilter != nil:
		t.refuse(at, "the aggregate %s", name)
	case windowFunctions[name] != nil:
		t.fail(at, "window function %s requires an OVER clause", name)
	case returnsSet(name):
		return t.setInList(name, n, s)
	case name == "make_interval":
		return t.apply(t.resolve(name, t.intervalFields(n, s), at, false), at)
	}
	args := t.arguments(n, s)
	if e := t.special(name, args, at); e != nil {
		return e
	} else if e := t.jsonFunction(name, args, at); e != nil {
		return e
	}
	if typ := types.Of(types.Kind(name)); typ != nil && len(args) == 1 && t.candidates(name, 1) == nil { // as in date(at)
		return t.cast(args[0], typ, at)
	}
	return t.apply(t.resolve(name, args, at, false), at)
}

// shadowed reports whether a user's function may take the place of one for which no list of overloads is searched.
func (t *translator) shadowed(name string, n *pg.FuncCall) bool {
	takesAnything := builtin.Named(name) == nil || name == "concat" || name == "concat_ws" || name == "format"
	return takesAnything && len(n.Funcname) == 1 && slices.ContainsFunc(t.database.Overloads, func(o pgschema.Overload) bool {
		isCitexts := (name == "min" || name == "max") && len(o.Args) == 1 && o.Args[0].Kind == types.Citext
		return o.Name == name && len(o.Args) == len(n.Args) && !isCitexts
	})
}

// ofCitext reports whether a call is to one of that extension's functions, whose schema the text of a view names.
func (t *translator) ofCitext(n *pg.FuncCall, s *scope) bool {
	names := words(n.Funcname)
	isOwn := func(o *builtin.Overload) bool { return len(o.Args) > 0 && o.Args[0].Kind == types.Citext }
	if t.within == nil || len(names) != 2 || len(n.Args) == 0 {
		return false
	} else if names[1] != "min" && names[1] != "max" && !slices.ContainsFunc(builtin.Named(names[1]), isOwn) {
		return false
	}
	parts := t.parts
	first := t.known(t.expr(n.Args[0], s))
	t.parts = parts
	return first.typ.Kind == types.Citext
}

// arguments spreads VARIADIC ARRAY[…], which is how the text of a view has a variadic call.
func (t *translator) arguments(n *pg.FuncCall, s *scope) []*expr {
	args := t.exprs(n.Args, s)
	if !n.FuncVariadic {
		return args
	} else if last(args).elements == nil {
		t.refuse(n.Location, "VARIADIC with anything but ARRAY[…]")
	}
	return append(args[:len(args)-1], last(args).elements...)
}

var volatile = []string{"random", "gen_random_uuid", "uuidv4", "uuidv7", "clock_timestamp", "timeofday", "nextval", "txid_current"}

// special translates the functions that no list of overloads describes, and returns nil for any other.
func (t *translator) special(name string, args []*expr, at int32) *expr {
	switch {
	case slices.Contains(volatile, name):
		t.check(at, clockError(name+"() can change without a write, so a node cannot answer it; pass the value as a parameter"))
	case len(args) == 0 && (name == "now" || name == "transaction_timestamp" || name == "statement_timestamp"):
		return t.now(name+"()", at)
	case name == "age" && len(args) == 1:
		typ := comparisonType(t.known(args[0]).typ, types.Of(types.Timestamp))
		if typ == nil || args[0].typ.Kind == types.Date {
			typ = types.Of(types.Timestamptz)
		}
		today := t.cast(t.cast(t.now("age() with one argument", at), types.Of(types.Date), at), typ, at)
		return t.apply(t.resolve(name, []*expr{today, args[0]}, at, false), at)
	case name == "concat" || name == "concat_ws" || name == "format":
		for i, arg := range args {
			if i > 0 || name == "concat" {
				args[i] = t.printed(t.known(arg))
			}
		}
	case (name == "num_nulls" || name == "num_nonnulls") && len(args) > 0:
		var terms []string
		for _, arg := range args {
			terms = append(terms, "("+arg.sql+map[bool]string{true: " IS NULL)", false: " IS NOT NULL)"}[name == "num_nulls"])
		}
		return derived("("+strings.Join(terms, " + ")+")", int4Type, args...)
	}
	return nil
}

// printed returns the text that a type's output function gives, which for some is not what a cast does.
func (t *translator) printed(e *expr) *expr {
	switch {
	case e.typ.Kind.IsString():
		return relabelled(e, textType.Collated(e.typ.Collation))
	case e.respelled || e.typ == rowType:
		t.refuse(e.at, "the text of a row, or of json that the query builds,")
	}
	return t.computed(callSQL(printValue, e.sql, descriptor(e.typ.Plain())), textType.Collated(t.database.Collation), e,
		func(v value.Value) (value.Value, error) { return textOf(e.typ, value.Row{v}) })
}

var intervalFields = []string{"years", "months", "weeks", "days", "hours", "mins", "secs"}

// intervalFields returns all the arguments of make_interval, which may be named or left out.
func (t *translator) intervalFields(n *pg.FuncCall, s *scope) []*expr {
	args := slices.Repeat([]*expr{newConstant(value.NewInt(0), int4Type, n.Location)}, len(intervalFields))
	for i, arg := range n.Args {
		if named := arg.GetNamedArgExpr(); named != nil {
			i, arg = slices.Index(intervalFields, named.Name), named.Arg
		}
		if i < 0 || i >= len(args) {
			t.fail(location(arg), "make_interval takes only %s", strings.Join(intervalFields, ", "))
		}
		args[i] = t.expr(arg, s)
	}
	return args
}

// clockError is the error of a query whose answer can change with no write.
type clockError string

func (e clockError) Error() string { return string(e) }

func (clockError) Unwrap() error { return query.ErrNotDeterministic }

func (t *translator) now(what string, at int32) *expr {
	if !t.clock {
		t.check(at, clockError(what+" can change without a write; give the query a refresh interval, or pass the value as a parameter"))
	}
	return &expr{sql: nowSQL(), typ: types.Of(types.Timestamptz), at: at, notNull: true}
}

func nowSQL() string {
	return callSQL(functionName(builtin.Named("instant of")[0]), "unixepoch('now', 'subsec')")
}

func isNow(e *expr) bool { return e.sql == nowSQL() }

var clockKeywords = map[string]types.Kind{
	"CURRENT_DATE": types.Date, "CURRENT_TIMESTAMP": types.Timestamptz, "LOCALTIMESTAMP": types.Timestamp, "LOCALTIME": types.Time,
}

func (t *translator) keyword(n *pg.SQLValueFunction) *expr {
	name := keywordName(n)
	if clockKeywords[name] == "" {
		t.refuse(n.Location, "%s", name)
	}
	typ := &types.Type{Kind: clockKeywords[name]}
	if strings.HasSuffix(n.Op.String(), "_N") {
		typ.Modifiers = []int{int(n.Typmod)}
	}
	return t.cast(t.now(name, n.Location), typ, n.Location)
}
