package access

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/MicahParks/jwkset"
)

// jwk is those members of a JSON Web Key that a signature's check needs.
// The others, such as certificates and their thumbprints, are never read, so no fault in one can spoil a key.
type jwk struct {
	id, algorithm string
	material
}

type material struct {
	kind, curve, x, y string
	modulus, exponent string
}

// signingKey is a public key of a JWK Set.
type signingKey struct {
	public any
	// withdrawn is set once the key has left the set, which ends the identities that it vouched for.
	withdrawn atomic.Bool
}

// usableKeys returns the keys of a set that can check a signature. It fails only if there are keys and none can.
func usableKeys(set []any, log *slog.Logger) (map[jwk]*signingKey, error) {
	keys := map[jwk]*signingKey{}
	var skipped error
	for _, item := range set {
		object, _ := item.(map[string]any)
		members, public, err := readKey(object)
		if err != nil {
			log.Debug("a key of the JWK Set is skipped", "kid", members.id, "reason", err)
			skipped = err
			continue
		}
		keys[members] = &signingKey{public: public}
	}
	if len(keys) == 0 && skipped != nil {
		return nil, fmt.Errorf("no key of the JWK Set can be used: %w", skipped)
	}
	return keys, nil
}

func readKey(object map[string]any) (members jwk, public any, err error) {
	text := func(name string) string {
		s, _ := object[name].(string)
		return s
	}
	members = jwk{
		id: text("kid"), algorithm: text("alg"),
		material: material{kind: text("kty"), curve: text("crv"), x: text("x"), y: text("y"), modulus: text("n"), exponent: text("e")},
	}
	operations, _ := object["key_ops"].([]any)
	if text("use") == "enc" || slices.Contains(operations, "encrypt") && !slices.Contains(operations, "verify") {
		return members, nil, errors.New("it is for encryption")
	}
	parsed, err := jwkset.NewJWKFromMarshal(jwkset.JWKMarshal{
		KTY: jwkset.KTY(members.kind), CRV: jwkset.CRV(members.curve), X: members.x, Y: members.y, N: members.modulus, E: members.exponent,
	}, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{SkipAll: true})
	if err != nil {
		return members, nil, err
	}
	switch public := parsed.Key().(type) {
	case *rsa.PublicKey, *ecdsa.PublicKey, ed25519.PublicKey:
		return members, public, nil
	}
	return members, nil, errors.New("it is not for signatures")
}
