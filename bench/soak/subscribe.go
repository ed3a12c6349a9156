package main

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"time"

	"github.com/freshet/freshet"
)

const (
	longestVisit = 6 * time.Second
	slowPause    = 300 * time.Millisecond // between a slow subscriber's reads
	// A subscriber compares one result in compareEvery, and changes its arguments after one in rebindEvery.
	compareEvery, rebindEvery = 8, 60
)

// visit is how a subscriber behaves from when it comes until it goes.
type visit struct {
	until time.Time
	slow  bool
	// stalls stops reading for long enough to be dropped, and abrupt goes with no farewell.
	stalls, abrupt bool
}

func (s *soak) newVisit() visit {
	return visit{
		until:  time.Now().Add(rand.N(min(longestVisit, s.duration/2))),
		slow:   rand.N(4) == 0,
		stalls: rand.N(20) == 0,
		abrupt: rand.N(2) == 0,
	}
}

// goesOn is called between reads.
func (v visit) goesOn(ctx context.Context) bool {
	if v.slow {
		pause(ctx, slowPause)
	}
	if time.Now().Before(v.until) {
		return ctx.Err() == nil
	} else if v.stalls {
		pause(ctx, 5*heartbeat)
	}
	return false
}

// sample compares some of the results that it is given.
func (s *soak) sample(ctx context.Context, kind string, at moment, c call, rows []byte) error {
	if rand.N(compareEvery) > 0 {
		return nil
	}
	compared, err := s.oracle.compare(ctx, at, c, rows)
	if compared {
		s.counts.add(kind, string(c.mode))
	}
	return err
}

// visitInGo checks both a subscription's results and a copy made from their patches.
func (s *soak) visitInGo(ctx context.Context) error {
	v, r := s.newVisit(), replica{call: randomCall()}
	sub, err := s.db.Subscribe(ctx, r.sql, r.args...)
	if err != nil {
		return err
	}
	defer sub.Close()
	s.counts.add(visits)
	var last freshet.Result
	check := func(result freshet.Result) error {
		d := delivery{Cursor: result.Cursor()}
		if err := json.Unmarshal(result.AppendPatch(nil, last), &d.Patch); err != nil {
			return err
		} else if err := r.take(d); err != nil {
			return err
		}
		last = result
		if rand.N(2) == 0 {
			return s.sample(ctx, goPatches, atVersion(result.Version()), r.call, r.rows)
		}
		rows, err := result.MarshalJSON()
		if err != nil {
			return err
		}
		return s.sample(ctx, goResults, atVersion(result.Version()), r.call, rows)
	}
	for v.goesOn(ctx) {
		if err := follow(ctx, v, sub, check); err != nil {
			return err
		}
		// A result that no update has brought must be right too.
		if result, err := sub.Latest(ctx); err != nil {
			return err
		} else if err := check(result); err != nil {
			return err
		}
		r.call = r.withOtherArgs()
		if err := sub.SetArgs(ctx, r.args...); err != nil {
			return err
		}
	}
	return nil
}

// follow checks updates until the visit ends, which interrupts a wait, or until it is time for other arguments.
func follow(ctx context.Context, v visit, sub *freshet.Subscription, check func(freshet.Result) error) error {
	ctx, cancel := context.WithDeadline(ctx, v.until)
	defer cancel()
	for result, err := range sub.Updates(ctx) {
		if ctx.Err() != nil {
			break
		} else if err != nil {
			return err
		} else if err := check(result); err != nil || rand.N(rebindEvery) == 0 || !v.goesOn(ctx) {
			return err
		}
	}
	return nil
}
