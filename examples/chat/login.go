package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// signingKey signs the tokens that both Freshet and the app's own routes check. A token's subject is its user.
type signingKey []byte

// devLogin is FOR DEVELOPMENT ONLY: it signs anybody in under any name.
// Replace it with a handler that checks a password or a session before it signs the token.
func (key signingKey) devLogin(w http.ResponseWriter, r *http.Request) {
	claims := jwt.RegisteredClaims{Subject: r.FormValue("user"), ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour))}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(key))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	fmt.Fprint(w, token)
}

// signedIn serves act to those who have a token.
func (key signingKey) signedIn(act action) http.HandlerFunc {
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}))
	return func(w http.ResponseWriter, r *http.Request) {
		var claims jwt.RegisteredClaims
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		_, err := parser.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return []byte(key), nil })
		if err != nil || claims.Subject == "" {
			http.Error(w, "Sign in first.", http.StatusUnauthorized)
			return
		}
		act.serve(w, r, claims.Subject)
	}
}
