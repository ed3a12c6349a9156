package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/codec/patch"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/store"
)

// build computes a task's outcome. An error of the query becomes that outcome. Only an error that says nothing about
// the query, such as a cancelled context, is returned.
func (b *builder) build(t *task) error {
	b.current = t
	if err := b.turn.beginTask(); err != nil {
		return err
	}
	outer, sql := b.ctx, t.view.statement.SQL
	const advice = "explain may name an index that helps"
	err := b.engine.withTimeout(outer, b.conn, sql, advice, func(ctx context.Context, limit *timeout) error {
		b.ctx, b.turn.timeout = ctx, limit
		return b.compute(t)
	})
	b.ctx, t.lane = outer, min(b.turn.lane, b.turn.taskLane())
	if errors.Is(err, errQuota) {
		b.overQuota = true
		err = &query.Error{Message: err.Error(), SQL: sql, Offset: -1, Cause: errQuota}
	} else if errors.Is(err, ErrMemory) {
		err = &query.Error{Message: err.Error(), SQL: sql, Offset: -1, Cause: ErrMemory}
	}
	if errors.Is(err, ErrTimeout) || errors.Is(err, ErrMemory) {
		t.failure = nil
	}
	if _, panicked := errors.AsType[*fault.Panic](err); panicked {
		b.engine.logFailure("a query could not be run", err, "sql", sql)
		err = &query.Error{Message: err.Error(), SQL: sql, Offset: -1, Cause: err}
	}
	if _, ofQuery := errors.AsType[*query.Error](err); ofQuery && b.ctx.Err() == nil {
		t.outcome = Outcome{Err: err}
		t.dataflow, t.shared, t.bytes = nil, nil, 0
		b.unreserve(t)
		return nil
	}
	return err
}

// working has the builder take turns with others until stop is called. Meanwhile it must hold no lock.
func (b *builder) working() (stop func()) {
	b.conn.OnProgress(b.turn.checkpoint)
	return func() {
		b.conn.OnProgress(nil)
		b.turn.rest()
	}
}

// compute hydrates the task's view if it can, and otherwise has SQLite run the query.
func (b *builder) compute(t *task) (err error) {
	defer fault.Recover(&err)
	fault.At(fault.Build)
	if t.resumption != nil && b.resume(t) {
		return nil
	}
	b.unreserve(t)
	q, err := b.prepare(t)
	if err != nil {
		return err
	}
	params, err := q.Bind(t.view.args)
	if err != nil {
		return err
	}
	if t.view.statement.HasTime {
		b.engine.store.WatchTimes()
		if err := b.engine.store.CheckTimes(b.ctx, q.SQL); errors.Is(err, store.ErrTimeFormat) {
			return &query.Error{Message: err.Error(), SQL: q.SQL, Offset: -1}
		} else if err != nil {
			return err
		}
	}
	again := t.general != nil
	t.general = q
	if q, err = q.Fit(b.conn, params); err != nil {
		return err
	}
	if err := b.reserve(viewOverhead); err != nil {
		return err
	}
	maxBytes := b.engine.limits.MaxViewBytes
	b.conn.SetMaxBytes(maxBytes)
	defer b.conn.SetMaxBytes(0)
	if q.Plan != nil && t.reruns == 0 {
		switch err = b.hydrate(t, q, q.Plan, params); {
		case t.dataflow != nil:
			t.outcome.Result = patch.Result{Columns: q.Columns, Rows: t.dataflow.Rows(), Keys: q}
			return nil
		case err != nil:
			return err
		case errors.Is(t.failure, op.ErrResultTooLarge):
			return q.TooLarge(maxBytes)
		case errors.Is(t.failure, ErrMemory) && t.reserved < maxBytes/2:
			return t.failure
		case errors.Is(t.failure, ErrMemory): // it would most likely have been too large in any case
			t.failure = op.ErrStateTooLarge
		case errors.Is(t.failure, op.ErrOutdated) && !again:
			b.outdate(t)
			return b.compute(t)
		}
		// The operators failed, but only SQLite can say that the query does. If SQLite has an answer, that stands until
		// an input changes.
	}
	b.conn.SetNow(t.now)
	defer b.conn.SetNow(time.Time{})
	t.outcome.Result.Columns = q.Columns
	b.unreserve(t)
	t.outcome.Result.Rows, err = b.rerun(t, q, params)
	t.bytes = t.reserved
	if err == nil && identical(t.previous, t.outcome) {
		t.outcome = t.previous // so that nobody is notified, and no new result is retained
	}
	if err == nil && q.Watcher != nil {
		err = b.hydrate(t, q, q.Watcher, params)
		t.watching, t.failure = t.dataflow != nil, nil // without one, any change to its tables is cause for a rerun
	}
	return err
}

// outdate has the task's query planned again.
func (b *builder) outdate(t *task) {
	b.engine.lock.take()
	defer b.engine.lock.release()
	s := t.view.statement
	b.prepared = nil
	s.outdated = s.outdated || s.query == t.general
}

// rerun has SQLite answer a query. If the operators have found a recursion in it to be endless, SQLite can answer only by
// not reading that far. So unless a LIMIT would stop it, it gets a few times the work that they did, and not until the timeout.
func (b *builder) rerun(t *task, q *query.Query, params value.Row) (value.List, error) {
	const timesTheWork = 4
	endless, proved := errors.AsType[*op.EndlessError](t.failure)
	if proved && !endless.MayStop {
		leastSteps := int64(1 << 20)
		if endless.Lengthens { // these take about as long
			leastSteps = 1 << 17
		}
		failure := &query.Error{Message: endless.Error(), SQL: q.SQL, Offset: -1, Cause: query.ErrTooLarge}
		defer b.conn.LimitSteps(leastSteps+timesTheWork*t.work.VMSteps, failure)()
	}
	defer b.working()()
	return q.Run(b.conn, params, b.engine.limits.MaxViewBytes, b.reserve, &t.work)
}

// identical reports whether a rerun gave exactly the result of the rerun before it.
func identical(before, after Outcome) bool {
	a, b := before.Result, after.Result
	if before.Err != nil || a.Keys != nil || !slices.Equal(a.Columns, b.Columns) {
		return false
	}
	sameRow := func(x, y value.Item) bool { return slices.EqualFunc(x.Row(), y.Row(), value.Identical) }
	for range btree.Diff(a.Rows, b.Rows, sameRow) {
		return false
	}
	return true
}
