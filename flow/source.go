package flow

import (
	"context"
	"slices"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/engine"
)

// origin supplies the values of a shared source node: it is a Var, a fold's timeline or a query with fixed arguments.
type origin interface {
	// read returns the value as of the last poll, or the current one if no database has a say in it.
	read(from *sources) any
	// database returns nil for a Var.
	database() *freshet.DB
}

// sources is subscriptions to queries, in one group for each database. A program has one for its shared nodes, and so has each session
// that gives arguments to a query.
type sources struct {
	changed   func() `footprint:"-"` // must not block
	databases []*database
}

// database is the subscriptions on one database, which are always at one version.
type database struct {
	db       *freshet.DB    `footprint:"-"`
	group    *freshet.Group `footprint:"-"`
	unlisten func()         `footprint:"-"`
	queries  []*followed
	folds    []*foldAt
	failure  any // an answer, if the last poll failed
}

// followed is a query with its answer as of the last poll, which is nil before the first.
type followed struct {
	query  *query
	sub    *freshet.Subscription `footprint:"-"` // nil if the arguments are at fault
	answer any
}

// foldAt is a fold's state as of the last poll.
type foldAt struct {
	timeline *timeline
	state    any
}

// on returns the subscriptions on a database, or nil if there have been none.
func (s *sources) on(db *freshet.DB) *database {
	for _, d := range s.databases {
		if d.db == db {
			return d
		}
	}
	return nil
}

// follow subscribes to a query, which the next poll answers.
func (s *sources) follow(q *query) {
	d := s.on(q.db)
	if d == nil {
		d = &database{db: q.db, group: q.db.NewGroup()}
		d.unlisten = engine.GroupOf(d.group).Listen(s.changed)
		s.databases = append(s.databases, d)
	}
	sub, err := d.group.Add(q.sql, q.args...)
	f := &followed{query: q, sub: sub}
	if err != nil {
		f.answer = answer{err: err}
	}
	d.queries = append(d.queries, f)
}

// unfollow undoes follow.
func (s *sources) unfollow(q *query) {
	d := s.on(q.db)
	d.queries = slices.DeleteFunc(d.queries, func(f *followed) bool {
		if f.query == q && f.sub != nil {
			f.sub.Close()
		}
		return f.query == q
	})
}

// followFold has each poll find the state that a fold had at the version of the queries.
func (s *sources) followFold(t *timeline) {
	s.follow(t.length)
	d := s.on(t.length.db)
	d.folds = append(d.folds, &foldAt{timeline: t})
}

// close ends the subscriptions. It is safe beside a poll, but not beside follow.
func (s *sources) close() {
	for _, d := range s.databases {
		d.unlisten()
		d.group.Close()
	}
}

// poll brings the queries to the newest version, and reports whether any answer may have changed. It fails only with the error of ctx.
func (s *sources) poll(ctx context.Context) (moved bool, err error) {
	for _, d := range s.databases {
		for again := true; again; {
			var starts []*epoch
			for _, f := range d.folds {
				starts = append(starts, f.timeline.last())
			}
			moved = d.poll(ctx) || moved
			if again = !d.findStates(ctx, starts); ctx.Err() != nil {
				return moved, ctx.Err()
			}
		}
	}
	return moved, nil
}

func (d *database) poll(ctx context.Context) (moved bool) {
	updates, err := d.group.Poll(ctx)
	for _, u := range updates {
		for _, f := range d.queries {
			if f.sub == u.Subscription {
				f.answer = answer{engine.OutcomeOf(u.Result).Result, u.Err}
			}
		}
	}
	failed := d.failure != nil
	switch {
	case err == nil:
		d.failure = nil
	case ctx.Err() == nil && !failed:
		d.failure = answer{err: err}
	}
	return len(updates) > 0 || failed != (d.failure != nil)
}

// findStates reports whether each fold had a state at the version of the last poll. starts are their epochs from before that poll.
func (d *database) findStates(ctx context.Context, starts []*epoch) bool {
	for i, f := range d.folds {
		length, _ := d.answerTo(f.timeline.length).(answer)
		var found bool
		if f.state, found = f.timeline.stateAt(ctx, starts[i], length, d.group.Version()); !found {
			return false
		}
	}
	return true
}

func (d *database) answerTo(q *query) any {
	if d.failure != nil {
		return d.failure
	}
	return d.queries[slices.IndexFunc(d.queries, func(f *followed) bool { return f.query == q })].answer
}
