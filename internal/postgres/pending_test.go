package postgres

import (
	"fmt"
	"strings"
	"testing"
)

const documents = `CREATE TABLE doc (id int PRIMARY KEY, hidden bool, status text); CREATE TABLE bulk (id serial PRIMARY KEY);
	INSERT INTO doc VALUES (1, false, 'open'), (2, true, 'open'); CREATE VIEW shown AS SELECT id FROM doc WHERE NOT hidden;
	CREATE TABLE draft (PRIMARY KEY (id)) INHERITS (doc); CREATE TABLE stray (LIKE doc INCLUDING ALL);
	CREATE SCHEMA app; CREATE TABLE app.doc (LIKE doc INCLUDING ALL); INSERT INTO stray VALUES (3, true, 'open');
	INSERT INTO app.doc VALUES (4, true, 'open');
	CREATE TABLE sum (id int PRIMARY KEY, n int, twice int GENERATED ALWAYS AS (n * 2) STORED); INSERT INTO sum VALUES (1, 1);
	CREATE PUBLICATION p FOR ALL TABLES`

const (
	hideByStatus = "UPDATE doc SET hidden = false, status = 'private' WHERE hidden;"
	showByStatus = "CREATE OR REPLACE VIEW shown AS SELECT id FROM doc WHERE status <> 'private';"
)

// backlog keeps a node that starts after it busy for several commits.
var backlog = strings.Repeat("INSERT INTO bulk SELECT FROM generate_series(1, 5000); COMMIT;", 10)

// answersOnly asks a query until the node has all that is committed, and fails at any answer but those given.
func (n *node) answersOnly(query string, before, after string) {
	n.t.Helper()
	lsn := n.lsn()
	eventually(n.t, "the node caught up", func() bool {
		done := n.follower.tracker.Lag().Applied >= lsn
		got, err := n.ask(query)
		if check(n.t, err); got != before && got != after {
			n.t.Fatalf("the node gave %s, where Postgres had %s and then %s", got, before, after)
		}
		return done && got == after
	})
}

func TestADescriptionIsNeverGivenEarlierRows(t *testing.T) {
	for name, c := range map[string]struct{ query, migration string }{
		"a view":             {"SELECT * FROM shown", hideByStatus + showByStatus},
		"an heir":            {"SELECT id FROM doc ORDER BY id", "DELETE FROM stray; ALTER TABLE stray INHERIT doc"},
		"search path":        {"SELECT id FROM doc ORDER BY id", "DELETE FROM app.doc; ALTER DATABASE :name SET search_path = app, public"},
		"a generated column": {"SELECT * FROM sum", "UPDATE sum SET n = 5; ALTER TABLE sum DROP twice"},
		"a view that is put back": {"SELECT * FROM shown", hideByStatus + showByStatus + "COMMIT;" + backlog +
			"UPDATE doc SET hidden = status = 'private'; CREATE OR REPLACE VIEW shown AS SELECT id FROM doc WHERE NOT hidden"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newPrimary(t, documents).follow(Options{Publication: "p"})
			before := n.answer(c.query)
			n.stop()
			n.exec(backlog + strings.ReplaceAll(c.migration, ":name", n.name))
			after := n.answer(c.query)
			check(t, n.launch())
			n.answersOnly(c.query, before, after)
		})
	}
}

func TestADescriptionIsNeverGivenLaterRows(t *testing.T) {
	for name, c := range map[string]struct{ query, migration string }{
		"the view last":      {"SELECT * FROM shown", hideByStatus + showByStatus},
		"the view first":     {"SELECT * FROM shown", showByStatus + hideByStatus},
		"two transactions":   {"SELECT * FROM shown", showByStatus + "COMMIT;" + hideByStatus},
		"an heir":            {"SELECT id FROM doc ORDER BY id", "INSERT INTO draft VALUES (5); ALTER TABLE draft NO INHERIT doc"},
		"a generated column": {"SELECT * FROM sum", "UPDATE sum SET n = 5; ALTER TABLE sum DROP twice"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newPrimary(t, documents).follow(Options{Publication: "p"})
			// The stream then need not describe the tables again.
			n.exec("INSERT INTO draft VALUES (9); DELETE FROM draft; UPDATE doc SET id = id; UPDATE sum SET n = n")
			n.sync()
			before := n.answer(c.query)
			n.exec(c.migration)
			n.answersOnly(c.query, before, n.answer(c.query))
			n.copied(0)
		})
	}
}

// repeat runs statements over and over, until stop is called or they fail.
func (p *primary) repeat(statements string) (stop func()) {
	name, ended := "load_"+randomName(), make(chan struct{})
	go func() {
		defer close(ended)
		const loop = "DO $$ BEGIN SET application_name = %s; LOOP %s; COMMIT; END LOOP; END $$"
		_, _ = p.server.Query(p.name, fmt.Sprintf(loop, name, statements))
	}()
	where := " FROM pg_stat_activity WHERE application_name = '" + name + "'"
	eventually(p.t, "the load began", func() bool { return len(p.exec("SELECT pid"+where)) > 0 })
	stop = func() {
		p.exec("SELECT pg_terminate_backend(pid)" + where)
		<-ended
	}
	p.t.Cleanup(stop)
	return stop
}

// advances waits until the node has shown several values of a query.
func (n *node) advances(query string) {
	n.t.Helper()
	seen := map[string]bool{}
	eventually(n.t, "the node went on committing", func() bool {
		seen[fmt.Sprint(n.raw(query))] = true
		return len(seen) > 3
	})
}

func TestAViewThatKeepsChangingHoldsUpNoOtherTable(t *testing.T) {
	n := newPrimary(t, documents).follow(Options{Publication: "p"})
	stop := n.repeat("INSERT INTO bulk DEFAULT VALUES; UPDATE doc SET id = id;" + showByStatus + "COMMIT; PERFORM pg_sleep(0.002)")
	n.advances("SELECT count(*) FROM bulk")
	stop()
	n.same("SELECT * FROM shown ORDER BY id")
}
