package replica

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/tables"
)

// Create makes an empty table with no indexes. Define adds those, which is quicker once it has its rows.
func (r *Replica) Create(t *tables.Table) error {
	var parts []string
	for _, c := range t.Columns {
		parts = append(parts, strings.TrimSpace(schema.Quote(c.Name)+" "+c.Type.Declaration()))
	}
	suffix := ""
	if t.Key != nil {
		parts = append(parts, "PRIMARY KEY ("+t.KeyTerms()+")")
		// The key is then the identity of a row, so all nodes break ties alike.
		if len(t.Key) > 1 || t.Columns[t.Key[0]].Type.Declaration() != "INTEGER" {
			suffix = " WITHOUT ROWID"
		}
	}
	return r.exec(fmt.Sprintf("CREATE TABLE %s (%s)%s", schema.Quote(t.Name), strings.Join(parts, ", "), suffix))
}

// Define records a table that is new, or that continues the one in Tables, and gives it its indexes.
func (r *Replica) Define(t *tables.Table) error {
	old := r.Tables[t.OID]
	if old == nil {
		old = new(tables.Table)
	}
	r.Tables[t.OID] = t
	before, _ := json.Marshal(old) // it has only strings and numbers
	after, _ := json.Marshal(t)
	if bytes.Equal(before, after) {
		return nil
	}
	for _, x := range old.Indexes {
		if !slices.Contains(t.Indexes, x) {
			if err := r.exec("DROP INDEX IF EXISTS " + schema.Quote(x.Name)); err != nil {
				return err
			}
		}
	}
	for _, x := range t.Indexes {
		if !slices.Contains(old.Indexes, x) {
			create := fmt.Sprintf("CREATE INDEX IF NOT EXISTS %s ON %s (%s)", schema.Quote(x.Name), schema.Quote(t.Name), x.Terms)
			if err := r.exec(create); err != nil {
				return err
			}
		}
	}
	return r.exec("REPLACE INTO "+tables.ListTable+" VALUES (?, ?)", value.NewInt(int64(t.OID)), value.NewText(string(after)))
}

// Drop removes one of the Tables.
func (r *Replica) Drop(t *tables.Table) error {
	delete(r.Tables, t.OID)
	if err := r.exec("DROP TABLE IF EXISTS " + schema.Quote(t.Name)); err != nil {
		return err
	}
	return r.exec("DELETE FROM "+tables.ListTable+" WHERE oid = ?", value.NewInt(int64(t.OID)))
}
