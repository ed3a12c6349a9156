package postgres

import (
	"fmt"
	"testing"

	"github.com/freshet/freshet/internal/postgres/pgtest"
)

const (
	// bag shows a change that is repeated as well as one that is lost.
	bag      = "CREATE TABLE bag (n int); ALTER TABLE bag REPLICA IDENTITY FULL; INSERT INTO bag VALUES (0);"
	wholeBag = "SELECT * FROM bag ORDER BY n"
)

func (p *primary) restartPostgres(mode string) {
	p.t.Helper()
	check(p.t, p.server.Stop(mode))
	check(p.t, p.server.Start())
}

// passReplica takes the log past the LSN of a stopped node, with nothing that is published.
func (n *node) passReplica() {
	lsn := n.state().LSN
	for n.lsn() <= lsn {
		n.exec("SELECT pg_logical_emit_message(false, 'filler', ''), pg_switch_wal()")
	}
}

func TestARestoreFromASnapshotOfTheDiskIsNoticed(t *testing.T) {
	const (
		insert  = "INSERT INTO bag VALUES (1)"
		another = "INSERT INTO bag VALUES (2)"
		// These leave the same catalog, and put no rows in the stream.
		rewrite      = "ALTER TABLE bag ALTER n TYPE int USING 1"
		otherRewrite = "ALTER TABLE bag ALTER n TYPE int USING 2"
		idle         = "SELECT pg_logical_emit_message(false, 'filler', repeat('x', 10000)), pg_switch_wal()"
	)
	run := func(sql string) func(*node) {
		return func(n *node) {
			n.start()
			n.exec(sql)
			n.sync()
			stored := fmt.Sprintf("SELECT '%%s'::pg_lsn >= '%s'", n.lsn())
			eventually(n.t, "the LSN was stored", func() bool {
				return n.exec(fmt.Sprintf(stored, n.raw("SELECT lsn FROM freshet_replica")[0]))[0] == "t"
			})
		}
	}
	for name, c := range map[string]struct {
		mode   string
		lost   func(*node) // what happens after the snapshot
		after  string      // what happens after the restore
		copies int64
	}{
		"a transaction is lost":        {"immediate", run(insert), "SELECT", 1},
		"another takes its place":      {"fast", run(insert), another, 1},
		"one comes where none was":     {"fast", run(idle), another, 1},
		"a copied table is lost":       {"fast", run(rewrite), otherRewrite, 1},
		"the replica has lost nothing": {"fast", run(idle), "SELECT", 0},
		"a copy of everything is lost": {"fast", func(n *node) {
			n.exec(insert)
			n.exec("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
			n.start()
		}, "SELECT", 1},
		"the replica was of format 1": {"fast", func(n *node) {
			run(insert)(n)
			n.stop()
			n.toFormat(1)
			run("SELECT")(n)
		}, "SELECT", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := primaryOn(t, pgtest.Start(t, "autovacuum=off"), bag).follow(Options{})
			n.stop()
			restore, err := n.server.Snapshot(c.mode)
			check(t, err)
			c.lost(n)
			n.stop()
			check(t, restore())
			n.exec(c.after)
			n.passReplica()

			n.start()
			got, want := fmt.Sprint(n.rows(wholeBag)), fmt.Sprint(n.exec(wholeBag))
			if got != want {
				t.Errorf("the node was ready with %s, and not %s", got, want)
			}
			n.exec("INSERT INTO bag VALUES (3)")
			n.same(wholeBag)
			n.copied(c.copies)
		})
	}
}

func TestRestartsCopyNothing(t *testing.T) {
	t.Parallel()
	n := primaryOn(t, pgtest.Start(t), bag).follow(Options{})
	for _, mode := range []string{"immediate", "fast"} {
		for _, sql := range []string{
			"SELECT",
			"INSERT INTO bag VALUES (1); COMMIT; INSERT INTO bag VALUES (2)",
			"SELECT pg_logical_emit_message(true, 'other', 'a'), pg_logical_emit_message(false, 'other', 'b')",
			"ALTER TABLE bag ALTER n TYPE int USING n + 1", // The node's last commit is then that of a copy.
		} {
			n.exec(sql)
			n.sync()
			n.stop()
			n.restartPostgres(mode)
			n.start()
			n.same(wholeBag)
			n.copied(0)

			n.stop()
			n.exec("INSERT INTO bag VALUES (3)")
			n.start()
			n.same(wholeBag)
			n.copied(0)
		}
	}
}

func TestARoleThatMayNotMarkTheLogStillCopies(t *testing.T) {
	n := newPrimary(t, bag+`CREATE PUBLICATION p FOR TABLE bag; GRANT SELECT ON bag TO public;
		DO $$ DECLARE f regprocedure; BEGIN
			FOR f IN SELECT oid FROM pg_proc WHERE proname = 'pg_logical_emit_message' LOOP
				EXECUTE format('REVOKE ALL ON FUNCTION %s FROM public', f);
			END LOOP;
		END $$`).newNode()
	_, n.from = n.role("")
	n.opts.Publication = "p"
	n.start()
	n.exec("ALTER TABLE bag ADD x int DEFAULT 1")
	n.same(wholeBag)
	n.copied(2)
}
