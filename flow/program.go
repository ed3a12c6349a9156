package flow

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/base/retain"
)

// closedError is freshet.ErrClosed in words that do not blame the database.
type closedError string

func (e closedError) Error() string { return string(e) + " is closed" }
func (closedError) Unwrap() error   { return freshet.ErrClosed }

const errClosed = closedError("the program")

// defaultVersions is lower than a database's, since retained results are most of a busy session's memory: for a page of 20 rows,
// each takes 2 KB.
const defaultVersions = 8

// Options configure a Program.
type Options struct {
	// RetainVersions is how many results each session keeps for [Result.Resume].
	// The default is 8, and a negative number means none.
	RetainVersions int
	// IdleTime is how long a session's engine and retained results outlive its last reader.
	// The default is 30 seconds, and a negative time means not at all.
	IdleTime time.Duration
}

// Program computes an R for each session S. Its shared nodes advance once for all sessions, and subscribers with
// equal sessions share one engine for the rest. Nothing is computed while nobody reads. It is safe for concurrent use.
type Program[S comparable, R any] struct{ core *program }

// Prepare returns the program of a value, which lasts until it is closed. It checks the queries, and subscribes to those
// that have fixed arguments. ctx bounds only that. For a program that reads no session, let S be struct{}.
func Prepare[S comparable, R any](ctx context.Context, root Value[R], opts Options) (*Program[S, R], error) {
	plan, err := newPlan(root.node, reflect.TypeFor[S]())
	if err != nil {
		return nil, err
	}
	p := &program{
		plan: plan, retained: cmp.Or(opts.RetainVersions, defaultVersions), idleTime: cmp.Or(opts.IdleTime, retain.DefaultIdleTime),
		stopped: make(chan struct{}), nudge: make(chan struct{}, 1), lock: make(ctxMutex, 1),
		given: make([]any, plan.shared), frame: new(frame),
		views: map[any]*view{}, waiting: map[*view]struct{}{}, watchers: map[watch]map[*view]struct{}{},
		stats: freshet.Stats{Prepared: 1, Queries: 1, Rebuilds: map[freshet.Reason]int64{}},
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.sources.changed = p.sourceChanged
	p.expiry = time.AfterFunc(time.Hour, p.expire)
	go p.follow()

	prepared := &Program[S, R]{p}
	if err := p.attach(ctx); err != nil {
		prepared.Close()
		return nil, err
	}
	return prepared, nil
}

// Close ends the subscriptions, whose calls then fail with an error that matches [freshet.ErrClosed]. Results stay valid. It is idempotent.
func (p *Program[S, R]) Close() {
	c := p.core
	c.closing.Do(func() {
		c.cancel()
		for _, unlisten := range c.unlisten {
			unlisten()
		}
		c.sources.close()
		for _, v := range c.allViews() {
			c.dropQueries(v)
		}
		<-c.stopped
		c.expire()
		c.expiry.Stop()
	})
}

// Plan returns the program's nodes.
func (p *Program[S, R]) Plan() Plan {
	var nodes Plan
	for i, s := range p.core.plan.steps {
		nodes = append(nodes, Node{s.name, s.place, s.kind, i >= p.core.plan.shared, slices.Clone(s.inputs)})
	}
	return nodes
}

// Result is a session's value at one version. It is immutable, safe for concurrent use, and cheap to keep.
type Result[R any] struct {
	version  uint64
	root     stamped
	history  *retain.History[any]
	retained int
}

// Value returns the value, which is shared and must not be modified.
func (r Result[R]) Value() R { return as[R](r.root.value) }

// Version returns a number that grows whenever the program's sources are found to have changed.
func (r Result[R]) Version() uint64 { return r.version }

// Cursor returns a short name for r, and retains it among the last that were asked for theirs.
func (r Result[R]) Cursor() string {
	if r.history == nil {
		return ""
	}
	return string(r.history.AppendCursor(nil, 0, r.root.value, r.root.stamp, r.retained))
}

// Resume returns the value that had a cursor, and true, if it is retained and is of the same session and the same run of the program.
func (r Result[R]) Resume(cursor string) (old R, retained bool) {
	if r.history == nil {
		return old, false
	}
	serial, given := r.history.Serial(cursor, 0)
	if !given {
		return old, false
	} else if serial == r.root.stamp {
		return r.Value(), true
	}
	value, retained := r.history.Find(serial)
	return as[R](value), retained
}

// Read returns a session's result with every change made before the call, and does not subscribe. The session's
// engine stays for Options.IdleTime, so reading again costs only the changes in between. A failed render gives a [*Failure].
func (p *Program[S, R]) Read(ctx context.Context, session S) (Result[R], error) {
	v := p.core.hold(session)
	defer p.core.release(v)
	return latest[R](ctx, p.core, v)
}

func latest[R any](ctx context.Context, p *program, v *view) (Result[R], error) {
	r, err := p.latest(ctx, v, true)
	if err = cmp.Or(err, r.err); err != nil {
		return Result[R]{}, err
	}
	return Result[R]{r.version, r.root, v.history, p.retained}, nil
}

// Resume is [Result.Resume] for a cursor of any session. So a reader that moves from one session to another, as from one page of a
// list to the next, can be sent only the difference.
func (p *Program[S, R]) Resume(session S, cursor string) (old R, retained bool) {
	v := p.core.find(session)
	if v == nil {
		return old, false
	}
	serial, given := v.history.Serial(cursor, 0)
	if !given {
		return old, false
	}
	value, retained := v.history.Find(serial)
	return as[R](value), retained
}

// Subscription follows one session's result. It is safe for concurrent use.
type Subscription[R any] struct {
	program *program
	view    *view
	closed  chan struct{}
	closing sync.Once
}

// Subscribe starts a subscription, unless the session's first render fails. ctx bounds only that.
func (p *Program[S, R]) Subscribe(ctx context.Context, session S) (*Subscription[R], error) {
	s := &Subscription[R]{program: p.core, view: p.core.hold(session), closed: make(chan struct{})}
	p.core.countSubscriptions(1)
	if _, err := s.Latest(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Subscription[R]) ended() error {
	select {
	case <-s.closed:
		return closedError("the subscription")
	default:
		return nil
	}
}

// Latest returns a result with every change made before the call. After a [*Failure], the next call starts afresh.
func (s *Subscription[R]) Latest(ctx context.Context) (Result[R], error) {
	if err := s.ended(); err != nil {
		return Result[R]{}, err
	}
	return latest[R](ctx, s.program, s.view)
}

// Updates yields the current result, and then each later one that may differ. A slow reader skips versions, and holds up nobody.
// A failed render yields a [*Failure]; if the loop goes on, it is tried again when a source changes. Any other error is
// the last thing yielded.
func (s *Subscription[R]) Updates(ctx context.Context) iter.Seq2[Result[R], error] {
	return func(yield func(Result[R], error) bool) {
		p, v := s.program, s.view
		seen := ""
		for serial, first := uint64(0), true; ; first = false {
			r, err := p.latest(ctx, v, first)
			err = cmp.Or(s.ended(), err)
			switch {
			case err != nil:
				yield(Result[R]{}, err)
				return
			case r.err != nil:
				if message := fmt.Sprint(r.err); message != seen && !yield(Result[R]{}, r.err) {
					return
				}
				serial, seen = 0, fmt.Sprint(r.err)
			case r.root.stamp != serial:
				if !yield(Result[R]{r.version, r.root, v.history, p.retained}, nil) {
					return
				}
				serial, seen = r.root.stamp, ""
			}
			if news := p.news(v, r); news != nil {
				select {
				case <-news:
				case <-s.closed:
				case <-p.ctx.Done():
				case <-ctx.Done():
				}
			}
		}
	}
}

// Close ends the subscription. Results stay valid. It is idempotent.
func (s *Subscription[R]) Close() {
	s.closing.Do(func() {
		close(s.closed)
		s.program.countSubscriptions(-1)
		s.program.release(s.view)
	})
}
