package flow

import (
	"context"
	"sync"

	"github.com/freshet/freshet"
)

// timeline relates a fold's states to the versions of its database, so that a program can show both at one moment.
//
// A command commits its events, then feeds the fold's tables in a further version, and then publishes its state. So a program reads
// the length of the log along with its queries, and takes the state that has that many events. A version that has the events and
// not yet the tables' rows matches no state, and the program polls again.
type timeline struct {
	// length gives the number of events in the log.
	length *query
	// state is where a program that has no query on the database reads the state, and hears of changes to it.
	state interface {
		origin
		listen(*program) (stop func())
	}

	mu     sync.Mutex
	newest *epoch
	// stalled says that no state is coming for the log's last events, since the fold is closed or cannot read them.
	stalled bool
	changed chan struct{} // closed at the next change to those; nil unless somebody waits
}

// epoch is a published state. Each links to the next, so the states that a slow poll may need last for as long as it holds the first.
type epoch struct {
	state  any
	events int64
	// fed is a version from which the fold's tables have this state, until the log grows.
	fed  uint64
	next *epoch
}

func lengthQuery(db *freshet.DB, fold string) *query {
	return &query{db: db, sql: lastEventQuery, args: []any{fold}}
}

func (t *timeline) read(from *sources) any {
	if d := from.on(t.length.db); d != nil {
		for _, f := range d.folds {
			if f.timeline == t {
				return f.state
			}
		}
	}
	return t.state.read(from)
}

func (t *timeline) database() *freshet.DB { return t.length.db }

func (t *timeline) listen(p *program) (stop func()) { return t.state.listen(p) }

func (t *timeline) add(e *epoch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.newest != nil {
		t.newest.next = e
	}
	t.newest, t.stalled = e, false
	t.notify()
}

func (t *timeline) stall() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stalled = true
	t.notify()
}

func (t *timeline) notify() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

func (t *timeline) last() *epoch {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.newest
}

// stateAt returns the state at a version, at which the log had a length, and whether there is one. It looks from an epoch that was
// published before that version, and waits for the fold to get that far. If the log cannot tell, it returns the newest state.
func (t *timeline) stateAt(ctx context.Context, e *epoch, length answer, version uint64) (state any, found bool) {
	if length.err != nil || length.Rows.Len() == 0 {
		return t.last().state, true
	}
	events := length.Rows.At(0).Row()[0].Int()
	if events < e.events { // some were deleted
		return t.last().state, true
	}
	for e.events < events {
		next, wait := t.after(e)
		if next != nil {
			e = next
			continue
		} else if wait == nil {
			return e.state, true
		}
		select {
		case <-wait:
		case <-ctx.Done():
			return nil, false
		}
	}
	return e.state, e.events == events && e.fed <= version
}

// after returns the epoch after e, or else what to wait for, or neither if the fold is stalled.
func (t *timeline) after(e *epoch) (next *epoch, wait <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e.next != nil || t.stalled {
		return e.next, nil
	} else if t.changed == nil {
		t.changed = make(chan struct{})
	}
	return nil, t.changed
}
