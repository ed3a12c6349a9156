package receipts_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/serve/receipt"
	"github.com/freshet/freshet/internal/storage/store"
)

func TestNodesMakeTheTablesOrSayHow(t *testing.T) {
	pg := pgtest.Start(t)
	query := queryOf(t, pg)
	query(`CREATE ROLE "an app" LOGIN PASSWORD 'secret'`)
	limited := fmt.Sprintf("host=127.0.0.1 port=%d dbname=postgres user='an app' password=secret", pg.Port)
	mend := func() {
		t.Helper()
		_, err := openWriter(t, limited)
		_, sql, found := strings.Cut(fmt.Sprint(err), "run this:\n")
		if !found {
			t.Fatalf("got %v", err)
		}
		query(sql)
		w, err := openWriter(t, limited)
		check(t, err)
		a := attemptOf(sending("", "new", 1, 1), changedOne)
		_, err = w.Mutate(t.Context(), store.Script{}, a, func() {})
		check(t, err)
	}
	mend()

	query("DROP SCHEMA freshet_private CASCADE")
	var nodes sync.WaitGroup
	for range 6 {
		nodes.Go(func() {
			if _, err := openWriter(t, pg.URL("postgres")); err != nil {
				t.Error(err)
			}
		})
	}
	if nodes.Wait(); strings.Contains(pg.Log(), "already exists") {
		t.Error(pg.Log())
	}
	mend() // which now takes only grants

	query("UPDATE RECEIPT_format SET format = 2")
	if _, err := openWriter(t, limited); !strings.Contains(fmt.Sprint(err), "upgrade Freshet") {
		t.Errorf("a later format gave %v", err)
	}
}

func TestAMutationMaySetUpItsOwnTransaction(t *testing.T) {
	pg := pgtest.Start(t)
	query := queryOf(t, pg)
	query(`CREATE ROLE other; CREATE TABLE seen (what text); GRANT ALL ON seen TO other;
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
			BEGIN UPDATE public.seen SET what = what || ' ' || current_user; RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER late AFTER INSERT ON seen INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()`)
	w, err := openWriter(t, pg.URL("postgres"))
	check(t, err)
	const insert = "; INSERT INTO public.seen VALUES (current_setting('transaction_isolation') || ' ' || current_user)"
	for start, want := range map[string]string{
		"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE, DEFERRABLE":                       "serializable postgres postgres",
		"SET LOCAL ROLE other; SET LOCAL transaction_isolation = 'repeatable read'":      "repeatable read other other",
		"SET SESSION AUTHORIZATION other; LOCK seen; SET LOCAL search_path = absent":     "read committed other other",
		"SELECT set_config('role', 'other', true), set_config('search_path', '', false)": "read committed other other",
		"SAVEPOINT s; DELETE FROM seen; ROLLBACK TO s":                                   "read committed postgres postgres",
	} {
		for _, verdict := range []receipt.Verdict{receipt.Due, receipt.Done} {
			a := attemptOf(sending("", start, 1, 1), changedOne)
			if _, err := w.Mutate(t.Context(), store.Script{SQL: start + insert}, a, func() {}); err != nil || a.Verdict != verdict {
				t.Errorf("%s: got the verdict %d and %v", start, a.Verdict, err)
			}
		}
		if got := query("DELETE FROM seen RETURNING what"); got != want {
			t.Errorf("%s: got %q", start, got)
		}
	}
}

func TestReceiptsMakeNoSerializableMutationsConflict(t *testing.T) {
	pg := pgtest.Start(t)
	query := queryOf(t, pg)
	query("ALTER DATABASE postgres SET default_transaction_isolation = serializable")
	w, err := openWriter(t, pg.URL("postgres"))
	check(t, err)
	users := []string{"ada", "bob", "cy"}
	for number := int64(1); number <= 2; number++ {
		var running, ended sync.WaitGroup // none commits until all have run
		running.Add(len(users))
		for _, user := range users {
			ended.Go(func() {
				ran := sync.OnceFunc(running.Done)
				defer ran()
				a := attemptOf(sending(user, "tab", number, number), changedOne)
				if _, err := w.Mutate(t.Context(), store.Script{}, a, func() { ran(); running.Wait() }); err != nil {
					t.Errorf("number %d of %s: %v", number, user, err)
				}
			})
		}
		ended.Wait()
		query("ANALYZE") // after which Postgres would scan so small a table
	}
	if strings.Contains(pg.Log(), "WARNING") {
		t.Error(pg.Log())
	}
}
