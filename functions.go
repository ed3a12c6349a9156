package freshet

import (
	"fmt"

	"github.com/freshet/freshet/internal/codec/gofunc"
	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Function is a Go function that SQL can call, in any statement, trigger, index or live query.
type Function struct {
	// Name may be that of one of SQLite's, such as lower or like, unless live queries rely on that one.
	Name string
	// Func returns one value, and perhaps an error. It may be variadic, and must be safe for concurrent use. Its parameters take
	// SQL's values as a field does in [Decode], and its result is converted as an argument of [DB.SQL] is. If NULL is given for a
	// parameter that is no pointer, interface or [database/sql.Scanner], it is not called, and the result is NULL.
	//
	// For an aggregate, Func takes nothing and returns the state of a new group. That has a method Step, which takes a row's
	// arguments and may return an error, and a method Done, which returns the result as a function would. A live query then
	// computes a changed group again. If there is also a method Remove, which takes back any earlier Step, only the changed row
	// is visited, and the aggregate can be a window function. Done must then leave the state as it is.
	//
	// An error or a panic fails only the statement or the query that made the call. Func must not use the DB.
	Func any
	// Deterministic promises that the result depends on the arguments alone. Live queries, indexes and generated columns need that.
	Deterministic bool
}

// TimeFormat is how a [time.Time] is stored, and so what it is compared with.
type TimeFormat int

// The formats.
const (
	// TimeDefault is TimeSQLite, except that a statement with a time among its arguments fails if one of its tables holds
	// times in the form of TimeString.
	TimeDefault = TimeFormat(gotype.DefaultTime)
	// TimeSQLite is 2006-01-02 15:04:05.999999999-07:00, as mattn/go-sqlite3 writes it.
	TimeSQLite = TimeFormat(gotype.SQLiteTime)
	// TimeString is [time.Time.String], as modernc.org/sqlite writes it by default. SQLite's date functions cannot read it.
	TimeString = TimeFormat(gotype.StringTime)
	// TimeRFC3339 is [time.RFC3339Nano].
	TimeRFC3339 = TimeFormat(gotype.RFC3339Time)
	// TimeUnix is an integer of seconds since 1970.
	TimeUnix = TimeFormat(gotype.UnixTime)
	// TimeUnixMilli is an integer of milliseconds since 1970.
	TimeUnixMilli = TimeFormat(gotype.UnixMilliTime)
)

func (o *Options) library() (*sqlite.Library, error) {
	functions := make([]sqlite.Function, len(o.Functions))
	for i, f := range o.Functions {
		var err error
		if functions[i], err = gofunc.Wrap(f.Name, f.Func, gotype.TimeFormat(o.TimeFormat)); err != nil {
			return nil, fmt.Errorf("Options.Functions: %s: %w", f.Name, err)
		}
		functions[i].Deterministic = f.Deterministic
	}
	return sqlite.NewLibrary(functions, o.Collations)
}
