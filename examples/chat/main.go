// Chat is a chat with private rooms. GORM writes the rooms, and Freshet keeps each member's page current.
package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/server"
)

//go:embed queries.sql
var queries string

func main() {
	port := flag.Int("port", 8080, "the port on 127.0.0.1")
	flag.Parse()
	if err := run(*port); err != nil {
		log.Fatal(err)
	}
}

func run(port int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	db, err := freshet.Open(ctx, "chat.db", freshet.Options{})
	if err != nil {
		return err
	}
	defer db.Close()
	orm, err := openORM(db)
	if err != nil {
		return err
	}

	key := signingKey(rand.Text() + rand.Text()) // after a restart, pages fetch new tokens
	live, err := server.New(ctx, db, server.Options{Queries: queries, JWTSecret: key, Logger: slog.Default()})
	if err != nil {
		return err
	}
	defer live.Close()

	mux, api := http.NewServeMux(), rooms{orm}
	mux.Handle("/", http.FileServer(http.Dir("public")))
	mux.Handle("/live/", http.StripPrefix("/live", live))
	mux.Handle("POST /rooms", key.signedIn(api.create))
	mux.Handle("POST /rooms/{room}/invite", key.signedIn(api.invite))
	mux.Handle("POST /rooms/{room}/remove", key.signedIn(api.remove))
	mux.HandleFunc("POST /dev/login", key.devLogin)

	// Keep to loopback for as long as devLogin is there.
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return err
	}
	log.Printf("open http://%s (development only: anybody can sign in as anybody)", listener.Addr())
	web := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer web.Close()
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	patience, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return errors.Join(live.Shutdown(patience), web.Shutdown(patience))
}
