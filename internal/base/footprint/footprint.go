// Package footprint counts the bytes of a structure whose parts may be shared.
// The count depends on the structure alone, and not on the heap or the collector.
package footprint

import (
	"math/bits"
	"unsafe"
)

// ChannelSize is what the runtime allocates for a channel of empty values.
const ChannelSize = 112

// Meter adds up blocks of memory, each once. The zero Meter is ready for use.
type Meter struct {
	Bytes int64
	seen  map[unsafe.Pointer]struct{}
}

// Add counts a block that nothing else refers to.
func (m *Meter) Add(size uintptr) {
	// The allocator's size classes are about this far apart.
	step := uintptr(16)
	if size <= 24 {
		step = 8
	} else if size > 256 {
		step = min(uintptr(1)<<(bits.Len(uint(size))-4), 8192)
	}
	m.Bytes += int64((size + step - 1) / step * step)
}

// Block counts the block at p, and reports whether it is new to m.
func (m *Meter) Block(p unsafe.Pointer, size uintptr) bool {
	if _, seen := m.seen[p]; seen || p == nil {
		return false
	}
	if m.seen == nil {
		m.seen = map[unsafe.Pointer]struct{}{}
	}
	m.seen[p] = struct{}{}
	m.Add(size)
	return true
}

// String counts the bytes of s.
func (m *Meter) String(s string) {
	if len(s) > 0 {
		m.Block(unsafe.Pointer(unsafe.StringData(s)), uintptr(len(s)))
	}
}

// Of counts what p points at, but nothing that that refers to. It reports whether it is new to m.
func Of[T any](m *Meter, p *T) bool {
	if p == nil {
		return false
	}
	return m.Block(unsafe.Pointer(p), unsafe.Sizeof(*p))
}

// Slice is Of for the array behind s.
func Slice[T any](m *Meter, s []T) bool {
	var element T
	return cap(s) > 0 && m.Block(unsafe.Pointer(unsafe.SliceData(s)), uintptr(cap(s))*unsafe.Sizeof(element))
}
