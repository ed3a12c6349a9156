package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/logical"
)

// Nodes that keep no rows and read only stored tables can be written as one SELECT. See op.Select.

// These keep a statement well within SQLite's limits.
const mostSQLTables, mostSQLNodes = 24, 500

// sqlWriter writes one statement.
type sqlWriter struct {
	scope
	// mayFail allows the functions that can fail or read the clock, for a caller that has another way to the rows.
	mayFail bool

	stored        map[expr.ColumnID]operand
	computed      map[expr.ColumnID]*expr.Expr
	args          []*expr.Expr
	shared        []op.SharedValue
	tables, nodes int
	failed        bool
}

// clauses is the part of a SELECT that makes its rows.
type clauses struct {
	// from has each table after the words that join it. The first is never padded.
	from           []string
	where, groupBy []string
	// distinct means that the rows are those of a dedupe.
	distinct bool
}

const innerJoin = ", "

func (s scope) newSQLWriter(mayFail bool) *sqlWriter {
	return &sqlWriter{scope: s, mayFail: mayFail, stored: map[expr.ColumnID]operand{}, computed: map[expr.ColumnID]*expr.Expr{}}
}

func (w *sqlWriter) giveUp() string {
	w.failed = true
	return ""
}

// selectAll returns a statement for all the rows of n, or nil if there is none.
func selectAll(n node) *op.Select {
	w := n.common().newSQLWriter(false)
	c := w.clauses(n)
	return w.statement(n.common().columns, c, "", "")
}

// selectFirst returns one for the first rows of n in an order. It has no LIMIT yet.
func selectFirst(n node, order []logical.Key) *op.Select {
	w := n.common().newSQLWriter(true)
	c := w.clauses(n)
	var terms []string
	for i, k := range order {
		// An integer would mean a result column. A needless term can keep SQLite from an index.
		if e := w.defined(expr.NewColumn(k.Column)); !w.readsNoRow(e) && !w.Get(k.Column).Scan.KeyedBy(order[:i]) {
			terms = append(terms, w.key(k)+value.Term{Desc: k.Desc, NullsHigh: k.NullsHigh}.Direction())
		}
	}
	return w.statement(n.common().columns, c, "", listed(" ORDER BY ", terms, ", "))
}

// selectCounts returns one for the groups of n's rows by some keys. Each row has only those, and then the count.
func selectCounts(n node, keys []logical.Key) *op.Select {
	w := n.common().newSQLWriter(false)
	c, columns := w.clauses(n), slices.Clone(n.common().columns)
	counted := "count(*)"
	if identity := n.common().identity.keys(); c.distinct && len(identity) == 1 {
		c.distinct, counted = false, "count(DISTINCT "+w.key(identity[0])+")"
	}
	w.failed = w.failed || c.distinct
	for i, id := range columns {
		if !slices.Contains(logical.KeyColumns(keys), id) {
			columns[i] = unread
		}
	}
	for _, k := range keys {
		w.failed = w.failed || w.readsNoRow(w.defined(expr.NewColumn(k.Column)))
		c.groupBy = append(c.groupBy, w.key(k))
	}
	return w.statement(columns, c, counted, "")
}

func (w *sqlWriter) key(k logical.Key) string {
	return collated(w.operand(expr.NewColumn(k.Column)), operand{}, k.Collation)
}

// statement selects the columns of a layout, and one more if that is not "".
func (w *sqlWriter) statement(l layout, c clauses, more, tail string) *op.Select {
	s := source.Select{Positions: l.readPositions(), Width: len(l)}
	var columns []string
	for _, position := range s.Positions {
		column := expr.NewColumn(l[position])
		w.failed = w.failed || w.Plain(column) != column // its JSON subtype would be lost
		columns = append(columns, w.operand(column).sql)
	}
	if more != "" {
		columns, s.Positions, s.Width = append(columns, more), append(s.Positions, s.Width), s.Width+1
	}
	if w.failed || len(columns) == 0 || c.from == nil {
		return nil
	}
	s.SQL = map[bool]string{false: "SELECT ", true: "SELECT DISTINCT "}[c.distinct] + strings.Join(columns, ", ") + c.String() + tail
	return &op.Select{Select: s, Args: w.compileAll(nil, w.args), Shared: w.shared}
}

func (c clauses) String() string {
	return " FROM " + strings.TrimPrefix(strings.Join(c.from, ""), innerJoin) +
		listed(" WHERE ", c.where, " AND ") + listed(" GROUP BY ", c.groupBy, ", ")
}

// listed returns some words and a list, or "" if that is empty.
func listed(words string, items []string, separator string) string {
	if len(items) == 0 {
		return ""
	}
	return words + strings.Join(items, separator)
}

func (w *sqlWriter) clauses(n node) (c clauses) {
	if w.failed {
		return c
	}
	switch n := n.(type) {
	case *scan:
		return w.table(n)
	case *join:
		return w.join(n)
	case *sorter, *sortTies:
		return w.clauses(n.common().inputs[0])
	case *filter:
		c = w.clauses(n.inputs[0])
		c.where = append(c.where, w.all(n.predicates)...)
	case *exists:
		if c = w.clauses(n.inputs[0]); n.rel.Test == nil {
			w.giveUp()
		}
		c.where = append(c.where, w.test(n, n.test, true))
	case *dedupe:
		c = w.ungrouped(n.inputs[0])
		c.distinct = true
	case *apply:
		return w.scalar(n)
	case *values:
		w.failed = w.failed || n.size != single || len(n.literals[0]) > 0
	case *crossing:
		c = w.clauses(n.inputs[0])
		row := w.clauses(n.inputs[1])
		w.failed = w.failed || row.from != nil || row.where != nil
		w.computed[n.rel.Column] = n.rel.Test
	case *project:
		c = w.clauses(n.inputs[0])
		w.failed = w.failed || n.branch != nil
		for i := n.copied; i < len(n.values); i++ {
			w.computed[n.columns[i]] = n.values[i]
		}
	default:
		w.giveUp()
	}
	return c
}

// scalar writes the one row that holds an uncorrelated subquery, which is then joined to others. It needs no table of its own.
func (w *sqlWriter) scalar(n *apply) clauses {
	if unit := w.clauses(n.inputs[0]); unit.from != nil || unit.where != nil || len(n.reads) > 0 || n.input(1).size != single {
		w.giveUp()
	}
	if table, ok := n.inputs[1].(*scan); ok && table.lookup.Table.Derived && table.predicates == nil {
		column := slices.Index(table.columns, n.value)
		w.shared = append(w.shared, op.SharedValue{Scan: table.leafScan(nil), Column: column, Arg: len(w.args)})
		w.stored[n.column] = w.bind(expr.NewConst(value.Value{}))
		return clauses{}
	}
	c := w.ungrouped(n.inputs[1])
	w.failed = w.failed || c.from == nil
	w.stored[n.column] = operand{sql: "(SELECT +" + w.operand(expr.NewColumn(n.value)).sql + c.String() + ")"}
	delete(w.computed, n.column) // which the subquery's own value may be too
	return clauses{}
}

func (w *sqlWriter) ungrouped(n node) clauses {
	c := w.clauses(n)
	w.failed = w.failed || c.distinct
	return c
}

func (w *sqlWriter) table(n *scan) clauses {
	t := n.lookup.Table
	w.tables++
	w.failed = w.failed || t.InMemory || t.Virtual != nil || w.tables > mostSQLTables
	alias := fmt.Sprint("t", w.tables)
	for _, position := range n.columns.readPositions() {
		column := t.Columns[position]
		own := operand{alias + "." + schema.Quote(column.Name), column.Affinity, column.Collation, true}
		if column.CustomCollation != "" {
			own.sql = "(" + own.sql + " COLLATE BINARY)"
		}
		w.stored[n.columns[position]] = own
	}
	return clauses{from: []string{innerJoin + "main." + schema.Quote(t.Name) + " " + alias}, where: w.all(n.predicates)}
}

func (w *sqlWriter) condition(c *logical.Condition) []string {
	var all []*expr.Expr
	for i, k := range c.Keys[0] {
		all = append(all, &expr.Expr{Op: expr.Eq, Collation: k.Collation, Args: logical.KeyExprs([]logical.Key{k, c.Keys[1][i]})})
	}
	return w.all(append(all, c.Residual...))
}

func (w *sqlWriter) join(n *join) clauses {
	first := 0
	if n.preserved[1] {
		first = 1
	}
	c, other := w.ungrouped(n.inputs[first]), w.ungrouped(n.inputs[1-first])
	on := append(other.where, w.condition(&n.condition)...)
	switch {
	case !n.preserved[first]:
		return clauses{from: append(c.from, other.from...), where: append(c.where, on...)}
	case n.full() || len(other.from) != 1 || c.from == nil:
		w.giveUp()
		return c
	}
	for _, id := range n.input(1 - first).columns { // which would not be NULL in a padded row
		delete(w.computed, id)
	}
	c.from = append(c.from, " LEFT JOIN "+strings.TrimPrefix(other.from[0], innerJoin)+listed(" ON ", on, " AND "))
	return c
}

// test writes that of an exists. positive means that no NOT is above it, so that NULL is as good as false.
func (w *sqlWriter) test(n *exists, t *test, positive bool) string {
	switch t.op {
	case op.TestPlain:
		return w.operand(t.plain).sql
	case op.TestChild:
		return w.child(n, t.child, positive)
	case op.TestNot:
		return "(NOT " + w.test(n, t.args[0], false) + ")"
	}
	var parts []string
	for _, arg := range t.args {
		parts = append(parts, w.test(n, arg, positive))
	}
	return "(" + strings.Join(parts, sqlOperators[map[op.TestOp]expr.Op{op.TestAnd: expr.And, op.TestOr: expr.Or}[t.op]]) + ")"
}

// child writes an IN if the child has few rows, from which SQLite can then start, or if no index finds them for a parent.
func (w *sqlWriter) child(n *exists, i int, positive bool) string {
	c, condition := w.ungrouped(n.inputs[1+i]), n.condition(i)
	w.failed = w.failed || c.from == nil
	seeks := answers(n.inputs[1+i], access{match: condition.Keys[1]}) == seeking && condition.Keyed()
	few := n.child(i).size <= ranged || n.child(i).size < n.input(0).size
	if len(condition.Keys[0]) == 1 && len(condition.Residual) == 0 && (!seeks || positive && few) {
		key, own := condition.Keys[0][0], expr.NewColumn(condition.Keys[1][0].Column)
		e := &expr.Expr{Op: expr.Eq, Args: []*expr.Expr{expr.NewColumn(key.Column), own}}
		x, y := w.operand(e.Args[0]), w.operand(own).withoutAffinity(true)
		// An IN stores its values by the left side's affinity, which for a REAL would round them.
		if w.comparesAs(e, x, y) && x.affinity != value.RealAffinity {
			text := "(" + collated(x, y, key.Collation) + " IN (SELECT " + y.sql + c.String() + "))"
			if positive {
				return text
			}
			return "coalesce(" + text + ", 0)"
		}
	}
	w.failed = w.failed || !seeks
	c.where = append(c.where, w.condition(condition)...)
	return "EXISTS (SELECT 1" + c.String() + ")"
}
