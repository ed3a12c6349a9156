package expr

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/jsonscan"
	"github.com/freshet/freshet/internal/data/value"
)

// JSONColumns names the columns of json_each and json_tree, in the order of jsonscan.Column.
var JSONColumns = []string{"key", "value", "type", "atom", "id", "parent", "fullkey", "path"}

// WalkJSON yields some columns of the rows of json_each, or of json_tree, until yield returns false.
// A row is valid only until the next.
func WalkJSON(env *Env, doc, path value.Value, tree bool, columns []jsonscan.Column, yield func(value.Row) bool) {
	if jsonscan.Walk(doc, path, tree, columns, yield) {
		return
	}
	var sql strings.Builder
	sql.WriteString("SELECT type IN ('array', 'object')")
	for _, c := range columns {
		sql.WriteString(", " + JSONColumns[c])
	}
	sql.WriteString(map[bool]string{false: " FROM json_each(?1, ?2)", true: " FROM json_tree(?1, ?2)"}[tree])
	rows, err := env.Host.Over(sql.String(), value.Row{doc, path}, nil)
	if err != nil {
		env.Fail(err)
	}
	for _, row := range rows {
		if at := slices.Index(columns, jsonscan.Value); at >= 0 && row[0].True() {
			if row[1+at] = value.NewJSON(row[1+at].Bytes()); isBlob(doc) { // SQLite does not check all of a blob
				row[1+at] = askHost(env, normalizeSQL, row[1+at:][:1])
			}
		}
		if !yield(row[1:]) {
			return
		}
	}
}

// Values visits the values that an operand of AnyEqual has for a row, until visit returns false.
type Values func(env *Env, row value.Row, visit func(value.Value) bool)

// CompileValues compiles some such operands as one.
func CompileValues(operands []*Expr, locate func(ColumnID) Slot) Values {
	return compiler{locate}.values(operands)
}

var onlyValue = []jsonscan.Column{jsonscan.Value}

func (c compiler) values(operands []*Expr) Values {
	args := make([][]Func, len(operands))
	for i, e := range operands {
		if e.Op == Elements {
			args[i] = c.compileAll(e.Args)
		} else {
			args[i] = []Func{c.compile(e)}
		}
	}
	return func(env *Env, row value.Row, visit func(value.Value) bool) {
		for i, more := 0, true; more && i < len(args); i++ {
			first := args[i][0](env, row)
			if len(args[i]) == 1 {
				more = visit(first)
				continue
			}
			WalkJSON(env, first, args[i][1](env, row), false, onlyValue, func(element value.Row) bool {
				more = visit(element[0])
				return more
			})
		}
	}
}

// anyEqual searches the values of its later operands, which it sorts once for each view if they read no column.
func (c compiler) anyEqual(e *Expr) Func {
	left, right := c.values(e.Args[:1]), c.values(e.Args[1:])
	list := &inList{ordering: ordering{e.Affinity, e.Collation}}
	fixed := !slices.ContainsFunc(e.Args[1:], func(arg *Expr) bool { return !Fixed(arg) })
	sorted := func(env *Env, row value.Row) set {
		if known, found := env.sets[list]; found {
			return known.set
		}
		var s set
		right(env, row, func(v value.Value) bool {
			s = append(s, list.affinity.Convert(v))
			return true
		})
		slices.SortFunc(s, list.order)
		if fixed && env.Err == nil {
			env.remember(list, paramSet{set: s})
		}
		return s
	}
	test := func(env *Env, row value.Row) value.Value {
		s, found := sorted(env, row), false
		left(env, row, func(v value.Value) bool {
			found = len(s) > 0 && list.search(s, v).True()
			return !found
		})
		return value.NewBool(found)
	}
	if e.Name != Lenient {
		return test
	}
	return func(env *Env, row value.Row) value.Value {
		earlier := env.Err
		v := test(env, row)
		if earlier == nil && env.Err != nil {
			env.Err, v = nil, value.NewBool(true)
		}
		return v
	}
}

// Lenient is the Name of an AnyEqual that is true where it would fail. It stands before an operator that has the last word.
const Lenient = "may have"

// unnested is the Unnested node.
func unnested(arg Func) Func {
	return func(env *Env, row value.Row) value.Value {
		v := arg(env, row)
		if v.Kind() == value.Text && (strings.HasPrefix(v.Bytes(), "[") || strings.HasPrefix(v.Bytes(), "{")) {
			env.Fail(ErrAmbiguous)
		}
		return v
	}
}
