package inspector

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestPages(t *testing.T) {
	for name, c := range map[string]struct {
		serve  func(http.ResponseWriter)
		status int
		text   string
	}{
		"no token":      {func(w http.ResponseWriter) { Serve(w, "") }, 200, `name="freshet-token" content=""`},
		"awkward token": {func(w http.ResponseWriter) { Serve(w, `"><b>&`) }, 200, `content="&#34;&gt;&lt;b&gt;&amp;"`},
		"sign-in":       {func(w http.ResponseWriter) { ServeSignIn(w, false) }, 401, `role="alert"></p>`},
		"wrong token":   {func(w http.ResponseWriter) { ServeSignIn(w, true) }, 401, "not the admin token"},
	} {
		w := httptest.NewRecorder()
		c.serve(w)
		if body := w.Body.String(); w.Code != c.status || !strings.Contains(body, c.text) {
			t.Errorf("%s: got status %d and %.400s", name, w.Code, body)
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "script-src 'sha256-") {
			t.Errorf("%s: the policy is %s", name, policy)
		}
	}
}
