package postgres

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/freshet/freshet"
)

func TestMigrations(t *testing.T) {
	const all = "SELECT * FROM t ORDER BY id"
	steps := []struct {
		sql, query string
		copies     int64
	}{
		{"ALTER TABLE t ADD x int DEFAULT 7", all, 1},
		{"ALTER TABLE t ADD y text; UPDATE t SET y = 'y' || id", all, 1},
		{"ALTER TABLE t DROP x", all, 1},
		{"ALTER TABLE t RENAME y TO z", "SELECT z FROM t ORDER BY id", 1},
		{"ALTER TABLE t ALTER n TYPE text USING n || '0'", "SELECT n FROM t ORDER BY n", 1},
		{"ALTER TABLE t ALTER z TYPE text USING upper(z)", all, 1},
		{"ALTER TABLE t DROP z; ALTER TABLE t ADD z text", all, 1},
		{"ALTER TYPE mood RENAME VALUE 'sad' TO 'glum'", all, 1},
		{"ALTER TABLE t RENAME n TO m; UPDATE t SET m = 'renamed'; ALTER TABLE t RENAME m TO n", all, 1},
		{"ALTER TABLE t ALTER z SET DEFAULT 'z'; ALTER TABLE t ALTER n SET NOT NULL; " +
			"CREATE INDEX i ON t (n); GRANT SELECT ON t TO public", all, 0},
		{"ANALYZE t; DROP INDEX i; ALTER TABLE t REPLICA IDENTITY FULL; UPDATE t SET z = 'full'", all, 0},
		{"CLUSTER t USING t_pkey", all, 0},
		{"CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)", "SELECT * FROM u", 1},
		{"ALTER TABLE u RENAME TO v; INSERT INTO v VALUES (2)", "SELECT * FROM v ORDER BY id", 1},
		{"DROP TABLE v; CREATE TABLE v (id int PRIMARY KEY); INSERT INTO v VALUES (3)", "SELECT * FROM v", 1},
		{"ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, n)", all, 1},
		{"ALTER TABLE t RENAME TO w; ALTER TABLE v RENAME TO t; ALTER TABLE w RENAME TO v",
			"SELECT t.id AS other, v.* FROM t, v ORDER BY v.id", 2},
		{"DROP TABLE v", all, 0},
	}
	for _, when := range []string{"running", "stopped"} {
		t.Run(when, func(t *testing.T) {
			n := newPrimary(t, `CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE t (id int PRIMARY KEY, n int, mood mood);
				INSERT INTO t VALUES (1, 9, 'sad'), (2, 10, NULL);
				CREATE TABLE other (id serial PRIMARY KEY)`).follow(Options{})
			for _, step := range steps {
				if when == "stopped" {
					n.stop()
				}
				n.exec("INSERT INTO other DEFAULT VALUES")
				n.exec("INSERT INTO other DEFAULT VALUES; " + step.sql)
				n.exec("INSERT INTO other DEFAULT VALUES")
				if when == "stopped" {
					n.start()
				}
				n.same(step.query)
				n.same("SELECT * FROM other ORDER BY id")
				if n.copied(step.copies); t.Failed() {
					t.Fatal("after " + step.sql)
				}
			}
			n.stores(tablesSQL, "other", "t")
		})
	}
}

func TestIndexesFollowWithNoCopy(t *testing.T) {
	n := newPrimary(t, "CREATE TABLE t (id int PRIMARY KEY, a int); INSERT INTO t VALUES (1, 1), (2, 1)").follow(Options{})
	const indexes = "SELECT name FROM sqlite_schema WHERE type = 'index'"
	n.exec("DELETE FROM t WHERE id = 2; CREATE UNIQUE INDEX i ON t (a)")
	n.stores(indexes, "t:i")
	n.exec("DROP INDEX i; INSERT INTO t VALUES (2, 1)")
	n.stores(indexes)
	n.same("SELECT * FROM t ORDER BY id")
	n.copied(0)
}

// Money moves between a table that is being altered and one that is not, and a subscriber never sees any missing.
func TestACopiedTableAgreesWithTheOthersAtEveryVersion(t *testing.T) {
	n := newPrimary(t, `CREATE TABLE a (id int PRIMARY KEY, n int); CREATE TABLE b (id int PRIMARY KEY, n int);
		INSERT INTO a SELECT i, 0 FROM generate_series(0, 4999) i; INSERT INTO b VALUES (1, 0)`).follow(Options{})
	type sums struct{ A, B int }
	const transfers = 600
	var writing sync.WaitGroup
	defer writing.Wait()
	writer := n.session()
	writing.Go(func() {
		for i := range transfers {
			if writer(fmt.Sprintf("UPDATE a SET n = n + 1 WHERE id = %d; UPDATE b SET n = n + 1; SELECT pg_sleep(0.002)", i)); i%150 == 20 {
				writer(fmt.Sprintf("ALTER TABLE a ADD c%d int", i))
			}
		}
	})
	for rows, err := range freshet.Watch[sums](withPatience(t), n.db, "SELECT (SELECT sum(n) FROM a) AS a, (SELECT sum(n) FROM b) AS b") {
		check(t, err)
		if got := rows.At(0); got.A != got.B {
			t.Fatalf("saw %+v", got)
		} else if got.A == transfers {
			break
		}
	}
	n.same("SELECT * FROM a ORDER BY id")
	if strings.Contains(n.log.String(), "table=public.b") || strings.Contains(n.log.String(), "does not fit") {
		t.Error("a table was copied for no good reason")
	}
}

func TestANewTableKeepsWhatWasBeingWrittenToIt(t *testing.T) {
	n := newPrimary(t, "CREATE TABLE t (id int PRIMARY KEY)").follow(Options{})
	n.stop()
	n.exec("CREATE TABLE u (id int PRIMARY KEY)")
	writer := n.session()
	writer("BEGIN; INSERT INTO u VALUES (1)") // before it is published
	check(t, n.launch())
	eventually(t, "it was published", func() bool { return len(n.exec("SELECT FROM pg_publication_rel")) == 2 })
	writer("INSERT INTO u VALUES (2); COMMIT")
	n.has("SELECT * FROM u", "1", "2")
}

func TestACopyGivesWayToAMigration(t *testing.T) {
	n := newPrimary(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)").newNode()
	var once sync.Once
	altered := make(chan error, 1)
	n.opts.Progress = func(Progress) {
		once.Do(func() { // the copy has its lock, and gets no further until the migration has waited for that
			go func() {
				_, err := n.server.Query(n.name, "ALTER TABLE t ADD x int DEFAULT 5")
				altered <- err
			}()
			altered <- <-altered
		})
	}
	n.start()
	check(t, <-altered)
	n.logged("gave way")
	n.has("SELECT * FROM t", "1|5")
}
