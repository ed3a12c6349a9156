package rpc

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/freshet/freshet/internal/postgres/upstream"
)

// standing is a connection's record of how current the replica is, for the "lsn" and "stale" members of its messages.
type standing struct {
	tracker *upstream.Tracker // nil on any other server
	// lsn is the LSN of the connection's version, and awaited is the highest LSN that a request has waited for. lsn is
	// raised to awaited, because the log moves on even while the replicated tables do not change.
	lsn, awaited upstream.LSN
	stale        bool // at that version
	toldStale    bool
	// patience is the deadline for waiting on LSNs in the message that is being handled. The requests of a batch share
	// it.
	patience time.Time
}

// lsnText is empty on a server that is no replica.
func (s *standing) lsnText() string {
	if s.tracker == nil {
		return ""
	}
	return s.lsn.String()
}

// appendVersion appends the members that say when something happened, which was at version.
func (c *Conn) appendVersion(dst []byte, version uint64) []byte {
	dst = strconv.AppendUint(append(dst, `"version":`...), c.clock.stamp(version), 10)
	s := &c.standing
	if s.tracker == nil {
		return dst
	}
	dst = fmt.Appendf(dst, `,"lsn":"%s"`, s.lsn)
	if s.stale {
		dst = append(dst, `,"stale":true`...)
	}
	s.toldStale = s.stale
	return dst
}

// staleChanged reports whether the client holds rows, and has the wrong idea of whether they are stale.
func (c *Conn) staleChanged() bool {
	if c.standing.stale != c.standing.toldStale {
		for _, s := range c.byID {
			if s.announced {
				return true
			}
		}
	}
	return false
}

// awaitLSN waits for the request's "after", if it has one. The connection is unlocked meanwhile, so that updates go on.
func (c *Conn) awaitLSN(r request) error {
	if !r.params.has("after") {
		return nil
	}
	text, _ := r.params.text("after")
	lsn, err := upstream.ParseLSN(text)
	s := &c.standing
	if s.tracker == nil {
		return Errorf(CodeInvalidParams, `invalid params: "after" is for a server that follows Postgres, and this one does not`)
	} else if err != nil {
		return Errorf(CodeInvalidParams, `invalid params: "after" must be an LSN in a string, such as "16/B374D848"`)
	}
	s.patience = cmp.Or(s.patience, time.Now().Add(s.tracker.MaxLag()))
	deadline := s.patience
	c.mu.Unlock()
	err = s.tracker.Wait(c.ctx, lsn, deadline)
	c.mu.Lock()
	err = cmp.Or(c.Err(), err)
	switch {
	case errors.Is(err, upstream.ErrAhead):
		return Errorf(CodeInvalidParams, "invalid params: %v", err)
	case err != nil:
		return Errorf(CodeUnavailable, "%v", err)
	}
	s.awaited = max(s.awaited, lsn)
	return nil
}
