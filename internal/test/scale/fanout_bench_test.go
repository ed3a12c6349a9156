package scale_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

var churnWrites = flag.Int("churn.writes", 1_000_000, "how many commits BenchmarkChurn makes")

// The tables of bench/peers that the query reads.
const (
	benchIssue = `CREATE TABLE issue (id INTEGER NOT NULL, project_id INTEGER NOT NULL, author_id INTEGER NOT NULL,
		owner_id INTEGER NOT NULL, title TEXT NOT NULL, open INTEGER NOT NULL, created INTEGER NOT NULL, PRIMARY KEY (id))`
	benchComment = `CREATE TABLE comment (id INTEGER NOT NULL, issue_id INTEGER NOT NULL, author_id INTEGER NOT NULL,
		body TEXT NOT NULL, created INTEGER NOT NULL, PRIMARY KEY (id))`
	benchIndexes = `CREATE INDEX issue_by_owner ON issue (owner_id, open, created, id);
		CREATE INDEX comment_by_issue ON comment (issue_id, created, id)`

	myIssues = `SELECT i.*, (SELECT count(*) FROM comment WHERE issue_id = i.id) AS comments
		FROM issue i WHERE owner_id = ? AND open = 1 ORDER BY created DESC, id DESC LIMIT 20`
	// issuesEach is more than fills a window.
	issuesEach = 24
)

// crowd is a database in which issue i belongs to owner i % owners, and has comment i.
type crowd struct {
	*freshet.DB
	b              *testing.B
	path           string
	owners         int
	issue, comment *freshet.Table // nil unless they are fed
}

func newCrowd(b *testing.B, s fixture.Storage, owners int, idleTime time.Duration) *crowd {
	c := &crowd{b: b, path: filepath.Join(b.TempDir(), "crowd.db"), owners: owners}
	c.DB = fixture.Open(b, c.path, freshet.Options{Synchronous: freshet.SyncNormal, IdleTime: idleTime}).DB
	var err error
	if s == fixture.AsFed {
		c.issue, err = c.Feed(b.Context(), benchIssue)
		fixture.Must(c.b, err)
		c.comment, err = c.Feed(b.Context(), benchComment)
		fixture.Must(c.b, err)
		for i := range owners * issuesEach {
			c.add(i)
		}
		return c
	}
	_, err = c.SQL().Exec(benchIssue + ";" + benchComment + ";" + benchIndexes)
	fixture.Must(c.b, err)
	_, err = c.SQL().Exec(`WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?1 * ?2)
		INSERT INTO issue SELECT i, i % 100, i % 1000, i % ?1, 'issue number ' || i, 1, i FROM n`, owners, issuesEach)
	fixture.Must(c.b, err)
	_, err = c.SQL().Exec(`INSERT INTO comment SELECT id, id, author_id, 'a comment', id FROM issue`)
	fixture.Must(c.b, err)
	return c
}

// add makes two commits, and so does remove.
func (c *crowd) add(i int) {
	issue := []any{i, i % 100, i % 1000, i % c.owners, fmt.Sprint("issue number ", i), 1, i}
	comment := []any{i, i, i % 1000, "a comment", i}
	c.write(`INSERT INTO issue VALUES (?, ?, ?, ?, ?, ?, ?)`, c.issue, (*freshet.Table).Add, issue...)
	c.write(`INSERT INTO comment VALUES (?, ?, ?, ?, ?)`, c.comment, (*freshet.Table).Add, comment...)
}

func (c *crowd) remove(i int) {
	c.write(`DELETE FROM comment WHERE id = ?`, c.comment, (*freshet.Table).Remove, i)
	c.write(`DELETE FROM issue WHERE id = ?`, c.issue, (*freshet.Table).Remove, i)
}

func (c *crowd) write(sql string, fed *freshet.Table, change func(*freshet.Table, ...any) freshet.Change, values ...any) {
	if fed != nil {
		fixture.Must(c.b, c.Apply(c.b.Context(), change(fed, values...)))
		return
	}
	_, err := c.SQL().Exec(sql, values...)
	fixture.Must(c.b, err)
}

func (c *crowd) subscribe(owner int) *freshet.Subscription {
	sub, err := c.Subscribe(c.b.Context(), myIssues, owner)
	fixture.Must(c.b, err)
	c.latest(sub)
	return sub
}

func (c *crowd) latest(sub *freshet.Subscription) freshet.Result {
	result, err := sub.Latest(c.b.Context())
	if fixture.Must(c.b, err); result.Len() != 20 {
		c.b.Fatalf("a window has %d rows", result.Len())
	}
	return result
}

func (c *crowd) awaitNoViews() {
	for c.Stats().Views > 0 {
		time.Sleep(10 * time.Millisecond)
	}
}

// liveHeap leaves out SQLite's own memory, which is not the collector's.
func liveHeap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

// BenchmarkSubscriberMemory measures 10,000 subscribers with a full window each: when they have just
// subscribed, and when writes have replaced every row of every window. Run it with -benchtime 1x.
func BenchmarkSubscriberMemory(b *testing.B) {
	const owners = 10_000
	for _, s := range []fixture.Storage{fixture.InFile, fixture.AsFed} {
		for _, replaced := range []int{0, 20} {
			b.Run(fmt.Sprintf("%s/replaced=%d", s, replaced), func(b *testing.B) {
				for b.Loop() {
					c := newCrowd(b, s, owners, 50*time.Millisecond)
					subs := make([]*freshet.Subscription, 0, 2*owners)
					c.subscribe(0).Close() // a fed table is indexed for its first view
					c.awaitNoViews()
					tables := float64(c.Footprint().Tables)
					empty := liveHeap()
					for owner := range owners {
						subs = append(subs, c.subscribe(owner))
					}
					for i := range owners * replaced {
						c.add(owners*issuesEach + i)
						c.remove(i)
						c.latest(subs[i%owners])
					}
					footprint := c.Footprint()
					empty += float64(footprint.Tables) - tables // their trees change shape
					distinct := liveHeap()
					for owner := range owners {
						subs = append(subs, c.subscribe(owner))
					}
					doubled := liveHeap()
					for _, sub := range subs {
						sub.Close()
					}
					clear(subs)
					c.awaitNoViews()
					left := liveHeap()
					runtime.KeepAlive(subs)

					b.ReportMetric(0, "ns/op")
					b.ReportMetric((distinct-empty)/owners, "B/subscriber")
					b.ReportMetric((doubled-distinct)/owners, "B/further")
					b.ReportMetric(float64(fixture.LiveBytes(footprint))/(distinct-empty), "footprint/heap")
					b.ReportMetric(100*(doubled-left)/(doubled-empty), "%freed")
					fixture.Must(c.b, c.Close())
				}
			})
		}
	}
}

// BenchmarkChurn adds new keys and removes old ones under 100 subscribers, who ask for cursors and now and
// then come and go. It compares memory and WAL at the end with those after a tenth. Run it with -benchtime 1x.
func BenchmarkChurn(b *testing.B) {
	const owners, commitsPerRound = 100, 4
	for _, s := range []fixture.Storage{fixture.InFile, fixture.AsFed} {
		b.Run(string(s), func(b *testing.B) {
			for b.Loop() {
				c := newCrowd(b, s, owners, 0)
				subs := make([]*freshet.Subscription, owners)
				for owner := range subs {
					subs[owner] = c.subscribe(owner)
				}
				round := 0
				measureAfter := func(commits int) (heap, wal float64) {
					for ; round*commitsPerRound < commits; round++ {
						owner := round % owners
						away := round%7 == 0
						if away {
							subs[owner].Close()
						}
						c.add(owners*issuesEach + round)
						if c.remove(round); away {
							subs[owner] = c.subscribe(owner)
						}
						c.latest(subs[owner]).Cursor()
					}
					info, err := os.Stat(c.path + "-wal")
					fixture.Must(c.b, err)
					return liveHeap(), float64(info.Size())
				}
				earlyHeap, earlyWAL := measureAfter(*churnWrites / 10)
				lateHeap, lateWAL := measureAfter(*churnWrites)
				if s := c.Stats(); s.Builds != owners {
					b.Fatalf("views were built again: %+v", s)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(earlyHeap/1024, "early-heap-KB")
				b.ReportMetric(lateHeap/1024, "late-heap-KB")
				b.ReportMetric(earlyWAL/1024, "early-WAL-KB")
				b.ReportMetric(lateWAL/1024, "late-WAL-KB")
				fixture.Must(c.b, c.Close())
			}
		})
	}
}
