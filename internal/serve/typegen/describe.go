// Package typegen writes the TypeScript module that types the names of a queries file.
package typegen

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/typeset"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/sql/query/infer"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// Signature is what a client gives a name, and what it gets.
type Signature struct {
	Name   string
	Writes bool
	// Params is an object, or an array if the parameters go by position.
	Params typeset.Set
	// Row is an object of the values that a client decodes, in which booleans may still be 0 and 1.
	Row typeset.Set
}

// Describe returns the signature of each name in a set of SQLite's SQL, which must have been checked.
func Describe(conn *sqlite.Conn, cat *catalog.Catalog, set *named.Set) ([]Signature, error) {
	schema := infer.NewSchema(conn, cat)
	signatures := make([]Signature, len(set.Entries))
	for i, e := range set.Entries {
		var err error
		if signatures[i], err = describe(conn, schema, e); err != nil {
			return nil, err
		}
	}
	return signatures, nil
}

func describe(conn *sqlite.Conn, schema *infer.Schema, e *named.Entry) (Signature, error) {
	var (
		offsets    []int
		paramLists [][]string
		columns    []wire.Column
		returning  int // the statement whose rows are sent
	)
	err := store.CheckScript(conn, e.SQL, func(stmt *sqlite.Stmt, offset int) error {
		if stmt.Kind() == sqlite.Change && stmt.ColumnCount() > 0 {
			columns, returning = nil, len(offsets)
			for _, name := range wire.UniqueNames(stmt.ColumnNames()) {
				columns = append(columns, wire.Column{Name: name})
			}
		}
		offsets, paramLists = append(offsets, offset), append(paramLists, slices.Clone(stmt.ParamNames()))
		return nil
	})
	if err != nil {
		return Signature{}, err
	}
	if !e.Writes {
		q, err := query.Check(conn, e.SQL)
		if err != nil {
			return Signature{}, err
		}
		columns = q.Columns
	}

	params := NewParams(paramLists)
	script := make([]infer.Statement, len(offsets))
	offsets = append(offsets, len(e.SQL))
	for i := range script {
		key := func(number int, _ string) string { return params.Key(i, number-1) }
		script[i] = infer.Statement{SQL: e.SQL[offsets[i]:offsets[i+1]], Key: key}
	}
	result, err := schema.Infer(script, func(key string) (typeset.Set, bool) {
		return typeset.Of(typeset.Numbers | typeset.Text).OrNullIf(MayLackClaim(e, key)), access.IsClaim(key)
	})
	if err != nil {
		return Signature{}, err
	}
	return Signature{e.Name, e.Writes, params.Set(result.Param), decoded(columns, result.Columns[returning])}, nil
}

// MayLackClaim reports whether a parameter stands for a claim that the caller of a name need not have.
func MayLackClaim(e *named.Entry, param string) bool {
	return access.IsClaim(param) && (e.Public || !strings.EqualFold(param, "auth_sub"))
}

// RowOf returns the rows with some columns, whose names differ.
func RowOf(columns []typeset.Member) typeset.Set {
	return typeset.Set{Kinds: typeset.Object, Members: columns}
}

// decoded returns what a client gets for columns that hold some values of SQL. If those are not known, sets is nil.
func decoded(columns []wire.Column, sets []typeset.Set) typeset.Set {
	members := make([]typeset.Member, len(columns))
	for i, c := range columns {
		s := typeset.Unknown
		if len(sets) == len(columns) {
			s = sets[i]
		}
		members[i] = typeset.Member{Name: c.Name, Set: s.Scalars()}
		if c.JSON {
			members[i].Set = s.Parsed()
		}
	}
	return RowOf(members)
}
