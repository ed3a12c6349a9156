package engine

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/leaf"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// offersPerWorker is about the work that pays for waking a core and giving it a pin. See BenchmarkParallelDrain.
const offersPerWorker = 256

// worker drains views in parallel with the goroutine that runs the step. They share nothing but the router.
type worker struct {
	snapshot  *store.Snapshot // nil if no view reads a stored table
	unwatch   func()
	stored    leaf.SQLite
	memory    *leaf.Memory
	scratch   *sqlite.Conn
	host      host
	work      source.Work
	resources op.Resources
}

// drainInParallel drains the ready views on several cores, if they have been offered enough changes. It leaves in
// e.ready the views that read shared subplans, and those that will be parked or discarded.
func (e *Engine) drainInParallel(offers int64) {
	cores := min(runtime.GOMAXPROCS(0), len(e.ready), int(offers/offersPerWorker))
	if cores < 2 {
		return
	}
	var views, rest []*view
	for _, v := range e.ready {
		if v.state == current && v.shared == nil && v.wanted() && !v.cheaperToHydrate() && !e.shouldDefer(v) {
			views = append(views, v)
		} else {
			rest = append(rest, v)
		}
	}
	var workers []*worker
	for len(workers)+1 < min(cores, len(views)) {
		w := e.newWorker()
		if w == nil {
			break
		}
		workers = append(workers, w)
	}
	if len(workers) == 0 {
		return
	}

	var (
		next atomic.Int64
		wg   sync.WaitGroup
	)
	failures := make([]error, len(views))
	take := func(resources *op.Resources, h *host) {
		for i := next.Add(1) - 1; i < int64(len(views)); i = next.Add(1) - 1 {
			if failures[i] = errNoTurn; e.allowance.rows.Load() >= 0 {
				failures[i] = views[i].drain(resources, h)
			}
		}
	}
	e.router.Share(new(sync.Mutex))
	for _, w := range workers {
		wg.Go(func() { take(&w.resources, &w.host) })
	}
	e.resources.Leaf = &e.memory
	take(&e.resources, &e.host)
	wg.Wait()
	e.router.Share(nil)

	for _, w := range workers {
		e.stats.Add(w.work)
		w.close()
	}
	for i, v := range views {
		if errors.Is(failures[i], errNoTurn) {
			rest = append(rest, v)
		} else {
			e.drained(v, failures[i])
		}
	}
	e.ready = rest
	e.stats.ParallelSteps++
}

// newWorker returns nil if the step's version can no longer be pinned again.
func (e *Engine) newWorker() *worker {
	w := new(worker)
	if e.snapshot != nil {
		w.snapshot = e.snapshot.Fork()
		if w.snapshot == nil {
			return nil
		}
	}
	pinned := func() (*sqlite.Conn, error) {
		conn, err := w.snapshot.Conn(e.ctx)
		if err == nil && w.unwatch == nil {
			w.unwatch = conn.Watch(e.ctx)
		}
		return conn, err
	}
	w.stored.Begin(pinned, &w.work)
	w.memory = e.memory.Lend()
	w.memory.Stored = &w.stored
	w.host = host{
		conn: func() (*sqlite.Conn, error) { return e.openScratch(&w.scratch) }, pinned: pinned, work: &w.work, queryRows: rerunRows,
	}
	w.resources = op.Resources{
		Context: e.ctx, Leaf: w.memory, Host: &w.host, Work: &w.work,
		Pool: new(change.Pool), MaxBytes: e.limits.MaxViewBytes,
	}
	return w
}

func (w *worker) close() {
	w.memory.Return()
	if w.unwatch != nil {
		w.unwatch()
	}
	w.snapshot.Close()
	if w.scratch != nil {
		_ = w.scratch.Close() // it holds no data
	}
}
