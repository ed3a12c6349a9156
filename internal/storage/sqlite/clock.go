package sqlite

import (
	"time"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// stoppedClock is a copy of a connection's VFS that tells a fixed time. SQLite has no other way to set it.
type stoppedClock struct {
	vfs  uintptr // a clockVFS, or 0 until it is needed
	real uintptr // the connection's own VFS, while the copy stands in for it
}

type clockVFS struct {
	lib.Tsqlite3_vfs
	now  int64 // Julian day number, in milliseconds
	told bool
}

const unixEpochInJulianMilliseconds = 210_866_760_000_000

// SetNow makes 'now' mean t, until it is called with the zero time.
func (c *Conn) SetNow(t time.Time) {
	if c.clock.real != 0 {
		c.swapVFS(c.clock.real)
		c.clock.real = 0
	}
	if t.IsZero() {
		return
	}
	if c.clock.vfs == 0 {
		// Without the memory the clock runs on, and whoever reads it gets ErrClock.
		c.clock.vfs = allocate(c.tls, int(unsafe.Sizeof(clockVFS{})))
		if c.clock.vfs == 0 {
			return
		}
		v := at[clockVFS](c.clock.vfs)
		v.Tsqlite3_vfs = *at[lib.Tsqlite3_vfs](c.filePointer(lib.SQLITE_FCNTL_VFS_POINTER))
		v.FxCurrentTimeInt64 = callback(tellTime)
	}
	at[clockVFS](c.clock.vfs).now = t.UnixMilli() + unixEpochInJulianMilliseconds
	at[clockVFS](c.clock.vfs).told = false
	c.clock.real = c.swapVFS(c.clock.vfs)
}

// ToldTime reports whether anything has read the time that SetNow last set.
func (c *Conn) ToldTime() bool { return c.clock.real != 0 && at[clockVFS](c.clock.vfs).told }

func tellTime(_ *libc.TLS, vfs, out uintptr) int32 {
	at[clockVFS](vfs).told = true
	*at[int64](out) = at[clockVFS](vfs).now
	return lib.SQLITE_OK
}
