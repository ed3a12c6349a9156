package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/postgres/pgtest"
)

const (
	rowSecurity = "has row-level security"
	// family has each kind of table that shares its rows with another.
	family = `CREATE TABLE open (id int PRIMARY KEY); CREATE TABLE note (id int PRIMARY KEY); CREATE SCHEMA s;
		CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE s.low PARTITION OF whole FOR VALUES FROM (0) TO (100);
		CREATE TABLE high PARTITION OF whole DEFAULT;
		CREATE TABLE base (id int PRIMARY KEY); CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (base);
		INSERT INTO note VALUES (1); INSERT INTO whole VALUES (1), (101); INSERT INTO heir VALUES (1);`
)

func guard(table string) string { return "ALTER TABLE " + table + " ENABLE ROW LEVEL SECURITY;" }

// leftOut is in the error for a table or a column that a node lacks.
const leftOut = " is left out of the replica: "

// lacks checks that a query of a table fails with a reason, and returns the error's text.
func (n *node) lacks(table, reason string) string {
	n.t.Helper()
	return n.refuses("SELECT count(*) FROM "+table, leftOut, reason)
}

// role returns the name and the address of a new role that may replicate.
func (p *primary) role(options string) (name, url string) {
	name = "role_" + randomName()
	p.exec(fmt.Sprintf("CREATE ROLE %s LOGIN REPLICATION PASSWORD '%s' %s", name, pgtest.Password, options))
	p.exec("GRANT CREATE ON DATABASE " + p.name + " TO " + name)
	return name, strings.Replace(p.url(), "//postgres:", "//"+name+":", 1)
}

func TestAGuardedTableIsLeftOutWhateverTheRole(t *testing.T) {
	for _, options := range []string{"SUPERUSER", "NOBYPASSRLS", "BYPASSRLS"} {
		t.Run(options, func(t *testing.T) {
			n := newPrimary(t, oneTable+`CREATE TABLE "Note" (id int PRIMARY KEY);`+guard(`"Note"`)).newNode()
			role, url := n.role(options)
			n.exec(fmt.Sprintf(`ALTER TABLE t OWNER TO %[1]s; ALTER TABLE "Note" OWNER TO %[1]s`, role))
			n.from = url
			n.start()
			n.stores(tablesSQL, "t")
			n.lacks(`"Note"`, rowSecurity)
			n.logged(rowSecurity)
			published := n.exec("SELECT tablename FROM pg_publication_tables")
			if !slices.Equal(published, []string{"t"}) {
				t.Errorf("%v are published", published)
			}
		})
	}
}

func TestOnlyNamingAGuardedTableOptsIn(t *testing.T) {
	const viaRoot = " WITH (publish_via_partition_root)"
	for _, c := range []struct{ guarded, publication, followed, leftOut string }{
		{"note", "p FOR TABLE note", "note", ""},
		{"note", "p FOR TABLE note, TABLES IN SCHEMA public", "base heir note open whole", ""},
		{"note", "p FOR ALL TABLES", "base heir open whole", "note"},
		{"note", "p FOR TABLES IN SCHEMA public", "base heir open whole", "note"},
		{"note", "freshet_all FOR TABLE note, open", "open", "note"},
		{"note", "freshet_all FOR TABLE open", "open", "note"},
		{"high", "", "base heir note open", "whole"},
		{"high", "p FOR TABLE whole", "whole", ""},
		{"high", "p FOR ALL TABLES", "base heir note open", "whole"},
		{"whole", "p FOR TABLE high", "high", "whole"},
		{"whole", "freshet_all FOR TABLE high, open", "open", "high"},
		{"whole", "p FOR TABLE open, TABLES IN SCHEMA s", "open", "s.low"},
		{"whole", "p FOR TABLE high, TABLES IN SCHEMA public", "base heir high note open", "whole"},
		{"whole", "p FOR TABLE high, TABLES IN SCHEMA public" + viaRoot, "base heir note open", "whole"},
		{"base", "", "note open whole", "heir"},
	} {
		t.Run(c.guarded+" in "+c.publication, func(t *testing.T) {
			p := newPrimary(t, family+guard(c.guarded))
			name, _, _ := strings.Cut(c.publication, " ")
			if name != "" {
				p.exec("CREATE PUBLICATION " + c.publication)
			}
			n := p.follow(Options{Publication: name})
			n.exec("INSERT INTO note VALUES (2); INSERT INTO whole VALUES (2), (102)")
			n.stores(tablesSQL, strings.Fields(c.followed)...)
			for table := range strings.FieldsSeq(c.followed) {
				if table != "base" {
					n.same("SELECT id FROM " + table + " ORDER BY id")
				}
			}
			if c.leftOut != "" {
				n.lacks(c.leftOut, rowSecurity)
			}
			n.copied(0)
		})
	}
}

// watchUntilGuarded returns what waits for a subscription to fail, and checks that it never shows the row 77.
func (n *node) watchUntilGuarded(table string) (wait func()) {
	sub, err := n.db.Subscribe(n.t.Context(), "SELECT id FROM "+table)
	check(n.t, err)
	ctx := withPatience(n.t)
	ended := make(chan error, 1)
	go func() {
		defer close(ended)
		for result, err := range sub.Updates(ctx) {
			if err != nil {
				ended <- err
				return
			}
			text, _ := result.MarshalJSON()
			if strings.Contains(string(text), ":77}") {
				ended <- errors.New("a guarded row was served")
				return
			}
		}
	}()
	return func() {
		n.t.Helper()
		contains(n.t, fmt.Sprint(<-ended), leftOut, rowSecurity)
	}
}

func TestFollowingAGuardedTableIsLogged(t *testing.T) {
	p := newPrimary(t, family+guard("heir"))
	p.exec("CREATE PUBLICATION p FOR TABLE base")
	p.follow(Options{Publication: "p"}).logged("with row-level security are followed")
}

func TestATableThatIsGuardedLaterLeavesAndComesBack(t *testing.T) {
	for _, c := range []struct{ guarded, table, publication string }{
		{"note", "note", ""},
		{"note", "note", "FOR ALL TABLES"},
		{"whole", "whole", ""},
		{"high", "whole", ""},
		{"whole", "whole", "FOR ALL TABLES WITH (publish_via_partition_root)"},
		{"whole", "s.low", "FOR TABLES IN SCHEMA s"},
		{"base", "heir", ""},
	} {
		for name, commit := range map[string]string{"together": "", "apart": "COMMIT;"} {
			t.Run(fmt.Sprint(c, name), func(t *testing.T) {
				p := newPrimary(t, family)
				var opts Options
				if c.publication != "" {
					p.exec("CREATE PUBLICATION p " + c.publication)
					opts.Publication = "p"
				}
				n := p.follow(opts)
				n.exec("INSERT INTO " + c.table + " VALUES (2)") // The stream then need not describe it again.
				n.sync()
				wait := n.watchUntilGuarded(c.table)
				n.exec(guard(c.guarded) + commit + "INSERT INTO " + c.table + " VALUES (77)")
				wait()
				n.logged(rowSecurity)
				if c.publication == "" {
					eventually(t, "it left the publication", func() bool {
						return n.exec("SELECT FROM pg_publication_rel WHERE prrelid = '"+c.table+"'::regclass") == nil
					})
				}

				n.exec("ALTER TABLE " + c.guarded + " DISABLE ROW LEVEL SECURITY")
				n.same("SELECT id FROM " + c.table + " ORDER BY id")
			})
		}
	}
}

// setStandbys changes synchronous_standby_names, and waits until commits heed it.
func (p *primary) setStandbys(names string) {
	p.exec("ALTER SYSTEM SET synchronous_standby_names = '" + names + "'")
	p.exec("SELECT pg_reload_conf()")
	eventually(p.t, "the setting was read", func() bool { return p.exec("SHOW synchronous_standby_names")[0] == names })
	p.exec("CHECKPOINT") // The checkpointer is what tells the other processes.
}

func TestACommitThatWaitsForAStandbyShowsNoGuardedRow(t *testing.T) {
	t.Parallel()
	n := primaryOn(t, pgtest.Start(t), family).follow(Options{MaxLag: 2 * pollInterval})
	wait := n.watchUntilGuarded("note")
	n.setStandbys("absent")
	committed := make(chan error, 1)
	go func() {
		_, err := n.server.Query(n.name, guard("note")+"INSERT INTO note VALUES (77)")
		committed <- err
	}()
	eventually(t, "the node waited, or showed the row", func() bool {
		return n.follower.tracker.Stale() || len(n.rows("SELECT id FROM note")) > 1
	})
	n.setStandbys("")
	check(t, <-committed)
	wait()
}

func TestANodeThatIsASynchronousStandbyDoesNotWaitForItself(t *testing.T) {
	t.Parallel()
	n := primaryOn(t, pgtest.Start(t), family).follow(Options{})
	n.setStandbys("*")
	n.exec("INSERT INTO whole VALUES (2)")
	n.same("SELECT id FROM whole ORDER BY id")
}

// The replica has the guarded table and freshet_all lists it, as they do after a build that followed such tables.
func TestAReplicaDropsAGuardedTableBeforeItServes(t *testing.T) {
	for name, obstruct := range map[string]func(*node, slot){
		"with nothing in the way": func(*node, slot) {},
		"with no publication":     func(n *node, _ slot) { n.exec("DROP PUBLICATION freshet_all") },
		"when it cannot follow": func(n *node, s slot) {
			n.session()(fmt.Sprintf("SELECT pg_advisory_lock(hashtextextended('%s', 0))", s))
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newPrimary(t, family).follow(Options{})
			s := n.follower.slot
			n.stop()
			n.exec(guard("note"))
			obstruct(n, s)
			n.start()
			n.lacks("note", rowSecurity)
			if got := n.rows("SELECT id FROM heir"); !slices.Equal(got, []string{"1"}) {
				t.Errorf("another table has %v", got)
			}
		})
	}
}

func TestEveryTableThatIsLeftOutHasAReasonWithNoSecret(t *testing.T) {
	n := newPrimary(t, oneTable+`CREATE TABLE bare (n int); CREATE TABLE closed (id int PRIMARY KEY);
		CREATE TABLE other (id int PRIMARY KEY); CREATE PUBLICATION p FOR TABLE t, bare, closed`).newNode()
	role, url := n.role("")
	n.exec("GRANT SELECT ON t, bare TO " + role)
	n.from = url
	n.opts.Publication = "p"
	n.start()
	n.lacks("bare", "no replica identity")
	n.lacks("other", "not in the publication")
	if text := n.lacks("closed", "lacks a right"); strings.Contains(text, role) {
		t.Errorf("the role is in %q", text)
	}
}
