package flow_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
)

type numbers = flow.Map[int, int]

func prepare[S comparable, R any](t testing.TB, root flow.Value[R], opts flow.Options) *flow.Program[S, R] {
	t.Helper()
	p, err := flow.Prepare[S](t.Context(), root, opts)
	must(t, err)
	t.Cleanup(p.Close)
	return p
}

func read[S comparable, R any](t testing.TB, p *flow.Program[S, R], session S) flow.Result[R] {
	t.Helper()
	result, err := p.Read(t.Context(), session)
	must(t, err)
	return result
}

func wantItems[T comparable](t testing.TB, got flow.Items[T], want ...T) {
	if t.Helper(); !slices.Equal(got.Slice(), want) {
		t.Fatalf("got %v, want %v", got.Slice(), want)
	}
}

func put(v *flow.Var[numbers], key, n int) {
	v.Update(func(m numbers) numbers { return m.Set(key, n) })
}

// byLastDigit gives each session the numbers that end in it.
func byLastDigit(v *flow.Var[numbers]) flow.List[int] {
	return flow.Where(flow.Values(v.Value()), func(n int) int { return n % 10 }, flow.Session[int]())
}

func updates[S comparable, R any](t *testing.T, p *flow.Program[S, R], session S) func() (R, error) {
	sub, err := p.Subscribe(t.Context(), session)
	must(t, err)
	next, stop := iter.Pull2(sub.Updates(t.Context()))
	t.Cleanup(stop)
	return func() (R, error) {
		result, err, _ := next()
		return result.Value(), err
	}
}

func TestPlanSaysWhatIsSharedAndWhatIsDelta(t *testing.T) {
	var v flow.Var[numbers]
	difference := func(n int, all numbers) int { return all.Len() - n }
	p := prepare[int](t, flow.Compute2(flow.Count(byLastDigit(&v)), v.Value(), difference), flow.Options{})
	const want = `0  var             source     shared
1  values of 0     delta      shared
2  index of 1      delta      shared
3  session         source     per session
4  where of 2 3    delta      per session
5  count of 4      delta      per session
6  compute of 5 0  pointwise  per session
`
	if got := regexp.MustCompile(` +program_test.go:\d+`).ReplaceAllString(p.Plan().String(), ""); got != want {
		t.Errorf("got\n%s", p.Plan())
	}
	_, err := flow.Prepare[string](t.Context(), flow.Count(byLastDigit(&v)), flow.Options{})
	wantError(t, err, "read as int, but the program's is string")
}

func TestAFailureResetsOnlyItsEngine(t *testing.T) {
	var v flow.Var[numbers]
	errOdd, flaky := errors.New("unlucky"), false
	shared := flow.Select(flow.Values(v.Value()), func(n int) int {
		if flaky {
			flaky = false
			panic("once")
		}
		return n
	})
	p := prepare[int](t, flow.Collect(flow.SelectWith(shared, flow.Session[int](), func(n, session int) int {
		if n == session {
			flow.Fail(errOdd)
		}
		return n
	})), flow.Options{})
	one, two := updates(t, p, 13), updates(t, p, 2)
	want := func(next func() (flow.Items[int], error), items ...int) {
		t.Helper()
		got, err := next()
		must(t, err)
		wantItems(t, got, items...)
	}
	want(one)
	want(two)

	v.Set(numbers{}.Set(1, 1).Set(2, 13))
	want(two, 1, 13)
	_, err := one()
	if failure, ok := errors.AsType[*flow.Failure](err); !ok || !errors.Is(err, errOdd) ||
		!strings.HasPrefix(failure.Place, "program_test.go:") {
		t.Fatalf("got %v", err)
	}
	put(&v, 2, 14)
	want(one, 1, 14)
	if s := p.Stats(); s.Builds != 4 || s.Rebuilds[freshet.ReasonFailure] != 1 {
		t.Errorf("got %+v", s)
	}

	flaky = true
	put(&v, 3, 3)
	_, err = p.Read(t.Context(), 13)
	wantError(t, err, "panic: once")
	wantItems(t, read(t, p, 13).Value(), 1, 14, 3) // with no further change
	want(one, 1, 14, 3)
}

func TestReadersRetentionAndIdleTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var v flow.Var[numbers]
		p := prepare[int](t, flow.Collect(byLastDigit(&v)), flow.Options{RetainVersions: 2, IdleTime: time.Minute})
		var cursors []string
		for i := range 3 {
			put(&v, i, 10*i+1)
			cursors = append(cursors, read(t, p, 1).Cursor())
		}
		before := p.Stats()
		put(&v, 3, 31)
		put(&v, 4, 41)
		if synctest.Wait(); p.Stats().Work != before.Work || before.IdleViews != 1 || before.Builds != 2 {
			t.Errorf("with nobody reading, it went from %+v to %+v", before, p.Stats())
		}
		latest := read(t, p, 1)
		old, retained := latest.Resume(cursors[1])
		if wantItems(t, old, 1, 11); !retained || len(latest.Value().Changes(old)) != 3 {
			t.Errorf("got %v", latest.Value().Changes(old))
		}
		_, tooOld := latest.Resume(cursors[0])
		_, ofAnother := read(t, p, 2).Resume(cursors[2])
		time.Sleep(time.Minute)
		synctest.Wait()
		views := p.Stats().Views
		if _, expired := read(t, p, 1).Resume(cursors[2]); tooOld || ofAnother || expired || views != 0 {
			t.Errorf("got %v, %v, %v and %d views", tooOld, ofAnother, expired, views)
		}
	})
}

func TestAQuietSessionPinsNoOldState(t *testing.T) {
	type note struct {
		owner int
		text  *[64]byte
	}
	var v flow.Var[flow.Map[int, note]]
	own := flow.Where(flow.Values(v.Value()), func(n note) int { return n.owner }, flow.Session[int]())
	p := prepare[int](t, flow.Count(own), flow.Options{})
	text := new([64]byte)
	gone := weak.Make(text)
	v.Set(v.Get().Set(1, note{1, text}))
	_, err := updates(t, p, 2)()
	must(t, err)
	v.Set(v.Get().Delete(1))
	read(t, p, 3)
	if runtime.GC(); gone.Value() != nil {
		t.Error("a deleted note is still held")
	}
}

func TestEqualSessionsShareAnEngine(t *testing.T) {
	var v flow.Var[numbers]
	p := prepare[int](t, flow.Collect(flow.SortBy(byLastDigit(&v), flow.Descending[int])), flow.Options{IdleTime: -1})
	v.Set(numbers{}.SetAll(slices.All([]int{1, 11, 21, 2})))
	var subs []*flow.Subscription[flow.Items[int]]
	for range 3 {
		sub, err := p.Subscribe(t.Context(), 1)
		must(t, err)
		subs = append(subs, sub)
	}
	all, one := p.Footprint(), subs[0].Footprint()
	if s := subs[0].Stats(); s.Subscriptions != 3 || s.Work.Changes != 3 || all.Views != one.Views ||
		all.Subscriptions != 3*one.Subscriptions || min(all.Tables, all.Shared, all.Views) == 0 {
		t.Errorf("got %+v, %+v and %+v", s, all, one)
	}
	for _, sub := range subs {
		sub.Close()
	}
	if _, err := subs[0].Latest(t.Context()); !errors.Is(err, freshet.ErrClosed) || p.Stats().Views != 0 {
		t.Errorf("got %v and %+v", err, p.Stats())
	}
}

func TestUpdatesEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var v flow.Var[int]
		p := prepare[struct{}](t, v.Value(), flow.Options{})
		ctx, cancel := context.WithCancel(t.Context())
		var ends [3]error
		var subs [3]*flow.Subscription[int]
		for i, ctx := range []context.Context{ctx, t.Context(), t.Context()} {
			subs[i], _ = p.Subscribe(ctx, struct{}{})
			go func() {
				for _, ends[i] = range subs[i].Updates(ctx) {
					continue
				}
			}()
		}
		for i, end := range []func(){cancel, subs[1].Close, p.Close} {
			synctest.Wait()
			end()
			if synctest.Wait(); !errors.Is(ends[i], map[bool]error{true: context.Canceled, false: freshet.ErrClosed}[i == 0]) {
				t.Errorf("loop %d ended with %v", i, ends[i])
			}
		}
	})
}

// Each writer counts up under its own key, and so each session must see its number rise to the end.
func TestConcurrentSessionsMissNoLastChange(t *testing.T) {
	const sessions, last = 8, 300
	var v flow.Var[numbers]
	p := prepare[int](t, flow.Collect(byLastDigit(&v)), flow.Options{IdleTime: time.Millisecond})
	var wg sync.WaitGroup
	for session := range sessions {
		wg.Go(func() {
			for i := range last + 1 {
				if put(&v, session, 10*i+session); i%50 == 0 {
					p.Footprint()
				}
				runtime.Gosched()
			}
		})
		for range 2 {
			wg.Go(func() {
				for seen := -1; seen/10 < last; {
					sub, err := p.Subscribe(t.Context(), session)
					if err != nil {
						t.Error(err)
						return
					}
					for result, err := range sub.Updates(t.Context()) {
						if err != nil {
							t.Error(err)
							return
						} else if result.Value().Len() == 0 {
							continue
						} else if n := result.Value().At(0); n < seen || n%10 != session {
							t.Errorf("session %d saw %d after %d", session, n, seen)
						}
						before := seen
						if seen = result.Value().At(0); seen/10 == last || seen != before && seen%7 == 0 {
							break
						}
					}
					sub.Close()
				}
			})
		}
	}
	wg.Wait()
}

func TestQueriesAreSourcesAtOneVersion(t *testing.T) {
	db := openDB(t, ":memory:")
	exec := func(sql string) {
		t.Helper()
		_, err := db.SQL().Exec(sql)
		must(t, err)
	}
	exec(`CREATE TABLE account (id INTEGER PRIMARY KEY, balance INTEGER); INSERT INTO account VALUES (1, 10), (2, 20), (3, 30)`)
	type account struct{ ID, Balance int }
	type both struct {
		accounts flow.Items[account]
		least    int
	}
	accounts := flow.Query[account](db, `SELECT * FROM account WHERE balance > ? ORDER BY balance`, 0)
	least := flow.Query[int](db, `SELECT min(balance) FROM account`)
	pair := func(a flow.Items[account], l flow.Items[int]) both { return both{a, l.At(0)} }
	p := prepare[int](t, flow.Compute2(flow.Collect(accounts), flow.Collect(least), pair), flow.Options{})
	next := updates(t, p, 0)
	first, err := next()
	must(t, err)

	work := p.Stats().Work
	go exec(`UPDATE account SET balance = 5 WHERE id = 3`)
	second, err := next()
	must(t, err)
	changes := second.accounts.Changes(first.accounts)
	if second.least != 5 || len(changes) != 2 || changes[0].Op != flow.Move || changes[1].Value != (account{3, 5}) ||
		p.Stats().Work.Changes != work.Changes+3 {
		t.Errorf("got %v and %v, by %+v", second.least, changes, p.Stats().Work)
	}

	exec(`ALTER TABLE account RENAME TO away`)
	_, err = next()
	if _, ok := errors.AsType[*freshet.QueryError](err); !ok {
		t.Fatalf("got %v", err)
	}
	exec(`ALTER TABLE away RENAME TO account`)
	if third, err := next(); err != nil || len(third.accounts.Changes(second.accounts)) != 0 {
		t.Errorf("got %v and %v", third, err)
	}

	_, err = flow.Prepare[int](t.Context(), flow.Count(flow.Query[int](db, `SELECT credit FROM account`)), flow.Options{})
	wantError(t, err, "no such column")
	_, err = flow.Prepare[int](t.Context(), flow.Count(flow.Query[struct{ ID int }](db, `SELECT * FROM account`)), flow.Options{})
	wantError(t, err, "balance")
	must(t, db.Close())
	if _, err := next(); !errors.Is(err, freshet.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestFromSliceKeepsIdentities(t *testing.T) {
	var v flow.Var[[]string]
	p := prepare[int](t, flow.Collect(flow.FromSlice(v.Value(), strings.ToLower)), flow.Options{})
	v.Set([]string{"a", "b", "c"})
	before := read(t, p, 0).Value()
	v.Set([]string{"a", "B", "d"})
	var ops []string
	for _, c := range read(t, p, 0).Value().Changes(before) {
		ops = append(ops, fmt.Sprint(c.Op, c.Value))
	}
	if !slices.Equal(ops, []string{"remove", "insertd", "replaceB"}) {
		t.Errorf("got %v", ops)
	}
	v.Set([]string{"a", "A"})
	_, err := p.Read(t.Context(), 0)
	wantError(t, err, "two elements have the key a")
}

func TestAJoinPairsOnlyItemsOfOneVersion(t *testing.T) {
	type poll struct {
		Options flow.Map[int, []string]
		Votes   flow.Map[int, int]
	}
	var v flow.Var[poll]
	set := func(vote int, options ...string) {
		v.Update(func(p poll) poll { return poll{p.Options.Set(0, options), p.Votes.Set(0, vote)} })
	}
	votes := flow.Values(flow.Compute(v.Value(), func(p poll) flow.Map[int, int] { return p.Votes }))
	options := flow.Values(flow.Compute(v.Value(), func(p poll) flow.Map[int, []string] { return p.Options }))
	calls := 0
	p := prepare[int](t, flow.Collect(flow.Join(votes, options, func(int) int { return 0 }, func([]string) int { return 0 },
		func(vote int, options []string) string { calls++; return options[vote] })), flow.Options{})
	set(0, "otter")
	wantItems(t, read(t, p, 0).Value(), "otter")
	set(1, "otter", "heron")
	wantItems(t, read(t, p, 0).Value(), "heron")
	set(0, "vole")
	if wantItems(t, read(t, p, 0).Value(), "vole"); calls != 3 {
		t.Errorf("3 pairs took %d calls", calls)
	}
}

func TestAKeptResultPinsNoEngine(t *testing.T) {
	var v flow.Var[*[64]int]
	v.Set(new([64]int))
	old := weak.Make(v.Get())
	own := flow.Compute2(v.Value(), flow.Session[int](), func(all *[64]int, _ int) *[64]int { return all })
	p := prepare[int](t, flow.Compute(own, func(all *[64]int) int { return all[0] }), flow.Options{IdleTime: -1})
	kept := read(t, p, 0)
	v.Set(new([64]int))
	read(t, p, 0)
	if runtime.GC(); old.Value() != nil {
		t.Error("the old state is still held")
	}
	runtime.KeepAlive(kept)
}
