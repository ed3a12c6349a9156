package query

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"weak"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// At a time, one text has up to mostFitted plans that fit all its switches, and then up to mostOrdered more that fit only those of
// its ORDER BY, on which the order of ties depends. Other arguments get the general plan.
const mostFitted, mostOrdered = 64, 16

// fitting is the plans of one query for the outcomes of its switches. See logical.Switch.
type fitting struct {
	switches []logical.Switch
	tests    []expr.Func
	options  plan.Options

	mu     sync.Mutex
	plans  map[outcomes]weak.Pointer[Query] // which last while a view has them
	recent [16]*Query                       // and these last anyway
	made   int
}

// outcomes has a bit for each switch.
type outcomes struct{ known, hold uint64 }

// newFitting returns nil if there are no switches.
func newFitting(switches []logical.Switch, options plan.Options) *fitting {
	if len(switches) == 0 {
		return nil
	}
	f := &fitting{switches: switches, options: options, plans: map[outcomes]weak.Pointer[Query]{}}
	for _, s := range switches {
		f.tests = append(f.tests, expr.Compile(s.Test, nil))
	}
	return f
}

// Fit returns q as it is planned for some parameters, which may be q itself. That reads no more than q does.
// conn must be pinned at the catalog's version.
func (q *Query) Fit(conn *sqlite.Conn, params value.Row) (*Query, error) {
	f := q.fitting
	if f == nil {
		return q, nil
	}
	all, ordering := f.outcomes(params)
	f.mu.Lock()
	defer f.mu.Unlock()
	key := all
	if f.plans[key].Value() == nil && len(f.plans) >= mostFitted {
		maps.DeleteFunc(f.plans, func(_ outcomes, p weak.Pointer[Query]) bool { return p.Value() == nil })
		if len(f.plans) >= mostFitted {
			key = ordering
		}
	}
	if fitted := f.plans[key].Value(); fitted != nil {
		return fitted, nil
	} else if key.known == 0 || len(f.plans) >= mostFitted+mostOrdered {
		return q, nil
	}
	fitted, err := q.planFor(conn, key)
	if err == nil {
		f.plans[key], f.recent[f.made%len(f.recent)] = weak.Make(fitted), fitted
		f.made++
	}
	return fitted, err
}

// Describe returns the explanation of q for no arguments in particular. It has the plan for NULLs, and also the warnings
// of those plans for which one switch has the other outcome.
func (q *Query) Describe(conn *sqlite.Conn) (*plan.Operator, error) {
	nulls := make(value.Row, len(q.params))
	fitted, err := q.Fit(conn, nulls)
	if err != nil || q.fitting == nil {
		return q.Explain, err
	}
	root := *fitted.Explain
	all, _ := q.fitting.outcomes(nulls)
	for i := range q.fitting.switches {
		other, err := q.planFor(conn, outcomes{all.known, all.hold ^ 1<<i})
		if err != nil {
			return nil, err
		}
		for _, warning := range other.Explain.Warnings {
			if !slices.Contains(root.Warnings, warning) {
				root.Warnings = append(slices.Clip(root.Warnings), warning)
			}
		}
	}
	return &root, nil
}

// outcomes returns those of all the switches, and of the ones in an ORDER BY.
func (f *fitting) outcomes(params value.Row) (all, ordering outcomes) {
	for i, test := range f.tests {
		env := expr.Env{Context: &expr.Context{Params: params, Host: op.NoHost{}}}
		if holds := test(&env, nil).True(); env.Err == nil {
			all.set(i, holds)
			if f.switches[i].Orders {
				ordering.set(i, holds)
			}
		}
	}
	return all, ordering
}

func (o *outcomes) set(i int, holds bool) {
	o.known |= 1 << i
	if holds {
		o.hold |= 1 << i
	}
}

func (q *Query) planFor(conn *sqlite.Conn, key outcomes) (*Query, error) {
	switches := slices.Clone(q.fitting.switches)
	for i := range switches {
		switches[i].Known, switches[i].Holds = key.known>>i&1 == 1, key.hold>>i&1 == 1
	}
	fitted := *q
	fitted.text, fitted.fitting, fitted.Reads = newText(q.sqlite), nil, Reads{}
	_, err := fitted.plan(conn, q.fitting.options, switches)
	if _, unsupported := errors.AsType[sqlexpr.Unsupported](err); unsupported || err == nil && !q.Reads.cover(fitted.Reads) {
		return q, nil
	} else if err == nil && q.Explain == nil {
		fitted.Compact()
	} else if err == nil {
		fitted.Explain.Reason += "; other outcomes of " + describeSwitches(switches) + " get plans of their own"
	}
	return &fitted, err
}

func describeSwitches(switches []logical.Switch) (text string) {
	for i, s := range switches {
		if i > 0 {
			text += ", "
		}
		text += expr.Format(s.Test, nil) + map[bool]string{true: " (true here)", false: " (not true here)"}[s.Holds]
	}
	return text
}
