package sqlite

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
)

func open(t testing.TB, path string, config Config) *Conn {
	t.Helper()
	c, err := Open(path, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func scratch(t testing.TB, script string) *Conn {
	t.Helper()
	c := open(t, ":memory:", Config{})
	exec(t, c, script)
	return c
}

func exec(t testing.TB, c *Conn, script string) {
	t.Helper()
	if err := c.Exec(script); err != nil {
		t.Fatalf("%s: %v", script, err)
	}
}

func eval(t testing.TB, c *Conn, sql string, args ...value.Value) value.Value {
	t.Helper()
	v, err := c.Eval(sql, args)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return v
}

func acquire(t testing.TB, c *Conn, sql string) *Stmt {
	t.Helper()
	s, err := c.Acquire(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return s
}

func step(t testing.TB, s *Stmt) {
	t.Helper()
	if ok, err := s.Step(); !ok {
		t.Fatalf("no row: %v", err)
	}
}

func TestValuesRoundTrip(t *testing.T) {
	c := scratch(t, "CREATE TABLE t(x)")
	for _, v := range []value.Value{
		{}, value.NewInt(math.MinInt64), value.NewInt(0), value.NewReal(1), value.NewReal(math.Inf(-1)),
		value.NewText(""), value.NewText("a\x00b"), value.NewText("\xff\xfe"), value.NewText(strings.Repeat("é", 50_000)),
		value.NewText("short again"), value.NewBlob(""), value.NewBlob("\x00\x01"),
	} {
		for _, sql := range []string{"SELECT ?", "INSERT INTO t VALUES (?) RETURNING x"} {
			if got := eval(t, c, sql, v); !value.Identical(got, v) {
				t.Errorf("%s: a %v came back changed, as a %v", sql, v.Kind(), got.Kind())
			}
		}
	}
	if got := eval(t, c, "SELECT zeroblob(3)"); !value.Identical(got, value.NewBlob("\x00\x00\x00")) {
		t.Errorf("zeroblob(3) = %q", got.Bytes())
	}
}

func TestUTF16Database(t *testing.T) {
	c := scratch(t, "PRAGMA encoding = 'UTF-16le'; CREATE TABLE t(x)")
	if got := eval(t, c, "INSERT INTO t VALUES (?) RETURNING x", value.NewText("naïve")); got.Bytes() != "naïve" {
		t.Errorf("got %q", got.Bytes())
	}
}

func TestPathIsNeverAURI(t *testing.T) {
	t.Chdir(t.TempDir())
	names := []string{"a b.db", "50%20#.db"}
	if filepath.Separator == '/' {
		names = append(names, "file:x.db?mode=memory", "what?.db")
	}
	for _, name := range names {
		exec(t, open(t, name, Config{}), "CREATE TABLE t(x)")
		if _, err := os.Stat(name); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"", "a\x00b"} {
		if _, err := Open(name, Config{}); PrimaryCode(err) != CodeCantOpen {
			t.Errorf("Open(%q): %v", name, err)
		}
	}
}

func TestPrepare(t *testing.T) {
	c := scratch(t, "CREATE TABLE t(a varchar(3))")
	s, tail, err := c.Prepare("SELECT a, :x AS b, ?4, ?, $y FROM t; SELECT 2")
	if err != nil || tail != " SELECT 2" {
		t.Fatalf("tail %q, %v", tail, err)
	}
	got := fmt.Sprintf("%q %q %q", s.ParamNames(), s.ColumnNames()[:2], s.ColumnTypes()[:2])
	if got != `[":x" "" "" "?4" "" "$y"] ["a" "b"] ["VARCHAR(3)" ""]` {
		t.Error(got)
	}
	if s, _, err := c.Prepare(" ; -- nothing\n/* here */"); s != nil || err != nil {
		t.Errorf("blank SQL gave %v, %v", s, err)
	}
}

func TestKinds(t *testing.T) {
	c := scratch(t, "CREATE TABLE t(a)")
	for sql, want := range map[string]Kind{
		"SELECT 1": Other, "CREATE TABLE u(a)": Other, "EXPLAIN BEGIN": Other, "WITH x AS (SELECT 1) SELECT * FROM x": Other,
		"; /* c */ insert INTO t VALUES (1)": Change, "WITH x AS (SELECT 1) DELETE FROM t": Change, "pragma user_version": Pragma,
		"BEGIN": Begin, "END": Commit, "ROLLBACK TRANSACTION": Rollback,
		"SAVEPOINT s": Savepoint, "RELEASE s": Release, `ROLLBACK TO ""`: RollbackTo,
	} {
		if got := acquire(t, c, sql).Kind(); got != want {
			t.Errorf("%s: kind %d, want %d", sql, got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	c := scratch(t, "CREATE TABLE p(id INTEGER PRIMARY KEY); CREATE TABLE t(p REFERENCES p)")
	for _, test := range []struct {
		script, message string
		code, offset    int
	}{
		{"SELECT 1; SELECT nope", "no such column: nope", CodeError, 17},
		{"SELECT 1;\x00DROP TABLE t", "NUL byte", CodeError, 9},
		{"INSERT INTO t VALUES (1)", "FOREIGN KEY", 787, -1},
	} {
		e, ok := errors.AsType[*Error](c.Exec(test.script))
		if !ok || !strings.Contains(e.Message, test.message) || e.Extended != test.code || e.Offset != test.offset {
			t.Errorf("%q: got %#v", test.script, e)
		}
	}
	for _, sql := range []string{"", "SELECT 1; SELECT 2"} {
		if _, err := c.Acquire(sql); err == nil {
			t.Errorf("Acquire(%q) succeeded", sql)
		}
	}
}

func TestInspect(t *testing.T) {
	c := scratch(t, "CREATE TABLE t(a, b COLLATE nocase, c); CREATE VIEW v AS SELECT a FROM t")
	_, _, uses, err := c.Inspect("SELECT upper(b), b FROM t WHERE b IN v")
	if err != nil {
		t.Fatal(err)
	}
	for _, column := range []string{"a", "b"} {
		if !slices.Contains(uses.Reads, ColumnRead{"main", "t", column}) {
			t.Errorf("%s is not in %v", column, uses.Reads)
		}
	}
	if !slices.Equal(uses.Functions, []string{"upper"}) || !slices.Equal(uses.Views, []string{"v"}) {
		t.Errorf("uses %+v", uses)
	}
	if name, err := c.Collation("t", "b"); name != "nocase" || err != nil {
		t.Errorf("collation %q, %v", name, err)
	}
	if _, err := c.Collation("t", "nope"); err == nil {
		t.Error("a missing column has a collation")
	}
}

func TestEval(t *testing.T) {
	c := scratch(t, "")
	if !eval(t, c, "SELECT json_array(?)", value.NewInt(1)).IsJSON() || eval(t, c, "SELECT '[1]'").IsJSON() {
		t.Error("the JSON subtype is wrong")
	}
	const sql = "SELECT date(?)"
	if _, err := c.Eval(sql, value.Row{value.NewText("now")}); !errors.Is(err, ErrClock) {
		t.Errorf("date('now'): %v", err)
	}
	eval(t, c, sql, value.NewText("2020-01-01"))
}

func TestReadClockLastsUntilReset(t *testing.T) {
	s := acquire(t, scratch(t, ""), "SELECT unixepoch() UNION ALL SELECT 1")
	step(t, s)
	step(t, s)
	if !s.ReadClock() {
		t.Error("the first row's clock was forgotten")
	}
	s.Reset()
	if s.ReadClock() {
		t.Error("the clock outlived Reset")
	}
}

func TestCache(t *testing.T) {
	c := scratch(t, "CREATE TABLE t(a); INSERT INTO t VALUES (1), (2)")
	const sql = "SELECT * FROM t WHERE a > ? LIMIT ?"
	outer, inner := acquire(t, c, sql), acquire(t, c, sql)
	if outer == inner {
		t.Fatal("one statement is out twice")
	}
	inner.Release()
	inner.Release()

	args := value.Row{value.NewInt(0), value.NewText("1")}
	if n := testing.AllocsPerRun(100, func() { _, _ = c.Eval(sql, args) }); n != 0 {
		t.Errorf("a hit allocates %v times", n)
	}

	for i := range 3 * cacheLimit {
		acquire(t, c, fmt.Sprint("SELECT ", i)).Release()
	}
	if len(c.live) != cacheLimit+1 || len(c.cache.entries) != cacheLimit+1 {
		t.Errorf("%d statements on %d entries", len(c.live), len(c.cache.entries))
	}

	outer.ColumnNames()
	exec(t, c, "ALTER TABLE t ADD COLUMN b")
	if err := outer.BindAll(args); err != nil {
		t.Fatal(err)
	}
	step(t, outer)
	if names := outer.ColumnNames(); len(names) != 2 {
		t.Errorf("columns %q after ADD COLUMN", names)
	}
	if outer.Steps() == 0 || outer.Steps() != 0 {
		t.Error("Steps does not count from the last call")
	}

	c.Close()
	if _, err := outer.Step(); err == nil {
		t.Error("a statement outlived its connection")
	}
	outer.Release()
}

func TestLongScript(t *testing.T) {
	c := scratch(t, "CREATE TABLE t(a);"+strings.Repeat("INSERT INTO t VALUES (1);", 300))
	if n := eval(t, c, "SELECT count(*) FROM t").Int(); n != 300 {
		t.Errorf("%d rows", n)
	}
}

func TestKeepWAL(t *testing.T) {
	c := open(t, filepath.Join(t.TempDir(), "db"), Config{KeepWAL: true})
	exec(t, c, "PRAGMA journal_mode = wal; PRAGMA journal_mode; PRAGMA temp.journal_mode = off; PRAGMA locking_mode = normal")
	for _, sql := range []string{"PRAGMA journal_mode = DELETE", "PRAGMA Main.Journal_Mode('d')", "PRAGMA locking_mode = exclusive"} {
		if err := c.Exec(sql); err == nil || !strings.Contains(err.Error(), "is refused") {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func BenchmarkLookup(b *testing.B) {
	c := scratch(b, `CREATE TABLE t(k TEXT PRIMARY KEY, n, s); INSERT INTO t VALUES ('key', 1, 'some text'); BEGIN`)
	args := value.Row{value.NewText("key")}
	b.ReportAllocs()
	for b.Loop() {
		s, _ := c.Acquire("SELECT n, s FROM t WHERE k = ?")
		_ = s.BindAll(args)
		_, _ = s.Step()
		s.Column(0)
		s.Column(1)
		s.Release()
	}
}
