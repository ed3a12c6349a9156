package store

import (
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

const simple = "CREATE TABLE t(id INTEGER PRIMARY KEY, x UNIQUE);"

func TestCapture(t *testing.T) {
	const two = simple + "INSERT INTO t VALUES (1, 'a'), (2, 'b');"
	const family = `CREATE TABLE p(id INTEGER PRIMARY KEY);
		CREATE TABLE c(p REFERENCES p ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED);`
	// Each line of a script runs apart, and one that starts with ! must fail.
	for _, test := range []struct{ name, setup, script, want string }{
		{"each commit apart", simple, "INSERT INTO t VALUES (1, 'a'); UPDATE t SET id = 2; DELETE FROM t WHERE id = 2",
			"t: +(1 'a'); t: (1 'a')>(2 'a'); t: -(2 'a')"},
		{"rollback", simple, "BEGIN; INSERT INTO t VALUES (1, 1); ROLLBACK; INSERT INTO t VALUES (2, 2)", "t: +(2 2)"},
		{"rollback to", simple, `BEGIN; INSERT INTO t VALUES (1, 1); SAVEPOINT a; INSERT INTO t VALUES (2, 2); SAVEPOINT b;
			INSERT INTO t VALUES (3, 3); ROLLBACK TO a; INSERT INTO t VALUES (4, 4); COMMIT`, "t: +(1 1) +(4 4)"},
		{"savepoints before the first write", simple, `SAVEPOINT a; SAVEPOINT b; SAVEPOINT c; INSERT INTO t VALUES (1, 1);
			ROLLBACK TO b; INSERT INTO t VALUES (2, 2); ROLLBACK TO a; INSERT INTO t VALUES (3, 3); RELEASE a`, "t: +(3 3)"},
		{"abort in a transaction", simple, "BEGIN; INSERT INTO t VALUES (1, 1)\n!INSERT INTO t VALUES (2, 2), (3, 1)\nCOMMIT", "t: +(1 1)"},
		{"abort in autocommit", simple, "!INSERT INTO t VALUES (1, 1), (2, 1)", ""},
		{"or fail commits", simple, "!INSERT OR FAIL INTO t VALUES (1, 1), (2, 1)\nINSERT INTO t VALUES (3, 3)", "t: +(1 1); t: +(3 3)"},
		{"or fail on the first row", two, "!INSERT OR FAIL INTO t VALUES (1, 1)", ""},
		{"raise fail", simple + "CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT RAISE(FAIL, 'no'); END",
			"!INSERT INTO t VALUES (1, 1), (2, 2)", "t: +(1 1)"},
		{"or rollback", simple, "BEGIN; INSERT INTO t VALUES (1, 1)\n!INSERT OR ROLLBACK INTO t VALUES (1, 1)", ""},
		{"replace", two, "REPLACE INTO t VALUES (1, 'b')", "t: -(1 'a') -(2 'b') +(1 'b')"},
		{"cascade", family + "INSERT INTO p VALUES (1); INSERT INTO c VALUES (1)", "DELETE FROM p", "p: -(1); c: -(1 1)"},
		{"delete without where", two, "DELETE FROM t", "t: -(1 'a') -(2 'b')"},
		{"deferred key", family, "BEGIN; INSERT INTO c VALUES (7)\n!COMMIT\nINSERT INTO p VALUES (7); COMMIT", "c: +(7 1); p: +(7)"},
		{"deferred key in autocommit", family, "!INSERT INTO c VALUES (7)", ""},
		{"without rowid", "CREATE TABLE t(a, v AS (a + 1), b REAL, k PRIMARY KEY) WITHOUT ROWID",
			"INSERT INTO t VALUES (1, 2, 'k'); UPDATE t SET b = 3; UPDATE t SET k = 'l'; DELETE FROM t",
			"t: +(1 _ 2.00 'k'); t: (1 _ 2.00 'k')>(1 _ 3.00 'k'); t: (1 _ 3.00 'k')>(1 _ 3.00 'l'); t: -(1 _ 3.00 'l')"},
		{"null text keys", "CREATE TABLE t(k TEXT PRIMARY KEY)", "INSERT INTO t VALUES (NULL), (NULL)", "t: +(_ 1) +(_ 2)"},
		{"generated columns", "CREATE TABLE t(v AS (a + 1), a, s AS (a * 2) STORED)", "INSERT INTO t VALUES (2); UPDATE t SET a = 3",
			"t: +(_ 2 4 1); t: (_ 2 4 1)>(_ 3 6 1)"},
		{"default of an added column", two + "ALTER TABLE t ADD COLUMN r REAL DEFAULT 3", "DELETE FROM t WHERE id = 1", "t: -(1 'a' 3.00)"},
		{"copy of a short record",
			"CREATE TABLE s(a); INSERT INTO s VALUES (1); ALTER TABLE s ADD COLUMN b DEFAULT 3; CREATE TABLE t(a, b DEFAULT 3)",
			"INSERT INTO t SELECT * FROM s", "t: not kept"},
		{"zeroblob", simple, "INSERT INTO t VALUES (1, zeroblob(1)); UPDATE t SET x = zeroblob(2)",
			"t: +(1 x'00'); t: (1 x'00')>(1 x'0000')"},
		{"returning", simple, "INSERT INTO t VALUES (1, 1), (2, 2) RETURNING *", "t: +(1 1) +(2 2)"},
		{"other databases", simple, `CREATE TEMP TABLE t(a, b); INSERT INTO t VALUES (1, 1);
			ATTACH ':memory:' AS o; CREATE TABLE o.t(a, b); INSERT INTO o.t VALUES (1, 1)`, ""},
		{"statement compiled before the schema changed",
			simple, "INSERT INTO t VALUES (NULL, NULL)\nCREATE TEMP TABLE u(a)\nINSERT INTO t VALUES (NULL, NULL)",
			"t: +(1 _); t: +(2 _)"},
		{"full-text search", "CREATE VIRTUAL TABLE f USING fts5(a, columnsize = 0)", "BEGIN; INSERT INTO f VALUES ('x'); COMMIT",
			"f: not kept; f_content: not kept; f_data: not kept; f_idx: not kept"},
		{"drop", two, "DROP TABLE t", "t: not kept"},
		{"drop and create again", two, "BEGIN; DROP TABLE t; " + simple + "INSERT INTO t VALUES (2, 'b'); COMMIT", "t: -(1 'a')"},
		{"create table as", two, "CREATE TABLE u AS SELECT * FROM t", ""},
		{"a write beside ddl", two, "BEGIN; CREATE TABLE u(a); UPDATE t SET x = 3 WHERE id = 1; COMMIT", "t: -(1 'a') +(1 3)"},
		{"vacuum", two, "VACUUM", ""},
		{"vacuum renumbers rows", "CREATE TABLE t(a); INSERT INTO t(rowid, a) VALUES (5, 'a')", "VACUUM", "t: -('a' 5) +('a' 1)"},
		{"stale watch", two, "BEGIN; ALTER TABLE t ADD COLUMN y; DELETE FROM t; COMMIT", "t: not kept"},
		{"ddl that does nothing", simple, "CREATE TABLE IF NOT EXISTS t(a); DROP TABLE IF EXISTS u", ""},
		{"ddl rolled back", simple,
			"BEGIN; SAVEPOINT a; CREATE TABLE u(a); ROLLBACK TO a; INSERT INTO t VALUES (1, 1); COMMIT", "t: +(1 1)"},
		{"wal_autocheckpoint", simple, "PRAGMA wal_autocheckpoint = 0; INSERT INTO t VALUES (1, 1)", "t: +(1 1)"},
		{"a savepoint before a temporary write", simple + "CREATE TEMP TABLE u(a)",
			`BEGIN; SAVEPOINT a; INSERT INTO u VALUES (1); SAVEPOINT b;
			INSERT INTO t VALUES (1, 1); ROLLBACK TO a; INSERT INTO t VALUES (2, 2); COMMIT`, "t: +(2 2)"},
		{"a temporary trigger",
			simple + "CREATE TEMP TABLE u(a); CREATE TEMP TRIGGER g AFTER INSERT ON u BEGIN INSERT INTO t VALUES (new.a, new.a); END",
			"BEGIN; SAVEPOINT a; INSERT INTO u VALUES (1); ROLLBACK TO a; INSERT INTO u VALUES (2); COMMIT", "t: +(2 2)"},
		{"changes() ignores the sentinel", two, "DELETE FROM t; BEGIN; INSERT INTO t VALUES (1, changes()); COMMIT",
			"t: -(1 'a') -(2 'b'); t: +(1 2)"},
	} {
		t.Run(test.name, func(t *testing.T) {
			h := newHarness(t, Memory, Options{}, test.setup)
			for line := range strings.Lines(test.script) {
				sql, fails := strings.CutPrefix(strings.TrimSpace(line), "!")
				if err := h.try(sql); (err != nil) != fails {
					t.Fatalf("%s: %v", sql, err)
				}
			}
			h.expect(test.want)
			if h.Pending() || h.Queued() != 0 {
				t.Errorf("afterwards Pending is %v and Queued %d", h.Pending(), h.Queued())
			}
		})
	}
}

func TestCaptureSurvivesRecompilation(t *testing.T) {
	h := newHarness(t, Memory, Options{}, simple)
	const insert = "INSERT INTO t VALUES (NULL, NULL)"
	h.run(insert)
	if _, _, err := h.Exec(t.Context(), "CREATE TABLE u(a)", sqlite.Args{}); err != nil {
		t.Fatal(err)
	}
	h.take()
	h.run(insert)
	h.expect("t: +(2 _)")
}

func TestWriteToAnotherDatabaseDoesNotLockMain(t *testing.T) {
	for _, table := range []string{"temp.u", "other.u"} {
		h := newHarness(t, Memory, Options{BusyTimeout: time.Millisecond}, simple+"ATTACH ':memory:' AS other; CREATE TABLE "+table+"(a)")
		h.run("BEGIN")
		// The second round writes from a snapshot that is no longer the newest.
		for range 2 {
			h.run("INSERT INTO " + table + " SELECT count(*) FROM t")
			if _, _, err := h.Exec(t.Context(), insertRow, sqlite.Args{}); err != nil {
				t.Fatalf("beside a write to %s: %v", table, err)
			}
		}
		h.run("COMMIT")
		h.expect("t: +(1 _); t: +(2 _)")
	}
}

func TestStatementThatComesToWriteMainLosesItsRows(t *testing.T) {
	h := newHarness(t, Memory, Options{}, simple)
	h.run("CREATE TEMP TABLE t(a)")
	h.run(insertRow) // which leaves a cached program that writes only temp
	h.run("DROP TABLE temp.t; BEGIN; SAVEPOINT a")
	h.run(insertRow)
	h.run("ROLLBACK TO a; COMMIT")
	h.expect("t: not kept")
}

func TestOnlyWatchedColumnsAreKept(t *testing.T) {
	h := newHarness(t, Memory, Options{}, "CREATE TABLE t(a, b); CREATE TABLE u(a)")
	h.watch(map[string]Watch{"t": {h.watched["t"].Table, change.ColumnsOf(1, 2)}})
	h.run("INSERT INTO u VALUES (1); INSERT INTO t VALUES ('a', 'b'); INSERT INTO u VALUES (2)")
	h.expect("t: +(_ 'b' 1); u: not kept")
}

func TestTransactionKeepsItsWatches(t *testing.T) {
	h := newHarness(t, Memory, Options{}, simple)
	h.watch(nil)
	h.run("BEGIN; INSERT INTO t VALUES (1, 1)")
	h.watch(h.watched)
	h.run("INSERT INTO t VALUES (2, 2); COMMIT")
	h.expect("t: not kept")

	h.watch(nil)
	h.run("BEGIN; SAVEPOINT a; DELETE FROM t WHERE id = 0")
	h.watch(h.watched)
	h.run("DELETE FROM t; ROLLBACK TO a; INSERT INTO t VALUES (3, 3)")
	h.watch(nil)
	h.run("INSERT INTO t VALUES (4, 4); COMMIT")
	h.expect("t: +(3 3) +(4 4)")
}

func TestBudget(t *testing.T) {
	const limit = 4000
	h := newHarness(t, Memory, Options{Budget: limit}, simple+"CREATE TABLE u(a)")
	h.run("INSERT INTO t VALUES (1, 1); BEGIN; INSERT INTO u VALUES (1); INSERT INTO t VALUES (2, zeroblob(5000)); " +
		"INSERT INTO u VALUES (2); COMMIT")
	h.expect("t: +(1 1); t: not kept; u: not kept")

	for range 200 {
		h.run("INSERT INTO u VALUES (1)")
	}
	c := h.snapshot(false)
	if c.Bytes != h.Queued() || c.Bytes > limit || len(c.Commits) > limit/100 {
		t.Errorf("%d commits of %d bytes, with %d queued", len(c.Commits), c.Bytes, h.Queued())
	}
	h.run("INSERT INTO t VALUES (3, 3)")
	h.expect("t: not kept")
	h.Free(c.Bytes)
	h.run("INSERT INTO t VALUES (4, 4)")
	h.expect("t: +(4 4)")
}

func TestUnwatchedCommitsAllocateNothing(t *testing.T) {
	h := newHarness(t, tempPath(t), Options{}, simple+"INSERT INTO t VALUES (1, 1)")
	h.watch(nil)
	ctx := t.Context()
	if n := testing.AllocsPerRun(200, func() { _ = runOn(ctx, h.session, "UPDATE t SET x = x + 1") }); n != 0 {
		t.Errorf("%v allocations for each commit", n)
	}
	h.expect("t: not kept")
}
