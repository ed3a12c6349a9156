package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/freshet/freshet/internal/postgres/pgtest"
)

const nodeSecret = "a secret of at least thirty-two bytes"

// testNode is a Postgres, and a server that may follow it.
type testNode struct {
	*testing.T
	pg                     *pgtest.Server
	replica, queries, base string
	stop                   func()

	mu  sync.Mutex
	log strings.Builder
}

func newTestNode(t *testing.T, setUp string) *testNode {
	dir := t.TempDir()
	n := &testNode{T: t, pg: pgtest.Start(t), replica: filepath.Join(dir, "replica.db"), queries: filepath.Join(dir, "queries.sql")}
	n.sql(setUp)
	n.setQueries("")
	return n
}

func (n *testNode) sql(text string) string {
	n.Helper()
	rows, err := n.pg.Query("postgres", text)
	check(n.T, err)
	return strings.Join(rows, " ")
}

func (n *testNode) setQueries(text string) { check(n.T, os.WriteFile(n.queries, []byte(text), 0o600)) }

func (n *testNode) Write(line []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.Write(line)
}

func (n *testNode) logged() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.String()
}

func (n *testNode) await(what string, holds func() bool) {
	n.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			n.Fatalf("never: %s\n%s", what, n.logged())
		}
	}
}

var listening = regexp.MustCompile(`msg=listening url=(\S+)`)

// serve returns once the server listens, or with its error.
func (n *testNode) serve(flags ...string) (err error) {
	args := []string{"serve", n.replica, "--listen=127.0.0.1:0", "--dev", "--jwt-secret", nodeSecret, "--queries", n.queries}
	ctx, cancel := context.WithCancel(n.Context())
	seen, done := len(n.logged()), make(chan struct{})
	go func() {
		defer close(done)
		err = run(ctx, append(append(args, "--from", n.pg.URL("postgres")), flags...), nil, io.Discard, n)
	}()
	n.stop = func() { cancel(); <-done }
	n.Cleanup(n.stop)
	for {
		select {
		case <-done:
			return err
		case <-time.After(10 * time.Millisecond):
			if match := listening.FindStringSubmatch(n.logged()[seen:]); match != nil {
				n.base = match[1]
				return nil
			}
		}
	}
}

func (n *testNode) token(claims jwt.MapClaims) string {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(nodeSecret))
	check(n.T, err)
	return token
}

// call returns the status and the body, for a user whose claims a float64 could not hold.
func (n *testNode) call(method, body string) string {
	token := n.token(jwt.MapClaims{"sub": uint64(18446744073709551615), "admin": true, "teams": []string{"a", "b,c"}})
	response, err := http.Post(n.base+"/v1/"+method+"?token="+token, "application/json", strings.NewReader(body))
	check(n.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(n.T, err)
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func (n *testNode) has(got any, parts ...string) {
	n.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			n.Errorf("%s is not in %v", part, got)
		}
	}
}

const noteQueries = `-- name: count
SELECT count(*) AS n FROM note;

-- name: add
INSERT INTO note (id, owner, body, teams) /* /* nested */ :unused */
VALUES (:id, :auth_sub, :amount::numeric || $$;
-- name: quoted
$$ || E'\'' || :auth_admin::text, (:auth_teams::text[])[1:2])
RETURNING owner, body, teams;
`

const noteTable = "CREATE TABLE note (id int PRIMARY KEY, owner numeric, body text, teams text[])"

func TestANodeRunsMutationsInPostgres(t *testing.T) {
	n := newTestNode(t, noteTable)
	n.setQueries(noteQueries)
	n.has(n.serve(), "line 4: add is a mutation", "--write-to")
	n.has(n.serve("--write-to", n.pg.URL("template1")), "--write-to", "another database")
	n.setQueries(strings.Replace(noteQueries, "RETURNING owner", "RETURNING ownr", 1))
	n.has(n.serve("--write-to", n.pg.URL("postgres")), `line 9: in add: column "ownr" does not exist`)
	n.setQueries(noteQueries)
	check(t, n.serve("--write-to", n.pg.URL("postgres")))

	n.has(n.call("exec", `{"name":"add","params":{"id":1,"amount":1.50}}`), "200 ", `"changes":1`,
		`"rows":[{"owner":18446744073709551615,"body":"1.50;\n-- name: quoted\n'true","teams":["a","b,c"]}]`)
	n.has(n.call("query", `{"name":"count"}`), `[{"n":1}]`)
	n.has(n.call("exec", `{"name":"add","params":[2,3]}`), `"owner":18446744073709551615`)
	n.has(n.call("exec", `{"name":"add","params":[3,3,7]}`), "400 ", "surplus parameter 3")
	n.has(n.call("exec", `{"name":"add","params":{"id":3,"amount":1,"AUTH_sub":7}}`), "403 ")
	n.has(n.call("exec", `{"name":"add","params":[1,1]}`), `400 {"error":{"code":-32000,"message":"duplicate key`)
	n.has(n.call("exec", `{"sql":"DELETE FROM note WHERE teams[1] = 'a' AND owner = (ARRAY[:auth_sub::numeric])[$1]","params":[1]}`),
		`"changes":2`)
	n.has(n.call("exec", `{"sql":"CREATE TABLE other AS SELECT 7 AS id; ALTER TABLE other ADD PRIMARY KEY (id)"}`), "200 ")
	n.has(n.call("query", `{"sql":"SELECT id FROM other"}`), `[{"id":7}]`)

	n.sql("ALTER TABLE note DROP teams")
	n.await("the broken mutation was told of", func() bool { return strings.Contains(n.logged(), "has broken a name") })
	if strings.Contains(n.logged(), pgtest.Password) {
		t.Errorf("the password is in %s", n.logged())
	}

	n.stop()
	check(t, n.pg.Stop("fast"))
	check(t, n.serve("--write-to", n.pg.URL("postgres")))
	n.has(n.call("exec", `{"name":"add","params":[1,1]}`), `503 {"error":{"code":-32002,"message":"nothing was written`)
}

func TestANodeWithNoAddressForWritesRefusesThem(t *testing.T) {
	n := newTestNode(t, noteTable)
	check(t, n.serve())
	n.has(n.call("exec", `{"sql":"DELETE FROM note"}`), "403 ", "-32006", "--write-to")
	n.setQueries(noteQueries)
	n.await("the reload was refused", func() bool { return strings.Contains(n.logged(), "line 4: add is a mutation") })
}

func TestAWriteIsPendingUntilARotatedPasswordIsRead(t *testing.T) {
	n := newTestNode(t, noteTable+"; CREATE ROLE node LOGIN SUPERUSER PASSWORD 'old'")
	passwords := filepath.Join(t.TempDir(), "pgpass")
	check(t, os.WriteFile(passwords, []byte("*:*:*:node:old"), 0o600))
	from := fmt.Sprintf("host=127.0.0.1 port=%d dbname=postgres user=node passfile=%s", n.pg.Port, passwords)
	check(t, n.serve("--from", from, "--write-to", n.pg.URL("postgres"), "--max-lag=2s"))
	n.sql("ALTER ROLE node PASSWORD 'new'; COMMIT; SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'node'")
	n.await("the node was refused", func() bool { return strings.Contains(n.logged(), "password authentication failed") })

	answer := n.call("exec", `{"sql":"INSERT INTO note VALUES (1)"}`)
	pending := regexp.MustCompile(`^200 .*"stale":true,"pending":("\w+/\w+"),"changes":1`).FindStringSubmatch(answer)
	if pending == nil {
		t.Fatal(answer)
	}
	check(t, os.WriteFile(passwords, []byte("*:*:*:node:new"), 0o600))
	n.await("the write was shown", func() bool {
		answer = n.call("query", `{"sql":"SELECT id FROM note","after":`+pending[1]+`}`)
		return !strings.HasPrefix(answer, "503")
	})
	n.has(answer, `[{"id":1}]`)
}

func TestUsersOfANodeShareAViewBehindTheirChecks(t *testing.T) {
	n := newTestNode(t, `CREATE TABLE member (login int, project int, PRIMARY KEY (login, project));
		CREATE TABLE issue (id int PRIMARY KEY, project int); INSERT INTO member VALUES (1, 5), (2, 5); INSERT INTO issue VALUES (7, 5)`)
	n.setQueries(`-- name: issues
		SELECT id::text FROM issue WHERE project = :project AND project IN (SELECT project FROM member WHERE login = :auth_sub);`)
	check(t, n.serve())
	for user, rows := range []string{`[]`, `[{"id":"7"}]`, `[{"id":"7"}]`} {
		response, err := http.Get(n.base + `/v1/live?name=issues&params={"project":5}&token=` + n.token(jwt.MapClaims{"sub": user}))
		check(t, err)
		defer response.Body.Close()
		event, err := bufio.NewReader(response.Body).ReadString('}')
		check(t, err)
		n.has(event+"]", `"rows":`+rows)
	}
	response, err := http.Get(n.base + "/metrics")
	check(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	check(t, err)
	n.has(string(metrics), "\nfreshet_views 5\n") // a check for each, the rows, and no rows
}
