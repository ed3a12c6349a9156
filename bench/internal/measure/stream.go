package measure

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/freshet/freshet/bench/internal/engine"
	"github.com/freshet/freshet/bench/internal/workload"
)

const (
	sliceCount = 5
	// wallBudgets bounds the passes, with their warm-ups and resets, as a multiple of the budget.
	wallBudgets = 5
)

// tally sums the timed parts of passes.
type tally struct {
	times         []float64 // microseconds
	wall, cpu     time.Duration
	notifications int
	allocs, bytes uint64
	cycles        uint32
}

// Stream measures the time per transaction.
//
// Where the peers' runner collects before each pass and keeps the last one, this pools its passes until
// they fill the budget, and collects only before the first. Go has no young generation, so a short pass
// after a forced collection would end before the next one began, and its garbage would cost nothing.
func (b Bench) Stream(ctx context.Context, name string, stream []workload.Transaction) (Line, error) {
	if len(stream) == 0 {
		return Line{}, errors.New("the stream is empty")
	}
	line := Line{Measure: name}
	var t tally
	scratch := make([]float64, 0, len(stream))
	runtime.GC()
	for deadline := time.Now().Add(wallBudgets * b.Budget); line.Digest == ""; line.Passes++ {
		subscribers, err := b.Engine.Subscribe(ctx, b.View.Queries())
		if err != nil {
			return line, err
		}
		line.Applied, err = b.pass(ctx, subscribers, stream, scratch, &t)
		if err != nil {
			return line, err
		}
		if t.wall >= b.Budget || time.Now().After(deadline) {
			line.Digest, err = subscribers.Digest(ctx, max(1, b.View.Subscribers))
			if err != nil {
				return line, err
			}
		}
		if err := b.reset(ctx, subscribers, stream[:line.Applied]); err != nil {
			return line, err
		}
	}

	means, n := sliceMeans(t.times), float64(len(t.times))
	line.Micros = rounded(quantile(means, 0.5))
	line.MinMicros, line.MaxMicros = rounded(slices.Min(means)), rounded(slices.Max(means))
	line.P99Micros = rounded(quantile(t.times, 0.99))
	line.CPUMicros = rounded(micros(t.cpu) / n)
	line.Allocs, line.AllocBytes = rounded(float64(t.allocs)/n), rounded(float64(t.bytes)/n)
	line.GCCycles = int(t.cycles)
	line.Timed = len(t.times)
	line.Notifications = t.notifications
	return line, nil
}

// pass warms up on the start of the stream and times the rest. It returns how many transactions it applied.
func (b Bench) pass(ctx context.Context, s engine.Subscribers, stream []workload.Transaction, scratch []float64, t *tally) (int, error) {
	times, _, err := b.play(ctx, s, stream[:len(stream)/2], b.Budget/2, scratch)
	if err != nil {
		return 0, err
	}
	warmUp := len(times)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cpu, start := cpuTime(), time.Now()
	times, notifications, err := b.play(ctx, s, stream[warmUp:], b.Budget, scratch)
	t.wall += time.Since(start)
	t.cpu += cpuTime() - cpu
	runtime.ReadMemStats(&after)

	t.times = append(t.times, times...)
	t.notifications += notifications
	t.allocs += after.Mallocs - before.Mallocs
	t.bytes += after.TotalAlloc - before.TotalAlloc
	t.cycles += after.NumGC - before.NumGC
	return warmUp + len(times), err
}

// play commits transactions until the stream or the time runs out, and returns how long each took.
func (b Bench) play(
	ctx context.Context, s engine.Subscribers, stream []workload.Transaction, limit time.Duration, scratch []float64,
) (times []float64, notifications int, err error) {
	times = scratch[:0]
	start, last := time.Now(), time.Duration(0)
	for _, tx := range stream {
		if err := b.Engine.Commit(ctx, tx); err != nil {
			return nil, 0, err
		}
		n, err := s.Refresh(ctx)
		if err != nil {
			return nil, 0, err
		}
		notifications += n
		now := time.Since(start)
		times = append(times, micros(now-last))
		last = now
		if now > limit {
			break
		}
	}
	return times, notifications, nil
}

// reset closes the subscribers and returns the engine to the generated tables.
func (b Bench) reset(ctx context.Context, s engine.Subscribers, played []workload.Transaction) error {
	s.Close()
	for _, tx := range slices.Backward(played) {
		if err := b.Engine.Commit(ctx, tx.Inverse()); err != nil {
			return err
		}
	}
	return nil
}

// sliceMeans cuts times into consecutive slices of one width, and drops any shorter remainder.
func sliceMeans(times []float64) []float64 {
	width := max(1, len(times)/sliceCount)
	var means []float64
	for i := 0; i+width <= len(times); i += width {
		means = append(means, mean(times[i:i+width]))
	}
	return means
}
