package fuzz

import (
	"context"
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/test/fuzz/casefile"
	"github.com/freshet/freshet/internal/verify"
)

// seat is one watch of a case, which has no subscriber while it is away.
type seat struct {
	*verify.Watch
	spec          casefile.Watch
	away, excused bool
}

// present returns the watches that have a subscriber.
func (r *run) present() (all []*verify.Watch) {
	for _, s := range r.seats {
		if !s.away && !s.excused {
			all = append(all, s.Watch)
		}
	}
	return all
}

// setAway has some watches leave, by their numbers, and the others come back.
func (r *run) setAway(ctx context.Context, numbers []int) error {
	for i, s := range r.seats {
		switch away := slices.Contains(numbers, i+1); {
		case s.excused || away == s.away:
		case away:
			s.away = true
			s.Close()
		default:
			if err := r.comeBack(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// comeBack checks that an idle view catches up, or has a good reason not to.
func (r *run) comeBack(ctx context.Context, s *seat) error {
	wasFailing, before := s.Live.Err != nil, r.Stats()
	s.Watch, s.away = r.Watch(s.Query), false
	if err := r.checkSeat(ctx, s); err != nil || s.excused || s.Plan == nil || s.Plan.Worst() == plan.Recompute {
		return err
	}
	after := r.Stats()
	r.tally.returns++
	switch {
	case after.Hydrations+after.Reruns == before.Hydrations+before.Reruns:
		r.tally.caughtUp++
	case wasFailing || s.Live.Err != nil || builtFor(before, after, engine.Idled, engine.SchemaChange, engine.Referral, engine.Rerun):
	case builtFor(before, after, engine.Tick) && rerunsClock(s.Plan):
	default:
		detail := fmt.Sprint("on coming back, for ", after.Report().Rebuilds)
		return r.blame(s.Watch, &verify.Mismatch{Kind: verify.Rehydrated, Detail: detail})
	}
	return nil
}

// builtFor reports whether a view was built again, between two counts, for one of the reasons.
func builtFor(before, after engine.Stats, reasons ...engine.Reason) bool {
	return slices.ContainsFunc(reasons, func(why engine.Reason) bool { return after.Again[why] > before.Again[why] })
}
