package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// ErrReplica reports a write to a replica by anybody but its follower.
var ErrReplica = errors.New(`this database is a replica, which cannot be written: write to Postgres, ` +
	`then give its pg_current_wal_lsn() as "after" to read that write here`)

// replicaID is the application_id of a replica: "FrRp".
const replicaID = 0x46725270

// IsReplica reports whether the database is a copy of another.
func (s *Store) IsReplica() bool { return s.replica.Load() }

// SetFollowerStatus leaves a follower's report of its progress where those who serve the replica can find it.
// The store never looks inside, so it need not know what kind of database is followed.
// Every call on one Store must pass the same type.
func (s *Store) SetFollowerStatus(status any) { s.followerStatus.Store(status) }

// FollowerStatus returns what was given to SetFollowerStatus, or nil.
func (s *Store) FollowerStatus() any { return s.followerStatus.Load() }

func (s *Store) detectReplica(conn *sqlite.Conn) error {
	id, err := conn.Eval("PRAGMA application_id", nil)
	s.replica.Store(err == nil && id.Int() == replicaID)
	return err
}

// NewFollower makes the database a replica, for good, and returns a session that may write to it. The caller must roll
// back any transaction of that session in which a statement fails.
func (s *Store) NewFollower(ctx context.Context) (*Session, error) {
	session, err := s.NewSession(ctx)
	if err != nil {
		return nil, err
	}
	session.follower = true
	session.allOrNothing = true
	if !s.replica.Swap(true) {
		if err = session.Enter(ctx); err == nil {
			err = session.RunText(fmt.Sprintf("PRAGMA application_id = %d", replicaID))
			session.Leave()
		}
	}
	if err != nil {
		return nil, errors.Join(err, session.Close())
	}
	return session, nil
}

// SetPosition gives a follower's later commits their place in the history of the database that it follows.
func (s *Session) SetPosition(position uint64) { s.position = position }
