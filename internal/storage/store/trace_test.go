package store

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

var traceSeeds = flag.Uint64("traced", 40, "how many random databases are traced")

func TestTrace(t *testing.T) {
	const two = simple + "INSERT INTO t VALUES (1, 'a'), (2, 'b');"
	const long = "CREATE TABLE t(a, b); INSERT INTO t VALUES (printf('%.9000c', 'x') || 1, 1);"
	const other = "CREATE TABLE u(a); INSERT INTO u VALUES (1);"
	const added = "CREATE TABLE t(a); INSERT INTO t VALUES (1); ALTER TABLE t ADD "
	for _, test := range []struct{ name, setup, script, want string }{
		{"only the net effect", two, "INSERT INTO t VALUES (3, 'c'); UPDATE t SET x = 'd' WHERE id = 3; DELETE FROM t WHERE id = 1",
			"t: -(1 'a') +(3 'd')"},
		{"replace", two, "REPLACE INTO t VALUES (1, 'b')", "t: -(1 'a') -(2 'b') +(1 'b')"},
		{"delete without where", two, "DELETE FROM t", "t: -(1 'a') -(2 'b')"},
		{"rollback", two, "BEGIN; PRAGMA cache_spill = 1; UPDATE t SET x = zeroblob(90000 + id); ROLLBACK; DELETE FROM t WHERE id = 1",
			"t: -(1 'a')"},
		{"each kind of value", "CREATE TABLE t(a, b, c, d, e, f, g, h, i REAL, j, k)",
			"INSERT INTO t VALUES (0, 1, -129, 8388608, -1 << 40, -1 << 63, 1.5, '', 2, x'00ff', NULL)",
			"t: +(0 1 -129 8388608 -1099511627776 -9223372036854775808 1.50 '' 2.00 x'00ff' _ 1)"},
		{"a negative rowid", simple, "INSERT INTO t VALUES (-1 << 63, 1)", "t: +(-9223372036854775808 1)"},
		{"without rowid", "CREATE TABLE t(a, v AS (a + 1), b REAL, k, s AS (a * 2) STORED, PRIMARY KEY (k DESC, b, k)) WITHOUT ROWID",
			"INSERT INTO t VALUES (1, 2, 'k')", "t: +(1 _ 2.00 'k' 2)"},
		{"a key with a column twice", "CREATE TABLE t(a, k, PRIMARY KEY (k, k COLLATE NOCASE)) WITHOUT ROWID",
			"INSERT INTO t VALUES (1, 'k')", "t: +(1 'k')"},
		{"generated columns", "CREATE TABLE t(v AS (a + 1), a, s AS (a * 2) STORED, z)", "INSERT INTO t VALUES (2, 3)", "t: +(_ 2 4 3 1)"},
		{"an added column", added + "r REAL DEFAULT 3", "DELETE FROM t", "t: -(1 3.00 1)"},
		{"a default of another type", added + "b INT DEFAULT '7'; ALTER TABLE t ADD c TEXT DEFAULT -1.0", "DELETE FROM t",
			"t: -(1 7 '-1.0' 1)"},
		{"a default that is a word", added + `b DEFAULT word; ALTER TABLE t ADD c DEFAULT "q"; ALTER TABLE t ADD d DEFAULT true`,
			"DELETE FROM t", "t: -(1 'word' 'q' 1 1)"},
		{"a default in parentheses", added + "b DEFAULT (CAST('1' AS BLOB) -- one\n)", "DELETE FROM t", "t: -(1 x'31' 1)"},
		{"a default that is not constant", "CREATE TABLE t(a DEFAULT (random()), b DEFAULT CURRENT_TIME)", "INSERT INTO t VALUES (1, 2)",
			"t: +(1 2 1)"},
		{"another table", two + other, "UPDATE u SET a = 2", "u: -(1 1) +(2 1)"},
		{"ddl on another table", two + other, "CREATE INDEX i ON u(a); DELETE FROM t WHERE id = 1", "t: -(1 'a'); u: not kept"},
		{"a checkpoint before", two, "PRAGMA wal_checkpoint(TRUNCATE); DELETE FROM t WHERE id = 1", "t: -(1 'a')"},
		{"a checkpoint of a page whose old image is in the WAL", two, "DELETE FROM t WHERE id = 1; PRAGMA wal_checkpoint", "t: -(1 'a')"},
		{"a checkpoint over the old image", two + other + "PRAGMA wal_checkpoint(TRUNCATE)",
			"DELETE FROM t WHERE id = 1; PRAGMA wal_checkpoint", "t: not kept"},
		{"frames that were erased", two + other, "DELETE FROM t WHERE id = 1; PRAGMA wal_checkpoint(TRUNCATE)", "t: not kept"},
		{"vacuum", two, "VACUUM", ""},
		{"vacuum into", two, "VACUUM INTO ':memory:'", ""},
		{"only an overflow page", long, "UPDATE t SET a = printf('%.9000c', 'x') || 2", "t: -(x1' 1 1) +(x2' 1 1)"},
	} {
		t.Run(test.name, func(t *testing.T) {
			path := tempPath(t)
			h, foreign := newHarness(t, path, Options{}, test.setup), outsider(t, path)
			h.scanAll()
			foreign(test.script)
			if got := strings.ReplaceAll(h.take(), "'"+strings.Repeat("x", 8999), ""); got != test.want {
				t.Errorf("took %.200q, want %q", got, test.want)
			}
			if h.Pending() || h.Queued() != 0 {
				t.Errorf("afterwards Pending is %v and Queued %d", h.Pending(), h.Queued())
			}
		})
	}
}

func (h *harness) scanAll() {
	for more := true; more; {
		more = h.scan(h.Context())
	}
}

func TestPreservedPagesOutliveACheckpoint(t *testing.T) {
	path := tempPath(t)
	h := newHarness(t, path, Options{}, simple+"INSERT INTO t VALUES (1, 'a'); PRAGMA wal_checkpoint(TRUNCATE)")
	foreign := outsider(t, path)
	if h.preserve() != 0 {
		t.Error("it found frames in an empty WAL")
	}
	h.scanAll()
	foreign("UPDATE t SET x = 'b'")
	h.preserve()
	foreign("PRAGMA wal_checkpoint")
	h.expect("t: -(1 'a') +(1 'b')")
	if counts := h.ForeignCommits(); counts != (ForeignCommits{Total: 1}) {
		t.Errorf("%+v", counts)
	}
}

func TestTracedRowsKeepToTheBudgetAndTheWatch(t *testing.T) {
	path := tempPath(t)
	h, foreign := newHarness(t, path, Options{Budget: 2000}, simple+"CREATE TABLE u(a)"), outsider(t, path)
	foreign("INSERT INTO t VALUES (1, zeroblob(3000))")
	h.expect("t: not kept")
	h.watch(map[string]Watch{"t": {Table: h.watched["t"].Table, Columns: change.ColumnsOf(0)}})
	foreign("INSERT INTO t VALUES (2, zeroblob(4000)); INSERT INTO u VALUES (1)")
	h.expect("t: +(2 _)")
	if counts := h.ForeignCommits(); counts != (ForeignCommits{Total: 3, Untraced: 1}) || h.Queued() != 0 {
		t.Errorf("%+v, and %d bytes are charged", counts, h.Queued())
	}
}

func TestUTF16TablesAreNamed(t *testing.T) {
	path := tempPath(t)
	foreign := outsider(t, path)
	foreign("PRAGMA encoding = 'UTF-16le'; " + simple + "CREATE TABLE u(a)")
	h := newHarness(t, path, Options{}, "")
	foreign("INSERT INTO t VALUES (1, 'a')")
	h.expect("t: not kept")
}

// randomWrite changes one of the tables of TestTracedRowsEqualTables.
func randomWrite(r *rand.Rand, pageSize int) string {
	table := []string{"a", "b", "c", "unwatched"}[r.IntN(4)]
	key, span := r.IntN(400), []int{1, 1, 1, 10, 150}[r.IntN(5)]
	size := []int{0, 10, 60, pageSize / 5, pageSize - 40 + r.IntN(60), 3 * pageSize}[r.IntN(6)]
	if span*size > 1<<19 {
		size = 100
	}
	text := fmt.Sprintf("printf('%%.%dc', 'x') || %d", size, r.IntN(10))
	where := fmt.Sprintf("k BETWEEN %d AND %d", key, key+span-1)
	switch r.IntN(20) {
	case 0:
		return "DELETE FROM " + table
	case 1, 2, 3, 4:
		return fmt.Sprintf("DELETE FROM %s WHERE %s", table, where)
	case 5, 6:
		return fmt.Sprintf("UPDATE %s SET v = %s WHERE %s", table, text, where)
	case 7, 8, 9: // in place
		return fmt.Sprintf("UPDATE %s SET v = substr(v, 1, length(v) - 1) || %d WHERE %s", table, r.IntN(10), where)
	case 10:
		return fmt.Sprintf("UPDATE OR REPLACE %s SET k = k + %d WHERE %s", table, r.IntN(50), where)
	case 11:
		return fmt.Sprintf("PRAGMA incremental_vacuum(%d)", r.IntN(30))
	}
	return fmt.Sprintf(`WITH RECURSIVE s(i) AS (SELECT %d UNION ALL SELECT i + 1 FROM s LIMIT %d)
		REPLACE INTO %s(k, v) SELECT i, %s FROM s`, key, span, table, text)
}

// Without checkpoints in between every row must be found. With them, whatever is reported must still be right.
func TestTracedRowsEqualTables(t *testing.T) {
	for seed := range *traceSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, path := rand.New(rand.NewPCG(seed, 1)), tempPath(t)
			pageSize, unruly := []int{512, 512, 512, 1024, 2048, 4096, 8192, 16384, 32768, 65536}[seed%10], r.IntN(2) == 0
			foreign := outsider(t, path)
			foreign(fmt.Sprintf(`PRAGMA page_size = %d; PRAGMA auto_vacuum = %d; PRAGMA secure_delete = %d;
				PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;
				CREATE TABLE unwatched(k INTEGER PRIMARY KEY, v); CREATE TABLE a(k INTEGER PRIMARY KEY, v);
				CREATE TABLE b(v, k PRIMARY KEY) WITHOUT ROWID; CREATE TABLE c(k UNIQUE, v); CREATE INDEX i ON c(v)`,
				pageSize, r.IntN(3), r.IntN(2)))
			for range r.IntN(30) {
				foreign(randomWrite(r, pageSize))
			}
			h := newHarness(t, path, Options{ReadOnly: r.IntN(4) == 0}, "")
			delete(h.watched, "unwatched")
			h.watch(h.watched)
			rows := readReplica(h.session.Conn(), h.watched)
			for step := range 60 {
				foreign(fmt.Sprintf("PRAGMA wal_checkpoint(%s)", []string{"NOOP", "NOOP", "PASSIVE", "TRUNCATE"}[r.IntN(4)]))
				for range 1 + r.IntN(4) {
					switch n := r.IntN(20); {
					case n < 3 && !h.opts.ReadOnly:
						h.run(randomWrite(r, pageSize))
					case n == 3 && unruly:
						foreign([]string{"PRAGMA wal_checkpoint", "PRAGMA wal_checkpoint(TRUNCATE)", "VACUUM"}[r.IntN(3)])
					case n == 4:
						h.preserve()
					case n == 5:
						h.scanAll()
					default:
						foreign(randomWrite(r, pageSize))
					}
				}
				rows = h.checkTraced(step, rows, unruly)
			}
		})
	}
}

// checkTraced applies the next snapshot to rows, and compares them with the tables. With mayLose, those may be read again.
func (h *harness) checkTraced(step int, rows replica, mayLose bool) replica {
	snap := must(h.Take(h.Context(), true))
	defer snap.Close()
	h.Free(snap.Bytes)
	conn := must(snap.Conn(h.Context()))
	want := readReplica(conn, h.watched)
	lost := map[string]bool{"unwatched": true}
	for _, commit := range snap.Commits {
		for _, table := range commit.Tables {
			if table.Watch.Table == nil && !lost[table.Name] {
				if !mayLose {
					h.Fatalf("step %d: the rows of %s were lost", step, table.Name)
				}
				lost[table.Name], rows[table.Name] = true, want[table.Name]
			}
		}
	}
	for i := range snap.Commits {
		snap.Commits[i].Tables = slices.DeleteFunc(snap.Commits[i].Tables, func(t TableChanges) bool { return lost[t.Name] })
	}
	if err := cmp.Or(rows.apply(snap), rows.compare(want)); err != nil {
		h.Fatalf("step %d: %.600v", step, err)
	}
	h.rewatch(conn, snap)
	return rows
}

// rewatch describes the watched tables again, since VACUUM may have moved them.
func (h *harness) rewatch(conn *sqlite.Conn, snap *Snapshot) {
	for name, w := range h.watched {
		if table := must(must(snap.Schema.Catalog(conn)).Find(name).Table(conn)); table != w.Table {
			h.watched[name] = Watch{Table: table, Columns: table.Stored}
			h.watch(h.watched)
		}
	}
}

func TestFollowWakesWithNoPoll(t *testing.T) {
	path := tempPath(t)
	h, foreign := newHarness(t, path, Options{}, simple), outsider(t, path)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	woken, ended := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(ended)
		h.Follow(ctx, func() {
			select {
			case woken <- struct{}{}:
			default:
			}
		})
	}()
	defer func() { stop(); <-ended }()
	foreign(insertRow)
	h.expect("t: +(1 _)")
	for i := 2; i < 20; i++ {
		foreign(insertRow)
		select {
		case <-woken:
		case <-ctx.Done():
			t.Fatal("a commit woke nobody")
		}
		h.expect(fmt.Sprintf("t: +(%d _)", i))
	}
}

// Each pin lasts until the next Take, which leaves the writer's checkpoints no moment of their own.
func TestABusyWritersWALStartsOver(t *testing.T) {
	path := tempPath(t)
	h, foreign := newHarness(t, path, Options{}, simple), outsider(t, path)
	var stop atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for !stop.Load() {
			foreign(insertRow)
		}
	})
	defer writer.Wait()
	defer stop.Store(true)
	for salts := map[uint32]bool{}; len(salts) < 4; {
		snap := must(h.Take(t.Context(), false))
		time.Sleep(time.Millisecond)
		wal := h.walLength()
		salts[wal.Salt] = true
		h.Free(snap.Bytes)
		if snap.Close(); wal.Frames > 30*passiveFrames {
			t.Fatalf("the WAL reached %d frames", wal.Frames)
		}
	}
}

func TestManyRowsInSeveralCommitsAreGivenUp(t *testing.T) {
	const many = `WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s LIMIT 30000) INSERT INTO t SELECT NULL, NULL FROM s;`
	path := tempPath(t)
	h, foreign := newHarness(t, path, Options{}, simple), outsider(t, path)
	foreign(many)
	if rows := strings.Count(h.take(), "+"); rows != 30000 {
		t.Errorf("one commit gave %d rows", rows)
	}
	foreign(many + insertRow)
	h.expect("t: not kept")
	foreign(insertRow)
	h.expect("t: +(60002 _)")
}
