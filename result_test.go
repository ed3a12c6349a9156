package freshet_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

const (
	nested = `SELECT id, title, (
			SELECT json_group_array(json_object('id', id, 'body', body))
			FROM (SELECT id, body FROM comment WHERE issue_id = issue.id ORDER BY id DESC LIMIT 3)
		) AS comments
		FROM issue WHERE open ORDER BY title, id LIMIT 5`
	rerunNested = `SELECT id, title, json(comments) AS comments FROM (` + nested + `) ORDER BY title, id` + fixture.RerunQuery
)

// churn commits one random write to the tracker.
func churn(f *fixture.Fixture, random *rand.Rand) {
	f.T.Helper()
	writes := []string{
		`REPLACE INTO issue (id, title) VALUES (?, ?)`,
		`UPDATE issue SET title = ?2 WHERE id = ?1`,
		`UPDATE issue SET open = NOT open WHERE id = ? AND title <> ?`,
		`INSERT INTO comment (issue_id, body) VALUES (?, ?)`,
		`INSERT INTO comment (issue_id, body) VALUES (? % 3, ?)`,
		`UPDATE comment SET body = ?2 WHERE issue_id = ?1`,
		`DELETE FROM comment WHERE issue_id = ? AND body <> ?`,
	}
	f.Exec(writes[random.IntN(len(writes))], random.IntN(7), string(rune('a'+random.IntN(4))))
}

func TestResultValues(t *testing.T) {
	f := fixture.New(t)
	sub, err := f.Subscribe(f.Ctx,
		`SELECT NULL AS v, ? AS v, 1.0 AS v, '[1]' AS text, x'00ff' AS blob, json_array(1) AS json FROM issue`, math.MaxInt64)
	fixture.Must(t, err)
	result := f.Latest(sub)
	columns := []string{"v", "v:1", "v:2", "text", "blob", "json"}
	row := []any{nil, int64(math.MaxInt64), 1.0, "[1]", []byte{0, 255}, json.RawMessage("[1]")}
	const object = `{"v":null,"v:1":9223372036854775807,"v:2":1.0,"text":"[1]","blob":{"$blob":"AP8="},"json":[1]}`

	// The second round shows that the first changed only copies.
	for range 2 {
		fixture.WantJSON(t, result, "["+object+","+object+"]")
		fixture.WantEqual(t, result.Columns(), columns)
		fixture.WantEqual(t, result.Row(1), row)
		result.Columns()[0] = "changed"
		for i, got := range result.All() {
			fixture.WantEqual(t, i, 0)
			fixture.WantEqual(t, got, row)
			got[0], got[4].([]byte)[0], got[5].(json.RawMessage)[1] = 1, 1, '2'
			break
		}
	}
}

func TestZeroResult(t *testing.T) {
	var zero freshet.Result
	if zero.Len() != 0 || zero.Version() != 0 || len(zero.Columns()) != 0 {
		t.Errorf("%+v", zero)
	}
	for range zero.All() {
		t.Error("it has a row")
	}
	fixture.WantJSON(t, zero, `[]`)
	fixture.WantJSON(t, zero.Patch(zero), `[]`)
}

func TestOldResultsStayAndPatchesApply(t *testing.T) {
	f := fixture.New(t)
	subs := []*freshet.Subscription{f.SubscribeAs(freshet.Incremental, nested), f.SubscribeAs(freshet.Recompute, rerunNested)}
	results := []freshet.Result{{}, f.Latest(f.SubscribeAs(freshet.Incremental, fixture.Titles))}
	texts := []string{`[]`, fixture.ToJSON(t, results[1])}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 30 {
		churn(f, random)
		churn(f, random)
		if i == 15 { // so that some pairs span a new plan
			f.Exec(`CREATE INDEX issue_title ON issue (title)`)
		}
		for _, sub := range subs {
			result := f.Latest(sub)
			results, texts = append(results, result), append(texts, fixture.ToJSON(t, result))
		}
		fixture.WantEqual(t, texts[len(texts)-2], texts[len(texts)-1])
	}
	fixture.Must(t, f.Close())

	for i, from := range results {
		fixture.WantJSON(t, from, texts[i])
		for j, to := range results {
			ops := to.Patch(from)
			patch, err := jsonpatch.DecodePatch([]byte(fixture.ToJSON(t, ops)))
			fixture.Must(t, err)
			got, err := patch.Apply([]byte(texts[i]))
			if err != nil || !jsonpatch.Equal(got, []byte(texts[j])) || (len(ops) == 0) != (texts[i] == texts[j]) {
				t.Fatalf("from %s\nto   %s\nby   %s\ngot  %s, %v", texts[i], texts[j], fixture.ToJSON(t, ops), got, err)
			}
		}
	}
}

func TestPatchesAreSmall(t *testing.T) {
	for mode, query := range map[freshet.Mode]string{freshet.Incremental: nested, freshet.Recompute: rerunNested} {
		t.Run(string(mode), func(t *testing.T) {
			f := fixture.New(t)
			sub := f.SubscribeAs(mode, query)
			for _, step := range [][2]string{
				{`INSERT INTO comment VALUES (1, 2, 'x')`, `[{"op":"add","path":"/1/comments/0","value":{"id":1,"body":"x"}}]`},
				{`UPDATE comment SET body = NULL`, `[{"op":"replace","path":"/1/comments/0/body","value":null}]`},
				{`DELETE FROM issue WHERE id = 1`, `[{"op":"remove","path":"/0"}]`},
				{`UPDATE issue SET due = 'never'`, `[]`},
			} {
				before := f.Latest(sub)
				f.Exec(step[0])
				fixture.WantJSON(t, f.Latest(sub).Patch(before), step[1])
			}
		})
	}
}

// longResult returns a result of n rows, and the same rows as structs.
func longResult(t testing.TB, n int) (freshet.Result, any) {
	f := fixture.New(t)
	f.Exec(`WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n LIMIT ?)
		INSERT INTO issue (id, title) SELECT i, 'The "export" button does nothing for project ' || i FROM n`, n)
	sub, err := f.Subscribe(f.Ctx, `SELECT id, title, open, id * 0.25 AS estimate, NULL AS assignee FROM issue`)
	fixture.Must(t, err)
	result := f.Latest(sub)
	var structs []struct {
		ID       int64   `json:"id"`
		Title    string  `json:"title"`
		Open     int64   `json:"open"`
		Estimate float64 `json:"estimate"`
		Assignee *int64  `json:"assignee"`
	}
	text, err := result.MarshalJSON()
	fixture.Must(t, err)
	fixture.Must(t, json.Unmarshal(text, &structs))
	return result, structs
}

func TestAllocationsOfMarshalJSON(t *testing.T) {
	fixture.CountAllocations(t)
	result, _ := longResult(t, 5000)
	if allocs := testing.AllocsPerRun(20, func() { _, _ = result.MarshalJSON() }); allocs > 4 {
		t.Errorf("%v allocations", allocs)
	}
}

func BenchmarkMarshalJSON(b *testing.B) {
	for _, n := range []int{50, 100_000} {
		result, structs := longResult(b, n)
		for name, marshal := range map[string]func() ([]byte, error){
			"result":  result.MarshalJSON,
			"structs": func() ([]byte, error) { return json.Marshal(structs) },
		} {
			b.Run(fmt.Sprintf("%d/%s", n, name), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					text, err := marshal()
					fixture.Must(b, err)
					b.SetBytes(int64(len(text)))
				}
			})
		}
	}
}
