package generate

import "fmt"

// levels returns a source of many levels, each of which builds on the one before.
func (g chainer) levels() string {
	if g.IntN(2) == 0 {
		special := []func() string{g.fullJoins, g.wideJoins, g.tiedWindows, g.deepLimits}
		return special[g.IntN(len(special))]()
	}
	rows, kinds := g.table(), []int{g.IntN(levelKinds), g.IntN(levelKinds)}
	for range 4 + g.IntN(6) {
		rows = "(SELECT " + g.level(kinds[g.IntN(len(kinds))], rows+" v") + ")"
	}
	return rows
}

const levelKinds = 8

// level returns a SELECT, without that word, on the rows v.
func (g chainer) level(kind int, v string) string {
	const rest = "v.b, v.c, v.s FROM "
	t, few := g.table(), " WHERE "+g.column()+" = "+g.number()
	switch kind {
	case 0:
		return "v.id, " + g.of("(v.a + 1) % 7", "coalesce(v.a, v.b)", "ifnull(v.a, 2)", "v.a + v.c - 1") + " a, " + rest + v +
			g.of("", "", " WHERE v.a IS NOT 5")
	case 1:
		return "v.id, " + g.of("coalesce(z.a, v.a)", "(z.b + v.a) % 7") + " a, " + rest + v +
			g.of(" LEFT", " LEFT", "") + " JOIN " + t + " z ON z.id = v.a"
	case 2: // rows that tie are equal, so it does not matter which are kept
		return "v.id, (v.a + v.b) % 7 a, " + rest + v + " ORDER BY 2, 1, 3, 4, v.s COLLATE BINARY LIMIT " + g.of("5", "20")
	case 3:
		return "v.id, " + g.of("max(v.a)", "count(v.a)", "sum(v.a)") + " OVER (PARTITION BY v." + g.column() + ") a, " + rest + v
	case 4:
		arm := "* FROM " + t + few
		return g.of("* FROM "+v+" UNION ALL SELECT "+arm, arm+" UNION ALL SELECT * FROM "+v,
			"v.* FROM (SELECT 1) LEFT JOIN "+v+" ON v.a < 4 UNION ALL "+
				"SELECT z.* FROM (SELECT 1) LEFT JOIN (SELECT "+arm+" UNION ALL SELECT "+arm+") z")
	case 5:
		arm := func(int) string {
			return g.of(" UNION", " UNION", " UNION ALL", " UNION ALL", " EXCEPT", " EXCEPT", " INTERSECT") +
				" SELECT id, a, b, c, 'a' FROM " + g.table() +
				" WHERE id " + g.of("= ", "< ") + g.number()
		}
		return "id, a, b, c, 'a' s FROM " + v + g.several("", arm) + g.of("", g.several("", arm))
	case 6:
		test := g.of("ifnull(z.a, 0)", "ifnull(z.a, 0)", "z.a", "v.b", "v.b + 0") + g.of(" <= ", " <= ", " < ") +
			"(SELECT " + g.of("max(a)", "sum(id)") + " FROM " + g.table() + ")"
		return "v.id, z.a, " + rest + v + g.of(" LEFT", " FULL", " FULL", " RIGHT") +
			" JOIN " + t + " z ON z.id = v.id" + g.of("", " + 0") + " WHERE " + test
	}
	return "coalesce(v.id, z.id) id, coalesce(v.a, z.a) a, " + rest + v + " FULL JOIN " + t + " z ON z.id = v.id" + g.of("", " AND z.a > 1")
}

// deepLimits returns so many levels of joins, each under a limit or in a union, that their identities are shortened.
func (g chainer) deepLimits() string {
	rows := g.table()
	for range 8 + g.IntN(6) {
		joined := "SELECT v.id, z.a, v.b, z.c, v.s FROM " + rows + " v " + g.of("LEFT", "LEFT", "FULL") +
			" JOIN " + g.table() + " z ON z." + g.column() + " = v.b"
		union := g.of("", "", " UNION ALL SELECT * FROM "+g.table()+" WHERE id = "+g.number())
		rows = "(SELECT * FROM (" + joined + union + ") ORDER BY 2 DESC, 1, 3, 4, s COLLATE BINARY LIMIT " + g.of("8", "20") + ")"
	}
	return rows
}

// fullJoins returns a chain of FULL JOINs with USING.
func (g chainer) fullJoins() string {
	side := func(i int) string {
		t := g.table()
		return fmt.Sprintf("%s f%d", g.of(t, t, t, "(SELECT * FROM "+t+" WHERE "+g.of("b > 2", "id = 1", "a = ?1")+")",
			"(SELECT a id, count(*) a, max(b) b, min(c) c, 'a' s FROM "+t+" GROUP BY 1)",
			"(SELECT a id, b a, id b, c, s FROM "+t+" WHERE id < 3)"), i)
	}
	return fmt.Sprintf("(SELECT id, f%d.a, f%d.b, f%d.c, f0.s FROM ", g.IntN(6), g.IntN(6), g.IntN(6)) +
		side(0) + g.several("", func(i int) string {
		return g.of(" FULL", " FULL", " FULL", " FULL", " FULL", " FULL", " FULL", " LEFT", "") + " JOIN " + side(i+1) + " USING (id)"
	}) + ")"
}

// wideJoins returns a chain of joins on computed keys, whose columns are made of some from every table.
func (g chainer) wideJoins() string {
	side := func(i int) string {
		t := g.table()
		return fmt.Sprintf("%s x%d", g.of(t, t, t, t, t, "(SELECT * FROM "+t+" WHERE a <> ?1)", g.tiedWindows(),
			"(SELECT id, (SELECT count(*) FROM "+g.table()+" z WHERE z.a IS y.a) a, b, c, s FROM "+t+" y)"), i)
	}
	from := side(0) + g.several("", func(i int) string {
		return g.of(" LEFT", " LEFT", " LEFT", "", " FULL", " RIGHT") + " JOIN " + side(i+1) + " ON " + g.onComputed(i+1)
	})
	mixed := func(column string) (sum string) {
		for i := range 6 {
			sum += fmt.Sprintf(" + %d * ifnull(x%d.%s, 3)", i+1, i, column)
		}
		return "(0" + sum + ") % 7 " + column
	}
	return fmt.Sprintf("(SELECT x0.id, %s, %s, %s, x%d.s FROM %s)", mixed("a"), mixed("b"), mixed("c"), g.IntN(6), from)
}

// tiedWindows returns nested windows whose rows tie, and so stay in the order that those below gave them.
func (g chainer) tiedWindows() string {
	rows := "(SELECT id, a, b, c, s, row_number() OVER (PARTITION BY b ORDER BY id DESC) n FROM " + g.table() + ")"
	for range 4 + g.IntN(5) {
		key := func() string { return g.of("a", "b", "c", "n", "id % 2", "ifnull(a, 0) / 3", "(n + b) % 2") }
		rows = fmt.Sprintf("(SELECT id, a, b, c, s, (3 * n + %s OVER (PARTITION BY %s%s)) %% 7 n FROM %s%s)",
			g.of("row_number()", "lag(id, 1, 0)", "first_value(n)"),
			key(), g.of("", " ORDER BY "+key(), " ORDER BY "+key()+" DESC"), rows, g.of("", "", "", " WHERE n <> 4"))
	}
	return "(SELECT id, n a, b, c, s FROM " + rows + ")"
}
