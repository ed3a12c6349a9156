package verify

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// shop has enough rows that writes to random ones would seldom reach a result.
const shop = `
CREATE TABLE customer (id INTEGER PRIMARY KEY, email TEXT NOT NULL UNIQUE, tier INTEGER CHECK (tier < 3));
CREATE TABLE sale (customer INTEGER NOT NULL REFERENCES customer, number INTEGER, price REAL NOT NULL,
	PRIMARY KEY (customer, number)) WITHOUT ROWID;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
INSERT INTO customer SELECT i, 'c' || i, i % 3 FROM n;
INSERT INTO sale SELECT id, column1, id * 0.1 + column1 FROM customer, (VALUES (1), (2), (3));`

func TestRunChangesTheResultAndNotTheOriginal(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shop.db")
	conn, err := sqlite.Open(path, sqlite.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	// All the data is in the WAL, and a write is in progress.
	if err := conn.Exec("PRAGMA journal_mode = WAL;" + shop + "BEGIN; DELETE FROM sale"); err != nil {
		t.Fatal(err)
	}
	files := func() []byte {
		main, _ := os.ReadFile(path)
		wal, _ := os.ReadFile(path + "-wal")
		return append(main, wal...)
	}
	before := files()

	const sql = `SELECT email, sum(price) FROM customer c JOIN sale s ON s.customer = c.id WHERE email = ? GROUP BY c.id`
	args, opts := sqlite.Args{Positional: value.Row{value.NewText("c77")}}, Options{Seed: 1, Writes: 200}
	report, err := Run(t.Context(), path, sql, args, opts)
	if err != nil || report.Mismatch != nil || report.Effective < 190 || report.Changing < 30 {
		t.Errorf("got %+v, %v", report, err)
	}
	if again, _ := Run(t.Context(), path, sql, args, opts); again != report {
		t.Errorf("one seed gave %+v, and then %+v", report, again)
	}
	if !bytes.Equal(files(), before) {
		t.Error("the original changed")
	}
}

func openShop(t *testing.T) *Checker {
	c, err := Open(t.Context(), store.Memory, 0, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	if _, err := c.Exec(t.Context(), shop, sqlite.Args{}); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestRunFindsAWrongResult(t *testing.T) {
	// The two queries agree until some price is negative.
	w := openShop(t).Watch(Query{SQL: "SELECT customer, price FROM sale WHERE customer < 3 AND price >= 0"})
	w.SQL = "SELECT customer, price FROM sale WHERE customer < 3 AND price > -5"
	var report Report
	err := report.fill(t.Context(), w, Options{Seed: 1, Writes: 5000})
	if err != nil || report.Mismatch == nil || len(report.Mismatch.Missing) == 0 || report.Write == "" {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestIsOpen(t *testing.T) {
	c := openShop(t)
	for sql, want := range map[string]bool{
		"SELECT id FROM customer":                                                                         false,
		"SELECT id FROM customer LIMIT 3":                                                                 true,
		"SELECT id FROM customer ORDER BY tier DESC":                                                      true,
		"SELECT tier FROM customer ORDER BY tier LIMIT 3":                                                 false,
		"SELECT id FROM customer ORDER BY tier, id LIMIT 3":                                               false,
		"SELECT * FROM (SELECT id FROM customer ORDER BY tier LIMIT 3) ORDER BY id":                       true,
		"SELECT id, tier FROM customer UNION ALL SELECT 0, 0 ORDER BY 2":                                  true,
		"SELECT tier, group_concat(id) FROM customer GROUP BY tier":                                       true,
		"SELECT tier, group_concat(id, ',' ORDER BY id) FROM customer GROUP BY tier":                      false,
		"SELECT json_group_array(id) FROM (SELECT id FROM customer ORDER BY id DESC LIMIT 9)":             false,
		"SELECT id, row_number() OVER (ORDER BY tier) FROM customer":                                      true,
		"SELECT id, rank() OVER (ORDER BY tier) FROM customer":                                            false,
		"SELECT (SELECT email FROM customer WHERE tier = number) FROM sale WHERE customer = 1 ORDER BY 1": true,
	} {
		if err := c.Inspect(t.Context(), func(conn *sqlite.Conn) error {
			open, err := IsOpen(conn, Query{SQL: sql, Ordered: hasOrder(sql)})
			if open != want {
				t.Errorf("%s: got %t", sql, open)
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
}
