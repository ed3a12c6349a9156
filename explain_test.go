package freshet_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

func wantQueryError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*freshet.QueryError](err); !ok {
		t.Fatalf("got the error %v, want a QueryError", err)
	} else if err.Error() != want {
		t.Errorf(" got %s\nwant %s", err, want)
	}
}

const (
	notLive      = " can change without a write, so the query cannot be live; pass the value as a parameter"
	needsRefresh = " can change without a write; give the query a refresh interval, or pass the value as a parameter"
	passJSON     = ": pass its JSON as a string, and read that with json_each or ->>"
)

func TestBadQueries(t *testing.T) {
	f := fixture.New(t)
	f.Exec(`CREATE VIEW late AS SELECT id FROM issue WHERE due < date('now'); CREATE VIEW later AS SELECT * FROM late`)
	for _, test := range []struct {
		name, sql string
		args      []any
		want      string
	}{
		{"typo", `SELEC 1`, nil, `near "SELEC": syntax error (line 1, column 1)`},
		{"later typo", "SELECT id\nFROM issue\nORDER id", nil, `near "id": syntax error (line 3, column 7)`},
		{"cut short", "SELECT id FROM issue WHERE \n", nil, `incomplete input (line 1, column 27)`},
		{"open string", `SELECT 'a`, nil, `unrecognized token: "'a" (line 1, column 8)`},
		{"table", "SELECT id\n  FROM isue", nil, `no such table: isue (line 2, column 8)`},
		{"table after non-ASCII", `SELECT '日本語' FROM isue`, nil, `no such table: isue (line 1, column 19)`},
		{"table named like a column", `SELECT title FROM title`, nil, `no such table: title (line 1, column 19)`},
		{"column", "SELECT id,\r\n  titel\r\nFROM issue", nil, `no such column: titel (line 2, column 3)`},
		{"column after non-ASCII", "SELECT 'é',\n'🌊', i.titel FROM issue i", nil, `no such column: i.titel (line 2, column 6)`},
		{"function", `SELECT size_of(title) FROM issue`, nil, `no such function: size_of (line 1, column 8)`},
		{"ambiguous", `SELECT id FROM issue, comment`, nil, `ambiguous column name: id (line 1, column 8)`},
		{"write", "-- tidy\ndelete from issue", nil, `a query must be a SELECT, not DELETE (line 2, column 1)`},
		{"write with rows", `INSERT INTO issue DEFAULT VALUES RETURNING id`,
			nil, `a query must be a SELECT, not INSERT (line 1, column 1)`},
		{"write after WITH", `WITH x AS (SELECT 1) DELETE FROM issue`, nil,
			`a query must be a SELECT, and this one writes (line 1, column 1)`},
		{"pragma", `PRAGMA user_version = 7`, nil, `a query must be a SELECT, not PRAGMA (line 1, column 1)`},
		{"two statements", "SELECT 1;\n DELETE FROM issue", nil,
			`a query must be one statement, and a second one starts here (line 2, column 2)`},
		{"empty", ``, nil, `the query is empty`},
		{"only a comment", " ; -- nothing", nil, `the query is empty`},

		{"random", `SELECT id FROM issue ORDER BY RANDOM()`, nil, `random()` + notLive + ` (line 1, column 31)`},
		{"now", `SELECT date('now')`, nil, `'now'` + needsRefresh + ` (line 1, column 13)`},
		{"now, never reached", `SELECT strftime('%Y', 'NOW') FROM comment`, nil, `'NOW'` + needsRefresh + ` (line 1, column 23)`},
		{"keyword", `SELECT current_timestamp`, nil, `CURRENT_TIMESTAMP` + needsRefresh + ` (line 1, column 8)`},
		{"no time", `SELECT date()`, nil, `date() with no time means 'now', which` + needsRefresh + ` (line 1, column 8)`},
		{"now in a view", `SELECT * FROM late`, nil, `in the view late, 'now'` + needsRefresh + ` (line 1, column 15)`},
		{"now in an inner view", `SELECT * FROM later`, nil, `in the view late, 'now'` + needsRefresh + ` (line 1, column 15)`},
		{"now in a parameter", `SELECT date(?)`, []any{"now"}, `'now' as the value of ?` + needsRefresh + ` (line 1, column 13)`},

		{"too few", `SELECT ?, ?`, []any{1}, `missing a value for parameter ?2: got only 1 (line 1, column 11)`},
		{"too many", `SELECT ?`, []any{1, 2}, `surplus parameter 2: the SQL takes 1 by position, but got 2`},
		{"misnamed", `SELECT :id`, []any{sql.Named("ib", 1)},
			`missing a value for parameter :id: the names given are ["ib"] (line 1, column 8)`},
		{"unknown name", `SELECT :a`, []any{sql.Named("a", 1), sql.Named("b", 1)}, `unknown parameter "b": the SQL has none of that name`},
		{"repeated name", `SELECT :a`, []any{sql.Named("a", 1), sql.Named("a", 2)}, `parameter a is given twice (line 1, column 8)`},
		{"slice", `SELECT 1 IN (?)`, []any{[]int{1}},
			`parameter 1: unsupported type []int, a slice of int` + passJSON + ` (line 1, column 14)`},
		{"struct", `SELECT @s`, []any{sql.Named("s", struct{}{})},
			`parameter s: unsupported type struct {}, a struct` + passJSON + ` (line 1, column 8)`},
		{"huge", `SELECT ?`, []any{uint64(math.MaxUint64)},
			`parameter 1: 18446744073709551615 is too large for a SQLite INTEGER (line 1, column 8)`},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, subscribeErr := f.Subscribe(f.Ctx, test.sql, test.args...)
			_, explainErr := f.Explain(f.Ctx, test.sql, test.args...)
			for _, err := range []error{subscribeErr, explainErr} {
				wantQueryError(t, err, test.want)
				if fault, _ := errors.AsType[*freshet.QueryError](err); fault.SQL != test.sql {
					t.Errorf("SQL is %q", fault.SQL)
				}
				got := errors.Is(err, freshet.ErrNotDeterministic)
				if got != strings.Contains(test.want, "can change without a write") {
					t.Errorf("matches ErrNotDeterministic: %t", got)
				}
			}
		})
	}
	fixture.WantAnswer(t, f.SQL(), `SELECT count(*) FROM issue`, "2")
	fixture.WantAnswer(t, f.SQL(), `PRAGMA user_version`, "0")
}

func TestQueriesThatOnlyLookBad(t *testing.T) {
	f := fixture.New(t)
	for query, want := range map[string]string{
		`SELECT 'now' AS random, 'random()' AS "current_date"`: `[{"random":"now","current_date":"random()"}]`,
		`SELECT date('2024-02-28', '+1 day') AS d`:             `[{"d":"2024-02-29"}]`,
		"/* DELETE */ SELECT ';' AS s; -- done\n;":             `[{"s":";"}]`,
		`VALUES (1)`: `[{"column1":1}]`,
	} {
		sub, err := f.Subscribe(f.Ctx, query)
		fixture.Must(t, err)
		fixture.WantJSON(t, f.Latest(sub), want)
	}
}

func TestNowInTheData(t *testing.T) {
	const want = "a date function was given 'now', which" + needsRefresh
	const due = `SELECT date(due) AS d FROM issue WHERE id = 1`
	for _, query := range []string{due, due + fixture.RerunQuery} {
		f := fixture.New(t)
		sub, err := f.Subscribe(f.Ctx, query)
		fixture.Must(t, err)
		f.Exec(`UPDATE issue SET due = 'now'`)
		_, err = sub.Latest(f.Ctx)
		wantQueryError(t, err, want)
		fixture.WantIs(t, err, freshet.ErrNotDeterministic)
		_, err = f.Subscribe(f.Ctx, query)
		wantQueryError(t, err, want)
		f.Exec(`UPDATE issue SET due = '2024-03-01 12:00'`)
		fixture.WantJSON(t, f.Latest(sub), `[{"d":"2024-03-01"}]`)
	}
}

func TestOnlyExplainNeedsNoArguments(t *testing.T) {
	const query = `SELECT id FROM issue WHERE title = ?`
	f := fixture.New(t)
	f.WantMode(freshet.Incremental, query)
	_, err := f.Subscribe(f.Ctx, query)
	wantQueryError(t, err, "missing a value for parameter ?1 (line 1, column 36)")
}

func TestExplainRunsNothing(t *testing.T) {
	f := fixture.New(t)
	f.WantMode(freshet.Incremental, endless)
	f.WantMode(freshet.Recompute, endless+fixture.RerunQuery)
	f.WantMode(freshet.Incremental, nested)
	f.WantMode(freshet.Partial, `SELECT hex(due) FROM issue`)
	if stats := f.EngineStats(); stats.Hydrations+stats.Reruns != 0 {
		t.Errorf("%+v", stats)
	}
}

func TestSuggestedIndexesAreEnough(t *testing.T) {
	f := fixture.New(t)
	f.Exec(`DROP INDEX comment_issue`)
	plan, err := f.Explain(f.Ctx, nested)
	if fixture.Must(t, err); len(plan.Indexes) == 0 || !strings.Contains(plan.String(), plan.Indexes[0]) {
		t.Fatalf("no index is suggested in\n%s", plan)
	}
	f.Exec(strings.Join(plan.Indexes, ";"))
	plan, err = f.Explain(f.Ctx, nested)
	if fixture.Must(t, err); len(plan.Indexes) != 0 {
		t.Errorf("more indexes are suggested in\n%s", plan)
	}
}

func TestPlanGivesReasonsAndSurvivesJSON(t *testing.T) {
	f := fixture.New(t)
	var check func(freshet.Operator)
	check = func(o freshet.Operator) {
		if o.Name == "" || o.Mode == "" || o.Reason == "" {
			t.Errorf("unexplained: %+v", o)
		}
		for _, input := range o.Inputs {
			check(input)
		}
	}
	for _, query := range []string{nested, rerunTitles} {
		plan, err := f.Explain(f.Ctx, query)
		fixture.Must(t, err)
		check(plan.Root)
		text, err := json.Marshal(plan)
		fixture.Must(t, err)
		var back freshet.Plan
		if fixture.Must(t, json.Unmarshal(text, &back)); !reflect.DeepEqual(back, plan) {
			t.Errorf("got\n%s\nwant\n%s", back, plan)
		}
	}
}
