package engine

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"time"
)

// Builds run in lanes, by how much work they have done. All start in the first, which is wide. One that outgrows its lane moves to
// the next if that has room. Otherwise it gives up its pin and its memory, waits its turn, and starts again there. So a build
// waits only for those of about its own cost, and what is thrown away is a small part of what it goes on to do.
//
// The builds in the later lanes share all the cores but one, which stays free for steps, cheap builds and the network. An earlier
// lane has them first.

const lanes = 6

// A build may pass laneWork checkpoints in each lane. One comes at every thousand of SQLite's instructions and at every few hundred
// rows, so the first is about 15 ms. laneTime ends a lane too, for a build whose instructions are slow. It is generous in the
// first, where a build shares its core.
var (
	laneWork = [lanes]int64{1 << 8, 1 << 10, 1 << 12, 1 << 14, 1 << 16, math.MaxInt64}
	laneTime = [lanes]time.Duration{
		250 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond, 2 * time.Second, 8 * time.Second, math.MaxInt64,
	}
)

const (
	firstLaneWidth = 32
	// longestPause is how long a build keeps its pin while it waits for a core.
	longestPause = 10 * time.Second
)

var errNoTurn = errors.New("the build has to wait for its turn")

type turns struct {
	lanes [lanes]slots
	cores cores
	// pins is held for reading by whoever may have a pin outside the engine's lock.
	pins sync.RWMutex
}

func (t *turns) init() {
	t.cores.free = max(1, runtime.GOMAXPROCS(0)-1)
	for i := range t.lanes {
		t.lanes[i] = make(slots, t.cores.free)
	}
	t.lanes[0] = make(slots, max(firstLaneWidth, t.cores.free))
}

// turn is one goroutine's place in the lanes.
type turn struct {
	engine *Engine
	user   *Account // may be nil
	lane   uint8
	held   bool
	// endLongRead is set while it holds a slot in a later lane.
	endLongRead func()

	// The rest is for the build that is running.
	ctx     context.Context
	stop    context.CancelCauseFunc
	hasCore bool
	// visitWork is what all its tasks have done. It gives way to others once that passes laneWork shifted by visits.
	visitWork int64
	visits    uint8

	// These are for its current task. began leaves out the time spent waiting.
	began   time.Time
	work    int64
	timeout *timeout // or nil
}

// mustPause reports whether the WAL should start over first. In the first lane that is not awaited behind a slow build.
func (t *turn) mustPause() bool {
	s := t.engine.store
	return (t.lane > 0 || !s.HasLongReads()) && s.ReadPauseIsDue()
}

// try takes a slot in its lane, if that needs no waiting.
func (t *turn) try() bool {
	if !t.held && !t.mustPause() && t.engine.turns.lanes[t.lane].try() {
		t.enter()
	}
	return t.held
}

// wait takes a slot in its lane. The caller holds no pin.
func (t *turn) wait(ctx context.Context) error {
	if t.user != nil {
		if err := t.user.queued[t.lane].wait(ctx); err != nil {
			return err
		}
		defer t.user.queued[t.lane].release()
	}
	err := t.engine.turns.lanes[t.lane].wait(ctx)
	if err != nil {
		return err
	} else if t.mustPause() {
		err = t.engine.store.PauseReads(ctx)
	}
	t.enter()
	return err
}

func (t *turn) enter() {
	if t.held = true; t.lane > 0 {
		t.endLongRead = t.engine.store.BeginLongRead()
	}
}

// release gives up the slot, if it has one.
func (t *turn) release() {
	if t.held {
		t.engine.turns.lanes[t.lane].release()
	}
	if t.endLongRead != nil {
		t.endLongRead()
	}
	t.held, t.endLongRead = false, nil
}

// begin starts a build. Its context ends with errNoTurn if that has to start again.
func (t *turn) begin(ctx context.Context) context.Context {
	t.ctx, t.stop = context.WithCancelCause(ctx)
	t.visitWork = 0
	return t.ctx
}

// beginTask fails if a build of many views should let others have their turn. Each time that it comes back it may do twice as much,
// since under constant writes the views that it has built may be stale by then.
func (t *turn) beginTask() error {
	t.began, t.work = time.Now(), 0
	if t.lane < lanes-1 && t.visitWork > laneWork[t.lane]<<t.visits {
		if t.release(); t.lane == 0 {
			t.lane = 1
		} else {
			t.visits++
		}
		if t.visitWork = 0; !t.try() {
			t.stop(errNoTurn)
		}
	}
	return t.ctx.Err()
}

// taskLane returns the lane that the current task has called for so far.
func (t *turn) taskLane() (lane uint8) {
	for took := time.Since(t.began); t.work > laneWork[lane] || took > laneTime[lane]; {
		lane++
	}
	return lane
}

// checkpoint is called as a build works. It may block, so the build must hold no lock, and must call rest before it waits for anything.
func (t *turn) checkpoint() {
	if t.ctx.Err() != nil {
		return
	}
	t.work++
	t.visitWork++
	if lane := t.taskLane(); lane > t.lane {
		t.release()
		if t.lane = lane; !t.try() {
			t.stop(errNoTurn)
			return
		}
	}
	if cores := &t.engine.turns.cores; t.lane > 0 && (!t.hasCore || cores.wanted(t.lane)) {
		t.rest()
		defer t.pause()()
		patience, cancel := context.WithTimeout(t.ctx, longestPause)
		defer cancel()
		if t.hasCore = cores.take(patience, t.lane); !t.hasCore {
			t.stop(errNoTurn)
		}
	}
}

// pause stops the task's clocks until resume is called.
func (t *turn) pause() (resume func()) {
	took, resumeTimeout := time.Since(t.began), t.timeout.pause()
	return func() {
		t.began = time.Now().Add(-took)
		resumeTimeout()
	}
}

// rest gives up the build's core until its next checkpoint.
func (t *turn) rest() {
	if t.hasCore {
		t.engine.turns.cores.release()
		t.hasCore = false
	}
}

// await waits for another build, which may be slow, and so leaves the first lane to others meanwhile.
func (t *turn) await(ctx context.Context, done <-chan struct{}) error {
	if t.rest(); t.lane == 0 {
		t.release()
	}
	defer t.pause()()
	return await(ctx, done)
}
