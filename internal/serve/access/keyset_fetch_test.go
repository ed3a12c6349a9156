package access_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet/freshet/internal/serve/access"
)

// fetchThrough has keys fetched through transport for the rest of the test.
func fetchThrough(t *testing.T, transport http.RoundTripper) {
	usual := http.DefaultTransport
	http.DefaultTransport = transport
	t.Cleanup(func() { http.DefaultTransport = usual })
}

func TestKeysOverHTTPS(t *testing.T) {
	server := httptest.NewUnstartedServer(setOf("key"))
	server.Config.ErrorLog = log.New(t.Output(), "", 0) // for the handshake that is meant to fail
	server.StartTLS()
	defer server.Close()
	host := server.Listener.Addr().String()
	p := provider{address: "https://freshet:" + password + "@" + host}

	_, err := access.NewGate(t.Context(), false, access.Keys{URL: p.address}, slog.New(slog.DiscardHandler))
	message := fmt.Sprint(err)
	if !strings.Contains(message, "failed to verify certificate") || !strings.Contains(message, host) ||
		strings.Contains(message, password) {
		t.Errorf("with an untrusted certificate: %v; want the cause, the host and no password", err)
	}

	fetchThrough(t, server.Client().Transport) // which trusts it
	if gate := p.open(t, io.Discard); !accepts(t, gate, "key", "key") || accepts(t, gate, "key", "other") {
		t.Error("the key does not tell its own tokens from others")
	}
}

// inMemory is a provider with no socket, which would keep a fake clock from moving.
type inMemory struct {
	provider
	fetches atomic.Int64
}

func (p *inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	p.fetches.Add(1)
	recorder := httptest.NewRecorder()
	(*p.answer.Load())(recorder, r)
	return recorder.Result(), nil
}

func TestKeysAreFetchedEveryQuarterOfAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p inMemory
		p.answer.Store(new(setOf("old")))
		fetchThrough(t, &p)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var logged strings.Builder
		gate, err := access.NewGate(ctx, false, access.Keys{URL: "https://provider.invalid"}, slog.New(slog.NewTextHandler(&logged, nil)))
		if err != nil {
			t.Fatal(err)
		}
		// Every token names the same kid, so that none of them brings a fetch about.
		after := func(wait time.Duration, fetches int64, signer string) {
			t.Helper()
			time.Sleep(wait)
			synctest.Wait()
			for _, key := range []string{"old", "new"} {
				if got := accepts(t, gate, "old", key); got != (key == signer) {
					t.Errorf("accepts the %s key: %v", key, got)
				}
			}
			if got := p.fetches.Load(); got != fetches {
				t.Errorf("%d fetches, want %d", got, fetches)
			}
		}

		p.answer.Store(new(http.HandlerFunc(http.NotFound)))
		after(15*time.Minute-time.Second, 1, "old")
		after(time.Second, 2, "old")
		if got := logged.String(); strings.Count(got, "level=WARN") != 1 || !strings.Contains(got, "404") {
			t.Errorf("logged %q; want one warning with the cause", got)
		}

		p.answer.Store(new(setWith("old", "new")))
		after(15*time.Minute, 3, "new")
		stop()
		after(time.Hour, 3, "new")
	})
}
