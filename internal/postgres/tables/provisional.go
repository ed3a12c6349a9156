package tables

import (
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/types"
)

// Formats 1 and 2 stored most types in other forms, and no descriptions. Such a replica is copied again, and until Postgres answers
// it is described from what its definitions tell.

// unchangedKinds and unchangedArrays have, by their OIDs, the types whose values those formats stored as this one does.
var (
	unchangedKinds = map[uint32]types.Kind{
		16: types.Bool, 21: types.Int2, 23: types.Int4, 20: types.Int8, 25: types.Text, 1043: types.Varchar,
		2950: types.UUID, 17: types.Bytea, 114: types.JSON, 3802: types.JSONB,
	}
	unchangedArrays = map[uint32]types.Kind{1005: types.Int2, 1007: types.Int4, 1016: types.Int8, 1009: types.Text, 1015: types.Varchar}
)

var unknownCollation = types.Collation{Default: true, Unknown: "default"}

// ProvisionalDatabase returns what is assumed of the database of such a replica.
func ProvisionalDatabase() *pgschema.Database {
	return &pgschema.Database{SearchPath: []string{"public"}, Collation: unknownCollation}
}

// MakeProvisional completes a definition of format 1 or 2, so that it has a Description. No table Continues it.
// nested reports whether a column has an array of several dimensions, whose form has changed.
func (t *Table) MakeProvisional(nested func(column string) bool) {
	if parts := identifiers(t.Source); len(parts) == 2 {
		t.Relation = pgschema.Name{Schema: parts[0], Name: parts[1]}
	}
	t.Published = ""
	for _, c := range t.Columns {
		column := pgschema.Column{Name: c.Name, Stored: c.Name}
		if kind := unchangedKinds[c.TypeOID]; kind != "" {
			column.Type = types.Of(kind).Collated(unknownCollation)
		} else if kind := unchangedArrays[c.TypeOID]; kind != "" && !nested(c.Name) {
			column.Type = types.ArrayOf(types.Of(kind)).Collated(unknownCollation)
		} else {
			column.Stored, column.Unavailable = "", "the replica is from an older Freshet, and has yet to copy it from Postgres again"
		}
		t.visible = append(t.visible, column)
	}
}
