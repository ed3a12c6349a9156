package fuzz

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/verify"
)

// tally counts what a run covered and found.
type tally struct {
	commits, rollbacks int
	queries            int
	modes              [plan.Recompute + 1]int
	reasons            map[string]int // for recomputing
	comparisons
	rebuilds, referrals  int64
	returns, caughtUp    int
	colds                int // comparisons with a new view
	sharedSteps          int64
	operators            map[string]int // the queries that have each
	mismatches, disputes int
	shaped               int // the queries that have a shape from any family
	families             map[string]*familyTally
}

// familyTally counts the queries that have a shape from one family, and their comparisons.
type familyTally struct {
	queries int
	modes   [plan.Recompute + 1]int
	comparisons
}

func (t *tally) family(name string) *familyTally {
	if t.families == nil {
		t.families = map[string]*familyTally{}
	}
	if t.families[name] == nil {
		t.families[name] = &familyTally{}
	}
	return t.families[name]
}

var cteName = regexp.MustCompile(` cte\d+`)

func (t *tally) addPlan(p *plan.Operator, shapes []string) {
	if p == nil {
		return
	}
	t.queries++
	t.shaped += min(1, len(shapes))
	for _, name := range shapes {
		t.family(name).queries++
		t.family(name).modes[p.Worst()]++
	}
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
		t.reasons[cteName.ReplaceAllString(p.Reason, "")]++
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

func (t *tally) addCheck(w *verify.Watch, shapes []string) {
	t.add(w)
	for _, name := range shapes {
		t.family(name).add(w)
	}
}

// comparisons counts those with SQLite, by what the result was.
type comparisons struct{ checks, nonEmpty, changed, failed int }

func (c *comparisons) add(w *verify.Watch) {
	c.checks++
	if len(w.Live.Rows) > 0 {
		c.nonEmpty++
	}
	if w.Changed {
		c.changed++
	}
	if w.Live.Err != nil {
		c.failed++
	}
}

func (c *comparisons) shares() string {
	return fmt.Sprintf("%s had rows, %s had changed, %s had failed",
		share(c.nonEmpty, c.checks), share(c.changed, c.checks), share(c.failed, c.checks))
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
	fmt.Fprintf(&b, "shapes:      %s have one from a family\n", share(t.shaped, t.queries))
	for _, name := range slices.Sorted(maps.Keys(t.families)) {
		f := t.families[name]
		fmt.Fprintf(&b, "  %-10s %d: %d incremental, %d partial, %d recompute; %s\n",
			name+":", f.queries, f.modes[plan.Incremental], f.modes[plan.Partial], f.modes[plan.Recompute], f.shares())
	}
	with := func(operator string) string { return share(t.operators[operator], t.queries) }
	fmt.Fprintf(&b, "sharing:     %s have a shared subplan, which advanced %d times\n", with("shared"), t.sharedSteps)
	fmt.Fprintf(&b, "operators:   %s have a dynamic filter, %s a group join, %s one with a limit, and %s a sort of ties\n",
		with("filter by keys"), with("group join"), with("limited group join"), with("sort ties"))
	fmt.Fprintf(&b, "returns:     %d to idle views, of which %s caught up\n", t.returns, share(t.caughtUp, t.returns))
	fmt.Fprintf(&b, "comparisons: %d: %s\n", t.checks, t.shares())
	fmt.Fprintf(&b, "cold:        %d comparisons with a new view\n", t.colds)
	fmt.Fprintf(&b, "disputed:    %d queries on which SQLite disagreed with itself\n", t.disputes)
	fmt.Fprintf(&b, "referrals:   %d results were left to SQLite, because its plan decides them\n", t.referrals)
	fmt.Fprintf(&b, "rebuilds:    %d\n", t.rebuilds)
	fmt.Fprintf(&b, "mismatches:  %d", t.mismatches)
	return b.String()
}
