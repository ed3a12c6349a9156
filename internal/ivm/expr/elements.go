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

// Values visits the values that an operand of AnyEqual has for a row, until visit returns false. It reports
// whether it visited them all.
type Values func(env *Env, row value.Row, visit func(value.Value) bool) bool

// CompileValues compiles some such operands as one.
func CompileValues(operands []*Expr, locate func(ColumnID) Slot) Values {
	return compiler{locate}.values(operands)
}

// NewElements returns the values that an operand has for those rows of json_each, or of json_tree, that pass a condition.
// args is the document and the path. The operand and the condition read only columns, which has one for each jsonscan.Column.
func NewElements(args []*Expr, tree bool, columns []ColumnID, operand, condition *Expr) *Expr {
	all := &Expr{Op: Elements, Name: jsonEach, Column: columns[0], Args: slices.Clone(args)}
	if tree {
		all.Name = jsonTree
	}
	for _, part := range [...]*Expr{operand, condition} {
		all.Args = append(all.Args, Rewrite(part, func(e *Expr) *Expr {
			if e.Op != Column {
				return nil
			}
			i := slices.Index(columns, e.Column)
			return &Expr{Op: Element, Column: all.Column, Param: i, Name: JSONColumns[i]}
		}))
	}
	return all
}

const jsonEach, jsonTree = "json_each", "json_tree"

func (c compiler) values(operands []*Expr) Values {
	each := make([]Values, len(operands))
	for i, e := range operands {
		each[i] = c.operand(e)
	}
	return func(env *Env, row value.Row, visit func(value.Value) bool) bool {
		return !slices.ContainsFunc(each, func(values Values) bool { return !values(env, row, visit) })
	}
}

func (c compiler) operand(e *Expr) Values {
	if e.Op != Elements {
		f := c.compile(e)
		return func(env *Env, row value.Row, visit func(value.Value) bool) bool { return visit(f(env, row)) }
	}
	doc, path := c.compile(e.Args[0]), c.compile(e.Args[1])
	columns, values := elementValues(e)
	return func(env *Env, row value.Row, visit func(value.Value) bool) bool {
		more := true
		WalkJSON(env, doc(env, row), path(env, row), e.Name == jsonTree, columns, func(element value.Row) bool {
			if values == nil {
				more = visit(element[0])
			} else {
				more = values(env, element, visit)
			}
			return more
		})
		return more
	}
}

// elementValues returns the columns that an Elements reads of each element, and what it makes of a row of those, or nil.
func elementValues(all *Expr) (columns []jsonscan.Column, values Values) {
	if len(all.Args) == 2 {
		return []jsonscan.Column{jsonscan.Value}, nil
	}
	asColumn := func(e *Expr) *Expr {
		if e.Op != Element || e.Column != all.Column {
			return nil
		}
		if !slices.Contains(columns, jsonscan.Column(e.Param)) {
			columns = append(columns, jsonscan.Column(e.Param))
		}
		return NewColumn(ColumnID(slices.Index(columns, jsonscan.Column(e.Param))))
	}
	c := compiler{func(id ColumnID) Slot { return Slot{Index: int(id)} }}
	operand, passes := c.operand(Rewrite(all.Args[2], asColumn)), c.condition(Rewrite(all.Args[3], asColumn), false)
	return columns, func(env *Env, element value.Row, visit func(value.Value) bool) bool {
		return !passes(env, element) || operand(env, element, visit)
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
