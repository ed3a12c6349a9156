package logical

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/jsonscan"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// Unnest is json_each or json_tree. It pairs each row of Input with the elements of a document that it computes from that row.
type Unnest struct {
	Input Rel
	Tree  bool
	// Args is the document and the path.
	Args []*expr.Expr
	// Columns has one for each jsonscan.Column. Ordinal counts the elements of a document from 0.
	Columns []expr.ColumnID
	Ordinal expr.ColumnID
	// Preserved means that a row none of whose elements passes On is padded with NULLs. Otherwise there is no On.
	Preserved bool
	On        []*expr.Expr
	// Distinct, if set, drops each element whose value equals an earlier one of its document.
	Distinct *Equality
}

// Equality is how two values are compared.
type Equality struct {
	Affinity  value.Affinity
	Collation value.Collation
}

// Parts implements Rel.
func (r *Unnest) Parts() Parts {
	return Parts{Inputs: []Rel{r.Input}, Exprs: slices.Concat(r.Args, r.On), Adds: append(slices.Clip(r.Columns), r.Ordinal)}
}

// WithInputs implements Rel.
func (r *Unnest) WithInputs(inputs ...Rel) Rel {
	copied := *r
	copied.Input = inputs[0]
	return &copied
}

// Describe implements Rel.
func (r *Unnest) Describe(c *Columns) string {
	text := map[bool]string{false: "json_each", true: "json_tree"}[r.Tree] + "(" + c.FormatAll(r.Args) + ")"
	if r.Distinct != nil {
		text = "distinct " + text
	}
	if r.Preserved {
		text = "left join " + text
	}
	if len(r.On) > 0 {
		text += " ON " + c.Format(expr.NewAnd(r.On...))
	}
	return text
}

// UnnestOf returns input with the distinct values of a plain Elements.
func (c *Columns) UnnestOf(input Rel, elements *expr.Expr, by Equality) *Unnest {
	r := &Unnest{Input: input, Args: elements.Args, Distinct: &by}
	for _, name := range expr.JSONColumns {
		r.Columns = append(r.Columns, c.Add(Column{Name: "json_each." + name}))
	}
	r.Ordinal = c.Add(Column{Name: "json_each.rowid", Stored: value.IntegerAffinity})
	return r
}

// Elements returns, as an operand of AnyEqual, the values that an expression has for the elements that pass some predicates.
// Those all read only the columns of the element.
func (r *Unnest) Elements(e *expr.Expr, predicates ...*expr.Expr) *expr.Expr {
	if r.isValue(e) && !r.Tree && len(predicates) == 0 {
		return &expr.Expr{Op: expr.Elements, Args: r.Args}
	}
	return expr.NewElements(r.Args, r.Tree, r.Columns, e, expr.NewAnd(predicates...))
}

func (r *Unnest) isValue(e *expr.Expr) bool {
	if e.Op == expr.Plain {
		e = e.Args[0]
	}
	return e.Op == expr.Column && e.Column == r.Columns[jsonscan.Value]
}

// SplitEquality finds an operand that satisfies test, where e says that it equals one of the others. It returns nil
// if there is none, or if an AnyEqual would compare them differently.
func (c *Columns) SplitEquality(e *expr.Expr, test func(*expr.Expr) bool) (operand *expr.Expr, others []*expr.Expr) {
	if e.Op != expr.Eq && e.Op != expr.In && e.Op != expr.AnyEqual {
		return nil, nil
	}
	at := slices.IndexFunc(e.Args, test)
	if at < 0 || at > 0 && len(e.Args) > 2 {
		return nil, nil
	}
	if e.Affinity == value.TextAffinity && !c.Converted(e.Args[at], e.Affinity) { // Eq converts neither of two numbers
		return nil, nil
	}
	return e.Args[at], slices.Delete(slices.Clone(e.Args), at, at+1)
}

// hasElement returns whether some rows exist as a plain expression, if they are the elements of a document that equal something.
// That serves x IN (SELECT value FROM json_each(?)) and its mirror image as an IN list is served. It returns nil otherwise.
func (b *binder) hasElement(rows Rel) *expr.Expr {
	input, predicates := Unfiltered(rows)
	r, ok := input.(*Unnest)
	if !ok || len(predicates) != 1 || !isUnit(r.Input) || r.Tree {
		return nil
	}
	scope, e := Scope{Columns: b.Columns}, predicates[0]
	element, others := b.SplitEquality(e, r.isValue)
	if element == nil || scope.Touches(SetOf(r.Parts().Adds...), others...) {
		return nil
	}
	// The list of an uncorrelated subquery may change. As the rows of an EXISTS, its elements look up a table's by index.
	stored := scope.HasSubquery(r.Args...) && scope.Within(Set{}, expr.NewAnd(r.Args...))
	if stored && others[0].Op == expr.Column && b.Get(others[0].Column).Scan != nil {
		return nil
	}
	args := append([]*expr.Expr{r.Elements(element)}, others...)
	if len(args) == 2 && expr.Fixed(args[0]) { // it is the later operands that are sorted once
		args[0], args[1] = args[1], args[0]
	}
	return &expr.Expr{Op: expr.AnyEqual, Affinity: e.Affinity, Collation: e.Collation, Args: args}
}

func isUnit(r Rel) bool {
	values, ok := r.(*Values)
	return ok && len(values.Rows) == 1 && len(values.Columns) == 0
}

// isUnnest reports whether a FROM item is a call of json_each or json_tree.
func isUnnest(ref *ast.TableRef) bool {
	return ref.HasArgs && len(ref.Args) > 0 && slices.Contains([]string{"json_each", "json_tree"}, value.Fold(ref.Name.Name.Name))
}

// unnest binds such a call as a source. Its Input is one row, until it is joined.
func (s *names) unnest(f *from, ref *ast.TableRef) *Unnest {
	name := value.Fold(ref.Name.Name.Name)
	r := &Unnest{Input: Unit(), Tree: name == "json_tree", Args: []*expr.Expr{nil, expr.NewConst(value.NewText("$"))}}
	for i, arg := range ref.Args {
		r.Args[i] = s.bind(arg).Expr
	}
	f.calls = append(f.calls, tableCall{ref.Args, len(s.sources)})

	src := &source{name: name}
	for _, column := range [...]string{"json", "root"} {
		src.hidden = append(src.hidden, output{name: column, Operand: null, unusable: "the hidden column " + column})
	}
	if ref.Alias != nil {
		src.name = ref.Alias.Name
	}
	for i, column := range expr.JSONColumns {
		info := Column{Name: src.name + "." + column}
		if jsonscan.Column(i) == jsonscan.Value {
			info.json, info.element = true, readDirectly
		}
		r.Columns = append(r.Columns, s.Add(info))
		operand := sqlexpr.Operand{Expr: expr.NewColumn(r.Columns[i]), Affinity: value.BlobAffinity, Origin: sqlexpr.Implicit}
		src.columns = append(src.columns, &sourceColumn{output: output{name: column, Operand: operand}})
	}
	r.Ordinal = s.Add(Column{Name: src.name + ".rowid", Stored: value.IntegerAffinity})
	src.rowid = &output{Operand: sqlexpr.Operand{Expr: expr.NewColumn(r.Ordinal), Affinity: value.IntegerAffinity}}
	s.sources, f.order = append(s.sources, src), nil
	s.unnests = true
	return r
}

// lateral reports whether an Unnest reads the items before it in its FROM clause.
func (s *names) lateral(r *Unnest) (reads bool) {
	s.Visit(r.Args, func(id expr.ColumnID) bool {
		reads = reads || id >= s.start && !s.Get(id).Lazy()
		return !reads
	})
	return reads
}

// joinLateral joins an Unnest to the items that it reads.
func (s *names) joinLateral(f *from, left Rel, r *Unnest, ref *ast.TableRef, floats bool) Rel {
	if has(ref, ast.JoinRight) || has(ref, ast.JoinNatural) || ref.Using != nil {
		s.unsupported("this kind of join with %s", ref.Name.Name.Name)
	}
	r.Input, r.Preserved, f.order = left, has(ref, ast.JoinLeft), f.joinOrder
	switch {
	case ref.On == nil:
	case r.Preserved || floats:
		f.conditions = append(f.conditions, condition{predicates: &r.On, on: ref.On, floats: floats})
	default:
		filter := &Filter{Input: r}
		f.conditions = append(f.conditions, condition{predicates: &filter.Predicates, on: ref.On})
		return filter
	}
	return r
}

// tableCall is the arguments of a table-valued function, and how many sources come before it.
type tableCall struct {
	args    []ast.Expr
	earlier int
}

// checkCalls refuses arguments that name the function's own item, a later one or an alias, as SQLite lets them.
// They were bound before there were any of those.
func (s *names) checkCalls(calls []tableCall) {
	for _, call := range calls {
		earlier, later := &names{sources: s.sources[:call.earlier]}, &names{sources: s.sources[call.earlier:]}
		for _, arg := range call.args {
			ast.Walk(arg, func(n ast.Node) bool {
				table, name := referenceName(n)
				_, isEarlier := earlier.find(table, name)
				_, isLater := later.find(table, name)
				_, isAlias := s.alias(name)
				if name != "" && !isEarlier && (isLater || isAlias && table == "" && s.outer == nil) {
					s.unsupported("a table-valued function that reads %s before it is joined", name)
				}
				_, isSubquery := n.(*ast.SelectStmt)
				return name == "" && !isSubquery
			})
		}
	}
}

// elementState says whether a column may be the value of a json_each, which has the JSON subtype if it is an array or an object.
// SQLite loses the subtype in a sorter or a materialized subquery, and keeps it if its plan has neither.
type elementState uint8

const (
	noElement elementState = iota
	readDirectly
	subtypeInDoubt
)

// elementIn returns the state of the column, if any, that e may hand on as it is.
func (c *Columns) elementIn(e *expr.Expr) (state elementState) {
	switch {
	case e.Op == expr.Column:
		return c.all[e.Column].element
	case e.Op == expr.Plain && c.elementIn(e.Args[0]) != noElement:
		return subtypeInDoubt
	case e.Op == expr.Case || e.Op == expr.Cast || e.Op == expr.Coerce || e.Op == expr.Stored || e.Op == expr.Compared,
		e.Op == expr.Call && slices.Contains([]string{"coalesce", "ifnull", "nullif", "min", "max"}, e.Name):
		for _, arg := range e.Args {
			state = max(state, c.elementIn(arg))
		}
	}
	return state
}

// elementCopy returns the state of a new column that holds e.
func (c *Columns) elementCopy(e *expr.Expr) elementState {
	if c.elementIn(e) == noElement {
		return noElement
	}
	return subtypeInDoubt
}

// doubtElements is for a SELECT whose rows may go through a sorter before its expressions are evaluated.
func (s *names) doubtElements() {
	for _, column := range s.all[s.start:] {
		if column.element == readDirectly {
			column.element = subtypeInDoubt
		}
	}
}

// guardElements leaves a query to SQLite for as long as a function that nests JSON is given an element whose subtype is in doubt.
func (b *binder) guardElements(root Rel) {
	guard := func(name string, args []*expr.Expr) {
		name, isJSON := strings.CutPrefix(strings.Replace(name, "jsonb", "json", 1), "json_")
		nests := []string{"array", "object", "quote", "insert", "replace", "set", "array_insert", "group_array", "group_object"}
		for i, arg := range args {
			if isJSON && slices.Contains(nests, name) && b.elementIn(arg) == subtypeInDoubt {
				args[i] = unary(expr.Unnested, arg)
			}
		}
	}
	b.walkAll(root, func(r Rel, parts Parts) {
		if group, ok := r.(*Group); ok {
			for _, call := range group.Aggregates {
				guard(call.Name, call.Args)
			}
		}
		for _, e := range parts.Reads() {
			if e != nil && e.Op == expr.Column {
				e = b.Expr(e.Column)
			}
			expr.Walk(e, func(e *expr.Expr) bool {
				guard(e.Name, e.Args)
				return true
			})
		}
	})
}
