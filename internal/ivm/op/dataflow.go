package op

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/terms"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Host runs SQL for operators that have no delta rule.
type Host interface {
	expr.Host
	// Now returns what 'now' means to the query.
	Now() time.Time
	// Terms returns what a full-text query searches for, or an error if that is not certain.
	Terms(table *schema.FullText, query string) (terms.Search, error)
	// Query runs a SELECT on the stored tables, at the leaf's version. It returns its cost, of which expected is an
	// estimate or 0. It fails with ErrStale if that is too much for a step.
	Query(sql string, args value.Row, expected int64, yield func(value.Row) bool) (cost int64, err error)
}

// Resources is what a dataflow may use during one hydration or one drain. It belongs to one goroutine.
type Resources struct {
	Context context.Context
	Leaf    source.Leaf
	Host    Host
	Work    *source.Work
	Pool    *change.Pool
	// MaxBytes bounds what one dataflow keeps.
	MaxBytes int64
	// Reserve, if set, is told of what a dataflow keeps, in steps of ReserveBytes or more. An error fails the dataflow.
	Reserve func(bytes int64) error
	// Checkpoint, if set, is called at every few hundred rows.
	Checkpoint func()

	// The rest lasts for that hydration or drain. It is here, and not in each Dataflow, to keep idle views small.
	hydrating               bool
	leastRoom               int64           // the dataflow fails when it has less
	reservedRoom, checkRoom int64           // what it had at the last Reserve, and the least before there is more to do
	resultBytes             int64           // of the result so far, in a hydration
	texts                   footprint.Meter // the long ones that a hydration has counted
	lastVMStep              int64           // the count of Work.VMSteps at which a drain is over its budget
	allowance               *allowance      // of the operators that are running, or nil
	replay                  replay
	races                   races
	opening                 looping // the innermost whose input is being opened
}

// Dataflow is the operators of one view. One goroutine uses it at a time.
type Dataflow struct {
	context expr.Context
	scope   Scope
	root    Operator
	scans   *scan // all that are open, as a list

	router  *source.Router
	owner   Owner
	queue   queue
	offered int64
	busy    bool // the owner was told, and Drain has not finished

	resources *Resources
	rowsLeft  int64 // that it may still handle in this drain
	room      int64 // bytes that it may still be charged before it is measured
}

// Owner is told when its dataflow has been offered a change, once before each Drain.
type Owner interface {
	Ready()
}

// Root is the last operator of a plan: an Output or an Emit.
type Root interface {
	open(s *Scope) Operator
}

// ErrOverBudget ends a Drain that has done too much.
var ErrOverBudget = errors.New("the changes caused too much work")

// Hydrate opens a plan on the data of the resources' leaf. The dataflow follows no changes until it is attached.
func Hydrate(plan Root, params value.Row, r *Resources) (*Dataflow, error) {
	d := &Dataflow{context: expr.Context{Params: params, MaxBytes: r.MaxBytes}, rowsLeft: math.MaxInt64, room: r.MaxBytes}
	d.scope = Scope{Env: expr.Env{Context: &d.context}, dataflow: d}
	r.hydrating = true
	r.leastRoom, r.resultBytes = 0, 0
	r.reservedAt(d.room)
	r.lastVMStep = math.MaxInt64
	err := d.using(r, func() { d.root = plan.open(&d.scope) })
	r.hydrating = false
	r.replay = replay{}
	return d, err
}

// Attach connects the dataflow's scans to a router.
func (d *Dataflow) Attach(router *source.Router, owner Owner) {
	d.router, d.owner = router, owner
	for s := d.scans; s != nil; s = s.next {
		s.connect()
	}
}

// Detach disconnects the dataflow from its router, even after a failure, and drops the changes that were not drained.
func (d *Dataflow) Detach() {
	for s := d.scans; s != nil; s = s.next {
		s.disconnect()
		s.offers.Clear()
	}
	d.router = nil
	d.queue = queue{}
	d.busy = false
	d.offered = 0
}

// Busy reports whether there are changes to drain.
func (d *Dataflow) Busy() bool { return d.busy }

// Offered returns how many changes wait to be drained.
func (d *Dataflow) Offered() int64 { return d.offered }

// vmStepsPerRow is how many of SQLite's instructions count as one row of a drain's budget. An ordinary fetch takes fewer.
const vmStepsPerRow = 256

// Drain pushes the offered changes through the operators. The leaf must read the version that has them all.
// It fails with ErrOverBudget once it has read or paired more than maxRows rows, or SQLite has done as much.
// After an error, the dataflow can only be detached.
func (d *Dataflow) Drain(r *Resources, maxRows int64) error {
	d.rowsLeft = maxRows
	d.offered = 0
	r.leastRoom = -r.MaxBytes / 2
	r.reservedAt(d.room)
	r.lastVMStep = r.Work.VMSteps + maxRows*vmStepsPerRow
	return d.using(r, func() {
		for len(d.queue.tasks) > 0 && d.context.Err == nil {
			if next := d.queue.pop(); next.scope.dataflow != nil {
				r.allowance = next.scope.page.renewed()
				next.flusher.flush()
			}
			if spent, ok := d.context.Err.(*allowance); ok { //nolint:errorlint // nothing wraps a scope's error
				d.context.Err = nil
				spent.of.owner.abandonInput()
			}
		}
		d.busy = false
		d.queue.tasks = emptied(d.queue.tasks)
	})
}

// RowsLeft returns how many more rows the last Drain could have handled.
func (d *Dataflow) RowsLeft() int64 { return d.rowsLeft }

// Rows returns the result of an Output. It is the same snapshot for as long as no row has been touched.
func (d *Dataflow) Rows() value.List { return d.root.(*output).rows.Snapshot() }

// using runs f with some resources, and returns the dataflow's failure. A panic is one.
func (d *Dataflow) using(r *Resources, f func()) error {
	d.resources, d.context.Host = r, r.Host
	d.scope.failOn(recovering(f))
	d.resources, d.context.Host, r.allowance = nil, nil, nil
	return d.context.Err
}

func recovering(f func()) (err error) {
	defer fault.Recover(&err)
	f()
	return nil
}

func (s *Scope) failOn(err error) {
	if err != nil {
		s.Fail(err)
	}
}

// read counts one row that a leaf or an arrangement has yielded, and reports whether to go on.
func (s *Scope) read() bool {
	fault.At(fault.Read)
	s.dataflow.resources.Work.RowsRead++
	return s.spend()
}

// spend counts one row against the drain's budget, and reports whether to go on.
func (s *Scope) spend() bool {
	const rowsPerCheckpoint = 256 // often enough for a deadline, and too seldom to cost anything
	d := s.dataflow
	d.rowsLeft--
	if a := d.resources.allowance; a != nil {
		if a.rowsLeft--; a.rowsLeft < 0 {
			s.Fail(a)
		}
	}
	if d.rowsLeft < 0 {
		s.Fail(ErrOverBudget)
	} else if d.rowsLeft%rowsPerCheckpoint == 0 {
		if d.resources.Checkpoint != nil {
			d.resources.Checkpoint()
		}
		s.failOn(d.resources.Context.Err())
	}
	return s.Err == nil
}

// afterLeaf takes the outcome of a call to the leaf. SQLite may have searched far and found nothing, so its steps count too.
func (s *Scope) afterLeaf(err error) {
	s.failOn(err)
	if r := s.dataflow.resources; r.Work.VMSteps > r.lastVMStep {
		s.Fail(ErrOverBudget)
	}
}
