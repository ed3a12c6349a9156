package store

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// touchSQL makes a transaction start reading, and brings the connection's schema up to date. It yields one row.
const touchSQL = "SELECT count(*) FROM main.sqlite_schema WHERE 0"

// maxIdleReaders bounds the pool. Each reader has a page cache and a statement cache.
const maxIdleReaders = 8

// reader is a read-only connection. While it is pinned it is in a transaction, and
// touch is left on its row: an I/O error can end the transaction, but an active
// statement keeps the snapshot even then.
type reader struct {
	conn              *sqlite.Conn
	begin, touch, end *sqlite.Stmt
	generation        int64
}

// readers is a pool. The most recently used comes first, as its caches are the warmest.
type readers struct {
	mu     sync.Mutex
	idle   []*reader
	closed bool
	// generation grows when what readers have cached can no longer be trusted.
	generation atomic.Int64
	pinned     atomic.Int32 // how many are out
}

// pin returns a reader that holds a snapshot of the database as it is now.
func (s *Store) pin(ctx context.Context) (_ *reader, err error) {
	defer fault.Recover(&err) // this may be inside another's commit
	fault.At(fault.Pin)
	r, err := s.readers.get()
	if err == nil && r == nil {
		r, err = s.openReader(ctx)
	}
	if err != nil {
		return nil, err
	}
	s.readers.pinned.Add(1)
	stop := r.conn.Watch(ctx)
	if err = r.begin.Run(); err == nil {
		_, err = r.touch.Step()
	}
	stop()
	if err != nil {
		s.readers.put(r)
		return nil, err
	}
	return r, nil
}

func (s *Store) openReader(ctx context.Context) (*reader, error) {
	config := s.config()
	config.ReadOnly = true
	conn, err := sqlite.Open(s.path, config)
	if err != nil {
		return nil, err
	}
	defer conn.Watch(ctx)()
	r := &reader{conn: conn, generation: s.readers.generation.Load()}
	if err = conn.Exec(s.readerPragmas); err == nil {
		r.begin, err = conn.Acquire("BEGIN")
	}
	if err == nil {
		r.touch, err = conn.Acquire(touchSQL)
	}
	if err == nil {
		r.end, err = conn.Acquire("COMMIT")
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return r, nil
}

// unpin ends the reader's transaction, and reports whether the reader is fit for another use.
func (r *reader) unpin() bool {
	r.conn.Unwatch()
	r.touch.Reset()
	if r.conn.InTransaction() && r.end.Run() != nil {
		return false
	}
	// A statement that was never released would show the next user this snapshot.
	return !r.conn.Locked() && r.conn.Interrupted() == nil
}

// get returns nil if no reader is idle.
func (p *readers) get() (*reader, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, ErrClosed
	}
	last := len(p.idle) - 1
	if last < 0 {
		return nil, nil
	}
	r := p.idle[last]
	p.idle[last] = nil
	p.idle = p.idle[:last]
	return r, nil
}

// put does nothing with nil.
func (p *readers) put(r *reader) {
	if r == nil {
		return
	}
	keep := r.unpin()
	p.pinned.Add(-1)
	p.mu.Lock()
	keep = keep && !p.closed && r.generation == p.generation.Load() && len(p.idle) < maxIdleReaders
	if keep {
		p.idle = append(p.idle, r)
	}
	p.mu.Unlock()
	if !keep {
		r.conn.Close()
	}
}

// forget closes the idle readers, and each of the others when it comes back.
func (p *readers) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.idle {
		r.conn.Close()
	}
	p.idle = nil
	p.generation.Add(1)
}

func (p *readers) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.forget()
}
