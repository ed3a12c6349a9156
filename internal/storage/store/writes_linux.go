package store

import (
	"encoding/binary"
	"sync"

	"golang.org/x/sys/unix"
)

// inotify is shared by all stores, since a user may have only 128 instances. It is read only on demand, so that a count
// includes every write that has returned.
var inotify struct {
	sync.Mutex
	fd      int
	watches map[int32]*writeCounter // nil while there is no instance
}

// writeCounter tells a write to a file, by anybody, from a mere change of its time.
type writeCounter struct {
	watch  int32
	users  int
	writes uint64
}

// countWrites returns nil if the system cannot.
func countWrites(path string) *writeCounter {
	inotify.Lock()
	defer inotify.Unlock()
	if inotify.watches == nil {
		fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		if err != nil {
			return nil
		}
		inotify.fd, inotify.watches = fd, map[int32]*writeCounter{}
	}
	watch, err := unix.InotifyAddWatch(inotify.fd, path, unix.IN_MODIFY)
	if err != nil {
		return nil
	}
	c := inotify.watches[int32(watch)]
	if c == nil {
		c = &writeCounter{watch: int32(watch)}
		inotify.watches[c.watch] = c
	}
	c.users++
	return c
}

// count has grown if the file has been written since the last call. With a nil counter it never grows.
func (c *writeCounter) count() uint64 {
	if c == nil {
		return 0
	}
	inotify.Lock()
	defer inotify.Unlock()
	var buffer [64 * unix.SizeofInotifyEvent]byte // an event on a file has no name
	for {
		n, _ := unix.Read(inotify.fd, buffer[:])
		for events := buffer[:max(n, 0)]; len(events) > 0; events = events[unix.SizeofInotifyEvent:] {
			watch, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			if written := inotify.watches[watch]; written != nil && mask&unix.IN_MODIFY != 0 {
				written.writes++
			}
		}
		if n < len(buffer) {
			return c.writes
		}
	}
}

func (c *writeCounter) close() {
	if c == nil {
		return
	}
	inotify.Lock()
	defer inotify.Unlock()
	if c.users--; c.users > 0 {
		return
	}
	_, _ = unix.InotifyRmWatch(inotify.fd, uint32(c.watch)) // it has ended already if the file is gone
	if delete(inotify.watches, c.watch); len(inotify.watches) == 0 {
		inotify.watches = nil
		go unix.Close(inotify.fd) // which takes milliseconds
	}
}
