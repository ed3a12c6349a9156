package server

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/freshet/freshet/internal/serve/rpc"
)

// lastRequestTime is how long a request may go on once its client has gone.
const lastRequestTime = time.Second

var errDead = errors.New("the client does not read")

// socket is a WebSocket and its connection.
type socket struct {
	server *Server
	ws     *websocket.Conn
	conn   *rpc.Conn
	out    frameWriter
	// deaf is set while no message is being read, so that a pong may be late.
	deaf      atomic.Bool
	heartbeat *time.Timer
	missed    atomic.Bool
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") != "" && !offers[http.Hijacker](w) {
		s.refuseMiddleware(w, r, "Hijack")
		return
	}
	k := &socket{server: s, out: frameWriter{opts: &s.opts}}
	conn, end, err := s.accept(r, "websocket", k.out.send)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	k.conn = conn
	// A compressor for each connection would take over a megabyte, so messages are compressed one by one. The guard has checked the origin.
	ws, err := websocket.Accept(handover{w, &k.out}, r, &websocket.AcceptOptions{
		CompressionMode:    websocket.CompressionNoContextTakeover,
		InsecureSkipVerify: true,
	})
	if err != nil {
		end() // it has answered
		return
	}
	k.ws, k.out.deflates = ws, w.Header().Get("Sec-WebSocket-Extensions") != ""
	go k.run(end) // returning frees the request, its buffers and a large stack
}

// handover gives a frameWriter the connection, and the library that writer. It also swaps the buffers of net/http, which would be a
// third of a socket's memory, for small ones.
type handover struct {
	http.ResponseWriter
	out *frameWriter
}

// WriteHeaderNow passes on what Accept tells Gin, which holds back a status until there is a body.
func (w handover) WriteHeaderNow() {
	if gin, ok := w.ResponseWriter.(interface{ WriteHeaderNow() }); ok {
		gin.WriteHeaderNow()
	}
}

func (w handover) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	const readSize = 256
	conn, given, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	reader := given.Reader
	if w.out.conn = conn; reader.Buffered() == 0 {
		reader = bufio.NewReaderSize(conn, readSize)
	}
	return conn, bufio.NewReadWriter(reader, bufio.NewWriterSize(w.out, longestControlFrame)), given.Flush()
}

func (k *socket) run(end func()) {
	defer end()
	defer k.ws.CloseNow()
	k.ws.SetReadLimit(-1)
	context.AfterFunc(k.conn.Context(), k.hangUp)
	defer context.AfterFunc(k.server.draining, k.goAway)()
	k.heartbeat = time.AfterFunc(time.Hour, k.beat)    // beat reads the field, so that is set first
	k.heartbeat.Reset(rand.N(k.server.opts.Heartbeat)) // so that clients which came together are not pinged together
	defer k.heartbeat.Stop()

	if k.server.opts.Claims != nil {
		k.conn.AnnounceUser()
	}
	for more := true; more; {
		more = k.receive()
	}
	ctx, cancel := context.WithTimeout(k.conn.Context(), lastRequestTime)
	defer cancel()
	k.conn.Finish(ctx, false)
}

// receive starts the next request, and reports whether there was one.
func (k *socket) receive() bool {
	_, reader, err := k.ws.Reader(context.Background()) // closing the socket ends the read
	if err != nil {
		return false
	}
	most := k.server.opts.MaxMessageBytes
	message, err := io.ReadAll(io.LimitReader(reader, int64(most)+1))
	if err != nil {
		return false
	}
	k.deaf.Store(true)
	defer k.deaf.Store(false)
	if len(message) <= most {
		return k.conn.Receive(message) == nil
	} else if k.conn.Finish(k.conn.Context(), false) {
		k.server.metrics.refused.WithLabelValues("413").Inc()
		_ = k.ws.Close(websocket.StatusMessageTooBig, fmt.Sprintf("a message may have at most %d bytes", most))
	}
	return false
}

// hangUp closes the socket of a connection that has ended. It says why if that is the client's session.
func (k *socket) hangUp() {
	switch cause := k.conn.Err(); {
	case errors.Is(cause, errSessionEnded):
		_ = k.ws.Close(websocket.StatusPolicyViolation, cause.Error())
	case errors.Is(cause, errSessionUnchecked):
		_ = k.ws.Close(websocket.StatusTryAgainLater, cause.Error())
	}
	_ = k.ws.CloseNow()
}

func (k *socket) goAway() {
	if k.conn.Finish(k.conn.Context(), true) {
		_ = k.ws.Close(websocket.StatusGoingAway, "the server is shutting down")
		k.conn.End(errShuttingDown)
	}
}

// beat pings the client, and sets the time of the next. One that misses two running is dropped.
func (k *socket) beat() {
	ctx, cancel := context.WithTimeout(context.Background(), k.server.opts.WriteTimeout)
	defer cancel()
	var err error
	if !k.out.busy.Load() { // a write has a deadline of its own
		err = k.ws.Ping(ctx)
	}
	deaf := k.deaf.Load() || k.out.busy.Load()
	answered := err == nil || deaf
	if deaf && err != nil && !errors.Is(err, context.DeadlineExceeded) {
		k.conn.End(err) // while a request waits its turn nothing is read, so only this shows that the client has gone
	} else if missedLast := k.missed.Swap(!answered); missedLast && !answered {
		k.conn.End(errDead)
	} else if k.conn.Err() == nil {
		k.heartbeat.Reset(k.server.opts.Heartbeat)
	}
}
