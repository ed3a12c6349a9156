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
		rpc.CodeUnauthorized:   http.StatusUnauthorized,
		rpc.CodeForbidden:      http.StatusForbidden,
		rpc.CodeReplica:        http.StatusForbidden,
		rpc.CodeUnknownName:    http.StatusNotFound,
		rpc.CodeOutOfTurn:      http.StatusConflict,
		rpc.CodeUnknownOutcome: http.StatusGone,
		rpc.CodeInternal:       http.StatusInternalServerError,
		rpc.CodeUnavailable:    http.StatusServiceUnavailable,
		rpc.CodeLimit:          http.StatusServiceUnavailable,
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

// writeDeadline is that of a connection. It is set a little further off than it need be, so that few writes have to move it.
type writeDeadline struct{ at time.Time }

func (d *writeDeadline) allow(conn interface{ SetWriteDeadline(time.Time) error }, patience time.Duration) {
	if time.Until(d.at) < patience {
		d.at = time.Now().Add(patience + patience/16)
		_ = conn.SetWriteDeadline(d.at) // a wrapped writer may have none, and a closed one fails the write
	}
}

// response is one that is written in pieces.
type response struct {
	w        http.ResponseWriter
	control  *http.ResponseController
	opts     *Options
	deadline writeDeadline
	// multiplexed is set for HTTP/2, where a deadline would end an idle stream.
	multiplexed bool
}

func (s *Server) respond(w http.ResponseWriter, r *http.Request) response {
	return response{w: w, control: http.NewResponseController(w), opts: &s.opts, multiplexed: r.ProtoMajor > 1}
}

// write writes a piece within the time that a client has for it, and flushes it if it is the last of a message.
func (r *response) write(p rpc.Piece) error {
	r.deadline.allow(r.control, r.opts.timeToWrite(p.Bytes))
	_, err := r.w.Write(p.Bytes)
	if err == nil && p.Last {
		if err = r.control.Flush(); errors.Is(err, http.ErrNotSupported) {
			err = nil
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errDead
	} else if err == nil && p.Last && r.multiplexed {
		r.liftDeadline()
	}
	return err
}

func (r *response) liftDeadline() {
	r.deadline = writeDeadline{}
	_ = r.control.SetWriteDeadline(time.Time{}) // a wrapped writer may have none
}
