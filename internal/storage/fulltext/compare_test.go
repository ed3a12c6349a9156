package fulltext_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// newTraced returns a harness, and a connection that its store knows nothing of.
func newTraced(t *testing.T, setup string) (*harness, *sqlite.Conn) {
	path := filepath.Join(t.TempDir(), "test.db")
	h := newHarnessAt(t, path, store.Options{Synchronous: "OFF"}, setup)
	other := must(sqlite.Open(path, sqlite.Config{}))
	t.Cleanup(func() { other.Close() })
	must(0, other.Exec("PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 0"))
	return h, other
}

func TestTracedDocuments(t *testing.T) {
	const two = "INSERT INTO f(rowid, a) VALUES (1, 'x y'); INSERT INTO f(rowid, a) VALUES (2, 'y z');"
	const both = "INSERT INTO f(rowid, a) VALUES (1, 'x y'), (2, 'y z');"
	const optimize = "INSERT INTO f(f) VALUES ('optimize');"
	for _, test := range []struct{ name, options, setup, script, want string }{
		{"insert", "", two, "INSERT INTO f VALUES ('w x')", "3 fresh [w x]"},
		{"update", "", two, "UPDATE f SET a = 'x w' WHERE rowid = 1", "1 removed [w x y]"},
		{"a merge", "", two, optimize, ""},
		{"a merge with no content", ", content = ''", two, optimize, ""},
		{"an insert and a merge", ", content = ''", two, "INSERT INTO f(rowid, a) VALUES (3, 'y');" + optimize, "3 [y]"},
		{"words that change places", ", content = ''", two,
			"INSERT INTO f(f, rowid, a) VALUES ('delete', 1, 'x y'); INSERT INTO f(rowid, a) VALUES (1, 'y x');" + optimize, "1 [x y]"},
		{"filled again as it was", ", content = '', contentless_delete = 1", both + "DELETE FROM f WHERE rowid = 2",
			"INSERT INTO f(f) VALUES ('delete-all');" + both, "unknown"},
		{"a new rank", "", two, "INSERT INTO f(f, rank) VALUES ('rank', 'bm25(2)')", "unknown"},
	} {
		t.Run(test.name, func(t *testing.T) {
			h, other := newTraced(t, "CREATE VIRTUAL TABLE f USING fts5(a"+test.options+");"+test.setup)
			must(0, other.Exec(test.script))
			if got := h.take().String(); got != test.want {
				t.Errorf("took %q, want %q", got, test.want)
			}
		})
	}
}

func TestRandomTracedCommits(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		w := newWorkload(seed)
		log := []string{w.setup()}
		h, other := newTraced(t, log[0])
		before := must(h.contents())
		for range 20 {
			for range pick(w.Rand, 1, 1, 2, 6) {
				statements := w.transaction()
				for _, sql := range statements {
					log = append(log, sql)
					if err := other.Exec(sql); err != nil && statements[0] == "BEGIN" && (sql == "COMMIT" || !other.InTransaction()) {
						_ = other.Exec("ROLLBACK") // the error may have done that
						break
					}
				}
			}
			got, after := h.take(), must(h.contents())
			err := checkRows(before, after, got.documents)
			if got.unknown && (w.unruly || w.secure || w.content == deletable || w.content == deletableAndStore) {
				err = nil
			} else if got.unknown || got.byName {
				err = errors.New("the rows were given up")
			}
			if err != nil {
				t.Fatalf("%s;\n%v\nrows: %v", strings.Join(log, ";\n"), err, got)
			}
			before, log = after, append(log, "-- taken")
		}
	})
}
