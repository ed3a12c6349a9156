package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/rpc"
)

// serveCall serves a method whose params are the body, and whose result is the answer.
func (s *Server) serveCall(method string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer, started := s.respond(w, r), false
		c, end, err := s.accept(r, "http", func(p rpc.Piece) error {
			if p.Last {
				p.Bytes = append(p.Bytes, '\n')
			}
			if !started && p.Last {
				w.Header().Set("Content-Length", strconv.Itoa(len(p.Bytes)))
			}
			started = true
			setJSONHeaders(w.Header())
			return answer.write(p)
		})
		if err != nil {
			s.refuse(w, r, err)
			return
		}
		defer end()
		defer context.AfterFunc(r.Context(), func() { c.End(context.Canceled) })()
		defer s.interruptAtClose(answer.control)()

		body, status, err := s.readBody(w, r)
		if err == nil && !json.Valid(body) {
			status = http.StatusBadRequest
			err = rpc.Errorf(rpc.CodeParse, `the body must be JSON, such as {"name":"openIssues","params":{"limit":10}}`)
		}
		if err != nil {
			s.refuseWith(w, r, status, err)
		} else if err = c.Call(method, body); !started && c.Err() != nil {
			s.refuse(w, r, interruption(method, c.Err()))
		} else if err != nil {
			writeError(w, statusFor(err), err)
		}
	}
}

// interruption invites a client to try again only after a read, since a write may have committed.
func interruption(method string, cause error) error {
	if method == "exec" || method == "mutate" {
		return rpc.Errorf(rpc.CodeInternal, "the request was interrupted, and its outcome is unknown: %v", cause)
	}
	return rpc.Errorf(rpc.CodeUnavailable, "the request was interrupted: %v", cause)
}

// interruptAtClose has Close end a handler's reads and writes. The handler calls the result before it returns.
func (s *Server) interruptAtClose(control *http.ResponseController) func() {
	done := make(chan struct{})
	stop := context.AfterFunc(s.running, func() {
		defer close(done)
		_, _ = control.SetReadDeadline(time.Now()), control.SetWriteDeadline(time.Now())
	})
	return func() {
		if !stop() {
			<-done
		}
	}
}

// readBody returns a status with its error.
func (s *Server) readBody(w http.ResponseWriter, r *http.Request) ([]byte, int, error) {
	most, control := s.opts.MaxMessageBytes, http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(s.opts.WriteTimeout * time.Duration(2+most>>20)))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(most)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, http.StatusRequestEntityTooLarge, rpc.Errorf(rpc.CodeLimit, "a request may have at most %d bytes", most)
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, http.StatusRequestTimeout, rpc.Errorf(rpc.CodeLimit, "the body did not arrive in time")
	} else if err != nil {
		return nil, http.StatusBadRequest, rpc.Errorf(rpc.CodeInvalidRequest, "the body could not be read: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return body, 0, nil
}

// healthTimeout is how long the database may take to give a snapshot.
const healthTimeout = 5 * time.Second

func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
	defer cancel()
	if s.draining.Err() != nil {
		writeError(w, http.StatusServiceUnavailable, errShuttingDown)
	} else if err := s.engine.Store().Check(ctx); err != nil {
		s.quietLog.Warn("a health check failed", "error", err) // which may name a file, and so is not for strangers
		writeError(w, http.StatusServiceUnavailable, rpc.Errorf(rpc.CodeUnavailable, "the database cannot be read"))
	} else if upstream.Of(s.engine.Store()).Stale() {
		writeJSON(w, http.StatusOK, []byte(`{"status":"stale"}`))
	} else {
		writeJSON(w, http.StatusOK, []byte(`{"status":"ok"}`))
	}
}

func (s *Server) serveReadiness(w http.ResponseWriter, r *http.Request) {
	if upstream.Of(s.engine.Store()).Stale() {
		writeError(w, http.StatusServiceUnavailable,
			rpc.Errorf(rpc.CodeUnavailable, "this node is cut off from Postgres, or far behind it"))
	} else {
		s.serveHealth(w, r)
	}
}
