package scale_test

import (
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

const benchSchema = `
	CREATE TABLE user (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
	CREATE TABLE issue (id INTEGER PRIMARY KEY, author INTEGER NOT NULL, open INTEGER NOT NULL, title TEXT NOT NULL);
	CREATE TABLE comment (id INTEGER PRIMARY KEY, issue INTEGER NOT NULL, body TEXT NOT NULL);
	CREATE INDEX issue_by_open ON issue (open);
	CREATE INDEX comment_by_issue ON comment (issue);
	WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
	INSERT INTO comment SELECT i, 1 + i % 10000, 'comment number ' || i FROM n;
	INSERT INTO issue SELECT id, 1 + id % 1000, 1, 'issue number ' || id FROM comment WHERE id <= 10000;
	INSERT INTO user SELECT id, 'user' || id FROM comment WHERE id <= 1000`

const benchView = `
	SELECT id, title,
	  (SELECT json_object('id', id, 'name', name) FROM user WHERE id = i.author) AS author,
	  (SELECT json_group_array(json_object('id', id, 'body', body))
	   FROM (SELECT * FROM comment WHERE issue = i.id ORDER BY id DESC LIMIT 3)) AS comments
	FROM issue i WHERE open = 1 ORDER BY id DESC LIMIT 50`

// BenchmarkWriteWithView makes the same prepared write, in turns, through the
// plain driver with no view and through Freshet with a 50-row nested view.
// Freshet's time runs until the subscriber holds the new result.
func BenchmarkWriteWithView(b *testing.B) {
	for _, w := range []struct {
		name, sql string
		hits      bool
	}{
		{"edit a row", "UPDATE issue SET title = 'edit ' || ?1 WHERE id = 10000 - ?1 % 50", true},
		{"add a child", "INSERT INTO comment (issue, body) VALUES (10000 - ?1 % 50, 'a new comment')", true},
		{"add a row", "INSERT INTO issue (author, open, title) VALUES (1 + ?1 % 1000, 1, 'a new issue')", true},
		// Runs of 200 leave the window and come back, so that most of them need a refill or new children.
		{"close and reopen rows",
			"UPDATE issue SET open = 1 - open WHERE id = iif(?1 % 400 < 200, 10000 - ?1 % 200, 9801 + ?1 % 200)", true},
		{"miss the view", "INSERT INTO comment (issue, body) VALUES (1 + ?1 % 9000, 'a new comment')", false},
	} {
		b.Run(w.name, func(b *testing.B) {
			ordinary, err := sql.Open("sqlite", filepath.Join(b.TempDir(), "plain.db")+
				"?_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=foreign_keys(1)")
			fixture.Must(b, err)
			defer ordinary.Close()
			db := fixture.Open(b, filepath.Join(b.TempDir(), "live.db"), freshet.Options{Synchronous: freshet.SyncNormal})
			var writes [2]*sql.Stmt
			for i, handle := range []*sql.DB{ordinary, db.SQL()} {
				_, err = handle.Exec(benchSchema)
				fixture.Must(b, err)
				writes[i], err = handle.Prepare(w.sql)
				fixture.Must(b, err)
			}
			sub, err := db.Subscribe(b.Context(), benchView)
			fixture.Must(b, err)

			const turn = 400
			var spent [2]time.Duration
			results, n := make([]freshet.Result, turn), 0
			for ; b.Loop(); n += turn {
				for side, write := range writes {
					start := time.Now()
					for i := range turn {
						if _, err = write.Exec(n + i); err == nil && side == 1 {
							results[i], err = sub.Latest(b.Context())
						}
						if err != nil {
							b.Fatal(err)
						}
					}
					spent[side] += time.Since(start)
				}
			}
			for i := 1; i < turn; i++ {
				if changed := len(results[i].Patch(results[i-1])) > 0; changed != w.hits || results[i].Len() != 50 {
					b.Fatalf("write %d changed the view: %v", i, changed)
				}
			}
			if s := db.EngineStats(); s.Hydrations != 1 || s.Reruns != 0 {
				b.Fatalf("the view was built again: %+v", s)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(spent[0].Microseconds())/float64(n), "plain-µs")
			b.ReportMetric(float64(spent[1].Microseconds())/float64(n), "freshet-µs")
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "ratio")
		})
	}
}
