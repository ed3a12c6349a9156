package infer

import (
	"cmp"
	"math"
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/typeset"
)

// aggregate reads a call of an aggregate or of a window function.
func (w *walker) aggregate(name string, e *ast.FuncCall, s *scope) operand {
	// What a CASE around the call shows holds for one row, and not for all that the call reads.
	defer func(known []*column) { w.known = known }(w.known)
	w.known = s.filtered
	if e.Over != nil {
		w.window(e.Over, s)
		// SQLite computes all windows but one in subqueries.
		return plain(w.summary(name, w.arguments(e, s), e.Filter != nil || mayBeEmpty(e.Over, s)).PerhapsPlain())
	}

	var before []int
	for in := s; in != nil; in = in.outer {
		before = append(before, in.reads)
	}
	mayLackRow := s.mayLackRow
	s.mayLackRow = false
	args := w.arguments(e, s)
	s.mayLackRow = mayLackRow

	// An aggregate belongs to the innermost SELECT whose columns it reads.
	owner := s
	for owner != nil && owner.reads == before[0] {
		owner, before = owner.outer, before[1:]
	}
	if owner = cmp.Or(owner, s); owner != s {
		w.known = nil
		args = w.arguments(e, s)
	}
	owner.aggregated = true
	result := w.summary(name, args, e.Filter != nil || owner.core == nil || owner.core.GroupBy == nil)
	if owner != s {
		result.Set = result.PerhapsPlain()
	} else if s.windowed { // SQLite then aggregates in a subquery
		result.Set = result.Plain()
	}
	return result
}

func (w *walker) arguments(e *ast.FuncCall, s *scope) []operand {
	w.condition(e.Filter, s)
	w.order(e.OrderBy, s)
	defer w.assume(nonNull(e.Filter, s, isTrue))()
	return w.exprs(e.Args, s)
}

func (w *walker) window(window *ast.WindowDef, s *scope) {
	w.exprs(window.Partition, s)
	w.order(window.OrderBy, s)
	for _, bound := range []*ast.FrameBound{window.StartBound, window.EndBound} {
		if bound != nil && bound.Expr != nil {
			w.expr(bound.Expr, s).usedAs(assigned, anyReal)
		}
	}
}

// mayBeEmpty reports whether a window's frame can lack the current row.
func mayBeEmpty(window *ast.WindowDef, s *scope) bool {
	if name := cmp.Or(window.Base, window.Name); window.NameOnly && name != nil && s.core != nil {
		i := slices.IndexFunc(s.core.Windows, func(def *ast.WindowDef) bool { return sameName(def.Name.Name, name.Name) })
		if i < 0 {
			return true
		}
		window = s.core.Windows[i]
	}
	return window.Exclude == ast.ExcludeCurrentRow || window.Exclude == ast.ExcludeGroup ||
		window.StartBound != nil && window.StartBound.Type == ast.BoundFollowing ||
		window.EndBound != nil && window.EndBound.Type == ast.BoundPreceding
}

// summary returns the outcome of an aggregate or a window function, over rows of which there may be none.
func (w *walker) summary(name string, args []operand, mayBeEmpty bool) operand {
	if result, isAdded := w.added(name, args); isAdded {
		return plain(result.OrNullIf(mayBeEmpty))
	}
	switch name {
	case "count", "row_number", "rank", "dense_rank", "ntile":
		if name == "ntile" {
			anyOf(args...).usedAs(assigned, sizes)
		}
		counts := rowCounts
		if name != "count" || !mayBeEmpty && !anyNull(args...) {
			counts.Min = 1
		}
		return plain(typeset.IntegersIn(counts))
	case "percent_rank", "cume_dist":
		return plain(typeset.RealsIn(typeset.Range{Max: 1}))
	}
	if len(args) == 0 {
		return plain(typeset.Unknown)
	}
	x := args[0]
	switch name {
	case "min", "max", "first_value", "last_value":
		return operand{Set: x.PerhapsPlain().OrNullIf(mayBeEmpty), expect: x.expect}
	case "lag", "lead", "nth_value":
		otherwise := plain(typeset.Of(typeset.Null))
		if len(args) > 1 {
			args[1].usedAs(assigned, sizes)
		}
		if len(args) > 2 {
			otherwise = args[2]
			hintAlike(x, otherwise)
		}
		return plain(typeset.Union(x.Set, otherwise.Set).PerhapsPlain())
	case "sum", "total", "avg":
		x.usedAs(hinted, anyNumber)
		return plain(summed(name, x.Set).OrNullIf(name != "total" && (mayBeEmpty || anyNull(x))))
	case "group_concat", "string_agg":
		anyOf(args[1:]...).usedAs(hinted, anyText)
		return plain(anyText.OrNullIf(mayBeEmpty || anyNull(x)))
	case "json_group_array":
		list := built(typeset.ArrayOf(x.Nested()))
		list.NonEmpty = !mayBeEmpty
		return list
	case "json_group_object":
		list := built(typeset.RecordOf(args[len(args)-1].Nested()))
		list.NonEmpty = !mayBeEmpty && !anyNull(x)
		return list
	case "jsonb_group_array", "jsonb_group_object":
		return plain(anyBlob)
	}
	return plain(typeset.Unknown)
}

// summed returns the outcomes of sum, total or avg over some values. Infinities can cancel, which gives NULL.
func summed(name string, x typeset.Set) typeset.Set {
	number := numeric(x)
	if number.Kinds == 0 {
		return typeset.RealsIn(typeset.Range{})
	}
	result := typeset.RealsIn(around(number.Bounds().Magnitude() * rowCounts.Max))
	if name == "sum" {
		result = typeset.Union(result, typeset.IntegersIn(number.Integers.Times(rowCounts))).Keeping(number.Kinds)
	}
	return result.OrNullIf(math.IsInf(number.Bounds().Magnitude()*rowCounts.Max, 0))
}
