package guest

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// BenchmarkDriver gives the time through DB.SQL as a ratio to that through modernc.org/sqlite. The two take turns, on files with
// the same settings, with statements as text and prepared.
func BenchmarkDriver(b *testing.B) {
	const setup = `CREATE TABLE issue (id INTEGER PRIMARY KEY, title TEXT, points REAL, created DATETIME);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
		INSERT INTO issue SELECT i, printf('%.40c', 'x'), i, datetime(1.7e9 + i, 'unixepoch') FROM n`
	for _, job := range []struct {
		name, sql string
		args      func(i int) []any
	}{
		{"point", "SELECT * FROM issue WHERE id = ?", func(i int) []any { return []any{1 + i*7919%10000} }},
		{"scan", "SELECT * FROM issue WHERE id > ? LIMIT 1000", func(i int) []any { return []any{i % 9000} }},
		{"numbers", "SELECT id, points, id, points FROM issue WHERE id > ? LIMIT 1000", func(i int) []any { return []any{i % 9000} }},
		{"insert", "INSERT INTO issue VALUES (NULL, ?, ?, ?)", func(i int) []any { return []any{"a title", i, time.Now()} }},
	} {
		for _, form := range []string{"text", "prepared"} {
			b.Run(job.name+"/"+form, func(b *testing.B) {
				ours := fixture.Open(b, filepath.Join(b.TempDir(), "ours.db"), freshet.Options{Synchronous: freshet.SyncOff}).SQL()
				theirs := fixture.Plain(b, filepath.Join(b.TempDir(), "theirs.db"))
				var runs [2]func(args ...any) (*sql.Rows, error)
				for i, db := range []*sql.DB{ours, theirs} {
					fixture.Execute(b, db, "PRAGMA journal_mode = WAL; "+setup)
					runs[i] = runner(b, db, job.sql, form == "prepared")
				}
				var spent [2]time.Duration
				for turn := 0; b.Loop(); turn++ {
					for _, side := range [2]int{turn % 2, 1 - turn%2} {
						start := time.Now()
						for i := range 20 {
							drain(b)(runs[side](job.args(20*turn + i)...))
						}
						spent[side] += time.Since(start)
					}
				}
				b.ReportMetric(float64(spent[0].Nanoseconds())/float64(20*b.N), "ns/op")
				b.ReportMetric(spent[0].Seconds()/spent[1].Seconds(), "×modernc")
			})
		}
	}
}

func runner(b *testing.B, db *sql.DB, text string, prepared bool) func(args ...any) (*sql.Rows, error) {
	query := func(args ...any) (*sql.Rows, error) { return db.Query(text, args...) }
	exec := func(args ...any) (sql.Result, error) { return db.Exec(text, args...) }
	if prepared {
		stmt, err := db.Prepare(text)
		fixture.Must(b, err)
		query, exec = stmt.Query, stmt.Exec
	}
	if strings.HasPrefix(text, "SELECT") {
		return query
	}
	return func(args ...any) (*sql.Rows, error) {
		_, err := exec(args...)
		return nil, err
	}
}

func drain(b *testing.B) func(*sql.Rows, error) {
	return func(rows *sql.Rows, err error) {
		var row [4]any
		for err == nil && rows != nil && rows.Next() {
			err = rows.Scan(&row[0], &row[1], &row[2], &row[3])
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
