package leaf_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/leaf"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// fixture is a table t in SQLite.
type fixture struct {
	rapid.TB
	conn  *sqlite.Conn
	table *schema.Table
	work  source.Work
}

func newFixture(t rapid.TB, script string) *fixture {
	conn, err := sqlite.Open(":memory:", sqlite.Config{})
	f := &fixture{TB: t, conn: conn}
	f.check(err)
	f.check(conn.Exec(script))
	cat, err := catalog.Load(conn, nil, catalog.Options{})
	f.check(err)
	f.table, err = cat.Find("t").Table(conn)
	f.check(err)
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) rows() []value.Row {
	var names []string
	for _, c := range f.table.Columns {
		names = append(names, c.Name)
	}
	rows, err := f.conn.Rows("SELECT " + strings.Join(names, ", ") + " FROM t")
	f.check(err)
	return rows
}

// leaves makes each kind of leaf over the fixture's current rows. Every test runs on all of them.
var leaves = map[string]func(f *fixture) source.Leaf{
	"sqlite": func(f *fixture) source.Leaf {
		l := new(leaf.SQLite)
		l.Begin(func() (*sqlite.Conn, error) { return f.conn, nil }, &f.work)
		return l
	},
	"memory": func(f *fixture) source.Leaf {
		rows, l := source.NewSet(f.table.Identity), new(leaf.Memory)
		for _, row := range f.rows() {
			rows.Put(row)
		}
		l.Hold(f.table, f.table.Stored, rows)
		return l
	},
}

func eachLeaf(t *testing.T, test func(t *testing.T, open func(*fixture) source.Leaf)) {
	for name, open := range leaves {
		t.Run(name, func(t *testing.T) { test(t, open) })
	}
}

var (
	domain = rapid.SampledFrom([]value.Value{
		{}, value.NewInt(0), value.NewInt(1), value.NewInt(2), value.NewReal(1), value.NewReal(1.5),
		value.NewText("1"), value.NewText("a"), value.NewText("A"), value.NewText("a "), value.NewBlob("a"),
	})
	tables = rapid.SampledFrom([]string{
		"CREATE TABLE t (k INTEGER PRIMARY KEY, a, b TEXT COLLATE NOCASE, c INTEGER);",
		"CREATE TABLE t (k INTEGER, a, b TEXT, c REAL);",
		"CREATE TABLE t (k INTEGER, a, b TEXT COLLATE NOCASE, c, PRIMARY KEY (b DESC, k)) WITHOUT ROWID;",
	})
	indexes = rapid.SampledFrom([]string{"", "CREATE INDEX x ON t (a, b);", "CREATE INDEX x ON t (c DESC, a);", "CREATE INDEX x ON t (b);"})
)

// write makes one random write, which may do nothing.
func write(t *rapid.T, f *fixture) {
	k, v := rapid.IntRange(1, 12), func() value.Value { return domain.Draw(t, "value") }
	var sql string
	switch rapid.IntRange(0, 5).Draw(t, "kind") {
	case 0:
		sql = fmt.Sprintf("DELETE FROM t WHERE k = %d", k.Draw(t, "k"))
	case 1:
		sql = fmt.Sprintf("UPDATE OR IGNORE t SET %s = %s WHERE k = %d",
			rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "column"), v(), k.Draw(t, "k"))
	case 2:
		sql = fmt.Sprintf("UPDATE OR IGNORE t SET k = %d WHERE k = %d", k.Draw(t, "to"), k.Draw(t, "k"))
	default:
		sql = fmt.Sprintf("INSERT OR IGNORE INTO t VALUES (%d, %s, %s, %s)", k.Draw(t, "k"), v(), v(), v())
	}
	f.check(f.conn.Exec(sql))
}

func randomFixture(t *rapid.T) *fixture {
	f := newFixture(t, tables.Draw(t, "table")+indexes.Draw(t, "index"))
	t.Cleanup(func() { f.conn.Close() })
	for range rapid.IntRange(0, 30).Draw(t, "writes") {
		write(t, f)
	}
	return f
}

// randomRequest returns a request in a total order, and a scan whose conditions the caller has to test again.
func randomRequest(t *rapid.T, f *fixture) (*source.Scan, value.Row, *source.Request) {
	term := func(column int) value.Term {
		return value.Term{Column: column, Collation: rapid.SampledFrom([]value.Collation{value.Binary, value.NoCase}).Draw(t, "collation")}
	}
	columns := rapid.Permutation([]int{1, 2, 3}).Draw(t, "columns")
	req := &source.Request{Reverse: rapid.Bool().Draw(t, "reverse"), Unindexed: rapid.Bool().Draw(t, "unindexed"),
		Expect: rapid.IntRange(0, 3).Draw(t, "expect")}
	if rapid.Bool().Draw(t, "constrained") {
		req.Constraint = source.Constraint{Columns: value.Order{term(columns[0])}, Values: value.Row{domain.Draw(t, "value")}}
	}
	if width := rapid.IntRange(-1, 2).Draw(t, "multi"); width > 0 {
		for _, column := range columns[1:][:width] {
			req.Multi.Columns = append(req.Multi.Columns, term(column))
		}
		key := func(row value.Row) string { return string(req.Multi.Columns.AppendValues(nil, row)) }
		alternative := rapid.Map(rapid.SliceOfN(domain, width, width), func(v []value.Value) value.Row { return v })
		req.Multi.Values = rapid.SliceOfNDistinct(alternative, 0, 8, key).Draw(t, "alternatives")
	}
	for _, column := range rapid.SliceOfNDistinct(rapid.IntRange(1, 3), 0, 3, rapid.ID).Draw(t, "order") {
		next := term(column)
		next.Desc, next.NullsHigh = rapid.Bool().Draw(t, "desc"), rapid.Bool().Draw(t, "nulls")
		req.Order = append(req.Order, next)
	}
	req.Order = append(req.Order, f.table.Identity...)
	if rows := f.rows(); len(rows) > 0 && rapid.Bool().Draw(t, "started") {
		values := req.Order.Values(rapid.SampledFrom(rows).Draw(t, "start"))
		if rapid.Bool().Draw(t, "foreign") { // a value that the column could not hold
			values[0] = domain.Draw(t, "value")
		}
		req.Start = source.Start{Values: values[:rapid.IntRange(1, len(values)).Draw(t, "terms")], After: rapid.Bool().Draw(t, "after")}
	}

	scan, first := &source.Scan{Table: f.table, Columns: f.table.Stored}, req.Order[0]
	var args value.Row
	for i := range rapid.IntRange(0, 2).Draw(t, "bounds") {
		op := source.Lt + source.ConditionOp(rapid.IntRange(0, 3).Draw(t, "op"))
		scan.Where = append(scan.Where, source.Condition{
			Op: op, Column: first.Column, Collation: first.Collation, Args: []source.Argument{{Index: i}},
		})
		args = append(args, f.table.Columns[first.Column].Affinity.Convert(domain.Draw(t, "bound")))
	}
	return scan, args, req
}

func inBounds(scan *source.Scan, args, row value.Row) bool {
	for i, c := range scan.Where {
		order := value.Compare(row[c.Column], args[i], c.Collation)
		holds := map[source.ConditionOp]bool{source.Lt: order < 0, source.Le: order <= 0, source.Gt: order > 0, source.Ge: order >= 0}[c.Op]
		if !holds || row[c.Column].IsNull() || args[i].IsNull() {
			return false
		}
	}
	return true
}

// expected answers a request by filtering and sorting.
func expected(rows []value.Row, scan *source.Scan, args value.Row, req *source.Request) []value.Row {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row value.Row) bool {
		listed := len(req.Multi.Columns) == 0 || slices.ContainsFunc(req.Multi.Values, func(values value.Row) bool {
			return source.Constraint{Columns: req.Multi.Columns, Values: values}.Holds(row)
		})
		return !listed || !req.Constraint.Holds(row) || !req.Start.Admits(req.Direction(), row) || !inBounds(scan, args, row)
	})
	slices.SortFunc(rows, req.Direction().Compare)
	return rows
}

// compare takes a random number of rows from a fetch.
func compare(t *rapid.T, want []value.Row, scan *source.Scan, args value.Row, fetch func(yield func(value.Row) bool) error) {
	limit := rapid.IntRange(1, len(want)+1).Draw(t, "limit")
	var got []value.Row
	err := fetch(func(row value.Row) bool {
		if inBounds(scan, args, row) {
			got = append(got, row)
		}
		return len(got) < limit
	})
	if want = want[:min(limit, len(want))]; err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got %v, %v\nwant %v", got, err, want)
	}
}

func TestFetchEqualsFilterAndSort(t *testing.T) {
	eachLeaf(t, func(t *testing.T, open func(*fixture) source.Leaf) {
		rapid.Check(t, func(t *rapid.T) {
			f := randomFixture(t)
			l := open(f)
			for range 10 {
				scan, args, req := randomRequest(t, f)
				compare(t, expected(f.rows(), scan, args, req), scan, args,
					func(yield func(value.Row) bool) error { return l.Fetch(scan, args, req, yield) })
			}
		})
	})
}

// difference returns the changes between two states, of which one write is the cause.
func difference(before, after []value.Row) (changes []change.Change) {
	same := func(a value.Row) func(value.Row) bool {
		return func(b value.Row) bool { return slices.EqualFunc(a, b, value.Identical) }
	}
	gone := slices.DeleteFunc(slices.Clone(before), func(row value.Row) bool { return slices.ContainsFunc(after, same(row)) })
	come := slices.DeleteFunc(slices.Clone(after), func(row value.Row) bool { return slices.ContainsFunc(before, same(row)) })
	if len(gone) == 1 && len(come) == 1 { // an edit, perhaps of the identity
		return []change.Change{{Old: gone[0], New: come[0]}}
	}
	for _, row := range gone {
		changes = append(changes, change.Change{Old: row})
	}
	for _, row := range come {
		changes = append(changes, change.Change{New: row})
	}
	return changes
}

func TestBatchDeltaEqualsReallyApplyingTheWrites(t *testing.T) {
	eachLeaf(t, func(t *testing.T, open func(*fixture) source.Leaf) {
		rapid.Check(t, func(t *rapid.T) {
			f := randomFixture(t)
			before := f.rows()
			var batch source.Batch
			batch.Add("t", f.table, f.table.Stored, nil)
			for range rapid.IntRange(0, 15).Draw(t, "batch") {
				was := f.rows()
				write(t, f)
				batch.Add("t", f.table, f.table.Stored, difference(was, f.rows()))
			}
			batch.Seal()
			changes := batch.Find("t").Changes

			forwards := source.NewSet(f.table.Identity)
			for _, row := range before {
				forwards.Put(row)
			}
			forwards.Apply(changes)
			l, undo := open(f), source.NewDelta(f.table.Identity, changes)
			for range 10 {
				scan, args, req := randomRequest(t, f)
				compare(t, expected(f.rows(), scan, args, req), scan, args, func(yield func(value.Row) bool) error {
					forwards.Fetch(req, yield)
					return nil
				})
				compare(t, expected(before, scan, args, req), scan, args, func(yield func(value.Row) bool) error {
					return undo.Overlay(req, func(yield func(value.Row) bool) error { return l.Fetch(scan, args, req, yield) }, yield)
				})
			}
		})
	})
}

func filled(t *testing.T, rows int) *fixture {
	f := newFixture(t, fmt.Sprintf(`CREATE TABLE t (k INTEGER PRIMARY KEY, a, b, c); CREATE INDEX x ON t (a, b);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO t SELECT i, nullif(i %% 3, 0), nullif(i %% 2, 0), i / 2 FROM n`, rows))
	t.Cleanup(func() { f.conn.Close() })
	return f
}

func TestStartsAndMultiConstraintsSeek(t *testing.T) {
	order := value.Order{{Column: 1}, {Column: 2}, {Column: 0}}
	one, null := value.NewInt(1), value.Value{}
	for name, request := range map[string]func(middle value.Value) source.Request{
		"inside a tie": func(k value.Value) source.Request {
			return source.Request{Order: order, Start: source.Start{Values: value.Row{one, one, k}, After: true}}
		},
		"among NULLs": func(k value.Value) source.Request {
			return source.Request{Order: order, Start: source.Start{Values: value.Row{null, null, k}}}
		},
		"backwards into NULLs": func(value.Value) source.Request {
			return source.Request{Order: order, Reverse: true, Start: source.Start{Values: value.Row{one, null, one}, After: true}}
		},
		"one column": func(k value.Value) source.Request {
			return source.Request{Multi: source.MultiConstraint{Columns: order[2:], Values: []value.Row{{one}, {k}, {value.NewInt(2)}}}}
		},
		"two columns": func(k value.Value) source.Request {
			return source.Request{Multi: source.MultiConstraint{Columns: order[:2], Values: []value.Row{{one, k}, {value.NewInt(2), one}}}}
		},
	} {
		steps := func(rows int) int64 {
			f, taken := filled(t, rows), 0
			req := request(value.NewInt(int64(rows / 2)))
			f.check(leaves["sqlite"](f).Fetch(&source.Scan{Table: f.table, Columns: f.table.Stored}, nil, &req, func(value.Row) bool {
				taken++
				return taken < 3
			}))
			if taken != 3 {
				t.Errorf("%s: took %d rows", name, taken)
			}
			return f.work.VMSteps
		}
		if small, large := steps(120), steps(12_000); small != large {
			t.Errorf("%s: %d VM steps on a small table, %d on a large one", name, small, large)
		}
	}
}

func TestUnindexedLookupsAreNotQuadratic(t *testing.T) {
	steps := func(rows int) int64 {
		f := filled(t, rows)
		l, scan, found := leaves["sqlite"](f), &source.Scan{Table: f.table, Columns: f.table.Stored}, 0
		for c := range rows/2 + 1 {
			constraint := source.Constraint{Columns: value.Order{{Column: 3}}, Values: value.Row{value.NewInt(int64(c))}}
			req := &source.Request{Constraint: constraint, Unindexed: true}
			f.check(l.Fetch(scan, nil, req, func(value.Row) bool {
				found++
				return true
			}))
		}
		if found != rows {
			t.Errorf("found %d of %d rows", found, rows)
		}
		return f.work.VMSteps
	}
	if small, large := steps(500), steps(5000); large > 11*small {
		t.Errorf("ten times the rows took %d VM steps, against %d", large, small)
	}
}

func TestOverlayReadsOnlyWhatIsTaken(t *testing.T) {
	eachLeaf(t, func(t *testing.T, open func(*fixture) source.Leaf) {
		reads := func(n int) (reads int) {
			f := filled(t, 2*n)
			before := f.rows()
			f.check(f.conn.Exec("UPDATE t SET c = -1 WHERE k % 2 = 0; DELETE FROM t WHERE k % 4 = 1"))
			after := source.NewSet(f.table.Identity)
			for _, row := range f.rows() {
				after.Put(row)
			}
			var changes []change.Change
			for _, row := range before {
				if c := (change.Change{Old: row, New: after.Clone().Remove(f.table.Identity.Values(row))}); !c.Empty() {
					changes = append(changes, c)
				}
			}
			l, undo, scan := open(f), source.NewDelta(f.table.Identity, changes), &source.Scan{Table: f.table, Columns: f.table.Stored}
			for _, row := range before {
				req := &source.Request{Order: f.table.Identity, Start: source.Start{Values: row[:1]}}
				base := func(yield func(value.Row) bool) error {
					return l.Fetch(scan, nil, req, func(row value.Row) bool {
						reads++
						return yield(row)
					})
				}
				f.check(undo.Overlay(req, base, func(got value.Row) bool {
					reads++
					if fmt.Sprint(got) != fmt.Sprint(row) {
						t.Fatalf("got %v, want %v", got, row)
					}
					return false
				}))
			}
			return reads
		}
		if small, large := reads(200), reads(2000); large != 10*small {
			t.Errorf("ordered refetches through ten times the changes read %d rows, against %d", large, small)
		}
	})
}
