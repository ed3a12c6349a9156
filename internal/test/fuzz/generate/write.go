package generate

import (
	"slices"
	"strconv"
	"strings"
)

func (g *generator) transaction() *node {
	var statements []*node
	for range []int{1, g.between(2, 4), g.between(5, 12)}[g.weighted(12, 7, 1)] {
		statements = append(statements, optional(g.statement()))
	}
	switch at := g.IntN(len(statements) + 1); g.weighted(186, 10, 3, 1) {
	case 1:
		ending := pick(g, "ROLLBACK TO s;", "ROLLBACK TO s; RELEASE s;", "RELEASE s;")
		statements = slices.Insert(statements, at, optional(sql("SAVEPOINT s; % % %", g.statement(), optional(g.statement()), ending)))
	case 2:
		t := pick(g, g.tables...)
		verb := text(pick(g, "INSERT", "INSERT OR FAIL", "INSERT OR ROLLBACK"))
		statements = slices.Insert(statements, at, optional(g.insert(t, verb, 4, nothing)))
	case 3:
		t := pick(g, g.tables...)
		change := g.createIndex(t)
		if g.percent(50) {
			change = sql("DROP INDEX IF EXISTS %;", pick(g, t.indexes...))
		}
		statements = slices.Insert(statements, at, optional(change))
	}
	return list("\n", statements...)
}

func (g *generator) statement() *node {
	if len(g.chosenFamilies) > 0 && g.percent(50) {
		return g.family(pick(g, g.chosenFamilies...)).write()
	}
	t := pick(g, g.tables...)
	if g.tables[0].rows == bigTable && g.percent(40) {
		t = g.tables[0]
	}
	return g.change(t)
}

// change keeps every column within its domain, on which its traits rest.
// Deletes take a share of the rows, so a table's size stays near where it began.
func (g *generator) change(t *table) *node {
	rows := g.weighted(0, 6, 2, 1)
	if t.rows > smallTable && g.percent(t.rows/16) {
		rows = 20
	}
	switch choice := g.weighted(18, 12, 6, 36, 26, 1); {
	case choice == 0 || choice == 2 && t.primary == nil:
		return g.insert(t, text("INSERT OR IGNORE").or(text("INSERT")), rows, nothing)
	case choice == 1:
		return g.insert(t, t.replace(), rows, nothing)
	case choice == 2:
		c := pick(g, t.stored[1:]...)
		upsert := sql(" ON CONFLICT (%) DO UPDATE SET % = excluded.%", strings.Join(t.primary, ", "), c.name, c.name)
		return g.insert(t, text("INSERT"), rows, optional(upsert))
	case choice == 3:
		return g.update(t)
	case choice == 4:
		// A table with no key never refuses a row, so it needs more deletes.
		if t.primary == nil && t.rows == smallTable && g.percent(40) {
			return sql("DELETE FROM % WHERE rowid IN (SELECT rowid FROM % ORDER BY rowid DESC LIMIT -1 OFFSET 7);", t.name, t.name)
		}
		return sql("DELETE FROM % WHERE %;", t.name, g.target(t))
	}
	return list(" ", optional(sql("DELETE FROM %;", t.name)),
		optional(g.insert(t, t.replace(), g.between(1, min(t.rows, 60)), nothing)))
}

func (t *table) replace() *node {
	if t.triggered {
		return text("INSERT OR IGNORE")
	}
	return text("REPLACE")
}

func (g *generator) insert(t *table, verb *node, count int, suffix *node) *node {
	rows := repeat(g, count, count, func() *node {
		var values []*node
		for _, c := range t.stored {
			values = append(values, text(g.stored(t, c)).of(c.node))
		}
		return optional(sql("(%)", list(", ", values...)))
	})
	return sql("% INTO % VALUES %%;", verb, t.name, list(", ", rows...), suffix)
}

// bulk inserts the missing rows of a range of ids, in a statement that stays short in a shrunk case.
func (g *generator) bulk(t *table, first, count int) *node {
	values := []*node{text("i")}
	for _, c := range t.stored[1:] {
		scattered := "(i * i * " + g.number(1, 50) + " + i) % 1009 % "
		v := sql("nullif(%%, %)", scattered, strconv.Itoa(len(c.domain)), g.number(0, len(c.domain)-1))
		if c.traits != integers || len(c.domain) < 8 {
			cases := scattered + "9"
			for i := range 8 {
				cases += " WHEN " + strconv.Itoa(i) + " THEN " + pick(g, c.domain...).String()
			}
			v = sql("CASE % END", cases)
		}
		values = append(values, v.or(text("NULL")).of(c.node))
	}
	// Shrinking keeps only a choice that is shorter, hence the parentheses around the full count.
	var fewer []*node
	for _, n := range []int{2, 5, 17, 34, 65, 130, 260, 380} {
		if n < count {
			fewer = append(fewer, text(strconv.Itoa(n)))
		}
	}
	return optional(sql("INSERT OR IGNORE INTO % WITH n(i) AS (SELECT % UNION ALL SELECT i + 1 FROM n LIMIT %) SELECT % FROM n;",
		t.name, strconv.Itoa(first), sql("(%)", strconv.Itoa(count)).or(fewer...), list(", ", values...)))
}

// stored returns a literal that c accepts.
func (g *generator) stored(t *table, c column) string {
	if !slices.Contains(t.primary, c.name) && g.percent(14) {
		return "NULL"
	}
	return pick(g, c.domain...).String()
}

func (g *generator) update(t *table) *node {
	columns := t.stored[1:]
	if g.percent(25) {
		columns = t.stored
	}
	var assignments []*node
	for _, c := range sample(g, g.weighted(0, 6, 3, 1), columns) {
		to := g.stored(t, c)
		if c.traits == integers && g.percent(35) {
			to = "(" + c.name + " + " + g.number(1, 3) + ") % " + strconv.Itoa(len(c.domain))
		} else if g.percent(3) {
			to = c.name
		}
		assignments = append(assignments, optional(sql("% = %", c.name, to)))
	}
	where := optional(sql(" WHERE %", g.target(t)))
	if g.percent(4) {
		where = nothing
	}
	resolutions := []string{" OR IGNORE", " OR REPLACE"}
	if t.triggered {
		resolutions = resolutions[:1]
	}
	return sql("UPDATE% % SET %%;", g.maybe(85, resolutions...), t.name, list(", ", assignments...), where)
}

// target returns a condition that a few rows meet.
func (g *generator) target(t *table) *node {
	c, id := pick(g, t.stored[1:]...), pick(g, t.stored[0].domain...)
	switch choice := g.weighted(3, 3, 3, 2); {
	case choice == 0:
		return sql("id = %", id.String())
	case choice == 1 && t.rows == smallTable:
		return sql("% IS %", c.name, g.stored(t, c))
	case choice == 2:
		// The rows at either end of an order are those that a LIMIT or a max holds.
		return sql("id IN (SELECT id FROM % ORDER BY %%, id LIMIT %)",
			t.name, pick(g, t.stored...).name, pick(g, "", " DESC"), g.number(1, 2+t.rows/40))
	}
	return sql("id BETWEEN % AND %", id.String(), strconv.Itoa(int(id.Int())+g.between(1, 2+t.rows/25)))
}
