package server_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/golang-jwt/jwt/v5"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/server"
)

const (
	secret     = "a secret of thirty-two bytes or more"
	adminToken = "an-admin-token-of-thirty-two-bytes"

	schema = `
		CREATE TABLE issue (id INTEGER PRIMARY KEY, project INTEGER, author TEXT, title TEXT);
		CREATE TABLE member (user TEXT, project INTEGER, PRIMARY KEY (user, project));
		INSERT INTO issue VALUES (1, 1, 'otter', 'of one'), (2, 2, 'heron', 'of two');
		INSERT INTO member VALUES ('otter', 1), ('heron', 2)`

	queries = `
-- name: visible
SELECT title FROM issue WHERE project IN (SELECT project FROM member WHERE user = :auth_sub) ORDER BY id;
-- name: newest
SELECT id FROM issue ORDER BY id DESC LIMIT :limit;
-- name: total public
SELECT count(*) AS n FROM issue;
-- name: me public
SELECT :auth_sub AS sub, :AUTH_ROLE AS role, :auth_level AS level, :auth_claims ->> '$.org.id' AS org;
-- name: mixed
SELECT :auth_sub AS sub, ? AS given;
-- name: add
INSERT INTO issue (project, author, title)
SELECT project, user, :title FROM member WHERE user = :auth_sub AND project = :project RETURNING id;
`
)

// openQueries suit a server with no auth.
const openQueries = `
-- name: newest public
SELECT id FROM issue ORDER BY id DESC LIMIT :limit;
-- name: total public
SELECT count(*) AS n FROM issue;
`

type object = map[string]any

// site is a server on loopback, with a database of its own.
type site struct {
	testing.TB
	ctx    context.Context
	db     *freshet.DB
	server *server.Server
	url    string
	dir    string
	log    logBuffer
}

type logBuffer struct {
	sync.Mutex
	strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Builder.Write(p)
}

func (b *logBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.Builder.String()
}

func newDatabase(t testing.TB) *site {
	s := &site{TB: t, dir: t.TempDir()}
	var cancel context.CancelFunc
	s.ctx, cancel = context.WithTimeout(t.Context(), time.Minute) // only a failing test waits that long
	t.Cleanup(cancel)
	var err error
	s.db, err = freshet.Open(s.ctx, filepath.Join(s.dir, "app.db"), freshet.Options{Synchronous: freshet.SyncOff})
	s.must(err)
	t.Cleanup(func() { s.must(s.db.Close()) })
	s.write(schema)
	return s
}

func (s *site) serve(opts server.Options) *site {
	s.Helper()
	opts.Logger = slog.New(slog.NewTextHandler(&s.log, nil))
	var err error
	s.server, err = server.New(s.ctx, s.db, opts)
	s.must(err)
	web := httptest.NewServer(s.server)
	s.Cleanup(web.Close)
	s.Cleanup(s.server.Close)
	s.url = web.URL
	return s
}

func newSite(t testing.TB, opts server.Options) *site { return newDatabase(t).serve(opts) }

func withAuth() server.Options {
	return server.Options{Queries: queries, JWTSecret: []byte(secret), AdminToken: adminToken}
}

func (s *site) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *site) write(sql string, args ...any) {
	s.Helper()
	_, err := s.db.SQL().ExecContext(s.ctx, sql, args...)
	s.must(err)
}

func (s *site) writeFile(name, text string) string {
	path := filepath.Join(s.dir, name)
	s.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// await polls, for what nothing announces.
func (s *site) await(what string, holds func() bool) {
	for s.Helper(); !holds(); time.Sleep(5 * time.Millisecond) {
		if s.ctx.Err() != nil {
			s.Fatalf("it never came to be that %s; the log has:\n%s", what, &s.log)
		}
	}
}

func (s *site) awaitMetric(line string) {
	s.Helper()
	s.await("the metrics had "+line, func() bool { return strings.Contains(s.get("/metrics").body, "\n"+line+"\n") })
}

func sign(claims jwt.MapClaims) string {
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
	return token
}

func tokenOf(user string) string {
	return sign(jwt.MapClaims{"sub": user, "exp": time.Now().Add(time.Hour).Unix()})
}

// briefToken lasts for one to two seconds.
func briefToken(user string) string {
	return sign(jwt.MapClaims{"sub": user, "exp": time.Now().Add(2 * time.Second).Unix()})
}

func bearer(token string) string { return "Authorization: Bearer " + token }

func headerOf(lines []string) http.Header {
	header := http.Header{}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}
	return header
}

func (s *site) open(method, path, body string, headers ...string) *http.Response {
	s.Helper()
	r, err := http.NewRequestWithContext(s.ctx, method, s.url+path, strings.NewReader(body))
	s.must(err)
	r.Header = headerOf(headers)
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	s.must(err)
	s.Cleanup(func() { response.Body.Close() })
	return response
}

type reply struct {
	*site
	status int
	header http.Header
	body   string
}

func (s *site) read(r *http.Response) reply {
	s.Helper()
	body, err := io.ReadAll(r.Body)
	s.must(err)
	return reply{s, r.StatusCode, r.Header, string(body)}
}

func (s *site) get(path string, headers ...string) reply {
	s.Helper()
	return s.read(s.open("GET", path, "", headers...))
}

func (s *site) post(path, body string, headers ...string) reply {
	s.Helper()
	return s.read(s.open("POST", path, body, headers...))
}

func (r reply) want(status int, part string) {
	if r.Helper(); r.status != status || !strings.Contains(r.body, part) {
		r.Errorf("got %d %.300s, want %d with %s", r.status, r.body, status, part)
	}
}

type failure struct {
	Code    int
	Message string
}

// copyOf is a client's copy of a result. Patches are applied to it by a library that is not ours.
type copyOf struct {
	*site
	id, cursor string
	rows       json.RawMessage
	failure    *failure
	patches    []string
}

type entry struct {
	Subscription, Cursor string
	Version              int
	Rows, Patch          json.RawMessage
	Error                *failure
}

func (c *copyOf) take(e entry) {
	c.Helper()
	switch c.failure = e.Error; {
	case e.Error != nil:
		c.rows = json.RawMessage(`["unknown"]`)
	case e.Rows != nil:
		c.rows = e.Rows
	default:
		patch, err := jsonpatch.DecodePatch(e.Patch)
		c.must(err)
		c.rows, err = patch.Apply(c.rows)
		c.must(err)
		c.patches = append(c.patches, string(e.Patch))
	}
	c.cursor = e.Cursor
}

func (c *copyOf) want(rows string) {
	if c.Helper(); c.failure != nil || !jsonpatch.Equal(c.rows, []byte(rows)) {
		c.Fatalf("got %.300s and %v, want %s", c.rows, c.failure, rows)
	}
}

func (c *copyOf) wantFailure(code int, part string) {
	c.Helper()
	c.site.wantFailure(c.failure, code, part)
}

func (s *site) wantFailure(f *failure, code int, part string) {
	if s.Helper(); f == nil || f.Code != code || !strings.Contains(f.Message, part) {
		s.Fatalf("got the error %v, want %d with %q", f, code, part)
	}
}

type client struct {
	*site
	ws      *websocket.Conn
	copies  map[string]*copyOf
	version int
}

func (s *site) tryDial(headers ...string) (*client, *http.Response, error) {
	ws, response, err := websocket.Dial(s.ctx, s.url+"/v1/ws", &websocket.DialOptions{HTTPHeader: headerOf(headers)})
	if err == nil {
		ws.SetReadLimit(-1)
		s.Cleanup(func() { ws.CloseNow() })
	}
	return &client{site: s, ws: ws, copies: map[string]*copyOf{}}, response, err
}

func (s *site) dial(headers ...string) *client {
	s.Helper()
	c, _, err := s.tryDial(headers...)
	s.must(err)
	return c
}

func (c *client) send(method string, params any) {
	c.Helper()
	text, err := json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	c.must(err)
	c.must(c.ws.Write(c.ctx, websocket.MessageText, text))
}

type answer struct {
	Method string
	Result json.RawMessage
	Error  *failure
	Params struct {
		Version  int
		Patches  []entry
		Mutation int
		User     *string
	}
}

// next reads one message, and applies it if it is an update.
func (c *client) next() (a answer) {
	c.Helper()
	_, text, err := c.ws.Read(c.ctx)
	c.must(err)
	if c.must(json.Unmarshal(text, &a)); a.Method == "update" {
		if a.Params.Version <= c.version {
			c.Errorf("version %d came after %d", a.Params.Version, c.version)
		}
		c.version = a.Params.Version
		for _, e := range a.Params.Patches {
			c.copies[e.Subscription].take(e)
		}
	}
	return a
}

func (c *client) try(method string, params any) answer {
	c.Helper()
	for c.send(method, params); ; {
		if a := c.next(); a.Method == "" {
			return a
		}
	}
}

func (c *client) call(method string, params any) string {
	c.Helper()
	a := c.try(method, params)
	if a.Error != nil {
		c.Fatalf("%s %v: %v", method, params, a.Error)
	}
	return string(a.Result)
}

func (c *client) refused(method string, params any, code int, part string) {
	c.Helper()
	c.wantFailure(c.try(method, params).Error, code, part)
}

func (c *client) subscribe(params object) *copyOf { return c.resume(params, &copyOf{}) }

func (c *client) resume(params object, from *copyOf) *copyOf {
	c.Helper()
	params["cursor"] = from.cursor
	var e entry
	c.must(json.Unmarshal([]byte(c.call("subscribe", params)), &e))
	held := &copyOf{site: c.site, id: e.Subscription, rows: from.rows}
	held.take(e)
	c.copies[e.Subscription] = held
	return held
}

// settle returns once the client has every commit so far.
func (c *client) settle() {
	c.Helper()
	c.call("ping", nil)
}

// listener reads server-sent events.
type listener struct {
	*copyOf
	lines *bufio.Reader
}

// listen returns once the first event is in. The stream resumes from a copy, if one is given.
func (s *site) listen(query string, from *copyOf, headers ...string) *listener {
	s.Helper()
	held := &copyOf{site: s}
	if from != nil {
		held.rows, headers = from.rows, append(headers, "Last-Event-ID: "+from.cursor)
	}
	r := s.open("GET", "/v1/live?"+query, "", headers...)
	if kind := r.Header.Get("Content-Type"); kind != "text/event-stream" {
		s.Fatalf("got %s: %s", kind, s.read(r).body)
	}
	l := &listener{held, bufio.NewReader(r.Body)}
	l.next()
	return l
}

// next reads an event, applies it unless it has a name, and returns that.
func (l *listener) next() string {
	l.Helper()
	fields := map[string]string{}
	for {
		line, err := l.lines.ReadString('\n')
		if l.must(err); line == "\n" {
			break
		}
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		fields[name] = value
	}
	if fields["event"] == "" {
		e := entry{Cursor: fields["id"]}
		l.must(json.Unmarshal([]byte(fields["data"]), &e))
		l.take(e)
	}
	return fields["event"]
}

func (l *listener) wantEnd() {
	l.Helper()
	if rest, err := io.ReadAll(l.lines); err != nil || len(rest) > 0 {
		l.Errorf("the stream went on with %q and %v", rest, err)
	}
}

func sql(format string, args ...any) object { return object{"sql": fmt.Sprintf(format, args...)} }

func name(name string, params any) object { return object{"name": name, "params": params} }
