package rpc

import (
	"bytes"
	"context"
	"slices"
	"sync"
)

// inboxBytes is how much a connection reads ahead of the request that is running, besides one message. That lets it see a cancel.
const inboxBytes = 64 << 10

// sizeOf counts what it takes to keep a message, so that even empty ones add up.
func sizeOf(message []byte) int { return cap(message) + 64 }

var errCancelled = Errorf(CodeCancelled, "the request was cancelled")

// inbox is the messages that wait to be handled.
type inbox struct {
	mu      sync.Mutex
	queue   [][]byte
	bytes   int
	running bool
	stopped bool
	// moved is closed when a message has been handled. It is nil if nobody waits for that.
	moved chan struct{}

	// cancelled has the id that each cancel in the queue names.
	cancelled []string
	current   string // the id of the running request, if that can be cancelled
	interrupt context.CancelCauseFunc
}

// Receive has a message handled after those before it, and waits only while too many are. It fails if the connection has ended.
func (c *Conn) Receive(message []byte) error {
	in, ids := &c.inbox, cancelledBy(message)
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.cancelled = append(in.cancelled, ids...); slices.Contains(ids, in.current) {
		in.interrupt(errCancelled)
	}
	for in.running && in.bytes+sizeOf(message) > inboxBytes && in.await(c.ctx) {
		continue
	}
	if in.stopped {
		return c.Err()
	}
	in.queue, in.bytes = append(in.queue, message), in.bytes+sizeOf(message)
	if !in.running {
		in.running = true
		go c.handleInbox() // its stack may grow large, and is then given back
	}
	return c.Err()
}

// Finish waits until the messages that were received are handled, and reports whether they are. With stop, it drops those that
// have not started, and any that come later.
func (c *Conn) Finish(ctx context.Context, stop bool) bool {
	in := &c.inbox
	in.mu.Lock()
	defer in.mu.Unlock()
	if stop {
		in.stopped, in.queue = true, nil
	}
	for in.running && in.await(ctx) {
		continue
	}
	return !in.running
}

// await unlocks the inbox until a message has been handled. It reports false if ctx ends first.
func (in *inbox) await(ctx context.Context) bool {
	if in.moved == nil {
		in.moved = make(chan struct{})
	}
	moved := in.moved
	in.mu.Unlock()
	defer in.mu.Lock()
	select {
	case <-moved:
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *Conn) handleInbox() {
	in := &c.inbox
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.running {
		if len(in.queue) > 0 {
			message := in.queue[0]
			in.queue[0], in.queue, in.bytes = nil, in.queue[1:], in.bytes-sizeOf(message)
			in.mu.Unlock()
			_ = c.Handle(message) // an error has ended the connection
			ids := cancelledBy(message)
			in.mu.Lock()
			in.cancelled = in.cancelled[len(ids):]
		}
		if in.running = len(in.queue) > 0; !in.running {
			in.queue, in.cancelled = nil, slices.Clone(in.cancelled)
		}
		if in.moved != nil {
			close(in.moved)
			in.moved = nil
		}
	}
}

// cancelledBy returns the ids that the cancels in a message name.
func cancelledBy(message []byte) (ids []string) {
	if !bytes.Contains(message, []byte(`"cancel"`)) {
		return nil
	}
	requests, _, _ := split(message)
	for _, raw := range requests {
		if r, err := parseRequest(raw); err == nil && r.method == "cancel" && r.params.get("id") != "" {
			ids = append(ids, r.params.get("id"))
		}
	}
	return ids
}

// cancellable gives the running request a context that a cancel of its id ends, until end is called.
func (c *Conn) cancellable(id string) (end func()) {
	in := &c.inbox
	in.mu.Lock()
	defer in.mu.Unlock()
	in.current = id
	if c.request, in.interrupt = context.WithCancelCause(c.ctx); slices.Contains(in.cancelled, in.current) {
		in.interrupt(errCancelled)
	}
	return func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.interrupt(nil)
		c.request, in.current, in.interrupt = c.ctx, "", nil
	}
}

// cancelRequest has had its effect by the time that it runs.
func (c *Conn) cancelRequest(r request) (result, error) {
	if r.params.get("id") == "" {
		return result{}, Errorf(CodeInvalidParams, `invalid params: cancel takes an object with the "id" of an earlier request`)
	}
	return emptyResult, nil
}
