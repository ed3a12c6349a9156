package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/test/spawn"
)

// comparison runs each job on Freshet and on what that is measured against, by turns, with a new server for each turn.
type comparison struct {
	listeners, rounds int
	turn              time.Duration
	only              string
	crowd             settings // of the last job, which is the command's default one

	dir, bare, pocketBase string
}

// job gives two figures, of which the first is Freshet's.
type job struct {
	name, unit, against string
	run                 func(context.Context) (own, other float64, err error)
}

func (c *comparison) jobs() []job {
	const cpu = "µs of CPU a message"
	return []job{
		{"durable writes", "a second", "PocketBase", func(ctx context.Context) (float64, float64, error) { return c.writes(ctx, 0) }},
		{"those, each sent to all", "a second", "PocketBase", func(ctx context.Context) (float64, float64, error) {
			return c.writes(ctx, c.listeners)
		}},
		{"a WebSocket message", cpu, "a bare broadcast", c.againstBare(socket)},
		{"the same with deflate", cpu, "a bare broadcast", c.againstBare(deflatedSocket)},
		{"an event stream", cpu, "a bare broadcast", c.againstBare(events)},
		{"a room behind a membership check", cpu, "an open room", func(ctx context.Context) (float64, float64, error) {
			gated, err := c.room(ctx, "memberRoom", socket, c.listeners, pacedRate)
			if err != nil {
				return 0, 0, err
			}
			open, err := c.room(ctx, "openRoom", socket, c.listeners, pacedRate)
			return gated.cpuEach(), open.cpuEach(), err
		}},
	}
}

func (c *comparison) run(ctx context.Context, out io.Writer) (err error) {
	if min(c.listeners, c.rounds) < 1 || c.turn <= 0 {
		return errors.New("-listeners, -rounds and -turn must be above zero")
	}
	if c.dir, err = os.MkdirTemp("", "freshet-compare-"); err != nil {
		return err
	}
	defer os.RemoveAll(c.dir)
	if c.bare, err = os.Executable(); err == nil && c.crowd.binary == "" {
		c.crowd.binary, err = spawn.Build(ctx, c.dir)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%d listeners and %d writers. Each line is the round with the median ratio, of %d.\n", c.listeners, posters, c.rounds)
	fmt.Fprint(out, "Freshet merges the rows that are waiting into one update, where PocketBase sends each.\n\n")
	fmt.Fprint(out, "| job | Freshet | against | its figure | ratio |\n|---|--:|---|--:|--:|\n")
	for _, j := range c.jobs() {
		if !strings.Contains(j.name, c.only) {
			continue
		}
		rounds := make([][2]float64, c.rounds)
		for i := range rounds {
			if rounds[i][0], rounds[i][1], err = j.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", j.name, err)
			}
		}
		slices.SortFunc(rounds, func(a, b [2]float64) int { return cmp.Compare(a[0]/a[1], b[0]/b[1]) })
		own, other := rounds[len(rounds)/2][0], rounds[len(rounds)/2][1]
		fmt.Fprintf(out, "| %s, %s | %.1f | %s | %.1f | %.2f |\n", j.name, j.unit, own, j.against, other, own/other)
	}
	fmt.Fprintln(out, "\nEvery listener ended exact.")
	if !strings.Contains("a crowd", c.only) {
		return nil
	}
	c.crowd.audience = 10
	fmt.Fprintf(out, "\nA crowd, in which each write concerns %d:\n", c.crowd.audience)
	return c.crowd.run(ctx, out)
}

func (c *comparison) writes(ctx context.Context, listeners int) (own, other float64, err error) {
	freshet, err := c.room(ctx, "openRoom", events, listeners, 0)
	if err != nil {
		return 0, 0, err
	}
	pocketBase, err := c.pocketBaseRoom(ctx, listeners)
	return freshet.rate(), pocketBase.rate(), err
}

func (c *comparison) againstBare(by transport) func(context.Context) (float64, float64, error) {
	return func(ctx context.Context) (float64, float64, error) {
		freshet, err := c.room(ctx, "openRoom", by, c.listeners, pacedRate)
		if err != nil {
			return 0, 0, err
		}
		bare, err := c.bareRoom(ctx, by, freshet.typical)
		return freshet.cpuEach(), bare.cpuEach(), err
	}
}
