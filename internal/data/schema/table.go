// Package schema describes the tables and views of a database at one schema version.
package schema

import (
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// Table is an ordinary table. It is immutable, and a schema change makes a new one.
//
// Its rows hold one value for each column, in the order of declaration. The
// rowid follows them as one more column, unless a column is its alias.
type Table struct {
	Name    string
	Columns []Column
	// Declared is how many of Columns the CREATE TABLE names.
	Declared int
	// Rowid is the position of the rowid, or -1 in a WITHOUT ROWID table.
	Rowid int
	// Identity tells rows apart: the rowid, or else the primary key. It is nil if that
	// cannot be read: columns hide every name of the rowid, or the key has a custom collation.
	Identity value.Order
	// Indexes lists the table's own order first.
	Indexes []Index
	// InMemory means that the rows are read from memory, where any order is indexed on demand.
	InMemory bool
	// Fed means that SQLite does not store the table at all.
	Fed bool
	// Derived means that the rows are computed by a part of one plan, which alone reads them.
	Derived bool
	// Virtual, if set, means that the rows are not the table's own, but describe changes to a virtual table. See NewVirtual.
	Virtual *Virtual
	// Stored is every column but the virtual ones.
	Stored change.Columns
}

// RowidNames are the names that stand for the rowid, unless a column has them.
var RowidNames = []string{"rowid", "_rowid_", "oid"}

// FindStored sets Stored from Columns.
func (t *Table) FindStored() {
	var positions []int
	for i, c := range t.Columns {
		if !c.Virtual {
			positions = append(positions, i)
		}
	}
	t.Stored = change.ColumnsOf(positions...)
}

// Find returns the position of the column of that name, or -1.
func (t *Table) Find(name string) int {
	name = value.Fold(name)
	return slices.IndexFunc(t.Columns, func(c Column) bool { return value.Fold(c.Name) == name })
}

// Column is one column of a Table.
type Column struct {
	Name      string
	Type      string // as declared
	Affinity  value.Affinity
	Collation value.Collation
	NotNull   bool
	// Virtual marks a generated column that is not stored. Rows hold NULL in its place.
	Virtual bool
	// Generated is the expression of a Virtual column, if it is known.
	Generated string
	// CustomCollation names a collation that has no sort key, or is missing. Collation then means nothing.
	CustomCollation string
}

// Index is a stored order of a table's rows.
type Index struct {
	Name string
	// Order ends with the table's identity, or stops short at the first term that is not a plain column.
	Order value.Order
	// Unique is how many leading terms tell rows apart, or 0.
	Unique int
	// Primary marks the index that a PRIMARY KEY clause makes.
	Primary bool
	Partial bool
	// Where is the condition of a Partial index, if it is known.
	Where string
	// Expressions holds the SQL of the terms that are not plain columns, if it is known.
	Expressions []string
}
