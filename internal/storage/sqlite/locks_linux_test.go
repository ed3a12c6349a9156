package sqlite

import (
	"errors"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

// A program that copies its own directory closes a descriptor of each file, which would drop a POSIX lock.
func TestTheWriteLockSurvivesAReadOfTheFiles(t *testing.T) {
	const writeLockByte = 120
	path := filepath.Join(t.TempDir(), "test.db")
	c, err := Open(path, Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	exec(t, c, "PRAGMA journal_mode = WAL; CREATE TABLE t (x); BEGIN IMMEDIATE")
	_, readErr := os.ReadFile(path + "-shm")
	shm, err := os.Open(path + "-shm")
	defer shm.Close() //nolint:staticcheck // it does nothing to nil
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: writeLockByte, Len: 1}
	if err = errors.Join(readErr, err, unix.FcntlFlock(shm.Fd(), unix.F_OFD_GETLK, &lock)); err != nil || lock.Type != unix.F_WRLCK {
		t.Errorf("the lock is %+v: %v", lock, err)
	}
}

// The test's own POSIX locks stand for those of another copy of SQLite, such as one that is linked by cgo.
func TestClosingKeepsThePOSIXLocksOfOthers(t *testing.T) {
	const sharedByte, openByte = 1<<30 + 2, 128
	path := filepath.Join(t.TempDir(), "test.db")
	visit := func(config Config) {
		c := must(Open(path, config))
		exec(t, c, "PRAGMA journal_mode = WAL; SELECT * FROM sqlite_schema")
		c.Close()
	}
	first := must(Open(path, Config{}))
	exec(t, first, "PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
	locked := map[*os.File]int64{must(os.Open(path)): sharedByte, must(os.Open(path + "-shm")): openByte}
	for file, start := range locked {
		must(0, unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: start, Len: 1}))
	}
	if first.Alone() {
		t.Error("it takes itself to be alone")
	}
	first.Close()
	for i := range 20 {
		visit(Config{ReadOnly: i%2 == 0})
	}
	if spare := descriptorsOf(path) - len(locked); spare > 3 {
		t.Errorf("%d descriptors are spare", spare)
	}
	for file, start := range locked {
		lock := unix.Flock_t{Type: unix.F_WRLCK, Start: start, Len: 1}
		if must(0, unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock)); lock.Type != unix.F_RDLCK || int(lock.Pid) != os.Getpid() {
			t.Errorf("the lock on %s is %+v", file.Name(), lock)
		}
		file.Close()
	}
	if visit(Config{}); descriptorsOf(path) > 0 {
		t.Errorf("%d descriptors outlive the locks", descriptorsOf(path))
	}
}

func descriptorsOf(prefix string) (n int) {
	for _, link := range must(filepath.Glob("/proc/self/fd/*")) {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, prefix) {
			n++
		}
	}
	return n
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// lockOn returns the lock that is on a byte of a file. Its Pid is -1 if it is on an open file description.
func lockOn(file *os.File, offset int64) unix.Flock_t {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1}
	must(0, unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock))
	return lock
}

func TestTheProgramsOwnFilesKeepTheirKindOfLock(t *testing.T) {
	const sharedByte = 1<<30 + 2
	for name, want := range map[string]int{"adopted": -1, "attached": os.Getpid(), "attached first": os.Getpid()} {
		path := filepath.Join(t.TempDir(), "test.db")
		// An attached file stands for one that another driver has opened.
		program := must(Open(":memory:", Config{}))
		defer program.Close()
		if name != "adopted" {
			exec(t, program, "ATTACH '"+path+"' AS f; PRAGMA f.journal_mode = WAL; CREATE TABLE f.t (x)")
		}
		if name != "attached" {
			c := must(Open(path, Config{}))
			defer c.Close()
			exec(t, c, "PRAGMA journal_mode = WAL; CREATE TABLE u (x)")
		}
		file := must(os.Open(path))
		defer file.Close()
		if lock := lockOn(file, sharedByte); lock.Type != unix.F_RDLCK || int(lock.Pid) != want {
			t.Errorf("%s: the lock is %+v", name, lock)
		}
	}
}

func TestAWriterTakesOverTheLocksOfAReader(t *testing.T) {
	const reservedByte, sharedByte = 1<<30 + 1, 1<<30 + 2
	path := filepath.Join(t.TempDir(), "test.db")
	must(0, os.WriteFile(path, nil, 0o600))
	file := must(os.Open(path))
	defer file.Close()
	reader, writer := must(Open(path, Config{ReadOnly: true})), must(Open(path, Config{}))
	defer reader.Close()
	exec(t, reader, "BEGIN; SELECT * FROM sqlite_schema")
	exec(t, writer, "BEGIN IMMEDIATE")
	reserved := lockOn(file, reservedByte).Type
	writer.Close()
	shared := lockOn(file, sharedByte).Type
	exec(t, reader, "COMMIT")
	if after := lockOn(file, sharedByte).Type; reserved != unix.F_WRLCK || shared != unix.F_RDLCK || after != unix.F_UNLCK {
		t.Errorf("the locks were of the types %d, %d and %d", reserved, shared, after)
	}
}

// Until it has started its program, a child shares the open file descriptions, and so keeps any lock that was left on one.
func TestAChildProcessInheritsNoLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "test.db")
	var done atomic.Bool
	go func() {
		defer done.Store(true)
		for range 300 {
			_ = osexec.CommandContext(t.Context(), "true").Run()
		}
	}()
	for !done.Load() {
		c := must(Open(path, Config{}))
		exec(t, c, "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA user_version = 1")
		c.Close()
	}
}
