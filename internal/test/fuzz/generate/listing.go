package generate

import "slices"

// The joins and permissions of the tracker's queries.

// aliased is one use of a table.
type aliased struct {
	*scope
	table *table
	// source is the table's name and the alias.
	source *node
	alias  string
}

func (g *tracker) use(t *table) aliased {
	alias := g.name("x")
	return aliased{scope: t.open(alias, nil), table: t, source: text(t.name + " " + alias), alias: alias}
}

func (a aliased) column(name string) expr { return a.columns[a.table.position(name)] }

// listing is the rows of one table, its subject, joined to others by foreign keys. Its key leaves out the tables that
// match at most once, as an application's ORDER BY does. So shrinking may drop a whole join, but not a part of its key.
type listing struct {
	*input
	subject aliased
	tables  []aliased // the subject first
}

func (g *tracker) listing(outer *scope) *listing {
	l := &listing{input: newInput(outer)}
	t := []*table{g.tickets, g.projects, g.persons}[g.weighted(16, 3, 1)]
	if l.load*t.rows > maxLoad {
		t = g.projects
	}
	l.subject = g.use(t)
	l.clause, l.load = l.subject.source, l.load*t.rows
	l.add(l.subject, l.subject.key, nil)
	if t != g.persons && g.percent(50) {
		g.restrict(l)
	}
	for range g.weighted(4, 6, 3, 1) {
		g.follow(l)
	}
	l.clause = sql(" FROM %", l.clause)
	if g.percent(20) {
		l.links = append(l.links, optional(g.related(pick(g, l.tables...))))
	}
	if t == g.tickets && g.percent(25) {
		l.links = append(l.links, optional(g.chosen(&scope{columns: []expr{l.subject.column(pick(g, "project", "author", "state"))}})))
	}
	return l
}

// add brings a table into scope. The terms of key last as long as its join does.
func (l *listing) add(a aliased, key []*node, join *node) {
	l.tables, l.sources = append(l.tables, a), append(l.sources, a.scope)
	l.columns = append(l.columns, a.columns...)
	for _, term := range key {
		l.key = append(l.key, term.of(join))
	}
}

// neighbour opens a table at the other end of a foreign key of from, and returns the two columns.
// It reports whether a row of from can have many matches there.
func (g *tracker) neighbour(from aliased) (to aliased, near, far expr, many bool) {
	for {
		switch k := pick(g, g.foreignKeys...); {
		case k.child == from.table && (k.parent != k.child || g.percent(50)):
			to = g.use(k.parent)
			return to, from.column(k.column.name), to.column("id"), false
		case k.parent == from.table && g.percent(50):
			to = g.use(k.child)
			return to, from.column("id"), to.column(k.column.name), true
		}
	}
}

func (g *tracker) equality(a, b expr) *node {
	sides := sample(g, 2, []expr{a, b})
	return sql("% = %", sides[0], sides[1])
}

// follow joins one more table, unless that makes too many rows.
func (g *tracker) follow(l *listing) {
	from := pick(g, l.subject, l.tables[len(l.tables)-1])
	to, near, far, many := g.neighbour(from)
	var key []*node
	if many {
		matches := max(2, to.table.rows/from.table.rows)
		if l.load*matches > 4*g.tickets.rows {
			return
		}
		key, l.load = to.key, l.load*matches
	}
	on := []*node{g.equality(near, far)}
	switch g.weighted(14, 3, 3) {
	case 1:
		on = append(on, optional(g.comparison(to.scope).node))
	case 2:
		on = append(on, optional(g.switched(to.scope).node))
	}
	operator := text(pick(g, "JOIN", "LEFT JOIN")).or(text("JOIN"))
	join := optional(sql(" % % ON %", operator, to.source, list(" AND ", on...)))
	l.clause = sql("%%", l.clause, join)
	l.add(to, key, join)
}

// restrict keeps the subjects in one user's projects.
func (g *tracker) restrict(l *listing) {
	project, creator := l.subject.column("id"), "owner"
	if l.subject.table == g.tickets {
		project, creator = l.subject.column("project"), "author"
	}
	user := g.argument(ints(0, g.persons.rows-1))
	var permitted *node
	switch g.weighted(4, 1, 5) {
	case 0:
		g.joinMembers(l, project, user, "JOIN")
		return
	case 1:
		permitted = sql("% IS NOT NULL", g.joinMembers(l, project, user, "LEFT JOIN").column("person"))
	default:
		permitted = g.membership(project, user)
	}
	branches := []*node{optional(permitted)}
	if g.percent(40) {
		branches = append(branches, optional(sql("% = %", l.subject.column(creator), user)))
	}
	if g.percent(25) {
		p := g.use(g.projects)
		public := sql("SELECT % FROM % WHERE % = 1", p.column("id"), p.source, p.column("public"))
		branches = append(branches, optional(sql("% IN (%)", project, public)))
	}
	if g.percent(10) { // an administrator
		branches = append(branches, optional(g.flag()))
	}
	l.links = append(l.links, optional(sql("(%)", list(" OR ", sample(g, len(branches), branches)...))))
}

// joinMembers joins a listing of one table to a user's memberships, which may come first in FROM.
func (g *tracker) joinMembers(l *listing, project expr, user *node, operator string) aliased {
	m := g.use(g.members)
	on, mine := g.equality(m.column("project"), project), sql("% = %", m.column("person"), user)
	inWhere := operator == "JOIN" && g.percent(50)
	if !inWhere {
		on = sql("% AND %", on, mine)
	}
	var join *node
	if operator == "JOIN" && g.percent(30) {
		join = optional(sql("% JOIN ", m.source))
		l.clause = sql("%%%", join, l.clause, sql(" ON %", on).of(join))
	} else {
		join = optional(sql(" % % ON %", operator, m.source, on))
		l.clause = sql("%%", l.clause, join)
	}
	if inWhere {
		l.links = append(l.links, mine.of(join))
	}
	key := m.key
	// With no declared type, both 3 and '3' can be there, and match one project.
	if g.members.primary != nil && !m.column("project").may(texts) {
		key = nil
	}
	l.add(m, key, join)
	return m
}

// membership returns an IN or an EXISTS that tests whether user is a member of project.
func (g *tracker) membership(project expr, user *node) *node {
	m, not := g.use(g.members), g.maybe(8, "NOT ")
	from, theirs := m.source, m.column("project")
	where := list(" AND ", sql("% = %", m.column("person"), user), g.maybe(20, m.alias+".role > 0"))
	if g.percent(20) {
		p := g.use(g.projects)
		from = sql("% JOIN % ON %", from, p.source, g.equality(p.column("id"), theirs))
		theirs = p.column("id")
	}
	if g.percent(60) {
		return sql("% %IN (SELECT % FROM % WHERE %)", project, not, theirs, from, where)
	}
	return sql("%EXISTS (SELECT 1 FROM % WHERE % AND %)", not, from, g.equality(theirs, project), where)
}

// related returns an IN or an EXISTS over any foreign key of from.
func (g *tracker) related(from aliased) *node {
	to, near, far, _ := g.neighbour(from)
	not, test := g.maybe(20, "NOT "), optional(pick(g, g.comparison(to.scope).node, g.chosen(to.scope), g.bounded(to.scope).node))
	if g.percent(55) {
		return sql("% %IN (SELECT % FROM %%)", near, not, far, to.source, clause(" WHERE ", "", test))
	}
	return sql("%EXISTS (SELECT 1 FROM % WHERE %)", not, to.source, list(" AND ", g.equality(near, far), test))
}

// matches returns a correlated count over any foreign key of from.
func (g *tracker) matches(from aliased) expr {
	to, near, far, many := g.neighbour(from)
	for tries := 0; !many && tries < 3; tries++ {
		to, near, far, many = g.neighbour(from)
	}
	where := []*node{g.equality(near, far)}
	if from.table == g.tickets && !many { // the ticket's siblings
		name := pick(g, "project", "author")
		to = g.use(pick(g, g.tickets, g.members))
		if to.table == g.members {
			name = "project"
		}
		where[0] = g.equality(from.column(name), to.column(name))
	}
	if g.percent(25) {
		where = append(where, optional(g.comparison(to.scope).node))
	}
	count := expr{traits: integers, domain: smallInts}
	return scalarOf(count, sql("SELECT count(*) FROM % WHERE %", to.source, list(" AND ", where...)))
}

// identified returns the tables of l that have an id.
func (g *tracker) identified(l *listing) []aliased {
	return slices.DeleteFunc(slices.Clone(l.tables), func(a aliased) bool { return a.table == g.members })
}
