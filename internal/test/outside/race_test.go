package outside_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

var (
	commits   = flag.Int64("commits", 12_000, "how many commits the writers make in all")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first database")
)

// A database lasts for about this many commits.
const commitsEach = 3000

const raced = `CREATE TABLE log (id INTEGER PRIMARY KEY AUTOINCREMENT, k, v);
	CREATE TABLE a (k INTEGER PRIMARY KEY, v, twice AS (k * 2));
	CREATE TABLE b (v, k PRIMARY KEY) WITHOUT ROWID;
	CREATE TABLE c (k UNIQUE, v, r REAL DEFAULT 1); CREATE INDEX c_v ON c (v);
	CREATE VIRTUAL TABLE words USING fts5(k, v);`

// racedQueries each end in a LIMIT.
var racedQueries = []string{
	`SELECT k, length(v), substr(v, -8), twice FROM a ORDER BY k LIMIT 1000`,
	`SELECT k, length(v), substr(v, -8) FROM b ORDER BY k LIMIT 1000`,
	`SELECT rowid, k, length(v), substr(v, -8), r FROM c ORDER BY k LIMIT 1000`,
	`SELECT a.k, length(b.v), (SELECT count(*) FROM c WHERE c.k = a.k) FROM a JOIN b ON b.k = a.k + 0 ORDER BY a.k DESC LIMIT 10`,
	`SELECT k % 7, count(*), sum(length(v)) FROM c GROUP BY 1 ORDER BY 1 LIMIT 1000`,
	`SELECT rowid, k FROM words('w1 OR w2') ORDER BY rowid LIMIT 1000`,
}

// The writers are the sqlite3 command, which is the C library, in processes of their own. The seed decides what they write, and the
// system when.
func TestRaceWithOtherProcesses(t *testing.T) {
	shell, err := exec.LookPath("sqlite3")
	if err != nil && os.Getenv("FRESHET_TEST_SQLITE3") == "" {
		t.Skip("needs the sqlite3 command")
	}
	fixture.Must(t, err)
	var total tally
	for seed := *firstSeed; total.commits < *commits && !t.Failed(); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { race(t, shell, seed, &total) })
	}
	if t.Logf("%+v", total); total.untraced > total.commits*9/10 {
		t.Error("hardly any commit was followed by row")
	}
}

type tally struct{ commits, untraced, comparisons, kills int64 }

func race(t *testing.T, shell string, seed uint64, total *tally) {
	r, path := rand.New(rand.NewPCG(seed, 0)), filepath.Join(t.TempDir(), "app.db")
	pageSize := 512 << []int{0, 0, 1, 2, 3, 3, 3, 4, 5, 6, 7}[r.IntN(11)]
	setup := fmt.Sprintf(`PRAGMA page_size = %d; PRAGMA auto_vacuum = %d; PRAGMA journal_mode = WAL;`, pageSize, r.IntN(3))
	fixture.Must(t, exec.CommandContext(t.Context(), shell, path, setup+raced).Run())
	readOnly := r.IntN(3) == 0
	f := fixture.Open(t, path, freshet.Options{ReadOnly: readOnly, Synchronous: freshet.SyncOff})
	compare := pairWithReruns(f)

	ctx, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	kills := make([]int64, 1+r.IntN(3))
	for i := range kills {
		w := writer{Rand: rand.New(rand.NewPCG(seed, uint64(i+1))), pageSize: pageSize, rarity: []int{30, 300, 3000}[r.IntN(3)]}
		w.burst = []int{2, 5, 1000}[r.IntN(3)]
		writers.Go(func() {
			for ; ctx.Err() == nil; kills[i]++ {
				w.runUntilKilled(ctx, t, shell, path)
			}
		})
	}
	defer writers.Wait()
	defer stop()
	own := writer{Rand: r, pageSize: pageSize}
	for ; f.Stats().ForeignCommits < commitsEach && !t.Failed(); total.comparisons++ {
		time.Sleep(time.Duration(r.ExpFloat64() * float64(2*time.Millisecond)))
		if !readOnly && r.IntN(10) == 0 {
			_, _ = f.SQL().Exec(own.write()) // it may be locked out
		}
		compare()
	}
	stop()
	writers.Wait()
	compare()
	fixture.WantAnswer(t, fixture.Plain(t, path), `PRAGMA quick_check`, "ok")
	stats := f.Stats()
	total.commits, total.untraced = total.commits+stats.ForeignCommits, total.untraced+stats.UntracedCommits
	for _, n := range kills {
		total.kills += n
	}
}

// pairWithReruns subscribes to each query, and to a twin that SQLite reruns after every commit, whatever that seems to have
// changed. A group reads both at one version.
func pairWithReruns(f *fixture.Fixture) (compare func()) {
	group := f.Group()
	var pairs [][2]*freshet.Subscription
	for _, query := range racedQueries {
		start, limit, _ := strings.Cut(query, " LIMIT ")
		twin := start + " LIMIT (SELECT " + limit + " + 0 * count(*) FROM sqlite_sequence)"
		f.WantMode(freshet.Incremental, query)
		f.WantMode(freshet.Recompute, twin)
		pairs = append(pairs, [2]*freshet.Subscription{f.Join(group, query), f.Join(group, twin)})
	}
	shown := map[*freshet.Subscription]string{}
	return func() {
		updates, err := group.Poll(f.Ctx)
		fixture.Must(f.T, err)
		for _, u := range updates {
			fixture.Must(f.T, u.Err)
			shown[u.Subscription] = fixture.Shown(u.Result)
		}
		for i, pair := range pairs {
			if got, want := shown[pair[0]], shown[pair[1]]; got != want {
				f.T.Fatalf("%s\n got %.2000s\nwant %.2000s", racedQueries[i], got, want)
			}
		}
	}
}

type writer struct {
	*rand.Rand
	pageSize int
	burst    int // statements between two pauses
	rarity   int // one statement in this many is a checkpoint, a VACUUM or a migration
}

// runUntilKilled feeds a process some statements, and kills it while it is at them.
func (w writer) runUntilKilled(ctx context.Context, t *testing.T, shell, path string) {
	cmd := exec.CommandContext(ctx, shell, "-init", os.DevNull, path)
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		if ctx.Err() == nil {
			t.Error(err)
		}
		return
	}
	_, err = fmt.Fprintf(input, ".timeout 50\nPRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = %d; PRAGMA cache_size = %d;\n"+
		"PRAGMA secure_delete = %d; PRAGMA journal_size_limit = %d;\n",
		[]int{1000, 1000, 100, 0}[w.IntN(4)], []int{-2000, 10}[w.IntN(2)], w.IntN(2), []int{-1, 0, 1 << 16}[w.IntN(3)])
	for n := 600 + w.IntN(1500); n > 0 && err == nil; n-- {
		if _, err = fmt.Fprintln(input, w.statement()+";"); n > 300 && w.IntN(w.burst) == 0 {
			time.Sleep(time.Millisecond)
		}
	}
	_ = cmd.Process.Kill() // the context may have ended it
	_ = cmd.Wait()
}

func (w writer) statement() string {
	if w.IntN(w.rarity) == 0 {
		return []string{
			"PRAGMA wal_checkpoint(PASSIVE)", "PRAGMA wal_checkpoint(FULL)", "PRAGMA wal_checkpoint(RESTART)",
			"PRAGMA wal_checkpoint(TRUNCATE)", "VACUUM", "PRAGMA incremental_vacuum", "ANALYZE",
			"CREATE INDEX IF NOT EXISTS log_k ON log (k)", "DROP INDEX IF EXISTS log_k", "INSERT INTO words (words) VALUES ('optimize')",
			fmt.Sprintf("BEGIN IMMEDIATE; ALTER TABLE c DROP r; ALTER TABLE c ADD r REAL DEFAULT %d; COMMIT", w.IntN(9)),
		}[w.IntN(11)]
	} else if w.IntN(10) == 0 {
		return "BEGIN IMMEDIATE; " + w.write() + "; " + w.write() + "; " + []string{"COMMIT", "COMMIT", "ROLLBACK"}[w.IntN(3)]
	}
	return w.write()
}

func (w writer) write() string {
	table, key := []string{"a", "a", "b", "b", "c", "c", "log", "words"}[w.IntN(8)], w.IntN(200)
	span, size := 1, []int{0, 10, 10, 60, 60, 200}[w.IntN(6)]
	switch w.IntN(20) {
	case 0:
		span = 60
	case 1:
		size = w.pageSize*(1+w.IntN(3)) - w.IntN(60)
	}
	text := fmt.Sprintf("printf('%%.%dc', '-') || ' w%d w%d'", size, w.IntN(10), w.IntN(10))
	column := "k"
	if table == "words" || table == "log" {
		column = "rowid"
	}
	where := fmt.Sprintf("%s BETWEEN %d AND %d", column, key, key+span-1)
	switch n := w.IntN(10); {
	case n < 2:
		return fmt.Sprintf("DELETE FROM %s WHERE %s", table, where)
	case n < 5: // of the same length
		return fmt.Sprintf("UPDATE %s SET v = substr(v, 1, length(v) - 1) || %d WHERE %s", table, w.IntN(10), where)
	}
	return fmt.Sprintf("WITH RECURSIVE s(i) AS (SELECT %d UNION ALL SELECT i + 1 FROM s LIMIT %d) "+
		"REPLACE INTO %s (%s, v) SELECT i, %s FROM s", key, span, table, column, text)
}
