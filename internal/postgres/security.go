package postgres

import (
	"context"
	"time"

	"github.com/freshet/freshet/internal/postgres/tables"
)

// checkSecurity drops the tables that row-level security forbids, as soon as Postgres answers. It changes nothing in
// Postgres and needs no slot, because a complete replica is served even if the rest of the start fails.
func (s *session) checkSecurity(ctx context.Context, control conn) error {
	if len(s.replica.Tables) == 0 {
		return nil
	}
	catalog, err := s.publication.read(ctx, control, false)
	if err != nil {
		return err
	}
	if catalog.Publication == nil {
		if !catalog.Shared {
			// The name may be misspelt, which the first observation reports.
			return nil
		}
		catalog.Publication = new(tables.Publication)
	}
	return s.dropGuarded(catalog.Choose(s.publication.managed))
}

// dropGuarded drops the tables that row-level security forbids. It commits at once, since the next commit may have
// to wait for a copy. The replica must have no open transaction.
func (s *session) dropGuarded(choice *tables.Choice) error {
	for _, t := range s.replica.Tables {
		reason := choice.Withholds(t)
		if reason == "" {
			continue
		}
		s.log.Warn("a table is dropped from the replica, because of row-level security", "table", t.Source)
		if err := s.replica.Withhold(t, reason); err != nil {
			return err
		}
	}
	if !s.replica.Writing() {
		return nil
	}
	return s.replica.Commit()
}

// untilVisible repeats try until it sees the transactions that it waits for. A commit is in the log a moment before it
// is visible, or for as long as it waits for a synchronous standby. If that standby may be this node, each would wait
// for the other. So untilVisible then gives up, and a later observation finds what was missed.
func (w *watcher) untilVisible(ctx context.Context, try func() (visible bool, err error)) error {
	const longestPause = 256 * time.Millisecond
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		visible, err := try()
		if visible || err != nil {
			return err
		}
		if pause == longestPause && w.latest.Load().synchronous {
			return nil
		}
		if !sleep(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}
