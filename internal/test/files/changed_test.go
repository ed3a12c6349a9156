package files_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/test/fixture"
)

const inWAL = `PRAGMA journal_mode = WAL;`

// look does at once what a DB does every few milliseconds.
func look(f *fixture.Fixture) { engine.Of(f.DB).Store().CheckFile() }

// awaitSample leaves the file still for long enough that a DB notes its contents.
func awaitSample(f *fixture.Fixture) {
	look(f)
	time.Sleep(150 * time.Millisecond)
	look(f)
}

// wantEnded checks that a subscription, a new query and a write all fail for one reason.
func wantEnded(f *fixture.Fixture, updates fixture.Puller[freshet.Result], reason string) {
	f.T.Helper()
	fixture.WantMessage(f.T, updates.LastFailure(), reason)
	_, err := f.Read(f.Ctx, `SELECT count(*) FROM comment`)
	fixture.WantMessage(f.T, err, reason)
	_, err = f.SQL().Exec(`DELETE FROM issue`)
	fixture.WantMessage(f.T, err, reason)
}

func watchTitles(f *fixture.Fixture) fixture.Puller[freshet.Result] {
	updates := fixture.Pull(f.T, f.SubscribeAs(freshet.Incremental, fixture.Titles).Updates(f.Ctx))
	updates.Value()
	look(f)
	return updates
}

// overwrite is copyOver with no moment at which the file is short, and with a time that no clock is too coarse to show.
func overwrite(t *testing.T, from, to string) {
	t.Helper()
	file, err := os.OpenFile(to, os.O_WRONLY, 0)
	fixture.Must(t, err)
	_, err = file.Write(contentsOf(t, from))
	fixture.Must(t, err)
	fixture.Must(t, file.Close())
	fixture.Must(t, os.Chtimes(to, time.Now(), time.Now().Add(time.Hour)))
}

func TestVacuumRenumbersRowsUnderLiveQueries(t *testing.T) {
	const notes = `PRAGMA auto_vacuum = FULL; CREATE TABLE first (x);
		CREATE TABLE note (body); INSERT INTO note VALUES ('a'), ('b'), ('c'), ('d');`
	inEachAccess(t, func(t *testing.T, opts freshet.Options) {
		for _, own := range []bool{false, true} {
			if own && opts.ReadOnly {
				continue
			}
			f := follow(fixture.Open(t, makeFile(t, notes), opts), freshet.Incremental,
				`SELECT rowid, body FROM note ORDER BY 1`, `SELECT body FROM note ORDER BY body LIMIT 2`)
			writer, vacuumer, ordinary := f.SQL(), f.SQL(), []freshet.Reason{}
			if !own {
				vacuumer = fixture.Plain(t, f.Path)
			}
			if opts.ReadOnly {
				writer, ordinary = vacuumer, []freshet.Reason{freshet.ReasonForeign}
			}
			f.after(writer, []string{`DELETE FROM note WHERE body = 'a'`}, ordinary...)
			// With auto_vacuum, a DROP moves another table's root page.
			f.after(vacuumer, []string{`DROP TABLE first`, `PRAGMA page_size = 1024; VACUUM`},
				freshet.ReasonForeign, freshet.ReasonSchema)
			fixture.WantAnswer(t, f.SQL(), `SELECT min(rowid) FROM note`, "1")
			f.after(writer, []string{`UPDATE note SET body = 'z' WHERE rowid = 1`, `DELETE FROM note WHERE rowid = 2`},
				ordinary...)
		}
	})
}

func TestAFileRenamedOverLosesNothingAndSpoilsNothing(t *testing.T) {
	needsUnix(t)
	next := makeFile(t, inWAL+fixture.Tracker+`UPDATE issue SET title = 'new'`)
	f := fixture.Open(t, makeFile(t, fixture.Tracker), freshet.Options{Synchronous: freshet.SyncOff})
	f.Exec(`UPDATE issue SET title = 'old'`)
	updates := watchTitles(f)
	fixture.Must(t, os.Link(f.Path, f.Path+".old"))
	fixture.Must(t, os.Rename(next, f.Path))
	wantEnded(f, updates, "app.db was deleted or replaced while it was open: open it again")
	fixture.Must(t, f.Close())

	fixture.WantJSON(t, fixture.Open(t, f.Path, freshet.Options{}).MustRead(fixture.Titles), `[{"title":"new"},{"title":"new"}]`)
	fixture.WantAnswer(t, fixture.Plain(t, f.Path+".old"), `SELECT group_concat(title) FROM issue`, "old,old")
}

func TestAFileRenamedOverJustBeforeClose(t *testing.T) {
	needsUnix(t)
	next := makeFile(t, fixture.Tracker+`UPDATE issue SET title = 'new'`)
	f := fixture.New(t)
	fixture.Must(t, os.Rename(next, f.Path))
	fixture.Must(t, f.Close())
	fixture.WantAnswer(t, fixture.Plain(t, f.Path), `SELECT group_concat(title) FROM issue`, "new,new")
}

func TestAReaderSaysThatItsFileIsGone(t *testing.T) {
	needsUnix(t)
	for _, journal := range []string{"", inWAL} {
		for _, act := range []func(path string) error{
			os.Remove,
			func(path string) error { return os.Rename(makeFile(t, fixture.Tracker), path) },
		} {
			f := fixture.Open(t, makeFile(t, journal+fixture.Tracker), freshet.Options{ReadOnly: true})
			updates := watchTitles(f)
			fixture.Must(t, act(f.Path))
			wantEnded(f, updates, "app.db was deleted or replaced")
		}
	}
}

func TestADeletedWALIsAnError(t *testing.T) {
	needsUnix(t)
	inEachAccess(t, func(t *testing.T, opts freshet.Options) {
		for _, suffix := range []string{"-wal", "-shm"} {
			f := fixture.Open(t, makeFile(t, inWAL+fixture.Tracker), opts)
			fixture.Must(t, os.Remove(f.Path+suffix))
			look(f)
			_, err := f.Read(f.Ctx, fixture.Titles)
			fixture.WantMessage(t, err, "app.db"+suffix+" is part of the database")
		}
	})
}

func TestAnEmptiedWALIndexIsAnErrorAndLosesNothing(t *testing.T) {
	needsUnix(t)
	f := fixture.New(t)
	fixture.Must(t, os.Truncate(f.Path+"-shm", 0))
	look(f)
	_, err := f.Read(f.Ctx, fixture.Titles)
	fixture.WantMessage(t, err, "test.db-shm is part of the database")
	fixture.Must(t, f.Close())
	fixture.WantAnswer(t, fixture.Plain(t, f.Path), `SELECT count(*) FROM issue`, "2")
}

// Files that one script has made have the same header, so SQLite takes its caches of one to be good for another.
func TestACopyWithTheSameHeaderIsFollowedInARollbackJournal(t *testing.T) {
	const ab, ba = `CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 2)`, `CREATE TABLE t (b, a); INSERT INTO t VALUES (3, 4)`
	f := fixture.Open(t, makeFile(t, ab), freshet.Options{ReadOnly: true})
	updates := fixture.Pull(t, f.SubscribeAs(freshet.Incremental, `SELECT a FROM t`).Updates(f.Ctx))
	fixture.WantJSON(t, updates.Value(), `[{"a":1}]`)
	fixture.WantAnswer(t, f.SQL(), `SELECT a FROM t`, "1")
	overwrite(t, makeFile(t, ba), f.Path)
	fixture.WantJSON(t, updates.Value(), `[{"a":4}]`)
	look(f)
	fixture.WantAnswer(t, f.SQL(), `SELECT a FROM t`, "4")
}

func TestABackupOfTheSameShapeIsAnErrorAndOpensWhole(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can tell that nobody else has the file open")
	}
	for _, crashed := range []bool{false, true} {
		backup := makeFile(t, inWAL+fixture.Tracker+`UPDATE issue SET title = 'old'`)
		path := makeFile(t, inWAL+fixture.Tracker+`UPDATE issue SET title = 'new'`)
		f := fixture.Open(t, path, freshet.Options{})
		if f.Exec(`DELETE FROM comment`); crashed {
			left := filepath.Join(t.TempDir(), "app.db")
			copyOver(t, path, left)
			copyOver(t, path+"-wal", left+"-wal")
			f = fixture.Open(t, left, freshet.Options{})
		}
		f.Exec(`UPDATE issue SET title = 'in the WAL'`)
		updates := watchTitles(f)
		awaitSample(f)
		overwrite(t, backup, f.Path)
		wantEnded(f, updates, "app.db was overwritten while it was open: open it again; the last writes")
		// It is safe from then on, even if the process is killed.
		files, err := filepath.Glob(f.Path + "-*")
		if fixture.Must(t, err); len(files) != 1 || !strings.Contains(files[0], "-wal.") {
			t.Errorf("beside it are %v", files)
		}
		fixture.Must(t, f.Close())
		fixture.WantJSON(t, fixture.Open(t, f.Path, freshet.Options{}).MustRead(fixture.Titles), `[{"title":"old"},{"title":"old"}]`)
	}
}

// Linux reports a change of the modification time alone as a write.
func TestAWriteThatChangesNothingLosesNoCommit(t *testing.T) {
	for _, large := range []bool{false, true} {
		var log bytes.Buffer
		padding := fmt.Sprintf(`CREATE TABLE padding AS SELECT zeroblob(2000000 * %v);`, large)
		f := fixture.Open(t, makeFile(t, inWAL+padding+fixture.Tracker), freshet.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		f.Exec(`UPDATE issue SET title = 'in the WAL'`)
		awaitSample(f)
		fixture.Must(t, os.Chtimes(f.Path, time.Time{}, time.Now().Add(time.Hour)))
		look(f)
		_, err := f.Read(f.Ctx, fixture.Titles)
		fixture.Must(t, f.Close())
		if large && runtime.GOOS == "linux" {
			fixture.WantMessage(t, err, "may have been overwritten")
			fixture.WantEqual(t, strings.Count(log.String(), "may have been overwritten"), 1)
		} else {
			fixture.Must(t, err)
		}
		fixture.WantAnswer(t, fixture.Plain(t, f.Path), `SELECT min(title) FROM issue`, "in the WAL")
	}
}

func TestNoCheckpointFollowsACopy(t *testing.T) {
	backup := makeFile(t, inWAL+bulky+fixture.Tracker)
	synctest.Test(t, func(t *testing.T) { // in which no timer looks at the file
		f := fixture.Open(t, makeFile(t, inWAL+fixture.Tracker), freshet.Options{Synchronous: freshet.SyncOff})
		f.Exec(`UPDATE issue SET title = 'in the WAL'`)
		look(f)
		tx, err := f.SQL().Begin()
		fixture.Must(t, err)
		_, err = tx.Exec(`UPDATE issue SET title = zeroblob(3e6)`)
		fixture.Must(t, err)
		copyOver(t, backup, f.Path)
		if fixture.Must(t, tx.Commit()); !bytes.Equal(contentsOf(t, f.Path), contentsOf(t, backup)) {
			t.Error("the old WAL was written into the copy")
		}
	})
}

func TestACopyOverAFileInWALModeIsAnErrorAndStaysWhole(t *testing.T) {
	inEachAccess(t, func(t *testing.T, opts freshet.Options) {
		backup := makeFile(t, inWAL+bulky+fixture.Tracker)
		f := fixture.Open(t, makeFile(t, inWAL+fixture.Tracker), opts)
		if !opts.ReadOnly {
			f.Exec(`UPDATE issue SET title = 'in the WAL'`)
		}
		updates := watchTitles(f)
		copyOver(t, backup, f.Path)
		wantEnded(f, updates, "app.db was overwritten while it was open")
		if fixture.Must(t, f.Close()); !bytes.Equal(contentsOf(t, f.Path), contentsOf(t, backup)) {
			t.Error("the old WAL was written into the copy")
		}
	})
}

func TestCheckpointsAndTouchesAreNotTakenForACopy(t *testing.T) {
	f := fixture.New(t)
	f.Exec(bulky)
	live, other := follow(f, freshet.Incremental, `SELECT count(*) FROM bulk`), fixture.Plain(t, f.Path)
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-done:
				return
			default:
				look(f)
			}
		}
	}()
	defer func() { close(done); <-stopped }()
	for i := range 60 {
		live.after(f.SQL(), []string{`INSERT INTO bulk VALUES (zeroblob(50000))`})
		checkpoint := []string{`PRAGMA wal_checkpoint(` + []string{"PASSIVE", "RESTART", "TRUNCATE"}[i%3] + `)`}
		if i%2 == 0 {
			live.after(f.SQL(), checkpoint)
		} else {
			live.after(other, checkpoint)
		}
	}
	look(f)
	fixture.Must(t, os.Chtimes(f.Path, time.Now(), time.Now().Add(time.Hour)))
	look(f)
	live.wantCurrent()
	live.after(f.SQL(), []string{`DELETE FROM bulk`})
}
