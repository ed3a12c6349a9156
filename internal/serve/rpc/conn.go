// Package rpc serves Freshet's JSON-RPC 2.0 protocol. A Conn is one client, on any
// transport that carries whole messages. ServeLines is the transport for a byte stream.
package rpc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/codec/deflate"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/storage/store"
)

// Config sets up a Conn.
type Config struct {
	// Send is called with each piece of one message at a time, which it must not keep. While it blocks, so does the connection, and
	// nobody else. Only an event has a newline.
	Send func(Piece) error
	// Log may be nil.
	Log *slog.Logger
	// Gate judges a client on the network, who starts as Identity. With none, the client may do anything.
	Gate     *access.Gate
	Identity access.Identity
	// MaxSubscriptions, if positive, also bounds the requests in a batch.
	MaxSubscriptions int
	// OneCall says that it is only for a Call, and so has no updates to wait for.
	OneCall bool
	// Limits may be nil for none.
	Limits *Limits
	// Observe, if set, is told of each request's method, which is empty if it is unknown, and its error code or 0.
	Observe func(method string, code int, took time.Duration)
}

// Conn is one client's requests and subscriptions. It is safe for concurrent use.
type Conn struct {
	config   Config
	engine   *engine.Engine
	group    *engine.Group
	ctx      context.Context
	cancel   context.CancelCauseFunc
	unlisten []func()
	// wakes counts the calls of wake that follow has yet to answer. It is in line, or running, while there are any.
	wakes   atomic.Int64
	next    *Conn                           // in that line
	renewed atomic.Pointer[access.Identity] // from Renew until the next review
	inbox   inbox

	// mu is held from a Sync until all that follows from it is sent, which keeps the wire in version order.
	mu       sync.Mutex
	byID     map[string]*subscription
	created  int
	closed   bool
	clock    clock
	standing standing
	order    order
	news     news
	pass     *access.Pass // nil with no gate
	expiry   *time.Timer
	// ownIdentity is set once the client has called auth.
	ownIdentity bool
	// followed is the one subscription of a connection that sends events.
	followed *subscription
	// request is that of the running request, or else ctx.
	request context.Context
	answers answers
	spans   []deflate.Span // of the piece that is being filled

	limited bool
	caller  caller
	user    *user // nil unless it is limited and signed in
	quota   int64
}

// answers is what the requests of one message have left to send.
type answers struct {
	rows  []value.List // the distinct results
	leave []func()     // for their members
	bytes int64
}

var noLimits = new(Limits)

// NewConn starts a connection, which lasts until ctx ends, a send fails or it is closed.
func NewConn(ctx context.Context, e *engine.Engine, config Config) *Conn {
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	config.Limits = cmp.Or(config.Limits, noLimits)
	c := &Conn{config: config, engine: e, group: e.NewGroup(), byID: map[string]*subscription{}}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	c.request, c.caller.calls = c.ctx, config.Limits.limiter(1)
	c.mu.Lock()
	defer c.mu.Unlock()
	if config.Gate != nil {
		c.become(config.Identity)
	}
	if c.standing.tracker = upstream.Of(e.Store()); !config.OneCall {
		c.unlisten = append(c.unlisten, c.group.Listen(c.wake))
		if tracker := c.standing.tracker; tracker != nil {
			c.unlisten = append(c.unlisten, tracker.Listen(c.wake))
		}
	}
	return c
}

// Context ends with the connection.
func (c *Conn) Context() context.Context { return c.ctx }

// End ends the connection for a cause, unless it has ended, and does not wait. It must still be closed.
func (c *Conn) End(cause error) { c.cancel(cause) }

// Err returns why the connection ended, or nil.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// Close interrupts the running request and ends the subscriptions. It waits
// for a send that is in progress, and there is none after it. It is idempotent.
func (c *Conn) Close() {
	c.cancel(store.ErrClosed)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	c.closed = true
	for _, unlisten := range c.unlisten {
		unlisten()
	}
	for _, s := range c.byID {
		c.drop(s)
	}
	c.group.Close()
	c.config.Limits.signOut(c.user)
	c.user, c.limited = nil, false
	if c.expiry != nil {
		c.expiry.Stop()
	}
}

// Handle carries out a request or a batch, and sends the answer. It fails only if the connection has ended.
func (c *Conn) Handle(message []byte) error {
	var pause time.Duration
	defer func() { time.Sleep(pause) }()
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.beginMessage()()
	requests, isBatch, err := split(message)
	if most := c.config.MaxSubscriptions; most > 0 && len(requests) > most {
		requests, isBatch = nil, false
		err = Errorf(CodeLimit, "a batch may have at most %d requests", most)
	}
	var responses []response
	if err != nil {
		responses = append(responses, response{id: null, err: err})
	}
	for _, raw := range requests {
		if c.ctx.Err() != nil {
			break
		}
		r := c.call(raw)
		if pause = max(pause, min(RetryAfter(r.err)/pauseFraction, longestPause)); r.id != "" {
			responses = append(responses, r)
		} else if r.err != nil {
			c.config.Log.Log(c.ctx, c.clientFaultLevel(), "a notification failed", "error", r.err)
		}
	}
	if len(responses) == 0 {
		return c.Err()
	}
	c.settle()
	c.send(func(out []byte) []byte {
		if !isBatch {
			return responses[0].append(out)
		}
		separator := byte('[')
		for _, r := range responses {
			out, separator = c.spill(r.append(append(out, separator))), ','
		}
		return append(out, ']')
	})
	return c.Err()
}

// beginMessage starts the handling of one. The caller calls end once it is answered.
func (c *Conn) beginMessage() (end func()) {
	c.standing.patience = time.Time{}
	return func() {
		for _, leave := range c.answers.leave {
			leave()
		}
		c.answers = answers{}
	}
}

// settle comes just before the answers. A request may have been slow, and the answer to a subscribe has rows.
func (c *Conn) settle() {
	if c.review() {
		_ = c.sync(nil) // follow tries again
	}
}

// clientFaultLevel keeps strangers from filling the log.
func (c *Conn) clientFaultLevel() slog.Level {
	if c.pass != nil {
		return slog.LevelDebug
	}
	return slog.LevelWarn
}

// errNotUTF8 refuses text that decoding would alter without a word.
var errNotUTF8 = Errorf(CodeParse, "parse error: the message is not valid UTF-8")

// split returns the requests of a message.
func split(message []byte) (requests []json.RawMessage, isBatch bool, err error) {
	switch {
	case !utf8.Valid(message):
		return nil, false, errNotUTF8
	case !json.Valid(message):
		return nil, false, Errorf(CodeParse, "parse error: %v", json.Unmarshal(message, new(json.RawMessage)))
	case bytes.TrimSpace(message)[0] != '[':
		return []json.RawMessage{message}, false, nil
	case json.Unmarshal(message, &requests) != nil || len(requests) == 0:
		return nil, false, Errorf(CodeInvalidRequest, "invalid request: the batch is empty")
	}
	return requests, true, nil
}

var methods = map[string]func(*Conn, request) (result, error){
	"exec": (*Conn).exec, "mutate": (*Conn).mutate, "query": (*Conn).query, "read": (*Conn).read,
	"subscribe": (*Conn).subscribe, "rebind": (*Conn).rebind, "unsubscribe": (*Conn).unsubscribe,
	"auth": (*Conn).auth, "ping": (*Conn).ping, "cancel": (*Conn).cancelRequest,
	"explain": (*Conn).explain, "stats": (*Conn).stats, "views": (*Conn).views, "names": (*Conn).names, "tables": (*Conn).tables,
}

func (c *Conn) call(raw []byte) response {
	r, err := parseRequest(raw)
	if err == nil && methods[r.method] != nil {
		res, err := c.run(r)
		return response{r.id, res, err}
	} else if err == nil {
		err = Errorf(codeNoMethod, "method not found: %q is not one of %s", r.method, strings.Join(slices.Sorted(maps.Keys(methods)), ", "))
	}
	c.observe("", time.Now(), cmp.Or(c.admitCall(""), err))
	return response{id: r.id, err: err}
}

// run carries out a request of a known method.
func (c *Conn) run(r request) (res result, err error) {
	start := time.Now()
	defer func() { c.observe(r.method, start, err) }()
	if r.method == "mutate" {
		return c.mutate(r)
	} else if err := c.admitCall(r.method); err != nil {
		return res, err
	} else if r.byPosition {
		return res, Errorf(CodeInvalidParams, "invalid params: %s takes an object, not an array", r.method)
	} else if err := c.awaitLSN(r); err != nil {
		return res, err
	}
	c.review()
	if r.id != "" && slices.Contains([]string{"subscribe", "rebind", "query", "read"}, r.method) {
		defer c.cancellable(r.id)()
	}
	if res, err = methods[r.method](c, r); err != nil && errors.Is(context.Cause(c.request), errCancelled) {
		err = errCancelled
	}
	return res, err
}

func (c *Conn) observe(method string, start time.Time, err error) {
	if c.config.Observe != nil {
		c.config.Observe(method, CodeOf(err), time.Since(start))
	}
}
