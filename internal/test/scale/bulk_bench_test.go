package scale_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
	"github.com/freshet/freshet/internal/test/spawn"
)

var bulkRows = flag.Int("bulk-rows", 1_000_000, "how many rows of 1 KB BenchmarkBulk writes")

// BenchmarkBulk inserts rows in one transaction and deletes them in another, with default options.
// It reports the process's peak memory.
func BenchmarkBulk(b *testing.B) {
	queries := []struct{ name, sql string }{
		{"count", "SELECT count(*) FROM t"},
		{"newest", "SELECT id, body FROM t ORDER BY id DESC LIMIT 20"},
		{"grouped", "SELECT kind, sum(length(body)) FROM t GROUP BY kind ORDER BY kind"},
		{"ids", "SELECT id FROM t ORDER BY id"},
		{"greatest", "SELECT max(body) FROM t"},  // whose state is too large
		{"whole", "SELECT * FROM t ORDER BY id"}, // whose result is
	}
	var all []string
	for _, q := range queries {
		all = append(all, q.sql)
		b.Run(q.name, func(b *testing.B) { bulk(b, q.sql) })
	}
	b.Run("first_three", func(b *testing.B) { bulk(b, all[:3]...) })
}

func bulk(b *testing.B, queries ...string) {
	debug.FreeOSMemory()
	if os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) != nil {
		b.Skip("it reads peak memory from Linux")
	}
	f := fixture.Open(b, filepath.Join(b.TempDir(), "bulk.db"), freshet.Options{})
	db, ctx := f.DB, f.Ctx
	var readers sync.WaitGroup
	defer readers.Wait()
	defer db.Close()
	f.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, kind INTEGER, body TEXT)")
	var subs []*freshet.Subscription
	for _, query := range queries {
		sub, err := db.Subscribe(ctx, query)
		fixture.Must(b, err)
		subs = append(subs, sub)
		readers.Go(func() {
			for range sub.Updates(ctx) { //nolint:revive // it only has to read
			}
		})
	}
	for _, statement := range []string{
		fmt.Sprint(fixture.Counting, "INSERT INTO t SELECT x, x % 100, printf('%1000d', x) FROM c LIMIT ", *bulkRows),
		"DELETE FROM t",
	} {
		f.Exec(statement)
		for i, sub := range subs {
			result, err := sub.Latest(ctx)
			if errors.Is(err, freshet.ErrQueryTooLarge) &&
				strings.HasPrefix(queries[i], "SELECT *") && statement != "DELETE FROM t" {
				continue
			}
			fixture.Must(b, err)
			wantRows(b, db, result, queries[i])
		}
	}
	const mostMiB = 768
	peak := spawn.PeakMemory(os.Getpid()) >> 20
	if b.ReportMetric(float64(peak), "peak-MiB"); peak >= mostMiB {
		b.Errorf("the process peaked at %d MiB, want under %d", peak, mostMiB)
	}
}

// wantRows compares a row at a time, so that it adds nothing to the peak.
func wantRows(b *testing.B, db *freshet.DB, result freshet.Result, query string) {
	rows, err := db.SQL().Query(query)
	fixture.Must(b, err)
	defer rows.Close()
	want, cells := make([]any, len(result.Columns())), make([]any, len(result.Columns()))
	for i := range cells {
		cells[i] = &want[i]
	}
	for i, got := range result.All() {
		if !rows.Next() || rows.Scan(cells...) != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			b.Fatalf("%s differs from SQLite's answer in row %d", query, i)
		}
	}
	if rows.Next() || rows.Err() != nil {
		b.Fatalf("%s has too few rows", query)
	}
}
