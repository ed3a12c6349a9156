package server_test

import (
	"encoding/json"
	"testing"

	"github.com/freshet/freshet/server"
)

// preload reads over HTTP, as a server does that renders a page.
func (s *site) preload(request object, headers ...string) *copyOf {
	s.Helper()
	var e entry
	s.must(json.Unmarshal([]byte(s.post("/v1/read", jsonOf(request), headers...).body), &e))
	held := &copyOf{site: s}
	held.take(e)
	return held
}

func TestASubscriptionGoesOnFromTheCursorOfARead(t *testing.T) {
	const gated = `-- name: gated
		SELECT title FROM issue WHERE project = :project AND project IN (SELECT project FROM member WHERE user = :auth_sub) ORDER BY id;`
	for _, request := range []object{name("visible", nil), name("gated", object{"project": 1})} {
		s := newSite(t, server.Options{Queries: queries + gated, JWTSecret: []byte(secret)})
		otter, heron := bearer(tokenOf("otter")), bearer(tokenOf("heron"))
		rendered := s.preload(request, otter)
		rendered.want(`[{"title":"of one"}]`)
		s.write("UPDATE issue SET title = 'public now' WHERE id = 1; UPDATE member SET project = 1")

		other := s.dial(heron).resume(request, rendered)
		if other.want(`[{"title":"public now"}]`); len(other.patches) > 0 {
			t.Errorf("another user got %v from the cursor of %s", other.patches, request["name"])
		}
		live := s.dial(otter).resume(request, rendered)
		if live.want(`[{"title":"public now"}]`); len(live.patches) != 1 {
			t.Errorf("%s started with rows", request["name"])
		}
	}
}
