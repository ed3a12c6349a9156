package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/postgres/pgtest"
)

const accounts = `CREATE TABLE account (id int PRIMARY KEY, balance numeric, open bool, photo bytea, tags text[], at timestamptz);
	INSERT INTO account SELECT n, 1.000000000000000001, n > 1, '\x00ff', '{a,b}', '2024-03-01Z' FROM generate_series(1, 3) n;
	CREATE SCHEMA shop; CREATE TABLE shop."Item" (id int PRIMARY KEY); CREATE VIEW rich AS SELECT id FROM account WHERE balance > 1`

// command returns the output of a command, and then its error.
func (n *testNode) command(input string, args ...string) string {
	var out strings.Builder
	err := run(n.Context(), args, strings.NewReader(input), &out, &out)
	return fmt.Sprint(&out, "\nerror: ", err)
}

func TestCommandsOnAReplicaTakePostgresSQL(t *testing.T) {
	n := newTestNode(t, accounts)
	check(t, n.serve())
	n.has(n.call("query", `{"sql":"SELECT id FROM account WHERE balance = $1 AND open = $2 AND id = ANY ($3)",`+
		`"params":[1.000000000000000001,true,[1,2]]}`), `"rows":[{"id":2}]`)
	n.has(n.call("query", `{"sql":"SELECT :auth_sub::numeric AS n, :auth_admin::text AS t, 'b,c' = ANY (:auth_teams) AS b, :v::text AS v",`+
		`"params":[1.50]}`), `[{"n":18446744073709551615,"t":"true","b":true,"v":"1.50"}]`)

	n.has(n.call("query", `{"sql":"SELECT (ARRAY[:AUTH_Sub::text, $$'$$])[1:1] AS v -- '","params":["mine"]}`), "surplus parameter 1")

	n.has(n.command("", "explain", n.replica, "SELECT id::text FROM account WHERE open"), "mode: incremental", "error: <nil>")
	n.has(n.command("", "explain", n.replica, "SELECT id FROM account WHERE id = $1", "-p", "x"), "invalid input syntax for type integer")
	n.has(n.command(".tables\n.schema account\nSELECT balance, at, $$;\n$$ AS s FROM account\nWHERE NOT open; SELECT 1::int AS one;\n"+
		".watch SELECT count(*)::text AS n FROM\nrich;\nSELECT 1; SELECT nope;", "shell", n.replica),
		"account\nrich\nshop.\"Item\"\n", "account (id integer, balance numeric,", "1.000000000000000001  2024-03-01T00:00:00+00:00  ;\\n",
		"one\n", "watch 1 · 1 row", `column "nope" does not exist`, "line 8, column 18")
	n.has(n.command("DELETE FROM account;", "shell", n.replica), "takes only a SELECT")

	watching, stop := context.WithCancel(t.Context())
	var done sync.WaitGroup
	defer done.Wait()
	defer stop()
	done.Go(func() {
		const sql = "SELECT balance FROM account WHERE id = :id AND balance > :least"
		args := []string{"watch", "--json", n.replica, sql, "-pid=1", "-pleast=1.0000000000000000001"}
		if err := run(watching, args, nil, n, n); err != nil {
			t.Error(err)
		}
	})
	n.await("the first result", func() bool { return strings.Contains(n.logged(), `[{"balance":1.000000000000000001}]`) })
	n.sql("UPDATE account SET balance = 1.000000000000000002")
	n.await("the second result", func() bool { return strings.Contains(n.logged(), `[{"balance":1.000000000000000002}]`) })
}

func TestVerifyComparesAReplicaWithPostgres(t *testing.T) {
	t.Parallel()
	n := newTestNode(t, accounts+"; CREATE TABLE part (id int PRIMARY KEY); INSERT INTO part VALUES (1), (2);"+
		"CREATE PUBLICATION live FOR TABLE account, part WHERE (id > 1); CREATE ROLE reader LOGIN PASSWORD '"+pgtest.Password+"';"+
		"GRANT pg_read_all_data TO reader; UPDATE account SET open = open WHERE id = 1")
	check(t, n.serve("--publication", "live"))
	from := strings.Replace(n.pg.URL("postgres"), "postgres:"+pgtest.Password, "reader:"+pgtest.Password, 1)
	verify := func(sql string, flags ...string) string {
		return n.command("", append([]string{"verify", n.replica, sql, "--duration=0", "--from", from}, flags...)...)
	}
	n.has(n.command("", "verify", n.replica, "SELECT 1"), "give its address with --from")
	n.has(verify("SELECT 1", "--from", n.pg.URL("template1")), "another database")
	n.has(verify("SELECT 1", "--writes=1"), "not for a replica")
	n.has(verify("SELECT *, id, id / 3.0::float8 AS f FROM account WHERE id = ANY (:ids); -- all types", "-pids=[1,2]"), "1 equal", "ok:")

	var both sync.WaitGroup
	both.Go(func() {
		n.has(verify("SELECT id FROM part ORDER BY id % 1"), "wrong rows", "missing: ('1')", "does not agree")
	})
	both.Go(func() {
		n.has(verify("SELECT id FROM account ORDER BY balance LIMIT 1"), "1 with open ties", "error: <nil>")
	})
	both.Wait()

	writing, stop := context.WithCancel(t.Context())
	both.Go(func() {
		for ; writing.Err() == nil; time.Sleep(50 * time.Millisecond) {
			_, _ = n.pg.Query("postgres", "UPDATE account SET balance = balance + 1e-18") // without it, no patch is checked
		}
	})
	n.await("patches were checked", func() bool {
		got := verify("SELECT sum(balance), json_agg(balance ORDER BY id) FROM account", "--duration=1s")
		if strings.Contains(got, "does not agree") {
			t.Fatal(got)
		}
		return strings.Contains(got, "built from its patches")
	})
	stop()
	both.Wait()

	n.stop()
	n.sql("DELETE FROM account")
	n.has(verify("SELECT id FROM account", "--max-lag=100ms"), "the replica is behind")
}
