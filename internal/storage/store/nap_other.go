//go:build !linux

package store

import "time"

// nap sleeps briefly, and returns about how long.
func nap() time.Duration {
	const length = 100 * time.Microsecond
	time.Sleep(length)
	return length
}
