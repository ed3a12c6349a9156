package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// The defaults of Limits.
const (
	DefaultQueryTimeout  = 30 * time.Second
	DefaultMaxQueryBytes = 8 << 20
	DefaultMaxQueryDepth = 1000
	DefaultMaxViewBytes  = 256 << 20
)

// noMemoryLimit leaves room to add to it.
const noMemoryLimit = math.MaxInt64 / 4

// ErrTimeout is the cause of the error of a query that took longer than Limits.QueryTimeout.
var ErrTimeout = errors.New("the query took too long")

// Limits bound one query, or the memory of all. Zero means the default, and a negative number no bound.
type Limits struct {
	// QueryTimeout bounds one hydration or rerun.
	QueryTimeout                 time.Duration
	MaxQueryBytes, MaxQueryDepth int
	MaxViewBytes, MaxMemory      int64
}

func (l Limits) resolved() Limits {
	return Limits{
		QueryTimeout:  cmp.Or(l.QueryTimeout, DefaultQueryTimeout),
		MaxQueryBytes: bound(l.MaxQueryBytes, DefaultMaxQueryBytes, math.MaxInt),
		MaxQueryDepth: bound(l.MaxQueryDepth, DefaultMaxQueryDepth, math.MaxInt),
		MaxViewBytes:  bound(l.MaxViewBytes, DefaultMaxViewBytes, noMemoryLimit),
		MaxMemory:     bound(l.MaxMemory, DefaultMaxMemory(), noMemoryLimit),
	}
}

func bound[T int | int64](given, usual, none T) T {
	if given < 0 {
		return none
	}
	return min(cmp.Or(given, usual), none)
}

// checkText returns the error of a query that is too long or too deep to be prepared.
func (e *Engine) checkText(sql string) error {
	if e.dialect == nil && e.store.IsReplica() {
		return &query.Error{Message: replicaNeedsNode, SQL: sql, Offset: -1}
	}
	return query.CheckSize(sql, e.limits.MaxQueryBytes, e.limits.MaxQueryDepth)
}

// timeout is a timer that does not count the time spent waiting for others.
type timeout struct {
	timer    *time.Timer
	deadline time.Time
}

// pause stops the timer until resume is called. It does nothing to nil.
func (t *timeout) pause() (resume func()) {
	if t == nil || !t.timer.Stop() {
		return func() {}
	}
	left := time.Until(t.deadline)
	return func() {
		t.deadline = time.Now().Add(left)
		t.timer.Reset(left)
	}
}

// withTimeout runs f, which works on sql through conn, under Limits.QueryTimeout. If the time runs out, the error
// includes hint.
func (e *Engine) withTimeout(outer context.Context, conn *sqlite.Conn, sql, hint string, f func(context.Context, *timeout) error) error {
	limit := e.limits.QueryTimeout
	if limit < 0 {
		return f(outer, nil)
	}
	ctx, cancel := context.WithCancel(outer)
	defer cancel()
	t := timeout{time.AfterFunc(limit, cancel), time.Now().Add(limit)}
	defer t.timer.Stop()
	defer conn.Watch(ctx)()
	err := f(ctx, &t)
	if err != nil && ctx.Err() != nil && outer.Err() == nil {
		message := fmt.Sprintf("the query took longer than its limit of %v: %s", limit, hint)
		return &query.Error{Message: message, SQL: sql, Offset: -1, Cause: ErrTimeout}
	}
	return err
}

// rerunsWhenTooLarge is how many times SQLite reruns a query whose operators outgrew the limit, before they are tried
// again.
const rerunsWhenTooLarge = 16

// overMemoryLimit measures a view, and reports whether it uses more than Limits.MaxViewBytes. That takes time in
// proportion to the view's size.
func (e *Engine) overMemoryLimit(v *view) bool {
	var m footprint.Meter
	v.dataflow.Measure(&m)
	if v.table != nil {
		v.shared.tables.Measure(&m)
	}
	limit := e.limits.MaxViewBytes
	if v.table != nil {
		limit *= min(int64(len(v.shared.subplans)), math.MaxInt64/limit) // the tables of all the subplans were measured
	}
	uncounted := v.counted - v.dataflow.Room()
	v.dataflow.Measured(m.Bytes, e.limits.MaxViewBytes)
	v.counted = v.dataflow.Room() + uncounted
	return m.Bytes > limit
}
