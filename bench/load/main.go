// Command load holds many WebSocket clients on a freshet server that it starts on loopback,
// writes at a steady rate, and reports the delay to the clients and the server's memory.
// With -outside it compares the server's own commits with another program's instead, and with -compare it sets the server
// beside a bare broadcast and PocketBase.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/bench/internal/report"
)

type settings struct {
	clients, audience, rate int
	stalledShare            float64
	duration                time.Duration
	binary                  string
	outside, neighbours     bool
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == "serve" { // as spawn starts a server
		log.Fatal(serveBare())
	}
	var (
		s settings
		c comparison
	)
	flag.IntVar(&s.clients, "clients", 10_000, "how many clients connect, each as a user with a view of its own")
	flag.IntVar(&s.audience, "audience", 1, "how many of them each write concerns")
	flag.IntVar(&s.rate, "rate", 1000, "writes a second")
	flag.Float64Var(&s.stalledShare, "stalled", 0.01, "the share of clients that subscribe and never read")
	flag.DurationVar(&s.duration, "duration", time.Minute, "how long to write")
	flag.StringVar(&s.binary, "bin", "", "the freshet command; by default it is built")
	flag.BoolVar(&s.outside, "outside", false, "compare commits by the server and by another program")
	flag.BoolVar(&s.neighbours, "neighbours", false, "add clients that take all that they can, and give the server 1 GiB")
	compare := flag.Bool("compare", false, "run the server's jobs beside a bare broadcast and PocketBase")
	flag.IntVar(&c.listeners, "listeners", 1000, "with -compare, how many clients follow one room")
	flag.IntVar(&c.rounds, "rounds", 3, "with -compare, how often each job is run")
	flag.DurationVar(&c.turn, "turn", 3*time.Second, "with -compare, how long each run lasts")
	flag.StringVar(&c.only, "only", "", "with -compare, run only the jobs whose names contain this")
	flag.Parse()
	debug.SetGCPercent(1000) // a pause of the clients would count against the server
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	run := s.run
	if *compare {
		c.crowd = s
		run = c.run
	}
	err := run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "load:", err)
		os.Exit(1)
	}
}

func (s settings) rooms() int { return (s.clients + s.audience - 1) / s.audience }

func (s settings) run(ctx context.Context, out io.Writer) error {
	if min(s.clients, s.audience, s.rate) < 1 || s.duration <= 0 || s.stalledShare < 0 || s.stalledShare >= 1 {
		return errors.New("the counts and the duration must be above zero, and -stalled from 0 to below 1")
	}
	srv, err := s.startServer(ctx)
	if err != nil {
		return err
	}
	defer srv.stop()
	empty, err := srv.Metrics(ctx)
	if err != nil {
		return err
	}

	clients := make([]*client, s.clients)
	defer func() {
		for _, c := range clients {
			c.close()
		}
	}()
	err = inParallel(s.clients, func(user int) (err error) {
		stalls := int(float64(user+1)*s.stalledShare) > int(float64(user)*s.stalledShare)
		clients[user], err = srv.subscribe(ctx, user, stalls)
		return err
	})
	if err != nil {
		return err
	}
	readers := slices.DeleteFunc(slices.Clone(clients), func(c *client) bool { return c.stalls })
	verify := func() error {
		return inParallel(len(readers), func(i int) error { return readers[i].verify(ctx, srv.reference) })
	}
	if s.outside {
		if err := s.compareWriters(ctx, srv, readers, out); err != nil {
			return err
		}
		return verify()
	}
	connected, err := srv.Metrics(ctx)
	if err != nil {
		return err
	}
	var (
		lookups    []int64
		lookupErr  error
		neighbours sync.WaitGroup
	)
	crowded, disperse := context.WithCancel(ctx)
	if s.neighbours {
		neighbours.Go(func() { lookups, lookupErr = srv.misbehave(crowded) })
	}
	writes, took, err := s.write(ctx, srv)
	disperse()
	if neighbours.Wait(); err != nil || lookupErr != nil {
		return errors.Join(err, lookupErr)
	}
	loaded, err := srv.Metrics(ctx)
	if err != nil {
		return err
	}

	if err := verify(); err != nil {
		return err
	}
	all := takeDelays(readers)
	if len(all.due) == 0 {
		return errors.New("no write reached a client")
	}
	each := func(m map[string]float64) float64 { return (m[resident] - empty[resident]) / float64(s.clients) / 1024 }
	fmt.Fprintf(out, "clients:  %d, of which %d never read and %.0f were dropped\n",
		s.clients, s.clients-len(readers), loaded["freshet_dropped_total"])
	fmt.Fprintf(out, "writes:   %d, at %.0f a second, which brought %d rows to clients\n",
		writes, float64(writes)/took.Seconds(), len(all.due))
	fmt.Fprintf(out, "delay:    %s from the commit\n          %s from when the write was due\n",
		report.Delays(all.written), report.Delays(all.due))
	if s.neighbours {
		fmt.Fprintf(out, "          %s for a new subscription\n", report.Delays(lookups))
		fmt.Fprintf(out, "memory:   %d MiB at the peak; %.0f views were refused, and %.0f writes ran out of time\n",
			srv.PeakMemory()>>20, loaded["freshet_memory_refusals_total"], loaded["freshet_failed_writes_total"])
	} else {
		fmt.Fprintf(out, "memory:   %.1f KB for each connection and its view once connected, and %.1f KB at the end\n",
			each(connected), each(loaded))
	}
	fmt.Fprintf(out, "server:   %.2f cores\n", (loaded[cpuSeconds]-connected[cpuSeconds])/took.Seconds())
	fmt.Fprintf(out, "exact:    all %d reading clients, with %.0f results computed afresh\n",
		len(readers), loaded[builds]-connected[builds])
	return nil
}

// inParallel calls f for each number below n, until one fails.
func inParallel(n int, f func(int) error) error {
	const workers = 16
	var (
		next     atomic.Int64
		failures [workers]error
		wg       sync.WaitGroup
	)
	for w := range failures {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				failures[w] = f(i)
				if failures[w] != nil {
					next.Store(int64(n))
				}
			}
		})
	}
	wg.Wait()
	return errors.Join(failures[:]...)
}
