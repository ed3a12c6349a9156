package engine

import (
	"fmt"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

const (
	taskOwners = 64
	taskSchema = `
		CREATE TABLE task (id INTEGER PRIMARY KEY, owner INTEGER, rank INTEGER, title TEXT);
		CREATE TABLE remark (id INTEGER PRIMARY KEY, task INTEGER);
		CREATE INDEX task_owner ON task (owner, rank);
		CREATE INDEX remark_task ON remark (task);
		WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 8191)
		INSERT INTO task SELECT i, i % 64, i, 'task ' || i FROM n;
		INSERT INTO remark SELECT id, id FROM task WHERE id % 3 = 0`
	taskQuery = `SELECT id, %s, (SELECT count(*) FROM remark WHERE task = t.id) FROM task t WHERE owner = ? ORDER BY rank DESC, id LIMIT 10`
	// reshuffle moves the first ?1 tasks, so that windows lose rows and have to refill.
	reshuffle = `UPDATE task SET rank = (rank * 7919 + 13) % 100003 WHERE id < ?1`
)

func TestBigStepsRunInParallel(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	eachStore(t, func(t *testing.T, kind string) {
		h := newHarness(t, kind, Options{}, taskSchema)
		var views []*watched
		for owner := range int64(taskOwners) {
			mode, column := plan.Incremental, "title"
			if owner%2 == 0 { // each worker then needs a connection for functions
				mode, column = plan.Partial, "hex(title)"
			}
			views = append(views, h.watch(mode, fmt.Sprintf(taskQuery, column), value.NewInt(owner)))
		}
		for _, c := range []struct {
			script   string
			parallel int64
		}{
			{`UPDATE task SET title = 'few' WHERE id >= 8100`, 0},
			{`UPDATE task SET rank = (rank * 7919 + 13) % 100003 WHERE id % 3 = 1`, 1},
			{`INSERT INTO remark (task) SELECT id FROM task; DELETE FROM task WHERE rank > 50000`, 1},
			{`UPDATE task SET owner = (owner + 1) % 64`, 1},
		} {
			before := h.Stats().ParallelSteps
			views[0].write(c.script)
			if parallel := h.Stats().ParallelSteps - before; parallel != c.parallel {
				t.Errorf("%d steps ran in parallel after %s, want %d", parallel, c.script, c.parallel)
			}
			for _, w := range views {
				w.verify()
			}
		}
		if s := h.Stats(); s.Hydrations != taskOwners || s.Rebuilds != 0 {
			t.Errorf("views were built again: %+v", s)
		}
	})
}

// BenchmarkParallelDrain times the step after a commit of some changes among 64 views, in turns on one core and on all.
func BenchmarkParallelDrain(b *testing.B) {
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	cores := runtime.GOMAXPROCS(0)
	for _, changes := range []int64{offersPerWorker, 2 * offersPerWorker, 8 * offersPerWorker, 32 * offersPerWorker} {
		b.Run(fmt.Sprint("changes=", changes), func(b *testing.B) {
			e, err := Open(b.Context(), filepath.Join(b.TempDir(), "test.db"), Options{Options: store.Options{Synchronous: "OFF"}})
			must(err)
			defer e.Close()
			_, _, err = e.store.Exec(b.Context(), taskSchema, sqlite.Args{})
			must(err)
			g := e.NewGroup()
			for owner := range int64(taskOwners) {
				g.Add(Query{SQL: fmt.Sprintf(taskQuery, "title")}, sqlite.Args{Positional: []value.Value{value.NewInt(owner)}})
			}
			must(g.Sync(b.Context(), func(Update) {}))
			var spent [2]time.Duration
			for b.Loop() {
				for side, n := range []int{1, cores} {
					runtime.GOMAXPROCS(n)
					_, _, err = e.store.Exec(b.Context(), reshuffle, sqlite.Args{Positional: []value.Value{value.NewInt(changes)}})
					must(err)
					start := time.Now()
					must(g.Sync(b.Context(), func(Update) {}))
					spent[side] += time.Since(start)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(spent[0])/float64(spent[1]), "speed-up")
		})
	}
}
