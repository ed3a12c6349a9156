package catalog

import (
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// hiddenVirtual is what pragma_table_xinfo says of a VIRTUAL generated column.
const hiddenVirtual = 2

// expressionTerm is the column that pragma_index_xinfo gives for an expression.
const expressionTerm = -2

func describe(conn *sqlite.Conn, o *Object) (*schema.Table, error) {
	name := o.Name
	columns, err := conn.Rows(`SELECT name, type, "notnull", pk, hidden FROM pragma_table_xinfo(?1, 'main') `+
		`ORDER BY cid`, value.NewText(name))
	if err != nil {
		return nil, err
	}
	t := &schema.Table{Name: name, Declared: len(columns), Rowid: -1}
	withoutRowid, strict := tableOptions(o.SQL)
	key := -1
	for i, row := range columns {
		c := schema.Column{
			Name:     row[0].AsText(),
			Type:     row[1].AsText(),
			Affinity: value.AffinityOf(row[1].AsText()),
			NotNull:  row[2].True(),
			Virtual:  row[4].Int() == hiddenVirtual,
		}
		if strict && value.Fold(c.Type) == "any" {
			c.Affinity = value.BlobAffinity
		}
		collation, err := conn.Collation(name, c.Name)
		if err != nil {
			return nil, err
		}
		var known bool
		if c.Collation, known = conn.Library().Collation(collation); !known {
			c.CustomCollation = collation
		}
		if row[3].True() {
			key = i
		}
		t.Columns = append(t.Columns, c)
	}
	if slices.ContainsFunc(t.Columns, func(c schema.Column) bool { return c.Virtual }) {
		for i, sql := range generatedColumns(t, o.SQL) {
			if t.Columns[i].Virtual {
				t.Columns[i].Generated = sql
			}
		}
	}

	indexes, primary, err := describeIndexes(conn, o, t)
	if err != nil {
		return nil, err
	}
	switch {
	case withoutRowid:
		own := indexes[primary]
		own.Order = own.Order[:min(own.Unique, len(own.Order))]
		indexes = slices.Delete(indexes, primary, primary+1)
		t.Identity = own.Order
		t.Indexes = append([]schema.Index{own}, indexes...)
		if len(own.Order) < own.Unique {
			t.Identity = nil
		}
		return t, nil
	case key >= 0 && primary < 0: // a primary key with no index of its own is the rowid
		t.Rowid = key
		t.Columns[key].NotNull = true
	default:
		t.Rowid = len(t.Columns)
		t.Columns = append(t.Columns, schema.Column{Name: rowidName(t), Affinity: value.IntegerAffinity, NotNull: true})
	}
	if t.Columns[t.Rowid].Name != "" {
		t.Identity = value.Order{{Column: t.Rowid}}
	}
	for _, x := range indexes {
		if last := len(x.Order) - 1; last >= 0 && x.Order[last].Column < 0 {
			x.Order[last].Column = t.Rowid
		}
	}
	t.Indexes = append([]schema.Index{{Order: t.Identity, Unique: 1}}, indexes...)
	return t, nil
}

// describeIndexes also returns which index is the primary key's, or -1. The rowid is column -1.
func describeIndexes(conn *sqlite.Conn, o *Object, t *schema.Table) (indexes []schema.Index, primary int, err error) {
	rows, err := conn.Rows(`SELECT x.seqno, x.cid, x.coll, x."desc", x."key" AND l."unique", l.partial, l.origin = 'pk', l.name
		FROM pragma_index_list(?1, 'main') l, pragma_index_xinfo(l.name, 'main') x ORDER BY l.name, x.seqno`, value.NewText(o.Name))
	primary = -1
	var terms map[int]string
	for _, row := range rows {
		position := int(row[0].Int())
		if position == 0 {
			x := schema.Index{Name: row[7].AsText(), Primary: row[6].True(), Partial: row[5].True()}
			terms, x.Where = indexParts(t, o.indexes[x.Name])
			indexes = append(indexes, x)
		}
		if row[6].True() {
			primary = len(indexes) - 1
		}
		x := &indexes[len(indexes)-1]
		if row[4].True() {
			x.Unique++
		}
		if row[1].Int() == expressionTerm {
			x.Expressions = append(x.Expressions, terms[position])
		}
		collation, known := conn.Library().Collation(row[2].AsText())
		if column := int(row[1].Int()); column >= -1 && known && len(x.Order) == position {
			x.Order = append(x.Order, value.Term{Column: column, Collation: collation, Desc: row[3].True()})
		}
	}
	return indexes, primary, err
}

// rowidName returns a name for the rowid that no column has taken, or "".
func rowidName(t *schema.Table) string {
	for _, name := range schema.RowidNames {
		if t.Find(name) < 0 {
			return name
		}
	}
	return ""
}
