package query

import (
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Dialect is the SQL of another database, of which this one is a replica.
type Dialect interface {
	// Library returns the functions and collations that translations and the replica's indexes use.
	Library() (*sqlite.Library, error)
	// Translate turns a SELECT into SQLite's. views returns the statement that made a view, or "", and is all that it may know of
	// the schema. With clock, the query may read the time. An error that is the query's fault is an *Error.
	Translate(sql string, views func(name string) string, clock bool) (*Translation, error)
}

// Translation is a query in SQLite's SQL.
type Translation struct {
	SQL     string
	Columns []wire.Column
	// Params are those of the original, by the names that SQL has for them.
	Params []Param
}

// Param is a parameter of a Translation.
type Param struct {
	// Name has its sigil, as in $1 or :id.
	Name string
	// Offset is where the original first has it, or -1.
	Offset int
	// Convert returns an argument as the translation needs it.
	Convert func(value.Value) (value.Value, error)
}
