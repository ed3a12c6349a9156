package postgres

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/postgres/dialect"
	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// edit runs a script on the file of a node that is stopped.
func (n *node) edit(script string) {
	n.t.Helper()
	library, err := dialect.Postgres{}.Library()
	check(n.t, err)
	conn, err := sqlite.Open(n.path, sqlite.Config{Library: library})
	check(n.t, err)
	check(n.t, errors.Join(conn.Exec(script), conn.Close()))
}

func testdata(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	check(t, err)
	return string(text)
}

// state reads the file of a node that is stopped, as unfollow does.
func (n *node) state() replica.State {
	n.t.Helper()
	conn, err := sqlite.Open(n.path, sqlite.Config{})
	check(n.t, err)
	state, err := replica.ReadState(conn)
	check(n.t, errors.Join(err, conn.Close()))
	return state
}

// toFormat takes a stopped node's replica back to format 1 or 2, but for the forms of its values.
func (n *node) toFormat(format int) {
	n.t.Helper()
	conn, err := sqlite.Open(n.path, sqlite.Config{})
	check(n.t, err)
	views, err := conn.Eval(`SELECT group_concat('DROP VIEW "' || name || '";', '') FROM sqlite_schema WHERE type = 'view'`, nil)
	check(n.t, errors.Join(err, conn.Close()))
	n.edit(views.AsText() + fmt.Sprint("PRAGMA user_version = ", format) + `;
		UPDATE freshet_table SET definition = json_set(json_remove(definition, '$.relation', '$.constraints'), '$.columns', json((
			SELECT json_group_array(json_remove(value, '$.stored', '$.values', '$.typeStamp')) FROM json_each(definition, '$.columns'))))`)
	if format == 1 {
		n.edit(`ALTER TABLE freshet_replica DROP copied; ALTER TABLE freshet_replica DROP last_lsn;
			ALTER TABLE freshet_replica DROP last_xid; ALTER TABLE freshet_replica DROP last_time`)
	}
}

// cutOff points a node at a port where nothing listens.
func (n *node) cutOff() {
	port, err := pgtest.FreePort()
	check(n.t, err)
	n.from = fmt.Sprintf("postgres://app@127.0.0.1:%d/app", port)
}

// The fixtures must never be rewritten: they are what releases have left on people's disks.
func TestAReplicaOfAnOlderFormatOpens(t *testing.T) {
	for fixture, want := range map[string]replica.State{
		"format1.sql": {
			Node: "fixture", Source: "7723217901941269815/16417/16430", LSN: 0x794AFC8,
			Last: replica.Transaction{LSN: 0x794AFC8},
		},
		"format2.sql": {
			Node: "fixture", Source: "7726183212588286005/16384/16397", LSN: 0x1927608, Copied: 0x1927428,
			Last: replica.Transaction{LSN: 0x19275D8, XID: 729, Time: 1798892211192390},
		},
	} {
		t.Run(fixture, func(t *testing.T) {
			n := (&primary{t: t, server: &pgtest.Server{}}).newNode()
			n.edit(testdata(t, fixture))
			if got := n.state(); got != want {
				t.Errorf("before it was opened, got %+v", got)
			}
			n.cutOff()
			n.start()
			const query = "SELECT id, title, (SELECT count(*) FROM billing.log) FROM issue WHERE title = 'Crash on save'"
			n.expect(query, n.rows(query), []string{"1|Crash on save|1"})
			n.refuses("SELECT amount FROM billing.log", leftOut, "older Freshet")
			n.refuses("SELECT id FROM issue ORDER BY title", "collation", needsPostgres)
			f := n.follower
			if !f.tracker.Stale() || f.slot != "freshet_fixture" || f.tracker.Lag().Applied != want.LSN {
				t.Errorf("the slot is %s, at %+v", f.slot, f.tracker.Lag())
			}
			n.stop()
			if got := n.state(); got != want {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAReplicaOfAnOlderFormatIsCopiedAgainUnderItsSlot(t *testing.T) {
	for _, format := range []int{1, 2} {
		t.Run(fmt.Sprint(format), func(t *testing.T) {
			n := newPrimary(t, bag+`CREATE TABLE "Paid" (id int PRIMARY KEY, amount numeric, grid int[]);
				INSERT INTO "Paid" VALUES (1, 2.50, '{{1},{2}}')`).follow(Options{})
			s := n.follower.slot
			n.stop()
			n.toFormat(format)
			n.edit(`UPDATE Paid SET amount = 2.5, grid = '[[1],[2]]'`)
			before := n.state()
			n.exec("INSERT INTO bag VALUES (1)")

			// It is stopped when the copy has done one table and begun the other.
			begun, midway, stopped := map[string]bool{}, make(chan struct{}), make(chan struct{})
			n.opts.Progress = func(p Progress) {
				if p.Table != "" && !begun[p.Table] {
					if begun[p.Table] = true; len(begun) == 2 {
						close(midway)
						<-stopped
					}
				}
			}
			check(t, n.launch())
			<-midway
			n.follower.stop()
			close(stopped)
			n.stop()
			n.opts.Progress = nil
			n.cutOff()
			n.start()
			n.expect("cut off", n.rows(`SELECT n, id FROM bag, "Paid"`), []string{"0|1"})
			n.refuses(`SELECT amount FROM "Paid"`, "older Freshet")
			n.refuses(`SELECT grid FROM "Paid"`, "older Freshet")
			if n.stop(); n.state() != before {
				t.Errorf("the state went from %+v to %+v", before, n.state())
			}

			n.from = n.url()
			n.start()
			n.exec("INSERT INTO bag VALUES (2)")
			n.same(wholeBag)
			n.same(`SELECT * FROM "Paid"`)
			n.copied(2)
			if got := n.slots(); !slices.Equal(got, []string{string(s)}) || strings.Count(n.log.String(), "copying every table") != 1 {
				t.Errorf("the slot was made again, or the slots are %v", got)
			}
		})
	}
}

const needsPostgres = "needs to reach Postgres once"

// oldAndCutOff returns a node that has started on a replica of format 2, with Postgres out of reach.
func oldAndCutOff(t *testing.T, setUp string) *node {
	n := newPrimary(t, setUp).follow(Options{})
	n.stop()
	n.toFormat(2)
	n.cutOff()
	n.start()
	return n
}

func TestAReplicaOfAnOlderFormatRefusesWhatItCannotTell(t *testing.T) {
	n := oldAndCutOff(t, `CREATE TABLE t (id int PRIMARY KEY, list int[], twice int GENERATED ALWAYS AS (id * 2) STORED);
		CREATE TABLE parted (key int8 PRIMARY KEY) PARTITION BY LIST (key); CREATE TABLE part PARTITION OF parted DEFAULT;
		INSERT INTO t VALUES (1, '[2:3]={1,2}'); INSERT INTO parted VALUES (4); CREATE VIEW v AS SELECT id FROM t`)
	for _, query := range []string{
		"SELECT * FROM t", "SELECT t.* FROM t", "SELECT to_json(t) FROM t", "SELECT a FROM t AS t (a)",
		"SELECT id FROM t NATURAL JOIN parted", "SELECT list[2] FROM t", "SELECT id FROM v",
	} {
		n.refuses(query, needsPostgres)
	}
	const sure = "SELECT id, key, (SELECT count(*) FROM ONLY parted) FROM t LEFT JOIN parted ON key > id"
	n.expect(sure, n.rows(sure), []string{"1|4|0"})
}

func TestAReplicaOfAnOlderFormatKnowsNoHeirsAndNoSearchPath(t *testing.T) {
	n := oldAndCutOff(t, `CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE heir (n int, PRIMARY KEY (id)) INHERITS (parent);
		CREATE SCHEMA app; CREATE TABLE app.t (a int PRIMARY KEY); CREATE TABLE t (a int8 PRIMARY KEY);
		CREATE TABLE app.lone (b int PRIMARY KEY); INSERT INTO parent VALUES (1); INSERT INTO heir VALUES (2, 3);
		INSERT INTO app.t VALUES (4); INSERT INTO t VALUES (5); INSERT INTO app.lone VALUES (6)`)
	n.refuses("SELECT id FROM parent", "inherits", needsPostgres)
	n.refuses("SELECT a FROM t", "app.t or public.t", needsPostgres)
	const sure = "SELECT parent.id, n, x.a, y.a, b FROM ONLY parent, heir, app.t AS x, public.t AS y, lone"
	n.expect(sure, n.rows(sure), []string{"1|3|4|5|6"})
}

func TestNamesWaitForAReplicaOfAnOlderFormatToBeCopied(t *testing.T) {
	n := oldAndCutOff(t, `CREATE TYPE mood AS ENUM ('calm'); CREATE TABLE t (id int PRIMARY KEY, at timestamptz, s text);
		CREATE VIEW v AS SELECT id FROM t; INSERT INTO t VALUES (1)`)
	names := map[string]string{
		"column": "SELECT at FROM t", "view": "SELECT id FROM v", "sorted": "SELECT id FROM t ORDER BY s", "typed": "SELECT 'calm'::mood",
		"sure": "SELECT id FROM t",
	}
	base, log, err := n.serveNames(names)
	check(t, err)
	contains(t, log.String(), "name=column", "name=view", "name=sorted", "name=typed")
	contains(t, callName(t, base, "sure"), `[{"id":1}]`)
	contains(t, callName(t, base, "column"), needsPostgres)
	_, _, err = n.serveNames(map[string]string{"typo": "SELECT id FROM :t"})
	contains(t, fmt.Sprint(err), `in typo: syntax error at or near ":t"`)
}

// If this fails, replicas that are on people's disks would be misread: the change needs a new format.
func TestFormat3IsAsItsFixtureHasIt(t *testing.T) {
	p := newPrimary(t, testdata(t, "format3_source.sql"))
	copied, fixture := p.follow(Options{}), p.newNode()
	fixture.edit(testdata(t, "format3.sql"))
	fixture.cutOff()
	fixture.start()
	for _, query := range []string{
		"SELECT to_json(e) FROM every AS e ORDER BY id", `SELECT * FROM "Word" ORDER BY "Text"`, "SELECT '1.5'::numeric, * FROM one",
	} {
		got, err := fixture.ask(query)
		check(t, err)
		fixture.expect(query, []string{got}, []string{p.answer(query)})
	}
	fixture.lacks("bare", "no replica identity")

	// Descriptions need only be read as they were meant, since a node writes them again.
	stored := []string{`SELECT * FROM "Word"`, "SELECT sql FROM sqlite_schema WHERE type = 'table' ORDER BY name"}
	for _, column := range fixture.raw("SELECT name FROM pragma_table_info('every')") {
		stored = append(stored, `SELECT quote("`+column+`") FROM every`)
	}
	for _, query := range stored {
		copied.stores(query, fixture.raw(query)...)
	}
	// The script builds its indexes afresh, and a file would have these keys in it.
	_, term, _ := strings.Cut(fixture.raw("SELECT sql FROM sqlite_schema WHERE name = 'Word:key'")[0], `ON "Word" `)
	copied.stores(`SELECT hex`+term+` FROM "Word" ORDER BY 1`,
		"63816300010102", "956B6585630001FF080102", "9619078589630001010330C3A47274610001")
}

func TestAReplicaOfALaterFormatIsRefused(t *testing.T) {
	n := newPrimary(t, oneTable).follow(Options{})
	n.stop()
	n.edit("PRAGMA user_version = 4")
	contains(t, fmt.Sprint(n.try()), "has format 4", "upgrade it")
}
