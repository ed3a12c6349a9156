package driver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestTransactionText(t *testing.T) {
	// Each line runs apart on the pool's one connection, and one that starts with ! must fail.
	for name, test := range map[string]struct{ script, want string }{
		"begin": {"BEGIN\nINSERT INTO t VALUES (1, 1)\nROLLBACK\nBEGIN\nINSERT INTO t VALUES (2, 2)\nCOMMIT", "[2 2]"},
		"savepoint": {
			"SAVEPOINT a\nINSERT INTO t VALUES (1, 1)\nROLLBACK TO a\nINSERT INTO t VALUES (2, 2)\nRELEASE a", "[2 2]",
		},
		"commit can be retried": {"BEGIN\nINSERT INTO child VALUES (1)\n!COMMIT\nINSERT INTO t VALUES (1, 1)\nCOMMIT", "[1 1]"},
		"script that fails":     {"!BEGIN; INSERT INTO t VALUES (1, 1); SELECT nope; COMMIT\nINSERT INTO t VALUES (2, 2)", "[2 2]"},
		"lost until rollback": {
			"BEGIN\n!INSERT OR ROLLBACK INTO t VALUES (1, 1), (2, 1)\n!INSERT INTO t VALUES (3, 3)\n!SELECT 1\nROLLBACK", "",
		},
		"lost until commit": {"BEGIN\n!INSERT OR ROLLBACK INTO t VALUES (1, 1), (2, 1)\n!COMMIT", ""},
		"lost until its release": {
			"SAVEPOINT a; SAVEPOINT b\n!INSERT OR ROLLBACK INTO t VALUES (1, 1), (2, 1)\n!RELEASE b\n!DELETE FROM t\n!RELEASE a",
			"",
		},
	} {
		t.Run(name, func(t *testing.T) {
			db, s := open(t, tables)
			db.SetMaxOpenConns(1)
			for line := range strings.Lines(test.script) {
				sql, fails := strings.CutPrefix(line, "!")
				if _, err := db.Exec(sql); (err != nil) != fails {
					t.Fatalf("%s: %v", sql, err)
				}
			}
			expect(t, db, test.want)
			other := OpenDB(s, 0)
			defer other.Close()
			must(other.Exec("DELETE FROM child")) // the lease is free
		})
	}
}

func TestFailedCommitLeavesACleanConnection(t *testing.T) {
	db, _ := open(t, tables)
	db.SetMaxOpenConns(1)
	tx := must(db.Begin())
	must(tx.Exec("INSERT INTO t VALUES (1, 1); INSERT INTO child VALUES (2)"))
	if err := tx.Commit(); err == nil {
		t.Error("committed an orphan")
	}
	expect(t, db, "")
	must(0, must(db.Begin()).Commit())
}

func TestInterruptedWriteEndsTheTransaction(t *testing.T) {
	db, _ := open(t, tables)
	db.SetMaxOpenConns(1)
	tx := must(db.Begin())
	must(tx.Exec("INSERT INTO t VALUES (7, 7)"))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := tx.ExecContext(ctx, "INSERT INTO t(x) "+endless); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	// If the deadline passed before the statement began, the transaction is whole.
	_, err := tx.Exec("INSERT INTO t VALUES (8, 8)")
	commitErr := tx.Commit()
	if err == nil {
		expect(t, db, "[7 7][8 8]")
		return
	}
	expect(t, db, "")
	if commitErr == nil {
		t.Error("committed a lost transaction")
	}
}

func TestFailedReleaseEndsTheTransaction(t *testing.T) {
	db, _ := open(t, tables+"CREATE VIRTUAL TABLE words USING fts5(text)")
	tx := must(db.Begin())
	must(tx.Exec("INSERT INTO t VALUES (1, 1); PRAGMA max_page_count = 1; SAVEPOINT a; SAVEPOINT b"))
	var text strings.Builder
	for i := range 600 {
		fmt.Fprintf(&text, "w%d ", i)
	}
	must(tx.Exec("INSERT INTO words VALUES (?)", text.String()))
	if _, err := tx.Exec("RELEASE a"); err == nil { // which is when FTS5 writes its index
		t.Fatal("the database was not full")
	}
	if _, err := tx.Exec("INSERT INTO t VALUES (2, 2)"); err == nil || tx.Commit() == nil {
		t.Error("a lost transaction went on")
	}
	expect(t, db, "")
}

// canceller cancels a context when it is bound, which is after database/sql has looked at that.
type canceller context.CancelFunc

func (c canceller) Value() (driver.Value, error) {
	c()
	return int64(1), nil
}

func TestTransactionContextInterruptsItsStatements(t *testing.T) {
	db, _ := open(t, tables)
	ctx, cancel := context.WithCancel(t.Context())
	tx := must(db.BeginTx(ctx, nil))
	if _, err := tx.Exec("INSERT INTO t(x) "+endless+" AND ?", canceller(cancel)); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	must(db.Exec("INSERT INTO t VALUES (2, 2)"))
	expect(t, db, "[2 2]")
}

func TestTransactionContextEndsWithIt(t *testing.T) {
	db, _ := open(t, tables)
	db.SetMaxOpenConns(1)
	for _, end := range []func(*sql.Tx) error{(*sql.Tx).Commit, (*sql.Tx).Rollback} {
		ctx, cancel := context.WithCancel(t.Context())
		must(0, end(must(db.BeginTx(ctx, nil))))
		cancel()
		expect(t, db, "")
	}
}

func TestIsolationLevels(t *testing.T) {
	db, _ := open(t, tables)
	for level := sql.LevelDefault; level <= sql.LevelLinearizable; level++ {
		must(0, must(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: level})).Commit())
	}
	if _, err := db.BeginTx(t.Context(), &sql.TxOptions{Isolation: 99}); err == nil {
		t.Error("began at an unknown level")
	}
}

func TestReadOnlyTransactionTakesNoLease(t *testing.T) {
	db, _ := open(t, tables)
	tx := must(db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true}))
	before := dump(tx.Query("SELECT count(*) FROM t"))
	must(db.Exec("INSERT INTO t VALUES (1, 1)"))
	if after := dump(tx.Query("SELECT count(*) FROM t")); after != before {
		t.Errorf("read %s, then %s", before, after)
	}
	must(0, tx.Commit())
}

func TestConnectionStateIsItsOwn(t *testing.T) {
	db, _ := open(t, tables)
	conn := must(db.Conn(t.Context()))
	defer conn.Close()
	must(conn.ExecContext(t.Context(), "CREATE TEMP TABLE scratch(a); INSERT INTO t VALUES (4, 4)"))
	must(db.Exec("INSERT INTO t VALUES (5, 5)"))
	if got := dump(conn.QueryContext(t.Context(), "SELECT count(*), last_insert_rowid() FROM scratch")); got != "[0 4]" {
		t.Error(got)
	}
	if _, err := db.Exec("SELECT * FROM scratch"); err == nil {
		t.Error("another connection sees the temporary table")
	}
}
