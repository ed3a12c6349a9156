package dialect_test

import (
	"fmt"
	"testing"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

func TestMembersBehindAPermissionCheckShareAView(t *testing.T) {
	server := pgtest.Start(t)
	_, err := server.Query("postgres", `
		CREATE TYPE role AS ENUM ('viewer', 'editor');
		CREATE TABLE member (room uuid, who int, role role NOT NULL, PRIMARY KEY (room, who));
		CREATE TABLE message (id int PRIMARY KEY, room uuid NOT NULL, pinned bool);
		INSERT INTO member SELECT md5('a')::uuid, i, 'editor' FROM generate_series(1, 9) i;
		INSERT INTO message VALUES (1, md5('a')::uuid, true), (2, md5('b')::uuid, true)`)
	check(t, err)
	n := startNode(t, server.URL("postgres"))
	e := engine.Of(n.db)
	q := engine.Query{SQL: `SELECT id, pinned FROM message
		WHERE room = :room AND room IN (SELECT room FROM member WHERE who = :me AND role >= 'editor') ORDER BY id`}
	check(t, e.Inspect(t.Context(), func(conn *sqlite.Conn, cat *catalog.Catalog) error {
		q.Gate = query.FindGate(conn, cat, q.SQL, func(param string) bool { return param == "me" }, e.Dialect())
		return nil
	}))
	group := e.NewGroup()
	defer group.Close()
	var users []*engine.Subscriber
	for me := 1; me <= 10; me++ {
		args := map[string]value.Value{"room": value.NewText("0CC175B9C0F1B6A831C399E269772661"), "me": value.NewText(fmt.Sprint(me))}
		users = append(users, group.Add(q, sqlite.Args{Named: args}))
	}
	expect := func(members int, shared bool) {
		t.Helper()
		check(t, group.Sync(t.Context(), func(engine.Update) {}))
		for i, user := range users {
			outcome, want := user.Outcome(), map[bool]string{true: `[{"id":1,"pinned":true}]`, false: "[]"}[i < members]
			if got := wire.Rows(outcome.Result.Columns, outcome.Result.Rows); outcome.Err != nil || string(got) != want {
				t.Errorf("user %d has %s, %v", i+1, got, outcome.Err)
			}
		}
		if got := users[0].Outcome().Result.Rows == users[1].Outcome().Result.Rows; got != shared {
			t.Errorf("sharing is %v", got)
		}
	}
	expect(9, true)
	n.write(t, "UPDATE member SET role = 'viewer' WHERE who = 9")
	expect(8, true)
	// The check's own text now compares with the wrong position, so the whole query takes over.
	n.write(t, "ALTER TYPE role ADD VALUE 'guest' BEFORE 'viewer'")
	expect(8, false)
}

func TestAPermissionCheckIsFoundInASubquery(t *testing.T) {
	server := pgtest.Start(t)
	_, err := server.Query("postgres", `
		CREATE TABLE member (project int, who text, PRIMARY KEY (project, who));
		CREATE TABLE issue (id int PRIMARY KEY, project int NOT NULL, title text, made timestamptz);
		CREATE TABLE comment (id int PRIMARY KEY, issue int NOT NULL, body text)`)
	check(t, err)
	e := engine.Of(startNode(t, server.URL("postgres")).db)
	const (
		projects = "(SELECT project FROM member WHERE who = :me)"
		issues   = "(SELECT * FROM issue WHERE project IN " + projects + ")"
		comments = "(SELECT c.* FROM comment c JOIN " + issues + " i ON i.id = c.issue)"
	)
	for sql, want := range map[string]bool{
		"SELECT * FROM " + issues + " i WHERE project = :project ORDER BY id DESC LIMIT :limit":         true,
		"SELECT i.* FROM " + projects + " p JOIN issue i ON i.project = p.project WHERE i.project = :p": true,
		"SELECT id, body FROM " + comments + " c WHERE issue = :issue ORDER BY id":                      true,
		"SELECT id FROM " + issues + " i WHERE project > :project":                                      false,
	} {
		check(t, e.Inspect(t.Context(), func(conn *sqlite.Conn, cat *catalog.Catalog) error {
			gate := query.FindGate(conn, cat, sql, func(param string) bool { return param == "me" }, e.Dialect())
			if (gate != nil) != want {
				t.Errorf("%s has the gate %+v", sql, gate)
			}
			return nil
		}))
	}
}
