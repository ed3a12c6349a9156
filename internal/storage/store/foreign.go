package store

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/storage/pages"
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
// In WAL mode it compares the last commit in the wal-index with the one that it expects. A writable store is always in that
// mode. A read-only one may not be, or may have no wal-index but its own. It makes no commits, so any change is foreign.
type monitor struct {
	mu       sync.Mutex    // taken after the gate
	conn     *sqlite.Conn  // nil once closed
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
	sqlite.LastCommit
	indexed, rollbackJournal bool
	// modified tells a file from another with the same count, which has been copied over it.
	modified int64
}

func stampAt(at pages.Position) stamp {
	return stamp{LastCommit: sqlite.LastCommit{Count: at.Commits, Checksum: at.Checksum}, indexed: true}
}

// Pending reports whether Take has anything to return: a queued commit or a foreign one. It takes no file lock that
// could disturb another process's writes.
func (s *Store) Pending() bool {
	// In this order, since another caller sets pending before it has the monitor expect what it has noticed.
	return (s.pending.Load() || s.monitor.poll() || s.pending.Load()) && !s.isClosed()
}

// At reports whether the database is certainly still at version. It is cheaper than Take.
func (s *Store) At(version uint64) bool {
	if s.memory == nil { // which no other process can reach
		if s.replaced.Load() != nil { // the wal-index may be gone
			return false
		} else if moved, err := s.monitor.moved(); moved || err != nil {
			return false
		}
	}
	return s.Noticed(version)
}

// Noticed is At, but for any foreign commits that nobody has looked for yet.
func (s *Store) Noticed(version uint64) bool {
	return s.replaced.Load() == nil && s.Version() == version
}

// notice accounts for any foreign commits. The caller holds the gate.
func (s *Store) notice() error {
	if moved, err := s.monitor.moved(); err != nil || !moved {
		return err
	} else if s.monitor.sharesIndex() {
		r, err := s.pinLatest(context.Background())
		if err == nil {
			s.readers.put(r)
		}
		return err
	}
	s.resetForeign()
	if err := s.monitor.advance(); err != nil {
		return err
	}
	if s.monitor.expected.rollbackJournal {
		// After a copy, the numbers by which SQLite judges its cached pages and schema may be just as they were.
		s.readers.forget()
	}
	return nil
}

// pinAttempts bounds how often pinUnindexed tries to pin the database between two foreign commits.
const pinAttempts = 3

// pinUnindexed is pinLatest where a pin cannot tell which commits it sees.
func (s *Store) pinUnindexed(ctx context.Context) (*reader, error) {
	for attempt := 1; ; attempt++ {
		if err := s.notice(); err != nil {
			return nil, err
		}
		r, err := s.pin(ctx)
		if err != nil {
			return nil, err
		}
		moved, err := s.monitor.moved()
		switch {
		case err != nil:
			s.readers.put(r)
			return nil, err
		case !moved:
			return r, nil
		case attempt == pinAttempts:
			// The pin may be on either side of the last foreign commit, so it gets a version of its own. The monitor is
			// not advanced, which makes the next Take reset too.
			s.resetForeign()
			return r, nil
		}
		s.readers.put(r)
	}
}

// resetForeign makes a version for a foreign change of which nothing is known.
func (s *Store) resetForeign() {
	s.queue.foreign = true
	s.foreign.Add(1)
	s.untraced.Add(1)
	s.tracer.pages.Reset(pages.Position{})
	s.reset()
	s.newVersion()
}

func (s *Store) reset() {
	s.traces.Add(1)
	s.queue.reset = true
	s.schema = s.schema.next()
}

// newVersion must be called before the monitor expects the commit, so that At and Pending are never wrong in between.
func (s *Store) newVersion() uint64 {
	defer s.pending.Store(true)
	return s.version.Add(1)
}

// InRollbackJournal reports whether the database was last seen with a rollback journal, which leaves no trace of a commit.
func (s *Store) InRollbackJournal() bool {
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	return s.monitor.expected.rollbackJournal
}

// read returns the database's current stamp. The caller holds mu.
func (m *monitor) read() (stamp, error) {
	if m.conn == nil {
		return stamp{}, ErrClosed
	} else if last, indexed := m.conn.LastCommit(); indexed {
		return stamp{LastCommit: last, indexed: true}, nil
	}
	// Without a lock the header can show a commit that is still being written. That
	// is early, never late: a pin waits for the writer, and then the header is read again.
	header, err := m.conn.Header()
	if err != nil || !header.WAL() {
		now := stamp{rollbackJournal: true, LastCommit: sqlite.LastCommit{Count: header.Changes()}}
		if file, err := os.Stat(m.path); err == nil {
			now.modified = file.ModTime().UnixNano()
		}
		return now, err
	}
	version, err := m.conn.Eval("PRAGMA data_version", nil)
	return stamp{LastCommit: sqlite.LastCommit{Count: uint32(version.Int())}}, err
}

// sharesIndex reports whether the database is in WAL mode, with the wal-index that its writers use. That then stays so.
func (m *monitor) sharesIndex() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn == nil {
		return false
	}
	_, indexed := m.conn.LastCommit()
	return indexed
}

// moved reports whether the database is not in the expected state.
func (m *monitor) moved() (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now, err := m.read()
	return err == nil && now != m.expected, err
}

// movedBefore reports whether it may have been in another state when conn was pinned. The caller holds the gate.
func (m *monitor) movedBefore(conn *sqlite.Conn) (bool, error) {
	if at, indexed := conn.WALPosition(); indexed && m.expected.indexed {
		return stampAt(at) != m.expected, nil
	}
	return m.moved()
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

// expect makes a state the expected one.
func (m *monitor) expect(now stamp, foreign bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.expected = now; foreign {
		m.advances.Add(1)
	}
}

// poll reports whether there is a commit to announce now. It may be that of a Session, which is about to queue it.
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
	m.conn = nil
	return conn.Close()
}
