package server_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/golang-jwt/jwt/v5"

	"github.com/freshet/freshet/server"
)

func TestClosedByDefault(t *testing.T) {
	s := newSite(t, server.Options{})
	s.post("/v1/query", `{"sql":"SELECT 1"}`).want(403, "--queries FILE")
	s.post("/v1/exec", `{"sql":"DELETE FROM issue"}`).want(403, "--dev")
	s.post("/v1/query", `{"name":"visible"}`).want(404, "--queries FILE")
	s.post("/v1/query", `{"sql":"SELECT 1"}`, bearer("")).want(401, "Bearer")
	s.post("/v1/query", `{"sql":"SELECT 1"}`, bearer("anything")).want(401, "takes no tokens")
	s.get("/v1/live?sql=SELECT+1").want(403, "raw SQL")
	s.get("/inspector").want(403, "--admin-token")
	s.post("/inspector", "token=").want(403, "--admin-token")
	s.dial().refused("auth", object{"token": ""}, -32001, "takes no tokens")
	s.get("/healthz").want(200, `"ok"`)
	s.wantIssues(2)
}

func (s *site) wantIssues(want int) {
	s.Helper()
	var n int
	if s.must(s.db.SQL().QueryRow("SELECT count(*) FROM issue").Scan(&n)); n != want {
		s.Errorf("there are %d issues, want %d", n, want)
	}
}

func TestOnlyTheAdminRunsSQLAndInspects(t *testing.T) {
	s := newSite(t, withAuth())
	pretender := sign(jwt.MapClaims{"sub": "otter", "admin": true, "role": "admin"})
	admin := s.dial(bearer(adminToken))
	for _, c := range []*client{s.dial(), s.dial(bearer(pretender))} {
		for _, method := range []string{"exec", "query", "read", "subscribe", "explain"} {
			c.refused(method, sql("DELETE FROM issue"), -32003, "admin token")
			code := map[bool]int{true: -32003, false: -32602}[method == "explain"]
			c.refused(method, object{"name": "total", "sql": "DELETE FROM issue"}, code, "")
		}
		for _, method := range []string{"explain", "stats", "views", "names"} {
			c.refused(method, name("total", nil), -32003, "admin token")
			admin.call(method, name("total", nil))
		}
	}
	s.wantIssues(2)

	all := admin.subscribe(sql("SELECT id FROM issue"))
	admin.call("exec", sql("DELETE FROM issue WHERE id = 1"))
	all.want(`[{"id":2}]`)
	admin.call("query", name("newest", []int{1}))
	admin.refused("query", name("visible", nil), -32001, "a user's token")
	admin.call("auth", object{"token": nil})
	all.wantFailure(-32003, "admin token")

	const page = "freshet-token"
	for _, r := range []reply{s.get("/inspector"), s.get("/inspector", bearer(pretender)), s.post("/inspector", "token="+adminToken+"x")} {
		if r.want(401, "<form"); strings.Contains(r.body, page) {
			t.Error("the inspector was served")
		}
	}
	s.get("/inspector/", bearer(adminToken)).want(200, page)
	s.post("/inspector", "token="+adminToken).want(200, page)
}

func TestNamesNeedATokenUnlessPublic(t *testing.T) {
	s := newSite(t, withAuth())
	for _, method := range []string{"query", "read", "subscribe"} {
		s.dial().refused(method, name("newest", []int{1}), -32001, "needs a token")
	}
	s.get("/v1/live?name=visible").want(401, "needs a token")
	s.post("/v1/exec", `{"name":"add","params":{"title":"x","project":1}}`).want(401, "needs a token")
	s.post("/v1/query", `{"name":"total"}`).want(200, `[{"n":2}]`)
	s.post("/v1/query", `{"name":"me"}`).want(200, `"sub":null`)
	s.post("/v1/query", `{"name":"visible"}`, bearer(sign(jwt.MapClaims{}))).want(401, `no \"sub\"`)

	otter := bearer(tokenOf("otter"))
	s.post("/v1/exec", `{"name":"add","params":{"title":"x","project":2}}`, otter).want(200, `"changes":0`)
	s.post("/v1/exec", `{"name":"ADD","params":{"Title":"x","project":1}}`, otter).want(200, `"rows":[{"id":3}]`)
	s.post("/v1/query", `{"name":"add","params":{"title":"x","project":1}}`, otter).want(400, "is a mutation")
	s.post("/v1/exec", `{"name":"visible"}`, otter).want(400, "is a query")
	s.post("/v1/query", `{"name":"visible","refresh":1}`, otter).want(400, "refresh")
	s.wantIssues(3)
}

func TestANameThatIsNotPublicNeedsAUser(t *testing.T) {
	s := newSite(t, withAuth())
	const newest = `{"name":"newest","params":[1]}` // which reads no claim
	for _, sub := range []any{nil, "", true, []string{}, object{"id": 1}} {
		token := bearer(sign(jwt.MapClaims{"sub": sub, "role": "anon"}))
		s.post("/v1/query", newest, token).want(401, "needs a user")
		s.dial(token).refused("subscribe", name("newest", []int{1}), -32001, "needs a user")
		s.post("/v1/query", `{"name":"me"}`, token).want(200, `"sub":null,"role":"anon"`)
	}
	s.post("/v1/query", newest, bearer(sign(jwt.MapClaims{"role": "anon"}))).want(401, "needs a user")
	s.post("/v1/query", newest, bearer(sign(jwt.MapClaims{"sub": 0}))).want(200, `[{"id":2}]`)
	s.post("/v1/query", newest, bearer(adminToken)).want(200, `[{"id":2}]`)
}

func TestATokenForSomethingElseIsRefused(t *testing.T) {
	s := newSite(t, withAuth())
	try := func(claim string, value any) reply {
		return s.post("/v1/query", `{"name":"total"}`, bearer(sign(jwt.MapClaims{"sub": "otter", claim: value})))
	}
	for _, audience := range []any{"other", []string{"a", "b"}, 7} {
		try("aud", audience).want(401, "--jwt-audience")
	}
	for _, expiry := range []any{time.Now().Add(-time.Hour).UnixMilli(), time.Now().Add(time.Hour).UnixMilli(), time.Now().UnixNano()} {
		try("exp", expiry).want(401, "milliseconds")
	}
	try("exp", 1e300).want(401, "")
	try("exp", time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC).Unix()).want(200, "")
	try("aud", []string{}).want(200, "")

	token := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": "otter"})
	token.Header["crit"], token.Header["scope"] = []string{"scope"}, "reset a password"
	critical, _ := token.SignedString([]byte(secret))
	s.post("/v1/query", `{"name":"total"}`, bearer(critical)).want(401, "crit")
}

func TestWithAuthOffEveryNameMustBePublic(t *testing.T) {
	s := newDatabase(t)
	for _, opts := range []server.Options{{Queries: queries}, {Queries: queries, AdminToken: adminToken}} {
		_, err := server.New(s.ctx, s.db, opts)
		for _, part := range []string{"visible, newest", "visible public", "--jwt-secret"} {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("got %v, want %s", err, part)
			}
		}
	}

	path := s.writeFile("queries.sql", openQueries)
	c := s.serve(server.Options{QueriesFile: path}).dial()
	total := c.subscribe(name("total", nil))
	s.writeFile("queries.sql", strings.Replace(openQueries, "total public", "total", 1))
	c.next()
	total.wantFailure(-32001, "needs a token")
	s.post("/v1/query", `{"name":"newest","params":[1]}`).want(200, `[{"id":2}]`)
	if !strings.Contains(s.log.String(), "not public (total)") {
		t.Errorf("the log has %s", &s.log)
	}
}

func TestInDevModeNamesAreOpenUnlessTheyReadAClaim(t *testing.T) {
	s := newSite(t, server.Options{Queries: queries, Dev: true})
	s.post("/v1/query", `{"name":"newest","params":[1]}`).want(200, `[{"id":2}]`)
	s.post("/v1/query", `{"name":"visible","params":["otter"]}`).want(401, "--jwt-secret")
	s.post("/v1/query", `{"name":"visible","params":{"auth_sub":"otter"}}`).want(403, "cannot be set")
}

func TestClaimsBindAndAClientCannotSetThem(t *testing.T) {
	s := newSite(t, withAuth())
	token := sign(jwt.MapClaims{"sub": "otter", "role": []string{"a"}, "level": int64(1<<62 + 1), "org": object{"id": 7}})
	s.post("/v1/query", `{"name":"me"}`, bearer(token)).want(200, `{"sub":"otter","role":"[\"a\"]","level":4611686018427387905,"org":7}`)

	for _, headers := range [][]string{nil, {bearer(token)}, {bearer(adminToken)}} {
		c := s.dial(headers...)
		me := c.subscribe(name("me", nil))
		for _, key := range []string{"auth_sub", "AUTH_SUB", ":auth_sub", "$auth_sub", "auth_role", "Auth_Claims"} {
			c.refused("query", name("me", object{key: "heron"}), -32003, "cannot be set")
			c.refused("rebind", object{"subscription": me.id, "params": object{key: "heron"}}, -32003, "cannot be set")
		}
		c.refused("query", name("me", []string{"heron"}), -32000, "surplus")
		c.refused("rebind", object{"subscription": me.id, "params": []string{"heron", "a", "b", "c"}}, -32000, "surplus")
	}
	s.post("/v1/query", `{"name":"mixed","params":["heron"]}`, bearer(token)).want(200, `{"sub":"otter","given":"heron"}`)
	s.get(`/v1/live?name=visible&params={"auth_sub":"heron"}`, bearer(token)).want(403, "cannot be set")
}

func TestBadTokensAreRefusedEverywhere(t *testing.T) {
	opts := withAuth()
	opts.JWTIssuer, opts.JWTAudience = "us", "app"
	s := newSite(t, opts)
	claims := func(key string, value any) jwt.MapClaims {
		c := jwt.MapClaims{"sub": "otter", "iss": "us", "aud": "app"}
		if c[key] = value; value == nil {
			delete(c, key)
		}
		return c
	}
	good := sign(claims("exp", time.Now().Add(time.Hour).Unix()))
	unsigned, _ := jwt.NewWithClaims(jwt.SigningMethodNone, claims("", nil)).SignedString(jwt.UnsafeAllowNoneSignatureType)
	forged, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims("", nil)).SignedString([]byte("another"))
	parts, other := strings.Split(good, "."), strings.Split(sign(claims("sub", "heron")), ".")

	c := s.dial(bearer(good))
	visible := c.subscribe(name("visible", nil))
	for token, why := range map[string]string{
		"nonsense": "malformed", unsigned: "signing method none", forged: "signature",
		parts[0] + "." + other[1] + "." + parts[2]: "signature",
		sign(claims("exp", time.Now().Unix()-1)):   "expired", sign(claims("exp", 1)): "expired",
		sign(claims("exp", 0)): "expired", sign(claims("exp", "soon")): "exp",
		sign(claims("nbf", time.Now().Add(time.Hour).Unix())): "not valid yet",
		sign(claims("iss", "them")):                           "issuer", sign(claims("iss", nil)): "iss",
		sign(claims("aud", "other")): "audience", sign(claims("aud", nil)): "aud",
	} {
		s.post("/v1/query", `{"name":"total"}`, bearer(token)).want(401, why)
		s.get("/v1/live?name=total&token="+token).want(401, why)
		if _, r, err := s.tryDial(bearer(token)); err == nil || r.StatusCode != 401 {
			t.Errorf("a socket opened for a token that is bad for its %s", why)
		}
		if c.refused("auth", object{"token": token}, -32001, why); strings.Contains(s.log.String(), token) {
			t.Errorf("the log has a token:\n%s", &s.log)
		}
	}
	c.settle()
	visible.want(`[{"title":"of one"}]`)
}

func TestAnUnreadableTokenInTheURLIsNotNone(t *testing.T) {
	s := newSite(t, withAuth())
	for _, query := range []string{"token=", "token=%zz", "token=a;b"} {
		s.post("/v1/query?"+query, `{"name":"total"}`).want(401, "token in the URL")
		s.get("/v1/ws?"+query).want(401, "token in the URL")
	}
	s.get("/v1/live?name=total&token=").want(401, "token in the URL")
}

func TestKeysFromAJWKSet(t *testing.T) {
	var published atomic.Value
	publish := func(id string) (signer func(jwt.SigningMethod) string) {
		public, private, _ := ed25519.GenerateKey(nil)
		key := base64.RawURLEncoding.EncodeToString(public)
		published.Store(object{"keys": []object{{"kty": "OKP", "crv": "Ed25519", "kid": id, "x": key}}})
		return func(method jwt.SigningMethod) string {
			token := jwt.NewWithClaims(method, jwt.MapClaims{"sub": "otter"})
			token.Header["kid"] = id
			text, _ := token.SignedString(map[bool]any{true: private, false: []byte(public)}[method == jwt.SigningMethodEdDSA])
			return bearer(text)
		}
	}
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"/keys": published.Load(), "/other": object{}}[r.URL.Path])
	}))
	defer keys.Close()
	publishedNowhere, stranger, first := publish("nowhere"), publish("first"), publish("first")
	s := newSite(t, server.Options{Queries: queries, JWKSURL: keys.URL + "/keys"})
	const visible = `{"name":"visible"}`
	s.post("/v1/query", visible, first(jwt.SigningMethodEdDSA)).want(200, "of one")
	s.post("/v1/query", visible, stranger(jwt.SigningMethodEdDSA)).want(401, "signature")
	s.post("/v1/query", visible, first(jwt.SigningMethodHS256)).want(401, "HS256") // with the public key as a secret
	s.post("/v1/query", visible, publishedNowhere(jwt.SigningMethodEdDSA)).want(401, "no key")

	c := s.dial(first(jwt.SigningMethodEdDSA))
	held := c.subscribe(name("visible", nil))
	second := publish("second")
	s.post("/v1/query", visible, second(jwt.SigningMethodEdDSA)).want(200, "of one")
	c.next() // unasked, since its key has gone
	held.wantFailure(-32001, "expired")

	published.Store(object{"error": "down"})
	s.post("/v1/query", visible, first(jwt.SigningMethodEdDSA)).want(503, "try again")
	c.refused("auth", object{"token": strings.TrimPrefix(first(jwt.SigningMethodEdDSA), bearer(""))}, -32002, "try again")
	s.post("/v1/query", visible, second(jwt.SigningMethodEdDSA)).want(200, "of one")

	if _, err := server.New(s.ctx, s.db, server.Options{JWKSURL: keys.URL + "/other"}); err == nil ||
		!strings.Contains(err.Error(), "no keys") {
		t.Errorf("got %v", err)
	}
}

func TestPermissionsAreLive(t *testing.T) {
	s := newSite(t, withAuth())
	c := s.dial()
	c.call("auth", object{"token": tokenOf("otter")})
	socket, events := c.subscribe(name("visible", nil)), s.listen("name=visible&token="+tokenOf("otter"), nil)
	for _, step := range [][2]string{
		{`INSERT INTO member VALUES ('otter', 2)`, `[{"title":"of one"},{"title":"of two"}]`},
		{`DELETE FROM member WHERE project = 1`, `[{"title":"of two"}]`},
	} {
		s.write(step[0])
		c.next()
		events.next()
		socket.want(step[1])
		events.want(step[1])
	}
	if stats := s.db.Stats(); stats.Builds != 1 || stats.Views != 1 {
		t.Errorf("got %+v", stats)
	}
}

func TestExpiryEndsDeliveryUntilRenewal(t *testing.T) {
	t.Parallel()
	s := newSite(t, withAuth())
	lapsing, renewing := s.dial(bearer(briefToken("otter"))), s.dial(bearer(briefToken("otter")))
	events := s.listen("name=visible", nil, bearer(briefToken("otter")))
	visible, newest := lapsing.subscribe(name("visible", nil)), lapsing.subscribe(name("newest", []int{1}))
	me, total, kept := lapsing.subscribe(name("me", nil)), lapsing.subscribe(name("total", nil)), renewing.subscribe(name("visible", nil))
	lasting := sign(jwt.MapClaims{"sub": "otter", "exp": 4e9})
	if expires := renewing.call("auth", object{"token": lasting}); expires != `{"expires":4000000000000}` {
		t.Errorf("got %s", expires)
	}

	lapsing.next() // unasked
	events.next()
	s.write(`INSERT INTO issue VALUES (3, 1, 'otter', 'later')`)
	lapsing.settle()
	for _, held := range []*copyOf{visible, newest, me, events.copyOf} {
		held.wantFailure(-32001, "expired")
	}
	events.wantEnd()
	total.want(`[{"n":3}]`)
	lapsing.refused("query", name("visible", nil), -32001, "expired")
	lapsing.refused("rebind", object{"subscription": newest.id, "params": []int{9}}, -32001, "expired")
	lapsing.refused("exec", name("add", object{"title": "x", "project": 1}), -32001, "expired")

	const both = `[{"title":"of one"},{"title":"later"}]`
	lapsing.call("auth", object{"token": tokenOf("otter")})
	visible.want(both)
	newest.want(`[{"id":3}]`)
	renewing.settle()
	if kept.want(both); len(kept.patches) != 1 || strings.Contains(kept.patches[0], "of one") {
		t.Errorf("a renewal in time brought %v", kept.patches)
	}
}

func TestASubscribeThatOutlastsItsTokenGivesNoRows(t *testing.T) {
	t.Parallel()
	s := newSite(t, withAuth())
	tx, err := s.db.SQL().Begin()
	s.must(err)
	token := briefToken("otter")
	c, events := s.dial(bearer(token)), s.listen("name=visible", nil, bearer(token))
	s.must(c.ws.Write(s.ctx, websocket.MessageText, []byte(`[
		{"jsonrpc":"2.0","id":1,"method":"subscribe","params":{"name":"visible"}},
		{"jsonrpc":"2.0","method":"exec","params":{"name":"add"}}]`))) // which waits for the lock, and fails
	events.next()
	events.wantFailure(-32001, "expired")
	s.must(tx.Rollback())
	_, text, err := c.ws.Read(s.ctx)
	if s.must(err); !strings.Contains(string(text), "expired") || strings.Contains(string(text), "of one") {
		t.Errorf("got %s", text)
	}
	s.awaitMetric("freshet_subscriptions 0")
}

func TestAnotherTokenMovesTheSubscriptions(t *testing.T) {
	s := newSite(t, withAuth())
	c := s.dial(bearer(tokenOf("otter")))
	visible := c.subscribe(name("visible", nil))
	c.call("auth", object{"token": tokenOf("heron")})
	visible.want(`[{"title":"of two"}]`)
	s.write(`UPDATE issue SET title = 'edited' WHERE project = 1`)
	c.settle()
	visible.want(`[{"title":"of two"}]`)
	c.call("auth", object{"token": nil})
	visible.wantFailure(-32001, "needs a token")
	if c.call("unsubscribe", object{"subscription": visible.id}); s.db.Stats().Subscriptions != 0 {
		t.Errorf("got %+v", s.db.Stats())
	}
}

func TestACursorRevealsNothingToAnotherUser(t *testing.T) {
	s := newSite(t, withAuth())
	otters := s.dial(bearer(tokenOf("otter"))).subscribe(name("visible", nil))
	s.write(`INSERT INTO issue VALUES (3, 1, 'otter', 'private')`)

	heron := s.dial(bearer(tokenOf("heron")))
	with := heron.call("subscribe", object{"name": "visible", "cursor": otters.cursor})
	if without := heron.call("subscribe", name("visible", nil)); strings.Replace(with, `"s1"`, `"s2"`, 1) != without {
		t.Errorf("with the cursor: %s\nwithout it: %s", with, without)
	}
	events := s.listen("name=visible", otters, bearer(tokenOf("heron")))
	if events.patches != nil || string(events.rows) != `[{"title":"of two"}]` {
		t.Errorf("got %s by %v", events.rows, events.patches)
	}
	s.get("/v1/live?name=visible", "Last-Event-ID: "+otters.cursor).want(401, "needs a token")
}

func TestSQLCannotTouchOtherFiles(t *testing.T) {
	s := newSite(t, server.Options{Dev: true})
	existing, created := s.writeFile("other.db", ""), filepath.Join(s.dir, "new.db")
	c := s.dial()
	for _, script := range []string{
		"ATTACH '" + existing + "' AS other", "/* x */ ;attach '" + created + "' AS other", "\ufeffATTACH '" + created + "' AS other",
		"SELECT 1; ATTACH '" + created + "' AS other", "DELETE FROM issue; VACUUM INTO '" + created + "'",
		"COMMIT; VACUUM INTO '" + created + "'",
		"PRAGMA temp_store_directory = '" + s.dir + "'", "EXPLAIN PRAGMA main.TEMP_STORE_DIRECTORY('" + s.dir + "')",
		"PRAGMA writable_schema = ON",
		"PRAGMA hard_heap_limit = 1",
	} {
		for _, method := range []string{"exec", "exec", "query", "subscribe", "explain"} { // twice, for the statement cache
			if a := c.try(method, object{"sql": script}); a.Error == nil || a.Error.Code != -32000 {
				t.Errorf("%s %q gave %s %v", method, script, a.Result, a.Error)
			}
		}
	}
	c.refused("query", sql("SELECT load_extension('%s')", existing), -32000, "not authorized")
	if _, err := os.Stat(created); err == nil {
		t.Error("a file was made")
	}
	s.wantIssues(2)
	c.call("exec", sql("PRAGMA user_version = 3; CREATE VIRTUAL TABLE words USING fts5(text); "+
		"INSERT INTO words SELECT name FROM pragma_table_info('issue')"))
	s.post("/v1/query", `{"sql":"SELECT count(*) AS n FROM words"}`).want(200, `"n":4`)
}
