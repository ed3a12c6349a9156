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
// The builds in the later lanes share all the cores but one, which stays free for steps, cheap builds and the network.

const lanes = 4

// laneWork is how many checkpoints a build may pass in each lane. One comes at every thousand of SQLite's instructions and at
// every few hundred rows, so these are about 15 ms, a quarter of a second, and four seconds.
var laneWork = [lanes]int64{1 << 8, 1 << 12, 1 << 16, math.MaxInt64}

const (
	firstLaneWidth = 32
	// firstLaneTime also ends the first lane, for a build whose instructions are slow.
	firstLaneTime = time.Second
	// sliceWork is how many checkpoints a slow build passes before it offers its core to another.
	sliceWork = 1 << 8
)

var errNoTurn = errors.New("the build has to wait for its turn")

type turns struct {
	lanes [lanes]slots
	cores slots
	// pins is held for reading by whoever may have a pin outside the engine's lock.
	pins sync.RWMutex
}

func (t *turns) init() {
	cores := max(1, runtime.GOMAXPROCS(0)-1)
	t.cores = make(slots, cores)
	for i := range t.lanes {
		t.lanes[i] = make(slots, cores)
	}
	t.lanes[0] = make(slots, max(firstLaneWidth, cores))
}

func laneFor(work int64) (lane uint8) {
	for work > laneWork[lane] {
		lane++
	}
	return lane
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
	began   time.Time
	work    int64
	hasCore bool
	timeout *timeout // of its current task, or nil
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
	t.began, t.work = time.Now(), 0
	return t.ctx
}

// checkpoint is called as a build works. It may block, so the build must hold no lock, and must call rest before it waits for anything.
func (t *turn) checkpoint() {
	if t.ctx.Err() != nil {
		return
	}
	if t.work++; t.lane == 0 && time.Since(t.began) > firstLaneTime {
		t.work = max(t.work, laneWork[0]+1)
	}
	if t.work > laneWork[t.lane] {
		t.release()
		if t.lane++; !t.try() {
			t.stop(errNoTurn)
			return
		}
	}
	if t.lane > 0 && (!t.hasCore || t.work%sliceWork == 0) {
		t.rest()
		defer t.timeout.pause()()
		t.hasCore = t.engine.turns.cores.wait(t.ctx) == nil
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
	defer t.timeout.pause()()
	return await(ctx, done)
}
