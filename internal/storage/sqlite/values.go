package sqlite

import (
	"database/sql/driver"
	"fmt"
	"math"
	"strings"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/data/value"
)

// buffer holds the bytes of one parameter. SQLite reads them in place, so binding
// costs one copy and, once the buffer is large enough, no allocation.
type buffer struct {
	data uintptr
	size int
}

const (
	smallestBuffer    = 64
	largestKeptBuffer = 16 << 10
	jsonSubtype       = 'J'
)

// Bind sets parameter i, counted from 1. It resets a statement that has started.
func (s *Stmt) Bind(i int, v value.Value) error {
	if s.handle == 0 {
		return errClosed
	}
	if i < 1 || i > len(s.params) {
		return &Error{Extended: lib.SQLITE_RANGE, Message: fmt.Sprintf("the statement has no parameter %d", i), Offset: -1}
	}
	if s.started {
		s.Reset()
	}
	c := s.conn
	switch kind := v.Kind(); kind {
	case value.Integer:
		return c.check(lib.Xsqlite3_bind_int64(c.tls, s.handle, int32(i), v.Int()))
	case value.Real:
		return c.check(lib.Xsqlite3_bind_double(c.tls, s.handle, int32(i), v.Real()))
	case value.Null:
		return c.check(lib.Xsqlite3_bind_null(c.tls, s.handle, int32(i)))
	default:
		return s.bindBytes(i, kind, v.Bytes())
	}
}

func (s *Stmt) bindBytes(i int, kind value.Kind, bytes string) error {
	c := s.conn
	if len(bytes) > math.MaxInt32/2 {
		return codeError(c.tls, lib.SQLITE_TOOBIG)
	}
	if s.buffers == nil {
		s.buffers = make([]buffer, len(s.params))
	}
	b := &s.buffers[i-1]
	if len(bytes) >= b.size {
		size := max(smallestBuffer, len(bytes)+1, min(2*len(bytes), largestKeptBuffer))
		data := lib.Xsqlite3_malloc64(c.tls, uint64(size))
		if data == 0 {
			return errNoMemory
		}
		lib.Xsqlite3_free(c.tls, b.data)
		*b = buffer{data, size}
		s.oversized = s.oversized || size > largestKeptBuffer
	}
	putString(b.data, bytes)
	const static = 0
	if kind == value.Blob {
		return c.check(lib.Xsqlite3_bind_blob(c.tls, s.handle, int32(i), b.data, int32(len(bytes)), static))
	}
	return c.check(lib.Xsqlite3_bind_text64(c.tls, s.handle, int32(i), b.data, uint64(len(bytes)), static, lib.SQLITE_UTF8_ZT))
}

// BindAll sets the parameters in order. Any that args does not reach become NULL.
func (s *Stmt) BindAll(args value.Row) error {
	for i := range max(len(args), len(s.params)) {
		var v value.Value
		if i < len(args) {
			v = args[i]
		}
		if err := s.Bind(i+1, v); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stmt) freeBuffers() {
	for _, b := range s.buffers {
		lib.Xsqlite3_free(s.conn.tls, b.data)
	}
	s.buffers, s.oversized = nil, false
}

// Column returns a copy of column i of the current row, counted from 0 and with no subtype.
func (s *Stmt) Column(i int) value.Value { return own(view(s.conn.tls, s.cell(i))) }

// ReadRow copies the current row as nil, int64, float64, string and []byte.
func (s *Stmt) ReadRow(into []driver.Value) {
	tls := s.conn.tls
	for i := range into {
		switch cell := s.cell(i); lib.Xsqlite3_value_type(tls, cell) {
		case lib.SQLITE_INTEGER:
			into[i] = lib.Xsqlite3_value_int64(tls, cell)
		case lib.SQLITE_FLOAT:
			into[i] = lib.Xsqlite3_value_double(tls, cell)
		case lib.SQLITE_TEXT:
			into[i] = strings.Clone(viewBytes(tls, cell, lib.Xsqlite3_value_text(tls, cell)))
		case lib.SQLITE_BLOB:
			into[i] = []byte(viewBytes(tls, cell, lib.Xsqlite3_value_blob(tls, cell)))
		default:
			into[i] = nil
		}
	}
}

// ColumnIsJSON reports whether column i of the current row has the JSON subtype.
func (s *Stmt) ColumnIsJSON(i int) bool {
	return lib.Xsqlite3_value_subtype(s.conn.tls, s.cell(i)) == jsonSubtype
}

// Row returns a copy of the current row.
func (s *Stmt) Row() value.Row {
	row := make(value.Row, s.ColumnCount())
	for i := range row {
		row[i] = s.Column(i)
	}
	return row
}

func (s *Stmt) cell(i int) uintptr {
	if !s.started || uint(i) >= uint(s.width) {
		panic("sqlite: the current row has no such column")
	}
	return lib.Xsqlite3_column_value(s.conn.tls, s.handle, int32(i))
}

// view returns the sqlite3_value at p. Text and blobs still point into the library's memory.
func view(tls *libc.TLS, p uintptr) value.Value {
	switch lib.Xsqlite3_value_type(tls, p) {
	case lib.SQLITE_INTEGER:
		return value.NewInt(lib.Xsqlite3_value_int64(tls, p))
	case lib.SQLITE_FLOAT:
		return value.NewReal(lib.Xsqlite3_value_double(tls, p))
	case lib.SQLITE_TEXT:
		return value.NewText(viewBytes(tls, p, lib.Xsqlite3_value_text(tls, p)))
	case lib.SQLITE_BLOB:
		return value.NewBlob(viewBytes(tls, p, lib.Xsqlite3_value_blob(tls, p)))
	}
	return value.Value{}
}

func viewBytes(tls *libc.TLS, p, data uintptr) string {
	if data == 0 {
		return ""
	}
	return unsafe.String(at[byte](data), lib.Xsqlite3_value_bytes(tls, p))
}

// own copies a view to the Go heap.
func own(v value.Value) value.Value {
	switch v.Kind() {
	case value.Text:
		return value.NewText(strings.Clone(v.Bytes()))
	case value.Blob:
		return value.NewBlob(strings.Clone(v.Bytes()))
	}
	return v
}

// setResult gives a copy of v, with no subtype, to a sqlite3_context whose result is still NULL.
func setResult(tls *libc.TLS, result uintptr, v value.Value) {
	switch kind := v.Kind(); kind {
	case value.Integer:
		lib.Xsqlite3_result_int64(tls, result, v.Int())
	case value.Real:
		lib.Xsqlite3_result_double(tls, result, v.Real())
	case value.Text, value.Blob:
		bytes := v.Bytes()
		data, err := cString(tls, bytes)
		switch {
		case err != nil:
			lib.Xsqlite3_result_error_nomem(tls, result)
		case kind == value.Blob:
			lib.Xsqlite3_result_blob64(tls, result, data, uint64(len(bytes)), callback(lib.Xsqlite3_free))
		default:
			lib.Xsqlite3_result_text64(tls, result, data, uint64(len(bytes)), callback(lib.Xsqlite3_free), lib.SQLITE_UTF8_ZT)
		}
	}
}
