package measure

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/freshet/freshet/bench/internal/engine"
	"github.com/freshet/freshet/bench/internal/workload"
)

// FirstResult measures the time and the heap that a subscriber takes.
// The engine must drop a view when its last subscriber leaves, or the samples would time a cache.
func (b Bench) FirstResult(ctx context.Context) (first, heap Line, err error) {
	queries := b.View.Queries()

	// The first subscription also pays for indexes. It is reported separately.
	var cold, s samples
	opener, err := cold.subscribe(ctx, b.Engine, []workload.Query{distinct(queries[0], 0)})
	if err != nil {
		return first, heap, err
	}

	// Memory comes next, before closed subscriptions leave anything to be reused.
	copies := b.copies()
	before := heapBytes()
	held, err := s.subscribe(ctx, b.Engine, copies)
	if err != nil {
		return first, heap, err
	}
	bytes := math.Round((heapBytes() - before) / float64(len(copies)))
	runtime.KeepAlive(copies)
	if b.Held != nil {
		if err := b.Held(); err != nil {
			return first, heap, err
		}
	}
	digest, err := held.Digest(ctx, len(queries))
	if err != nil {
		return first, heap, err
	}
	opener.Close()
	held.Close()

	spent := time.Duration(s.wall[0] * float64(len(queries)) * float64(time.Microsecond))
	for deadline := time.Now().Add(b.Budget - spent); time.Now().Before(deadline); {
		subscribers, err := s.subscribe(ctx, b.Engine, queries)
		if err != nil {
			return first, heap, err
		}
		subscribers.Close()
	}
	warm := len(s.wall) / 2
	first = Line{
		Measure:    FirstResult,
		Micros:     rounded(quantile(s.wall[warm:], 0.5)),
		CPUMicros:  rounded(quantile(s.cpu[warm:], 0.5)),
		ColdMicros: rounded(cold.wall[0]),
		Samples:    len(s.wall) - warm,
		Digest:     digest,
	}
	return first, Line{Measure: Heap, BytesPerSubscriber: &bytes}, nil
}

// copies returns the queries over which the heap's growth is averaged. No two can share a view.
func (b Bench) copies() []workload.Query {
	queries := b.View.Queries()
	if b.View.Subscribers > 0 {
		return queries
	}
	copies := make([]workload.Query, 10)
	if b.View.Name == "everything" {
		copies = copies[:1]
	}
	for i := range copies {
		copies[i] = distinct(queries[0], i+1)
	}
	return copies
}

// distinct gives q a text of its own, since Freshet shares one view among equal queries.
func distinct(q workload.Query, n int) workload.Query {
	q.SQL += fmt.Sprintf(" /* copy %d */", n)
	return q
}

func heapBytes() float64 {
	runtime.GC()
	runtime.GC() // A sync.Pool survives one collection.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// samples are microseconds per subscriber.
type samples struct{ wall, cpu []float64 }

func (s *samples) subscribe(ctx context.Context, e engine.Engine, queries []workload.Query) (engine.Subscribers, error) {
	cpu, start := cpuTime(), time.Now()
	subscribers, err := e.Subscribe(ctx, queries)
	wall := time.Since(start)
	s.cpu = append(s.cpu, micros(cpuTime()-cpu)/float64(len(queries)))
	s.wall = append(s.wall, micros(wall)/float64(len(queries)))
	return subscribers, err
}
