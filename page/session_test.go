package page_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/internal/test/pagetest"
	"github.com/freshet/freshet/page"
)

func openDB(t testing.TB, path, schema string) *freshet.DB {
	db, err := freshet.Open(t.Context(), path, freshet.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	_, err = db.SQL().Exec(schema)
	must(t, err)
	return db
}

// recQueries give a rec from two arguments.
var recQueries = []string{
	`SELECT a, b, s FROM t WHERE a = :x OR b = :y ORDER BY id`,
	`SELECT a, b, s FROM t WHERE id > :x ORDER BY b DESC, id DESC LIMIT max(:y, 0) + 1`,
	`SELECT l.a, r.b, r.s FROM t l JOIN t r ON r.a = l.b WHERE l.a >= :x - 1 AND r.b <> :y ORDER BY l.id, r.id`,
	`SELECT a, count(*) AS b, max(s) AS s FROM t WHERE b <> :x GROUP BY a HAVING count(*) <> :y ORDER BY a`,
	`SELECT a, b, s FROM t WHERE (:x = 1 OR a = :y) ORDER BY CASE :x WHEN 2 THEN b ELSE a END, id`,
}

// query is a source whose arguments are fixed, or come from the session, the state or another list, which may be a query too.
// Its rows' identities are the engine's own, so the reference gives them none.
func (p *planner) query() twin {
	p.queried = true
	text := recQueries[p.IntN(len(recQueries))]
	var (
		args      []any
		freshArgs []func(model, int) int
	)
	for _, name := range []string{"x", "y"} {
		var arg any
		value, fresh := p.number()
		switch arg = value; p.IntN(5) {
		case 0:
			arg, fresh = 2, func(model, int) int { return 2 }
		case 1:
			of := p.list(p.IntN(2))
			arg, fresh = flow.Count(of.list), func(m model, session int) int { return len(of.fresh(m, session)) }
		}
		args, freshArgs = append(args, sql.Named(name, arg)), append(freshArgs, fresh)
	}
	return twin{flow.Query[rec](p.db, text, args...), func(m model, session int) (rows []row) {
		found := pagetest.Must(p.db.SQL().Query(text, sql.Named("x", freshArgs[0](m, session)), sql.Named("y", freshArgs[1](m, session))))
		for found.Next() {
			var r row
			pagetest.Must(0, found.Scan(&r.A, &r.B, &r.S))
			rows = append(rows, r)
		}
		return pagetest.Must(rows, found.Err())
	}}
}

// A rec has two lists in its row, of which the first has a list in each item. All of them change with its fields.
func digitsOf(r rec) (digits []rec) {
	for i := range r.B&3 + len(r.S) {
		digits = append(digits, rec{A: (i*(r.A&1*2+1) + r.B) & 7, B: (r.A + i) & 1, S: r.S[:min(i, len(r.S))]})
	}
	return digits
}

func lettersOf(r rec) []string { return strings.Split(r.S+"x"[:r.B&1], "") }

var (
	showNested = page.HTML[rec](`<li>{{.A}} {{.F}}<ol>{{slot "digits"}}</ol>{{if ne .B 2}}{{slot "letters"}}{{end}}</li>`)
	showDigit  = page.HTML[rec](`<li>{{.B}}</li>{{if or .B .S}}{{slot "letters"}}{{end}}`)
	showLetter = page.HTML[string](`<li>{{.}}</li>`)
)

func nestedRows(list flow.List[rec]) page.Region {
	letters := page.Inner("letters", lettersOf, func(s string) string { return s }, showLetter)
	return page.Rows(list, showNested, letters, page.Inner("digits", digitsOf, func(d rec) int { return d.A }, showDigit, letters))
}

func freshNested(r row) pagetest.Row {
	letters := func(of rec) (rows []pagetest.Row) {
		for _, s := range lettersOf(of) {
			rows = append(rows, pagetest.NewRow(pagetest.Identity("letters")+pagetest.Identity(s), showLetter(s)))
		}
		return rows
	}
	var digits []pagetest.Row
	for _, d := range digitsOf(r.rec) {
		digit := pagetest.NewRow(pagetest.Identity("digits")+pagetest.Identity(d.A), showDigit(d))
		digits = append(digits, pagetest.Fill(digit, map[string][]pagetest.Row{"letters": letters(d)}))
	}
	lists := map[string][]pagetest.Row{"digits": digits, "letters": letters(r.rec)}
	return pagetest.Fill(pagetest.NewRow(r.identity, showNested(r.rec)), lists)
}

var rowIDs = regexp.MustCompile(`<!--:[\w-]+-->`)

// The reference, which asks SQLite, says what the page holds. A cold program on a copy of the database says what its rows' IDs are.
func TestRandomPlansWithQueriesAndInnerListsEqualAFreshRender(t *testing.T) {
	layout := page.HTML[page.Slots](`<ul>{{.rows}}</ul>`)
	ops := map[string]int{}
	for seed := range uint64(*plans / map[bool]int{false: 4, true: 10}[testing.Short()]) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			const schema = `CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER, s TEXT); CREATE INDEX t_a ON t (a)`
			var state flow.Var[world]
			build := func() (*planner, twin, *page.Handler[int]) {
				p := &planner{Rand: rand.New(rand.NewPCG(seed, 1)), state: state.Value(), db: openDB(t, ":memory:", schema)}
				plan := p.list(p.IntN(4))
				return p, plan, open(t, page.Config[int]{Layout: layout, Regions: page.Regions{"rows": nestedRows(plan.list)}})
			}
			p, plan, h := build()
			m, writes := model{maps: [2]map[int]rec{{}, {}}}, ""
			viewers := []*pagetest.Viewer{pagetest.View(t, h, 0), pagetest.View(t, h, 1), pagetest.View(t, h, 2)}
			for step := range 30 {
				state.Update(func(w world) world { return event(p.Rand, w, &m) })
				write := fmt.Sprintf(`INSERT INTO t VALUES (%d, %d, %d, '%s')
					ON CONFLICT DO UPDATE SET (a, b, s) = (excluded.a, excluded.b, excluded.s); DELETE FROM t WHERE id = %d;`,
					p.IntN(8), p.IntN(3), p.IntN(4), []string{"", "a", "ab", "ba", "<b>"}[p.IntN(5)], p.IntN(25))
				pagetest.Must(p.db.SQL().Exec(write))
				writes += write
				cold := h
				if step%10 == 9 {
					var other *planner
					other, _, cold = build()
					pagetest.Must(other.db.SQL().Exec(writes))
					viewers[0].Visit(pagetest.View(t, h, step/10)) // as by a link
				}
				for session, viewer := range viewers {
					if session == 0 && step >= 9 {
						session = (step - 9) / 10
					}
					var rows []pagetest.Row
					for _, r := range plan.fresh(m, session) {
						rows = append(rows, freshNested(r))
					}
					want := pagetest.Fresh(layout, map[string][]pagetest.Row{"rows": rows})
					got := string(pagetest.Must(cold.Program().Read(t.Context(), session)).Value().AppendHTML(nil))
					if rowIDs.ReplaceAllString(got, "<>") != rowIDs.ReplaceAllString(want, "<>") {
						t.Fatalf("at step %d, session %d has\n%s\nwant\n%s\n%s", step, session, got, want, h.Program().Plan())
					} else if !p.queried && got != want {
						t.Fatalf("the IDs are\n%s\nwant\n%s", got, want)
					}
					viewer.Want(got)
				}
			}
			if stats := h.Program().Stats(); len(stats.Rebuilds)+len(p.db.Stats().Rebuilds) > 0 || stats.Builds > 4 {
				t.Errorf("the program did %+v, and the database %+v", stats, p.db.Stats())
			}
			for name, n := range viewers[1].Ops {
				ops[name] += n
			}
		})
	}
	if len(ops) != 10 || ops["reset"] > 0 {
		t.Errorf("the patches had %v", ops)
	}
}

type (
	comment struct {
		ID     int
		Body   string
		Edited *string
	}
	post struct {
		Title    string
		Comments []comment
	}
)

func TestAnInnerListIsPatchedByItsOwnItems(t *testing.T) {
	db := openDB(t, ":memory:", `
		CREATE TABLE post (id INTEGER PRIMARY KEY, title TEXT, bumped INTEGER);
		CREATE TABLE comment (id INTEGER PRIMARY KEY, post INTEGER, body TEXT, edited TEXT);
		INSERT INTO post VALUES (1, 'First', 1), (2, 'Second', 2);
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) INSERT INTO comment SELECT i, 1, 'Old', 'no' FROM n`)
	posts := flow.Query[post](db, `SELECT title, (
		SELECT json_group_array(json_object('id', id, 'body', body, 'edited', edited) ORDER BY id DESC)
		FROM comment WHERE post = post.id) AS comments FROM post ORDER BY bumped`)
	rendered, showComment := 0, page.HTML[comment](`<p>{{.Body}}</p>`)
	comments := page.Inner("comments", func(p post) []comment { return p.Comments }, func(c comment) int { return c.ID },
		func(c comment) page.Component { rendered++; return showComment(c) })
	next := follow(t, open(t, page.Config[string]{Layout: page.HTML[page.Slots](`{{.posts}}`), Regions: page.Regions{
		"posts": page.Rows(posts, page.HTML[post](`<h2>{{.Title}}</h2>{{slot "comments"}}`), comments),
	}}), "")
	for _, test := range []struct {
		write, want string
		rendered    int
	}{
		{`INSERT INTO comment VALUES (501, 1, 'New', NULL)`, `insert in <p>New</p>`, 1},
		{`UPDATE comment SET body = 'Mended' WHERE id = 250`, `replace in <p>Mended</p>`, 1},
		{`DELETE FROM comment WHERE id = 7`, `remove in `, 0},
		{`UPDATE post SET title = 'Renamed' WHERE id = 1`, `replace keep <h2>Renamed</h2><!--[0--><!--]-->`, 0},
		{`UPDATE post SET bumped = 3 WHERE id = 1`, `move `, 0},
	} {
		rendered = 0
		pagetest.Must(db.SQL().Exec(test.write))
		var ops []struct {
			Op, HTML string
			In       []any
			Keep     bool
		}
		must(t, json.Unmarshal(next(), &ops))
		got := ops[0].Op + strings.Repeat(" in", len(ops[0].In)) + map[bool]string{true: " keep"}[ops[0].Keep] + " " + ops[0].HTML
		if len(ops) != 1 || got != test.want || rendered != test.rendered {
			t.Errorf("%s rendered %d comments, and sent %+v", test.write, rendered, ops)
		}
	}
}

type thread struct {
	Body    *string
	Replies []thread
}

func TestAThreadNestsToAnyDepthAndKeepsNoOldVersion(t *testing.T) {
	var state flow.Var[thread]
	var old []weak.Pointer[string]
	// grow decodes the whole thread afresh, as a query does.
	grow := func(depth int) {
		var whole thread
		for i := depth; i >= 0; i-- {
			whole = thread{new(fmt.Sprint("reply ", i)), []thread{whole}[:min(1, depth-i)]}
			old = append(old, weak.Make(whole.Body))
		}
		state.Set(whole)
	}
	show := page.HTML[thread](`<li>{{.Body}}<ul>{{slot "replies"}}</ul></li>`)
	replies := page.Inner("replies", func(c thread) []thread { return c.Replies }, func(c thread) string { return *c.Body }, show)
	grow(3)
	next := follow(t, open(t, page.Config[string]{
		Layout: page.HTML[page.Slots](`{{.thread}}`), Regions: page.Regions{"thread": page.Show(state.Value(), show, replies)},
	}), "")
	grow(4)
	if patch := string(next()); strings.Count(patch, `"op"`) != 1 || strings.Count(patch, `",0]`) != 4 {
		t.Errorf("got %s", patch)
	}
	superseded := len(old)
	grow(4)
	patch := next()
	runtime.GC()
	if string(patch) != "[]" || slices.ContainsFunc(old[:superseded], func(p weak.Pointer[string]) bool { return p.Value() != nil }) {
		t.Errorf("an equal thread gave %s, or the last one is still held", patch)
	}
}

func TestAMistakeInAnInnerListFailsTheRenderByName(t *testing.T) {
	digits := page.Inner("digits", func(n int) []int { return []int{n, 7} }, func(n int) int { return n }, page.HTML[int](`{{.}}`))
	for text, want := range map[string]string{
		`{{slot "digits"}}`:                `two items of the list "digits" have the key 7`,
		`{{slot "digts"}}`:                 `the slot "digts", but was given no Inner`,
		`<table>{{slot "digits"}}</table>`: `in a table within a tbody`,
	} {
		h := open(t, page.Config[int]{
			Layout: page.HTML[page.Slots](`{{.n}}`), Regions: page.Regions{"n": page.Show(flow.Const(7), page.HTML[int](text), digits)},
		})
		if _, err := h.Program().Read(t.Context(), 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

// crowd is sessions that each follow the newest 20 notes of one user, among the notes of 1,000 users.
type crowd struct {
	db      *freshet.DB
	handler *page.Handler[int]
	results chan int // the sessions that have had one
}

func openNotes(t testing.TB, rows int) *freshet.DB {
	return openDB(t, filepath.Join(t.TempDir(), "notes.db"), fmt.Sprintf(`PRAGMA synchronous = OFF;
		CREATE TABLE note (id INTEGER PRIMARY KEY, owner INTEGER NOT NULL, title TEXT NOT NULL);
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO note SELECT i, i %% 1000, 'A note with an ordinary title, number ' || i FROM n;
		CREATE INDEX note_owner ON note (owner)`, rows))
}

func gather(t testing.TB, db *freshet.DB, sessions int) *crowd {
	type note struct {
		ID    int
		Title string
	}
	notes := flow.Query[note](db, `SELECT id, title FROM note WHERE owner = ? ORDER BY id DESC LIMIT 20`, flow.Session[int]())
	c := &crowd{db: db, results: make(chan int, sessions), handler: open(t, page.Config[int]{
		Layout:  page.HTML[page.Slots](`<ul>{{.notes}}</ul>`),
		Regions: page.Regions{"notes": page.Rows(notes, page.HTML[note](`<li><a href="/notes/{{.ID}}">{{.Title}}</a></li>`))},
	})}
	for session := range sessions {
		sub := pagetest.Must(c.handler.Program().Subscribe(t.Context(), session))
		go func() {
			var last page.Document
			for result, err := range sub.Updates(context.Background()) {
				if err == nil {
					_, _ = result.Cursor(), result.Value().AppendPatch(nil, last) // as a stream does
					last = result.Value()
					c.results <- session
				}
			}
		}()
		<-c.results
	}
	return c
}

// add writes a note, and waits until its owner's session has it.
func (c *crowd) add(t testing.TB, owner int) {
	pagetest.Must(c.db.SQL().Exec(`INSERT INTO note (owner, title) VALUES (?, 'A new note, with an ordinary title')`, owner))
	if got := <-c.results; got != owner {
		t.Fatalf("a note of %d gave %d a result", owner, got)
	}
}

// each returns what the program and the database hold for a session.
func (c *crowd) each(sessions int) int64 {
	own, db := c.handler.Program().Footprint(), c.db.Footprint()
	return (own.Views + own.Subscriptions + db.Views + db.Subscriptions) / int64(sessions)
}

func TestASessionsQueryCostsTheSameInAnyCrowd(t *testing.T) {
	type cost struct{ program, db freshet.Work }
	costs := func(rows, sessions int) cost {
		c := gather(t, openNotes(t, rows), sessions)
		program, db := c.handler.Program().Stats().Work, c.db.Stats().Work
		for i := range 30 {
			c.add(t, i%10)
		}
		result := pagetest.Must(c.handler.Program().Read(t.Context(), 0))
		if each, baseline := c.each(sessions), result.Value().Footprint(); each > 50_000 || baseline < 20*60 || baseline > each {
			t.Errorf("a session holds %d bytes, and its rendered page %d", each, baseline)
		}
		after := cost{since(c.handler.Program().Stats().Work, program), since(c.db.Stats().Work, db)}
		if after.program.Offers > 30 || len(c.db.Stats().Rebuilds) > 0 { // one that is not yet waiting needs no waking
			t.Errorf("30 writes cost %+v, and the database did %+v", after, c.db.Stats())
		}
		after.program.Offers = 0
		return after
	}
	if few, many := costs(30_000, 10), costs(100_000, map[bool]int{false: 1000, true: 100}[testing.Short()]); few != many {
		t.Errorf("the writes cost %+v among few sessions, and %+v among many", few, many)
	}
}

// BenchmarkSessionQueries times, in turns, a write until its session's patch is encoded, among 10 sessions and among 1,000, each over
// a million rows. It measures the heap of the 1,000, at first and once each has retained all the results that it may.
func BenchmarkSessionQueries(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc+stats.StackInuse) / 1000 / 1000
	}
	few, db := gather(b, openNotes(b, 1_000_000), 10), openNotes(b, 1_000_000)
	before := heap()
	many := gather(b, db, 1000)
	first := heap() - before
	for i := range 20_000 {
		many.add(b, i%1000)
	}
	full := heap() - before
	var spent [2]time.Duration
	writes := 0
	for ; b.Loop(); writes += 100 {
		for i, c := range []*crowd{few, many} {
			start := time.Now()
			for n := range 100 {
				c.add(b, (writes+n)*7%[]int{10, 1000}[i])
			}
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(spent[0].Seconds()*1e6/float64(writes), "10-sessions-µs")
	b.ReportMetric(spent[1].Seconds()/spent[0].Seconds(), "growth")
	b.ReportMetric(first, "KB/new-session")
	b.ReportMetric(full, "KB/session")
	b.ReportMetric(float64(pagetest.Must(many.handler.Program().Read(b.Context(), 0)).Value().Footprint())/1000, "KB/rendered-page")
}
