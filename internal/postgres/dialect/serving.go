package dialect

import (
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// These methods are for the server, which links no parser of Postgres and so finds them through interfaces of its own.

// Tokens implements named.Syntax.
func (Postgres) Tokens(sql string) ([][2]int, error) { return params.Tokens(sql) }

// Params implements named.Syntax.
func (Postgres) Params(sql string) []string {
	uses, _ := params.Find(sql) // what cannot be scanned cannot be run
	texts := make([]string, len(uses))
	for i, use := range uses {
		texts[i] = use.Text
	}
	return texts
}

// Classify implements named.Syntax.
func (Postgres) Classify(sql string, visit func(isQuery bool, offset int) error) error {
	statements, err := params.Split(sql)
	for s := range slices.Values(statements) {
		if err := s.Refusal(); err != nil {
			return err
		} else if err := visit(s.IsQuery(), s.Offset); err != nil {
			return err
		}
	}
	return err
}

// Tables calls visit with each table and view of a replica: its name for people, and as SQL is sure to find it.
func (Postgres) Tables(conn *sqlite.Conn, visit func(label, sql string)) error {
	relations, err := pgschema.List(conn)
	for _, r := range relations {
		visit(r.Name.Label(), schema.Quote(r.Name.Schema)+"."+schema.Quote(r.Name.Name))
	}
	return err
}
