package fault_test

import (
	"context"
	"slices"
	"sync"
	"testing"

	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/base/fault"
)

// kind is a fault, and where it can happen.
type kind struct {
	name   string
	points []fault.Point
	// code is what SQLite is told. With none, the fault is a panic or a cancellation.
	code    int32
	cancels bool
	// lasts means that it happens again at every point, until the workload's next stage.
	lasts bool
	// alone means that no view but one may be built again.
	alone bool
}

var (
	diskPoints = []fault.Point{diskOpen, diskRead, diskWrite, diskSync, diskSize}
	ownPoints  = []fault.Point{fault.Read, fault.Write, fault.Pin, fault.Operator, fault.Step, fault.Build}

	kinds = []kind{
		{name: "an I/O error", points: diskPoints, code: lib.SQLITE_IOERR},
		{name: "a dead disk", points: diskPoints, code: lib.SQLITE_IOERR, lasts: true},
		{name: "a full disk", points: []fault.Point{diskWrite}, code: lib.SQLITE_FULL, lasts: true},
		{name: "a busy lock", points: []fault.Point{readLock, writeLock}, code: lib.SQLITE_BUSY},
		{name: "a lock that is kept", points: []fault.Point{writeLock}, code: lib.SQLITE_BUSY, lasts: true},
		{name: "a cancelled context", points: slices.Concat(diskPoints, ownPoints, []fault.Point{writeLock}), cancels: true},
		{name: "a panic in an operator", points: []fault.Point{fault.Operator, fault.Read}, alone: true},
		{name: "a panic elsewhere", points: []fault.Point{fault.Write, fault.Pin, fault.Step, fault.Build}},
		{name: "panics that go on", points: ownPoints, lasts: true},
	}
)

// injector causes a fault at the point with a number, counted from 1.
type injector struct {
	kind
	target int

	mu     sync.Mutex
	passed int
	hit    fault.Point
	active bool
	cancel context.CancelFunc // of the stage
}

func (in *injector) at(p fault.Point) int32 {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !slices.Contains(in.points, p) {
		return 0
	}
	if in.passed++; in.passed == in.target {
		in.hit, in.active = p, in.lasts
	} else if !in.active {
		return 0
	}
	if in.cancels {
		in.cancel()
	} else if in.code == 0 {
		panic("an injected panic")
	}
	return in.code
}

// stage ends any lasting fault, and returns the context of the next stage.
func (in *injector) stage(ctx context.Context) context.Context {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.active = false
	ctx, in.cancel = context.WithCancel(ctx)
	return ctx
}

func (in *injector) install() (remove func()) {
	fail, hook := in.at, func(p fault.Point) { in.at(p) }
	disk.fail.Store(&fail)
	fault.Hook.Store(&hook)
	return func() {
		disk.fail.Store(nil)
		fault.Hook.Store(nil)
	}
}

func TestAFaultAtEachPointInTurn(t *testing.T) {
	w := newWorkload(t)
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			clean := &injector{kind: k}
			usual := w.run(t, clean)
			if usual.errors > 0 || clean.passed == 0 {
				t.Fatalf("with no fault there were %d errors, and %d points", usual.errors, clean.passed)
			}
			stride, tried, withErrors, withRebuilds := 1, 0, 0, 0
			if testing.Short() {
				stride = 7
			}
			for target := 1; target <= clean.passed && !t.Failed(); target += stride {
				in := &injector{kind: k, target: target}
				got := w.run(t, in)
				if k.alone && got.harmed(usual) > 1 {
					t.Errorf("%v views were built again, and not %v", got.rebuilds, usual.rebuilds)
				}
				if t.Failed() {
					t.Logf("that was with point %d, a %s", target, in.hit)
				}
				tried, withErrors, withRebuilds = tried+1, withErrors+min(got.errors, 1), withRebuilds+min(got.harmed(usual), 1)
			}
			t.Logf("%d of %d points: %d gave an error, and %d a rebuild", tried, clean.passed, withErrors, withRebuilds)
			if withErrors+withRebuilds == 0 && k.code != lib.SQLITE_BUSY {
				t.Error("no fault had any effect")
			}
		})
	}
}
