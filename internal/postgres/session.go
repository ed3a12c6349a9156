package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/jackc/pglogrepl"

	"github.com/freshet/freshet/internal/postgres/tables"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

// oldestMajor is the first version with the catalogs that are read.
const oldestMajor = 15

// errOutdated ends a stream because some tables have to be copied.
var errOutdated = errors.New("the replica's tables are not those of Postgres")

// session is one attempt to follow Postgres. It lasts as long as its ordinary (non-replication) connection, and may
// open several replication streams in that time.
type session struct {
	*Follower
	watcher *watcher
	// system tells the server, its timeline and the database from all others.
	system string
	// goal is how far Postgres was at the start.
	goal upstream.LSN
	// sameHistory is set once the replica is known to be of the server's history, and restored once it is known not
	// to be. One check is enough for a session, since a restore ends the ordinary connection.
	sameHistory, restored bool
}

// followOnce follows until something fails.
func (f *Follower) followOnce(ctx context.Context) (err error) {
	control, err := f.from.connect(ctx, string(f.slot), false)
	if err != nil {
		return err
	}
	defer control.close()
	f.reached = true
	w := &watcher{Follower: f, conn: control, news: make(chan struct{}, 1), requests: make(chan chan *observation)}
	w.decoder = decoder{control.encoding(), control, &w.connMu}
	s := &session{Follower: f, watcher: w}
	if err := s.start(ctx, control); err != nil {
		return err
	}

	var watching sync.WaitGroup
	ctx, cancel := context.WithCancelCause(ctx)
	watching.Go(func() { cancel(s.watcher.run(ctx)) })
	for err = errOutdated; errors.Is(err, errOutdated); {
		err = s.advance(ctx)
	}
	cancel(err)
	watching.Wait()
	return context.Cause(ctx)
}

// start makes sure that Postgres can be followed before it changes anything there.
func (s *session) start(ctx context.Context, control conn) error {
	if major(control) < oldestMajor {
		return setupErrorf("the server is version %s, and Freshet needs Postgres %d or later",
			control.ParameterStatus("server_version"), oldestMajor)
	}
	if err := s.checkSecurity(ctx, control); err != nil {
		return err
	}
	values, err := control.ask(ctx, `SET default_transaction_read_only = off;
		SELECT current_setting('wal_level'), pg_is_in_recovery(), current_setting('max_slot_wal_keep_size'),
		current_setting('wal_block_size'), pg_size_bytes(current_setting('wal_segment_size')),
		oid FROM pg_database WHERE datname = current_database()`)
	switch {
	case err != nil:
		return err
	case values[0] != "logical":
		return setupErrorf("wal_level is %s, and must be logical: run ALTER SYSTEM SET wal_level = logical, and restart Postgres",
			values[0])
	case values[1] == "t":
		return setupErrorf("%s is a standby: give the address of the primary", s.from)
	}
	layout := &s.watcher.layout
	layout.Page, err = strconv.ParseUint(values[3], 10, 64)
	if err != nil {
		return err
	}
	layout.Segment, err = strconv.ParseUint(values[4], 10, 64)
	if err != nil {
		return err
	} else if err := s.identify(ctx, values[5]); err != nil {
		return err
	} else if err := s.loadTexts(); err != nil {
		return err
	} else if err := s.slot.claim(ctx, control); err != nil {
		return err
	} else if err := s.observeFirst(ctx, control); err != nil {
		return err
	}
	first := s.watcher.latest.Load()
	forRights := func(o tables.Omission) bool { return o.ForRights }
	if i := slices.IndexFunc(first.choice.Omissions, forRights); i >= 0 && len(first.choice.Tables) == 0 {
		return setupErrorf("no table can be followed, such as %s: %s", first.choice.Omissions[i].Table, first.choice.Omissions[i].Reason)
	}
	s.goal = first.Sendable
	if values[2] == "-1" && s.replica.Durable() == 0 {
		s.log.Warn("Postgres keeps its log for a stopped node without limit: " +
			"set max_slot_wal_keep_size, and run freshet unfollow when a node goes for good")
	}
	return nil
}

// observeFirst makes the first observation. Unlike later ones, it waits for locks long enough that autovacuum gives
// way. Writers do not queue behind that wait.
func (s *session) observeFirst(ctx context.Context, control conn) error {
	const setLockTimeout = "SELECT set_config('lock_timeout', least(setting::int8 + 500, 10000)::text, false) " +
		"FROM pg_settings WHERE name = 'deadlock_timeout'"
	if _, err := control.ask(ctx, setLockTimeout); err != nil {
		return err
	} else if _, err := s.watcher.observe(ctx); err != nil {
		return err
	} else if codeOf(s.watcher.postponed) == codeLockTimeout && s.replica.Durable() == 0 {
		return fmt.Errorf("the first copy waits for a table that is locked, as by VACUUM or CREATE INDEX: %w", s.watcher.postponed)
	}
	_, err := control.ask(ctx, "SET lock_timeout = '100ms'")
	return err
}

func (s *session) identify(ctx context.Context, database string) error {
	c, err := s.from.connect(ctx, string(s.slot), true)
	if err != nil {
		return err
	}
	defer c.close()
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	system, err := pglogrepl.IdentifySystem(ctx, c.PgConn)
	// A restore or a failover may keep the slot, and give the replica's LSNs to other transactions.
	s.system = system.SystemID + "/" + database
	if system.Timeline > 1 {
		s.system += fmt.Sprint("@", system.Timeline)
	}
	return err
}

// source identifies the server, database and publication that the rows come from, as the replica stores it. The
// publication is part of it because a slot cannot stream a publication that was created after the slot's position.
func (s *session) source(choice *tables.Choice) string {
	return fmt.Sprint(s.system, "/", choice.Publication)
}

// advance copies what has to be copied, and streams until something fails.
func (s *session) advance(ctx context.Context) error {
	if err := s.replica.Reload(); err != nil {
		return err
	}
	c, err := s.from.connect(ctx, string(s.slot), true)
	if err != nil {
		return err
	}
	defer c.close()
	now, err := s.watcher.fresh(ctx)
	if err != nil {
		return err
	}
	if err := s.dropGuarded(now.choice); err != nil {
		return err
	}
	reason, err := s.whyCopyAll(ctx, c, now)
	if err != nil {
		return err
	}
	var done copied
	if reason != "" {
		s.log.Info("copying every table", "from", s.from.String(), "slot", string(s.slot), "reason", reason)
		err = s.copyAll(ctx, c)
	} else if len(s.outdated(now.choice)) > 0 {
		done, err = s.copyOutdated(ctx, c)
	}
	if err != nil {
		return err
	}
	err = s.stream(ctx, c, done)
	if code := codeOf(err); code == codeWrongState || code == codeNoObject || code == codeNoFile {
		s.slotLost = true
	}
	return err
}

// whyCopyAll returns "" if the slot continues the replica.
func (s *session) whyCopyAll(ctx context.Context, c conn, now *observation) (string, error) {
	slot, err := s.slot.state(ctx, c)
	switch state := s.replica.State; {
	case err != nil:
		return "", err
	case state.LSN == 0:
		return "the replica is new", nil
	case state.Source == "":
		return "the last copy did not finish", nil
	case state.Source != s.source(now.choice):
		return "the replica is of another server, timeline, database or publication", nil
	case !slot.exists:
		return "the slot is gone", nil
	case !slot.usable || s.slotLost:
		return "the slot has been invalidated", nil
	case slot.confirmed > state.LSN:
		return "the slot is ahead of the replica", nil
	case state.LSN > now.Inserted:
		return "the replica is ahead of Postgres", nil
	case s.restored:
		return "Postgres has been put back to before what the replica has", nil
	case !s.sameHistory && slot.confirmed < state.Copied && state.Last.LSN < state.Copied:
		return "the slot is from before the last copy", nil
	}
	return "", nil
}

// outdated returns the tables that the stream cannot bring up to date.
func (s *session) outdated(choice *tables.Choice) (list []*tables.Table) {
	for oid, t := range choice.Tables {
		if s.diverged[oid] || !t.Continues(s.replica.Tables[oid]) {
			list = append(list, t)
		}
	}
	return list
}

// dropOthers drops the replica's tables that are no longer followed.
func (s *session) dropOthers(choice *tables.Choice) error {
	for oid, t := range s.replica.Tables {
		if choice.Tables[oid] == nil {
			s.log.Info("a table is no longer followed", "table", t.Source)
			if err := s.replica.Drop(t); err != nil {
				return err
			}
		}
	}
	return nil
}
