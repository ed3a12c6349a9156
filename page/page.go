// Package page serves an HTML page that is a function of changing state, and keeps it current in every browser.
//
// A page is a fixed layout with regions, which are made from the lists and values of package flow. A [Handler] sends
// it complete, with a small script that then applies keyed patches. A form or a button posts a command by its name:
//
//	<form method="post"><input name="title"><button name="command" value="add">Add</button></form>
package page

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
)

//go:embed generated/script.js
var script string

var scriptID = fmt.Sprintf("%.6x", sha256.Sum256([]byte(script)))

const defaultHeartbeat = 15 * time.Second

// Config describes a page whose sessions are of type S, which is struct{} if it is the same for everybody.
type Config[S comparable] struct {
	// Layout renders, once, all that never changes. It writes each region's slot where that goes.
	Layout func(Slots) Component
	// Regions are the parts that change. The layout must write the slot of each.
	Regions Regions
	// Session tells whose request it is, which is then the value of [flow.Session]. With none, that is the zero S.
	// An error refuses the request, and is logged unless it is a [*flow.Rejection], which is shown.
	// It is asked again at each heartbeat, and a stream ends if the answer changes.
	Session func(*http.Request) (S, error)
	// Commands are what forms can post, by the field "command".
	Commands Commands[S]
	// MaxUpload is the most bytes that the [Files] of one command may have together. The default is 10 MiB.
	MaxUpload int64

	// Options say what is kept for a browser that reconnects.
	Options flow.Options
	// Heartbeat is the interval by which a browser tells a quiet page from a stale one. The default is 15 seconds.
	Heartbeat time.Duration
	// Logger receives the errors that users are not shown. The default is that of package slog.
	Logger *slog.Logger
}

// Commands names what a page's forms can do. A [*flow.Rejection] is shown to the user. Any other error is logged, and
// the user is told only that it failed. A line break in the form is "\n". ctx gives the command's [Files] and its [Key],
// and does not end with the connection.
type Commands[S any] map[string]func(ctx context.Context, session S, form url.Values) error

// Handler serves one page, its patches and its commands, all at whatever URL it is given. It is safe for concurrent use.
type Handler[S comparable] struct {
	config    Config[S]
	layout    *layout
	program   *flow.Program[S, Document]
	outcomes  *outcomes
	crossSite http.CrossOriginProtection
}

// New returns the handler of a page, which lasts until it is closed. ctx bounds only the subscribing to its queries.
func New[S comparable](ctx context.Context, config Config[S]) (*Handler[S], error) {
	if config.Heartbeat < 0 {
		return nil, errors.New("Config.Heartbeat must not be negative")
	} else if config.MaxUpload < 0 {
		return nil, errors.New("Config.MaxUpload must not be negative")
	}
	l, err := newLayout(config.Layout, config.Regions)
	if err != nil {
		return nil, err
	}
	var regions []flow.Value[flow.Items[row]]
	for _, name := range l.names {
		regions = append(regions, config.Regions[name].rows)
	}
	root := flow.Compute(flow.All(regions...), func(regions []flow.Items[row]) Document { return Document{l, regions} })
	program, err := flow.Prepare[S](ctx, root, config.Options)
	if err != nil {
		return nil, err
	}
	config.Heartbeat = cmp.Or(config.Heartbeat, defaultHeartbeat)
	config.MaxUpload = min(cmp.Or(config.MaxUpload, defaultMaxUpload), math.MaxInt64-largestForm)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.Commands = maps.Clone(config.Commands)
	return &Handler[S]{config: config, layout: l, program: program, outcomes: newOutcomes()}, nil
}

// Program returns what computes the page, for its plan, its stats and its results.
func (h *Handler[S]) Program() *flow.Program[S, Document] { return h.program }

// Close ends the streams. Call it before [http.Server.Shutdown], which would wait for them. It is idempotent.
func (h *Handler[S]) Close() { h.program.Close() }

// ServeHTTP implements [http.Handler].
func (h *Handler[S]) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	if r.Method == http.MethodGet && r.URL.Query().Has(scriptKey) {
		serveScript(w, r)
		return
	}
	header.Set("Cache-Control", "no-store")
	if !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodPost}, r.Method) {
		header.Set("Allow", "GET, HEAD, POST")
		http.Error(w, "A page takes GET and POST.", http.StatusMethodNotAllowed)
		return
	} else if h.crossSite.Check(r) != nil {
		http.Error(w, "A command must come from this site.", http.StatusForbidden)
		return
	} else if r.Method == http.MethodPost {
		h.serveCommand(w, r)
		return
	}
	switch session, err := h.session(r); {
	case err != nil:
		h.sessionRefusal(r, err).write(w)
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		h.serveSocket(w, r, session)
	case r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/event-stream"):
		h.serveEvents(w, r, session)
	default:
		h.servePage(w, r, session)
	}
}

func (h *Handler[S]) session(r *http.Request) (session S, err error) {
	if h.config.Session == nil {
		return session, nil
	}
	return h.config.Session(r)
}

func (h *Handler[S]) sessionRefusal(r *http.Request, err error) *refusal {
	message := "You may not see this page."
	if rejection, ok := errors.AsType[*flow.Rejection](err); ok {
		message = rejection.Error()
	} else {
		h.config.Logger.Warn("a request has no session", "path", r.URL.Path, "error", err)
	}
	return &refusal{http.StatusForbidden, message}
}

const scriptKey = "freshet-script"

func serveScript(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	if r.URL.Query().Get(scriptKey) == scriptID {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	_, _ = w.Write([]byte(script)) // a browser that has left needs no answer
}

func (h *Handler[S]) servePage(w http.ResponseWriter, r *http.Request, session S) {
	result, err := h.program.Read(r.Context(), session)
	if err != nil {
		h.refuseRender(w, r, err)
		return
	}
	html := result.Value().AppendHTML(nil)
	last := h.layout.parts[len(h.layout.parts)-1]
	end := len(html)
	if i := strings.LastIndex(last, "</body>"); i >= 0 {
		end -= len(last) - i
	}
	tag := fmt.Sprintf(`<script src="?%s=%s" data-cursor="%s" data-heartbeat="%d" `, scriptKey, scriptID,
		h.cursor(result), h.config.Heartbeat.Milliseconds())
	tag += fmt.Sprintf(`data-ticket="%s" data-max-upload="%d" data-too-large="%s" defer></script>`,
		h.outcomes.ticket(), h.config.MaxUpload, filesTooLarge(h.config.MaxUpload).message)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if w.Header().Get("X-Frame-Options") == "" {
		w.Header().Set("X-Frame-Options", "SAMEORIGIN") // or another site could have its buttons pressed
	}
	_, _ = w.Write(bytes.Join([][]byte{html[:end], html[end:]}, []byte(tag)))
}

// cursor also names the layout that a browser has.
func (h *Handler[S]) cursor(result flow.Result[Document]) string {
	return h.layout.id + "." + result.Cursor()
}

func (h *Handler[S]) refuseRender(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusServiceUnavailable
	if h.logRender(r, err) {
		status = http.StatusInternalServerError
	}
	http.Error(w, "The page could not be made.", status)
}

// logRender logs the error of a render, unless that was only cut short, and reports whether it did.
func (h *Handler[S]) logRender(r *http.Request, err error) bool {
	failure, failed := errors.AsType[*flow.Failure](err)
	failed = failed && !errors.Is(err, freshet.ErrClosed)
	if failed {
		h.config.Logger.Error("a page could not be rendered", "path", r.URL.Path, "error", err, "stack", string(failure.Stack))
	}
	return failed
}
