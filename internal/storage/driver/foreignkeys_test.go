package driver

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

const family = `CREATE TABLE user(id INTEGER PRIMARY KEY, boss REFERENCES user ON DELETE CASCADE);
	CREATE TABLE post(user REFERENCES user ON DELETE CASCADE);
	CREATE TABLE note(user REFERENCES user ON DELETE SET NULL);
	CREATE TABLE badge(user DEFAULT 0 REFERENCES user ON DELETE SET DEFAULT);
	CREATE TABLE bill(user REFERENCES user ON DELETE RESTRICT);
	CREATE TABLE visit(user REFERENCES user DEFERRABLE INITIALLY DEFERRED);
	INSERT INTO user VALUES (1, NULL), (2, 1), (3, 2);
	INSERT INTO post VALUES (1), (3); INSERT INTO note VALUES (3); INSERT INTO badge VALUES (1);
	INSERT INTO bill VALUES (1); INSERT INTO visit VALUES (2);`

const (
	census = `SELECT (SELECT count(*) FROM user), (SELECT count(*) FROM post), (SELECT user FROM note), (SELECT user FROM badge)`
	orphan = `INSERT INTO post VALUES (99)`
)

var rebuild = []string{
	`CREATE TABLE new_user(id INTEGER PRIMARY KEY, boss REFERENCES user ON DELETE CASCADE, name TEXT)`,
	`INSERT INTO new_user SELECT *, '' FROM user`,
	`/* the old one */ drop table if exists main."user"`,
	`ALTER TABLE new_user RENAME TO user`,
}

func TestRebuildingATableKeepsWhatRefersToIt(t *testing.T) {
	script := strings.Join(rebuild, ";\n") + ";"
	asText := func(text string) func(*sql.DB, *store.Store) {
		return func(db *sql.DB, _ *store.Store) { must(db.Exec(text)) }
	}
	confined := func(text string) func(*sql.DB, *store.Store) {
		return func(_ *sql.DB, s *store.Store) { must(s.Execute(t.Context(), store.Script{SQL: text, Confined: true})) }
	}
	for name, migrate := range map[string]func(*sql.DB, *store.Store){
		"no transaction":            asText(script),
		"a transaction":             asText("BEGIN;" + script + "COMMIT"),
		"a savepoint":               asText("SAVEPOINT s;" + script + "RELEASE s"),
		"deferred":                  asText("BEGIN; PRAGMA defer_foreign_keys = ON;" + script + "COMMIT"),
		"the pragma before BEGIN":   asText("PRAGMA foreign_keys = OFF; BEGIN;" + script + "COMMIT; PRAGMA foreign_keys = ON"),
		"the pragma after BEGIN":    asText("BEGIN; PRAGMA foreign_keys = OFF;" + script + "COMMIT"),
		"the network":               confined(script),
		"the network with a pragma": confined("PRAGMA foreign_keys = OFF;" + script),
		"prepared before the copy": func(db *sql.DB, _ *store.Store) {
			tx := must(db.Begin())
			must(tx.Prepare(rebuild[2]))
			for _, statement := range rebuild {
				must(tx.Exec(statement))
			}
			must(0, tx.Commit())
		},
	} {
		t.Run(name, func(t *testing.T) {
			db, s := open(t, family)
			db.SetMaxOpenConns(1)
			for range 2 { // the second time, the statements come from the cache
				migrate(db, s)
				if got := dump(db.Query(census)); got != "[3 2 3 1]" {
					t.Fatalf("got %s", got)
				}
				must(db.Exec(`ALTER TABLE user DROP name`))
			}
			_, err := db.Exec(orphan)
			_, _, execErr := s.Exec(t.Context(), orphan, sqlite.Args{})
			if sqlite.PrimaryCode(err) != sqlite.CodeConstraint || sqlite.PrimaryCode(execErr) != sqlite.CodeConstraint {
				t.Errorf("afterwards, a row with no parent gives %v and %v", err, execErr)
			}
		})
	}
}

func TestThePragmaHoldsUntilTheTransactionEnds(t *testing.T) {
	// Each statement is followed by the setting that it leaves. One that starts with ! must fail.
	for _, steps := range []string{
		"BEGIN 1; PRAGMA foreign_keys=OFF 0; " + orphan + " 0; COMMIT 1; !" + orphan + " 1",
		"BEGIN 1; PRAGMA main.foreign_keys(0) 0; ROLLBACK 1; BEGIN 1; !" + orphan + " 1",
		"BEGIN 1; PRAGMA Foreign_Keys='no' 0; PRAGMA foreign_keys=TRUE 1; !" + orphan + " 1; PRAGMA foreign_keys=0 0; END 1",
		"SAVEPOINT a 1; SAVEPOINT b 1; PRAGMA foreign_keys=OFF 0; ROLLBACK TO b 0; RELEASE b 0; RELEASE a 1",
		"BEGIN 1; PRAGMA foreign_keys=OFF 0; DROP TABLE bill 0; COMMIT 1",
		"BEGIN 1; EXPLAIN PRAGMA foreign_keys=OFF 1; !DROP TABLE nowhere 1",
		"PRAGMA foreign_keys=OFF 0; BEGIN 0; PRAGMA foreign_keys=ON 1; !" + orphan + " 1; COMMIT 0; DROP TABLE bill 0",
		"BEGIN 1; PRAGMA foreign_keys=OFF 0; COMMIT 1; PRAGMA foreign_keys=OFF 0; BEGIN 0; COMMIT 0",
	} {
		db, _ := open(t, family)
		db.SetMaxOpenConns(1)
		for step := range strings.SplitSeq(steps, "; ") {
			statement, fails := strings.CutPrefix(step[:len(step)-2], "!")
			_, err := db.Exec(statement)
			got := dump(db.Query("PRAGMA foreign_keys"))
			if fails != (err != nil) || got != "["+step[len(step)-1:]+"]" {
				t.Errorf("%s: at %s, the error is %v and the setting is %s", steps, step, err, got)
			}
		}
	}
}

func TestThePragmaEndsWithATransactionThatFails(t *testing.T) {
	for _, failure := range []string{"SELECT nothing FROM user", "INSERT OR ROLLBACK INTO user VALUES (1, NULL)"} {
		db, s := open(t, family)
		db.SetMaxOpenConns(1)
		for _, run := range []func(string) error{
			func(text string) error { _, err := db.Exec("BEGIN;" + text + "; COMMIT"); return err },
			func(text string) error { _, _, err := s.Exec(t.Context(), text, sqlite.Args{}); return err },
		} {
			if run("PRAGMA foreign_keys = OFF;"+failure) == nil || run(orphan) == nil {
				t.Errorf("after %s, a row with no parent was accepted", failure)
			}
		}
	}
}

func TestNoForeignKeysHoldsOnEveryConnection(t *testing.T) {
	db, s := openWith(t, store.Memory, store.Options{NoForeignKeys: true})
	must(db.Exec(family))
	for range 3 {
		conn := must(db.Conn(t.Context()))
		defer conn.Close()
		must(conn.ExecContext(t.Context(), "DROP TABLE IF EXISTS bill;"+orphan))
	}
	must(s.Execute(t.Context(), store.Script{SQL: "DELETE FROM user"}))
	if got := dump(db.Query(census)); got != "[0 5 3 1]" {
		t.Errorf("got %s", got)
	}
}

func TestAChangeOfSchemaLeavesOpenRowsAlone(t *testing.T) {
	for _, change := range []string{"DROP VIEW IF EXISTS v", "DROP INDEX IF EXISTS i"} {
		db, _ := open(t, family+"CREATE VIEW v AS SELECT 1")
		tx := must(db.Begin())
		rows, count := must(tx.Query("SELECT user FROM post UNION ALL SELECT user FROM note")), 0
		for ; rows.Next(); count++ {
			must(tx.Exec(change))
		}
		if count != 3 || rows.Err() != nil {
			t.Errorf("%s: %d rows, and %v", change, count, rows.Err())
		}
		must(0, tx.Rollback())
	}
}
