package driver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// rows streams the result of a read. A write is run to its end first and its rows
// are buffered, so that open rows never hold the lease and a failed commit is reported.
type rows struct {
	conn     *conn
	ctx      context.Context
	columns  []string
	types    []string // declared, in upper case
	hasTimes bool

	stmt     *sqlite.Stmt // nil once the stream has ended, and for a write
	ahead    bool         // stmt is on a row that Next has not returned
	buffered [][]driver.Value
}

var (
	_ driver.RowsColumnTypeDatabaseTypeName = (*rows)(nil)
	_ driver.RowsColumnTypeScanType         = (*rows)(nil)
)

// start takes over stmt. It steps once even for a read, which brings the columns up
// to date with the schema and reports most errors from Query itself.
func (r *rows) start(stmt *sqlite.Stmt) (err error) {
	if stmt.ReadOnly() && stmt.Kind() == sqlite.Other {
		r.conn.settings.noteWork(sqlite.Other)
		r.ahead, err = r.conn.step(stmt)
	} else {
		err = r.conn.run(stmt, func() {
			row := make([]driver.Value, stmt.ColumnCount())
			stmt.ReadRow(row)
			r.buffered = append(r.buffered, row)
		})
	}
	r.columns, r.types = stmt.ColumnNames(), stmt.ColumnTypes()
	r.hasTimes = slices.ContainsFunc(r.types, isTime)
	if r.ahead {
		r.stmt = stmt
	} else {
		stmt.Release()
	}
	return err
}

// Columns returns a copy, since database/sql passes it on to callers that may change it.
func (r *rows) Columns() []string { return append([]string{}, r.columns...) }

func (r *rows) Next(dest []driver.Value) error {
	if r.stmt == nil {
		if len(r.buffered) == 0 {
			return io.EOF
		}
		copy(dest, r.buffered[0])
		r.convertTimes(dest)
		r.buffered = r.buffered[1:]
		return nil
	}

	session := r.conn.session
	if err := session.Enter(r.ctx); err != nil {
		return err
	}
	defer session.Leave()
	if !r.ahead {
		stop := r.conn.watchTx()
		ok, err := r.conn.step(r.stmt)
		if stop(); !ok {
			r.release()
			if err == nil {
				err = io.EOF
			}
			return err
		}
	}
	r.ahead = false
	r.stmt.ReadRow(dest)
	r.convertTimes(dest)
	return nil
}

func (r *rows) convertTimes(row []driver.Value) {
	for i := 0; r.hasTimes && i < len(row); i++ {
		if isTime(r.types[i]) {
			row[i] = scanTime(row[i], r.conn.connector.times)
		}
	}
}

func (r *rows) Close() error {
	r.buffered = nil
	// A session that is closed has closed its statements.
	if session := r.conn.session; r.stmt != nil && session.Enter(context.Background()) == nil {
		defer session.Leave()
		r.release()
	}
	return nil
}

func (r *rows) release() {
	r.stmt.Release()
	r.stmt = nil
}

func (r *rows) ColumnTypeDatabaseTypeName(i int) string { return typeName(r.types[i]) }

// ColumnTypeScanType follows SQLite's rules of affinity. Any column can be NULL in an outer join.
func (r *rows) ColumnTypeScanType(i int) reflect.Type {
	declared := r.types[i]
	has := func(part string) bool { return strings.Contains(declared, part) }
	switch {
	case isTime(declared):
		return reflect.TypeFor[sql.NullTime]()
	case declared == "BOOLEAN", declared == "BOOL":
		return reflect.TypeFor[sql.NullBool]()
	case has("INT"):
		return reflect.TypeFor[sql.NullInt64]()
	case has("CHAR"), has("CLOB"), has("TEXT"):
		return reflect.TypeFor[sql.NullString]()
	case has("BLOB"):
		return reflect.TypeFor[[]byte]()
	case has("REAL"), has("FLOA"), has("DOUB"): //nolint:misspell // SQLite matches four letters
		return reflect.TypeFor[sql.NullFloat64]()
	}
	return reflect.TypeFor[any]()
}

// typeName drops a length or a precision, as in VARCHAR(9).
func typeName(declared string) string {
	name, _, _ := strings.Cut(declared, "(")
	return strings.TrimSpace(name)
}
