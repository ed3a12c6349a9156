package postgres

import (
	"fmt"
	"strings"
	"testing"
)

// filtered has rows outside a publication's WHERE, whose bodies are too large to be sent unless they change.
const filtered = `CREATE EXTENSION citext; CREATE TABLE t (id citext, org int, n int, body text, more jsonb, PRIMARY KEY (id, org));
	CREATE FUNCTION large(seed int) RETURNS text RETURN (SELECT string_agg(md5(concat(seed, i)), '') FROM generate_series(1, 200) AS i);
	INSERT INTO t SELECT i, 2, 0, large(i), to_jsonb(large(-i)) FROM generate_series(1, 2) AS i;
	CREATE TABLE log (id serial PRIMARY KEY, body text); CREATE PUBLICATION p FOR TABLE t WHERE (org = 1), log;`

const bringIn = "UPDATE t SET org = 1 WHERE id = '1';"

func TestALargeValueIsFetchedForARowThatEntersAFilter(t *testing.T) {
	for name, later := range map[string]string{
		"nothing":               "",
		"another column":        "UPDATE t SET n = 1",
		"the value":             "UPDATE t SET body = large(7)",
		"the value to NULL":     "UPDATE t SET more = NULL",
		"deleted":               "DELETE FROM t",
		"truncated":             "TRUNCATE t",
		"out again":             "UPDATE t SET org = 2",
		"a new key":             "UPDATE t SET id = '3' WHERE id = '1'",
		"another takes its key": "UPDATE t SET id = '3' WHERE id = '1'; UPDATE t SET id = '1', org = 1 WHERE id = '2'",
	} {
		t.Run(name, func(t *testing.T) {
			p := newPrimary(t, filtered)
			n := p.follow(Options{Publication: "p"})
			for _, between := range []string{"", "COMMIT;"} {
				n.stop()
				p.exec(bringIn + between + later)
				n.start()
				got, err := n.ask("SELECT * FROM t ORDER BY id")
				check(t, err)
				n.expect(between, []string{got}, []string{p.answer("SELECT * FROM t WHERE org = 1 ORDER BY id")})
				p.exec("DELETE FROM t; INSERT INTO t SELECT i, 2, 0, large(i), to_jsonb(large(-i)) FROM generate_series(1, 2) AS i")
				n.copied(0)
			}
		})
	}
}

// The log has the body as of each transaction, and the node starts with all of them behind it.
func TestAFetchedValueIsNeverShownEarly(t *testing.T) {
	const logBody = "INSERT INTO log (body) SELECT body FROM t WHERE id = '1';"
	n := newPrimary(t, filtered).follow(Options{Publication: "p"})
	n.stop()
	n.exec(bringIn + logBody)
	n.exec(strings.Repeat("INSERT INTO log (body) SELECT NULL FROM generate_series(1, 5000); COMMIT;", 10))
	n.exec("UPDATE t SET body = large(7);" + logBody)
	check(t, n.launch())
	eventually(t, "the node caught up", func() bool {
		got := n.raw(`SELECT (SELECT count(body) FROM log),
			(SELECT body FROM t) IS (SELECT body FROM log WHERE body NOT NULL ORDER BY id DESC LIMIT 1)`)[0]
		if strings.HasSuffix(got, "|0") {
			t.Fatal("the row has a body that it did not have then")
		}
		return got == "2|1"
	})
	n.copied(0)
}

func TestALargeValueIsFetchedByARoleThatMayReadOnlySomeColumns(t *testing.T) {
	n := newPrimary(t, filtered+"CREATE PUBLICATION few FOR TABLE t (id, org, body) WHERE (org = 1)").newNode()
	role, url := n.role("")
	n.exec(fmt.Sprintf("GRANT SELECT (id, org, body) ON t TO %s", role))
	n.from, n.opts.Publication = url, "few"
	n.start()
	n.exec(bringIn)
	n.has("SELECT body FROM t", n.exec("SELECT large(1)")...)
	n.copied(1)
}

func TestALargeValueIsFetchedFromAPartition(t *testing.T) {
	p := newPrimary(t, filtered+`CREATE TABLE whole (LIKE t INCLUDING ALL) PARTITION BY LIST (id);
		CREATE TABLE part PARTITION OF whole DEFAULT; INSERT INTO whole SELECT * FROM t;
		CREATE PUBLICATION by_root FOR TABLE whole WHERE (org = 1) WITH (publish_via_partition_root)`)
	n := p.follow(Options{Publication: "by_root"})
	n.exec("UPDATE whole SET org = 1")
	n.same("SELECT * FROM whole ORDER BY id")
	n.copied(0)
}

// entering has many rows outside the WHERE of its publication.
const entering = `CREATE TABLE t (id int, live bool, n int, body text, PRIMARY KEY (id, live));
	ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
	INSERT INTO t SELECT i, false, 0, repeat(md5(i::text), 70) FROM generate_series(1, 1500) AS i;
	CREATE TABLE tick (id serial PRIMARY KEY); CREATE PUBLICATION p FOR TABLE t WHERE (live), tick;`

func TestTooManyFetchesGiveWayToACopy(t *testing.T) {
	n := newPrimary(t, entering).follow(Options{Publication: "p"})
	n.exec("UPDATE t SET live = true")
	n.same("SELECT id, md5(body) FROM t ORDER BY id")
	n.copied(1)
}

// Each fetch finds a row that a later transaction has written, and that comes only after another fetch.
func TestSteadyFetchesDoNotPutOffEveryCommit(t *testing.T) {
	n := newPrimary(t, entering+"DELETE FROM t WHERE id > 20").follow(Options{Publication: "p"})
	var load []string
	for id := range 20 {
		load = append(load, fmt.Sprintf(`UPDATE t SET live = true WHERE id = %d + 1; INSERT INTO tick DEFAULT VALUES; COMMIT;
			UPDATE t SET live = false WHERE id = (%[1]d + 19) %% 20 + 1`, id))
	}
	stop := n.repeat(strings.Join(load, "; COMMIT;") + "; COMMIT; PERFORM pg_sleep(0.001)")
	n.advances("SELECT count(*) FROM tick")
	stop()
	n.same("SELECT id, md5(body) FROM t WHERE live ORDER BY id")
}
