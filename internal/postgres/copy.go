package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/postgres/tables"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

// Progress is how far a copy has got.
type Progress struct {
	// Table is empty once the copy has ended, whole or not.
	Table string
	// Total is an estimate, and is never below Rows.
	Rows, Total int64
}

// slowSnapshot is how long a snapshot may take before the log says what it waits for.
const slowSnapshot = 3 * time.Second

// copied describes tables that were copied into the replica's open transaction as of an LSN. The other tables are
// behind them until the stream reaches that LSN.
type copied struct {
	tables map[uint32]bool
	at     upstream.LSN
	// marked is set if the stream is sure to have a transaction after that LSN.
	marked bool
	// filtered is set if one of them has a WHERE, until the stream has a transaction after that LSN.
	filtered bool
}

// snapshot is an open transaction that sees all that committed before an LSN, and nothing else.
type snapshot struct {
	conn   conn
	slot   slot // temporary
	at     upstream.LSN
	choice *tables.Choice
}

func (s *session) takeSnapshot(ctx context.Context, c conn) (*snapshot, error) {
	snap := &snapshot{conn: c, slot: s.slot + slot("_"+randomName())}
	// A backend that waits for transactions would otherwise outlive its node, and keep a slot and a sender. Windows cannot check.
	if _, err := c.ask(ctx, "SET client_connection_check_interval = '1s'"); err != nil && codeOf(err) != codeBadValue {
		return nil, err
	} else if _, err := c.ask(ctx, "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ"); err != nil {
		return nil, err
	}
	slow := time.AfterFunc(slowSnapshot, func() {
		s.log.Warn("a copy is waiting for transactions in Postgres to end: see pg_stat_activity")
	})
	made, err := pglogrepl.CreateReplicationSlot(ctx, c.PgConn, string(snap.slot), "pgoutput",
		pglogrepl.CreateReplicationSlotOptions{Temporary: true, Mode: pglogrepl.LogicalReplication, SnapshotAction: "USE_SNAPSHOT"})
	slow.Stop()
	if err != nil {
		return nil, explainSlot(err)
	}
	snap.at, err = upstream.ParseLSN(made.ConsistentPoint)
	if err != nil {
		return nil, err
	}
	catalog, err := s.publication.read(ctx, c, false)
	if err == nil {
		latest := s.watcher.latest.Load()
		catalog.Texts, catalog.ServerPath = latest.texts, latest.searchPath
		snap.choice, err = s.publication.choose(catalog)
	}
	return snap, err
}

// copyAll replaces the slot and every table. The slot is temporary until the copy is whole, so a node that dies meanwhile leaves none.
func (s *session) copyAll(ctx context.Context, c conn) error {
	// If the copy fails once the new slot is there, that slot must not seem to continue the old rows.
	s.replica.State.Source = ""
	if err := s.replica.Commit(); err != nil {
		return err
	}
	if err := s.slot.drop(ctx, c); err != nil {
		return err
	}
	snap, err := s.takeSnapshot(ctx, c)
	if err != nil {
		return err
	} else if err := checkRoomForSlot(ctx, c); err != nil { // or every try would read all the tables, and then fail
		return err
	}
	for _, t := range s.replica.Tables {
		if err := s.replica.Drop(t); err != nil {
			return err
		}
	}
	if err := s.copyTables(ctx, snap, slices.Collect(maps.Values(snap.choice.Tables))); err != nil {
		return err
	} else if err := s.replica.Describe(snap.choice.Descriptions); err != nil {
		return err
	}
	if _, err := c.ask(ctx, "SELECT pg_copy_logical_replication_slot('%s', '%s', false)", snap.slot, s.slot); err != nil {
		return explainSlot(err)
	} else if err := snap.slot.drop(ctx, c); err != nil {
		return err
	}
	s.replica.State.Source, s.replica.State.LSN = s.source(snap.choice), snap.at
	s.replica.State.Copied = snap.at
	s.replica.State.Last = replica.Transaction{}
	if err := s.replica.Commit(); err != nil {
		return err
	}
	s.visible, s.slotLost = snap.at, false
	s.sameHistory, s.restored = true, false
	clear(s.diverged)
	return nil
}

// copyOutdated copies the tables that need it, and leaves the replica's transaction open.
func (s *session) copyOutdated(ctx context.Context, c conn) (copied, error) {
	snap, err := s.takeSnapshot(ctx, c)
	if err != nil {
		return copied{}, err
	} else if err := snap.slot.drop(ctx, c); err != nil { // the snapshot outlives it
		return copied{}, err
	} else if s.source(snap.choice) != s.replica.State.Source {
		return copied{}, errOutdated
	} else if err := s.dropOthers(snap.choice); err != nil {
		return copied{}, err
	}
	list, done := s.outdated(snap.choice), copied{tables: map[uint32]bool{}, at: snap.at}
	for _, t := range list {
		s.log.Info("copying a table that is new or has changed", "table", t.Source)
		done.tables[t.OID] = true
		done.filtered = done.filtered || t.Filter != 0
		if s.replica.Tables[t.OID] != nil {
			if err := s.replica.Drop(s.replica.Tables[t.OID]); err != nil {
				return done, err
			}
		}
	}
	if err := s.copyTables(ctx, snap, list); err != nil {
		return done, err
	}
	s.replica.State.Copied = snap.at
	done.marked, err = mark(ctx, c)
	return done, err
}

// copyTables creates and fills tables, and ends the snapshot's transaction.
//
// A table that is truncated or rewritten looks empty to an older snapshot, so all are locked first. Each lock is under a
// savepoint, and goes when its table is done, the smallest first. If anybody waits for one, the watcher ends the copy.
func (s *session) copyTables(ctx context.Context, snap *snapshot, list []*tables.Table) error {
	ctx, yield := context.WithCancelCause(ctx)
	defer yield(nil)
	// Closing the socket frees the locks even while this goroutine is busy, as it may be for long with an index.
	defer context.AfterFunc(ctx, func() { _ = snap.conn.Conn().Close() })()
	s.watcher.copying.Store(&lockHolder{snap.conn.PID(), yield})
	defer s.watcher.copying.Store(nil)
	// This observation makes the watcher switch to its shorter interval.
	if _, err := s.watcher.fresh(ctx); err != nil {
		return err
	}
	start, progress := time.Now(), Progress{}
	err := s.lockAndCopy(ctx, snap, list, &progress)
	progress.Table = ""
	s.progress(progress)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	s.tracker.CopiedTables.Add(int64(len(list)))
	s.tracker.CopiedRows.Add(progress.Rows)
	s.log.Info("copied", "tables", len(list), "rows", progress.Rows, "took", time.Since(start).Round(time.Millisecond))
	return nil
}

func (s *session) lockAndCopy(ctx context.Context, snap *snapshot, list []*tables.Table, progress *Progress) error {
	slices.SortFunc(list, func(a, b *tables.Table) int { return cmp.Or(cmp.Compare(a.Rows, b.Rows), cmp.Compare(a.OID, b.OID)) })
	for _, t := range slices.Backward(list) {
		if err := snap.lock(ctx, t); err != nil {
			return err
		}
		progress.Total += t.Rows
	}
	for _, t := range list {
		progress.Table = t.Name
		if err := s.copyTable(ctx, snap, t, progress); err != nil {
			return fmt.Errorf("copy %s: %w", t.Source, err)
		}
	}
	_, err := snap.conn.ask(ctx, "COMMIT")
	return err
}

// from returns what names a table's own rows, and not those of tables that inherit from it.
func from(t *tables.Table) string {
	if t.Partitioned {
		return t.Source
	}
	return "ONLY " + t.Source
}

// lock also makes sure that the table has not been replaced since the snapshot.
func (snap *snapshot) lock(ctx context.Context, t *tables.Table) error {
	var parts []string
	for _, p := range t.Parts {
		parts = append(parts, fmt.Sprintf("{%d,%d}", p.OID, p.File))
	}
	values, err := snap.conn.run(ctx, fmt.Sprintf(`SAVEPOINT locked; SELECT FROM %s LIMIT 0;
		SELECT %s::regclass::oid = %d AND NOT EXISTS (SELECT FROM (SELECT '{%s}'::oid[]) AS given(parts), generate_subscripts(parts, 1) AS i
			WHERE pg_relation_filenode(parts[i][1]) IS DISTINCT FROM parts[i][2])`,
		from(t), tables.Literal(t.Source), t.OID, strings.Join(parts, ",")))
	if err == nil && values[0] != "t" {
		err = errors.New("it was rewritten as the copy began")
	}
	if err != nil {
		return fmt.Errorf("copy %s: %w", t.Source, err)
	}
	return nil
}

func (snap *snapshot) selectSQL(ctx context.Context, t *tables.Table) (string, error) {
	var names []string
	for _, c := range t.Columns {
		names = append(names, schema.Quote(c.Name))
	}
	sql := "SELECT " + strings.Join(names, ", ") + " FROM " + from(t)
	if t.Filter == 0 {
		return sql, nil
	}
	values, err := snap.conn.ask(ctx, "SELECT pg_get_expr(prqual, prrelid) FROM pg_publication_rel WHERE oid = %d", t.Filter)
	return sql + " WHERE " + strings.Join(values, ""), err
}

// copyTable uses SELECT, whose values have the very text that they have in the stream.
func (s *session) copyTable(ctx context.Context, snap *snapshot, t *tables.Table, progress *Progress) error {
	sql, err := snap.selectSQL(ctx, t)
	if err != nil {
		return err
	} else if err := s.replica.Create(t); err != nil {
		return err
	}
	report := func() {
		progress.Total = max(progress.Total, progress.Rows)
		s.progress(*progress)
	}
	report()
	reading, stop := context.WithCancel(ctx)
	defer stop()
	batches := make(chan batch, 1)
	var readErr error
	go func() {
		defer close(batches)
		readErr = readBatches(reading, snap.conn.Exec(reading, snap.conn.unconverted(sql)), t, s.watcher.decoder, batches)
	}()
	writer := s.replica.Rows(t)
	for b := range batches {
		if err != nil {
			continue // until the reader has let go of the connection
		}
		err = writer.InsertMany(b.values)
		for _, column := range b.unreadable {
			err = cmp.Or(err, s.replica.MarkUnreadable(t.OID, column))
		}
		if err != nil {
			stop()
		}
		progress.Rows += int64(len(b.values) / len(t.Columns))
		report()
	}
	if err = cmp.Or(err, readErr); err == nil {
		_, err = snap.conn.ask(ctx, "ROLLBACK TO locked; RELEASE locked")
	}
	return err
}
