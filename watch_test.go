package freshet_test

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

type issue struct {
	ID       int64
	Title    string
	Comments []struct {
		ID   int64
		Body string
	}
}

func TestWatchMatchesItsResults(t *testing.T) {
	for mode, query := range map[freshet.Mode]string{freshet.Incremental: nested, freshet.Recompute: rerunNested} {
		t.Run(string(mode), func(t *testing.T) {
			f := fixture.New(t)
			sub := f.SubscribeAs(mode, query)
			watch := fixture.Pull(t, freshet.Watch[issue](f.Ctx, f.DB, query))
			versions := []freshet.Rows[issue]{watch.Value()}
			random := rand.New(rand.NewPCG(3, 4))
			for i := range 150 {
				if churn(f, random); i%50 == 25 {
					fixture.Execute(t, fixture.Plain(t, f.Path), `UPDATE issue SET title = upper(title)`)
				}
				if len(f.Latest(sub).Patch(versions[len(versions)-1].Result())) > 0 {
					versions = append(versions, watch.Value())
				}
			}
			for _, rows := range versions {
				var want []issue
				fixture.Must(t, json.Unmarshal([]byte(fixture.ToJSON(t, rows.Result())), &want))
				decoded, err := freshet.Decode[issue](rows.Result())
				fixture.Must(t, err)
				fixture.WantEqual(t, decoded, want)
				clear(rows.Slice())
				fixture.WantEqual(t, rows.Slice(), want)
				fixture.WantEqual(t, rows.Len(), len(want))
				for i, row := range rows.All() {
					fixture.WantEqual(t, row, want[i])
					fixture.WantEqual(t, rows.At(i), want[i])
				}
			}
		})
	}
}

func TestWatchDecodesOnlyChangedRows(t *testing.T) {
	f := fixture.New(t)
	f.Exec(`WITH RECURSIVE n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
		INSERT INTO issue (id, title) SELECT i, 'c' FROM n`)
	watch := fixture.Pull(t, freshet.Watch[*issue](f.Ctx, f.DB, `SELECT id, title,
		(SELECT json_group_array(json_object('body', body)) FROM comment WHERE issue_id = issue.id) AS comments
		FROM issue ORDER BY title, id`))
	seen := map[*issue]bool{}
	countNew := func() int {
		before := len(seen)
		for _, row := range watch.Value().All() {
			seen[row] = true
		}
		return len(seen) - before
	}
	fixture.WantEqual(t, countNew(), 1000)
	for _, step := range []struct {
		write string
		want  int
	}{
		{`INSERT INTO issue (title) VALUES ('')`, 1},
		{`UPDATE issue SET title = 'z' WHERE id IN (1, 500)`, 2},
		{`INSERT INTO comment (issue_id, body) VALUES (700, 'x')`, 1},
		{`DELETE FROM issue WHERE id < 100`, 0},
	} {
		f.Exec(step.write)
		if got := countNew(); got != step.want {
			t.Errorf("%s: decoded %d rows, want %d", step.write, got, step.want)
		}
	}
}

func TestWatchSubscribesForTheLoop(t *testing.T) {
	f := fixture.New(t)
	watch := freshet.Watch[string](f.Ctx, f.DB, fixture.Titles)
	fixture.WantEqual(t, f.EngineStats().Hydrations, 0)
	for _, title := range []string{"x", "y"} {
		f.Exec(`UPDATE issue SET title = ?`, title)
		for rows, err := range watch {
			fixture.Must(t, err)
			fixture.WantEqual(t, rows.Slice(), []string{title, title})
			fixture.WantEqual(t, f.Stats().Subscriptions, 1)
			break
		}
		fixture.WantEqual(t, f.Stats().Subscriptions, 0)
	}
}

func TestWatchFollowsColumns(t *testing.T) {
	type row struct{ A, B int }
	f := fixture.New(t)
	f.Exec(`CREATE TABLE t (a); INSERT INTO t VALUES (1)`)
	watch := fixture.Pull(t, freshet.Watch[row](f.Ctx, f.DB, `SELECT * FROM t`))
	fixture.WantEqual(t, watch.Value().Slice(), []row{{A: 1}})
	f.Exec(`ALTER TABLE t RENAME a TO b`)
	fixture.WantEqual(t, watch.Value().Slice(), []row{{B: 1}})
	f.Exec(`ALTER TABLE t ADD a DEFAULT 2`)
	fixture.WantEqual(t, watch.Value().Slice(), []row{{A: 2, B: 1}})
	f.Exec(`ALTER TABLE t RENAME TO u`)
	wantQueryError(t, watch.Failure(), "no such table: t (line 1, column 15)")
	f.Exec(`UPDATE u SET a = 3; ALTER TABLE u RENAME TO t`)
	fixture.WantEqual(t, watch.Value().Slice(), []row{{A: 3, B: 1}})
	f.Exec(`ALTER TABLE t ADD c`)
	fixture.WantMessage(t, watch.LastFailure(), `freshet_test.row: column "c" has no field`)
}

func TestWatchEnds(t *testing.T) {
	f := fixture.New(t)
	wantQueryError(t, fixture.Pull(t, freshet.Watch[issue](f.Ctx, f.DB, `SELECT x`)).LastFailure(),
		"no such column: x (line 1, column 8)")
	fixture.WantMessage(t, fixture.Pull(t, freshet.Watch[issue](f.Ctx, f.DB, `SELECT due FROM issue WHERE 0`)).LastFailure(),
		`freshet_test.issue: column "due" has no field`)

	watch := fixture.Pull(t, freshet.Watch[issue](f.Ctx, f.DB, fixture.Titles))
	watch.Value()
	f.Exec(`UPDATE issue SET title = NULL WHERE id = 2`)
	fixture.WantMessage(t, watch.LastFailure(),
		`decode row 1 into freshet_test.issue: column "title": cannot store NULL in string: use *string`)

	ctx, cancel := context.WithCancel(f.Ctx)
	defer cancel()
	cancelled := fixture.Pull(t, freshet.Watch[*string](ctx, f.DB, fixture.Titles))
	closed := fixture.Pull(t, freshet.Watch[*string](f.Ctx, f.DB, fixture.Titles))
	cancelled.Value()
	closed.Value()
	cancel()
	fixture.WantIs(t, cancelled.LastFailure(), context.Canceled)
	fixture.Must(t, f.Close())
	fixture.WantIs(t, closed.LastFailure(), freshet.ErrClosed)
}

func TestDecodeReadsWhatSQLWrote(t *testing.T) {
	type event struct {
		EventID  int64
		Done     bool
		At       time.Time
		Tags     []string
		Children []event
	}
	want := event{EventID: 1<<62 + 1, Done: true, At: time.Date(2024, 3, 1, 12, 0, 0, 5, time.UTC), Tags: []string{"x"}}
	f := fixture.New(t)
	f.Exec(`CREATE TABLE event (event_id, done, at, tags); INSERT INTO event VALUES (?, ?, ?, '["x"]')`,
		want.EventID, want.Done, want.At)
	want.Children = []event{want}
	sub, err := f.Subscribe(f.Ctx, `SELECT *, (
			SELECT json_group_array(child || '')
			FROM (SELECT json_object('event_id', event_id, 'done', done, 'at', at, 'tags', tags) AS child FROM event)
		) AS children FROM event`)
	fixture.Must(t, err)
	got, err := freshet.Decode[event](f.Latest(sub))
	fixture.Must(t, err)
	fixture.WantEqual(t, got, []event{want})
	_, err = freshet.Decode[issue](f.Latest(sub))
	fixture.WantMessage(t, err, `column "event_id" has no field`)
	_, err = freshet.Decode[struct{ EventID, Done, At, Tags, Children int }](f.Latest(sub))
	fixture.WantMessage(t, err, `column "at": cannot store the text`)
}

func TestZeroRows(t *testing.T) {
	var zero freshet.Rows[int]
	for range zero.All() {
		t.Error("it has a row")
	}
	fixture.WantEqual(t, zero.Len(), 0)
	fixture.WantEqual(t, zero.Slice(), []int{})
	decoded, err := freshet.Decode[int](zero.Result())
	fixture.Must(t, err)
	fixture.WantEqual(t, decoded, []int{})
}
