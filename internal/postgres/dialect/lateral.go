package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// SQLite has no LATERAL. A lateral subquery with at most one row becomes a scalar subquery for each of its columns, which keeps nested
// JSON patchable in place. Any other gathers its rows into a JSON array, which json_each takes apart again.

// inlining allows a lateral subquery to become expressions.
type inlining struct {
	// required is set for an inner join, which drops a row for which the subquery has none.
	required bool
}

func (t *translator) subselect(n *pg.RangeSubselect, place placement) *source {
	s := place.scope
	if !n.Lateral {
		s = s.blind()
	}
	var q *selection
	parts := t.collect(func() { q = t.query(n.Subquery.GetSelectStmt(), s) })
	for i, c := range q.columns {
		q.columns[i].expr = t.passed(c.expr)
	}
	alias := cmp.Or(n.Alias.GetAliasname(), "subquery")
	var src *source
	switch {
	case !parts.reads(place.level):
		src = t.derivedTable(q, alias, place)
	case q.single && place.inline != nil && !parts.readsAround(place.scope): // or an aggregate of it could become theirs
		src = t.inlined(q, place)
	default:
		src = t.gathered(q, alias, place)
	}
	src.items[0].name = ""
	t.rename(src.items[0], n.Alias, q.at)
	return src
}

// reads reports whether e reads a column of a SELECT's own FROM.
func (e *expr) reads(l *level) bool {
	return e.has(func(part *expr) bool { return part.column != nil && part.column.item.level == l })
}

// readsAround reports whether e reads a column of a SELECT that encloses that of a scope.
func (e *expr) readsAround(s *scope) bool {
	for in := s.outer; in != nil; in = in.outer {
		if in.level != s.level && e.reads(in.level) {
			return true
		}
	}
	return false
}

func (t *translator) inlined(q *selection, place placement) *source {
	it := &item{level: place.level, unique: [][]*column{{}}}
	for i, c := range q.columns {
		if c.fault != nil {
			it.add(c.name, c.expr)
		} else {
			it.add(c.name, t.scalar(q, i))
		}
	}
	switch {
	case q.certain:
	case place.inline.required:
		place.level.filters = append(place.level.filters, t.exists(q))
	default:
		it.present = "nullif(" + t.exists(q).sql + ", 0)"
	}
	return sourceOf("", it)
}

// padUnless makes NULLs of the columns of an inlined subquery wherever the condition of its left join does not hold.
func (it *item) padUnless(on *expr) {
	when := func(sql string) string { return "CASE WHEN " + on.condition() + " THEN " + sql + " END" }
	it.present = when(cmp.Or(it.present, "1"))
	for _, c := range it.columns {
		e := *c.define(-1)
		e.sql, e.notNull = when(e.sql), false
		c.define = func(int32) *expr { return &e }
	}
}

func (t *translator) gathered(q *selection, alias string, place placement) *source {
	rows := t.wrap(q)
	var cells []string
	for _, c := range rows.columns {
		cells = append(cells, t.toElement(c.expr))
	}
	array := "(" + rows.render([]string{"json_group_array(json_array(" + strings.Join(cells, ", ") + "))"}, nil) + ")"
	src, element := t.elementsOf(array, alias, place)
	for i, c := range rows.columns {
		e := fromElement(cell(element, i), c.typ)
		e.describeAs(c.expr)
		e.notNull = c.notNull && !place.padded
		src.items[0].add(c.name, e)
	}
	if src.columns = src.items[0].columns; q.single {
		src.items[0].unique = [][]*column{{}}
	}
	return src
}

// elementsOf returns json_each as a source that has no columns yet, and its alias.
func (t *translator) elementsOf(array, name string, place placement) (src *source, alias string) {
	alias = t.alias(name)
	it := &item{name: name, level: place.level}
	if place.padded {
		it.present = alias + ".key"
	}
	src = sourceOf("json_each("+array+") AS "+alias, it)
	src.order, src.lateral = []sortTerm{t.over(sortTerm{}, &expr{sql: alias + ".key", typ: int8Type, notNull: true})}, true
	return src, alias
}

// cell returns one value of the row that is an element of json_each.
func cell(alias string, i int) string { return fmt.Sprintf("(%s.value ->> '$[%d]')", alias, i) }

// equality says that a column equals an expression.
type equality struct {
	column *column
	other  *expr
}

// fixed returns a test of whether a column of some tables has one value in all the rows that satisfy some equalities.
// A table with such columns for a whole key has at most one such row, and then all its columns pass. single says that all tables do.
func fixed(l *level, tables []*item, equalities []equality) (isFixed func(*column) bool, single bool) {
	columns, items := map[*column]bool{}, map[*item]bool{}
	isFixed = func(c *column) bool { return c.item.level != l || columns[c] || items[c.item] }
	varies := func(e *expr) bool {
		return e.column != nil && slices.Contains(tables, e.column.item) && !isFixed(e.column)
	}
	hidden := func(e *expr) bool {
		return e.column != nil && e.column.item.level == l && !slices.Contains(tables, e.column.item)
	}
	isKey := func(key []*column) bool {
		return !slices.ContainsFunc(key, func(c *column) bool { return !columns[c] })
	}
	for known := -1; known != len(columns)+len(items); {
		known = len(columns) + len(items)
		for _, e := range equalities {
			if !e.other.has(varies) && !e.other.has(hidden) {
				columns[e.column] = true
			}
		}
		for _, it := range tables {
			if slices.ContainsFunc(it.unique, isKey) {
				items[it] = true
			}
		}
	}
	return isFixed, len(items) == len(tables)
}
