package limits_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

const addTexts = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c LIMIT ?) " +
	"INSERT INTO comment (issue_id, body) SELECT x % 10, hex(randomblob(500)) FROM c"

func TestAQueryPastALimitFailsAlone(t *testing.T) {
	f := fixture.NewWith(t, freshet.Options{MaxViewBytes: 2 << 20, MaxQueryBytes: 1 << 20, QueryTimeout: -1})
	f.Exec(addTexts, 1000)
	bystander := f.SubscribeAs(freshet.Incremental, "SELECT count(*) FROM issue")
	const tooLarge = "limit of 2 MiB"
	for _, c := range []struct{ query, want string }{
		{fixture.Counting + "SELECT x FROM c", tooLarge},
		{"WITH RECURSIVE c(x) AS (SELECT 'x' UNION ALL SELECT x || x FROM c) SELECT max(length(x)) FROM c", tooLarge},
		{"SELECT a.id, b.id, c.id FROM comment a, comment b, comment c ORDER BY a.id + b.id * c.id", tooLarge},
		{"SELECT a.body FROM comment a, comment b WHERE b.id < 5", tooLarge}, // as it is sent
		{"SELECT group_concat(body) OVER (ORDER BY id) FROM comment", tooLarge},
		{fixture.Counting + "SELECT json_group_array(hex(zeroblob(500))) FROM c", tooLarge},
		{"SELECT zeroblob(900000000 + id) FROM issue", tooLarge},
		{"SELECT " + fixture.Wrapped("(", "1", ")", 200_000), "limit of 1000 (line 1, column 1008)"},
		{"SELECT 1 -- " + strings.Repeat("x", 1<<20), "its limit is 1048576"},
	} {
		_, err := f.Subscribe(f.Ctx, c.query)
		if !errors.Is(err, freshet.ErrQueryTooLarge) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s: got %v", c.query, err)
		}
	}
	for _, query := range []string{
		fixture.Wrapped("NOT ", "1", "", 200_000), fixture.Wrapped("", "1", "+1", 400_000),
		fixture.Wrapped("CASE WHEN 1 THEN ", "1", " END", 40_000),
	} {
		if _, err := f.Subscribe(f.Ctx, "SELECT "+query); !errors.As(err, new(*freshet.QueryError)) { // SQLite's own limits
			t.Errorf("%.80s: got %v", query, err)
		}
	}
	f.Exec("DELETE FROM issue WHERE id = 1")
	fixture.WantJSON(t, f.Latest(bystander), `[{"count(*)":1}]`)
	fixture.WantEqual(t, len(bystander.Stats().Rebuilds), 0)
}

func TestTheLimitsOnTextCanBeMoved(t *testing.T) {
	query := "SELECT " + fixture.Wrapped("(", "1", ")", 1500) + ` AS "((((", ')('`
	for depth, fails := range map[int]bool{0: true, 1499: true, 1500: false, -1: false} {
		f := fixture.NewWith(t, freshet.Options{MaxQueryDepth: depth})
		_, explained := f.Explain(f.Ctx, query)
		_, err := f.Read(f.Ctx, query)
		if errors.Is(err, freshet.ErrQueryTooLarge) != fails || (err != nil) != fails || (explained != nil) != fails {
			t.Errorf("%d: got %v and %v", depth, err, explained)
		}
	}
}

func TestAnEndlessQueryThatHoldsNothingRunsOutOfTime(t *testing.T) {
	f := fixture.NewWith(t, freshet.Options{QueryTimeout: 50 * time.Millisecond})
	f.Exec(addTexts, 1000)
	for _, query := range []string{
		fixture.Counting + "SELECT count(*) FROM c", "SELECT count(*) FROM comment a, comment b, comment c, comment d",
	} {
		if _, err := f.Subscribe(f.Ctx, query); !errors.Is(err, freshet.ErrQueryTimeout) {
			t.Errorf("%s: got %v", query, err)
		}
	}
}

// SQLite doubles the expression at each level as it compiles.
func TestExplainRunsOutOfTime(t *testing.T) {
	f := fixture.NewWith(t, freshet.Options{QueryTimeout: 10 * time.Millisecond})
	query := "WITH c0 AS (SELECT id x FROM issue)"
	for i := range 18 {
		query += fmt.Sprintf(", c%d AS (SELECT x + x x FROM c%d)", i+1, i)
	}
	if _, err := f.Explain(f.Ctx, query+" SELECT x FROM c18"); !errors.Is(err, freshet.ErrQueryTimeout) {
		t.Errorf("got %v", err)
	}
}

func TestAQueryThatExplodesAsItIsCompiled(t *testing.T) {
	query := "WITH c0 AS (SELECT id x FROM issue)"
	for i := range 22 {
		query += fmt.Sprintf(", c%d AS (SELECT x + x x FROM c%d)", i+1, i)
	}
	query += " SELECT x FROM c22"
	f := fixture.NewWith(t, freshet.Options{QueryTimeout: -1})
	_, err := f.Subscribe(f.Ctx, query)
	if !errors.Is(err, freshet.ErrQueryTooLarge) || !strings.Contains(err.Error(), "to compile") {
		t.Errorf("got %v", err)
	}
	fixture.WantJSON(t, f.MustRead("SELECT count(*) FROM issue"), `[{"count(*)":2}]`)
}

// Each query keeps its texts in another kind of operator. It grows past the limit a few rows at a time, and then shrinks.
func TestAViewThatGrowsPastItsMemory(t *testing.T) {
	const limit = 512 << 10
	for _, c := range []struct {
		query       string
		smallResult bool
	}{
		{"SELECT body FROM comment", false},
		{"SELECT body FROM comment ORDER BY id LIMIT 100000", false},
		{"SELECT DISTINCT body FROM comment", false},
		{"SELECT json_group_array(body) FROM comment", false},
		{"SELECT body, row_number() OVER (PARTITION BY issue_id ORDER BY id) FROM comment", false},
		{"SELECT body, count(*) OVER (PARTITION BY issue_id ORDER BY id" + fixture.RerunFrame + ") FROM comment", false},
		{"SELECT (SELECT json_group_array(body) FROM comment WHERE issue_id = i.id OR 1) FROM issue i WHERE id = 1", false},
		{"SELECT length(max(body)) FROM comment", true},
		{"SELECT count(DISTINCT body) FROM comment", true},
		{"SELECT count(*) FROM comment GROUP BY lower(body) || id ORDER BY min(id) LIMIT 1", true},
		{"SELECT count(*) FROM comment GROUP BY lower(body) || id ORDER BY min(id) LIMIT ? + 1", true}, // which views share
	} {
		query, smallResult := c.query, c.smallResult
		t.Run(query, func(t *testing.T) {
			f := fixture.NewWith(t, freshet.Options{MaxViewBytes: limit})
			var args []any
			if strings.Contains(query, "?") {
				args = append(args, 0)
			}
			sub, err := f.Subscribe(f.Ctx, query, args...)
			fixture.Must(t, err)
			for range 40 {
				f.Exec(addTexts, 20)
				var result freshet.Result
				if result, err = sub.Latest(f.Ctx); err == nil && smallResult {
					f.WantExact(result, query, args...)
				}
				if err != nil && (smallResult || !errors.Is(err, freshet.ErrQueryTooLarge)) {
					t.Fatal(err)
				} else if held := fixture.LiveBytes(sub.Footprint()); held > limit*5/4 {
					t.Fatalf("it holds %d bytes", held)
				}
			}
			if rebuilds := sub.Stats().Rebuilds; (err == nil) != smallResult || rebuilds[freshet.ReasonMemory] == 0 {
				t.Fatalf("got %v, after %v", err, rebuilds)
			}
			f.Exec("DELETE FROM comment")
			for range 20 {
				f.Latest(sub)
				f.Exec(addTexts, 1)
			}
			f.Latest(sub)
			before := f.Stats().Builds
			f.Exec(addTexts, 1)
			if f.Latest(sub); f.Stats().Builds != before {
				t.Error("it is not maintained again")
			}
		})
	}
}

// The rows of each result share one array or one text, so that it holds little and is huge to send.
func TestAResultIsLimitedAsItIsSent(t *testing.T) {
	for _, query := range []string{
		"SELECT id, (SELECT json_group_array(body) FROM comment) FROM issue",
		"SELECT json_group_array(json_object('all', (SELECT json_group_array(body) FROM comment))) FROM issue",
		"SELECT i.id, c.body FROM issue i, comment c",
	} {
		t.Run(query, func(t *testing.T) {
			f := fixture.NewWith(t, freshet.Options{MaxViewBytes: 2 << 20})
			f.Exec("DELETE FROM comment; INSERT INTO comment (issue_id, body) VALUES (1, hex(randomblob(25000)))")
			sub := f.SubscribeAs(freshet.Incremental, query)
			for range 100 {
				f.Exec("UPDATE comment SET body = hex(randomblob(25000))")
				f.Latest(sub)
			}
			fixture.WantEqual(t, len(sub.Stats().Rebuilds), 0)
			for range 10 {
				f.Exec(fixture.Counting + "INSERT INTO issue (title) SELECT x FROM c LIMIT 15")
				_, _ = sub.Latest(f.Ctx)
			}
			if _, err := sub.Latest(f.Ctx); !errors.Is(err, freshet.ErrQueryTooLarge) {
				t.Errorf("after growing: got %v", err)
			}
			if _, err := f.Read(f.Ctx, query+" -- afresh"); !errors.Is(err, freshet.ErrQueryTooLarge) {
				t.Errorf("afresh: got %v", err)
			}
			f.Exec("DELETE FROM issue WHERE id > 2")
			f.Latest(sub)
		})
	}
}

func TestChurnBelowTheLimitRebuildsNothing(t *testing.T) {
	f := fixture.NewWith(t, freshet.Options{MaxViewBytes: 2 << 20})
	f.Exec(addTexts, 1000) // which three operators hold, and count once
	sub := f.SubscribeAs(freshet.Incremental,
		"SELECT body, (SELECT count(*) FROM issue WHERE id = c.issue_id) FROM comment c ORDER BY id LIMIT 5000")
	for i := range 200 {
		f.Exec("UPDATE comment SET body = hex(randomblob(500)) WHERE id % 20 = ?", i%20)
		f.Latest(sub)
	}
	if s := sub.Stats(); len(s.Rebuilds) > 0 || s.Steps != 200 {
		t.Errorf("got %+v", s)
	}
}

// Each deleted issue has SQLite search every comment, and no row comes back to count against the step.
func TestAStepThatSearchesInVainIsGivenUp(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 80 million of SQLite's instructions")
	}
	f := fixture.New(t)
	f.Exec(fixture.Counting + "INSERT INTO issue (id) SELECT x + 2 FROM c LIMIT 5000")
	const query = "SELECT id FROM issue i " +
		"WHERE id < 3 OR EXISTS (SELECT 1 FROM comment c WHERE c.id > i.id AND c.body NOTNULL) ORDER BY id"
	sub := f.SubscribeAs(freshet.Incremental, query)
	for range 4 {
		f.WithNoBuild(func() {
			f.Exec(fixture.Counting + "INSERT INTO comment (issue_id) SELECT x FROM c LIMIT 5000")
			f.Latest(sub)
		})
	}
	f.Exec("DELETE FROM issue WHERE id > 2")
	f.WantExact(f.Latest(sub), query)
	if s := sub.Stats(); s.Rebuilds[freshet.ReasonCost] != 1 || s.Work.VMSteps > 120_000_000 {
		t.Errorf("got %+v", s)
	}
}

// Each opening of the subquery hears of every change.
func TestOffersDoNotPileUpInAView(t *testing.T) {
	const query = "SELECT id, (SELECT d.id FROM comment d " +
		"WHERE d.id <> c.id ORDER BY d.id LIMIT 1) FROM comment c WHERE id > 0 ORDER BY id"
	for _, idle := range []bool{false, true} {
		f := fixture.New(t)
		f.Exec(fixture.Counting + "INSERT INTO comment (issue_id) SELECT x FROM c LIMIT 1000")
		sub := f.SubscribeAs(freshet.Incremental, query)
		if idle { // so that it catches up by itself
			sub.Close()
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		f.Exec(fixture.Counting + "INSERT INTO comment (id) SELECT -x FROM c LIMIT 1000")
		f.Settle()
		f.WantExact(f.Latest(f.SubscribeAs(freshet.Incremental, query)), query)
		runtime.ReadMemStats(&after)
		s, bytes := f.Stats(), after.TotalAlloc-before.TotalAlloc
		if s.Work.Offers > 100_000 || s.Rebuilds[freshet.ReasonCost] != 1 || bytes > 48*1000*1000 {
			t.Errorf("idle %v: %d bytes, which would hold every offer, or else %+v", idle, bytes, s)
		}
	}
}

// afterALargeWrite subscribes to a query with each number below views, and then adds 5,000 comments in one commit.
// It compares some of the results with SQLite's, and returns what the write took.
func afterALargeWrite(t *testing.T, budget int64, views int, query string, arg func(view int) int) freshet.Stats {
	f := fixture.NewWith(t, freshet.Options{DeltaBudget: budget})
	f.Unchecked()
	var subs []*freshet.Subscription
	for i := range views {
		subs = append(subs, f.Join(f.DB, query, i, arg(i)))
	}
	return f.Spent(func() {
		f.Exec(fixture.Counting + "INSERT INTO comment (issue_id) SELECT x % 2 + 1 FROM c LIMIT 5000")
		for i, sub := range subs {
			if result := f.Latest(sub); i%97 == 0 {
				f.WantExact(result, query, i, arg(i))
			}
		}
	})
}

// No routing helps a range of an expression, so each view is offered every change.
func TestALargeWriteToManyViewsDiscardsNone(t *testing.T) {
	const views = 2000
	const query = "SELECT id FROM comment WHERE id + 0 BETWEEN ?1 AND ?2 ORDER BY id"
	s := afterALargeWrite(t, 2<<20, views, query, func(i int) int { return i + 5 })
	if len(s.Rebuilds) > 0 || s.Builds > 0 || s.Work.Offers != views*5000 || s.Work.Fetches > 0 {
		t.Errorf("got %+v", s)
	}
}

// One scan of a self-join reads the other before that has pushed. All the views undo the write by one copy of it.
func TestViewsShareTheUndoOfALargeWrite(t *testing.T) {
	const query = "SELECT a.id FROM comment a JOIN comment b ON b.id BETWEEN a.id AND a.id " +
		"WHERE a.id BETWEEN ?1 AND ?2 ORDER BY 1"
	if s := afterALargeWrite(t, 2<<20, 10, query, func(i int) int { return i + 5 }); len(s.Rebuilds) > 0 {
		t.Errorf("got %+v", s)
	}
}

// Each view is offered a few comments, and fetches them by an issue that has thousands more in the same write.
func TestAViewDoesNotReadOtherViewsChangesInTheUndo(t *testing.T) {
	const query = "SELECT i.title, c.body FROM issue i JOIN comment c ON c.issue_id = i.id WHERE c.id IN (?1, ?1 + 1) ORDER BY c.id"
	f := fixture.New(t)
	f.Exec(fixture.Counting + "INSERT INTO comment (issue_id, body) SELECT 1, '' FROM c LIMIT 5000")
	sub := f.SubscribeAs(freshet.Incremental, query, 100)
	s := f.Spent(func() {
		f.Exec("BEGIN; UPDATE issue SET title = title || '!'; UPDATE comment SET body = body || '!'; COMMIT")
		f.WantExact(f.Latest(sub), query, 100)
	})
	if len(s.Rebuilds) > 0 || s.Work.RowsRead > 20 {
		t.Errorf("got %+v", s)
	}
}

// Each view is offered every other change, and has to remember which.
func TestScatteredOffersCountAgainstTheBudget(t *testing.T) {
	const query, views = "SELECT count(*) + ?1 FROM comment WHERE issue_id = ?2", 200
	for budget, discards := range map[int64]bool{0: false, 2 << 20: true} {
		s := afterALargeWrite(t, budget, views, query, func(i int) int { return i%2 + 1 })
		if n := s.Rebuilds[freshet.ReasonOverflow]; discards != (n > 0) || n == views {
			t.Errorf("with a budget of %d, got %+v", budget, s)
		}
	}
}

func TestAChainOfJoinsHoldsNoColumnThatItOnlyTested(t *testing.T) {
	f := fixture.New(t)
	f.Exec(addTexts, 200)
	const query = "SELECT c0.id FROM comment c0 LEFT JOIN comment c1 ON c1.id = c0.id "
	for n := range 6 {
		// Only the last of the joins so far reads the bodies, and then more follow.
		joins := fixture.List("LEFT JOIN comment d# ON d#.id = c0.id", " ", n) +
			" LEFT JOIN comment e ON e.id = c0.id AND e.body <> c1.body "
		for _, more := range []int{1, 3} {
			after := fixture.List("LEFT JOIN comment f# ON f#.id = c0.id", " ", more)
			sub := f.SubscribeAs(freshet.Incremental, query+joins+after+" ORDER BY f1.issue_id, c1.issue_id LIMIT 5")
			if bytes := sub.Footprint().Views; bytes > 200*1000 {
				t.Errorf("with %d joins before and %d after, the view takes %d bytes", n, more, bytes)
			}
		}
	}
}

// Each column is within the limit, and one row would be gigabytes.
func TestAWideRowIsNeverMadeWhole(t *testing.T) {
	f := fixture.NewWith(t, freshet.Options{MaxViewBytes: 2 << 20})
	f.Exec("UPDATE issue SET title = hex(zeroblob(400000))")
	for _, columns := range []string{
		fixture.List("printf('%.*c', 2000000 + id + #, 'x')", ",", 1900),
		fixture.List("title || title || #", ",", 1900),
		"length(json_array(" + fixture.List("title", ",", 120) + "))",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := f.Subscribe(f.Ctx, "SELECT "+columns+" FROM issue")
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, freshet.ErrQueryTooLarge) || allocated > 80<<20 {
			t.Errorf("%.60s: got %v, after allocating %d bytes", columns, err, allocated)
		}
	}
}

func TestRowsThatAJoinHoldsCountTowardsTheLimit(t *testing.T) {
	const limit = 1 << 20
	const fill = fixture.Counting + "INSERT INTO wide (a, s) SELECT 0, hex(randomblob(10000)) FROM c LIMIT ?"
	// No row passes the first join, so the text is in that join's state and nowhere else.
	query := "SELECT * FROM wide t0 " + fixture.List("JOIN pin t# ON t#.id = t@.a + 0", " ", 5)
	for name, steps := range map[string]int{"in a hydration": 0, "as it grows": 20} {
		t.Run(name, func(t *testing.T) {
			f := fixture.NewWith(t, freshet.Options{MaxViewBytes: limit})
			f.Exec("CREATE TABLE wide (a, s, " + fixture.List("c#", ", ", 6) +
				"); CREATE TABLE pin (id INTEGER PRIMARY KEY, a INTEGER)")
			f.Exec(fill, 100-5*steps)
			sub := f.SubscribeAs(freshet.Incremental, query)
			for range steps {
				f.Exec(fill, 5)
				f.Latest(sub)
			}
			held := fixture.LiveBytes(sub.Footprint())
			if held > limit*5/4 || steps > 0 && f.Stats().Rebuilds[freshet.ReasonMemory] == 0 {
				t.Errorf("it holds %d bytes, after %v", held, f.Stats().Rebuilds)
			}
		})
	}
}
