package tables

import (
	"slices"

	"github.com/freshet/freshet/internal/postgres/convert"
)

// Table describes a replicated table. The replica stores it as JSON, to compare with what Postgres has later.
type Table struct {
	OID uint32 `json:"oid"`
	// Name is the replica's, and Source is Postgres's, quoted.
	Name    string   `json:"name"`
	Source  string   `json:"source"`
	Columns []Column `json:"columns"`
	// Key holds positions in Columns. Without one, a row is known by all its values.
	Key     []int   `json:"key"`
	Indexes []Index `json:"indexes"`
	// Parts are the relations that hold its rows: itself, or its partitions.
	Parts []Part `json:"parts"`
	// Published changes if the publication may have left something out meanwhile.
	Published string `json:"published"`

	// Partitioned is set if Source holds no rows of its own.
	Partitioned bool `json:"-"`
	// Filter, unless it is 0, is the row of pg_publication_rel that has its WHERE.
	Filter uint32 `json:"-"`
	// Rows is an estimate.
	Rows int64 `json:"-"`
	// Guards are the relations on which row-level security would put it out of the replica. The stream tells only
	// of the one that a change is in, so they must be checked before changes are shown. It is nil if there is no need.
	Guards []uint32 `json:"-"`
	// viaRoot is set if the stream does not tell of a partition that is truncated.
	viaRoot bool
}

// Column is a column of a Table.
type Column struct {
	Name     string       `json:"name"`
	Number   int16        `json:"number"`
	TypeOID  uint32       `json:"type"`
	Modifier int32        `json:"modifier"`
	Type     convert.Type `json:"conversion"`
	// TypeStamp changes with the labels of an enum, and the fields of a composite type.
	TypeStamp string `json:"typeStamp,omitempty"`
	// Stamp changes with any ALTER of the column.
	Stamp string `json:"stamp"`
}

// Index is an index on a table of the replica. It is never declared unique, since Postgres already enforces that.
type Index struct {
	Name  string `json:"name"`
	Terms string `json:"terms"`
}

// Part is a relation that stores rows of a Table: the table itself, or one of its partitions.
type Part struct {
	OID      uint32 `json:"oid"`
	Attached string `json:"attached,omitempty"`
	// File changes when it is rewritten or truncated.
	File uint32 `json:"file"`

	empty bool
	// mayHaveBeenUnlogged is set if File may come of SET LOGGED. Only a table that a publication names cannot be SET UNLOGGED.
	mayHaveBeenUnlogged bool
}

// Continues reports whether the stream is enough to take the rows of old to those of t. If not, t must be copied.
func (t *Table) Continues(old *Table) bool {
	if old == nil || t.Name != old.Name || t.Published != old.Published ||
		!slices.Equal(t.Key, old.Key) || len(t.Columns) != len(old.Columns) {
		return false
	}
	altered := false
	for i, c := range t.Columns {
		altered = altered || c.Stamp != old.Columns[i].Stamp
		c.Stamp = old.Columns[i].Stamp
		if c != old.Columns[i] {
			return false
		}
	}
	before := map[uint32]Part{}
	for _, p := range old.Parts {
		before[p.OID] = p
	}
	for _, p := range t.Parts {
		was, known := before[p.OID]
		delete(before, p.OID)
		switch {
		case !known && !p.empty, known && p.Attached != was.Attached: // rows that come with a partition are not in the stream
			return false
		case !known && t.viaRoot && p.File != p.OID: // it may be empty by a TRUNCATE
			return false
		case known && p.File != was.File && (altered || t.viaRoot || p.mayHaveBeenUnlogged):
			// ALTER COLUMN … USING can change values and keep the type
			return false
		}
	}
	return len(before) == 0
}
