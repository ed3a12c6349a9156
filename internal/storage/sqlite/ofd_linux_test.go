package sqlite

import (
	"errors"
	"os"
	"path/filepath"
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
