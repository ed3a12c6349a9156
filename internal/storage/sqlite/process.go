package sqlite

import (
	"sync"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// The library is shared with any other user of modernc.org/sqlite in the process. So it is left alone until the first Open.

// setUp wraps the library's allocator and some of its system calls, and checks that it is one that this package can read.
var setUp = sync.OnceValue(func() error {
	lib.PatchIssue199()
	tls := libc.NewTLS()
	defer tls.Close()
	meterHeap(tls)
	wrapSystemCalls(tls)
	return checkInternals(probes)
})

// HeapIsBounded reports whether SQLite's own memory is bounded, which it cannot be if the process used the library before the
// first Open.
func HeapIsBounded() bool { return setUp() == nil && heap.installed }
