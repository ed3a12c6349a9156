package source

import "sync/atomic"

// Budget bounds what a step adds to its changes: the undo of each Delta, and each scan's Offers.
// Any goroutines may use it at once. A nil Budget has no limit.
type Budget struct {
	Limit int64
	used  atomic.Int64
}

// Used returns the bytes that are charged.
func (b *Budget) Used() int64 { return b.used.Load() }

// charge adds some bytes, or with a negative number gives them back. It may pass the limit.
func (b *Budget) charge(bytes int64) {
	if b != nil {
		b.used.Add(bytes)
	}
}

// reserve charges some bytes, or reports that they do not fit.
func (b *Budget) reserve(bytes int64) bool {
	if b != nil && b.used.Add(bytes) > b.Limit {
		b.used.Add(-bytes)
		return false
	}
	return true
}
