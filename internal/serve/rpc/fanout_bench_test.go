package rpc

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/storage/store"
)

// serveOverPipes returns a function that sends a line to a new database, and counts the updates before its answer.
func serveOverPipes(b *testing.B) (ask func(message string) (updates int)) {
	e, err := engine.Open(b.Context(), filepath.Join(b.TempDir(), "test.db"), engine.Options{Options: store.Options{Synchronous: "NORMAL"}})
	if err != nil {
		b.Fatal(err)
	}
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	go func() { out.CloseWithError(ServeLines(b.Context(), e, in, out, nil)) }()
	b.Cleanup(func() {
		requests.Close()
		e.Close()
	})
	lines := bufio.NewReader(answers)
	return func(message string) (updates int) {
		for fmt.Fprintln(requests, message); ; updates++ {
			line, err := lines.ReadString('\n')
			if err != nil || strings.Contains(line, `"error":`) {
				b.Fatal(line, err)
			} else if !strings.Contains(line, `"method":"update"`) {
				return updates
			}
		}
	}
}

// BenchmarkWriteAmongSubscriptions makes a write that concerns one subscription, in turns, on a
// connection with 5 and on one with 5,000. Its time runs until the client has the update and the answer.
func BenchmarkWriteAmongSubscriptions(b *testing.B) {
	const schema = `CREATE TABLE issue (id INTEGER PRIMARY KEY, owner INTEGER, project INTEGER, title TEXT);
		CREATE TABLE comment (id INTEGER PRIMARY KEY, issue INTEGER);
		CREATE TABLE member (user INTEGER, project INTEGER, PRIMARY KEY (user, project));
		CREATE INDEX issue_by_owner ON issue (owner);
		CREATE INDEX issue_by_project ON issue (project);
		CREATE INDEX comment_by_issue ON comment (issue);
		WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 24999)
		INSERT INTO issue SELECT i, i % 5000, i % 5000, 'issue number ' || i FROM n;
		INSERT INTO member SELECT DISTINCT owner, project FROM issue`
	const retitle = `UPDATE issue SET title = 'edit ' || ?1 WHERE id = ?1 % 5`
	for _, c := range []struct{ name, query, write string }{
		{"owner", `SELECT id, title FROM issue WHERE owner = ? ORDER BY id DESC LIMIT 20`, retitle},
		{"count", `SELECT id, (SELECT count(*) FROM comment WHERE issue = i.id) AS n
			FROM issue i WHERE owner = ? ORDER BY id DESC LIMIT 20`,
			`INSERT INTO comment (issue) VALUES (? % 5)`},
		{"permission", `SELECT id, title FROM issue
			WHERE project IN (SELECT project FROM member WHERE user = ?) ORDER BY id DESC LIMIT 20`, retitle},
	} {
		b.Run(c.name, func(b *testing.B) {
			with := func(method, sql string, param int) string {
				return callWith(method, fmt.Sprintf(`{"sql":%q,"params":[%d]}`, sql, param))
			}
			var sides []func(string) int
			for _, subscriptions := range []int{5, 5000} {
				ask := serveOverPipes(b)
				ask(call("exec", schema))
				for user := range subscriptions {
					ask(with("subscribe", c.query, user))
				}
				sides = append(sides, ask)
			}
			const turn = 200
			var spent [2]time.Duration
			n := 0
			for ; b.Loop(); n += turn {
				for side, ask := range sides {
					start := time.Now()
					for i := range turn {
						if updates := ask(with("exec", c.write, n+i)); updates != 1 {
							b.Fatalf("a write brought %d updates", updates)
						}
					}
					spent[side] += time.Since(start)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(spent[0].Microseconds())/float64(n), "among-5-µs")
			b.ReportMetric(float64(spent[1].Microseconds())/float64(n), "among-5000-µs")
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "ratio")
		})
	}
}
