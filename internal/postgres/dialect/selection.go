package dialect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/meyer/parser"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// selection is a translated query. It is one plain SELECT, so its columns can still be cast, dropped or wrapped in functions.
// DISTINCT, VALUES and set operations are in its FROM.
type selection struct {
	at                        int32
	with, from, where, having string
	columns                   []output
	groupBy                   []string
	order                     []sortTerm
	limit                     string
	// level is that of its own FROM, or nil if the translation has added it around another.
	level *level
	// total is set if it aggregates with no GROUP BY. SQLite then needs an aggregate among its columns.
	total *level
	// single is set if it has at most one row, and certain if it has exactly one.
	single, certain bool
}

// output is a column of a selection.
type output struct {
	name string
	*expr
}

// render returns the query with some columns, and perhaps their names.
func (q *selection) render(columns, names []string) string {
	// A key that is also a column is given by its number, so that a subquery in it is not run twice.
	key := func(sql string) string {
		if i := slices.Index(columns, sql); i >= 0 {
			return strconv.Itoa(i + 1)
		} else if e, err := parser.ParseExpr(sql); err == nil && sqlexpr.IsInteger(e) { // a constant, and not such a number
			return "NULL"
		}
		return sql
	}
	var list, groupBy, order []string
	for i, sql := range columns {
		if names != nil {
			sql += " AS " + schema.Quote(names[i])
		}
		list = append(list, sql)
	}
	for _, sql := range q.groupBy {
		groupBy = append(groupBy, key(sql))
	}
	for _, term := range q.order {
		order = append(order, key(term.key)+term.direction())
	}
	return q.with + "SELECT " + strings.Join(list, ", ") + clause(" FROM ", q.from) + clause(" WHERE ", q.where) +
		clause(" GROUP BY ", groupBy...) + clause(" HAVING ", q.having) + clause(" ORDER BY ", order...) + q.limit
}

func clause(words string, parts ...string) string {
	if text := strings.Join(parts, ", "); text != "" {
		return words + text
	}
	return ""
}

// body returns a query as the body of a table, with distinct names for its columns. Each column has its type's collation.
// What it is sorted by comes after those. The last is an extra that is never NULL, if marked is set or there is no other.
func (t *translator) body(q *selection, marked bool) (sql string, names []string) {
	var columns []string
	taken := reservedNames()
	for _, c := range q.columns {
		columns, names = append(columns, collated(t.passed(c.expr))), append(names, distinctName(c.name, taken))
	}
	for _, term := range q.order {
		columns, names = append(columns, collated(term.expr)), append(names, distinctName("order", taken))
	}
	if marked || columns == nil {
		columns, names = append(columns, "1"), append(names, distinctName("present", taken))
	}
	return q.render(columns, names), names
}

// derivedTable returns a query as an item of FROM.
func (t *translator) derivedTable(q *selection, name string, place placement) *source {
	sql, names := t.body(q, place.padded)
	return t.tableOver("("+sql+")", q, names, name, place)
}

// tableOver returns an item for a table that has the columns of a query, under other names.
func (t *translator) tableOver(table string, q *selection, names []string, name string, place placement) *source {
	alias := t.alias(name)
	it := &item{name: name, level: place.level}
	for i, c := range q.columns {
		e := stored(alias, names[i], t.passed(c.expr).typ)
		e.describeAs(c.expr)
		e.notNull = c.notNull && !place.padded
		it.add(c.name, e)
	}
	if place.padded {
		it.present = stored(alias, last(names), nil).sql
	}
	if q.single {
		it.unique = [][]*column{{}}
	}
	src := sourceOf(table+" AS "+alias, it)
	for i, term := range q.order {
		e := stored(alias, names[len(q.columns)+i], term.typ)
		e.notNull = term.notNull
		src.order = append(src.order, t.over(term, e))
	}
	return src
}

// wrap returns a query that selects all of another, and has no clauses of its own.
func (t *translator) wrap(q *selection) *selection {
	return t.selectAll(t.derivedTable(q, "rows", placement{scope: &scope{level: new(level)}}), q)
}

// selectAll returns the query of a source's columns. It takes what is known of their rows from like.
func (t *translator) selectAll(src *source, like *selection) *selection {
	q := &selection{at: like.at, from: src.sql, single: like.single, certain: like.certain}
	for i, c := range src.columns {
		q.columns = append(q.columns, output{c.name, t.useLater(c, like.columns[i].at)})
	}
	return q
}

// bare reports whether a query can be an arm of a set operation as it is.
func (q *selection) bare() bool { return q.with == "" && q.order == nil && q.limit == "" }

// only returns a query like q that SQLite takes with just one of its columns, and that column.
func (t *translator) only(q *selection, i int) (*selection, *expr) {
	if e := q.columns[i]; q.total != nil && !e.has(func(part *expr) bool { return part.aggregates == q.total }) {
		q = t.wrap(q)
	}
	return q, t.known(q.columns[i].expr)
}
