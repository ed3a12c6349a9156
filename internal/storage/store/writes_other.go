//go:build !linux

package store

// writeCounter counts nothing, since only Linux tells a write from a change of a file's time.
type writeCounter struct{}

func countWrites(string) *writeCounter { return nil }

func (*writeCounter) count() uint64 { return 0 }

func (*writeCounter) close() {}
