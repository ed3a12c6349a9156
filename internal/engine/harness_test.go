package engine

import (
	"cmp"
	"path/filepath"
	"testing"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

type harness struct {
	*testing.T
	*Engine
}

func newHarness(t *testing.T, kind string, opts Options, setup string) harness {
	t.Helper()
	path := store.Memory
	if kind == "file" {
		path = filepath.Join(t.TempDir(), "test.db")
	}
	opts.Synchronous, opts.IdleTime = "OFF", cmp.Or(opts.IdleTime, -1)
	e, err := Open(t.Context(), path, opts)
	h := harness{t, e}
	h.check(err)
	e.CheckOperators(true)
	t.Cleanup(func() { h.check(e.Close()) })
	h.exec(setup)
	return h
}

// eachStore runs a test on both leaves.
func eachStore(t *testing.T, test func(t *testing.T, kind string)) {
	for _, kind := range []string{"file", "memory"} {
		t.Run(kind, func(t *testing.T) { test(t, kind) })
	}
}

// large marks a test whose size is its point, and which has nothing for the race detector to find.
func large(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a large table")
	}
}

func (h harness) in(t *testing.T) harness { return harness{t, h.Engine} }

func (h harness) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h harness) exec(script string) {
	h.Helper()
	_, _, err := h.store.Exec(h.Context(), script, sqlite.Args{})
	h.check(err)
}

// watched is a view in a group of its own.
type watched struct {
	harness
	group   *Group
	view    *Subscriber
	outcome Outcome
}

func (h harness) add(sql string, params ...value.Value) *watched {
	w := &watched{harness: h, group: h.NewGroup()}
	w.view = w.group.Add(Query{SQL: sql}, sqlite.Args{Positional: params})
	h.Cleanup(w.close)
	return w
}

func (h harness) watch(mode plan.Mode, sql string, params ...value.Value) *watched {
	h.Helper()
	explained, err := h.Explain(h.Context(), Query{SQL: sql}, sqlite.Args{})
	h.check(err)
	if explained.Worst() != mode {
		h.Fatalf("the mode is %s, want %s: %s", explained.Worst(), mode, explained.Reason)
	}
	w := h.add(sql, params...)
	w.sync()
	h.check(w.outcome.Err)
	return w
}

func (w *watched) close() {
	w.group.Close()
	w.view.Close()
}

// sync reports whether the view was among the changes.
func (w *watched) sync() (changed bool) {
	w.Helper()
	w.check(w.group.Sync(w.Context(), func(u Update) {
		for _, m := range u.Changed {
			w.outcome, changed = *m.Outcome(), true
		}
	}))
	return changed
}

func text(o Outcome) string {
	if o.Err != nil {
		return o.Err.Error()
	}
	return string(wire.Rows(o.Result.Columns, o.Result.Rows))
}

// verify brings the view up to date, and compares it with SQLite's answer.
func (w *watched) verify() {
	w.Helper()
	w.sync()
	fresh := &watched{harness: w.harness, group: w.NewGroup()}
	fresh.view = fresh.group.AddOnce(w.view.view.statement.SQL, w.view.view.args)
	defer fresh.close()
	fresh.sync()
	if text(w.outcome) != text(fresh.outcome) {
		w.Fatalf("got  %.500s\nwant %.500s", text(w.outcome), text(fresh.outcome))
	}
}

// write commits a script, and returns the work of bringing the view up to date. The view must not be built again.
func (w *watched) write(script string) (work source.Work, changed bool) {
	w.Helper()
	before := w.Stats()
	w.exec(script)
	changed = w.sync()
	after := w.Stats()
	if after.Hydrations != before.Hydrations || after.Reruns != before.Reruns || after.Rebuilds != 0 {
		w.Fatalf("the view was built again after %s: %+v", script, after)
	}
	return after.Since(before.Work), changed
}
