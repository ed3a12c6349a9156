package store

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// In a rollback journal mode our reads lock writers out, and the sqlite3 shell does
// not wait. So a change is announced only after the file has been quiet for a
// moment, or has kept changing for longer, and a script is rarely disturbed.
const (
	quietPeriod  = 10 * time.Millisecond
	longestDelay = 40 * time.Millisecond
)

// monitor detects foreign commits: those that no Session announced.
//
// A writable store is in WAL mode, and compares the wal-index's commit counter with
// its own count. A read-only store makes no commits, so any change is foreign, but
// others may change its journal mode.
type monitor struct {
	mu       sync.Mutex   // taken after the gate
	conn     *sqlite.Conn // nil once closed
	counter  *sqlite.CommitCounter
	expected stamp         // changes only under the gate
	advances atomic.Uint64 // how often it has changed for a foreign commit

	path        string
	files       fileWatch
	beforeClose func()

	seen                    stamp // by the last poll
	firstChange, lastChange time.Time
}

// stamp identifies a state of the database. Any two states have different stamps.
type stamp struct {
	rollbackJournal bool
	count           uint32
	recovered       uint64 // see sqlite.CommitCounter
	// modified tells a file from another with the same count, which has been copied over it.
	modified int64
}

// Pending reports whether Take has anything to return: a queued commit or a foreign one. It takes no file lock that
// could disturb another process's writes.
func (s *Store) Pending() bool {
	if s.pending.Load() {
		return !s.isClosed()
	}
	if s.monitor.poll() {
		// A Session's commit in flight looks like a foreign one until the gate is unlocked.
		s.gate.Lock()
		_, err := s.notice()
		s.gate.Unlock()
		if err != nil {
			return !s.isClosed() // for Take to report
		}
	}
	// Loaded again, since another caller may have noticed what this one has missed.
	return s.pending.Load()
}

// At reports whether the database is certainly still at version. It is cheaper than Take.
func (s *Store) At(version uint64) bool {
	if s.memory == nil { // which no other process can reach
		if s.replaced.Load() != nil {
			return false
		} else if moved, err := s.monitor.moved(); moved || err != nil {
			return false
		}
	}
	return s.version.Load() == version
}

// notice accounts for any foreign commits, and reports whether there were some. The caller holds the gate.
func (s *Store) notice() (bool, error) {
	moved, err := s.monitor.moved()
	if err != nil || !moved {
		return false, err
	}
	s.countForeign() // first, so that Pending is never false in between
	if err := s.monitor.advance(); err != nil {
		return true, err
	}
	if s.monitor.expected.rollbackJournal {
		// After a copy, the numbers by which SQLite judges its cached pages and schema may be just as they were.
		s.readers.forget()
	}
	// If the old version stays, the next own commit is at worst a needless Reset.
	if !s.opts.ReadOnly {
		if version, err := s.monitor.schemaVersion(); err == nil {
			s.schema = version
		}
	}
	return true, nil
}

func (s *Store) countForeign() {
	s.foreign++
	s.queue.reset, s.queue.foreign = true, true
	s.version.Add(1)
	s.pending.Store(true)
}

// read returns the database's current stamp. The caller holds mu.
func (m *monitor) read() (stamp, error) {
	switch {
	case m.conn == nil:
		return stamp{}, ErrClosed
	case m.counter != nil:
		count, recovered := m.counter.Load()
		return stamp{count: count, recovered: recovered}, nil
	}
	// Without a lock the header can show a commit that is still being written. That
	// is early, never late: a pin waits for the writer, and then the header is read again.
	header, err := m.conn.Header()
	if err != nil || !header.WAL() {
		now := stamp{rollbackJournal: true, count: header.Changes()}
		if file, err := os.Stat(m.path); err == nil {
			now.modified = file.ModTime().UnixNano()
		}
		return now, err
	}
	version, err := m.conn.Eval("PRAGMA data_version", nil)
	return stamp{count: uint32(version.Int())}, err
}

// moved reports whether the database is not in the expected state.
func (m *monitor) moved() (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now, err := m.read()
	return err == nil && now != m.expected, err
}

// advance makes the current state the expected one.
func (m *monitor) advance() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	now, err := m.read()
	if err == nil {
		m.expected = now
		m.firstChange = time.Time{}
		m.advances.Add(1)
	}
	return err
}

// expect accounts for commits that a Session made, so that they are not taken for foreign ones.
func (m *monitor) expect(commits uint32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if commits > 0 {
		m.expected = stamp{count: m.expected.count + commits}
	}
}

// poll reports whether there may be a foreign commit to announce now. The caller then checks under the gate.
func (m *monitor) poll() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	current, err := m.read()
	switch {
	case err != nil:
		return true
	case current == m.expected:
		m.firstChange = time.Time{}
		return false
	case !current.rollbackJournal:
		return true
	}
	now := time.Now()
	if m.firstChange.IsZero() {
		m.firstChange, m.lastChange = now, now
	} else if current != m.seen {
		m.lastChange = now
	}
	m.seen = current
	return now.Sub(m.lastChange) >= quietPeriod || now.Sub(m.firstChange) >= longestDelay
}

func (m *monitor) schemaVersion() (uint32, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn == nil {
		return 0, ErrClosed
	}
	version, err := m.conn.Eval("PRAGMA schema_version", nil)
	return uint32(version.Int()), err
}

func (m *monitor) close() error {
	if m.beforeClose != nil {
		m.beforeClose()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	conn := m.conn
	if conn == nil {
		return nil
	}
	m.conn, m.counter = nil, nil
	return conn.Close()
}
