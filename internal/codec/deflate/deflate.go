// Package deflate compresses messages so that a part which many of them share is compressed once. That works because blocks of
// RFC 1951 may be joined, if each run of them ends on a byte and refers to nothing before it.
package deflate

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"sync"
)

const (
	// LeastBytes is the shortest text that is worth compressing for one reader.
	LeastBytes = 512
	// LeastSpanBytes is the shortest Span that is worth blocks of its own.
	LeastSpanBytes = 320
)

// Span is a part of a message that is also a part of a shared text.
type Span struct {
	Start, End int
	// Cache is that of the shared text, and Offset is where the span starts there. One offset always has the same length.
	Cache  *Cache
	Offset int
}

// Cache holds the compressed spans of one text. It is safe for concurrent use.
type Cache struct {
	mu     sync.Mutex
	blocks map[int][]byte
}

func (c *Cache) get(offset int, text []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	blocks := c.blocks[offset]
	if blocks == nil {
		if c.blocks == nil {
			c.blocks = map[int][]byte{}
		}
		blocks = compress(nil, text)
		c.blocks[offset] = blocks
	}
	return blocks
}

// Append appends blocks that hold text, none of which is final. The spans are in order.
func Append(dst, text []byte, spans []Span) []byte {
	done := 0
	for _, s := range spans {
		dst = append(appendOwn(dst, text[done:s.Start]), s.Cache.get(s.Offset, text[s.Start:s.End])...)
		done = s.End
	}
	return appendOwn(dst, text[done:])
}

// appendOwn puts a short text in a stored block, which is a header and the text as it is.
func appendOwn(dst, text []byte) []byte {
	if len(text) >= LeastBytes {
		return compress(dst, text)
	}
	dst = binary.LittleEndian.AppendUint16(append(dst, 0), uint16(len(text)))
	return append(binary.LittleEndian.AppendUint16(dst, ^uint16(len(text))), text...)
}

// compressors are shared, since each has over a megabyte.
var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // that level is valid
	return w
}}

func compress(dst, text []byte) []byte {
	w, out := compressors.Get().(*flate.Writer), bytes.NewBuffer(dst)
	defer compressors.Put(w)
	w.Reset(out)
	_, _ = w.Write(text) // a buffer takes everything
	_ = w.Flush()
	return out.Bytes()
}
