package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/postgres/tables"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

const (
	pollInterval = time.Second
	// copyPollInterval is how long a copy may keep a migration waiting. It is well below the default deadlock_timeout.
	copyPollInterval = 200 * time.Millisecond
	// restFactor limits the observations that clients ask for to a tenth of one connection's time.
	restFactor = 9
)

// observation is what the watcher read from Postgres at one moment: the positions of the log, the tables to replicate,
// and which transactions had ended.
type observation struct {
	upstream.Sample
	// choice is the same pointer for as long as the catalog stands still.
	choice *tables.Choice
	// These complete a catalog that is read on another connection.
	texts      tables.Texts
	searchPath *tables.ServerPath
	// definitions is the value of definitionsSQL from before the choice was read, and derived has the tables of derivedSQL.
	definitions string
	derived     map[uint32]bool
	// The transactions that had ended are those before horizon, except the running ones.
	horizon uint32
	running []uint32
	// synchronous is set if synchronous_standby_names may match this node.
	synchronous bool
}

// saw reports whether the observation includes the effects of a transaction.
func (l *observation) saw(xid uint32) bool {
	return int32(xid-l.horizon) < 0 && !slices.Contains(l.running, xid)
}

// watcher polls Postgres, on the ordinary connection, for what the replication stream does not tell: migrations, how
// far the log has got, and whether a copy's locks are blocking another statement.
type watcher struct {
	*Follower
	conn    conn
	connMu  sync.Mutex // lets the applier use conn between observations
	layout  upstream.Layout
	decoder decoder // for use between observations

	latest   atomic.Pointer[observation]
	news     chan struct{} // has a value after each observation
	requests chan chan *observation
	copying  atomic.Pointer[lockHolder]

	fingerprint  string            // of latest's choice, or "" if the publication or the texts need more work
	postponed    error             // why the publication does
	texts        tables.Texts      // never modified
	storedTexts  map[string]string // the replica's, as the session began
	searchPath   *tables.ServerPath
	configLoaded string // as of searchPath
}

// lockHolder is the Postgres backend that holds table locks for a copy. Calling yield cancels the copy, which releases
// them.
type lockHolder struct {
	pid   uint32
	yield context.CancelCauseFunc
}

var errYielded = errors.New("the copy gave way to a statement that waited for one of its tables, and starts again")

// pace spaces observations by what they cost Postgres.
type pace struct {
	previous time.Duration
}

// restAfter returns how long to wait after an observation. It goes by the quicker of the last two, because one slow
// answer is more often a stalled network than a large catalog, and a long rest would keep the node stale.
func (p *pace) restAfter(took time.Duration) time.Duration {
	cost := min(took, p.previous)
	p.previous = took
	return restFactor * cost
}

func (w *watcher) run(ctx context.Context) error {
	timer := time.NewTimer(pollInterval)
	defer timer.Stop()
	asked, rested := w.tracker.Asked(), (<-chan time.Time)(nil)
	var pace pace
	for {
		var reply chan *observation
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-rested:
			asked, rested = w.tracker.Asked(), nil
			continue
		case reply = <-w.requests:
		case <-asked:
		case <-timer.C:
		}
		took, err := w.observe(ctx)
		if err != nil {
			return err
		} else if reply != nil {
			reply <- w.latest.Load()
		}
		rest := pace.restAfter(took)
		asked, rested = nil, time.After(rest)
		timer.Reset(max(pollInterval, rest))
		if w.copying.Load() != nil {
			timer.Reset(copyPollInterval)
		}
	}
}

// fresh returns an observation that began after the call.
func (w *watcher) fresh(ctx context.Context) (*observation, error) {
	reply := make(chan *observation, 1)
	for requests := w.requests; ; requests = nil {
		select {
		case requests <- reply:
		case l := <-reply:
			return l, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// seeing returns an observation that includes the effects of a transaction from the stream.
func (w *watcher) seeing(ctx context.Context, xid uint32) (*observation, error) {
	l := w.latest.Load()
	if l.saw(xid) {
		return l, nil
	}
	err := w.untilVisible(ctx, func() (visible bool, err error) {
		l, err = w.fresh(ctx)
		return err == nil && l.saw(xid), err
	})
	return l, err
}

// Each statement has its own snapshot, so the catalog is read after the log, and after the list of transactions.
// A log that is flushed to the end of a page may end in half a record, which a sender that has nothing to do cannot send.
const observeSQL = `SELECT pg_current_wal_flush_lsn(), pg_current_wal_insert_lsn(),
	EXISTS (SELECT FROM pg_replication_slots s, pg_stat_get_activity(s.active_pid) a
		WHERE slot_name = '%s' AND a.pid = s.active_pid AND lower(wait_event) = 'walsenderwaitforwal'),
	CASE WHEN %[2]d <> 0 THEN EXISTS (SELECT FROM pg_locks WHERE NOT granted AND %[2]d = ANY (pg_blocking_pids(pid))) END;
SELECT pg_current_snapshot(), strpos(names, '*') > 0 OR strpos(names, lower(current_setting('application_name'))) > 0
	FROM lower(current_setting('synchronous_standby_names')) AS names;
%s;
%s`

// observe queries Postgres and publishes the result as latest. It returns how long the query took, which is the cost of
// an observation when the catalog has not changed.
func (w *watcher) observe(ctx context.Context) (took time.Duration, err error) {
	w.connMu.Lock()
	defer w.connMu.Unlock()
	l, holder := &observation{Sample: upstream.Sample{At: time.Now(), Layout: w.layout}}, w.copying.Load()
	if holder == nil {
		holder = new(lockHolder)
	}
	values, err := w.conn.ask(ctx, observeSQL, w.slot, holder.pid, definitionsSQL, tables.FingerprintSQL)
	took = time.Since(l.At)
	if err != nil {
		return took, err
	} else if err := l.parse(values[0], values[1], values[4]); err != nil {
		return took, err
	}
	if senderIdle := values[2] == "t"; senderIdle && uint64(l.Sendable)%w.layout.Page == 0 {
		l.Sendable = 0
	}
	if inTheWay := values[3] == "t"; inTheWay {
		holder.yield(errYielded)
	}
	l.synchronous, l.definitions = values[5] == "t", values[6]
	if last := w.latest.Load(); values[7] == w.fingerprint {
		l.choice, l.texts, l.derived = last.choice, last.texts, last.derived
	} else if err := w.choose(ctx, l, values[7]); err != nil {
		return took, err
	}
	l.searchPath = w.searchPath
	w.latest.Store(l)
	w.tracker.Sampled(l.Sample)
	select {
	case w.news <- struct{}{}:
	default:
	}
	return took, nil
}

func (l *observation) parse(flushed, inserted, snapshot string) (err error) {
	l.Sendable, err = upstream.ParseLSN(flushed)
	if err != nil {
		return err
	}
	l.Inserted, err = upstream.ParseLSN(inserted)
	if err != nil {
		return err
	}
	return l.parseSnapshot(snapshot)
}

func (l *observation) parseSnapshot(snapshot string) error {
	for i, field := range strings.FieldsFunc(snapshot, func(r rune) bool { return r == ':' || r == ',' }) {
		xid, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			return fmt.Errorf("read a snapshot: %w", err)
		} else if i == 1 {
			l.horizon = uint32(xid)
		} else if i > 1 {
			l.running = append(l.running, uint32(xid))
		}
	}
	return nil
}

// choose completes an observation from the catalog.
func (w *watcher) choose(ctx context.Context, l *observation, fingerprint string) error {
	// These are read on both sides of the catalog, so that a migration in between hides none.
	l.derived = map[uint32]bool{}
	if err := w.readDerived(ctx, l.derived); err != nil {
		return err
	}
	catalog, postponed, err := w.publication.maintain(ctx, w.conn)
	if err != nil {
		return err
	}
	catalog, complete, err := w.withTexts(ctx, catalog)
	if err != nil {
		return err
	} else if err := w.readDerived(ctx, l.derived); err != nil {
		return err
	}
	if !complete {
		w.addStoredTexts(catalog)
	}
	l.texts = catalog.Texts
	w.readSearchPath(ctx, catalog.ConfigLoaded)
	catalog.ServerPath = w.searchPath
	w.fingerprint = fingerprint
	if postponed != nil || !complete {
		w.fingerprint = ""
	}
	if postponed != nil && (w.postponed == nil || postponed.Error() != w.postponed.Error()) {
		w.log.Warn("the publication cannot be brought up to date yet", "error", postponed)
	}
	w.postponed = postponed
	l.choice, err = w.publication.choose(catalog)
	if err == nil {
		w.warnOfOmissions(l.choice)
	}
	return err
}

// warnOfOmissions tells of each once, for as long as it lasts.
func (w *watcher) warnOfOmissions(choice *tables.Choice) {
	known := map[tables.Omission]bool{}
	for _, o := range choice.Omissions {
		known[o] = true
		if !w.warned[o] {
			w.log.Warn("a table is left out", "table", o.Table, "reason", o.Reason)
		}
	}
	for _, table := range choice.Unguarded {
		o := tables.Omission{Table: table}
		known[o] = true
		if !w.warned[o] {
			w.log.Warn("all rows of a table with row-level security are followed, since the publication names it", "table", table)
		}
	}
	w.warned = known
	w.tracker.LeftOut.Store(int64(choice.Pending + len(choice.Omissions)))
}
