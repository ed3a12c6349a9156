package sqlite

import (
	"errors"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
	"modernc.org/libc"
)

// To close any descriptor of a file drops all the POSIX locks that the process has on it. Ours are of another kind, but a second
// copy of SQLite in the process would lose its own, and with them its data. So a descriptor is really closed only when nobody
// has a lock on its file. Until then it is spare, and serves the next open.
var descriptors = struct {
	sync.Mutex
	files map[fileID]*openFile
	// locked has those of them with only spare descriptors.
	locked map[fileID]*openFile
}{files: map[fileID]*openFile{}, locked: map[fileID]*openFile{}}

type fileID struct{ device, inode uint64 }

type openFile struct{ inUse, spare []descriptor }

type descriptor struct {
	fd     int32
	access int32 // O_RDONLY or O_RDWR
}

func idOf(stat *unix.Stat_t) fileID { return fileID{uint64(stat.Dev), stat.Ino} } //nolint:unconvert // it is narrower on MIPS

func openDescriptor(tls *libc.TLS, path uintptr, flags, mode int32) int32 {
	d := descriptor{access: flags & unix.O_ACCMODE}
	var stat unix.Stat_t
	if flags&(unix.O_EXCL|unix.O_TRUNC) == 0 && unix.Lstat(viewString(path), &stat) == nil {
		if fd, found := takeSpare(idOf(&stat), d.access); found {
			return fd
		}
	}
	args := tls.Alloc(16)
	defer tls.Free(16)
	if d.fd = libc.Xopen(tls, path, flags, libc.VaList(args, mode)); d.fd < 0 || unix.Fstat(int(d.fd), &stat) != nil {
		return d.fd
	}
	descriptors.Lock()
	defer descriptors.Unlock()
	id := idOf(&stat)
	if descriptors.files[id] == nil {
		descriptors.files[id] = new(openFile)
	}
	descriptors.files[id].inUse = append(descriptors.files[id].inUse, d)
	delete(descriptors.locked, id)
	return d.fd
}

func takeSpare(id fileID, access int32) (fd int32, found bool) {
	descriptors.Lock()
	defer descriptors.Unlock()
	f := descriptors.files[id]
	if f == nil {
		return 0, false
	}
	i := slices.IndexFunc(f.spare, func(d descriptor) bool { return d.access == access })
	if i < 0 {
		return 0, false
	}
	d := f.spare[i]
	f.inUse, f.spare = append(f.inUse, d), slices.Delete(f.spare, i, i+1)
	delete(descriptors.locked, id)
	return d.fd, true
}

func closeDescriptor(tls *libc.TLS, fd int32) int32 {
	var stat unix.Stat_t
	_ = unix.Fstat(int(fd), &stat) // or else it is not found below
	descriptors.Lock()
	defer descriptors.Unlock()
	id, i := idOf(&stat), -1
	f := descriptors.files[id]
	if f != nil {
		i = slices.IndexFunc(f.inUse, func(d descriptor) bool { return d.fd == fd })
	}
	if i < 0 {
		return libc.Xclose(tls, fd)
	}
	_ = unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
	f.spare = append(f.spare, f.inUse[i])
	if f.inUse = slices.Delete(f.inUse, i, i+1); len(f.inUse) > 0 {
		return 0
	}
	descriptors.locked[id] = f
	// A temporary file has no name, and comes too often to be a reason to try the others.
	for other, file := range descriptors.locked {
		if (other == id || stat.Nlink > 0) && file.close() {
			delete(descriptors.files, other)
			delete(descriptors.locked, other)
		}
	}
	return 0
}

// close closes the spare descriptors, unless somebody has a lock on the file. If one is writable, it locks the whole file
// meanwhile, so that nobody can get one in between.
func (f *openFile) close() bool {
	slices.SortFunc(f.spare, func(a, b descriptor) int { return int(a.access - b.access) })
	last := f.spare[len(f.spare)-1]
	lock, command := unix.Flock_t{Type: unix.F_WRLCK}, unix.F_OFD_SETLK
	if last.access == unix.O_RDONLY {
		command = unix.F_OFD_GETLK
	}
	err := unix.FcntlFlock(uintptr(last.fd), command, &lock)
	if errors.Is(err, unix.EAGAIN) || err == nil && command == unix.F_OFD_GETLK && lock.Type != unix.F_UNLCK {
		return false
	}
	for _, d := range f.spare {
		_ = unix.Close(int(d.fd))
	}
	return true
}
