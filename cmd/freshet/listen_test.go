package main

import (
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
)

// ownAddress returns an IPv4 address of this machine that is not loopback.
func ownAddress(t *testing.T) string {
	interfaces, err := net.Interfaces()
	check(t, err)
	for _, device := range interfaces {
		addresses, err := device.Addrs()
		check(t, err)
		for _, address := range addresses {
			network, ok := address.(*net.IPNet)
			if ok && device.Flags&net.FlagRunning != 0 && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
				return network.IP.String()
			}
		}
	}
	t.Skip("this machine has only loopback")
	return ""
}

func TestServeBeyondLoopback(t *testing.T) {
	own, secret, admin := ownAddress(t), rand.Text()+rand.Text(), rand.Text()
	t.Chdir(t.TempDir())
	queries := "-- name: hello public\nSELECT 'hello' AS word;\n-- name: me\nSELECT :auth_sub AS user;"
	check(t, os.WriteFile("queries.sql", []byte(queries), 0o600))
	otter, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": "otter"}).SignedString([]byte(secret))
	check(t, err)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}} // with no proxy

	for name, listen := range map[string]string{"every interface": ":0", "one address": own + ":0"} {
		t.Run(name, func(t *testing.T) {
			s := serveProcess(t, "--listen", listen, "--queries", "queries.sql", "--jwt-secret", secret,
				"--admin-token", admin, "--allow-origin", "https://app.example.com", ":memory:")
			logged, err := url.Parse(s.URL)
			check(t, err)
			if listen != ":0" && logged.Hostname() != own {
				t.Errorf("it listens at %s, want only %s", s.URL, own)
			}
			site := "http://" + net.JoinHostPort(own, logged.Port())
			for _, c := range []struct {
				body, token, origin string
				status              int
				part                string
			}{
				{`{"name":"hello"}`, "", "", 200, `"word":"hello"`},
				{`{"name":"me"}`, "", "", 401, "token"},
				{`{"name":"me"}`, otter, "", 200, `"user":"otter"`},
				{`{"sql":"SELECT 1 AS n"}`, otter, "", 403, "admin"},
				{`{"sql":"SELECT 1 AS n"}`, admin, "", 200, `"n":1`},
				{`{"name":"hello"}`, "", site, 200, `"word":"hello"`},
				{`{"name":"hello"}`, "", "https://app.example.com", 200, `"word":"hello"`},
				{`{"name":"hello"}`, "", "https://other.example", 403, "--allow-origin"},
			} {
				request, err := http.NewRequestWithContext(t.Context(), "POST", site+"/v1/query", strings.NewReader(c.body))
				check(t, err)
				if c.token != "" {
					request.Header.Set("Authorization", "Bearer "+c.token)
				}
				if c.origin != "" {
					request.Header.Set("Origin", c.origin)
				}
				response, err := client.Do(request)
				check(t, err)
				answer, err := io.ReadAll(response.Body)
				check(t, err)
				check(t, response.Body.Close())
				if response.StatusCode != c.status || !strings.Contains(string(answer), c.part) {
					t.Errorf("%+v: got %d %s", c, response.StatusCode, answer)
				}
			}
		})
	}
}
