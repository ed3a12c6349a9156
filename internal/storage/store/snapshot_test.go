package store

import (
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

const insertRow = "INSERT INTO t DEFAULT VALUES"

func TestSnapshotsKeepTheirVersions(t *testing.T) {
	h := newHarness(t, tempPath(t), Options{}, simple)
	var snapshots []*Snapshot
	for i := range 12 {
		snapshots = append(snapshots, h.snapshot(i%2 == 0))
		h.run(insertRow)
	}
	for i, c := range snapshots {
		if n := count(t, c); n != int64(i) || c.Version != snapshots[0].Version+uint64(i) {
			t.Errorf("snapshot %d has %d rows at version %d", i, n, c.Version)
		}
		c.Close()
		if _, err := c.Conn(t.Context()); !errors.Is(err, ErrClosed) {
			t.Errorf("a closed snapshot gave %v", err)
		}
	}
}

func TestUnreadSnapshotTakesNoPin(t *testing.T) {
	h := newHarness(t, Memory, Options{}, simple)
	h.readers.forget()
	h.snapshot(false).Close()
	h.run(insertRow)
	if len(h.readers.idle) != 0 || len(h.lazy) != 0 {
		t.Errorf("%d readers, %d lazy snapshots", len(h.readers.idle), len(h.lazy))
	}
}

func TestOpenTransactionDoesNotBlockTake(t *testing.T) {
	h := newHarness(t, Memory, Options{}, simple)
	h.run("BEGIN; " + insertRow)
	if h.Pending() || count(t, h.snapshot(true)) != 0 {
		t.Error("an uncommitted row shows")
	}
}

func TestReusedReaderIsCurrent(t *testing.T) {
	h := newHarness(t, Memory, Options{}, simple+insertRow)
	c := h.snapshot(true)
	c.Close()
	h.run("ALTER TABLE t ADD COLUMN y")
	c = h.snapshot(true)
	leaked := must(must(c.Conn(t.Context())).Acquire("SELECT * FROM t"))
	if names := leaked.ColumnNames(); len(names) != 3 {
		t.Errorf("columns %q", names)
	}
	must(leaked.Step())
	c.Close()
	h.run(insertRow)
	if n := count(t, h.snapshot(true)); n != 2 {
		t.Errorf("a leaked statement kept the old snapshot: %d rows", n)
	}
}

func TestForeignCommits(t *testing.T) {
	path := tempPath(t)
	h := newHarness(t, path, Options{}, simple)
	foreign := outsider(t, path)

	foreign("PRAGMA wal_checkpoint(TRUNCATE); SELECT * FROM t")
	if h.Pending() {
		t.Error("a checkpoint counts as a commit")
	}

	lazy := h.snapshot(false)
	foreign(insertRow)
	if _, err := lazy.Conn(t.Context()); !errors.Is(err, ErrMoved) {
		t.Errorf("pin after a foreign commit: %v", err)
	}
	if !h.Pending() || h.Version() != lazy.Version {
		t.Errorf("Pending is %v at version %d", h.Pending(), h.Version())
	}
	h.expect("t: +(1 _)")

	pinned := h.snapshot(false)
	foreign(insertRow)
	h.run(insertRow)
	if n := count(t, pinned); n != 1 {
		t.Errorf("after a first foreign commit, a snapshot has %d rows", n)
	}
	h.expect("t: +(2 _); t: +(3 _)")

	// An own commit that writes no page must not stand in for a foreign one.
	h.run("UPDATE t SET x = 1 WHERE 0")
	foreign("CREATE TABLE u(a); " + insertRow)
	h.expect("t: +(4 _)")
	h.run(insertRow)
	h.expect("t: +(5 _)")
}

func TestTakeUnderAStormOfForeignCommits(t *testing.T) {
	path := tempPath(t)
	h := newHarness(t, path, Options{}, simple)
	foreign := outsider(t, path)
	foreign("PRAGMA wal_autocheckpoint = 0")
	const rows = 1000
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range rows {
			foreign(insertRow)
		}
	}()
	seen, version := int64(0), h.Version()
	for seen < rows && !t.Failed() {
		c := must(h.Take(t.Context(), true))
		n, added := count(t, c), 0
		for _, commit := range c.Commits {
			added += len(commit.Tables[0].Changes)
		}
		if n != seen+int64(added) || (n > seen) != (c.Version > version) {
			t.Errorf("from %d rows at version %d to %d at %d, with %d changes", seen, version, n, c.Version, added)
		}
		seen, version = n, c.Version
		c.Close()
	}
	<-done
}

func TestReadOnlyFollowsAnyJournalMode(t *testing.T) {
	path := tempPath(t)
	foreign := outsider(t, path)
	foreign(simple)
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, path, Options{ReadOnly: true}, "")
		if _, _, err := h.Exec(t.Context(), insertRow, sqlite.Args{}); sqlite.PrimaryCode(err) != sqlite.CodeReadOnly {
			t.Errorf("write: %v", err)
		}
		if _, err := os.Stat(path + "-wal"); err == nil {
			t.Error("the journal mode changed")
		}

		start := time.Now()
		foreign("BEGIN EXCLUSIVE; " + insertRow)
		if h.Pending() || time.Since(start) > 0 {
			t.Error("Pending met the lock of an open transaction")
		}
		foreign("COMMIT")
		for !h.Pending() {
			time.Sleep(time.Millisecond)
		}
		if waited := time.Since(start); waited != quietPeriod {
			t.Errorf("one commit was announced after %v", waited)
		}
		h.expect("reset")

		start = time.Now()
		for foreign(insertRow); !h.Pending(); foreign(insertRow) {
			time.Sleep(5 * time.Millisecond)
		}
		if waited := time.Since(start); waited != longestDelay {
			t.Errorf("a run of commits was announced after %v", waited)
		}
		h.expect("reset")

		lazy := h.snapshot(false)
		foreign("DELETE FROM t")
		if _, err := lazy.Conn(t.Context()); !errors.Is(err, ErrMoved) {
			t.Errorf("pin after a commit: %v", err)
		}
		h.expect("reset")

		foreign("PRAGMA journal_mode = WAL")
		h.expect("reset")
		h.expect("")
		foreign(insertRow)
		if !h.Pending() {
			t.Error("a commit in WAL mode was missed")
		}
		h.expect("t: +(1 _)")
	})
}
