package main

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"
)

const (
	logTable   = "CREATE TABLE log (id serial PRIMARY KEY, n int UNIQUE DEFERRABLE INITIALLY DEFERRED)"
	logQueries = `-- name: all
		SELECT n FROM log ORDER BY id;
		-- name: add
		INSERT INTO log (n) VALUES (:n) RETURNING id;
		-- name: addWhenLet
		INSERT INTO log (n) VALUES (:n); SELECT pg_advisory_xact_lock(1) FOR UPDATE;
		-- name: slow
		SELECT pg_sleep(600) FOR UPDATE;`
)

// serveLog starts a node that takes mutations.
func (n *testNode) serveLog(flags ...string) *testNode {
	n.setQueries(logQueries)
	check(n.T, n.serve(append(flags, "--write-to", n.pg.URL("postgres"))...))
	return n
}

// another returns a second node for the same Postgres.
func (n *testNode) another() *testNode {
	return &testNode{T: n.T, pg: n.pg, replica: filepath.Join(n.TempDir(), "replica.db"), queries: n.queries}
}

type nodeSocket struct {
	*testNode
	ws *websocket.Conn
}

func (n *testNode) dial(user any) nodeSocket {
	ws, _, err := websocket.Dial(n.Context(), n.base+"/v1/ws?token="+n.token(jwt.MapClaims{"sub": user}), nil)
	check(n.T, err)
	n.Cleanup(func() { ws.CloseNow() })
	return nodeSocket{n, ws}
}

func (s nodeSocket) send(method, params string) {
	message := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	check(s.T, s.ws.Write(s.Context(), websocket.MessageText, message))
}

func (s nodeSocket) next() string {
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	_, text, err := s.ws.Read(ctx)
	check(s.T, err)
	return string(text)
}

func (s nodeSocket) ask(method, params string) string {
	s.send(method, params)
	return s.next()
}

// mutation returns the params of a mutate that writes n. more has further members.
func mutation(name string, number, n int, more string) string {
	return fmt.Sprintf(`{"client":"a client of the test","number":%d,"name":%q,"params":{"n":%d}%s}`, number, name, n, more)
}

var standing = regexp.MustCompile(`"version":\d+,"lsn":"[^"]+",`)

func TestTwoNodesRunAMutationOnce(t *testing.T) {
	const count = 60
	first := newTestNode(t, logTable).serveLog("--receipts")
	var answers [2][count]string
	var sockets sync.WaitGroup
	for i, n := range []*testNode{first, first.another().serveLog("--receipts")} {
		s := n.dial("ada")
		sockets.Go(func() {
			for number := 1; number <= count; number++ { // each even one repeats a value, and fails at its end
				s.send("mutate", mutation("add", number, (number+1)/2, `,"oldest":1`+strings.Repeat(`,"age":1`, i)))
			}
			for k := range count {
				answers[i][k] = standing.ReplaceAllString(s.next(), "")
			}
			n.has(s.ask("query", `{"name":"all"}`), fmt.Sprintf(`{"n":%d}]`, count/2))
		})
	}
	if sockets.Wait(); answers[0] != answers[1] || strings.Count(fmt.Sprint(answers[0]), "duplicate key") != count/2 {
		t.Errorf("the answers were\n%v\nand\n%v", answers[0], answers[1])
	}
	first.has(first.sql("SELECT count(*), bool_and(n = place) FROM (SELECT n, row_number() OVER (ORDER BY id) AS place FROM log) l"),
		fmt.Sprint(count/2, "|t"))
	if published := first.sql("SELECT tablename FROM pg_publication_tables"); published != "log" {
		t.Errorf("the publication has %s", published)
	}
}

func TestTheFirstUpdateToShowAMutationNamesIt(t *testing.T) {
	for _, flags := range [][]string{{"--receipts"}, nil} {
		n := newTestNode(t, logTable).serveLog(flags...)
		s := n.dial("ada")
		s.ask("subscribe", `{"name":"all"}`)

		// Updates go on while its statements run.
		locker := n.dial("locker")
		locker.send("exec", `{"sql":"SELECT pg_advisory_xact_lock(1), pg_sleep(600)"}`)
		holders := func(count string) func() bool {
			return func() bool {
				return n.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 1") == count
			}
		}
		n.await("the lock was taken", holders("1"))
		s.send("mutate", mutation("addWhenLet", 1, 1, ""))
		n.await("the mutation waited", holders("2"))
		n.sql("INSERT INTO log (n) VALUES (-1)")
		if update := s.next(); !strings.Contains(update, `{"n":-1}`) || strings.Contains(update, "mutation") {
			t.Errorf("got %s", update)
		}
		n.sql("SELECT pg_cancel_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND objid = 1 AND granted")
		n.has(s.next(), `{"n":1}`, `"mutation":1}`)
		n.has(s.next(), `"changes":1`)

		// Another writer keeps updates coming, so that one is often under way at a commit.
		var other sync.WaitGroup
		other.Go(func() {
			n.sql("DO $$ BEGIN FOR i IN 2..400 LOOP INSERT INTO log (n) VALUES (-i); COMMIT; PERFORM pg_sleep(0.002); END LOOP; END $$")
		})
		for number := 2; number <= 60; number++ {
			s.send("mutate", mutation("add", number, number, ""))
			shown := 0
			for message := s.next(); strings.Contains(message, `"update"`); message = s.next() {
				shows := strings.Contains(message, fmt.Sprintf(`{"n":%d}`, number))
				if shows != (gjson.Get(message, "params.mutation").Int() == int64(number)) {
					t.Fatalf("for number %d, got %s", number, message)
				} else if shows {
					shown++
				}
			}
			if shown != 1 {
				t.Fatalf("number %d was shown by %d updates", number, shown)
			}
		}
		other.Wait()
	}
}

func TestAReplayWaitsForTheNode(t *testing.T) {
	first := newTestNode(t, logTable+"; CREATE ROLE node LOGIN SUPERUSER PASSWORD 'secret'")
	first.serveLog("--receipts", "--mutation-timeout=500ms")
	from := fmt.Sprintf("host=127.0.0.1 port=%d dbname=postgres user=node password=secret", first.pg.Port)
	behind := first.another().serveLog("--receipts", "--from", from, "--max-lag=2s")
	s := behind.dial("ada")
	s.ask("subscribe", `{"name":"all"}`)
	first.sql("ALTER ROLE node NOLOGIN; COMMIT; SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'node'")
	first.has(s.next(), `"stale":true`)

	first.has(first.dial("ada").ask("mutate", mutation("add", 1, 7, "")), `"rows":[{"id":1}]`)
	behind.has(s.ask("mutate", mutation("add", 1, 7, `,"age":1`)), `"pending":`, `"rows":[{"id":1}]`)
	first.sql("ALTER ROLE node LOGIN")
	for !strings.Contains(s.next(), `{"n":7}`) {
		continue
	}

	const slow = `{"client":"a client of the test","number":2,"name":"slow","age":1}`
	for _, n := range []*testNode{first, behind} {
		n.has(n.dial("ada").ask("mutate", slow), "-32000", "its limit of 500ms")
	}
}

func TestANodeKeepsNoReceiptsUnlessAsked(t *testing.T) {
	n := newTestNode(t, logTable)
	n.has(n.serve("--receipts"), "--receipts needs --write-to")
	s := n.serveLog().dial("ada")
	n.has(s.ask("mutate", mutation("add", 2, 2, `,"oldest":1`)), "-32009")
	n.has(s.ask("mutate", mutation("add", 1, 1, "")), `"changes":1`)
	n.has(s.ask("mutate", mutation("add", 2, 2, `,"oldest":1,"age":1`)), "-32008")
	n.has(s.ask("mutate", mutation("add", 3, 3, `,"oldest":1`)), `"changes":1`)
	n.has(n.sql("SELECT string_agg(n::text, ' '), to_regnamespace('freshet_private') IS NULL FROM log"), "1 3|t")
}

func TestReceiptsAreNotFollowedThoughPublished(t *testing.T) {
	n := newTestNode(t, logTable+"; CREATE PUBLICATION everything FOR ALL TABLES").serveLog("--receipts", "--publication=everything")
	for number := range 3 {
		n.has(n.call("mutate", mutation("add", number+1, number, "")), "200 ")
	}
	n.stop()
	s := n.serveLog("--receipts", "--publication=everything").dial("ada")
	n.has(s.ask("query", `{"name":"all"}`), `[{"n":0},{"n":1},{"n":2}]`)
	n.has(s.ask("query", `{"sql":"SELECT * FROM freshet_private.receipt"}`), "-32000")
	if tables := s.ask("tables", "{}"); strings.Contains(tables+n.logged(), "receipt") {
		t.Errorf("the tables are %s, and the log has %s", tables, n.logged())
	}
}

func TestASubscriptionOnANodeGoesOnFromARead(t *testing.T) {
	n := newTestNode(t, `CREATE TABLE member (login numeric, project int, PRIMARY KEY (login, project));
		CREATE TABLE issue (id int PRIMARY KEY, project int); INSERT INTO member VALUES (18446744073709551615, 5), (2, 5)`)
	n.setQueries(`-- name: issues
		SELECT id FROM issue WHERE project = :project AND project IN (SELECT project FROM member WHERE login = :auth_sub);`)
	check(t, n.serve())
	const request = `{"name":"issues","params":{"project":5},"after":%q,"cursor":%q}`
	write := func(sql string) string { return n.sql(sql + "; COMMIT; SELECT pg_current_wal_lsn()") }
	rendered := n.call("read", fmt.Sprintf(request, write("INSERT INTO issue VALUES (7, 5)"), ""))
	n.has(rendered, `"rows":[{"id":7}]`)
	live := fmt.Sprintf(request, write("DELETE FROM issue"), gjson.Get(strings.TrimPrefix(rendered, "200 "), "cursor").String())
	n.has(n.dial(2).ask("subscribe", live), `"rows":[]`)
	n.has(n.dial(json.Number("18446744073709551615")).ask("subscribe", live), `"patch":[{"op":"remove","path":"/0"}]`)
}
