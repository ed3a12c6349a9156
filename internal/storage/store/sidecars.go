package store

import (
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// noteSidecars remembers the identity of the database's sidecar files, which are its -wal and -shm. It does so only the
// first time that it is given a WAL.
func (w *fileWatch) noteSidecars(wal sqlite.WALState) {
	if wal.Path == "" || w.sidecars != nil {
		return
	}
	w.sidecars = map[string]fs.FileInfo{}
	for _, path := range []string{wal.Path, wal.IndexPath()} {
		if file, err := identify(path); err == nil {
			w.sidecars[path] = file
		}
	}
}

// checkSidecars fails if a sidecar file was deleted, replaced or truncated. Another process would then start a WAL of
// its own, whose commits this one would never see, or reading the wal-index would crash.
func (m *monitor) checkSidecars() error {
	wal := m.files.latest.wal
	for path, file := range m.files.sidecars {
		now, gone := lookFor(path, file)
		if now != nil && path == wal.IndexPath() && wal.IndexIsCut(now.Size()) {
			m.abandonWAL()
			gone = true
		}
		if gone {
			return fmt.Errorf("%s is part of the database, and was deleted or replaced while that was open: "+
				"close it, and open it again", path)
		}
	}
	return nil
}

// detachWAL empties the WAL into the file that it belongs to, wherever that is now, and reports whether it is empty.
// SQLite finds a WAL by name, and would apply this one to the file that has taken the path. It needs files.mu.
func (m *monitor) detachWAL() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn == nil {
		return false
	}
	// A commit by another process since the file was last in its place may be to the new one.
	if now, err := m.read(); err == nil && now == m.expected && m.advances.Load() == m.files.advances && !m.conn.ReadOnly() {
		_ = m.conn.Checkpoint(sqlite.Truncate) // the size tells
	}
	wal, err := os.Stat(m.conn.WALState().Path)
	return err != nil || wal.Size() == 0
}

// abandonWAL keeps Close from running a checkpoint, which would corrupt a file that the WAL does not belong to.
func (m *monitor) abandonWAL() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn != nil {
		m.conn.SkipLastCheckpoint()
	}
}

// moveWALAside renames the -wal file, or else the next to open the database would recover it. It leaves one that another
// process is using, since a second WAL would then be started beside that. It needs files.mu.
func (m *monitor) moveWALAside(wal sqlite.WALState) (aside string, moved bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn == nil || m.conn.ReadOnly() || !m.conn.Alone() {
		return "", false
	}
	aside = wal.Path + time.Now().UTC().Format(".20060102T150405")
	return aside, os.Rename(wal.Path, aside) == nil && os.Remove(wal.IndexPath()) == nil
}
