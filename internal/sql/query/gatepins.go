package query

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// A column is pinned if a condition sets it equal to a public parameter, or to another pinned column, and its type leaves only one
// value that can be.

const castToInteger, castToText = "INTEGER", "TEXT"

// pin says that a column's value is CAST(param AS cast).
type pin struct {
	column
	param, cast string
}

type column struct {
	from *fromItem
	*schema.Column
}

type fromItem struct {
	*ast.TableRef
	alias *ast.Ident
	table *schema.Table // nil unless it is an ordinary one
	inner *level        // nil unless it is a subquery that has one
	// outputs are the columns of inner that have been asked for, by their folded names.
	outputs map[string]*schema.Column
}

func (f *fromItem) outer() bool { return f.Join != nil && f.Join.Type&ast.JoinLeft != 0 }

// isIn reports whether a star has the item's columns.
func (f *fromItem) isIn(star *ast.Star) bool {
	return star.Table == nil || f.alias != nil && sameName(star.Table.Name, f.alias.Name)
}

// column returns that of a name, if its values are those of an ordinary table's column, and otherwise nil.
func (f *fromItem) column(name string) *schema.Column {
	switch {
	case f.table != nil:
		if i := f.table.Find(name); 0 <= i && i < f.table.Declared {
			return &f.table.Columns[i]
		}
	case f.inner != nil:
		if _, asked := f.outputs[value.Fold(name)]; !asked {
			f.outputs[value.Fold(name)] = f.inner.output(name).renamed(name)
		}
		return f.outputs[value.Fold(name)]
	}
	return nil
}

// mayHave reports false if the item is known to have no column of a name.
func (f *fromItem) mayHave(name string) bool {
	if f.table != nil {
		return f.table.Find(name) >= 0
	}
	return f.inner == nil || f.inner.findOutput(name) != nil
}

func (col column) renamed(name string) *schema.Column {
	if col.from == nil {
		return nil
	}
	renamed := *col.Column
	renamed.Name = name
	return &renamed
}

// level is a SELECT that is not compound, and whose joins are inner or left ones with ON.
type level struct {
	core       *ast.SelectQuery
	from       []*fromItem
	conditions []ast.Expr // of WHERE and of the inner joins
	pinning    []ast.Expr // those of them that pin a column
	pins       []pin
	isPrivate  func(param string) bool
}

// newLevel returns that of the whole query, top, or of a subquery in its FROM. It returns nil for any other kind of SELECT.
func newLevel(stmt, top *ast.SelectStmt, tables names, isPrivate func(param string) bool) *level {
	l := &level{isPrivate: isPrivate}
	if l.core, _ = stmt.Cores[0].(*ast.SelectQuery); l.core == nil || len(stmt.Cores) > 1 || stmt != top && stmt.With != nil {
		return nil
	}
	plain := true
	for _, ref := range l.core.From {
		plain = plain && ref.List == nil && ref.Using == nil && (ref.Join == nil || ref.Join.Type&(ast.JoinNatural|ast.JoinRight) == 0)
		f := &fromItem{TableRef: ref, alias: ref.Alias}
		if name := ref.Name; name != nil {
			f.alias = cmp.Or(f.alias, name.Name)
			if name.Schema == nil && !ref.HasArgs && !defines(top.With, name.Name.Name) {
				if table, _, _ := tables.Lookup(name.Name.Name); table != nil && table.Virtual == nil && !table.Fed {
					f.table = table
				}
			}
		} else if ref.Select != nil {
			f.inner, f.outputs = newLevel(ref.Select, top, tables, isPrivate), map[string]*schema.Column{}
		}
		if l.from = append(l.from, f); !f.outer() {
			l.addConditions(ref.On)
		}
	}
	if !plain {
		return nil
	}
	l.addConditions(l.core.Where)
	l.findPins()
	return l
}

func defines(with *ast.With, name string) bool {
	return with != nil && slices.ContainsFunc(with.CTEs, func(cte *ast.CTE) bool { return sameName(cte.Name.Name, name) })
}

func sameName(a, b string) bool { return value.Fold(a) == value.Fold(b) }

func (l *level) addConditions(e ast.Expr) {
	if and, ok := withoutParentheses(e).(*ast.BinaryExpr); ok && and.Op == ast.OpAnd {
		l.addConditions(and.X)
		l.addConditions(and.Y)
	} else if e != nil {
		l.conditions = append(l.conditions, e)
	}
}

func withoutParentheses(e ast.Expr) ast.Expr {
	if paren, ok := e.(*ast.ParenExpr); ok {
		return withoutParentheses(paren.X)
	}
	return e
}

// resolve returns the column that a node names, or the zero column. If another table had it too, the query would not compile.
func (l *level) resolve(n ast.Node) column {
	parts := partsOf(n)
	for _, f := range l.from {
		if len(parts) == 1 || len(parts) == 2 && f.alias != nil && sameName(parts[0].Name, f.alias.Name) {
			if col := f.column(parts[len(parts)-1].Name); col != nil {
				return column{f, col}
			}
		}
	}
	return column{}
}

// partsOf returns those of a column's name, or nil for any other node.
func partsOf(n ast.Node) []*ast.Ident {
	switch n := n.(type) {
	case *ast.Ident:
		return []*ast.Ident{n}
	case *ast.QualifiedRef:
		return n.Parts
	}
	return nil
}

// findOutput returns the first result column that has a name, or that may have it. It returns nil if none does.
func (l *level) findOutput(name string) *ast.ResultColumn {
	for _, r := range l.core.Columns {
		star, isStar := r.Expr.(*ast.Star)
		switch parts := partsOf(r.Expr); {
		case isStar && !slices.ContainsFunc(l.from, func(f *fromItem) bool { return f.isIn(star) && f.mayHave(name) }):
		case r.Alias != nil && !sameName(r.Alias.Name, name):
		case r.Alias == nil && parts != nil && !sameName(parts[len(parts)-1].Name, name):
		default:
			return r
		}
	}
	return nil
}

// output returns the column that a subquery shows as it is under a name, or the zero column.
func (l *level) output(name string) column {
	r := l.findOutput(name)
	if r == nil || renamedColumn.MatchString(name) {
		return column{}
	} else if star, isStar := r.Expr.(*ast.Star); isStar {
		f := l.from[slices.IndexFunc(l.from, func(f *fromItem) bool { return f.isIn(star) && f.mayHave(name) })]
		if col := f.column(name); col != nil {
			return column{f, col}
		}
	}
	return l.resolve(r.Expr)
}

// renamedColumn matches the names that SQLite takes from a subquery's columns, or makes up for them, such as "id:1".
var renamedColumn = regexp.MustCompile(`(?i):\d+$|^(true|false|column\d+)$`)

// cast returns the type of a column that can be pinned, or "".
func (col column) cast() string {
	switch {
	case col.from == nil || col.Collation != value.Binary || col.CustomCollation != "" || col.Virtual:
	case col.Affinity == value.IntegerAffinity || col.Affinity == value.NumericAffinity:
		return castToInteger
	case col.Affinity == value.TextAffinity:
		return castToText
	}
	return ""
}

func (l *level) pinOf(col column) *pin {
	if i := slices.IndexFunc(l.pins, func(p pin) bool { return p.column == col }); i >= 0 {
		return &l.pins[i]
	}
	return nil
}

func (l *level) findPins() {
	for known := -1; known < len(l.pins); {
		known = len(l.pins)
		for _, e := range l.conditions {
			if eq, ok := withoutParentheses(e).(*ast.BinaryExpr); ok && eq.Op == ast.OpEq && (l.pin(eq.X, eq.Y) || l.pin(eq.Y, eq.X)) {
				l.pinning = append(l.pinning, e)
			}
		}
	}
}

// pin reports whether target is a column that is pinned by being equal to another expression.
func (l *level) pin(target, to ast.Expr) bool {
	p := pin{column: l.resolve(target)}
	if p.cast = p.column.cast(); p.cast == "" {
		return false
	}
	if param, ok := to.(*ast.BindParam); ok && !l.isPrivate(param.Raw[1:]) {
		p.param = param.Raw
	} else if other := l.pinOf(l.resolve(to)); other != nil && other.cast == p.cast {
		p.param = other.param
	} else {
		return false
	}
	if l.pinOf(p.column) == nil {
		l.pins = append(l.pins, p)
	}
	return true
}
