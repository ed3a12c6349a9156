package store

import (
	"time"

	"golang.org/x/sys/unix"
)

// nap sleeps as briefly as the system can, and returns about how long that is. time.Sleep would take a millisecond, in which a
// commit and its checkpoint may both pass.
func nap() time.Duration {
	_ = unix.Nanosleep(&unix.Timespec{Nsec: 1}, nil) // a signal only makes it shorter
	return 60 * time.Microsecond
}
