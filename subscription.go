package freshet

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Subscription is a live query. It is safe for concurrent use.
//
// Subscriptions with the same SQL share its plan, and those with the same arguments too share one view: its state,
// results and patches.
type Subscription struct {
	group      *engine.Group
	within     *Group // nil unless it was made by Group.Subscribe
	query      engine.Query
	subscriber atomic.Pointer[engine.Subscriber]
	closed     atomic.Bool
	pending    bool // it is in within.pending

	mu      sync.Mutex
	joining []*engine.Subscriber // the subscribers that calls of join are waiting for
}

// Refresh among a query's arguments lets it use 'now', CURRENT_TIMESTAMP and their kin. The time that
// they tell is rounded down to a whole interval, and when that moves on, the query is computed afresh.
type Refresh time.Duration

// Subscribe starts a live query, which lasts until it or db is closed. ctx
// bounds only the computing of the first result. The arguments are those of
// database/sql, sql.Named included, and may have a [Refresh] among them.
// Pass a slice, a map or a struct as a string of its JSON, for json_each or ->> to read.
//
// A query that is not one deterministic SELECT, or that fails on the current data, gives a [*QueryError].
func (db *DB) Subscribe(ctx context.Context, sql string, args ...any) (*Subscription, error) {
	return (&Subscription{group: db.engine.NewGroup()}).start(ctx, sql, args)
}

func (s *Subscription) start(ctx context.Context, sql string, args []any) (*Subscription, error) {
	s.query.SQL = sql
	bound, err := bind(&s.query, args, s.group.Times())
	if err == nil {
		err = s.join(ctx, s.query, bound)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// bind converts a query's arguments, and moves a Refresh from them to q.
func bind(q *engine.Query, args []any, times gotype.TimeFormat) (sqlite.Args, error) {
	isRefresh := func(arg any) bool {
		_, ok := arg.(Refresh)
		return ok
	}
	if i := slices.IndexFunc(args, isRefresh); i >= 0 {
		q.Refresh = time.Duration(args[i].(Refresh))
		args = slices.Concat(args[:i], args[i+1:])
		if q.Refresh < time.Millisecond || slices.ContainsFunc(args, isRefresh) {
			return sqlite.Args{}, &QueryError{Message: "a query takes one Refresh, of at least a millisecond", SQL: q.SQL}
		}
	}
	bound, err := times.Args(args)
	q.HasTime = bound.HasDefaultTime
	if err != nil {
		return bound, exported(query.Describe(q.SQL, err))
	}
	return bound, nil
}

// join moves s to the view of a query and arguments. If that query fails now, s stays where it was.
func (s *Subscription) join(ctx context.Context, q engine.Query, args sqlite.Args) error {
	joining := s.group.Add(q, args)
	defer s.await(joining)()
	unused := joining // or, once s has moved, the subscriber that it had before
	var failure error
	err := s.group.Sync(ctx, func(u engine.Update) {
		s.within.recordChanges(u)
		if s.closed.Load() {
			failure = ErrClosed
			return
		}
		if failure = joining.Outcome().Err; failure != nil {
			return
		}
		joining.Owner = s
		unused = s.subscriber.Swap(joining)
		if unused != nil || s.within != nil {
			s.within.markPending(s)
			s.group.Notify()
		}
	})
	if unused != nil {
		unused.Close()
	}
	if err = cmp.Or(err, failure); err == nil && s.closed.Load() {
		s.subscriber.Load().Close()
		err = ErrClosed
	}
	return s.describe(err)
}

// await lets Close close m too, until done is called. Otherwise a group would go on building a view for nobody.
func (s *Subscription) await(m *engine.Subscriber) (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.joining = append(s.joining, m)
	if s.closed.Load() {
		m.Close()
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.joining = slices.DeleteFunc(s.joining, func(other *engine.Subscriber) bool { return other == m })
		if len(s.joining) == 0 {
			s.joining = nil
		}
	}
}

// SetArgs gives the query other arguments, such as a larger LIMIT or the next page's key. Later
// results are for those, and a [Result.Patch] from an earlier result holds only what differs.
// If the query fails with them, it keeps the old ones. With no [Refresh], it has the one that it started with.
func (s *Subscription) SetArgs(ctx context.Context, args ...any) error {
	q := s.query
	bound, err := bind(&q, args, s.group.Times())
	if err != nil {
		return err
	}
	return s.join(ctx, q, bound)
}

// Read returns a query's result with every commit made before the call, and does not subscribe. The arguments and
// errors are those of [DB.Subscribe]. It shares the view of any subscription to the same query and arguments, and
// keeps that current for Options.IdleTime, so reading again costs no more than the writes in between.
func (db *DB) Read(ctx context.Context, sql string, args ...any) (Result, error) {
	s, err := db.Subscribe(ctx, sql, args...)
	if err != nil {
		return Result{}, err
	}
	defer s.subscriber.Load().Leave()
	return s.Latest(ctx)
}

// Latest returns a result that includes every commit made before the call, so
// it is the way to wait for one's own write. A [*QueryError] means that the
// query fails at that version. The subscription stays, and may work again later.
func (s *Subscription) Latest(ctx context.Context) (Result, error) {
	result, _, err := s.sync(ctx)
	return result, err
}

func (s *Subscription) sync(ctx context.Context) (result Result, generation uint64, err error) {
	var failure error
	err = s.group.Sync(ctx, func(u engine.Update) {
		s.within.recordChanges(u)
		generation = u.Generation
		result, failure = resultOf(s.subscriber.Load(), u)
	})
	if err == nil && s.closed.Load() {
		err = ErrClosed
	}
	if err != nil {
		return Result{}, generation, s.describe(err)
	}
	return result, generation, failure
}

func resultOf(m *engine.Subscriber, u engine.Update) (Result, error) {
	if err := m.Outcome().Err; err != nil {
		return Result{}, exported(err)
	}
	return Result{version: u.Version, resultHandle: engine.NewHandle(*m.Outcome())}, nil
}

// errUnsubscribed is ErrClosed in words that do not blame the database.
type errUnsubscribed struct{}

func (errUnsubscribed) Error() string { return "subscription is closed" }
func (errUnsubscribed) Unwrap() error { return ErrClosed }

func (s *Subscription) describe(err error) error {
	if errors.Is(err, ErrClosed) && s.closed.Load() {
		return errUnsubscribed{}
	}
	return exported(err)
}

// Updates yields the current result, and then each later one that differs, in
// version order. A slow reader skips versions, never sees part of a commit, and
// holds up nobody.
//
// While the query fails it yields a [*QueryError], and goes on if the loop does.
// Any other error, such as that of ctx or [ErrClosed], is the last thing yielded.
// While another process holds the file locked, it waits.
func (s *Subscription) Updates(ctx context.Context) iter.Seq2[Result, error] {
	return func(yield func(Result, error) bool) {
		var (
			last    Result // zero before the first result, and while the query fails
			failure string
		)
		for {
			result, generation, err := s.sync(ctx)
			var fault *QueryError
			switch {
			case errors.Is(err, ErrLocked): // it has waited for the busy timeout
				continue
			case errors.As(err, &fault):
				if fault.Message != failure && !yield(Result{}, err) {
					return
				}
				last, failure = Result{}, fault.Message
			case err != nil:
				yield(Result{}, err)
				return
			default:
				if !result.sameRows(last) && !yield(result, nil) {
					return
				}
				last, failure = result, ""
			}
			if err := s.group.Wait(ctx, generation); err != nil {
				yield(Result{}, s.describe(err))
				return
			}
		}
	}
}

// Close ends the subscription. Calls that are waiting fail with [ErrClosed]. Results stay valid.
// A view is freed when it has had no subscription for Options.IdleTime. It is idempotent.
func (s *Subscription) Close() {
	s.closed.Store(true)
	if s.within == nil {
		s.group.Close()
	} else {
		s.within.remove(s)
		s.group.Notify()
	}
	if m := s.subscriber.Load(); m != nil {
		m.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.joining {
		m.Close()
	}
}
