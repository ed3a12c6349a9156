package server

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/serve/rpc"
)

var (
	errSessionEnded     = rpc.Errorf(rpc.CodeUnauthorized, "the session has ended")
	errSessionUnchecked = rpc.Errorf(rpc.CodeUnavailable, "the session cannot be checked just now")
)

// tokenOf returns a request's token, if it has one. It may be in the URL, since EventSource cannot set a header.
func tokenOf(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return r.URL.Query().Get("token")
}

// accept starts a connection for a request, and returns what ends it.
func (s *Server) accept(r *http.Request, transport string, send func(rpc.Piece) error) (*rpc.Conn, func(), error) {
	id, bySession, err := s.identify(r)
	if err != nil {
		return nil, nil, err
	}
	c, end, err := s.connect(transport, id, send)
	if err == nil && bySession {
		s.followSession(c, r, id)
	}
	return c, end, err
}

// identify never takes a client with a bad token for one with none. bySession says that Options.Claims gave the identity.
func (s *Server) identify(r *http.Request) (id access.Identity, bySession bool, err error) {
	token := tokenOf(r)
	if s.opts.Claims != nil && (token == "" || !s.gate.ReadsToken(token)) {
		id, err = s.session(r)
		if err != nil || id.HasClaims() {
			return id, true, err
		}
	}
	if token != "" {
		id, err = s.gate.Identify(r.Context(), token)
		return id, false, err
	}
	return id, false, checkNoToken(r)
}

// checkNoToken fails if a request seems meant to have a token, which cannot be read.
func checkNoToken(r *http.Request) error {
	if query, err := url.ParseQuery(r.URL.RawQuery); err != nil || query.Has("token") { // what does not parse may have been one
		return rpc.Errorf(rpc.CodeUnauthorized, "the token in the URL is empty, or the URL's query is not percent-encoded")
	}
	// Basic credentials are those of a proxy in front, which browsers send by themselves.
	if given := r.Header.Get("Authorization"); given != "" && !strings.HasPrefix(strings.ToLower(given), "basic ") {
		return rpc.Errorf(rpc.CodeUnauthorized, `the Authorization header must be "Bearer" and then a token`)
	}
	return nil
}

// session returns the identity that Options.Claims gives a request. The program's own errors are not for clients.
func (s *Server) session(r *http.Request) (access.Identity, error) {
	id, err := s.askClaims(r)
	if _, refused := errors.AsType[*access.Refusal](err); err == nil || refused {
		return id, err
	}
	cause := any(err)
	if panicked, ok := errors.AsType[*fault.Panic](err); ok {
		cause = panicked.Value
	}
	if r.Context().Err() == nil {
		s.quietLog.Error("Options.Claims failed", "error", cause)
	}
	return id, errSessionUnchecked
}

func (s *Server) askClaims(r *http.Request) (id access.Identity, err error) {
	defer fault.Recover(&err) // at a heartbeat, no http.Server is there to do so
	claims, err := s.opts.Claims(r)
	if err != nil {
		return id, err
	}
	return access.SessionIdentity(claims)
}

// followSession asks for a request's claims at each heartbeat until c ends, so that signing out stops the rows.
// A client whose connection is closed comes again, with the cookies that it has by then.
func (s *Server) followSession(c *rpc.Conn, first *http.Request, id access.Identity) {
	// A WebSocket outlives its request's context, but middleware may have left values there.
	ctx, cancel := context.WithCancel(context.WithoutCancel(first.Context()))
	r := first.Clone(ctx)
	r.Body = http.NoBody

	var timer *time.Timer
	timer = time.AfterFunc(time.Hour, func() { // which reads the variable, so that is set before it can run
		late := time.AfterFunc(s.opts.WriteTimeout, func() { c.End(errSessionUnchecked) })
		latest, err := s.session(r)
		late.Stop()
		if err != nil {
			c.End(errSessionUnchecked)
			return
		}
		if !latest.HasClaims() || latest.User() != id.User() {
			c.End(errSessionEnded)
			return
		}
		if !latest.SameClaims(id) {
			id = latest
			c.Renew(id)
		}
		if c.Err() == nil {
			timer.Reset(s.opts.Heartbeat)
		}
	})
	timer.Reset(s.opts.Heartbeat)
	context.AfterFunc(c.Context(), func() {
		timer.Stop()
		cancel()
	})
}
