package pgfuzz

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

// tableSet has a bit for each table. An heir shares its parent's.
type tableSet uint

// table is anything that FROM can name.
type table struct {
	name    string
	columns []column
	// keys is how many of the first columns make the primary key.
	keys int
	// inherited means that it has an heir, whose keys may be the same as its own.
	inherited   bool
	partitioned bool
	reads       tableSet
}

// column is that of a table. Each table starts with its key, and has the columns parent, of the type of id, and grp.
type column struct {
	expr
	declared           string
	notNull, generated bool
}

func newColumn(name string, t *types.Type, tame bool) column {
	return column{expr: expr{name: name, typ: t, tame: tame, stored: true}, declared: typeName(t)}
}

func (g *generator) keyColumn() column {
	c := newColumn("id", types.Of(types.Kind(g.Word("int4 int4 int8 int8 uuid text varchar citext numeric date"))), true)
	c.link, c.notNull = true, true
	switch {
	case c.typ.Kind == types.Numeric:
		c.declared, c.fixed, c.tame = "numeric(20)", true, false
		c.values = strings.Fields("0 1 2 3 -2 18446744073709551601 18446744073709551602 9007199254740993")
	case c.typ.Kind == types.Int8 && g.OneIn(2):
		c.tame = false
		c.values = strings.Fields("0 1 2 3 9007199254740992 9007199254740993 9223372036854775807 -9223372036854775808")
	}
	return c
}

// reference returns a column that has the values of a key.
func (g *generator) reference(name string, key column) column {
	key.name, key.notNull = name, g.OneIn(3)
	return key
}

var declarations = map[types.Kind][]string{
	types.Int4: {"quantity"}, types.Text: {"other.label"}, types.Numeric: {"numeric(12,2)", "numeric(12,2)", "price", "numeric(5)"},
	types.Varchar: {"varchar(5)"}, types.Bpchar: {"char(3)"}, types.Timestamp: {"timestamp(0)"}, types.Timestamptz: {"timestamptz(3)"},
}

func (g *generator) dataColumn(position int) column {
	t := g.scalarType()
	switch g.IntN(24) {
	case 0, 1:
		t = types.ArrayOf(t)
	case 2, 3:
		t = types.ArrayOf(pick(g, []*types.Type{textType, int4Type}))
	case 4:
		t = pick(g, []*types.Type{recordType, recordType, opaqueType})
	}
	// The name tells the type, which makes a failing query easier to read.
	name := fmt.Sprintf("%s_%d", strings.NewReplacer("[]", "s", "other.", "").Replace(typeName(t)), position)
	if g.OneIn(6) {
		name = `"` + g.Pick("My", "my ", "É") + name + `"`
	}
	c := newColumn(name, t, g.OneIn(2))
	c.notNull = g.OneIn(3)
	if list := declarations[t.Kind]; list != nil && g.OneIn(2) {
		c.declared = g.Pick(list...)
		c.fixed = true
		c.tame = c.tame || t.Kind == types.Numeric
	} else if t.Kind == types.Text && g.collates {
		c.declared += ` COLLATE "C"`
	}
	return c
}

// schema makes the tables, and returns the statements that create them.
func (g *generator) schema() string {
	g.collates = g.OneIn(4)
	names := []string{"item", `"Item"`, "other.item", `"order"`, "account", `other."Line Item"`}
	g.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	keys := []column{g.keyColumn(), g.keyColumn(), g.keyColumn(), g.keyColumn()}
	var ddl []string
	for i, key := range keys {
		t := &table{name: names[i], keys: 1, columns: []column{key}, reads: 1 << i}
		if g.OneIn(5) {
			t.keys, t.columns = 2, append(t.columns, newColumn("part", boolType, true))
			t.columns[1].notNull = true
		}
		group := newColumn("grp", types.Of(types.Kind(g.Word("int2 int4 int4 int8"))), true)
		group.link, group.notNull, group.values = true, g.OneIn(2), strings.Fields("1 2 3")
		t.columns = append(t.columns, g.reference("parent", key), group, g.reference("ref", keys[(i+1)%len(keys)]))
		for range g.Between(4, 8) {
			t.columns = append(t.columns, g.dataColumn(len(t.columns)))
		}
		if g.OneIn(3) {
			c := newColumn("derived", numericType, true)
			c.declared, c.generated = "numeric GENERATED ALWAYS AS (grp * 1.50 + 1) STORED", true
			t.columns = append(t.columns, c)
		}
		ddl = append(ddl, g.createTable(t, fmt.Sprint("sub", i))...)
	}
	return strings.Join(ddl, ";\n") + ";\n"
}

// view returns one that queries can read once it is among the views, and the statement that creates it.
func (g *generator) view(name string) (*table, string) {
	g.draft = draft{budget: g.IntN(2)}
	b := g.block(nil)
	sql := paramMark.ReplaceAllStringFunc(b.String(), func(mark string) string { return quote(g.paramText(mark)) })
	return b.asTable(name, g.reads), "CREATE VIEW " + name + " AS " + sql + ";\n"
}

// createTable may give the table partitions or an heir, whose names start with prefix.
func (g *generator) createTable(t *table, prefix string) []string {
	g.tables = append(g.tables, t)
	var definitions, indexable []string
	for _, c := range t.columns {
		definition := c.name + " " + c.declared
		if c.notNull {
			definition += " NOT NULL"
		}
		definitions = append(definitions, definition)
		if isOrdered(c.typ) {
			indexable = append(indexable, c.name)
		}
	}
	key := "PRIMARY KEY (" + strings.Join([]string{"id", "part"}[:t.keys], ", ") + ")"
	ddl := []string{fmt.Sprintf("CREATE TABLE %s (%s, %s)", t.name, strings.Join(definitions, ", "), key)}
	switch g.IntN(8) {
	case 0:
		ddl[0] += " PARTITION BY HASH (id)"
		t.partitioned = true
		for i := range 2 {
			const partition = "CREATE TABLE %s_%d PARTITION OF %s FOR VALUES WITH (MODULUS 2, REMAINDER %[2]d)"
			ddl = append(ddl, fmt.Sprintf(partition, prefix, i, t.name))
		}
	case 1:
		heir := &table{name: prefix, keys: t.keys, reads: t.reads}
		heir.columns = append(slices.Clone(t.columns), newColumn("extra", textType, true))
		t.inherited, g.tables = true, append(g.tables, heir)
		ddl = append(ddl, fmt.Sprintf("CREATE TABLE %s (extra text, %s) INHERITS (%s)", prefix, key, t.name))
	}
	for range g.IntN(4) {
		columns := g.Pick("", "", "ref, ", "grp, ", "parent, ") + g.Pick(indexable...) + g.direction()
		ddl = append(ddl, fmt.Sprintf("CREATE INDEX ON %s (%s)", t.name, columns))
	}
	return ddl
}
