package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/plan"
)

// tracker makes an issue tracker of any size. The rows with low ids, which are
// the newest, are the same at every size, and no project or author grows with it.
func tracker(issues int) string {
	return fmt.Sprintf(`
		CREATE TABLE n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT i FROM n;
		CREATE TABLE project (id INTEGER PRIMARY KEY, name TEXT);
		CREATE TABLE user (id INTEGER PRIMARY KEY, name TEXT);
		CREATE TABLE issue (id INTEGER PRIMARY KEY, project INTEGER, author INTEGER, open INTEGER,
			created INTEGER, due INTEGER, score INTEGER, title TEXT);
		CREATE TABLE comment (id INTEGER PRIMARY KEY, issue INTEGER, author INTEGER, body TEXT);
		CREATE TABLE label (issue INTEGER NOT NULL, name TEXT, PRIMARY KEY (issue, name)) WITHOUT ROWID;
		INSERT INTO project SELECT i, 'p' || i FROM n WHERE i * 50 <= (SELECT count(*) FROM n);
		INSERT INTO user SELECT i, 'u' || i FROM n WHERE i * 10 <= (SELECT count(*) FROM n);
		INSERT INTO issue SELECT i, (i + 49) / 50, (i + 9) / 10, i %% 4 > 0, -i, iif(i > 3, i / 2, NULL), 100000 / i, 't' || i FROM n;
		INSERT INTO comment SELECT i, (i + 4) / 5, (i + 9) / 10, 'c' || i FROM n;
		INSERT INTO label SELECT i, 'common' FROM n WHERE i %% 3 = 0 UNION ALL SELECT i, 'rare' FROM n WHERE i IN (5, 400, 900);
		CREATE INDEX issue_created ON issue (created);
		CREATE INDEX issue_open ON issue (open, created);
		CREATE INDEX issue_project ON issue (project, created);
		CREATE INDEX issue_author ON issue (author);
		CREATE INDEX issue_due ON issue (due);
		CREATE INDEX issue_score ON issue (score);
		CREATE INDEX comment_issue ON comment (issue);
		CREATE INDEX comment_author ON comment (author);
		CREATE INDEX label_name ON label (name, issue);`, issues)
}

// writes is one sequence for every shape. It drains windows, so that they refill, and it touches every table.
var writes = []string{
	"DELETE FROM issue WHERE id = 1",
	"DELETE FROM issue WHERE id IN (2, 3, 5, 6)",
	"DELETE FROM comment WHERE id = 35",
	"DELETE FROM comment WHERE issue = 9",
	"DELETE FROM label WHERE issue IN (9, 400)",
	"UPDATE issue SET title = 'edited' WHERE id = 7",
	"UPDATE issue SET title = 'far away' WHERE id = 700",
	"UPDATE issue SET created = -800, due = 400, score = 120, open = 0 WHERE id = 10",
	"UPDATE issue SET created = 5, due = NULL, score = 30000, project = 1, author = 1 WHERE id = 151",
	"UPDATE user SET name = 'renamed' WHERE id = 4",
	"UPDATE project SET name = 'renamed' WHERE id = 2",
	"DELETE FROM user WHERE id = 1",
	"INSERT INTO comment VALUES (-1, 7, 2, 'new'), (-2, 9, 3, 'first again')",
	"UPDATE comment SET issue = 11, body = 'moved' WHERE id = 34",
	"INSERT INTO label VALUES (7, 'rare')",
	"INSERT INTO issue VALUES (0, 2, 2, 1, 9, 1, 999999, 'new'); INSERT INTO comment VALUES (0, 0, 2, 'with it')",
	"DELETE FROM issue WHERE id = 0",
	"DELETE FROM issue WHERE id BETWEEN 7 AND 12",
	"DELETE FROM issue WHERE id <= 20",
	"DELETE FROM issue WHERE id = 151",
}

const undoWrites = `
	DELETE FROM issue WHERE id <= 1000; INSERT INTO issue SELECT * FROM saved_issue;
	DELETE FROM comment WHERE id <= 1000; INSERT INTO comment SELECT * FROM saved_comment;
	DELETE FROM label WHERE issue <= 1000; INSERT INTO label SELECT * FROM saved_label;
	REPLACE INTO user VALUES (1, 'u1'), (4, 'u4'); REPLACE INTO project VALUES (2, 'p2')`

const saveRows = `
	CREATE TABLE saved_issue AS SELECT * FROM issue WHERE id <= 1000;
	CREATE TABLE saved_comment AS SELECT * FROM comment WHERE id <= 1000;
	CREATE TABLE saved_label AS SELECT * FROM label WHERE issue <= 1000`

var shapes = []struct {
	name   string
	mode   plan.Mode
	sql    string
	params value.Row
}{
	{name: "where and projection", sql: "SELECT id, upper(title), score * 2 FROM issue WHERE open AND title LIKE 't1%' ORDER BY id"},
	{name: "limit", sql: "SELECT * FROM issue WHERE open = 1 ORDER BY created DESC LIMIT 10"},
	{name: "limit among NULLs and ties", sql: "SELECT id, due FROM issue ORDER BY due, id LIMIT 2"},
	{name: "NULLS LAST", sql: "SELECT id, due FROM issue ORDER BY due NULLS LAST, id LIMIT 5"},
	{name: "offset", sql: "SELECT id, title FROM issue ORDER BY created DESC LIMIT 5 OFFSET 6"},
	{name: "order by an expression", sql: "SELECT id FROM issue ORDER BY score * 2 - id DESC, id LIMIT 10"},
	{name: "parameters", sql: "SELECT id FROM issue WHERE project = ? ORDER BY created DESC LIMIT ?",
		params: value.Row{value.NewInt(1), value.NewInt(8)}},
	{name: "a list with an index of its own", sql: "SELECT id FROM issue WHERE open IN (0, 1) ORDER BY id LIMIT 10"},
	{name: "a range with an index of its own",
		sql: "SELECT id FROM issue WHERE open BETWEEN 1 AND 2 ORDER BY score DESC, id DESC LIMIT 10"},
	{name: "a list that few rows are in", sql: "SELECT id FROM issue WHERE author = 1 OR author = 2 ORDER BY created DESC LIMIT 18"},
	{name: "count", sql: "SELECT count(*) FROM issue WHERE open = 1"},
	{name: "nested", sql: `SELECT id, (SELECT count(*) FROM comment WHERE issue = i.id) AS n,
		(SELECT json_group_array(json_object('body', body, 'by', json((SELECT json_object('name', name) FROM user WHERE id = c.author))))
		 FROM (SELECT * FROM comment WHERE issue = i.id ORDER BY id DESC LIMIT 3) c) AS latest
		FROM issue i ORDER BY created DESC LIMIT 10`},
	{name: "nested three deep with no outer limit", sql: `SELECT name, (SELECT json_group_array(json_object('title', title, 'comments',
		json((SELECT json_group_array(body) FROM (SELECT body FROM comment WHERE issue = i.id ORDER BY id LIMIT 2)))))
		FROM (SELECT * FROM issue WHERE project = p.id ORDER BY created DESC LIMIT 3) i) FROM project p ORDER BY id`},
	{name: "keyset page", sql: "SELECT id FROM issue WHERE (due, id) > (?, ?) ORDER BY due, id LIMIT 4",
		params: value.Row{value.NewInt(2), value.NewInt(4)}},
	{name: "keyset page spelled with OR",
		sql:    "SELECT id FROM issue WHERE score < ? OR (score = ? AND id < ?) ORDER BY score DESC, id DESC LIMIT 4",
		params: value.Row{value.NewInt(33333), value.NewInt(33333), value.NewInt(9)}},

	{name: "top of a join", sql: "SELECT i.id, u.name FROM user u JOIN issue i ON u.id = i.author ORDER BY i.created DESC LIMIT 10"},
	{name: "top of a one-to-many join",
		sql: "SELECT i.id, c.body FROM issue i JOIN comment c ON c.issue = i.id ORDER BY i.id, c.id LIMIT 12"},
	{name: "left join", sql: "SELECT i.id, c.body FROM issue i LEFT JOIN comment c ON c.issue = i.id ORDER BY i.id, c.id"},
	{name: "full join", sql: "SELECT count(*), count(u.id), count(c.id) FROM user u FULL JOIN comment c ON c.author = u.id"},
	{name: "self join on a computed key", sql: "SELECT a.id, b.title FROM issue a JOIN issue b ON b.id = a.id + 1 ORDER BY a.id LIMIT 10"},
	{name: "join on a range", sql: "SELECT u.id, i.id FROM user u " +
		"JOIN issue i ON i.id BETWEEN u.id * 10 AND u.id * 10 + 1 WHERE u.id IN (1, 2, 15) AND u.name <> '' ORDER BY 1, 2"},
	{name: "join on IS", sql: "SELECT a.id, b.id FROM issue a JOIN issue b ON a.due IS b.due AND a.id < b.id ORDER BY 1, 2 LIMIT 10"},
	{name: "join on either key",
		sql: "SELECT i.id, u.name FROM issue i JOIN user u ON u.id IN (i.author, i.project) WHERE i.id < 30 ORDER BY 1, u.id"},
	{name: "top of a join with few matches", sql: `SELECT i.id, u.name FROM issue i JOIN user u ON u.id = i.author
		WHERE u.id IN (1, 2) ORDER BY i.created DESC LIMIT 18`},
	{name: "page after a row", sql: "SELECT id FROM issue WHERE created >= (SELECT created FROM issue WHERE id = 30) " +
		"ORDER BY created DESC LIMIT 28"},
	{name: "grouped join", sql: "SELECT p.id, p.name, count(*), sum(i.score) FROM project p " +
		"JOIN issue i ON i.project = p.id GROUP BY p.id ORDER BY p.id"},
	{name: "leaderboard", sql: `SELECT u.name, s.points FROM (SELECT author, sum(score) AS points FROM issue GROUP BY author) s
		JOIN user u ON u.id = s.author ORDER BY s.points DESC, s.author LIMIT 5`},
	{name: "OR with EXISTS under a limit", sql: `SELECT id FROM issue i WHERE author = 70
		OR EXISTS (SELECT 1 FROM label WHERE issue = i.id AND name = 'common') ORDER BY created DESC LIMIT 5`},
	{name: "OR with a rare EXISTS, which only flipping can refill", sql: `SELECT id FROM issue i WHERE author = 1
		OR EXISTS (SELECT 1 FROM label WHERE issue = i.id AND name = 'rare') ORDER BY created DESC LIMIT 11`},
	{name: "NOT IN", sql: "SELECT id FROM issue WHERE id NOT IN (SELECT issue FROM label) ORDER BY id LIMIT 10"},
	{name: "EXCEPT", sql: "SELECT id FROM issue EXCEPT SELECT issue FROM label ORDER BY 1"},
	{name: "DISTINCT", sql: "SELECT DISTINCT due FROM issue ORDER BY 1 LIMIT 6"},
	{name: "max", sql: "SELECT max(score) FROM issue"},
	{name: "max of each group", sql: "SELECT project, max(score), min(title) FROM issue GROUP BY project ORDER BY project"},
	{name: "compared with a scalar", sql: "SELECT id FROM issue WHERE score > (SELECT max(score) FROM issue) / 20 ORDER BY id"},
	{name: "partitioned window", sql: "SELECT id, rank() OVER (PARTITION BY project ORDER BY score DESC) FROM issue ORDER BY id"},
	{name: "two partitions", sql: `SELECT id, rank() OVER (PARTITION BY project ORDER BY score DESC),
		sum(score) OVER (PARTITION BY author) FROM issue ORDER BY id`},
	{name: "rerun window", mode: plan.Partial,
		sql: "SELECT id, count(*) OVER (PARTITION BY project ORDER BY score DESC, id" + rerunFrame + ") FROM issue ORDER BY id"},
	{name: "two rerun partitions", mode: plan.Partial,
		sql: "SELECT id, count(*) OVER (PARTITION BY project ORDER BY score DESC, id" + rerunFrame + "), " +
			"sum(score) OVER (PARTITION BY author ORDER BY id" + rerunFrame + ") FROM issue ORDER BY id"},
	{name: "other aggregate", mode: plan.Partial,
		sql: "SELECT issue, group_concat(body ORDER BY id) FROM comment GROUP BY issue ORDER BY issue"},
	{name: "other function", mode: plan.Partial, sql: "SELECT printf('%05x', score) FROM issue ORDER BY created DESC LIMIT 10"},
}

func TestWorkPerWriteIgnoresTableSize(t *testing.T) {
	large(t)
	eachStore(t, func(t *testing.T, kind string) {
		t.Parallel()
		small := newHarness(t, kind, Options{}, tracker(1000)+saveRows)
		big := newHarness(t, kind, Options{}, tracker(10_000)+saveRows)
		for _, shape := range shapes {
			t.Run(shape.name, func(t *testing.T) {
				a := small.in(t).watch(shape.mode, shape.sql, shape.params...)
				b := big.in(t).watch(shape.mode, shape.sql, shape.params...)
				defer func() {
					for _, w := range []*watched{a, b} {
						w.close()
						w.exec(undoWrites)
					}
				}()
				var total source.Work
				changes := 0
				for _, script := range writes {
					few, changed := a.write(script)
					if many, _ := b.write(script); many != few {
						t.Errorf("%s\non the small table: %+v\non the large table: %+v", script, few, many)
					}
					total.Add(few)
					if changed {
						changes++
					}
					a.verify()
				}
				if changes < 3 {
					t.Errorf("only %d writes changed the result", changes)
				}
				hasSpares := strings.HasSuffix(t.Name(), "by_an_expression")
				if strings.Contains(shape.sql, "LIMIT") && !hasSpares && total.RowsRead == 0 {
					t.Error("no write caused a refill")
				}
			})
		}
	})
}

func TestWorkIsLinearInTheBatch(t *testing.T) {
	large(t)
	for name, sql := range map[string]string{
		"each change drains a window": `SELECT id, (SELECT json_group_array(id)
			FROM (SELECT id FROM comment WHERE issue = i.id ORDER BY id LIMIT 2))
			FROM issue i ORDER BY id`,
		"a self join, which fetches through the overlay": "SELECT a.id, b.id FROM comment a " +
			"JOIN comment b ON a.issue = b.issue ORDER BY a.id, b.id",
	} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, kind string) {
				work := func(n int) int64 {
					w := newHarness(t, kind, Options{}, tracker(15_500)).watch(plan.Incremental, sql)
					work, _ := w.write(fmt.Sprintf("DELETE FROM comment WHERE id %% 5 = 1 AND issue <= %d", n))
					w.verify()
					if work.RowsRead < int64(n) {
						t.Errorf("%d changes read only %d rows", n, work.RowsRead)
					}
					return work.RowsRead + work.VMSteps + work.Changes
				}
				if few, many := work(300), work(3000); many > 10*few {
					t.Errorf("300 changes cost %d, and 3,000 cost %d", few, many)
				}
			})
		})
	}
}

func TestAPageReadsNoMoreOfALargerTable(t *testing.T) {
	large(t)
	small, big := newHarness(t, "file", Options{}, tracker(1000)), newHarness(t, "file", Options{}, tracker(10_000))
	for _, sql := range []string{
		"SELECT id FROM issue WHERE created <= (SELECT created FROM issue WHERE id = 900) ORDER BY created DESC LIMIT 10",
		"SELECT id, title FROM issue UNION ALL SELECT id, body FROM comment ORDER BY 1, 2 LIMIT 10 OFFSET 3",
		"SELECT i.id, count(c.id) FROM issue i LEFT JOIN comment c ON c.issue = i.id GROUP BY i.id ORDER BY i.created DESC LIMIT 20",
		"SELECT i.id, c.body FROM issue i LEFT JOIN comment c ON c.id = (SELECT max(id) FROM comment " +
			"WHERE issue = i.id) ORDER BY i.id LIMIT 10",
		"SELECT id FROM comment WHERE issue IN (SELECT id FROM issue WHERE author IN (1, 2)) ORDER BY id",
		"SELECT id FROM comment WHERE issue IN (SELECT id FROM issue WHERE author IN (SELECT author FROM comment " +
			"WHERE issue = 3)) ORDER BY id",
		"SELECT u.id, i.id FROM user u JOIN issue i ON i.author = u.id AND i.due = 3 OR i.due = u.id AND i.author = 3 ORDER BY 1, 2",
	} {
		var rows [2]int64
		for i, h := range []harness{small, big} {
			before := h.Stats().RowsRead
			w := h.watch(plan.Incremental, sql)
			rows[i] = h.Stats().RowsRead - before
			w.verify()
			w.close()
		}
		if rows[0] != rows[1] {
			t.Errorf("%s\nread %d rows of a small table, and %d of a large one", sql, rows[0], rows[1])
		}
	}
}
