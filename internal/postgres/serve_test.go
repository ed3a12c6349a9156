package postgres

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/server"
)

func (n *node) serve() string {
	s, err := server.New(n.t.Context(), n.db, server.Options{Dev: true})
	check(n.t, err)
	web := httptest.NewServer(s)
	n.t.Cleanup(func() {
		s.Close()
		web.Close()
	})
	return web.URL
}

// call returns the status and the body.
func call(t *testing.T, url, body string) string {
	t.Helper()
	request, _ := http.NewRequest(map[bool]string{true: "GET", false: "POST"}[body == ""], url, strings.NewReader(body))
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func contains(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in %.1000s", part, got)
		}
	}
}

// events returns what reads the next event of a stream, as its id and its data.
func events(t *testing.T, base, sql, lastID string) func() (id, data string) {
	request, _ := http.NewRequestWithContext(withPatience(t), "GET", base+"/v1/live?sql="+url.QueryEscape(sql), nil)
	request.Header.Set("Last-Event-ID", lastID)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	t.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	return func() (id, data string) {
		for lines.Scan() {
			if after, ok := strings.CutPrefix(lines.Text(), "id: "); ok {
				id = after
			} else if data, ok = strings.CutPrefix(lines.Text(), "data: "); ok && id != "" {
				return id, data
			}
		}
		return "", "the end"
	}
}

// cable joins a node to Postgres, and can hold up everything without closing anything.
type cable struct{ sync.RWMutex }

func (n *node) useCable() *cable {
	c := new(cable)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(n.t, err)
	n.t.Cleanup(func() { listener.Close() })
	target := fmt.Sprint("127.0.0.1:", n.server.Port)
	n.from = strings.Replace(n.from, target, listener.Addr().String(), 1)
	carry := func(to, from net.Conn) {
		defer to.Close()
		for buffer := make([]byte, 32<<10); ; {
			size, err := from.Read(buffer)
			c.RLock()
			_, writeErr := to.Write(buffer[:size])
			if c.RUnlock(); err != nil || writeErr != nil {
				return
			}
		}
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			} else if far, err := net.Dial("tcp", target); err == nil {
				go carry(near, far)
				go carry(far, near)
			}
		}
	}()
	return c
}

func TestAClientReadsItsOwnWrite(t *testing.T) {
	n := newPrimary(t, oneTable).follow(Options{MaxLag: patience})
	base := n.serve()
	for i := range 20 {
		n.exec(fmt.Sprint("UPDATE t SET n = ", i))
		lsn := n.lsn()
		got := call(t, base+"/v1/query", fmt.Sprintf(`{"sql":"SELECT max(n) AS n FROM t","after":"%s"}`, lsn))
		var answer struct{ LSN string }
		check(t, json.Unmarshal([]byte(got[4:]), &answer))
		contains(t, got, fmt.Sprintf(`"rows":[{"n":%d}]`, i))
		if n.exec(fmt.Sprintf("SELECT '%s'::pg_lsn >= '%s'", answer.LSN, lsn))[0] != "t" {
			t.Errorf("the answer is at %s, before %s", answer.LSN, lsn)
		}
	}
	n.exec("CREATE TABLE u AS SELECT 5 AS id; ALTER TABLE u ADD PRIMARY KEY (id)")
	contains(t, call(t, base+"/v1/query", fmt.Sprintf(`{"sql":"SELECT * FROM u","after":"%s"}`, n.lsn())), `[{"id":5}]`)

	contains(t, call(t, base+"/v1/query", `{"sql":"SELECT 1","after":"FFFF/0"}`), "400", "past the end")
	contains(t, call(t, base+"/v1/query", `{"sql":"SELECT 1","after":12}`), "400", "must be an LSN")
	contains(t, call(t, base+"/v1/live?sql=SELECT+1&after=1", ""), "400", "must be an LSN")
	contains(t, call(t, base+"/v1/exec", `{"sql":"DELETE FROM t"}`), "403", "-32006", "write to Postgres", "after")
	if id, data := events(t, base, "SELECT 1", "x-1@FFFF/0")(); id != "none" {
		t.Errorf("a stream from another server's future got %s, %s", id, data)
	}
}

func TestANodeThatIsCutOffSaysSoAndNeverGoesBack(t *testing.T) {
	p := newPrimary(t, oneTable)
	near, far := p.follow(Options{}), p.newNode()
	cable := far.useCable()
	far.opts.MaxLag = 3 * time.Second
	far.start()
	far.sync()
	nearURL, farURL := near.serve(), far.serve()
	const sum = "SELECT sum(n) AS n FROM t"
	next := events(t, farURL, sum, "")
	until := func(holds func(data string) bool) {
		t.Helper()
		for _, data := next(); !holds(data); _, data = next() {
			if data == "the end" {
				t.Fatal("the stream ended")
			}
		}
	}
	isStale := func(data string) bool { return strings.Contains(data, `"stale":true`) }
	until(func(data string) bool { return !isStale(data) })

	cable.Lock()
	reconnect := sync.OnceFunc(cable.Unlock)
	defer reconnect()
	p.exec("UPDATE t SET n = 50")
	until(isStale)
	contains(t, call(t, farURL+"/v1/query", `{"sql":"`+sum+`"}`), `"stale":true`, `[{"n":3}]`)
	contains(t, call(t, farURL+"/healthz", ""), "200", "stale")
	contains(t, call(t, farURL+"/readyz", ""), "503")
	contains(t, call(t, farURL+"/metrics", ""), "freshet_replica_stale 1", "freshet_replica_lag_bytes")
	if lag := far.follower.tracker.Lag(); lag.Time < far.opts.MaxLag {
		t.Errorf("the lag is %v", lag.Time)
	}

	near.sync()
	seen, _ := events(t, nearURL, sum, "")()
	id, data := events(t, farURL, sum, seen)()
	if _, lsn, _ := strings.Cut(seen, "@"); id != "none@"+lsn || !strings.Contains(data, "-32002") {
		t.Errorf("a client that has seen %s got %s, %s", seen, id, data)
	}

	reconnect()
	until(func(data string) bool { return !isStale(data) })
	far.sync()
	_, data = events(t, farURL, sum, id)()
	contains(t, data, `[{"n":100}]`)
	far.copied(1)
}

func TestPostgresRestartsUnderANode(t *testing.T) {
	t.Parallel()
	n := primaryOn(t, pgtest.Start(t), oneTable+"CREATE TABLE unfollowed (n int)").follow(Options{MaxLag: patience})
	next := events(t, n.serve(), "SELECT count(*) FROM t", "")
	next()
	for _, mode := range []string{"fast", "immediate"} {
		n.exec("INSERT INTO unfollowed VALUES (1)") // a shutdown waits until this is confirmed
		check(t, n.server.Stop(mode))
		_, data := next()
		contains(t, data, `"stale":true`, `"patch":[]`)
		check(t, n.server.Start())
		if _, data = next(); strings.Contains(data, "stale") {
			t.Errorf("got %s", data)
		}
		n.exec("INSERT INTO t (n) VALUES (3)")
		_, data = next()
		contains(t, data, "replace")
		n.same("SELECT * FROM t ORDER BY id")
	}
	n.copied(0)
}
