package store

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// noteCompanions does nothing after the first time that it is given a WAL.
func (w *fileWatch) noteCompanions(wal sqlite.WALState) {
	if wal.Path == "" || w.companions != nil {
		return
	}
	w.companions = map[string]fs.FileInfo{}
	for _, path := range []string{wal.Path, wal.IndexPath()} {
		if file, err := identify(path); err == nil {
			w.companions[path] = file
		}
	}
}

// checkCompanions fails if another process would now start a WAL of its own, whose commits
// this one would never see, or if reading the wal-index would crash.
func (m *monitor) checkCompanions() error {
	wal := m.files.latest.wal
	for path, file := range m.files.companions {
		now, gone := lookFor(path, file)
		if now != nil && path == wal.IndexPath() && wal.IndexIsCut(now.Size()) {
			m.abandonWAL()
			gone = true
		}
		if gone {
			return fmt.Errorf("%s is part of the database, and was deleted or replaced while that was open: close it, and open it again", path)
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
	if now, err := m.read(); err == nil && now == m.expected && m.advances.Load() == m.files.advances && m.counter != nil {
		_ = m.conn.Checkpoint(sqlite.Truncate) // the size tells
	}
	wal, err := os.Stat(m.conn.WALState().Path)
	return err != nil || wal.Size() == 0
}

// abandonWAL keeps Close from a checkpoint, which would spoil a file that the WAL does not belong to.
func (m *monitor) abandonWAL() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn != nil {
		m.conn.SkipLastCheckpoint()
	}
}
