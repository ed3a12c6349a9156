package query

import (
	"fmt"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/logical"
)

// HoldsText implements logical.Schema.
func (n names) HoldsText(u logical.Untyped) bool {
	const probe = `SELECT EXISTS (SELECT 1 FROM main.%s WHERE %[2]s >= '' AND %[2]s < x'')`
	found, err := n.conn.Eval(fmt.Sprintf(probe, schema.Quote(u.Table.Name), schema.Quote(u.Table.Columns[u.Column].Name)), nil)
	return err != nil || found.True()
}

// CountRows implements logical.Schema. It counts a small table. For a larger one it takes what ANALYZE found, or else
// the span of the rowids.
func (n names) CountRows(t *schema.Table) float64 {
	const counted, unknown = 256, 1e6
	name := schema.Quote(t.Name)
	rows, err := n.conn.Eval(fmt.Sprintf("SELECT count(*) FROM (SELECT 1 FROM %s LIMIT %d)", name, counted), nil)
	if err == nil && rows.Int() < counted {
		return rows.AsReal()
	}
	if n.catalog.Find("sqlite_stat1") != nil {
		rows, err = n.conn.Eval("SELECT max(CAST(stat AS INTEGER)) FROM main.sqlite_stat1 WHERE tbl = ?1", value.Row{value.NewText(t.Name)})
		if err == nil && rows.AsReal() >= counted {
			return rows.AsReal()
		}
	}
	if t.Rowid >= 0 && !t.Fed {
		const span = "SELECT (SELECT max(%[2]s) FROM %[1]s) - (SELECT min(%[2]s) FROM %[1]s)"
		if rows, err = n.conn.Eval(fmt.Sprintf(span, name, schema.Quote(t.Columns[t.Rowid].Name)), nil); err == nil {
			return min(rows.AsReal(), 100*unknown)
		}
	}
	return unknown
}
