package dialect

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/postgres/calendar"
	"github.com/freshet/freshet/internal/postgres/types"
)

// windowFunctions has the numbers of arguments that each takes.
var windowFunctions = map[string][]int{
	"row_number": {0}, "rank": {0}, "dense_rank": {0}, "percent_rank": {0}, "cume_dist": {0}, "ntile": {1},
	"lag": {1, 2, 3}, "lead": {1, 2, 3}, "first_value": {1}, "last_value": {1}, "nth_value": {2},
}

func (t *translator) window(name string, n *pg.FuncCall, s *scope) *expr {
	l, at := s.level, n.Location
	switch {
	case l.noWindows != "":
		t.fail(at, "window functions are not allowed in %s", l.noWindows)
	case n.AggDistinct || n.AggOrder != nil:
		t.fail(at, "DISTINCT and ORDER BY are not implemented for window functions")
	}
	defer l.enter("a window function")()
	l.noAggregates = ""
	a := t.aggregation(n, s)
	a.over = " OVER (" + t.windowSQL(t.definition(n.Over, l), s) + ")"
	var e expr
	switch counts := windowFunctions[name]; {
	case isAggregate(name):
		e = *t.aggregateCall(name, a, n.AggStar)
	case !slices.Contains(counts, len(a.args)) || a.filter != nil:
		t.refuse(at, "the window function %s with these arguments", name)
	default:
		e = *t.windowCall(name, a)
	}
	l.windowed, e.windows = true, l
	return &e
}

func (t *translator) windowCall(name string, a aggregation) *expr {
	switch name {
	case "row_number", "rank", "dense_rank":
		return &expr{sql: a.call(name), typ: int8Type, notNull: true, bits: countBits}
	case "percent_rank", "cume_dist":
		return &expr{sql: a.call(name), typ: types.Of(types.Float8), notNull: true}
	case "ntile":
		return &expr{sql: a.call(name, t.offset(a.args[0], int4Type).sql), typ: int4Type}
	}
	values := []*expr{t.known(a.args[0])}
	if len(a.args) == 3 {
		values = t.unify([]*expr{a.args[0], a.args[2]}, strings.ToUpper(name))
	}
	args := sqlOf(values)
	if len(a.args) > 1 {
		args = slices.Insert(args, 1, t.offset(a.args[1], int4Type).sql)
	}
	return derived(a.call(name, args...), values[0].typ, values...)
}

// offset returns a number of rows. Postgres and SQLite differ on one that is NULL or negative, or that varies.
func (t *translator) offset(e *expr, typ *types.Type) *expr {
	switch e = t.coerce(e, typ); {
	case e.param != nil:
		return derived(callSQL(requireOffset, e.sql), typ, e)
	case !e.constant || !e.notNull || e.value.Int() < 0:
		t.refuse(e.at, "an offset in a window that is NULL, negative or computed")
	}
	return e
}

// definition returns a window with what it takes from a named one.
func (t *translator) definition(w *pg.WindowDef, l *level) *pg.WindowDef {
	find := func(name string, among []*pg.WindowDef) (*pg.WindowDef, *level) {
		i := slices.IndexFunc(among, func(named *pg.WindowDef) bool { return named.Name == name })
		if i < 0 {
			t.fail(w.Location, "window %q does not exist", name)
		}
		return among[i], &level{windows: among[:i]}
	}
	if w.Name != "" && w.Refname == "" && w.PartitionClause == nil && w.OrderClause == nil && w.FrameOptions&frameGiven == 0 &&
		slices.ContainsFunc(l.windows, func(named *pg.WindowDef) bool { return named.Name == w.Name }) {
		return t.definition(find(w.Name, l.windows))
	} else if w.Refname == "" {
		return w
	}
	base := t.definition(find(w.Refname, l.windows))
	if w.PartitionClause != nil || w.OrderClause != nil && base.OrderClause != nil || base.FrameOptions&frameGiven != 0 {
		t.fail(w.Location, "cannot override the clauses of window %q", w.Refname)
	}
	return &pg.WindowDef{
		PartitionClause: base.PartitionClause, OrderClause: slices.Concat(base.OrderClause, w.OrderClause),
		FrameOptions: w.FrameOptions, StartOffset: w.StartOffset, EndOffset: w.EndOffset, Location: w.Location,
	}
}

// The bits of a frame's options. That for the end of a frame is twice that for its start.
const (
	frameGiven              = 0x1
	frameRange              = 0x2
	frameRows               = 0x4
	frameUnboundedPreceding = 0x20
	frameUnboundedFollowing = 0x80
	frameCurrentRow         = 0x200
	framePreceding          = 0x800
	frameExcludeRow         = 0x8000
	frameExcludeGroup       = 0x10000
	frameExcludeTies        = 0x20000
)

var exclusions = map[int32]string{
	frameExcludeRow: " EXCLUDE CURRENT ROW", frameExcludeGroup: " EXCLUDE GROUP", frameExcludeTies: " EXCLUDE TIES",
}

func (t *translator) windowSQL(w *pg.WindowDef, s *scope) string {
	var partition []string
	for _, e := range t.exprs(w.PartitionClause, s) {
		if e = t.known(e); !e.constant {
			partition = append(partition, t.equalityKey(e))
		}
	}
	order := t.sortTerms(w.OrderClause, nil, s)
	sql := clause("PARTITION BY ", partition...) + orderClause(order)
	options := w.FrameOptions
	if options&frameGiven == 0 {
		return strings.TrimSpace(sql)
	}
	unit := "GROUPS"
	if options&frameRange != 0 {
		unit = "RANGE"
	} else if options&frameRows != 0 {
		unit = "ROWS"
	}
	bound := func(options int32, offset *pg.Node) string {
		switch {
		case options&frameUnboundedPreceding != 0:
			return "UNBOUNDED PRECEDING"
		case options&frameUnboundedFollowing != 0:
			return "UNBOUNDED FOLLOWING"
		case options&frameCurrentRow != 0:
			return "CURRENT ROW"
		}
		side := map[bool]string{true: " PRECEDING", false: " FOLLOWING"}[options&framePreceding != 0]
		return t.distance(t.expr(offset, s), unit, order) + side
	}
	return sql + " " + unit + " BETWEEN " + bound(options, w.StartOffset) + " AND " + bound(options>>1, w.EndOffset) +
		exclusions[options&(frameExcludeRow|frameExcludeGroup|frameExcludeTies)]
}

// distance returns the offset of a frame, in the units in which its order is stored.
func (t *translator) distance(e *expr, unit string, order []sortTerm) string {
	if unit == "RANGE" && len(order) != 1 {
		t.fail(e.at, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	} else if unit != "RANGE" || order[0].typ.Kind.IsInteger() {
		return t.offset(e, int8Type).sql
	}
	kind := order[0].typ.Kind
	if kind != types.Date && kind != types.Timestamp && kind != types.Timestamptz {
		t.refuse(e.at, "RANGE with an offset over the type %s", order[0].typ)
	}
	length, fixed := int64(0), false
	if e = t.coerce(e, types.Of(types.Interval)); e.constant && e.notNull {
		length, fixed = types.Length(e.value)
	}
	if !fixed || length < 0 || kind == types.Date && length%calendar.Day != 0 {
		t.refuse(e.at, "RANGE with an offset that is not a constant number of days or less")
	} else if kind == types.Date {
		length /= calendar.Day
	}
	return strconv.FormatInt(length, 10)
}
