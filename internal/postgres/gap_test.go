package postgres

import (
	"testing"

	"github.com/freshet/freshet/internal/postgres/pgtest"
)

// These are the ways in which rows change with no word of it in the stream.

func TestRowsThatWereLoadedUnloggedAreCopied(t *testing.T) {
	const load = "ALTER TABLE u SET UNLOGGED; INSERT INTO u VALUES (2); ALTER TABLE u SET LOGGED"
	for name, c := range map[string]struct{ setUp, publication, query string }{
		"all tables": {"CREATE TABLE u (id int PRIMARY KEY); CREATE PUBLICATION p FOR ALL TABLES", "p", "SELECT * FROM u ORDER BY id"},
		"no index": {"CREATE TABLE u (id int); ALTER TABLE u REPLICA IDENTITY FULL; CREATE PUBLICATION p FOR TABLES IN SCHEMA public",
			"p", "SELECT * FROM u ORDER BY id"},
		"partition": {"CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE u PARTITION OF t DEFAULT",
			"", "SELECT * FROM t ORDER BY id"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newPrimary(t, c.setUp+"; INSERT INTO u VALUES (1)").follow(Options{Publication: c.publication})
			n.exec(load)
			n.same(c.query)
			if n.copied(1); name != "no index" {
				n.exec("TRUNCATE u")
				n.same(c.query)
				n.copied(0)
			}
		})
	}
}

func TestAPartitionThatCameAndWentLeavesNoRows(t *testing.T) {
	for _, end := range []string{"DROP TABLE brief", "TRUNCATE brief", "ALTER TABLE t DETACH PARTITION brief"} {
		t.Run(end, func(t *testing.T) {
			n := newPrimary(t, `CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id);
				CREATE TABLE one PARTITION OF t FOR VALUES IN (1);
				CREATE PUBLICATION p FOR TABLE t WITH (publish_via_partition_root)`).follow(Options{Publication: "p"})
			n.stop()
			n.exec("CREATE TABLE brief PARTITION OF t FOR VALUES IN (2); INSERT INTO t VALUES (1), (2)")
			n.exec(end)
			n.start()
			n.has("SELECT * FROM t", "1")
		})
	}
}

func TestARestoreThatKeepsTheSlotIsNoticed(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	n := primaryOn(t, server, oneTable).follow(Options{})
	n.stop()
	restore, err := server.Backup()
	check(t, err)
	n.start()
	n.exec("INSERT INTO t (n) VALUES (3)")
	n.sync()
	n.stop()
	check(t, restore())
	n.exec("SELECT pg_switch_wal()") // past where the replica is
	n.start()
	n.same("SELECT * FROM t ORDER BY id")
}
