package driver

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// testFed has at most one table, f, whose first column is its key.
type testFed struct{ atomic.Pointer[fedVersion] }

type fedVersion struct {
	tables []*schema.Table
	rows   []value.Row
}

func (f *testFed) Tables() []*schema.Table { return f.Load().tables }

func (f *testFed) Snapshot() sqlite.FedData { return f.Load() }

func (v *fedVersion) Lookup(_ *schema.Table, columns value.Order, values value.Row) (rows []value.Row) {
	for _, row := range v.rows {
		if columns.CompareTo(row, values) == 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

func (f *testFed) declare(column schema.Column) {
	column.Name, column.Affinity = "x", value.AffinityOf(column.Type)
	id := schema.Column{Name: "id", Affinity: value.IntegerAffinity, NotNull: true}
	table := &schema.Table{Name: "f", Columns: []schema.Column{id, column}, Declared: 2, Rowid: -1, Identity: value.Order{{}}}
	f.Store(&fedVersion{tables: []*schema.Table{table}})
}

// hold makes xs the table's second column, and numbers the rows from 0.
func (f *testFed) hold(xs ...value.Value) {
	next := &fedVersion{tables: f.Tables()}
	for i, x := range xs {
		next.rows = append(next.rows, value.Row{value.NewInt(int64(i)), x})
	}
	f.Store(next)
}

func openFed(t *testing.T) (*sql.DB, *store.Store, *testFed) {
	fed := &testFed{}
	fed.Store(&fedVersion{})
	db, s := openWith(t, store.Memory, store.Options{Fed: fed})
	must(db.Exec(tables))
	return db, s, fed
}

func TestFedMatchesStoredTable(t *testing.T) {
	values := []value.Value{
		{}, value.NewInt(1), value.NewReal(1), value.NewReal(1.5), value.NewBlob("a"),
		value.NewText("1"), value.NewText("1.0"), value.NewText("a"), value.NewText("A"), value.NewText("a "),
	}
	args := []any{nil, 1, 1.0, 1.5, []byte("a"), "1", "1.0", "a", "A", "a "}
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		db, _, fed := openFed(t)
		collation := []value.Collation{value.Binary, value.NoCase, value.RTrim}[seed%3]
		column := schema.Column{Type: []string{"", "TEXT", "INT", "REAL", "NUMERIC"}[seed%5], Collation: collation}
		fed.declare(column)
		must(db.Exec(fmt.Sprintf("CREATE TABLE stored(id INTEGER PRIMARY KEY, x %s COLLATE %s)", column.Type, column.Collation)))
		var xs []value.Value
		for id := range 12 {
			i := r.IntN(len(values))
			xs = append(xs, value.AffinityOf(column.Type).Store(values[i]))
			must(db.Exec("INSERT INTO stored VALUES (?, ?)", id, args[i]))
			must(db.Exec("INSERT OR IGNORE INTO t(x) VALUES (?)", args[r.IntN(len(args))]))
		}
		fed.hold(xs...)
		for _, query := range []string{
			"SELECT * FROM %s WHERE x = ?1 OR id = ?2 ORDER BY id",
			"SELECT * FROM %s WHERE x IN (?1, ?2) ORDER BY id",
			"SELECT * FROM t LEFT JOIN %s o ON o.x IN (t.x, ?1) AND o.x IS NOT ?2 ORDER BY t.id, o.id",
		} {
			a, b := args[r.IntN(len(args))], args[r.IntN(len(args))]
			got, want := dump(db.Query(fmt.Sprintf(query, "f"), a, b)), dump(must(db.Query(fmt.Sprintf(query, "stored"), a, b)), nil)
			if got != want {
				t.Errorf("seed %d: %s with %#v, %#v: got %s, want %s", seed, query, a, b, got, want)
			}
		}
	}
}

func TestFedVersions(t *testing.T) {
	db, s, fed := openFed(t)
	fed.declare(schema.Column{})
	fed.hold(value.NewInt(1), value.NewInt(1))
	old := fed.Snapshot()

	tx := must(db.Begin())
	rows := must(tx.Query("SELECT (SELECT x FROM f WHERE id = outside.id) FROM f outside"))
	fed.hold(value.NewInt(2), value.NewInt(2))
	if got := dump(tx.Query("SELECT x FROM f")) + dump(rows, nil); got != "[2][2][1][1]" {
		t.Errorf("a new statement and an open one saw %s", got)
	}
	must(0, tx.Commit())

	if _, _, err := s.Exec(t.Context(), "INSERT INTO t SELECT * FROM f WHERE id = 1", sqlite.Args{}); err != nil {
		t.Fatal(err)
	}
	snapshot := must(s.Take(t.Context(), true))
	defer snapshot.Close()
	conn := must(snapshot.Conn(t.Context()))
	defer conn.UseFed(old)()
	if got := must(conn.Eval("SELECT t.x || f.x FROM t JOIN f USING (id)", nil)); got.Bytes() != "21" {
		t.Errorf("a snapshot with an old version saw %v", got)
	}
}

func TestFedThroughDatabaseSQL(t *testing.T) {
	db, _, fed := openFed(t)
	fed.declare(schema.Column{Type: "DATETIME"})
	fed.hold(value.NewText("2020-01-02 03:04:05"))
	var at time.Time
	if err := db.QueryRow("SELECT x FROM f").Scan(&at); err != nil || at.Year() != 2020 {
		t.Errorf("scanned %v, %v", at, err)
	}
	for _, write := range []string{"DELETE FROM f", "CREATE TABLE f(x)"} {
		if _, err := db.Exec(write); err == nil || !strings.Contains(err.Error(), "a fed table") {
			t.Errorf("%s: got %v", write, err)
		}
	}
}
