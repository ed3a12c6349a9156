package page_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/internal/test/pagetest"
	"github.com/freshet/freshet/page"
)

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func open[S comparable](t testing.TB, config page.Config[S]) *page.Handler[S] {
	t.Helper()
	h, err := page.New(t.Context(), config)
	must(t, err)
	t.Cleanup(h.Close)
	return h
}

type todo struct {
	Owner, Title string
	Done         bool
}

type todos = flow.Map[int, todo]

// board is a page of one user's todos, the open ones first, and how many of those remain.
type board struct {
	flow.Var[todos]
	rendered atomic.Int64
}

func newBoard(rows int) *board {
	b := new(board)
	b.Set(todos{}.SetAll(func(yield func(int, todo) bool) {
		for i := 0; i < rows && yield(10*i, todo{"otter", fmt.Sprint("todo number ", i), i%5 == 4}); {
			i++
		}
	}))
	return b
}

var (
	boardLayout = page.HTML[page.Slots](`<body><ul>{{.todos}}</ul><p>{{.remaining}}</p></body>`)
	showTodo    = page.HTML[todo](`<li{{if .Done}} class="done"{{end}}>{{.Title}}</li>`)
	// A fixed width, so that a patch's size does not depend on the number.
	showRemaining = page.HTML[int](`{{printf "%06d" .}} remaining`)
)

// fresh renders the page of a board that has one user, with no operators.
func (b *board) fresh() string {
	var open, done []pagetest.Row
	for key, t := range b.Get().All() {
		if row := pagetest.NewRow(pagetest.Identity(key), showTodo(t)); t.Done {
			done = append(done, row)
		} else {
			open = append(open, row)
		}
	}
	return pagetest.Fresh(boardLayout, map[string][]pagetest.Row{
		"todos":     append(open, done...),
		"remaining": pagetest.Shown(showRemaining(len(open))),
	})
}

func (b *board) config() page.Config[string] {
	mine := flow.Where(flow.Values(b.Value()), func(t todo) string { return t.Owner }, flow.Session[string]())
	return page.Config[string]{
		Layout: boardLayout,
		Regions: page.Regions{
			"todos": page.Rows(flow.SortBy(mine, func(t todo) bool { return t.Done }), func(t todo) page.Component {
				b.rendered.Add(1)
				return showTodo(t)
			}),
			"remaining": page.Show(flow.Count(flow.Filter(mine, func(t todo) bool { return !t.Done })), showRemaining),
		},
	}
}

func (b *board) put(key int, t todo) { b.Update(func(m todos) todos { return m.Set(key, t) }) }

// follow returns what gives the patch since it was last called.
func follow(t testing.TB, h *page.Handler[string], session string) func() []byte {
	sub, err := h.Program().Subscribe(t.Context(), session)
	must(t, err)
	var last page.Document
	next := func() []byte {
		result, err := sub.Latest(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		patch := result.Value().AppendPatch(nil, last)
		last = result.Value()
		return patch
	}
	next()
	return next
}

func since(after, before freshet.Work) freshet.Work {
	return freshet.Work{
		Offers: after.Offers - before.Offers, Fetches: after.Fetches - before.Fetches,
		RowsRead: after.RowsRead - before.RowsRead, Changes: after.Changes - before.Changes,
	}
}

func TestAnEventCostsTheSameAtAnySize(t *testing.T) {
	type cost struct {
		work     freshet.Work
		rendered int64
		bytes    int
	}
	costs := func(rows int) (all []cost, allocated uint64) {
		b := newBoard(rows)
		h := open(t, b.config())
		next := follow(t, h, "otter")
		open := rows - rows/5
		for _, c := range []struct {
			event func()
			patch string
		}{
			{func() { b.put(15, todo{"otter", "new", false}) }, fmt.Sprintf("%06d remaining", open+1)},
			{func() { b.put(15, todo{"otter", "renamed", false}) }, `"replace"`},
			{func() { b.put(15, todo{"otter", "renamed", true}) }, `"move"`},
			{func() { b.put(20, todo{"heron", "given away", false}) }, fmt.Sprintf("%06d remaining", open-1)},
			{func() { b.put(20, todo{"heron", "not ours", false}) }, "[]"},
			{func() { b.Update(func(m todos) todos { return m.Delete(15) }) }, `"remove"`},
		} {
			var before, after runtime.MemStats
			work, rendered := h.Program().Stats().Work, b.rendered.Load()
			runtime.ReadMemStats(&before)
			c.event()
			patch := next()
			runtime.ReadMemStats(&after)
			if allocated += after.TotalAlloc - before.TotalAlloc; !strings.Contains(string(patch), c.patch) {
				t.Errorf("got %s, want %s", patch, c.patch)
			}
			all = append(all, cost{since(h.Program().Stats().Work, work), b.rendered.Load() - rendered, len(patch)})
		}
		return all, allocated
	}
	small, few := costs(10)
	large, many := costs(map[bool]int{false: 100_000, true: 2000}[testing.Short()])
	for i := range small {
		if small[i] != large[i] || small[i].rendered > 1 || small[i].work.RowsRead > 0 {
			t.Errorf("event %d cost %+v among few rows, and %+v among many", i, small[i], large[i])
		}
	}
	// The trees are five levels deep, and not one. Anything that assembled a page would take megabytes.
	if many > 10*few {
		t.Errorf("the events allocated %d bytes among few rows, and %d among many", few, many)
	}
}

// watch counts a session's results until the test ends.
func watch[S comparable](t *testing.T, h *page.Handler[S], session S, results *atomic.Int64) {
	sub, err := h.Program().Subscribe(t.Context(), session)
	must(t, err)
	go func() {
		for _, err := range sub.Updates(context.Background()) {
			if err == nil {
				results.Add(1)
			}
		}
	}()
}

func TestAnEventWakesOnlyItsSession(t *testing.T) {
	workAmong := func(sessions int) (work freshet.Work) {
		synctest.Test(t, func(t *testing.T) {
			b := newBoard(0)
			h := open(t, b.config())
			var results atomic.Int64
			for i := range sessions {
				watch(t, h, fmt.Sprint("user", i), &results)
			}
			synctest.Wait()
			before := h.Program().Stats()
			results.Store(0)
			for _, owner := range []string{"user3", "user4", "nobody"} { // the second takes it from the first
				b.put(1, todo{owner, "new", false})
				synctest.Wait()
			}
			after := h.Program().Stats()
			if work = since(after.Work, before.Work); results.Load() != 4 || work.Offers != 4 || after.SharedSteps != before.SharedSteps+3 {
				t.Errorf("there were %d results, and %+v", results.Load(), work)
			}
		})
		return work
	}
	if few, many := workAmong(10), workAmong(1000); few != many {
		t.Errorf("the events cost %+v among few sessions, and %+v among many", few, many)
	}
}

func TestAFeedRendersAPostOnceForAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, post := newBoard(100), page.HTML[todo](`<p>{{.Title}}: `+strings.Repeat("text ", 40)+`</p>`)
		descending := func(e flow.Entry[int, todo]) flow.Desc[int] { return flow.Descending(e.Key) }
		newest := flow.Take(flow.SortBy(flow.Entries(b.Value()), descending), flow.Const(50))
		h := open(t, page.Config[int]{Layout: page.HTML[page.Slots](`{{.greeting}}{{.posts}}`), Regions: page.Regions{
			"greeting": page.Show(flow.Session[int](), page.HTML[int](`Hello, {{.}}`)),
			"posts": page.Rows(newest, func(e flow.Entry[int, todo]) page.Component {
				b.rendered.Add(1)
				return post(e.Value)
			}),
		}})
		var results atomic.Int64
		for session := range 256 {
			watch(t, h, session, &results)
		}
		synctest.Wait()
		b.put(5000, todo{Title: "new"})
		synctest.Wait()
		if b.rendered.Load() != 50+1 || results.Load() != 2*256 {
			t.Errorf("%d posts were rendered, for %d results", b.rendered.Load(), results.Load())
		}

		result, err := h.Program().Read(t.Context(), 0)
		must(t, err)
		footprint, baseline := h.Program().Footprint(), int64(len(result.Value().AppendHTML(nil)))
		each := (footprint.Views + footprint.Subscriptions) / 256
		if each > baseline/8 || footprint.Shared < 50*200 || footprint != h.Program().Footprint() {
			t.Errorf("got %+v, where a page has %d bytes", footprint, baseline)
		}
	})
}

// BenchmarkEvent times, in turns, an event until its patch is encoded among 10 rows and among 5,000, a fresh render
// of that page of 5,000, and one bare template over its rows, with no order and no keys.
func BenchmarkEvent(b *testing.B) {
	const turn = 2000
	var (
		sizes  = [2]int{10, 5000}
		boards [2]*board
		nexts  [2]func() []byte
		spent  [4]time.Duration
	)
	for i, rows := range sizes {
		boards[i] = newBoard(rows)
		nexts[i] = follow(b, open(b, boards[i].config()), "otter")
	}
	whole := page.HTML[[]todo](`<body><ul>{{range .}}<li{{if .Done}} class="done"{{end}}>{{.Title}}</li>{{end}}</ul>` +
		`<p>{{len .}} remaining</p></body>`)
	rounds := 0
	for ; b.Loop(); rounds++ {
		for i, board := range boards {
			start := time.Now()
			for n := range turn { // a toggle moves a row, renders it, and changes the count
				key := 10 * (n * 7919 % sizes[i])
				t, _ := board.Get().Get(key)
				t.Done = !t.Done
				if board.put(key, t); len(nexts[i]()) < 100 {
					b.Fatal("an event brought no patch")
				}
			}
			spent[i] += time.Since(start)
		}
		start := time.Now()
		boards[1].fresh()
		spent[3] += time.Since(start)

		start = time.Now()
		var all []todo
		for _, t := range boards[1].Get().All() {
			all = append(all, t)
		}
		must(b, whole(all).Render(b.Context(), new(strings.Builder)))
		spent[2] += time.Since(start)
	}
	pagetest.View(b, open(b, boards[1].config()), "otter").Want(boards[1].fresh())
	micros := func(d time.Duration, n int) float64 { return d.Seconds() * 1e6 / float64(n*rounds) }
	small, large := micros(spent[0], turn), micros(spent[1], turn)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(small, "10-rows-µs")
	b.ReportMetric(large, "5000-rows-µs")
	b.ReportMetric(large/small, "growth")
	b.ReportMetric(micros(spent[3], 1)/large, "x-fresh-render")
	b.ReportMetric(micros(spent[2], 1)/large, "x-bare-template")
}
