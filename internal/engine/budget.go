package engine

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/base/retain"
	"github.com/freshet/freshet/internal/codec/patch"
	"github.com/freshet/freshet/internal/data/value"
)

// One budget covers the memory of all views, and of those that are being built. What can be had again goes first: idle views,
// and then retained results. After that a new view is refused, and only well past the budget a running one.

// ErrMemory is the cause of the error of a view for which the budget, or a quota, has no room.
var ErrMemory = errors.New("there is no memory for the view")

// errQuota is the ErrMemory of one connection's or user's quota. It is a view's outcome like any other error, so that a write or a
// retry has the view built again. But only the group that was building is given it, and any other builds the view for itself.
var errQuota = fmt.Errorf("%w", ErrMemory)

func (o *Outcome) overQuota() bool { return errors.Is(o.Err, errQuota) }

const (
	// largeView is the size from which a view takes long to measure, and is among the first to go.
	largeView = 1 << 20
	// viewOverhead is about what a view takes beside its operators and its result.
	viewOverhead = 512
	// leastGrowth is the least that a view is charged before its count is brought up to date.
	leastGrowth = 8 << 10
	// mostUnseen is what it may be charged, if all views together then hide no more than a part of the budget.
	// Most charges are for rows that replace others, and to measure a view costs as much as a hundred writes to it.
	mostUnseen, unseenPart = 128 << 10, 16
)

// DefaultMaxMemory returns half of what the process may use: the least of the machine's memory, its container's limit and
// GOMEMLIMIT.
var DefaultMaxMemory = sync.OnceValue(func() int64 {
	most := uint64(debug.SetMemoryLimit(-1))
	for _, limitOf := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if limit, err := limitOf(); err == nil {
			most = min(most, limit)
		}
	}
	return int64(most / 2)
})

// memoryUse is guarded by the engine's lock, but for total.
type memoryUse struct {
	total atomic.Int64
	// idle is the part of the total that idle views have, and retained the part in the older results of the others.
	idle, retained int64
}

// Account is what one user's groups have together. It is safe for concurrent use.
type Account struct {
	quota int64
	held  atomic.Int64
	// queued lets one of those groups at a time wait for each lane, so that users take turns.
	queued [lanes]slots
}

// NewAccount returns an account whose views may have some bytes, or any number with 0.
func NewAccount(quota int64) *Account {
	a := &Account{quota: quota}
	for i := range a.queued {
		a.queued[i] = make(slots, 1)
	}
	return a
}

// DefaultQuota returns what one client's views should be allowed.
func (e *Engine) DefaultQuota() int64 {
	return min(e.limits.MaxMemory/4, max(e.limits.MaxViewBytes, DefaultMaxViewBytes))
}

// Limit gives the group's views a quota of bytes, or none with 0, and makes them count for a user too, unless that is nil.
// No Sync may be under way.
func (g *Group) Limit(quota int64, user *Account) {
	g.engine.lock.take()
	defer g.engine.lock.release()
	held := g.held.Load()
	g.hold(-held)
	g.quota, g.user = quota, user
	g.hold(held)
}

func (g *Group) hold(bytes int64) {
	if g.held.Add(bytes); g.user != nil {
		g.user.held.Add(bytes)
	}
}

// charge makes the subscriber count in its group's quota, for its share of a view of some size.
func (m *Subscriber) charge(bytes int64) {
	m.bytes = bytes
	if share := bytes / int64(m.view.subscriberCount); share != m.charged {
		m.group.hold(share - m.charged)
		m.charged = share
	}
}

// Bytes returns about what the subscriber's view had at the last Sync.
func (m *Subscriber) Bytes() int64 { return m.bytes }

func refusal(cause error, whose string, limit int64) error {
	return fmt.Errorf("%w: those of %s may have %d MiB together", cause, whose, (limit+1<<19)>>20)
}

// checkQuotas returns an error if the group or its user would be over quota with some more bytes.
func (g *Group) checkQuotas(more int64) error {
	if g.quota > 0 && g.held.Load()+more > g.quota {
		return refusal(errQuota, "one connection", g.quota)
	} else if g.user != nil && g.user.quota > 0 && g.user.held.Load()+more > g.user.quota {
		return refusal(errQuota, "one user", g.user.quota)
	}
	return nil
}

// reserve counts more bytes for the view that is being built, or returns why there is no room for them. A running view is held to
// the quotas only once memory is short.
func (b *builder) reserve(bytes int64) error {
	e, g, t := b.engine, b.group, b.current
	t.reserved += bytes
	g.hold(bytes)
	used := e.used.total.Add(bytes) - t.credit
	var limit int64
	switch {
	case g.held.Load() <= e.ordinaryShare(): // the running views of others may be at the ceiling
		limit = e.memoryCeiling() + e.limits.MaxMemory/16
	case t.running:
		limit = e.memoryCeiling()
	default:
		limit = e.memoryForLarge()
	}
	if err := g.checkQuotas(-t.credit); err != nil && (!t.running || used > e.memoryForLarge()) {
		return err
	} else if used <= min(limit, e.limits.MaxMemory) {
		return nil
	}
	e.lock.take()
	defer e.lock.release()
	if e.shed(min(limit, e.limits.MaxMemory) + t.credit); e.used.total.Load()-t.credit > limit {
		return refusal(ErrMemory, "all clients", e.limits.MaxMemory)
	}
	return nil
}

// evict discards a subscriber's own view that has grown, if memory is short and its group has more than its share. It reports
// whether it did. The caller holds the lock.
func (g *Group) evict(m *Subscriber) bool {
	e, v := g.engine, m.view
	if v.bytes <= m.bytes || m.bytes == 0 || v.subscriberCount > 1 || v.outcome.Err != nil {
		return false
	}
	grown, needed := v.bytes-m.charged, e.neededMemory()
	over := needed > e.memoryForLarge() && g.checkQuotas(grown) != nil ||
		needed > e.memoryCeiling() && g.held.Load()+grown > e.ordinaryShare()
	if over { // it comes back only as a new view would
		e.invalidate(v, TooLarge)
		v.history.Forget()
		v.hadResult = false
		e.setBytes(v, 0, 0)
		m.charge(0)
	}
	return over
}

// neededMemory is the total, less what can be shed.
func (e *Engine) neededMemory() int64 { return e.used.total.Load() - e.used.idle - e.used.retained }

// ordinaryShare is what a group may have and still be given the last of the budget.
func (e *Engine) ordinaryShare() int64 { return min(largeView, e.limits.MaxMemory/256) }

// memoryForLarge is the part of the budget that is open to any other group.
func (e *Engine) memoryForLarge() int64 { return e.limits.MaxMemory - e.limits.MaxMemory/10 }

// unreserve gives back all that was reserved for a task.
func (b *builder) unreserve(t *task) {
	b.engine.used.total.Add(-t.reserved)
	b.group.hold(-t.reserved)
	t.reserved = 0
}

// memoryCeiling is what the views that are running may grow to.
func (e *Engine) memoryCeiling() int64 { return e.limits.MaxMemory + e.limits.MaxMemory/8 }

// shed drops idle views and then retained results, the large ones first, until the total is within a limit.
func (e *Engine) shed(limit int64) {
	over := func() bool { return e.used.total.Load() > limit }
	for over() && e.idleViews() > 0 {
		e.drop(e.cheapestIdle())
	}
	for _, least := range []int64{largeView, 1} {
		if !over() || e.used.retained < limit/64 { // too little to be worth a visit to every view
			return
		}
		for _, s := range e.statements {
			for v := range s.views.All() {
				if v.retained >= least {
					v.history.Forget()
					e.setBytes(v, v.bytes, 0)
				}
			}
		}
	}
}

// setBytes records the size of a view's operators and result, and of what it retains besides.
func (e *Engine) setBytes(v *view, bytes, retained int64) {
	grown := bytes + retained - v.bytes - v.retained
	if e.used.total.Add(grown); v.idle != nil {
		e.used.idle += grown
	} else {
		e.used.retained += retained - v.retained
	}
	v.bytes, v.retained = bytes, retained
}

// countBuilt records the size of a view that has been built afresh, and so shares nothing with its older results.
func (e *Engine) countBuilt(v *view, bytes int64) {
	bytes += viewOverhead + int64(len(v.key))
	e.setBytes(v, bytes, min(v.retained+v.bytes, int64(v.history.Len())*max(v.bytes, bytes)))
	v.measured, v.unmeasured = bytes, false
	if v.dataflow != nil {
		v.counted = v.dataflow.Room()
	}
}

// countGrowth adds what a view's operators have been charged, once that is worth counting. They are never credited, so it also has
// them measured from time to time. It reports false if the view has to go.
func (e *Engine) countGrowth(v *view) bool {
	grown := v.counted - v.dataflow.Room()
	if grown < leastGrowth+v.bytes/8 || grown < mostUnseen && grown*int64(e.open.Load()) < e.limits.MaxMemory/unseenPart {
		return true
	}
	e.setBytes(v, v.bytes+grown, v.retained)
	switch v.counted -= grown; {
	case v.bytes <= largeView || v.table != nil && v.bytes > 2*v.measured:
		bytes, retained := measureView(v.dataflow, v.history, v.ownTable())
		v.dataflow.Measured(bytes, e.limits.MaxViewBytes)
		e.countMeasured(v, bytes, retained)
	case v.bytes > v.measured+v.measured/2:
		v.unmeasured = true // which would hold up the step
	}
	if e.used.total.Load() > e.limits.MaxMemory {
		e.crowded = true
	}
	return v.bytes <= largeView || e.neededMemory() <= e.memoryCeiling()
}

func (e *Engine) countMeasured(v *view, bytes, retained int64) {
	e.setBytes(v, bytes+viewOverhead+int64(len(v.key)), retained)
	v.measured, v.counted, v.unmeasured = v.bytes, v.dataflow.Room(), false
}

type measurable interface{ Measure(*footprint.Meter) }

// ownTable returns what a shared subplan has filled, or nil.
func (v *view) ownTable() measurable {
	if v.table == nil {
		return nil
	}
	return v.shared.tables.Rows(v.table, v.table.Stored)
}

// measureView takes time in proportion to what it measures. h and table may be nil.
func measureView(dataflow measurable, h *history, table measurable) (bytes, retained int64) {
	var m footprint.Meter
	if dataflow.Measure(&m); table != nil {
		table.Measure(&m)
	}
	if bytes = m.Bytes; h != nil {
		h.Measure(&m, func(kept *patch.Result) { value.MeasureList(&m, kept.Rows) })
	}
	return bytes, m.Bytes - bytes
}

// idleQueue returns the queue for a view of some size. The large ones are apart, so that they can go first.
func (e *Engine) idleQueue(large bool) *retain.Idle[*view] {
	if large {
		return &e.idle[0]
	}
	return &e.idle[1]
}

func (e *Engine) idleViews() int { return e.idle[0].Len() + e.idle[1].Len() }

func (e *Engine) cheapestIdle() *view { return e.idleQueue(e.idle[0].Len() > 0).First().View }
