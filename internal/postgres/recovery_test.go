package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

const oneTable = "CREATE TABLE t (id serial PRIMARY KEY, n int); INSERT INTO t (n) VALUES (1), (2);"

func TestATableWithNoIdentityIsLeftWritable(t *testing.T) {
	n := newPrimary(t, oneTable+`CREATE TABLE bare (n int); INSERT INTO bare VALUES (1);
		CREATE TABLE deferred (n int PRIMARY KEY DEFERRABLE);
		CREATE TABLE refusing (n int PRIMARY KEY); ALTER TABLE refusing REPLICA IDENTITY NOTHING;
		CREATE UNLOGGED TABLE unlogged (n int PRIMARY KEY);
		CREATE TABLE parted (n int) PARTITION BY LIST (n); CREATE TABLE part PARTITION OF parted DEFAULT`).follow(Options{})
	n.stores(tablesSQL, "t")
	for _, table := range []string{"bare", "deferred", "refusing", "unlogged", "parted"} {
		n.logged("table=public." + table)
		n.exec("UPDATE " + table + " SET n = 2")
	}
	n.logged("ALTER TABLE public.bare REPLICA IDENTITY FULL")
	if got := n.follower.tracker.LeftOut.Load(); got != 5 {
		t.Errorf("%d are counted as left out", got)
	}

	n.exec("ALTER TABLE bare ADD PRIMARY KEY (n)")
	n.has("SELECT * FROM bare", "2")
	n.exec("ALTER TABLE t DROP CONSTRAINT t_pkey")
	n.stores(tablesSQL, "bare")
	n.exec("UPDATE t SET n = 3")
}

func TestTheSlotAdvancesWhileTheTablesAreIdle(t *testing.T) {
	n := newPrimary(t, oneTable+"CREATE TABLE busy (n int)").follow(Options{})
	n.exec("INSERT INTO busy SELECT generate_series(1, 10000)")
	reached := fmt.Sprintf("SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = '%s' AND confirmed_flush_lsn >= '%s'",
		n.follower.slot, n.lsn())
	var confirmed []string
	eventually(t, "the slot advanced", func() bool {
		confirmed = n.exec(reached)
		return confirmed != nil
	})
	stored := n.raw("SELECT lsn FROM freshet_replica")[0]
	if n.exec(fmt.Sprintf("SELECT '%s'::pg_lsn >= '%s'", stored, confirmed[0]))[0] != "t" {
		t.Errorf("%s was confirmed, and only %s stored", confirmed, stored)
	}
}

func TestARestartGoesOnFromTheSlot(t *testing.T) {
	n := newPrimary(t, oneTable+"CREATE TABLE bag (n int); ALTER TABLE bag REPLICA IDENTITY FULL").follow(Options{})
	for range 3 {
		n.exec("INSERT INTO bag VALUES (1)") // which would show twice if it were repeated
		n.sync()
		n.stop()
		n.exec("INSERT INTO bag VALUES (2)")
		n.start()
		n.same("SELECT * FROM bag ORDER BY n")
		n.copied(0)
	}
}

func TestWhatBreaksTheStreamLeadsToAFreshCopy(t *testing.T) {
	for reason, harm := range map[string]func(*node, slot){
		"the slot is gone": func(n *node, s slot) { n.exec(fmt.Sprintf("SELECT pg_drop_replication_slot('%s')", s)) },
		"the slot is ahead": func(n *node, s slot) {
			n.exec(fmt.Sprintf("SELECT pg_replication_slot_advance('%s', pg_current_wal_lsn())", s))
		},
		"or publication": func(n *node, _ slot) { n.exec("DROP PUBLICATION freshet_all; DELETE FROM t WHERE id = 1") },
	} {
		t.Run(reason, func(t *testing.T) {
			n := newPrimary(t, oneTable).follow(Options{})
			s := n.follower.slot
			n.stop()
			eventually(t, "the slot was free", func() bool {
				return n.exec(fmt.Sprintf("SELECT active FROM pg_replication_slots WHERE slot_name = '%s'", s))[0] == "f"
			})
			n.exec("INSERT INTO t (n) VALUES (3)")
			harm(n, s)
			n.start()
			n.exec("INSERT INTO t (n) VALUES (4)")
			n.same("SELECT * FROM t ORDER BY id")
			n.copied(1)
			n.logged(reason)
		})
	}
}

func TestAPublicationThatIsDroppedUnderANodeIsMadeAgain(t *testing.T) {
	n := newPrimary(t, oneTable).follow(Options{})
	n.exec("DROP PUBLICATION freshet_all; UPDATE t SET n = 5")
	n.logged("copied tables=1")
	eventually(t, "the update arrived", func() bool { return n.rows("SELECT sum(n) FROM t")[0] == "10" })
}

func TestAnInvalidatedSlotIsReplaced(t *testing.T) {
	t.Parallel()
	n := primaryOn(t, pgtest.Start(t, "max_slot_wal_keep_size=1MB"), oneTable).follow(Options{})
	n.stop()
	eventually(t, "the slot was lost", func() bool {
		n.exec("UPDATE t SET n = n + 1; SELECT pg_switch_wal()")
		return n.exec("CHECKPOINT; SELECT wal_status FROM pg_replication_slots")[0] == "lost"
	})
	n.start()
	n.same("SELECT * FROM t ORDER BY id")
	n.logged("invalidated")
	if slots := n.exec("SELECT temporary FROM pg_replication_slots"); !slices.Equal(slots, []string{"f"}) {
		t.Errorf("the slots are %v", slots)
	}
}

func TestARowThatAnotherProgramRemovedIsNoticed(t *testing.T) {
	n := newPrimary(t, oneTable+"CREATE TABLE other (id int PRIMARY KEY)").follow(Options{})
	n.stop()
	conn, err := sqlite.Open(n.path, sqlite.Config{})
	check(t, err)
	check(t, errors.Join(conn.Exec("DELETE FROM t"), conn.Close()))
	n.start()
	n.exec("UPDATE t SET n = 7 WHERE id = 1")
	n.same("SELECT * FROM t ORDER BY id")
	n.copied(1)
}

func TestAReplicaRefusesWrites(t *testing.T) {
	n := newPrimary(t, oneTable).follow(Options{})
	refused := func(db *freshet.DB) {
		for _, sql := range []string{"DELETE FROM t", "CREATE TABLE u (n)", "PRAGMA application_id = 0", "VACUUM"} {
			if _, err := db.SQL().Exec(sql); !errors.Is(err, store.ErrReplica) {
				t.Errorf("%s: got %v", sql, err)
			}
		}
	}
	refused(n.db)
	n.stop()
	db, err := freshet.Open(t.Context(), n.path, freshet.Options{})
	check(t, err)
	defer db.Close()
	refused(db)
}

func TestADatabaseWithTablesIsNotMadeAReplica(t *testing.T) {
	n := newPrimary(t, oneTable).newNode()
	db, err := freshet.Open(t.Context(), n.path, freshet.Options{})
	check(t, err)
	defer db.Close()
	_, err = db.SQL().Exec("CREATE TABLE t (mine)")
	check(t, err)
	if err := n.try(); err == nil || !strings.Contains(err.Error(), "not a replica") {
		t.Errorf("got %v", err)
	}
	_, err = n.db.SQL().Exec("INSERT INTO t (mine) VALUES (1)")
	check(t, err)
}

func TestUnfollow(t *testing.T) {
	p := newPrimary(t, oneTable)
	a, b := p.follow(Options{Node: "un-a"}), p.follow(Options{Node: "un-b"})
	from, _ := ParseAddress(p.url())
	unfollow := func(node, want string) {
		t.Helper()
		if got := fmt.Sprint(Unfollow(t.Context(), from, node)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", node, got, want)
		}
	}
	unfollow("un-a", "a running node has the slot")
	unfollow("un-c", "one of un_a, un_b")
	a.stop()
	unfollow("un-a", "[the slot freshet_un_a] <nil>")
	p.exec("DELETE FROM t")
	b.has("SELECT * FROM t")
	b.copied(0)
	b.stop()
	unfollow("un-b", "[the slot freshet_un_b the publication freshet_all] <nil>")
	leftovers := "SELECT slot_name FROM pg_replication_slots WHERE database = current_database() UNION SELECT pubname FROM pg_publication"
	if left := p.exec(leftovers); left != nil {
		t.Errorf("%v is left", left)
	}
}

func TestTwoNodesNeverShareASlot(t *testing.T) {
	p := newPrimary(t, oneTable)
	first, second := p.follow(Options{Node: p.name}), p.newNode()
	second.opts.Node = p.name
	check(t, second.launch())
	second.logged("a running node has the slot")
	p.exec("UPDATE t SET n = 9")
	first.same("SELECT * FROM t ORDER BY id")
	first.copied(0)
	first.stop()
	second.same("SELECT * FROM t ORDER BY id")
}

func TestFaultsOfSetUpComeWithTheirFix(t *testing.T) {
	p := newPrimary(t, oneTable+"CREATE PUBLICATION inserts FOR TABLE t WITH (publish = 'insert'); "+
		"CREATE PUBLICATION everything FOR ALL TABLES")
	p.exec("CREATE PUBLICATION named FOR TABLE t; CREATE TABLE u (id int PRIMARY KEY)")
	port, err := pgtest.FreePort()
	check(t, err)
	as := func(options, then string) string {
		role := "role_" + randomName()
		p.exec(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s' %s; %s",
			role, pgtest.Password, options, strings.ReplaceAll(then, "$role", role)))
		return strings.Replace(p.url(), "//postgres:", "//"+role+":", 1)
	}
	for _, c := range []struct{ from, publication, want string }{
		{strings.Replace(p.url(), fmt.Sprint(":", p.server.Port), fmt.Sprint(":", port), 1), "", "check the host, the port"},
		{strings.Replace(p.url(), "disable", "require", 1), "", "sslmode"},
		{strings.Replace(p.url(), "@", "x@", 1), "", "check the user and the password"},
		{strings.Replace(p.url(), "@", "/x@", 1), "", "percent-encoded"},
		{strings.Replace(p.url(), "//postgres:", "//127.0.0.1:1/", 1), "", "percent-encoded"},
		{strings.Replace(p.url(), "disable", "nonsense", 1), "", "not a valid address"},
		{p.url() + "&schema=public", "", "take it out of the address"},
		{p.url() + "&gssencmode=require", "", "take it out of the address"},
		{p.url() + "&keepalives=1&gssencmode=disable", "absent", "CREATE PUBLICATION"},
		{p.server.URL("absent"), "", "the name of the database"},
		{p.url(), "absent", `CREATE PUBLICATION "absent"`},
		{p.url(), "inserts", `ALTER PUBLICATION "inserts" SET`},
		{as("", ""), "", "REPLICATION"},
		{as("REPLICATION", ""), "", "GRANT CREATE ON DATABASE"},
		{as("REPLICATION", ""), "everything", "GRANT SELECT ON public.u TO role_"},
		{as("REPLICATION", "GRANT SELECT ON t TO $role; ALTER TABLE t ENABLE ROW LEVEL SECURITY"), "named", "BYPASSRLS"},
		{as("REPLICATION", "GRANT CREATE ON DATABASE "+p.name+" TO $role"), "", "only its owner may publish it"},
	} {
		n := p.newNode()
		n.from, n.opts.Publication = c.from, c.publication
		if err := n.try(); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), pgtest.Password) {
			t.Errorf("got %v, want %s", err, c.want)
		}
		n.stop()
	}
	if slots := p.exec("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"); slots != nil {
		t.Errorf("%v were left behind", slots)
	}

	n := p.newNode()
	n.from = as("REPLICATION BYPASSRLS", "GRANT SELECT ON t TO $role; ALTER ROLE $role SET default_transaction_read_only = on")
	n.opts.Publication = "named"
	n.start()
	p.exec("ALTER TABLE t ADD x int DEFAULT 1")
	n.same("SELECT * FROM t ORDER BY id")
}

func TestAWrongWALLevelComesWithItsFix(t *testing.T) {
	t.Parallel()
	n := primaryOn(t, pgtest.Start(t, "wal_level=replica"), oneTable).newNode()
	if err := n.try(); err == nil || !strings.Contains(err.Error(), "ALTER SYSTEM SET wal_level = logical") {
		t.Errorf("got %v", err)
	}
}
