package server_test

import (
	"strings"
	"testing"

	"github.com/freshet/freshet/server"
)

// Clients depend on all of these. Add to the list, and never take from it.
func TestRoutesStay(t *testing.T) {
	s := newSite(t, server.Options{Dev: true})
	for route, want := range map[string]int{
		"GET /v1/ws":                426, // for want of an upgrade
		"GET /v1/live?sql=SELECT+1": 200,
		"POST /v1/query":            200,
		"POST /v1/read":             200,
		"POST /v1/exec":             200,
		"POST /v1/mutate":           200,
		"GET /healthz":              200,
		"HEAD /healthz":             200,
		"GET /readyz":               200,
		"HEAD /readyz":              200,
		"GET /metrics":              200,
		"HEAD /metrics":             200,
		"GET /inspector":            200,
		"POST /inspector":           200,
		"GET /inspector/":           200,
	} {
		method, path, _ := strings.Cut(route, " ")
		var body string
		if method == "POST" {
			body = `{"sql":"SELECT 1","client":"a client of the test","number":1}`
		}
		if got := s.open(method, path, body).StatusCode; got != want {
			t.Errorf("%s: got %d, want %d", route, got, want)
		}
	}
}
