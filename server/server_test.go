package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/freshet/freshet/server"
)

const (
	nested = `SELECT user, (SELECT json_group_array(json_object('id', id, 'title', title))
		FROM (SELECT * FROM issue WHERE project = m.project ORDER BY title, id LIMIT 4)) AS issues FROM member m ORDER BY user`
	endless = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n`
)

func TestPatchesKeepEveryTransportExact(t *testing.T) {
	s := newSite(t, server.Options{Dev: true})
	c, random := s.dial(), rand.New(rand.NewPCG(1, 2))
	const count, all = "SELECT count(*) AS n FROM issue", "SELECT * FROM issue ORDER BY title, id"
	held := map[string]*copyOf{}
	for _, query := range []string{nested, count, all} {
		held[query] = c.subscribe(sql("%s", query))
	}
	events := s.listen("sql="+url.QueryEscape(all), nil)
	for i := range 200 {
		c.call("exec", sql("DELETE FROM issue WHERE id = %d; REPLACE INTO issue VALUES (%d, %d, '\n%d', 'a/%d~')",
			random.IntN(20), random.IntN(20), 1+random.IntN(2), i, random.IntN(5)))
		events.next()
		for query, copied := range held {
			var fresh entry
			body, _ := json.Marshal(object{"sql": query})
			s.must(json.Unmarshal([]byte(s.post("/v1/query", string(body)).body), &fresh))
			copied.want(string(fresh.Rows))
		}
		events.want(string(held[all].rows))
	}
	if stats := s.db.Stats(); len(stats.Rebuilds) > 0 {
		t.Errorf("got %+v", stats)
	}
}

func TestResumeAndRebind(t *testing.T) {
	s := newSite(t, server.Options{Queries: openQueries})
	c := s.dial()
	socket, events := c.subscribe(name("newest", []int{2})), s.listen("name=newest&params=[2]", nil)
	s.must(c.ws.Close(websocket.StatusNormalClosure, ""))
	s.write("INSERT INTO issue (id) VALUES (3)")

	c = s.dial()
	socket, events = c.resume(name("newest", []int{2}), socket), s.listen("name=newest&params=[2]", events.copyOf)
	for _, held := range []*copyOf{socket, events.copyOf} {
		if held.want(`[{"id":3},{"id":2}]`); len(held.patches) != 1 {
			t.Errorf("it came by %v", held.patches)
		}
	}
	c.call("rebind", object{"subscription": socket.id, "params": object{"limit": 3}})
	if socket.want(`[{"id":3},{"id":2},{"id":1}]`); socket.patches[1] != `[{"op":"add","path":"/2","value":{"id":1}}]` {
		t.Errorf("it came by %v", socket.patches)
	}
	newSite(t, server.Options{Queries: openQueries}).listen("name=newest&params=[2]", events.copyOf).want(`[{"id":2},{"id":1}]`)
}

func TestAStreamOutlastsAFailingQueryAndBeats(t *testing.T) {
	s := newSite(t, server.Options{Dev: true, Heartbeat: 10 * time.Millisecond})
	events := s.listen("sql=SELECT+count(*)+AS+n+FROM+member", nil)
	if name := events.next(); name != "heartbeat" {
		t.Errorf("got the event %q", name)
	}
	for s.write("ALTER TABLE member RENAME TO away"); events.failure == nil; {
		events.next()
	}
	if events.wantFailure(-32000, "no such table"); events.cursor != "none" {
		t.Errorf("the id is still %s", events.cursor)
	}
	for s.write("ALTER TABLE away RENAME TO member"); events.failure != nil; {
		events.next()
	}
	events.want(`[{"n":2}]`)
}

func TestBadRequests(t *testing.T) {
	s := newSite(t, server.Options{Dev: true, MaxMessageBytes: 100})
	for body, part := range map[string]string{
		``: "must be JSON", `SELECT 1`: "must be JSON", `{"sql":"SELECT 1"},"method":"exec"`: "must be JSON",
		`[]`: `\"sql\"`, `7`: "must be an object",
		"{\"sql\":\"\xff\"}": "UTF-8", `{"sql":"SELECT titel"}`: `"data":{"line":1,"column":8}`,
		`{"sql":"DELETE FROM issue"}`: "must be a SELECT",
	} {
		s.post("/v1/query", body).want(400, part)
	}
	for query, part := range map[string]string{
		"": `\"name\"`, "sql=SELECT+1;": "percent-encoded", "sql=SELECT+:id&id=1": `params={\"id\":1}`,
		"sql=a&sql=b": "once", "sql=%ff": "UTF-8",
		"sql=SELECT+?&params=a": "must be JSON", "sql=SELECT+random()": "random()", "sql=" + strings.Repeat("a", 100): "100 bytes",
	} {
		s.get("/v1/live?"+query).want(400, part)
	}
	s.get("/v1/exec").want(405, "takes POST")
	s.get("/v2").want(404, "/v1/ws")
	s.post("/v1/exec", `{"sql":"DELETE FROM issue`+strings.Repeat(" ", 100)+`"}`).want(413, "100 bytes")
	s.post("/v1/exec", `{"sql":"DELETE FROM issue; INSERT INTO member VALUES ('otter', 1)"}`).want(400, "UNIQUE")
	s.wantIssues(2)
}

func (c *client) wantClosed(status websocket.StatusCode, part string) {
	c.Helper()
	if _, text, err := c.ws.Read(c.ctx); websocket.CloseStatus(err) != status || !strings.Contains(err.Error(), part) {
		c.Errorf("got %s and %v, want %v", text, err, status)
	}
}

func TestLimits(t *testing.T) {
	s := newSite(t, server.Options{Queries: openQueries, MaxMessageBytes: 300, MaxSubscriptions: 2, MaxConnections: 2})
	c, total := s.dial(), name("total", nil)
	first, _ := c.subscribe(total), c.subscribe(total)
	c.refused("subscribe", total, -32005, "at most 2 subscriptions")
	c.call("unsubscribe", object{"subscription": first.id})
	c.subscribe(total)
	s.must(c.ws.Write(s.ctx, websocket.MessageText, []byte("[1,2,3]")))
	s.wantFailure(c.next().Error, -32005, "at most 2 requests")

	s.listen("name=total", nil)
	s.get("/v1/live?name=total").want(503, "limit of 2 connections")
	if _, r, err := s.tryDial(); err == nil || r.StatusCode != 503 || r.Header.Get("Retry-After") == "" {
		t.Errorf("got %v", err)
	}
	s.get("/healthz").want(200, "ok")

	c.send("query", name(strings.Repeat("a", 300), nil))
	c.wantClosed(websocket.StatusMessageTooBig, "at most 300 bytes")
	s.awaitMetric(`freshet_connections{transport="websocket"} 0`)
	s.awaitMetric(`freshet_requests_total{code="-32005",method="subscribe"} 1`)
	s.awaitMetric("freshet_subscriptions 1")
	s.dial().settle()
}

type countingConn struct {
	net.Conn
	read *atomic.Int64
}

func (c countingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.read.Add(int64(n))
	return n, err
}

func TestCompression(t *testing.T) {
	s := newSite(t, server.Options{Dev: true, MaxMessageBytes: 10_000})
	var read atomic.Int64
	transport := &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return countingConn{conn, &read}, err
	}}
	ws, _, err := websocket.Dial(s.ctx, s.url+"/v1/ws", &websocket.DialOptions{
		HTTPClient:      &http.Client{Transport: transport},
		CompressionMode: websocket.CompressionContextTakeover,
	})
	s.must(err)
	c := &client{site: s, ws: ws}
	if result := c.call("query", sql("SELECT hex(zeroblob(10000))")); len(result) < 20_000 || read.Load() > 2000 {
		t.Errorf("%d bytes took %d", len(result), read.Load())
	}
	c.send("query", sql("SELECT 1%10000s", "")) // the limit is on what it inflates to
	c.wantClosed(websocket.StatusMessageTooBig, "10000")
}

func TestAClientThatDoesNotReadDelaysNobodyAndIsDropped(t *testing.T) {
	t.Parallel()
	s := newSite(t, server.Options{Dev: true, WriteTimeout: 300 * time.Millisecond})
	const titles = "SELECT title FROM issue WHERE id = 1"
	s.dial().subscribe(sql(titles))
	s.listen("sql="+url.QueryEscape(titles), nil)
	c := s.dial()
	length := c.subscribe(sql("SELECT length(title) AS n FROM issue WHERE id = 1"))
	n := 500_000
	s.await("both were dropped", func() bool {
		n++
		c.call("exec", sql("UPDATE issue SET title = hex(zeroblob(%d))", n))
		length.want(fmt.Sprintf(`[{"n":%d}]`, 2*n))
		return s.db.Stats().Subscriptions == 1
	})
	s.awaitMetric("freshet_dropped_total 2")
}

func TestHeartbeatsDropOnlyASilentClient(t *testing.T) {
	t.Parallel()
	s := newSite(t, server.Options{Dev: true, Heartbeat: 10 * time.Millisecond, WriteTimeout: 500 * time.Millisecond})
	silent, reading := s.dial(), s.dial()
	silent.subscribe(sql("SELECT 1"))
	count := reading.subscribe(sql("SELECT count(*) AS n FROM issue"))
	go func() {
		s.awaitMetric("freshet_dropped_total 1")
		s.write("DELETE FROM issue")
	}()
	reading.next()
	count.want(`[{"n":0}]`)
}

func TestLeavingEndsAnEndlessQuery(t *testing.T) {
	t.Parallel()
	s := newSite(t, server.Options{Dev: true})
	c := s.dial()
	c.send("subscribe", sql(endless))
	ctx, cancel := context.WithCancel(s.ctx)
	s.inBackground(ctx, "POST", "/v1/query", `{"sql":"`+endless+`"}`)
	s.inBackground(ctx, "GET", "/v1/live?sql="+url.QueryEscape(endless+" -- again"), "")
	s.awaitMetric("freshet_subscriptions 3")
	s.post("/v1/query", `{"sql":"SELECT 1 AS n"}`).want(200, `"n":1`)
	cancel()
	c.ws.CloseNow()
	s.awaitMetric("freshet_subscriptions 0")
}

func TestLeavingIsSeenBehindAWaitingRequest(t *testing.T) {
	t.Parallel()
	s := newSite(t, server.Options{Dev: true, Heartbeat: 10 * time.Millisecond, WriteTimeout: 200 * time.Millisecond})
	c := s.dial()
	c.send("subscribe", sql(endless))
	c.send("ping", nil)
	s.awaitMetric("freshet_subscriptions 1")
	c.ws.CloseNow()
	s.awaitMetric("freshet_subscriptions 0")
	s.awaitMetric(`freshet_connections{transport="websocket"} 0`)
}

// inBackground returns what gives the status and body, or else the error.
func (s *site) inBackground(ctx context.Context, method, path, body string) <-chan string {
	done := make(chan string, 1)
	go func() {
		r, _ := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
		response, err := http.DefaultClient.Do(r)
		if err != nil {
			done <- err.Error()
			return
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		done <- fmt.Sprintf("%d %s", response.StatusCode, text)
	}()
	return done
}

func TestShutdownLetsARunningWriteFinish(t *testing.T) {
	s := newSite(t, server.Options{Dev: true})
	idle, events := s.dial(), s.listen("sql=SELECT+1", nil)
	tx, err := s.db.SQL().Begin()
	s.must(err)
	posted := s.inBackground(s.ctx, "POST", "/v1/exec", `{"sql":"DELETE FROM issue WHERE id = 1"}`)
	s.awaitMetric(`freshet_connections{transport="http"} 1`)

	done := make(chan error, 1)
	go func() { done <- s.server.Shutdown(s.ctx) }()
	idle.wantClosed(websocket.StatusGoingAway, "shutting down")
	events.wantEnd()
	s.get("/healthz").want(503, "shutting down")
	s.post("/v1/exec", `{"sql":"DELETE FROM issue"}`).want(503, "shutting down")
	s.must(tx.Rollback())
	if s.must(<-done); !strings.HasPrefix(<-posted, "200 ") {
		t.Error("the write was not answered")
	}
	s.wantIssues(1)
}

func TestShutdownInterruptsWhenItsTimeIsUp(t *testing.T) {
	s := newSite(t, server.Options{Dev: true})
	s.dial().send("subscribe", sql(endless))
	s.awaitMetric("freshet_subscriptions 1")
	ctx, cancel := context.WithTimeout(s.ctx, 10*time.Millisecond)
	defer cancel()
	if err := s.server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) || s.db.Stats().Subscriptions != 0 {
		t.Errorf("got %v and %+v", err, s.db.Stats())
	}
}

func TestALostFileIsNeverSilent(t *testing.T) {
	s := newSite(t, server.Options{Queries: openQueries})
	c := s.dial()
	total := c.subscribe(name("total", nil))
	if err := os.Remove(s.dir + "/app.db"); err != nil {
		t.Skip("this system does not delete an open file")
	}
	s.await("the server was unhealthy", func() bool { return s.get("/healthz").status == 503 })
	if a := c.try("ping", nil); a.Error == nil && total.failure == nil {
		t.Error("the subscription still looks live")
	}
}

func TestUnderAPrefixWithFedTables(t *testing.T) {
	s := newDatabase(t)
	online, err := s.db.Feed(s.ctx, "CREATE TABLE online (user TEXT PRIMARY KEY)")
	s.must(err)
	s.serve(server.Options{Dev: true, Queries: "-- name: online\nSELECT user FROM online WHERE user <> :but"})
	web := httptest.NewServer(http.StripPrefix("/live", s.server))
	defer web.Close()
	s.url = web.URL + "/live"
	c := s.dial()
	held := c.subscribe(name("online", object{"but": "heron"}))
	s.must(s.db.Apply(s.ctx, online.Add("otter"), online.Add("heron")))
	c.next()
	held.want(`[{"user":"otter"}]`)
	s.get("/inspector/").want(200, "freshet-token")

	for method, part := range map[string]string{
		"views": `"name":"online","params":{"but":"heron"},"refresh":0,"mode":"incremental","idle":false`,
		"names": `"kind":"query","public":false,"params":["but"]`,
	} {
		if result := c.call(method, nil); !strings.Contains(result, part) {
			t.Errorf("%s gave %s", method, result)
		}
	}
}
