package fuzz

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/verify"
)

// tally counts what a run covered and found.
type tally struct {
	commits, rollbacks        int
	queries                   int
	modes                     [plan.Recompute + 1]int
	reasons                   map[string]int // for recomputing
	checks, nonEmpty, changed int
	rebuilds, referrals       int64
	returns, caughtUp         int
	sharedSteps               int64
	operators                 map[string]int // the queries that have each
	mismatches, disputes      int
}

func (t *tally) addPlan(p *plan.Operator) {
	if p == nil {
		return
	}
	t.queries++
	if t.operators == nil {
		t.operators = map[string]int{}
	}
	for name := range operatorsOf(p, map[string]bool{}) {
		t.operators[name]++
	}
	t.modes[p.Worst()]++
	if p.Worst() == plan.Recompute {
		if t.reasons == nil {
			t.reasons = map[string]int{}
		}
		t.reasons[p.Reason]++
	}
}

// operatorsOf adds the names in a plan to found, with "filter by keys" for a dynamic filter,
// and "limited group join" for a group join with a limit.
func operatorsOf(p *plan.Operator, found map[string]bool) map[string]bool {
	found[p.Name] = true
	if strings.Contains(p.State, "never reach it") {
		found["filter by keys"] = true
	} else if p.Name == "group join" && strings.Contains(p.State, "page") {
		found["limited group join"] = true
	}
	for _, input := range p.Inputs {
		operatorsOf(input, found)
	}
	return found
}

func (t *tally) addCheck(w *verify.Watch) {
	t.checks++
	if len(w.Live.Rows) > 0 {
		t.nonEmpty++
	}
	if w.Changed {
		t.changed++
	}
}

func share(part, whole int) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(1, whole)))
}

func (t *tally) summary(elapsed time.Duration) string {
	var b strings.Builder
	fmt.Fprintf(&b, "commits:     %d, at %.0f a second; %d more transactions failed\n",
		t.commits, float64(t.commits)/elapsed.Seconds(), t.rollbacks)
	fmt.Fprintf(&b, "queries:     %d: %s incremental, %s partial, %s recompute\n", t.queries,
		share(t.modes[plan.Incremental], t.queries), share(t.modes[plan.Partial], t.queries), share(t.modes[plan.Recompute], t.queries))
	reasons := slices.SortedFunc(maps.Keys(t.reasons), func(a, b string) int {
		return cmp.Or(t.reasons[b]-t.reasons[a], strings.Compare(a, b))
	})
	for _, reason := range reasons[:min(8, len(reasons))] {
		fmt.Fprintf(&b, "%19s %s\n", share(t.reasons[reason], t.queries), reason)
	}
	with := func(operator string) string { return share(t.operators[operator], t.queries) }
	fmt.Fprintf(&b, "sharing:     %s have a shared subplan, which advanced %d times\n", with("shared"), t.sharedSteps)
	fmt.Fprintf(&b, "operators:   %s have a dynamic filter, %s a group join, %s one with a limit, and %s a sort of ties\n",
		with("filter by keys"), with("group join"), with("limited group join"), with("sort ties"))
	fmt.Fprintf(&b, "returns:     %d to idle views, of which %s caught up\n", t.returns, share(t.caughtUp, t.returns))
	fmt.Fprintf(&b, "comparisons: %d: %s had rows, %s had changed\n", t.checks, share(t.nonEmpty, t.checks), share(t.changed, t.checks))
	fmt.Fprintf(&b, "disputed:    %d queries on which SQLite disagreed with itself\n", t.disputes)
	fmt.Fprintf(&b, "referrals:   %d results were left to SQLite, because its plan decides them\n", t.referrals)
	fmt.Fprintf(&b, "rebuilds:    %d\n", t.rebuilds)
	fmt.Fprintf(&b, "mismatches:  %d", t.mismatches)
	return b.String()
}
