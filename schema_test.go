package freshet_test

import (
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/op"
)

func TestAVolatileDefaultIsNotPartOfTheQuery(t *testing.T) {
	for _, volatile := range []string{"CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_TIME", "random()", "hex(randomblob(16))", "last_insert_rowid()"} {
		t.Run(volatile, func(t *testing.T) {
			f := newFixture(t)
			f.exec(`CREATE TABLE log (id INTEGER PRIMARY KEY, random DEFAULT (` + volatile + `));
				CREATE VIEW plain AS SELECT * FROM log;
				CREATE VIEW moving AS SELECT ` + volatile + ` AS v FROM log;
				CREATE VIEW within AS WITH c AS (SELECT ` + volatile + ` AS v) SELECT * FROM c;
				CREATE VIEW below AS SELECT 1 AS one FROM (SELECT * FROM within) WHERE v;
				CREATE VIEW above AS SELECT * FROM moving`)
			for _, query := range []string{
				`SELECT * FROM log`, `SELECT * FROM plain`, `SELECT random AS moving, 'random()' AS "current_date" FROM log`,
				`SELECT log.random FROM log, json_each('[1]')`,
			} {
				sub, err := f.Subscribe(f.ctx, query)
				must(t, err)
				before := f.latest(sub).Len()
				f.exec(`INSERT INTO log DEFAULT VALUES`)
				if after := f.latest(sub).Len(); after != before+1 {
					t.Errorf("%s went from %d rows to %d", query, before, after)
				}
			}
			for _, query := range []string{
				`SELECT *, ` + volatile + ` FROM log`, `SELECT * FROM moving`, `SELECT * FROM above`, `SELECT * FROM within`,
				`SELECT count(*) FROM below`, `SELECT 1 IN within`,
				`SELECT count(*) FROM moving WHERE v`, `WITH c AS (SELECT ` + volatile + `) SELECT * FROM c, log`,
				`SELECT sum(id) OVER w FROM log WINDOW w AS (ORDER BY ` + volatile + `)`,
				`SELECT count(*) FILTER (WHERE ` + volatile + `) FROM log`, `SELECT * FROM json_each(json_array(` + volatile + `))`,
			} {
				_, err := f.Subscribe(f.ctx, query)
				wantIs(t, err, freshet.ErrNotDeterministic)
			}
		})
	}
}

func TestNoTableHidesTheRowsThatSQLiteReruns(t *testing.T) {
	f := newFixture(t)
	if _, err := f.SQL().Exec(`CREATE TABLE ` + op.HostTable + ` (c0)`); err == nil || !strings.Contains(err.Error(), "reserved") {
		t.Errorf("got %v, want the name refused", err)
	}
}
