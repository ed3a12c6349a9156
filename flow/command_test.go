package flow_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
)

// together starts commands while another has its turn, and returns their errors.
func together(t *testing.T, f *flow.Fold[bank, payment], commands ...func() error) []error {
	errs := make([]error, len(commands))
	var started, ended sync.WaitGroup
	started.Add(len(commands))
	must(t, f.Do(t.Context(), func(bank) ([]payment, error) {
		for i, command := range commands {
			ended.Go(func() {
				started.Done()
				errs[i] = command()
			})
		}
		started.Wait()
		time.Sleep(20 * time.Millisecond) // nothing tells when they are all in line
		return nil, nil
	}))
	ended.Wait()
	return errs
}

func quietLedger(t *testing.T) (*freshet.DB, *flow.Fold[bank, payment]) {
	db, l := openDB(t, filepath.Join(t.TempDir(), "bank.db")), newLedger()
	l.SnapshotEvery = -1
	return db, openFold(t, db, l.Rules)
}

func version(t *testing.T, db *freshet.DB) uint64 {
	result, err := db.Read(t.Context(), `SELECT count(*) FROM freshet_event`)
	must(t, err)
	return result.Version()
}

func TestWaitingCommandsShareACommitAndSeeOneAnother(t *testing.T) {
	db, f := quietLedger(t)
	must(t, f.Append(t.Context(), payment{To: "otter", Amount: 30}))
	withdraw := func() error {
		return f.Do(t.Context(), func(b bank) ([]payment, error) {
			if balance, _ := b.Balances.Get("otter"); balance == 0 {
				return nil, flow.Reject("overdrawn")
			}
			return []payment{{To: "otter", Amount: -1}, {To: "heron", Amount: 1}}, nil
		})
	}
	before, refused := version(t, db), 0
	for _, err := range together(t, f, slices.Repeat([]func() error{withdraw}, 40)...) {
		if err != nil {
			wantError(t, err, "overdrawn")
			refused++
		}
	}
	wantBank(t, f.State(), 61, map[string]int{"heron": 30})
	stored := number(t, db, `SELECT count(*) FROM freshet_event`)
	if commits := version(t, db) - before; refused != 10 || stored != 61 || commits > 15 { // 1, unless the machine pauses
		t.Errorf("%d were refused, and %d commits stored %d events", refused, commits, stored)
	}
}

func TestEachCommandOfABatchFailsAlone(t *testing.T) {
	db, f := quietLedger(t)
	run(t, db, `CREATE TRIGGER barred BEFORE INSERT ON freshet_event WHEN new.event ->> 'To' = 'weasel'
		BEGIN SELECT RAISE(ROLLBACK, 'barred'); END`)
	pay := func(to string) func() error {
		return func() error {
			return f.Append(t.Context(), payment{To: "bank", Amount: -1}, payment{To: to, Amount: 1})
		}
	}
	errs := together(t, f, pay("otter"), pay("boom"), pay("otter"), pay("weasel"), pay("heron"))
	wantError(t, errs[1], "no such account")
	wantError(t, errs[3], "barred")
	must(t, errors.Join(errs[0], errs[2], errs[4]))
	want := map[string]int{"bank": -3, "otter": 2, "heron": 1}
	wantBank(t, f.State(), 6, want)
	wantBank(t, openFold(t, db, newLedger().Rules).State(), 6, want)
}

func TestADeferredConstraintFailsOnlyItsOwnCommand(t *testing.T) {
	for _, mends := range []bool{false, true} {
		db, f := quietLedger(t)
		run(t, db, `CREATE TABLE account (name TEXT PRIMARY KEY); INSERT INTO account VALUES ('otter'), ('heron');
			CREATE TABLE entry (name TEXT REFERENCES account DEFERRABLE INITIALLY DEFERRED);
			CREATE TRIGGER project AFTER INSERT ON freshet_event BEGIN INSERT INTO entry VALUES (new.event ->> 'To'); END`)
		if mends { // any event takes away the entries before it
			run(t, db, `CREATE TRIGGER mend BEFORE INSERT ON freshet_event BEGIN DELETE FROM entry; END`)
		}
		pay := func(to string) func() error {
			return func() error { return f.Append(t.Context(), payment{To: to, Amount: 1}) }
		}
		errs := together(t, f, pay("otter"), pay("weasel"), pay("weasel"), pay("heron"))
		wantError(t, errs[1], "FOREIGN KEY")
		wantError(t, errs[2], "FOREIGN KEY")
		must(t, errors.Join(errs[0], errs[3]))
		wantBank(t, openFold(t, db, newLedger().Rules).State(), 2, map[string]int{"otter": 1, "heron": 1})
	}
}

func TestADecidedCommandDoesNotWaitForALaterOne(t *testing.T) {
	for _, test := range []struct {
		to   string
		want map[string]int
	}{
		{"otter", map[string]int{"otter": 1, "heron": 2}},
		{"weasel", map[string]int{"heron": 1}},
	} {
		db, f := quietLedger(t)
		run(t, db, `CREATE TRIGGER barred BEFORE INSERT ON freshet_event WHEN new.event ->> 'To' = 'weasel'
			BEGIN SELECT RAISE(ROLLBACK, 'barred'); END`)
		answered, later := make(chan struct{}), make(chan error, 1)
		start := sync.OnceFunc(func() {
			go func() {
				later <- f.Do(t.Context(), func(b bank) ([]payment, error) {
					<-answered
					paid, _ := b.Balances.Get(test.to)
					return []payment{{To: "heron", Amount: paid + 1}}, nil
				})
			}()
			time.Sleep(2 * time.Millisecond) // for it to get in line, while the batch still takes commands
		})
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		err := f.Do(ctx, func(bank) ([]payment, error) {
			start()
			return []payment{{To: test.to, Amount: 1}}, nil
		})
		cancel()
		close(answered)
		must(t, <-later)
		if test.to == "weasel" {
			wantError(t, err, "barred")
		} else {
			must(t, err)
		}
		wantBank(t, f.State(), len(test.want), test.want)
		wantBank(t, openFold(t, db, newLedger().Rules).State(), len(test.want), test.want)
	}
}

func TestACommandIsStoredExactlyIfItSucceeds(t *testing.T) {
	db, f := quietLedger(t)
	var wg sync.WaitGroup
	var mu sync.Mutex
	want, events := map[string]int{}, 0
	for teller := range 8 {
		wg.Go(func() {
			for name, i := fmt.Sprint("teller", teller), 0; i < 200; i++ {
				ctx, cancel := context.WithTimeout(t.Context(), rand.N(time.Duration(teller+1)*300*time.Microsecond))
				err := f.Append(ctx, payment{To: name, Amount: 1})
				cancel()
				if mu.Lock(); err == nil {
					want[name]++
					events++
				} else if !errors.Is(err, context.DeadlineExceeded) {
					t.Error(err)
				}
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	wantBank(t, f.State(), events, want)
	wantBank(t, openFold(t, db, newLedger().Rules).State(), events, want)
}
