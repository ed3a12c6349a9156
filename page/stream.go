package page

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"
)

// writeTimeout is how long a browser may take to accept an event, or each megabyte of one.
const writeTimeout = 10 * time.Second

// fromHeader has the query, from its question mark on, of the address that a stream's cursor is of.
const fromHeader = "Freshet-From"

// stream is server-sent events. It is safe for concurrent use.
type stream struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

func (s *stream) send(event []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout * time.Duration(1+len(event)>>20))) // a wrapped writer may have none
	if _, err := s.w.Write(event); err != nil {
		return err
	} else if err := control.Flush(); err != nil {
		return err
	}
	_ = control.SetWriteDeadline(time.Time{})
	return nil
}

// serveStream sends a patch at once, and then one for each change. It just ends at any trouble: the script then says
// that the page is stale, and comes back.
func (h *Handler[S]) serveStream(w http.ResponseWriter, r *http.Request, session S) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	layout, cursor, _ := strings.Cut(r.Header.Get("Last-Event-ID"), ".")
	last, moved := h.resumeFrom(r, r.Header.Get(fromHeader), cursor)
	sub, err := h.program.Subscribe(ctx, session)
	if err != nil {
		h.refuseRender(w, r, err)
		return
	}
	defer sub.Close()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store, no-transform")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	out := &stream{w: w}
	if layout != "" && layout != h.layout.id {
		_ = out.send([]byte("event: reload\ndata:\n\n"))
		return
	}

	var beating sync.WaitGroup
	beating.Go(func() {
		defer cancel()
		h.beat(ctx, r, session, out)
	})
	defer beating.Wait()
	defer cancel()

	first := true
	for result, err := range sub.Updates(ctx) {
		if err != nil {
			h.logRender(r, err)
			return
		} else if first && !moved {
			last, _ = result.Resume(cursor)
		}
		patch := result.Value().AppendPatch(nil, last)
		last = result.Value()
		if len(patch) > len("[]") || first {
			if err := out.send(append(append([]byte("id: "+h.cursor(result)+"\ndata: "), patch...), "\n\n"...)); err != nil {
				if errors.Is(err, http.ErrNotSupported) {
					h.config.Logger.Error("a page cannot stream: give the middleware's ResponseWriter an Unwrap or a Flush method",
						"path", r.URL.Path)
				}
				return
			}
		}
		first = false
	}
}

// resumeFrom returns the page that a browser has, if that is of another query and is retained. The session of that query is
// worked out from this request, so nobody is patched from a page that they may not see.
func (h *Handler[S]) resumeFrom(r *http.Request, from, cursor string) (last Document, retained bool) {
	query, given := strings.CutPrefix(from, "?")
	if !given {
		return last, false
	}
	before := r.Clone(r.Context())
	path, _, _ := strings.Cut(r.RequestURI, "?")
	before.URL.RawQuery, before.RequestURI, before.Form = query, strings.TrimSuffix(path+from, "?"), nil
	session, err := h.session(before)
	if err != nil {
		return last, false
	}
	return h.program.Resume(session, cursor)
}

// beat sends heartbeats for as long as the request is still of the same session.
func (h *Handler[S]) beat(ctx context.Context, r *http.Request, session S, out *stream) {
	defer func() {
		if fault := recover(); fault != nil { // as net/http would, on its own goroutine
			h.config.Logger.Error("the Session function panicked", "path", r.URL.Path, "error", fault)
		}
	}()
	ticker := time.NewTicker(h.config.Heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if now, err := h.session(r); err != nil || now != session || out.send([]byte("event: heartbeat\ndata:\n\n")) != nil {
			return
		}
	}
}
