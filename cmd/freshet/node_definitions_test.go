package main

import (
	"strings"
	"testing"
)

const trackerTables = `
	CREATE TABLE member (who numeric, project int, PRIMARY KEY (who, project));
	CREATE TABLE issue (id int PRIMARY KEY, project int NOT NULL, title text, tags text[]);
	INSERT INTO member VALUES (18446744073709551615, 1);
	INSERT INTO issue VALUES (1, 1, 'mine', '{a}'), (2, 2, 'theirs', '{}')`

const trackerQueries = `-- define: myProjects
SELECT project FROM member WHERE who = :auth_sub;
-- define: visibleIssues
SELECT * FROM issue i WHERE (SELECT count(*) FROM unnest(i.tags) t WHERE t > '') >= 0 AND project = ANY {myProjects} -- and no others
-- define: mayEdit
EXISTS (SELECT FROM public.member m WHERE m.project = issue.project AND who = :auth_sub AND pg_backend_pid() > 0);
-- define: isAdmin
:auth_admin::bool AND '{"a": 1}'::jsonb ? 'a';

-- name: list
SELECT DISTINCT ON (id) {isAdmin}, visibleIssues.id, extract(year FROM date '2020-01-01') AS year
FROM {visibleIssues} WHERE tags && '{a}' AND title != $$ {x} $$ LIMIT :limit;
-- name: rename
UPDATE issue SET title = :from WHERE {mayEdit} RETURNING title, {isAdmin};
-- name: clear
DELETE FROM issue USING {visibleIssues} WHERE issue.id = visibleIssues.id;
`

func TestDefinitionsOnANode(t *testing.T) {
	n := newTestNode(t, trackerTables)
	serve := func(old, changed string) error {
		n.setQueries(strings.Replace(trackerQueries, old, changed, 1))
		return n.serve("--write-to", n.pg.URL("postgres"))
	}
	n.has(serve("SELECT project", "SELECT projct"), `line 2: in {myProjects}, which list uses: column "projct" does not exist`)
	n.has(serve("SELECT project", "SELECT id"), `line 2: in {myProjects}, which list uses: column "id" does not exist (a SELECT`)
	n.has(serve("m.project =", "id ="), `line 6: in {mayEdit}, which rename uses: column "id" does not exist (to read the row`)
	n.has(serve("{myProjects} --", "(SELECT id FROM member) --"), `line 4: in {visibleIssues}, which list uses: column "id" does not exist`)
	n.has(serve("pg_backend_pid() > 0", "m.who IN (SELECT who FROM issue)"), `in {mayEdit}, which rename uses: column "who" does not`)
	n.has(serve("RETURNING title", "RETURNING titel"), `line 14: in rename: column "titel" does not exist`)
	n.has(serve(":auth_sub;", ":auth_sub FOR UPDATE;"), "line 2: in {myProjects}, which list uses: a definition can only read")
	n.has(serve(":auth_sub;", "$1;"), "line 2: in {myProjects}, which list uses: the parameters of a definition need names")
	n.has(serve("DELETE", "WITH member AS (SELECT 1) DELETE"), "line 16: in clear: WITH member would take the place")
	n.has(serve("issue SET", "member issue SET"), "line 14: in rename: {mayEdit} reads issue.project, and here issue is not")
	check(t, serve("", ""))

	const list = `{"name":"list","params":{"limit":5}}`
	n.has(n.call("query", list), `"rows":[{"isAdmin":true,"id":1,"year":`)
	n.has(n.call("exec", `{"name":"rename","params":{"from":"new"}}`), `"changes":1`, `[{"title":"new","isAdmin":true}]`)
	n.has(n.call("exec", `{"name":"clear"}`), `"changes":1`)

	n.sql("ALTER TABLE member RENAME project TO project_id")
	n.await("the names were withdrawn", func() bool { return strings.Contains(n.logged(), "has broken a name") })
	n.has(n.call("query", list), "403 ", "broken a definition")
	n.has(n.call("exec", `{"name":"clear"}`), "403 ", "broken a definition")
}
