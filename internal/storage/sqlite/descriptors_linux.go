package sqlite

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
	"modernc.org/libc"
)

// To close any descriptor of a file drops all the POSIX locks that the process has on it. An adopted file's are of another kind,
// but a second copy of SQLite in the process would lose its own, and with them its data. So its descriptors are really closed
// only when nobody has a lock on it. Until then they are spare, and serve the next open.
var descriptors = struct {
	sync.Mutex
	files map[fileID]*openFile
	open  map[int32]*openFile // by each descriptor that is in use
	// locked has the files with only spare descriptors.
	locked map[fileID]*openFile
}{files: map[fileID]*openFile{}, open: map[int32]*openFile{}, locked: map[fileID]*openFile{}}

type fileID struct{ device, inode uint64 }

// openFile is any file of the library's, since one that the program is opening may be about to be adopted.
type openFile struct {
	id      fileID
	inUse   map[int32]*descriptor
	spare   []*descriptor
	adopted bool
	holder  *descriptor // of its locks, which may be spare
	index   *openFile   // its -shm file, which is adopted with it
}

type descriptor struct {
	fd     int32
	access int32 // O_RDONLY or O_RDWR
}

func (d *descriptor) unlock() {
	_ = unix.FcntlFlock(uintptr(d.fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
}

func idOf(stat *unix.Stat_t) fileID { return fileID{uint64(stat.Dev), stat.Ino} } //nolint:unconvert // it is narrower on MIPS

// idAt returns the zero fileID if there is no such file.
func idAt(path string) fileID {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat)
	return idOf(&stat)
}

func openDescriptor(tls *libc.TLS, path uintptr, flags, mode int32) int32 {
	var id, main fileID
	if name, isIndex := strings.CutSuffix(viewString(path), "-shm"); isIndex {
		main = idAt(name)
	}
	access := flags & unix.O_ACCMODE
	var d *descriptor
	if flags&(unix.O_EXCL|unix.O_TRUNC) == 0 {
		id = idAt(viewString(path))
		d = takeSpare(id, access)
	}
	if d == nil {
		args := tls.Alloc(16)
		defer tls.Free(16)
		var stat unix.Stat_t
		d = &descriptor{libc.Xopen(tls, path, flags, libc.VaList(args, mode)), access}
		if d.fd < 0 || unix.Fstat(int(d.fd), &stat) != nil {
			return d.fd
		}
		id = idOf(&stat)
	}
	descriptors.Lock()
	defer descriptors.Unlock()
	f := descriptors.files[id]
	if f == nil {
		f = &openFile{id: id, inUse: map[int32]*descriptor{}}
		descriptors.files[id] = f
	}
	if owner := descriptors.files[main]; owner != nil && owner.adopted {
		f.adopted, owner.index = true, f
	}
	f.inUse[d.fd], descriptors.open[d.fd] = d, f
	delete(descriptors.locked, id)
	return d.fd
}

// takeSpare returns nil if there is none.
func takeSpare(id fileID, access int32) *descriptor {
	descriptors.Lock()
	defer descriptors.Unlock()
	f := descriptors.files[id]
	if f == nil {
		return nil
	}
	i := slices.IndexFunc(f.spare, func(d *descriptor) bool { return d.access == access })
	if i < 0 {
		return nil
	}
	d := f.spare[i]
	f.inUse[d.fd], f.spare = d, slices.Delete(f.spare, i, i+1)
	delete(descriptors.locked, id)
	return d
}

func closeDescriptor(tls *libc.TLS, fd int32) int32 {
	if keepSpare(fd) {
		return 0
	}
	return libc.Xclose(tls, fd)
}

// keepSpare ends the use of a descriptor, and reports whether its file is adopted, and so it is taken care of.
func keepSpare(fd int32) bool {
	descriptors.Lock()
	defer descriptors.Unlock()
	f := descriptors.open[fd]
	if f == nil {
		return false
	}
	d := f.inUse[fd]
	delete(descriptors.open, fd)
	delete(f.inUse, fd)
	if !f.adopted {
		if len(f.inUse) == 0 {
			delete(descriptors.files, f.id)
		}
		return false
	}
	if f.spare = append(f.spare, d); d != f.holder {
		d.unlock() // it has locks of its own if the program has turned on the library's switch
	}
	if len(f.inUse) > 0 {
		return true
	}
	if f.holder != nil {
		f.holder.unlock()
		f.holder = nil
	}
	descriptors.locked[f.id] = f
	for id, file := range descriptors.locked {
		if file.close() {
			delete(descriptors.files, id)
			delete(descriptors.locked, id)
		}
	}
	return true
}

// close closes the spare descriptors, unless somebody has a lock on the file. If it may, it locks the whole file meanwhile, so
// that nobody can get one in between.
func (f *openFile) close() bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if unix.FcntlFlock(uintptr(f.spare[0].fd), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK {
		return false
	}
	// That lock ends only with its description, so it gets a new one, which no child process can have inherited.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if slices.ContainsFunc(f.spare, func(d *descriptor) bool { return d.access != unix.O_RDONLY }) {
		if fd, err := unix.Open(fmt.Sprint("/proc/self/fd/", f.spare[0].fd), unix.O_RDWR|unix.O_CLOEXEC, 0); err == nil {
			f.spare = append(f.spare, &descriptor{int32(fd), unix.O_RDWR})
			if errors.Is(unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}), unix.EAGAIN) {
				return false
			}
		}
	}
	for _, d := range f.spare {
		_ = unix.Close(int(d.fd))
	}
	return true
}
