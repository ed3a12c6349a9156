package dialect

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/postgres/builtin"
	"github.com/freshet/freshet/internal/postgres/types"
)

// aggregateArgs has the number of arguments of each aggregate that is made of SQLite's.
var aggregateArgs = map[string]int{
	"count": 1, "min": 1, "max": 1, "bool_and": 1, "bool_or": 1, "every": 1, "array_agg": 1, "string_agg": 2,
	"json_agg": 1, "jsonb_agg": 1, "json_object_agg": 2, "jsonb_object_agg": 2,
}

func isAggregate(name string) bool {
	return aggregateArgs[name] > 0 || slices.ContainsFunc(builtin.Named(name), func(o *builtin.Overload) bool { return o.New != nil })
}

// aggregation is what the calls of SQLite's aggregates share that make up one of Postgres's.
type aggregation struct {
	at       int32
	args     []*expr
	distinct bool
	order    []sortTerm
	filter   *expr
	over     string
}

// call returns one call, in which the order of the rows does not matter.
func (a aggregation) call(name string, args ...string) string {
	a.order = nil
	return a.ordered(name, args...)
}

func (a aggregation) ordered(name string, args ...string) string {
	sql := name + "(" + map[bool]string{true: "DISTINCT "}[a.distinct] + strings.Join(args, ", ") + orderClause(a.order) + ")"
	if a.filter != nil {
		sql += " FILTER (WHERE " + a.filter.condition() + ")"
	}
	return sql + a.over
}

func (t *translator) aggregate(name string, n *pg.FuncCall, s *scope) *expr {
	l := s.level
	var a aggregation
	leave := l.enter("the arguments of an aggregate")
	parts := t.collect(func() { a = t.aggregation(n, s) })
	leave()
	if !parts.reads(l) && parts.readsAround(s) {
		t.refuse(n.Location, "an aggregate over only the columns of an enclosing query")
	} else if a.order == nil && !a.distinct {
		a.order = slices.Clone(l.arriving)
	}
	if l.noAggregates != "" {
		t.fail(n.Location, "aggregate functions are not allowed in %s", l.noAggregates)
	}
	var e expr
	if n.AggWithinGroup {
		e = *t.orderedSet(name, a)
	} else {
		e = *t.aggregateCall(name, a, n.AggStar)
	}
	if (name == "min" || name == "max") && a.filter == nil {
		l.extreme = t.over(sortTerm{desc: name == "max", nullsFirst: name == "min"}, t.known(a.args[0]))
	}
	l.aggregates, e.aggregates = l.aggregates+1, l
	return &e
}

func (t *translator) aggregation(n *pg.FuncCall, s *scope) aggregation {
	a := aggregation{at: n.Location, args: t.arguments(n, s), distinct: n.AggDistinct, order: t.sortTerms(n.AggOrder, nil, s)}
	if n.AggFilter != nil {
		a.filter = t.boolean(n.AggFilter, s, "FILTER")
	}
	return a
}

func (t *translator) aggregateCall(name string, a aggregation, star bool) *expr {
	if name == "count" && star {
		return &expr{sql: a.call("count", "*"), typ: int8Type, notNull: true, bits: countBits}
	} else if aggregateArgs[name] == 0 {
		return t.arithmeticAggregate(name, a)
	} else if len(a.args) != aggregateArgs[name] {
		t.fail(a.at, "%s takes %d arguments", name, aggregateArgs[name])
	}
	x := t.known(a.args[0])
	switch name {
	case "count":
		return &expr{sql: a.call("count", t.counted(x, a.distinct)), typ: int8Type, notNull: true, bits: countBits}
	case "min", "max":
		return t.extremeAggregate(name, x, a)
	case "bool_and", "every":
		return derived(a.call("min", t.coerce(a.args[0], boolType).sql), boolType, x)
	case "bool_or":
		return derived(a.call("max", t.coerce(a.args[0], boolType).sql), boolType, x)
	case "array_agg":
		if x.typ == rowType { // of which, too, only the JSON can be asked
			return derived(nonEmpty(t.list(a, x, t.nested(x))), rowType, x)
		}
		x = t.arrayElement(x)
		return derived(nonEmpty(t.list(a, x, t.toElement(x))), types.ArrayOf(x.typ.Plain()), x)
	case "string_agg":
		return t.stringAggregate(a)
	case "json_agg", "jsonb_agg":
		return built(nonEmpty(t.list(a, x, t.nested(x))), jsonKind(name), x)
	}
	if a.distinct {
		t.refuse(a.at, "%s with DISTINCT", name)
	}
	key := t.memberName(x)
	if !key.notNull { // SQLite would skip the row
		key = derived(callSQL(requireName, key.sql), textType, key)
	}
	return built(nonEmpty(a.ordered("json_group_object", key.sql, t.nested(a.args[1]))), jsonKind(name), x)
}

// counted returns the argument of count.
func (t *translator) counted(x *expr, distinct bool) string {
	if !distinct {
		return x.sql
	} else if x.fields == nil {
		return t.equalityKey(x)
	}
	return t.rowKey(x)
}

// rowKey returns a text that is equal to another row's just when their fields are.
func (t *translator) rowKey(row *expr) string {
	var keys []string
	for _, field := range row.fields {
		keys = append(keys, "coalesce("+t.textKey(t.known(field))+", '')")
	}
	return "CASE WHEN " + row.sql + " IS NOT NULL THEN " + strings.Join(keys, " || ',' || ") + " END"
}

// textKey returns the sort key of any expression, in hex.
func (t *translator) textKey(e *expr) string {
	return callSQL(printValue, callSQL(sortKey, e.sql, descriptor(t.sortType(e))), descriptor(types.Of(types.Bytea)))
}

func (t *translator) extremeAggregate(name string, x *expr, a aggregation) *expr {
	if x.typ.Kind == types.Varchar {
		x = t.coerce(x, textType)
	}
	a.distinct = false
	e := derived("", x.typ.Plain(), x)
	if typ := t.sortType(x); typ.SortsAsStored() {
		e.sql, e.bits = a.call(name, collated(x)), x.bits
	} else {
		e.sql = callSQL(withoutKey, a.call(name, callSQL(withKey, x.sql, descriptor(typ))))
	}
	return e
}

// list returns the JSON array of an expression, of which element is the form that the array holds.
func (t *translator) list(a aggregation, x *expr, element string) string {
	if !a.distinct {
		return a.ordered("json_group_array", element)
	}
	for _, term := range a.order {
		if term.sql != x.sql {
			t.fail(term.at, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
	}
	if x.fields != nil && a.order == nil {
		for _, field := range x.fields {
			a.order = append(a.order, t.over(sortTerm{}, t.known(field)))
		}
		return a.withoutRepeats(t.rowKey(x), element)
	}
	if a.order == nil { // Postgres finds the repeats by sorting
		a.order = []sortTerm{t.over(sortTerm{}, x)}
	}
	if element == x.sql {
		t.checkDistinct(x)
		return a.ordered("json_group_array", collated(x))
	}
	if x.typ.Collate() == "" && !x.typ.Kind.IsFloat() && equalAsStored(x.typ) {
		return a.ordered("json_group_array", "("+element+" COLLATE BINARY)")
	}
	return a.withoutRepeats(t.textKey(x), element)
}

// withoutRepeats is DISTINCT for equal values that may differ as elements. Each is listed with its key, and repeats go afterwards.
func (a aggregation) withoutRepeats(key, element string) string {
	a.distinct = false
	return callSQL(withoutRepeats, a.ordered("json_group_array", "json_array("+key+", "+element+")"))
}

// nonEmpty makes NULL of an aggregate's empty array or object.
func nonEmpty(list string) string { return callSQL(unlessEmpty, list) }

// orEmpty returns the aggregate in coalesce(json_agg(x), '[]') and its kin, which SQLite's gives by itself.
func orEmpty(x, otherwise *expr) (string, bool) {
	list, isList := strings.CutPrefix(x.sql, strings.TrimSuffix(nonEmpty(""), ")"))
	if !isList || !otherwise.constant || !otherwise.notNull {
		return "", false
	}
	empty := map[bool]string{true: "{}", false: "[]"}[strings.HasPrefix(list, "json_group_object(")]
	return strings.TrimSuffix(list, ")"), otherwise.value.Bytes() == empty
}

func (t *translator) stringAggregate(a aggregation) *expr {
	both := t.sameCollation(t.coerce(a.args[0], textType), t.coerce(a.args[1], textType))
	x, separator := both[0], both[1]
	if !separator.constant && separator.param == nil {
		if a.distinct {
			t.refuse(a.at, "string_agg with DISTINCT and a separator that varies")
		}
		return derived(a.ordered("group_concat", x.sql, separator.sql), x.typ, both...)
	}
	for i, term := range a.order {
		if a.distinct && term.sql == a.args[0].sql {
			a.order[i] = t.over(term, x)
		}
	}
	return derived(callSQL(joinStrings, t.list(a, x, x.sql), separator.sql), x.typ, both...)
}

// arithmeticAggregate translates sum, avg and the others of package builtin. It uses SQLite's own sum of integers where that is exact,
// which the engine also keeps in the trees of a window.
func (t *translator) arithmeticAggregate(name string, a aggregation) *expr {
	isSum := name == "sum" || name == "avg"
	var x *expr
	if isSum && len(a.args) == 1 && a.args[0].typ != nil {
		x = a.args[0]
	}
	var sum *expr
	switch {
	case x != nil && (x.typ.Kind == types.Int2 || x.typ.Kind == types.Int4):
		sum = derived(a.call("sum", x.sql), int8Type, x)
	case x != nil && a.over != "" && digitsOf(x).fitParts():
		sum = t.sumOfParts(x, a)
	default:
		c := t.resolve(name, a.args, a.at, false)
		args := sqlOf(c.args)
		if a.distinct {
			args[0] = collated(c.args[0])
		}
		e := derived(a.call(schema.Quote(functionName(c.Overload)), args...), c.Result, c.args...)
		if name == "sum" {
			e.digits = digitsOf(c.args[0]).summed()
		}
		return e
	}
	if name == "sum" {
		return sum
	}
	count := derived("nullif("+a.call("count", x.sql)+", 0)", int8Type, x)
	return t.operator("/", []*expr{t.coerce(sum, exactType), t.coerce(count, exactType)}, a.at)
}
