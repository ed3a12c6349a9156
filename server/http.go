package server

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/serve/rpc"
)

// only refuses other methods. The mux could, but not in JSON.
func only(handle http.HandlerFunc, methods ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if slices.Contains(methods, r.Method) {
			handle(w, r)
			return
		}
		w.Header().Set("Allow", strings.Join(methods, ", "))
		writeError(w, http.StatusMethodNotAllowed,
			rpc.Errorf(rpc.CodeInvalidRequest, "%s takes %s, not %s", r.URL.Path, methods[0], r.Method))
	}
}

func statusFor(err error) int {
	if rpc.RetryAfter(err) > 0 && !errors.Is(err, engine.ErrMemory) {
		return http.StatusTooManyRequests
	}
	return cmp.Or(map[int]int{
		rpc.CodeUnauthorized: http.StatusUnauthorized,
		rpc.CodeForbidden:    http.StatusForbidden,
		rpc.CodeReplica:      http.StatusForbidden,
		rpc.CodeUnknownName:  http.StatusNotFound,
		rpc.CodeInternal:     http.StatusInternalServerError,
		rpc.CodeUnavailable:  http.StatusServiceUnavailable,
		rpc.CodeLimit:        http.StatusServiceUnavailable,
	}[rpc.CodeOf(err)], http.StatusBadRequest)
}

func setJSONHeaders(header http.Header) {
	header.Set("Content-Type", "application/json")
	header.Set("Cache-Control", "no-store")
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	header := w.Header()
	setJSONHeaders(header)
	header.Set("Content-Length", strconv.Itoa(len(body)+1))
	if status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // a client that has gone needs no answer
}

func writeError(w http.ResponseWriter, status int, err error) {
	if status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(rpc.RetryAfter(err).Seconds())))))
	}
	writeJSON(w, status, append(rpc.AppendError([]byte(`{"error":`), err), '}'))
}

// refuse turns a request away before it has a connection.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	s.refuseWith(w, r, statusFor(err), err)
}

func (s *Server) refuseWith(w http.ResponseWriter, r *http.Request, status int, err error) {
	s.noteRefusal(r, status, err)
	writeError(w, status, err)
}

func (s *Server) noteRefusal(r *http.Request, status int, err error) {
	s.metrics.refused.WithLabelValues(strconv.Itoa(status)).Inc()
	// the query may hold a token
	s.quietLog.Info("a request was refused", "status", status, "path", r.URL.Path, "client", r.RemoteAddr, "reason", err)
}

// offers reports whether a writer is a T, or wraps one in the way that http.ResponseController follows.
func offers[T any](w http.ResponseWriter) bool {
	if _, ok := w.(T); ok {
		return true
	}
	wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
	return ok && offers[T](wrapper.Unwrap())
}

// refuseMiddleware answers a request that needs a method which its writer lacks.
func (s *Server) refuseMiddleware(w http.ResponseWriter, r *http.Request, method string) {
	err := rpc.Errorf(rpc.CodeInternal, "%s cannot be served, since some middleware's ResponseWriter has neither %s nor Unwrap: "+
		"give it one, or mount the server outside that middleware", r.URL.Path, method)
	s.quietLog.Error("middleware is in the way", "error", err)
	s.metrics.refused.WithLabelValues("500").Inc()
	writeError(w, http.StatusInternalServerError, err)
}

// writePiece writes part of a response within the time that a client has for it, and flushes it if it is the last.
func (s *Server) writePiece(w http.ResponseWriter, piece []byte, last bool) error {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(s.opts.timeToWrite(piece))) // a wrapped writer may have none
	_, err := w.Write(piece)
	if err == nil && last {
		if err = control.Flush(); errors.Is(err, http.ErrNotSupported) {
			err = nil
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errDead
	} else if err == nil && last {
		_ = control.SetWriteDeadline(time.Time{}) // on HTTP/2 it would end an idle stream
	}
	return err
}
