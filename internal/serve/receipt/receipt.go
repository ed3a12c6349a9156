// Package receipt makes a mutation take effect once, however often it is sent.
//
// A client numbers its mutations. The database has a row for each client of each user, with the last number that ran and the outcomes
// that the client may still lack. A mutation's own transaction reads that row first and writes it last, so the two commit together, and
// two sendings of one number take turns. The rules are here, and a Table gives them SQLite or Postgres.
package receipt

import (
	"context"
	"fmt"
	"time"

	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/storage/store"
)

// Format is the version of what is stored. A release reads every earlier one, and refuses a later one.
const Format = 1

// CheckFormat refuses the receipts of a later release.
func CheckFormat(stored int64) error {
	if stored > Format {
		return fmt.Errorf("receipts are stored in format %d, and this release reads up to %d: upgrade Freshet", stored, Format)
	}
	return nil
}

// Every process that shares a table must have the same bounds, since each reckons from its own what the others may have evicted.
const (
	// Window bounds the outcomes that a client may lack.
	Window = 100
	// A row is kept for lifetime, unless its user has so many newer ones. All who are not signed in count as one user.
	lifetime                   = 7 * 24 * time.Hour
	userClients, nobodyClients = 1000, 10_000
	// PruneStep is the most rows that one mutation evicts for each of those two reasons.
	PruneStep = 16
)

const (
	// timeStep is how far a row's time may be behind its last write. To move it costs an entry in two indexes.
	timeStep = time.Minute
	// slack allows for the time from a client's reckoning of an age until the mutation has its turn.
	slack = time.Minute
)

// Key names a client. User is empty for one who is not signed in.
type Key struct{ User, Client string }

// Cap returns how many clients of the key's user have their rows kept.
func (k Key) Cap() int {
	if k.User == "" {
		return nobodyClients
	}
	return userClients
}

// Mutation is what a client says of one sending.
type Mutation struct {
	Key
	// Number counts from 1, and Oldest is the lowest whose outcome the client still lacks.
	Number, Oldest int64
	// Resent says that it may have run already. Age is then the time since it was first sent.
	Resent bool
	Age    time.Duration
	// Refused counts the numbers just before it that are known not to have run.
	Refused int64
}

// Table is the stored receipts, as one transaction sees them.
type Table interface {
	// Load returns a client's row, which is zero if it has none, and the database's time. Until the transaction ends, no other can load it.
	Load(Key) (Row, time.Time, error)
	// TimeAtCap returns the time of the last row that fits under the user's cap, newest first. It is zero if there are fewer.
	TimeAtCap(Key) (time.Time, error)
	// Store writes the row that was loaded.
	Store(Change) error
}

// Change is a write of a client's row.
type Change struct {
	Key
	Row
	// New says that there was no row. Up to PruneStep rows past the user's cap are then evicted, and as many from before Expired.
	New     bool
	Expired time.Time
	// Retimed says that the row's time differs from the stored one.
	Retimed bool
}

// Writer is an upstream.Writer that runs numbered mutations.
type Writer interface {
	// KeepsReceipts reports whether the database has a table for them.
	KeepsReceipts() bool
	// Mutate is Execute within an attempt, which is nil if no receipts are kept. It calls ending just before the transaction
	// ends without an error. If the script is not to run, the LSN is past the commit of any earlier sending.
	Mutate(ctx context.Context, script store.Script, a *Attempt, ending func()) (upstream.Written, error)
}

// Verdict is what the receipts say of a mutation.
type Verdict uint8

// The verdicts.
const (
	Due     Verdict = iota // it has not run, and may
	Done                   // it has an outcome
	Skipped                // it has not run, and a later one has
	Unknown                // it may have run, and its outcome is not kept
)

// Attempt is one transaction for a mutation. That may be rolled back and begun again.
type Attempt struct {
	Mutation
	// Describe returns the outcome to store. Without it the attempt only looks, and nothing runs.
	Describe func(upstream.Written) Outcome

	// Begin sets Verdict, and the Outcome if that is Done. Finish sets the Outcome otherwise.
	Verdict Verdict
	Outcome Outcome

	row Row
	now time.Time
}

// Begin comes before the mutation's statements, and reports whether they are to run. If so, Finish must follow them.
func (a *Attempt) Begin(t Table) (runs bool, err error) {
	a.row, a.now, err = t.Load(a.Key)
	if err != nil {
		return false, err
	}
	a.Outcome = a.row.outcome(a.Number)
	switch {
	case a.Outcome != "":
		a.Verdict = Done
	case a.Number < a.row.Oldest:
		a.Verdict = Unknown
	case a.Number <= a.row.Last:
		a.Verdict = Skipped
	case a.row.Last == 0 && a.Resent:
		a.Verdict, err = a.judgeByAge(t)
	default:
		a.Verdict = Due
	}
	return err == nil && a.Verdict == Due && a.Describe != nil, err
}

// judgeByAge is for a client with no row. Either nothing of it has run, or its row was evicted. A row that has been evicted was
// no newer than the time limit, or than the last row under the cap, so a mutation that was first sent after both was never in one.
func (a *Attempt) judgeByAge(t Table) (Verdict, error) {
	atCap, err := t.TimeAtCap(a.Key)
	earliest := a.now.Add(-a.Age).Add(-slack - timeStep)
	if earliest.After(a.now.Add(-lifetime)) && earliest.After(atCap) {
		return Due, err
	}
	return Unknown, err
}

// Finish stores the outcome of the statements.
func (a *Attempt) Finish(t Table, written upstream.Written) error {
	c := Change{Key: a.Key, Row: a.row, New: a.row.Last == 0, Expired: a.now.Add(-lifetime)}
	if c.New {
		c.Oldest = a.Number - a.Refused // an earlier one may have been in a row that was evicted
	}
	if c.New || a.now.Sub(c.Time) >= timeStep {
		c.Time, c.Retimed = a.now, true
	}
	a.Outcome = a.Describe(written)
	c.add(a.Number, a.Oldest, a.Outcome)
	return t.Store(c)
}

// Succeeded reports whether the mutation has taken effect, in this attempt or before it.
func (a *Attempt) Succeeded() bool { return a.Outcome != "" && a.Outcome.Failure() == "" }
