package postgres

import (
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/postgres/pgtest"
)

// These are about sharing a primary with its other work.

func (p *primary) slots() []string {
	return p.exec("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")
}

func TestACopyDoesNotBeginWithNoRoomForItsSlot(t *testing.T) {
	t.Parallel()
	p := primaryOn(t, pgtest.Start(t, "max_replication_slots=2"), oneTable)
	p.exec("SELECT pg_create_physical_replication_slot('other')")
	n := p.newNode()
	check(t, n.launch())
	n.logged("raise max_replication_slots")
	if copies := n.follower.tracker.CopiedTables.Load(); copies != 0 {
		t.Errorf("%d tables were copied in vain", copies)
	}
	p.exec("SELECT pg_drop_replication_slot('other')")
	n.same("SELECT * FROM t ORDER BY id")
}

func TestANodeThatDiesWaitingForASnapshotLeavesNoSlot(t *testing.T) {
	t.Parallel()
	p := primaryOn(t, pgtest.Start(t), oneTable) // the open transaction would hold up every copy on a shared server
	p.session()("BEGIN; INSERT INTO t (n) VALUES (3)")
	address, err := ParseAddress(p.url())
	check(t, err)
	c, err := address.connect(t.Context(), "dying", true)
	check(t, err)
	failed := make(chan error)
	go func() {
		follower := &Follower{slot: slotOf(randomName()), log: slog.New(slog.DiscardHandler)}
		_, err := (&session{Follower: follower}).takeSnapshot(t.Context(), c)
		failed <- err
	}()
	eventually(t, "the snapshot waited", func() bool {
		return p.exec("SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'") != nil
	})
	check(t, c.Conn().(*net.TCPConn).CloseWrite()) // all that Postgres hears of a process that is killed
	eventually(t, "the slot went", func() bool { return p.slots() == nil })
	if <-failed == nil {
		t.Error("there was a snapshot")
	}
}

func TestTheFirstCopyWaitsForATableThatIsLocked(t *testing.T) {
	p := newPrimary(t, oneTable+"CREATE TABLE other (id int PRIMARY KEY)")
	vacuum := p.session()
	vacuum("BEGIN; LOCK t IN SHARE UPDATE EXCLUSIVE MODE")
	n := p.newNode()
	check(t, n.launch())
	eventually(t, "the node tried", func() bool { return strings.Contains(n.log.String(), "tried again") || !n.follower.tracker.Stale() })
	if !n.follower.tracker.Stale() {
		t.Error("the node is ready without the table")
	}
	vacuum("COMMIT")
	n.stores(tablesSQL, "other", "t")
}

func TestTheFirstCopyIsNotHeldUpByAutovacuum(t *testing.T) {
	t.Parallel()
	p := primaryOn(t, pgtest.Start(t, "autovacuum_naptime=1"), `CREATE TABLE t (id int PRIMARY KEY)
		WITH (fillfactor = 10, autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1);
		INSERT INTO t SELECT generate_series(1, 50000)`)
	eventually(t, "autovacuum began", func() bool {
		return p.exec("SELECT FROM pg_locks WHERE relation = 't'::regclass AND mode = 'ShareUpdateExclusiveLock'") != nil
	})
	p.follow(Options{}).stores(tablesSQL, "t")
}

func TestANewTableThatIsLockedCountsAsLeftOut(t *testing.T) {
	n := newPrimary(t, oneTable).follow(Options{})
	n.stop()
	n.exec("CREATE TABLE u (id int PRIMARY KEY)")
	vacuum := n.session()
	vacuum("BEGIN; LOCK u IN SHARE UPDATE EXCLUSIVE MODE")
	if n.start(); n.follower.tracker.LeftOut.Load() != 1 {
		t.Error("no table counts as left out")
	}
	n.lacks("u", "could not be added to the publication yet")
	vacuum("COMMIT")
	eventually(t, "it was followed", func() bool { return n.follower.tracker.LeftOut.Load() == 0 })
	n.stores(tablesSQL, "t", "u")
}

func TestTheApplicationsTimeoutsDoNotApply(t *testing.T) {
	// some are only in later versions
	const timeouts = "SELECT name FROM pg_settings WHERE name ~ '^(statement|lock|transaction|idle_.*session)_timeout$'"
	p := newPrimary(t, "SELECT")
	for _, name := range p.exec(timeouts) {
		p.exec("ALTER DATABASE " + p.name + " SET " + name + " = '1h'")
	}
	address, err := ParseAddress(p.url())
	check(t, err)
	c, err := address.connect(t.Context(), "copying", true)
	check(t, err)
	defer c.close()
	if got, err := c.ask(t.Context(), "%s AND setting <> '0'", timeouts); err != nil || got != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// Postgres 18 refuses this update unless the generated column is published.
func TestAPublicationFromBeforeAnUpgradeLeavesTablesWritable(t *testing.T) {
	p := newPrimary(t, `CREATE TABLE t (a int, b int GENERATED ALWAYS AS (a + 1) STORED); ALTER TABLE t REPLICA IDENTITY FULL;
		INSERT INTO t VALUES (1); CREATE PUBLICATION freshet_all FOR TABLE t`)
	n := p.follow(Options{})
	n.exec("UPDATE t SET a = 2")
	n.has("SELECT a FROM t", "2")
}
