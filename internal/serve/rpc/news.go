package rpc

import (
	"sync/atomic"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

// news sees to it that the first update to show a connection's own mutation names it, since the client then drops its optimistic edit.
//
// With SQLite the connection is locked throughout the write. On a node it is not, and the commit may reach the replica before Postgres
// has answered, so updates are held back from just before the commit. That takes no lock: to wait for a slow client there would keep
// the transaction open.
type news struct {
	// number is the mutation that no update has shown yet, or 0. Any update from lsn on shows it.
	number int64
	lsn    upstream.LSN

	held atomic.Bool
	// withheld has the changes that a sync found, if it was under way when the hold began.
	withheld []*engine.Subscriber
}

// expect records a mutation that has been committed.
func (n *news) expect(number int64, done committed) {
	n.number, n.lsn = number, 0
	if done.pending {
		n.lsn = done.LSN
	}
}

// shownAt returns the mutation that an update at an LSN is the first to show, or 0.
func (n *news) shownAt(lsn upstream.LSN) (number int64) {
	if lsn >= n.lsn {
		number, n.number = n.number, 0
	}
	return number
}

// admit returns the changes to report for a sync, or false while updates are held.
func (n *news) admit(changed []*engine.Subscriber) ([]*engine.Subscriber, bool) {
	if n.held.Load() {
		n.withheld = append(n.withheld, changed...)
		return nil, false
	} else if n.withheld != nil {
		changed, n.withheld = append(n.withheld, changed...), nil
	}
	return changed, true
}
