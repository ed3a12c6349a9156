package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/serve/rpc"
)

// stream is the response to a request for server-sent events.
type stream struct {
	response
	server  *Server
	started bool
	// reconnects is set for an EventSource, which comes again when a stream ends, but never after a status other than 200.
	reconnects bool
	// cursor and lsn make up the id of the last event that the client has had.
	cursor, lsn string
}

func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request) {
	t := &stream{response: s.respond(w, r), server: s}
	lastID := r.Header.Get("Last-Event-ID")
	t.cursor, t.lsn, _ = strings.Cut(lastID, "@")
	t.reconnects = lastID != "" || strings.Contains(r.Header.Get("Accept"), "text/event-stream")
	if !offers[http.Flusher](w) && !offers[interface{ FlushError() error }](w) {
		s.refuseMiddleware(w, r, "Flush")
		return
	}
	params, err := t.subscribeParams(r)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	c, end, err := s.accept(r, "events", t.send)
	if err != nil {
		t.refuse(r, err)
		return
	}
	defer t.liftDeadline()
	defer s.interruptAtClose(t.control)()
	defer end()
	defer context.AfterFunc(r.Context(), func() { c.End(context.Canceled) })()
	defer context.AfterFunc(s.draining, func() { c.End(errShuttingDown) })()

	if err := c.Follow(params); err != nil || c.Err() != nil {
		interrupted := c.Err()
		if c.Close(); interrupted != nil && !t.started {
			t.refuse(r, interruption("subscribe", interrupted))
		} else if !t.started {
			t.fail(err)
		}
		return
	}
	heartbeat := time.NewTicker(s.opts.Heartbeat)
	defer heartbeat.Stop()
	for c.Err() == nil {
		select {
		case <-heartbeat.C:
			c.Heartbeat()
		case <-c.Context().Done():
		}
	}
}

// refuse turns away a request whose stream has not started.
func (t *stream) refuse(r *http.Request, err error) {
	t.server.noteRefusal(r, statusFor(err), err)
	t.fail(err)
}

// fail answers in place of the first event. A trouble that may pass is sent as an event to a client that will then come again.
func (t *stream) fail(err error) {
	unknownLSN := t.lsn != "" && rpc.CodeOf(err) == rpc.CodeInvalidParams
	if unknownLSN {
		t.lsn = "" // no node has it, so the next request must not wait for it
	}
	if status := statusFor(err); unknownLSN || t.reconnects && status >= http.StatusTooManyRequests {
		_ = t.send(rpc.Piece{Bytes: rpc.AppendErrorEvent(nil, t.lsn, err), Last: true}) // the stream ends either way
	} else {
		writeError(t.w, status, err)
	}
}

// subscribeParams turns a URL's query into the params of subscribe.
func (t *stream) subscribeParams(r *http.Request) ([]byte, error) {
	s := t.server
	invalid := func(format string, args ...any) ([]byte, error) {
		return nil, rpc.Errorf(rpc.CodeInvalidRequest, format, args...)
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return invalid("the URL's query must be percent-encoded, semicolons too: %v", err)
	} else if len(r.URL.RawQuery) > s.opts.MaxMessageBytes {
		return invalid("a request may have at most %d bytes", s.opts.MaxMessageBytes)
	}
	params := map[string]any{"cursor": cmp.Or(t.cursor, query.Get("cursor"))}
	for _, key := range slices.Sorted(maps.Keys(query)) {
		switch text := query.Get(key); {
		case len(query[key]) > 1 || !utf8.ValidString(text):
			return invalid("%q must be given once, in UTF-8", key)
		case key == "sql" || key == "name" || key == "after":
			params[key] = text
		case key == "token" || key == "cursor":
		case key != "params" && key != "refresh":
			return invalid(`unknown key %q: a query's parameters go in one JSON value, as in params={%[1]q:1}`, key)
		case !json.Valid([]byte(text)):
			return invalid(`%q must be JSON, as in params=[1,"a"], params={"id":1} or refresh=1000`, key)
		default:
			params[key] = json.RawMessage(text)
		}
	}
	if t.lsn != "" {
		params["after"] = t.lsn
	}
	// An array or an object is bound as it is spelled, so escaping a < in one would change its value.
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(params)
	return text.Bytes(), err
}

func (t *stream) send(p rpc.Piece) error {
	if !t.started {
		header := t.w.Header()
		header.Set("Content-Type", "text/event-stream")
		header.Set("Cache-Control", "no-store, no-transform")
		header.Set("X-Accel-Buffering", "no") // for nginx
		t.started = true
	}
	return t.write(p)
}
