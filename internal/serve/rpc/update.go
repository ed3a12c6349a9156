package rpc

import (
	"bytes"
	"context"
	"slices"

	"github.com/freshet/freshet/internal/codec/wire"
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
func (c *Conn) sync(switched func() *subscription) error { return c.syncBy(c.group.Sync, switched) }

func (c *Conn) syncBy(sync func(context.Context, func(engine.Update)) error, switched func() *subscription) error {
	var update engine.Update
	var err error
	c.update(func(out []byte) ([]byte, uint64) {
		stale := c.standing.tracker.Stale()
		err = sync(c.ctx, func(u engine.Update) {
			c.standing.lsn, c.standing.stale = max(upstream.LSN(u.Position), c.standing.awaited), stale
			update = u
			if switched != nil {
				if s := switched(); s != nil {
					defer func() { out = s.follow(out, s.member.Outcome()) }()
				}
			}
			for _, m := range u.Changed {
				if s, ok := m.Owner.(*subscription); ok && !c.lapsed(s) {
					out = s.follow(out, m.Outcome())
				}
			}
		})
		return out, update.Version
	})
	if err == nil {
		c.clock.set(update.Version)
	}
	return err
}

// update sends an update message with the entries that fill appends, at the engine version that fill returns. It sends
// nothing if there are no entries and the staleness has not changed.
func (c *Conn) update(fill func(dst []byte) ([]byte, uint64)) {
	buffer := buffers.Get().(*[]byte)
	const start = `{"jsonrpc":"2.0","method":"update","params":{"patches":[`
	out, version := fill(append((*buffer)[:0], start...))
	if len(out) > len(start) || c.staleChanged() {
		c.clock.advance(version)
		out = append(bytes.TrimSuffix(out, []byte(",")), "],"...)
		out = append(c.appendVersion(out, c.clock.now), "}}"...)
		c.emit(out)
	}
	recycle(buffer, out)
}

// follow records next as the subscription's outcome, and appends the entry that brings the client up to it.
func (s *subscription) follow(dst []byte, next *engine.Outcome) []byte {
	if s.announced {
		dst = s.appendEntry(dst, next)
	}
	s.err = next.Err
	if s.err == nil {
		s.last = *next
	}
	return dst
}

// appendEntry appends what takes the client to next, and a comma, unless it would see no difference.
func (s *subscription) appendEntry(dst []byte, next *engine.Outcome) []byte {
	var p *engine.Patch
	switch {
	case next.Err != nil && s.err != nil && next.Err.Error() == s.err.Error():
		return dst
	case next.Err != nil:
	case s.err != nil:
		p = next.PatchFrom(new(engine.Outcome))
	default:
		p = next.PatchFrom(&s.last)
		if len(p.Ops) == 0 && slices.Equal(s.last.Result.Columns, next.Result.Columns) {
			return dst
		}
	}
	dst = wire.AppendString(append(dst, `{"subscription":`...), s.id)
	if next.Err != nil {
		return append(AppendError(append(dst, `,"error":`...), next.Err), "},"...)
	}
	switch before, after := s.last.Result.Columns, next.Result.Columns; {
	case slices.Equal(before, after):
	case slices.EqualFunc(before, after, func(a, b wire.Column) bool { return a.Name == b.Name }):
		dst = appendNames(append(dst, `,"json":`...), jsonColumns(after))
	default:
		dst = appendColumns(dst, after)
	}
	return append(appendCursor(append(append(dst, `,"patch":`...), p.JSON...), next), "},"...)
}

func appendCursor(dst []byte, of *engine.Outcome) []byte {
	return wire.AppendString(append(dst, `,"cursor":`...), of.Cursor())
}
