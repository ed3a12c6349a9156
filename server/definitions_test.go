package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet/freshet/server"
)

const definedQueries = `
-- name: visible
SELECT title FROM {visibleIssues} ORDER BY visibleIssues.id;
-- name: rename
UPDATE issue SET title = :title WHERE {isAdmin} OR project IN {myProjects};
-- name: total public
SELECT count(*) AS n FROM issue;
-- define: isAdmin
:auth_role = 'admin';
-- define: visibleIssues
SELECT * FROM issue WHERE project IN {myProjects};
-- define: myProjects
SELECT project FROM member WHERE user = :auth_sub;
`

func TestARuleInOnePlaceGuardsEveryName(t *testing.T) {
	t.Parallel()
	s := newDatabase(t)
	s.serve(server.Options{QueriesFile: s.writeFile("queries.sql", definedQueries), JWTSecret: []byte(secret)})
	otter := bearer(tokenOf("otter"))
	c := s.dial(otter)
	rows := c.subscribe(name("visible", nil))
	rows.want(`[{"title":"of one"}]`)
	c.refused("query", name("myProjects", nil), -32004, "unknown name")
	s.post("/v1/query", `{"name":"visible","params":{"auth_sub":"heron"}}`, otter).want(403, "cannot be set")
	admin := bearer(sign(object{"sub": "root", "role": "admin"}))
	s.post("/v1/exec", `{"name":"rename","params":{"title":"all"}}`, admin).want(200, `"changes":2`)
	s.post("/v1/exec", `{"name":"rename","params":{"title":"mine"}}`, otter).want(200, `"changes":1`)
	c.settle()
	rows.want(`[{"title":"mine"}]`)

	s.writeFile("queries.sql", strings.Replace(definedQueries, "user = :auth_sub", "user != :auth_sub", 1))
	for seen := len(rows.patches); len(rows.patches) == seen; { // unasked
		c.next()
	}
	rows.want(`[{"title":"all"}]`)

	s.writeFile("queries.sql", strings.TrimSuffix(definedQueries, " WHERE user = :auth_sub;\n"))
	s.await("the file was refused", func() bool { return strings.Contains(s.log.String(), "cut short in {myProjects}") })
	s.post("/v1/query", `{"name":"visible"}`, otter).want(200, `[{"title":"all"}]`)
}

// Once member has no column "project", the rule as it is written out compares issue.project with itself.
func TestAMigrationDoesNotOpenARule(t *testing.T) {
	t.Parallel()
	inOnePiece := strings.NewReplacer(
		"issue WHERE project IN {myProjects}", "issue WHERE project IN (SELECT project FROM member WHERE user = :auth_sub)",
		"OR project IN {myProjects}", "OR id IN (SELECT id FROM {visibleIssues})").Replace(definedQueries)
	for _, c := range [][3]string{
		{definedQueries, definedQueries, "line 13: in {myProjects}"},
		{definedQueries, "not SQL", "line 13: in {myProjects}"},
		{inOnePiece, inOnePiece, "line 11: in {visibleIssues}"},
	} {
		atFirst, fileAtTheTime, fault := c[0], c[1], c[2]
		s := newDatabase(t)
		s.serve(server.Options{QueriesFile: s.writeFile("queries.sql", atFirst), JWTSecret: []byte(secret)})
		otter := bearer(tokenOf("otter"))
		c := s.dial(otter)
		rows := c.subscribe(name("visible", nil))
		s.writeFile("queries.sql", fileAtTheTime)
		s.write("ALTER TABLE member RENAME project TO project_id")
		s.await("the fault was logged", func() bool { return strings.Contains(s.log.String(), fault) })
		c.settle()
		rows.wantFailure(-32003, "broken a definition")
		s.post("/v1/exec", `{"name":"rename","params":{"title":""}}`, otter).want(403, "broken a definition")
		s.post("/v1/query", `{"name":"total"}`).want(200, `"n":2`)

		s.write("ALTER TABLE member RENAME project_id TO project")
		s.await("the names came back", func() bool { return strings.Contains(s.log.String(), "fit the schema again") })
		c.settle()
		rows.want(`[{"title":"of one"}]`)
	}
}

// The second of each pair is what one would write without definitions.
func TestDefinitionsCostNothing(t *testing.T) {
	const page = " ORDER BY id DESC LIMIT 20"
	for _, pair := range [][2]string{
		{"SELECT id, body FROM {myPosts}" + page, "SELECT id, body FROM post WHERE room IN " + seated + page},
		{"SELECT id FROM post WHERE room IN {myRooms}" + page, "SELECT id FROM post WHERE room IN " + seated + page},
		{
			"SELECT id, body FROM {myPosts} WHERE room = :room" + page,
			"SELECT id, body FROM post WHERE room = :room AND room IN " + seated + page,
		},
		{
			"SELECT id FROM {myPosts} WHERE room = :room AND id < 900" + page,
			"SELECT id FROM post WHERE room = :room AND id < 900 AND room IN " + seated + page,
		},
		{"SELECT body FROM {myPosts} WHERE id = 7", "SELECT body FROM post WHERE id = 7 AND room IN " + seated},
		{
			"SELECT room, count(*) AS n FROM {myPosts} GROUP BY room",
			"SELECT room, count(*) AS n FROM post WHERE room IN " + seated + " GROUP BY room",
		},
		{
			"SELECT p.id, r.slug FROM {myPosts} p JOIN room r ON r.id = p.room ORDER BY p.id DESC LIMIT 20",
			"SELECT p.id, r.slug FROM post p JOIN room r ON r.id = p.room WHERE p.room IN " + seated + " ORDER BY p.id DESC LIMIT 20",
		},
		{
			"SELECT p.id FROM {myRooms} m JOIN post p ON p.room = m.room WHERE p.room = :room ORDER BY p.id DESC LIMIT 20",
			"SELECT p.id FROM seat s JOIN post p ON p.room = s.room WHERE p.room = :room AND user = :auth_sub ORDER BY p.id DESC LIMIT 20",
		},
	} {
		if defined, byHand := costOf(t, pair[0]), costOf(t, pair[1]); defined != byHand {
			t.Errorf("%s\ncosts  %+v,\nand by hand %+v", pair[0], defined, byHand)
		}
	}
}

type cost struct {
	offers, rowsRead, patches, builds int64
	views                             int
}

// costOf returns what it takes to serve five users through a post, a removal and an invitation.
func costOf(t *testing.T, query string) cost {
	s := newRoomSite(t, query)
	s.write(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
		INSERT INTO post (room, body) SELECT 1 + i % 2, 'old' FROM n`)
	var clients []*client
	for i := range 5 {
		s.write(`INSERT INTO seat (room, user) VALUES (1, ?)`, fmt.Sprint("user", i))
		clients = append(clients, s.dial(bearer(tokenOf(fmt.Sprint("user", i)))))
		clients[i].subscribe(postsOf(query, 1, nil))
	}
	for _, write := range []string{
		`INSERT INTO post (room, body) VALUES (1, 'new')`,
		`DELETE FROM post WHERE id IN (898, 2000)`,
		`DELETE FROM seat WHERE user = 'user3'`,
		`INSERT INTO seat (room, user) VALUES (2, 'user1')`,
	} {
		s.write(write)
		for _, c := range clients {
			c.settle()
		}
	}
	stats := s.db.Stats()
	return cost{stats.Work.Offers, stats.Work.RowsRead, stats.Patches, stats.Builds, stats.Views}
}
