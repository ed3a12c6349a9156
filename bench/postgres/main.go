// Command postgres starts a private Postgres and a node that follows it, and measures the copy,
// the applying of a backlog from pgbench and of one large transaction, and the lag to a client.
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
	"regexp"
	"strconv"
	"time"

	"github.com/freshet/freshet/bench/internal/report"
	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/test/spawn"
)

type settings struct {
	scale, clients, rate, bulk int
	seconds                    int
	fsync                      bool
	binary                     string
}

func main() {
	var s settings
	flag.IntVar(&s.scale, "scale", 20, "pgbench's scale, which is 100,000 accounts for each")
	flag.IntVar(&s.clients, "clients", 8, "pgbench's clients")
	flag.IntVar(&s.seconds, "seconds", 30, "how long pgbench runs, for the backlog and again for the lag")
	flag.IntVar(&s.rate, "rate", 500, "pgbench's transactions a second while the lag is measured")
	flag.IntVar(&s.bulk, "bulk", 1_000_000, "the rows of 1 KB in the large transaction")
	flag.BoolVar(&s.fsync, "fsync", true, "whether Postgres syncs its commits; the node always does")
	flag.StringVar(&s.binary, "bin", "", "the freshet command; by default it is built")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := s.run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "postgres:", err)
		os.Exit(1)
	}
}

const database = "postgres"

type bench struct {
	settings
	out     io.Writer
	pg      *pgtest.Server
	replica string
	node    *spawn.Server
}

func (s settings) run(ctx context.Context, out io.Writer) (err error) {
	if min(s.scale, s.clients, s.seconds, s.rate, s.bulk) < 1 {
		return errors.New("every number must be above zero")
	}
	b := &bench{settings: s, out: out}
	b.pg, err = pgtest.New(fmt.Sprint("fsync=", s.fsync), "max_wal_size=8GB")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.pg.Close()) }()
	dir, err := os.MkdirTemp("", "freshet-postgres-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b.replica = filepath.Join(dir, "replica.db")
	if b.binary == "" {
		b.binary, err = spawn.Build(ctx, dir)
		if err != nil {
			return err
		}
	}
	defer b.stopNode()
	for _, step := range []func(context.Context) error{b.setUp, b.copy, b.backlog, b.lag, b.large, b.verify} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) setUp(ctx context.Context) error {
	if out, err := b.pg.Pgbench(ctx, database, "-i", "-s", strconv.Itoa(b.scale)).CombinedOutput(); err != nil {
		return fmt.Errorf("pgbench: %w: %s", err, out)
	}
	version, err := b.pg.Query(database, `ALTER TABLE pgbench_history ADD id serial PRIMARY KEY;
		CREATE TABLE probe (id int PRIMARY KEY, sent bigint); INSERT INTO probe VALUES (1, 0);
		CREATE TABLE large (id int PRIMARY KEY, body text); CHECKPOINT; SHOW server_version`)
	if err == nil {
		fmt.Fprintf(b.out, "postgres: %s, with fsync=%t\n", version[0], b.fsync)
	}
	return err
}

// startNode returns the time from the start of the process until it has all that Postgres has.
func (b *bench) startNode(ctx context.Context) (seconds float64, metrics map[string]float64, err error) {
	start := time.Now()
	b.node, err = spawn.Serve(ctx, b.binary, "--dev", "--from", b.pg.URL(database), b.replica)
	if err != nil {
		return 0, nil, err
	} else if err := b.node.Await("listening"); err != nil {
		return 0, nil, err
	}
	seconds = time.Since(start).Seconds()
	metrics, err = b.node.Metrics(ctx)
	return seconds, metrics, err
}

func (b *bench) stopNode() {
	if b.node != nil {
		b.node.Kill()
	}
}

func (b *bench) copy(ctx context.Context) error {
	seconds, m, err := b.startNode(ctx)
	rows := m["freshet_replica_copied_rows_total"]
	if err == nil {
		fmt.Fprintf(b.out, "copy:     %.0f rows in %.1f s, or %.0f a second\n", rows, seconds, rows/seconds)
	}
	return err
}

var tps = regexp.MustCompile(`tps = ([0-9.]+)`)

// pgbench returns its transactions a second.
func (b *bench) pgbench(ctx context.Context, args ...string) (float64, error) {
	args = append(args, "-n", "-M", "prepared", "-j", "2", "-c", strconv.Itoa(b.clients), "-T", strconv.Itoa(b.seconds))
	out, err := b.pg.Pgbench(ctx, database, args...).CombinedOutput()
	match := tps.FindSubmatch(out)
	if err != nil || match == nil {
		return 0, errors.Join(fmt.Errorf("pgbench: %s", out), err)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}

// backlog gives pgbench the whole machine, and then the node.
func (b *bench) backlog(ctx context.Context) error {
	b.stopNode()
	produced, err := b.pgbench(ctx)
	if err != nil {
		return err
	}
	seconds, m, err := b.startNode(ctx)
	if err != nil {
		return err
	} else if m["freshet_replica_copied_tables_total"] > 0 {
		return errors.New("the node copied tables, and did not stream the backlog")
	}
	transactions := m["freshet_replica_transactions_total"]
	fmt.Fprintf(b.out, "backlog:  %.0f transactions, made at %.0f a second and applied at %.0f, "+
		"or %.1f times as fast: %.0f rows a second\n",
		transactions, produced, transactions/seconds, transactions/seconds/produced, m["freshet_replica_changes_total"]/seconds)
	return nil
}

func (b *bench) lag(ctx context.Context) error {
	idle, err := b.probe(ctx, func(ctx context.Context) error {
		select {
		case <-time.After(time.Duration(b.seconds) * time.Second / 3):
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	var rate float64
	loaded, err := b.probe(ctx, func(ctx context.Context) (err error) {
		rate, err = b.pgbench(ctx, "-R", strconv.Itoa(b.rate))
		return err
	})
	if err == nil {
		fmt.Fprintf(b.out, "lag:      %s when idle\n          %s beside %.0f transactions a second\n",
			report.Delays(idle), report.Delays(loaded), rate)
	}
	return err
}
