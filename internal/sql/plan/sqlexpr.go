package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// operand is an expression as SQL, with what SQLite will take its affinity and its collation to be.
type operand struct {
	sql       string
	affinity  value.Affinity
	collation value.Collation
	// collates means that it is a column, whose collation counts even if that is the default.
	collates bool
}

var sqlOperators = map[expr.Op]string{
	expr.And: " AND ", expr.Or: " OR ", expr.Glob: " GLOB ", expr.Concat: " || ",
	expr.Eq: " = ", expr.Ne: " <> ", expr.Lt: " < ", expr.Le: " <= ", expr.Gt: " > ", expr.Ge: " >= ",
	expr.Is: " IS ", expr.IsNot: " IS NOT ",
	expr.Add: " + ", expr.Subtract: " - ", expr.Multiply: " * ", expr.Divide: " / ", expr.Remainder: " % ",
	expr.BitAnd: " & ", expr.BitOr: " | ", expr.ShiftLeft: " << ", expr.ShiftRight: " >> ",
}

// sqlForms has the operators of one operand. TRUE and FALSE are avoided, since a column may have either name.
var sqlForms = map[expr.Op]string{
	expr.Not: "(NOT %s)", expr.BitNot: "(~%s)", expr.IsNull: "(%s IS NULL)", expr.NotNull: "(%s IS NOT NULL)",
	expr.IsTrue: "coalesce(NOT NOT %s, 0)", expr.IsFalse: "coalesce(NOT %s, 0)",
}

// totalFunctions have a result for any arguments. readsJSON are the JSON functions that do not look at a subtype.
var (
	totalFunctions = strings.Fields(`coalesce ifnull nullif min max typeof sign round length octet_length lower upper
		substr substring trim ltrim rtrim instr replace concat concat_ws`)
	readsJSON = strings.Fields(`->> json_extract json_array_length json_type json_valid`)
)

// defined returns e, or its definition if it is a computed column.
func (w *sqlWriter) defined(e *expr.Expr) *expr.Expr {
	for e.Op == expr.Column && !w.IsOuter(e.Column) && w.computed[e.Column] != nil {
		e = w.computed[e.Column]
	}
	return e
}

// operand writes an expression. What reads no row is evaluated here, and bound.
func (w *sqlWriter) operand(e *expr.Expr) operand {
	if w.nodes++; w.nodes > mostSQLNodes {
		return operand{sql: w.giveUp()}
	}
	e = w.defined(e)
	switch v := e.Value; {
	case e.Op == expr.Const && (v.Kind() == value.Integer || v.Kind() == value.Text && printable(v.Bytes())):
		return operand{sql: "(" + v.String() + ")"} // a literal, since only that matches a partial or an expression index
	case e.Op == expr.Elements:
		return operand{sql: w.giveUp()}
	case w.readsNoRow(e):
		return w.bind(e)
	case e.Op == expr.Column:
		column, found := w.stored[e.Column]
		w.failed = w.failed || !found
		return column
	case e.Op == expr.Plain:
		return w.operand(e.Args[0])
	case e.Op == expr.Cast:
		x := w.operand(e.Args[0])
		x.sql, x.affinity = "CAST("+x.sql+" AS "+e.Affinity.String()+")", e.Affinity
		return x
	}
	return operand{sql: w.operation(e)}
}

func (w *sqlWriter) bind(e *expr.Expr) operand {
	w.args = append(w.args, e)
	return operand{sql: fmt.Sprintf("?%d", len(w.args))}
}

func (w *sqlWriter) readsNoRow(e *expr.Expr) bool {
	return !slices.ContainsFunc(w.Read([]*expr.Expr{e}, nil), func(id expr.ColumnID) bool { return !w.IsOuter(id) })
}

func (w *sqlWriter) all(exprs []*expr.Expr) []string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = w.operand(e).sql
	}
	return texts
}

func (w *sqlWriter) operation(e *expr.Expr) string {
	switch {
	case e.Op >= expr.Eq && e.Op <= expr.IsNot:
		return w.comparison(e)
	case e.Op == expr.In:
		return w.member(e, "("+strings.Join(w.all(e.Args[1:]), ", ")+")")
	case e.Op == expr.AnyEqual:
		return w.element(e)
	case e.Op == expr.Like:
		args := w.all(e.Args)
		return "(" + args[0] + " LIKE " + strings.Join(args[1:], " ESCAPE ") + ")"
	case e.Op == expr.Case:
		text, args := "CASE", w.all(e.Args)
		for ; len(args) >= 2; args = args[2:] {
			text += " WHEN " + args[0] + " THEN " + args[1]
		}
		return strings.Join(append([]string{text}, args...), " ELSE ") + " END"
	case e.Op == expr.Call || e.Op == expr.Hosted:
		return w.call(e)
	case sqlOperators[e.Op] != "":
		return "(" + strings.Join(w.all(e.Args), sqlOperators[e.Op]) + ")"
	case sqlForms[e.Op] != "":
		return fmt.Sprintf(sqlForms[e.Op], w.operand(e.Args[0]).sql)
	}
	return w.giveUp()
}

func (w *sqlWriter) call(e *expr.Expr) string {
	isJSON := strings.HasPrefix(e.Name, "json") || strings.HasPrefix(e.Name, "->")
	if isJSON && !slices.Contains(readsJSON, e.Name) || !w.mayFail && !slices.Contains(totalFunctions, e.Name) {
		return w.giveUp()
	}
	args := w.all(e.Args)
	switch e.Name {
	case "->>":
		return "(" + args[0] + " ->> " + args[1] + ")"
	case "min", "max", "nullif":
		args[0] += " COLLATE " + e.Collation.String()
	}
	return e.Name + "(" + strings.Join(args, ", ") + ")"
}

// collated returns x, made to compare with y under a collation. It leaves out a needless COLLATE, which keeps an OR from its indexes.
func collated(x, y operand, collation value.Collation) string {
	own := y.collation
	if x.collates {
		own = x.collation
	}
	if own == collation && !strings.Contains(x.sql, "COLLATE") && !strings.Contains(y.sql, "COLLATE") {
		return x.sql
	}
	return "(" + x.sql + " COLLATE " + collation.String() + ")"
}

// withoutAffinity returns x, if strip is false.
func (x operand) withoutAffinity(strip bool) operand {
	if strip {
		x.sql, x.affinity = "(+"+x.sql+")", value.NoAffinity
	}
	return x
}

// comparesAs reports whether SQLite's affinity for x and y gives the same answers as the one that e is to compare under.
func (w *sqlWriter) comparesAs(e *expr.Expr, x, y operand) bool {
	own := value.ComparisonAffinity(x.affinity, y.affinity)
	converts := func(arg *expr.Expr) bool { return !w.Converted(arg, own) || !w.Converted(arg, e.Affinity) }
	return convertsAlike(own, e.Affinity) || !slices.ContainsFunc(e.Args, converts)
}

// comparison takes the affinity from whichever operands it must, though no index then serves those.
func (w *sqlWriter) comparison(e *expr.Expr) string {
	e = w.uncoerced(e)
	left, right := w.operand(e.Args[0]), w.operand(e.Args[1])
	var ways []string
	for _, strip := range [][2]bool{{false, false}, {false, true}, {true, false}, {true, true}} {
		x, y := left.withoutAffinity(strip[0]), right.withoutAffinity(strip[1])
		text := "(" + collated(x, y, e.Collation) + sqlOperators[e.Op] + y.sql + ")"
		switch {
		case !w.comparesAs(e, x, y):
			// Numbers that are equal with no conversion are so with one. This lets the other side be looked up too.
			if e.Op == expr.Eq && strip[0] != strip[1] && e.Affinity <= value.BlobAffinity && max(x.affinity, y.affinity).IsNumeric() {
				ways = append(ways, text)
			}
		case strip[0] == strip[1] && len(ways) == 0:
			return text
		case strip[0] != strip[1]:
			ways = append(ways, text)
		default:
			return "(" + strings.Join(append(ways, text), " AND ") + ")"
		}
	}
	if len(ways) == 0 {
		return w.giveUp()
	}
	return "(" + strings.Join(ways, " AND ") + ")"
}

// uncoerced gives a comparison back the affinity that a join's key has taken out of it.
func (w *sqlWriter) uncoerced(e *expr.Expr) *expr.Expr {
	own := *e
	own.Args = []*expr.Expr{w.defined(e.Args[0]), w.defined(e.Args[1])}
	for i, arg := range own.Args {
		coerced := arg.Op == expr.Coerce && arg.Affinity != value.RealAffinity && !w.readsNoRow(arg)
		if coerced && own.Affinity <= value.BlobAffinity && w.Converted(own.Args[1-i], arg.Affinity) {
			own.Args[i], own.Affinity = arg.Args[0], arg.Affinity
		}
	}
	return &own
}

// member writes a test of e's first operand against a list whose values have no affinity.
func (w *sqlWriter) member(e *expr.Expr, list string) string {
	x := w.operand(e.Args[0])
	x = x.withoutAffinity(!convertsAlike(x.affinity, e.Affinity))
	if !convertsAlike(x.affinity, e.Affinity) {
		return w.giveUp()
	}
	return "(" + collated(x, operand{}, e.Collation) + " IN " + list + ")"
}

// element writes a test of a column against a JSON list that reads no row, or of a row's list against a value.
func (w *sqlWriter) element(e *expr.Expr) string {
	if list := e.Args[0]; list.Op == expr.Elements {
		plain := e.Name == "" && len(list.Args) == 2 && e.Affinity <= value.BlobAffinity
		if !w.mayFail || !plain || !w.readsNoRow(expr.NewAnd(e.Args[1:]...)) {
			return w.giveUp()
		}
		return "EXISTS (SELECT 1 FROM json_each(" + strings.Join(w.all(list.Args), ", ") + ") WHERE value COLLATE " +
			e.Collation.String() + " IN (" + strings.Join(w.all(e.Args[1:]), ", ") + "))"
	}
	x, list := w.operand(e.Args[0]), e.Args[1]
	plainList := len(e.Args) == 2 && list.Op == expr.Elements && len(list.Args) == 2 && w.readsNoRow(list)
	if !plainList || !x.collates || e.Affinity.IsNumeric() != x.affinity.IsNumeric() {
		return w.giveUp()
	}
	values := "SELECT value FROM json_each(" + strings.Join(w.all(list.Args), ", ") + ") WHERE value IS NOT NULL"
	return "(" + x.sql + " IS NOT NULL AND " + collated(x, operand{}, e.Collation) + " IN (" + values + "))"
}
