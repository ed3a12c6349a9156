package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/server"
)

const (
	writersOfEachKind     = 2
	subscribersOfEachKind = 8
	// These are shorter than the defaults, so that views expire and clients are dropped all through a run.
	idleTime, heartbeat = 10 * time.Second, 2 * time.Second
)

// soak is a database, its server, and their clients.
type soak struct {
	duration  time.Duration
	path, url string
	db        *freshet.DB
	client    *http.Client
	oracle    oracle
	counts    counts
}

// withSoak opens everything, calls use, and closes it all.
func withSoak(ctx context.Context, path string, duration time.Duration, use func(*soak) error) (err error) {
	s := &soak{duration: duration, path: path, client: newClient(), counts: counts{of: map[string]int{}}}
	s.db, err = freshet.Open(ctx, path, freshet.Options{IdleTime: idleTime, BusyTimeout: patience, Logger: slog.Default()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.db.Close()) }()
	if _, err := s.db.SQL().ExecContext(ctx, schema); err != nil {
		return err
	}
	for _, q := range queries {
		if plan, err := s.db.Explain(ctx, q.sql, 1, 1); err != nil {
			return err
		} else if plan.Mode != q.mode {
			return fmt.Errorf("the mode is %s, and not %s, of %s", plan.Mode, q.mode, q.sql)
		}
	}
	s.oracle.clock, err = s.db.Subscribe(ctx, tickQuery)
	if err != nil {
		return err
	}
	s.oracle.plain, err = openPlain(path)
	if err != nil {
		return err
	}
	defer s.oracle.plain.Close()
	s.oracle.plain.SetMaxOpenConns(2)
	api, err := server.New(ctx, s.db, server.Options{Dev: true, Heartbeat: heartbeat, WriteTimeout: heartbeat})
	if err != nil {
		return err
	}
	web := httptest.NewServer(api)
	defer web.Close()
	defer api.Close()
	s.url = web.URL
	return use(s)
}

// load runs every writer and subscriber until ctx ends. It tells fail of each one that finds a fault.
func (s *soak) load(ctx context.Context, fail func(error)) {
	var clients sync.WaitGroup
	repeat := func(who string, work func(context.Context) error) {
		clients.Go(func() {
			for pause(ctx, writePause) {
				if err := work(ctx); errors.Is(err, errLost) && ctx.Err() == nil {
					s.counts.add(losses)
				} else if err != nil && ctx.Err() == nil {
					fail(fmt.Errorf("%s: %w", who, err))
				}
			}
		})
	}
	repeat("the outside writer", s.writeOutside)
	for range writersOfEachKind {
		repeat("a writer through database/sql", s.writeSQL)
		repeat("a writer through the protocol", s.writeProtocol)
	}
	for range subscribersOfEachKind {
		repeat("a subscriber in Go", s.visitInGo)
		repeat("a subscriber over WebSocket", resuming(s.visitSocket))
		repeat("a subscriber over server-sent events", resuming(s.visitEvents))
	}
	clients.Wait()
}

// resuming gives half of the visits the rows and the cursor that the last one left.
func resuming(visit func(context.Context, *replica) error) func(context.Context) error {
	var kept *replica
	return func(ctx context.Context) error {
		if kept == nil || rand.N(2) == 0 {
			kept = &replica{call: randomCall()}
		}
		return visit(ctx, kept)
	}
}
