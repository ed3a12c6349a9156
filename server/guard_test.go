package server_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/freshet/freshet/server"
)

var routes = []string{"/v1/ws", "/v1/live?name=total", "/v1/query", "/v1/exec", "/healthz", "/metrics", "/inspector", "/other"}

func TestAForeignOriginIsRefusedOnEveryRoute(t *testing.T) {
	opts := withAuth()
	opts.AllowedOrigins = []string{"HTTPS://App.example:443/"}
	s := newSite(t, opts)
	for _, origin := range []string{
		"https://other.example", "null", "http://app.example", "https://app.example.other.example",
		"https://app.example:8443", "http://127.0.0.1:1", s.url + "0",
	} {
		for _, route := range routes {
			for _, method := range []string{"GET", "POST", "OPTIONS"} {
				r := s.read(s.open(method, route, `{"sql":"DELETE FROM issue"}`, "Origin: "+origin, bearer(adminToken)))
				if r.want(403, "--allow-origin"); r.header.Get("Access-Control-Allow-Origin") != "" {
					t.Errorf("%s may read the refusal", origin)
				}
			}
		}
		if _, r, err := s.tryDial("Origin: " + origin); err == nil || r.StatusCode != 403 {
			t.Errorf("a socket opened for %s", origin)
		}
	}
	s.wantIssues(2)
	s.get("/v1/live?name=total", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document").want(403, "another site")
	s.get("/metrics", "Sec-Fetch-Site: same-site", "Sec-Fetch-Dest: script").want(403, "another site")
	s.get("/inspector", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document").want(401, "<form")

	for _, origin := range []string{s.url, "https://app.example"} {
		s.dial("Origin: " + origin).settle()
		r, preflight := s.post("/v1/query", `{"name":"total"}`, "Origin: "+origin), s.open("OPTIONS", "/v1/query", "", "Origin: "+origin)
		r.want(200, "rows")
		if r.header.Get("Access-Control-Allow-Origin") != origin ||
			!strings.Contains(preflight.Header.Get("Access-Control-Allow-Headers"), "Authorization") {
			t.Errorf("got %v and %v", r.header, preflight.Header)
		}
	}
	newSite(t, server.Options{AllowedOrigins: []string{"*"}}).get("/healthz", "Origin: https://other.example").want(200, "ok")
}

func TestDevModeServesOnlyThisMachine(t *testing.T) {
	s := newSite(t, server.Options{Dev: true})
	for _, route := range routes {
		// A site whose name now points here has an origin that matches its host.
		for _, host := range []string{"other.example", "localhost.other.example:80", "127.0.0.1.other.example", "0.0.0.0"} {
			s.get(route, "Host: "+host, "Origin: http://"+host).want(403, "dev mode")
		}
		s.get(route, "X-Forwarded-For: 127.0.0.1, 192.0.2.1").want(403, "this machine")
		s.get(route, "Forwarded: for=192.0.2.1").want(403, "this machine")

		recorder := httptest.NewRecorder()
		if s.server.ServeHTTP(recorder, httptest.NewRequest("GET", "http://localhost"+route, nil)); recorder.Code != 403 {
			t.Errorf("another machine got %d from %s", recorder.Code, route)
		}
	}
	for _, host := range []string{"localhost:7420", "LOCALHOST", "app.localhost:80", "[::1]:7420", "127.0.0.2"} {
		s.post("/v1/query", `{"sql":"SELECT 1 AS n"}`, "Host: "+host, "X-Forwarded-For: ::1").want(200, `"n":1`)
	}
	s.get("/inspector").want(200, "freshet-token")
	newSite(t, server.Options{}).get("/healthz", "Host: api.example").want(200, "ok")
}

func TestBadOptions(t *testing.T) {
	s := newDatabase(t)
	for part, opts := range map[string]server.Options{
		"not both":             {Queries: queries, QueriesFile: "queries.sql"},
		"negative":             {MaxConnections: -1},
		"secret is empty":      {JWTSecret: []byte("")},
		"needs a secret":       {JWTAudience: "app"},
		"https://":             {JWKSURL: "keys.json"},
		`"app.example" is not`: {AllowedOrigins: []string{"app.example"}},
		`/path" is not`:        {AllowedOrigins: []string{"https://app.example/path"}},
		`*.example" is not`:    {AllowedOrigins: []string{"https://*.example"}},
		"any site":             {AllowedOrigins: []string{"*"}, Claims: func(*http.Request) (map[string]any, error) { return nil, nil }},
		"cannot read":          {QueriesFile: s.dir + "/none.sql"},
		"bad.sql, line 3":      {QueriesFile: s.writeFile("bad.sql", "-- name: a\nSELECT id,\n titel FROM issue")},
	} {
		if _, err := server.New(s.ctx, s.db, opts); err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %s", err, part)
		}
	}
}
