package page

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestPolicyAllowsOnlyThePagesOwnScript(t *testing.T) {
	w := httptest.NewRecorder()
	New("{{x}}<script>go()</script>").Replace("{{x}}", "<script>other()</script>").Serve(w, http.StatusOK)
	for name, want := range map[string]string{
		"Content-Security-Policy": "default-src 'none'; script-src 'sha256-5KYv+PUboo5h+0+YAtGRPbwv5d/QxzHslP4YGnUaxRw='; " +
			"style-src 'none'; " +
			"img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
		"Content-Type":           "text/html; charset=utf-8",
		"X-Content-Type-Options": "nosniff",
		"Cache-Control":          "no-store",
		"Referrer-Policy":        "same-origin",
	} {
		if got := w.Header().Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}
