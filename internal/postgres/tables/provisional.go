package tables

import (
	"slices"

	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/types"
)

// Formats 1 and 2 stored most types in other forms, and no descriptions. Such a replica is copied again, and until Postgres answers
// it is described from what its definitions tell.

// unchangedKinds has, by their OIDs, the types whose values those formats stored as this one does. Arrays lost their lower bounds.
var unchangedKinds = map[uint32]types.Kind{
	16: types.Bool, 21: types.Int2, 23: types.Int4, 20: types.Int8, 25: types.Text, 1043: types.Varchar,
	2950: types.UUID, 17: types.Bytea, 114: types.JSON, 3802: types.JSONB,
}

var unknownCollation = types.Collation{Default: true, Unknown: "default (unknown while " + pgschema.NeedsPostgres + ")"}

// ProvisionalDatabase returns what is assumed of the database of such a replica.
func ProvisionalDatabase(all map[uint32]*Table) *pgschema.Database {
	var schemas []string
	for _, t := range all {
		schemas = append(schemas, t.sourceName().Schema)
	}
	slices.Sort(schemas)
	return &pgschema.Database{SearchPath: slices.Compact(schemas), Collation: unknownCollation, Provisional: true}
}

// MakeProvisional completes a definition of format 1 or 2, so that it has a Description. No table Continues it.
func (t *Table) MakeProvisional(all map[uint32]*Table) {
	t.Relation, t.Published, t.Partitioned = t.sourceName(), "", !t.holdsItsOwnRows()
	for _, other := range all {
		t.mayHaveHeirs = t.mayHaveHeirs || other.mayInherit(t)
	}
	for _, c := range t.Columns {
		column := pgschema.Column{Name: c.Name, Unavailable: pgschema.NeedsPostgres, Passing: true}
		if kind := unchangedKinds[c.TypeOID]; kind != "" {
			column = pgschema.Column{Name: c.Name, Stored: c.Name, Type: types.Of(kind).Collated(unknownCollation)}
		}
		t.visible = append(t.visible, column)
	}
}

// mayInherit reports whether t has all the columns of parent, as an heir must. A partitioned table can be neither.
func (t *Table) mayInherit(parent *Table) bool {
	lacks := func(c Column) bool {
		return !slices.ContainsFunc(t.Columns, func(own Column) bool {
			return own.Name == c.Name && own.TypeOID == c.TypeOID && own.Modifier == c.Modifier
		})
	}
	return t.OID != parent.OID && t.holdsItsOwnRows() && parent.holdsItsOwnRows() && !slices.ContainsFunc(parent.Columns, lacks)
}

func (t *Table) sourceName() pgschema.Name {
	if parts := identifiers(t.Source); len(parts) == 2 {
		return pgschema.Name{Schema: parts[0], Name: parts[1]}
	}
	return pgschema.Name{}
}

func (t *Table) holdsItsOwnRows() bool {
	return slices.ContainsFunc(t.Parts, func(p Part) bool { return p.OID == t.OID })
}
