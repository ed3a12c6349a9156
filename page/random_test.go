package page_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/internal/test/fixture"
	"github.com/freshet/freshet/internal/test/pagetest"
	"github.com/freshet/freshet/page"
)

var plans = flag.Int("plans", 200, "how many random plans to try")

// rec has tiny domains, so that keys tie and match.
type rec struct {
	A, B int
	F    float64
	S    string
}

type world struct {
	Maps  [2]flow.Map[int, rec]
	Limit int
}

// model is a world in plain Go.
type model struct {
	maps  [2]map[int]rec
	limit int
}

type row struct {
	identity string
	rec
}

// twin is one computation, as operators and from scratch.
type twin struct {
	list  flow.List[rec]
	fresh func(m model, session int) []row
}

type planner struct {
	*rand.Rand
	state     flow.Value[world]
	made      []twin // for reuse, so that plans are graphs
	pointwise int
	// With a database, some sources are queries.
	db      *freshet.DB
	queried bool
}

func eachRow(from twin, f func(r row, m model, session int) []row) func(model, int) []row {
	return func(m model, session int) (rows []row) {
		for _, r := range from.fresh(m, session) {
			rows = append(rows, f(r, m, session)...)
		}
		return rows
	}
}

func keep(r row, is bool) []row {
	if is {
		return []row{r}
	}
	return nil
}

func (p *planner) source() twin {
	if p.db != nil && p.IntN(3) > 0 {
		return p.query()
	}
	i := p.IntN(2)
	p.pointwise++
	selected := flow.Compute(p.state, func(w world) flow.Map[int, rec] { return w.Maps[i] })
	return twin{flow.Values(selected), func(m model, _ int) (rows []row) {
		for _, key := range slices.Sorted(maps.Keys(m.maps[i])) {
			rows = append(rows, row{pagetest.Identity(key), m.maps[i][key]})
		}
		return rows
	}}
}

// number is the session, a constant or a part of the state.
func (p *planner) number() (flow.Value[int], func(model, int) int) {
	switch n := p.IntN(7); {
	case n < 3:
		return flow.Session[int](), func(_ model, session int) int { return session }
	case n < 5:
		return flow.Const(n - 1), func(model, int) int { return n - 1 }
	}
	p.pointwise++
	return flow.Compute(p.state, func(w world) int { return w.Limit }), func(m model, _ int) int { return m.limit }
}

func (p *planner) list(depth int) twin {
	if len(p.made) > 0 && p.IntN(6) == 0 {
		return p.made[p.IntN(len(p.made))]
	} else if depth == 0 {
		return p.source()
	}
	t := p.over(p.list(depth-1), depth)
	p.made = append(p.made, t)
	return t
}

func (p *planner) over(from twin, depth int) twin {
	k := 1 + p.IntN(3)
	switch p.IntN(12) {
	case 0:
		f := func(r rec) rec { return rec{r.B, (r.A + k) % 3, r.F, r.S} }
		return twin{flow.Select(from.list, f), eachRow(from, func(r row, _ model, _ int) []row { return []row{{r.identity, f(r.rec)}} })}
	case 1:
		expected := eachRow(from, func(r row, _ model, _ int) []row { return keep(r, r.A != k) })
		return twin{flow.Filter(from.list, func(r rec) bool { return r.A != k }), expected}
	case 2:
		with, fresh := p.number()
		f := func(r rec, n int) rec { return rec{r.A, r.B * n % 4, r.F, r.S} }
		expected := eachRow(from, func(r row, m model, s int) []row { return []row{{r.identity, f(r.rec, fresh(m, s))}} })
		return twin{flow.SelectWith(from.list, with, f), expected}
	case 3:
		with, fresh := p.number()
		expected := eachRow(from, func(r row, m model, s int) []row { return keep(r, r.B <= fresh(m, s)) })
		return twin{flow.FilterWith(from.list, with, func(r rec, n int) bool { return r.B <= n }), expected}
	case 4:
		equals, fresh := p.number()
		expected := eachRow(from, func(r row, m model, s int) []row { return keep(r, r.A == fresh(m, s)) })
		return twin{flow.Where(from.list, func(r rec) int { return r.A }, equals), expected}
	case 5, 6:
		type key struct {
			S flow.Desc[string]
			B int
		}
		return twin{flow.SortBy(from.list, func(r rec) key { return key{flow.Descending(r.S), r.B % k} }), func(m model, s int) []row {
			order := func(x, y row) int { return cmp.Or(cmp.Compare(y.S, x.S), x.B%k-y.B%k) }
			return slices.SortedStableFunc(slices.Values(from.fresh(m, s)), order)
		}}
	case 7:
		n, fresh := p.number()
		return twin{flow.Take(from.list, n), func(m model, s int) []row {
			rows := from.fresh(m, s)
			return rows[:min(max(fresh(m, s), 0), len(rows))]
		}}
	case 8:
		f := func(r rec) []rec { return []rec{r, {r.B, r.A, -r.F, "<"}}[:max(r.B%3, 0)] }
		return twin{flow.FlatMap(from.list, f), eachRow(from, func(r row, _ model, _ int) (rows []row) {
			for i, element := range f(r.rec) {
				rows = append(rows, row{r.identity + pagetest.Identity(i), element})
			}
			return rows
		})}
	case 9:
		other := p.list(depth - 1)
		return twin{flow.Concat(from.list, other.list), func(m model, s int) (rows []row) {
			for i, part := range []twin{from, other} {
				for _, r := range part.fresh(m, s) {
					rows = append(rows, row{pagetest.Identity(i) + r.identity, r.rec})
				}
			}
			return rows
		}}
	case 10:
		other, f := p.list(depth/2), func(l, r rec) rec { return rec{l.B, r.A, l.F, r.S} }
		joined := flow.Join(from.list, other.list, func(l rec) int { return l.A }, func(r rec) int { return r.B }, f)
		return twin{joined, func(m model, s int) (rows []row) {
			right := other.fresh(m, s)
			for _, l := range from.fresh(m, s) {
				for _, r := range right {
					rows = append(rows, keep(row{l.identity + r.identity, f(l.rec, r.rec)}, l.A == r.B)...)
				}
			}
			return rows
		}}
	}
	return p.group(from)
}

func (p *planner) group(from twin) twin {
	a, b, s := func(r rec) int { return r.A }, func(r rec) int { return r.B }, func(r rec) string { return r.S }
	asB := func(e flow.Entry[int, int]) rec { return rec{A: e.Key, B: e.Value} }
	asS := func(e flow.Entry[int, string]) rec { return rec{A: e.Key, S: e.Value} }
	kind := p.IntN(5)
	list := []flow.List[rec]{
		flow.Select(flow.CountBy(from.list, a), asB), flow.Select(flow.SumBy(from.list, a, b), asB),
		flow.Select(flow.MinBy(from.list, a, s), asS), flow.Select(flow.MaxBy(from.list, a, s), asS),
		flow.Select(flow.SumBy(from.list, a, func(r rec) float64 { return r.F }),
			func(e flow.Entry[int, float64]) rec { return rec{A: e.Key, F: e.Value} }),
	}[kind]
	return twin{list, func(m model, session int) (rows []row) {
		groups := map[int][]rec{}
		for _, r := range from.fresh(m, session) {
			groups[r.A] = append(groups[r.A], r.rec)
		}
		for _, key := range slices.Sorted(maps.Keys(groups)) {
			whole, exact, texts := 0, new(big.Rat), []string{}
			for _, r := range groups[key] {
				whole, texts = whole+r.B, append(texts, r.S)
				exact.Add(exact, new(big.Rat).SetFloat64(r.F))
			}
			sum, _ := exact.Float64()
			r := []rec{{B: len(texts)}, {B: whole}, {S: slices.Min(texts)}, {S: slices.Max(texts)}, {F: sum}}[kind]
			r.A = key
			rows = append(rows, row{pagetest.Identity(key), r})
		}
		return rows
	}}
}

// event changes both alike.
func event(random *rand.Rand, w world, m *model) world {
	for range 1 + random.IntN(2)*random.IntN(6) {
		switch i, key, roll := random.IntN(2), random.IntN(14)-4, random.IntN(10); {
		case roll < 1:
			m.limit = random.IntN(8) - 1
			w.Limit = m.limit
		case roll < 4:
			w.Maps[i] = w.Maps[i].Delete(key)
			delete(m.maps[i], key)
		default:
			r := rec{
				random.IntN(3),
				random.IntN(4),
				[]float64{0.1, 1e100, -1e100, 3}[random.IntN(4)],
				[]string{"", "a", "a\x00", "ab", "<b>"}[random.IntN(5)],
			}
			w.Maps[i], m.maps[i][key] = w.Maps[i].Set(key, r), r
		}
	}
	return w
}

func TestRandomPlansEqualAFreshRender(t *testing.T) {
	layout := page.HTML[page.Slots](`<ul>{{.rows}}</ul>{{.count}}{{.empty}}<ol>{{.rows}}</ol>`)
	showRow := page.HTML[rec](`<li>{{.A}} {{.B}} {{.F}} {{.S}}</li>`)
	showCount := page.HTML[int](`{{.}}`)
	showEmpty := page.HTML[bool](`{{if .}}none{{end}}`)
	ops := map[string]int{}
	for seed := range uint64(*plans / map[bool]int{false: 1, true: 10}[testing.Short()]) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			var state flow.Var[world]
			p, m := &planner{Rand: rand.New(rand.NewPCG(seed, 0)), state: state.Value()}, model{maps: [2]map[int]rec{{}, {}}}
			plan := p.list(1 + p.IntN(4))
			config := page.Config[int]{Layout: layout, Regions: page.Regions{
				"rows":  page.Rows(plan.list, showRow),
				"count": page.Show(flow.Count(plan.list), showCount),
				"empty": page.Show(flow.IsEmpty(plan.list), showEmpty),
			}}
			fresh := func(session int) string {
				var rows []pagetest.Row
				for _, r := range plan.fresh(m, session) {
					rows = append(rows, pagetest.NewRow(r.identity, showRow(r.rec)))
				}
				return pagetest.Fresh(layout, map[string][]pagetest.Row{
					"rows":  rows,
					"count": pagetest.Shown(showCount(len(rows))),
					"empty": pagetest.Shown(showEmpty(len(rows) == 0)),
				})
			}

			h := open(t, config)
			viewers, slow := []*pagetest.Viewer{1: pagetest.View(t, h, 1), 2: pagetest.View(t, h, 2)}, pagetest.View(t, h, 0)
			var moment flow.Moment
			var then string
			for i := range 40 {
				state.Update(func(w world) world { return event(p.Rand, w, &m) })
				viewers[1].Want(fresh(1))
				viewers[2].Want(fresh(2))
				if i%7 != 0 {
					continue
				}
				slow.Want(fresh(0))
				pagetest.View(t, open(t, config), 1).Want(fresh(1)) // a cold engine
				if then != "" {
					if old, err := h.Program().ReadAt(t.Context(), moment, 2); err != nil || string(old.AppendHTML(nil)) != then {
						t.Fatalf("an older version gave %v, or\n%s\nwant\n%s", err, old.AppendHTML(nil), then)
					}
				}
				moment, _ = h.Program().Now(t.Context())
				then = fresh(2)
			}
			// Each Show has two, and only this test's own functions of the state add any.
			if pagetest.WantPointwise(t, h, p.pointwise+4); h.Program().Stats().Builds > 4 {
				t.Errorf("got %+v", h.Program().Stats())
			}
			for name, n := range viewers[1].Ops {
				ops[name] += n
			}
		})
	}
	if len(ops) != 4 || ops["reset"] > 0 {
		t.Errorf("the patches had %v", ops)
	}
}

// The identities of a query's rows must differ, whatever its order and mode, or patches would go to the wrong rows.
func TestPatchesFollowAnyQuery(t *testing.T) {
	db, err := freshet.Open(t.Context(), ":memory:", freshet.Options{})
	must(t, err)
	defer db.Close()
	_, err = db.SQL().Exec(`CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER)`)
	must(t, err)
	queries := []string{
		`SELECT a, b FROM t ORDER BY id DESC`, `SELECT a, b FROM t ORDER BY a, id, b LIMIT 5`,
		`SELECT a, count(*) AS b FROM t GROUP BY a ORDER BY 2, 1`,
		`SELECT x.a, y.b FROM t x LEFT JOIN t y ON x.a = y.b ORDER BY y.id, x.id`,
		`SELECT a, b FROM t UNION ALL SELECT b, a FROM t ORDER BY 1, 2`,
		`SELECT DISTINCT a, b FROM t ORDER BY b, a`, `SELECT count(*) AS a FROM t`,
		`SELECT a, rank() OVER (ORDER BY b) AS b FROM t ORDER BY id`,
		`SELECT a, rank() OVER (ORDER BY b) AS b FROM t ORDER BY id` + fixture.RerunQuery,
	}
	show, ids := page.HTML[rec](`{{.A}},{{.B}} `), regexp.MustCompile(`<!--.*?-->`)
	type sqlRec struct{ A, B *int }
	orZero := func(r sqlRec) rec { return rec{A: *cmp.Or(r.A, new(0)), B: *cmp.Or(r.B, new(0))} }
	var patches []func() []byte
	var copies []*pagetest.Copy
	for _, query := range queries {
		h := open(t, page.Config[string]{Layout: page.HTML[page.Slots](`{{.rows}}`), Regions: page.Regions{
			"rows": page.Rows(flow.Select(flow.Query[sqlRec](db, query), orZero), show),
		}})
		result, err := h.Program().Read(t.Context(), "")
		must(t, err)
		patches, copies = append(patches, follow(t, h, "")), append(copies, pagetest.Load(string(result.Value().AppendHTML(nil))))
	}
	random := rand.New(rand.NewPCG(1, 1))
	for step := range 150 {
		_, err = db.SQL().Exec(`REPLACE INTO t VALUES (?, ?, ?); DELETE FROM t WHERE id = ?`,
			random.IntN(9), random.IntN(3), random.IntN(3), random.IntN(30))
		if must(t, err); step%50 == 49 {
			// which may change a plan's keys
			_, err = db.SQL().Exec(fmt.Sprintf(`CREATE INDEX i%d ON t (%s)`, step, []string{"a", "b", "a, b"}[step/50]))
			must(t, err)
		}
		for i, query := range queries {
			_, err := copies[i].Apply(patches[i]())
			must(t, err)
			var want string
			rows, err := db.SQL().Query(query)
			for must(t, err); rows.Next(); {
				var r sqlRec
				columns, _ := rows.Columns()
				must(t, rows.Scan([]any{&r.A, &r.B}[:len(columns)]...))
				want += fmt.Sprintf("%d,%d ", orZero(r).A, orZero(r).B)
			}
			if got := ids.ReplaceAllString(copies[i].String(), ""); got != want {
				t.Fatalf("%s\n got %s\nwant %s", query, got, want)
			}
		}
	}
}
