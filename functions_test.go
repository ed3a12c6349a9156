package freshet_test

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

type median struct{ values []float64 }

func (m *median) Step(v float64) { m.values = append(m.values, v) }

func (m *median) Done() *float64 {
	if len(m.values) == 0 {
		return nil
	}
	slices.Sort(m.values)
	return &m.values[len(m.values)/2]
}

type squares struct {
	sum   int
	calls *atomic.Int64
}

func (s *squares) Step(n int) error {
	if s.calls.Add(1); n == 13 {
		return errors.New("unlucky")
	}
	s.sum += n * n
	return nil
}

func (s *squares) Remove(n int) { s.calls.Add(1); s.sum -= n * n }
func (s *squares) Done() int    { return s.sum }

func touchy(text string) (string, error) {
	switch text {
	case "error":
		return "", errors.New("bad text")
	case "panic":
		panic("worse text")
	}
	return strings.ToUpper(text), nil
}

func ownOptions(calls *atomic.Int64) freshet.Options {
	return freshet.Options{
		Functions: []freshet.Function{
			{Name: "lower", Func: func(s string) string { calls.Add(1); return strings.ToLower(s) }, Deterministic: true},
			{Name: "touchy", Func: touchy, Deterministic: true},
			{Name: "median", Func: func() *median { return new(median) }, Deterministic: true},
			{Name: "squares", Func: func() *squares { return &squares{calls: calls} }, Deterministic: true},
			{Name: "ticket", Func: func() int64 { return calls.Add(1) }},
		},
		Collations: map[string]func(string) string{
			"natural": func(text string) string {
				if text == "boom" {
					panic("no key")
				}
				return fmt.Sprintf("%9s", strings.ToLower(text))
			},
		},
	}
}

const songs = `CREATE TABLE song (id INTEGER PRIMARY KEY, title TEXT COLLATE "natural", album INT, plays INT);
	CREATE INDEX by_title ON song (title); CREATE INDEX by_lower ON song (lower(title)); CREATE INDEX by_album ON song (album);
	WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
	INSERT INTO song SELECT i, 'É' || i, i / 10, i % 7 FROM n`

func inFileAndMemory(t *testing.T, opts freshet.Options, test func(*testing.T, *fixture.Fixture)) {
	t.Run("file", func(t *testing.T) { test(t, fixture.EmptyWith(t, opts)) })
	t.Run("memory", func(t *testing.T) { test(t, fixture.Open(t, ":memory:", opts)) })
}

func TestOwnFunctionsAndCollationsCostTheChange(t *testing.T) {
	var calls atomic.Int64
	inFileAndMemory(t, ownOptions(&calls), func(t *testing.T, f *fixture.Fixture) {
		f.Exec(songs)
		_, err := f.Feed(f.Ctx, `CREATE TABLE fed (name TEXT, PRIMARY KEY (name COLLATE "natural"))`)
		fixture.WantMessage(t, err, "put the COLLATE in the query")
		for query, mode := range map[string]freshet.Mode{
			"SELECT id, title FROM song ORDER BY title, id LIMIT 5":                                                  freshet.Incremental,
			"SELECT id FROM song WHERE title = 'é7' ORDER BY id":                                                     freshet.Incremental,
			`SELECT count(*), count(DISTINCT title), max(plays || '' COLLATE "natural") FROM song`:                   freshet.Incremental,
			"SELECT squares(plays) FROM song":                                                                        freshet.Incremental,
			"SELECT id FROM song WHERE lower(title) LIKE 'é19%' ORDER BY id":                                         freshet.Partial,
			"SELECT id FROM song WHERE title REGEXP '^.1[0-3]?$' ORDER BY id":                                        freshet.Partial,
			"SELECT album, median(plays) FROM song GROUP BY album ORDER BY album":                                    freshet.Partial,
			"SELECT id, squares(plays) OVER (PARTITION BY album ORDER BY id ROWS 2 PRECEDING) FROM song ORDER BY id": freshet.Partial,
		} {
			sub := f.SubscribeAs(mode, query)
			for _, write := range []string{
				"INSERT INTO song VALUES (3000, 'é7', 1, 6)", "UPDATE song SET title = 'É19', plays = 2 WHERE id = 3000",
				"DELETE FROM song WHERE id = 3000",
			} {
				calls.Store(0)
				if spent := f.WithNoBuild(func() { f.Exec(write) }); spent.Work.RowsRead > 40 || calls.Load() > 60 {
					t.Errorf("%s: %s read %d rows and made %d calls", query, write, spent.Work.RowsRead, calls.Load())
				}
				f.WantExact(f.Latest(sub), query)
			}
			sub.Close()
		}
		fixture.WantAnswer(t, f.SQL(), "SELECT group_concat(id) FROM (SELECT id FROM song ORDER BY title LIMIT 3 OFFSET 8)", "9,10,11")
	})
}

func TestFunctionsConvertTheirArguments(t *testing.T) {
	f := fixture.EmptyWith(t, freshet.Options{Functions: []freshet.Function{
		{Name: "twice", Func: strings.Repeat},
		{Name: "twice", Func: func(b []byte) []byte { return append(b, b...) }},
		{Name: "join", Func: func(separator string, parts ...any) string { return fmt.Sprint(separator, parts) }},
		{Name: "known", Func: func(a *int, b sql.NullBool) bool { return a != nil || b.Valid }},
		{Name: "later", Func: func(at time.Time) time.Time { return at.Add(time.Hour) }},
		{Name: "small", Func: func(n int8) int8 { return n }},
	}})
	fixture.WantJSON(t, f.Query(`SELECT twice(12, '2'), twice(NULL, 1), hex(twice(x'01')), "join"('-', 1, NULL, 2.5), known(NULL, NULL),
		known(1, NULL), later('2027-01-02 03:04:05'), 'abc' REGEXP 'b+', 'abc' NOT REGEXP '(?i)B', NULL REGEXP 'a'`),
		`[["1212",null,"0101","-[1 \u003cnil\u003e 2.5]",0,1,"2027-01-02 04:04:05+00:00",1,0,null]]`)
	for query, want := range map[string]string{
		"SELECT small(300)":     "small(): argument 1",
		"SELECT small('x')":     "small(): argument 1",
		`SELECT "join"()`:       "at least 1",
		"SELECT 'a' REGEXP '('": "REGEXP: error parsing regexp",
		"SELECT 'a' REGEXP '" + strings.Repeat("a{900}", 20) + "'": "too large",
	} {
		_, err := f.SQL().Exec(query)
		fixture.WantMessage(t, err, want)
	}
}

type stepsOnly struct{}

func (stepsOnly) Step(int) {}

func TestFaultyFunctionsAreRefusedByOpen(t *testing.T) {
	for want, functions := range map[string][]freshet.Function{
		"f: its Func is int":     {{Name: "f", Func: 3}},
		"f: its Func is <nil>":   {{Name: "f"}},
		"must return one value":  {{Name: "f", Func: func(int) error { return nil }}},
		"parameter 2":            {{Name: "f", Func: func(int, chan int) int { return 0 }}},
		"none called Done":       {{Name: "f", Func: func() stepsOnly { return stepsOnly{} }}},
		"Max cannot be replaced": {{Name: "Max", Func: touchy}},
		"F is given twice":       {{Name: "f", Func: touchy}, {Name: "F", Func: strings.ToLower}},
		"cannot be the name":     {{Func: touchy}},
	} {
		_, err := freshet.Open(t.Context(), ":memory:", freshet.Options{Functions: functions})
		fixture.WantMessage(t, err, want)
	}
	_, err := freshet.Open(t.Context(), ":memory:", freshet.Options{Collations: map[string]func(string) string{"Binary": strings.ToLower}})
	fixture.WantMessage(t, err, "cannot be the name of a collation")
}

func TestOnlyADeterministicFunctionIsLive(t *testing.T) {
	f := fixture.EmptyWith(t, ownOptions(new(atomic.Int64)))
	f.Exec(`CREATE TABLE t (id DEFAULT (ticket()), name, loud AS (touchy(name))); CREATE TABLE log (n); CREATE VIEW v AS SELECT ticket();
		CREATE TRIGGER logs AFTER INSERT ON t BEGIN INSERT INTO log VALUES (ticket()); END`)
	f.WantMaintained(freshet.Partial, "SELECT id, loud, n FROM t, log ORDER BY 1, 3", "INSERT INTO t (name) VALUES ('a'), ('b')")
	for _, query := range []string{"SELECT TICKET() FROM t", "SELECT * FROM v"} {
		_, err := f.Subscribe(f.Ctx, query)
		fixture.WantIs(t, err, freshet.ErrNotDeterministic)
		fixture.WantMessage(t, err, "ticket() is not declared deterministic")
	}
}

func TestAReplacedLikeHoldsInLiveQueries(t *testing.T) {
	like := func(pattern, text string) bool { return strings.EqualFold(pattern, text) }
	for want, opts := range map[string]freshet.Options{
		`[["É"],["é"]]`: {Functions: []freshet.Function{{Name: "like", Func: like, Deterministic: true}}},
		`[["a"],["é"]]`: {OnConnect: "PRAGMA case_sensitive_like(true)"},
	} {
		f := fixture.EmptyWith(t, opts)
		f.Exec("CREATE TABLE t (name TEXT PRIMARY KEY)")
		const query = "SELECT name FROM t WHERE name LIKE 'é' OR name LIKE 'a%' ORDER BY name"
		f.WantMaintained(freshet.Partial, query, "INSERT INTO t VALUES ('a'), ('A'), ('é'), ('É')")
		fixture.WantJSON(t, f.Query(query), want)
	}
	_, err := fixture.Empty(t).SQL().Exec("PRAGMA case_sensitive_like = ON")
	fixture.WantMessage(t, err, "Options.OnConnect")
}

// openFailing opens a database whose views may be rebuilt, which a fixture would report.
func openFailing(t *testing.T, path string) *freshet.DB {
	db, err := freshet.Open(t.Context(), path, ownOptions(new(atomic.Int64)))
	fixture.Must(t, err)
	t.Cleanup(func() { fixture.Must(t, db.Close()) })
	return db
}

func TestAFailingFunctionFailsOnlyItsQuery(t *testing.T) {
	for _, storage := range []string{"file", "memory", "fed"} {
		for _, c := range []struct{ query, bad, want string }{
			{"SELECT touchy(name) FROM t ORDER BY id", "error", "touchy(): bad text"},
			{"SELECT touchy(name) FROM t ORDER BY id", "panic", "touchy() panicked: worse text"},
			{"SELECT squares(name) FROM t", "13", "squares(): unlucky"},
			{"SELECT median(name) FROM t", "x", "median(): argument 1"},
			{`SELECT id FROM t ORDER BY name COLLATE "natural", id LIMIT 5`, "boom", "the collation natural panicked: no key"},
			{`SELECT id FROM t WHERE name = '1' COLLATE "natural"`, "boom", "the collation natural panicked: no key"},
		} {
			t.Run(storage+" "+c.bad, func(t *testing.T) {
				const table = "CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT)"
				db := openFailing(t, map[string]string{"file": t.TempDir() + "/t.db", "memory": ":memory:", "fed": ":memory:"}[storage])
				write := func(id int, name string) {
					fixture.Execute(t, db.SQL(), "REPLACE INTO t VALUES (?, ?)", id, name)
				}
				if storage == "fed" {
					fed, err := db.Feed(t.Context(), table)
					fixture.Must(t, err)
					fixture.Must(t, db.Apply(t.Context(), fed.Add(1, "0"), fed.Add(2, "0")))
					write = func(id int, name string) { fixture.Must(t, db.Apply(t.Context(), fed.Edit(id, name))) }
				} else {
					fixture.Execute(t, db.SQL(), table)
				}
				write(1, "1")
				const other = "SELECT * FROM t ORDER BY id"
				subs := map[string]*freshet.Subscription{}
				for _, query := range []string{c.query, other} {
					var err error
					subs[query], err = db.Subscribe(t.Context(), query)
					fixture.Must(t, err)
				}
				wantExact := func(query string) {
					result, err := subs[query].Latest(t.Context())
					fixture.Must(t, err)
					want, err := fixture.Answer(db.SQL(), query)
					fixture.Must(t, err)
					fixture.WantEqual(t, fixture.Shown(result), want)
				}
				write(2, c.bad)
				_, err := subs[c.query].Latest(t.Context())
				fixture.WantMessage(t, err, c.want)
				_, err = fixture.Answer(db.SQL(), c.query)
				fixture.WantMessage(t, err, c.want)
				wantExact(other)
				write(2, "2")
				wantExact(c.query)
				wantExact(other)
			})
		}
	}
}

func TestACollationThatPanicsLeavesTheIndexWhole(t *testing.T) {
	db := openFailing(t, t.TempDir()+"/t.db")
	fixture.Execute(t, db.SQL(), songs)
	sub, err := db.Subscribe(t.Context(), "SELECT count(*) FROM song")
	fixture.Must(t, err)
	for _, script := range []string{
		"INSERT INTO song (title) VALUES ('boom')", "INSERT OR IGNORE INTO song (title) VALUES ('a'), ('boom') RETURNING id",
		"BEGIN; INSERT INTO song (title) VALUES ('boom'); COMMIT",
	} {
		_, err := db.SQL().Exec(script)
		fixture.WantMessage(t, err, "the collation natural panicked")
	}
	tx, err := db.SQL().Begin()
	fixture.Must(t, err)
	_, err = tx.Exec("UPDATE song SET title = 'boom' WHERE id = 5")
	fixture.WantMessage(t, err, "the collation natural panicked")
	fixture.WantMessage(t, tx.Commit(), "rolled the transaction back")
	fixture.WantAnswer(t, db.SQL(), "PRAGMA integrity_check", "ok")
	result, err := sub.Latest(t.Context())
	fixture.Must(t, err)
	fixture.WantEqual(t, fixture.Shown(result), "2000 / ")
}

func TestALongMatchCanBeInterrupted(t *testing.T) {
	f := fixture.EmptyWith(t, freshet.Options{QueryTimeout: 50 * time.Millisecond})
	fixture.WantJSON(t, f.Query("SELECT printf('%.9000c', 'a') || '1' REGEXP 'a[0-9]$', printf('%.9000c', 'a') REGEXP '[0-9]'"), "[[1,0]]")
	_, err := f.Subscribe(f.Ctx, "SELECT printf('%.50000000c', 'a') REGEXP '[a-z]{1000}[0-9]'")
	fixture.WantIs(t, err, freshet.ErrQueryTimeout)
}
