package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// longestStall is how long an unfinished checkpoint may leave the file alone and still be taken for the cause of a
// change.
const longestStall = time.Second

// fileWatch notices what is done to a database's files behind SQLite's back.
type fileWatch struct {
	mu sync.Mutex // taken before the gate

	writes    *writeCounter
	sidecars  map[string]fs.FileInfo // the -wal and -shm files, from when the database is first seen in WAL mode
	explained fileState              // the last state that SQLite's own work accounts for
	latest    fileState
	sample    sample
	since     time.Time // when latest was first seen

	advances uint64 // the monitor's count when the file was last seen in its place
	moved    bool
	left     bool                  // the store has closed, which removes the sidecars
	stale    map[*Session]struct{} // may have cached what the file held before
}

// fileState is a database file from outside.
type fileState struct {
	modified, size int64
	writes         uint64
	header         sqlite.Header
	wal            sqlite.WALState
}

// CheckFile notices that the database's files have been deleted, replaced or overwritten. Where
// open connections cannot follow that, every use of the store fails from then on.
func (s *Store) CheckFile() {
	w := &s.monitor.files
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.file == nil || w.left || s.replaced.Load() != nil {
		return
	}
	if err := s.inspectFiles(); err != nil {
		err = &sqlite.Error{Extended: sqlite.CodeCantOpen, Message: err.Error(), Offset: -1}
		s.replaced.Store(&err)
		s.pending.Store(true)
	}
}

func (s *Store) intact() bool {
	s.CheckFile()
	return s.Replaced() == nil
}

// Replaced returns what CheckFile has found, or nil.
func (s *Store) Replaced() error {
	if err := s.replaced.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *Store) inspectFiles() error {
	w := &s.monitor.files
	advances := s.monitor.advances.Load()
	_, w.moved = lookFor(s.path, s.file)
	if w.moved {
		if s.monitor.detachWAL() {
			return fmt.Errorf("%s was deleted or replaced while it was open: open it again", s.path)
		}
		return fmt.Errorf("%s was deleted or replaced while it was open: close it, "+
			"delete any -wal and -shm files that the old one left, and open it again", s.path)
	}
	w.advances = advances
	if err := s.monitor.checkSidecars(); err != nil {
		return err
	}
	now, ok := s.fileState()
	if !ok {
		return nil
	}
	w.noteSidecars(now.wal)
	if now != w.latest {
		w.latest = now
		w.since = time.Now()
	}

	// In WAL mode only a checkpoint writes to the file.
	switch before := w.explained; {
	case now == before:
	case now.wal.Path == "":
		s.markSessionsStale() // the monitor has counted it as a commit
	case now.wal != before.wal:
	case now.wal.Checkpointing && time.Since(w.since) < longestStall:
		return nil
	default: // only a new time, unless it is judged to be more
		if !now.wal.Checkpointing {
			if err := s.judgeChange(before, now); err != nil {
				return err
			}
		}
		s.markSessionsStale()
		s.gate.Lock()
		s.readers.forget()
		s.resetForeign()
		s.gate.Unlock()
	}
	w.explained = now
	s.keepSample(now)
	w.refreshSessions()
	return nil
}

// lookFor returns the file as it is now, if path still names it, and reports whether it certainly does not.
func lookFor(path string, file fs.FileInfo) (now fs.FileInfo, gone bool) {
	now, err := os.Stat(path)
	if err != nil {
		return nil, errors.Is(err, fs.ErrNotExist)
	} else if !os.SameFile(file, now) {
		return nil, true
	}
	return now, false
}

func identify(path string) (fs.FileInfo, error) {
	file, err := os.Stat(path)
	if err == nil {
		os.SameFile(file, file) // Windows reads a file's identity only when first asked
	}
	return file, err
}

// fileState reports false if the file cannot be read, or a checkpoint has moved on meanwhile.
func (s *Store) fileState() (now fileState, ok bool) {
	m := &s.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn == nil {
		return now, false
	}
	var err error
	now.wal = m.conn.WALState()
	if now.header, err = m.conn.Header(); err != nil {
		return now, false
	}
	file, _ := lookFor(s.path, s.file)
	if file == nil {
		return now, false
	}
	now.modified, now.size, now.writes = file.ModTime().UnixNano(), file.Size(), m.files.writes.count()
	return now, now.wal == m.conn.WALState()
}

// leaveFiles checks the files one last time, just before the monitor closes. No other connection can then be in the way
// of the checkpoint that detaches the WAL from a file that has moved.
func (s *Store) leaveFiles() {
	s.CheckFile()
	w := &s.monitor.files
	w.mu.Lock()
	defer w.mu.Unlock()
	w.left = true
	w.writes.close()
	if w.moved {
		s.monitor.detachWAL()
	}
}

func (s *Store) markSessionsStale() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.monitor.files.stale = maps.Clone(s.sessions)
}

// refreshSessions makes the stale sessions drop their caches. It leaves those that are in use for the next call.
func (w *fileWatch) refreshSessions() {
	for session := range w.stale {
		if !session.mu.TryLock() {
			continue
		}
		if session.closed || session.conn.Forget() {
			delete(w.stale, session)
		}
		session.mu.Unlock()
	}
}
