package flow_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
)

func only(list flow.List[int]) flow.Value[int] {
	return flow.Compute(flow.Collect(list), func(items flow.Items[int]) int { return items.At(0) })
}

// Each payment is of 1, so all the sources count the same thing.
func TestAFoldAndItsQueriesAreAtOneMoment(t *testing.T) {
	for _, writer := range []string{"the fold", "another process's fold"} {
		t.Run(writer, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "bank.db")
			db := openDB(t, path)
			fold := openFold(t, db, exposedLedger())
			payer := fold
			if writer != "the fold" {
				payer = openFold(t, openDB(t, path), newLedger().Rules)
			}
			counts := func(arg any) []flow.Value[int] {
				return []flow.Value[int]{
					only(flow.Query[int](db, `SELECT coalesce(sum(amount), 0) FROM balance WHERE name <> ?`, arg)),
					only(flow.Query[int](db, `SELECT count(*) FROM freshet_event WHERE fold <> ?`, arg)),
				}
			}
			state := flow.Compute(fold.Value(), func(b bank) int { return b.Events })
			shared, own := slices.Insert(counts(""), 0, state), counts(flow.Session[int]())

			const payments = 600
			var readers sync.WaitGroup
			for _, sources := range [][]flow.Value[int]{shared, append(own, state), append(own, shared...), append(own, shared[1])} {
				p := prepare[int](t, flow.All(slices.Clone(sources)...), flow.Options{})
				for session := range 3 {
					sub, err := p.Subscribe(t.Context(), session)
					must(t, err)
					readers.Go(func() { followCounts(t, sub, payments, slices.Index(sources, state) >= 0) })
				}
			}
			var payers sync.WaitGroup
			for name := range 3 {
				payers.Go(func() {
					for range payments / 3 {
						if err := payer.Append(t.Context(), payment{To: fmt.Sprint("account ", name), Amount: 1}); err != nil {
							t.Error(err)
						}
					}
				})
			}
			payers.Wait()
			readers.Wait()
		})
	}
}

// followCounts requires that counts agree and never fall, until they reach an end. A program that does not read the fold's state
// may see its log ahead of its tables, which are the first count and the last.
func followCounts(t *testing.T, sub *flow.Subscription[[]int], end int, readsState bool) {
	var last flow.Result[[]int]
	for result, err := range sub.Updates(t.Context()) {
		counts := result.Value()
		if err != nil {
			t.Error(err)
			return
		} else if counts[0] != counts[len(counts)-1] || readsState && slices.Min(counts) != slices.Max(counts) {
			t.Errorf("one result has the counts %v", counts)
		} else if last.Value() != nil && (counts[0] < last.Value()[0] || result.Version() <= last.Version()) {
			t.Errorf("%v at version %d came after %v at %d", counts, result.Version(), last.Value(), last.Version())
		}
		if last = result; slices.Min(counts) == end {
			return
		}
	}
}

func TestAFoldThatCannotFollowItsLogHoldsUpNoQuery(t *testing.T) {
	for _, closed := range []bool{true, false} {
		db, fold := quietLedger(t)
		events := flow.Compute(fold.Value(), func(b bank) int { return b.Events })
		p := prepare[int](t, flow.All(events, only(flow.Query[int](db, `SELECT count(*) FROM freshet_event`))), flow.Options{})
		if closed {
			fold.Close()
		}
		run(t, db, `INSERT INTO freshet_event VALUES ('bank', 1, 'not JSON')`)
		if got := read(t, p, 0).Value(); !slices.Equal(got, []int{0, 1}) {
			t.Errorf("got %v", got)
		}
	}
}

const notesSchema = `CREATE TABLE note (id INTEGER PRIMARY KEY, owner TEXT, body TEXT);
	INSERT INTO note VALUES (1, 'ann', '1'), (2, 'bob', '2'), (3, 'eve', 'not JSON')`

type visit struct{ User, Tab string }

func notesOf(db *freshet.DB) flow.Value[flow.Items[int]] {
	user := flow.Compute(flow.Session[visit](), func(v visit) string { return v.User })
	return flow.Collect(flow.Query[int](db, `SELECT body ->> '$' FROM note WHERE owner = :user ORDER BY id`, sql.Named("user", user)))
}

func TestEqualArgumentsShareAViewForAsLongAsItIsRead(t *testing.T) {
	db := openDB(t, ":memory:")
	run(t, db, notesSchema)
	p := prepare[visit](t, notesOf(db), flow.Options{})
	var subs []*flow.Subscription[flow.Items[int]]
	for _, v := range []visit{{"ann", "a"}, {"ann", "b"}, {"bob", "a"}} {
		sub, err := p.Subscribe(t.Context(), v)
		must(t, err)
		subs = append(subs, sub)
	}
	if stats := db.Stats(); stats.Views != 2 || stats.Subscriptions != 3 {
		t.Errorf("got %+v", stats)
	}
	subs[0].Close()
	subs[1].Close()
	run(t, db, `INSERT INTO note VALUES (4, 'ann', '4')`)
	wantItems(t, read(t, p, visit{"ann", "a"}).Value(), 1, 4)
	if stats := db.Stats(); stats.Subscriptions != 1 || stats.Builds != 2 || p.Stats().Builds != 4 {
		t.Errorf("the database did %+v, and the program %+v", stats, p.Stats())
	}
	if p.Close(); db.Stats().Subscriptions != 0 {
		t.Errorf("got %+v", db.Stats())
	}
}

func TestAQueryThatFailsForOneSessionFailsNoOtherAndRecovers(t *testing.T) {
	db := openDB(t, ":memory:")
	run(t, db, notesSchema)
	p := prepare[visit](t, notesOf(db), flow.Options{})
	_, err := p.Read(t.Context(), visit{User: "eve"})
	if _, ok := errors.AsType[*freshet.QueryError](err); !ok {
		t.Errorf("got %v", err)
	}
	next := updates(t, p, visit{User: "ann"})
	for _, step := range []struct{ body, want string }{{"1", "[1] <nil>"}, {"{", "malformed JSON"}, {"5", "[5] <nil>"}} {
		run(t, db, `UPDATE note SET body = '`+step.body+`' WHERE id = 1`)
		got, err := next()
		wantError(t, fmt.Errorf("%v %v", got.Slice(), err), step.want) //nolint:errorlint // it is only text
		wantItems(t, read(t, p, visit{User: "bob"}).Value(), 2)
	}
}

func TestAnotherReaderOfASessionTakesNoWakingAway(t *testing.T) {
	db := openDB(t, ":memory:")
	run(t, db, notesSchema)
	p := prepare[visit](t, notesOf(db), flow.Options{})
	next := updates(t, p, visit{User: "ann"})
	_, err := next()
	must(t, err)
	run(t, db, `UPDATE note SET body = '5' WHERE id = 1`)
	read(t, p, visit{User: "ann"})
	got, err := next()
	must(t, err)
	wantItems(t, got, 5)
}

func TestSharedNodesStepOnceForAWriteThatConcernsNoSessionsQuery(t *testing.T) {
	db := openDB(t, filepath.Join(t.TempDir(), "notes.db"))
	run(t, db, notesSchema)
	p := prepare[visit](t, flow.Compute2(notesOf(db), only(flow.Query[int](db, `SELECT count(*) FROM note`)),
		func(_ flow.Items[int], all int) int { return all }), flow.Options{})
	const writes = 200
	var readers sync.WaitGroup
	for tab := range 50 {
		next := updates(t, p, visit{"ann", fmt.Sprint(tab)})
		readers.Go(func() {
			for n, err := next(); n < 3+writes && err == nil; {
				n, err = next()
			}
		})
	}
	for range writes {
		run(t, db, `INSERT INTO note (owner) VALUES ('nobody')`)
	}
	if readers.Wait(); p.Stats().SharedSteps > 1+writes {
		t.Errorf("%d writes gave %+v", writes, p.Stats())
	}
}

func TestASlowQueryDelaysOnlyItsSession(t *testing.T) {
	db := openDB(t, filepath.Join(t.TempDir(), "slow.db"))
	const endless = `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ? ORDER BY 1) SELECT max(i) FROM n`
	p := prepare[int](t, only(flow.Query[int](db, endless, flow.Session[int]())), flow.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	slow := func(ctx context.Context, session int) <-chan error {
		ended := make(chan error)
		go func() {
			_, err := p.Read(ctx, session)
			ended <- err
		}()
		return ended
	}
	cancelled := slow(ctx, 1<<60)
	for session := 1; db.Stats().Subscriptions == 0 || session < 20; session++ {
		if got := read(t, p, session).Value(); got != session {
			t.Errorf("got %d, want %d", got, session)
		}
	}
	if cancel(); !errors.Is(<-cancelled, context.Canceled) {
		t.Error("the slow read did not end with its context")
	}
	closed := slow(t.Context(), 1<<61)
	for db.Stats().Subscriptions == 0 {
		runtime.Gosched()
	}
	if p.Close(); !errors.Is(<-closed, freshet.ErrClosed) {
		t.Error("the slow read did not end with its program")
	}
}

func TestMistakesInAQueryWithArgumentsAreNamed(t *testing.T) {
	db := openDB(t, ":memory:")
	run(t, db, notesSchema)
	user := flow.Session[string]()
	for want, list := range map[string]flow.List[int]{
		"no such column: ownr": flow.Query[int](db, `SELECT id FROM note WHERE ownr = ?`, user),
		"missing":              flow.Query[int](db, `SELECT id FROM note WHERE owner = ? LIMIT ?`, user),
		"Compute of one":       flow.Query[int](db, `SELECT id FROM note WHERE owner = ?`, flow.Const(visit{})),
		"query has 2":          flow.Query[int](db, `SELECT id, body FROM note WHERE owner = ?`, user),
		"query has 3":          flow.Query[int](db, `SELECT * FROM note`),
	} {
		_, err := flow.Prepare[string](t.Context(), flow.Collect(list), flow.Options{})
		wantError(t, err, want)
		wantError(t, err, "query_test.go")
	}
	p := prepare[visit](t, flow.Count(flow.Query[int](db, `SELECT id FROM note WHERE owner = ?`, flow.Const[any](visit{}))), flow.Options{})
	_, err := p.Read(t.Context(), visit{})
	wantError(t, err, "parameter 1")
	now, err := p.Now(t.Context())
	must(t, err)
	_, err = p.ReadAt(t.Context(), now, visit{})
	wantError(t, err, "earlier moment")
}

func TestAnotherSessionResumesFromACursorOnlyByNamingItsSession(t *testing.T) {
	db := openDB(t, ":memory:")
	run(t, db, notesSchema)
	p := prepare[visit](t, notesOf(db), flow.Options{})
	ann, bob := visit{User: "ann"}, visit{User: "bob"}
	cursor := read(t, p, ann).Cursor()
	read(t, p, bob)
	old, retained := p.Resume(ann, cursor)
	wantItems(t, old, 1)
	_, asBob := p.Resume(bob, cursor)
	if _, asNobody := p.Resume(visit{}, cursor); !retained || asBob || asNobody || p.Stats().Views != 2 {
		t.Errorf("got %v, %v and %v, with %+v", retained, asBob, asNobody, p.Stats())
	}
}

func TestValueAtReadsSharedNodesWithNoSession(t *testing.T) {
	var v flow.Var[numbers]
	all := flow.Values(v.Value())
	mine := flow.Count(flow.Where(all, func(n int) int { return n }, flow.Session[int]()))
	p := prepare[int](t, mine, flow.Options{})
	put(&v, 1, 7)
	then, err := p.Now(t.Context())
	must(t, err)
	put(&v, 2, 8)
	items, err := flow.ValueAt(then, flow.Collect(all))
	must(t, err)
	wantItems(t, items, 7)
	if state, err := flow.ValueAt(then, v.Value()); err != nil || state.Len() != 1 || p.Stats().Views != 0 {
		t.Errorf("got %v and %v, with %+v", state, err, p.Stats())
	}
	_, err = flow.ValueAt(then, mine)
	wantError(t, err, "computed for each session")
	_, err = flow.ValueAt(then, flow.Count(all))
	wantError(t, err, "not a part of the program")
}
