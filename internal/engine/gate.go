package engine

import (
	"slices"

	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// gate puts a subscriber on the view that a query.Gate calls for. A hidden subscriber of the same group follows the check, so the
// two are always read at one version, and whoever is shut out neither builds the shared view nor hears of it.
type gate struct {
	*query.Gate
	check, guarded *Subscriber
	whole          Query
	args, rowArgs  sqlite.Args
	// reader ties cursors to the view of the check. Others of the shared view would tell what it held before the user was let in.
	reader uint64
}

// addGate reports false if the query's gate does not hold for the arguments. The caller holds the lock.
func (m *Subscriber) addGate(q Query, args sqlite.Args) bool {
	checkArgs, rowArgs, ok := q.Gate.Split(args)
	if !ok {
		return false
	}
	v := m.group.engine.viewOf(Query{SQL: q.Gate.Check, Refresh: q.Refresh, Gate: q.Gate}, checkArgs, false)
	m.gate = &gate{
		Gate: q.Gate, guarded: m, whole: Query{SQL: q.SQL, Refresh: q.Refresh}, args: args, rowArgs: rowArgs, reader: v.history.Token,
	}
	m.gate.check = &Subscriber{group: m.group, id: m.id, checks: m.gate}
	m.gate.check.moveTo(v)
	return true
}

func (m *Subscriber) dropGate(reader bool) {
	if m.gate != nil {
		m.gate.check.leaveView(reader)
		m.gate = nil
	}
}

// followGates takes the checks out of what a Sync is about to report, and moves the subscribers behind them. It reports whether any
// moved, and so need an outcome.
func (g *Group) followGates() (moved bool) {
	g.unreported = slices.DeleteFunc(g.unreported, func(m *Subscriber) bool {
		if m.checks != nil {
			m.reporting = false
			moved = m.checks.follow() || moved
		}
		return m.checks != nil
	})
	return moved
}

func (t *gate) follow() (moved bool) {
	m, e, checked := t.guarded, t.guarded.group.engine, &t.check.outcome
	e.lock.take()
	defer e.lock.release()
	if m.gate == nil { // it has closed
		return false
	}
	q, args := t.whole, t.args
	switch rows := checked.Result.Rows.Len(); {
	case checked.Err != nil: // the whole query may not fail, or not in the same words
		m.dropGate(false)
	case rows == 1:
		q.SQL, args = t.Open, t.rowArgs
	case rows == 0:
		q.SQL, args = t.Shut, t.rowArgs
	}
	if q.SQL != t.whole.SQL && t.Translated() {
		q.Gate = t.Gate
	}
	v := e.viewOf(q, args, false)
	if moved = v != m.view; moved {
		m.moveTo(v)
	}
	return moved
}
