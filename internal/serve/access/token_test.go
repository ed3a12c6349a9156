package access

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

func TestATokenIsVerifiedOnceAndStillExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		secret := []byte("a secret of thirty-two bytes or more")
		v, err := newVerifier(t.Context(), Keys{Secret: secret}, nil)
		if err != nil {
			t.Fatal(err)
		}
		gate, claims := Gate{verifier: v}, jwt.MapClaims{"sub": "otter", "exp": time.Now().Add(time.Minute).Unix()}
		token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(secret)
		good := func(token string) bool {
			id, err := gate.Identify(t.Context(), token)
			return err == nil && id.claims["sub"] == "otter"
		}
		if !good(token) || good(token[:len(token)-4]+"AAAA") {
			t.Fatal("the signature is not what decides")
		}
		if v.secret = []byte("with which it cannot be verified again"); !good(token) {
			t.Error("it was verified again")
		}
		v.secret = secret
		if time.Sleep(time.Minute + time.Second); good(token) {
			t.Error("it outlasted its expiry")
		}
	})
}
