package dialect

import (
	"cmp"
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// query translates a SELECT, VALUES or set operation. Its columns may have no type yet.
func (t *translator) query(n *pg.SelectStmt, outer *scope) (q *selection) {
	at := queryLocation(n)
	ascend := t.descend(at)
	switch {
	case n.IntoClause != nil:
		t.fail(at, "a query must be a SELECT, and this one writes")
	case n.LockingClause != nil:
		t.refuse(at, "FOR UPDATE or FOR SHARE in a query")
	}
	s := &scope{outer: outer, level: &level{}}
	with := t.with(n.WithClause, s)
	switch {
	case n.ValuesLists != nil:
		q = t.orderRows(t.values(n.ValuesLists, s), n.SortClause, s)
	case n.Larg != nil:
		q = t.orderRows(t.setOperation(n, s), n.SortClause, s)
	default:
		q = t.core(n, s)
	}
	q.at, q.with = at, with
	t.limit(q, n, s.blind())
	ascend(q.from)
	return q
}

func queryLocation(n *pg.SelectStmt) int32 {
	for n.Larg != nil {
		n = n.Larg
	}
	if n.ValuesLists != nil {
		return location(n.ValuesLists[0].GetList().Items[0])
	} else if n.TargetList != nil {
		return location(n.TargetList[0])
	}
	return -1
}

func (t *translator) core(n *pg.SelectStmt, s *scope) *selection {
	l := s.level
	leave := l.enter("FROM")
	src := t.from(n.FromClause, s)
	leave()
	if s = s.seeing(src); src.looped {
		l.arriving = src.order
	}
	for _, w := range n.WindowClause {
		l.windows = append(l.windows, w.GetWindowDef())
	}

	// The clauses are taken in Postgres's order, which decides the types of parameters.
	q := &selection{from: src.sql, level: l}
	var having *expr
	var keys []*expr
	var order, distinctOn []sortTerm
	grouped := t.collect(func() { q.columns = t.targets(n.TargetList, s) })
	equalities := append(slices.Clip(src.equalities), t.where(q, n.WhereClause, s)...)
	grouped.parts = append(grouped.parts, t.collect(func() {
		having = t.having(n.HavingClause, s)
		order = t.sortTerms(n.SortClause, q.columns, s)
		keys = t.groupKeys(n.GroupClause, q.columns, s)
		distinctOn = t.distinctKeys(n.DistinctClause, q.columns, s)
	}))

	isFixed, single := fixed(l, src.tables, equalities)
	q.single = single && !src.reversed && l.set == nil
	q.certain = q.from == "" && q.where == "" && l.set == nil
	if l.aggregates > 0 || keys != nil || having != nil {
		t.checkGrouped(grouped, keys, l)
		t.group(q, keys, having, l)
		varies := func(key *expr) bool { return key.column == nil || !isFixed(key.column) }
		q.single = q.single || len(src.tables) == 1 && !slices.ContainsFunc(keys, varies) || keys == nil
	}
	if order == nil && q.total == nil && keys == nil && n.DistinctClause == nil && !l.windowed {
		order = slices.Clone(l.arriving)
	}
	if q.order = order; l.set != nil {
		t.joinSet(q, l, keys != nil, n.DistinctClause != nil, distinctOn != nil)
	}
	switch {
	case distinctOn != nil:
		return t.distinctOn(q, distinctOn)
	case n.DistinctClause != nil:
		return t.distinct(q)
	}
	q.order = significant(q.order)
	return q
}

func (t *translator) targets(nodes []*pg.Node, s *scope) (columns []output) {
	for _, n := range nodes {
		target := n.GetResTarget()
		if !isStar(target.Val) {
			name, _ := resultName(target.Val)
			e := t.expr(target.Val, s)
			if name == starColumn {
				name = t.lastScalar
			}
			columns = append(columns, output{cmp.Or(target.Name, name), e})
			continue
		}
		all, names := s.columns, words(target.Val.GetColumnRef().Fields)
		if len(names) > 1 {
			all = t.findItem(names[:len(names)-1], s, target.Location).columns
		} else if s.items == nil {
			t.fail(target.Location, "SELECT * with no tables specified is not valid")
		}
		for _, c := range all {
			columns = append(columns, output{c.name, t.useLater(c, target.Location)})
		}
	}
	return columns
}

// where gives a query its condition, and returns the equalities in that.
func (t *translator) where(q *selection, n *pg.Node, s *scope) []equality {
	defer s.level.enter("WHERE")()
	filters := s.level.filters
	if n != nil {
		filters = append(filters, t.boolean(n, s, "WHERE"))
	}
	if filters == nil {
		return nil
	}
	all := connect("AND", filters...)
	q.where = all.condition()
	return all.equalities
}

// orderRows sorts the rows of VALUES or a set operation.
func (t *translator) orderRows(q *selection, sortBy []*pg.Node, s *scope) *selection {
	defer s.level.enter("the ORDER BY of VALUES or of a set operation")()
	it := &item{level: s.level}
	for _, c := range q.columns {
		it.add(c.name, c.expr)
	}
	q.order = significant(t.sortTerms(sortBy, q.columns, s.seeing(sourceOf("", it))))
	return q
}

func (t *translator) limit(q *selection, n *pg.SelectStmt, s *scope) {
	if n.LimitCount == nil && n.LimitOffset == nil {
		return
	} else if n.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES {
		t.refuse(location(n.LimitCount), "FETCH … WITH TIES")
	}
	offset, count := t.rowCount(n.LimitOffset, s, "OFFSET", 0), t.rowCount(n.LimitCount, s, "LIMIT", -1)
	q.limit = " LIMIT " + count.sql
	skips := !offset.constant || offset.value.Int() > 0
	if skips {
		q.limit += " OFFSET " + offset.sql
	}
	q.single = q.single || count.constant && (count.value.Int() == 0 || count.value.Int() == 1)
	q.certain = q.certain && !skips && count.constant && count.value.Int() != 0
}

// rowCount translates a LIMIT or an OFFSET. none is what SQLite takes for one that is missing or NULL.
func (t *translator) rowCount(n *pg.Node, s *scope, word string, none int64) *expr {
	missing := newConstant(value.NewInt(none), int8Type, -1)
	if n == nil {
		return missing
	}
	defer s.level.enter(word)()
	e := t.expr(n, s)
	if e.typ != nil && category(e.typ) != numberCategory {
		t.fail(e.at, "argument of %s must be type bigint, not type %s", word, e.typ)
	}
	if e.readsAround(s) {
		t.refuse(e.at, "a column in %s", word)
	}
	switch e = t.cast(e, types.Of(types.Int8), e.at); {
	case !e.constant:
		return derived(callSQL(rowCount, e.sql, missing.sql), int8Type, e)
	case e.value.IsNull():
		return missing
	case e.value.Int() < 0:
		t.fail(e.at, "%s must not be negative", word)
	}
	return e
}
