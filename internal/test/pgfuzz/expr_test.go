package pgfuzz

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

// expr is an expression, which needs no parentheses around it.
type expr struct {
	sql string
	// name is that of a column.
	name string
	typ  *types.Type
	// tame means that its values are like the tameValues, and stored that it is a table's column.
	tame, stored bool
	// fixed means that it has no twins, even if its type has.
	fixed bool
	// link is set for keys and for what refers to them.
	link bool
	// local is set for a name that a subquery would take for its own.
	local bool
	// values, if set, are all that it can have.
	values []string
}

// exact reports whether its equal values are identical.
func (e expr) exact() bool { return e.fixed || !hasTwins(e.typ) }

func sqlOf(list []expr) string {
	texts := make([]string, len(list))
	for i, e := range list {
		texts[i] = e.sql
	}
	return strings.Join(texts, ", ")
}

func newExpr(t *types.Type, tame bool, format string, args ...any) expr {
	return expr{sql: fmt.Sprintf(format, args...), typ: t, tame: tame}
}

// scope is what an expression can refer to.
type scope struct {
	columns []expr
	// rows are the aliases that stand for whole rows.
	rows []string
	// key tells its rows apart, if keyed is set. It is empty if there is at most one.
	key   []expr
	keyed bool
	// flat forbids subqueries.
	flat bool
	// grouped is set if some of its columns are aggregates.
	grouped bool
}

// column returns one that suits, if there is any.
func (g *generator) column(s *scope, suits func(expr) bool) (expr, bool) {
	found := slices.DeleteFunc(slices.Clone(s.columns), func(e expr) bool { return !suits(e) })
	if len(found) == 0 {
		return expr{}, false
	}
	return pick(g, found), true
}

func ofType(t *types.Type, tame bool) func(expr) bool {
	return func(e expr) bool { return e.typ.Same(t) && (e.tame || !tame) }
}

func (g *generator) valueLike(e expr) string {
	if e.values != nil {
		return g.Pick(e.values...)
	}
	return g.value(e.typ, e.tame)
}

// untyped returns a literal or a parameter whose type Postgres has to infer.
func (g *generator) untyped(text string) string {
	if g.OneIn(3) {
		return g.param(text)
	}
	return quote(text)
}

var plainNumbers = map[types.Kind]*regexp.Regexp{
	types.Int4: regexp.MustCompile(`^\d{1,9}$`), types.Numeric: regexp.MustCompile(`^\d+\.\d+$`),
}

func (g *generator) constant(t *types.Type, text string) string {
	switch pattern := plainNumbers[t.Kind]; {
	case pattern != nil && pattern.MatchString(text) && !g.OneIn(4):
		return text
	case g.OneIn(8):
		return fmt.Sprintf("CAST(%s AS %s)", g.untyped(text), typeName(t))
	}
	return g.untyped(text) + "::" + typeName(t)
}

// anyExpr returns an expression of any type, which is more than a constant.
func (g *generator) anyExpr(s *scope, depth int) expr {
	c := pick(g, s.columns)
	if depth <= 0 {
		return c
	}
	var e expr
	switch g.IntN(14) {
	case 0, 1, 2, 3:
		e = g.call(s, overloads().taking[typeName(c.typ)], depth, false)
	case 4:
		e = g.arithmetic(s, depth)
	case 5:
		e = g.conditional(s, c.typ, depth, false)
	case 6:
		e = g.cast(g.anyExpr(s, depth-1))
	case 7:
		e = g.part(s)
	case 8:
		e = newExpr(boolType, true, "%s", g.condition(s, depth-1))
	case 9:
		e = g.document(s, depth)
	case 10, 11:
		e = g.scalarSubquery(s)
	case 12:
		e = g.concatenation(s)
	}
	if e.sql == "" {
		return c
	}
	return e
}

// orderedExpr is anyExpr for a type that has an order.
func (g *generator) orderedExpr(s *scope, depth int) expr {
	e := g.anyExpr(s, depth)
	if !isOrdered(e.typ) {
		return asText(e)
	}
	return e
}

// asText returns a text that tells values apart. It goes by jsonb where a node does not give the type's own text, and
// for bpchar, whose cast drops its padding.
func asText(e expr) expr {
	if k := e.typ.Scalar().Kind; k == types.JSON || k == types.Opaque || e.typ.Kind == types.Bpchar {
		return newExpr(textType, false, "to_jsonb(%s)::text", e.sql)
	}
	return newExpr(textType, false, "%s::text", e.sql)
}

// typed returns an expression of one type.
func (g *generator) typed(s *scope, t *types.Type, depth int, tame bool) expr {
	tame = tame && !g.risky
	c, found := g.column(s, ofType(t, tame))
	if depth > 0 && (!found || g.OneIn(3)) {
		switch n := g.IntN(5); {
		case n == 0:
			return g.conditional(s, t, depth, tame)
		case n == 1 && t.Kind == types.Array:
			elements := []expr{g.typed(s, t.Element, depth-1, tame), g.typed(s, t.Element, 0, tame)}
			return newExpr(t, tame, "(ARRAY[%s]::%s)", sqlOf(elements), typeName(t))
		case n == 1 && t.Kind == types.Text:
			return asText(g.anyExpr(s, depth-1))
		default:
			if e := g.call(s, overloads().giving[typeName(t)], depth, tame); e.sql != "" {
				return e
			}
		}
	}
	switch {
	case found && !g.OneIn(5):
		return c
	case g.OneIn(20):
		return newExpr(t, true, "NULL::%s", typeName(t))
	}
	tame = tame || g.OneIn(2)
	return newExpr(t, tame, "%s", g.constant(t, g.value(t, tame)))
}

func (g *generator) conditional(s *scope, t *types.Type, depth int, tame bool) expr {
	a, b := g.typed(s, t, depth-1, tame), g.typed(s, t, depth-1, tame)
	if g.OneIn(3) {
		b.sql = g.untyped(g.value(t, b.tame))
	} else if c, found := g.column(s, func(e expr) bool { return e.typ.Kind.IsInteger() && e.tame }); found && t.Kind == types.Numeric {
		b = c
	}
	e := expr{typ: t, tame: a.tame && b.tame}
	switch n := g.IntN(7); {
	case n == 0 && isOrdered(t) && t.Kind != types.Varchar:
		e.sql = fmt.Sprintf("nullif(%s, %s)", a.sql, b.sql)
	case n == 1 && isOrdered(t):
		e.sql = fmt.Sprintf("%s(%s, %s)", g.Pick("greatest", "least"), a.sql, b.sql)
	case n == 2:
		subject := g.orderedExpr(s, 0)
		e.sql = fmt.Sprintf("CASE %s WHEN %s THEN %s WHEN %s THEN %s END", subject.sql, g.operand(s, subject, 0), a.sql,
			g.operand(s, subject, 0), b.sql)
	case n <= 4:
		e.sql = fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", g.condition(s, depth-1), a.sql, b.sql)
	default:
		e.sql = fmt.Sprintf("coalesce(%s, %s)", a.sql, b.sql)
	}
	return e
}

var widening = []types.Kind{types.Int2, types.Int4, types.Int8, types.Numeric, types.Float4, types.Float8}

// arithmetic mixes the types of numbers, which leaves it to Postgres's rules to choose the operator.
func (g *generator) arithmetic(s *scope, depth int) expr {
	a, found := g.column(s, func(e expr) bool { return isNumber(e.typ) && (e.tame || g.risky) })
	if !found {
		return expr{}
	}
	b := g.typed(s, types.Of(pick(g, widening)), depth-1, true)
	if g.OneIn(2) {
		a, b = b, a
	}
	kind := widening[max(slices.Index(widening, a.typ.Kind), slices.Index(widening, b.typ.Kind))]
	if kind == types.Float4 && a.typ.Kind != b.typ.Kind {
		kind = types.Float8
	}
	operator := g.Word("+ - * /")
	if operator == "/" && !g.risky {
		b.sql = fmt.Sprintf("nullif(%s, '0')", b.sql)
	}
	return newExpr(types.Of(kind), a.tame && b.tame, "(%s %s %s)", a.sql, operator, b.sql)
}

// concatenation joins a text with values of other types.
func (g *generator) concatenation(s *scope) expr {
	c, found := g.column(s, func(e expr) bool { return isOrdered(e.typ) && e.typ.Kind != types.Array && e.typ.Kind != types.JSONB })
	text := g.typed(s, textType, 0, false)
	switch {
	case !found:
		return expr{}
	case g.OneIn(2):
		return newExpr(textType, false, "(%s || %s)", text.sql, c.sql)
	}
	return newExpr(textType, false, g.Pick("concat(%s, ' ', %s)", "concat_ws('-', %s, %s)"), text.sql, c.sql)
}

// cast makes those casts that the table of overloads does not list.
func (g *generator) cast(e expr) expr {
	to := func(t *types.Type, name string) expr { return newExpr(t, e.tame, "%s::%s", e.sql, name) }
	switch {
	case g.OneIn(3):
	case isNumber(e.typ) && (e.tame || g.risky):
		return to(numericType, g.Pick("numeric(14,2)", "numeric(12)", "decimal(20,5)"))
	case e.typ.Kind.IsString():
		kind := types.Kind(g.Word("varchar bpchar citext"))
		return to(types.Of(kind), map[types.Kind]string{types.Varchar: "varchar(2)", types.Bpchar: "char(3)", types.Citext: "citext"}[kind])
	case isMoment(e.typ) && e.tame:
		return to(types.Of(types.Timestamptz), "timestamp(0) with time zone")
	case e.typ.Kind == types.Array:
		return to(types.ArrayOf(textType), "text[]")
	case e.typ.Kind != types.Opaque:
		return to(e.typ, "text::"+typeName(e.typ))
	}
	return asText(e)
}

// part returns an element or a slice of an array, a field of a record or a member of a document, or an array of a column.
func (g *generator) part(s *scope) expr {
	c, found := g.column(s, func(e expr) bool {
		return e.typ.Kind == types.Array || e.typ.Kind == types.Record || e.typ.Kind.IsJSON()
	})
	switch {
	case !found:
		c = pick(g, s.columns)
		return newExpr(types.ArrayOf(c.typ), c.tame, "(ARRAY[%s, %s]::%s[])", c.sql, g.typed(s, c.typ, 0, c.tame).sql, typeName(c.typ))
	case c.typ.Kind == types.Record:
		field := pick(g, c.typ.Fields)
		return newExpr(field.Type, c.tame, "(%s).%q", c.sql, field.Name)
	case c.typ.Kind == types.JSONB && g.OneIn(4):
		return newExpr(c.typ, c.tame, "(%s)[%s]", c.sql, g.Word("'a' 'b' 0"))
	case c.typ.Kind.IsJSON() && g.OneIn(2):
		return newExpr(c.typ, c.tame, "(%s -> %s)", c.sql, g.Word("'a' 'b' 0 -1"))
	case c.typ.Kind.IsJSON():
		return newExpr(textType, c.tame, "(%s %s)", c.sql, g.Pick("->> 'a'", "->> 'b'", "->> 1", "-> 'a' ->> 'a'", "#>> '{b,1}'"))
	case g.OneIn(4):
		return newExpr(c.typ, c.tame, "(%s)[%s]", c.sql, g.Word("1:2 2: :1 0:5"))
	}
	return newExpr(c.typ.Element, c.tame, "(%s)[%s]", c.sql, g.typed(s, int4Type, 0, true).sql)
}

// settle returns a function of e that is identical for equal values. It follows wherever Postgres may keep any of those.
func (g *generator) settle(e expr) expr {
	var settled expr
	switch {
	case e.exact():
		return e
	case e.typ.Kind == types.Numeric:
		settled = newExpr(e.typ, e.tame, "round(%s, 6)", e.sql)
	case e.typ.Kind.IsFloat():
		settled = newExpr(float8Type, e.tame, "(%s + 0::float8)", e.sql)
	case e.typ.Kind == types.Bpchar:
		settled = newExpr(textType, e.tame, "%s::text", e.sql)
	case e.typ.Kind == types.Citext && !g.collates:
		settled = newExpr(textType, e.tame, "lower(%s::text)", e.sql)
	default:
		settled = newExpr(boolType, true, "(%s >= %s)", e.sql, quote(g.valueLike(e)))
	}
	settled.fixed = true
	return settled
}
