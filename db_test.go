package freshet_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/freshet/freshet"
)

const tracker = `
	CREATE TABLE issue (id INTEGER PRIMARY KEY, title TEXT, open INTEGER DEFAULT 1, due TEXT);
	CREATE TABLE comment (id INTEGER PRIMARY KEY, issue_id INTEGER, body TEXT);
	CREATE INDEX comment_issue ON comment (issue_id);
	INSERT INTO issue (id, title) VALUES (1, 'a'), (2, 'b');`

// fixture is an issue tracker in a file. When the test ends, no operator may have failed.
type fixture struct {
	*freshet.DB
	t    *testing.T
	ctx  context.Context // its deadline turns a hang into a failure
	path string
}

func newFixture(t *testing.T) *fixture { return newFixtureWith(t, freshet.Options{}) }

func newFixtureWith(t *testing.T, opts freshet.Options) *fixture {
	t.Helper()
	opts.Synchronous = freshet.SyncOff
	f := openFixture(t, filepath.Join(t.TempDir(), "test.db"), opts)
	f.exec(tracker)
	return f
}

func openFixture(t *testing.T, path string, opts freshet.Options) *fixture {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	t.Cleanup(cancel)
	db, err := freshet.Open(ctx, path, opts)
	must(t, err)
	t.Cleanup(func() {
		if n := db.EngineStats().Rebuilds; n != 0 {
			t.Errorf("%d views were rebuilt after their operators failed", n)
		}
		must(t, db.Close())
	})
	return &fixture{db, t, ctx, path}
}

func (f *fixture) exec(statements string, args ...any) {
	f.t.Helper()
	execute(f.t, f.SQL(), statements, args...)
}

func (f *fixture) wantMode(mode freshet.Mode, query string) {
	f.t.Helper()
	plan, err := f.Explain(f.ctx, query)
	if must(f.t, err); plan.Mode != mode {
		f.t.Fatalf("want %s, got %s", mode, plan)
	}
}

func (f *fixture) subscribe(mode freshet.Mode, query string, args ...any) *freshet.Subscription {
	f.t.Helper()
	f.wantMode(mode, query)
	sub, err := f.Subscribe(f.ctx, query, args...)
	must(f.t, err)
	f.t.Cleanup(sub.Close)
	return sub
}

func (f *fixture) latest(sub *freshet.Subscription) freshet.Result {
	f.t.Helper()
	result, err := sub.Latest(f.ctx)
	must(f.t, err)
	return result
}

// plain opens a file with the ordinary driver, as another program would.
func plain(t *testing.T, path string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(5000)&_pragma=synchronous(OFF)")
	must(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func execute(t *testing.T, db interface {
	Exec(string, ...any) (sql.Result, error)
}, statements string, args ...any) {
	t.Helper()
	_, err := db.Exec(statements, args...)
	must(t, err)
}

func wantAnswer(t *testing.T, db *sql.DB, query, want string) {
	t.Helper()
	var got string
	if must(t, db.QueryRow(query).Scan(&got)); got != want {
		t.Errorf("%s gives %s, want %s", query, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func wantMessage(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestOpenErrors(t *testing.T) {
	dir := t.TempDir()
	missing, notes, locked := filepath.Join(dir, "missing.db"), filepath.Join(dir, "notes.txt"), filepath.Join(dir, "locked.db")
	text := bytes.Repeat([]byte("These are somebody's notes.\n"), 50)
	must(t, os.WriteFile(notes, text, 0o600))
	execute(t, plain(t, locked), `CREATE TABLE t (x); BEGIN EXCLUSIVE`)

	for _, test := range []struct {
		name, path string
		opts       freshet.Options
		is         error
		message    string
	}{
		{"missing file", missing, freshet.Options{ReadOnly: true}, fs.ErrNotExist, missing},
		{"missing directory", filepath.Join(dir, "no", "x.db"), freshet.Options{}, fs.ErrNotExist, "directory " + filepath.Join(dir, "no")},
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
			if wantMessage(t, err, test.message); test.is != nil {
				wantIs(t, err, test.is)
			}
		})
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := freshet.Open(ctx, missing, freshet.Options{})
	wantIs(t, err, context.Canceled)

	_, err = os.Stat(missing)
	wantIs(t, err, fs.ErrNotExist)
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
			f := openFixture(t, name, freshet.Options{Synchronous: freshet.SyncOff})
			_, err := os.Stat(name)
			must(t, err)
			t.Chdir(t.TempDir())
			f.exec(tracker)
			wantJSON(t, f.latest(f.subscribe(freshet.Incremental, titles)), `[{"title":"a"},{"title":"b"}]`)
		})
	}
}

func TestPragmas(t *testing.T) {
	for want, opts := range map[string]freshet.Options{"2": {}, "1": {Synchronous: freshet.SyncNormal}, "0": {Synchronous: freshet.SyncOff}} {
		f := openFixture(t, filepath.Join(t.TempDir(), "test.db"), opts)
		wantAnswer(t, f.SQL(), `PRAGMA synchronous`, want)
		wantAnswer(t, f.SQL(), `PRAGMA journal_mode`, "wal")
		wantAnswer(t, f.SQL(), `PRAGMA foreign_keys`, "1")
	}
}

func TestFileStaysOrdinary(t *testing.T) {
	f := newFixture(t)
	sub := f.subscribe(freshet.Incremental, titles)
	f.exec(`INSERT INTO issue (title) VALUES ('c')`)
	f.latest(sub)
	check := func() {
		db := plain(t, f.path)
		wantAnswer(t, db, `SELECT group_concat(title) FROM issue`, "a,b,c")
		wantAnswer(t, db, `SELECT group_concat(name ORDER BY name) FROM sqlite_schema`, "comment,comment_issue,issue")
		wantAnswer(t, db, `PRAGMA integrity_check`, "ok")
		must(t, db.Close())
	}
	check()
	must(t, f.Close())
	check()
}

func TestReadOnlyFollowsAndChangesNothing(t *testing.T) {
	for _, journal := range []string{"delete", "wal"} {
		t.Run(journal, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "test.db")
			other := plain(t, path)
			execute(t, other, `PRAGMA journal_mode = `+journal+`;`+tracker)
			f := openFixture(t, path, freshet.Options{ReadOnly: true})
			updates := pull(t, f.subscribe(freshet.Incremental, titles).Updates(f.ctx))
			wantJSON(t, updates.value(), `[{"title":"a"},{"title":"b"}]`)
			execute(t, other, `DELETE FROM issue WHERE id = 1`)
			wantJSON(t, updates.value(), `[{"title":"b"}]`)

			_, err := f.SQL().Exec(`DELETE FROM issue`)
			wantMessage(t, err, "readonly")
			must(t, f.Close())
			wantAnswer(t, other, `PRAGMA journal_mode`, journal)
			wantAnswer(t, other, `SELECT count(*) FROM issue`, "1")
		})
	}
}

func TestMemoryDatabasesAreApart(t *testing.T) {
	a, b := openFixture(t, ":memory:", freshet.Options{}), openFixture(t, ":memory:", freshet.Options{})
	a.exec(tracker)
	b.exec(tracker)
	sub := a.subscribe(freshet.Incremental, titles)
	a.exec(`DELETE FROM issue WHERE id = 1`)
	b.exec(`DELETE FROM issue WHERE id = 2`)
	wantJSON(t, a.latest(sub), `[{"title":"b"}]`)
}

func TestClose(t *testing.T) {
	f := newFixture(t)
	sub := f.subscribe(freshet.Incremental, titles)
	kept := f.latest(sub)
	tx, err := f.SQL().Begin()
	must(t, err)
	execute(t, tx, `DELETE FROM issue`)
	must(t, f.Close())
	must(t, f.Close())

	if tx.Commit() == nil {
		t.Error("a transaction committed after Close")
	}
	wantAnswer(t, plain(t, f.path), `SELECT count(*) FROM issue`, "2")
	wantJSON(t, kept, `[{"title":"a"},{"title":"b"}]`)
	_, err = sub.Latest(f.ctx)
	wantIs(t, err, freshet.ErrClosed)
	_, err = f.Subscribe(f.ctx, titles)
	wantIs(t, err, freshet.ErrClosed)
	_, err = f.Explain(f.ctx, titles)
	wantIs(t, err, freshet.ErrClosed)
	_, err = f.SQL().Exec(`DELETE FROM issue`)
	wantMessage(t, err, "closed")
}

// goroutines returns the stack of each goroutine, by its number.
func goroutines() map[string]string {
	buf := make([]byte, 1<<20)
	stacks := map[string]string{}
	for stack := range strings.SplitSeq(string(buf[:runtime.Stack(buf, true)]), "\n\n") {
		stacks[strings.Fields(stack)[1]] = stack
	}
	return stacks
}

// await polls for what no call can wait for.
func (f *fixture) await(done func() bool) bool {
	for ; !done(); runtime.Gosched() {
		if f.ctx.Err() != nil {
			return false
		}
	}
	return true
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	before := goroutines()
	f := newFixture(t)
	incremental, rerun := f.subscribe(freshet.Incremental, titles), f.subscribe(freshet.Recompute, rerunTitles)
	f.exec(`DELETE FROM issue WHERE id = 1`)
	f.latest(incremental)
	f.latest(rerun)
	must(t, f.Close())

	// database/sql does not wait for its own goroutine, and any other takes a moment to exit after it says that it is done.
	var left string
	if !f.await(func() bool {
		left = ""
		for id, stack := range goroutines() {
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
	_, err := newFixture(t).SQL().Exec("UPDATE sqlite_dbpage SET data = data")
	wantMessage(t, err, "no such table: sqlite_dbpage")
}

func TestAContextEndsAWaitUnderPragmaBusyTimeout(t *testing.T) {
	f := newFixture(t)
	execute(t, plain(t, f.path), "BEGIN IMMEDIATE")
	ctx, cancel := context.WithTimeout(f.ctx, 50*time.Millisecond)
	defer cancel()
	_, err := f.SQL().ExecContext(ctx, "PRAGMA busy_timeout = 2000000000; DELETE FROM issue")
	wantIs(t, err, context.DeadlineExceeded)
}
