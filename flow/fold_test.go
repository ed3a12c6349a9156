package flow_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
)

func openDB(t testing.TB, path string) *freshet.DB {
	t.Helper()
	db, err := freshet.Open(t.Context(), path, freshet.Options{Synchronous: freshet.SyncOff})
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

type bank struct {
	Events   int
	Balances flow.Map[string, int]
}

type payment struct {
	To     string
	Amount int
	At     time.Time
}

// ledger counts the calls of its Apply, which panics for the account "boom".
type ledger struct {
	flow.Rules[bank, payment]
	applied atomic.Int64
}

func newLedger() *ledger {
	l := new(ledger)
	l.Rules = flow.Rules[bank, payment]{Name: "bank", SnapshotEvery: 10, Apply: func(b bank, p payment) bank {
		if l.applied.Add(1); p.To == "boom" {
			panic("no such account")
		}
		balance, _ := b.Balances.Get(p.To)
		if balance += p.Amount; balance == 0 {
			return bank{b.Events + 1, b.Balances.Delete(p.To)}
		}
		return bank{b.Events + 1, b.Balances.Set(p.To, balance)}
	}}
	return l
}

func openFold[S, E any](t testing.TB, db *freshet.DB, rules flow.Rules[S, E]) *flow.Fold[S, E] {
	t.Helper()
	f, err := flow.OpenFold(t.Context(), db, rules)
	must(t, err)
	t.Cleanup(f.Close)
	return f
}

func wantBank(t testing.TB, got bank, events int, balances map[string]int) {
	if t.Helper(); got.Events != events || !maps.Equal(maps.Collect(got.Balances.All()), balances) {
		t.Fatalf("got %v after %d events, want %v after %d", maps.Collect(got.Balances.All()), got.Events, balances, events)
	}
}

func number(t testing.TB, db *freshet.DB, query string) (n int) {
	t.Helper()
	must(t, db.SQL().QueryRow(query).Scan(&n))
	return n
}

func run(t testing.TB, db *freshet.DB, script string) {
	t.Helper()
	_, err := db.SQL().Exec(script)
	must(t, err)
}

func TestARestartReplaysOnlyWhatTheSnapshotLacks(t *testing.T) {
	db, l := openDB(t, filepath.Join(t.TempDir(), "bank.db")), newLedger()
	f := openFold(t, db, l.Rules)
	pay := func(n int) {
		for i := range n {
			must(t, f.Append(t.Context(), payment{[]string{"otter", "heron"}[i%2], 1, time.Now()}))
		}
	}
	pay(10)
	for number(t, db, `SELECT events FROM freshet_fold`) != 10 { // it is written in the background
		time.Sleep(time.Millisecond)
	}
	pay(4)
	wantReplayed := func(n int64, change func(*ledger)) {
		t.Helper()
		again := newLedger()
		again.SnapshotEvery = -1
		change(again)
		if wantBank(t, openFold(t, db, again.Rules).State(), 14, map[string]int{"otter": 7, "heron": 7}); again.applied.Load() != n {
			t.Errorf("%d events were replayed, want %d", again.applied.Load(), n)
		}
	}
	wantReplayed(4, func(*ledger) {})
	f.Close()
	wantReplayed(0, func(*ledger) {})
	wantReplayed(14, func(l *ledger) { l.Revision++ })
	if err := f.Append(t.Context(), payment{}); !errors.Is(err, freshet.ErrClosed) {
		t.Errorf("got %v", err)
	}

	type wider struct {
		bank
		Total int
	}
	w := openFold(t, db, flow.Rules[wider, payment]{
		Name:          "bank",
		SnapshotEvery: -1,
		Apply:         func(w wider, p payment) wider { return wider{Total: w.Total + p.Amount} },
	})
	if w.State().Total != 14 {
		t.Errorf("a new field is %d", w.State().Total)
	}
	run(t, db, `UPDATE freshet_fold SET state = '{"Events":'`)
	wantReplayed(14, func(*ledger) {})
}

func TestALargerStateIsSavedLessOften(t *testing.T) {
	for _, c := range []struct{ bytes, events, want int }{{10, 999, 0}, {10, 1000, 1}, {500_000, 4999, 0}, {500_000, 5000, 1}} {
		db := openDB(t, ":memory:")
		rules := flow.Rules[string, int]{
			Name:    "text",
			Initial: strings.Repeat("x", c.bytes),
			Apply:   func(s string, _ int) string { return s },
		}
		f := openFold(t, db, rules)
		must(t, f.Append(t.Context(), 0))
		f.Close()

		run(t, db, `CREATE TABLE saved (events);
			CREATE TRIGGER saving AFTER UPDATE ON freshet_fold BEGIN INSERT INTO saved VALUES (new.events); END`)
		f = openFold(t, db, rules)
		must(t, f.Append(t.Context(), make([]int, c.events)...))
		must(t, f.Append(t.Context(), 0)) // for Close to save, after any snapshot that was begun
		f.Close()
		if got := number(t, db, fmt.Sprint(`SELECT count(*) FROM saved WHERE events = 1 + `, c.events)); got != c.want {
			t.Errorf("a state of %d bytes was saved %d times after %d events, want %d", c.bytes, got, c.events, c.want)
		}
	}
}

func TestAFailedCommandLosesAndChangesNothing(t *testing.T) {
	db, l := openDB(t, ":memory:"), newLedger()
	l.Tables = []flow.Table[bank]{flow.Expose(`CREATE TABLE balance (name TEXT COLLATE NOCASE PRIMARY KEY, amount INTEGER)`,
		func(b bank) flow.Map[string, int] { return b.Balances },
		func(name string, amount int) []any { return []any{name, 100 / (amount - 13)} })}
	f, good := openFold(t, db, l.Rules), payment{To: "otter", Amount: 1}
	must(t, f.Append(t.Context(), good))
	p := prepare[int](t, f.Value(), flow.Options{})
	version := read(t, p, 0).Version()

	err := f.Do(t.Context(), func(bank) ([]payment, error) { return []payment{good}, flow.Reject("no: %w", os.ErrPermission) })
	if _, ok := errors.AsType[*flow.Rejection](err); !ok || !errors.Is(err, os.ErrPermission) {
		t.Errorf("got %v", err)
	}
	wantError(t, f.Do(t.Context(), func(bank) ([]payment, error) { panic("undecided") }), "undecided")
	wantError(t, f.Append(t.Context(), good, payment{To: "boom"}), "no such account")
	wantError(t, f.Append(t.Context(), good, payment{To: "\xff"}), "payment.To does not survive JSON")
	wantError(t, f.Append(t.Context(), good, payment{To: "OTTER", Amount: 1}), "duplicate key")
	wantError(t, f.Append(t.Context(), payment{To: "heron", Amount: 13}), "divide by zero")

	run(t, db, `CREATE TRIGGER full BEFORE INSERT ON freshet_event WHEN new.number = 3 BEGIN SELECT raise(ABORT, 'no room'); END`)
	wantError(t, f.Append(t.Context(), good, good), "no room")
	tx, err := db.SQL().Begin()
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	wantError(t, f.Append(ctx, good), "deadline")
	must(t, tx.Rollback())

	wantBank(t, f.State(), 1, map[string]int{"otter": 1})
	if number(t, db, `SELECT count(*) FROM freshet_event`) != 1 || number(t, db, `SELECT sum(amount) FROM balance`) != -8 ||
		read(t, p, 0).Version() != version {
		t.Error("a failed command left a trace")
	}
	must(t, f.Append(t.Context(), good))
	wantBank(t, read(t, p, 0).Value(), 2, map[string]int{"otter": 2})
}

func TestWhatJSONWouldLoseIsNeverStored(t *testing.T) {
	type hidden struct{ n int }
	db := openDB(t, ":memory:")
	unexported := openFold(t, db, flow.Rules[int, hidden]{Name: "a", Apply: func(int, hidden) int { return 0 }})
	wantError(t, unexported.Append(t.Context(), hidden{1}), "hidden.n does not survive")
	untyped := openFold(t, db, flow.Rules[int, any]{Name: "b", Apply: func(int, any) int { return 0 }})
	wantError(t, untyped.Append(t.Context(), 1), "does not survive")

	rules := flow.Rules[flow.Map[int, hidden], int]{
		Name:  "c",
		Apply: func(m flow.Map[int, hidden], n int) flow.Map[int, hidden] { return m.Set(0, hidden{n}) },
	}
	f := openFold(t, db, rules)
	must(t, f.Append(t.Context(), 7))
	f.Close()
	if h, _ := openFold(t, db, rules).State().Get(0); h.n != 7 || number(t, db, `SELECT count(state) FROM freshet_fold`) != 0 {
		t.Errorf("got %v", h)
	}
}

func TestALogThatCannotBeReplayedSaysWhy(t *testing.T) {
	for script, want := range map[string]string{
		`UPDATE freshet_fold SET format = 2`:                                "format 2",
		`DELETE FROM freshet_event WHERE number = 2`:                        "event 2 is missing",
		`UPDATE freshet_event SET event = '{"Payee":"x"}' WHERE number = 3`: `event 3 cannot be read: json: unknown field "Payee"`,
		`UPDATE freshet_event SET event = '{"To":"boom"}' WHERE number = 1`: "event 1 caused a panic",
	} {
		db, l := openDB(t, ":memory:"), newLedger()
		l.SnapshotEvery = -1
		f := openFold(t, db, l.Rules)
		must(t, f.Append(t.Context(), payment{}, payment{}, payment{}))
		f.Close()
		run(t, db, script)
		_, err := flow.OpenFold(t.Context(), db, l.Rules)
		wantError(t, err, want)
	}
}

// The file is a fold as format 1 stores it, and must always open.
func TestStoredFormat(t *testing.T) {
	script, err := os.ReadFile("testdata/format1.sql")
	must(t, err)
	path := filepath.Join(t.TempDir(), "bank.db")
	db := openDB(t, path)
	run(t, db, string(script))
	must(t, db.Close())
	db, err = freshet.Open(t.Context(), path, freshet.Options{ReadOnly: true})
	must(t, err)
	t.Cleanup(func() { db.Close() })
	l := newLedger()
	if wantBank(t, openFold(t, db, l.Rules).State(), 3, map[string]int{"otter": 3, "heron": 4}); l.applied.Load() != 1 {
		t.Errorf("%d events were replayed", l.applied.Load())
	}
}

func TestSQLFollowsAnExposedMap(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bank.db")
	l, random := newLedger(), rand.New(rand.NewPCG(1, 2))
	l.Tables = []flow.Table[bank]{flow.Expose(`CREATE TABLE balance (amount INTEGER, name TEXT PRIMARY KEY)`,
		func(b bank) flow.Map[string, int] { return b.Balances }, func(name string, amount int) []any { return []any{amount, name} })}
	for range 2 { // the second time, it starts with rows
		db := openDB(t, path)
		f := openFold(t, db, l.Rules)
		sub, err := db.Subscribe(t.Context(), `SELECT name, amount FROM balance`)
		must(t, err)
		for range 100 {
			must(t, f.Append(t.Context(), payment{To: fmt.Sprint("user", random.IntN(5)), Amount: random.IntN(3) - 1}))
			result, err := sub.Latest(t.Context())
			must(t, err)
			rows := map[string]int{}
			for _, row := range result.All() {
				rows[row[0].(string)] = int(row[1].(int64))
			}
			wantBank(t, f.State(), f.State().Events, rows)
		}
		if rebuilds := sub.Stats().Rebuilds; len(rebuilds) > 0 {
			t.Errorf("got %v", rebuilds)
		}
		f.Close()
		must(t, db.Close())
	}
}

func TestTwoHandlesShareALog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bank.db")
	folds := []*flow.Fold[bank, payment]{openFold(t, openDB(t, path), newLedger().Rules), openFold(t, openDB(t, path), newLedger().Rules)}
	must(t, folds[0].Append(t.Context(), payment{To: "otter", Amount: 51}))
	var wg sync.WaitGroup
	var withdrawn atomic.Int64
	for i := range 4 {
		wg.Go(func() {
			for folds[i%2].Do(t.Context(), func(b bank) ([]payment, error) {
				if balance, _ := b.Balances.Get("otter"); balance < 2 {
					return nil, flow.Reject("too little")
				}
				return []payment{{To: "otter", Amount: -1}}, nil
			}) == nil {
				withdrawn.Add(1)
			}
		})
	}
	if wg.Wait(); withdrawn.Load() != 50 {
		t.Errorf("%d were withdrawn", withdrawn.Load())
	}
	next := updates(t, prepare[int](t, folds[1].Value(), flow.Options{}), 0)
	must(t, folds[0].Append(t.Context(), payment{To: "heron", Amount: 1}))
	for b, _ := next(); b.Events < 52; { // with no command of its own
		b, _ = next()
	}
	wantBank(t, folds[1].State(), 52, map[string]int{"otter": 1, "heron": 1})
}

// reopened returns the state of a fold that took one event under some rules, and is then opened under others.
func reopened[A, B any](t *testing.T, before func(A, int) A, after func(B, int) B) B {
	db := openDB(t, ":memory:")
	f := openFold(t, db, flow.Rules[A, int]{Name: "a", Apply: before})
	must(t, f.Append(t.Context(), 7))
	f.Close()
	return openFold(t, db, flow.Rules[B, int]{Name: "a", Apply: after}).State()
}

func TestASnapshotNeverStandsForAnotherState(t *testing.T) {
	t.Run("a new unexported field", func(t *testing.T) {
		type narrow struct{ Last int }
		type wide struct{ Last, sum int }
		applyNarrow := func(_ narrow, n int) narrow { return narrow{n} }
		applyWide := func(w wide, n int) wide { return wide{n, w.sum + n} }
		if got := reopened(t, applyNarrow, applyWide); got != (wide{7, 7}) {
			t.Errorf("got %v", got)
		}
	})
	t.Run("a longer array", func(t *testing.T) {
		applyOne := func(_ [1]int, n int) [1]int { return [1]int{n} }
		applyTwo := func(_ [2]int, n int) [2]int { return [2]int{n, n} }
		if got := reopened(t, applyOne, applyTwo); got != [2]int{7, 7} {
			t.Errorf("got %v", got)
		}
	})
	t.Run("an omitted map", func(t *testing.T) {
		type tagged struct {
			Tags map[string]int `json:",omitempty"`
		}
		apply := func(tagged, int) tagged { return tagged{map[string]int{}} }
		if reopened(t, apply, apply).Tags == nil {
			t.Error("a clone of it cannot be written to")
		}
	})
	t.Run("a zone", func(t *testing.T) {
		zone, err := time.LoadLocation("Pacific/Chatham")
		must(t, err)
		apply := func(_ time.Time, day int) time.Time { return time.Date(2026, 1, day, 9, 0, 0, 0, zone) }
		if got, want := reopened(t, apply, apply).AddDate(0, 6, 0), apply(time.Time{}, 7).AddDate(0, 6, 0); !got.Equal(want) {
			t.Errorf("six months on is %v, want %v", got, want)
		}
	})
}

// outline restores its parents' pointers when it is read.
type outline struct {
	Children []*outline
	parent   *outline
}

func (o *outline) UnmarshalJSON(text []byte) error {
	type plain outline
	err := json.Unmarshal(text, (*plain)(o))
	for _, child := range o.Children {
		child.parent = o
	}
	return err
}

func TestAStateMayHaveCycles(t *testing.T) {
	applied := 0
	apply := func(*outline, int) *outline {
		applied++
		root := new(outline)
		root.Children = []*outline{{parent: root}}
		return root
	}
	if got := reopened(t, apply, apply); got.Children[0].parent != got || applied != 1 {
		t.Errorf("got %v after %d calls", got, applied)
	}
}

func TestARenamedFieldInsideAMapIsNotReplayedAsZero(t *testing.T) {
	type before = flow.Map[int, struct{ Sum int }]
	type after = flow.Map[int, struct{ Total int }]
	db := openDB(t, ":memory:")
	f := openFold(t, db, flow.Rules[int, before]{Name: "a", Apply: func(int, before) int { return 0 }})
	must(t, f.Append(t.Context(), before{}.Set(0, struct{ Sum int }{7})))
	_, err := flow.OpenFold(t.Context(), db, flow.Rules[int, after]{Name: "a", Apply: func(int, after) int { return 0 }})
	wantError(t, err, `unknown field "Sum"`)
}
