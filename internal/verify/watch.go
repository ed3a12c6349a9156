package verify

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/codec/patch"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Watch is one live query under comparison.
type Watch struct {
	Query
	// Plan is nil while the query cannot be prepared.
	Plan *plan.Operator
	// Live is the engine's answer at the last Check, and Changed says whether that one brought a patch.
	Live    Answer
	Changed bool

	checker *Checker
	// Views are built only by their own group's Sync, so with a group each, the engine's counts name a view.
	group  *engine.Group
	view   *engine.Subscriber
	schema int // the checker's, at the last Check

	referred bool // its last outcome came from SQLite, since the data left the answer to SQLite's plan

	result patch.Result
	client any // the rows, built from patches alone; nil if the next patch must replace them
}

// Watch subscribes to q. The first Check reads it.
func (c *Checker) Watch(q Query) *Watch {
	group := c.engine.NewGroup()
	return &Watch{Query: q, checker: c, group: group, view: group.Add(q.statement(), q.Args), schema: -1}
}

func (q Query) statement() engine.Query { return engine.Query{SQL: q.SQL, Refresh: q.Refresh} }

// Inspect lends out the oracle's connection, on which 'now' is what the query should read.
func (w *Watch) Inspect(ctx context.Context, read func(*sqlite.Conn) error) error {
	return w.checker.Inspect(ctx, func(conn *sqlite.Conn) error {
		if w.Refresh > 0 {
			conn.SetNow(w.checker.now.Truncate(w.Refresh))
			defer conn.SetNow(time.Time{})
		}
		return read(conn)
	})
}

// Close ends the subscription.
func (w *Watch) Close() {
	w.view.Close()
	w.group.Close()
}

// Check brings the query up to date, and returns how it is wrong, if it is.
// The error is for a failure to check.
func (w *Watch) Check(ctx context.Context) (*Mismatch, error) {
	c := w.checker
	mayBuild := w.schema != c.schema || w.Live.Err != nil || w.referred
	if w.schema != c.schema {
		w.Plan, _ = c.engine.Explain(ctx, w.statement(), w.Args) // the view reports the same error
		w.schema = c.schema
	}
	c.log.Reset()
	before := c.Stats()
	outcome, err := w.sync(ctx)
	if err != nil {
		return nil, err
	}
	after := c.Stats()

	w.Changed = false
	if outcome != nil {
		w.referred = after.Referrals > before.Referrals && outcome.Result.Keys == nil
		if m := w.receive(*outcome); m != nil {
			return m, nil
		}
	}
	var want Answer
	if err := w.Inspect(ctx, func(conn *sqlite.Conn) error {
		want = Ask(conn, w.SQL, w.Args)
		return ctx.Err()
	}); err != nil {
		return nil, err
	}
	if m := w.Compare(w.Live, want); m != nil {
		return m, nil
	}

	mayBuild = mayBuild || w.referred || w.Live.Err != nil || w.Plan == nil || w.Plan.Worst() == plan.Recompute
	switch {
	case after.Rebuilds > before.Rebuilds:
		_, cause, _ := strings.Cut(strings.TrimSpace(c.log.String()), " error=")
		return &Mismatch{Kind: Rebuilt, Detail: strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace(cause)}, nil
	case after.Hydrations+after.Reruns > before.Hydrations+before.Reruns && !mayBuild:
		return &Mismatch{Kind: Rehydrated, Detail: fmt.Sprintf("although its mode is %s", w.Plan.Worst())}, nil
	}
	return nil, nil
}

// sync returns the view's outcome, or nil if it is as before.
func (w *Watch) sync(ctx context.Context) (outcome *engine.Outcome, err error) {
	err = w.group.Sync(ctx, func(update engine.Update) {
		for _, m := range update.Changed {
			outcome = m.Outcome()
		}
	})
	return outcome, err
}

func answerOf(outcome engine.Outcome) Answer {
	answer := Answer{Err: outcome.Err, Rows: make([]value.Row, 0, outcome.Result.Rows.Len())}
	for item := range outcome.Result.Rows.Values() {
		answer.Rows = append(answer.Rows, item.Row()[:len(outcome.Result.Columns)])
	}
	return answer
}

// receive plays the client, whose copy must come to equal the new result.
func (w *Watch) receive(outcome engine.Outcome) *Mismatch {
	wasFailing := w.Live.Err != nil
	old, oldRows, client := w.result, w.Live.Rows, w.client
	w.Live = answerOf(outcome)
	w.result = outcome.Result
	w.client = nil
	if outcome.Err != nil {
		w.Changed = !wasFailing
		return nil
	}
	var ops []patch.Op
	if client == nil {
		ops = patch.Replace(w.result)
	} else {
		ops = patch.Diff(old, w.result)
	}
	w.Changed = len(ops) > 0
	text, want := string(patch.AppendJSON(nil, ops)), document(w.result.Columns, w.Live.Rows)
	wrong := func(problem string) *Mismatch { return &Mismatch{Kind: WrongPatch, Detail: problem + ": " + text} }

	var exact Query
	if client != nil && w.Changed && slices.Equal(old.Columns, w.result.Columns) {
		// A number may have changed past the digits of a REAL.
		if exact.sameJSON(client, want) && reflect.DeepEqual(document(old.Columns, oldRows), want) {
			return wrong("it changes nothing")
		} else if slices.ContainsFunc(ops, func(op patch.Op) bool { return op.Path == "" }) {
			return wrong("it replaces the root")
		}
	}
	client, err := applyPatch(client, text)
	if err != nil {
		return wrong(err.Error())
	} else if !exact.sameJSON(client, want) {
		return wrong("it does not lead to the result")
	}
	w.client = client
	return nil
}

// CheckCold compares the rows of the last Check with those of a new subscription.
// They must be identical, even in what SQL leaves open.
func (w *Watch) CheckCold(ctx context.Context) (*Mismatch, error) {
	q := w.Query
	q.SQL += "\n-- cold" // with the same text it would share the warm view
	cold := w.checker.Watch(q)
	defer cold.Close()
	outcome, err := cold.sync(ctx)
	if err != nil {
		return nil, err
	} else if outcome == nil {
		return &Mismatch{Kind: WrongHistory, Detail: "a new subscription got no result"}, nil
	}
	m := Query{Ordered: true}.Compare(w.Live, answerOf(*outcome))
	if m != nil {
		m.Kind = WrongHistory
	}
	return m, nil
}
