package pgfuzz

import (
	"fmt"
	"strings"
)

// transaction returns a few writes, and the tables that they may change.
func (g *generator) transaction() (sql string, writes tableSet) {
	var statements []string
	t := pick(g, g.tables)
	for more := true; more; more = g.OneIn(2) {
		if g.OneIn(3) {
			t = pick(g, g.tables)
		}
		writes |= t.reads
		statement := g.write(t)
		if g.OneIn(40) {
			statement = "SAVEPOINT s; " + statement + "; ROLLBACK TO s"
		}
		statements = append(statements, statement)
	}
	return strings.Join(statements, ";\n"), writes
}

// firstRows fills the tables before the node copies them.
func (g *generator) firstRows() string {
	var statements []string
	for _, t := range g.tables {
		statements = append(statements, g.insert(t, g.Between(3, 10)))
	}
	return strings.Join(statements, ";\n")
}

func (g *generator) write(t *table) string {
	id := t.columns[0]
	where := "id = " + g.cell(id)
	if g.OneIn(3) {
		where = g.Pick("grp = 1", "grp >= 2", "id >= "+g.cell(id))
	}
	switch n := g.IntN(200); {
	case n == 0 && !t.partitioned: // which would be copied again
		return "TRUNCATE " + t.name + "; " + g.insert(t, 4)
	case n < 25:
		return fmt.Sprintf("DELETE FROM %s WHERE %s", t.name, where)
	case n < 40:
		const changeKey = "UPDATE %s SET id = %s WHERE id = %s AND NOT EXISTS (SELECT FROM %[1]s WHERE id = %[2]s)"
		return fmt.Sprintf(changeKey, t.name, g.cell(id), g.cell(id))
	case n < 100:
		return g.insert(t, g.Between(1, 3))
	}
	var assignments []string
	for _, i := range g.Perm(len(t.columns) - t.keys)[:g.Between(2, 4)] {
		if c := t.columns[t.keys+i]; !c.generated {
			assignments = append(assignments, c.name+" = "+g.cell(c))
		}
	}
	return fmt.Sprintf("UPDATE %s SET %s WHERE %s", t.name, strings.Join(assignments, ", "), where)
}

func (g *generator) insert(t *table, count int) string {
	rows := make([]string, count)
	for i := range rows {
		var cells []string
		for _, c := range t.columns {
			cells = append(cells, g.cell(c))
		}
		rows[i] = "(" + strings.Join(cells, ", ") + ")"
	}
	return fmt.Sprintf("INSERT INTO %s VALUES %s ON CONFLICT DO NOTHING", t.name, strings.Join(rows, ", "))
}

func (g *generator) cell(c column) string {
	switch {
	case c.generated:
		return "DEFAULT"
	case !c.notNull && g.OneIn(6):
		return "NULL"
	case c.fixed: // only an explicit cast cuts a string that is too long
		return quote(g.valueLike(c.expr)) + "::" + c.declared
	}
	return quote(g.valueLike(c.expr))
}
