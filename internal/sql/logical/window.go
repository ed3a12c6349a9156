package logical

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
)

// windowCall is a window call whose keys may still be rewritten by GROUP BY.
type windowCall struct {
	*Call
	partition, order []term
}

var (
	frameTypes = map[ast.FrameType]string{ast.FrameRange: "RANGE", ast.FrameRows: "ROWS", ast.FrameGroups: "GROUPS"}
	boundTypes = map[ast.FrameBoundType]string{
		ast.BoundUnboundedPreceding: "UNBOUNDED PRECEDING", ast.BoundPreceding: "%s PRECEDING", ast.BoundCurrentRow: "CURRENT ROW",
		ast.BoundFollowing: "%s FOLLOWING", ast.BoundUnboundedFollowing: "UNBOUNDED FOLLOWING",
	}
	slidingBounds = map[ast.FrameBoundType]op.Bound{
		ast.BoundPreceding: op.Preceding, ast.BoundCurrentRow: op.CurrentRow, ast.BoundFollowing: op.Following,
	}
	exclusions = map[ast.FrameExclude]string{
		ast.ExcludeCurrentRow: " EXCLUDE CURRENT ROW", ast.ExcludeGroup: " EXCLUDE GROUP", ast.ExcludeTies: " EXCLUDE TIES",
	}
)

func (s *names) window(call *Call, over *ast.WindowDef) {
	def := s.inherit(*over, len(s.named))
	w := &windowCall{Call: call, order: s.terms(def.OrderBy)}
	for _, e := range def.Partition {
		operand := s.bind(e)
		w.partition = append(w.partition, term{Key{Collation: operand.Collation}, operand.Expr})
	}
	call.Sliding = &op.Frame{ByValue: true, End: op.CurrentRow}
	if def.Frame != ast.FrameNone {
		end := def.EndBound
		if end == nil {
			end = &ast.FrameBound{Type: ast.BoundCurrentRow}
		}
		between := " BETWEEN " + boundTypes[def.StartBound.Type] + " AND " + boundTypes[end.Type]
		call.Frame = frameTypes[def.Frame] + between + exclusions[def.Exclude]
		for _, bound := range []*ast.FrameBound{def.StartBound, end} {
			if bound.Expr != nil {
				call.Bounds = append(call.Bounds, s.bind(bound.Expr).Expr)
			}
		}
		call.Sliding = &op.Frame{
			ByValue: def.Frame != ast.FrameRows, Start: slidingBounds[def.StartBound.Type], End: slidingBounds[end.Type],
		}
		if exclusions[def.Exclude] != "" || def.Frame == ast.FrameGroups && len(call.Bounds) > 0 {
			call.Sliding = nil
		}
		s.Visit(call.Bounds, func(expr.ColumnID) bool {
			s.gap("", "a window frame that is not constant")
			return false
		})
	}
	if len(w.partition) == 0 {
		s.mayBe(WholeWindow)
	}
	s.windows = append(s.windows, w)
}

// inherit fills in def from the named window that it builds on, among the first n.
func (s *names) inherit(def ast.WindowDef, n int) ast.WindowDef {
	if def.Base == nil {
		return def
	}
	for i := n - 1; i >= 0; i-- {
		if !sameName(s.named[i].Name.Name, def.Base.Name) {
			continue
		}
		base := s.inherit(*s.named[i], i)
		if def.NameOnly {
			return base
		}
		def.Partition = base.Partition
		if def.OrderBy == nil {
			def.OrderBy = base.OrderBy
		}
		return def
	}
	s.unsupported("the window %s", def.Base.Name)
	return def
}

// windowExprs returns the places of all that the window calls evaluate.
func (s *names) windowExprs() (exprs []**expr.Expr) {
	for _, w := range s.windows {
		exprs = append(exprs, &w.Filter)
		for i := range w.Args {
			exprs = append(exprs, &w.Args[i])
		}
		for _, terms := range [][]term{w.partition, w.order} {
			for i := range terms {
				exprs = append(exprs, &terms[i].expr)
			}
		}
	}
	return exprs
}

// addWindows adds one Window to r for each distinct partition.
func (s *names) addWindows(r *relation, later []**expr.Expr) {
	if len(s.windows) == 0 {
		return
	}
	// SQLite computes the windows' input in a subquery, which costs the aggregates their JSON subtype.
	for _, e := range later {
		*e = expr.Rewrite(*e, func(e *expr.Expr) *expr.Expr {
			if e.Op == expr.Column {
				return s.Plain(e)
			}
			return nil
		})
	}
	var (
		windows    []*Window
		partitions [][]term
	)
	for _, w := range s.windows {
		i := slices.IndexFunc(partitions, func(other []term) bool {
			return slices.EqualFunc(other, w.partition, func(a, b term) bool { return a.Key == b.Key && expr.Equal(a.expr, b.expr) })
		})
		if i < 0 {
			i, partitions = len(windows), append(partitions, w.partition)
			over := Over{Partition: s.keys(w.partition)}
			windows = append(windows, &Window{Input: r.rel, Overs: []Over{over}, Order: r.order, Grouped: grouped(r.rel)})
			r.rel = windows[i]
		}
		w.Order = s.keys(w.order)
		over := &windows[i].Overs[0]
		over.Calls = append(over.Calls, w.Call)
	}
	// The rows come out as SQLite sorted them for the first call. Where that tells ties apart, they are shown as it took them.
	r.order = slices.Concat(windows[0].Overs[0].Partition, s.windows[0].Order, r.order)
	if identity, known := Identity(r.rel); known && slices.ContainsFunc(s.windows, (*windowCall).seesTies) {
		r.order = Appended(r.order, identity)
	}
}

// seesTies reports whether the call's values can differ between rows that tie in its order.
func (w *windowCall) seesTies() bool {
	return slices.Contains([]string{"row_number", "ntile", "lag", "lead"}, w.Name) || strings.HasPrefix(w.Frame, "ROWS")
}

// followsWindows reports whether an ORDER BY only repeats the start of the order that the windows have left. SQLite then sorts no more.
func (s *names) followsWindows(order []term, sorted []Key) bool {
	return len(s.windows) > 0 && slices.ContainsFunc(s.windows, (*windowCall).seesTies) && len(order) <= len(sorted) &&
		slices.EqualFunc(order, sorted[:len(order)], func(t term, k Key) bool {
			t.Column = k.Column
			return t.Key == k && expr.Equal(t.expr, s.Expr(k.Column))
		})
}

// grouped reports whether r has a row for each group of a Group.
func grouped(r Rel) bool {
	switch r := r.(type) {
	case *Filter:
		return grouped(r.Input)
	case *Window:
		return r.Grouped
	}
	_, isGroup := r.(*Group)
	return isGroup
}
