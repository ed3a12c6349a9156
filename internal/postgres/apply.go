package postgres

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/postgres/tables"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

// Transactions that are already waiting share one commit of the replica, for a time between these. That is a few times what the
// last commit took, since scattered keys dirty many pages, and a longer batch writes each of them less often.
const (
	shortestBatch, longestBatch = 20 * time.Millisecond, 500 * time.Millisecond
	batchFactor                 = 4
)

// applier applies one replication stream to the replica. It batches the transactions of Postgres into commits of
// SQLite.
type applier struct {
	*session
	feed *feed
	// copied lists the tables that were copied just before this stream began. Until the stream reaches copied.at, their
	// changes are skipped, since the copy has them, and nothing is committed.
	copied copied
	replay *replay // nil once the stream has reached the replica's LSN

	position    upstream.LSN            // every transaction before it has been applied
	transaction *pglogrepl.BeginMessage // nil between them
	commits     int64
	flushed     time.Time
	batch       time.Duration
	// These count what has not been committed yet.
	transactions, changes int64
	unchecked             guardCheck
	fetches               fetches
	pending               pending
	hastened              upstream.LSN     // Postgres has been made to flush its log this far
	fetched               map[uint32]int64 // counts each table's fetches since the last commit at which the node was not stale

	reviewed  *tables.Choice
	meanings  meanings                 // of reviewed
	awaited   *tables.Choice           // has constraints that the replica may take once the stream has passed its LSN
	owners    map[uint32]*tables.Table // by the OID under which their changes come
	relations map[uint32]*relation
	described uint32 // the relation that was described last, until the change that it was described for
}

// stream applies the slot's changes until something fails.
func (s *session) stream(ctx context.Context, c conn, done copied) error {
	a := &applier{session: s, copied: done, position: s.replica.State.LSN, relations: map[uint32]*relation{}, fetched: map[uint32]int64{}}
	if err := a.loadMeanings(); err != nil {
		return err
	}
	// The replica must not be compared with an observation from before the copy.
	now, err := s.watcher.fresh(ctx)
	if err != nil {
		return err
	} else if err := a.review(now); err != nil {
		return err
	}
	start, err := a.startReplay(ctx, c)
	if err != nil {
		return err
	}
	a.feed, err = s.openFeed(ctx, c, start)
	if err != nil {
		return err
	}
	defer a.feed.close()
	idle := time.NewTicker(statusInterval)
	defer idle.Stop()
	for err = a.flush(ctx, false); err == nil; {
		select {
		case chunk, open := <-a.feed.chunks:
			if !open {
				return a.feed.err
			}
			for i := 0; i < len(chunk) && err == nil; i++ {
				err = a.handle(ctx, &chunk[i])
			}
		case <-s.watcher.news:
			err = a.flush(ctx, false)
		case <-idle.C:
			err = a.flush(ctx, true)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}

func (a *applier) handle(ctx context.Context, e *event) error {
	if a.replay != nil {
		skipped, err := a.skip(e)
		if skipped || err != nil {
			return err
		}
	}
	switch m := e.message.(type) {
	case nil:
		return a.keepAlive(ctx, e.keepalive)
	case *pglogrepl.BeginMessage:
		if err := a.commitCopyBefore(ctx, m); err != nil {
			return err
		}
		a.transaction = m
	case *pglogrepl.CommitMessage:
		a.replica.State.Last = transactionOf(a.transaction)
		delete(a.fetches.writers, a.transaction.Xid)
		a.transaction, a.position = nil, max(a.position, upstream.LSN(m.TransactionEndLSN))
		a.transactions++
		// Only a transaction that has arrived whole is waited for, so a large one delays none before it.
		a.commits++
		if a.commits == a.feed.commits.Load() || time.Since(a.flushed) > max(shortestBatch, a.batch) {
			return a.flush(ctx, false)
		}
	case *pglogrepl.RelationMessage:
		// One comes before the first change to a table after anything has been done to it.
		a.relations[m.RelationID], a.described = &relation{message: m}, m.RelationID
		now, err := a.watcher.seeing(ctx, a.transaction.Xid)
		if err != nil {
			return err
		}
		return a.review(now)
	case *pglogrepl.InsertMessage:
		return a.change(ctx, m.RelationID, func(r *relation) error { return a.insert(ctx, r, m) })
	case *pglogrepl.UpdateMessage:
		return a.change(ctx, m.RelationID, func(r *relation) error { return a.update(ctx, r, m) })
	case *pglogrepl.DeleteMessage:
		return a.change(ctx, m.RelationID, func(r *relation) error { return a.delete(ctx, r, m) })
	case *pglogrepl.TruncateMessage:
		a.described = 0
		return a.truncate(m.RelationIDs)
	}
	return nil
}

// keepAlive learns how far the log has been read with nothing in it for the replica.
// Postgres asks for an answer when it wants to shut down, and waits until all is confirmed.
func (a *applier) keepAlive(ctx context.Context, m pglogrepl.PrimaryKeepaliveMessage) (err error) {
	if a.transaction == nil {
		a.position = max(a.position, upstream.LSN(m.ServerWALEnd))
		if m.ReplyRequested || a.commits == a.feed.commits.Load() {
			err = a.flush(ctx, m.ReplyRequested)
		}
	}
	a.feed.confirm(a.replica.Durable(), m.ReplyRequested)
	return err
}

// flush commits what has been applied, unless the replica would then show a state that Postgres never had. If only the
// position has moved, it writes nothing unless store is set. Storing the position lets the slot advance.
func (a *applier) flush(ctx context.Context, store bool) error {
	if a.transaction != nil || a.replay != nil || a.position < a.copied.at {
		return nil
	}
	if a.copied.marked && a.replica.State.Last.LSN < a.copied.at {
		return nil
	}
	if err := a.review(a.watcher.latest.Load()); err != nil {
		return err
	} else if a.position < a.pending.until {
		return a.hasten(ctx, a.pending.until)
	}
	if settled, err := a.settleFetches(ctx); !settled {
		return err
	}
	if err := a.watcher.checkGuards(ctx, a.unchecked); err != nil {
		return err
	}
	a.unchecked = guardCheck{}
	now := a.watcher.latest.Load()
	if err := a.review(now); err != nil {
		return err
	}
	if settled, err := a.settlePending(ctx); !settled || err != nil {
		return err
	}
	if err := a.redescribe(); err != nil {
		return err
	}
	if a.replica.Writing() || store && a.position > a.replica.Durable() {
		a.replica.State.LSN = a.position
		start := time.Now()
		if err := a.replica.Commit(); err != nil {
			return err
		}
		a.batch = min(batchFactor*time.Since(start), longestBatch)
		a.feed.confirm(a.position, false)
		clear(a.diverged)
	}
	a.tracker.Transactions.Add(a.transactions)
	a.tracker.Changes.Add(a.changes)
	a.transactions, a.changes = 0, 0
	a.flushed = time.Now()
	a.visible = max(a.visible, a.position)
	a.tracker.Applied(a.visible, now.Sample)
	if !a.tracker.Stale() {
		clear(a.fetched)
	}
	if !a.streamed && a.visible >= a.goal {
		a.streamed = true
		a.log.Info("following Postgres", "from", a.from.String(), "slot", string(a.slot), "lsn", a.visible.String())
		a.decide(nil)
	}
	return nil
}

// target returns the table that the current transaction's changes to a relation are for, if there is one.
func (a *applier) target(oid uint32) *tables.Table {
	t := a.owners[oid]
	if t == nil || upstream.LSN(a.transaction.FinalLSN) < a.copied.at && a.copied.tables[t.OID] {
		return nil
	}
	return t
}

func (a *applier) change(ctx context.Context, oid uint32, apply func(*relation) error) error {
	t := a.target(oid)
	r := a.relations[oid]
	described := a.described
	a.described = 0
	if t == nil {
		return nil
	} else if r == nil {
		return errors.New("the stream has a change to a table that it has not described")
	} else if described != 0 && a.owners[described] != t {
		// A change that is published by its root follows the description of its partition. This one has left the table, with its rows.
		return a.giveUpOn(t, errReshaped)
	}
	a.changes++
	a.unchecked.add(t, a.transaction.Xid)
	if r.table != t {
		if err := a.bind(ctx, r, t); err != nil {
			return a.giveUpOn(t, err)
		}
	}
	return a.giveUpOn(t, apply(r))
}

// giveUpOn has a table copied again if err says that the stream does not fit it.
func (a *applier) giveUpOn(t *tables.Table, err error) error {
	if errors.Is(err, replica.ErrDiverged) {
		a.log.Warn("a table will be copied again", "table", t.Source, "reason", err)
	} else if !errors.Is(err, errReshaped) {
		return err
	}
	a.diverged[t.OID] = true
	return errOutdated
}

// truncate can empty a table only whole, since the replica does not know which partition a row is in.
func (a *applier) truncate(oids []uint32) (err error) {
	listed, affected := map[uint32]bool{}, map[*tables.Table]bool{}
	for _, oid := range oids {
		listed[oid] = true
		if a.target(oid) != nil {
			affected[a.target(oid)] = true
		}
	}
	for t := range affected {
		whole := true
		for _, p := range t.Parts {
			whole = whole && listed[p.OID]
		}
		if whole || listed[t.OID] {
			err = cmp.Or(err, a.replica.Rows(t).Truncate())
		} else {
			err = cmp.Or(err, a.giveUpOn(t, errReshaped))
		}
	}
	return err
}
