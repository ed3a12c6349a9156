package dialect

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

func setWord(n *pg.SelectStmt) string {
	return strings.TrimPrefix(n.Op.String(), "SETOP_") + map[bool]string{true: " ALL"}[n.All]
}

func (t *translator) setOperation(n *pg.SelectStmt, s *scope) *selection {
	word, at := setWord(n), queryLocation(n.Rarg)
	if n.All && n.Op != pg.SetOperation_SETOP_UNION {
		return t.withRepeats(word, t.query(n.Larg, s), t.query(n.Rarg, s), at)
	}
	// A chain of one operation is one compound, so that its length adds no depth.
	rights := []*pg.SelectStmt{n.Rarg}
	left := n.Larg
	for left.Larg != nil && setWord(left) == word && left.WithClause == nil && left.SortClause == nil && left.LimitCount == nil &&
		left.LimitOffset == nil && left.LockingClause == nil {
		rights, left = append(rights, left.Rarg), left.Larg
	}
	arms := []*selection{t.query(left, s)}
	for _, right := range slices.Backward(rights) {
		arms = append(arms, t.query(right, s))
	}
	return t.compound(word, arms, at)
}

// withRepeats translates INTERSECT ALL and EXCEPT ALL, which SQLite lacks. It numbers the copies of each row, so that they are distinct.
func (t *translator) withRepeats(word string, left, right *selection, at int32) *selection {
	arms := []*selection{left, right}
	t.align(word, arms, at)
	for i, arm := range arms {
		arm = t.wrap(arm)
		var keys []string
		for _, c := range arm.columns {
			keys = append(keys, collated(c.expr))
		}
		number := &expr{sql: "row_number() OVER (" + clause("PARTITION BY ", keys...) + ")", typ: int8Type}
		arm.columns, arms[i] = append(arm.columns, output{"copy", number}), arm
	}
	q := t.compound(strings.TrimSuffix(word, " ALL"), arms, at)
	q.columns = q.columns[:len(left.columns)]
	return q
}

// compound joins queries by a set operation.
func (t *translator) compound(word string, arms []*selection, at int32) *selection {
	like := t.align(word, arms, at)
	sql, names := t.armsSQL(word, arms)
	return t.selectAll(t.tableOver("("+sql+")", like, names, "rows", placement{scope: &scope{level: new(level)}}), like)
}

// align casts the columns of some queries to common types, and returns a query that describes the columns of them all.
func (t *translator) align(word string, arms []*selection, at int32) *selection {
	like := &selection{at: arms[0].at}
	for _, arm := range arms {
		if len(arm.columns) != len(arms[0].columns) {
			t.fail(arm.at, "each %s query must have the same number of columns", word)
		}
	}
	for i, first := range arms[0].columns {
		cells := make([]*expr, len(arms))
		for j, arm := range arms {
			cells[j] = arm.columns[i].expr
		}
		cells = t.unify(cells, word)
		all := derived("", cells[0].typ, cells...)
		all.notNull = !slices.ContainsFunc(cells, func(e *expr) bool { return !e.notNull })
		if word != "UNION ALL" && word != "VALUES" {
			t.checkDistinct(all)
		}
		for j, arm := range arms {
			arm.columns[i].expr = cells[j]
		}
		like.columns = append(like.columns, output{first.name, all})
	}
	if like.columns == nil {
		t.refuse(at, "%s with no columns", word)
	}
	return like
}

func (t *translator) armsSQL(word string, arms []*selection) (sql string, names []string) {
	texts := make([]string, len(arms))
	for i, arm := range slices.Backward(arms) {
		if !arm.bare() {
			arm = t.wrap(arm)
		}
		texts[i], names = t.body(arm, false)
	}
	return strings.Join(texts, " "+word+" "), names
}

func (t *translator) values(lists []*pg.Node, s *scope) *selection {
	defer s.level.enter("VALUES")()
	rows := make([]*selection, len(lists))
	for i, list := range lists {
		rows[i] = &selection{at: location(list.GetList().Items[0])}
		for j, e := range t.exprs(list.GetList().Items, s) {
			rows[i].columns = append(rows[i].columns, output{"column" + strconv.Itoa(j+1), e})
		}
	}
	like := t.align("VALUES", rows, rows[0].at)
	if len(rows) == 1 {
		rows[0].single, rows[0].certain = true, true
		return rows[0]
	}
	if slices.ContainsFunc(rows[0].columns, func(c output) bool { return !c.constant && c.param == nil }) {
		return t.compound("UNION ALL", rows, like.at) // SQLite would name a column after a column in the first row
	}
	var texts, names []string
	for _, row := range rows {
		var cells []string
		for _, c := range row.columns {
			cells = append(cells, collated(c.expr))
		}
		texts = append(texts, "("+strings.Join(cells, ", ")+")")
	}
	for _, c := range like.columns {
		names = append(names, c.name)
	}
	table := "(VALUES " + strings.Join(texts, ", ") + ")"
	return t.selectAll(t.tableOver(table, like, names, "rows", placement{scope: &scope{level: new(level)}}), like)
}
