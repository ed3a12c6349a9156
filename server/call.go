package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/rpc"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// request returns a JSON-RPC request. params must be valid JSON.
func request(method string, params []byte) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

// message is a JSON-RPC message from an rpc.Conn: the answer to a request, or an update.
type message struct {
	Result json.RawMessage
	Error  json.RawMessage
	Params struct {
		Version, LSN, Stale json.RawMessage
		Patches             []map[string]json.RawMessage
	}
}

// codeOf returns the code of an error that a connection wrote, or 0 if there is none.
func codeOf(failure json.RawMessage) int {
	var fields struct{ Code int }
	_ = json.Unmarshal(failure, &fields)
	return fields.Code
}

// writeFailure answers with an error that a connection wrote.
func writeFailure(w http.ResponseWriter, failure json.RawMessage) {
	writeJSON(w, statusFor(codeOf(failure)), fmt.Appendf(nil, `{"error":%s}`, failure))
}

// serveCall serves a method whose params are the body, and whose result is the answer.
func (s *Server) serveCall(method string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		var answer message
		c, end, err := s.accept(r, "http", func(text []byte) error { return json.Unmarshal(text, &answer) })
		if err != nil {
			s.refuse(w, r, err)
			return
		}
		defer end()
		defer context.AfterFunc(r.Context(), func() { c.End(context.Canceled) })()
		defer s.interruptAtClose(control)()

		body, status, err := s.readBody(w, r)
		if err == nil && !json.Valid(body) {
			status = http.StatusBadRequest
			err = rpc.Errorf(rpc.CodeParse, `the body must be JSON, such as {"name":"openIssues","params":{"limit":10}}`)
		}
		if err == nil && c.Handle(request(method, body)) != nil && answer.Result == nil {
			err = interruption(method, c.Err())
			status = statusFor(rpc.CodeOf(err))
		}
		_ = control.SetWriteDeadline(time.Now().Add(s.opts.timeToWrite(answer.Result))) // a wrapped writer may have none
		switch {
		case err != nil:
			s.refuseWith(w, r, status, err)
		case answer.Error != nil:
			writeFailure(w, answer.Error)
		default:
			writeJSON(w, http.StatusOK, answer.Result)
		}
		_ = control.Flush()
		_ = control.SetWriteDeadline(time.Time{}) // for the connection's next request
	}
}

// interruption invites a client to try again only after a read, since a write may have committed.
func interruption(method string, cause error) error {
	if method == "exec" {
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
	} else if err := s.engine.Inspect(ctx, func(*sqlite.Conn, *catalog.Catalog) error { return nil }); err != nil {
		s.log.Warn("a health check failed", "error", err) // which may name a file, and so is not for strangers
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
