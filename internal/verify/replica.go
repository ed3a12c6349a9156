package verify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/oracle"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/sql/plan"
)

const (
	// pollInterval is how often the replica is read, and askInterval how often Postgres is at most.
	pollInterval, askInterval = 10 * time.Millisecond, 200 * time.Millisecond
	// stillTime is how long a difference must last. A node may take a second to notice a migration.
	stillTime = 3 * time.Second
)

// ErrBehind matches the error for a replica that differs from Postgres, and does not catch up with it.
var ErrBehind = errors.New("the replica is behind")

// ReplicaOptions configure Replica.
type ReplicaOptions struct {
	// Duration is how long it goes on comparing, and MaxLag how long it waits for the replica each time.
	Duration, MaxLag time.Duration
	// Applied returns the LSN that the replica's file has stored.
	Applied func(context.Context) (upstream.LSN, error)
}

// ReplicaReport is what Replica found.
type ReplicaReport struct {
	Mode plan.Mode
	// Of Postgres's answers, the live result came to have those that are Equal. Others were Open, being one of several that are
	// right, or Moving, since the data changed before a difference could be confirmed.
	Equal, Open, Moving int
	// Patches counts the changes of the live result.
	Patches  int
	Rebuilds int64
	Mismatch *Mismatch
}

// replicaCheck is the state of Replica.
type replicaCheck struct {
	ReplicaOptions
	ReplicaReport
	watch  *Watch
	oracle *oracle.Oracle
}

// Replica compares a live query on a replica, as a client would build it from patches, with Postgres's answers. It writes to neither.
//
// The two cannot be read at one moment. So a difference counts only if the replica has passed the LSN of Postgres's answer, and
// both then stay as they are.
func Replica(ctx context.Context, e *engine.Engine, o *oracle.Oracle, q Query, opts ReplicaOptions) (ReplicaReport, error) {
	q.Ordered, q.Tolerant, q.exactText = o.Ordered(), true, true
	root, err := e.Explain(ctx, q.statement(), q.Args)
	if err != nil {
		return ReplicaReport{}, err
	}
	group := e.NewGroup()
	c := &replicaCheck{ReplicaOptions: opts, oracle: o, watch: &Watch{Query: q, group: group, view: group.Add(q.statement(), q.Args)}}
	defer c.watch.Close()
	c.Mode, c.Patches = root.Worst(), -1 // the first result is no patch
	for end := time.Now().Add(opts.Duration); err == nil; {
		if err = c.compare(ctx); err != nil || time.Now().After(end) {
			break
		}
		_, err = c.follow(ctx, askInterval, func() bool { return false })
	}
	if mismatch, ok := errors.AsType[*Mismatch](err); ok {
		c.Mismatch, err = mismatch, nil
	}
	c.Patches, c.Rebuilds = max(c.Patches, 0), e.Stats().Rebuilds
	return c.ReplicaReport, err
}

// compare judges one answer of Postgres. The error may be a *Mismatch.
func (c *replicaCheck) compare(ctx context.Context) error {
	want, equal, err := c.ask(ctx)
	patches := c.Patches
	if err == nil && !equal {
		equal, err = c.follow(ctx, stillTime, func() bool { return c.Patches != patches || c.differs(want) == nil })
		equal = equal && c.differs(want) == nil
	}
	again := want
	if err == nil && !equal && c.Patches == patches {
		again, equal, err = c.ask(ctx)
	}
	switch {
	case err != nil:
		return err
	case equal:
		c.Equal++
		return nil
	case c.Patches != patches || c.watch.Compare(cellsOf(again), cellsOf(want)) != nil:
		c.Moving++
		return nil
	}
	mismatch := c.differs(again)
	open, err := c.oracle.IsOpen(ctx, func(a, b oracle.Answer) bool {
		m := c.watch.Compare(cellsOf(a), cellsOf(b))
		return m != nil && (m.Kind == mismatch.Kind || mismatch.Kind == WrongOrder) // an open order excuses no wrong row
	})
	if err != nil {
		return err
	} else if !open {
		return mismatch
	}
	c.Open++
	return nil
}

// ask returns Postgres's answer, once the live result is equal to it or the replica has all that it was computed from.
func (c *replicaCheck) ask(ctx context.Context) (want oracle.Answer, equal bool, err error) {
	want, goal, err := c.oracle.Ask(ctx)
	if err != nil {
		return want, false, fmt.Errorf("ask Postgres: %w", err)
	}
	for deadline, seen := time.Now().Add(c.MaxLag), -2; ; {
		applied, err := c.Applied(ctx) // first, so that the result is no older
		if err == nil {
			err = c.step(ctx)
		}
		if err == nil && seen != c.Patches {
			equal, seen = c.differs(want) == nil, c.Patches
		}
		if err != nil || equal || applied >= goal {
			return want, equal, err
		} else if time.Now().After(deadline) {
			return want, false, fmt.Errorf("%w: it is at %s, and has not reached %s in %v", ErrBehind, applied, goal, c.MaxLag)
		}
		time.Sleep(pollInterval)
	}
}

// follow keeps the live result current for some time, or until it has changed and done reports true.
func (c *replicaCheck) follow(ctx context.Context, length time.Duration, done func() bool) (bool, error) {
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(pollInterval) {
		before := c.Patches
		if err := c.step(ctx); err != nil || c.Patches != before && done() {
			return err == nil, err
		}
	}
	return false, nil
}

// step applies the live result's next patch, if there is one.
func (c *replicaCheck) step(ctx context.Context) error {
	outcome, err := c.watch.sync(ctx)
	if err != nil || outcome == nil {
		return cmp.Or(err, ctx.Err())
	} else if mismatch := c.watch.receive(*outcome); mismatch != nil {
		return mismatch
	} else if c.watch.Changed {
		c.Patches++
	}
	return nil
}

// differs returns how the client's copy differs from an answer, or nil.
func (c *replicaCheck) differs(want oracle.Answer) *Mismatch {
	w := c.watch
	if w.Live.Err != nil || want.Err != nil {
		return w.Compare(w.Live, cellsOf(want))
	}
	sameName := func(a, b wire.Column) bool { return a.Name == b.Name }
	if !slices.EqualFunc(w.result.Columns, want.Columns, sameName) {
		return &Mismatch{Kind: WrongColumns, Detail: fmt.Sprintf("got %q, expected %q", namesOf(w.result.Columns), namesOf(want.Columns))}
	}
	return w.Compare(cells(w.client, want), cellsOf(want))
}

func namesOf(columns []wire.Column) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

func cellsOf(a oracle.Answer) Answer {
	if a.Err != nil {
		return Answer{Err: a.Err}
	}
	return cells(document(a.Columns, a.Rows), a)
}

// cells returns a client's rows for Compare. A float is a REAL, since its sums depend on their order. Any other value is its JSON,
// with every digit, and with the members of objects sorted.
func cells(doc any, shape oracle.Answer) (answer Answer) {
	for _, object := range doc.([]any) {
		row := make(value.Row, len(shape.Columns))
		for i, column := range shape.Columns {
			v := object.(map[string]any)[column.Name]
			if number, ok := v.(json.Number); ok && shape.Floats[i] {
				f, _ := number.Float64() // it was printed from one
				row[i] = value.NewReal(f)
			} else if v != nil {
				text, _ := json.Marshal(v) // it came from JSON
				row[i] = value.NewText(string(text))
			}
		}
		answer.Rows = append(answer.Rows, row)
	}
	return answer
}
