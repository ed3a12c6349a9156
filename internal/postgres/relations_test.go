package postgres

import (
	"strings"
	"testing"
)

func TestOnlyAPartitionedTableHasNoRows(t *testing.T) {
	n := newPrimary(t, oneTable+`CREATE TABLE parted (id int PRIMARY KEY, s text) PARTITION BY LIST (id);
		CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO parted VALUES (1, 'a');
		CREATE VIEW v AS SELECT id FROM ONLY parted`).follow(Options{})
	for _, query := range []string{
		"SELECT * FROM ONLY parted", "SELECT * FROM parted", "SELECT count(*) FROM ONLY parted", "SELECT * FROM v",
		"SELECT s FROM ONLY parted GROUP BY id", "SELECT n, to_json(p) FROM t LEFT JOIN ONLY parted AS p USING (id) ORDER BY n",
	} {
		n.same(query)
	}
}

func TestAViewInASchemaThatTheRoleMayNotUseIsLeftOut(t *testing.T) {
	p := newPrimary(t, oneTable+`CREATE SCHEMA private; CREATE VIEW private.v AS SELECT 'hush' AS word;
		CREATE VIEW open AS SELECT n FROM t; CREATE PUBLICATION own FOR TABLE t`)
	role, url := p.role("")
	p.exec("GRANT SELECT ON t TO " + role)
	n := p.newNode()
	n.from, n.opts.Publication = url, "own"
	n.start()
	if reason := n.lacks("private.v", "may not use its schema"); strings.Contains(reason, role) {
		t.Errorf("the role is in %q", reason)
	}
	n.stores("SELECT name FROM sqlite_schema WHERE sql LIKE '%hush%'")
	n.same("SELECT * FROM open ORDER BY n")
	p.exec("GRANT USAGE ON SCHEMA private TO " + role)
	n.same("SELECT * FROM private.v")
}

func TestAColumnThatAFamilyLacksFailsOnlyWhereItIsUsed(t *testing.T) {
	p := primaryWith(t, "ENCODING SQL_ASCII")
	p.exec(`CREATE TABLE parent (bad text, id int PRIMARY KEY, unlisted int, n int,
			odd int GENERATED ALWAYS AS (hashint4(id)) STORED);
		CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (parent); CREATE TABLE bare (s text PRIMARY KEY);
		CREATE TABLE bare_heir (PRIMARY KEY (s)) INHERITS (bare); INSERT INTO bare_heir VALUES (E'\351');
		INSERT INTO parent VALUES (E'\351', 1, 2, 3); INSERT INTO heir VALUES ('', 4, 5, 6);
		CREATE PUBLICATION whole FOR TABLE parent, bare; CREATE PUBLICATION listed FOR TABLE ONLY parent, heir (bad, id, n)`)
	whole, listed := p.follow(Options{Publication: "whole"}), p.follow(Options{Publication: "listed"})
	for _, n := range []*node{whole, listed} {
		n.same("SELECT id, n FROM parent GROUP BY id ORDER BY id")
		n.same("SELECT p.b, q.n FROM parent AS p (a, b) LEFT JOIN parent AS q ON q.id > p.b ORDER BY 1")
		n.refuses("SELECT id, bad FROM parent", leftOut, "UTF-8", "column 12")
		n.refuses("SELECT * FROM parent", leftOut)
	}
	whole.same("SELECT count(*) FROM bare")
	whole.refuses("SELECT odd FROM parent", "hashint4")
	listed.refuses("SELECT unlisted FROM parent", "public.heir", "is not published")
}
