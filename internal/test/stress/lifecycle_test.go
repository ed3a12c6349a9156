package stress_test

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

func TestADeletedFileIsAnErrorAndNotAStaleResult(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	f := fixture.Empty(t)
	f.Exec("CREATE TABLE t (x)")
	var last error
	for _, last = range f.SubscribeAs(freshet.Incremental, "SELECT x FROM t").Updates(t.Context()) {
		if last == nil {
			fixture.Must(f.T, os.Remove(f.Path))
		}
	}
	_, write := f.SQL().Exec("INSERT INTO t VALUES (1)")
	for _, err := range []error{last, write} {
		if err == nil || !strings.Contains(err.Error(), "test.db was deleted or replaced") {
			t.Errorf("got %v", err)
		}
	}
}

func TestCloseDuringARerunLeavesOneWholeFile(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec("CREATE TABLE t AS SELECT 1 AS x")
	done := make(chan error)
	go func() {
		_, err := f.Subscribe(context.Background(),
			"WITH RECURSIVE n(i) AS (SELECT x FROM t UNION ALL SELECT i FROM n) SELECT count(*) FROM n"+fixture.RerunQuery)
		done <- err
	}()
	f.AwaitCall("(*Query).Run")
	fixture.Must(f.T, f.Close())
	if files, _ := os.ReadDir(filepath.Dir(f.Path)); len(files) != 1 {
		t.Errorf("Close left %v", files)
	}
	if err := <-done; !errors.Is(err, freshet.ErrClosed) {
		t.Errorf("Subscribe gave %v", err)
	}
}

func TestWriteErrorsHaveCodesAndSpoilNoConnection(t *testing.T) {
	f := fixture.Empty(t)
	f.SQL().SetMaxOpenConns(1)
	f.Exec("CREATE TABLE t (x UNIQUE); INSERT INTO t VALUES (1)")
	code := func(_ sql.Result, err error) int {
		var coded interface{ Code() int }
		if !errors.As(err, &coded) {
			t.Fatalf("%v has no code", err)
		}
		return coded.Code()
	}

	conn, err := f.SQL().Conn(t.Context())
	fixture.Must(f.T, err)
	const constraintUnique, readOnly = 2067, 8
	_, err = conn.ExecContext(t.Context(), "BEGIN")
	fixture.Must(f.T, err)
	if got := code(conn.ExecContext(t.Context(), "INSERT OR ROLLBACK INTO t VALUES (1)")); got != constraintUnique {
		t.Errorf("a duplicate gave code %d", got)
	}
	fixture.Must(f.T, conn.Close())

	tx, err := f.SQL().BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})
	fixture.Must(f.T, err)
	if got := code(tx.Exec("INSERT INTO t VALUES (2)")); got != readOnly {
		t.Errorf("a write in a read-only transaction gave code %d", got)
	}
	fixture.Must(f.T, tx.Commit())
	f.Exec("BEGIN; INSERT INTO t VALUES (2); COMMIT")
}

func TestAQueryThatTakesTooLongFailsAloneAndRecovers(t *testing.T) {
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		t.Parallel()
		m := fixture.NewTeam(t, s, 100, freshet.Options{QueryTimeout: time.Second / 2})
		g := m.Group()
		slow, quick := m.Join(g, fixture.Laps, 1), m.Join(g, fixture.OwnTasks, 1)
		m.Commit(fixture.EditRow("person", 1, "for ever"), fixture.RemoveRow("task", 11))
		_, err := slow.Latest(m.Ctx)
		fixture.WantIs(t, err, freshet.ErrQueryTimeout)
		m.WantExact(m.Latest(quick), fixture.OwnTasks, 1)
		m.Commit(fixture.EditRow("person", 1, "brief"))
		m.WantExact(m.Latest(slow), fixture.Laps, 1)

		// Its operators are too slow, in a part that its views would share.
		_, err = m.Subscribe(m.Ctx, `SELECT n + ?
			FROM (SELECT count(*) AS n FROM task a, task b, task c, task d WHERE a.id + b.id > c.id + d.id)`, 1)
		if fixture.WantIs(t, err, freshet.ErrQueryTimeout); m.Stats().Rebuilds[freshet.ReasonFailure] > 0 {
			t.Errorf("got %+v", m.Stats())
		}
	})
}
