package driver

import (
	"errors"
	"strings"
	"testing"
)

func TestAbandonedTransactionIsNotInherited(t *testing.T) {
	for _, last := range []string{"INSERT INTO t VALUES (3, 3)", "INSERT OR ROLLBACK INTO t VALUES (1, 1)"} {
		db, s := open(t, tables)
		conn := must(db.Conn(t.Context()))
		must(conn.ExecContext(t.Context(), "BEGIN; INSERT INTO t VALUES (1, 1)"))
		_, _ = conn.ExecContext(t.Context(), last)
		must(0, conn.Close())

		other := OpenDB(s, 0)
		must(other.Exec("DELETE FROM child")) // the lease is free
		must(db.Exec("INSERT INTO t VALUES (2, 2)"))
		expect(t, other, "[2 2]")
		must(0, other.Close())
	}
}

func TestBeginTextOnAPoolFailsOnce(t *testing.T) {
	for _, begin := range []string{"BEGIN", "SAVEPOINT a", "BEGIN IMMEDIATE; INSERT INTO t VALUES (3, 3)"} {
		db, _ := open(t, tables)
		must(db.Exec(begin))
		if _, err := db.Exec("INSERT INTO t VALUES (1, 1)"); !errors.Is(err, errNotHeld) {
			t.Errorf("after %s: %v", begin, err)
		}
		must(db.Exec("INSERT INTO t VALUES (2, 2)"))
		db.SetMaxIdleConns(0) // closing would undo a write that had not committed
		expect(t, db, "[2 2]")
	}
}

func TestResetWithoutValidation(t *testing.T) {
	db, _ := open(t, tables)
	held := must(db.Conn(t.Context()))
	defer held.Close()
	must(held.ExecContext(t.Context(), "BEGIN"))
	must(held.ExecContext(t.Context(), "INSERT INTO t VALUES (1, 1)"))
	must(0, held.Raw(func(c any) error { return c.(*conn).ResetSession(t.Context()) }))
	if got := dump(held.QueryContext(t.Context(), "SELECT * FROM t")); got != "" {
		t.Errorf("the next user reads %s", got)
	}
}

func TestAMigrationOnThePoolIsKeptFromOtherUsers(t *testing.T) {
	for end, want := range map[string]string{"COMMIT": "[1 1][2 2]", "ROLLBACK": "[2 2]", "INSERT INTO t VALUES (1, 1)": "[2 2]"} {
		db, _ := open(t, tables)
		for _, statement := range []string{"PRAGMA foreign_keys = OFF", "BEGIN", "INSERT INTO t VALUES (1, 1)", "CREATE TABLE new(a)"} {
			must(db.Exec(statement))
		}
		must(must(db.Prepare("INSERT INTO new VALUES (1)")).Exec())
		expect(t, db, "[1 1]")

		seen, written := make(chan string), make(chan error)
		go func() {
			seen <- dump(db.Query("SELECT * FROM t"))
			_, err := db.Exec("INSERT INTO t VALUES (2, 2)")
			written <- err
		}()
		if got := <-seen; got != "" {
			t.Errorf("another user reads %s", got)
		}
		if _, err := db.Exec(end); (err != nil) != strings.HasPrefix(end, "INSERT") {
			t.Errorf("%s gave %v", end, err)
		}
		must(0, <-written)
		expect(t, db, want)
		if got := dump(db.Query("PRAGMA foreign_keys")); got != "[1]" {
			t.Errorf("after %s, the setting is %s", end, got)
		}
	}
}
