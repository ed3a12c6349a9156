package postgres

import (
	"context"

	"github.com/jackc/pglogrepl"

	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

// A server that is put back from a snapshot of its disk keeps its slots and its timeline, and gives the replica's
// LSNs to other transactions. Its slot is then behind the replica, but so it may be after any restart.
//
// To tell the two apart, the stream starts at the slot's position, and the transactions before the replica's LSN
// are replayed without being applied. The last must be the one that the replica has stored. Two histories that share
// a transaction share all before it, and neither has anything for the replica after it.
//
// The rows of a copy come from no transaction of the stream. A copy of every table makes a new slot, which no restart
// takes back to before the copy. Any other copy is committed only together with a later transaction.

// replay is the part of a stream that the replica has applied already.
type replay struct {
	// want is the last transaction that it must have, and got is the last so far. Either is zero if there is none.
	want, got replica.Transaction
}

func transactionOf(m *pglogrepl.BeginMessage) replica.Transaction {
	return replica.Transaction{LSN: upstream.LSN(m.FinalLSN), XID: m.Xid, Time: m.CommitTime.UnixMicro()}
}

// startReplay returns the LSN that the stream must start at, and prepares to check what is before the replica's.
func (a *applier) startReplay(ctx context.Context, c conn) (upstream.LSN, error) {
	if a.sameHistory {
		return a.position, nil
	}
	confirmed, err := a.slot.finalPosition(ctx, c)
	if err != nil {
		return 0, err
	}
	if confirmed > a.position {
		return 0, errOutdated
	}
	if confirmed == a.position {
		a.sameHistory = true
		return a.position, nil
	}
	a.replay = new(replay)
	last := a.replica.State.Last
	if last.Known() && last.LSN >= confirmed {
		a.replay.want = last
	}
	return confirmed, nil
}

// skip takes an event during the replay, and reports whether it belongs to that. The first that does not ends it.
// Nothing is confirmed meanwhile, since a slot that has reached the replica counts as proof of the same history.
func (a *applier) skip(e *event) (bool, error) {
	switch m := e.message.(type) {
	case nil:
		if a.transaction == nil && upstream.LSN(e.keepalive.ServerWALEnd) >= a.position {
			return false, a.endReplay()
		}
	case *pglogrepl.BeginMessage:
		if upstream.LSN(m.FinalLSN) >= a.position {
			return false, a.endReplay()
		}
		a.transaction = m
	case *pglogrepl.CommitMessage:
		skipped := transactionOf(a.transaction)
		if skipped.LSN >= a.replica.State.Last.LSN {
			a.replay.got = skipped
		}
		a.transaction = nil
		a.commits++
	case *pglogrepl.RelationMessage:
		a.relations[m.RelationID] = &relation{message: m} // It is not sent again for the changes that follow.
	}
	return true, nil
}

func (a *applier) endReplay() error {
	if a.replay.got != a.replay.want {
		a.restored = true
		return errOutdated
	}
	a.replay = nil
	a.sameHistory = true
	return nil
}

// mark puts a transaction that changes nothing into the stream, and reports whether the role was allowed to.
func mark(ctx context.Context, c conn) (bool, error) {
	_, err := c.ask(ctx, `SET TRANSACTION READ WRITE; SET LOCAL synchronous_commit = local;
		SELECT pg_logical_emit_message(true, 'freshet', '')`)
	if codeOf(err) == codeNoPrivilege {
		return false, nil
	}
	return err == nil, err
}
