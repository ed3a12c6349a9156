package freshet_test

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/test/fixture"
)

const (
	rerunTitles = fixture.Titles + fixture.RerunQuery
	endless     = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n`
)

// inEachMode runs a test on the titles of the open issues, kept by delta and kept by SQLite.
func inEachMode(t *testing.T, test func(*testing.T, *fixture.Fixture, *freshet.Subscription)) {
	for mode, query := range map[freshet.Mode]string{freshet.Incremental: fixture.Titles, freshet.Recompute: rerunTitles} {
		t.Run(string(mode), func(t *testing.T) {
			f := fixture.New(t)
			test(t, f, f.SubscribeAs(mode, query))
		})
	}
}

func TestLatestSeesOwnWrite(t *testing.T) {
	inEachMode(t, func(t *testing.T, f *fixture.Fixture, sub *freshet.Subscription) {
		last := f.Latest(sub)
		for i := range 50 {
			f.Exec(`INSERT INTO issue (title) VALUES (?)`, i)
			result := f.Latest(sub)
			if result.Len() != last.Len()+1 || result.Version() <= last.Version() {
				t.Fatalf("%d rows at version %d, then %d at %d", last.Len(), last.Version(), result.Len(), result.Version())
			}
			last = result
		}
	})
}

func TestOnlyCommitsAreSeen(t *testing.T) {
	inEachMode(t, func(t *testing.T, f *fixture.Fixture, sub *freshet.Subscription) {
		const before = `[{"title":"a"},{"title":"b"}]`
		tx, err := f.SQL().Begin()
		fixture.Must(t, err)
		fixture.Execute(t, tx, `DELETE FROM issue`)
		fixture.WantJSON(t, f.Latest(sub), before)
		fixture.Must(t, tx.Rollback())
		fixture.WantJSON(t, f.Latest(sub), before)

		_, err = f.SQL().Exec(`INSERT INTO issue (id) VALUES (3), (1)`)
		fixture.WantMessage(t, err, "UNIQUE")
		fixture.WantJSON(t, f.Latest(sub), before)

		f.Exec(`BEGIN; DELETE FROM issue WHERE id = 1; SAVEPOINT s; DELETE FROM issue; ROLLBACK TO s; COMMIT`)
		fixture.WantJSON(t, f.Latest(sub), `[{"title":"b"}]`)
	})
}

func TestSubscribeInsideTransaction(t *testing.T) {
	for _, path := range []string{t.TempDir() + "/test.db", ":memory:"} {
		f := fixture.Open(t, path, freshet.Options{Synchronous: freshet.SyncOff})
		f.Exec(fixture.Tracker)
		tx, err := f.SQL().Begin()
		fixture.Must(t, err)
		fixture.Execute(t, tx, `INSERT INTO issue (title) VALUES ('before')`)
		subs := []*freshet.Subscription{f.SubscribeAs(freshet.Incremental, fixture.Titles),
			f.SubscribeAs(freshet.Recompute, rerunTitles)}
		fixture.Execute(t, tx, `INSERT INTO issue (title) VALUES ('after')`)
		for _, sub := range subs {
			fixture.WantJSON(t, f.Latest(sub), `[{"title":"a"},{"title":"b"}]`)
		}
		fixture.Must(t, tx.Commit())
		for _, sub := range subs {
			fixture.WantJSON(t, f.Latest(sub), `[{"title":"a"},{"title":"b"},{"title":"before"},{"title":"after"}]`)
		}
	}
}

func TestUpdatesSkipsVersions(t *testing.T) {
	inEachMode(t, func(t *testing.T, f *fixture.Fixture, sub *freshet.Subscription) {
		updates := fixture.Pull(t, sub.Updates(f.Ctx))
		updates.Value()
		for _, title := range []string{"x", "y", "z"} {
			f.Exec(`UPDATE issue SET title = ?`, title)
			f.Latest(sub)
		}
		fixture.WantJSON(t, updates.Value(), `[{"title":"z"},{"title":"z"}]`)
	})
}

func TestUpdatesWakesOnlyForChanges(t *testing.T) {
	inEachMode(t, func(t *testing.T, f *fixture.Fixture, sub *freshet.Subscription) {
		updates := fixture.Pull(t, sub.Updates(f.Ctx))
		updates.Value()
		f.OnceWaiting(func() {
			for _, write := range []string{
				`INSERT INTO comment (body) VALUES ('another table')`,
				`UPDATE issue SET due = 'another column'`,
				`UPDATE issue SET title = title`,
				`INSERT INTO issue (title, open) VALUES ('another row', 0)`,
				`BEGIN; UPDATE issue SET open = NOT open; UPDATE issue SET open = NOT open; COMMIT`,
				`UPDATE issue SET id = 0 WHERE id = 1`,
				`CREATE TABLE unrelated (x)`,
				`DELETE FROM issue WHERE id = 2`,
			} {
				f.AwaitCall("(*Group).Wait")
				_, err := f.SQL().Exec(write)
				if _, latestErr := sub.Latest(f.Ctx); err != nil || latestErr != nil {
					t.Error(err, latestErr)
				}
			}
		})
		fixture.WantJSON(t, updates.Value(), `[{"title":"a"}]`)
	})
}

func TestFailingQueryRecovers(t *testing.T) {
	f := fixture.New(t)
	sub, err := f.Subscribe(f.Ctx, `SELECT json(due) AS due FROM issue WHERE id = 1`)
	fixture.Must(t, err)
	bystander := f.SubscribeAs(freshet.Incremental, `SELECT due FROM issue WHERE id = 1`)
	updates := fixture.Pull(t, sub.Updates(f.Ctx))
	updates.Value()

	f.Exec(`UPDATE issue SET due = '{'`)
	wantQueryError(t, updates.Failure(), "malformed JSON")
	_, err = sub.Latest(f.Ctx)
	wantQueryError(t, err, "malformed JSON")
	fixture.WantJSON(t, f.Latest(bystander), `[{"due":"{"}]`)

	// The rows are those from before the failure, and are news all the same.
	f.Exec(`UPDATE issue SET due = NULL`)
	fixture.WantJSON(t, updates.Value(), `[{"due":null}]`)

	hydrations := f.EngineStats().Hydrations
	f.Exec(`UPDATE issue SET due = '[1]'`)
	if fixture.WantJSON(t, updates.Value(), `[{"due":[1]}]`); f.EngineStats().Hydrations != hydrations {
		t.Error("the query did not go back to deltas")
	}
}

func TestUpdatesEnds(t *testing.T) {
	for name, want := range map[string]error{
		"cancel": context.Canceled, "subscription": freshet.ErrClosed, "database": freshet.ErrClosed,
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t)
			sub := f.SubscribeAs(freshet.Incremental, fixture.Titles)
			ctx, cancel := context.WithCancel(f.Ctx)
			defer cancel()
			updates := fixture.Pull(t, sub.Updates(ctx))
			updates.Value()
			f.OnceWaiting(map[string]func(){"cancel": cancel, "subscription": sub.Close, "database": func() { f.Close() }}[name])
			fixture.WantIs(t, updates.LastFailure(), want)
			fixture.WantIs(t, fixture.Pull(t, sub.Updates(ctx)).LastFailure(), want)
			if name == "cancel" {
				f.Latest(sub)
			}
		})
	}
}

func TestAnotherConnectionWrites(t *testing.T) {
	inEachMode(t, func(t *testing.T, f *fixture.Fixture, sub *freshet.Subscription) {
		other := fixture.Plain(t, f.Path)
		updates := fixture.Pull(t, sub.Updates(f.Ctx))
		updates.Value()
		f.OnceWaiting(func() {
			if _, err := other.Exec(`DELETE FROM issue WHERE id = 1`); err != nil {
				t.Error(err)
			}
		})
		fixture.WantJSON(t, updates.Value(), `[{"title":"b"}]`)

		f.Exec(`UPDATE issue SET title = title || '1'`)
		fixture.Execute(t, other, `UPDATE issue SET title = title || '2'`)
		f.Exec(`UPDATE issue SET title = title || '3'`)
		fixture.WantJSON(t, f.Latest(sub), `[{"title":"b123"}]`)
		fixture.Execute(t, other, `DELETE FROM issue`)
		fixture.WantJSON(t, f.Latest(sub), `[]`)
	})
}

func TestSchemaChanges(t *testing.T) {
	for _, by := range []string{"freshet", "another connection"} {
		t.Run(by, func(t *testing.T) {
			f := fixture.New(t)
			db := f.SQL()
			if by != "freshet" {
				db = fixture.Plain(t, f.Path)
			}
			f.Exec(`CREATE TABLE t (a); INSERT INTO t VALUES (1)`)
			updates := fixture.Pull(t, f.SubscribeAs(freshet.Incremental, `SELECT * FROM t`).Updates(f.Ctx))
			fixture.WantJSON(t, updates.Value(), `[{"a":1}]`)
			fixture.Execute(t, db, `ALTER TABLE t ADD b DEFAULT 2`)
			fixture.WantJSON(t, updates.Value(), `[{"a":1,"b":2}]`)
			f.Exec(`UPDATE t SET a = 3`)
			fixture.WantJSON(t, updates.Value(), `[{"a":3,"b":2}]`)
			fixture.Execute(t, db, `ALTER TABLE t RENAME a TO c`)
			fixture.WantJSON(t, updates.Value(), `[{"c":3,"b":2}]`)
			fixture.Execute(t, db, `DROP TABLE t`)
			wantQueryError(t, updates.Failure(), "no such table: t (line 1, column 15)")
			fixture.Execute(t, db, `CREATE VIEW t AS SELECT title FROM issue WHERE id = 1`)
			fixture.WantJSON(t, updates.Value(), `[{"title":"a"}]`)
			f.Exec(`UPDATE issue SET title = 'z'`)
			fixture.WantJSON(t, updates.Value(), `[{"title":"z"}]`)
		})
	}
}

func TestWriteBeyondDeltaBudget(t *testing.T) {
	f := fixture.NewWith(t, freshet.Options{DeltaBudget: 4096})
	sub := f.SubscribeAs(freshet.Incremental, `SELECT id, length(title) AS n FROM issue ORDER BY id DESC LIMIT 1`)
	f.Exec(`WITH RECURSIVE n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
		INSERT INTO issue (id, title) SELECT i, printf('%100d', i) FROM n`)
	fixture.WantJSON(t, f.Latest(sub), `[{"id":1000,"n":100}]`)
	fixture.WantAnswer(t, f.SQL(), `SELECT count(*) FROM issue`, "1000")
	before := f.EngineStats()
	if before.Again[engine.Overflow] == 0 {
		t.Error("nothing overflowed")
	}

	f.Exec(`DELETE FROM issue WHERE id = 1000`)
	fixture.WantJSON(t, f.Latest(sub), `[{"id":999,"n":100}]`)
	if after := f.EngineStats(); after.Again[engine.Overflow] != before.Again[engine.Overflow] ||
		after.Hydrations != before.Hydrations {
		t.Errorf("a small write was not taken as a delta: %+v, then %+v", before, after)
	}
}

func TestEndlessQueryHarmsNothing(t *testing.T) {
	inEachMode(t, func(t *testing.T, f *fixture.Fixture, sub *freshet.Subscription) {
		start := func(ctx context.Context) <-chan error {
			done := make(chan error, 1)
			go func() {
				_, err := f.Subscribe(ctx, endless)
				done <- err
			}()
			f.AwaitCall("(*Query).Run")
			return done
		}
		ctx, cancel := context.WithCancel(f.Ctx)
		defer cancel()
		done := start(ctx)
		updates := fixture.Pull(t, sub.Updates(f.Ctx))
		updates.Value()
		f.Exec(`DELETE FROM issue WHERE id = 1`)
		fixture.WantJSON(t, updates.Value(), `[{"title":"b"}]`)
		fixture.WantJSON(t, f.Latest(f.SubscribeAs(freshet.Incremental, fixture.Titles)), `[{"title":"b"}]`)

		cancel()
		fixture.WantIs(t, <-done, context.Canceled)
		f.Exec(`DELETE FROM issue`)
		fixture.WantJSON(t, updates.Value(), `[]`)

		done = start(f.Ctx)
		fixture.Must(t, f.Close())
		fixture.WantIs(t, <-done, freshet.ErrClosed)
	})
}

func transfer(ctx context.Context, db *sql.DB, random *rand.Rand) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	amount := random.IntN(50)
	for _, change := range []int{-amount, amount} {
		if _, err := tx.Exec(`UPDATE account SET balance = balance + ? WHERE id = ?`, change, random.IntN(5)); err != nil {
			return err
		}
	}
	if random.IntN(5) == 0 {
		return nil
	}
	return tx.Commit()
}

func TestConcurrentTransfersKeepTheSum(t *testing.T) {
	f := fixture.New(t)
	f.Exec(`CREATE TABLE account (id INTEGER PRIMARY KEY, balance INTEGER);
		INSERT INTO account VALUES (0, 100), (1, 100), (2, 100), (3, 100), (4, 100)`)
	queries := map[string]freshet.Mode{
		`SELECT balance FROM account ORDER BY balance LIMIT 5`:                               freshet.Incremental,
		`SELECT sum(balance) FROM account GROUP BY id % 2`:                                   freshet.Incremental,
		`SELECT (SELECT b.balance FROM account b WHERE b.id = a.id) FROM account a`:          freshet.Incremental,
		`SELECT value FROM json_each((SELECT json_group_array(balance) FROM account)) AS it`: freshet.Incremental,
		`SELECT balance FROM account` + fixture.RerunQuery:                                   freshet.Recompute,
	}
	// audit checks every result until the subscription or the database is closed.
	audit := func(query string, closeAfter int) error {
		sub, err := f.Subscribe(f.Ctx, query)
		if err != nil {
			return err
		}
		var (
			closer  sync.WaitGroup
			version uint64
		)
		defer closer.Wait()
		for result, err := range sub.Updates(f.Ctx) {
			if err != nil {
				return err
			}
			sum := int64(0)
			for _, row := range result.All() {
				sum += row[0].(int64)
			}
			if sum != 500 || result.Version() < version {
				t.Errorf("%s: the sum is %d at version %d, after version %d", query, sum, result.Version(), version)
			}
			version = result.Version()
			if closeAfter--; closeAfter == 0 {
				closer.Go(sub.Close)
			}
		}
		return errors.New("Updates ended without an error")
	}

	var readers, writers sync.WaitGroup
	closing, beginClosing := context.WithCancel(f.Ctx)
	defer beginClosing()
	for query, mode := range queries {
		f.WantMode(mode, query)
		readers.Go(func() { fixture.WantIs(t, audit(query, -1), freshet.ErrClosed) })
		readers.Go(func() {
			for i := 0; closing.Err() == nil; i++ {
				fixture.WantIs(t, audit(query, 1+i%3), freshet.ErrClosed)
			}
		})
	}
	for seed, db := range []*sql.DB{f.SQL(), f.SQL(), f.SQL(), fixture.Plain(t, f.Path)} {
		writers.Go(func() {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			for range 100 {
				if err := transfer(f.Ctx, db, random); err != nil {
					t.Errorf("writer %d: %v", seed, err)
					return
				}
			}
		})
	}
	writers.Wait()

	// The last writer and all the readers meet Close in mid-flight.
	beginClosing()
	writers.Go(func() {
		for random := rand.New(rand.NewPCG(9, 0)); transfer(f.Ctx, f.SQL(), random) == nil; {
			runtime.Gosched()
		}
	})
	for range 2 {
		writers.Go(func() { fixture.WantIs(t, f.Close(), nil) })
	}
	writers.Wait()
	readers.Wait()
	fixture.WantAnswer(t, fixture.Plain(t, f.Path), `SELECT sum(balance) FROM account`, "500")
}
