package driver

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

const tables = `CREATE TABLE t(id INTEGER PRIMARY KEY, x UNIQUE);
	CREATE TABLE child(id REFERENCES t DEFERRABLE INITIALLY DEFERRED);`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t testing.TB, setup string) (*sql.DB, *store.Store) {
	db, s := openWith(t, store.Memory, store.Options{BusyTimeout: 2 * time.Second})
	must(db.Exec(setup))
	return db, s
}

func openWith(t testing.TB, path string, opts store.Options) (*sql.DB, *store.Store) {
	s := must(store.Open(t.Context(), path, opts))
	db := OpenDB(s, gotype.DefaultTime)
	t.Cleanup(func() {
		if err := errors.Join(db.Close(), s.Close()); err != nil {
			t.Error(err)
		}
	})
	return db, s
}

// dump prints every row of a query's result.
func dump(rows *sql.Rows, err error) string {
	if err != nil {
		return err.Error()
	}
	defer rows.Close()
	var out []string
	for rows.Next() {
		row := make([]any, len(must(rows.Columns())))
		targets := make([]any, len(row))
		for i := range row {
			targets[i] = &row[i]
		}
		must(0, rows.Scan(targets...))
		out = append(out, fmt.Sprint(row))
	}
	if err := rows.Err(); err != nil {
		return err.Error()
	}
	return strings.Join(out, "")
}

func expect(t *testing.T, db *sql.DB, want string) {
	t.Helper()
	if got := dump(db.Query("SELECT * FROM t")); got != want {
		t.Errorf("t holds %s, want %s", got, want)
	}
}

func TestScriptsAndArguments(t *testing.T) {
	for _, test := range []struct {
		sql  string
		args []any
		want string
	}{
		{"", nil, ""},
		{"SELECT ?, ?, ?, ?; -- done", []any{1, "a", []byte{2}, nil}, "[1 a [2] <nil>]"},
		{"SELECT $2, $1", []any{1, 2}, "[2 1]"},
		{"SELECT :b, @a, ?", []any{sql.Named("a", 1), 3, sql.Named("b", 2)}, "[2 1 3]"},
		{"CREATE TABLE u(a); INSERT INTO u VALUES (?), (?); SELECT a + ? FROM u", []any{1, 2, 10}, "[11][12]"},
		{"INSERT INTO t VALUES (?, ?); SELECT *, ? FROM t", []any{1, 2}, "[1 2 1]"},
		{"INSERT INTO t VALUES (:a, 0); SELECT id, :b FROM t", []any{sql.Named("a", 1), sql.Named("b", 2)}, "[1 2]"},
		{"INSERT INTO t VALUES (1, 2), (3, 4) RETURNING x", nil, "[2][4]"},
		{"INSERT INTO child VALUES (1) RETURNING id", nil, "FOREIGN KEY constraint failed"},
		{`SELECT "no column"`, nil, "[no column]"},
		{`CREATE TABLE u(a CHECK (a <> "bad")); INSERT INTO u VALUES ("bad")`, nil, "CHECK constraint failed"},
		{"PRAGMA locking_mode = EXCLUSIVE", nil, "PRAGMA locking_mode = EXCLUSIVE is refused"},
		{"ANALYZE; PRAGMA optimize = 0x10002; VACUUM; PRAGMA integrity_check", nil, "[ok]"},
		{"SELECT 1 UNION ALL SELECT abs(-9223372036854775808)", nil, "integer overflow"},
		{"SELECT ?, ?", []any{1}, "missing a value for parameter ?2"},
		{"SELECT ?", []any{1, 2}, "surplus parameter 2"},
		{"SELECT ?", []any{uint64(1 << 63)}, "parameter 1: 9223372036854775808 is too large"},
	} {
		db, _ := open(t, tables)
		if got := dump(db.Query(test.sql, test.args...)); !strings.HasPrefix(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%s: got %s, want %s", test.sql, got, test.want)
		}
	}
}

func TestResult(t *testing.T) {
	db, s := open(t, tables)
	before := s.Version()
	result := must(db.Exec("INSERT INTO t VALUES (5, 1), (9, 2)"))
	if id, n := must(result.LastInsertId()), must(result.RowsAffected()); id != 9 || n != 2 || s.Version() != before+1 {
		t.Errorf("id %d, %d rows, %d commits", id, n, s.Version()-before)
	}
	if n := must(must(db.Exec("CREATE TABLE u(a)")).RowsAffected()); n != 0 {
		t.Errorf("DDL affected %d rows", n)
	}
	_, err := db.Exec("INSERT INTO t VALUES (1, 1)")
	if e, ok := err.(interface{ Code() int }); !ok || e.Code() != 2067 {
		t.Errorf("got %#v", err)
	}
}

func TestPreparedStatement(t *testing.T) {
	db, _ := open(t, tables+"INSERT INTO t VALUES (1, 1), (2, 2)")
	if _, err := db.Prepare("SELECT nope"); err == nil {
		t.Error("prepared a bad statement")
	}
	tx := must(db.Begin())
	stmt := must(tx.Prepare("SELECT * FROM t WHERE id >= ?"))
	outer := must(stmt.Query(1))
	var got string
	for outer.Next() {
		var id, x int
		must(0, outer.Scan(&id, &x))
		got += dump(stmt.Query(id))
	}
	must(tx.Exec("ALTER TABLE t ADD COLUMN y"))
	got += dump(stmt.Query(2))
	if got != "[1 1][2 2][2 2][2 2 <nil>]" {
		t.Error(got)
	}
	must(0, tx.Rollback())
}

func TestOpenRowsDoNotBlockWriters(t *testing.T) {
	db, _ := open(t, tables+"INSERT INTO t VALUES (1, 1), (2, 2)")
	reading := must(db.Query("SELECT id FROM t"))
	returning := must(db.Query("DELETE FROM t RETURNING id"))
	must(db.Exec("INSERT INTO t VALUES (3, 3)"))
	if got := dump(reading, nil) + dump(returning, nil); got != "[1][2][1][2]" {
		t.Error(got)
	}
}

func TestReadsDoNotWaitForAWriter(t *testing.T) {
	db, _ := open(t, tables)
	tx := must(db.Begin())
	must(tx.Exec("INSERT INTO t VALUES (1, 1)"))
	if got := dump(db.Query("SELECT count(*) FROM t")) + dump(db.Query("PRAGMA journal_mode")); got != "[0][wal]" {
		t.Error(got)
	}
	must(0, tx.Rollback())
}

func TestTimesAndColumnTypes(t *testing.T) {
	db, _ := open(t, "CREATE TABLE e(a datetime (6), b DATE, c TIMESTAMP, d varchar(9), n bigint)")
	at := time.Date(2024, 2, 3, 4, 5, 6, 7, time.FixedZone("", -7200))
	must(db.Exec("INSERT INTO e VALUES (?1, date(?1), 'never', ?1, 1)", at))
	const want = "[2024-02-03 04:05:06.000000007 -0200 -0200 2024-02-03 00:00:00 +0000 UTC never 2024-02-03 04:05:06.000000007-02:00 1]"
	if got := dump(db.Query("SELECT * FROM e")); got != want {
		t.Error(got)
	}
	rows := must(db.Query("SELECT a, d, n, 1 FROM e WHERE 0"))
	defer rows.Close()
	var got string
	for _, column := range must(rows.ColumnTypes()) {
		got += fmt.Sprintf("%s=%v;", column.DatabaseTypeName(), column.ScanType())
	}
	if got != "DATETIME=sql.NullTime;VARCHAR=sql.NullString;BIGINT=sql.NullInt64;=interface {};" {
		t.Error(got)
	}
}

const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i = 1"

func TestCancellation(t *testing.T) {
	db, _ := open(t, tables)
	db.SetMaxOpenConns(1)
	ctx, cancel := context.WithCancel(t.Context())
	rows := must(db.QueryContext(ctx, endless))
	rows.Next()
	go cancel()
	if rows.Next() || !errors.Is(rows.Err(), context.Canceled) {
		t.Errorf("rows: %v", rows.Err())
	}
	must(db.Exec("INSERT INTO t VALUES (1, 1)"))
}

func TestClosedStore(t *testing.T) {
	db, s := open(t, tables+"INSERT INTO t VALUES (1, 1), (2, 2)")
	must(0, db.Ping())
	rows, tx := must(db.Query("SELECT * FROM t")), must(db.Begin())
	must(0, s.Close())
	rows.Next()
	for i, err := range []error{rows.Err(), tx.Commit(), db.Ping()} {
		if !errors.Is(err, store.ErrClosed) {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

func TestConcurrentTransactions(t *testing.T) {
	db, _ := open(t, tables+"INSERT INTO t VALUES (1, 0)")
	increment := func() error {
		tx, err := db.Begin()
		if err != nil {
			return err
		}
		var n int
		if err = tx.QueryRow("SELECT x FROM t").Scan(&n); err == nil {
			_, err = tx.Exec("UPDATE t SET x = ?", n+1)
		}
		return errors.Join(err, tx.Commit())
	}
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			for range 25 {
				_, err := db.Exec("UPDATE t SET x = x + 1")
				if err := errors.Join(err, increment()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	expect(t, db, "[1 800]")
}

func BenchmarkInsert(b *testing.B) {
	db, _ := open(b, "CREATE TABLE t(id INTEGER PRIMARY KEY, title TEXT, n INT)")
	b.ReportAllocs()
	for b.Loop() {
		must(db.Exec("INSERT INTO t(title, n) VALUES (?, ?)", "a title of some length", 7))
	}
}

func TestReadOnlyStore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	writer, _ := openWith(t, path, store.Options{})
	must(writer.Exec(tables + "INSERT INTO t VALUES (1, 1)"))
	db, _ := openWith(t, path, store.Options{ReadOnly: true})
	expect(t, db, "[1 1]")

	tx := must(db.Begin())
	for _, exec := range []func(string, ...any) (sql.Result, error){db.Exec, tx.Exec} {
		for _, write := range []string{"INSERT INTO t VALUES (2, 2)", "DELETE FROM t RETURNING id", "CREATE TABLE u(x)"} {
			if _, err := exec(write); sqlite.PrimaryCode(err) != sqlite.CodeReadOnly ||
				!strings.Contains(err.Error(), "readonly database") {
				t.Errorf("%s: got %v", write, err)
			}
		}
	}
	must(0, tx.Commit())
	must(writer.Exec("INSERT INTO t VALUES (3, 3)"))
	expect(t, db, "[1 1][3 3]")
}
