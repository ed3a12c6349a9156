package scale_test

import (
	"database/sql"
	"fmt"
	"strings"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// largeJob has a usual size that is large but not unheard of. prepare sets up a database, and returns the work to be measured.
type largeJob struct {
	name    string
	usual   int
	prepare func(w *workshop, n int) func()
}

// firstAndPatch returns the work of a first result, a write to one row of a table and another that undoes it, and their patches.
func (w *workshop) firstAndPatch(query, table string, args ...any) func() {
	w.query = query
	w.warm()
	return func() {
		w.watch(query, args...)
		w.editAndUndo(table)
	}
}

func (w *workshop) editAndUndo(table string) {
	w.commit("UPDATE " + table + " SET a = 2 WHERE id = 1")
	w.commit("UPDATE " + table + " SET a = 1 WHERE id = 1")
}

// asking grows a query on a table of 100 rows.
func asking(query func(n int) string) func(*workshop, int) func() {
	return func(w *workshop, n int) func() {
		w.fill(100)
		return w.firstAndPatch(query(n), "t")
	}
}

// reading grows the table under a query.
func reading(query string) func(*workshop, int) func() {
	return func(w *workshop, n int) func() {
		w.fill(n)
		return w.firstAndPatch(query, "t")
	}
}

// binding grows the parameters of a query.
func binding(pattern string, arg func(i int) any) func(*workshop, int) func() {
	return func(w *workshop, n int) func() {
		w.fill(100)
		args := make([]any, n)
		for i := range args {
			args[i] = arg(i + 1)
		}
		return w.firstAndPatch("SELECT id FROM t WHERE a IN ("+
			fixture.List(pattern, ", ", n)+") ORDER BY s LIMIT 5", "t", args...)
	}
}

// changing grows a table, which one commit then changes under a query.
func changing(query, statement string) func(*workshop, int) func() {
	return func(w *workshop, n int) func() {
		w.fill(n)
		w.watch(query)
		return func() { w.commit(statement) }
	}
}

// scripted grows a script that is run under a query.
func scripted(script func(n int) string) func(*workshop, int) func() {
	return func(w *workshop, n int) func() {
		w.watch("SELECT id, a FROM t ORDER BY s")
		text := script(n)
		return func() { w.commit(text) }
	}
}

var largeQueries = []largeJob{
	{"inequality", 2000, changing("SELECT id, (SELECT u.id FROM t u WHERE u.a > t.a ORDER BY u.a LIMIT 1) FROM t",
		"UPDATE t SET a = a + 1")},
	{"in_list", 10_000, asking(func(n int) string { return "SELECT id FROM t WHERE a IN (" + fixture.List("#", ", ", n) + ")" })},
	{"in_texts", 10_000, asking(func(n int) string {
		return "SELECT id FROM t WHERE s IN (" + fixture.List("'key #'", ", ", n) + ")"
	})},
	{"values", 1000, asking(func(n int) string {
		return "SELECT id FROM t JOIN (VALUES " + fixture.List("(#, 'x')", ", ", n) + ") v ON v.column1 = a"
	})},
	{"or", 90, asking(func(n int) string { return "SELECT id FROM t WHERE " + fixture.List("(a = # AND s = 'x')", " OR ", n) })},
	{"and", 90, asking(func(n int) string { return "SELECT id FROM t WHERE " + fixture.List("a <> -#", " AND ", n) })},
	{"case", 500, asking(func(n int) string {
		return "SELECT CASE a " + fixture.List("WHEN # THEN 'v#'", " ", n) + " END FROM t"
	})},
	{"parentheses", 80, asking(func(n int) string { return "SELECT " + fixture.Wrapped("(1 + ", "a", ")", n) + " FROM t" })},
	{"columns", 190, asking(func(n int) string { return "SELECT " + fixture.List("a + # AS c#", ", ", n) + " FROM t" })},
	{"aggregates", 190, asking(func(n int) string {
		return "SELECT " + fixture.List("sum(a = #)", ", ", n) + " FROM t GROUP BY s"
	})},
	{"union_all", 50, asking(func(n int) string { return fixture.List("SELECT id, # FROM t WHERE a = #", " UNION ALL ", n) })},
	{"union", 50, asking(func(n int) string { return fixture.List("SELECT # FROM t WHERE a = 1", " UNION ", n) })},
	{"order_terms", 100, asking(func(n int) string {
		return "SELECT id FROM t ORDER BY " + fixture.List("a % (# + 1)", ", ", n) + " LIMIT 5"
	})},
	{"group_keys", 100, asking(func(n int) string {
		return "SELECT count(*) FROM t GROUP BY " + fixture.List("a % (# + 1)", ", ", n)
	})},
	{"parameters", 3000, binding("?", func(i int) any { return i })},
	{"named_parameters", 300, binding(":p#", func(i int) any { return sql.Named(fmt.Sprint("p", i), i) })},
}

const (
	shuffle   = "UPDATE t SET a = a * 7919 % 1000003"
	insertRow = "INSERT INTO t VALUES (#, #, 'key #')"
)

var largeLoads = []largeJob{
	{"rows", 100_000, reading("SELECT id, a FROM t ORDER BY s")},
	{"rows_grouped", 50_000, reading("SELECT a, count(*) FROM t GROUP BY a")},
	{"rows_joined", 100_000, reading("SELECT count(*) FROM t JOIN t u ON u.id = t.a")},

	{"reorder", 10_000, changing("SELECT id FROM t ORDER BY a", shuffle)},
	{"reorder_nested", 10_000, changing("SELECT json_group_array(id) FROM (SELECT id FROM t ORDER BY a LIMIT -1)", shuffle)},
	{"drain_window", 10_000, changing("SELECT id FROM t ORDER BY a LIMIT 100", "DELETE FROM t WHERE id % 100 > 0")},
	{"slide_window", 10_000, changing("SELECT id FROM t ORDER BY a LIMIT -1 OFFSET 100", "UPDATE t SET a = -a")},
	{"one_group", 10_000, changing("SELECT min(a), max(s), count(DISTINCT a), group_concat(s) FROM t", shuffle)},
	{"one_key", 10_000, changing("SELECT t.id, u.s FROM t LEFT JOIN t u ON u.id = t.a", "UPDATE t SET a = 1")},
	{"one_parent", 10_000, changing("SELECT id, (SELECT count(*) FROM t u WHERE u.a = t.id) FROM t", "UPDATE t SET a = 1")},
	{"not_in", 10_000, changing("SELECT id FROM t WHERE id NOT IN (SELECT a FROM t)", shuffle)},

	{"statements", 5000, scripted(func(n int) string { return "BEGIN;" + fixture.List(insertRow, ";", n) + ";COMMIT" })},
	{"commits", 2000, scripted(func(n int) string { return fixture.List(insertRow, ";", n) })},
	{"savepoints", 2000, scripted(func(n int) string {
		return "BEGIN;" + fixture.List("SAVEPOINT s#;"+insertRow+
			";SAVEPOINT u;DELETE FROM t WHERE id = @;ROLLBACK TO u;RELEASE s#", ";", n) + ";COMMIT"
	})},
	{"one_row", 5000, scripted(func(n int) string {
		return "BEGIN;INSERT INTO t VALUES (1, 0, '');" + fixture.List("UPDATE t SET a = #", ";", n) + ";COMMIT"
	})},
	{"fed_changes", 10_000, func(w *workshop, n int) func() {
		table := checked(w.Feed(w.Ctx, "CREATE TABLE f (id INTEGER PRIMARY KEY, a INTEGER)"))
		w.watch("SELECT id FROM f ORDER BY a")
		changes := make([]freshet.Change, n)
		for i := range changes {
			changes[i] = table.Add(i, -i)
		}
		return func() {
			fixture.Must(w.T, w.Apply(w.Ctx, changes...))
			w.catchUp()
		}
	}},

	{"long_text", 1 << 20, func(w *workshop, n int) func() {
		w.watch("SELECT id, upper(s) FROM t WHERE s LIKE '%ab%c'")
		text := strings.Repeat("a\"", n/2) + "abc"
		return func() { w.commit("INSERT INTO t VALUES (1, 1, ?)", text) }
	}},
	{"long_json", 20_000, func(w *workshop, n int) func() {
		w.Exec("INSERT INTO t VALUES (1, 1, ?)", `{"list": [`+fixture.List("#", ",", n)+"],"+fixture.List(`"k#": #`, ",", n)+"}")
		w.watch("SELECT json(s) FROM t")
		text := `{"list": [` + fixture.List("-#", ",", n) + "]," + fixture.List(`"k#": @`, ",", n) + "}"
		return func() { w.commit("UPDATE t SET s = ?", text) }
	}},
	{"table_columns", 190, func(w *workshop, n int) func() {
		w.Exec("CREATE TABLE wide (" + fixture.List("c# DEFAULT #", ",", n) + ");" +
			fixture.Counting + "INSERT INTO wide (c1) SELECT x FROM c LIMIT 100")
		return func() {
			w.watch("SELECT * FROM wide")
			w.commit("UPDATE wide SET c2 = 0")
		}
	}},
	{"generated_columns", 50, func(w *workshop, n int) func() {
		w.Exec("CREATE TABLE wide (id INTEGER PRIMARY KEY, a, " +
			fixture.List("c# AS (a + #)", ",", n) + "); INSERT INTO wide VALUES (1, 1)")
		return w.firstAndPatch("SELECT * FROM wide", "wide")
	}},
	{"fed_tables", 100, func(w *workshop, n int) func() {
		var changes []freshet.Change
		for i := range n {
			changes = append(changes,
				checked(w.Feed(w.Ctx, fmt.Sprint("CREATE TABLE f", i, " (id INTEGER PRIMARY KEY, a)"))).Add(1, 1))
		}
		return func() {
			for i := range n {
				w.watch(fmt.Sprint("SELECT * FROM f", i))
			}
			fixture.Must(w.T, w.Apply(w.Ctx, changes...))
			w.catchUp()
		}
	}},
	{"tables", 100, func(w *workshop, n int) func() {
		w.Exec("BEGIN;" + fixture.List("CREATE TABLE t# (id INTEGER PRIMARY KEY, a ANY) STRICT; "+
			"CREATE INDEX i# ON t# (a) WHERE a > 0", ";", n) + ";COMMIT")
		return func() {
			for i := range n {
				w.watch(fmt.Sprint("SELECT * FROM t", i+1))
			}
			w.commit("BEGIN;" + fixture.List("INSERT INTO t# VALUES (1, 1)", ";", n) + ";COMMIT")
		}
	}},

	{"views", 2000, func(w *workshop, n int) func() {
		return func() {
			for i := range n {
				w.watch("SELECT id, s FROM t WHERE a = ?", i)
			}
			w.fill(n)
			w.catchUp()
			for _, sub := range w.subs {
				sub.Close()
			}
		}
	}},
	{"group", 1000, func(w *workshop, n int) func() {
		return func() {
			group := w.NewGroup()
			defer group.Close()
			for i := range n {
				checked(group.Subscribe(w.Ctx, "SELECT id, s FROM t WHERE a = ?", i))
			}
			w.fill(n)
			checked(group.Poll(w.Ctx))
		}
	}},
}

// largeReruns compute something afresh after a write.
var largeReruns = []largeJob{
	{"rows_rerun", 100_000, reading("SELECT id FROM t" + fixture.RerunQuery)},
	{"reorder_rerun", 10_000, changing("SELECT id FROM t ORDER BY a"+fixture.RerunQuery, shuffle)},
	{"repeats_rerun", 10_000, changing("SELECT a % 2 FROM t ORDER BY id"+fixture.RerunQuery, shuffle)},
	{"partition", 10_000, changing("SELECT id, group_concat(id) OVER (ORDER BY a ROWS 1 PRECEDING) FROM t", shuffle)},
	{"texts", 500, func(w *workshop, n int) func() {
		return func() {
			for i := range n {
				w.watch(fmt.Sprint("SELECT id, s FROM t WHERE a > ", i))
			}
			w.commit("INSERT INTO t VALUES (1, 1e6, '')")
			w.commit("CREATE INDEX t_s ON t (s)")
			for _, sub := range w.subs {
				sub.Close()
			}
		}
	}},
}
