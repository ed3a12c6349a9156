package logical

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// names is what one SELECT can see, and the calls that it has made. It implements sqlexpr.Scope.
type names struct {
	*binder
	outer *names
	ctes  *with
	// start is the first column made for this SELECT. Earlier ones belong to enclosing queries.
	start expr.ColumnID

	sources  []*source
	virtuals []*Virtual // among those
	// uses counts the names that have been found in sources.
	uses int
	// derivedUsed means that something which FROM computes has been named outside an aggregate.
	derivedUsed bool
	aliases     []output // of the select list, once it is bound

	aggregates       []*Call
	aggregatesByText map[string][]*Call
	windows          []*windowCall
	named            []*ast.WindowDef
	clockUses        []clockUse
}

// source is one table or subquery in FROM.
type source struct {
	name    string
	columns []*sourceColumn
	rowid   *output
	// hidden has those of a virtual table, which a star leaves out.
	hidden []output
}

func (src *source) add(columns []output) {
	for _, c := range columns {
		src.columns = append(src.columns, &sourceColumn{output: c})
	}
}

type sourceColumn struct {
	output
	// merged is what the bare name stands for, after a RIGHT or FULL JOIN with USING.
	merged *output
	// hidden marks the right-hand column of a USING, which the bare name never finds.
	hidden bool
}

func (c *sourceColumn) bare() output {
	if c.merged != nil {
		return *c.merged
	}
	return c.output
}

func sameName(a, b string) bool { return len(a) == len(b) && value.Fold(a) == value.Fold(b) }

func (s *names) bind(e ast.Expr) sqlexpr.Operand {
	operand, err := sqlexpr.Bind(e, s)
	s.fail(err)
	if s.err != nil {
		return null
	}
	operand.Expr = s.readClock(operand.Expr)
	return operand
}

// condition binds a WHERE, an ON or a HAVING, which may be absent. It returns nil for one that always holds.
func (s *names) condition(e ast.Expr) *expr.Expr {
	if e == nil {
		return nil
	}
	return s.fitCondition(s.countsAsExists(whenTrue(s.bind(e).Expr)))
}

// optional binds an expression that may be absent.
func (s *names) optional(e ast.Expr) *expr.Expr {
	if e == nil {
		return nil
	}
	return s.bind(e).Expr
}

// Column implements sqlexpr.Scope. In each SELECT, from the innermost outwards,
// SQLite looks for a column, then the rowid, then an alias.
func (s *names) Column(ref ast.Expr) (sqlexpr.Operand, bool, error) {
	table, name := referenceName(ref)
	for level := s; level != nil; level = level.outer {
		c, found := level.find(table, name)
		if found {
			level.noteUse(c)
		} else if table == "" {
			c, found = level.alias(name)
		}
		if found {
			expr.Walk(c.Expr, func(*expr.Expr) bool {
				s.spend(1)
				return s.err == nil
			})
			return s.use(c), true, s.err
		}
	}
	return null, false, nil
}

// referenceName returns the parts of a column's name, or nothing if n is none.
func referenceName(n ast.Node) (table, name string) {
	switch n := n.(type) {
	case *ast.Ident:
		return "", n.Name
	case *ast.QualifiedRef:
		return n.Parts[len(n.Parts)-2].Name, n.Parts[len(n.Parts)-1].Name
	}
	return "", ""
}

func (s *names) noteUse(c output) {
	s.uses++
	s.derivedUsed = s.derivedUsed || c.Expr.Op != expr.Column || c.Expr.Column < s.start || s.Get(c.Expr.Column).Lazy()
}

func (s *names) find(table, name string) (output, bool) {
	var rowids []*output
	for _, src := range s.sources {
		if table != "" && !sameName(src.name, table) {
			continue
		}
		if c := src.find(name); c != nil && table != "" {
			return c.output, true
		} else if c != nil && !c.hidden {
			return c.bare(), true
		}
		if i := slices.IndexFunc(src.hidden, func(c output) bool { return sameName(c.name, name) }); i >= 0 {
			return src.hidden[i], true
		}
		if src.rowid != nil {
			rowids = append(rowids, src.rowid)
		}
	}
	if len(rowids) == 1 && slices.Contains(schema.RowidNames, value.Fold(name)) {
		return *rowids[0], true
	}
	return output{}, false
}

func (src *source) find(name string) *sourceColumn {
	for _, c := range src.columns {
		if sameName(c.name, name) {
			return c
		}
	}
	return nil
}

func (s *names) alias(name string) (output, bool) {
	for _, c := range s.aliases {
		if sameName(c.name, name) {
			return c, true
		}
	}
	return output{}, false
}
