package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/serve/rpc"
)

// stream turns the messages of a connection with one subscription into server-sent events.
type stream struct {
	server  *Server
	w       http.ResponseWriter
	control *http.ResponseController
	started bool
	// reconnects is set for an EventSource, which comes again when a stream ends, but never after a status other than 200.
	reconnects bool
	// cursor and lsn make up the id of the last event.
	cursor, lsn string
}

func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request) {
	t := &stream{server: s, w: w, control: http.NewResponseController(w)}
	lastID := r.Header.Get("Last-Event-ID")
	t.cursor, t.lsn, _ = strings.Cut(lastID, "@")
	t.reconnects = lastID != "" || strings.Contains(r.Header.Get("Accept"), "text/event-stream")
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
	defer func() { _ = t.control.SetWriteDeadline(time.Time{}) }()
	defer s.interruptAtClose(t.control)()
	defer end()
	defer context.AfterFunc(r.Context(), func() { c.End(context.Canceled) })()
	defer context.AfterFunc(s.draining, func() { c.End(errShuttingDown) })()

	if err := c.Handle(request("subscribe", params)); err != nil {
		c.Close()
		if !t.started && !errors.Is(err, io.EOF) {
			t.refuse(r, interruption("subscribe", err))
		}
		return
	}
	heartbeat := time.NewTicker(s.opts.Heartbeat)
	defer heartbeat.Stop()
	for c.Err() == nil {
		select {
		case <-heartbeat.C:
			_ = c.Handle(request("ping", []byte("{}"))) // an error ends the loop
		case <-c.Context().Done():
		}
	}
}

// refuse turns away a request whose stream has not started.
func (t *stream) refuse(r *http.Request, err error) {
	t.server.noteRefusal(r, statusFor(rpc.CodeOf(err)), err)
	t.fail(rpc.AppendError(nil, err))
}

// fail answers in place of the first event. A trouble that may pass is sent as an event to a client that will then come again.
func (t *stream) fail(failure json.RawMessage) {
	code := codeOf(failure)
	unknownLSN := t.lsn != "" && code == rpc.CodeInvalidParams
	if unknownLSN {
		t.lsn = "" // no node has it, so the next request must not wait for it
	}
	if unknownLSN || t.reconnects && statusFor(code) >= http.StatusInternalServerError {
		t.open()
		_ = t.event(map[string]json.RawMessage{"error": failure}) // the stream ends either way
	} else {
		writeFailure(t.w, failure)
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

// send ends the stream by returning io.EOF.
func (t *stream) send(text []byte) error {
	var m message
	if err := json.Unmarshal(text, &m); err != nil {
		return err
	}
	_ = t.control.SetWriteDeadline(time.Now().Add(t.server.opts.timeToWrite(text))) // a wrapped writer may have none
	switch {
	case !t.started && m.Error != nil:
		t.fail(m.Error)
		return io.EOF
	case !t.started:
		return t.start(m.Result)
	case m.Error != nil: // a heartbeat found that the rows may be stale
		return cmp.Or(t.event(map[string]json.RawMessage{"error": m.Error}), io.EOF)
	case m.Result != nil:
		return t.write(fmt.Appendf(nil, "event: heartbeat\ndata: %s\n\n", m.Result))
	}
	entry := map[string]json.RawMessage{"patch": []byte("[]")} // if only its staleness has changed
	if len(m.Params.Patches) > 0 {
		entry = m.Params.Patches[0]
	} else if t.cursor == noCursor { // the last event was an error, which stands
		return nil
	}
	entry["version"] = m.Params.Version
	entry["lsn"] = m.Params.LSN
	entry["stale"] = m.Params.Stale
	if err := t.event(entry); err != nil || codeOf(entry["error"]) != rpc.CodeUnauthorized {
		return err
	}
	return io.EOF // a stream cannot be given a new token
}

func (t *stream) start(result []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(result, &fields); err != nil {
		return err
	}
	t.open()
	return t.event(fields)
}

func (t *stream) open() {
	header := t.w.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-store, no-transform")
	header.Set("X-Accel-Buffering", "no") // for nginx
	t.started = true
}

// noCursor is that of an error, and resumes nothing. An empty id would not be sent back, and a cursor in the URL would then count again.
const noCursor = "none"

// event writes an answer or an entry.
func (t *stream) event(fields map[string]json.RawMessage) error {
	if fields["error"] != nil {
		t.cursor = noCursor
	}
	_, _ = json.Unmarshal(fields["cursor"], &t.cursor), json.Unmarshal(fields["lsn"], &t.lsn) // what is absent stays
	out, separator := fmt.Appendf(nil, "id: %s\ndata: ", strings.TrimSuffix(t.cursor+"@"+t.lsn, "@")), '{'
	for _, name := range [...]string{"version", "lsn", "stale", "columns", "json", "rows", "patch", "error"} {
		if fields[name] != nil {
			out, separator = fmt.Appendf(out, "%c%q:%s", separator, name, []byte(fields[name])), ','
		}
	}
	return t.write(append(out, "}\n\n"...))
}

func (t *stream) write(event []byte) error {
	_, err := t.w.Write(event)
	if err == nil {
		err = t.control.Flush()
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errDead
	} else if err == nil {
		_ = t.control.SetWriteDeadline(time.Time{}) // on HTTP/2 it would end the idle stream
	}
	return err
}
