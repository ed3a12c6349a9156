package access

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

// latestExpiry is the end of the year 9999, in seconds. In milliseconds, any time since 1978 is greater.
const latestExpiry = 253402300799

// Identity is who a client is. It is immutable, and the zero Identity is nobody.
type Identity struct {
	Admin bool
	// Expires is zero for never.
	Expires time.Time
	claims  jwt.MapClaims // nil without a JWT or a session
	signers []*signingKey // the keys of a JWK Set that may have signed the token
}

// identityOf returns the identity with some claims, whose numbers are json.Numbers. The error is a *Refusal.
func identityOf(claims jwt.MapClaims) (Identity, error) {
	id := Identity{claims: claims}
	if claims["exp"] == nil {
		return id, nil
	}
	number, _ := claims["exp"].(json.Number)
	seconds, err := number.Float64()
	if err != nil || seconds > latestExpiry {
		return Identity{}, refuse(Unauthorized,
			`the token is refused: its "exp" must be a number of seconds since 1970, and not of milliseconds`)
	}
	// Adding to the present puts it on the clock that timers use.
	id.Expires = time.Now().Add(time.Until(time.UnixMilli(int64(max(seconds, 0) * 1000))))
	if id.Expired() {
		return Identity{}, errExpired
	}
	return id, nil
}

// SessionIdentity returns the identity with the claims that a program gives for one of its sessions.
// They are read as the JSON in a token would be.
func SessionIdentity(given map[string]any) (Identity, error) {
	if given == nil {
		return Identity{}, nil
	}
	text, err := json.Marshal(given)
	if err != nil {
		return Identity{}, fmt.Errorf("the claims are not JSON: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var claims jwt.MapClaims
	if err := decoder.Decode(&claims); err != nil {
		return Identity{}, err
	}
	return identityOf(claims)
}

// Expired reports whether the token's time is up, or its key has been withdrawn.
func (id Identity) Expired() bool {
	if slices.ContainsFunc(id.signers, func(key *signingKey) bool { return key.withdrawn.Load() }) {
		return true
	}
	return !id.Expires.IsZero() && time.Until(id.Expires) <= 0
}

// HasClaims reports whether a JWT or a session stands behind the identity.
func (id Identity) HasClaims() bool { return id.claims != nil }

// SameClaims reports whether two identities have equal claims.
func (id Identity) SameClaims(other Identity) bool { return reflect.DeepEqual(id.claims, other.claims) }

// User returns the claim sub if that names somebody, as a number or a string that is not empty does. Otherwise it returns "".
func (id Identity) User() string {
	switch sub := id.claims[id.spelling("sub")].(type) {
	case string:
		return sub
	case json.Number:
		return sub.String()
	}
	return ""
}

// claim returns the value of a claim, which is NULL if it is absent. An array or an object is its JSON, and with asText so is
// a number or a boolean.
func (id Identity) claim(name string, asText bool) value.Value {
	if strings.EqualFold(name, "sub") && id.User() == "" {
		return value.Value{} // or it would match the rows whose owner is ''
	}
	claim := id.claims[id.spelling(name)]
	if strings.EqualFold(name, allClaims) && id.claims != nil {
		claim = map[string]any(id.claims)
	}
	if text, isText := claim.(string); isText {
		return value.NewText(text)
	}
	text, _ := json.Marshal(claim) // it came from JSON
	if v, err := wire.ParseValue(text); err == nil && text[0] != '{' && (!asText || v.IsNull()) {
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
