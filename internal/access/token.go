package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"

	"github.com/freshet/freshet/internal/value"
	"github.com/freshet/freshet/internal/wire"
)

// clockSkew is how far ahead the issuer's clock may be. Expiry has no such allowance.
const clockSkew = 30 * time.Second

// Identity is who a token says that a client is. It is immutable, and the zero Identity is nobody.
type Identity struct {
	Admin bool
	// Expires is zero for never.
	Expires time.Time
	claims  jwt.MapClaims // nil without a JWT
}

// Expired reports whether the token's time is up.
func (id Identity) Expired() bool { return !id.Expires.IsZero() && !time.Now().Before(id.Expires) }

// claim returns the value of a claim, which is NULL if it is absent. An array or an object is its JSON.
func (id Identity) claim(name string) value.Value {
	claim := id.claims[id.spelling(name)]
	if strings.EqualFold(name, allClaims) && id.claims != nil {
		claim = map[string]any(id.claims)
	}
	text, _ := json.Marshal(claim) // it came from JSON
	if v, err := wire.ParseValue(text); err == nil && text[0] != '{' {
		return v
	}
	return value.NewText(string(text))
}

// spelling returns a claim's name as the token has it. If it has several, the one given comes first, and then lower case.
func (id Identity) spelling(name string) string {
	for _, likely := range [...]string{name, strings.ToLower(name)} {
		if _, found := id.claims[likely]; found {
			return likely
		}
	}
	for _, other := range slices.Sorted(maps.Keys(id.claims)) {
		if strings.EqualFold(other, name) {
			return other
		}
	}
	return name
}

// Keys say which tokens are good. With neither Secret nor URL, no JWT is.
type Keys struct {
	AdminToken       string
	Secret           []byte
	URL              string // of a JWK Set
	Issuer, Audience string
}

// verifier checks JWTs.
type verifier struct {
	parser *jwt.Parser
	secret []byte
	set    keyfunc.Keyfunc
}

// newVerifier returns nil if no JWT is good. It keeps a JWK Set fresh until ctx ends.
func newVerifier(ctx context.Context, keys Keys, log *slog.Logger) (*verifier, error) {
	v := &verifier{secret: keys.Secret}
	var methods []string
	if len(keys.Secret) > 0 {
		methods = append(methods, "HS256", "HS384", "HS512")
	}
	if keys.URL != "" {
		methods = append(methods, "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
		var err error
		if v.set, err = fetchKeys(ctx, keys.URL, log); err != nil {
			return nil, err
		}
	}
	if methods == nil {
		if keys.Issuer != "" || keys.Audience != "" {
			return nil, errors.New("a JWT issuer or audience needs a secret or a JWKS address too")
		}
		return nil, nil
	}
	options := []jwt.ParserOption{jwt.WithValidMethods(methods), jwt.WithJSONNumber(), jwt.WithLeeway(clockSkew), jwt.WithIssuer(keys.Issuer)}
	if keys.Audience != "" {
		options = append(options, jwt.WithAudience(keys.Audience))
	}
	v.parser = jwt.NewParser(options...)
	return v, nil
}

var errNoKey = errors.New("the JWK Set has no key for it")

func (v *verifier) verify(ctx context.Context, token string) (Identity, error) {
	id := Identity{claims: jwt.MapClaims{}}
	_, err := v.parser.ParseWithClaims(token, id.claims, func(t *jwt.Token) (any, error) {
		if _, symmetric := t.Method.(*jwt.SigningMethodHMAC); symmetric {
			return v.secret, nil // never a key of the set, which anybody can read
		}
		key, err := v.set.KeyfuncCtx(ctx)(t)
		if err != nil {
			return nil, errNoKey
		}
		return key, nil
	})
	if expires, _ := id.claims.GetExpirationTime(); err == nil && expires != nil {
		id.Expires = time.Now().Add(time.Until(expires.Time)) // on the clock that timers use
	}
	switch {
	case errors.Is(err, jwt.ErrTokenExpired) || id.Expired():
		return Identity{}, errExpired
	case errors.Is(err, errNoKey):
		return Identity{}, refuse(Unauthorized, "the token is refused: %v", errNoKey)
	case err != nil:
		return Identity{}, refuse(Unauthorized, "the token is refused: %v", err)
	}
	return id, nil
}

// Identify returns the identity in a JWT or in the admin token. The error is a *Refusal.
func (g *Gate) Identify(ctx context.Context, token string) (Identity, error) {
	given, admin := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(g.adminToken))
	switch {
	case g.adminToken != "" && subtle.ConstantTimeCompare(given[:], admin[:]) == 1:
		return Identity{Admin: true}, nil
	case g.verifier != nil:
		return g.verifier.verify(ctx, token)
	case g.adminToken != "":
		return Identity{}, refuse(Unauthorized, "the token is not the admin token, and this server has no keys for JWTs")
	}
	return Identity{}, refuse(Unauthorized, "this server takes no tokens: give it --jwt-secret, --jwks-url or --admin-token")
}
