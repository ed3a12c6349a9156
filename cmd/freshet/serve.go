package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	stdlog "log"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/base/quiet"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres"
	"github.com/freshet/freshet/internal/serve/rpc"
	"github.com/freshet/freshet/server"
)

const (
	shutdownTime      = 10 * time.Second
	readHeaderTimeout = 10 * time.Second
	keepAliveTime     = 2 * time.Minute
)

func newServeCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve DB",
		Short: "Serve live queries over WebSocket, server-sent events and HTTP, or to a parent process",
		Long: `Serve live queries: JSON-RPC on the WebSocket /v1/ws, server-sent events at
/v1/live, and POST /v1/query and /v1/exec. With --stdio, serve the same JSON-RPC
on standard input and output instead, one message a line.

On the network, clients call only the names in --queries, and those that are not
public need --jwt-secret or --jwks-url. Raw SQL and the page at /inspector need
--dev or the admin token.

DB is a SQLite file, which is created if absent and put in WAL mode, or :memory:.
With --from it is a replica of Postgres, which is copied and then kept current.
Queries are then in Postgres's SQL, and mutations need --write-to.
Each flag is also a variable: --jwt-secret is FRESHET_JWT_SECRET, and so on.`,
		Example: `  freshet serve --dev app.db
  FRESHET_JWT_SECRET=... freshet serve --listen :7420 --queries queries.sql app.db
  freshet serve --dev --from postgres://app@localhost/app replica.db
  echo '{"jsonrpc":"2.0","id":1,"method":"query","params":{"sql":"SELECT 1 AS n"}}' |
    freshet serve --stdio :memory:`,
		Args: operands("DB"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.complete(cmd); err != nil {
				return usageError(cmd, err)
			}
			return flags.serve(cmd, args[0])
		},
	}
	flags.register(cmd)
	return cmd
}

func (f *serveFlags) serve(cmd *cobra.Command, path string) (err error) {
	ctx := cmd.Context()
	var listener *net.TCPListener
	if err := f.follow.checkPath(path); err != nil {
		return err
	}
	secure, err := newTLSConfig(f.certificate, f.key, f.server.Logger)
	if err != nil {
		return err
	}
	if !f.stdio { // first, so that a mistake leaves no new database behind
		listener, err = f.listen()
		if err != nil {
			return err
		}
		defer listener.Close()
	}
	open := freshet.Open
	if f.follow.address != nil {
		open = postgres.Open
	}
	db, err := open(ctx, path, f.database)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	log := f.server.Logger
	limitHeap(engine.Of(db).Stats().MaxMemory)
	if f.follow.address != nil {
		var follower *postgres.Follower
		follower, err = f.follow.start(cmd, db, listener, log)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, follower.Close()) }()
	} else if isReplica(db) {
		return diagnose.WithHint(fmt.Errorf("%s is a replica of Postgres, and would be served ever more out of date", path),
			"give the address of Postgres with --from")
	}
	if f.follow.writeAddress != nil {
		writer, err := f.follow.startWriter(ctx, db, log)
		if err != nil {
			return err
		}
		defer writer.Close()
	}
	if f.stdio {
		return rpc.ServeLines(ctx, engine.Of(db), cmd.InOrStdin(), terminal.JSONWriter(cmd.OutOrStdout()), log)
	}
	s, err := server.New(ctx, db, f.server)
	if err != nil {
		return err
	}
	url, served := "http://"+listener.Addr().String(), net.Listener(listener)
	if secure != nil {
		url, served = "https://"+listener.Addr().String(), tls.NewListener(listener, secure)
	}
	log.Info("listening", "url", url)
	switch {
	case f.server.Dev:
		log.Info("dev mode: any program on this machine may run any SQL", "inspector", url+"/inspector")
	case f.server.QueriesFile == "":
		log.Info("clients can call nothing yet: give --queries FILE, or try things out with --dev")
	}
	return serveHTTP(ctx, served, s, s, log)
}

// limitHeap has the collector work harder as the process nears the views' budget. Otherwise it would let garbage take as much again.
func limitHeap(budget int64) {
	const forTheRest = 64 << 20
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), budget+budget/4+forTheRest))
}

func (f *serveFlags) listen() (*net.TCPListener, error) {
	address, err := net.ResolveTCPAddr("tcp", f.address)
	if err != nil {
		return nil, diagnose.WithHint(fmt.Errorf("--listen: %w", err),
			"give HOST:PORT, such as 127.0.0.1:7420, or :7420 for every interface")
	}
	if f.server.Dev && !address.IP.IsLoopback() {
		return nil, diagnose.WithHint(
			fmt.Errorf("--dev lets anybody run any SQL, so it listens only on loopback, and %s is not", f.address),
			"use --listen 127.0.0.1:PORT, or --admin-token in place of --dev")
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, diagnose.WithHint(err, "choose another address with --listen")
	}
	return listener, nil
}

// serveHTTP serves handler, of which s is all or part, until ctx ends. It then shuts both down.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler, s *server.Server, log *slog.Logger) error {
	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: readHeaderTimeout, IdleTimeout: keepAliveTime,
		ErrorLog: stdlog.New(errorLog{quiet.Logger(log)}, "", 0),
	}
	defer web.Close()
	defer s.Close()
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	log.Info("shutting down")
	patience, cancel := context.WithTimeout(context.Background(), shutdownTime)
	defer cancel()
	if s.Shutdown(patience) != nil {
		log.Warn("requests that were still running were interrupted")
	}
	// Only last bytes are left, and a browser's spare connection would otherwise be waited for.
	patience, cancel = context.WithTimeout(patience, time.Second/2)
	defer cancel()
	_ = web.Shutdown(patience)
	return nil
}

// errorLog gives the lines of net/http one message, so that strangers who fail a TLS handshake cannot fill the log.
type errorLog struct{ log *slog.Logger }

func (e errorLog) Write(line []byte) (int, error) {
	e.log.Warn("a connection failed", "error", strings.TrimSpace(string(line)))
	return len(line), nil
}
