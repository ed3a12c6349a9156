package server

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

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

func statusFor(code int) int {
	return cmp.Or(map[int]int{
		rpc.CodeUnauthorized: http.StatusUnauthorized,
		rpc.CodeForbidden:    http.StatusForbidden,
		rpc.CodeReplica:      http.StatusForbidden,
		rpc.CodeUnknownName:  http.StatusNotFound,
		rpc.CodeInternal:     http.StatusInternalServerError,
		rpc.CodeUnavailable:  http.StatusServiceUnavailable,
		rpc.CodeLimit:        http.StatusServiceUnavailable,
	}[code], http.StatusBadRequest)
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(body)+1))
	header.Set("Cache-Control", "no-store")
	switch status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // a client that has gone needs no answer
}

func writeError(w http.ResponseWriter, status int, err error) {
	writeJSON(w, status, append(rpc.AppendError([]byte(`{"error":`), err), '}'))
}

// refuse turns a request away before it has a connection.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	s.refuseWith(w, r, statusFor(rpc.CodeOf(err)), err)
}

func (s *Server) refuseWith(w http.ResponseWriter, r *http.Request, status int, err error) {
	s.noteRefusal(r, status, err)
	writeError(w, status, err)
}

func (s *Server) noteRefusal(r *http.Request, status int, err error) {
	s.metrics.refused.WithLabelValues(strconv.Itoa(status)).Inc()
	// the query may hold a token
	s.log.Info("a request was refused", "status", status, "path", r.URL.Path, "client", r.RemoteAddr, "reason", err)
}
