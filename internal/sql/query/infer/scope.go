package infer

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/typeset"
	"github.com/freshet/freshet/internal/data/value"
)

// operand is what is known of an expression.
type operand struct {
	typeset.Set
	affinity value.Affinity
	// constant is set for a literal.
	constant bool
	// holdsJSON is set for a column that is declared JSON or JSONB.
	holdsJSON bool
	// expect, if set, tells the parameters that the value comes from how it is used.
	expect func(use)
	// counts, if set, is a column of which this is the value plus step.
	counts *column
	step   float64
}

func plain(s typeset.Set) operand { return operand{Set: s} }

// anyOf returns an operand that hands on the value of one of some others.
func anyOf(operands ...operand) (all operand) {
	var expecting []func(use)
	for _, x := range operands {
		all.Set = typeset.Union(all.Set, x.Set)
		if x.expect != nil {
			expecting = append(expecting, x.expect)
		}
	}
	if expecting != nil {
		all.expect = func(u use) {
			for _, expect := range expecting {
				expect(u)
			}
		}
	}
	return all
}

func anyNull(operands ...operand) bool {
	return slices.ContainsFunc(operands, func(x operand) bool { return x.Has(typeset.Null) })
}

// output is a column of a query or of a table.
type output struct {
	name string
	operand
	// hidden columns are left out of a star.
	hidden bool
}

func setsOf(columns []output) []typeset.Set {
	sets := make([]typeset.Set, len(columns))
	for i, c := range columns {
		sets[i] = c.Set
	}
	return sets
}

// source is an item of FROM.
type source struct {
	name    string // folded
	columns []*column
	// padded is set if an outer join can put NULLs in the place of its row.
	padded bool
	// rank is that column of an FTS5 table.
	rank *column
}

// column is a column of a source. Its operand is what it holds in the source's own rows.
type column struct {
	output
	source *source
	// merged, if set, is the column that a RIGHT or FULL join's USING has put in its place.
	merged *column
}

func newSource(name string, outputs []output) *source {
	src := &source{name: value.Fold(name)}
	for _, o := range outputs {
		src.columns = append(src.columns, &column{output: o, source: src})
	}
	return src
}

func sameName(a, b string) bool { return value.Fold(a) == value.Fold(b) }

// find returns the first column with a name, or nil. One that is hidden, such as the rowid, gives way to any other.
func find(columns []*column, name string) (found *column) {
	for _, c := range columns {
		if sameName(c.name, name) && (found == nil || found.hidden && !c.hidden) {
			found = c
		}
	}
	return found
}

// scope is the names that the expressions of one SELECT can use.
type scope struct {
	outer *scope
	ctes  *cte
	tables
	// aliases are the result columns, which every clause but their own may name.
	aliases []*ast.ResultColumn
	// core is nil outside a SELECT.
	core *ast.SelectQuery
	// filtered is what walker.known is for each row that passes WHERE.
	filtered []*column
	// mayLackRow is set while its columns may be read with no row, as they are beside an aggregate with no GROUP BY.
	mayLackRow bool
	// aggregated is set once an aggregate of its rows has been seen, and windowed if its result has a window function.
	aggregated, windowed bool
	// reads counts the uses of its columns.
	reads int
}

// tables is a FROM clause, or a part of one.
type tables struct {
	sources []*source
	// visible are the columns that a name alone can mean, in the order of a star.
	visible []*column
	// reordered is set if SQLite gives a star those in another order.
	reordered bool
	// optional is set unless there is certainly a row.
	optional bool
}

func (t *tables) add(src *source) {
	t.sources, t.visible = append(t.sources, src), append(t.visible, src.columns...)
}

// resolve returns the column or else the result column that a name means, and the scope that has it. All are nil for other expressions.
func (s *scope) resolve(e ast.Expr) (*column, ast.Expr, *scope) {
	for ; s != nil; s = s.outer {
		switch e := e.(type) {
		case *ast.Ident:
			if c := find(s.visible, e.Name); c != nil {
				return c, nil, s
			}
			for _, result := range s.aliases {
				if result.Alias != nil && sameName(result.Alias.Name, e.Name) {
					return nil, result.Expr, s
				}
			}
		case *ast.QualifiedRef:
			table, name := value.Fold(e.Parts[len(e.Parts)-2].Name), e.Parts[len(e.Parts)-1].Name
			for _, src := range s.sources {
				if c := find(src.columns, name); src.name == table && c != nil {
					return c, nil, s
				}
			}
		}
	}
	return nil, nil, nil
}

// withoutAliases hides the result columns until the returned function is called.
func (s *scope) withoutAliases() (restore func()) {
	aliases := s.aliases
	s.aliases = nil
	return func() { s.aliases = aliases }
}

// reference reads a name.
func (w *walker) reference(e ast.Expr, s *scope) operand {
	c, alias, owner := s.resolve(e)
	switch word, _ := e.(*ast.Ident); {
	case c != nil:
		return w.read(c, owner)
	case alias != nil:
		defer owner.withoutAliases()()
		return w.expr(alias, owner)
	case word != nil && word.Quote == ast.QuoteNone && (sameName(word.Name, "true") || sameName(word.Name, "false")):
		return operand{Set: typeset.Truths, constant: true}
	}
	return plain(typeset.Unknown)
}

// read returns what a column of a scope holds at the current place.
func (w *walker) read(c *column, s *scope) operand {
	s.reads++
	x := c.operand
	x.constant, x.counts, x.step = false, c, 0
	present := slices.ContainsFunc(w.known, func(other *column) bool { return other.source == c.source })
	if slices.Contains(w.known, c) {
		x.Set = x.Without(typeset.Null)
	}
	x.Set = x.OrNullIf(s.mayLackRow || c.source.padded && !present)
	return x
}
