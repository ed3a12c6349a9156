package pagetest

import (
	"testing"

	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/page"
)

// Viewer is one session's subscription, and a copy of the page that follows its patches.
type Viewer struct {
	t    testing.TB
	sub  *flow.Subscription[page.Document]
	last page.Document
	copy *Copy
	// Ops counts the operations so far, by name.
	Ops map[string]int
}

// View subscribes until the test ends.
func View[S comparable](t testing.TB, h *page.Handler[S], session S) *Viewer {
	t.Helper()
	sub, err := h.Program().Subscribe(t.Context(), session)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sub.Close)
	v := &Viewer{t: t, sub: sub, Ops: map[string]int{}}
	v.last = v.latest()
	v.copy = Load(string(v.last.AppendHTML(nil)))
	return v
}

// Visit has v follow the session of another from now on, with the page that it has.
func (v *Viewer) Visit(other *Viewer) { v.sub = other.sub }

func (v *Viewer) latest() page.Document {
	v.t.Helper()
	result, err := v.sub.Latest(v.t.Context())
	if err != nil {
		v.t.Fatal(err)
	}
	return result.Value()
}

// Want requires both the maintained page and the replay of its patches to be some HTML, byte for byte.
func (v *Viewer) Want(html string) {
	v.t.Helper()
	next := v.latest()
	patch := next.AppendPatch(nil, v.last)
	names, err := v.copy.Apply(patch)
	if err != nil {
		v.t.Fatalf("%v, in %s", err, patch)
	}
	for _, name := range names {
		v.Ops[name]++
	}
	v.last = next
	if string(next.AppendHTML(nil)) != html {
		v.t.Fatalf("the page is\n%s\nwant\n%s", next.AppendHTML(nil), html)
	} else if v.copy.String() != html {
		v.t.Fatalf("the patch %s gave\n%s\nwant\n%s", patch, v.copy, html)
	}
}

// WantPointwise requires that a program was never rebuilt, and that it has so many pointwise nodes besides the two that assemble a page.
func WantPointwise[S comparable](t testing.TB, h *page.Handler[S], want int) {
	t.Helper()
	n, plan := -2, h.Program().Plan()
	for _, step := range plan {
		if step.Kind == flow.Pointwise {
			n++
		}
	}
	if stats := h.Program().Stats(); n != want || len(stats.Rebuilds) > 0 {
		t.Errorf("%d nodes are pointwise, want %d; it did %+v\n%s", n, want, stats, plan)
	}
}

// Must returns v, or panics with err.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
