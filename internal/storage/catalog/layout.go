package catalog

import (
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/pages"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Layout says how the rows of an object whose Kind is Table are stored. conn must be pinned at the catalog's version.
func (o *Object) Layout(conn *sqlite.Conn) (*pages.Layout, error) {
	table, err := o.Table(conn)
	if err != nil {
		return nil, err
	}
	o.loading.Lock()
	defer o.loading.Unlock()
	if o.layout == nil {
		o.layout, err = describeLayout(conn, table, uint32(o.root))
	}
	return o.layout, err
}

func describeLayout(conn *sqlite.Conn, t *schema.Table, root uint32) (*pages.Layout, error) {
	// A table WITHOUT ROWID is stored as its primary key's index, which has the other columns after its own.
	order := `SELECT cid FROM pragma_table_xinfo(?1, 'main') ORDER BY cid`
	if t.Rowid < 0 {
		order = `SELECT x.cid FROM pragma_index_list(?1, 'main') l, pragma_index_xinfo(l.name, 'main') x
			WHERE l.origin = 'pk' ORDER BY x.seqno`
	}
	columns, err := conn.Rows(order, value.NewText(t.Name))
	if err != nil {
		return nil, err
	}
	defaults, err := readDefaults(conn, t)
	if err != nil {
		return nil, err
	}
	layout := &pages.Layout{Tree: pages.Tree{Root: root, WithoutRowid: t.Rowid < 0}, Width: len(t.Columns), Rowid: t.Rowid}
	for _, row := range columns {
		if i := int(row[0].Int()); !t.Columns[i].Virtual {
			field := pages.Field{Column: i, Real: t.Columns[i].Affinity == value.RealAffinity, Default: defaults[i]}
			layout.Fields = append(layout.Fields, field)
		}
	}
	return layout, nil
}

// readDefaults returns what each column holds in a row that is older than the column. SQLite has rules of its own for that,
// which are not quite those of an INSERT, so it is asked by adding each such column to a table with one row.
func readDefaults(conn *sqlite.Conn, t *schema.Table) (value.Row, error) {
	defaults := make(value.Row, len(t.Columns))
	declared, err := conn.Rows(`SELECT cid, dflt_value FROM pragma_table_xinfo(?1, 'main') WHERE dflt_value IS NOT NULL`,
		value.NewText(t.Name))
	if len(declared) == 0 {
		return defaults, err
	}
	scratch, err := sqlite.Open(":memory:", sqlite.Config{})
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	scratch.AllowDoubleQuotedStrings(true)
	if err := scratch.Exec(`CREATE TABLE t (first); INSERT INTO t VALUES (0)`); err != nil {
		return nil, err
	}
	for _, row := range declared {
		i, text := int(row[0].Int()), row[1].AsText()
		if _, err := scratch.Rows(`BEGIN`); err != nil {
			return nil, err
		}
		// The pragma drops the parentheses around an expression. A bare word is a string, but only without them.
		added := slices.ContainsFunc([]string{"(" + text + "\n)", text}, func(text string) bool {
			_, err = scratch.Rows(fmt.Sprintf(`ALTER TABLE t ADD COLUMN c %s DEFAULT %s`, t.Columns[i].Affinity, text))
			return err == nil
		})
		if added {
			defaults[i], err = scratch.Eval(`SELECT c FROM t`, nil)
		} else if sqlite.PrimaryCode(err) == sqlite.CodeError { // it is not constant, so no row can be older
			err = nil
		}
		if err == nil {
			_, err = scratch.Rows(`ROLLBACK`)
		}
		if err != nil {
			return nil, err
		}
	}
	return defaults, nil
}
