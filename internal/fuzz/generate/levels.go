package generate

import "fmt"

// levels returns a source of many levels, each of which builds on the one before.
func (g chainer) levels() string {
	if g.IntN(3) == 0 {
		return g.fullJoins()
	}
	rows, kinds := g.table(), []int{g.IntN(levelKinds), g.IntN(levelKinds)}
	for range 4 + g.IntN(6) {
		rows = "(SELECT " + g.level(kinds[g.IntN(len(kinds))], rows+" v") + ")"
	}
	return rows
}

const levelKinds = 7

// level returns a SELECT, without that word, on the rows v.
func (g chainer) level(kind int, v string) string {
	const rest = "v.b, v.c, v.s FROM "
	t, few := g.table(), " WHERE "+g.column()+" = "+g.number()
	switch kind {
	case 0:
		return "v.id, " + g.of("(v.a + 1) % 7", "coalesce(v.a, v.b)", "ifnull(v.a, 2)", "v.a + v.c - 1") + " a, " + rest + v + g.of("", "", " WHERE v.a IS NOT 5")
	case 1:
		return "v.id, " + g.of("coalesce(z.a, v.a)", "(z.b + v.a) % 7") + " a, " + rest + v + g.of(" LEFT", " LEFT", "") + " JOIN " + t + " z ON z.id = v.a"
	case 2: // rows that tie are equal, so it does not matter which are kept
		return "v.id, (v.a + v.b) % 7 a, " + rest + v + " ORDER BY 2, 1, 3, 4, v.s COLLATE BINARY LIMIT " + g.of("5", "20")
	case 3:
		return "v.id, " + g.of("max(v.a)", "count(v.a)", "sum(v.a)") + " OVER (PARTITION BY v." + g.column() + ") a, " + rest + v
	case 4:
		arm := "* FROM " + t + few
		return g.of("* FROM "+v+" UNION ALL SELECT "+arm, arm+" UNION ALL SELECT * FROM "+v,
			"v.* FROM (SELECT 1) LEFT JOIN "+v+" ON v.a < 4 UNION ALL SELECT z.* FROM (SELECT 1) LEFT JOIN (SELECT "+arm+" UNION ALL SELECT "+arm+") z")
	case 5:
		return "id, a, b, c, 'a' s FROM " + v + g.several("", func(int) string {
			return g.of(" UNION", " UNION", " UNION ALL", " UNION ALL", " EXCEPT") + " SELECT id, a, b, c, 'a' FROM " + g.table() + " WHERE id = " + g.number()
		})
	}
	return "coalesce(v.id, z.id) id, coalesce(v.a, z.a) a, " + rest + v + " FULL JOIN " + t + " z ON z.id = v.id" + g.of("", " AND z.a > 1")
}

// fullJoins returns a chain of FULL JOINs with USING.
func (g chainer) fullJoins() string {
	side := func(i int) string {
		t := g.table()
		return fmt.Sprintf("%s f%d", g.of(t, t, t, "(SELECT * FROM "+t+" WHERE "+g.of("b > 2", "id = 1", "a = ?1")+")",
			"(SELECT a id, count(*) a, max(b) b, min(c) c, 'a' s FROM "+t+" GROUP BY 1)",
			"(SELECT a id, b a, id b, c, s FROM "+t+" WHERE id < 3)"), i)
	}
	return fmt.Sprintf("(SELECT id, f%d.a, f%d.b, f%d.c, f0.s FROM ", g.IntN(6), g.IntN(6), g.IntN(6)) + side(0) + g.several("", func(i int) string {
		return g.of(" FULL", " FULL", " FULL", " FULL", " FULL", " FULL", " FULL", " LEFT", "") + " JOIN " + side(i+1) + " USING (id)"
	}) + ")"
}
