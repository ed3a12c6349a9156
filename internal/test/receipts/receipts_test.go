// Package receipts_test holds the tables of receipts in SQLite and in Postgres to the same rules.
package receipts_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/postgres/conninfo"
	"github.com/freshet/freshet/internal/postgres/mutate"
	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/receipt"
	"github.com/freshet/freshet/internal/storage/store"
)

// database is either kind. In its SQL, RECEIPT stands for the table.
type database struct {
	*testing.T
	attempt func(a *receipt.Attempt) error
	// query returns the one value of the last statement, if that has one.
	query func(sql string) string
}

func check(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func inSQLite(t *testing.T, setUp string) database {
	s, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "app.db"), store.Options{Synchronous: "OFF"})
	check(t, err)
	t.Cleanup(func() { s.Close() })
	_, err = s.Execute(t.Context(), store.Script{SQL: setUp})
	check(t, err)
	attempt := func(a *receipt.Attempt) error {
		_, err := s.Execute(t.Context(), a.InSQLite(store.Script{}, func(store.Executed) upstream.Written { return upstream.Written{} }))
		return err
	}
	return database{t, attempt, func(sql string) (text string) {
		sql = strings.ReplaceAll(sql, "RECEIPT", "freshet_receipt")
		script := store.Script{SQL: sql}
		if strings.HasPrefix(sql, "SELECT") {
			script.Before = func(session *store.Session) (bool, error) {
				v, err := session.Conn().Eval(sql, nil)
				text = v.AsText()
				return false, err
			}
		}
		_, err := s.Execute(t.Context(), script)
		check(t, err)
		return text
	}}
}

func openWriter(t *testing.T, url string) (*mutate.Writer, error) {
	address, err := conninfo.Parse(url)
	check(t, err)
	anySource := func(context.Context) (string, error) { return "", nil }
	w, err := mutate.Open(t.Context(), mutate.Options{To: address, Source: anySource, Receipts: true})
	if err == nil {
		t.Cleanup(w.Close)
	}
	return w, err
}

func queryOf(t *testing.T, pg *pgtest.Server) func(string) string {
	return func(sql string) string {
		t.Helper()
		rows, err := pg.Query("postgres", strings.ReplaceAll(sql, "RECEIPT", "freshet_private.receipt"))
		check(t, err)
		return strings.Join(rows, " ")
	}
}

func inPostgres(t *testing.T, setUp string) database {
	pg := pgtest.Start(t)
	query := queryOf(t, pg)
	query(setUp)
	w, err := openWriter(t, pg.URL("postgres"))
	check(t, err)
	return database{t, func(a *receipt.Attempt) error {
		_, err := w.Mutate(t.Context(), store.Script{}, a, func() {})
		return err
	}, query}
}

var kinds = map[string]func(t *testing.T, setUp string) database{"sqlite": inSQLite, "postgres": inPostgres}

const changedOne = `{"changes":1}`

func sending(user, client string, number, oldest int64) receipt.Mutation {
	return receipt.Mutation{Key: receipt.Key{User: user, Client: client}, Number: number, Oldest: oldest}
}

func aged(m receipt.Mutation, age time.Duration) receipt.Mutation {
	m.Resent, m.Age = true, age
	return m
}

func attemptOf(m receipt.Mutation, outcome receipt.Outcome) *receipt.Attempt {
	return &receipt.Attempt{Mutation: m, Describe: func(upstream.Written) receipt.Outcome { return outcome }}
}

// send stores an outcome if the mutation is due, and returns the one that it has.
func (d database) send(m receipt.Mutation, outcome receipt.Outcome, want receipt.Verdict) receipt.Outcome {
	d.Helper()
	a := attemptOf(m, outcome)
	if check(d, d.attempt(a)); a.Verdict != want {
		d.Errorf("%+v got the verdict %d, want %d", m, a.Verdict, want)
	}
	return a.Outcome
}

func (d database) want(sql string, want any) {
	if d.Helper(); d.query(sql) != fmt.Sprint(want) {
		d.Errorf("%s: got %s, want %v", sql, d.query(sql), want)
	}
}

// fill gives a user so many more rows, a millisecond apart from some time ago.
func (d database) fill(user string, count int, ago time.Duration) {
	client := "CAST('filler ' || i AS bytea)"
	if strings.Contains(d.Name(), "sqlite") {
		client = "'filler ' || i"
	}
	d.query(fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO RECEIPT SELECT '%s', %s, 1, 1, %d + i, '' FROM n`, count, user, client, time.Now().Add(-ago).UnixMilli()))
}

func TestRules(t *testing.T) {
	for kind, open := range kinds {
		t.Run(kind, func(t *testing.T) {
			d := open(t, "")
			for _, test := range []func(database){testAnyName, testCaps, testLifetime, testTime, testSize} {
				test(d)
				d.query("DELETE FROM RECEIPT")
			}
		})
	}
}

func testAnyName(d database) {
	for _, verdict := range []receipt.Verdict{receipt.Due, receipt.Done} {
		for _, user := range []string{"", "a", "a\x00b", "a\x00c", `'; \x --`, "水獺"} {
			d.send(sending(user, "client\x00"+user, 1, 1), changedOne, verdict)
		}
	}
}

func testCaps(d database) {
	for user, limit := range map[string]int{"ada": 1000, "": 10_000} {
		count := "SELECT count(*) FROM RECEIPT WHERE owner = '" + user + "'"
		first := sending(user, "first", 1, 1)
		d.send(first, changedOne, receipt.Due)
		d.query(fmt.Sprintf("UPDATE RECEIPT SET written = written - %d WHERE owner = '%s'", 2*time.Hour.Milliseconds(), user))
		d.fill(user, limit-2, time.Hour)
		d.send(aged(sending(user, "under the cap", 1, 1), 3*time.Hour), changedOne, receipt.Due)
		d.send(aged(first, 2*time.Hour), changedOne, receipt.Done)

		d.send(sending(user, "past the cap", 1, 1), changedOne, receipt.Due)
		d.want(count, limit)
		d.send(aged(first, 2*time.Hour), changedOne, receipt.Unknown)
		d.send(aged(sending(user, "too close", 1, 1), 59*time.Minute), changedOne, receipt.Unknown)
		d.send(aged(sending(user, "young", 1, 1), 50*time.Minute), changedOne, receipt.Due)

		// The evicted client goes on, and its new row says nothing of the old one's numbers.
		d.send(sending(user, "first", 2, 1), changedOne, receipt.Due)
		d.send(aged(first, 2*time.Hour), changedOne, receipt.Unknown)
		d.want(count, limit)
	}
}

func testLifetime(d database) {
	const day = 24 * time.Hour
	d.send(sending("ada", "known", 1, 1), changedOne, receipt.Due)
	d.fill("gone", receipt.PruneStep+3, 8*day)
	d.fill("away", 5, 6*day)
	d.send(sending("ada", "known", 2, 2), changedOne, receipt.Due)
	d.want("SELECT count(*) FROM RECEIPT WHERE owner = 'gone'", receipt.PruneStep+3)
	d.send(sending("ada", "new", 1, 1), changedOne, receipt.Due)
	d.want("SELECT count(*) FROM RECEIPT WHERE owner = 'gone'", 3)
	d.send(sending("ada", "newer", 1, 1), changedOne, receipt.Due)
	d.want("SELECT count(*) FROM RECEIPT", 8)
	d.send(aged(sending("gone", "filler 1", 1, 1), 8*day), changedOne, receipt.Unknown)
	d.want("SELECT count(*) FROM RECEIPT", 8)
}

func testTime(d database) {
	d.send(sending("ada", "busy", 1, 1), changedOne, receipt.Due)
	first := d.query("SELECT written FROM RECEIPT")
	d.query("UPDATE RECEIPT SET written = written - 1000")
	d.send(sending("ada", "busy", 2, 2), changedOne, receipt.Due)
	d.want("SELECT written + 1000 FROM RECEIPT", first)
	d.query("UPDATE RECEIPT SET written = written - 60000")
	d.send(sending("ada", "busy", 3, 3), changedOne, receipt.Due)
	d.want("SELECT count(*) FROM RECEIPT WHERE written >= "+first, 1)
}

func testSize(d database) {
	withRows := receipt.Outcome(`{"changes":1,"columns":["rows"],"rows":[{"rows":"` + strings.Repeat("x", 200_000) + `"}]}`)
	wide := receipt.Outcome(`{"changes":0,"columns":["` + strings.Repeat("x", 100_000) + `"],"rows":[]}`)
	of := func(number int64) receipt.Mutation { return sending("ada", "large", number, 1) }
	d.send(of(1), withRows, receipt.Due)
	d.send(of(2), wide, receipt.Due)
	if got := d.send(of(1), "", receipt.Done); got != `{"changes":1,"columns":["rows"],"rowsDropped":true}` {
		d.Errorf("got %.100s", got)
	}
	d.send(of(3), wide, receipt.Due)
	d.send(of(4), wide, receipt.Due)
	d.send(of(2), "", receipt.Unknown)
	if d.send(of(3), "", receipt.Done) != wide {
		d.Error("an outcome with no rows to drop has changed")
	}
	d.want(fmt.Sprint("SELECT count(*) FROM RECEIPT WHERE length(outcomes) <= ", receipt.MaxBytes), 1)
}

// The fixtures must never be rewritten: they are what releases have left in people's databases.
func TestFormat1Opens(t *testing.T) {
	for kind, open := range kinds {
		t.Run(kind, func(t *testing.T) {
			fixture, err := os.ReadFile("testdata/format1." + kind + ".sql")
			check(t, err)
			d := open(t, strings.ReplaceAll(string(fixture), "\r\n", "\n"))
			of := func(number int64) receipt.Mutation { return sending("", "a client of the fixture", number, 1) }
			d.send(of(6), changedOne, receipt.Due)
			d.send(sending("", "another", 1, 1), changedOne, receipt.Due)
			d.send(of(1), "", receipt.Unknown)
			d.send(of(3), "", receipt.Skipped)
			for number, want := range map[int64]receipt.Outcome{
				2: `{"changes":1,"columns":["id"],"rows":[{"id":1}]}`,
				4: `{"error":{"code":-32000,"message":"no such table: absent","data":{"line":1,"column":13}}}`,
				5: `{"changes":1,"columns":["big"],"rowsDropped":true}`,
				6: changedOne,
			} {
				if got := d.send(of(number), "", receipt.Done); got != want {
					t.Errorf("number %d has %s", number, got)
				}
			}

			d.query("UPDATE RECEIPT_format SET format = 2; ALTER TABLE RECEIPT RENAME outcomes TO answers")
			if err := d.attempt(&receipt.Attempt{Mutation: of(7)}); !strings.Contains(fmt.Sprint(err), "format 2") {
				t.Errorf("a later format gave %v", err)
			}
		})
	}
}

// A script that resets a database may empty or drop every table that it finds.
func TestAMutationMayRemoveTheReceipts(t *testing.T) {
	s, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "app.db"), store.Options{Synchronous: "OFF"})
	check(t, err)
	defer s.Close()
	for i, sql := range []string{
		"SELECT 1", "SELECT 2", "DELETE FROM freshet_receipt", "DROP TABLE freshet_receipt",
		"DROP TABLE freshet_receipt_format; DROP TABLE freshet_receipt",
	} {
		for _, verdict := range []receipt.Verdict{receipt.Due, receipt.Done} {
			a := attemptOf(sending("ada", "tab", int64(i+1), 1), changedOne)
			script := a.InSQLite(store.Script{SQL: sql}, func(store.Executed) upstream.Written { return upstream.Written{} })
			if _, err := s.Execute(t.Context(), script); err != nil || a.Verdict != verdict {
				t.Errorf("%s: got the verdict %d and %v", sql, a.Verdict, err)
			}
		}
	}
}
