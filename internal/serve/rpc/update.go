package rpc

import (
	"slices"
	"strconv"
	"sync"

	"github.com/freshet/freshet/internal/codec/patch"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/access"
)

// subscription links a client's request to its view in the engine. It remembers the result that the client has, from
// which the next patch is computed.
type subscription struct {
	id     string
	asked  access.Request
	member *engine.Subscriber // nil while the gate refuses it
	last   engine.Outcome     // the last one that had a result
	err    error              // nil unless it fails now
	cursor string             // that the client has come back with
	// announced is false until the client is told the id, which in a batch comes after later requests have run.
	announced bool
}

// clock maps the engine's versions to those that the client sees. Every update needs a new version, so the two differ
// once a result has changed without a commit, as when a transient failure clears.
type clock struct {
	now, offset uint64
	sent        uint64 // the highest on the wire
}

// stamp returns the version to send for something that happened at version. The two differ only in a batch, whose
// answers are sent after the updates that all of its requests caused.
func (c *clock) stamp(version uint64) uint64 {
	c.sent = max(c.sent, version)
	return c.sent
}

func (c *clock) set(version uint64) { c.now = max(c.now, version+c.offset) }

// engineVersion returns the version of the engine at which the connection is.
func (c *clock) engineVersion() uint64 { return c.now - c.offset }

// advance is like set, but moves the clock forward even if the engine's version has not changed.
func (c *clock) advance(version uint64) {
	if version+c.offset <= c.now {
		c.offset = c.now + 1 - version
	}
	c.set(version)
}

// sync brings the subscriptions to the newest version, and sends their changes as one update.
// Its cost follows the views that changed. If switched is not nil, it may name a subscription that has moved to another member.
func (c *Conn) sync(switched func() *subscription) error { return c.syncTo(false, switched) }

// syncNoticed is sync by engine.Group.SyncNoticed.
func (c *Conn) syncNoticed() error { return c.syncTo(true, nil) }

func (c *Conn) syncTo(noticed bool, switched func() *subscription) (err error) {
	var version uint64
	c.update(func(u *update) uint64 {
		stale := c.standing.tracker.Stale()
		report := func(found engine.Update) {
			changed, ok := c.news.admit(found.Changed)
			if !ok {
				return
			}
			c.standing.lsn, c.standing.stale = max(upstream.LSN(found.Position), c.standing.awaited), stale
			version, u.mutation = found.Version, c.news.shownAt(c.standing.lsn)
			if switched != nil {
				if s := switched(); s != nil {
					defer u.follow(s, s.member.Outcome())
				}
			}
			for _, m := range changed {
				if s, ok := m.Owner.(*subscription); ok && !c.lapsed(s) {
					u.follow(s, m.Outcome())
				}
			}
		}
		if noticed {
			err = c.group.SyncNoticed(c.request, report)
		} else {
			err = c.group.Sync(c.request, report)
		}
		return version
	})
	if err == nil {
		c.clock.set(version)
	}
	return err
}

// update is the entries of an update message.
type update struct {
	entries []entry
	// mutation is the connection's own that it is the first to show, or 0.
	mutation int64
}

var updates = sync.Pool{New: func() any { return new(update) }}

// entry takes one subscription to its next outcome.
type entry struct {
	id     string
	next   engine.Outcome
	change change
	// columns are those that the client has.
	columns []wire.Column
}

// update sends the entries that fill adds, at the engine version that it returns. It sends nothing if there are none and the
// staleness has not changed.
func (c *Conn) update(fill func(*update) uint64) {
	u := updates.Get().(*update)
	version := fill(u)
	if len(u.entries) > 0 || c.staleChanged() {
		if c.clock.advance(version); c.followed != nil {
			c.sendEvents(u.entries)
		} else {
			c.sendUpdate(u)
		}
	}
	clear(u.entries)
	u.entries, u.mutation = u.entries[:0], 0
	updates.Put(u)
}

func (c *Conn) sendUpdate(u *update) {
	c.send(func(dst []byte) []byte {
		dst = append(dst, `{"jsonrpc":"2.0","method":"update","params":{"patches":[`...)
		for i := range u.entries {
			if i > 0 {
				dst = append(dst, ',')
			}
			e := &u.entries[i]
			if dst = c.appendEntry(wire.AppendString(append(dst, `{"subscription":`...), e.id), e); e.next.Err == nil {
				dst = appendCursor(dst, &e.next)
			}
			dst = c.spill(append(dst, '}'))
		}
		dst = c.appendVersion(append(dst, "],"...), c.clock.now)
		if u.mutation != 0 {
			dst = strconv.AppendInt(append(dst, `,"mutation":`...), u.mutation, 10)
		}
		return append(dst, "}}"...)
	})
}

// follow records next as a subscription's outcome. It adds the entry that brings the client up to that, unless it would see no
// difference.
func (u *update) follow(s *subscription, next *engine.Outcome) {
	e := entry{id: s.id, next: *next, columns: s.last.Result.Columns}
	differs := s.announced
	switch {
	case !differs:
	case next.Err != nil:
		differs = s.err == nil || next.Err.Error() != s.err.Error()
	case s.err != nil:
		e.change = changeFrom(nil, next)
	default:
		e.change = changeFrom(&s.last, next)
		differs = !slices.Equal(e.columns, next.Result.Columns) || len(e.change.shared.Ops)+e.change.shared.Omitted > 0
	}
	if differs {
		u.entries = append(u.entries, e)
	}
	if s.err = next.Err; s.err == nil {
		s.last = *next
	} else {
		s.last.Result.Rows = value.List{} // which the next patch replaces
	}
}

// appendEntry appends the members that say what has changed.
func (c *Conn) appendEntry(dst []byte, e *entry) []byte {
	switch columns := e.next.Result.Columns; {
	case e.next.Err != nil:
		return AppendError(append(dst, `,"error":`...), e.next.Err)
	case slices.Equal(e.columns, columns):
	case patch.SameNames(e.columns, columns):
		dst = appendNames(append(dst, `,"json":`...), jsonColumns(columns))
	default:
		dst = appendColumns(dst, columns)
	}
	return c.appendPatch(dst, e.change)
}

func appendCursor(dst []byte, of *engine.Outcome) []byte {
	return append(of.AppendCursor(append(dst, `,"cursor":"`...)), '"')
}
