package queries_test

import (
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/test/fixture"
)

func TestAVolatileDefaultIsNotPartOfTheQuery(t *testing.T) {
	for _, volatile := range []string{
		"CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_TIME", "random()", "hex(randomblob(16))", "last_insert_rowid()",
	} {
		t.Run(volatile, func(t *testing.T) {
			f := fixture.New(t)
			f.Exec(`CREATE TABLE log (id INTEGER PRIMARY KEY, random DEFAULT (` + volatile + `));
				CREATE VIEW plain AS SELECT * FROM log;
				CREATE VIEW moving AS SELECT ` + volatile + ` AS v FROM log;
				CREATE VIEW within AS WITH c AS (SELECT ` + volatile + ` AS v) SELECT * FROM c;
				CREATE VIEW below AS SELECT 1 AS one FROM (SELECT * FROM within) WHERE v;
				CREATE VIEW above AS SELECT * FROM moving`)
			for _, query := range []string{
				`SELECT * FROM log`, `SELECT * FROM plain`, `SELECT random AS moving, 'random()' AS "current_date" FROM log`,
				`SELECT log.random FROM log` + fixture.RerunQuery,
			} {
				sub, err := f.Subscribe(f.Ctx, query)
				fixture.Must(t, err)
				before := f.Latest(sub).Len()
				f.Exec(`INSERT INTO log DEFAULT VALUES`)
				if after := f.Latest(sub).Len(); after != before+1 {
					t.Errorf("%s went from %d rows to %d", query, before, after)
				}
			}
			for _, query := range []string{
				`SELECT *, ` + volatile + ` FROM log`, `SELECT * FROM moving`, `SELECT * FROM above`, `SELECT * FROM within`,
				`SELECT count(*) FROM below`, `SELECT 1 IN within`,
				`SELECT count(*) FROM moving WHERE v`, `WITH c AS (SELECT ` + volatile + `) SELECT * FROM c, log`,
				`SELECT sum(id) OVER w FROM log WINDOW w AS (ORDER BY ` + volatile + `)`,
				`SELECT count(*) FILTER (WHERE ` + volatile + `) FROM log`,
				`SELECT * FROM json_each(json_array(` + volatile + `))`,
			} {
				_, err := f.Subscribe(f.Ctx, query)
				fixture.WantIs(t, err, freshet.ErrNotDeterministic)
			}
		})
	}
}

func TestNoTableHidesTheRowsThatSQLiteReruns(t *testing.T) {
	f := fixture.New(t)
	_, err := f.SQL().Exec(`CREATE TABLE ` + expr.HostTable + ` (c0)`)
	if err == nil || !strings.Contains(err.Error(), "reserved") {
		t.Errorf("got %v, want the name refused", err)
	}
}

func TestIndexedExpressionsAreSought(t *testing.T) {
	f := fixture.New(t)
	f.Exec(`CREATE TABLE account (id INTEGER PRIMARY KEY, team INTEGER, email TEXT, data TEXT, plan TEXT AS (data ->> 'plan'));
		CREATE INDEX by_email ON account (lower(email) DESC);
		CREATE INDEX by_length ON account (team, CAST(data ->> 'plan' AS INTEGER) /* a comment */);
		CREATE INDEX by_folded ON account (trim(email) COLLATE NOCASE);
		CREATE INDEX by_plan ON account (plan);` + fixture.Counting + `
		INSERT INTO account SELECT x, 1, 'E' || x, json_object('plan', x) FROM c LIMIT 5000`)
	for _, c := range []struct {
		where string
		arg   any
	}{
		{`lower(email) = ?`, "e7"}, {`? = lower(email) OR lower(email) = 'e9'`, "e7"}, {`? < lower(email)`, "e997"},
		{`trim(email) = ? COLLATE NOCASE`, "e7"}, {`team = 1 AND CAST(data ->> 'plan' AS INTEGER) = ?`, "7"},
		{`lower(email) = ? COLLATE BINARY`, "e7"}, {`plan = ?`, 7}, {`plan BETWEEN '70' AND ?`, 701},
	} {
		query := `SELECT id FROM account WHERE ` + c.where + ` ORDER BY id`
		var sub *freshet.Subscription
		if work := f.Spent(func() { sub = f.Join(f, query, c.arg) }).Work; work.VMSteps > 1000 || f.Latest(sub).Len() == 0 {
			t.Errorf("%s: %d rows took %+v", c.where, f.Latest(sub).Len(), work)
		}
		f.WithNoBuild(func() {
			for _, write := range []string{
				`INSERT INTO account SELECT -id, team, email, data FROM account WHERE id IN (7, 70, 998)`,
				`DELETE FROM account WHERE id < 0`,
			} {
				f.Exec(write)
				f.WantExact(f.Latest(sub), query, c.arg)
			}
		})
		sub.Close()
	}
	// These differ from the indexed expression in affinity or in collation.
	for _, where := range []string{
		`team = 1 AND +CAST(data ->> 'plan' AS INTEGER) < '7'`, `lower(email) = 'E7' COLLATE NOCASE`, `trim(email) < 'e'`,
	} {
		query := `SELECT id FROM account WHERE ` + where + ` ORDER BY id LIMIT 9`
		result := f.Latest(f.Join(f, query))
		if f.WantExact(result, query); result.Len() == 0 {
			t.Errorf("%s has no rows", where)
		}
	}
}

const quotesAdvice = "single-quotes"

func TestAQuotedNameThatIsNoColumnIsAnError(t *testing.T) {
	f := fixture.New(t)
	f.Exec(`CREATE TABLE post (body, "isPrivate"); INSERT INTO post VALUES ('hello', 0), ('secret', 1);
		CREATE VIEW shown AS SELECT body FROM post WHERE NOT "isPrivat"`)
	for query, place := range map[string]string{
		`SELECT body FROM post WHERE NOT "isPrivat"`:                      "column 33",
		`SELECT body FROM post WHERE NOT "isPrivat"` + fixture.RerunQuery: "column 33",
		`SELECT 1 WHERE EXISTS (SELECT 1 FROM post WHERE body = "it")`:    "column 56",
		`SELECT * FROM shown`: "in a view or a trigger",
	} {
		_, err := f.Subscribe(f.Ctx, query)
		fixture.WantMessage(t, err, quotesAdvice, place)
		_, err = f.Read(f.Ctx, query)
		fixture.WantMessage(t, err, quotesAdvice, place)
	}
	fixture.WantAnswer(t, f.SQL(), `SELECT count(*) FROM shown`, "2")
}

func TestARenamedColumnDoesNotBecomeAString(t *testing.T) {
	for mode, end := range map[freshet.Mode]string{freshet.Incremental: "", freshet.Recompute: fixture.RerunQuery} {
		f := fixture.New(t)
		f.Exec(`CREATE TABLE post (body, "isPrivate"); INSERT INTO post VALUES ('hello', 0), ('secret', 1)`)
		sub := f.SubscribeAs(mode, `SELECT body FROM post WHERE NOT "isPrivate"`+end)
		f.Exec(`ALTER TABLE post RENAME "isPrivate" TO private`)
		_, err := sub.Latest(f.Ctx)
		fixture.WantMessage(t, err, quotesAdvice)
		f.Exec(`ALTER TABLE post RENAME private TO "isPrivate"`)
		fixture.WantJSON(t, f.Latest(sub), `[{"body":"hello"}]`)
	}
}

func TestStoredTablesKeepTheirDoubleQuotedStrings(t *testing.T) {
	f := fixture.New(t)
	f.Exec(`CREATE TABLE old (a TEXT CHECK (a <> "bad"), state DEFAULT "open", shout AS ("upper"("a") || "it's"));
		CREATE INDEX old_suffix ON old ("a" || "!"); CREATE INDEX old_open ON old (a) WHERE old."state" = "open";
		INSERT INTO old (a) VALUES ('x'), ('y')`)
	sub := f.SubscribeAs(freshet.Incremental, `SELECT shout FROM old WHERE a || '!' = 'x!' AND state = 'open'`)
	f.Exec(`INSERT INTO old (a) VALUES ('x')`)
	fixture.WantJSON(t, f.Latest(sub), `[{"shout":"Xit's"},{"shout":"Xit's"}]`)
	if stats := sub.Stats(); stats.Work.RowsRead != 1 {
		t.Errorf("the index was not used: %+v", stats)
	}
}
