package dialect

import (
	"regexp"
	"slices"

	pg "github.com/sqlc-dev/oliphant"
)

func (t *translator) having(n *pg.Node, s *scope) *expr {
	if n == nil {
		return nil
	}
	defer s.level.enter("HAVING")()
	s.level.noAggregates = ""
	return t.boolean(n, s, "HAVING")
}

func (t *translator) groupKeys(nodes []*pg.Node, columns []output, s *scope) (keys []*expr) {
	for _, n := range nodes {
		if row := n.GetRowExpr(); row != nil && row.RowFormat == pg.CoercionForm_COERCE_IMPLICIT_CAST {
			keys = append(keys, t.groupKeys(row.Args, columns, s)...)
			continue
		}
		key := t.key(n, columns, s, "GROUP BY")
		if key.has(func(e *expr) bool { return e.aggregates == s.level || e.windows == s.level }) {
			t.fail(key.at, "aggregate and window functions are not allowed in GROUP BY")
		}
		keys = append(keys, key)
	}
	return keys
}

// checkGrouped fails if e reads a column that can differ within a group. SQLite would take it from any row.
func (t *translator) checkGrouped(e *expr, keys []*expr, l *level) {
	isKey := func(sql string) bool {
		return slices.ContainsFunc(keys, func(key *expr) bool { return key.sql == sql })
	}
	if e.aggregates == l || e.ungrouped == l || e.sql != "" && isKey(e.sql) {
		return
	}
	if c := e.column; c != nil && c.item.level == l && len(e.parts) == 0 {
		missing := func(part *column) bool { return !isKey(part.define(e.at).sql) }
		switch {
		case l.set != nil && c.item == l.set.items[0]:
			t.refuse(e.at, "a set-returning function beside aggregates, unless it is in the GROUP BY,")
		case c.item.primary == nil || slices.ContainsFunc(c.item.primary, missing):
			t.fail(e.at, "column %q must appear in the GROUP BY clause or be used in an aggregate function", c.name)
		}
	}
	for _, part := range e.parts {
		t.checkGrouped(part, keys, l)
	}
}

func (t *translator) group(q *selection, keys []*expr, having *expr, l *level) {
	for _, key := range keys {
		q.groupBy = append(q.groupBy, t.equalityKey(key))
	}
	if having != nil {
		q.having = having.condition()
	}
	if keys == nil {
		q.total, q.certain = l, true
		t.seekExtreme(q, l)
		aggregates := func(c output) bool { return c.has(func(e *expr) bool { return e.aggregates == l }) }
		if !slices.ContainsFunc(q.columns, aggregates) && len(q.columns) > 0 { // SQLite looks for one only there
			first := *t.known(q.columns[0].expr)
			first.sql, first.constant, first.param = "CASE WHEN count(*) >= 0 THEN "+first.sql+" END", false, nil
			first.whenTrue, first.column, first.aggregates = "", nil, l
			q.columns[0].expr = &first
		}
	}
	q.certain = q.certain && having == nil
}

// plainColumn matches the text of a column, and captures its table's alias.
var plainColumn = regexp.MustCompile(`^("[^"]+")\."[^"]+"$`)

// seekExtreme gives a lone min or max only the first row in the order of its column, which an index can then find.
// The engine does that by itself if the column has no collation and no sort key.
func (t *translator) seekExtreme(q *selection, l *level) {
	if l.aggregates != 1 || l.extreme.expr == nil {
		return
	}
	term := l.extreme
	match := plainColumn.FindStringSubmatch(term.sql)
	if match == nil || term.key == term.sql && term.typ.Collate() == "" {
		return
	}
	where := term.sql + " IS NOT NULL" + clause(" AND ", q.where)
	first := &selection{from: q.from, where: where, order: []sortTerm{term}, limit: " LIMIT 1"}
	q.from, q.where = "("+first.render([]string{term.sql}, nil)+") AS "+match[1], ""
}
