package access_test

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/freshet/freshet/internal/serve/access"
)

const password = "hunter2"

// provider serves a JWK Set behind a redirect and a password.
type provider struct {
	address string
	answer  atomic.Pointer[http.HandlerFunc]
}

func newProvider(t *testing.T, answer http.HandlerFunc) *provider {
	p := new(provider)
	p.answer.Store(&answer)
	routes := http.NewServeMux()
	routes.Handle("/moved", http.RedirectHandler("/keys", http.StatusFound))
	routes.HandleFunc("/keys", func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			t.Errorf("the provider got the password %q", given)
		}
		(*p.answer.Load())(w, r)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	p.address = "http://freshet:" + password + "@" + server.Listener.Addr().String() + "/moved"
	return p
}

func body(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func keyNamed(name string) ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(name))
	return ed25519.NewKeyFromSeed(seed[:])
}

func setOf(name string) http.HandlerFunc { return setWith(name, name) }

// setWith publishes the key of signer under the name kid.
func setWith(kid, signer string) http.HandlerFunc {
	public := base64.RawURLEncoding.EncodeToString(keyNamed(signer)[ed25519.SeedSize:])
	return body(fmt.Sprintf(`{"keys":[{"kty":"OKP","crv":"Ed25519","kid":%q,"x":%q}]}`, kid, public))
}

// accepts reports whether the gate takes a token that names the key kid, and is signed with signer.
func accepts(t *testing.T, gate *access.Gate, kid, signer string) bool {
	t.Helper()
	return identify(t, gate, kid, signer) == nil
}

func identify(t *testing.T, gate *access.Gate, kid, signer string) error {
	t.Helper()
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{"sub": "otter"})
	token.Header["kid"] = kid
	signed, err := token.SignedString(keyNamed(signer))
	if err != nil {
		t.Fatal(err)
	}
	_, err = gate.Identify(t.Context(), signed)
	return err
}

func (p *provider) open(t *testing.T, log io.Writer) *access.Gate {
	t.Helper()
	gate, err := access.NewGate(t.Context(), false, access.Keys{URL: p.address}, slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	return gate
}

func TestKeysRotate(t *testing.T) {
	p := newProvider(t, setOf("old"))
	gate := p.open(t, io.Discard)
	if !accepts(t, gate, "old", "old") || accepts(t, gate, "old", "other") {
		t.Error("the first key does not tell its own tokens from others")
	}
	p.answer.Store(new(setOf("new")))
	if !accepts(t, gate, "new", "new") || accepts(t, gate, "old", "old") {
		t.Error("the new key has not replaced the old")
	}
	p.answer.Store(new(body(`{"keys":[]}`)))
	if accepts(t, gate, "other", "other") || accepts(t, gate, "new", "new") {
		t.Error("an empty set has not revoked the key")
	}
}

func TestAKeyThatWasNotLookedForIsNotRefusedForGood(t *testing.T) {
	gate := newProvider(t, setOf("old")).open(t, io.Discard)
	for _, c := range []struct {
		kid  string
		want access.Reason
	}{
		{"a", access.Unauthorized},
		{"b", access.Unauthorized},
		{"c", access.Unauthorized},
		{"c", access.Unauthorized},
		{"d", access.Unavailable},
	} {
		if refusal, _ := errors.AsType[*access.Refusal](identify(t, gate, c.kid, c.kid)); refusal.Reason != c.want {
			t.Errorf("the key %s gave %v", c.kid, refusal)
		}
	}
}

func TestAFailingProvider(t *testing.T) {
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		cause  string
	}{
		"hangs up":     {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "EOF"},
		"not found":    {http.NotFound, "404"},
		"a page":       {body("<html>"), "must be a JWK Set"},
		"other JSON":   {body(`{"error":"try later"}`), "must be a JWK Set"},
		"null":         {body(`null`), "must be a JWK Set"},
		"a broken key": {body(`{"keys":[{"kty":"RSA","kid":"new"}]}`), "JWK"},
	} {
		t.Run(name, func(t *testing.T) {
			namesCause := func(message string) bool {
				return strings.Contains(message, c.cause) && !strings.Contains(message, password)
			}
			p := newProvider(t, c.answer)
			quiet := slog.New(slog.DiscardHandler)
			if _, err := access.NewGate(t.Context(), false, access.Keys{URL: p.address}, quiet); !namesCause(fmt.Sprint(err)) {
				t.Errorf("at start: %v; want %q and no password", err, c.cause)
			}

			var log strings.Builder
			p.answer.Store(new(setOf("old")))
			gate := p.open(t, &log)
			p.answer.Store(&c.answer)
			if accepts(t, gate, "new", "new") || !accepts(t, gate, "old", "old") {
				t.Error("a failed fetch changed the keys")
			}
			if refusal, _ := errors.AsType[*access.Refusal](identify(t, gate, "new", "new")); refusal.Reason != access.Unavailable {
				t.Errorf("an unknown key is refused for good: %v", refusal)
			}
			if !namesCause(log.String()) {
				t.Errorf("logged %q; want %q and no password", log.String(), c.cause)
			}
			p.answer.Store(new(setOf("new")))
			if !accepts(t, gate, "new", "new") {
				t.Error("the provider is back, and its key is refused")
			}
		})
	}
}

func TestOddKeysAndMembersAreSkipped(t *testing.T) {
	type object = map[string]any
	encode := base64.RawURLEncoding.EncodeToString
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	point, _ := ecKey.PublicKey.Bytes()
	rsaWith := func(members object) object {
		members["kty"], members["n"], members["e"] = "RSA", encode(rsaKey.N.Bytes()), "AQAB"
		return members
	}
	set, _ := json.Marshal(object{"keys": []any{
		nil, "text", object{}, object{"kty": "AKP", "kid": "future"}, object{"kty": "RSA", "kid": "broken", "n": "!", "e": 3},
		object{"kty": "oct", "kid": "secret", "k": "AAAA"}, object{"kty": "OKP", "crv": "Ed25519", "kid": "short", "x": "AAAA"},
		object{"kty": "EC", "crv": "secp256k1", "kid": "shared", "x": "AAAA", "y": "AAAA"},
		rsaWith(object{"kid": "hex", "alg": "RS256", "x5t": "8A1F00C4D2E97B3650AA", "x5c": []string{"no certificate"}}),
		rsaWith(object{"kid": "odd", "use": "signing", "key_ops": "verify", "x5c": "text", "x5u": "ftp://keys", "x5t#S256": 1}),
		rsaWith(object{"kid": "encrypts", "use": "enc"}),
		rsaWith(object{"kid": "pss", "alg": "PS256"}),
		rsaWith(object{"kid": "shared"}),
		object{"kty": "EC", "crv": "P-256", "kid": "shared", "x": encode(point[1:33]), "y": encode(point[33:])},
	}})
	gate := newProvider(t, body(string(set))).open(t, io.Discard)
	accepts := func(kid string, method jwt.SigningMethod, key any) bool {
		token := jwt.NewWithClaims(method, jwt.MapClaims{"sub": "otter"})
		token.Header["kid"] = kid
		signed, _ := token.SignedString(key)
		_, err := gate.Identify(t.Context(), signed)
		return err == nil
	}
	for kid, want := range map[string]bool{
		"hex": true, "odd": true, "shared": true, "": true, "encrypts": false, "pss": false, "broken": false,
	} {
		if got := accepts(kid, jwt.SigningMethodRS256, rsaKey); got != want {
			t.Errorf("the key %q is accepted: %v", kid, got)
		}
	}
	if !accepts("shared", jwt.SigningMethodES256, ecKey) || accepts("short", jwt.SigningMethodEdDSA, keyNamed("short")) {
		t.Error("keys on curves are misjudged")
	}
}
