package logical

import (
	"fmt"
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// Query is a bound SELECT.
type Query struct {
	Root  *Output
	Scope Scope
	// Gap, if set, is a part of the outermost SELECT that has no rule. The tree then serves only to make a Watcher.
	Gap *sqlexpr.Unsupported
	// Switches starts with those that Bind was given.
	Switches []Switch
}

// Schema finds what a name in FROM stands for.
type Schema interface {
	// Lookup returns a table, or else a view. It fails with sqlexpr.Unsupported for anything else.
	Lookup(name string) (*schema.Table, *View, error)
	Statistics
	schema.Library
}

// Statistics says what the tables hold just now.
type Statistics interface {
	// HoldsText reports whether a column that starts an index may hold any text.
	HoldsText(column Untyped) bool
	// CountRows returns about how many rows a table has.
	CountRows(t *schema.Table) float64
}

// Options adjust Bind.
type Options struct {
	// Params is how many parameters the query has.
	Params int
	// Refused is for the forms that have a rule only in some plans. If the planner has given up on one, bind again with
	// it here, and each SELECT that has such a form becomes a Piece.
	Refused []sqlexpr.Unsupported
	// Switches gives the outcomes that are known.
	Switches []Switch
}

// View is a view's definition and its text.
type View struct {
	*ast.CreateViewStmt
	SQL string
}

// Bind binds a SELECT that SQLite has accepted. It fails with sqlexpr.Unsupported if it cannot make out some part,
// and with the first error of interrupted.
func Bind(sql string, stmt *ast.SelectStmt, tables Schema, interrupted func() error, opts Options) (*Query, error) {
	b := &binder{
		Columns: &Columns{Statistics: tables, Params: opts.Params}, sql: sql, schema: tables, interrupted: interrupted,
		refused: opts.Refused, switches: new(slices.Clone(opts.Switches)), budget: maxNodes,
	}
	r := b.selectStmt(stmt, nil, nil)
	if b.err != nil {
		return nil, b.err
	}
	root := &Output{r.rel, r.exprs(), r.order}
	if b.unnests {
		b.guardElements(root)
	}
	q := &Query{Root: root, Scope: Scope{Columns: b.Columns, interrupted: interrupted}, Switches: *b.switches}
	if len(b.gaps) > 0 {
		q.Gap = &b.gaps[0].Unsupported
	}
	return q, nil
}

// maxNodes bounds the work of binding, since views, CTEs and aliases that each use the last twice grow exponentially.
const maxNodes = 200_000

// binder records its first error and goes on with placeholders, so that only Bind has to check.
type binder struct {
	*Columns
	sql         string // of the query or the view being bound
	schema      Schema
	interrupted func() error
	refused     []sqlexpr.Unsupported
	switches    *[]Switch
	budget      int
	subqueries  int
	unnests     bool // it has bound one
	err         error
	// gaps lists what has no rule, in the SELECTs that are being bound.
	gaps []gap
}

func (b *binder) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *binder) unsupported(format string, args ...any) {
	b.fail(sqlexpr.Unsupported{What: fmt.Sprintf(format, args...)})
}

// advise is unsupported, with what the user can do about it.
func (b *binder) advise(hint, format string, args ...any) {
	b.fail(sqlexpr.Unsupported{What: fmt.Sprintf(format, args...), Hint: hint})
}

// succeeded reports whether all that it was given has a rule.
func (b *binder) succeeded() bool { return b.err == nil && len(b.gaps) == 0 }

// attempt returns names over sources whose errors are their own.
func (b *binder) attempt(sources ...*source) *names {
	own := &binder{Columns: b.Columns, sql: b.sql, schema: b.schema, interrupted: b.interrupted, switches: new([]Switch), budget: b.budget}
	return &names{binder: own, sources: sources}
}

func (b *binder) spend(nodes int) {
	b.budget -= nodes
	if b.budget < 0 {
		b.unsupported("a query of this size")
	}
}

// relation is a bound SELECT: rows, what to show of them, and their order.
type relation struct {
	rel     Rel
	columns []output
	order   []Key // also settles ties in whatever reads the rows
	// ordersJoins means that a join of the rows has their order too. SQLite usually makes a recursive CTE the outer loop.
	ordersJoins bool
}

// output is a column that can be named.
type output struct {
	sqlexpr.Operand
	name string
	// unusable, if set, says why a query that reads the column has no rule.
	unusable string
	// mixture is set for a column of a compound SELECT.
	mixture *mixture
}

func (r *relation) exprs() []*expr.Expr {
	exprs := make([]*expr.Expr, len(r.columns))
	for i, c := range r.columns {
		exprs[i] = c.Expr
	}
	return exprs
}

var null = sqlexpr.Operand{Expr: expr.NewConst(value.Value{})}

// failed stands for a relation after an error.
func failed() *relation { return &relation{rel: Unit(), columns: []output{{Operand: null}}} }

// use returns a column's operand.
func (b *binder) use(c output) sqlexpr.Operand {
	if c.unusable != "" {
		b.unsupported("%s", c.unusable)
	}
	return c.Operand
}

// with is the CTEs in scope.
type with struct {
	outer *with
	ctes  []*ast.CTE
	// loops has those that are recursive, while their own arms are bound.
	loops map[*ast.CTE]*loop
}

// nested returns the scope inside a statement whose WITH clause may be nil.
func (w *with) nested(clause *ast.With) *with {
	if clause == nil {
		return w
	}
	return &with{outer: w, ctes: clause.CTEs, loops: map[*ast.CTE]*loop{}}
}

func (b *binder) selectStmt(stmt *ast.SelectStmt, outer *names, ctes *with) *relation {
	b.fail(b.interrupted())
	b.spend(100)
	if b.err != nil {
		return failed()
	}
	ctes = ctes.nested(stmt.With)
	var r *relation
	last, _ := stmt.Cores[len(stmt.Cores)-1].(*ast.SelectQuery)
	if len(stmt.Cores) > 1 {
		r = b.compound(stmt, outer, ctes)
	} else if last != nil {
		r, _ = b.selectCore(last, last.OrderBy, outer, ctes)
	} else {
		r = b.values(stmt.Cores[0].(*ast.ValuesClause), outer, ctes)
	}
	if last != nil && last.Limit != nil {
		constants := &names{binder: b, ctes: ctes}
		limit := &Limit{Input: r.rel, Order: r.order}
		limit.Count, limit.Offset = constants.optional(last.Limit.Count), constants.optional(last.Limit.Offset)
		b.Visit([]*expr.Expr{limit.Count, limit.Offset}, func(expr.ColumnID) bool {
			b.gap("pass the number as a parameter", "a subquery in LIMIT or OFFSET")
			return false
		})
		if recursion := streamedRecursion(limit); recursion != nil && recursion.MayRepeat && recursion.Control == nil {
			b.gap("end it by a WHERE", "the recursive CTE "+recursion.Name+", which only a LIMIT outside it ends")
		}
		r.rel = limit
	}
	return r
}

func (b *binder) values(clause *ast.ValuesClause, outer *names, ctes *with) *relation {
	s := &names{binder: b, outer: outer, ctes: ctes}
	arms := make([]*relation, len(clause.Rows))
	rel, start := &Values{}, b.next()
	for i, row := range clause.Rows {
		arms[i] = new(relation)
		for j, e := range row {
			arms[i].columns = append(arms[i].columns, output{Operand: s.bind(e), name: fmt.Sprintf("column%d", j+1)})
		}
		rel.Rows = append(rel.Rows, b.plainAll(arms[i].exprs()))
	}
	if b.next() != start {
		b.gap("", "a subquery or an aggregate in VALUES")
	}
	r := &relation{rel: rel}
	rel.Columns, r.columns = b.merge(arms, rel.Rows)
	rel.Number = b.Add(Column{Name: "row"})
	return r
}

func (b *binder) plainAll(exprs []*expr.Expr) []*expr.Expr {
	for i, e := range exprs {
		exprs[i] = b.Plain(e)
	}
	return exprs
}

// compute returns input with a column for each expression, and those columns.
// An expression that is one of the input's own columns needs no new one.
func (b *binder) compute(input Rel, exprs []*expr.Expr) (Rel, []expr.ColumnID) {
	own, rel, ids := Produces(input), &Compute{Input: input}, make([]expr.ColumnID, len(exprs))
	for i, e := range exprs {
		if e.Op == expr.Column && own.Has(e.Column) {
			ids[i] = e.Column
			continue
		}
		ids[i] = b.Add(Column{Name: b.Format(e), json: b.Plain(e) != e, element: b.elementCopy(e)})
		rel.Columns, rel.Exprs = append(rel.Columns, ids[i]), append(rel.Exprs, e)
	}
	if len(rel.Columns) == 0 {
		return input, ids
	}
	return rel, ids
}
