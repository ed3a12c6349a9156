package freshet_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// A stored twin gets the same writes, so SQLite on its own storage is the oracle.
func TestFedTablesBehaveLikeStoredOnes(t *testing.T) {
	const columns = " (k TEXT COLLATE NOCASE, n INTEGER, team INTEGER, score REAL, PRIMARY KEY (k, n))"
	f := fixture.Empty(t)
	table := f.MustFeed("CREATE TABLE fed" + columns)
	f.Exec("CREATE TABLE twin" + columns + "; CREATE TABLE team (id INTEGER PRIMARY KEY, name TEXT); " +
		"CREATE VIEW fed_view AS SELECT * FROM fed; CREATE VIEW twin_view AS SELECT * FROM twin")
	queries := []struct {
		mode freshet.Mode
		sql  string
	}{
		{freshet.Incremental, "SELECT * FROM @ WHERE score > 1 ORDER BY score DESC, k, n LIMIT 3"},
		{freshet.Incremental, "SELECT name, count(k), total(score) " +
			"FROM team LEFT JOIN @_view ON team = id GROUP BY id ORDER BY id"},
		{freshet.Incremental, "SELECT a.k, a.n, b.k, b.n FROM @ a JOIN @ b ON a.team = b.n ORDER BY 1, 2, 3, 4 LIMIT 5 OFFSET 1"},
		{freshet.Incremental, "SELECT id FROM team WHERE id NOT IN (SELECT team FROM @) ORDER BY id"},
		{freshet.Incremental, "SELECT k, n, rank() OVER (PARTITION BY team ORDER BY score) FROM @ ORDER BY k, n"},
		{freshet.Partial, "SELECT k, n, count(*) OVER (PARTITION BY team ORDER BY score, k, n" + fixture.RerunFrame +
			") FROM @ ORDER BY k, n"},
		{freshet.Recompute, "SELECT k, n, name FROM json_each('[1, 2]') " +
			"JOIN @_view ON team = value JOIN team ON team.id = n ORDER BY k, n" + fixture.RerunQuery},
	}
	var subs []*freshet.Subscription
	for _, q := range queries {
		sql := strings.ReplaceAll(q.sql, "@", "fed")
		subs = append(subs, f.SubscribeAs(q.mode, sql))
	}

	random := rand.New(rand.NewPCG(1, 2))
	oneOf := func(values ...any) any { return values[random.IntN(len(values))] }
	present := map[string]bool{}
	for range 300 {
		var batch []freshet.Change
		for range 1 + random.IntN(4) {
			k, n := oneOf("a", "A", "b", "c"), oneOf(1, "2", 3.0)
			row, key := []any{k, n, oneOf(1, "2", 3, nil), oneOf(1, 1.5, "2", nil)}, strings.ToLower(fmt.Sprint(k, " ", n))
			f.Exec("DELETE FROM twin WHERE k = ? AND n = ?", k, n)
			switch {
			case present[key] && random.IntN(2) == 0:
				batch, present[key] = append(batch, table.Remove(k, n)), false
				continue
			case present[key]:
				batch = append(batch, table.Edit(row...))
			default:
				batch, present[key] = append(batch, table.Add(row...)), true
			}
			f.Exec("INSERT INTO twin VALUES (?, ?, ?, ?)", row...)
		}
		f.Exec(oneOf("REPLACE INTO team VALUES (?1, 'team' || ?2)", "DELETE FROM team WHERE id = ?1 AND ?2").(string),
			1+random.IntN(3), random.IntN(3))
		fixture.Must(f.T, f.Apply(t.Context(), batch...))
		for i, q := range queries {
			want := fmt.Sprintf("%#v", f.Query(strings.ReplaceAll(q.sql, "@", "twin")))
			live := fmt.Sprintf("%#v", f.Rows(subs[i]))
			direct := fmt.Sprintf("%#v", f.Query(strings.ReplaceAll(q.sql, "@", "fed")))
			if live != want || direct != want {
				t.Fatalf("%s\nlive   %s\ndirect %s\nwant   %s", q.sql, live, direct, want)
			}
		}
	}
	if s := f.EngineStats(); s.Hydrations != int64(len(queries)-1) || s.Rebuilds != 0 {
		t.Errorf("a view was built again: %+v", s)
	}
}

func TestAWrongChangeRejectsTheWholeBatch(t *testing.T) {
	f := fixture.Empty(t)
	a := f.MustFeed("CREATE TABLE a (id INTEGER PRIMARY KEY, name TEXT NOT NULL, seat INTEGER UNIQUE)")
	b := f.MustFeed("CREATE TABLE b (id TEXT PRIMARY KEY)")
	fixture.Must(f.T, f.Apply(t.Context(), a.Add(1, "one", 1), a.Add(2, "two", 2), a.Add(3, "three", nil), a.Add(4, "four", nil)))
	const all = "SELECT * FROM a UNION ALL SELECT id, 0, 0 FROM b"
	sub := f.SubscribeAs(freshet.Incremental, all)
	before, _ := sub.Latest(t.Context())
	want := fmt.Sprint(f.Rows(sub))

	for _, c := range []struct {
		change  freshet.Change
		cause   error
		message string
	}{
		{a.Add(9, "nine"), freshet.ErrWidth, "change 3, to a: wrong number of values: 2 for 3 columns"},
		{a.Remove(1, "one", 1), freshet.ErrWidth, "change 3, to a: wrong number of values: 3 for a primary key of 1"},
		{a.Add("1", "again", 9), freshet.ErrDuplicateKey, "change 3, to a: duplicate key: id = 1"},
		{b.Add("new"), freshet.ErrDuplicateKey, "change 3, to b: duplicate key: id = 'new'"},
		{a.Add(9, "nine", 1), freshet.ErrDuplicateKey, "change 3, to a: duplicate key: seat = 1"},
		{a.Edit(9, "nine", 9), freshet.ErrAbsentRow, "change 3, to a: no such row: id = 9"},
		{a.Remove(2), freshet.ErrAbsentRow, "change 3, to a: no such row: id = 2"},
		{a.Add(9, nil, 9), freshet.ErrNull, "change 3, to a: NULL in a NOT NULL column: name"},
		{b.Add(nil), freshet.ErrNull, "change 3, to b: NULL in a NOT NULL column: id"},
		{b.Add(struct{}{}), nil, "change 3, to b: value 1: "},
		{freshet.Change{}, nil, "change 3: it was not made by a table of this database"},
		{fixture.Empty(t).MustFeed("CREATE TABLE b (id PRIMARY KEY)").Add(1),
			nil, "change 3: it was not made by a table of this database"},
	} {
		err := f.Apply(t.Context(), b.Add("new"), a.Edit(1, "edited", 1), a.Remove(2), c.change)
		rejected, ok := errors.AsType[*freshet.ChangeError](err)
		wrongCause := c.cause != nil && !errors.Is(err, c.cause)
		if !ok || rejected.Index != 3 || wrongCause || !strings.HasPrefix(err.Error(), c.message) {
			t.Errorf("got %v, want %s", err, c.message)
		}
		after, _ := sub.Latest(t.Context())
		if got := fmt.Sprint(f.Query(all)); got != want || after.Version() != before.Version() {
			t.Fatalf("%s left %s at version %d", c.message, got, after.Version())
		}
	}

	fixture.Must(f.T, f.Apply(t.Context(), a.Edit(1, "one", 2), a.Edit(2, "two", 1)))
	if after, _ := sub.Latest(t.Context()); after.Version() != before.Version()+1 || len(after.Patch(before)) != 2 {
		t.Errorf("trading unique values gave version %d and %v", after.Version(), after.Patch(before))
	}
	fixture.Must(f.T, f.Close())
	if err := f.Apply(t.Context(), b.Add("late")); !errors.Is(err, freshet.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestBadDeclarationsOfFedTables(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec("CREATE TABLE stored (x)")
	f.MustFeed("-- a comment\ncreate table if not exists Taken (id integer primary key autoincrement);")
	for sql, want := range map[string]string{
		"":                                         "declared by a CREATE TABLE",
		"DROP TABLE stored":                        "declared by a CREATE TABLE",
		"CREATE TABLE t (a PRIMARY KEY); VACUUM":   "one statement",
		"CREATE TABLE t (a PRIMARY KEY,)":          `near ")": syntax error (line 1, column 31)`,
		"CREATE TABLE t (a, b)":                    "needs a PRIMARY KEY",
		"CREATE TABLE t AS SELECT 1":               "needs a PRIMARY KEY",
		"CREATE TABLE t (a PRIMARY KEY, b AS (a))": "generated column, such as b",
		"CREATE TABLE temp.t (a PRIMARY KEY)":      "temp database",
		"CREATE TABLE STORED (a PRIMARY KEY)":      "already a table or view named STORED",
		"CREATE TABLE taken (a PRIMARY KEY)":       "already a table or view named taken",
	} {
		if _, err := f.Feed(t.Context(), sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", sql, err, want)
		}
	}
	for _, sql := range []string{"INSERT INTO taken VALUES (1)", "CREATE TABLE taken (x)"} {
		if _, err := f.SQL().Exec(sql); err == nil || !strings.Contains(err.Error(), "fed table") {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestAFedTableFindsRowsByItsKeysCollation(t *testing.T) {
	f := fixture.Empty(t)
	table := f.MustFeed("CREATE TABLE t (name TEXT, n INTEGER, PRIMARY KEY (name COLLATE NOCASE))")
	fixture.Must(f.T, f.Apply(t.Context(), table.Add("a", 1), table.Add("b", 2), table.Edit("A", 3), table.Remove("B")))
	for sql, want := range map[string]string{
		"SELECT * FROM t": "[[A 3]]", "SELECT n FROM t WHERE name = 'a'": "[]", "SELECT n FROM t WHERE name = 'A'": "[[3]]",
	} {
		live, direct := fmt.Sprint(f.Rows(f.SubscribeAs(freshet.Incremental, sql))), fmt.Sprint(f.Query(sql))
		if live != want || direct != want {
			t.Errorf("%s: got %s live and %s directly, want %s", sql, live, direct, want)
		}
	}
}

func TestAFedTableCanTakeADroppedTablesPlace(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec("CREATE TABLE t (id PRIMARY KEY)")
	sub := f.SubscribeAs(freshet.Incremental, "SELECT id FROM t")
	f.Exec("DROP TABLE t")
	if _, err := sub.Latest(t.Context()); err == nil {
		t.Fatal("the query works with no table")
	}
	fixture.Must(f.T, f.Apply(t.Context(), f.MustFeed("CREATE TABLE t (id PRIMARY KEY)").Add(7)))
	if got := fmt.Sprint(f.Rows(sub)); got != "[[7]]" {
		t.Errorf("got %s", got)
	}
}
