package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"github.com/freshet/freshet/bench/internal/report"
)

// compareWriters measures the same commits as the server's own and as another program's. That program is this one, with the
// plain driver and SQLite's default checkpoints.
func (s settings) compareWriters(ctx context.Context, srv *server, clients []*client, out io.Writer) error {
	own, err := srv.measure(ctx, func() (int, time.Duration, error) { return s.write(ctx, srv) })
	if err != nil {
		return err
	}
	ownDelays := takeDelays(clients)
	paced, err := srv.measure(ctx, func() (int, time.Duration, error) { return s.writeOutside(ctx, srv.path, "FULL", s.rate) })
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "own:      %s\n          %s from the commit\n", own, report.Delays(ownDelays.written))
	fmt.Fprintf(out, "outside:  %s\n          %s from the commit\n", paced, report.Delays(takeDelays(clients).written))
	fmt.Fprintf(out, "          which is %.2f times the CPU of an own commit\n", paced.cpu/own.cpu)

	for _, synchronous := range []string{"FULL", "NORMAL"} {
		if err := s.compareRates(ctx, srv, synchronous, out); err != nil {
			return err
		}
		fmt.Fprintf(out, "          %s from the commit\n", report.Delays(takeDelays(clients).written))
	}
	mapBytes, err := srv.tableBytes(ctx)
	if err == nil {
		fmt.Fprintf(out, "page map: %.2f%% of the file\n", 100*float64(mapBytes)/float64(sizeOf(srv.path)))
	}
	return err
}

// compareRates has a writer that never pauses take turns on the served file and on a copy that nobody reads.
func (s settings) compareRates(ctx context.Context, srv *server, synchronous string, out io.Writer) error {
	const turns = 4
	s.duration /= turns
	unserved := srv.path + "." + synchronous
	if _, err := srv.reference.ExecContext(ctx, "VACUUM INTO ?", unserved); err != nil {
		return err
	}
	var alone int
	served, err := srv.measure(ctx, func() (writes int, took time.Duration, err error) {
		for range turns {
			n, _, err := s.writeOutside(ctx, unserved, synchronous, 0)
			if alone += n; err == nil {
				n, _, err = s.writeOutside(ctx, srv.path, synchronous, 0)
			}
			if writes += n; err != nil {
				return 0, 0, err
			}
		}
		return writes, turns * s.duration, nil
	})
	if err == nil {
		fmt.Fprintf(out, "%-9s %s\n          which is %.0f%% of its rate alone; the WAL has reached %.1f MB\n",
			synchronous+":", served, 100*float64(served.writes)/float64(alone), float64(sizeOf(srv.path+"-wal"))/1e6)
	}
	return err
}

// writeOutside posts for the duration at a rate, or with 0 as fast as it can. It never waits for a lock, so that any is an error.
func (s settings) writeOutside(ctx context.Context, path, synchronous string, rate int) (writes int, took time.Duration, err error) {
	db, err := sql.Open("sqlite", path+"?_pragma=journal_mode(WAL)&_pragma=synchronous("+synchronous+")")
	if err != nil {
		return 0, 0, err
	}
	defer db.Close()
	start := time.Now()
	for random := rand.New(rand.NewPCG(2, 0)); time.Since(start) < s.duration && err == nil; writes++ {
		due := time.Now()
		if rate > 0 {
			due = start.Add(time.Duration(writes) * time.Second / time.Duration(rate))
			time.Sleep(time.Until(due))
		}
		_, err = db.ExecContext(ctx, "BEGIN IMMEDIATE;"+post+";"+edit+";COMMIT",
			sql.Named("room", random.IntN(s.rooms())), sql.Named("due", due.UnixMicro()))
	}
	return writes, time.Since(start), err
}

// phase is what some writes cost the server.
type phase struct {
	writes        int
	took          time.Duration
	cpu           float64 // seconds for each
	lost, rebuilt float64
}

func (p phase) String() string {
	return fmt.Sprintf("%.0f commits a second, %.0f µs of the server's CPU each; %.2f%% followed by row, %.0f results computed afresh",
		float64(p.writes)/p.took.Seconds(), p.cpu*1e6, 100-100*p.lost/float64(p.writes), p.rebuilt)
}

func (s *server) measure(ctx context.Context, write func() (int, time.Duration, error)) (p phase, err error) {
	const settle = 300 * time.Millisecond // for the last patches to arrive
	before, err := s.Metrics(ctx)
	if err != nil {
		return p, err
	} else if p.writes, p.took, err = write(); err != nil {
		return p, err
	}
	time.Sleep(settle)
	after, err := s.Metrics(ctx)
	p.cpu = (after[cpuSeconds] - before[cpuSeconds]) / float64(p.writes)
	p.lost, p.rebuilt = after[untraced]-before[untraced], after[builds]-before[builds]
	return p, err
}

// tableBytes returns the part of the server's footprint that has the page map. Here it has nothing else.
func (s *server) tableBytes(ctx context.Context) (int64, error) {
	ws, err := s.dialWith(ctx, s.admin)
	if err != nil {
		return 0, err
	}
	defer ws.CloseNow()
	if err := send(ctx, ws, "stats", "{}"); err != nil {
		return 0, err
	}
	var answer struct {
		Result struct{ Footprint struct{ Tables int64 } }
	}
	_, message, err := ws.Read(ctx)
	if err == nil {
		err = json.Unmarshal(message, &answer)
	}
	return answer.Result.Footprint.Tables, err
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
