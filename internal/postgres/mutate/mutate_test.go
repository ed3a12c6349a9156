package mutate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/conninfo"
	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/storage/store"
)

const setUp = `CREATE TABLE t (id int PRIMARY KEY, secret text, parent int REFERENCES t DEFERRABLE INITIALLY DEFERRED);
	INSERT INTO t VALUES (1, 'hidden'); CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE DOMAIN moods AS mood[];
	CREATE PROCEDURE twice(INOUT n int) LANGUAGE sql AS 'SELECT n * 2'; CREATE ROLE other;
	ALTER DATABASE postgres SET TimeZone = 'Asia/Tokyo'; ALTER DATABASE postgres SET DateStyle = 'German';
	ALTER DATABASE postgres SET bytea_output = 'escape'; ALTER DATABASE postgres SET synchronous_commit = off`

type fixture struct {
	*testing.T
	pg *pgtest.Server
	w  *Writer
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url, source string) (*Writer, error) {
	address, err := conninfo.Parse(url)
	check(t, err)
	w, err := Open(t.Context(), Options{To: address, Source: func(context.Context) (string, error) { return source, nil }})
	if err == nil {
		t.Cleanup(w.Close)
	}
	return w, err
}

func (f fixture) query(sql string) string {
	f.Helper()
	rows, err := f.pg.Query("postgres", sql)
	check(f.T, err)
	return strings.Join(rows, " ")
}

// exec returns the count of changes and the rows, or else the error.
func (f fixture) exec(sql, argsJSON string) string {
	script := store.Script{SQL: sql}
	var args map[string]json.RawMessage
	check(f.T, json.Unmarshal([]byte("{"+argsJSON+"}"), &args))
	script.Args.Named = map[string]value.Value{}
	for name, raw := range args {
		v, err := wire.ParseAsText(string(raw))
		check(f.T, err)
		script.Args.Named[name] = v
	}
	written, err := f.w.Execute(f.Context(), script)
	if err != nil {
		return err.Error()
	}
	out := fmt.Append(nil, written.Changes)
	for _, row := range written.Rows {
		out = wire.AppendRow(append(out, ' '), written.Columns, row)
	}
	return string(out)
}

func TestWriter(t *testing.T) {
	pg := pgtest.Start(t, "wal_writer_delay=10s")
	fixture{T: t, pg: pg}.query(setUp)
	for _, test := range []struct {
		name string
		run  func(fixture)
	}{
		{"values", testValues}, {"transactions", testTransactions}, {"sessions", testSessions}, {"timeout", testTimeout},
		{"check", testCheck}, {"lost commit", testLostCommit}, {"addresses", testAddresses}, {"restart", testRestart},
	} {
		t.Run(test.name, func(t *testing.T) {
			w, err := open(t, pg.URL("postgres"), "")
			check(t, err)
			test.run(fixture{t, pg, w})
		})
	}
}

func testValues(f fixture) {
	for _, c := range []struct{ typ, arg, want string }{
		{"numeric", "123456789012345678901234567890.50", "123456789012345678901234567890.50"},
		{"numeric", `"NaN"`, `"NaN"`}, {"float8", "0.1", "0.1"}, {"int8", "9223372036854775807", "9223372036854775807"},
		{"bool", "true", "true"}, {"text", "1.50", `"1.50"`}, {"text", `""`, `""`}, {"text", "null", "null"}, {"text", "[1]", `"[1]"`},
		{"text", `"'; DROP TABLE t; --"`, `"'; DROP TABLE t; --"`}, {"bytea", `{"$blob":"AFw="}`, `{"$blob":"AFw="}`},
		{"bytea", `{"$blob":""}`, `{"$blob":""}`}, {"timestamptz", `"2024-03-01 09:00"`, `"2024-03-01T09:00:00+00:00"`},
		{"date", `"01/02/2024"`, `"2024-01-02"`}, {"jsonb", `[1.50,{"a":"b"}]`, `[1.50,{"a":"b"}]`},
		{"text[]", `["a\"\\","NULL",null,""]`, `["a\"\\","NULL",null,""]`}, {"int[]", "[[1,2],[3,4]]", "[[1,2],[3,4]]"},
		{"int[]", "[]", "[]"}, {"int[]", `"{1,2}"`, "[1,2]"}, {"jsonb[]", `["a",[1],{"b":2}]`, `["a",[1],{"b":2}]`},
		{"moods", `["ok"]`, `["ok"]`}, {"box[]", `["(1,1),(0,0)","(2,2),(0,0)"]`, `["(1,1),(0,0)","(2,2),(0,0)"]`},
		{"t", `"(2,x,)"`, `{"id":2,"secret":"x","parent":null}`},
	} {
		if got := f.exec("SELECT :v::"+c.typ+" AS v", `"v":`+c.arg); got != `0 {"v":`+c.want+"}" {
			f.Errorf("%s as %s: got %s", c.arg, c.typ, got)
		}
	}
	if got := f.exec("SELECT n / 1.0 AS v FROM generate_series(1, 2500) n", ""); !strings.HasSuffix(got, `{"v":2500.0000000000000000}`) {
		f.Errorf("many rows end with %s", got[max(len(got)-80, 0):])
	}
}

func testTransactions(f fixture) {
	for _, c := range []struct{ sql, args, want string }{
		{"INSERT INTO t VALUES (:id), (:id + 1) RETURNING id, id; DELETE FROM t WHERE id >= :id", `"id":5`,
			`4 {"id":5,"id:1":5} {"id":6,"id:1":6}`},
		{"SELECT secret FROM t FOR UPDATE; UPDATE t SET parent = $1", `"1":1`, "1"},
		{"WITH x AS (UPDATE t SET parent = NULL RETURNING id) SELECT * FROM x", "", `0 {"id":1}`},
		{"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; CALL twice(:n)", `"n":4`, `0 {"n":8}`},
		{"SAVEPOINT s; DELETE FROM t; ROLLBACK TO s", "", "1"},
		{"SET LOCAL TimeZone = 'EST'; SELECT timestamptz 'epoch' AS at", "", `0 {"at":"1970-01-01T00:00:00+00:00"}`},
		{"INSERT INTO t VALUES (2); INSERT INTO t VALUES (1)", "", `duplicate key value violates unique constraint "t_pkey"`},
		{"INSERT INTO t VALUES (2, '', 9)", "", `insert or update on table "t" violates foreign key constraint "t_parent_fkey"`},
		{"INSERT INTO t VALUES (2);\nUPDATE t SET id = :longer + nope", `"longer":1`, `column "nope" does not exist (line 2, column 29)`},
		{"INSERT INTO t VALUES (2) RETURNING (id, id)", "", `the column "row" has no named type: return its to_json`},
		{"INSERT INTO t VALUES (2, :s)", `"s":{"$blob":"AA=="}`, "parameter :s: a BLOB can be given only for bytea"},
		{"INSERT INTO t VALUES (:id)", "", "missing a value for parameter :id"},
		{"INSERT INTO t VALUES (2)", `"id":1`, `unknown parameter "id": the SQL has none of that name`},
		{"INSERT INTO t VALUES (2); DO $$ BEGIN COMMIT; END $$", "", "invalid transaction termination"},
		{"DO $$ BEGIN RAISE 'clash' USING ERRCODE = '40001'; END $$", "", "nothing was written: clash: try again"},
	} {
		if got := f.exec(c.sql, c.args); got != c.want {
			f.Errorf("%s: got %s", c.sql, got)
		}
	}
	if got := f.exec("INSERT INTO t VALUES (2); COMMIT", ""); !strings.HasPrefix(got, "transaction control is not allowed") {
		f.Errorf("got %s", got)
	}
	if got := f.query("SELECT id FROM t"); got != "1" {
		f.Errorf("the table has %s", got)
	}
	// Though synchronous_commit is off, the LSN is past the commit.
	const update = "UPDATE t SET id = id RETURNING (pg_current_wal_insert_lsn() - '0/0')::int8"
	written, err := f.w.Execute(f.Context(), store.Script{SQL: update})
	if check(f.T, err); int64(written.LSN) <= written.Rows[0][0].Int() {
		f.Errorf("got %d for a change at %v", written.LSN, written.Rows)
	}
}

func testSessions(f fixture) {
	const look = `SELECT pg_backend_pid() AS pid, concat(current_user, current_setting('app.user', true), to_regclass('pg_temp.mine'),
		(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'), (SELECT count(*) FROM pg_prepared_statements),
		(SELECT count(*) FROM pg_cursors WHERE is_holdable), (SELECT count(*) FROM pg_listening_channels())) AS state`
	const soil = `SELECT set_config('app.user', 'otter', false), pg_advisory_lock(1); CREATE TEMP TABLE mine (); PREPARE p AS SELECT;
		DECLARE c CURSOR WITH HOLD FOR SELECT; LISTEN news; SET ROLE other`
	before := f.exec(look, "")
	for ending, want := range map[string]string{"": "0", "; SELECT 1 / 0": "division by zero"} {
		if got := f.exec(soil+ending, ""); got != want {
			f.Fatal(got)
		} else if after := f.exec(look, ""); after != before || !strings.Contains(after, "postgres0000") {
			f.Errorf("before %s, and after %s", before, after)
		}
	}
}

func testTimeout(f fixture) {
	told := false
	script := store.Script{SQL: "DELETE FROM t; SELECT pg_sleep(600)", Timeout: 200 * time.Millisecond, OnTimeout: func() { told = true }}
	if _, err := f.w.Execute(f.Context(), script); !errors.Is(err, store.ErrTimeout) || !told {
		f.Errorf("got %v", err)
	}
	if got := f.exec("UPDATE t SET id = id", ""); got != "1" { // which waits for the lock
		f.Errorf("then got %s", got)
	}
}

func testCheck(f fixture) {
	for sql, want := range map[string]string{
		"DELETE FROM t WHERE id = :id; CALL twice(:n)":          "<nil>",
		"CREATE TEMP TABLE x (n int); INSERT INTO x VALUES (1)": "<nil>",
		"DELETE FROM t;\nDELETE FROM absent":                    `relation "absent" does not exist (line 2, column 13)`,
		"DELETE FROM t WHERE id = :id AND :t IS NULL":           "could not determine data type of parameter :t",
		"DELETE FROM t WHERE $3 IS NULL":                        "could not determine data type of parameter $3",
		"DELETE FROM t WHERE id = '$1' OR id = :id":             `invalid input syntax for type integer: "$1" (line 1, column 26)`,
	} {
		if err := f.w.Check(f.Context(), sql); fmt.Sprint(err) != want || f.query("SELECT id FROM t") != "1" {
			f.Errorf("%s: got %v", sql, err)
		}
	}
}

// testLostCommit goes through a relay that passes a COMMIT on, and hangs up before its answer.
func testLostCommit(f fixture) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(f.T, err)
	defer listener.Close()
	target, ended := fmt.Sprint("127.0.0.1:", f.pg.Port), make(chan struct{})
	go func() {
		defer close(ended)
		near, err := listener.Accept()
		if err != nil {
			return
		}
		far, err := net.Dial("tcp", target)
		defer near.Close()
		if err != nil {
			return
		}
		defer far.Close()
		answered := make(chan struct{})
		go func() { _, _ = io.Copy(near, far); close(answered) }()
		for buffer := make([]byte, 1<<16); err == nil; {
			var n int
			if n, err = near.Read(buffer); bytes.Contains(buffer[:n], []byte("COMMIT;")) {
				near.Close()
			}
			_, _ = far.Write(buffer[:n])
		}
		<-answered
	}()
	w, err := open(f.T, strings.Replace(f.pg.URL("postgres"), target, listener.Addr().String(), 1), "")
	check(f.T, err)
	_, err = w.Execute(f.Context(), store.Script{SQL: "UPDATE t SET secret = secret || '!'"})
	<-ended
	got := f.query("SELECT secret FROM t")
	if !errors.Is(err, upstream.ErrTrouble) || !strings.Contains(err.Error(), "unknown") || got != "hidden!" {
		f.Errorf("got %v, and %s", err, got)
	}
}

func testAddresses(f fixture) {
	url := f.pg.URL("postgres")
	source := f.query("SELECT system_identifier || '/' || oid || '@2/7' FROM pg_control_system(), pg_database WHERE datname = 'postgres'")
	for _, c := range []struct{ url, source, want string }{
		{url, source, "<nil>"},
		{url, "1" + source, "another server"},
		{f.pg.URL("template1"), source, "another database"},
		{strings.Replace(url, pgtest.Password, "hunter2", 1), source, "password authentication failed"},
	} {
		_, err := open(f.T, c.url, c.source)
		if !strings.Contains(fmt.Sprint(err), c.want) || strings.Contains(fmt.Sprint(err), "hunter2") {
			f.Errorf("%+v: got %v", c, err)
		}
	}
}

func testRestart(f fixture) {
	check(f.T, f.pg.Stop("fast"))
	late, err := open(f.T, f.pg.URL("postgres"), "")
	check(f.T, err)
	if err := late.Check(f.Context(), "DELETE FROM t"); !errors.Is(err, upstream.ErrUnavailable) {
		f.Errorf("got %v", err)
	}
	check(f.T, f.pg.Start())
	for _, f.w = range []*Writer{f.w, late} {
		if got := f.exec("UPDATE t SET id = id", ""); got != "1" {
			f.Errorf("got %s", got)
		}
	}
}
