package tables

import (
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/postgres/dialect"
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/types"
)

// Table describes a replicated table. The replica stores it as JSON, to compare with what Postgres has later.
type Table struct {
	OID uint32 `json:"oid"`
	// Name is the replica's, and Source is Postgres's, quoted.
	Name     string        `json:"name"`
	Source   string        `json:"source"`
	Relation pgschema.Name `json:"relation"`
	// Columns are those that the stream has.
	Columns []Column `json:"columns"`
	// Key holds positions in Columns. Without one, a row is known by all its values.
	Key []int `json:"key"`
	// Constraints are, in a Choice, those that Postgres has, and in a replica those that are known to hold for its rows.
	Constraints []Constraint `json:"constraints,omitempty"`
	// Unreadable holds the positions of the columns in which the replica has a value that it could not read.
	Unreadable []int `json:"unreadable,omitempty"`
	// Parts are the relations that hold its rows: itself, or its partitions.
	Parts []Part `json:"parts"`
	// Published changes if the publication may have left something out meanwhile.
	Published string `json:"published"`

	Indexes []Index `json:"-"`
	// IndexesPending is set while the text of an index's expression cannot be had.
	IndexesPending bool `json:"-"`
	// Partitioned is set if Source holds no rows of its own.
	Partitioned bool `json:"-"`
	// Filter, unless it is 0, is the row of pg_publication_rel that has its WHERE.
	Filter uint32 `json:"-"`
	// KeyEquals has the operator by which Postgres finds each column of the Key.
	KeyEquals []string `json:"-"`
	// ShowsWriter is set if the role may select xmin.
	ShowsWriter bool `json:"-"`
	// Rows is an estimate.
	Rows int64 `json:"-"`
	// Guards are the relations on which row-level security would put it out of the replica. The stream tells only
	// of the one that a change is in, so they must be checked before changes are shown. It is nil if there is no need.
	Guards []uint32 `json:"-"`
	// viaRoot is set if the stream does not tell of a partition that is truncated.
	viaRoot bool
	// visible are the columns that queries see, generated ones among them.
	visible []pgschema.Column
	heirs   []pgschema.Name
	// mayHaveHeirs stands in for heirs in a provisional definition.
	mayHaveHeirs bool
}

// Column is a column of a Table.
type Column struct {
	// Name is Postgres's, and Stored is the replica's.
	Name     string      `json:"name"`
	Stored   string      `json:"stored"`
	Number   int16       `json:"number"`
	TypeOID  uint32      `json:"type"`
	Modifier int32       `json:"modifier"`
	Type     *types.Type `json:"values"`
	// TypeStamp changes with any type inside its own.
	TypeStamp string `json:"typeStamp,omitempty"`
	// Stamp changes with any ALTER of the column.
	Stamp string `json:"stamp"`
}

func (c Column) continues(old Column) bool {
	sameType := old.Type != nil && c.Type.Equal(old.Type)
	c.Type, c.Stamp = old.Type, old.Stamp
	return sameType && c == old
}

// Index is an index of Postgres. In the replica none is unique, since Postgres already enforces that.
type Index struct {
	Name  string
	Terms []dialect.IndexTerm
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
		if !c.continues(old.Columns[i]) {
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

// table returns how a relation that is followed is stored under a name.
func (c *Catalog) table(r *relation, name string) *Table {
	t := &Table{
		OID: r.OID, Name: name, Source: r.Source, Relation: r.name(), ShowsWriter: r.Selectable,
		Partitioned: r.Partitioned, viaRoot: r.Partitioned && c.Publication.ViaRoot,
		Published: fmt.Sprint(c.Publication.Stamp, " ", r.Entry, " ", r.SchemaEntry),
		Guards:    c.silentGuards(r), Constraints: r.constraints(), heirs: r.allHeirs(nil),
	}
	if r.Filtered && r.SchemaEntry == 0 {
		t.Filter = r.Entry
	}
	c.addColumns(t, r)
	for _, name := range r.key() {
		if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); !slices.Contains(t.Key, i) {
			t.Key, t.KeyEquals = append(t.Key, i), append(t.KeyEquals, c.equals(t.Columns[i].TypeOID))
		}
	}
	for _, part := range r.family() {
		if !part.Partitioned {
			t.Parts, t.Rows = append(t.Parts, Part{
				OID:                 part.OID,
				Attached:            part.Attached,
				File:                part.File,
				empty:               part.Empty,
				mayHaveBeenUnlogged: part.Entry == 0 && !part.Truncated,
			}), t.Rows+part.Rows
		}
	}
	for _, x := range r.Indexes {
		if x.Searchable {
			c.addIndex(t, r, x)
		}
	}
	return t
}

func (c *Catalog) addColumns(t *Table, r *relation) {
	taken := columnNames()
	for _, a := range r.Columns {
		column := pgschema.Column{Name: a.Name, Type: c.resolve(a.Type, a.Modifier, a.Collation)}
		switch {
		case c.sends(r, a):
			column.Stored = taken.Take(a.Name)
			t.Columns = append(t.Columns, Column{
				Name: a.Name, Stored: column.Stored, Number: a.Number, Stamp: a.Stamp,
				TypeOID: a.Type, Modifier: a.Modifier, Type: column.Type, TypeStamp: c.typeStamp(a.Type),
			})
		case c.listed(r) == nil:
			column.Generated, column.Unavailable = c.generation(r, a.Name)
			column.Passing = column.Unavailable == hiddenByLock
		default:
			continue
		}
		t.visible = append(t.visible, column)
	}
}

func (c *Catalog) addIndex(t *Table, r *relation, x index) {
	const descending = 1
	var terms []dialect.IndexTerm
	for i, number := range x.Columns {
		sql, known := schema.Quote(r.column(number).Name), true
		if number == 0 {
			sql, known = c.Texts[c.termText(x, i)]
		}
		if sql == "" {
			t.IndexesPending = t.IndexesPending || !known
			break
		}
		terms = append(terms, dialect.IndexTerm{SQL: sql, Desc: x.Options[i]&descending != 0})
	}
	t.Indexes = append(t.Indexes, Index{x.Name, terms})
}

// allHeirs appends the tables that inherit from r, at any depth and each once.
func (r *relation) allHeirs(names []pgschema.Name) []pgschema.Name {
	for _, heir := range r.heirs {
		if !slices.Contains(names, heir.name()) {
			names = heir.allHeirs(append(names, heir.name()))
		}
	}
	return names
}
