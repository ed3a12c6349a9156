package logical

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// maxName keeps a call that holds whole subqueries from swamping a plan.
const maxName = 48

// Library implements sqlexpr.Scope.
func (s *names) Library() schema.Library { return s.schema }

// Aggregate implements sqlexpr.Scope.
func (s *names) Aggregate(e *ast.FuncCall) (sqlexpr.Operand, error) {
	uses, derivedUsed := s.uses, s.derivedUsed
	call := &Call{Name: value.Fold(e.Name.Name), Distinct: e.Distinct, Filter: s.optional(e.Filter)}
	if call.Added = s.schema.Function(call.Name, len(e.Args)); call.Added != nil {
		call.Name = sqlexpr.AddedName(call.Added)
	}
	var args []sqlexpr.Operand
	for _, arg := range e.Args {
		args = append(args, s.bind(arg))
		call.Args, call.Collation = append(call.Args, args[len(args)-1].Expr), args[0].Collation
	}
	isJSON := strings.HasPrefix(call.Name, "json")
	if isJSON && (e.Over != nil || strings.HasPrefix(call.Name, "jsonb")) {
		s.gap("", call.Name+"() used in this way")
	}
	if call.Name == "min" || call.Name == "max" {
		for _, arg := range call.Args { // SQLite keeps the subtype of some winners and not of others
			if expr.BuildsJSON(arg) {
				s.gap("", call.Name+"() of JSON")
			}
		}
		call.Args = s.plainAll(call.Args)
	}
	column := Column{Name: ast.String(e), json: isJSON}
	if len(column.Name) > maxName {
		column.Name = call.Name + "(…)"
	}
	if call.Name == "count" {
		column.Stored, column.NotNull = value.IntegerAffinity, true
	}

	if e.Over != nil {
		call.Column = s.Add(column)
		s.window(call, e.Over)
		return sqlexpr.Derive(expr.NewColumn(call.Column), args...), s.err
	}
	call.Order = s.keys(s.terms(e.OrderBy))
	s.derivedUsed = derivedUsed
	if s.uses == uses {
		s.checkOwn(call)
	}
	return sqlexpr.Derive(expr.NewColumn(s.addAggregate(call, column)), args...), s.err
}

// addAggregate returns the column of a call, which it shares with any that is the same.
func (s *names) addAggregate(call *Call, column Column) expr.ColumnID {
	args := slices.DeleteFunc(call.Reads(), func(e *expr.Expr) bool { return e == nil })
	text := s.Format(&expr.Expr{Op: expr.Call, Name: call.Name, Args: args})
	alike := s.aggregatesByText[text]
	if i := slices.IndexFunc(alike, call.same); i >= 0 {
		return alike[i].Column
	}
	if s.aggregatesByText == nil {
		s.aggregatesByText = map[string][]*Call{}
	}
	call.Column = s.Add(column)
	s.aggregates = append(s.aggregates, call)
	s.aggregatesByText[text] = append(slices.Clip(alike), call)
	return call.Column
}

func (s *names) terms(orderBy []*ast.OrderingTerm) (terms []term) {
	for _, t := range orderBy {
		terms = append(terms, newTerm(t, s.bind(t.Expr)))
	}
	return terms
}

// checkOwn refuses an aggregate that names no column of its own SELECT but reads one of an enclosing query: SQL makes it theirs.
func (s *names) checkOwn(call *Call) {
	s.Visit(call.Reads(), func(id expr.ColumnID) bool {
		if id < s.start {
			s.advise("move it out of the subquery", "an aggregate over the columns of an enclosing query")
		}
		return id >= s.start
	})
}

func (c *Call) same(other *Call) bool {
	return c.Name == other.Name && c.Distinct == other.Distinct && c.Collation == other.Collation &&
		slices.Equal(c.Order, other.Order) && (c.Filter == nil) == (other.Filter == nil) &&
		(c.Filter == nil || expr.Equal(c.Filter, other.Filter)) && slices.EqualFunc(c.Args, other.Args, expr.Equal)
}

func (b *binder) hasAggregate(column *ast.ResultColumn) (found bool) {
	ast.Walk(column, func(n ast.Node) bool {
		call, isCall := n.(*ast.FuncCall)
		_, isSubquery := n.(*ast.SelectStmt)
		found = found || isCall && sqlexpr.IsAggregate(call, b.schema)
		return !found && !isSubquery
	})
	return found
}
