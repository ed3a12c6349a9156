package store

import (
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

const (
	// passiveFrames is SQLite's own interval between checkpoints.
	passiveFrames = 1000
	// restartFrames is the length of WAL at which a committer holds up other writers to restart it.
	restartFrames = 4 * passiveFrames
	// longestBackoff is the most frames that are written between two failed attempts at that.
	longestBackoff = 4 * restartFrames

	longestHold  = 100 * time.Millisecond
	shortestWait = 50 * time.Microsecond
	longestWait  = 5 * time.Millisecond

	// walSizeLimit is the size to which a WAL that has grown is truncated when it starts over.
	walSizeLimit = 32 << 20
)

// checkpointer keeps the WAL short.
//
// The WAL starts over only at a moment when no reader uses it, and overlapping pins never leave such a moment. So past
// restartFrames the committer keeps the lease until the old pins have gone.
//
// New pins must not be blocked meanwhile, since the consumer may want one before it lets go of its last. Nor need they
// be: with no writer they see the end of the WAL, and once that is copied they read the database file alone.
type checkpointer struct {
	frames      int // after the last commit
	nextPassive int
	nextRestart int
}

// afterCommit runs a checkpoint if one is due. The caller holds the lease, and need not hold the gate. A checkpoint
// that fails loses nothing and is tried again later, so its error is not reported.
func (c *checkpointer) afterCommit(s *Store, conn *sqlite.Conn, frames int) {
	if frames <= c.frames || c.frames == 0 {
		c.nextPassive, c.nextRestart = passiveFrames, restartFrames
	}
	overdue := c.frames >= passiveFrames && frames > c.frames // a checkpoint has not helped
	c.frames = frames
	mustRestart := overdue && frames >= c.nextRestart && !s.HasLongReads()
	switch {
	case !mustRestart && frames < c.nextPassive || !s.intact():
	case mustRestart:
		if restart(conn) {
			c.frames = 0
			return
		}
		// A long read holds the WAL, and writers should not pay for it again soon.
		c.nextPassive, c.nextRestart = frames+passiveFrames, frames+min(frames, longestBackoff)
	default:
		_ = conn.Checkpoint(sqlite.Passive)
		c.nextPassive = frames + passiveFrames
	}
}

// restart tries for up to longestHold to restart the WAL, and reports whether it did. It polls, because SQLite's own
// wait is for one particular read lock, which a succession of new pins could keep for ever.
func restart(conn *sqlite.Conn) bool {
	deadline := time.Now().Add(longestHold)
	for wait := shortestWait; ; wait = min(2*wait, longestWait) {
		err := conn.Checkpoint(sqlite.Restart)
		if !sqlite.IsBusy(err) || conn.Interrupted() != nil || time.Now().After(deadline) {
			return err == nil
		}
		time.Sleep(wait)
	}
}
