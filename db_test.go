package freshet_test

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

func TestOpenErrors(t *testing.T) {
	dir := t.TempDir()
	missing, notes, locked := filepath.Join(dir, "missing.db"), filepath.Join(dir, "notes.txt"), filepath.Join(dir, "locked.db")
	text := bytes.Repeat([]byte("These are somebody's notes.\n"), 50)
	fixture.Must(t, os.WriteFile(notes, text, 0o600))
	fixture.Execute(t, fixture.Plain(t, locked), `CREATE TABLE t (x); BEGIN EXCLUSIVE`)

	for _, test := range []struct {
		name, path string
		opts       freshet.Options
		is         error
		message    string
	}{
		{"missing file", missing, freshet.Options{ReadOnly: true}, fs.ErrNotExist, missing},
		{"missing directory", filepath.Join(dir, "no", "x.db"), freshet.Options{},
			fs.ErrNotExist, "directory " + filepath.Join(dir, "no")},
		{"directory", dir, freshet.Options{}, nil, "is a directory"},
		{"not a database", notes, freshet.Options{}, freshet.ErrNotDatabase, notes},
		{"not a database, read-only", notes, freshet.Options{ReadOnly: true}, freshet.ErrNotDatabase, notes},
		{"locked", locked, freshet.Options{BusyTimeout: time.Millisecond}, freshet.ErrLocked, locked},
		{"locked, read-only", locked, freshet.Options{BusyTimeout: time.Millisecond, ReadOnly: true}, freshet.ErrLocked, locked},
		{"empty path", "", freshet.Options{}, nil, "path is empty"},
		{"NUL in the path", missing + "\x00x", freshet.Options{}, nil, missing},
		{"read-only memory", ":memory:", freshet.Options{ReadOnly: true}, nil, "cannot be read-only"},
		{"synchronous", missing, freshet.Options{Synchronous: 9}, nil, "Options.Synchronous is 9"},
		{"busy timeout", missing, freshet.Options{BusyTimeout: -1}, nil, "Options.BusyTimeout"},
		{"delta budget", missing, freshet.Options{DeltaBudget: -1}, nil, "Options.DeltaBudget"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := freshet.Open(t.Context(), test.path, test.opts)
			if fixture.WantMessage(t, err, test.message); test.is != nil {
				fixture.WantIs(t, err, test.is)
			}
		})
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := freshet.Open(ctx, missing, freshet.Options{})
	fixture.WantIs(t, err, context.Canceled)

	_, err = os.Stat(missing)
	fixture.WantIs(t, err, fs.ErrNotExist)
	if after, _ := os.ReadFile(notes); !bytes.Equal(after, text) {
		t.Error("a file that is not a database was changed")
	}
}

func TestPathIsAFileName(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("most of these names are illegal")
	}
	for _, name := range []string{"with space.db", "données 日本.db", "what?.db", "a#b%20c", "./file:x.db", "it's", "-"} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			f := fixture.Open(t, name, freshet.Options{Synchronous: freshet.SyncOff})
			_, err := os.Stat(name)
			fixture.Must(t, err)
			t.Chdir(t.TempDir())
			f.Exec(fixture.Tracker)
			fixture.WantJSON(t, f.Latest(f.SubscribeAs(freshet.Incremental, fixture.Titles)), `[{"title":"a"},{"title":"b"}]`)
		})
	}
}

func TestPragmas(t *testing.T) {
	for want, opts := range map[string]freshet.Options{
		"2": {}, "1": {Synchronous: freshet.SyncNormal}, "0": {Synchronous: freshet.SyncOff},
	} {
		f := fixture.Open(t, filepath.Join(t.TempDir(), "test.db"), opts)
		fixture.WantAnswer(t, f.SQL(), `PRAGMA synchronous`, want)
		fixture.WantAnswer(t, f.SQL(), `PRAGMA journal_mode`, "wal")
		fixture.WantAnswer(t, f.SQL(), `PRAGMA foreign_keys`, "1")
	}
}

func TestFileStaysOrdinary(t *testing.T) {
	f := fixture.New(t)
	sub := f.SubscribeAs(freshet.Incremental, fixture.Titles)
	f.Exec(`INSERT INTO issue (title) VALUES ('c')`)
	f.Latest(sub)
	check := func() {
		db := fixture.Plain(t, f.Path)
		fixture.WantAnswer(t, db, `SELECT group_concat(title) FROM issue`, "a,b,c")
		fixture.WantAnswer(t, db, `SELECT group_concat(name ORDER BY name) FROM sqlite_schema`, "comment,comment_issue,issue")
		fixture.WantAnswer(t, db, `PRAGMA integrity_check`, "ok")
		fixture.Must(t, db.Close())
	}
	check()
	fixture.Must(t, f.Close())
	check()
}

func TestReadOnlyFollowsAndChangesNothing(t *testing.T) {
	for _, journal := range []string{"delete", "wal"} {
		t.Run(journal, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "test.db")
			other := fixture.Plain(t, path)
			fixture.Execute(t, other, `PRAGMA journal_mode = `+journal+`;`+fixture.Tracker)
			f := fixture.Open(t, path, freshet.Options{ReadOnly: true})
			updates := fixture.Pull(t, f.SubscribeAs(freshet.Incremental, fixture.Titles).Updates(f.Ctx))
			fixture.WantJSON(t, updates.Value(), `[{"title":"a"},{"title":"b"}]`)
			fixture.Execute(t, other, `DELETE FROM issue WHERE id = 1`)
			fixture.WantJSON(t, updates.Value(), `[{"title":"b"}]`)

			_, err := f.SQL().Exec(`DELETE FROM issue`)
			fixture.WantMessage(t, err, "readonly")
			fixture.Must(t, f.Close())
			fixture.WantAnswer(t, other, `PRAGMA journal_mode`, journal)
			fixture.WantAnswer(t, other, `SELECT count(*) FROM issue`, "1")
		})
	}
}

func TestMemoryDatabasesAreApart(t *testing.T) {
	a, b := fixture.Open(t, ":memory:", freshet.Options{}), fixture.Open(t, ":memory:", freshet.Options{})
	a.Exec(fixture.Tracker)
	b.Exec(fixture.Tracker)
	sub := a.SubscribeAs(freshet.Incremental, fixture.Titles)
	a.Exec(`DELETE FROM issue WHERE id = 1`)
	b.Exec(`DELETE FROM issue WHERE id = 2`)
	fixture.WantJSON(t, a.Latest(sub), `[{"title":"b"}]`)
}

func TestClose(t *testing.T) {
	f := fixture.New(t)
	sub := f.SubscribeAs(freshet.Incremental, fixture.Titles)
	kept := f.Latest(sub)
	tx, err := f.SQL().Begin()
	fixture.Must(t, err)
	fixture.Execute(t, tx, `DELETE FROM issue`)
	fixture.Must(t, f.Close())
	fixture.Must(t, f.Close())

	if tx.Commit() == nil {
		t.Error("a transaction committed after Close")
	}
	fixture.WantAnswer(t, fixture.Plain(t, f.Path), `SELECT count(*) FROM issue`, "2")
	fixture.WantJSON(t, kept, `[{"title":"a"},{"title":"b"}]`)
	_, err = sub.Latest(f.Ctx)
	fixture.WantIs(t, err, freshet.ErrClosed)
	_, err = f.Subscribe(f.Ctx, fixture.Titles)
	fixture.WantIs(t, err, freshet.ErrClosed)
	_, err = f.Explain(f.Ctx, fixture.Titles)
	fixture.WantIs(t, err, freshet.ErrClosed)
	_, err = f.SQL().Exec(`DELETE FROM issue`)
	fixture.WantMessage(t, err, "closed")
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	before := fixture.Goroutines()
	f := fixture.New(t)
	incremental, rerun := f.SubscribeAs(freshet.Incremental, fixture.Titles), f.SubscribeAs(freshet.Recompute, rerunTitles)
	f.Exec(`DELETE FROM issue WHERE id = 1`)
	f.Latest(incremental)
	f.Latest(rerun)
	fixture.Must(t, f.Close())

	// database/sql does not wait for its own goroutine, and any other takes a moment to exit after it says that it is done.
	var left string
	if !f.Await(func() bool {
		left = ""
		for id, stack := range fixture.Goroutines() {
			if before[id] == "" {
				left += stack + "\n\n"
			}
		}
		return left == ""
	}) {
		t.Errorf("left running:\n%s", left)
	}
}

func TestNoWriteGetsPastTheHooks(t *testing.T) {
	_, err := fixture.New(t).SQL().Exec("UPDATE sqlite_dbpage SET data = data")
	fixture.WantMessage(t, err, "no such table: sqlite_dbpage")
}

func TestAContextEndsAWaitUnderPragmaBusyTimeout(t *testing.T) {
	f := fixture.New(t)
	fixture.Execute(t, fixture.Plain(t, f.Path), "BEGIN IMMEDIATE")
	ctx, cancel := context.WithTimeout(f.Ctx, 50*time.Millisecond)
	defer cancel()
	_, err := f.SQL().ExecContext(ctx, "PRAGMA busy_timeout = 2000000000; DELETE FROM issue")
	fixture.WantIs(t, err, context.DeadlineExceeded)
}
