package replica

import (
	"encoding/json"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/postgres/pgschema"
)

// TextsView holds the SQL that Postgres printed for the descriptions, as a map of strings. Queries do not read it.
const TextsView = pgschema.Prefix + "texts"

// Descriptions returns the Database and each Relation that the replica has.
func (r *Replica) Descriptions() (list []any, err error) {
	present, err := r.objects("view")
	views := func(view string) string { return present[view].sql }
	relationPrefix := strings.TrimSuffix(pgschema.RelationView(pgschema.Name{}), ".")
	for view := range present {
		var description any
		if view == pgschema.DatabaseView {
			description, err = pgschema.Read[pgschema.Database](views, view)
		} else if strings.HasPrefix(view, relationPrefix) {
			description, err = pgschema.Read[pgschema.Relation](views, view)
		} else {
			continue
		}
		if err != nil {
			return nil, err
		}
		list = append(list, description)
	}
	return list, err
}

// Texts returns what TextsView holds, if it is there.
func (r *Replica) Texts() (texts map[string]string, err error) {
	present, err := r.objects("view")
	if _, exists := present[TextsView]; !exists {
		return nil, err
	}
	rows, err := r.query("SELECT * FROM " + schema.Quote(TextsView))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal([]byte(rows[0][0].AsText()), &texts)
	return texts, err
}
