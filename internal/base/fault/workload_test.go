package fault_test

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/test/fixture"
)

const schema = `PRAGMA page_size = 512;
	CREATE TABLE done (stage INTEGER PRIMARY KEY);
	CREATE TABLE issue (id INTEGER PRIMARY KEY, owner INTEGER, title TEXT); CREATE INDEX by_owner ON issue (owner);
	CREATE TABLE comment (id INTEGER PRIMARY KEY, issue INTEGER, body TEXT); CREATE INDEX by_issue ON comment (issue);
	WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 12) INSERT INTO issue SELECT i, i % 3, printf('%60d', i) FROM n;
	INSERT INTO comment SELECT id, id / 2, title FROM issue`

var queries = []struct {
	mode freshet.Mode
	sql  string
}{
	{freshet.Incremental, "SELECT id, title FROM issue ORDER BY id DESC LIMIT 2"},
	{freshet.Incremental, "SELECT i.id, c.id FROM issue i LEFT JOIN comment c ON c.issue = i.id WHERE i.owner = 1 ORDER BY 1, 2"},
	{freshet.Incremental, "SELECT id, (SELECT count(*) FROM comment WHERE issue = i.id) FROM issue i ORDER BY id LIMIT 3"},
	{freshet.Incremental, "SELECT id FROM issue i WHERE owner = 2 AND NOT EXISTS (SELECT 1 FROM comment WHERE issue = i.id) ORDER BY id"},
	// with a shared part
	{freshet.Incremental, "SELECT * FROM (SELECT owner, count(*) AS n FROM issue GROUP BY owner) WHERE n > :least ORDER BY owner"},
	{freshet.Partial, "SELECT id, count(*) OVER (PARTITION BY owner ORDER BY id" + fixture.RerunFrame +
		") FROM issue WHERE id > 8 ORDER BY id"},
	{freshet.Recompute, "SELECT count(*) FROM comment" + fixture.RerunQuery},
}

// Each is one transaction.
var writes = [][]string{
	{"INSERT INTO issue VALUES (13, 1, 'new')", "INSERT INTO comment VALUES (13, 13, 'first'), (14, 8, 'second')"},
	{"DELETE FROM issue WHERE id IN (1, 2, 12, 13)"},
	{
		"UPDATE issue SET owner = 1 WHERE id = 3", "SAVEPOINT s", "DELETE FROM comment", "ROLLBACK TO s",
		"UPDATE comment SET issue = 4 WHERE id = 1",
	},
	{"ALTER TABLE comment ADD seen", "DELETE FROM comment WHERE issue = 5"},
	{"UPDATE issue SET owner = (owner + 1) % 3"},
}

func argsOf(query string) []any {
	if strings.Contains(query, ":least") {
		return []any{sql.Named("least", 3)}
	}
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, holds func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if err := holds(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Error(err)
			return
		}
	}
}

// plain opens a file past the faults.
func plain(t *testing.T, path string) *sql.DB {
	db, err := sql.Open("sqlite", path+"?_pragma=synchronous(OFF)&_pragma=busy_timeout(60000)&vfs="+disk.realName)
	check(t, err)
	db.SetMaxOpenConns(1)
	return db
}

func answer(t *testing.T, db *sql.DB, query string) string {
	rows, err := db.Query(query, argsOf(query)...)
	check(t, err)
	defer rows.Close()
	columns, _ := rows.Columns()
	var all [][]any
	for rows.Next() {
		row, cells := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			cells[i] = &row[i]
		}
		check(t, rows.Scan(cells...))
		all = append(all, row)
	}
	check(t, rows.Err())
	return fmt.Sprint(all)
}

const contentsSQL = "SELECT id, owner, title FROM issue UNION ALL SELECT id, issue, body FROM comment"

type workload struct {
	path     string
	template []byte
	models   map[uint][]string // by the writes that took effect: each query's answer, and then all the contents
}

func newWorkload(t *testing.T) *workload {
	w := &workload{path: filepath.Join(t.TempDir(), "test.db"), models: map[uint][]string{}}
	db := plain(t, w.path)
	_, err := db.Exec(schema)
	check(t, errors.Join(err, db.Close()))
	w.template, err = os.ReadFile(w.path)
	check(t, err)
	return w
}

func (w *workload) model(t *testing.T, made uint) []string {
	if w.models[made] == nil {
		db := plain(t, ":memory:")
		defer db.Close()
		script := schema
		for i, statements := range writes {
			if made&(1<<i) != 0 {
				script += "; BEGIN; " + strings.Join(statements, ";") + "; COMMIT"
			}
		}
		_, err := db.Exec(script)
		check(t, err)
		for _, q := range queries {
			w.models[made] = append(w.models[made], answer(t, db, q.sql))
		}
		w.models[made] = append(w.models[made], answer(t, db, contentsSQL))
	}
	return w.models[made]
}

// trial is one run of the workload.
type trial struct {
	*workload
	t    *testing.T
	db   *freshet.DB
	subs []*freshet.Subscription
	made uint

	errors   int
	rebuilds []int64 // of each view
}

// harmed returns how many views were built more often than in another trial.
func (r *trial) harmed(usual *trial) (views int) {
	for i := range r.rebuilds {
		if r.rebuilds[i] > usual.rebuilds[i] {
			views++
		}
	}
	return views
}

// failed reports whether there was an error, which must name its cause.
func (r *trial) failed(err error) bool {
	var coded interface{ Code() int }
	if err == nil {
		return false
	} else if !errors.As(err, &coded) && !errors.Is(err, context.Canceled) &&
		!errors.Is(err, sql.ErrTxDone) && !errors.As(err, new(*fault.Panic)) {
		r.t.Errorf("an unclear error: %v", err)
	}
	r.errors++
	return true
}

func (r *trial) write(ctx context.Context, stage int) error {
	tx, err := r.db.SQL().BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it has usually committed
	for _, statement := range append(writes[stage], fmt.Sprintf("INSERT INTO done VALUES (%d)", stage)) {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// read subscribes where that has not worked yet, and returns the first error. No result may be wrong.
func (r *trial) read(ctx context.Context) (first error) {
	for i, q := range queries {
		var result freshet.Result
		var err error
		if r.subs[i] == nil {
			r.subs[i], err = r.db.Subscribe(ctx, q.sql, argsOf(q.sql)...)
		}
		if err == nil {
			result, err = r.subs[i].Latest(ctx)
		}
		var rows [][]any
		for _, row := range result.All() {
			rows = append(rows, row)
		}
		if want := r.model(r.t, r.made)[i]; !r.failed(err) && fmt.Sprint(rows) != want {
			r.t.Errorf("%s\n got %v\nwant %s", q.sql, rows, want)
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (w *workload) run(t *testing.T, in *injector) *trial {
	for _, suffix := range []string{"-wal", "-shm", "-journal"} {
		_ = os.Remove(w.path + suffix)
	}
	check(t, os.WriteFile(w.path, w.template, 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	r, goroutines := &trial{workload: w, t: t, subs: make([]*freshet.Subscription, len(queries))}, runtime.NumGoroutine()
	in.stage(ctx)
	remove := in.install()
	defer remove()
	for err := errors.ErrUnsupported; err != nil && !t.Failed(); r.failed(err) {
		r.db, err = freshet.Open(in.stage(ctx), w.path, freshet.Options{BusyTimeout: 20 * time.Millisecond})
	}
	defer r.db.Close()
	witness := plain(t, w.path)
	defer witness.Close()

	_ = r.read(in.stage(ctx))
	for stage := range writes {
		ctx := in.stage(ctx)
		refused := r.failed(r.write(ctx, stage))
		if answer(t, witness, fmt.Sprint("SELECT count(*) FROM done WHERE stage = ", stage)) == "[[1]]" {
			r.made |= 1 << stage
		} else if !refused {
			t.Errorf("write %d was acknowledged, and lost", stage)
		}
		if _ = r.read(ctx); stage == 1 {
			_, err := r.db.SQL().ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
			r.failed(err)
		}
	}
	remove()
	r.settle(ctx, in.target == 0)

	check(t, witness.Close())
	check(t, r.db.Close())
	witness = plain(t, w.path)
	got := answer(t, witness, contentsSQL) + answer(t, witness, "PRAGMA integrity_check")
	if got != w.model(t, r.made)[len(queries)]+"[[ok]]" {
		t.Errorf("after the writes %b the file has %s", r.made, got)
	}
	check(t, witness.Close())
	eventually(t, func() error {
		if files, more := disk.open.Load(), runtime.NumGoroutine()-goroutines; files != 0 || more > 0 {
			return fmt.Errorf("%d files and %d goroutines are left", files, more)
		}
		return nil
	})
	return r
}

// settle checks that once the fault has passed, every view comes back with no write to prompt it, and nothing is held.
func (r *trial) settle(ctx context.Context, checkModes bool) {
	eventually(r.t, func() error { return r.read(ctx) })
	for i, sub := range r.subs {
		r.rebuilds = append(r.rebuilds, 0)
		for reason, n := range sub.Stats().Rebuilds {
			if r.rebuilds[i] += n; checkModes && reason != freshet.ReasonSchema && queries[i].mode != freshet.Recompute {
				r.t.Errorf("%s was built again, for %s", queries[i].sql, reason)
			}
		}
		if plan, err := r.db.Explain(ctx, queries[i].sql); err != nil || plan.Mode != queries[i].mode {
			r.t.Errorf("%s: got %v, %v", queries[i].sql, plan, err)
		}
	}
	if queued := engine.Of(r.db).Store().Queued(); queued != 0 {
		r.t.Errorf("%d bytes of changes are still held", queued)
	}
	eventually(r.t, func() error { // which needs the write lock, and that no version is pinned
		var busy, frames, copied int
		checkpoint := r.db.SQL().QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
		if err := checkpoint.Scan(&busy, &frames, &copied); err != nil || busy != 0 {
			return errors.Join(errors.New("the WAL is held"), err)
		}
		return nil
	})
}
