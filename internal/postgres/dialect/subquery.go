package dialect

import (
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/postgres/types"
)

func (t *translator) subquery(n *pg.SubLink, s *scope) *expr {
	q := t.query(n.Subselect.GetSelectStmt(), s)
	switch n.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return t.exists(q)
	case pg.SubLinkType_ANY_SUBLINK, pg.SubLinkType_ALL_SUBLINK:
		return t.quantifiedQuery(n, q, s)
	}
	if len(q.columns) != 1 {
		t.fail(n.Location, "subquery must return only one column")
	}
	if n.SubLinkType == pg.SubLinkType_ARRAY_SUBLINK {
		rows := t.wrap(q)
		e := t.arrayElement(rows.columns[0].expr)
		return derived("("+rows.render([]string{"json_group_array(" + t.toElement(e) + ")"}, nil)+")", types.ArrayOf(e.typ.Plain()), e)
	}
	t.lastScalar = q.columns[0].name
	return t.scalar(q, 0)
}

func (t *translator) exists(q *selection) *expr {
	unordered := *q
	if q.limit == "" {
		unordered.order = nil
	}
	sql := unordered.render([]string{"1"}, nil)
	if q.total != nil {
		sql = unordered.render([]string{"count(*)"}, nil)
	}
	return &expr{sql: "EXISTS (" + sql + ")", typ: boolType, notNull: true}
}

// scalar returns one column of a query that must have at most one row. SQLite would take the first of several.
func (t *translator) scalar(q *selection, i int) *expr {
	if !q.single {
		q = t.wrap(q)
	}
	q, c := t.only(q, i)
	e := &expr{typ: c.typ, at: c.at, notNull: c.notNull && q.certain}
	e.describeAs(c)
	switch {
	case !q.single:
		e.sql = "(" + q.render([]string{callSQL(onlyRow, c.sql)}, nil) + ")"
	case q.from == "" && q.certain && q.total == nil && q.bare() && !c.readsRows():
		e.sql = c.sql
	default:
		e.sql = "(" + q.render([]string{c.sql}, nil) + ")"
	}
	return e
}

// quantifiedQuery translates IN, ANY or ALL with a subquery.
func (t *translator) quantifiedQuery(n *pg.SubLink, q *selection, s *scope) *expr {
	lefts := []*pg.Node{n.Testexpr}
	if row := n.Testexpr.GetRowExpr(); row != nil {
		lefts = row.Args
	}
	if len(lefts) != len(q.columns) {
		t.fail(n.Location, "subquery has %d columns, and is compared with %d", len(q.columns), len(lefts))
	}
	subjects := t.exprs(lefts, s)
	for i, c := range q.columns {
		q.columns[i].expr = t.known(c.expr)
	}
	symbol := "="
	if n.OperName != nil {
		symbol = t.operatorName(n.OperName, n.Location, subjects[0])
	}
	return t.quantified(symbol, n.SubLinkType == pg.SubLinkType_ALL_SUBLINK, subjects, q, n.Location)
}

var negations = map[string]string{"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

// quantified tests whether an operator holds between some subjects and any row of a query, or all its rows.
func (t *translator) quantified(symbol string, all bool, subjects []*expr, q *selection, at int32) *expr {
	switch {
	case all && negations[symbol] != "":
		return not(t.quantified(negations[symbol], false, subjects, q, at))
	case symbol == "=":
		return t.member(subjects, q, at)
	case len(subjects) > 1:
		t.refuse(at, "a row before %s ANY or ALL", symbol)
	}
	rows, x := t.wrap(q), subjects[0]
	y := rows.columns[0].expr
	exists := func(condition string) string {
		filtered := *rows
		filtered.where = condition
		return t.exists(&filtered).sql
	}
	if negations[symbol] != "" && symbol != "<>" { // the least or the greatest value decides
		x, y = t.comparable(symbol, x, y, at)
		extreme := map[bool]string{true: "max(", false: "min("}[symbol[0] == '<'] + t.sortKey(y) + ")"
		holds := "(" + t.sortKey(x) + " " + symbol + " (" + rows.render([]string{extreme}, nil) + "))"
		doubt := exists(y.sql+" IS NULL") + " OR " + x.sql + " IS NULL AND " + exists("")
		e := derived("CASE WHEN "+holds+" THEN 1 WHEN "+doubt+" THEN NULL ELSE 0 END", boolType, x)
		e.whenTrue = holds
		return e
	}
	if x.readsRows() {
		t.refuse(at, "an aggregate or a window function before %s ANY or ALL", symbol)
	}
	test := t.operator(symbol, []*expr{x, y}, at)
	if test.typ.Kind != types.Bool {
		t.fail(at, "ANY and ALL require an operator that yields boolean")
	} else if all {
		test = not(test)
	}
	e := derived("CASE WHEN "+exists(test.sql)+" THEN 1 WHEN "+exists(test.sql+" IS NULL")+" THEN NULL ELSE 0 END", boolType, x)
	if e.whenTrue = exists(test.sql); all {
		return not(e)
	}
	return e
}

// member is IN with a query.
func (t *translator) member(subjects []*expr, q *selection, at int32) *expr {
	if q.total != nil {
		q = t.wrap(q)
	}
	var lefts, rights []string
	for i, subject := range subjects {
		x, y := t.comparable("=", subject, q.columns[i].expr, at)
		lefts, rights = append(lefts, t.equalityKey(x)), append(rights, t.equalityKey(y))
	}
	left := lefts[0]
	if len(lefts) > 1 {
		left = "(" + strings.Join(lefts, ", ") + ")"
	}
	return derived("("+left+" IN ("+q.render(rights, nil)+"))", boolType, subjects...)
}
