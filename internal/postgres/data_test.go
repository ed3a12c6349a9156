package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/engine"
)

func TestTypesAreTheSameCopiedAndStreamed(t *testing.T) {
	cases := [][2]string{ // the type and a literal
		{"bool", "true"},
		{"bool", "false"},
		{"int2", "NULL"},
		{"bigint", "-9223372036854775808"},
		{"bigint", "9007199254740993"},
		{"float4", "0.1"},
		{"float8", "0.1::float8 + 0.2"},
		{"float8", "'NaN'"},
		{"float8", "'-Infinity'"},
		{"numeric(12,2)", "10"},
		{"numeric(18)", "123456789012345678"},
		{"numeric", "1.25"},
		{"numeric", "'NaN'"},
		{"text", "''"},
		{"text", "'007'"},
		{"varchar(9)", `E'é\t\\n😀'`},
		{"char(5)", "'ab'"},
		{"bytea", `'\x00ff5c'`},
		{"bytea", `''`},
		{"uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'"},
		{"json", `'{"a": [1, null]}'`},
		{"jsonb", `'5'`},
		{"date", "'2024-02-29'"},
		{"timestamp", "'2024-02-29 23:00:00.5'"},
		{"timestamptz", "'2024-03-01 01:00:00+02'"},
		{"time", "'09:05'"},
		{"interval", "'1 day 2 hours'"},
		{"inet", "'10.0.0.1/8'"},
		{"mood", "'so so'"},
		{"price", "3"},
		{"pair", `ROW(1, 'a b')`},
		{"int[]", "'{{1,2},{NULL,4}}'"},
		{"int[]", "'[0:1]={7,8}'"},
		{"text[]", `ARRAY['a,b', 'NULL', NULL, '"\{}', '']`},
		{"text[]", "'{}'"},
		{"bool[]", "'{t,f}'"},
		{"float8[]", "'{1e100,NaN,-Infinity}'"},
		{"jsonb[]", `ARRAY['{"a":"b"}'::jsonb, '1']`},
		{"timestamptz[]", `'{"2024-01-01 00:00+01"}'`},
		{"bytea[]", `ARRAY['\x01ff'::bytea]`},
		{"mood[]", `'{sad,"so so"}'`},
		{"price[]", `'{1.5}'`},
		{"box[]", `'{(1,1),(0,0);(2,2),(1,1)}'`},
		{"float8", "'-0'"},
		{"numeric(3,-2)", "12345"},
		{"interval hour to second(2)", "'1:02:03.456'"},
		{"name", "'x'"},
		{"oid", "7"},
		{`"char"`, "'c'"},
		{"citext", "'Ab'"},
		{"int4range", "'[1,3]'"},
		{"pair[]", "ARRAY[ROW(1, NULL)::pair]"},
	}
	var columns, literals []string
	for i, c := range cases {
		columns, literals = append(columns, fmt.Sprintf("c%d %s", i, c[0])), append(literals, c[1])
	}
	insert := "INSERT INTO t VALUES (" + strings.Join(literals, ", ") + ");"
	n := newPrimary(t, `CREATE TYPE mood AS ENUM ('sad', 'so so'); CREATE DOMAIN price AS numeric(8,2); CREATE TYPE pair AS (a int, b text);
		CREATE EXTENSION citext; CREATE TABLE t (`+strings.Join(columns, ", ")+`);
		ALTER TABLE t REPLICA IDENTITY FULL;`+insert).follow(Options{})
	n.exec(insert)
	for i, c := range cases {
		n.same(fmt.Sprintf("SELECT to_json(c%d) FROM t /* %s */", i, c[0]))
	}
	n.exec("DELETE FROM t") // which finds each row by all its values
	n.has("SELECT count(*) FROM t", "0")
	n.copied(0)
}

func TestTimesSortAsInPostgres(t *testing.T) {
	n := newPrimary(t, `CREATE TABLE t (id serial PRIMARY KEY, at timestamptz, local timestamp, day date);
		INSERT INTO t (at) SELECT unnest('{2024-01-01 00:00:00.5, infinity, 2024-01-01 00:00:00, 0044-03-15 BC,
			10000-01-01, 2024-01-01 00:00:00.05, -infinity,
			0001-06-01 BC, 2024-01-01 00:00:01, 200000-01-01, 0044-09-01 BC, 0001-06-01,
			2023-12-31 23:59:59.999999, 99999-01-01, 9999-06-01, 2024-01-01 00:30+01}'::timestamptz[]);
		UPDATE t SET local = at, day = at`).follow(Options{})
	for _, column := range []string{"at", "local", "day"} {
		n.same("SELECT id FROM t ORDER BY " + column + ", id")
	}
	n.has("SELECT id FROM t WHERE at = '2024-01-01T00:00:01+09:00'", "9")
}

func TestNumericKeysStayApart(t *testing.T) {
	n := newPrimary(t, `CREATE TABLE t (id numeric PRIMARY KEY, n int); CREATE TABLE u (id numeric(10) PRIMARY KEY)`).follow(Options{})
	n.exec(`INSERT INTO t VALUES (10, 1), (2.50, 2), (100000000000000000000000001, 3), (100000000000000000000000002, 4),
		(0.1, 5), (0.10000000000000000001, 6);
		UPDATE t SET n = 40 WHERE n = 4; DELETE FROM t WHERE n = 5; INSERT INTO u VALUES (1), ('NaN')`)
	n.same("SELECT * FROM t ORDER BY id")
	n.same("SELECT id FROM u ORDER BY id")
	n.copied(0)
}

func TestChangesReachViewsRowByRow(t *testing.T) {
	const large = "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 400) i)"
	n := newPrimary(t, `CREATE TABLE doc (id int PRIMARY KEY, n int, body text, extra text);
		CREATE TABLE pair (a text, b int, n int, PRIMARY KEY (b, a));
		CREATE TABLE bag (n int, rowid text, body text); ALTER TABLE bag REPLICA IDENTITY FULL;
		CREATE TABLE named (id int PRIMARY KEY, name text NOT NULL); CREATE UNIQUE INDEX by_name ON named (name);
		ALTER TABLE named REPLICA IDENTITY USING INDEX by_name;
		CREATE TABLE long_key (id text PRIMARY KEY, n int); ALTER TABLE long_key ALTER id SET STORAGE EXTERNAL`).follow(Options{})
	queries := []string{
		"SELECT id, n, body, extra FROM doc ORDER BY id", "SELECT a, b, n FROM pair ORDER BY a, b",
		`SELECT n, "rowid", body FROM bag ORDER BY n, coalesce("rowid", '')`,
		"SELECT id, name FROM named ORDER BY id", "SELECT id, n FROM long_key",
		"SELECT d.id, count(*) FROM doc d JOIN pair p ON p.b = d.n GROUP BY d.id ORDER BY 1",
	}
	var live []*freshet.Subscription
	for _, query := range queries {
		sub, err := n.db.Subscribe(t.Context(), query)
		check(t, err)
		live = append(live, sub)
	}
	before := engine.Of(n.db).Stats()
	for _, write := range []string{
		"INSERT INTO doc VALUES (1, 1, " + large + ", " + large + "), (2, 2, 'b', NULL)",
		"UPDATE doc SET n = n + 1",
		"UPDATE doc SET extra = 'short' WHERE id = 1",
		"UPDATE doc SET id = id + 10",
		"INSERT INTO pair VALUES ('x', 2, 0), ('y', 2, 0); UPDATE pair SET a = 'z', b = 3 WHERE a = 'y'; UPDATE pair SET n = 5",
		"INSERT INTO bag VALUES (1, NULL, " + large + "), (1, NULL, " + large + "), (1, 'r', NULL), (2, 'r', NULL)",
		`UPDATE bag SET n = 3 WHERE ctid = (SELECT min(ctid) FROM bag); DELETE FROM bag WHERE n = 2`,
		"INSERT INTO named VALUES (1, 'a'), (2, 'b'); UPDATE named SET id = 3 WHERE id = 1; " +
			"UPDATE named SET name = 'c' WHERE id = 2; DELETE FROM named WHERE id = 3",
		"INSERT INTO long_key VALUES (left(" + large + ", 2300), 1); UPDATE long_key SET n = 2",
		"BEGIN; DELETE FROM doc; ROLLBACK",
		"BEGIN; INSERT INTO doc VALUES (3); SAVEPOINT s; DELETE FROM doc; ROLLBACK TO s; COMMIT",
		"TRUNCATE doc, bag; INSERT INTO doc VALUES (11, 2)",
	} {
		n.exec(write)
		for i, query := range queries {
			n.same(query)
			got, err := latest(t, live[i])
			check(t, err)
			n.expect(query, []string{got}, []string{n.answer(query)})
		}
	}
	n.copied(0)
	if after := engine.Of(n.db).Stats(); after.Hydrations+after.Reruns != before.Hydrations+before.Reruns || after.Offers == before.Offers {
		t.Errorf("the views were computed afresh: %+v", after)
	}
}

func TestNamesAndIndexes(t *testing.T) {
	n := newPrimary(t, `CREATE SCHEMA billing; CREATE SCHEMA "Odd $1 'one'";
		CREATE TABLE invoice (id int PRIMARY KEY, total int, "order" text UNIQUE, twice int GENERATED ALWAYS AS (total * 2) STORED);
		CREATE INDEX newest ON invoice (total DESC, "order") INCLUDE (id); CREATE INDEX lowered ON invoice (lower("order"));
		CREATE TABLE heir (extra int, PRIMARY KEY (id)) INHERITS (invoice);
		CREATE TABLE billing.invoice (id int PRIMARY KEY); CREATE TABLE "Odd $1 'one'"."a ""b"" %s\" ("c ""d""" int PRIMARY KEY);
		CREATE TABLE "Invoice" (id int PRIMARY KEY); CREATE TABLE twins (a int PRIMARY KEY, "A" int);
		CREATE TABLE sqlite_x (id int PRIMARY KEY); CREATE TABLE freshet_replica (id int PRIMARY KEY);
		CREATE TABLE "pg:database" (id int PRIMARY KEY); CREATE TABLE pg (id int PRIMARY KEY, n int); CREATE INDEX database ON pg (n);
		INSERT INTO heir VALUES (2, 1, 'heir'); INSERT INTO invoice VALUES (1, 2, 'own')`).follow(Options{})
	n.exec(`INSERT INTO billing.invoice VALUES (7); INSERT INTO "Odd $1 'one'"."a ""b"" %s\" VALUES (8);
		UPDATE invoice SET total = total + 10; INSERT INTO "Invoice" VALUES (5); INSERT INTO twins VALUES (1, 2)`)
	n.stores(tablesSQL, ".sqlite_x", "Invoice~2", `Odd $1 'one'.a "b" %s\`, "billing.invoice", "freshet_replica~2",
		"heir", "invoice", "pg_database", "pg~2", "twins")
	for _, table := range []string{
		"billing.invoice", `"Odd $1 'one'"."a ""b"" %s\"`, "ONLY invoice", "invoice", `"Invoice"`, "heir", "twins", "sqlite_x",
		"freshet_replica", `"pg:database"`, "pg",
	} {
		n.same("SELECT * FROM " + table + " ORDER BY 1")
	}
	n.stores("SELECT name FROM sqlite_schema WHERE type = 'index' ORDER BY name",
		"invoice:invoice_order_key", "invoice:lowered", "invoice:newest", "pg~2:database")
	n.copied(0)
}

func TestPartitionedTables(t *testing.T) {
	for name, publication := range map[string]string{
		"managed": "",
		"by leaf": "FOR ALL TABLES",
		"by root": "FOR TABLE t WITH (publish_via_partition_root)",
	} {
		t.Run(name, func(t *testing.T) {
			p := newPrimary(t, `CREATE TABLE t (id int PRIMARY KEY, note text) PARTITION BY RANGE (id);
				CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10) PARTITION BY HASH (id);
				CREATE TABLE low0 PARTITION OF low FOR VALUES WITH (MODULUS 1, REMAINDER 0);
				CREATE TABLE high (note text, id int NOT NULL); ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
				INSERT INTO t VALUES (1, 'a'), (11, 'b')`)
			var opts Options
			if publication != "" {
				p.exec("CREATE PUBLICATION p " + publication)
				opts.Publication = "p"
			}
			n := p.follow(opts)
			n.stores(tablesSQL, "t")
			n.lacks("low0", "query public.t")
			for _, step := range []struct {
				sql    string
				copies int64
			}{
				{"INSERT INTO t VALUES (2, 'c'); INSERT INTO high VALUES ('d', 12); " +
					"UPDATE t SET id = 13 WHERE id = 1; UPDATE t SET note = note || '!'", 0},
				{"CREATE TABLE next PARTITION OF t FOR VALUES FROM (20) TO (30)", 0},
				{"INSERT INTO t VALUES (21, 'e')", 0},
				{"CREATE TABLE old AS SELECT 31 AS id, 'f' AS note; ALTER TABLE old ALTER id SET NOT NULL; " +
					"ALTER TABLE t ATTACH PARTITION old FOR VALUES FROM (30) TO (40)", 1},
				{"TRUNCATE high", 1},
				{"DROP TABLE next", 1},
			} {
				n.exec(step.sql)
				n.same("SELECT * FROM t ORDER BY id")
				n.copied(step.copies)
			}
			n.exec("TRUNCATE t; INSERT INTO t VALUES (5, 'g')")
			n.same("SELECT * FROM t ORDER BY id")
		})
	}
}

func TestAPublicationChoosesTablesColumnsAndRows(t *testing.T) {
	n := newPrimary(t, `CREATE TABLE a (id int PRIMARY KEY, shown text, secret text); CREATE TABLE b (id int PRIMARY KEY);
		CREATE SCHEMA s; CREATE TABLE s.c (id int PRIMARY KEY);
		INSERT INTO a VALUES (1, 'x', 'y'), (100, (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 400) i), 'y');
		CREATE PUBLICATION "My 'own'" FOR TABLE a (id, shown) WHERE (id < 10)`).follow(Options{Publication: "My 'own'"})
	n.exec("INSERT INTO a VALUES (2, 'z', 'y'), (20, 'z', 'y'); UPDATE a SET id = 30 WHERE id = 1; UPDATE a SET id = 3 WHERE id = 20")
	n.stores(tablesSQL, "a")
	n.has("SELECT * FROM a", "2|z", "3|z")
	n.copied(0)

	n.exec("UPDATE a SET id = 4 WHERE id = 100") // its large value is not in the stream
	n.same("SELECT shown FROM a WHERE id = 4")
	n.copied(0)
	n.exec(`ALTER PUBLICATION "My 'own'" SET TABLE b, TABLES IN SCHEMA s`)
	n.stores(tablesSQL, "b", "s.c")
	n.has("SELECT count(*) FROM b", n.exec("SELECT count(*) - 1 FROM pg_publication")...) // no other was made
}

func TestATransactionPastTheBudgetIsOneStep(t *testing.T) {
	n := newPrimary(t, "CREATE TABLE t (id int PRIMARY KEY, body text)").newNode()
	n.database.DeltaBudget = 1 << 20
	n.start()
	sub, err := n.db.Subscribe(t.Context(), "SELECT count(*), sum(length(body)) FROM t")
	check(t, err)
	n.exec("INSERT INTO t SELECT i, repeat('x', 1000) FROM generate_series(1, 30000) i")
	for result, err := range sub.Updates(withPatience(t)) {
		check(t, err)
		text, _ := result.MarshalJSON()
		if got := string(text); strings.Contains(got, ":30000,") && strings.Contains(got, ":30000000}") {
			break
		} else if !strings.Contains(got, ":0,") {
			t.Fatalf("part of the transaction was seen: %s", got)
		}
	}
	n.copied(1)
}
