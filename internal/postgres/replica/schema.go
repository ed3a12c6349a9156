package replica

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/tables"
	"github.com/freshet/freshet/internal/postgres/types"
)

// Create makes and records an empty table. Describe adds its indexes, which is quicker once it has its rows.
func (r *Replica) Create(t *tables.Table) error {
	var parts []string
	for i, c := range t.Columns {
		parts = append(parts, schema.Quote(c.Stored)+" "+c.Type.Declaration())
		if slices.Contains(t.Key, i) {
			parts[i] += " NOT NULL"
		}
	}
	suffix := ""
	if t.Key != nil {
		parts = append(parts, "PRIMARY KEY ("+strings.Join(keyTerms(t), ", ")+")")
		// The key is then the identity of a row, so all nodes break ties alike.
		if len(t.Key) > 1 || !t.Columns[t.Key[0]].Type.Kind.IsInteger() {
			suffix = " WITHOUT ROWID"
		}
	}
	if err := r.exec(fmt.Sprintf("CREATE TABLE %s (%s)%s", schema.Quote(t.Name), strings.Join(parts, ", "), suffix)); err != nil {
		return err
	}
	return r.Define(t)
}

// keyTerms returns the columns of a table's key as they are compared. A citext whose cases are not known goes by its bytes, or two keys
// that differ in Postgres, such as I and i in Turkish, might be one here.
func keyTerms(t *tables.Table) (terms []string) {
	for _, i := range t.Key {
		c := t.Columns[i]
		term := schema.Quote(c.Stored)
		if c.Type.Kind == types.Citext && c.Type.Collation.Unknown != "" {
			term += " COLLATE BINARY"
		}
		terms = append(terms, term)
	}
	return terms
}

// storedNames returns the names of some columns, as a list in SQL.
func storedNames(t *tables.Table, positions []int) string {
	var names []string
	for _, i := range positions {
		names = append(names, schema.Quote(t.Columns[i].Stored))
	}
	return strings.Join(names, ", ")
}

// Define records a table that continues the one in Tables.
func (r *Replica) Define(t *tables.Table) error {
	before, _ := json.Marshal(r.Tables[t.OID]) // it has only strings and numbers
	after, _ := json.Marshal(t)
	r.Tables[t.OID] = t
	if bytes.Equal(before, after) {
		return nil
	}
	return r.exec("REPLACE INTO "+tables.ListTable+" VALUES (?, ?)", value.NewInt(int64(t.OID)), value.NewText(string(after)))
}

// Drop removes one of the Tables. Its description stays until Describe or Withhold.
func (r *Replica) Drop(t *tables.Table) error {
	delete(r.Tables, t.OID)
	if err := r.exec("DROP TABLE IF EXISTS " + schema.Quote(t.Name)); err != nil {
		return err
	}
	return r.exec("DELETE FROM "+tables.ListTable+" WHERE oid = ?", value.NewInt(int64(t.OID)))
}

// Withhold drops one of the Tables, and tells queries why.
func (r *Replica) Withhold(t *tables.Table, reason string) error {
	if err := r.Drop(t); err != nil {
		return err
	}
	view := pgschema.RelationView(t.Relation)
	if err := r.exec("DROP VIEW IF EXISTS " + schema.Quote(view)); err != nil {
		return err
	}
	return r.exec(pgschema.CreateView(view, &pgschema.Relation{Name: t.Relation, Unavailable: reason}))
}

// Describe gives the replica the descriptions and the indexes of its Tables, which must all have been defined since the last Reload,
// and the descriptions of all else, which may also override those. It writes only what has changed.
func (r *Replica) Describe(others map[string]any) error {
	views := r.views(others)
	if err := r.keepViews(views); err != nil {
		return err
	}
	return r.keepIndexes(func(view string) string { return views[view] })
}

// views returns the statement that makes each view.
func (r *Replica) views(others map[string]any) map[string]string {
	views := map[string]string{}
	for _, t := range r.Tables {
		view := pgschema.RelationView(t.Relation)
		views[view] = pgschema.CreateView(view, t.Description())
	}
	for view, description := range others {
		views[view] = pgschema.CreateView(view, description)
	}
	return views
}

func (r *Replica) keepViews(wanted map[string]string) error {
	present, err := r.objects("view")
	if err != nil {
		return err
	}
	for name, o := range present {
		if strings.HasPrefix(name, pgschema.Prefix) && wanted[name] != o.sql {
			if err := r.exec("DROP VIEW " + schema.Quote(name)); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if wanted[name] != present[name].sql {
			if err := r.exec(wanted[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// object is a row of sqlite_schema.
type object struct{ table, sql string }

// objects returns the views or the indexes, by name.
func (r *Replica) objects(kind string) (map[string]object, error) {
	rows, err := r.query("SELECT name, tbl_name, sql FROM sqlite_schema WHERE type = ? AND sql NOT NULL", value.NewText(kind))
	all := map[string]object{}
	for _, row := range rows {
		all[row[0].AsText()] = object{row[1].AsText(), row[2].AsText()}
	}
	return all, err
}
