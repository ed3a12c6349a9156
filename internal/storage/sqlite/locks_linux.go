package sqlite

import (
	"golang.org/x/sys/unix"
	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// A POSIX lock is lost when any code in the process closes any descriptor of the file, and it does not exclude a second copy of
// SQLite in the process. So the files that this package opens are adopted: their locks are taken on an open file description.
// The library has a switch for that, but it is for all the files of the process, and leaves out the -shm file.
//
// The system calls can be replaced only for the whole library. For a file that has not been adopted they do what they did.

func wrapSystemCalls(tls *libc.TLS) {
	vfs := lib.Xsqlite3_vfs_find(tls, 0)
	set := function[func(*libc.TLS, uintptr, uintptr, uintptr) int32](at[lib.Tsqlite3_vfs](vfs).FxSetSystemCall)
	for call, f := range map[string]uintptr{
		"fcntl": callback(controlDescriptor), "open": callback(openDescriptor), "close": callback(closeDescriptor),
	} {
		if name, err := cString(tls, call); err == nil {
			set(tls, vfs, name, f)
			lib.Xsqlite3_free(tls, name)
		}
	}
}

// adoptFile adopts main, which has just been opened. If the program has it open through the same library, the two share their
// locks, which then stay of the kind that they are.
func (c *Conn) adoptFile() {
	if !c.usesSystemFiles() {
		return
	}
	descriptors.Lock()
	defer descriptors.Unlock()
	if fd, users := c.descriptor(); users == 1 && descriptors.open[fd] != nil {
		descriptors.open[fd].adopted = true
	}
}

// Alone reports whether it is certain that no other process, and no other copy of SQLite, has main open. The connection must
// have a WALPosition.
func (c *Conn) Alone() bool {
	const openByte = 128 // of the -shm file, on which each holds a shared lock
	if !c.usesSystemFiles() {
		return false
	}
	descriptors.Lock()
	defer descriptors.Unlock()
	fd, _ := c.descriptor()
	main := descriptors.open[fd]
	if main == nil || main.index == nil || main.index.holder == nil {
		return false
	}
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: openByte, Len: 1}
	err := unix.FcntlFlock(uintptr(main.index.holder.fd), unix.F_OFD_GETLK, &lock)
	return err == nil && lock.Type == unix.F_UNLCK
}

// controlDescriptor is fcntl.
func controlDescriptor(tls *libc.TLS, fd, command int32, args uintptr) int32 {
	if command != lib.F_SETLK && command != lib.F_GETLK {
		return libc.Xfcntl(tls, fd, command, args)
	}
	rest := args
	lock := at[lib.Tflock](libc.VaUintptr(&rest))
	if holder, adopted := lockHolder(fd, command == lib.F_SETLK && lock.Fl_type == unix.F_WRLCK); adopted {
		ofd := int32(unix.F_OFD_SETLK)
		if command == lib.F_GETLK { // which would otherwise report our own locks
			ofd = unix.F_OFD_GETLK
		}
		lock.Fl_pid = 0
		if code := libc.Xfcntl(tls, holder, ofd, args); code == 0 || *at[int32](libc.X__errno_location(tls)) != int32(unix.EINVAL) {
			return code
		}
	}
	return libc.Xfcntl(tls, fd, command, args)
}

// lockHolder returns the one descriptor that holds all the locks of fd's file. SQLite expects them to have one owner.
func lockHolder(fd int32, writes bool) (holder int32, adopted bool) {
	descriptors.Lock()
	defer descriptors.Unlock()
	f := descriptors.open[fd]
	if f == nil || !f.adopted {
		return 0, false
	}
	switch asking := f.inUse[fd]; {
	case f.holder == nil:
		f.holder = asking
	case writes && f.holder.access == unix.O_RDONLY && asking.access != unix.O_RDONLY:
		// A writer has joined readers. All that it holds so far, and they, is the shared lock.
		const sharedFirst, sharedSize = 1<<30 + 2, 510
		if unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: sharedFirst, Len: sharedSize}) == nil {
			f.holder.unlock()
			f.holder = asking
		}
	}
	return f.holder.fd, true
}
