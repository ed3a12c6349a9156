// Command soak keeps one database under writers inside and outside the process, and subscribers that come and go.
// It fails if a result differs from SQLite's, if a view's operators fail, or if memory, goroutines, handles or the WAL grow.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/spawn"
)

const (
	sampleInterval = 2 * time.Second
	samplesToALine = int(time.Minute / sampleInterval)
)

func main() {
	obeyAsOutsider()
	duration := flag.Duration("duration", 20*time.Minute, "how long to run")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *duration, os.Stdout)
	stop()
	exit(err)
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run(ctx context.Context, duration time.Duration, out io.Writer) error {
	if duration < time.Second {
		return errors.New("-duration must be at least a second")
	}
	dir, err := os.MkdirTemp("", "freshet-soak-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	time.Sleep(time.Millisecond) // the first timer opens the runtime's poller, whose handles stay
	start := held()
	if err := withSoak(ctx, filepath.Join(dir, "soak.db"), duration, func(s *soak) error { return s.run(ctx, out) }); err != nil {
		return err
	}
	return start.awaitReturn(out)
}

func (s *soak) run(ctx context.Context, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		s.load(ctx, stop)
	}()
	measures := newMeasures(s.path)
	err := s.watch(ctx, out, measures)
	stop(err)
	select {
	case <-stopped:
	case <-time.After(patience):
		return errors.Join(err, fmt.Errorf("the clients hang:\n%s", stacks()))
	}
	stats := s.db.Stats()
	metrics, unread := (&spawn.Server{URL: s.url}).Metrics(context.WithoutCancel(ctx))
	fmt.Fprintln(out, "writes:     ", s.counts.list(writeKinds...))
	fmt.Fprintf(out, "clients:     %s; the server dropped %.0f for not reading\n",
		s.counts.list(visits, losses), metrics["freshet_dropped_total"])
	fmt.Fprintf(out, "compared:    %s\n             %s\n", s.counts.list(resultKinds...), s.counts.list(modes...))
	fmt.Fprintf(out, "views:       %d steps offered them %d changes; they were rebuilt for %s\n",
		stats.Steps, stats.Work.Offers, strings.TrimPrefix(fmt.Sprint(stats.Rebuilds), "map"))
	if n := stats.Rebuilds[freshet.ReasonFailure]; n > 0 {
		err = errors.Join(err, fmt.Errorf("%d views were rebuilt after a failure", n))
	}
	return errors.Join(err, unread, judge(out, measures))
}

// watch takes samples for the duration, and longer if something has not yet been tried.
func (s *soak) watch(ctx context.Context, out io.Writer, measures []*measure) error {
	start, ticker := time.Now(), time.NewTicker(sampleInterval)
	defer ticker.Stop()
	progress, progressed := [2]int{}, start
	for n := 1; ; n++ {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		elapsed, now := time.Since(start), [2]int{s.counts.sum(bySQL, byProtocol), s.counts.sum(resultKinds...)}
		line := fmt.Sprintf("%6v", elapsed.Round(time.Second))
		for _, m := range measures {
			sample := m.read()
			m.samples = append(m.samples, sample)
			line += fmt.Sprintf("  %s %s", m.name, m.format(sample))
		}
		if n%samplesToALine == 0 {
			fmt.Fprintf(out, "%s  views %d  writes %d  compared %d\n", line, s.db.Stats().Views, s.counts.sum(writeKinds...), now[1])
		}
		if now[0] > progress[0] && now[1] > progress[1] {
			progress, progressed = now, time.Now()
		}
		switch untried := s.counts.untried(); {
		case time.Since(progressed) > patience: // which would be flat too
			return fmt.Errorf("the writes or the comparisons have stopped:\n%s", stacks())
		case elapsed >= s.duration && len(untried) == 0:
			return nil
		case elapsed >= s.duration+patience:
			return fmt.Errorf("there were none of these: %s", strings.Join(untried, ", "))
		}
	}
}
