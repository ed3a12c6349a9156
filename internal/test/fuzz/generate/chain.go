package generate

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/freshet/freshet/internal/test/fuzz/casefile"
)

// Chain returns a case of what New makes too rarely: long chains of joins, and many subqueries for keys, over
// tables that are alike and whose values often match. Every source has the columns id, a, b, c and s.
func Chain(seed uint64, steps int) (casefile.Case, error) {
	const tables, queries = 5, 5
	g := chainer{Rand: rand.New(rand.NewPCG(seed, 1)), tables: tables, rows: 6, domain: 7, sources: 7}
	if seed%3 == 0 { // past the first budget of a flipped EXISTS
		g.rows = 110
		g.domain = 100
		g.sources = 3
	}
	if seed%5 < 2 { // so that a write reaches many scans of one query
		g.tables = 1 + g.IntN(2)
	}
	var text strings.Builder
	text.WriteString("-- setup\n")
	for i := range g.tables {
		text.WriteString(g.create(i))
	}
	statistics, err := analyzeAfter(seed, text.String())
	if err != nil {
		return casefile.Case{}, err
	}
	fmt.Fprintln(&text, statistics)
	for range queries {
		query, header := g.query()
		if !strings.Contains(query, "?1") {
			fmt.Fprintf(&text, "%s\n%s;\n", header, query)
			continue
		}
		for range 2 {
			fmt.Fprintf(&text, "%s params=[%d]\n%s;\n", header, g.IntN(5), query)
		}
	}
	for range steps {
		text.WriteString("-- step\n")
		for range 1 + g.IntN(5) {
			text.WriteString(g.write() + ";\n")
		}
	}
	c, err := casefile.Parse(text.String())
	c.Tight = isTight(seed)
	return c, err
}

type chainer struct {
	*rand.Rand
	tables, rows, domain, sources int
}

func (g chainer) of(choices ...string) string { return choices[g.IntN(len(choices))] }
func (g chainer) table() string               { return fmt.Sprint("t", g.IntN(g.tables)) }
func (g chainer) column() string              { return g.of("id", "id", "a", "b", "c") }

// among returns a column of one of the first n sources.
func (g chainer) among(n int) string { return fmt.Sprintf("x%d.%s", g.IntN(n), g.column()) }

func (g chainer) number() string {
	if g.IntN(7) == 0 {
		return "NULL"
	}
	return fmt.Sprint(g.IntN(g.domain))
}

func (g chainer) row() string {
	return fmt.Sprintf("(%d, %s, %s, %s, %s)",
		g.IntN(g.domain), g.number(), g.number(), g.number(), g.of("'a'", "'A'", "'b'", "'B'", "'1'", "NULL"))
}

func (g chainer) create(table int) string {
	script := fmt.Sprintf("CREATE TABLE t%d (id %s PRIMARY KEY NOT NULL, a INTEGER, b INTEGER, c INTEGER %s, s TEXT %s) %s;\n",
		table, g.of("INTEGER", "INTEGER", "INT"), g.of("", "UNIQUE"), g.of("", "COLLATE NOCASE"), g.of("", "", "WITHOUT ROWID", "STRICT"))
	for i, columns := range []string{"a", "b", "a, b"} {
		if g.IntN(2) == 0 {
			script += fmt.Sprintf("CREATE INDEX t%d_%d ON t%[1]d (%[3]s);\n", table, i, columns)
		}
	}
	for range g.rows {
		script += fmt.Sprintf("INSERT OR IGNORE INTO t%d VALUES %s;\n", table, g.row())
	}
	return script
}

func (g chainer) write() string {
	where := fmt.Sprintf(" WHERE %s = %d", g.column(), g.IntN(min(g.domain, 4+g.IntN(g.domain))))
	insert := "INSERT OR REPLACE INTO " + g.table() + " VALUES " + g.row()
	update := "UPDATE OR REPLACE " + g.table() + " SET "
	edit := update + g.of("a", "b", "c") + " = " + g.number() + where
	return g.of(insert, insert, edit, edit, fmt.Sprint(update, "id = ", g.IntN(g.domain), where), "DELETE FROM "+g.table()+where)
}

func (g chainer) source() string {
	t := g.table()
	if kind := g.IntN(24); kind == 0 && g.rows < 10 { // SQLite takes minutes over more
		return g.lookups()
	} else if kind == 1 && g.rows < 10 {
		return g.levels()
	} else if kind > 8 {
		return t
	}
	return "(SELECT " + g.of(
		"a AS id, a, count(*) b, max(c) c, min(s COLLATE BINARY) s FROM "+t+" GROUP BY a",
		"* FROM "+t+" ORDER BY a, id LIMIT "+g.of("1", "3", "50"),
		"* FROM "+t+" WHERE "+g.of("id = ?1", "a = ?1", "c = ?1", "b > 1", "id = 2"),
		"* FROM "+t+" WHERE "+g.of("b < 3", "b = ?1")+" UNION ALL SELECT * FROM "+g.table()+" WHERE a = 1",
		"x.id, y.a, x.b, y.c, y.s FROM "+t+" x "+g.of("", "LEFT", "FULL")+" JOIN "+g.table()+" y ON y.id = x.c",
		"count(*) id, max(a) a, min(b) b, max(c) c, 'a' s FROM "+t,
		g.several(" UNION ALL SELECT ", func(int) string { return "* FROM " + g.table() + " WHERE " + g.column() + " = " + g.number() }),
		"id, a + 0 a, coalesce(b, 1) b, c, s FROM "+t,
		"id, a, rank() OVER (PARTITION BY a ORDER BY id) b, c, s FROM "+t,
	) + ")"
}

// test returns an IN or an EXISTS on one of the first n sources.
func (g chainer) test(n int) string {
	where := "1" + g.of("", "", " AND z.b = ?1", " AND z.id = ?1", " AND z.c = 1", " AND z.a = ?1", " AND z.id < 3")
	switch g.IntN(9) {
	case 0, 1, 2:
		where += fmt.Sprintf(" AND z.%s IN (SELECT y.%s FROM %s y)", g.column(), g.column(), g.source())
	case 3:
		nested := g.several("", func(int) string {
			return fmt.Sprintf(" %s %s IN (SELECT %s FROM %s WHERE id > 0", g.of("AND", "AND", "OR"), g.column(), g.column(), g.table())
		})
		where = "(" + where + nested + strings.Repeat(")", 1+strings.Count(nested, "("))
	}
	from := " FROM " + g.source() + " z WHERE " + where
	in := g.among(n) + g.of("", "", "", " NOT") + " IN (SELECT z." + g.column() + from + ")"
	return g.of(in, in, in,
		fmt.Sprintf("(%s, %s) IN (SELECT z.%s, z.%s%s)", g.among(n), g.among(n), g.column(), g.column(), from),
		fmt.Sprintf("%sEXISTS (SELECT 1%s AND z.%s %s %s)", g.of("", "", "NOT "), from, g.column(), g.of("=", "=", "IS"), g.among(n)),
	)
}

// several joins more parts than an operator takes one by one.
func (g chainer) several(separator string, part func(i int) string) string {
	parts := make([]string, 5+g.IntN(3))
	for i := range parts {
		parts[i] = part(i)
	}
	return strings.Join(parts, separator)
}

// tests returns many tests, of which enough may fail for some rows to pass.
func (g chainer) tests(n int) string {
	return g.of(
		g.several(" OR ", func(int) string { return g.test(n) }),
		g.several(" OR ", func(int) string { return g.test(n) + g.of("", " AND "+g.test(n)) }),
		g.several(" AND ", func(int) string { return "(" + g.test(n) + " OR " + g.among(n) + " > 2)" }),
		fmt.Sprintf("%s IN (SELECT a FROM %s WHERE b < 3) AND (%s)",
			g.among(n), g.table(), g.several(" OR ", func(int) string { return g.test(n) })),
		g.several(" AND ", func(int) string {
			return fmt.Sprintf("%s %s (SELECT %s FROM %s)",
				g.among(n), g.of("<=", "<", "<>"), g.of("max(a)", "max(id)", "count(*)", "sum(b)"), g.table())
		}),
	)
}

// lookups returns a source whose columns come from subqueries that read one another.
func (g chainer) lookups() string {
	rows := g.table()
	for range 2 + g.IntN(6) {
		from := fmt.Sprintf(" FROM %s z WHERE z.%s = v.%s%s)",
			g.table(), g.column(), g.of("a", "a", "b", "id"), g.of("", "", " AND z.id <> v.id"))
		column := g.of("(SELECT count(*)", "(SELECT max(z.a)", "(SELECT sum(z.b) % 7", "EXISTS (SELECT 1", "EXISTS (SELECT 1") + from
		rows = fmt.Sprintf("(SELECT id, %s a, %s b, c, s FROM %s v%s)", column, g.of("a", "b"), rows,
			g.of("", "", " WHERE a IS NOT 3", " WHERE a IN (SELECT id FROM "+g.table()+") OR id > 1"))
	}
	return rows
}

// on ties source i to those before it.
func (g chainer) on(i int) string {
	own := func() string { return fmt.Sprintf("x%d.%s", i, g.column()) }
	if g.IntN(2) == 0 {
		return own() + " = " + g.among(i)
	}
	return own() + g.of(" = ", " = ", " = ", " IS ") + g.among(i) + g.of(
		"", " + 1", " AND "+own()+g.of(" < ", " >= ", " <> ", " = ")+g.among(i), fmt.Sprintf(" AND x%d.s = x%d.s", i, g.IntN(i)),
		fmt.Sprintf(" OR x%d.id = %s", i, g.among(i)), " AND "+own()+" <> ?1",
	)
}

// onComputed is on for a key that has to be computed, and that may or may not be NULL for a padded row.
func (g chainer) onComputed(i int) string {
	key := func(column string) string {
		format := g.of("%s + 0", "%s + 1", "abs(%s - 3)", "%s %% 5", "%s || ''", "coalesce(%s, 1)", "ifnull(%s, 0) + 1", "%s + ?1")
		return fmt.Sprintf(format, column)
	}
	own, last := fmt.Sprintf("x%d.%s", i, g.column()), fmt.Sprintf("x%d.%s", i-1, g.column())
	return g.of(own, own, key(own)) + g.of(" = ", " = ", " = ", " IS ") + key(g.of(last, last, g.among(i))) + g.of(
		"", "", "", " + "+g.among(i), fmt.Sprintf(" OR x%d.id = %s", i, key(last)),
		fmt.Sprintf(" AND x%d.b = %s", i, g.of(last, g.among(i))),
	)
}

func (g chainer) query() (query, header string) {
	n := g.sources - g.IntN(min(g.sources, 5))
	if g.IntN(5) == 0 {
		n = 1
	}
	from, on := " FROM "+g.source()+" x0", g.on
	switch kind := g.IntN(8); {
	case kind == 0 && g.rows < 10:
		from, n = " FROM "+g.levels()+" x0", min(n, 2)
	case kind < 3:
		on = g.onComputed
	}
	for i := 1; i < n; i++ {
		from += fmt.Sprintf(" %s JOIN %s x%d ON %s", g.of("", "", "LEFT", "LEFT", "LEFT", "FULL", "RIGHT"), g.source(), i, on(i))
	}
	from += g.of("", "", " WHERE "+g.among(n)+" = ?1", " WHERE x0.id = ?1", " WHERE "+g.test(n), " WHERE "+g.test(n), " WHERE "+g.tests(n),
		" WHERE "+g.test(n)+g.of(" AND ", " OR ")+g.of(g.test(n), g.among(n)+" = ?1", g.among(n)+" > 1"))
	first := g.among(n)
	pair := first + " p, " + g.among(n) + " q"
	if g.IntN(8) == 0 {
		pair = first + " p, " + g.several(" + ", func(i int) string { return fmt.Sprintf("%d * (%s)", 1<<i, g.test(n)) }) + " q"
	}
	if g.IntN(4) == 0 {
		return "SELECT " + pair + from + " ORDER BY 1" + g.of("", " DESC") + ", 2 LIMIT " + g.of("1", "4", "3 OFFSET 2", "30"),
			"-- watch ordered"
	}
	return "SELECT " + g.of(
		pair+from, pair+from, "DISTINCT "+pair+from,
		fmt.Sprintf("%s, count(*), sum(%s), max(%s)%s GROUP BY 1", first, g.among(n), g.among(n), from),
		fmt.Sprintf("%s, rank() OVER (PARTITION BY %s ORDER BY %s)%s", pair, first, g.among(n), from),
		fmt.Sprintf("o.id, p, q FROM %s o LEFT JOIN (SELECT %s%s ORDER BY 1, 2 LIMIT 6) ON p = o.a WHERE o.b = ?1", g.table(), pair, from),
		fmt.Sprintf("o.id, (SELECT %s FROM (SELECT %s%s) WHERE p = o.a) FROM %s o WHERE o.id < 5",
			g.of("count(*)", "sum(q)", "max(q)"), pair, from, g.table()),
	), "-- watch"
}
