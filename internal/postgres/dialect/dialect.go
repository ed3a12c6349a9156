// Package dialect translates Postgres's SQL into SQLite's.
package dialect

import (
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Postgres implements query.Dialect.
type Postgres struct{}

// Library implements query.Dialect.
func (Postgres) Library() (*sqlite.Library, error) { return sqlite.NewLibrary(nil, types.Collations) }

// Translate implements query.Dialect.
func (Postgres) Translate(sql string, _ func(name string) string, _ bool) (*query.Translation, error) {
	return &query.Translation{SQL: sql}, nil
}
