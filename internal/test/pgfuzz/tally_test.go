package pgfuzz

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet"
)

// tally counts what a run covered and found.
type tally struct {
	commits, queries                       int
	comparisons, nonEmpty, changed, failed int
	modes                                  map[freshet.Mode]int
	// invalid has the queries that Postgres refuses, which are the generator's fault and are not among queries.
	invalid, refusals, recomputed, rollbacks reasons
	// These have the queries that have ever failed on one side alone.
	nodeErrors, postgresErrors reasons
	faults                     []failure
}

type failure struct{ query, text, setup string }

func newTally() *tally {
	return &tally{
		modes: map[freshet.Mode]int{}, invalid: reasons{}, refusals: reasons{}, recomputed: reasons{}, rollbacks: reasons{},
		nodeErrors: reasons{}, postgresErrors: reasons{},
	}
}

// reasons counts by message.
type reasons map[string]reason

type reason struct {
	count    int
	shortest string
}

var particulars = regexp.MustCompile(`"[^"]*"|\d\d+|\b(t|c|cte|p)\d\b|\$\d`)

func (r reasons) add(message, example string) {
	message = particulars.ReplaceAllString(message, "_")
	entry := r[message]
	if entry.count++; entry.shortest == "" || len(example) < len(entry.shortest) {
		entry.shortest = example
	}
	r[message] = entry
}

func (r reasons) addOnce(message string, w *watch) {
	if key := particulars.ReplaceAllString(message, "_"); !w.noted[key] {
		w.noted[key] = true
		r.add(message, w.String())
	}
}

func (r reasons) total() (n int) {
	for _, entry := range r {
		n += entry.count
	}
	return n
}

func (r reasons) print(b *strings.Builder, heading string) {
	fmt.Fprintf(b, "%s: %d\n", heading, r.total())
	messages := slices.SortedFunc(maps.Keys(r), func(x, y string) int { return cmp.Or(r[y].count-r[x].count, strings.Compare(x, y)) })
	for i, message := range messages {
		if i < 8 || *examples {
			fmt.Fprintf(b, "%8d %s\n", r[message].count, message)
		}
		if *examples {
			fmt.Fprintf(b, "             %.*s\n", *width, strings.Join(strings.Fields(r[message].shortest), " "))
		}
	}
}

func (t *tally) addPlan(p freshet.Plan, w *watch) {
	t.modes[p.Mode]++
	if p.Mode == freshet.Recompute {
		t.recomputed.add(p.Root.Reason, w.String())
	}
}

// report fails the test for each fault. The shortest query comes first, and only that has its schema.
func (t *tally) report(test *testing.T) {
	slices.SortStableFunc(t.faults, func(a, b failure) int { return len(a.query) - len(b.query) })
	for i, f := range t.faults {
		test.Errorf("%s\n%s", f.text, f.query)
		if i == 0 {
			test.Log(f.setup)
		}
	}
}

func share(part, whole int) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(1, whole)))
}

func (t *tally) summary(elapsed time.Duration) string {
	var b strings.Builder
	t.invalid.print(&b, "queries that Postgres refused")
	t.rollbacks.print(&b, "transactions that failed")
	t.refusals.print(&b, "queries that the node refused")
	t.recomputed.print(&b, "queries that are recomputed")
	t.nodeErrors.print(&b, "queries that at some time failed only on the node")
	t.postgresErrors.print(&b, "queries that at some time failed only in Postgres")
	fmt.Fprintf(&b, "of the comparisons, %s had rows, %s had changed, and %s failed on both sides\n",
		share(t.nonEmpty, t.comparisons), share(t.changed, t.comparisons), share(t.failed, t.comparisons))
	accepted := t.queries - t.refusals.total()
	fmt.Fprintf(&b, "%d commits at %.0f a second, %d queries, %d comparisons, %d failures; %s refused; ",
		t.commits, float64(t.commits)/elapsed.Seconds(), t.queries, t.comparisons, len(t.faults), share(t.refusals.total(), t.queries))
	b.WriteString("of the rest")
	for _, mode := range []freshet.Mode{freshet.Incremental, freshet.Partial, freshet.Recompute} {
		fmt.Fprintf(&b, ", %s %s", share(t.modes[mode], accepted), mode)
	}
	return b.String()
}
