package logical

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Clock is a table of one row that changes with the time. Column holds Expr, which reads the time, as text, from Now.
type Clock struct {
	Now, Column expr.ColumnID
	Expr        *expr.Expr
}

// Parts implements Rel.
func (r *Clock) Parts() Parts {
	return Parts{Exprs: []*expr.Expr{r.Expr}, Adds: []expr.ColumnID{r.Now, r.Column}}
}

// WithInputs implements Rel.
func (r *Clock) WithInputs(...Rel) Rel { return r }

// Describe implements Rel.
func (r *Clock) Describe(c *Columns) string { return "clock " + c.Format(r.Expr) }

// TimeArguments gives, for each date function, which arguments are times. If the first is left out, it is 'now'.
var TimeArguments = map[string][]int{
	"date": {0}, "time": {0}, "datetime": {0}, "julianday": {0}, "unixepoch": {0}, "strftime": {1}, "timediff": {0, 1},
}

// MeansNow reports whether a date function takes a time for the current one.
func MeansNow(v value.Value) bool {
	return v.Kind() >= value.Text && slices.Contains([]string{"now", "subsec", "subsecond"}, value.Fold(v.Bytes()))
}

// clockUse is a call that reads the clock, and the expression that stands for it.
type clockUse struct{ call, bound *expr.Expr }

// readClock makes each 'now' in e a scalar subquery on a Clock, so that the rules for a moving value apply to it.
// A call that reads no column goes into that subquery whole, since date('now') moves far less often than the time.
func (s *names) readClock(e *expr.Expr) *expr.Expr {
	return expr.Rewrite(e, func(call *expr.Expr) *expr.Expr {
		if call.Op != expr.Call && call.Op != expr.Hosted || atTime(call, null.Expr) == nil {
			return nil
		}
		if i := slices.IndexFunc(s.clockUses, func(u clockUse) bool { return expr.Equal(u.call, call) }); i >= 0 {
			return s.clockUses[i].bound
		}
		inner := *call
		inner.Args = slices.Clone(call.Args)
		for i, arg := range inner.Args {
			inner.Args[i] = s.readClock(arg)
		}
		s.clockUses = append(s.clockUses, clockUse{call, s.onClock(&inner)})
		return s.clockUses[len(s.clockUses)-1].bound
	})
}

func (s *names) onClock(call *expr.Expr) *expr.Expr {
	start := s.next()
	clock := &Clock{Now: s.Add(Column{Name: "'now'"}), Column: s.Add(Column{Name: "'now'"})}
	clock.Expr = expr.NewColumn(clock.Now)
	sub := &Subquery{Input: &Shared{clock}, Value: expr.NewColumn(clock.Column)}
	switch {
	case !expr.Fixed(call):
		return atTime(call, s.lazy("now", sub, start))
	case (Scope{Columns: s.Columns}).Varies(call): // views share the clock, but not their parameters
		sub.Value = atTime(call, sub.Value)
	default:
		clock.Expr = atTime(call, clock.Expr)
		s.Get(clock.Column).Name = s.Format(call)
	}
	column := s.lazy("now", sub, start)
	s.Get(column.Column).Name = s.Format(call)
	return column
}

// atTime returns a call with some time in place of 'now', or nil if it does not spell that out.
func atTime(call, time *expr.Expr) (result *expr.Expr) {
	args := slices.Clone(call.Args)
	for _, i := range TimeArguments[call.Name] {
		switch {
		case i == len(args):
			args = append(args, time)
		case i > len(args) || args[i].Op != expr.Const || !MeansNow(args[i].Value):
			continue
		case value.Fold(args[i].Value.Bytes()) != "now" && call.Name != "timediff": // 'subsec' is 'now' with that modifier
			args = slices.Insert(args, i, time)
		default:
			args[i] = time
		}
		if result = (&expr.Expr{Op: expr.Hosted, Name: call.Name, Args: args}); expr.FastPathCovers(call.Name, args) {
			result.Op = expr.Call
		}
	}
	return result
}
