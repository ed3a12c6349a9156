package btree

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"
)

// inline is how many bytes of a key need no memory of their own. That covers a few integers.
const inline = 15

// head is a fixed-size prefix of a key, which lets most comparisons avoid following a pointer. It holds the first
// inline bytes, padded with zeros, and then the key's length, or inline+1 if the key is longer. Heads compare as their
// keys do, except that two long keys with equal heads must be compared by their tails.
type head struct{ high, low uint64 }

func (h head) long() bool { return byte(h.low) > inline }

func (h head) less(other head) bool {
	return h.high < other.high || h.high == other.high && h.low < other.low
}

// key is a string as a node holds it.
type key struct {
	head
	tail *byte // the rest of a long key, after four bytes of length
}

// probe is a string as it is searched for.
type probe struct {
	head
	rest string
}

func makeProbe(s string) probe {
	var buf [inline + 1]byte
	n := copy(buf[:inline], s)
	buf[inline] = byte(min(len(s), inline+1))
	return probe{head{binary.BigEndian.Uint64(buf[:8]), binary.BigEndian.Uint64(buf[8:])}, s[n:]}
}

// keep returns a key that shares no memory with p.
func (p probe) keep() key {
	if !p.long() {
		return key{head: p.head}
	}
	tail := binary.LittleEndian.AppendUint32(make([]byte, 0, 4+len(p.rest)), uint32(len(p.rest)))
	return key{p.head, &append(tail, p.rest...)[0]}
}

func (k key) rest() string {
	if k.tail == nil {
		return ""
	}
	return unsafe.String((*byte)(unsafe.Add(unsafe.Pointer(k.tail), 4)), binary.LittleEndian.Uint32(unsafe.Slice(k.tail, 4)))
}

func (k key) String() string {
	var buf [inline + 1]byte
	binary.BigEndian.PutUint64(buf[:8], k.high)
	binary.BigEndian.PutUint64(buf[8:], k.low)
	return string(buf[:min(buf[inline], inline)]) + k.rest()
}

func (k *key) compare(p *probe) int {
	switch {
	case k.less(p.head):
		return -1
	case k.head != p.head:
		return 1
	case k.tail == nil:
		return 0
	}
	return compareTails(k.rest(), p.rest)
}

// compareTails avoids strings.Compare, which makes its arguments escape.
func compareTails(a, b string) int {
	switch {
	case a < b:
		return -1
	case a == b:
		return 0
	}
	return 1
}

func compareKeys(a, b key) int {
	if a.head != b.head || a.tail == nil {
		return a.compare(&probe{head: b.head})
	}
	return strings.Compare(a.rest(), b.rest())
}

// Borrow returns b as a key with no copy. A tree keeps nothing of the keys that it is given.
func Borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// slot is an entry of a leaf, or a child of a branch under its least key.
type slot[T any] struct {
	value T // first, because a final field of size zero is padded
	key   key
}

// search returns how many slots are below p, and whether the next one holds p.
//
// It first counts by the heads, with no branch. Those loads do not wait for one another, so a
// node that is not in the cache costs about one miss, where a binary search costs four.
func search[T any](slots []slot[T], p *probe) (int, bool) {
	var below uint64
	for i, want := 0, p.head; i < len(slots); i++ {
		_, borrow := bits.Sub64(slots[i].key.low, want.low, 0)
		_, borrow = bits.Sub64(slots[i].key.high, want.high, borrow)
		below, _ = bits.Add64(below, 0, borrow)
	}
	low := int(below)
	if low == len(slots) || slots[low].key.head != p.head {
		return low, false
	} else if !p.long() {
		return low, true
	}
	for mid, high := low, len(slots); low < high; mid = int(uint(low+high) >> 1) {
		if c := slots[mid].key.compare(p); c == 0 {
			return mid, true
		} else if c < 0 {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low, false
}
