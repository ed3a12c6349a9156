package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/serve/rpc"
	"github.com/freshet/freshet/server"
)

const greedyQueries = `
-- name: items public
SELECT id, body FROM item WHERE id > :after ORDER BY id;
-- name: endless public
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n LIMIT (SELECT 1);
-- name: total public
SELECT count(*) AS n FROM issue;
-- name: stuck public
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) UPDATE issue SET title = (SELECT count(*) FROM n);
-- name: add public
INSERT INTO issue (title) VALUES ('new');
`

// newGreedySite has about a kilobyte for each item, which does not compress well.
func newGreedySite(t *testing.T, items int, opts server.Options) *site {
	s := newDatabase(t)
	s.write(`CREATE TABLE item (id INTEGER PRIMARY KEY, body TEXT);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT ?)
		INSERT INTO item SELECT i, hex(randomblob(500)) FROM n`, items)
	opts.Queries, opts.JWTSecret, opts.AdminToken = greedyQueries, []byte(secret), adminToken
	return s.serve(opts)
}

func (s *site) items() string {
	var rows string
	s.must(s.db.SQL().QueryRow(`SELECT json_group_array(json_object('id', id, 'body', body)) FROM item`).Scan(&rows))
	return rows
}

func (s *site) metric(name string) (total float64) {
	for line := range strings.Lines(s.get("/metrics").body) {
		var n float64
		if fields := strings.Fields(line); strings.HasPrefix(line, name) {
			_, _ = fmt.Sscan(fields[len(fields)-1], &n)
		}
		total += n
	}
	return total
}

func TestLongMessagesArriveWhole(t *testing.T) {
	s := newGreedySite(t, 3000, server.Options{})
	c, all := s.dial(), name("items", object{"after": 0})
	rows, events := c.subscribe(all), s.listen(`name=items&params={"after":0}`, nil)
	for _, write := range []string{
		`UPDATE item SET body = body || 'a' WHERE id % 40 = 0`, // a patch that is shared
		`UPDATE item SET body = body || 'b' WHERE id % 8 = 0`,  // one that is found again for each client
		`UPDATE item SET body = body || 'c'`,                   // and one that replaces the rows
	} {
		s.write(write)
		c.settle()
		events.next()
		rows.want(s.items())
		events.want(s.items())
	}
	for i, replaces := range []bool{false, false, true} {
		if strings.HasPrefix(rows.patches[i], `[{"op":"replace","path":"",`) != replaces {
			t.Errorf("patch %d is %.60s", i, rows.patches[i])
		}
	}
	s.post("/v1/query", `{"name":"items","params":{"after":0}}`).want(200, `"rows":`+s.items()+"}\n")
}

func TestLongMessagesArriveWholeWhenCompressed(t *testing.T) {
	s := newGreedySite(t, 6000, server.Options{WriteTimeout: time.Hour, Heartbeat: time.Hour}) // they are read one by one
	var clients []*client
	for range 4 {
		ws, _, err := websocket.Dial(s.ctx, s.url+"/v1/ws", &websocket.DialOptions{CompressionMode: websocket.CompressionNoContextTakeover})
		s.must(err)
		defer ws.CloseNow()
		ws.SetReadLimit(-1)
		clients = append(clients, &client{site: s, ws: ws})
		clients[len(clients)-1].send("read", name("items", object{"after": 0}))
	}
	s.awaitMetric(`freshet_requests_total{code="0",method="read"} 4`)
	want := `"rows":` + s.items() + "}}"
	for i, c := range clients {
		if _, text, err := c.ws.Read(s.ctx); err != nil || !strings.HasSuffix(string(text), want) {
			t.Fatalf("client %d got %d bytes and %v", i, len(text), err)
		}
	}
}

func TestAStalledClientIsEncodedLittleAndDropped(t *testing.T) {
	s := newGreedySite(t, 40_000, server.Options{WriteTimeout: 200 * time.Millisecond})
	s.dial().send("subscribe", name("items", object{"after": 0}))
	s.open("GET", `/v1/live?name=items&params={"after":0}`, "")
	s.open("POST", "/v1/query", `{"name":"items","params":{"after":0}}`)
	s.awaitMetric("freshet_dropped_total 3")
	if sent := s.metric("freshet_sent_bytes_total"); sent > 60e6 { // the sockets' buffers take some
		t.Errorf("%.0f bytes were encoded, of 120 million", sent)
	}
}

func TestABatchKeepsToTheQuota(t *testing.T) {
	s := newGreedySite(t, 1000, server.Options{MaxClientBytes: 8 << 20})
	for method, refusals := range map[string]bool{"read": false, "query": true} {
		c := s.dial()
		request := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{"name":"items","params":{"after":0}}}`, method)
		s.must(c.ws.Write(s.ctx, websocket.MessageText, []byte("["+strings.Repeat(request+",", 19)+request+"]")))
		_, text, err := c.ws.Read(s.ctx)
		s.must(err)
		var answers []answer
		if s.must(json.Unmarshal(text, &answers)); len(answers) != 20 || answers[5].Error != nil || (answers[19].Error != nil) != refusals {
			t.Fatalf("%s: the last answer has %v", method, answers[19].Error)
		}
		c.call(method, name("items", object{"after": 1})) // which shows that all was given back
	}
}

func TestAQuotaRefusesOnlyItsClient(t *testing.T) {
	s := newGreedySite(t, 1000, server.Options{MaxClientBytes: 3 << 20})
	after := 0
	next := func() object { after--; return name("items", object{"after": after}) }
	for _, whose := range []string{"one connection", "one connection", "one user"} {
		c := s.dial(bearer(tokenOf("otter")))
		if whose != "one user" {
			c.subscribe(next())
			c.subscribe(next())
		} else {
			c.subscribe(next())
		}
		c.refused("subscribe", next(), rpc.CodeLimit, whose)
	}
	s.dial(bearer(tokenOf("heron"))).subscribe(next())
	admin := s.dial(bearer(adminToken))
	for range 6 {
		admin.subscribe(next())
	}
	s.awaitMetric("freshet_memory_refusals_total 3")
}

func TestASlowMutationEndsAndOthersWaitForIt(t *testing.T) {
	s := newDatabase(t)
	s.must(s.db.Close())
	var err error
	s.db, err = freshet.Open(s.ctx, filepath.Join(s.dir, "app.db"), freshet.Options{BusyTimeout: 20 * time.Millisecond})
	s.must(err)
	s.write(`CREATE TABLE item (id, body)`)
	s.serve(server.Options{Queries: greedyQueries, MutationTimeout: 300 * time.Millisecond})
	slow, other := s.dial(), s.dial()
	slow.send("exec", name("stuck", nil))
	s.await("it had failed", func() bool {
		other.call("exec", name("add", nil))
		return s.metric("freshet_failed_writes_total") == 1
	})
	s.wantFailure(slow.next().Error, -32000, "rolled back, since it took longer than its limit of 300ms")
	slow.refused("exec", name("stuck", nil), rpc.CodeLimit, "try again in")
	if slow.call("exec", name("add", nil)); !strings.Contains(s.log.String(), `msg="a write failed" name=stuck`) {
		t.Errorf("the log has %s", &s.log)
	}
}

func TestTheRateOfCalls(t *testing.T) {
	s := newGreedySite(t, 1, server.Options{MaxRate: 1})
	served := func(c *client) (n int) {
		for ; n < 100; n++ {
			if failure := c.try("ping", nil).Error; failure != nil {
				s.wantFailure(failure, rpc.CodeLimit, "calls a second: try again in 1s")
				break
			}
		}
		return n
	}
	if anybody, admin := served(s.dial()), served(s.dial(bearer(adminToken))); anybody < 5 || anybody > 50 || admin != 100 {
		t.Errorf("a client was served %d times, and the admin %d", anybody, admin)
	}
	calls := 0
	var last reply
	for ; last.status != http.StatusTooManyRequests && calls < 500; calls++ {
		last = s.post("/v1/query", `{"name":"total"}`, bearer(tokenOf("otter")))
	}
	if last.want(429, `"data":{"retryAfter":1000}`); calls <= 20 || last.header.Get("Retry-After") != "1" {
		t.Errorf("a user was served %d times, and then got %v", calls, last.header)
	}
	s.post("/v1/query", `{"name":"total"}`, bearer(tokenOf("heron"))).want(200, "rows")
	for range 30 {
		s.post("/v1/query", `{"name":"total"}`, bearer(tokenOf("otter")))
	}
	if n := strings.Count(s.log.String(), "calling too often"); n == 0 || n > 16 {
		t.Errorf("it was logged %d times", n)
	}
}

func TestSlowQueriesHoldUpNoOtherAndCanBeCancelled(t *testing.T) {
	s := newGreedySite(t, 1, server.Options{})
	var slow []*client
	for i := range 40 {
		slow = append(slow, s.dial())
		slow[i].send([]string{"query", "subscribe"}[i%2], name("endless", nil))
	}
	s.awaitMetric("freshet_subscriptions 40")
	c := s.dial()
	total := c.subscribe(name("total", nil))
	c.call("exec", name("add", nil))
	total.want(`[{"n":3}]`)
	s.get("/healthz").want(200, "ok")
	for _, c := range slow {
		s.must(c.ws.Write(s.ctx, websocket.MessageText, []byte(`{"jsonrpc":"2.0","id":2,"method":"query","params":{"name":"total"}}`)))
		c.send("cancel", object{"id": 1})
		s.wantFailure(c.next().Error, rpc.CodeCancelled, "cancelled")
		if behind, cancel := c.next(), c.next(); behind.Error != nil || string(cancel.Result) != "{}" {
			t.Fatalf("then came %+v and %+v", behind, cancel)
		}
		c.call("query", name("total", nil)) // with the id that was cancelled
	}
	s.awaitMetric("freshet_subscriptions 1")
}

func TestAMigrationThatBreaksANameIsReported(t *testing.T) {
	s := newGreedySite(t, 1, server.Options{})
	s.write(`ALTER TABLE item RENAME body TO text`)
	s.awaitMetric("freshet_queries_file_broken 1")
	if log := s.log.String(); strings.Count(log, "has broken a name") != 1 || !strings.Contains(log, "in items: no such column: body") {
		t.Errorf("the log has %s", log)
	}
	s.write(`ALTER TABLE item RENAME text TO body`)
	s.awaitMetric("freshet_queries_file_broken 0")
}

func TestMiddlewareThatIsInTheWayIsNamed(t *testing.T) {
	s := newGreedySite(t, 1, server.Options{})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.server.ServeHTTP(struct{ http.ResponseWriter }{w}, r)
	}))
	defer web.Close()
	s.url = web.URL
	s.get("/v1/live?name=total").want(500, "neither Flush nor Unwrap")
	s.get("/v1/ws", "Connection: Upgrade", "Upgrade: websocket").want(500, "neither Hijack nor Unwrap")
	s.post("/v1/query", `{"name":"total"}`).want(200, "rows")
}

func TestBehindAProxyThatDropsThePort(t *testing.T) {
	s := newGreedySite(t, 1, server.Options{})
	const own = "Origin: https://app.example:8443"
	for headers, status := range map[[2]string]int{
		{own, "Sec-Fetch-Site: same-origin"}:                             200,
		{own, "X-Forwarded-Port: 8443"}:                                  200,
		{own, "X-Forwarded-For: 192.0.2.1"}:                              200,
		{own, "Sec-Fetch-Site: same-site"}:                               403,
		{own, "X-Forwarded-Port: 443"}:                                   403,
		{own, "Host: app.example:443"}:                                   403,
		{"Origin: https://other.example:8443", "X-Forwarded-Port: 8443"}: 403,
	} {
		all := headers[:]
		if !strings.HasPrefix(headers[1], "Host") {
			all = append(all, "Host: app.example")
		}
		s.get("/healthz", all...).want(status, "")
	}
	preflight := s.open("OPTIONS", "/v1/query", "", "Origin: "+s.url, "Access-Control-Request-Headers: baggage,sentry-trace,traceparent")
	if allowed := preflight.Header.Get("Access-Control-Allow-Headers"); allowed != "baggage,sentry-trace,traceparent" {
		t.Errorf("it allows %q", allowed)
	}
}

func TestCallsThatWaitBehindASlowMutationDoNotRepeatIt(t *testing.T) {
	for _, headers := range [][]string{nil, {bearer(tokenOf("otter"))}} {
		s := newGreedySite(t, 1, server.Options{MutationTimeout: 500 * time.Millisecond})
		var clients []*client
		for i := range 5 {
			clients = append(clients, s.dial(headers...))
			clients[i].send("exec", name("stuck", nil))
		}
		codes := map[int]int{}
		for _, c := range clients {
			codes[c.next().Error.Code]++
		}
		if codes[-32000] != 1 || codes[rpc.CodeLimit] != 4 {
			t.Errorf("the codes are %v", codes)
		}
	}
}
