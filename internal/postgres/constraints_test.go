package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/postgres/pgschema"
)

// promises returns the constraints in a description.
func promises(r *pgschema.Relation) string {
	var notNull []int
	for i, c := range r.Columns {
		if c.NotNull {
			notNull = append(notNull, i)
		}
	}
	return fmt.Sprint("not null ", notNull, ", primary ", r.Primary, ", unique ", r.Unique)
}

func TestConstraintsFollowWithNoCopy(t *testing.T) {
	n := newPrimary(t, `CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL, b text, c int UNIQUE DEFERRABLE); INSERT INTO t VALUES (1, 1);
		CREATE UNIQUE INDEX ON t (a) WHERE a > 5; CREATE UNIQUE INDEX ON t ((a + 1)); CREATE UNIQUE INDEX ON t (b COLLATE "POSIX");
		CREATE UNIQUE INDEX ON t (b text_pattern_ops)`).follow(Options{})
	steps := [][2]string{
		{"SELECT", "not null [0 1], primary [0], unique [[0]]"},
		{"ALTER TABLE t ALTER a DROP NOT NULL; CREATE UNIQUE INDEX u ON t (b, a) INCLUDE (c)",
			"not null [0], primary [0], unique [[0] [2 1]]"},
		{"DROP INDEX u; ALTER TABLE t ALTER a SET NOT NULL", "not null [0 1], primary [0], unique [[0]]"},
	}
	if n.version() >= 18 {
		steps = append(steps, [2]string{"ALTER TABLE t ADD CONSTRAINT later NOT NULL b NOT VALID; CREATE UNIQUE INDEX u ON t (c)",
			"not null [0 1], primary [0], unique [[0] [3]]"})
	}
	for _, step := range steps {
		n.exec(step[0])
		n.sync()
		eventually(t, step[0]+" gave "+step[1], func() bool { return promises(n.relation("t")) == step[1] })
	}
	n.copied(0)
}

// The node starts with a catalog that has both constraints, and a stream in which they are broken many times over.
func TestAConstraintHoldsAtEveryCommit(t *testing.T) {
	n := newPrimary(t, `CREATE TABLE t (id serial PRIMARY KEY, a int NOT NULL, b int); CREATE UNIQUE INDEX u ON t (b);
		CREATE TABLE filler (id serial PRIMARY KEY)`).follow(Options{})
	all := promises(n.relation("t"))
	n.stop()
	n.exec("ALTER TABLE t ALTER a DROP NOT NULL; DROP INDEX u; INSERT INTO t (b) VALUES (1), (1)")
	n.exec(strings.Repeat("INSERT INTO filler SELECT FROM generate_series(1, 5000); COMMIT;", 10))
	n.exec("DELETE FROM t; ALTER TABLE t ALTER a SET NOT NULL; CREATE UNIQUE INDEX u ON t (b)")
	check(t, n.launch())
	const query = `SELECT (SELECT count(*) FROM filler), (SELECT count(*) FROM t), sql
		FROM sqlite_schema WHERE name = 'pg:relation public.t'`
	eventually(t, "they came back", func() bool {
		fields := strings.SplitN(n.raw(query)[0], "|", 3)
		r, err := pgschema.Read[pgschema.Relation](func(string) string { return fields[2] }, "")
		check(t, err)
		got := promises(r)
		if fields[1] != "0" && got != "not null [0], primary [0], unique [[0]]" {
			t.Fatalf("rows that break them are described with %s", got)
		}
		return fields[0] == "50000" && got == all
	})
	n.copied(0)
}

func TestRowsAreFoundByTheirVeryValues(t *testing.T) {
	for _, c := range [][3]string{
		{"numeric", "1.0", "1.00"}, {"float8", "0", "-0"}, {"bpchar", "a", "a "}, {"citext", "a", "A"}, {"interval", "1 day", "24:00:00"},
		{"jsonb", "1.0", "1.00"}, {"numeric[]", "{1.0}", "{1.00}"},
	} {
		t.Run(c[0], func(t *testing.T) {
			sql := strings.NewReplacer("$type", c[0], "$1", "'"+c[1]+"'", "$2", "'"+c[2]+"'").Replace
			n := newPrimary(t, sql(`CREATE EXTENSION citext; CREATE TABLE keyed (v $type PRIMARY KEY); INSERT INTO keyed VALUES ($1);
				CREATE TABLE bag (v $type, rowid int, _rowid_ int, oid int); ALTER TABLE bag REPLICA IDENTITY FULL;
				INSERT INTO bag VALUES ($1), ($2), ($1), ($2)`)).follow(Options{})
			n.exec(sql("UPDATE keyed SET v = $2; DELETE FROM bag WHERE ctid = '(0,2)'; UPDATE bag SET oid = 1 WHERE ctid = '(0,4)'"))
			n.same("SELECT v FROM keyed")
			n.same("SELECT * FROM bag ORDER BY oid")
			n.copied(0)
		})
	}
}

func TestAnIndexWhoseExpressionFailsIsLeftOut(t *testing.T) {
	const indexes = "SELECT name FROM sqlite_schema WHERE type = 'index' ORDER BY name"
	n := newPrimary(t, `CREATE TABLE t (id int PRIMARY KEY, kind text, v text); INSERT INTO t VALUES (1, 'number', '5'), (0, 'zero', '0');
		CREATE INDEX at_copy ON t ((10 / id)) WHERE id <> 0; CREATE INDEX at_insert ON t ((v::int)) WHERE kind = 'number';
		CREATE INDEX at_update ON t ((1 / (id - 7))) WHERE id <> 7; CREATE INDEX sound ON t ((id + 1))`).follow(Options{})
	sub, err := n.db.Subscribe(t.Context(), "SELECT * FROM t ORDER BY id")
	check(t, err)
	n.stores(indexes, "t:at_insert", "t:at_update", "t:sound")
	for range 2 {
		n.exec("DELETE FROM t WHERE id = 7; COMMIT; INSERT INTO t VALUES (2, 'word', 'five'); COMMIT; UPDATE t SET id = 7 WHERE id = 2")
		n.stores(indexes, "t:sound")
		got, err := latest(t, sub)
		check(t, err)
		n.expect("the subscription", []string{got}, []string{n.answer("SELECT * FROM t ORDER BY id")})
	}
	n.stores("PRAGMA integrity_check", "ok")
	n.logged("its expression fails")
	n.copied(0)
}

func TestTheAdviceOnKeysIsTrue(t *testing.T) {
	const (
		deferred = "CREATE TABLE t (id int PRIMARY KEY DEFERRABLE, k int);"
		parted   = "CREATE TABLE t (id int, k int) PARTITION BY LIST (k); CREATE TABLE part PARTITION OF t DEFAULT;"
		partKeys = parted + "ALTER TABLE part ADD PRIMARY KEY (id);"
		full     = "ALTER TABLE t REPLICA IDENTITY FULL;"
		allFull  = full + "ALTER TABLE part REPLICA IDENTITY FULL;"
	)
	for name, c := range map[string]struct{ setUp, advice, fix string }{
		"deferrable, replaced": {deferred, "NOT DEFERRABLE", "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id) NOT DEFERRABLE"},
		"deferrable, full":     {deferred, "ALTER TABLE public.t REPLICA IDENTITY FULL", full},
		"identity nothing": {"CREATE TABLE t (id int PRIMARY KEY, k int); ALTER TABLE t REPLICA IDENTITY NOTHING;",
			"ALTER TABLE public.t REPLICA IDENTITY DEFAULT", "ALTER TABLE t REPLICA IDENTITY DEFAULT"},
		"no key at all": {parted, "add a primary key, which must include the columns that it is partitioned by",
			"ALTER TABLE t ADD PRIMARY KEY (id, k)"},
		"keys of partitions, replaced": {partKeys, "drop those and add its own, which must include",
			"ALTER TABLE part DROP CONSTRAINT part_pkey; ALTER TABLE t ADD PRIMARY KEY (id, k)"},
		"keys of partitions, full": {partKeys, "REPLICA IDENTITY FULL on it and on every partition", allFull},
		"partitioned and deferrable, replaced": {parted + "ALTER TABLE t ADD PRIMARY KEY (id, k) DEFERRABLE;", "NOT DEFERRABLE",
			"ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, k)"},
		"partitioned and deferrable, full": {parted + "ALTER TABLE t ADD PRIMARY KEY (id, k) DEFERRABLE;", "on every partition", allFull},
		"a partition with another identity": {parted + `ALTER TABLE t ADD PRIMARY KEY (id, k); CREATE UNIQUE INDEX own ON part (id);
			ALTER TABLE part REPLICA IDENTITY USING INDEX own;`,
			"ALTER TABLE public.part REPLICA IDENTITY FULL", "ALTER TABLE part REPLICA IDENTITY FULL"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPrimary(t, c.setUp+`INSERT INTO t VALUES (1, 1), (2, 1); CREATE PUBLICATION by_leaf FOR TABLE t;
				CREATE PUBLICATION by_root FOR TABLE t WITH (publish_via_partition_root)`)
			nodes := []*node{p.follow(Options{}), p.follow(Options{Publication: "by_leaf"}), p.follow(Options{Publication: "by_root"})}
			for _, n := range nodes {
				n.lacks("t", c.advice)
			}
			if c.fix == allFull {
				nodes[0].lacks("t", "name it in your own publication")
				nodes = nodes[1:]
			}
			p.exec(c.fix)
			for _, n := range nodes {
				n.copied(1)
			}
			p.exec("UPDATE t SET id = 3 WHERE id = 1; DELETE FROM t WHERE id = 2")
			for _, n := range nodes {
				n.same("SELECT * FROM t")
				n.copied(0)
			}
		})
	}
}

func TestAKeyWithoutOverlapsIsAKey(t *testing.T) {
	n := newPrimary(t, "CREATE EXTENSION btree_gist").newNode()
	if n.version() < 18 {
		t.Skip("WITHOUT OVERLAPS needs Postgres 18")
	}
	n.exec(`CREATE TABLE t (room int, during daterange, guest text, PRIMARY KEY (room, during WITHOUT OVERLAPS));
		INSERT INTO t VALUES (1, '[2024-01-01,2024-02-01)', 'a'), (1, '[2024-02-01,)', 'b'), (2, '(,)', 'c')`)
	n.start()
	n.exec("UPDATE t SET guest = 'd' WHERE guest = 'a'; UPDATE t SET during = '[2025-01-01,)' WHERE guest = 'b'")
	n.exec("DELETE FROM t WHERE room = 2")
	n.same("SELECT * FROM t ORDER BY guest")
	n.copied(1)
}
