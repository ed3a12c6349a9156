package server

import (
	"encoding/binary"
	"errors"
	"math"
	"net"
	"os"
	"sync"
	"sync/atomic"

	"github.com/freshet/freshet/internal/codec/deflate"
	"github.com/freshet/freshet/internal/serve/rpc"
)

// The first byte of a frame, from RFC 6455 and RFC 7692.
const (
	finalBit, compressedBit = 0x80, 0x40
	opcodeBits              = 0x0f
	textFrame, closeFrame   = 1, 8

	longestHeader, longestControlFrame = 10, 2 + 125
)

// frameWriter writes a WebSocket's frames, each in one call. It makes those of messages itself, since the library cannot join a
// patch that is compressed already to the rest of a message. The library makes the control frames.
type frameWriter struct {
	opts     *Options
	conn     net.Conn
	deflates bool // the client takes compressed messages
	// continuing is set between the pieces of a message, and compressing if that is compressed.
	continuing, compressing bool
	busy                    atomic.Bool // a piece is being written

	mu       sync.Mutex
	closed   bool
	deadline writeDeadline
}

var frames = sync.Pool{New: func() any { return new([]byte) }}

// send writes a piece as one frame.
func (w *frameWriter) send(p rpc.Piece) error {
	var first byte
	if !w.continuing {
		if first, w.compressing = textFrame, w.deflates && len(p.Bytes) >= deflate.LeastBytes; w.compressing {
			first |= compressedBit
		}
	}
	if w.continuing = !p.Last; p.Last {
		first |= finalBit
	}
	buffer := frames.Get().(*[]byte)
	frame := append((*buffer)[:0], make([]byte, longestHeader)...)
	if !w.compressing {
		frame = append(frame, p.Bytes...)
	} else if frame = deflate.Append(frame, p.Bytes, p.Shared); p.Last {
		frame = append(frame, 0) // starts an empty block, which the client ends
	}
	w.busy.Store(true)
	_, err := w.Write(withHeader(frame, first))
	if w.busy.Store(false); cap(frame) <= 4*rpc.PieceBytes {
		*buffer = frame
		frames.Put(buffer)
	}
	return err
}

// withHeader fills the end of the room before a payload, and returns the frame from there.
func withHeader(frame []byte, first byte) []byte {
	const twoBytes, eightBytes = 126, 127
	header := append(make([]byte, 0, longestHeader), first)
	switch length := len(frame) - longestHeader; {
	case length < twoBytes:
		header = append(header, byte(length))
	case length <= math.MaxUint16:
		header = binary.BigEndian.AppendUint16(append(header, twoBytes), uint16(length))
	default:
		header = binary.BigEndian.AppendUint64(append(header, eightBytes), uint64(length))
	}
	frame = frame[longestHeader-len(header):]
	copy(frame, header)
	return frame
}

// Write writes a whole frame, within the time that a client has for it. It drops any that follows a close frame.
func (w *frameWriter) Write(frame []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return len(frame), nil
	}
	w.deadline.allow(w.conn, w.opts.timeToWrite(frame))
	n, err := w.conn.Write(frame)
	w.closed = err != nil || frame[0]&opcodeBits == closeFrame
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return n, errDead
	}
	return n, err
}
