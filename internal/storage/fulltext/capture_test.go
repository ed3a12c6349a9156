package fulltext_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/store"
)

// twoDocuments creates f with some options, and gives each document its own segment.
func twoDocuments(options string) string {
	return "CREATE VIRTUAL TABLE f USING fts5(a, " + options + `);
		INSERT INTO f(rowid, a) VALUES (1, 'otter newt'); INSERT INTO f(rowid, a) VALUES (2, 'heron');`
}

func TestCapture(t *testing.T) {
	const (
		insert = "INSERT INTO f(rowid, a) VALUES (3, 'Vole eel vole');"
		remove = "INSERT INTO f(f, rowid, a) VALUES ('delete', 1, 'otter');"
		// The first secure delete also writes the format's version to %_config.
		secure = "INSERT INTO f(f, rank) VALUES ('secure-delete', 1); INSERT INTO f(f, rowid, a) VALUES ('delete', 2, 'heron');"
	)
	own, contentless, bare := twoDocuments("prefix = 2"), twoDocuments("content = ''"), twoDocuments("content = '', columnsize = 0")
	// Each line of a script runs apart, and one that starts with ! must fail.
	for _, test := range []struct{ name, setup, script, want string }{
		{"insert", own, insert, "3 fresh [eel vole]"},
		{"update", own, "UPDATE f SET a = 'newt eel' WHERE rowid = 1", "1 fresh removed [eel newt otter]"},
		{"new rowid", own, "UPDATE f SET rowid = -5 WHERE rowid = 2", "-5 fresh [heron]; 2 fresh removed [heron]"},
		{"each commit apart", own, "BEGIN;" + insert + "COMMIT; DELETE FROM f WHERE rowid = 3",
			"3 fresh [eel vole]; 3 fresh removed [eel vole]"},
		{"rollback", own, "BEGIN;" + insert + "SAVEPOINT s; ROLLBACK", ""},
		{"flushed by a savepoint", own, "BEGIN;" + insert + "SAVEPOINT s; ROLLBACK TO s; COMMIT", "3 fresh [eel vole]"},
		{"undone update", own, "BEGIN; SAVEPOINT s; UPDATE f SET a = 'eel' WHERE rowid = 1; ROLLBACK TO s; COMMIT", "1 removed []"},
		{"undone statement", own, "BEGIN\n!INSERT INTO f(rowid, a) VALUES (3, 'eel'), (1, 'eel')\nCOMMIT", "3 fresh []"},
		{"optimize", own, "INSERT INTO f(f) VALUES ('optimize')", ""},
		{"optimize with no list", bare, "INSERT INTO f(f) VALUES ('optimize')", ""},
		{"rebuild", own, "INSERT INTO f(f) VALUES ('rebuild')", "unknown"},
		{"rank", own, "INSERT INTO f(f, rank) VALUES ('rank', 'bm25(2.0)')", "unknown"},
		{"delete-all", bare, "INSERT INTO f(f) VALUES ('delete-all')", "unknown"},
		{"no list", bare, insert + remove, "3 [eel vole]; 1 [otter]"},
		{"stale terms forbid fresh", contentless + remove, "INSERT INTO f(rowid, a) VALUES (1, 'eel')", "1 [eel]"},
		{"deleting stale terms", contentless + remove, "INSERT INTO f(f, rowid, a) VALUES ('delete', 1, 'newt')", "1 [newt]"},
		{"secure-delete with no list", bare + secure, remove, "1 removed [otter]"},
		{"tombstone", twoDocuments("content = '', contentless_delete = 1"), "DELETE FROM f WHERE rowid = 1", "1 removed []"},
		{"unindexed column", twoDocuments("b UNINDEXED, content = '', contentless_delete = 1, contentless_unindexed = 1"),
			"UPDATE f SET b = 7 WHERE rowid = 1", "1 removed []"},
		{"content with a shadow table's name", "CREATE TABLE f_content(a);" + twoDocuments("content = f_content"),
			"INSERT INTO f_content VALUES ('eel'); UPDATE f_content SET a = 'vole'", ""},
		{"content written directly", own, "DELETE FROM f_content WHERE id = 1; UPDATE f_content SET id = 7", "1 removed []; unknown"},
		{"index written directly", own, "DELETE FROM f_data WHERE id > 10", "unknown"},
		{"malformed leaf", own, "BEGIN; INSERT INTO f_data VALUES ((9 << 37) + 1, x'0000ffff');" +
			"REPLACE INTO f_data SELECT * FROM f_data WHERE id = 10; COMMIT", "unknown"},
		{"rtree", "CREATE VIRTUAL TABLE f USING rtree(id, x0, x1)", "INSERT INTO f VALUES (1, 2, 3)", "unknown"},
		{"geopoly", "CREATE VIRTUAL TABLE f USING geopoly", "INSERT INTO f VALUES (geopoly_regular(0, 0, 1, 4))", "unknown"},
		{"after a vacuum", own + "VACUUM", insert, "3 fresh [eel vole]"},
		{"stale watch", own, "DROP TABLE f; CREATE TABLE f(a INTEGER PRIMARY KEY, b, c, d); INSERT INTO f(a) VALUES (1)", "by name"},
	} {
		t.Run(test.name, func(t *testing.T) {
			h := newHarness(t, store.Options{}, test.setup)
			for line := range strings.Lines(test.script) {
				sql, fails := strings.CutPrefix(line, "!")
				if err := h.try(sql); (err != nil) != fails {
					t.Fatalf("%s: %v", sql, err)
				}
			}
			h.expect(test.want)
		})
	}
}

func (h *harness) expect(want string) {
	h.Helper()
	if got := h.take().String(); got != want {
		h.Errorf("took %q, want %q", got, want)
	}
}

func TestUnwatchedTableIsReportedByName(t *testing.T) {
	h := newHarness(t, store.Options{}, twoDocuments(""))
	h.store.SetWatches(store.Watches{})
	h.run("DELETE FROM f")
	h.expect("by name")
}

func TestTermsAreChargedToTheBudget(t *testing.T) {
	h := newHarness(t, store.Options{Budget: 2000}, twoDocuments(""))
	h.run("INSERT INTO f VALUES (hex(zeroblob(1000)))")
	h.expect("by name")
	must(h.store.Execute(t.Context(), store.Script{SQL: "INSERT INTO f VALUES ('eel')"}))
	h.expect("4 fresh [eel]")
}

func TestPanicLosesOnlyTheRows(t *testing.T) {
	h := newHarness(t, store.Options{}, twoDocuments(""))
	events := 0
	hook := func(fault.Point) {
		if events++; events == 3 {
			panic("injected")
		}
	}
	fault.Hook.Store(&hook)
	defer fault.Hook.Store(nil)
	h.run("INSERT INTO f VALUES ('eel')")
	h.expect("by name")
	h.run("DELETE FROM f WHERE rowid = 3")
	h.expect("3 fresh removed [eel]")
}

// BenchmarkWrite commits documents of 50 words, with FTS5's own merges.
func BenchmarkWrite(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	zipf := rand.NewZipf(random, 1.1, 2, 20000)
	texts := make([]value.Value, 1000)
	for i := range texts {
		var text strings.Builder
		for range 50 {
			fmt.Fprintf(&text, "w%d ", zipf.Uint64())
		}
		texts[i] = value.NewText(text.String())
	}
	for _, perCommit := range []int{1, 1000} {
		for _, mode := range []string{"unwatched", "watched"} {
			b.Run(fmt.Sprintf("%d/%s", perCommit, mode), func(b *testing.B) {
				h := newHarness(b, store.Options{}, twoDocuments(""))
				if mode == "unwatched" {
					h.store.SetWatches(store.Watches{})
				}
				insert := must(h.session.Conn().Acquire("INSERT INTO f VALUES (?)"))
				defer insert.Release()
				b.ReportAllocs()
				for i := 0; b.Loop(); {
					h.run("BEGIN")
					must(0, h.session.Enter(b.Context()))
					for range perCommit {
						i++
						must(0, insert.Bind(1, texts[i%len(texts)]))
						must(0, h.session.Run(insert, nil))
					}
					h.session.Leave()
					h.run("COMMIT")
					h.take()
				}
			})
		}
	}
}

// BenchmarkSecureDelete replaces documents of 50 words in external content, where each rewritten leaf must be compared.
func BenchmarkSecureDelete(b *testing.B) {
	const setup = `CREATE TABLE t(a); CREATE VIRTUAL TABLE f USING fts5(a, content = t);
		WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT 250000)
		INSERT INTO t SELECT group_concat('w' || abs(random() % 2000), ' ') FROM n GROUP BY i / 50;
		INSERT INTO f(f) VALUES ('rebuild'); INSERT INTO f(f, rank) VALUES ('secure-delete', 1)`
	for _, mode := range []string{"unwatched", "watched"} {
		b.Run(mode, func(b *testing.B) {
			h := newHarness(b, store.Options{}, setup)
			if mode == "unwatched" {
				h.store.SetWatches(store.Watches{})
			}
			for i := 0; b.Loop(); i++ {
				h.run(fmt.Sprintf(`BEGIN; DELETE FROM f WHERE rowid = %d;
					INSERT INTO f(rowid, a) SELECT rowid, a FROM t WHERE rowid = %[1]d; COMMIT`, i*7%5000+1))
				h.take()
			}
		})
	}
}
