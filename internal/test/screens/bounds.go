package screens

const places = `WITH r AS (SELECT id, row_number() OVER (ORDER BY points DESC) AS n FROM user) `

// Screens whose bound on a rank or a time is set by another row, or by the clock.
func init() {
	All = append(All,
		Screen{Name: "window/top ten and me", Writes: leap, SQL: places + `SELECT * FROM r WHERE n <= 10 OR id = 1 ORDER BY n`},
		Screen{Name: "window/around me", Writes: leap, SQL: places + `SELECT * FROM r
  WHERE n BETWEEN (SELECT n FROM r WHERE id = 1) - 2 AND (SELECT n FROM r WHERE id = 1) + 2 ORDER BY n`},
		Screen{Name: "window/around me, joined", Writes: leap,
			SQL: places + `SELECT r.* FROM r, r me WHERE me.id = 1 AND r.n BETWEEN me.n - 2 AND me.n + 2 ORDER BY r.n`},
		Screen{Name: "window/count by a left join", Writes: leap,
			SQL: `SELECT count(b.id) + 1 FROM user a LEFT JOIN user b ON b.points > a.points WHERE a.id = 1`},
		Screen{Name: "window/count by a grouped join", Writes: leap,
			SQL: `SELECT a.name, count(*) FROM user a JOIN user b ON b.points >= a.points WHERE a.id = 1 GROUP BY a.id`},
		Screen{Name: "window/count with a default", Writes: leap,
			SQL: `SELECT count(*) + 1 FROM user WHERE points > coalesce((SELECT points FROM user WHERE id = 1), 0)`},

		Screen{Name: "clock/by Julian age", SQL: `SELECT count(*) FROM issue WHERE (julianday('now') - julianday(due)) * 1440 < 60`},
	)
}
