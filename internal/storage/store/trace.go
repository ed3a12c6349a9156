package store

import (
	"context"
	"errors"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/pages"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// To trace commits is to find their rows in the WAL. That is how the store follows those that its hooks have not described:
// foreign ones, and its own that change the schema, or whose outcome is in doubt.

// tracer is guarded by the gate.
type tracer struct {
	// pages is at the store's version, or else has the zero position.
	pages pages.Tracker

	// tables is made from these watches and this catalog.
	watches *Watches
	catalog *catalog.Catalog
	tables  []tracedTable
}

// tracedTable is a watched table, and the tables that store it: itself, or its shadows.
type tracedTable struct {
	watch  Watch
	stored []storedTable
	// outdated means that the watch is for a table that has been altered or dropped.
	outdated bool
}

type storedTable struct {
	name   string
	layout *pages.Layout
}

var errUntraceable = errors.New("nothing is known of the last version")

// ForeignCommits counts those of other connections.
type ForeignCommits struct {
	// Untraced is how many of them may have changed a watched table in rows that could not be found.
	Total, Untraced int64
}

// ForeignCommits returns the counts so far. Outside WAL mode, commits that are noticed together count as one.
func (s *Store) ForeignCommits() ForeignCommits {
	return ForeignCommits{Untraced: s.untraced.Load(), Total: s.foreign.Load()}
}

// Traces returns a count that grows before each time that the store traces commits. Those report only the tables that are
// watched then, where others report the name of every table that they write. So a watch that was set before this call
// misses nothing after a Snapshot whose Traces is as large.
func (s *Store) Traces() uint64 { return s.traces.Load() }

// pinLatest pins the database, and leaves the version and the queue describing that pin. The caller holds the gate.
func (s *Store) pinLatest(ctx context.Context) (*reader, error) {
	if !s.monitor.sharesIndex() {
		return s.pinUnindexed(ctx)
	}
	r, at, err := s.pinInWAL(ctx)
	if err != nil || stampAt(at) == s.monitor.expected {
		return r, err
	}
	// The count starts again after a recovery.
	commits := max(1, int64(int32(at.Commits-s.monitor.expected.Count)))
	s.way.note(commits, s.tracer.pages.Position(), at)
	s.queue.foreign = true
	first := s.memory == nil && !s.following.Swap(true)
	s.newVersion()
	if s.foreign.Add(commits); !s.trace(r.conn, at) {
		s.untraced.Add(commits)
	}
	if first || !s.tracer.pages.Mapped() {
		s.stir()
	}
	return r, nil
}

// traceOwn traces a commit of a Session, which has been given its version. The caller holds the gate.
func (s *Store) traceOwn() {
	r, at, err := s.pinInWAL(context.Background())
	if err != nil {
		s.tracer.pages.Reset(pages.Position{})
		s.reset()
		return
	}
	defer s.readers.put(r)
	if s.trace(r.conn, at); !s.following.Load() {
		s.tracer.pages.Reset(at) // or else every own commit would have to keep the map current
	}
}

func (s *Store) pinInWAL(ctx context.Context) (*reader, pages.Position, error) {
	r, err := s.pin(ctx)
	if err != nil {
		return nil, pages.Position{}, err
	}
	at, _ := r.conn.WALPosition() // which it has, since the monitor shares the wal-index
	return r, at, nil
}

// trace queues the changes up to where conn is pinned, and reports whether it has found every row of them.
func (s *Store) trace(conn *sqlite.Conn, to pages.Position) bool {
	s.traces.Add(1)
	whole, err := s.queueTraced(conn, to)
	if err != nil {
		s.tracer.pages.Reset(to)
		s.reset()
	}
	s.schemaVersion = conn.SchemaVersion()
	s.monitor.expect(stampAt(to), true)
	return whole && err == nil
}

func (s *Store) queueTraced(conn *sqlite.Conn, to pages.Position) (whole bool, err error) {
	defer fault.Recover(&err) // the gate is held
	t := &s.tracer
	watches, before := s.watches.Load(), s.schema.Loaded()
	altered := conn.SchemaVersion() != s.schemaVersion
	if t.pages.Position().PageSize == 0 || altered && (before == nil || watches.Len() == 0) {
		return false, errUntraceable
	} else if altered {
		s.schema = s.schema.next()
	}
	if err := t.track(conn, watches, s.schema, before); err != nil {
		return false, err
	}
	changes := map[uint32]pages.Change{}
	for _, c := range t.pages.Advance(conn, to) {
		changes[c.Root] = c
	}
	return s.queueTables(conn, changes), nil
}

// track has the tracker follow the watched tables, which schema describes at conn. before is the catalog at the tracker's
// position, or nil if that is the same one.
func (t *tracer) track(conn *sqlite.Conn, watches *Watches, schema *Schema, before *catalog.Catalog) (err error) {
	var now *catalog.Catalog
	if watches.Len() > 0 {
		if now, err = schema.Catalog(conn); err != nil {
			return err
		}
	}
	if watches == t.watches && now == t.catalog {
		return nil
	}
	var tables []tracedTable
	var trees []pages.Tree
	for watch := range watches.Values() {
		objects, current := storedObjects(watch, now, before)
		table := tracedTable{watch: watch, outdated: !current}
		for _, o := range objects {
			layout, err := o.Layout(conn)
			if err != nil {
				return err
			}
			table.stored, trees = append(table.stored, storedTable{o.Name, layout}), append(trees, layout.Tree)
		}
		tables = append(tables, table)
	}
	t.pages.Track(trees)
	t.watches, t.catalog, t.tables = watches, now, tables
	if before != nil && before != now {
		t.watches = nil // a table whose shadows have been replaced can be followed again from here
	}
	return nil
}

// storedObjects returns the tables that store a watched one. It reports false unless those are the same in both catalogs.
func storedObjects(w Watch, now, before *catalog.Catalog) (objects []*catalog.Object, current bool) {
	o := now.Find(w.Table.Name)
	if o == nil || !o.Describes(w.Table) {
		return nil, false
	}
	objects = []*catalog.Object{o}
	if o.Kind == catalog.Virtual {
		objects = now.Shadows(o)
	}
	for _, stored := range objects {
		if before != nil && !now.Agrees(before, stored.Name) {
			return nil, false
		}
	}
	return objects, true
}

// passOwn moves past a commit whose rows the hooks have captured. It reports false, and does nothing, unless those were
// the only commits since the store's version. The caller holds the gate.
func (s *Store) passOwn(conn *sqlite.Conn, commits uint32) (alone bool) {
	at, _ := conn.WALPosition()
	if at.Commits-s.monitor.expected.Count != commits {
		return false
	}
	s.monitor.expect(stampAt(at), false)
	defer func() {
		if recover() != nil { // the gate is held
			s.tracer.pages.Reset(at)
		}
	}()
	alone = true
	s.tracer.pages.Skip(conn, at)
	return alone
}

// MapBytes returns the memory that tracing keeps, for its map of the watched tables' pages.
func (s *Store) MapBytes() int64 {
	s.gate.Lock()
	defer s.gate.Unlock()
	return s.tracer.pages.Bytes()
}
