package generate

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/freshet/freshet/internal/fuzz/casefile"
)

// Chain returns a case of what New makes too rarely: long chains of joins, and subqueries for keys, over
// tables that are alike and whose values often match. Every source has the columns id, a, b, c and s.
func Chain(seed uint64, steps int) (casefile.Case, error) {
	const tables, queries = 5, 5
	g := chainer{Rand: rand.New(rand.NewPCG(seed, 1)), tables: tables, rows: 6, domain: 7, sources: 7}
	if seed%3 == 0 { // past the first budget of a flipped EXISTS
		g.rows, g.domain, g.sources = 110, 100, 3
	}
	var text strings.Builder
	text.WriteString("-- setup\n")
	for i := range tables {
		text.WriteString(g.create(i))
	}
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
	return casefile.Parse(text.String())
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
	return fmt.Sprintf("(%d, %s, %s, %s, %s)", g.IntN(g.domain), g.number(), g.number(), g.number(), g.of("'a'", "'A'", "'b'", "'B'", "'1'", "NULL"))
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
	if g.IntN(3) > 0 {
		return t
	}
	return "(SELECT " + g.of(
		"a AS id, a, count(*) b, max(c) c, min(s COLLATE BINARY) s FROM "+t+" GROUP BY a",
		"* FROM "+t+" ORDER BY a, id LIMIT "+g.of("1", "3", "50"),
		"* FROM "+t+" WHERE "+g.of("id = ?1", "a = ?1", "c = ?1", "b > 1", "id = 2"),
		"* FROM "+t+" WHERE "+g.of("b < 3", "b = ?1")+" UNION ALL SELECT * FROM "+g.table()+" WHERE a = 1",
		"x.id, y.a, x.b, y.c, y.s FROM "+t+" x "+g.of("", "LEFT", "FULL")+" JOIN "+g.table()+" y ON y.id = x.c",
		"count(*) id, max(a) a, min(b) b, max(c) c, 'a' s FROM "+t,
		"id, a + 0 a, coalesce(b, 1) b, c, s FROM "+t,
		"id, a, rank() OVER (PARTITION BY a ORDER BY id) b, c, s FROM "+t,
	) + ")"
}

// test returns an IN or an EXISTS on one of the first n sources.
func (g chainer) test(n int) string {
	where := "1" + g.of("", "", " AND z.b = ?1", " AND z.id = ?1", " AND z.c = 1", " AND z.a = ?1", " AND z.id < 3")
	if g.IntN(3) == 0 {
		where += fmt.Sprintf(" AND z.%s IN (SELECT y.%s FROM %s y)", g.column(), g.column(), g.source())
	}
	from := " FROM " + g.source() + " z WHERE " + where
	in := g.among(n) + g.of("", "", "", " NOT") + " IN (SELECT z." + g.column() + from + ")"
	return g.of(in, in, in,
		fmt.Sprintf("(%s, %s) IN (SELECT z.%s, z.%s%s)", g.among(n), g.among(n), g.column(), g.column(), from),
		fmt.Sprintf("%sEXISTS (SELECT 1%s AND z.%s %s %s)", g.of("", "", "NOT "), from, g.column(), g.of("=", "=", "IS"), g.among(n)),
	)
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

func (g chainer) query() (query, header string) {
	n := g.sources - g.IntN(min(g.sources, 5))
	from := " FROM " + g.source() + " x0"
	for i := 1; i < n; i++ {
		from += fmt.Sprintf(" %s JOIN %s x%d ON %s", g.of("", "", "LEFT", "LEFT", "LEFT", "FULL", "RIGHT"), g.source(), i, g.on(i))
	}
	from += g.of("", "", " WHERE "+g.among(n)+" = ?1", " WHERE x0.id = ?1", " WHERE "+g.test(n), " WHERE "+g.test(n),
		" WHERE "+g.test(n)+g.of(" AND ", " OR ")+g.of(g.test(n), g.among(n)+" = ?1", g.among(n)+" > 1"))
	first := g.among(n)
	pair := first + " p, " + g.among(n) + " q"
	if g.IntN(4) == 0 {
		return "SELECT " + pair + from + " ORDER BY 1" + g.of("", " DESC") + ", 2 LIMIT " + g.of("1", "4", "3 OFFSET 2", "30"), "-- watch ordered"
	}
	return "SELECT " + g.of(
		pair+from, pair+from, "DISTINCT "+pair+from,
		fmt.Sprintf("%s, count(*), sum(%s), max(%s)%s GROUP BY 1", first, g.among(n), g.among(n), from),
		fmt.Sprintf("%s, rank() OVER (PARTITION BY %s ORDER BY %s)%s", pair, first, g.among(n), from),
		fmt.Sprintf("o.id, p, q FROM %s o LEFT JOIN (SELECT %s%s ORDER BY 1, 2 LIMIT 6) ON p = o.a WHERE o.b = ?1", g.table(), pair, from),
		fmt.Sprintf("o.id, (SELECT %s FROM (SELECT %s%s) WHERE p = o.a) FROM %s o WHERE o.id < 5", g.of("count(*)", "sum(q)", "max(q)"), pair, from, g.table()),
	), "-- watch"
}
