package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/freshet/freshet"
)

// The tables keep their size, but their keys never repeat, so anything that is remembered by key grows.
const (
	projects, users  = 12, 12
	issues, comments = 1000, 2000
)

var schema = fmt.Sprintf(`
	CREATE TABLE clock (tick INTEGER NOT NULL);
	CREATE TABLE member (user INTEGER, project INTEGER, PRIMARY KEY (user, project)) WITHOUT ROWID;
	CREATE TABLE issue (id INTEGER PRIMARY KEY AUTOINCREMENT, project INTEGER NOT NULL, owner INTEGER,
		points INTEGER NOT NULL, title TEXT NOT NULL);
	CREATE TABLE comment (id INTEGER PRIMARY KEY AUTOINCREMENT,
		issue INTEGER NOT NULL REFERENCES issue ON DELETE CASCADE, body TEXT NOT NULL);
	CREATE INDEX member_by_project ON member (project);
	CREATE INDEX issue_by_project ON issue (project);
	CREATE INDEX issue_by_owner ON issue (owner, points);
	CREATE INDEX comment_by_issue ON comment (issue);
	INSERT INTO clock VALUES (0);
	WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %[3]d)
	INSERT INTO issue SELECT i, i %% %[1]d, i / 7 %% %[2]d, i %% 100, 'issue ' || i FROM n;
	INSERT INTO comment (issue, body) SELECT id, title FROM issue UNION ALL SELECT id, 'again' FROM issue;
	INSERT INTO member SELECT DISTINCT owner, project FROM issue WHERE (owner + project) %% 4 = 0`, projects, users, issues)

// transaction returns random statements. The first moves the clock, so that each committed state has a tick of its own.
func transaction() []string {
	statements := []string{`UPDATE clock SET tick = tick + 1`}
	add := func(format string, args ...any) { statements = append(statements, fmt.Sprintf(format, args...)) }
	for range 1 + rand.N(3) {
		recent := fmt.Sprintf(`(SELECT max(id) - %d FROM issue)`, rand.N(1+rand.N(issues)))
		user, project := rand.N(users), rand.N(projects)
		switch n := rand.N(100); {
		case n < 20:
			add(`INSERT INTO issue (project, owner, points, title) VALUES (%d, %d, %d, 'issue %d')`, project, user, rand.N(100), rand.Int())
			add(`DELETE FROM issue WHERE id <= (SELECT max(id) - %d FROM issue)`, issues)
		case n < 55:
			add(`INSERT INTO comment (issue, body) SELECT id, printf('%%.*c', %d, 'x') FROM issue WHERE id = %s`, 1+rand.N(100), recent)
			add(`DELETE FROM comment WHERE id <= (SELECT max(id) - %d FROM comment)`, comments)
		case n < 75:
			add(`UPDATE issue SET points = %d WHERE id = %s`, rand.N(100), recent)
		case n < 88:
			add(`UPDATE issue SET project = %d, owner = nullif(%d, 0) WHERE id = %s`, project, user, recent)
		case n < 91:
			add(`DELETE FROM issue WHERE id = %s`, recent)
		case n < 93:
			add(`INSERT OR REPLACE INTO member VALUES (%d, %d)`, user, project)
		case n < 97:
			add(`DELETE FROM member WHERE user = %d AND project = %d`, user, project)
		case n < 99:
			add(`SAVEPOINT s; DELETE FROM issue WHERE project = %d AND owner = %d; ROLLBACK TO s; RELEASE s`, project, user)
		default:
			add(`UPDATE issue SET points = (points + 37) %% 100 WHERE project = %d`, project)
		}
	}
	return statements
}

// query takes a user or a project as ?1, and a number of rows as ?2. Its order is total.
type query struct {
	mode freshet.Mode
	sql  string
}

// nestedColumn is the name of every column that holds JSON.
const nestedColumn = "nested"

var queries = []query{
	{freshet.Incremental, `SELECT id, title, points FROM issue WHERE owner = ?1 ORDER BY points DESC, id DESC LIMIT ?2`},
	{freshet.Incremental, `SELECT id, title FROM issue
		WHERE project IN (SELECT project FROM member WHERE user = ?1) ORDER BY id DESC LIMIT ?2`},
	{freshet.Incremental, `SELECT id, (SELECT json_group_array(json_object('id', id, 'body', body))
			FROM (SELECT * FROM comment WHERE issue = i.id ORDER BY id DESC LIMIT 3)) AS nested
		FROM issue i WHERE project = ?1 ORDER BY id DESC LIMIT ?2`},
	{freshet.Incremental, `SELECT i.id, c.id AS comment FROM issue i LEFT JOIN comment c ON c.issue = i.id
		WHERE project = ?1 ORDER BY i.id DESC, c.id LIMIT ?2`},
	{freshet.Incremental, `SELECT * FROM (SELECT project, owner, count(*) AS n, sum(points) AS total, max(points) AS most
		FROM issue GROUP BY project, owner)
		WHERE project = ?1 ORDER BY total DESC, owner LIMIT ?2`},
	{freshet.Incremental, `SELECT id FROM issue i WHERE owner = ?1 AND NOT EXISTS (SELECT 1 FROM comment WHERE issue = i.id)
		UNION SELECT id FROM issue WHERE project = ?1 AND points > 90 ORDER BY 1 DESC LIMIT ?2`},
	{freshet.Incremental, `SELECT id, rank() OVER (PARTITION BY owner ORDER BY points) AS place
		FROM issue WHERE project = ?1 ORDER BY id DESC LIMIT ?2`},
	{freshet.Partial, `SELECT id, count(*) OVER (PARTITION BY owner ORDER BY points RANGE UNBOUNDED PRECEDING EXCLUDE GROUP) AS below
		FROM issue WHERE project = ?1 ORDER BY id DESC LIMIT ?2`},
	{freshet.Partial, `SELECT project, group_concat(printf('%02x', points), ' ' ORDER BY id) AS points
		FROM issue WHERE owner = ?1 GROUP BY project ORDER BY project LIMIT ?2`},
	{freshet.Incremental, `WITH RECURSIVE chain(id, depth) AS (SELECT max(id), 1 FROM issue WHERE project = ?1
			UNION ALL SELECT (SELECT max(id) FROM issue WHERE project = ?1 AND id < chain.id), depth + 1 FROM chain WHERE depth < ?2)
		SELECT id FROM chain ORDER BY depth`},
	{freshet.Incremental, `SELECT issue, points FROM json_each(json_array(?1, ?1 + 1)) j
		JOIN (SELECT id AS issue, owner, points FROM issue) ON owner = j.value
		WHERE points > 80 ORDER BY issue DESC LIMIT ?2`},
	// The first is rerun after a write to its own project, and the second after a write to any.
	{freshet.Recompute, `SELECT id, points FROM issue WHERE project = ?1 ORDER BY id DESC LIMIT (SELECT ?2)`},
	{freshet.Recompute, `SELECT issue.id, points FROM jsonb_each(json_array(?1, ?1 + 1)) j JOIN issue ON owner = j.value
		WHERE points > 80 ORDER BY issue.id DESC LIMIT ?2`},
}

// call is a query with its arguments.
type call struct {
	query
	args []any
}

// randomCall is often one that others make too, and sometimes has a text that has never been seen.
func randomCall() call {
	c := call{query: queries[rand.N(len(queries))]}
	if rand.N(5) == 0 {
		c.sql += fmt.Sprintf(" /* %d */", rand.Int())
	}
	return c.withOtherArgs()
}

func (c call) withOtherArgs() call {
	c.args = []any{rand.N(3), 10}
	if rand.N(2) == 0 {
		c.args = []any{rand.N(projects), 1 + rand.N(30)}
	}
	return c
}
