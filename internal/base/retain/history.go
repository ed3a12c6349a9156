// Package retain lets a subscriber that reconnects resume where it left off. It keeps the recent results of a view, and
// keeps views for a while after their last subscriber has gone.
package retain

import (
	"math/rand/v2"
	"slices"
	"strconv"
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

// Names reports whether cursor identifies the result with the given serial number.
func (h *History[T]) Names(cursor string, serial uint64) bool {
	var buf [32]byte
	return string(h.appendCursor(buf[:0], serial)) == cursor
}

func (h *History[T]) appendCursor(dst []byte, serial uint64) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(dst, h.Token, 36), '-'), serial, 36)
}

// Cursor returns the cursor of a result, and keeps the result for Find. At most limit results are kept.
func (h *History[T]) Cursor(result T, serial uint64, limit int) string {
	h.Lock()
	defer h.Unlock()
	if !h.Ended && limit > 0 && !slices.ContainsFunc(h.kept, func(k kept[T]) bool { return k.serial == serial }) {
		h.kept = AppendBounded(h.kept, kept[T]{result, serial}, limit)
	}
	var buf [32]byte
	return string(h.appendCursor(buf[:0], serial))
}

// Find returns the result that has a cursor, if it is kept.
func (h *History[T]) Find(cursor string) (result T, serial uint64, found bool) {
	h.Lock()
	defer h.Unlock()
	for _, k := range h.kept {
		if h.Names(cursor, k.serial) {
			return k.result, k.serial, true
		}
	}
	return result, 0, false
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
