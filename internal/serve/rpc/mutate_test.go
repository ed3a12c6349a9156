package rpc

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// On a node, a sync may be under way when a mutation begins to commit.
func TestWhatASyncFindsDuringAHoldIsSentAfterIt(t *testing.T) {
	e := open(t, store.Memory)
	c := connect(t, e)
	c.ask(call("exec", "CREATE TABLE t (id INTEGER PRIMARY KEY)"))
	c.ask(call("subscribe", "SELECT id FROM t"))
	c.news.held.Store(true)
	_, _, err := e.Store().Exec(t.Context(), "INSERT INTO t VALUES (7)", sqlite.Args{})

	c.mu.Lock()
	if err := cmp.Or(err, c.sync(nil)); err != nil || len(c.sent) > 0 {
		t.Errorf("got %v, and %d messages", err, len(c.sent))
	}
	c.news.held.Store(false)
	c.news.expect(5, committed{})
	c.mu.Unlock()
	got := c.ask(callWith("ping", "{}"))
	if len(got) != 2 || !strings.Contains(got[0], `{"id":7}`) || !strings.Contains(got[0], `"mutation":5`) {
		t.Errorf("got %s", got)
	}
}

// BenchmarkMutate reports the time of a one-row insert by mutate, as a multiple of that by exec. The two take turns on one file.
func BenchmarkMutate(b *testing.B) {
	for _, synchronous := range []string{"FULL", "OFF"} {
		for _, clients := range []int{1, 32} {
			b.Run(fmt.Sprintf("synchronous=%s/clients=%d", synchronous, clients), func(b *testing.B) {
				benchmarkMutate(b, synchronous, clients)
			})
		}
	}
}

func benchmarkMutate(b *testing.B, synchronous string, clients int) {
	const perTurn = 50
	const params = `{"sql":"INSERT INTO t (title) VALUES (?) RETURNING id","params":["a title"],"client":"%016d","number":%d}`
	opts := engine.Options{Options: store.Options{Synchronous: synchronous}}
	e, err := engine.Open(b.Context(), filepath.Join(b.TempDir(), "app.db"), opts)
	if err != nil {
		b.Fatal(err)
	}
	defer e.Close()
	if _, _, err := e.Store().Exec(b.Context(), "CREATE TABLE t (id INTEGER PRIMARY KEY, title TEXT)", sqlite.Args{}); err != nil {
		b.Fatal(err)
	}
	conns := make([]*Conn, clients)
	for i := range conns {
		conns[i] = NewConn(b.Context(), e, Config{Send: func(Piece) error { return nil }})
		defer conns[i].Close()
	}
	took, turns := map[string]time.Duration{}, 0
	for ; b.Loop(); turns++ {
		for _, method := range []string{"exec", "mutate"} {
			var all sync.WaitGroup
			start := time.Now()
			for i, c := range conns {
				all.Go(func() {
					for n := 1; n <= perTurn; n++ {
						if err := c.Call(method, fmt.Appendf(nil, params, i, turns*perTurn+n)); err != nil {
							b.Error(err)
						}
					}
				})
			}
			all.Wait()
			took[method] += time.Since(start)
		}
	}
	b.ReportMetric(float64(took["mutate"])/float64(took["exec"]), "mutate/exec")
	b.ReportMetric(float64(took["exec"].Microseconds())/float64(turns*perTurn*clients), "µs/exec")
}
