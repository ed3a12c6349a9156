// Package pgschema describes a database of Postgres to the translator of its queries.
//
// A replica keeps each description as a view that selects its JSON. A description is then part of SQLite's schema, so a query sees
// the one that belongs to its rows, and is translated again when one that it has read changes.
package pgschema

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/freshet/freshet/internal/postgres/types"
)

// Name is that of a relation or a type.
type Name struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

func (n Name) String() string { return n.Schema + "." + n.Name }

// Relation is a table or a view.
type Relation struct {
	Name Name `json:"name"`
	// Unavailable, if set, says why a node lacks it. Clients read that.
	Unavailable string `json:"unavailable,omitempty"`
	// Passing is set if that reason can go with no change to the schema or to the node's set-up.
	Passing bool `json:"passing,omitempty"`
	// View is the SELECT of a view, in which names that are not in pg_catalog have their schemas. Its Columns have only names.
	View string `json:"view,omitempty"`
	// Stamp differs if the View may have been another for a time.
	Stamp string `json:"stamp,omitempty"`
	// Table is the replica's table that has its own rows.
	Table   string   `json:"table,omitempty"`
	Columns []Column `json:"columns,omitempty"`
	// Primary holds the positions of its primary key, and Unique those of each set of columns in which no two of its own rows are
	// equal. Like NotNull, these hold for the replica's rows, and so may come later than in Postgres.
	Primary []int   `json:"primary,omitempty"`
	Unique  [][]int `json:"unique,omitempty"`
	// Heirs are the tables that inherit from it, at any depth and each once. Partitions are not among them.
	Heirs []Name `json:"heirs,omitempty"`
	// MayHaveHeirs is set in a provisional description, if another table looks as if it inherits from this one.
	MayHaveHeirs bool `json:"mayHaveHeirs,omitempty"`
	// Partitioned is set if all the rows of Table belong to its partitions, so that ONLY leaves none.
	Partitioned bool `json:"partitioned,omitempty"`
}

// Column is a column of a Relation.
type Column struct {
	Name string      `json:"name"`
	Type *types.Type `json:"type,omitempty"`
	// A table's column has one of these: its name in the replica, the expression that generates it, or why a node lacks it.
	Stored      string `json:"stored,omitempty"`
	Generated   string `json:"generated,omitempty"`
	Unavailable string `json:"unavailable,omitempty"`
	// Passing is as in a Relation.
	Passing bool `json:"passing,omitempty"`
	NotNull bool `json:"notNull,omitempty"`
}

// NamedType is a type that is not in pg_catalog.
type NamedType struct {
	Type *types.Type `json:"type"`
	// Checked is set for a domain that has constraints.
	Checked bool `json:"checked,omitempty"`
}

// Database is what holds for all queries.
type Database struct {
	// SearchPath is that of the node's role, without pg_catalog.
	SearchPath []string        `json:"searchPath"`
	Collation  types.Collation `json:"collation"`
	// Encoding is the database's own, such as UTF8.
	Encoding string `json:"encoding,omitempty"`
	// Overloads are the functions and operators that users and extensions have put on that path, but for those that take an opaque
	// type or a record. Postgres may choose one over a built-in one.
	Overloads []Overload `json:"overloads,omitempty"`
	// Provisional is set if all descriptions come from a replica of an older format, which knew nothing of views, types, generated
	// columns, inheritance or the search path. SearchPath then has the schemas to look in, in no known order.
	Provisional bool `json:"provisional,omitempty"`
}

// NeedsPostgres is the reason for whatever a Provisional description cannot tell.
const NeedsPostgres = "the replica is from an older Freshet, and needs to reach Postgres once to be copied again"

// Overload is the signature of a function or an operator. The types need only their kinds, names and elements.
type Overload struct {
	Name string        `json:"name"`
	Args []*types.Type `json:"args"`
}

// Prefix starts the name of each view that holds a description, and that of no table.
const Prefix = "pg:"

// DatabaseView holds the Database.
const DatabaseView = Prefix + "database"

// RelationView returns the name of the view that holds a Relation.
func RelationView(n Name) string { return Prefix + "relation " + n.escaped() }

// TypeView returns the name of the view that holds a NamedType.
func TypeView(n Name) string { return Prefix + "type " + n.escaped() }

// escaped returns a text that no other name has, even to SQLite, which ignores the case of letters.
func (n Name) escaped() string {
	var out strings.Builder
	for _, r := range n.Schema + "\x00" + n.Name {
		switch {
		case r == 0:
			r = '.'
		case r == '^' || r == '.' || r < unicode.MaxASCII && unicode.IsUpper(r):
			out.WriteByte('^')
		}
		out.WriteRune(r)
	}
	return out.String()
}

const selectText = " AS SELECT '"

// CreateView returns the statement that stores a description, as sqlite_schema will have it.
func CreateView(view string, description any) string {
	text, _ := json.Marshal(description) // it has only strings and numbers
	escaped := strings.ReplaceAll(string(text), "'", `\u0027`)
	return `CREATE VIEW "` + strings.ReplaceAll(view, `"`, `""`) + `"` + selectText + escaped + "'"
}

// Views returns the statement that made a view, or "" if there is none.
type Views func(view string) (createView string)

// Read returns the description in a view, or nil if there is no such view.
func Read[T Relation | NamedType | Database](views Views, view string) (*T, error) {
	sql := views(view)
	if sql == "" {
		return nil, nil
	}
	sql = strings.TrimSuffix(sql, "'")
	description := new(T)
	if err := json.Unmarshal([]byte(sql[strings.LastIndexByte(sql, '\'')+1:]), description); err != nil {
		return nil, fmt.Errorf("read %s: %w", view, err)
	}
	return description, nil
}
