package generate

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// tracker is the family of pages, over an issue tracker: a few projects and persons, many tickets, and a table of who is
// a member of which project. So a change to any row but a ticket has many matches.
type tracker struct {
	*generator
	tickets, projects, persons, members *table
	foreignKeys                         []foreignKey
}

// foreignKey says that a column of child holds ids of parent. Nothing enforces that.
type foreignKey struct {
	child  *table
	column column
	parent *table
}

func (g *generator) newTracker() family {
	f := &tracker{
		generator: g,
		tickets:   &table{name: "ticket", relation: relation{rows: []int{20, 50, 140}[g.weighted(3, 5, 2)]}},
		projects:  &table{name: "project", relation: relation{rows: 4}},
		persons:   &table{name: "person", relation: relation{rows: 5}},
	}
	g.effort = max(g.effort, 1+f.tickets.rows/70)
	created := integerColumn("created", ints(0, pick(g, 4, f.tickets.rows/3, f.tickets.rows*2)))
	switch g.weighted(5, 2, 1) {
	case 1:
		created.node = text("created INTEGER NOT NULL DEFAULT 0")
	case 2:
		created.node, created.traits, created.affinity, created.domain = text("created REAL"), reals, "REAL", quarters
	}
	g.addTable(f.persons, f.textColumn("name"), integerColumn("karma", smallInts))
	g.addTable(f.projects, f.textColumn("name"), integerColumn("public", ints(0, 1)), f.refer(f.projects, "owner", f.persons, 0))
	g.addTable(f.tickets, created, f.textColumn("title"), integerColumn("state", ints(0, 1)),
		f.refer(f.tickets, "project", f.projects, 15), f.refer(f.tickets, "author", f.persons, 0),
		f.refer(f.tickets, "ref", pick(g, f.persons, f.projects, f.tickets), 100))
	f.addMembers()
	for _, t := range []*table{f.persons, f.projects, f.tickets} {
		g.setup = append(g.setup, g.bulk(t, 0, t.rows))
	}
	f.addIndexes()
	return f
}

func integerColumn(name string, domain []value.Value) column {
	return column{name: name, expr: expr{node: text(name + " INTEGER"), traits: integers, affinity: "INTEGER", domain: domain}}
}

func (g *tracker) textColumn(name string) column {
	c := column{name: name, expr: expr{node: text(name + " TEXT"), traits: texts, affinity: "TEXT", domain: words}}
	if g.percent(40) {
		c.node = sql("%%", c.node, optional(text(" COLLATE "+pick(g, "NOCASE", "NOCASE", "backward", "RTRIM"))))
		c.traits |= folds
	}
	return c
}

// refer returns a column of child that holds ids of parent, and has no declared type p times in a hundred.
// Its domain has only numbers even then, so that it holds text only after a write that is meant to put some there.
func (g *tracker) refer(child *table, name string, parent *table, p int) column {
	c := integerColumn(name, append(ints(0, min(parent.rows-1, 8)), value.NewInt(1)))
	if g.percent(p) {
		c.node, c.traits, c.affinity = text(name), integers|texts, value.AffinityOf("").String()
		if g.percent(25) {
			c.traits, c.domain = c.traits|reals, append(c.domain, value.NewReal(2), value.NewReal(1.5))
		}
	}
	g.foreignKeys = append(g.foreignKeys, foreignKey{child, c, parent})
	return c
}

func (k foreignKey) untyped() bool { return k.column.may(texts) }

// addMembers creates a table that has no id, and so is not among those that ordinary queries and writes use.
func (g *tracker) addMembers() {
	t := &table{name: "member", relation: relation{source: text("member"), rows: 14, key: []string{"rowid"}}}
	person, project := g.refer(t, "person", g.persons, 0), g.refer(t, "project", g.projects, 12)
	t.stored = []column{person, project, integerColumn("role", ints(0, 2))}
	t.columns, g.members = t.stored, t
	pair := pick(g, []string{"person", "project"}, []string{"person", "project"}, []string{"project", "person"})
	constraint, suffix := "", nothing
	switch g.weighted(6, 1, 1) {
	case 0:
		t.primary, t.key = pair, pair
		constraint, suffix = ", PRIMARY KEY ("+strings.Join(pair, ", ")+")", g.maybe(50, " WITHOUT ROWID")
		if g.percent(50) {
			person.node, project.node = sql("% NOT NULL", person.node), sql("% NOT NULL", project.node)
		}
	case 1:
		constraint = ", UNIQUE (" + strings.Join(pair, ", ") + ")"
	}
	create := sql("CREATE TABLE member (%, %, role INTEGER%)%;", person.node, project.node, constraint, suffix)
	g.setup = append(g.setup, optional(create), g.fill(t), g.fill(t))
}

// addIndexes gives the tickets' order composite indexes, indexes of its own, both or neither.
func (g *tracker) addIndexes() {
	add := func(p int, t *table, choices ...string) {
		if g.percent(p) {
			name := g.name("index")
			t.indexes = append(t.indexes, name)
			g.setup = append(g.setup, optional(sql("CREATE INDEX % ON % (%);", name, t.name, pick(g, choices...))))
		}
	}
	if g.percent(55) {
		add(90, g.tickets, "project, created", "project, created", "project, created DESC", "project, created DESC, id DESC")
		add(60, g.tickets, "author, created", "author, created, id")
		add(35, g.tickets, "project, state, created", "state, created", "project, title")
	}
	if g.percent(50) {
		add(100, g.tickets, "created", "created", "created DESC", "created, id")
		add(35, g.tickets, "title", "title COLLATE NOCASE")
	}
	add(85, g.tickets, "ref", "ref", "ref, created")
	add(25, g.tickets, "project")
	add(25, g.tickets, "author")
	add(40, g.members, "project", "project, person", "person")
	add(25, g.persons, "name", "karma")
	add(25, g.projects, "name", "owner")
}

func (t *table) position(name string) int {
	return slices.IndexFunc(t.columns, func(c column) bool { return c.name == name })
}

// anyOf returns a literal for a column of t.
func (g *tracker) anyOf(t *table, name string) string {
	return g.stored(t, t.columns[t.position(name)])
}

func (g *tracker) write() *node {
	t, parent := g.tickets, pick(g, g.projects, g.persons)
	switch g.weighted(14, 10, 12, 8, 5, 5, 4, 2, 5) {
	case 0:
		return g.change(t)
	case 1:
		return g.changeMembers()
	case 2: // a row with many matches
		c := pick(g, parent.stored[1:]...)
		return sql("UPDATE OR IGNORE % SET % = % WHERE id = %;", parent.name, c.name, g.stored(parent, c), g.number(0, parent.rows-1))
	case 3:
		c := pick(g, t.stored[1], pick(g, t.stored[1:]...))
		return sql("UPDATE OR IGNORE ticket SET % = % WHERE id IN (%);", c.name, g.stored(t, c), g.leading())
	case 4: // enough, at times, to use up a page and its spare rows
		return sql("DELETE FROM ticket WHERE id IN (%);", g.leading())
	case 5:
		return pick(g, g.bulk(t, 0, t.rows), g.bulk(t, g.IntN(t.rows), g.between(1, t.rows/3)))
	case 6:
		return g.bulk(parent, 0, parent.rows)
	case 7:
		return g.change(parent)
	}
	return g.changeTypes()
}

// leading returns a query for the tickets at one end of an order, which pages show.
func (g *tracker) leading() *node {
	where := g.maybe(40, " WHERE project = "+g.anyOf(g.tickets, "project"), " WHERE author = "+g.anyOf(g.tickets, "author"))
	direction := pick(g, "", " DESC")
	return sql("SELECT id FROM ticket% ORDER BY %%, id% LIMIT %%", where, pick(g, "created", "created", "created", "title", "id"),
		direction, direction, pick(g, "1", "1", "2", "3", g.number(4, g.tickets.rows/2)), g.maybe(30, " OFFSET "+g.number(1, 5)))
}

func (g *tracker) changeMembers() *node {
	t := g.members
	person, project := sql("person IS %", g.anyOf(t, "person")), sql("project IS %", g.anyOf(t, "project"))
	some := pick(g, sql("% AND %", person, project), pick(g, person, project))
	switch g.weighted(5, 3, 3) {
	case 0:
		return g.insert(t, text(pick(g, "INSERT OR IGNORE", "REPLACE")), g.between(1, 4), nothing)
	case 1:
		return sql("DELETE FROM member WHERE %;", some)
	}
	c := pick(g, t.stored...)
	return sql("UPDATE OR % member SET % = % WHERE %;", pick(g, "IGNORE", "REPLACE"), c.name, g.stored(t, c), some)
}

// changeTypes puts text in a column with no declared type, or more often takes all of it out.
// An INTEGER key equals the text '3', which an index on such a column keeps apart from the number.
func (g *tracker) changeTypes() *node {
	untyped := slices.DeleteFunc(slices.Clone(g.foreignKeys), func(k foreignKey) bool { return !k.untyped() })
	k := pick(g, untyped...)
	t, name := k.child, k.column.name
	if g.percent(60) {
		return sql("UPDATE OR REPLACE % SET % = CAST(% AS INTEGER) WHERE typeof(%) = 'text';", t.name, name, name, name)
	}
	some := sql("person = %", g.anyOf(g.members, "person"))
	if t == g.tickets {
		some = pick(g, g.target(t), sql("id IN (%)", g.leading()))
	}
	spelling := pick(g, "'3'", "'1'", "'1'", "'2.0'", "'01'", "' 2'", "'a'", "CAST("+name+" AS TEXT)")
	return sql("UPDATE OR IGNORE % SET % = % WHERE %;", t.name, name, spelling, some)
}
