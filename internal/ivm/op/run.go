package op

import (
	"context"
	"errors"
	"math"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Host runs SQL for operators that have no delta rule.
type Host interface {
	expr.Host
	// Over runs a SELECT on the table HostTable, whose rowids count from 0 and whose columns are c0, c1 and so on.
	Over(sql string, args value.Row, table []value.Row) ([]value.Row, error)
}

// HostTable is the name by which SQL given to Host.Over reads its rows.
const HostTable = `"sqlite_freshet_rows"`

// World is what a run may use during one hydration or step.
type World struct {
	Context context.Context
	Leaf    source.Leaf
	Host    Host
	Work    *source.Work
	Pool    *change.Pool
	// MaxBytes bounds what one run holds.
	MaxBytes int64

	hydrating bool
	leastRoom int64           // below which the run fails
	result    int64           // bytes of the result so far, in a hydration
	texts     footprint.Meter // the long ones that it has counted
	replay    replay
	races     races
	holders   int   // how many operators have read their whole input
	lastStep  int64 // the count of Work.VMSteps at which a drain is over its budget
	crowded   bool  // see FewBatches
	settling  int   // the rank of the task that a drain is at
	recalling bool  // merges remember what they fetch: in a crowded step, or once some level is likely to ask again of all that is below it
	recall    recall
	reserved  int64 // bytes of the rows that wait in a crowded step
}

// Run is the operators of one view. One goroutine uses it at a time.
type Run struct {
	expr.Context
	Work *source.Work

	world   *World
	budget  int64
	room    int64 // bytes that it may take before it is weighed
	offered int64
	scope   Scope
	root    Operator
	router  *source.Router
	scans   *scan // all that are open, as a list
	queue   queue
	owner   Owner
	busy    bool // the owner was told, and Drain has not finished
}

// Owner is told when its run has been offered a change, once before each Drain.
type Owner interface {
	Ready()
}

// Root is the last operator of a plan: an Output or an Emit.
type Root interface {
	open(s *Scope) Operator
}

// ErrOverBudget ends a Drain that has done too much.
var ErrOverBudget = errors.New("the changes caused too much work")

// Hydrate opens a plan on the world's data. The run follows no changes until it is attached.
func Hydrate(plan Root, params value.Row, world *World) (*Run, error) {
	r := &Run{Context: expr.Context{Params: params, MaxBytes: world.MaxBytes}, budget: math.MaxInt64, room: world.MaxBytes}
	world.hydrating, world.leastRoom, world.result, world.lastStep = true, 0, 0, math.MaxInt64
	r.scope = Scope{Env: expr.Env{Context: &r.Context}, run: r}
	err := r.within(world, func() { r.root = plan.open(&r.scope) })
	world.hydrating, world.replay = false, replay{}
	return r, err
}

// Attach connects the run to a router.
func (r *Run) Attach(router *source.Router, owner Owner) {
	r.router, r.owner = router, owner
	for s := r.scans; s != nil; s = s.next {
		s.connect()
	}
}

// Detach disconnects the run from its router, even after a failure, and drops the changes that were not drained.
func (r *Run) Detach() {
	for s := r.scans; s != nil; s = s.next {
		s.disconnect()
		s.pending = nil
	}
	r.router, r.queue, r.busy, r.offered = nil, queue{}, false, 0
}

// Busy reports whether there are changes to drain.
func (r *Run) Busy() bool { return r.busy }

// mostStepsPerRow is how many of SQLite's instructions count as much as a row of the budget. An ordinary fetch takes fewer.
const mostStepsPerRow = 256

// Drain pushes the offered changes through the operators. The world must read
// the version that has them all. After an error, the run can only be detached.
// It fails with ErrOverBudget once it has read or paired more rows than budget, or SQLite has done as much.
func (r *Run) Drain(world *World, budget int64) error {
	r.budget, r.offered = budget, 0
	world.leastRoom, world.lastStep = -world.MaxBytes/2, world.Work.VMSteps+budget*mostStepsPerRow
	world.crowded = len(r.queue.tasks) > FewBatches
	world.recalling, world.reserved = world.crowded, 0
	return r.within(world, func() {
		for len(r.queue.tasks) > 0 && r.Err == nil {
			world.settling = r.queue.tasks[0].rank
			r.queue.pop().settle()
		}
		r.busy, r.queue.tasks = false, emptied(r.queue.tasks)
	})
}

// Offered returns how many changes wait to be drained.
func (r *Run) Offered() int64 { return r.offered }

// Rows returns the result of an Output. It is the same snapshot for as long as no row has been touched.
func (r *Run) Rows() value.List { return r.root.(*output).rows.Snapshot() }

func (r *Run) within(world *World, f func()) error {
	r.world, r.Host, r.Work = world, world.Host, world.Work
	r.check(guard(f))
	r.world, r.Host, r.Work = nil, nil, nil
	if world.recalling {
		world.crowded, world.recalling, world.recall = false, false, recall{}
	}
	return r.Err
}

func guard(f func()) (err error) {
	defer fault.Recover(&err)
	f()
	return nil
}

// read counts one fetched row, and reports whether to go on.
func (r *Run) read() bool {
	fault.At(fault.Read)
	r.Work.RowsRead++
	return r.spend()
}

// spend accounts for handling one row, and reports whether to go on.
func (r *Run) spend() bool {
	const rowsPerCheck = 4096
	if r.budget--; r.budget < 0 {
		r.Fail(ErrOverBudget)
	} else if r.budget%rowsPerCheck == 0 {
		r.check(r.world.Context.Err())
	}
	return r.Err == nil
}

// fetched takes the error of a fetch from SQLite, which may have searched far and found nothing.
func (r *Run) fetched(err error) {
	if r.check(err); r.Work.VMSteps > r.world.lastStep {
		r.Fail(ErrOverBudget)
	}
}

func (r *Run) check(err error) {
	if err != nil {
		r.Fail(err)
	}
}

// schedule has s settled once everything of a lower rank has been.
func (r *Run) schedule(rank int, s settler) {
	r.queue.push(rank, s)
	if !r.busy {
		r.busy = true
		r.owner.Ready()
	}
}
