package dialect

import (
	"cmp"
	"slices"

	pg "github.com/sqlc-dev/oliphant"
)

// source is a translated part of FROM.
type source struct {
	// sql is empty for a lateral subquery whose columns have become expressions.
	sql     string
	items   []*item
	columns []*column
	// joined is set if sql is a join, and reversed if a right or full one is in it.
	joined, reversed bool
	// tables are all its items, those that an alias hides too, and equalities what its joins say of their columns.
	tables     []*item
	equalities []equality
	// order is that of a sorted subquery, or of the elements of a lateral one. Postgres loops over a lateral subquery for each row to
	// its left, so that queries can rely on the order of both. looped is set if order comes of such a loop.
	order           []sortTerm
	lateral, looped bool
}

// orderAfter gives a join the order that its two sides give it.
func (src *source) orderAfter(left, right *source) {
	switch order := left.order; {
	case right.sql == "":
		src.order, src.looped = order, left.looped
	case right.lateral && order != nil && !src.reversed:
		src.order, src.looped = slices.Concat(order, right.order), true
	default:
		src.order, src.looped = nil, false
	}
}

func sourceOf(sql string, it *item) *source {
	return &source{sql: sql, items: []*item{it}, tables: []*item{it}, columns: it.columns}
}

// placement is where in FROM a source is.
type placement struct {
	// scope has the items to its left.
	*scope
	// padded is set if an outer join can put NULLs in the place of its rows.
	padded bool
	// inline, if set, allows a lateral subquery to become expressions.
	inline *inlining
}

// from translates a FROM clause.
func (t *translator) from(nodes []*pg.Node, s *scope) *source {
	whole := new(source)
	for i, n := range nodes {
		place := placement{scope: s.seeing(whole)}
		if i > 0 {
			place.inline = &inlining{required: true}
		}
		next := t.source(n, place)
		switch {
		case i == 0:
			whole.sql, whole.order, whole.looped = next.sql, next.order, next.looped
		case next.reversed: // to SQLite a comma is a join like any other
			whole.sql += ", (" + next.sql + ")"
		case next.sql != "":
			whole.sql += ", " + next.sql
		}
		if t.merge(whole, next, location(n)); i > 0 {
			whole.orderAfter(whole, next)
		}
		whole.columns = slices.Concat(whole.columns, next.columns)
	}
	return whole
}

// merge gives a source the items of another.
func (t *translator) merge(into, other *source, at int32) {
	for _, it := range other.items {
		clashes := func(earlier *item) bool {
			return it.name != "" && earlier.name == it.name && (it.schema == "" || earlier.schema == "" || it.schema == earlier.schema)
		}
		if slices.ContainsFunc(into.items, clashes) {
			t.fail(at, "table name %q specified more than once", it.name)
		}
	}
	into.items, into.tables = slices.Concat(into.items, other.items), slices.Concat(into.tables, other.tables)
	into.equalities = slices.Concat(into.equalities, other.equalities)
	into.reversed = into.reversed || other.reversed
}

func (t *translator) source(n *pg.Node, place placement) (src *source) {
	ascend := t.descend(location(n))
	switch node := n.Node.(type) {
	case *pg.Node_RangeVar:
		src = t.named(node.RangeVar, place)
	case *pg.Node_RangeSubselect:
		src = t.subselect(node.RangeSubselect, place)
	case *pg.Node_RangeFunction:
		src = t.tableFunction(node.RangeFunction, place)
	case *pg.Node_JoinExpr:
		src = t.join(node.JoinExpr, place)
	default:
		t.refuse(location(n), "%s", constructName(n))
	}
	ascend(src.sql)
	return src
}

var joinWords = map[pg.JoinType]string{
	pg.JoinType_JOIN_INNER: " JOIN ", pg.JoinType_JOIN_LEFT: " LEFT JOIN ",
	pg.JoinType_JOIN_RIGHT: " RIGHT JOIN ", pg.JoinType_JOIN_FULL: " FULL JOIN ",
}

func (t *translator) join(n *pg.JoinExpr, place placement) *source {
	padsLeft := n.Jointype == pg.JoinType_JOIN_RIGHT || n.Jointype == pg.JoinType_JOIN_FULL
	padsRight := n.Jointype == pg.JoinType_JOIN_LEFT || n.Jointype == pg.JoinType_JOIN_FULL
	left := t.source(n.Larg, placement{scope: place.scope, padded: place.padded || padsLeft})
	rightPlace := placement{scope: place.seeing(left), padded: place.padded || padsRight}
	switch {
	case padsLeft:
		rightPlace.scope = place.scope
	case !place.padded && !n.IsNatural && n.UsingClause == nil:
		rightPlace.inline = &inlining{required: !padsRight}
	}
	right := t.source(n.Rarg, rightPlace)

	joined := &source{joined: true, reversed: padsLeft, columns: slices.Concat(left.columns, right.columns)}
	t.merge(joined, left, -1)
	t.merge(joined, right, location(n.Rarg))
	joined.orderAfter(left, right)
	var on *expr
	if n.Quals != nil {
		on = t.boolean(n.Quals, place.blind().seeing(joined), "JOIN/ON")
	} else if n.IsNatural || n.UsingClause != nil {
		on = t.using(n, joined, left, right, place.level)
	}
	for _, e := range cmp.Or(on, new(expr)).equalities {
		if !padsRight || slices.Contains(right.tables, e.column.item) {
			joined.equalities = append(joined.equalities, e)
		}
	}

	switch {
	case right.sql == "":
		joined.sql, joined.joined = left.sql, left.joined
		if on != nil && !padsRight {
			place.level.filters = append(place.level.filters, on)
		} else if on != nil && !on.value.True() {
			right.items[0].padUnless(on)
		}
	case right.joined:
		joined.sql = left.sql + joinWords[n.Jointype] + "(" + right.sql + ")"
	default:
		joined.sql = left.sql + joinWords[n.Jointype] + right.sql
	}
	if on != nil && right.sql != "" {
		joined.sql += " ON " + on.condition()
	}
	if n.Alias != nil {
		t.hide(joined, n.Alias, place)
	}
	return joined
}

// using returns the condition of a join with USING or NATURAL, and merges its columns.
func (t *translator) using(n *pg.JoinExpr, joined, left, right *source, l *level) *expr {
	names, at := words(n.UsingClause), location(n.Rarg)
	for _, c := range left.columns {
		if n.IsNatural && t.findColumn(c.name, right.columns, at) != nil {
			names = append(names, c.name)
		}
	}
	if n.JoinUsingAlias != nil {
		t.refuse(at, "an alias for USING")
	}
	var merged []*column
	var tests []*expr
	for _, name := range names {
		a, b := t.findColumn(name, left.columns, at), t.findColumn(name, right.columns, at)
		if a == nil || b == nil {
			t.fail(at, "column %q specified in USING clause does not exist in both tables", name)
		}
		x, y := t.use(a, at), t.use(b, at)
		tests = append(tests, t.compare("=", x, y, at))
		joined.columns = slices.DeleteFunc(joined.columns, func(c *column) bool { return c == a || c == b })
		merged = append(merged, t.mergedColumn(name, n.Jointype, x, y, l))
	}
	if joined.columns = append(merged, joined.columns...); tests == nil {
		return nil
	}
	return connect("AND", tests...)
}

func (t *translator) mergedColumn(name string, kind pg.JoinType, x, y *expr, l *level) *column {
	both := t.unify([]*expr{x, y}, "JOIN/USING")
	e := both[0]
	switch leftIsCast := !e.typ.Equal(x.typ); {
	case kind == pg.JoinType_JOIN_FULL:
		e = t.coalesce(both)
	case kind == pg.JoinType_JOIN_RIGHT, kind == pg.JoinType_JOIN_INNER && leftIsCast && e.typ.Equal(y.typ):
		e = both[1]
	}
	if e.column != nil && e.typ.Same(e.column.define(e.at).typ) {
		return e.column
	}
	return (&item{level: l}).add(name, e)
}

// hide puts the columns of a join under its alias.
func (t *translator) hide(joined *source, alias *pg.Alias, place placement) {
	if place.padded {
		t.refuse(-1, "an alias for a join inside an outer join")
	}
	it := &item{level: place.level}
	for _, c := range joined.columns {
		it.columns = append(it.columns, &column{c.name, it, c.define})
	}
	t.rename(it, alias, -1)
	joined.items, joined.columns = []*item{it}, it.columns
}
