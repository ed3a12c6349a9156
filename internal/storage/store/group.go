package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Most of a small durable write is the wait for the disk. So the job that gets the lease, the leader, takes those that are waiting
// behind it into its transaction, as riders. It never waits for one to come.
//
// A rider only ever succeeds there. At any trouble the transaction is rolled back, the jobs before that rider run again without it,
// and it leads the next transaction. So each job has the outcome that it would have had alone. Savepoints could not give that, since
// OR ROLLBACK and an interruption undo the whole transaction.

const (
	// boardingTime is how long a transaction takes in riders, and so about the most work that is done twice.
	boardingTime = 10 * time.Millisecond
	// riderTime is how long one rider may hold up the others.
	riderTime = 20 * time.Millisecond
)

// errAlone stops a rider that needs a transaction of its own.
var errAlone = errors.New("the script cannot share a commit")

// group is the jobs of one transaction.
type group struct {
	session *Session
	lease   *lease
	leader  *job
	riders  []*waiter
	closed  bool // it takes no more riders
}

// commitGroup does the leader's job, and those of any riders. The caller holds the lease.
func (s *Store) commitGroup(leader *job) {
	g := group{session: s.exec, lease: &s.lease, leader: leader}
	if leader.err = leader.admit(); leader.err == nil {
		leader.err = g.session.Enter(context.Background())
	}
	if leader.err != nil {
		return
	}
	defer g.session.Leave()
	g.session.allOrNothing = true
	if leader.script.Timeout > 0 {
		s.lease.promiseRelease()
	}
	for !g.fill() {
		_ = g.session.Rollback() // fails only when the store is closing, which rolls back too
		if leader.err != nil {
			return
		}
	}
	g.commit()
}

// fill begins the transaction and runs its jobs. If one fails, it sends that and all later riders back, and reports false.
func (g *group) fill() bool {
	unwatch := g.session.conn.Watch(g.leader.ctx)
	err := g.session.Sync()
	if err == nil {
		err = g.session.RunText("BEGIN IMMEDIATE")
	}
	unwatch()
	start := time.Now()
	if err == nil {
		err = g.runLeader()
	}
	if g.leader.err = err; err != nil {
		g.cut(0)
		return false
	}
	for i := 0; i < len(g.riders) || g.board(start); i++ {
		j := g.riders[i].job
		_, err := g.session.run(j, min(cmp.Or(j.script.Timeout, riderTime), riderTime), true)
		if err != nil || g.session.conn.ViolatesForeignKeys() { // which a later rider might mend
			g.cut(i)
			return false
		}
	}
	return true
}

func (g *group) runLeader() error {
	script := &g.leader.script
	plain, err := g.session.run(g.leader, script.Timeout, false)
	if !plain || g.session.conn.ViolatesForeignKeys() {
		g.cut(0)
	}
	if errors.Is(err, ErrTimeout) {
		if script.OnTimeout != nil {
			script.OnTimeout()
		}
		return fmt.Errorf("%w, since it took longer than its limit of %v", ErrTimeout, script.Timeout)
	}
	return err
}

// board takes one more rider, and reports whether it did.
func (g *group) board(start time.Time) bool {
	if g.closed || time.Since(start) > boardingTime {
		return false
	}
	w := g.lease.nextRider()
	if w == nil {
		return false
	}
	g.riders = append(g.riders, w)
	if w.job.mayHavePragma() || w.job.admit() != nil {
		g.cut(len(g.riders) - 1)
	}
	return !g.closed
}

// mayHavePragma errs towards yes. Many pragmas take effect as they are compiled, even under EXPLAIN, and no rollback undoes that. So
// one in a rider would change the earlier jobs when they run again.
func (j *job) mayHavePragma() bool { return strings.Contains(strings.ToLower(j.script.SQL), "pragma") }

// cut keeps only the first n riders.
func (g *group) cut(n int) {
	g.lease.putBack(g.riders[n:])
	g.riders, g.closed = g.riders[:n], true
}

// commit ends the jobs. They share any error: that is the disk's, and they may have been stored in spite of it.
func (g *group) commit() {
	session := g.session
	session.version = session.store.Version()
	end := "COMMIT"
	if !g.leader.ran && !slices.ContainsFunc(g.riders, func(w *waiter) bool { return w.job.ran }) {
		end = "ROLLBACK" // which makes no version
	}
	err := session.RunText(end)
	if err != nil {
		_ = session.Rollback() // SQLite may have done so already
	}
	g.leader.done.Version, g.leader.err = session.version, err
	for _, w := range g.riders {
		w.job.done.Version, w.job.err = session.version, err
	}
	g.lease.serve(g.riders)
}
