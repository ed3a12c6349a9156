package infer

import (
	"reflect"
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/typeset"
)

// cte is a common table expression, in a list that leads to those of the enclosing queries.
type cte struct {
	*ast.CTE
	next *cte
	// visible is the list that its own body sees.
	visible *cte

	// While its body is read, rows is what its recursive steps read, and reader is the last source that did.
	open   bool
	rows   []output
	reader *source
}

// with puts the CTEs of a clause, which may be nil, before a list. Each may name all the others.
func (*walker) with(clause *ast.With, list *cte) *cte {
	if clause == nil {
		return list
	}
	outer := list
	for _, definition := range clause.CTEs {
		list = &cte{CTE: definition, next: list}
	}
	for c := list; c != outer; c = c.next {
		c.visible = list
	}
	return list
}

func (c *cte) find(name *ast.QualifiedName) *cte {
	for ; c != nil && name.Schema == nil; c = c.next {
		if sameName(c.Name.Name, name.Name.Name) {
			return c
		}
	}
	return nil
}

// cteSource reads a CTE. As in SQLite, its body is read again for each use, and sees the columns around that place.
func (w *walker) cteSource(c *cte, outer *scope) (src *source, optional bool) {
	if c.open {
		c.reader = newSource(c.Name.Name, c.rows)
		return c.reader, true
	}
	c.open, c.rows = true, nil
	defer func() { c.open = false }()
	var rows relation
	if first := c.firstStep(); first > 0 {
		rows = w.recursion(c, first, outer)
	} else {
		rows = w.query(c.Select, outer, c.visible)
	}
	return newSource(c.Name.Name, w.renamed(asTable(rows.columns), c.Columns)), !rows.certain
}

// renamed gives columns the names in a list, unless that is empty.
func (w *walker) renamed(columns []output, names []*ast.Ident) []output {
	if names != nil && len(names) != len(columns) {
		w.fail(errNotUnderstood)
		return columns
	}
	for i, name := range names {
		columns[i].name = name.Name
	}
	return columns
}

// firstStep returns the position of the first arm that reads the CTE itself, or -1.
func (c *cte) firstStep() int {
	isItself := func(ref *ast.TableRef) bool { return ref.Name != nil && c.visible.find(ref.Name) == c }
	return slices.IndexFunc(c.Select.Cores, func(core ast.SelectCore) bool {
		q, _ := core.(*ast.SelectQuery)
		return q != nil && slices.ContainsFunc(q.From, isItself)
	})
}

// roundsToWiden is when a column that still grows gives up its bounds, strings and shapes. It can then gain only a few more kinds.
const roundsToWiden = 3

// recursion finds the least sets that hold a recursive CTE's first rows, and that its steps stay within.
func (w *walker) recursion(c *cte, first int, outer *scope) relation {
	stmt := c.Select
	ctes := w.with(stmt.With, c.visible)
	rows := w.query(&ast.SelectStmt{Cores: stmt.Cores[:first], Ops: stmt.Ops[:first-1]}, outer, ctes)
	rows.columns = w.renamed(asTable(rows.columns), c.Columns)
	// A column to which a step only adds a constant, such as a depth, is bounded by the number of rows.
	steps := make([]typeset.Range, len(rows.columns))
	for round := 0; w.err == nil; round++ {
		c.rows = counted(rows.columns, steps)
		for _, core := range stmt.Cores[first:] {
			next := w.core(core, outer, ctes)
			for i, x := range next.columns[:min(len(next.columns), len(steps))] {
				if x.counts == c.reader.columns[i] && x.step != 0 && x.Only(typeset.Integer|typeset.Null) {
					steps[i] = steps[i].Hull(typeset.Range{Min: x.step, Max: x.step})
					next.columns[i].Set = x.Keeping(typeset.Null)
				} else if x.counts == c.reader.columns[i] && x.step == 0 {
					next.columns[i].Set = x.Keeping(typeset.Null)
				}
			}
			rows = w.combine("UNION", rows, relation{columns: asTable(next.columns)})
		}
		if !widen(rows.columns, counted(rows.columns, steps), c.rows, round) {
			break
		}
	}
	if last, _ := stmt.Cores[len(stmt.Cores)-1].(*ast.SelectQuery); last != nil && last.Limit != nil {
		w.limit(last.Limit, ctes)
	}
	return relation{columns: c.rows}
}

// counted returns columns after any number of some steps.
func counted(columns []output, steps []typeset.Range) []output {
	columns = slices.Clone(columns)
	for i, step := range steps {
		if c := &columns[i]; step != (typeset.Range{}) && c.Has(typeset.Integer) {
			c.Set = typeset.Union(c.Set, integerResult(c.Integers.Plus(step.Times(rowCounts))))
		}
	}
	return columns
}

// widen reports whether any column has grown in a round, and hastens those that have.
func widen(columns, after, before []output, round int) (grown bool) {
	for i := range columns {
		c := &columns[i]
		if reflect.DeepEqual(typeset.Union(after[i].Set), typeset.Union(before[i].Set)) {
			continue
		}
		grown = true
		if round >= roundsToWiden {
			c.Set = typeset.Union(c.Set, typeset.Unknown.Keeping(c.Kinds))
		}
	}
	return grown
}
