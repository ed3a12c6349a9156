package generate

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// relation is something to select from.
type relation struct {
	source  *node
	columns []column
	// key names columns that are never NULL and are unique together, if any are known.
	key  []string
	rows int // an estimate
	// lateral means that it reads the sources before it.
	lateral bool
	// attach, if set, returns the words before and after it in a join, where next is its scope.
	attach func(in *input, next *scope) (operator, constraint *node)
	// opened, if set, is called once it is in a FROM clause. It may add links, and return a source that must come next.
	opened func(in *input, own *scope, alias string) *relation
}

// column is one column of a relation. Its node is its definition, which shrinking may drop.
type column struct {
	expr
	name string
	// veiled means that it holds any one of several equal spellings, so only its canonical form may be read.
	veiled bool
	// shielded means that it is read with a unary plus, so that no comparison with it reaches its virtual table.
	shielded bool
}

type table struct {
	relation
	name string
	// stored lists the columns that can be written.
	stored []column
	// primary names the primary key, if there is one.
	primary []string
	indexes []string
	// triggered means that triggers must see each row go, which they do not when REPLACE deletes it.
	triggered bool
}

// The rows that a table has at first, at most. The last table is always small.
const smallTable, mediumTable, bigTable = 9, 55, 250

func ints(low, high int) (domain []value.Value) {
	for i := low; i <= high; i++ {
		domain = append(domain, value.NewInt(int64(i)))
	}
	return domain
}

func valuesOf[T any](convert func(T) value.Value, items ...T) (domain []value.Value) {
	for _, item := range items {
		domain = append(domain, convert(item))
	}
	return domain
}

var (
	smallInts = ints(0, 4)
	quarters  = valuesOf(value.NewReal, -0.5, 0.25, 1, 1.5, 2, 3)
	words     = valuesOf(value.NewText, "a", "A", "a ", "b", "B", "ab", "", "é")
	numerals  = valuesOf(value.NewText, "1", "01", "2", "1.0", "2 ", "3", "a")
	anything  = slices.Concat(ints(1, 3), valuesOf(value.NewReal, 1, 2, 1.5),
		valuesOf(value.NewText, "1", "2", "a", "A"), valuesOf(value.NewBlob, "a", "1"))
)

// schema returns the statements that make the tables, fill them and define views.
func (g *generator) schema() *node {
	names := []string{"t", "u", "v", "w"}[:g.between(2, 4)]
	sizes := [][]int{nil, {mediumTable, mediumTable}, {bigTable, mediumTable}}[g.weighted(40, 5, 5)]
	for i, name := range names {
		t := &table{name: name, relation: relation{source: text(name), rows: smallTable}}
		if i < min(len(sizes), len(names)-1) {
			t.rows = sizes[i]
		}
		g.tables = append(g.tables, t)
		g.setup = append(g.setup, optional(list("\n", g.createTable(t), g.createIndexes(t), g.fill(t))))
	}
	for _, name := range g.chosenFamilies {
		g.family(name)
	}
	g.fixed = true
	for range g.weighted(5, 3, 1) {
		g.fuel, g.shapes = g.between(0, 2), 0
		if len(g.chosenFamilies) > 0 && g.percent(40) {
			g.shapes = 1
		}
		name, view := g.name("view"), g.derived(nil)
		g.setup = append(g.setup, optional(sql("CREATE VIEW % AS %;", name, view.source)))
		view.source = standingFor(name, view.source)
		g.named = append(g.named, view)
	}
	g.fixed = false
	return list("\n", g.setup...)
}

// addTable creates an empty table for a family, with a unique id, the given columns and a few ordinary ones.
func (g *generator) addTable(t *table, own ...column) {
	t.source = text(t.name)
	g.tables = slices.Insert(g.tables, len(g.tables)-1, t)
	g.setup = append(g.setup, optional(g.createTable(t, own...)), g.createIndexes(t))
}

func (g *generator) createIndexes(t *table) *node {
	return list("\n", repeat(g, 0, 3, func() *node { return optional(g.createIndex(t)) })...)
}

func (g *generator) fill(t *table) *node {
	return optional(g.insert(t, text("INSERT OR IGNORE").or(text("INSERT")), g.between(t.rows/2, t.rows), nothing))
}

func (g *generator) createTable(t *table, own ...column) *node {
	id := column{name: "id", expr: expr{traits: integers, affinity: "INTEGER", domain: ints(0, t.rows*4/3)}}
	form, most := g.weighted(8, 2, 2, 1, 1, 2, 2), 4
	if len(own) > 0 {
		form, most = g.weighted(8, 0, 2, 0, 1), 2
	}
	switch form {
	case 0:
		id.node = text("id INTEGER PRIMARY KEY")
	case 1:
		id.node = text("id INTEGER")
	default:
		id.node = text("id INT NOT NULL")
	}
	t.stored = append([]column{id}, own...)
	for i, name := range sample(g, g.between(2, most), []string{"a", "b", "c", "d", "e"}) {
		c := g.column(name, t.rows)
		if i == 0 && form >= 5 {
			c.node = sql("% NOT NULL", c.node)
		} else {
			c.node = optional(c.node)
		}
		t.stored = append(t.stored, c)
	}
	t.columns = slices.Clone(t.stored)
	if g.percent(20) {
		t.columns = append(t.columns, g.generatedColumn(t))
	}

	var definitions []*node
	for _, c := range t.columns {
		definitions = append(definitions, c.node)
	}
	t.primary, t.key = []string{"id"}, []string{"id"}
	if form == 1 {
		t.primary, t.key = nil, []string{"rowid"}
	} else if form >= 5 {
		t.primary = sample(g, 2, []string{"id", t.stored[1].name})
		t.key = t.primary
	}
	if form >= 2 {
		var terms []*node
		for _, name := range t.primary {
			terms = append(terms, sql("%%", name, g.maybe(30, " DESC")))
		}
		definitions = append(definitions, sql("PRIMARY KEY (%)", list(", ", terms...)))
	}
	suffix := nothing
	if form == 2 || form == 3 || form == 5 {
		suffix = optional(text(" WITHOUT ROWID"))
	}
	return sql("CREATE TABLE % (%)%;", t.name, list(", ", definitions...), suffix)
}

func (g *generator) column(name string, rows int) column {
	declared, domain := "INTEGER", smallInts
	switch g.weighted(8, 2, 4, 1, 2, 1, 1, 2, 1) {
	case 1:
		domain = ints(0, max(8, rows/6))
	case 2:
		declared, domain = "TEXT", words
	case 3:
		declared, domain = "TEXT", numerals
	case 4:
		declared, domain = "REAL", quarters
	case 5:
		declared, domain = pick(g, "NUMERIC", "INTEGER", "REAL", "TEXT"), anything
	case 6:
		declared = pick(g, "NUMERIC", "BLOB", "")
	case 7:
		declared, domain = pick(g, "BLOB", ""), anything
	case 8:
		declared, domain = "", slices.Concat(ints(1, 2), valuesOf(value.NewReal, 1, 2, 0.5))
	}
	affinity := value.AffinityOf(declared)
	c := column{name: name, expr: expr{affinity: affinity.String(), domain: domain}}
	for _, v := range domain {
		c.traits |= traitsOf(affinity.Store(v))
	}
	collation := nothing
	if c.may(texts) && g.percent(45) {
		collation, c.traits = optional(text(" COLLATE "+pick(g, "NOCASE", "NOCASE", "backward", "RTRIM"))), c.traits|folds
	}
	c.node = sql("%%", strings.TrimSpace(name+" "+declared), collation)
	return c
}

func (g *generator) generatedColumn(t *table) column {
	from := pick(g, slices.DeleteFunc(slices.Clone(t.stored), column.isDocument)...)
	c := column{name: "g", expr: expr{traits: integers, affinity: "INTEGER", domain: smallInts}}
	definition := sql("INTEGER AS (CAST(% AS INTEGER) % 3)", from.name, "%")
	if g.percent(40) {
		c.expr = expr{traits: texts, affinity: "TEXT", domain: words}
		definition = sql("TEXT AS (lower(%))", from.name)
	}
	c.node = optional(sql("g % %", definition, pick(g, "VIRTUAL", "STORED")))
	return c
}

func (g *generator) createIndex(t *table) *node {
	var terms []*node
	for _, c := range sample(g, g.weighted(0, 5, 3, 1), t.columns) {
		collation := g.maybe(8, " COLLATE NOCASE", " COLLATE backward", " COLLATE BINARY")
		terms = append(terms, optional(sql("%%%", c.name, collation, g.maybe(20, " DESC"))))
	}
	unique, where := nothing, nothing
	if t.rows == smallTable && (len(terms) > 1 || g.percent(40)) {
		unique = g.maybe(25, "UNIQUE ")
	}
	c := pick(g, t.stored...)
	if g.percent(15) {
		where = optional(sql(" WHERE % %", c.name, pick(g, "IS NOT NULL", "> 1", "= "+pick(g, c.domain...).String())))
	}
	name := g.name("index")
	t.indexes = append(t.indexes, name)
	return sql("CREATE %INDEX % ON % (%)%;", unique, name, t.name, list(", ", terms...), where)
}
