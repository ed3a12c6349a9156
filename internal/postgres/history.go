package postgres

import (
	"context"

	"github.com/jackc/pglogrepl"

	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

// This file detects that Postgres was restored from a disk snapshot. Such a server keeps its slots and its timeline,
// but reuses the replica's LSNs for other transactions. Its slot is then behind the replica, which proves nothing,
// because a slot can also be behind after an ordinary restart.
//
// To tell the two cases apart, the stream starts at the slot's position, and the transactions before the replica's LSN
// are read without being applied. The last of them must be the one that the replica has stored. That is enough, because
// two histories that share a transaction share all before it, and neither has anything for the replica between that
// transaction and the replica's LSN.
//
// Copied rows come from no transaction of the stream, so they need another guarantee. A copy of every table makes a new
// slot, which no restart moves back to before the copy. Any other copy is committed only together with a later
// transaction.

// replay tracks the part of a stream that the replica has already applied, which is read again only to check it.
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

// skip handles an event during the replay, and reports whether the event is part of it. The first event that is not
// ends the replay. Nothing is confirmed meanwhile, since a slot that has reached the replica's LSN counts as proof of
// the same history.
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
