package server_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/server"
)

// Named queries, under a prefix of a larger site.
func Example() {
	db := openTodos()
	defer db.Close()
	live, err := server.New(context.Background(), db, server.Options{Queries: `
		-- name: todos public
		SELECT title FROM todo ORDER BY title LIMIT :limit`})
	check(err)
	mux := http.NewServeMux()
	mux.Handle("/live/", http.StripPrefix("/live", live))
	web := httptest.NewServer(mux)
	defer web.Close()
	defer live.Close()

	response, err := http.Post(web.URL+"/live/v1/query", "application/json", strings.NewReader(`{"name":"todos","params":{"limit":1}}`))
	check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	check(err)
	fmt.Print(string(answer))
	// Output: {"version":2,"columns":["title"],"rows":[{"title":"Fish"}]}
}

// A program that has sessions of its own needs no JWT.
func ExampleOptions_claims() {
	db := openTodos()
	defer db.Close()
	users := map[string]string{"a long random key": "otter"} // by session
	live, err := server.New(context.Background(), db, server.Options{
		Queries: `
			-- name: myTodos
			SELECT title FROM todo WHERE owner = :auth_sub`,
		Claims: func(r *http.Request) (map[string]any, error) {
			cookie, err := r.Cookie("session")
			if err != nil || users[cookie.Value] == "" {
				return nil, nil // nobody is signed in
			}
			return map[string]any{"sub": users[cookie.Value]}, nil
		},
	})
	check(err)
	defer live.Close()

	request := httptest.NewRequest(http.MethodPost, "/v1/query", strings.NewReader(`{"name":"myTodos"}`))
	request.AddCookie(&http.Cookie{Name: "session", Value: "a long random key"})
	response := httptest.NewRecorder()
	live.ServeHTTP(response, request)
	fmt.Print(response.Body)
	// Output: {"version":2,"columns":["title"],"rows":[{"title":"Swim"}]}
}

// Permissions are SQL over the claims of a token.
func ExampleNew() {
	db := openTodos()
	defer db.Close()
	secret := []byte("32 or more random bytes, kept out of the code")
	live, err := server.New(context.Background(), db, server.Options{JWTSecret: secret, Queries: `
		-- name: myTodos
		SELECT title FROM todo WHERE owner = :auth_sub`})
	check(err)
	defer live.Close()

	// Whatever signs users in gives them this.
	claims := jwt.MapClaims{"sub": "otter", "exp": time.Now().Add(time.Hour).Unix()}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(secret)
	check(err)
	request := httptest.NewRequest(http.MethodPost, "/v1/query", strings.NewReader(`{"name":"myTodos"}`))
	request.Header.Set("Authorization", "Bearer "+token)
	response := httptest.NewRecorder()
	live.ServeHTTP(response, request)
	fmt.Print(response.Body)
	// Output: {"version":2,"columns":["title"],"rows":[{"title":"Swim"}]}
}

func ExampleServer_Shutdown() {
	db := openTodos()
	defer db.Close()
	live, err := server.New(context.Background(), db, server.Options{})
	check(err)
	web := httptest.NewServer(live)
	defer web.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	check(live.Shutdown(ctx)) // first, since it ends the streams that the HTTP server would wait for
	health, err := http.Get(web.URL + "/healthz")
	check(err)
	defer health.Body.Close()
	fmt.Println(health.Status)
	// Output: 503 Service Unavailable
}

func openTodos() *freshet.DB {
	db, err := freshet.Open(context.Background(), ":memory:", freshet.Options{})
	check(err)
	_, err = db.SQL().Exec(`CREATE TABLE todo (owner TEXT, title TEXT); INSERT INTO todo VALUES ('otter', 'Swim'), ('heron', 'Fish')`)
	check(err)
	return db
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
