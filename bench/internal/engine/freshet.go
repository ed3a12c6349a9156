package engine

import (
	"context"
	"slices"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/bench/internal/workload"
)

// live is what Freshet's two engines share.
type live struct {
	db     *freshet.DB
	fanOut bool
}

func (l live) Close() error { return l.db.Close() }

func (l live) Subscribe(ctx context.Context, queries []workload.Query) (Subscribers, error) {
	s := &Live{subs: make([]*freshet.Subscription, 0, len(queries)), Results: make([]freshet.Result, len(queries))}
	subscribe := l.db.Subscribe
	if l.fanOut {
		s.group, s.position = l.db.NewGroup(), make(map[*freshet.Subscription]int, len(queries))
		subscribe = s.group.Subscribe
	}
	for i, q := range queries {
		sub, err := subscribe(ctx, q.SQL, q.Args...)
		if err == nil {
			s.subs = append(s.subs, sub)
			s.Results[i], err = sub.Latest(ctx)
		}
		if err != nil {
			s.Close()
			return nil, err
		}
		if l.fanOut {
			s.position[sub] = i
		}
	}
	return s, nil
}

// Live is the [Subscribers] of Freshet's engines.
type Live struct {
	// Results holds what each subscriber was last given.
	Results  []freshet.Result
	subs     []*freshet.Subscription
	group    *freshet.Group
	position map[*freshet.Subscription]int
}

// Refresh polls a fan-out's group, and otherwise asks each subscription.
func (s *Live) Refresh(ctx context.Context) (int, error) {
	if s.group == nil {
		for i, sub := range s.subs {
			var err error
			s.Results[i], err = sub.Latest(ctx)
			if err != nil {
				return 0, err
			}
		}
		return len(s.subs), nil
	}
	updates, err := s.group.Poll(ctx)
	for _, u := range updates {
		if u.Err != nil {
			return 0, u.Err
		}
		s.Results[s.position[u.Subscription]] = u.Result
	}
	return len(updates), err
}

// Digest asks the engine for nothing, so a lost update shows as a mismatch.
func (s *Live) Digest(_ context.Context, n int) (string, error) {
	return workload.Digest(s.Results[:n])
}

// Close ends the subscriptions.
func (s *Live) Close() {
	for _, sub := range s.subs {
		sub.Close()
	}
	if s.group != nil {
		s.group.Close()
	}
}

// fed is Freshet on fed tables.
type fed struct {
	live
	tables  []*freshet.Table
	changes []freshet.Change
}

func openFed(ctx context.Context, c Config) (*fed, error) {
	db, err := freshet.Open(ctx, ":memory:", c.Options)
	if err != nil {
		return nil, err
	}
	f := &fed{live: live{db, c.View.Subscribers > 0}}
	for _, t := range c.Workload.Tables {
		if err := f.load(ctx, c.Workload, t); err != nil {
			_ = db.Close()
			return nil, err
		}
	}
	return f, nil
}

func (f *fed) load(ctx context.Context, w *workload.Workload, t *workload.Table) error {
	table, err := f.db.Feed(ctx, t.Create)
	if err != nil {
		return err
	}
	f.tables = append(f.tables, table)
	rows, err := w.Rows(t)
	if err != nil {
		return err
	}
	// Small commits leave no large buffer behind, whose release would hide later growth of the heap.
	for tx := range slices.Chunk(rows, 500) {
		if err := f.Commit(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

func (f *fed) Commit(ctx context.Context, tx workload.Transaction) error {
	f.changes = f.changes[:0]
	for i := range tx {
		switch w, table := &tx[i], f.tables[tx[i].Table.Index]; {
		case w.Old == nil:
			f.changes = append(f.changes, table.Add(w.Row...))
		case w.Row == nil:
			f.changes = append(f.changes, table.Remove(w.Key...))
		default:
			f.changes = append(f.changes, table.Edit(w.Row...))
		}
	}
	return f.db.Apply(ctx, f.changes...)
}

// file is Freshet on a SQLite file.
type file struct {
	live
	*writer
}

func openFile(ctx context.Context, c Config) (*file, error) {
	c.Options.Synchronous = freshet.SyncNormal // An fsync for each commit would swamp all else.
	db, err := freshet.Open(ctx, c.Path, c.Options)
	if err != nil {
		return nil, err
	}
	return &file{live{db, c.View.Subscribers > 0}, newWriter(db.SQL())}, nil
}
