package dialect

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// sortTerm is a term of an ORDER BY.
type sortTerm struct {
	*expr
	// key is what SQLite sorts by.
	key              string
	desc, nullsFirst bool
}

// direction returns what follows the key. It says nothing of NULLs where it can, so that an index serves.
func (s sortTerm) direction() string {
	text := map[bool]string{true: " DESC"}[s.desc]
	switch {
	case s.notNull || s.nullsFirst != s.desc:
		return text
	case s.nullsFirst:
		return text + " NULLS FIRST"
	}
	return text + " NULLS LAST"
}

// over returns the term for the same value under another name.
func (t *translator) over(term sortTerm, e *expr) sortTerm {
	term.expr, term.key = e, t.sortKey(e)
	return term
}

// significant drops the constants, which SQLite could take for the numbers of columns.
func significant(terms []sortTerm) []sortTerm {
	if terms = slices.DeleteFunc(terms, func(term sortTerm) bool { return term.constant }); len(terms) == 0 {
		return nil
	}
	return terms
}

func orderClause(terms []sortTerm) string {
	var texts []string
	for _, term := range significant(slices.Clone(terms)) {
		texts = append(texts, term.key+term.direction())
	}
	return clause(" ORDER BY ", texts...)
}

// sortTerms translates an ORDER BY. With no columns it is that of a call, in which a number is just a number.
func (t *translator) sortTerms(nodes []*pg.Node, columns []output, s *scope) (terms []sortTerm) {
	for _, n := range nodes {
		by := n.GetSortBy()
		var e *expr
		if columns == nil {
			e = t.known(t.expr(by.Node, s))
		} else {
			e = t.key(by.Node, columns, s, "ORDER BY")
		}
		term := sortTerm{desc: by.SortbyDir == pg.SortByDir_SORTBY_DESC}
		if by.SortbyDir == pg.SortByDir_SORTBY_USING {
			t.refuse(e.at, "ORDER BY … USING")
		}
		if term.nullsFirst = term.desc; by.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_DEFAULT {
			term.nullsFirst = by.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST
		}
		terms = append(terms, t.over(term, e))
	}
	return terms
}

// key translates a term of ORDER BY, GROUP BY or DISTINCT ON, which may be the number or the name of a result column.
func (t *translator) key(n *pg.Node, columns []output, s *scope, place string) *expr {
	at, position := location(n), -1
	if c := n.GetAConst(); c != nil {
		if c.GetIval() == nil {
			t.fail(at, "non-integer constant in %s", place)
		}
		if position = int(c.GetIval().Ival) - 1; position < 0 || position >= len(columns) {
			t.fail(at, "%s position %d is not in select list", place, position+1)
		}
	}
	names := words(n.GetColumnRef().GetFields())
	if len(names) == 1 && (place != "GROUP BY" || t.findColumn(names[0], s.columns, at) == nil) {
		for i, c := range columns {
			if c.name == names[0] && position >= 0 && c.sql != columns[position].sql {
				t.fail(at, "%s %q is ambiguous", place, names[0])
			} else if c.name == names[0] {
				position = i
			}
		}
	}
	if position < 0 {
		return t.known(t.expr(n, s))
	}
	columns[position].expr = t.known(columns[position].expr)
	return columns[position].expr
}

// distinctKeys returns those of a DISTINCT ON.
func (t *translator) distinctKeys(nodes []*pg.Node, columns []output, s *scope) (keys []sortTerm) {
	for _, n := range nodes {
		if n.GetNode() != nil { // a plain DISTINCT has one empty node
			keys = append(keys, sortTerm{expr: t.key(n, columns, s, "DISTINCT ON")})
		}
	}
	return keys
}

func (t *translator) distinct(q *selection) *selection {
	order := q.order
	q.order = nil
	for i, c := range q.columns {
		q.columns[i].expr = t.known(c.expr)
		t.checkDistinct(q.columns[i].expr)
	}
	sql, names := t.body(q, false)
	table := "(" + strings.Replace(sql, "SELECT", "SELECT DISTINCT", 1) + ")"
	rows := t.selectAll(t.tableOver(table, q, names, "rows", placement{scope: &scope{level: new(level)}}), q)
	for _, term := range order {
		i := slices.IndexFunc(q.columns, func(c output) bool { return c.sql == term.sql && c.typ.Equal(term.typ) })
		if i < 0 {
			t.fail(term.at, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
		rows.order = append(rows.order, t.over(term, rows.columns[i].expr))
	}
	return rows
}

// distinctOn keeps the first row for each value of some keys, by its number in a window.
func (t *translator) distinctOn(q *selection, keys []sortTerm) *selection {
	among := func(terms []sortTerm, term sortTerm) bool {
		return slices.ContainsFunc(terms, func(other sortTerm) bool { return other.sql == term.sql })
	}
	order := q.order
	within := slices.DeleteFunc(slices.Clone(order), func(term sortTerm) bool { return among(keys, term) })
	leading := order
	if len(within) > 0 {
		leading = order[:slices.IndexFunc(order, func(term sortTerm) bool { return !among(keys, term) })]
	}
	leading = slices.Clip(leading)
	for _, key := range keys {
		if !among(leading, key) && len(within) > 0 {
			t.fail(key.at, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		} else if !among(leading, key) && order != nil {
			leading = append(leading, t.over(key, key.expr))
		}
	}

	width := len(q.columns)
	place := func(term sortTerm) int {
		i := slices.IndexFunc(q.columns, func(c output) bool { return c.sql == term.sql && c.typ != nil && c.typ.Equal(term.typ) })
		if i < 0 {
			i, q.columns = len(q.columns), append(q.columns, output{"key", term.expr})
		}
		return i
	}
	for _, term := range slices.Concat(keys, order) {
		place(term)
	}
	q.order = nil
	numbered := t.wrap(q)
	var partition []string
	for _, key := range keys {
		partition = append(partition, t.equalityKey(numbered.columns[place(key)].expr))
	}
	for i, term := range within {
		within[i] = t.over(term, numbered.columns[place(term)].expr)
	}
	number := "row_number() OVER (" + clause("PARTITION BY ", partition...) + orderClause(within) + ")"
	numbered.columns = append(numbered.columns, output{"n", &expr{sql: number, typ: int8Type}})
	firsts := t.wrap(numbered)
	firsts.where = last(firsts.columns).sql + " <= 1"
	for _, term := range leading {
		firsts.order = append(firsts.order, t.over(term, firsts.columns[place(term)].expr))
	}
	firsts.columns = firsts.columns[:width]
	return firsts
}
