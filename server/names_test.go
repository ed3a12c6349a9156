package server_test

import (
	"os"
	"strings"
	"testing"

	"github.com/freshet/freshet/server"
)

func TestReloadMovesLiveSubscriptions(t *testing.T) {
	t.Parallel()
	s := newDatabase(t)
	const same = "-- name: same public\nSELECT count(*) AS n FROM issue;\n"
	path := s.writeFile("queries.sql", same+`
		-- name: narrowed public
		SELECT id FROM issue;
		-- name: hidden public
		SELECT 1 AS n;
		-- name: removed public
		SELECT 2 AS n`)
	c := s.serve(server.Options{QueriesFile: path, JWTSecret: []byte(secret)}).dial()
	held := map[string]*copyOf{}
	for _, n := range []string{"same", "narrowed", "hidden", "removed"} {
		held[n] = c.subscribe(name(n, nil))
	}

	s.must(os.Rename(s.writeFile("new.sql", same+`
		-- name: narrowed public
		SELECT id FROM issue WHERE project = 2;
		-- name: hidden
		SELECT 1 AS n`), path))
	for held["narrowed"].patches == nil { // unasked
		c.next()
	}
	held["narrowed"].want(`[{"id":2}]`)
	held["hidden"].wantFailure(-32001, "needs a token")
	held["removed"].wantFailure(-32004, "unknown name")

	s.writeFile("queries.sql", same+"-- name: removed public\nSELECT n FROM later")
	s.awaitMetric("freshet_queries_file_broken 1")
	s.await("the fault was logged", func() bool { return strings.Contains(s.log.String(), "line 4: in removed: no such table: later") })
	s.post("/v1/query", `{"name":"narrowed"}`).want(200, `[{"id":2}]`)

	s.write("CREATE TABLE later AS SELECT 3 AS n")
	s.awaitMetric("freshet_queries_file_broken 0")
	c.settle()
	if held["removed"].want(`[{"n":3}]`); held["same"].patches != nil {
		t.Errorf("an unchanged query got %v", held["same"].patches)
	}

	s.must(os.Remove(path))
	s.awaitMetric("freshet_queries_file_broken 1")
	s.post("/v1/query", `{"name":"removed"}`).want(200, `[{"n":3}]`)
}

func TestAFileInCapitalsKeepsItsRules(t *testing.T) {
	opts := withAuth()
	opts.Queries = "\ufeff" + strings.ReplaceAll(strings.ToUpper(queries), "\n", "\r\n")
	s, otter := newSite(t, opts), bearer(tokenOf("otter"))
	s.post("/v1/query", `{"name":"total"}`).want(200, `:2}]`)
	s.post("/v1/query", `{"name":"visible"}`).want(401, "needs a token")
	s.post("/v1/query", `{"name":"visible"}`, otter).want(200, `[{"title":"of one"}]`)
	s.post("/v1/query", `{"name":"visible","params":{"AUTH_SUB":"heron"}}`, otter).want(403, "cannot be set")
	s.post("/v1/query", `{"name":"newest","params":{"limit":1}}`, otter).want(200, `[{"id":2}]`)
	s.post("/v1/query", `{"name":"me"}`, bearer(sign(object{"Role": "guest"}))).want(200, `"ROLE":"guest"`)
}

func TestTimeInNames(t *testing.T) {
	s := newSite(t, server.Options{Queries: "-- name: once public\nSELECT unixepoch('now') > 0 AS n\n" +
		"-- name: ticking public refresh=10ms\nSELECT unixepoch('now', 'subsec') AS t"})
	c := s.dial()
	s.post("/v1/query", `{"name":"once"}`).want(200, `"n":1`)
	c.refused("subscribe", name("once", nil), -32000, "refresh interval")
	ticking := c.subscribe(name("ticking", nil))
	if c.next(); len(ticking.patches) != 1 || !strings.Contains(s.log.String(), "name=once") {
		t.Errorf("got %v, and the log has %s", ticking.patches, &s.log)
	}
}

func TestAHalfWrittenFileIsNotLoaded(t *testing.T) {
	t.Parallel()
	s := newDatabase(t)
	const start = "-- name: mine\nSELECT title FROM issue\n"
	path := s.writeFile("queries.sql", start+"WHERE author = :auth_sub;\n")
	s.serve(server.Options{QueriesFile: path, JWTSecret: []byte(secret)})
	s.writeFile("queries.sql", start)
	s.awaitMetric("freshet_queries_file_broken 1")
	s.post("/v1/query", `{"name":"mine"}`, bearer(tokenOf("otter"))).want(200, `[{"title":"of one"}]`)
}
