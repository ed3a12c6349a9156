// Package retain lets a subscriber that reconnects resume where it left off. It keeps the recent results of a view, and
// keeps views for a while after their last subscriber has gone.
package retain

import (
	"crypto/aes"
	cryptorand "crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/freshet/freshet/internal/base/footprint"
)

// The defaults: how many results a view keeps, and how long it outlives its last subscriber.
const (
	DefaultVersions = 16
	DefaultIdleTime = 30 * time.Second
)

// History gives out cursors, which are strings that identify the results of one view. It keeps the last results that
// were given a cursor, so that a client that comes back with one can be sent a patch. It is safe for concurrent use.
type History[T any] struct {
	// Token is random, so a cursor means nothing to another view, or to another run of the process.
	Token uint64

	// Mutex also serves the owner, for what it keeps beside the results.
	sync.Mutex
	Ended bool
	kept  []kept[T] // oldest first
}

type kept[T any] struct {
	result T
	serial uint64
}

// Start gives h its token.
func (h *History[T]) Start() { h.Token = rand.Uint64() }

// Len returns how many results are kept.
func (h *History[T]) Len() int {
	h.Lock()
	defer h.Unlock()
	return len(h.kept)
}

// Forget drops the results that are kept so far.
func (h *History[T]) Forget() {
	h.Lock()
	defer h.Unlock()
	h.kept = nil
}

// End drops the results, and keeps no more.
func (h *History[T]) End() {
	h.Lock()
	defer h.Unlock()
	h.Ended, h.kept = true, nil
}

// A cursor is a token and a serial number, encrypted. So nobody can count a view's changes by it, or make one from another. It is
// also tied to a reader, which is 0 for anybody.
var (
	sealer, _ = aes.NewCipher([]byte(cryptorand.Text())[:aes.BlockSize]) // that is a valid size of key
	spelling  = base64.RawURLEncoding.Strict()
)

// AppendCursor appends the cursor of a result, and keeps the result for Find. At most limit results are kept.
func (h *History[T]) AppendCursor(dst []byte, reader uint64, result T, serial uint64, limit int) []byte {
	h.Lock()
	found := false
	for i := len(h.kept) - 1; i >= 0 && !found; i-- {
		found = h.kept[i].serial == serial
	}
	if !found && !h.Ended && limit > 0 {
		h.kept = AppendBounded(h.kept, kept[T]{result, serial}, limit)
	}
	h.Unlock()

	length := spelling.EncodedLen(aes.BlockSize)
	dst = slices.Grow(dst, length+aes.BlockSize)
	block := dst[len(dst)+length : len(dst)+length+aes.BlockSize] // on the stack it would escape
	binary.LittleEndian.PutUint64(block, h.Token^reader)
	binary.LittleEndian.PutUint64(block[8:], serial)
	sealer.Encrypt(block, block)
	return spelling.AppendEncode(dst, block)
}

// Serial returns the serial number in a cursor, if h gave that to the reader.
func (h *History[T]) Serial(cursor string, reader uint64) (serial uint64, given bool) {
	block, err := spelling.DecodeString(cursor)
	if err != nil || len(block) != aes.BlockSize {
		return 0, false
	}
	sealer.Decrypt(block, block)
	return binary.LittleEndian.Uint64(block[8:]), binary.LittleEndian.Uint64(block) == h.Token^reader
}

// Find returns the result that has a serial number, if it is kept.
func (h *History[T]) Find(serial uint64) (result T, found bool) {
	h.Lock()
	defer h.Unlock()
	for _, k := range h.kept {
		if k.serial == serial {
			return k.result, true
		}
	}
	return result, false
}

// Measure counts the list of results, and calls visit with each.
func (h *History[T]) Measure(m *footprint.Meter, visit func(*T)) {
	h.Lock()
	defer h.Unlock()
	footprint.Slice(m, h.kept)
	for i := range h.kept {
		visit(&h.kept[i].result)
	}
}

// AppendBounded appends item, and drops the first if there were limit already.
func AppendBounded[T any](list []T, item T, limit int) []T {
	if len(list) >= limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}
