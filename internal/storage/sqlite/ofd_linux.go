package sqlite

import (
	"golang.org/x/sys/unix"
	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// enableOFDLocks ties file locks to SQLite's own descriptors. A POSIX lock is
// lost when any code in the process closes any descriptor of the file. The
// request is ignored if the process has already locked a database.
func enableOFDLocks(tls *libc.TLS) {
	if lib.Xmodernc_ofd_locking(tls, 1) < 0 {
		return
	}
	vfs := lib.Xsqlite3_vfs_find(tls, 0)
	set := function[func(*libc.TLS, uintptr, uintptr, uintptr) int32](at[lib.Tsqlite3_vfs](vfs).FxSetSystemCall)
	for call, f := range map[string]uintptr{
		"fcntl": callback(fcntlOFD), "open": callback(openDescriptor), "close": callback(closeDescriptor),
	} {
		if name, err := cString(tls, call); err == nil {
			set(tls, vfs, name, f)
			lib.Xsqlite3_free(tls, name)
		}
	}
}

// Alone reports whether it is certain that no other process, and no other copy of SQLite, has main open. The connection must
// have a WALPosition.
func (c *Conn) Alone() bool {
	const openByte = 128 // of the -shm file, on which each holds a shared lock
	if !c.usesSystemFiles() {
		return false
	}
	shm := at[lib.TunixShm](at[lib.TunixFile](c.pager().Ffd).FpShm)
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: openByte, Len: 1}
	err := unix.FcntlFlock(uintptr(at[lib.TunixShmNode](shm.FpShmNode).FhShm), unix.F_OFD_GETLK, &lock)
	return err == nil && lock.Type == unix.F_UNLCK
}

// fcntlOFD does the same for the -shm file, which holds the write lock and which the library's switch leaves out.
// All connections of a process share one descriptor of it, so its locks still have one owner.
func fcntlOFD(tls *libc.TLS, fd, command int32, args uintptr) int32 {
	if command == lib.F_SETLK || command == lib.F_GETLK {
		ofd := int32(unix.F_OFD_SETLK)
		if command == lib.F_GETLK { // which would otherwise report our own locks
			ofd = unix.F_OFD_GETLK
		}
		rest := args
		at[lib.Tflock](libc.VaUintptr(&rest)).Fl_pid = 0
		if code := libc.Xfcntl(tls, fd, ofd, args); code == 0 || *at[int32](libc.X__errno_location(tls)) != int32(unix.EINVAL) {
			return code
		}
	}
	return libc.Xfcntl(tls, fd, command, args)
}
