package page

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const (
	// writeTimeout is how long a browser may take to accept an event, or each megabyte of one.
	writeTimeout = 10 * time.Second
	// fromHeader has the From of a position.
	fromHeader = "Freshet-From"
	// largestMessage splits an event, so that a browser can tell a long one from silence.
	largestMessage = 16 << 10
	// largestPosition has room for any query that a server accepts by default.
	largestPosition = http.DefaultMaxHeaderBytes
)

// serveEvents serves the stream as server-sent events.
func (h *Handler[S]) serveEvents(w http.ResponseWriter, r *http.Request, session S) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store, no-transform")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	control := http.NewResponseController(w)
	out := &sender{write: func(event []byte, deadline time.Time) error {
		_ = control.SetWriteDeadline(deadline) // a wrapped writer may have none
		if _, err := w.Write(event); err != nil {
			return err
		}
		err := control.Flush()
		if errors.Is(err, http.ErrNotSupported) {
			h.config.Logger.Error("a page cannot stream: give the middleware's ResponseWriter an Unwrap or a Flush method",
				"path", r.URL.Path)
		}
		_ = control.SetWriteDeadline(time.Time{})
		return err
	}}
	if err := h.stream(r.Context(), r, session, position{r.Header.Get("Last-Event-ID"), r.Header.Get(fromHeader)}, out); err != nil {
		h.refuseRender(w, r, err)
	}
}

// serveSocket serves the same bytes in a WebSocket, which is not one of the six HTTP/1 connections that a browser allows a host.
// It takes no headers, so the position is its first message. If it ends with nothing sent, the script asks serveEvents why.
func (h *Handler[S]) serveSocket(w http.ResponseWriter, r *http.Request, session S) {
	socket, err := websocket.Accept(w, r, nil) // which refuses another origin
	if err != nil {
		return // it has answered
	}
	defer socket.CloseNow()
	socket.SetReadLimit(largestPosition)
	reading, cancel := context.WithTimeout(r.Context(), writeTimeout)
	defer cancel()
	var at position
	if wsjson.Read(reading, socket, &at) != nil {
		return
	}
	ctx := socket.CloseRead(r.Context())
	out := &sender{write: func(event []byte, deadline time.Time) error {
		writing, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		for message := range slices.Chunk(event, largestMessage) {
			if err := socket.Write(writing, websocket.MessageBinary, message); err != nil {
				return err
			}
		}
		return nil
	}}
	_ = h.stream(ctx, r, session, at, out)
	_ = socket.Close(websocket.StatusNormalClosure, "")
}

// sender writes one event at a time. It is safe for concurrent use.
type sender struct {
	mu    sync.Mutex
	write func(event []byte, deadline time.Time) error
}

func (s *sender) send(event []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.write(event, time.Now().Add(writeTimeout*time.Duration(1+len(event)>>20)))
}
