package op

import (
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// One change can have far more matches than a page has rows, as when a busy author is renamed, or a user joins a large project.
// So the operators under a Take may spend on a change only about what it cost to read the page. Past that they are stopped
// and closed, and the take opens them again. Either way, the change costs at most twice the cheaper of the two.

// leastAllowance is the rows that a change may cost even under a page that cost nothing.
const leastAllowance = 64

// allowance is how many more rows may be read or made before some work is given up. It is also the failure that ends that work.
type allowance struct {
	// of is nil for an attempt.
	of       *pageScope
	rowsLeft int64
}

func (*allowance) Error() string { return "some work has cost more than its allowance" }

// pageScope is the scope of the operators under a take that may open them again.
type pageScope struct {
	Scope
	allowance allowance
	owner     *take
	cost      int64
	filters   []*dynamicFilter // those that are Paged, from the lowest up
}

// renewed returns the whole allowance of p, or nil if p is nil.
func (p *pageScope) renewed() *allowance {
	if p == nil {
		return nil
	}
	p.allowance = allowance{p, leastAllowance + p.cost}
	if p.owner.Tight {
		p.allowance.rowsLeft = 3
	}
	return &p.allowance
}

// attempt runs f, which may only fetch, and reports whether it needed no more than some rows.
// Otherwise f saw a failure, which is then taken back.
func (s *Scope) attempt(rows int64, f func()) (finished bool) {
	r, own := s.dataflow.resources, &allowance{rowsLeft: rows}
	outer := r.allowance
	r.allowance = own
	f()
	r.allowance = outer
	if s.Err == error(own) { //nolint:errorlint // nothing wraps a scope's error
		s.Err = nil
		return false
	}
	return true
}

// openInput opens the input and reads the first rows.
func (t *take) openInput() {
	s, work := t.scope, t.scope.dataflow.resources.Work
	before := *work
	if t.Rereads {
		t.under = &pageScope{Scope: *s, owner: t}
		s = &t.under.Scope
		s.page = t.under
	}
	t.input = t.Input.Open(s, Edge{To: t})
	t.fill(t.end + t.spares())
	t.startHorizon(s)
	if t.Rereads {
		t.under.cost = work.Since(before).Cost()
	}
}

func (t *take) Close() {
	t.closeInput()
	if t.given != nil {
		t.given.Close()
	}
}

func (t *take) closeInput() {
	t.input.Close()
	if t.under != nil {
		t.under.dataflow = nil // which cancels the flushes that its operators have scheduled
	}
}

// abandonInput closes operators that were stopped in the middle of a change, or whose parameters have changed.
func (t *take) abandonInput() {
	if t.under.dataflow == nil {
		return
	}
	t.closeInput()
	t.input, t.horizon = &values{&Values{}, t.scope}, nil
	t.scope.schedule(t.Rank, t)
}

// flush reads the page again, and pushes how it differs.
func (t *take) flush() {
	var before []value.Row
	t.Fetch(Request{}, t.scope.collect(&before))
	t.rows, t.bound = ranked{}, nil
	t.openInput()

	var changes []change.Change
	t.Fetch(Request{}, func(row value.Row) bool {
		for ; len(before) > 0 && t.Order.Compare(before[0], row) < 0; before = before[1:] {
			changes = append(changes, change.Change{Old: before[0]})
		}
		var old value.Row
		if len(before) > 0 && t.Order.Compare(before[0], row) == 0 {
			old, before = before[0], before[1:]
		}
		changes = appendChange(changes, old, row)
		return true
	})
	for _, row := range before {
		changes = append(changes, change.Change{Old: row})
	}
	t.scope.push(t.out, changes)
}

// Given is one row, some of whose columns a Take makes the view's parameters, from First on. Only its input reads those.
type Given struct {
	Input   Node
	Columns []int
	First   int
}

const givenPort = 1

func (t *take) openGiven() {
	if t.Given == nil {
		return
	}
	t.given = t.Given.Input.Open(t.scope, Edge{t, givenPort})
	t.setParams(make(value.Row, slices.Max(t.Given.Columns)+1)) // in case of a failure
	t.given.Fetch(Request{}, func(row value.Row) bool {
		t.setParams(row)
		return false
	})
}

func (t *take) setParams(row value.Row) {
	t.scope.SetParams(slices.Concat(t.scope.Params[:t.Given.First], pick(row, t.Given.Columns)))
}

func (t *take) pushGiven(changes []change.Change) {
	for _, c := range changes {
		if c.New != nil && !slices.EqualFunc(t.scope.Params[t.Given.First:], pick(c.New, t.Given.Columns), value.Identical) {
			t.abandonInput()
			t.setParams(c.New)
		}
	}
}
