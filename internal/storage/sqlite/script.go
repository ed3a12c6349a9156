package sqlite

import (
	"errors"
	"strings"

	lib "modernc.org/sqlite/lib"
)

// A statement is cached under the text from its start to the script's end.
// These bound that key, so that walking a long script takes linear time.
const (
	longestCachedScript    = 2 << 10
	longestCachedStatement = 128 << 10
)

// Script compiles the statements of a text one at a time, since each may depend
// on the effects of those before it.
type Script struct {
	// Confined refuses what could reach other files, or change the settings of the connection or the process.
	Confined bool

	conn       *Conn
	sql        string
	text       uintptr // a copy of sql, made on the first cache miss
	start, end int     // of the current statement
	done       bool
}

// Script starts on sql. The caller closes the Script.
func (c *Conn) Script(sql string) Script { return Script{conn: c, sql: sql} }

// Next returns the next statement, which the caller releases, or nil at the end.
// The offset in an error counts from the start of the script.
func (s *Script) Next() (*Stmt, error) {
	if s.done {
		return nil, nil
	}
	rest := s.sql[s.end:]
	var stmt *Stmt
	if s.end == 0 || len(rest) <= longestCachedScript {
		stmt = s.conn.cache.take(rest)
	}
	if stmt == nil {
		var err error
		if stmt, err = s.compile(rest); stmt == nil {
			s.done = true
			return nil, err
		}
	}
	s.start = s.end
	s.end = s.end + stmt.length
	s.done = !stmt.more
	if s.Confined && stmt.kind == Files {
		stmt.Release()
		message := strings.ToUpper(firstWord(rest)) + " is refused over the network, since it can reach other files"
		return nil, &Error{Extended: lib.SQLITE_AUTH, Message: message, Offset: s.Offset()}
	}
	return stmt, nil
}

func (s *Script) compile(rest string) (stmt *Stmt, err error) {
	c := s.conn
	if s.text == 0 {
		if s.text, err = c.copySQL(s.sql); err != nil {
			return nil, err
		}
	}
	short := len(rest) <= longestCachedScript
	var flags uint32
	if short {
		flags = lib.SQLITE_PREPARE_PERSISTENT
	}
	c.confined = s.Confined
	stmt, err = c.compile(rest, s.text+uintptr(s.end), flags)
	c.confined = false
	if stmt == nil {
		if e, ok := errors.AsType[*Error](err); ok && e.Offset >= 0 {
			e.Offset += s.end
		}
		return nil, err
	}
	whole := s.end == 0 && !stmt.more && len(rest) <= longestCachedStatement
	// Many pragmas do their work as they are compiled.
	if (short || whole) && stmt.kind != Pragma {
		c.cache.adopt(rest, stmt)
	}
	return stmt, nil
}

// More reports whether a statement follows the current one.
func (s *Script) More() bool { return !s.done }

// Offset returns where the current statement's first word is in the script.
func (s *Script) Offset() int { return skipBlank(s.sql, s.start) }

// Close frees the script. Statements that it returned stay valid.
func (s *Script) Close() {
	if s.text != 0 {
		lib.Xsqlite3_free(s.conn.tls, s.text)
	}
	s.text = 0
	s.done = true
}
