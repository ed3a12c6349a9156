// Package upstream tracks how far a replica is behind the Postgres that it follows. The follower reports to a Tracker
// and the server reads from it, so that the server need not link a Postgres driver.
package upstream

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultMaxLag is the lag past which a node is stale, unless another is chosen.
const DefaultMaxLag = 10 * time.Second

var (
	// ErrBehind reports an LSN that the node did not reach in time.
	ErrBehind = errors.New("this node has not applied that LSN yet: try again, perhaps on another node")
	// ErrAhead reports an LSN that Postgres itself has not reached.
	ErrAhead = errors.New("that LSN is past the end of Postgres's log, so it is from another server or from before a restore")
)

// Sample holds the positions of Postgres's write-ahead log, as read by a query that began at At.
type Sample struct {
	At time.Time
	// Sendable is how far the stream can go, and Inserted how far any LSN that Postgres has given out can be.
	Sendable, Inserted LSN
	Layout             Layout
}

// Tracker is a replica's progress. It is safe for concurrent use.
//
// Lag is measured on this machine's clock alone: the replica is as new as the last Sample whose end it has applied.
type Tracker struct {
	// The follower adds to these.
	Transactions, Changes, CopiedTables, CopiedRows, LeftOut atomic.Int64

	maxLag  time.Duration
	started time.Time
	stale   atomic.Bool
	asked   chan struct{}
	writer  Writer

	mu        sync.Mutex
	connected bool
	applied   LSN
	checked   Sample // after which the replica's tables were found to be those of Postgres
	settling  Sample // an earlier one, whose end is settled by a check settleTime later
	settled   LSN    // up to which no migration is unnoticed
	latest    Sample
	unreached []Sample // oldest first
	asOf      time.Time
	expiry    *time.Timer
	moved     chan struct{} // closed at the next report, if anybody waits
	listeners map[*func()]struct{}
}

// maxUnreached bounds the samples that a node keeps while it is behind.
const maxUnreached = 4096

// settleTime is how long a commit may be in the log and not yet visible, as it is while it waits for a disk or a standby.
const settleTime = 5 * time.Second

// NewTracker returns a tracker that is stale until it hears otherwise.
func NewTracker(maxLag time.Duration) *Tracker {
	t := &Tracker{maxLag: maxLag, started: time.Now(), asked: make(chan struct{}, 1), listeners: map[*func()]struct{}{}}
	t.stale.Store(true)
	return t
}

// Sampled reports that Postgres has answered.
func (t *Tracker) Sampled(s Sample) {
	t.report(func() {
		t.latest = s
		if len(t.unreached) == maxUnreached {
			t.unreached = t.unreached[:maxUnreached-1]
		}
		t.unreached = append(t.unreached, s)
	})
}

// Applied reports that the stream is open, that every transaction before lsn is visible, and
// that the replica's tables are those that Postgres had at some time after checked was taken.
func (t *Tracker) Applied(lsn LSN, checked Sample) {
	t.report(func() {
		t.connected = true
		t.applied = lsn
		t.checked = checked
		if checked.At.Sub(t.settling.At) >= settleTime {
			t.settled, t.settling = max(t.settled, t.settling.Inserted), checked
		}
	})
}

// CutOff reports that the replica is at lsn, and does not hear from Postgres.
func (t *Tracker) CutOff(lsn LSN) {
	t.report(func() {
		t.connected = false
		t.applied = lsn
		t.unreached = nil
		t.checked, t.settling = Sample{}, Sample{}
		t.settled = 0
	})
}

func (t *Tracker) report(change func()) {
	t.mu.Lock()
	change()
	for t.connected && len(t.unreached) > 0 && t.unreached[0].Sendable <= t.applied {
		t.asOf, t.unreached = t.unreached[0].At, t.unreached[1:]
	}
	if t.moved != nil {
		close(t.moved)
		t.moved = nil
	}
	left := t.maxLag - time.Since(t.asOf)
	stale := !t.connected || left <= 0
	if !stale && t.expiry == nil {
		t.expiry = time.AfterFunc(left, func() { t.report(func() { t.expiry = nil }) })
	}
	var listeners []*func()
	if t.stale.Swap(stale) != stale {
		listeners = slices.Collect(maps.Keys(t.listeners))
	}
	t.mu.Unlock()
	for _, f := range listeners {
		(*f)()
	}
}

// MaxLag returns the lag past which the node is stale, which is also how long a client may wait for an LSN.
func (t *Tracker) MaxLag() time.Duration { return t.maxLag }

// Stale reports whether the node is cut off from Postgres, or lags too far. A nil Tracker is never stale.
func (t *Tracker) Stale() bool { return t != nil && t.stale.Load() }

// Listen calls f whenever Stale changes, until stop is called. f must not block.
func (t *Tracker) Listen(f func()) (stop func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.listeners[&f] = struct{}{}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.listeners, &f)
	}
}

// Lag is how far a node is behind.
type Lag struct {
	Applied LSN
	Bytes   uint64
	// Time is since Postgres was first seen to have something that is not applied, or, on a stale node, since it was last current.
	Time time.Duration
}

// Lag returns the lag now.
func (t *Tracker) Lag() Lag {
	t.mu.Lock()
	defer t.mu.Unlock()
	lag := Lag{Applied: t.applied, Bytes: uint64(max(t.latest.Sendable, t.applied) - t.applied)}
	if t.stale.Load() {
		lag.Time = time.Since(cmp.Or(t.asOf, t.started))
	} else if len(t.unreached) > 0 {
		lag.Time = time.Since(t.unreached[0].At)
	}
	return lag
}

// Asked has a value when somebody waits for a new Sample, and the check that goes with it.
func (t *Tracker) Asked() <-chan struct{} { return t.asked }

// Wait returns once everything that Postgres committed before lsn is visible, migrations
// included. It fails with ErrBehind at the deadline, with ErrAhead, or with the cause of ctx.
func (t *Tracker) Wait(ctx context.Context, lsn LSN, deadline time.Time) error {
	start := time.Now()
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	for {
		moved, err := t.poll(lsn, start)
		if moved == nil {
			return err
		}
		select {
		case <-moved:
		case <-timer.C:
			return ErrBehind
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// poll returns what to wait for, or nil if the wait is over.
func (t *Tracker) poll(lsn LSN, start time.Time) (<-chan struct{}, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	end := t.latest.Layout.End(lsn)
	// A check from before the wait may have seen a migration's commit in the log, and not yet in the catalog.
	if t.checked.At.After(start) && end <= t.checked.Inserted {
		t.settled = max(t.settled, end)
	}
	switch {
	case end <= t.applied && (end <= t.settled || t.stale.Load()): // a node that is cut off or copying can check nothing, and says so
		return nil, nil
	case t.latest.At.After(start) && end > t.latest.Inserted:
		return nil, ErrAhead
	case !t.latest.At.After(start) && end > t.settled:
		select {
		case t.asked <- struct{}{}:
		default:
		}
	}
	if t.moved == nil {
		t.moved = make(chan struct{})
	}
	return t.moved, nil
}
