package sqlite

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// testFed counts what it is asked, and panics in the method that broken names.
type testFed struct {
	tables []*schema.Table
	rows   map[string][]value.Row // replaced, never modified
	broken string

	snapshots, rowsRead int
	asked               []value.Order
}

type testData struct {
	fed  *testFed
	rows map[string][]value.Row
}

func (f *testFed) enter(method string) {
	if f.broken == method {
		panic("broken " + method)
	}
}

func (f *testFed) Tables() []*schema.Table {
	f.enter("Tables")
	return f.tables
}

func (f *testFed) Snapshot() FedData {
	f.enter("Snapshot")
	f.snapshots++
	return testData{f, f.rows}
}

func (d testData) Lookup(table *schema.Table, columns value.Order, values value.Row) (rows []value.Row) {
	d.fed.enter("Lookup")
	if len(values) != len(columns) || slices.ContainsFunc(values, value.Value.IsNull) {
		panic(fmt.Sprint("bad key ", values))
	}
	for _, row := range d.rows[table.Name] {
		if columns.CompareTo(row, values) == 0 {
			rows = append(rows, row)
		}
	}
	d.fed.rowsRead += len(rows)
	d.fed.asked = append(d.fed.asked, columns)
	return rows
}

// declare adds a table of columns like "id INTEGER", of which the first is its key.
func (f *testFed) declare(name string, columns ...string) *schema.Table {
	table := &schema.Table{Name: name, Rowid: -1, Identity: value.Order{{}}, Declared: len(columns)}
	for _, column := range columns {
		name, declared, _ := strings.Cut(column, " ")
		table.Columns = append(table.Columns, schema.Column{Name: name, Type: declared, Affinity: value.AffinityOf(declared)})
	}
	f.tables = append(f.tables, table)
	return table
}

// hold gives every table the one row (n).
func (f *testFed) hold(n int64) {
	f.rows = map[string][]value.Row{}
	for _, table := range f.tables {
		f.rows[table.Name] = []value.Row{{value.NewInt(n)}}
	}
}

func openFed(t *testing.T, names ...string) (*Conn, *testFed) {
	fed := &testFed{}
	c := open(t, ":memory:", Config{Fed: fed})
	for _, name := range names {
		fed.declare(name, "id INTEGER")
	}
	fed.hold(1)
	return c, fed
}

func expectRows(t *testing.T, c *Conn, sql, want string) {
	t.Helper()
	if got := show(c.Rows(sql)); got != want {
		t.Errorf("%s: got %q, want %q", sql, got, want)
	}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func TestFedMatchesStoredTable(t *testing.T) {
	literals := strings.Split("1|1|2|1.0|1.5|'1'|'1.0'|' 1'|'1 '|'1e0'|'a'|'A'|'a "+
		"'|''|x'61'|x'31'|9007199254740993|9007199254740992.0|NULL", "|")
	collations := []value.Collation{value.Binary, value.NoCase, value.RTrim}
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		fed := &testFed{}
		c, stored := open(t, ":memory:", Config{Fed: fed}), open(t, ":memory:", Config{})

		// The oracle has no index, so it compares every pair of rows.
		create := func(name string) (*schema.Table, string) {
			table := (&testFed{}).declare(name)
			var columns []string
			for _, column := range []string{"a", "b", "c"} {
				declared, collation := pick(r, "", "TEXT", "INT", "REAL", "NUMERIC"), pick(r, collations...)
				table.Columns = append(table.Columns, schema.Column{
					Name: column, Type: declared, Affinity: value.AffinityOf(declared), Collation: collation,
				})
				columns = append(columns, fmt.Sprint(column, " ", declared, " COLLATE ", collation))
			}
			script := fmt.Sprintf("PRAGMA automatic_index = OFF; CREATE TABLE %s(%s);", name, strings.Join(columns, ", "))
			for range 12 {
				script += fmt.Sprintf("INSERT INTO %s VALUES (%s, %s, %s);",
					name, pick(r, literals...), pick(r, literals...), pick(r, literals...))
			}
			exec(t, stored, script)
			return table, script
		}
		_, other := create("s")
		exec(t, c, other)
		table, setup := create("f")
		table.Identity = nil
		var key []string
		for _, i := range r.Perm(3)[:1+r.IntN(2)] {
			column := &table.Columns[i]
			column.NotNull = true
			table.Identity = append(table.Identity, value.Term{Column: i, Collation: column.Collation})
			key = append(key, column.Name)
			exec(t, stored, "DELETE FROM f WHERE "+column.Name+" IS NULL")
		}
		exec(t, stored, "DELETE FROM f WHERE rowid NOT IN (SELECT min(rowid) FROM f GROUP BY "+strings.Join(key, ", ")+")")
		rows, err := stored.Rows("SELECT * FROM f ORDER BY " + strings.Join(key, ", "))
		if err != nil {
			t.Fatal(err)
		}
		fed.tables, fed.rows = []*schema.Table{table}, map[string][]value.Row{"f": rows}

		collate := func(e string) string {
			if r.IntN(5) == 0 {
				return fmt.Sprint(e, " COLLATE ", pick(r, collations...))
			}
			return e
		}
		column := func(table string) string { return collate(table + "." + pick(r, "a", "b", "c")) }
		operand := func() string {
			return pick(r, column("s"), column("s"), "+"+column("s"), collate(pick(r, literals...)),
				"CAST("+column("s")+" AS "+pick(r, "TEXT", "NUMERIC", "REAL", "BLOB")+")")
		}
		test := func() string {
			return pick(r,
				column("f")+pick(r, " = ", " = ", " IS ", " < ")+operand(),
				operand()+pick(r, " = ", " IS ")+column("f"),
				fmt.Sprintf("%s IN (%s, %s, %s)", column("f"), operand(), operand(), operand()),
				fmt.Sprintf("%s IN (SELECT %s FROM s)", column("f"), operand()),
				fmt.Sprintf("(%s, %s) %s (SELECT %s, %s%s)",
					column("f"), column("f"), pick(r, "IN", "="), operand(), operand(), pick(r, "", " FROM s")))
		}
		for range 40 {
			condition := pick(r, test(), test()+" AND "+test(), test()+" OR "+test())
			sql := fmt.Sprintf(pick(r,
				"SELECT * FROM s JOIN f ON %s", "SELECT * FROM s LEFT JOIN f ON %s", "SELECT * FROM s FULL JOIN f ON %s",
				"SELECT *, (SELECT count(*) FROM f WHERE %s) FROM s"), condition)
			sorted := func(c *Conn) string {
				rows, err := c.Rows(sql)
				if err != nil {
					t.Fatalf("seed %d: %s: %v", seed, sql, err)
				}
				return strings.Join(slices.Sorted(strings.SplitSeq(show(rows, nil), "; ")), "; ")
			}
			if got, want := sorted(c), sorted(stored); got != want {
				t.Errorf("seed %d, key %s:\n%s\n%s\n%s\n got %s\nwant %s", seed, key, other, setup, sql, got, want)
			}
		}
	}
}

func TestFedReadsOnlyMatches(t *testing.T) {
	const n = 100
	c, fed := openFed(t)
	fed.declare("f", "id INTEGER", "name TEXT", "kind TEXT")
	for i := range int64(n) {
		fed.rows["f"] = append(fed.rows["f"], value.Row{value.NewInt(i), value.NewText(fmt.Sprint("n", i)), value.NewText("k")})
	}
	exec(t, c, "CREATE TABLE s AS SELECT * FROM f")
	id, name, kind := value.Term{Column: 0}, value.Term{Column: 1}, value.Term{Column: 2}
	for _, test := range []struct {
		from    string
		rows    int
		columns value.Order
	}{
		{"f", n, nil},
		{"f WHERE id = '7'", 1, value.Order{id}},
		{"f WHERE kind = 'k' AND id = 7", 1, value.Order{id}},
		{"f WHERE id IN (3, 1, NULL)", 2, value.Order{id}},
		{"f WHERE id IN (SELECT value FROM json_each('[1, 2]'))", 2, value.Order{id}},
		{"f WHERE id = 1 OR id = 2", 2, value.Order{id}},
		{"f WHERE name = 'N7' COLLATE NOCASE", 1, value.Order{{Column: 1, Collation: value.NoCase}}},
		{"s JOIN f USING (id)", n, value.Order{id}},
		{"s LEFT JOIN f ON f.name IS s.name", n, value.Order{name}},
		{"s LEFT JOIN f ON f.kind = 'k' AND f.name = s.name", n, value.Order{name, kind}},
	} {
		fed.rowsRead = 0
		expectRows(t, c, "SELECT count(*) FROM "+test.from, fmt.Sprint(test.rows))
		if last := fed.asked[len(fed.asked)-1]; fed.rowsRead != test.rows || !slices.Equal(last, test.columns) {
			t.Errorf("%s: read %d rows by %v, want %d by %v", test.from, fed.rowsRead, last, test.rows, test.columns)
		}
	}
}

func TestFedListAmongManyEqualities(t *testing.T) {
	c, fed := openFed(t)
	columns, row := []string{"id INTEGER"}, value.Row{value.NewInt(0)}
	sql := "SELECT count(*) FROM f WHERE c40 IN (40, 41)"
	for i := range int64(41) {
		columns, row = append(columns, fmt.Sprintf("c%d INTEGER", i)), append(row, value.NewInt(i))
		if i < 40 {
			sql += fmt.Sprintf(" AND c%d = %[1]d", i)
		}
	}
	fed.declare("f", columns...)
	fed.rows["f"] = []value.Row{row}
	expectRows(t, c, sql, "1")
}

func TestFedDeclaration(t *testing.T) {
	c, fed := openFed(t)
	table := fed.declare(`my "f"`, "order DATETIME", "b DECIMAL(5, 2)", "c", "d", "e ANY", "g HIDDEN INT")
	table.Columns[3].Affinity, table.Columns[4].Affinity = value.RealAffinity, value.BlobAffinity
	s, _, uses, err := c.Inspect(`SELECT * FROM main."MY ""F"""`)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := strings.Join(s.ColumnTypes(), "|"), "DATETIME|DECIMAL(5, 2)||REAL|BLOB|INTEGER"; got != want {
		t.Errorf("the types are %s, want %s", got, want)
	}
	if len(uses.Reads) != len(table.Columns) || uses.Reads[0] != (ColumnRead{"main", table.Name, "order"}) {
		t.Errorf("the statement reads %v", uses.Reads)
	}
	expectRows(t, c, `SELECT rowid FROM "my ""f"""`, "no such column: rowid")

	fed.declare("twice", "a", "a")
	expectRows(t, c, "SELECT * FROM twice", "declare table twice: duplicate column name: a")
}

func TestFedStatementSeesOneVersion(t *testing.T) {
	c, fed := openFed(t, "f", "g")
	s := acquire(t, c, "SELECT id FROM f UNION ALL SELECT (SELECT id FROM g)")
	defer s.Release()
	step := func(want string) {
		t.Helper()
		got := "end"
		if ok, err := s.Step(); err != nil {
			t.Fatal(err)
		} else if ok {
			got = s.Column(0).String()
		}
		if got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	step("1")
	fed.declare("late", "id INTEGER")
	fed.hold(2)
	expectRows(t, c, "SELECT * FROM g, late", "2 2")
	step("1")
	step("end")
	step("2")
	s.Reset()
	fed.hold(3)
	step("3")

	stop := c.UseFed(fed.Snapshot())
	fed.hold(4)
	fed.snapshots = 0
	expectRows(t, c, "SELECT * FROM f, g", "3 3")
	stop()
	expectRows(t, c, "SELECT 1", "1")
	if fed.snapshots != 0 {
		t.Errorf("took %d snapshots that nothing reads", fed.snapshots)
	}
	expectRows(t, c, "SELECT * FROM f, g", "4 4")
}

func TestFedInViewsAndTriggers(t *testing.T) {
	c, _ := openFed(t, "f")
	exec(t, c, `PRAGMA trusted_schema = OFF; CREATE TABLE t(x); CREATE VIEW v AS SELECT * FROM f;
		CREATE TRIGGER copy AFTER INSERT ON t BEGIN UPDATE t SET x = (SELECT id FROM f); END;
		INSERT INTO t VALUES (0); ALTER TABLE t RENAME TO u; VACUUM`)
	expectRows(t, c, "SELECT * FROM u, v", "1 1")
}

func TestFedRefusals(t *testing.T) {
	c, fed := openFed(t, "f", `q"`)
	exec(t, c, "CREATE TABLE t(x); CREATE TRIGGER w AFTER INSERT ON t BEGIN DELETE FROM f; END")
	const written, taken = "it is a fed table, and takes changes only from the program", "belongs to a fed table"
	for sql, want := range map[string]string{
		"INSERT INTO f VALUES (2)":               written,
		"REPLACE INTO F VALUES (2)":              written,
		"UPDATE f SET id = 2 WHERE 0":            written,
		"DELETE FROM main.f":                     written,
		"INSERT INTO t VALUES (1)":               written,
		"DROP TABLE f":                           written,
		"ALTER TABLE f RENAME TO g":              written,
		"CREATE TABLE F(x)":                      taken,
		"CREATE TABLE IF NOT EXISTS f(x)":        taken,
		"CREATE TEMP TABLE f AS SELECT 1":        taken,
		"CREATE VIEW f AS SELECT 1":              taken,
		"CREATE TEMP VIEW f AS SELECT 1":         taken,
		"CREATE VIRTUAL TABLE f USING fts5(x)":   taken,
		"ALTER TABLE t RENAME /* */ TO [F]; -- ": taken,
		`alter table main.t rename to "q"""`:     taken,
	} {
		if err := c.Exec(sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", sql, err, want)
		}
	}
	exec(t, c, "DROP TRIGGER w; ALTER TABLE t RENAME x TO f")

	early := acquire(t, c, "CREATE TABLE late(x)")
	defer early.Release()
	fed.declare("late", "id")
	if err := early.Run(); err == nil || !strings.Contains(err.Error(), taken) {
		t.Errorf("a statement older than the fed table: got %v", err)
	}
}

func TestFedPanicIsAnError(t *testing.T) {
	c, fed := openFed(t, "f")
	for _, method := range []string{"Tables", "Snapshot", "Lookup"} {
		exec(t, c, "BEGIN")
		fed.broken = method
		for range 2 {
			if _, err := c.Rows("SELECT * FROM f"); PrimaryCode(err) != CodeError ||
				!strings.Contains(err.Error(), "panic: broken "+method) {
				t.Errorf("%s: got %v", method, err)
			}
		}
		exec(t, c, "ROLLBACK")
		fed.broken = ""
		expectRows(t, c, "SELECT * FROM f", "1")
	}
}

func TestFedNeverAnswersForAModule(t *testing.T) {
	c, _ := openFed(t, "fts5")
	exec(t, c, `PRAGMA writable_schema = ON;
		INSERT INTO sqlite_schema VALUES ('table', 'doc', 'doc', 0, 'CREATE VIRTUAL TABLE doc USING fts5(x)');
		PRAGMA writable_schema = RESET`)
	expectRows(t, c, "SELECT * FROM doc", "table fts5 hides the module that doc needs: give it another name")
}
