package plan

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// comparison is a predicate of the form: a column of the scan, an operator, a constant.
type comparison struct {
	op        expr.Op
	column    int
	value     *expr.Expr // converted by the affinity
	affinity  value.Affinity
	collation value.Collation
	converts  bool // the affinity may change the column's value too
}

var (
	mirrored = map[expr.Op]expr.Op{
		expr.Eq: expr.Eq, expr.Ne: expr.Ne, expr.Is: expr.Is, expr.IsNot: expr.IsNot,
		expr.Lt: expr.Gt, expr.Le: expr.Ge, expr.Gt: expr.Lt, expr.Ge: expr.Le,
	}
	conditionOps = map[expr.Op]source.ConditionOp{
		expr.Eq: source.Eq, expr.Ne: source.Ne, expr.Is: source.Is, expr.IsNot: source.IsNot,
		expr.Lt: source.Lt, expr.Le: source.Le, expr.Gt: source.Gt, expr.Ge: source.Ge,
		expr.IsNull: source.IsNull, expr.NotNull: source.NotNull, expr.In: source.In, expr.Like: source.Like, expr.Glob: source.Glob,
	}
)

// maxArgs leaves room for a request's own values under SQLite's limit on parameters.
const maxArgs = 30_000

// convert returns e as a comparison under affinity a sees it.
func (p *planner) convert(e *expr.Expr, a value.Affinity) *expr.Expr {
	switch {
	case p.Converted(e, a):
		return e
	case e.Op == expr.Const:
		return expr.NewConst(a.Convert(e.Value))
	}
	return &expr.Expr{Op: expr.Coerce, Affinity: value.ComparisonAffinity(a, value.NoAffinity), Args: []*expr.Expr{e}}
}

// position returns the position of e in the scan's rows, or -1 if it is no column of them.
func (sc *scanner) position(e *expr.Expr) int {
	if e.Op != expr.Column {
		return -1
	}
	return slices.Index(sc.columns, e.Column)
}

func (sc *scanner) comparison(e *expr.Expr) (comparison, bool) {
	if _, compares := mirrored[e.Op]; !compares {
		return comparison{}, false
	}
	op, column, constant := e.Op, e.Args[0], e.Args[1]
	if sc.position(column) < 0 {
		op, column, constant = mirrored[op], constant, column
	}
	if sc.position(column) < 0 || !sc.constant(constant) {
		return comparison{}, false
	}
	c := comparison{op, sc.position(column), sc.convert(constant, e.Affinity), e.Affinity, e.Collation, !sc.Converted(column, e.Affinity)}
	if c.column == sc.table.Rowid {
		c.collation = value.Binary
	}
	return c, true
}

// native reports whether SQLite would compare a column with a parameter under affinity a.
func (sc *scanner) native(column int, a value.Affinity) bool {
	return convertsAlike(a, sc.table.Columns[column].Affinity)
}

func convertsAlike(a, b value.Affinity) bool {
	return value.ComparisonAffinity(a, value.NoAffinity) == value.ComparisonAffinity(b, value.NoAffinity)
}

// computed returns the condition for a comparison of an indexed expression with a constant, by which SQLite can seek.
func (sc *scanner) computed(e *expr.Expr) (source.Condition, bool) {
	if _, compares := mirrored[e.Op]; compares && !sc.table.InMemory {
		for side, op := range [...]expr.Op{e.Op, mirrored[e.Op]} {
			constant := e.Args[1-side]
			for _, x := range sc.expressions {
				if expr.Equal(x.Expr, e.Args[side]) && convertsAlike(e.Affinity, x.Affinity) && sc.constant(constant) {
					c := source.Condition{Op: conditionOps[op], Column: -1, Computed: "(" + x.SQL + ")", Args: sc.arguments(sc.convert(constant, e.Affinity))}
					if e.Collation != x.Collation { // only then, since SQLite uses no index for an OR that has a COLLATE
						c.Computed += " COLLATE " + e.Collation.String()
					}
					return c, true
				}
			}
		}
	}
	return source.Condition{}, false
}

// conditions returns conditions that hold for every row that passes e. There may be none.
func (sc *scanner) conditions(e *expr.Expr) []source.Condition {
	if sc.constant(e) {
		return []source.Condition{{Op: source.Flag, Args: sc.arguments(&expr.Expr{Op: expr.IsTrue, Args: []*expr.Expr{e}})}}
	}
	if c, ok := sc.comparison(e); ok && sc.native(c.column, c.affinity) {
		return sc.compare(c)
	} else if c, ok := sc.computed(e); ok {
		return []source.Condition{c}
	}
	switch e.Op {
	case expr.Column:
		return []source.Condition{{Op: source.Truthy, Column: sc.position(e)}}
	case expr.And:
		var all []source.Condition
		for _, arg := range e.Args {
			all = append(all, sc.conditions(arg)...)
		}
		return all
	case expr.Or:
		return sc.alternatives(e)
	case expr.IsNull, expr.NotNull, expr.In, expr.Like, expr.Glob:
		column := sc.position(e.Args[0])
		varies := slices.ContainsFunc(e.Args[1:], func(arg *expr.Expr) bool { return !sc.constant(arg) })
		if column < 0 || varies || len(sc.args)+len(e.Args) > maxArgs || e.Op == expr.In && !sc.native(column, e.Affinity) {
			return nil
		}
		c := source.Condition{Op: conditionOps[e.Op], Column: column, Collation: sc.table.Columns[column].Collation, Args: sc.arguments(e.Args[1:]...)}
		if e.Op == expr.In {
			c.Collation = e.Collation
		}
		return []source.Condition{c}
	}
	return nil
}

func (sc *scanner) compare(c comparison) []source.Condition {
	return []source.Condition{{Op: conditionOps[c.op], Column: c.column, Collation: c.collation, Args: sc.arguments(c.value)}}
}

func (sc *scanner) alternatives(e *expr.Expr) []source.Condition {
	// A keyset page is an OR of ranges that begin at one place. SQLite can seek to that, and not to the OR.
	for _, op := range []expr.Op{expr.Ge, expr.Le} {
		if c, ok := sc.bound(e, op); ok && c.op != expr.Eq {
			c.op = op
			return sc.compare(c)
		}
	}
	either := source.Condition{Op: source.Any}
	list := source.Condition{Op: source.In}
	for i, arg := range disjuncts(e) {
		all := sc.conditions(arg)
		if len(all) == 0 {
			return nil
		}
		either.Parts = append(either.Parts, source.Condition{Op: source.All, Parts: all})
		if c := all[0]; i == 0 {
			list.Column, list.Collation = c.Column, c.Collation
		}
		if c := all[0]; (c.Op == source.Eq || c.Op == source.In) && c.Computed == "" && c.Column == list.Column && c.Collation == list.Collation {
			list.Args = append(list.Args, c.Args...)
		} else {
			list.Op = source.Any
		}
	}
	if list.Op == source.In { // every branch names values of one column
		return []source.Condition{list}
	}
	return []source.Condition{either}
}

// bound finds a comparison whose value bounds its column wherever e is true: from below for Ge, from above for Le.
func (sc *scanner) bound(e *expr.Expr, op expr.Op) (bound comparison, found bool) {
	switch e.Op {
	case expr.And:
		for _, arg := range e.Args {
			if c, ok := sc.bound(arg, op); ok {
				return c, true
			}
		}
	case expr.Or:
		for i, arg := range e.Args {
			c, ok := sc.bound(arg, op)
			if !ok || i > 0 && (c.column != bound.column || c.collation != bound.collation) {
				return bound, false
			}
			if i > 0 {
				c.value = looser(bound.value, c.value, op, c.collation)
			}
			if i > 0 && c.op == expr.Eq {
				c.op = bound.op
			}
			bound = c
		}
		return bound, true
	default:
		c, ok := sc.comparison(e)
		strict := map[expr.Op]expr.Op{expr.Ge: expr.Gt, expr.Le: expr.Lt}[op]
		return c, ok && sc.native(c.column, c.affinity) && (c.op == op || c.op == strict || c.op == expr.Eq)
	}
	return bound, false
}

// looser returns the looser of two bounds. A NULL bound admits nothing.
func looser(a, b *expr.Expr, op expr.Op, collation value.Collation) *expr.Expr {
	if expr.Equal(a, b) {
		return a
	}
	extreme := &expr.Expr{Op: expr.Call, Name: "min", Collation: collation, Args: []*expr.Expr{a, b}}
	if op == expr.Le {
		extreme.Name = "max"
	}
	return &expr.Expr{Op: expr.Call, Name: "coalesce", Args: []*expr.Expr{extreme, a, b}}
}

func (sc *scanner) arguments(exprs ...*expr.Expr) (args []source.Argument) {
	for _, e := range exprs {
		if v := e.Value; e.Op == expr.Const && (v.Kind() == value.Integer || v.Kind() == value.Text && printable(v.Bytes())) {
			args = append(args, source.Argument{Index: -1, Constant: v})
		} else {
			args, sc.args = append(args, source.Argument{Index: len(sc.args)}), append(sc.args, e)
		}
	}
	return args
}

func printable(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }
