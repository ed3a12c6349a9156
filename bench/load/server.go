package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"os"
	"path/filepath"
	"strconv"

	_ "modernc.org/sqlite"

	"github.com/freshet/freshet/internal/test/spawn"
)

const (
	schema = `
		CREATE TABLE member (user TEXT, room INTEGER, PRIMARY KEY (user, room));
		CREATE INDEX member_by_room ON member (room);
		CREATE TABLE message (id INTEGER PRIMARY KEY, room INTEGER NOT NULL, body TEXT NOT NULL,
			due INTEGER NOT NULL, written INTEGER NOT NULL);
		CREATE INDEX message_by_room ON message (room)`
	countTo = `WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?1) `

	inbox = `SELECT id, body, due, written FROM message
		WHERE room IN (SELECT room FROM member WHERE user = :auth_sub) ORDER BY id DESC LIMIT 20`
	post = `INSERT INTO message (room, body, due, written)
		VALUES (:room, 'a message of some forty or so characters', :due, CAST(round(unixepoch('subsec') * 1000) AS INTEGER) * 1000)`
	// edit writes to a page that has most likely not been written since the last checkpoint.
	edit = `UPDATE message SET body = 'an edited message ' || :due WHERE id = :due * 7919 % (SELECT max(id) FROM message)`
)

// server is the command, in a process of its own.
type server struct {
	*spawn.Server
	dir, path, secret, admin string
	// reference reads its file through the plain driver.
	reference *sql.DB
}

func (s settings) startServer(ctx context.Context) (_ *server, err error) {
	srv := &server{secret: rand.Text() + rand.Text(), admin: rand.Text() + rand.Text()}
	srv.dir, err = os.MkdirTemp("", "freshet-load-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			srv.stop()
		}
	}()
	if s.binary == "" {
		s.binary, err = spawn.Build(ctx, srv.dir)
		if err != nil {
			return nil, err
		}
	}
	path, queriesPath := filepath.Join(srv.dir, "chat.db"), filepath.Join(srv.dir, "queries.sql")
	srv.path = path
	queries, older := roomQueries+"\n-- name: inbox\n"+inbox+"\n-- name: post\n"+post, 25
	if s.outside {
		queries, older = queries+";\n"+edit, 200
	}
	tables, flags := schema, []string{"--max-connections", strconv.Itoa(s.clients + 1000)}
	if s.neighbours {
		tables, queries = tables+";"+neighbourSchema, queries+neighbourQueries
		flags = append(flags, "--max-memory", strconv.Itoa(neighbourBudget))
	}
	if err := os.WriteFile(queriesPath, []byte(queries), 0o600); err != nil {
		return nil, err
	}
	srv.reference, err = sql.Open("sqlite", path+"?_pragma=journal_mode(WAL)&_pragma=busy_timeout(5000)")
	if err != nil {
		return nil, err
	}
	for _, step := range [][]any{
		{tables},
		{countTo + `INSERT INTO member SELECT i, i / ?2 FROM n`, s.clients, s.audience},
		{countTo +
			`INSERT INTO message (room, body, due, written) SELECT i % ?2, 'an older message, which fills the window', 0, 0 FROM n`,
			older * s.rooms(), s.rooms()},
		{`PRAGMA wal_checkpoint(TRUNCATE)`},
	} {
		if _, err := srv.reference.ExecContext(ctx, step[0].(string), step[1:]...); err != nil {
			return nil, err
		}
	}
	flags = append(flags, "--queries", queriesPath, "--jwt-secret", srv.secret, "--admin-token", srv.admin, path)
	srv.Server, err = spawn.Serve(ctx, s.binary, flags...)
	return srv, err
}

func (s *server) stop() {
	if s.Server != nil {
		s.Kill()
	}
	if s.reference != nil {
		s.reference.Close()
	}
	os.RemoveAll(s.dir)
}

const (
	resident   = "process_resident_memory_bytes"
	cpuSeconds = "process_cpu_seconds_total"
	untraced   = "freshet_untraced_commits_total"
	builds     = "freshet_builds_total"
)
