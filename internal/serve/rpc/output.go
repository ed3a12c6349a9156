package rpc

import (
	"sync"

	"github.com/freshet/freshet/internal/codec/deflate"
	"github.com/freshet/freshet/internal/codec/patch"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/engine"
)

// A long message is encoded from the results, which are shared, a piece at a time as the client takes it. So a client that stops
// reading holds one piece.

const (
	// PieceBytes is the length from which a message is sent in pieces. One may be longer by a row.
	PieceBytes = 64 << 10
	// sharedPatchBytes is the longest patch that is encoded once, for all the subscribers of a view.
	sharedPatchBytes = 256 << 10
	// largestKeptBuffer keeps one huge row from pinning its memory.
	largestKeptBuffer = 1 << 20
)

// Piece is a message, or a part of a long one.
type Piece struct {
	Bytes []byte
	Last  bool
	// Shared marks the patches in it, which other connections may be sending too.
	Shared []deflate.Span
}

// buffers are shared, since most connections are idle at any one time.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// send sends the message that fill appends. fill may call spill.
func (c *Conn) send(fill func(dst []byte) []byte) {
	buffer := buffers.Get().(*[]byte)
	out := fill((*buffer)[:0])
	if c.emit(out, true); cap(out) <= largestKeptBuffer {
		*buffer = out
		buffers.Put(buffer)
	}
}

// spill sends what there is of a message, if that is long enough, and returns what is left.
func (c *Conn) spill(dst []byte) []byte {
	if len(dst) < PieceBytes {
		return dst
	}
	c.emit(dst, false)
	return dst[:0]
}

func (c *Conn) emit(piece []byte, last bool) {
	if c.ctx.Err() == nil {
		if err := c.config.Send(Piece{piece, last, c.spans}); err != nil {
			c.cancel(err)
		}
	}
	clear(c.spans)
	c.spans = c.spans[:0]
}

func (c *Conn) appendRows(dst []byte, r patch.Result) []byte {
	dst, first := append(dst, '['), true
	for item := range r.Rows.Values() {
		if !first {
			dst = append(dst, ',')
		}
		if dst, first = c.spill(wire.AppendRow(dst, r.Columns, item.Row())), false; len(dst) == 0 && c.ctx.Err() != nil {
			break
		}
	}
	return append(dst, ']')
}

// change is the way from one result to another.
type change struct {
	since, next patch.Result
	// shared is nil if the client has nothing to patch.
	shared *engine.Patch
}

// changeFrom takes a client from since, or from nothing if that is nil, to next.
func changeFrom(since, next *engine.Outcome) change {
	if since == nil || !patch.SameNames(since.Result.Columns, next.Result.Columns) {
		return change{next: next.Result}
	}
	return change{since.Result, next.Result, next.PatchWithin(since, sharedPatchBytes)}
}

// appendPatch replaces the whole result where a long patch would have about as many operations as that has rows. To find those
// would take memory for each of them, for as long as the client takes.
func (c *Conn) appendPatch(dst []byte, ch change) []byte {
	dst = append(dst, `,"patch":`...)
	switch p := ch.shared; {
	case p != nil && p.Omitted == 0:
		for at := 0; at < len(p.JSON); at += PieceBytes {
			part := p.JSON[at:min(at+PieceBytes, len(p.JSON))]
			if len(part) >= deflate.LeastSpanBytes {
				c.spans = append(c.spans, deflate.Span{Start: len(dst), End: len(dst) + len(part), Cache: &p.Deflated, Offset: at})
			}
			dst = c.spill(append(dst, part...))
		}
		return dst
	case p == nil || p.Omitted > max(ch.next.Rows.Len()/2, 1000):
		return append(c.appendRows(append(dst, `[{"op":"replace","path":"","value":`...), ch.next), "}]"...)
	}
	separator := byte('[')
	patch.Each(ch.since, ch.next, func(op patch.Op) {
		dst, separator = c.spill(op.AppendJSON(append(dst, separator))), ','
	})
	return append(dst, ']')
}
