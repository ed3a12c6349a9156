// Package server puts a database's live queries on the network, as an [http.Handler].
//
// It is closed by default: clients call only the queries and mutations that [Options] names.
//
//	GET  /v1/ws      JSON-RPC on a WebSocket: many subscriptions, all at one version
//	GET  /v1/live    one subscription, as server-sent events
//	POST /v1/query   one answer
//	POST /v1/read    one answer from a shared view, with a cursor to subscribe from
//	POST /v1/exec    one transaction
//	POST /v1/mutate  one transaction that takes effect once, however often it is sent
//	GET  /healthz    whether the database can be read
//	GET  /readyz     that, and whether a replica of Postgres is current
//	GET  /metrics    for Prometheus
//	GET  /inspector  a page for the admin
//
// To serve these under a prefix, use [http.StripPrefix].
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/base/quiet"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/serve/rpc"
)

// Server serves one database. It is safe for concurrent use.
type Server struct {
	opts     Options
	log      *slog.Logger
	quietLog *slog.Logger // for what clients can repeat
	engine   *engine.Engine
	syntax   named.Syntax // nil for SQLite's
	gate     *access.Gate
	origins  access.Origins
	metrics  *metrics
	handler  http.Handler
	limits   rpc.Limits
	// pendingNames has the reasons that were last logged. Only the start uses it, and then the goroutine that watches the names.
	pendingNames map[string]string

	// draining ends when connections should finish, and running when they must.
	draining, running context.Context
	drain, stop       context.CancelFunc
	busy              sync.WaitGroup

	mu    sync.Mutex
	conns map[*rpc.Conn]struct{}
}

// New checks the named queries against db, and returns a server that lasts until it is
// shut down. ctx bounds only the checking. The caller closes db, after the server.
func New(ctx context.Context, db *freshet.DB, opts Options) (*Server, error) {
	opts, err := opts.complete()
	if err != nil {
		return nil, err
	}
	s := &Server{opts: opts, log: opts.Logger, quietLog: quiet.Logger(opts.Logger), engine: engine.Of(db), conns: map[*rpc.Conn]struct{}{}}
	s.syntax = named.SyntaxOf(s.engine.Dialect())
	s.origins.Local = opts.Dev
	s.origins.Allowed, err = access.ParseOrigins(opts.AllowedOrigins)
	if err != nil {
		return nil, err
	}
	s.limits.Rate = max(0, cmp.Or(opts.MaxRate, access.DefaultMaxRate))
	s.limits.Quota = max(0, cmp.Or(opts.MaxClientBytes, s.engine.DefaultQuota()))
	s.limits.MutationTimeout = max(0, cmp.Or(opts.MutationTimeout, access.DefaultMutationTimeout))
	s.metrics = newMetrics(s.engine, &s.limits)
	s.running, s.stop = context.WithCancel(context.Background())
	s.draining, s.drain = context.WithCancel(s.running)

	abandon := context.AfterFunc(ctx, s.stop)
	s.gate, err = access.NewGate(s.running, opts.Dev, opts.keys(s.reviewConnections), s.log)
	if err == nil {
		s.gate.SetSyntax(s.syntax)
		err = s.startNames()
	}
	if !abandon() {
		err = ctx.Err()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.handler = s.guard(s.routes())
	return s, nil
}

func (s *Server) routes() http.Handler {
	const get, post = http.MethodGet, http.MethodPost
	mux := http.NewServeMux()
	mux.Handle("/v1/ws", only(s.serveSocket, get))
	mux.Handle("/v1/live", only(s.serveEvents, get))
	for _, method := range []string{"query", "read", "exec", "mutate"} {
		mux.Handle("/v1/"+method, only(s.serveCall(method), post))
	}
	mux.Handle("/healthz", only(s.serveHealth, get, http.MethodHead))
	mux.Handle("/readyz", only(s.serveReadiness, get, http.MethodHead))
	mux.Handle("/metrics", only(s.metrics.handler().ServeHTTP, get, http.MethodHead))
	inspector := only(s.serveInspector, get, post)
	mux.Handle("/inspector", inspector)
	mux.HandleFunc("/inspector/{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "../inspector") // relative, since there may be a prefix
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, http.StatusNotFound, rpc.Errorf(rpc.CodeInvalidRequest,
			"there is no such route: try /v1/ws, /v1/live, /v1/query, /v1/read, /v1/exec, /v1/mutate, "+
				"/healthz, /readyz, /metrics or /inspector"))
	})
	return mux
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

var errShuttingDown = rpc.Errorf(rpc.CodeUnavailable, "the server is shutting down")

// connect starts a connection, unless there are too many, and returns what ends it.
func (s *Server) connect(transport string, id access.Identity, send func(rpc.Piece) error) (*rpc.Conn, func(), error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining.Err() != nil {
		return nil, nil, errShuttingDown
	} else if len(s.conns) >= s.opts.MaxConnections {
		return nil, nil, rpc.Errorf(rpc.CodeLimit, "the server is at its limit of %d connections", s.opts.MaxConnections)
	}
	open, sent := s.metrics.connections.WithLabelValues(transport), s.metrics.sent.WithLabelValues(transport)
	dead := false
	c := rpc.NewConn(s.running, s.engine, rpc.Config{
		Log: s.quietLog, Gate: s.gate, Identity: id, MaxSubscriptions: s.opts.MaxSubscriptions, Limits: &s.limits,
		Observe: s.metrics.observe, OneCall: transport == "http",
		Send: func(piece rpc.Piece) error {
			sent.Add(float64(len(piece.Bytes)))
			err := send(piece)
			if errors.Is(err, errDead) { // which may not be why the connection ends, since net/http also cancels its request
				dead = true
			}
			return err
		},
	})
	s.conns[c] = struct{}{}
	s.busy.Add(1)
	open.Inc()
	return c, func() {
		c.Close()
		if dead || errors.Is(c.Err(), errDead) {
			s.metrics.dropped.Inc()
			s.quietLog.Info("a client was dropped for not reading", "transport", transport)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
		open.Dec()
		s.busy.Done()
	}, nil
}

// reviewConnections has every subscription judged again, soon.
func (s *Server) reviewConnections() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		c.Review()
	}
}

// Shutdown refuses new connections, lets running requests finish, and closes every connection. If ctx
// ends first, it is [Server.Close] and returns the error of ctx. Call it before [http.Server.Shutdown],
// which would wait for event streams for ever, and does not know of WebSockets.
func (s *Server) Shutdown(ctx context.Context) error {
	forced := context.AfterFunc(ctx, s.stop)
	s.mu.Lock()
	s.drain()
	s.mu.Unlock()
	s.busy.Wait()
	s.stop()
	if !forced() {
		return ctx.Err()
	}
	return nil
}

// Close interrupts running requests, drops every connection, and waits for them to end. It is idempotent.
func (s *Server) Close() {
	s.stop()
	_ = s.Shutdown(context.Background()) // that context never ends
}
