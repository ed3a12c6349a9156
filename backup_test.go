package freshet_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

const accounts = `CREATE TABLE account (id INTEGER PRIMARY KEY, balance INT, padding);
	WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000) INSERT INTO account SELECT i, 0, zeroblob(2000) FROM n`

func TestABackupIsOneCommitAndStopsNoWriter(t *testing.T) {
	inFileAndMemory(t, freshet.Options{}, func(t *testing.T, f *fixture.Fixture) {
		f.Exec(accounts)
		dir := t.TempDir()
		// It does not wait for a writer either.
		tx, err := f.SQL().Begin()
		fixture.Must(t, err)
		fixture.Execute(t, tx, "UPDATE account SET balance = 1")
		fixture.Must(t, f.Backup(f.Ctx, filepath.Join(dir, "0.db")))
		fixture.Must(t, tx.Rollback())

		var done atomic.Bool
		var writer sync.WaitGroup
		writer.Go(func() {
			for !done.Load() {
				if _, err := f.SQL().Exec("UPDATE account SET balance = balance + iif(id = 1, 1, -1) WHERE id IN (1, 5000)"); err != nil {
					t.Error(err)
				}
			}
		})
		for i := 1; i < 4; i++ {
			fixture.Must(t, f.Backup(f.Ctx, filepath.Join(dir, fmt.Sprint(i, ".db"))))
		}
		done.Store(true)
		writer.Wait()
		files, err := filepath.Glob(filepath.Join(dir, "*"))
		fixture.Must(t, err)
		fixture.WantEqual(t, len(files), 4)
		for _, path := range files {
			fixture.WantJSON(t, fixture.Open(t, path, freshet.Options{}).Query(
				"SELECT count(*), sum(balance), (SELECT * FROM pragma_integrity_check) FROM account"), `[[5000,0,"ok"]]`)
		}
	})
}

func TestAFailedBackupLeavesNothingAndReplacesNothing(t *testing.T) {
	f := fixture.New(t)
	dir := t.TempDir()
	fixture.WantIs(t, f.Backup(f.Ctx, f.Path), fs.ErrExist)
	fixture.WantIs(t, f.Backup(f.Ctx, filepath.Join(dir, "missing", "a.db")), fs.ErrNotExist)
	ctx, cancel := f.Cancellable()
	cancel()
	fixture.WantIs(t, f.Backup(ctx, filepath.Join(dir, "a.db")), context.Canceled)
	left, err := os.ReadDir(dir)
	fixture.Must(t, err)
	fixture.WantEqual(t, len(left), 0)

	fixture.Must(t, os.WriteFile(filepath.Join(dir, "a.db-wal"), []byte("old"), 0o600))
	fixture.WantMessage(t, f.Backup(f.Ctx, filepath.Join(dir, "a.db")), "a.db-wal", "never replaces")
}

func TestOfTwoBackupsToOnePathOneFails(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec(accounts)
	path, failures := filepath.Join(t.TempDir(), "a.db"), make(chan error)
	for range 2 {
		go func() { failures <- f.Backup(f.Ctx, path) }()
	}
	first, second := <-failures, <-failures
	fixture.WantEqual(t, first == nil, second != nil)
	fixture.WantIs(t, errors.Join(first, second), fs.ErrExist)
}
