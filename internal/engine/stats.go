package engine

import (
	"errors"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// Reason is why a view was built again.
type Reason uint8

// The reasons.
const (
	noReason Reason = iota
	Rerun           // it has no operators, and something that it reads changed
	Tick            // its clock moved
	Idled           // it missed too much while nobody wanted it
	Costly          // taking the changes would have cost more
	TooLarge        // its operators outgrew their memory
	Overflow        // a commit's rows were not kept
	SchemaChange
	ForeignWrite // whose rows could not be found
	Referral     // its operators met data on which only SQLite can rule
	Failure      // of its operators
	ReadFailure  // the database could not be read
	Retry        // it had run out of time or memory
	// Reasons is one more than the last of them.
	Reasons
)

func (r Reason) String() string {
	return [...]string{
		"", "rerun", "tick", "idle", "cost", "memory", "overflow",
		"schema", "foreign", "referral", "failure", "unreadable", "retry",
	}[r]
}

// reasonToDiscard returns why a view goes whose drain has failed.
func reasonToDiscard(err error) Reason {
	switch {
	case errors.Is(err, op.ErrStale):
		return Rerun
	case errors.Is(err, store.ErrMoved):
		return ForeignWrite
	case errors.Is(err, source.ErrDeltaTooLarge):
		return Overflow
	case errors.Is(err, op.ErrOverBudget):
		return Costly
	}
	return reasonFor(err)
}

func reasonFor(failure error) Reason {
	_, endless := errors.AsType[*op.EndlessError](failure)
	_, ofValue := errors.AsType[schema.ValueError](failure)
	switch {
	case endless || ofValue || errors.Is(failure, expr.ErrAmbiguous) || errors.Is(failure, expr.ErrMalformedJSON):
		return Referral
	case errors.Is(failure, op.ErrStateTooLarge) || errors.Is(failure, ErrMemory) || errors.Is(failure, expr.ErrTooBig) ||
		sqlite.PrimaryCode(failure) == sqlite.CodeTooBig:
		return TooLarge
	case sqlite.IsTrouble(failure):
		return ReadFailure
	}
	return Failure
}

// Stats counts what an engine has done, and what it holds.
type Stats struct {
	source.Work
	Steps         int64
	SharedSteps   int64 // times that a statement's shared subplans advanced
	ParallelSteps int64 // steps that used several cores
	Prepared      int64
	Patches       int64
	Hydrations    int64
	Reruns        int64
	// Again counts those of the hydrations and reruns that were not a view's first.
	Again [Reasons]int64
	// Referrals counts the times that operators met data on which only SQLite can rule.
	Referrals int64
	// Rebuilds counts failures of operators on a query that SQLite could answer.
	Rebuilds int64
	// Deferrals counts the times that a view caught up outside a step, and SlowSteps the steps that took long all the same.
	Deferrals, SlowSteps int64
	// Timeouts and Refusals count the builds that ran out of time, and of memory.
	Timeouts, Refusals int64
	// Memory is the bytes that count against MaxMemory.
	Memory, MaxMemory int64
	Foreign           store.ForeignCommits

	Statements, Views, IdleViews, Subscribers int
}

// Stats returns the counts so far.
func (e *Engine) Stats() Stats {
	e.lock.take()
	defer e.lock.release()
	s := e.stats
	s.Patches = e.retention.patches.Load()
	s.Foreign = e.store.ForeignCommits()
	s.Statements = len(e.statements)
	s.Views = int(e.open.Load())
	s.IdleViews = e.idleViews()
	s.Memory, s.MaxMemory = e.used.total.Load(), e.limits.MaxMemory
	return s
}

// Report is Stats in the form that users see.
type Report struct {
	Work            source.Work      `json:"work"`
	Steps           int64            `json:"steps"`
	SharedSteps     int64            `json:"sharedSteps"`
	Prepared        int64            `json:"prepared"`
	Builds          int64            `json:"builds"`
	Rebuilds        map[string]int64 `json:"rebuilds"`
	Patches         int64            `json:"patches"`
	ForeignCommits  int64            `json:"foreignCommits"`
	UntracedCommits int64            `json:"untracedCommits"`
	Queries         int              `json:"queries"`
	Views           int              `json:"views"`
	IdleViews       int              `json:"idleViews"`
	Subscriptions   int              `json:"subscriptions"`
}

// Report returns the report of s.
func (s Stats) Report() Report {
	return Report{
		Work: s.Work, Steps: s.Steps, SharedSteps: s.SharedSteps, Prepared: s.Prepared,
		Builds: s.Hydrations + s.Reruns, Rebuilds: byName(&s.Again), Patches: s.Patches,
		ForeignCommits: s.Foreign.Total, UntracedCommits: s.Foreign.Untraced,
		Queries: s.Statements, Views: s.Views, IdleViews: s.IdleViews, Subscriptions: s.Subscribers,
	}
}

func byName(counts *[Reasons]int64) map[string]int64 {
	named := map[string]int64{}
	for reason := range Reasons {
		if counts != nil && counts[reason] > 0 {
			named[reason.String()] = counts[reason]
		}
	}
	return named
}

// ViewReport counts what has been done for one view, whichever subscriber asked for it.
type ViewReport struct {
	Work          source.Work      `json:"work"`
	Steps         int64            `json:"steps"`
	Rebuilds      map[string]int64 `json:"rebuilds"`
	Subscriptions int              `json:"subscriptions"`
}

// Stats returns the counts of the subscriber's view. They are zero once it is closed.
func (m *Subscriber) Stats() (s ViewReport) {
	e := m.group.engine
	e.lock.take()
	defer e.lock.release()
	if m.view != nil {
		s = m.view.report()
	}
	return s
}

func (v *view) report() ViewReport {
	return ViewReport{Work: v.work, Steps: v.steps, Rebuilds: byName(v.again), Subscriptions: v.subscriberCount}
}

// count adds a finished task to the statistics, and logs any failure of operators that led to it. If the operators were
// too large, it also sets how many reruns must pass before they are tried again. The caller holds the lock.
func (e *Engine) count(t *task) {
	v := t.view
	s := t.view.statement
	v.work.Add(t.work)
	if t.why != noReason {
		v.why = t.why
	}
	if errors.Is(t.outcome.Err, ErrTimeout) {
		e.stats.Timeouts++
		e.log.Warn("a query ran out of time", "limit", e.limits.QueryTimeout, "sql", s.SQL)
	} else if errors.Is(t.outcome.Err, ErrMemory) {
		e.stats.Refusals++
		e.log.Warn("a view was refused", "error", t.outcome.Err, "sql", s.SQL)
	}
	if t.dataflow != nil && !t.watching {
		e.stats.Hydrations++
	} else {
		e.stats.Reruns++
	}
	if v.reruns > 0 && t.reruns > 0 {
		v.reruns = v.reruns - 1
		v.why = max(v.why, TooLarge)
	}
	if v.why != noReason {
		if v.again == nil {
			v.again = new([Reasons]int64)
		}
		v.again[v.why]++
		e.stats.Again[v.why]++
	}
	failure := errors.Join(v.failure, s.failure, t.earlierFailure, t.failure)
	v.failure, s.failure = nil, nil
	switch {
	case failure == nil:
	case reasonFor(failure) == Referral:
		e.stats.Referrals++
	case t.outcome.Err != nil:
	case reasonFor(t.failure) == TooLarge:
		v.reruns = rerunsWhenTooLarge
		e.log.Warn("SQLite reruns a query after each write, since keeping it current needs more memory than a view may have",
			"sql", s.SQL)
	case reasonFor(failure) == ReadFailure:
		e.logFailure("a view was rebuilt after a read failed", failure, "sql", s.SQL)
	default:
		e.stats.Rebuilds++
		e.logFailure("a view was rebuilt after its operators failed", failure, "sql", s.SQL)
	}
}
