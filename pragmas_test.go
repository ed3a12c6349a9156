package freshet_test

import (
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/storage/store"
	"github.com/freshet/freshet/internal/test/fixture"
)

// wantOnEachConnection asks four connections of the pool at once.
func wantOnEachConnection(f *fixture.Fixture, pragma, want string) {
	f.T.Helper()
	var held []*sql.Conn
	for i := range 4 {
		conn, err := f.SQL().Conn(f.Ctx)
		fixture.Must(f.T, err)
		held = append(held, conn)
		var got string
		_, err = conn.ExecContext(f.Ctx, "SELECT * FROM sqlite_schema") // until which SQLite reports the file as it last saw it
		fixture.Must(f.T, err)
		if fixture.Must(f.T, conn.QueryRowContext(f.Ctx, "PRAGMA "+pragma).Scan(&got)); got != want {
			f.T.Errorf("connection %d has %s = %s, want %s", i, pragma, got, want)
		}
	}
	for _, conn := range held {
		fixture.Must(f.T, conn.Close())
	}
}

func TestEachConnectionRunsOnConnect(t *testing.T) {
	inFileAndMemory(t, freshet.Options{OnConnect: `PRAGMA journal_mode = WAL; PRAGMA main.page_size = 8192; PRAGMA auto_vacuum(incremental);
		PRAGMA foreign_keys = off; PRAGMA cache_size = -9000; PRAGMA busy_timeout = 123; CREATE TEMP TABLE scratch (x)`,
	}, func(_ *testing.T, f *fixture.Fixture) {
		f.Exec("CREATE TABLE t (x); INSERT INTO scratch VALUES (1)")
		for pragma, want := range map[string]string{
			"page_size": "8192", "auto_vacuum": "2", "foreign_keys": "0", "cache_size": "-9000", "busy_timeout": "123",
		} {
			wantOnEachConnection(f, pragma, want)
		}
		f.WantMaintained(freshet.Incremental, "SELECT x FROM t", "INSERT INTO t VALUES (1)")
	})
	for script, want := range map[string]string{"PRAGMA journal_mode = DELETE": "WAL mode", "PRAGMA": "new connection", "BEGIN": "open"} {
		_, err := freshet.Open(t.Context(), ":memory:", freshet.Options{OnConnect: script})
		fixture.WantMessage(t, err, want)
	}
}

func TestAutoVacuumHoldsForANewFile(t *testing.T) {
	f := fixture.Empty(t)
	wantOnEachConnection(f, "auto_vacuum", "0")
	f.Exec("PRAGMA auto_vacuum = FULL; CREATE TABLE t (x); INSERT INTO t VALUES (zeroblob(100000)); DELETE FROM t")
	wantOnEachConnection(f, "auto_vacuum", "1")
	fixture.WantJSON(t, f.Query("PRAGMA freelist_count"), "[[0]]")
}

func TestAPragmaThatIsSentToThePoolHoldsForEveryConnection(t *testing.T) {
	f := fixture.Empty(t)
	wantOnEachConnection(f, "foreign_keys", "1")
	f.Exec("PRAGMA recursive_triggers = ON; CREATE TABLE p (id INTEGER PRIMARY KEY); CREATE TABLE c (p REFERENCES p)")
	f.Exec("PRAGMA foreign_keys = OFF")
	f.Exec("PRAGMA synchronous = EXTRA")
	wantOnEachConnection(f, "recursive_triggers", "1")
	wantOnEachConnection(f, "foreign_keys", "0")
	wantOnEachConnection(f, "synchronous", "3")
	mutate := func() error {
		_, err := engine.Of(f.DB).Store().Execute(f.Ctx, store.Script{SQL: "INSERT INTO c VALUES (1)"})
		return err
	}
	fixture.Must(t, mutate())
	f.Exec("PRAGMA foreign_keys = ON")
	wantOnEachConnection(f, "foreign_keys", "1")
	fixture.WantMessage(t, mutate(), "FOREIGN KEY")
}

func TestAPragmaForSomeWorkEndsWithIt(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec("PRAGMA foreign_keys=OFF; BEGIN; CREATE TABLE p (id INTEGER PRIMARY KEY); CREATE TABLE c (p REFERENCES p); COMMIT")
	wantOnEachConnection(f, "foreign_keys", "1")

	conn, err := f.SQL().Conn(f.Ctx)
	fixture.Must(t, err)
	for _, statement := range []string{"PRAGMA foreign_keys = OFF", "INSERT INTO c VALUES (1)", "PRAGMA query_only = ON", "SELECT 1"} {
		_, err := conn.ExecContext(f.Ctx, statement)
		fixture.Must(t, err)
		wantOnEachConnection(f, "foreign_keys", "1")
	}
	fixture.Must(t, conn.Close())
	wantOnEachConnection(f, "foreign_keys", "1")
	wantOnEachConnection(f, "query_only", "0")

	tx, err := f.SQL().Begin()
	fixture.Must(t, err)
	fixture.Execute(t, tx, "PRAGMA ignore_check_constraints = ON")
	fixture.Must(t, tx.Rollback())
	wantOnEachConnection(f, "ignore_check_constraints", "0")

	f.Exec("PRAGMA foreign_keys = OFF")
	f.Exec("BEGIN")
	_, err = f.SQL().Exec("DROP TABLE missing")
	fixture.WantMessage(t, err, "no such table")
	wantOnEachConnection(f, "foreign_keys", "1")
}

func TestALoweredGuardNeverReachesThePool(t *testing.T) {
	f := fixture.EmptyWith(t, freshet.Options{OnConnect: "PRAGMA synchronous = FULL; PRAGMA busy_timeout = 900"})
	f.Exec("CREATE TABLE t (x)")
	for _, texts := range [][]string{
		{"PRAGMA foreign_keys = OFF; CREATE TABLE t (x); PRAGMA foreign_keys = ON"},
		{"PRAGMA query_only = ON", "SELECT missing FROM t"},
		{"PRAGMA ignore_check_constraints = ON; PRAGMA synchronous = OFF; INSERT INTO t VALUES (1)"},
		{"PRAGMA busy_timeout = 0", "PRAGMA wal_checkpoint(TRUNCATE)"},
		{"PRAGMA foreign_keys = OFF", "PRAGMA foreign_key_check"},
	} {
		conn, err := f.SQL().Conn(f.Ctx)
		fixture.Must(t, err)
		for _, text := range texts {
			_, _ = conn.ExecContext(f.Ctx, text)
		}
		fixture.Must(t, conn.Close())
		stmt, err := f.SQL().Prepare("PRAGMA foreign_keys = OFF")
		fixture.Must(t, errors.Join(err, stmt.Close()))
		for pragma, want := range map[string]string{
			"foreign_keys": "1", "query_only": "0", "ignore_check_constraints": "0", "synchronous": "2", "busy_timeout": "900",
		} {
			wantOnEachConnection(f, pragma, want)
		}
	}
}

func TestANewConnectionDoesNotWriteForAutoVacuum(t *testing.T) {
	opts := freshet.Options{OnConnect: "PRAGMA auto_vacuum = INCREMENTAL", BusyTimeout: time.Millisecond}
	f := fixture.EmptyWith(t, opts)
	tx, err := f.SQL().Begin()
	fixture.Must(t, err)
	wantOnEachConnection(f, "auto_vacuum", "2")
	fixture.Must(t, tx.Rollback())
	opts.ReadOnly = true
	wantOnEachConnection(fixture.Open(t, f.Path, opts), "auto_vacuum", "2")
}
