package postgres

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/postgres/tables"
)

// views returns the descriptions that the replica has now.
func (n *node) views(view string) string {
	return strings.Join(n.raw("SELECT sql FROM sqlite_schema WHERE name = '"+view+"'"), "")
}

func described[T pgschema.Relation | pgschema.NamedType | pgschema.Database](n *node, view string) *T {
	n.t.Helper()
	description, err := pgschema.Read[T](n.views, view)
	if check(n.t, err); description == nil {
		n.t.Fatalf("there is no %s", view)
	}
	return description
}

func (n *node) relation(name string) *pgschema.Relation {
	n.t.Helper()
	return described[pgschema.Relation](n, pgschema.RelationView(pgschema.Name{Schema: "public", Name: name}))
}

func (n *node) version() (version int) {
	_, err := fmt.Sscan(n.exec("SELECT current_setting('server_version_num')::int / 10000")[0], &version)
	check(n.t, err)
	return version
}

func TestTypesAreDescribed(t *testing.T) {
	const text = `{"kind":"text","collation":{"default":true}}`
	cases := [][2]string{
		{"numeric(12,2)", `{"kind":"numeric","modifiers":[12,2]}`},
		{"numeric(3,-2)", `{"kind":"numeric","modifiers":[3,-2]}`},
		{`varchar(9) COLLATE "C"`, `{"kind":"varchar","modifiers":[9]}`},
		{"timestamptz(3)[]", `{"kind":"array","element":{"kind":"timestamptz","modifiers":[3]}}`},
		{"interval(2)", `{"kind":"interval","modifiers":[32767,2]}`},
		{"interval day", `{"kind":"interval","modifiers":[8]}`},
		{"text", text},
		{"name", `{"kind":"text"}`},
		{"citext", `{"kind":"citext","collation":{"default":true}}`},
		{"code", `{"kind":"bpchar","modifiers":[3]}`},
		{"strict_code[]", `{"kind":"array","element":{"kind":"bpchar","modifiers":[3]}}`},
		{"mood", `{"kind":"enum","name":"public.mood","labels":["low","mid","high"]}`},
		{"pair", `{"kind":"record","name":"public.pair","fields":[{"name":"a","type":{"kind":"int4"}},{"name":"b","type":` + text + `}]}`},
		{"box[]", `{"kind":"array","element":{"kind":"opaque","name":"pg_catalog.box"},"delimiter":";"}`},
		{"public.date", `{"kind":"opaque","name":"public.date"}`},
		{"hstore", `{"kind":"opaque","name":"public.hstore","ownJSON":true}`},
		{"int2vector", `{"kind":"opaque","name":"pg_catalog.int2vector","ownJSON":true}`},
		{"list[]", `{"kind":"opaque","name":"public._list","ownJSON":true}`},
	}
	var columns []string
	for i, c := range cases {
		columns = append(columns, fmt.Sprintf("c%d %s", i, c[0]))
	}
	n := newPrimary(t, `CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE TYPE public.date AS RANGE (subtype = int);
		CREATE DOMAIN code AS char(3) COLLATE "C"; CREATE DOMAIN strict_code AS code CHECK (VALUE <> ''); CREATE DOMAIN list AS int[];
		CREATE DOMAIN unused AS strict_code; CREATE TYPE mood AS ENUM ('low', 'high'); ALTER TYPE mood ADD VALUE 'mid' BEFORE 'high';
		CREATE TYPE pair AS (a int, gone int, b text); ALTER TYPE pair DROP ATTRIBUTE gone;
		CREATE TABLE t (`+strings.Join(columns, ", ")+`, PRIMARY KEY (c0))`).follow(Options{})
	for i, c := range n.relation("t").Columns {
		if got, _ := json.Marshal(c.Type); string(got) != cases[i][1] {
			t.Errorf("%s is %s", cases[i][0], got)
		}
	}
	for name, checked := range map[string]bool{"code": false, "unused": true, "list": false, "mood": false, "hstore": false} {
		if got := described[pgschema.NamedType](n, pgschema.TypeView(pgschema.Name{Schema: "public", Name: name})); got.Checked != checked {
			t.Errorf("%s is %+v", name, got)
		}
	}
	n.stores(`SELECT name FROM sqlite_schema WHERE name IN ('pg:type public.t', 'pg:type public._mood')`)
}

func TestOnlyTheDescriptionsThatChangeAreWritten(t *testing.T) {
	n := newPrimary(t, oneTable+`CREATE VIEW "it's" AS SELECT 'é<''' AS a; CREATE INDEX ON t ((n + 1))`).follow(Options{})
	before := n.raw("PRAGMA schema_version")
	n.exec("GRANT SELECT ON t TO public; CREATE SCHEMA empty; INSERT INTO t (n) VALUES (3)")
	n.stores("PRAGMA schema_version", before...)
	n.stop()
	n.start()
	n.stores("PRAGMA schema_version", before...)
}

func TestTheSearchPathIsThatOfAnOrdinarySession(t *testing.T) {
	t.Parallel()
	p := primaryOn(t, pgtest.Start(t), oneTable+`CREATE SCHEMA a; CREATE SCHEMA "B, b"; CREATE SCHEMA closed;
		CREATE PUBLICATION p FOR TABLE t; GRANT USAGE ON SCHEMA a, "B, b" TO public; GRANT SELECT ON t TO public`)
	role, url := p.role("")
	n := p.newNode()
	n.from, n.opts.Publication = url, "p"
	n.start()
	becomes := func(want string) {
		t.Helper()
		eventually(t, "the path was "+want, func() bool {
			return strings.Join(described[pgschema.Database](n, pgschema.DatabaseView).SearchPath, "|") == want
		})
	}
	p.exec("CREATE SCHEMA AUTHORIZATION " + role)
	becomes(role + "|public")
	p.exec("ALTER SYSTEM SET search_path = public, a")
	p.exec("SELECT pg_reload_conf()")
	becomes("public|a")
	p.exec("ALTER DATABASE " + p.name + " SET search_path = A, pg_catalog, absent, closed, public")
	becomes("a|public")
	p.exec("ALTER ROLE " + role + ` SET search_path = "B, b", "$user"`)
	becomes("B, b|" + role)
	p.exec("ALTER ROLE " + role + " IN DATABASE " + p.name + " SET search_path = ''")
	becomes("")
	n.stop()
	n.from += "&options=-csearch_path%3Da"
	n.start()
	becomes("a")
}

func TestOverloadsAreDescribed(t *testing.T) {
	n := newPrimary(t, oneTable+"CREATE SCHEMA elsewhere").follow(Options{})
	n.exec(`CREATE FUNCTION lower(int, text DEFAULT '', point DEFAULT NULL) RETURNS int RETURN 1;
		CREATE FUNCTION elsewhere.upper(int) RETURNS int RETURN 1; CREATE FUNCTION of_row(t) RETURNS int RETURN 1;
		CREATE FUNCTION negate(bool[]) RETURNS int RETURN 1; CREATE OPERATOR - (rightarg = bool[], function = negate)`)
	n.sync()
	var got []string
	for _, o := range described[pgschema.Database](n, pgschema.DatabaseView).Overloads {
		got = append(got, fmt.Sprint(o.Name, o.Args))
	}
	n.expect("overloads", got, []string{"-[boolean[]]", "lower[integer]", "lower[integer text]", "negate[boolean[]]"})
}

func TestViewsFollowTheirDefinitions(t *testing.T) {
	n := newPrimary(t, `CREATE SCHEMA s; CREATE TYPE mood AS ENUM ('sad', 'glad');
		CREATE TABLE s.t (id int PRIMARY KEY, a int, b int, m mood);
		INSERT INTO s.t VALUES (1, 10, 20, 'sad'), (2, 30, 40, 'glad'); CREATE VIEW v (n) AS SELECT a FROM s.t WHERE m = 'sad';
		CREATE VIEW w AS SELECT * FROM v; CREATE MATERIALIZED VIEW kept AS SELECT 1`).follow(Options{})
	n.lacks("kept", "materialized view")
	for _, migration := range []string{
		"SELECT",
		"ALTER TABLE s.t RENAME a TO c; ALTER TABLE s.t RENAME b TO a",
		"ALTER TYPE mood RENAME VALUE 'sad' TO 'low'; ALTER TYPE mood RENAME VALUE 'glad' TO 'sad'",
		"ALTER TYPE mood RENAME TO feeling",
		"ALTER TABLE s.t RENAME TO u",
		"ALTER SCHEMA s RENAME TO r",
		"ALTER VIEW v RENAME n TO number",
		"CREATE OR REPLACE VIEW v (number) AS SELECT id + 7 FROM r.u",
	} {
		n.exec(migration)
		n.same("SELECT * FROM v ORDER BY 1")
		n.same("SELECT * FROM w ORDER BY 1")
	}
	n.exec("DROP VIEW w")
	n.sync()
	n.refuses("SELECT * FROM w", "does not exist")
}

func TestALockHoldsUpOnlyTheTextsThatHaveChanged(t *testing.T) {
	// An open transaction with an exclusive lock would hold up every copy on a shared server.
	t.Parallel()
	n := primaryOn(t, pgtest.Start(t), oneTable+`CREATE TABLE u (id int PRIMARY KEY); CREATE INDEX doubled ON t ((n * 2));
		CREATE VIEW v AS SELECT n FROM t; CREATE VIEW w AS SELECT id FROM u`).follow(Options{})
	migration := n.session()
	n.stop()
	n.exec("CREATE VIEW unread AS SELECT id FROM t")
	migration("BEGIN; LOCK t")
	n.start()
	n.exec("CREATE VIEW other AS SELECT 1 AS one")
	n.has("SELECT count(*) FROM v, other", "2")

	n.stop()
	n.start()
	n.has("SELECT count(*) FROM v", "2")
	n.lacks("unread", "a migration has a table locked")
	n.exec("INSERT INTO u VALUES (1)")
	n.same("SELECT * FROM w")
	n.stores("SELECT name FROM sqlite_schema WHERE type = 'index'", "t:doubled")
	migration("COMMIT")
	n.same("SELECT * FROM v ORDER BY n")
	n.same("SELECT * FROM unread ORDER BY id")
	n.copied(0)
}

func TestAParentHasTheRowsOfItsHeirs(t *testing.T) {
	n := newPrimary(t, `CREATE TABLE animal (id int PRIMARY KEY, name text);
		CREATE TABLE bird (wings int, PRIMARY KEY (id)) INHERITS (animal); CREATE TABLE pet (PRIMARY KEY (id)) INHERITS (animal);
		CREATE TABLE parrot (PRIMARY KEY (id)) INHERITS (bird, pet); CREATE TABLE stray (name text, id int PRIMARY KEY);
		INSERT INTO animal VALUES (1, 'newt'); INSERT INTO bird VALUES (1, 'wren', 2); INSERT INTO parrot VALUES (3, 'kea', 2);
		INSERT INTO stray VALUES ('cat', 4)`).follow(Options{})
	for _, change := range []string{
		"UPDATE animal SET name = name || '!'", "ALTER TABLE stray INHERIT pet", "ALTER TABLE bird NO INHERIT animal",
	} {
		n.exec(change)
		n.same("SELECT * FROM animal ORDER BY name")
		n.same("SELECT * FROM ONLY pet ORDER BY name")
	}
	n.copied(0)
	n.exec("CREATE TABLE keyless () INHERITS (pet)")
	n.sync()
	n.lacks("animal", "no replica identity")
	n.same("SELECT * FROM ONLY animal")
}

func TestGeneratedColumnsAreThere(t *testing.T) {
	p := newPrimary(t, `CREATE TABLE t (id int PRIMARY KEY, half numeric(5,1) GENERATED ALWAYS AS (price / 2) STORED, price numeric);
		CREATE TABLE parted (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED) PARTITION BY LIST (id);
		CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO t (id, price) VALUES (1, 1.25); INSERT INTO parted VALUES (4);
		CREATE PUBLICATION own FOR TABLE t, parted; CREATE PUBLICATION listed FOR TABLE t (id, price)`)
	managed, own, listed := p.follow(Options{}), p.follow(Options{Publication: "own"}), p.follow(Options{Publication: "listed"})
	changes := []string{"UPDATE t SET price = 7.77", "ALTER TABLE t RENAME price TO cost"}
	if own.version() >= 18 {
		changes = append(changes, "ALTER TABLE t ADD next int GENERATED ALWAYS AS (id + 1) VIRTUAL",
			"ALTER TABLE t ALTER half SET EXPRESSION AS (id)")
	}
	for _, change := range changes {
		p.exec(change)
		for _, n := range []*node{managed, own} {
			n.same("SELECT * FROM t")
			n.same("SELECT * FROM parted")
		}
	}
	listed.has("SELECT * FROM t", "1|7.77")
	listed.refuses("SELECT half FROM t", "does not exist")
}

func TestAChangeInsideATypeCopiesItsTables(t *testing.T) {
	holders := []string{"price", "offer", "span", "span_multirange", "wrapped", "offer[]", "row_type"}
	setUp := `CREATE TYPE cur AS ENUM ('eur', 'usd'); CREATE TYPE price AS (n int, c cur); CREATE TYPE offer AS (p price, note text);
		CREATE TYPE span AS RANGE (subtype = cur); CREATE DOMAIN wrapped AS price; CREATE TABLE row_type (c cur);` + oneTable
	for i, literal := range []string{`(5,eur)`, `("(5,eur)",x)`, `[eur,usd]`, `{[eur,usd]}`, `(5,eur)`, `{"(\"(5,eur)\",x)"}`, `(eur)`} {
		setUp += fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY, v %s); INSERT INTO t%[1]d VALUES (1, %[3]s);",
			i, holders[i], tables.Literal(literal))
	}
	n := newPrimary(t, setUp).follow(Options{})
	for _, step := range []struct {
		sql    string
		copies int64
	}{
		{"ALTER TYPE cur RENAME VALUE 'eur' TO 'EUR'", 7},
		{"ALTER TYPE price ADD ATTRIBUTE tax int", 4},
		{"ALTER TYPE price DROP ATTRIBUTE n, ADD ATTRIBUTE n int", 4},
		{"ALTER TYPE price RENAME ATTRIBUTE c TO currency", 4},
		{"ALTER DOMAIN wrapped SET NOT NULL", 0},
	} {
		n.exec(step.sql)
		for i := range holders {
			n.same(fmt.Sprintf("SELECT v, v::text AS text FROM t%d", i))
		}
		n.copied(step.copies)
	}
}

func TestANewLabelIsNeverRefused(t *testing.T) {
	n := newPrimary(t, "CREATE TYPE mood AS ENUM ('b'); CREATE TABLE t (m mood PRIMARY KEY)").follow(Options{})
	n.exec("INSERT INTO t VALUES ('b')") // The stream then need not describe the table again.
	n.sync()
	n.exec("ALTER TYPE mood ADD VALUE 'a' BEFORE 'b'; COMMIT; INSERT INTO t VALUES ('a')")
	n.same("SELECT m FROM t ORDER BY m")
	if strings.Contains(n.log.String(), "cannot be queried") {
		t.Error("the column was refused")
	}
}
