// Package rpc serves Freshet's JSON-RPC 2.0 protocol. A Conn is one client, on any
// transport that carries whole messages. ServeLines is the transport for a byte stream.
package rpc

import (
	"bytes"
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

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/storage/store"
)

const (
	// retryInterval is the pause after a failure to read the database while idle.
	retryInterval = 250 * time.Millisecond
	// largestKeptBuffer keeps one huge result from pinning its memory.
	largestKeptBuffer = 1 << 20
)

// buffers are shared, since most connections are idle at any one time.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Config sets up a Conn.
type Config struct {
	// Send is called with one whole message at a time, which has no newline and which it
	// must not keep. While it blocks, so does the connection, and nobody else.
	Send func(message []byte) error
	// Log may be nil.
	Log *slog.Logger
	// Gate judges a client on the network, who starts as Identity. With none, the client may do anything.
	Gate     *access.Gate
	Identity access.Identity
	// MaxSubscriptions, if positive, also bounds the requests in a batch.
	MaxSubscriptions int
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
	unlisten func()
	// wakes counts the calls of wake that follow has yet to answer. It runs while there are any.
	wakes   atomic.Int64
	renewed atomic.Pointer[access.Identity] // from Renew until the next review

	// mu is held from a Sync until all that follows from it is sent, which keeps the wire in version order.
	mu       sync.Mutex
	byID     map[string]*subscription
	created  int
	clock    clock
	standing standing
	pass     *access.Pass // nil with no gate
	expiry   *time.Timer
	// ownIdentity is set once the client has called auth.
	ownIdentity bool
}

// NewConn starts a connection, which lasts until ctx ends, a send fails or it is closed.
func NewConn(ctx context.Context, e *engine.Engine, config Config) *Conn {
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	c := &Conn{config: config, engine: e, group: e.NewGroup(), byID: map[string]*subscription{}}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlisten = c.group.Listen(c.wake)
	if config.Gate != nil {
		c.become(config.Identity)
	}
	if tracker := upstream.Of(e.Store()); tracker != nil {
		c.standing.tracker = tracker
		leaveGroup, leaveTracker := c.unlisten, tracker.Listen(c.wake)
		c.unlisten = func() {
			leaveGroup()
			leaveTracker()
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
	if c.unlisten == nil {
		return
	}
	c.unlisten()
	c.unlisten = nil
	for _, s := range c.byID {
		c.drop(s)
	}
	c.group.Close()
	if c.expiry != nil {
		c.expiry.Stop()
	}
}

// Handle carries out a request or a batch, and sends the answer. It fails only if the connection has ended.
func (c *Conn) Handle(message []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.standing.patience = time.Time{}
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
		if r := c.call(raw); r.id != nil {
			responses = append(responses, r)
		} else if r.err != nil {
			c.config.Log.Log(c.ctx, c.clientFaultLevel(), "a notification failed", "error", r.err)
		}
	}
	if len(responses) == 0 {
		return c.Err()
	}
	// A request may have been slow, and the answer to a subscribe has rows. If the sync fails, follow tries again.
	if c.review() {
		_ = c.sync(nil)
	}

	buffer := buffers.Get().(*[]byte)
	out := (*buffer)[:0]
	if isBatch {
		out = append(out, '[')
	}
	for i, r := range responses {
		if i > 0 {
			out = append(out, ',')
		}
		out = r.append(out)
	}
	if isBatch {
		out = append(out, ']')
	}
	c.emit(out)
	recycle(buffer, out)
	return c.Err()
}

// clientFaultLevel keeps strangers from filling the log.
func (c *Conn) clientFaultLevel() slog.Level {
	if c.pass != nil {
		return slog.LevelDebug
	}
	return slog.LevelWarn
}

// split returns the requests of a message.
func split(message []byte) (requests []json.RawMessage, isBatch bool, err error) {
	switch {
	case !utf8.Valid(message): // decoding would alter the text without a word
		return nil, false, Errorf(CodeParse, "parse error: the message is not valid UTF-8")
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
	"exec": (*Conn).exec, "query": (*Conn).query, "read": (*Conn).read,
	"subscribe": (*Conn).subscribe, "rebind": (*Conn).rebind, "unsubscribe": (*Conn).unsubscribe,
	"auth": (*Conn).auth, "ping": (*Conn).ping,
	"explain": (*Conn).explain, "stats": (*Conn).stats, "views": (*Conn).views, "names": (*Conn).names,
}

func (c *Conn) call(raw []byte) response {
	start := time.Now()
	var res result
	r, err := parseRequest(raw)
	if method := methods[r.method]; method != nil {
		if r.byPosition {
			err = Errorf(CodeInvalidParams, "invalid params: %s takes an object, not an array", r.method)
		} else if err = c.awaitLSN(r); err == nil {
			c.review()
			res, err = method(c, r)
		}
	} else if err == nil {
		err = Errorf(codeNoMethod, "method not found: %q is not one of %s", r.method, strings.Join(slices.Sorted(maps.Keys(methods)), ", "))
		r.method = ""
	}
	if c.config.Observe != nil {
		c.config.Observe(r.method, CodeOf(err), time.Since(start))
	}
	return response{r.id, res, err}
}

func (c *Conn) emit(message []byte) {
	if c.ctx.Err() == nil {
		if err := c.config.Send(message); err != nil {
			c.cancel(err)
		}
	}
}

// recycle returns a buffer, which may have grown to be used.
func recycle(buffer *[]byte, used []byte) {
	if cap(used) <= largestKeptBuffer {
		*buffer = used
		buffers.Put(buffer)
	}
}

func (c *Conn) wake() {
	if c.ctx.Err() == nil && c.wakes.Add(1) == 1 {
		go c.follow()
	}
}

// follow sends the updates that no request brings about.
func (c *Conn) follow() {
	for wakes, failing := c.wakes.Load(), false; wakes > 0; {
		c.mu.Lock()
		err := c.ctx.Err()
		if err == nil {
			c.review()
			err = c.syncBy(c.group.SyncNoticed, nil)
		}
		c.mu.Unlock()
		switch {
		case err == nil:
			wakes, failing = c.wakes.Add(-wakes), false
			continue
		case c.ctx.Err() != nil || errors.Is(err, store.ErrClosed):
			c.cancel(err)
			return
		case !failing:
			c.config.Log.Warn("subscriptions are on hold until the database can be read", "error", err)
		}
		failing = true
		select {
		case <-time.After(retryInterval):
		case <-c.ctx.Done():
		}
	}
}
