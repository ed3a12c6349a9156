package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"log/slog"
	"time"

	"github.com/golang-jwt/jwt/v5"
	lru "github.com/hashicorp/golang-lru/v2"
)

// clockSkew is how far ahead the issuer's clock may be. Expiry has no such allowance.
const clockSkew = 30 * time.Second

// Keys say how JWTs are verified. If neither Secret nor URL is set, no JWT is accepted.
type Keys struct {
	AdminToken       string
	Secret           []byte
	URL              string // of a JWK Set
	Issuer, Audience string
	// OnWithdrawn, if set, is called after a key has left the JWK Set. The identities that it vouched for have then expired.
	OnWithdrawn func()
	// Sessions says that the program also signs users in by itself, through SessionIdentity.
	Sessions bool
}

// verifier checks JWTs.
type verifier struct {
	parser   *jwt.Parser
	secret   []byte
	set      *keySet
	audience string
	// known has the tokens that were last found good, by their hashes. Only time, or the loss of a key, can change that.
	known *lru.Cache[[sha256.Size]byte, Identity]
}

// These bound the memory of verifier.known.
const knownTokens, longestKnownToken = 4096, 4 << 10

// newVerifier returns nil if no JWT is good. It keeps a JWK Set fresh until ctx ends.
func newVerifier(ctx context.Context, keys Keys, log *slog.Logger) (*verifier, error) {
	v := &verifier{secret: keys.Secret, audience: keys.Audience}
	var methods []string
	if len(keys.Secret) > 0 {
		methods = append(methods, "HS256", "HS384", "HS512")
	}
	if keys.URL != "" {
		methods = append(methods, "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
		var err error
		v.set, err = followKeys(ctx, keys.URL, keys.OnWithdrawn, log)
		if err != nil {
			return nil, err
		}
	}
	if methods == nil {
		if keys.Issuer != "" || keys.Audience != "" {
			return nil, errors.New("a JWT issuer or audience needs a secret or a JWKS address too")
		}
		return nil, nil
	}
	options := []jwt.ParserOption{
		jwt.WithValidMethods(methods),
		jwt.WithJSONNumber(),
		jwt.WithLeeway(clockSkew),
		jwt.WithIssuer(keys.Issuer),
	}
	if keys.Audience != "" {
		options = append(options, jwt.WithAudience(keys.Audience))
	}
	v.parser = jwt.NewParser(options...)
	var err error
	v.known, err = lru.New[[sha256.Size]byte, Identity](knownTokens)
	return v, err
}

func (v *verifier) identify(ctx context.Context, token string, hash [sha256.Size]byte) (Identity, error) {
	if known, found := v.known.Get(hash); found && !known.Expired() {
		id, err := identityOf(known.claims) // by the wall clock, which may have been set since
		id.signers = known.signers
		return id, err
	}
	id, err := v.verify(ctx, token)
	if err == nil && len(token) <= longestKnownToken {
		v.known.Add(hash, id)
	}
	return id, err
}

func (v *verifier) verify(ctx context.Context, token string) (Identity, error) {
	claims := jwt.MapClaims{}
	var signers []*signingKey
	_, err := v.parser.ParseWithClaims(token, claims, func(t *jwt.Token) (key any, err error) {
		key, signers, err = v.keyFor(ctx, t)
		return key, err
	})
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case refused:
		return Identity{}, refusal
	case errors.Is(err, jwt.ErrTokenExpired):
		return Identity{}, errExpired
	case err != nil:
		return Identity{}, refuse(Unauthorized, "the token is refused: %v", err)
	case v.audience == "" && namesAudience(claims["aud"]):
		// A provider signs for many applications with the same keys.
		return Identity{}, refuse(Unauthorized, "the token is refused: it is for the audience %v, and the server has none; "+
			"if that is this application, give it as --jwt-audience or Options.JWTAudience", claims["aud"])
	}
	id, err := identityOf(claims)
	id.signers = signers
	return id, err
}

// keyFor returns what checks a token's signature, and the keys of the JWK Set that this stands for.
func (v *verifier) keyFor(ctx context.Context, t *jwt.Token) (key any, signers []*signingKey, err error) {
	if _, critical := t.Header["crit"]; critical { // RFC 7515, section 4.1.11
		return nil, nil, refuse(Unauthorized, `the token is refused: its "crit" header demands extensions, and the server knows none`)
	}
	if _, symmetric := t.Method.(*jwt.SigningMethodHMAC); symmetric {
		return v.secret, nil, nil // never a key of the set, which anybody can read
	}
	id, _ := t.Header["kid"].(string)
	signers, err = v.set.find(ctx, id, t.Method.Alg())
	var set jwt.VerificationKeySet
	for _, signer := range signers {
		set.Keys = append(set.Keys, signer.public)
	}
	return set, signers, err
}

func namesAudience(claim any) bool {
	if list, isList := claim.([]any); isList {
		return len(list) > 0
	}
	return claim != nil && claim != ""
}

// ReadsToken reports whether Identify is the judge of a token, and not a program that signs users in by itself.
func (g *Gate) ReadsToken(token string) bool {
	return !g.sessions || g.verifier != nil || g.isAdminToken(sha256.Sum256([]byte(token)))
}

func (g *Gate) isAdminToken(hash [sha256.Size]byte) bool {
	return g.adminHash != nil && subtle.ConstantTimeCompare(hash[:], g.adminHash[:]) == 1
}

// Identify returns the identity in a JWT or in the admin token. The error is a *Refusal.
func (g *Gate) Identify(ctx context.Context, token string) (Identity, error) {
	switch hash := sha256.Sum256([]byte(token)); {
	case g.isAdminToken(hash):
		return Identity{Admin: true}, nil
	case g.verifier != nil:
		return g.verifier.identify(ctx, token, hash)
	case g.adminHash != nil:
		return Identity{}, refuse(Unauthorized, "the token is not the admin token, and this server has no keys for JWTs")
	}
	return Identity{}, refuse(Unauthorized, "this server takes no tokens: give it --jwt-secret, --jwks-url or --admin-token")
}
