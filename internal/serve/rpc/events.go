package rpc

import (
	"encoding/json"
	"io"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/freshet/freshet/internal/engine"
)

// noCursor is that of an error, and resumes nothing. An empty id would not be sent back, and a cursor in the URL would then count again.
const noCursor = "none"

// aloneID is that of a request that is no JSON-RPC message.
const aloneID = "1"

// Call carries out one request, whose params are valid JSON, and sends only its result. If that fails, it sends nothing.
func (c *Conn) Call(method string, params json.RawMessage) error {
	return c.callAlone(method, params, func(r result) { c.send(r.append) })
}

// Follow makes a subscription whose rows and changes are sent as server-sent events, until the connection ends. If that fails, it
// sends nothing.
func (c *Conn) Follow(params json.RawMessage) error {
	return c.callAlone("subscribe", params, func(result) {
		s := c.byID[subscriptionID(c.created)]
		s.announced, c.followed = true, s
		c.sendEvent(&s.last, func(dst []byte) []byte { return c.appendStart(dst, s) })
	})
}

// Heartbeat sends an event that says that the rows are current, or else an error that ends the connection.
func (c *Conn) Heartbeat() {
	err := c.callAlone("ping", []byte("{}"), func(r result) {
		c.send(func(dst []byte) []byte {
			return append(r.append(append(dst, "event: heartbeat\ndata: "...)), "\n\n"...)
		})
	})
	if c.mu.Lock(); err != nil {
		c.send(func(dst []byte) []byte { return AppendErrorEvent(dst, c.standing.lsnText(), err) })
		c.cancel(io.EOF)
	}
	c.mu.Unlock()
}

// AppendErrorEvent appends the event that ends a stream. lsn may be empty.
func AppendErrorEvent(dst []byte, lsn string, err error) []byte {
	return append(AppendError(append(appendEventStart(dst, &engine.Outcome{Err: err}, lsn), `"error":`...), err), "}\n\n"...)
}

func (c *Conn) callAlone(method string, params json.RawMessage, answer func(result)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.beginMessage()()
	if !utf8.Valid(params) {
		return errNotUTF8
	}
	r := request{id: aloneID, method: method}
	if err := r.setParams(gjson.ParseBytes(params)); err != nil {
		return err
	}
	res, err := c.run(r)
	if err != nil {
		return err
	}
	if c.settle(); res.failed != nil {
		err = res.failed()
	}
	if err == nil {
		answer(res)
	}
	return err
}

// sendEvents is sendUpdate for a connection that follows one subscription.
func (c *Conn) sendEvents(entries []entry) {
	if s := c.followed; len(entries) == 0 && s.err == nil { // only its staleness has changed
		c.sendEvent(&s.last, func(dst []byte) []byte { return append(dst, `,"patch":[]`...) })
	}
	for i := range entries {
		e := &entries[i]
		c.sendEvent(&e.next, func(dst []byte) []byte { return c.appendEntry(dst, e) })
		if CodeOf(e.next.Err) == CodeUnauthorized { // a stream cannot be given a new token
			c.cancel(io.EOF)
		}
	}
}

func (c *Conn) sendEvent(of *engine.Outcome, members func(dst []byte) []byte) {
	c.send(func(dst []byte) []byte {
		return append(members(c.appendVersion(appendEventStart(dst, of, c.standing.lsnText()), c.clock.now)), "}\n\n"...)
	})
}

func appendEventStart(dst []byte, of *engine.Outcome, lsn string) []byte {
	if dst = of.AppendCursor(append(dst, "id: "...)); of.Err != nil {
		dst = append(dst, noCursor...)
	}
	if lsn != "" {
		dst = append(append(dst, '@'), lsn...)
	}
	return append(dst, "\ndata: {"...)
}
