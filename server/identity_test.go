package server_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/freshet/freshet/server"
)

// withSessions serves a site whose cookie, or else whose bearer token, is a key of the map.
// A value is claims, an error, hangs, or anything else to panic with.
func withSessions(t *testing.T, opts server.Options) (*site, *sync.Map) {
	sessions := new(sync.Map)
	sessions.Store("a", object{"sub": "otter", "level": 1})
	opts.Queries = queries
	opts.Claims = func(r *http.Request) (map[string]any, error) {
		key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if cookie, err := r.Cookie("session"); err == nil {
			key = cookie.Value
		}
		switch session, _ := sessions.Load(key); session := session.(type) {
		case nil:
			return nil, r.Context().Err()
		case object:
			return session, r.Context().Err()
		case hangs:
			<-r.Context().Done()
			return nil, r.Context().Err()
		case error:
			return nil, session
		default:
			panic(session)
		}
	}
	return newSite(t, opts), sessions
}

type hangs struct{}

const cookie = "Cookie: session=a"

func TestAProgramsOwnSessions(t *testing.T) {
	s, sessions := withSessions(t, server.Options{AdminToken: adminToken, AllowedOrigins: []string{"https://app.example"}})
	const visible = `{"name":"visible"}`
	s.post("/v1/query", visible, cookie).want(200, `[{"title":"of one"}]`)
	s.post("/v1/query", visible, bearer("a")).want(200, `[{"title":"of one"}]`)
	s.post("/v1/query", `{"name":"me"}`, cookie).want(200, `"level":1`)
	s.post("/v1/query", visible).want(401, "signed in")
	s.post("/v1/query", `{"name":"total"}`).want(200, `"n":2`)
	s.post("/v1/query", `{"name":"total"}`, bearer("unknown")).want(401, "token")
	s.post("/v1/query", `{"sql":"SELECT 1"}`, cookie).want(403, "admin")
	s.post("/v1/query", `{"sql":"SELECT 1"}`, cookie, bearer(adminToken)).want(200, "rows")
	s.post("/v1/query", visible, cookie, "Origin: https://other.example").want(403, "origin")
	allowed := s.post("/v1/query", visible, cookie, "Origin: https://app.example")
	if allowed.header.Get("Access-Control-Allow-Credentials") != "true" {
		t.Errorf("an allowed site cannot send its cookies: %v", allowed.header)
	}

	for session, status := range map[*any]int{
		new(any(object{"role": "guest"})):          401,
		new(any(object{"sub": "otter", "exp": 1})): 401,
		new(any(object{"sub": func() {}})):         503,
		new(any(errors.New("private cause"))):      503,
		new(any("private panic")):                  503,
	} {
		sessions.Store("a", *session)
		if r := s.post("/v1/query", visible, cookie); r.status != status || strings.Contains(r.body, "private") {
			t.Errorf("%v gave %d %s", *session, r.status, r.body)
		}
	}
	if log := s.log.String(); !strings.Contains(log, "private cause") || !strings.Contains(log, "private panic") {
		t.Errorf("the log has %s", log)
	}
}

func TestATokenComesBeforeASession(t *testing.T) {
	s, _ := withSessions(t, server.Options{JWTSecret: []byte(secret)})
	s.post("/v1/query", `{"name":"visible"}`, cookie, bearer(tokenOf("heron"))).want(200, "of two")
	s.post("/v1/query", `{"name":"visible"}`, cookie, bearer("a")).want(401, "malformed")
	s.post("/v1/query", `{"name":"visible"}`, cookie).want(200, "of one")
}

func TestConnectionsFollowTheirSession(t *testing.T) {
	const ended, unchecked = websocket.StatusPolicyViolation, websocket.StatusTryAgainLater
	for _, test := range []struct {
		end  any
		code websocket.StatusCode
	}{{nil, ended}, {object{"sub": "heron"}, ended}, {errors.New("down"), unchecked}, {"a panic", unchecked}, {hangs{}, unchecked}} {
		end := test.end
		s, sessions := withSessions(t, server.Options{Heartbeat: 5 * time.Millisecond, WriteTimeout: time.Second})
		c, signedOut := s.dial(cookie), s.dial(cookie)
		me, events := c.subscribe(name("me", nil)), s.listen("name=visible", nil, cookie)
		signedOut.call("auth", object{"token": nil})

		sessions.Store("a", object{"sub": "otter", "level": 2})
		c.next()
		me.want(`[{"sub":"otter","role":null,"level":2,"org":null}]`)
		signedOut.refused("query", name("visible", nil), -32001, "signed in")

		sessions.Store("a", end)
		if _, message, err := c.ws.Read(s.ctx); websocket.CloseStatus(err) != test.code {
			t.Errorf("after %v the socket gave %s and %v", end, message, err)
		}
		if rest, err := io.ReadAll(events.lines); err != nil || strings.Contains(string(rest), "of two") {
			t.Errorf("after %v the stream gave %s and %v", end, rest, err)
		}
	}
}
