package page

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"
)

// position is the page that a browser has.
type position struct {
	Cursor string `json:"cursor"`
	// From is the query that the cursor is of, from its question mark on, if that is not the one asked for.
	From string `json:"from"`
}

// stream sends a patch at once, and then one for each change. It returns an error only if it has sent nothing. After that it just
// ends at any trouble: the script then says that the page is stale, and comes back.
func (h *Handler[S]) stream(ctx context.Context, r *http.Request, session S, at position, out *sender) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	layout, cursor, _ := strings.Cut(at.Cursor, ".")
	last, moved := h.resumeFrom(r, at.From, cursor)
	sub, err := h.program.Subscribe(ctx, session)
	if err != nil {
		return err
	}
	defer sub.Close()
	if layout != "" && layout != h.layout.id {
		_ = out.send([]byte("event: reload\ndata:\n\n"))
		return nil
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
			break
		} else if first && !moved {
			last, _ = result.Resume(cursor)
		}
		patch := result.Value().AppendPatch(nil, last)
		last = result.Value()
		if len(patch) == len("[]") && !first {
			continue
		}
		event := append([]byte("id: "+h.cursor(result)+"\ndata: "), patch...)
		if first {
			event, first = append(event, "\nticket: "+h.outcomes.ticket()...), false
		}
		if out.send(append(event, "\n\n"...)) != nil {
			break
		}
	}
	return nil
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
func (h *Handler[S]) beat(ctx context.Context, r *http.Request, session S, out *sender) {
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
		heartbeat := "event: heartbeat\ndata:\nticket: " + h.outcomes.ticket() + "\n\n"
		if now, err := h.session(r); err != nil || now != session || out.send([]byte(heartbeat)) != nil {
			return
		}
	}
}
