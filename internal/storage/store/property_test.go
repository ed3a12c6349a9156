package store

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

var seeds = flag.Int("seeds", 8, "how many random workloads to replay")

const randomSchema = `
CREATE TABLE a(id INTEGER PRIMARY KEY, x UNIQUE, y REAL CHECK (y IS NOT 4));
CREATE TABLE b(id INT REFERENCES a ON DELETE CASCADE ON UPDATE CASCADE, v AS (x || y), x TEXT, y NUMERIC, s REAL AS (y) STORED);
CREATE TABLE c(v AS (y), y REAL, w AS (x), x TEXT UNIQUE, id, PRIMARY KEY (id, y)) WITHOUT ROWID;
CREATE TABLE d(id TEXT PRIMARY KEY, x REFERENCES a(x) ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED);
INSERT INTO d VALUES (1, NULL), (2, NULL), (3, NULL);
ALTER TABLE d ADD COLUMN y REAL DEFAULT 3;
CREATE TRIGGER copy AFTER UPDATE ON a BEGIN INSERT INTO b(id, x, y) VALUES (new.id, new.y, old.x); END;
CREATE TRIGGER prune BEFORE INSERT ON c BEGIN DELETE FROM b WHERE y = new.y; END;
CREATE TRIGGER judge AFTER INSERT ON b BEGIN
	SELECT CASE new.x || new.y WHEN '12' THEN RAISE(FAIL, 'f') WHEN '23' THEN RAISE(ABORT, 'a') WHEN '31' THEN RAISE(IGNORE) END;
END;`

var (
	placeholder = regexp.MustCompile(`<\w+>`)
	grammar     = map[string][]string{
		"<any>": {"<write>", "<write>", "<write>", "<write>", "<savepoint>", "<transaction>"},
		"<write>": {
			"INSERT <or> INTO <t>(id, x, y) VALUES (<n>, <v>, <v>)",
			"INSERT <or> INTO <t>(id, x, y) VALUES (<n>, <v>, <v>), (<n>, <v>, <v>), (<v>, <v>, <v>)",
			"INSERT <or> INTO <t>(id, x, y) SELECT id, y, x FROM <t> LIMIT 3 RETURNING id",
			"INSERT INTO <t>(id, x, y) VALUES (<n>, <v>, <v>) ON CONFLICT DO UPDATE SET <c> = excluded.<c>",
			"UPDATE <or> <t> SET <c> = <v> WHERE <where>",
			"UPDATE <or> <t> SET <c> = <c> + 1, <c> = <c> WHERE <where>",
			"UPDATE <or> <t> SET rowid = <n> WHERE <where>",
			"UPDATE <t> SET y = iif(id = <n>, abs(-9223372036854775808), <v>)",
			"DELETE FROM <t> WHERE <where>",
		},
		"<savepoint>":   {"SAVEPOINT <s>", "SAVEPOINT <s>", "RELEASE <s>", "ROLLBACK TO <s>", "ROLLBACK TO <s>"},
		"<transaction>": {"BEGIN", "BEGIN IMMEDIATE", "COMMIT", "COMMIT", "COMMIT", "ROLLBACK"},
		"<or>":          {"", "", "", "", "OR FAIL", "OR FAIL", "OR IGNORE", "OR REPLACE", "OR REPLACE", "OR ROLLBACK"},
		"<where>":       {"1", "<c> = <v>", "<c> = <v>", "<c> > <n>"},
		"<t>":           {"a", "a", "b", "c", "d"},
		"<c>":           {"id", "x", "y"},
		"<s>":           {"p", "q"},
		"<n>":           {"1", "2", "3", "4", "5"},
		"<v>":           {"<n>", "<n>", "<n>", "<n>.0", "'<n>'", "NULL", "1.5", "'z'", "x'00'"},
	}
)

func generate(r *rand.Rand, template string) string {
	return placeholder.ReplaceAllStringFunc(template, func(symbol string) string {
		return generate(r, grammar[symbol][r.IntN(len(grammar[symbol]))])
	})
}

func TestReplayEqualsTables(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			h := newHarness(t, Memory, Options{}, randomSchema)
			replayed := readReplica(h.session.Conn(), h.watched)
			var history []string
			for range 500 {
				var sql string
				var err error
				if !h.session.Conn().InTransaction() && r.IntN(4) == 0 {
					sql = generate(r, "<write>; SAVEPOINT p; <write>; SAVEPOINT q; <write>; <savepoint>; <write>")
					_, _, err = h.Exec(t.Context(), sql, sqlite.Args{})
				} else {
					sql = generate(r, "<any>")
					err = h.try(sql)
				}
				history = append(history, fmt.Sprintf("%s; -- %v", sql, err))

				c := must(h.Take(t.Context(), false))
				if err = replayed.apply(c); err == nil {
					err = replayed.compare(readReplica(must(c.Conn(t.Context())), h.watched))
				}
				c.Close()
				h.Free(c.Bytes)
				if err != nil {
					t.Fatalf("%v, after:\n%s", err, strings.Join(history[max(0, len(history)-20):], "\n"))
				}
			}
			h.session.Close()
			if h.Queued() != 0 {
				t.Errorf("%d bytes of the budget leaked", h.Queued())
			}
		})
	}
}

func TestPinsEqualReplayUnderConcurrentWriters(t *testing.T) {
	for name, path := range map[string]string{"file": tempPath(t), "memory": Memory} {
		t.Run(name, func(t *testing.T) {
			wake := make(chan struct{}, 1)
			h := newHarness(t, path, Options{OnCommit: func() {
				select {
				case wake <- struct{}{}:
				default:
				}
			}}, randomSchema)
			replayed := readReplica(h.session.Conn(), h.watched)

			var writers, checkers sync.WaitGroup
			for seed := range 3 {
				r := rand.New(rand.NewPCG(uint64(seed), 1))
				session := must(h.NewSession(t.Context()))
				writers.Go(func() {
					defer session.Close()
					for range 100 {
						for _, template := range []string{
							"<write>", "BEGIN IMMEDIATE", "<write>", "<savepoint>", "<write>", "COMMIT", "ROLLBACK",
						} {
							if err := runOn(t.Context(), session, generate(r, template)); sqlite.IsBusy(err) {
								t.Error(err)
							}
						}
						h.Pending()
					}
				})
			}
			done := make(chan struct{})
			go func() { writers.Wait(); close(done) }()

			slots := make(chan struct{}, 3) // snapshots that are open at once
			for i, finished := 0, false; !finished; i++ {
				select {
				case <-wake:
				case <-done:
					finished = true
				}
				slots <- struct{}{}
				c := must(h.Take(t.Context(), i%4 == 0))
				if err := replayed.apply(c); err != nil {
					t.Error(err)
				}
				h.Free(c.Bytes)
				want := replayed.clone()
				checkers.Go(func() {
					defer func() { c.Close(); <-slots }()
					if err := want.compare(readReplica(must(c.Conn(t.Context())), h.watched)); err != nil {
						t.Errorf("version %d: %v", c.Version, err)
					}
				})
			}
			checkers.Wait()
		})
	}
}
