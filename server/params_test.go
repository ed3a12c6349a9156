package server_test

import (
	"net/url"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/freshet/freshet/server"
)

const listQueries = `
-- name: echo public
SELECT :v AS v;
-- name: some public
SELECT id FROM issue WHERE id IN (SELECT value FROM json_each(:ids)) ORDER BY id;
-- name: addAll public
INSERT INTO issue (title) SELECT value ->> 'title' FROM json_each(:issues) RETURNING id, title;
-- name: ofProjects
SELECT id FROM issue
WHERE project IN (SELECT value FROM json_each(:auth_projects)) AND id IN (SELECT value FROM json_each(:ids)) ORDER BY id;
-- name: roles
SELECT value FROM json_each(:auth_claims, '$.roles');
-- name: org
SELECT :auth_org AS org;
`

func withLists(t *testing.T) *site {
	return newSite(t, server.Options{Queries: listQueries, JWTSecret: []byte(secret)})
}

func TestArraysAndObjectsAreParametersOnEveryRoute(t *testing.T) {
	s := withLists(t)
	c := s.dial()
	onSocket := c.subscribe(name("some", object{"ids": []int{2, 3}}))
	onStream := s.listen("name=some&params="+url.QueryEscape(`{"ids": [2, 3]}`), nil)
	if views := s.db.Stats().Views; views != 1 {
		t.Errorf("equal arrays made %d views", views)
	}

	s.post("/v1/exec", `{"name":"addAll","params":{"issues":[{"title":"new"}]}}`).want(200, `"rows":[{"id":3,"title":"new"}]`)
	c.settle()
	onSocket.want(`[{"id":2},{"id":3}]`)
	onStream.next()
	onStream.want(`[{"id":2},{"id":3}]`)
	s.post("/v1/query", `{"name":"some","params":[[1, 9]]}`).want(200, `"rows":[{"id":1}]`)
	s.post("/v1/query", `{"name":"echo","params":[{"$blb":"AA=="}]}`).want(400, "reserved")
}

func TestAURLBindsTheSameTextAsABody(t *testing.T) {
	s := withLists(t)
	const params = `{"v": ["<R&D>", "a` + "\u2028" + `b", 1.50, 18446744073709551617]}`
	const rows = `[{"v":"[\"<R&D>\",\"a` + "\u2028" + `b\",1.50,18446744073709551617]"}]`
	s.post("/v1/query", `{"name":"echo","params":`+params+`}`).want(200, rows)
	s.listen("name=echo&params="+url.QueryEscape(params), nil).want(rows)
}

func TestAClaimMayBeAnArrayOrAnObject(t *testing.T) {
	s := withLists(t)
	token := func(claim string, value any) string { return sign(jwt.MapClaims{"sub": "otter", claim: value}) }
	c := s.dial(bearer(token("projects", []int{1})))
	issues := c.subscribe(name("ofProjects", object{"ids": []int{1, 2}}))
	issues.want(`[{"id":1}]`)
	c.call("auth", object{"token": token("projects", []int{2, 1})})
	issues.want(`[{"id":1},{"id":2}]`)
	c.call("auth", object{"token": tokenOf("otter")})
	issues.want(`[]`)

	for _, roles := range []any{"R&D", []string{"R&D"}} {
		s.post("/v1/query", `{"name":"roles"}`, bearer(token("roles", roles))).want(200, `[{"value":"R&D"}]`)
	}
	// The names that a parameter reserves are ordinary in a claim.
	s.post("/v1/query", `{"name":"org"}`, bearer(token("org", object{"$blob": "AA=="}))).want(200, `"{\"$blob\":\"AA==\"}"`)
	s.post("/v1/query", `{"name":"org"}`, bearer(token("org", object{"$id": 7}))).want(200, `"{\"$id\":7}"`)
}

func TestAnArrayOrAnObjectCannotSetAClaim(t *testing.T) {
	s := withLists(t)
	token := bearer(sign(jwt.MapClaims{"sub": "otter", "projects": []int{1}}))
	both := []int{1, 2}
	c := s.dial(token)
	issues := c.subscribe(name("ofProjects", object{"ids": both}))
	for key, value := range (object{"auth_projects": both, ":AUTH_projects": both, "auth_claims": object{"projects": both}}) {
		params := object{"ids": both, key: value}
		c.refused("query", name("ofProjects", params), -32003, "cannot be set")
		c.refused("rebind", object{"subscription": issues.id, "params": params}, -32003, "cannot be set")
	}
	c.refused("query", name("ofProjects", []any{both, both}), -32000, "surplus")
	c.refused("query", name("ofProjects", object{"ids": both, "auth": object{"projects": both}}), -32000, "unknown parameter")
	s.get("/v1/live?name=ofProjects&params="+url.QueryEscape(`{"ids":[2],"auth_projects":[2]}`), token).want(403, "cannot be set")

	// An object's members are not parameters, and a lone array fills the parameter that is not a claim.
	s.post("/v1/query", `{"name":"ofProjects","params":[{"auth_projects":[2],"ids":2}]}`, token).want(200, `"rows":[]`)
	s.post("/v1/query", `{"name":"ofProjects","params":[[1,2]]}`, token).want(200, `"rows":[{"id":1}]`)
	issues.want(`[{"id":1}]`)
}
