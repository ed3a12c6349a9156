package sqlite

import (
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/data/value"
)

func newMemory(t *testing.T) (Config, *Conn) {
	m := NewMemory()
	t.Cleanup(m.Close)
	config := Config{Memory: m, BusyTimeout: time.Minute}
	c := open(t, "", config)
	exec(t, c, "PRAGMA page_size = 512")
	if mode := eval(t, c, "PRAGMA journal_mode = WAL").Bytes(); mode != "wal" {
		t.Fatalf("journal mode %s", mode)
	}
	exec(t, c, "CREATE TABLE t(a)")
	return config, c
}

func TestMemoryKeepsSnapshots(t *testing.T) {
	config, writer := newMemory(t)
	reader := open(t, "", config)
	exec(t, reader, "BEGIN; SELECT * FROM t")
	// More frames than one region of the wal-index describes.
	exec(t, writer, "INSERT INTO t VALUES (randomblob(2200000))")
	if n := eval(t, reader, "SELECT count(*) FROM t").Int(); n != 0 {
		t.Errorf("the snapshot has %d rows", n)
	}
	if err := writer.Checkpoint(Restart); !IsBusy(err) {
		t.Errorf("checkpoint past a snapshot: %v", err)
	}
	exec(t, reader, "COMMIT")
	if n := eval(t, reader, "SELECT length(a) FROM t").Int(); n != 2200000 {
		t.Errorf("read %d bytes", n)
	}
	exec(t, writer, "DELETE FROM t; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
	if size := config.Memory.size(); size > 3*512 {
		t.Errorf("an empty database takes %d bytes", size)
	}
}

func TestMemoriesAreSeparate(t *testing.T) {
	config, first := newMemory(t)
	_, second := newMemory(t)
	exec(t, first, "INSERT INTO t VALUES (1)")
	if n := eval(t, second, "SELECT count(*) FROM t").Int(); n != 0 {
		t.Errorf("%d rows", n)
	}
	config.Memory.Close()
	if _, err := Open("", config); err == nil {
		t.Error("opened a closed database")
	}
}

func TestMemoryReachesRealFilesByName(t *testing.T) {
	_, c := newMemory(t)
	path := filepath.Join(t.TempDir(), "copy.db")
	exec(t, c, "INSERT INTO t VALUES (7)")
	eval(t, c, "VACUUM INTO ?", value.NewText(path))
	if n := eval(t, open(t, path, Config{MustExist: true}), "SELECT a FROM t").Int(); n != 7 {
		t.Errorf("the copy holds %d", n)
	}
}

func TestMemoryConcurrently(t *testing.T) {
	config, c := newMemory(t)
	var group sync.WaitGroup
	for range 4 {
		conn := open(t, "", config)
		group.Go(func() {
			for range 100 {
				if err := conn.Exec("INSERT INTO t VALUES (1), (-1)"); err != nil {
					t.Error(err)
				}
				if sum, err := conn.Eval("SELECT sum(a) FROM t", nil); err != nil || sum.Int() != 0 {
					t.Errorf("sum %d, %v", sum.Int(), err)
				}
			}
		})
	}
	group.Wait()
	if got := eval(t, c, "SELECT count(*) || (SELECT * FROM pragma_integrity_check) FROM t").Bytes(); got != "800ok" {
		t.Error(got)
	}
}

// size returns the bytes in the database and its journals.
func (m *Memory) size() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	var size int64
	for _, f := range m.files {
		size += f.length()
	}
	return size
}
