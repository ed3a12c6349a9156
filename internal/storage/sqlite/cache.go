package sqlite

import (
	"slices"
	"strings"

	lib "modernc.org/sqlite/lib"
)

// cacheLimit bounds the idle statements of one connection.
const cacheLimit = 256

// cache holds idle statements by their text, and evicts the least recently released.
type cache struct {
	entries map[string]*cacheEntry
	ring    Stmt // ring.next is the newest idle statement and ring.prev the oldest
	idle    int
}

// cacheEntry holds the statements compiled from one text.
type cacheEntry struct {
	sql   string
	idle  []*Stmt
	total int // idle or out
}

func (c *cache) init() {
	c.entries = map[string]*cacheEntry{}
	c.ring.prev, c.ring.next = &c.ring, &c.ring
}

// take returns an idle statement compiled from sql, or nil.
func (c *cache) take(sql string) *Stmt {
	entry := c.entries[sql]
	if entry == nil || len(entry.idle) == 0 {
		return nil
	}
	last := len(entry.idle) - 1
	s := entry.idle[last]
	entry.idle = entry.idle[:last]
	c.unlink(s)
	return s
}

// adopt makes Release keep s.
func (c *cache) adopt(sql string, s *Stmt) {
	if s.IsExplain() {
		return // it would not notice a schema change
	}
	entry := c.entries[sql]
	if entry == nil {
		entry = &cacheEntry{sql: strings.Clone(sql)}
		c.entries[entry.sql] = entry
	}
	entry.total++
	s.entry = entry
}

func (c *cache) put(s *Stmt) {
	s.entry.idle = append(s.entry.idle, s)
	s.prev, s.next = &c.ring, c.ring.next
	s.prev.next, s.next.prev = s, s
	c.idle++
	if c.idle > cacheLimit {
		c.ring.prev.Close()
	}
}

func (c *cache) unlink(s *Stmt) {
	s.prev.next, s.next.prev = s.next, s.prev
	s.prev, s.next = nil, nil
	c.idle--
}

func (c *cache) forget(s *Stmt) {
	entry := s.entry
	if entry == nil {
		return
	}
	if s.next != nil {
		c.unlink(s)
		i := slices.Index(entry.idle, s)
		entry.idle = slices.Delete(entry.idle, i, i+1)
	}
	entry.total--
	if entry.total == 0 {
		delete(c.entries, entry.sql)
	}
	s.entry = nil
}

// Acquire returns a statement for sql, which must hold exactly one, from the
// connection's cache. One text may be out several times at once. The caller
// binds every parameter, and gives the statement back with Release.
func (c *Conn) Acquire(sql string) (*Stmt, error) {
	s := c.cache.take(sql)
	if s == nil {
		text, err := c.copySQL(sql)
		if err != nil {
			return nil, err
		}
		s, err = c.compile(sql, text, lib.SQLITE_PREPARE_PERSISTENT)
		lib.Xsqlite3_free(c.tls, text)
		if err != nil {
			return nil, err
		}
		if s == nil {
			return nil, &Error{Extended: CodeError, Message: "the SQL holds no statement", Offset: -1}
		}
		c.cache.adopt(sql, s)
	}
	if s.more {
		s.Release()
		return nil, &Error{Extended: CodeError, Message: "the SQL holds more than one statement", Offset: skipBlank(sql, s.length)}
	}
	return s, nil
}

// Release resets the statement and returns it to the cache, or closes it if it
// did not come from there.
func (s *Stmt) Release() {
	switch {
	case s.entry == nil:
		s.Close()
	case s.next == nil:
		s.Reset()
		s.Steps() // the next user starts from zero
		if s.oversized {
			lib.Xsqlite3_clear_bindings(s.conn.tls, s.handle)
			s.freeBuffers()
		}
		s.conn.cache.put(s)
	}
}
