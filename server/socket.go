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
	// turn is held while a request runs. The next is read meanwhile, so that pongs and a close are seen.
	turn chan struct{}
	// deaf counts the reasons why a pong may be late: a message is being written, or none is being read.
	deaf      atomic.Int32
	heartbeat *time.Timer
	missed    atomic.Bool
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	k := &socket{server: s, turn: make(chan struct{}, 1)}
	conn, end, err := s.accept(r, "websocket", k.send)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	k.conn = conn
	// A compressor for each connection would take over a megabyte, so messages are compressed one by one. The guard has checked the origin.
	ws, err := websocket.Accept(smallBuffers{w}, r, &websocket.AcceptOptions{
		CompressionMode:    websocket.CompressionNoContextTakeover,
		InsecureSkipVerify: true,
	})
	if err != nil {
		end() // it has answered
		return
	}
	k.ws = ws
	go k.run(end) // returning frees the request, its buffers and a large stack
}

// smallBuffers gives a socket buffers that fit most messages. Those of net/http would be a third of its memory.
type smallBuffers struct{ http.ResponseWriter }

// WriteHeaderNow passes on what Accept tells Gin, which holds back a status until there is a body.
func (w smallBuffers) WriteHeaderNow() {
	if gin, ok := w.ResponseWriter.(interface{ WriteHeaderNow() }); ok {
		gin.WriteHeaderNow()
	}
}

func (w smallBuffers) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	const readSize, writeSize = 256, 768
	conn, given, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil || given.Reader.Buffered() > 0 {
		return conn, given, err
	}
	return conn, bufio.NewReadWriter(bufio.NewReaderSize(conn, readSize), bufio.NewWriterSize(conn, writeSize)), given.Flush()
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

	for more := true; more; {
		more = k.receive()
	}
	ctx, cancel := context.WithTimeout(k.conn.Context(), lastRequestTime)
	defer cancel()
	k.await(ctx)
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
	k.deaf.Add(1)
	defer k.deaf.Add(-1)
	if !k.await(k.conn.Context()) {
		return false
	}
	if len(message) > most {
		k.server.metrics.refused.WithLabelValues("413").Inc()
		_ = k.ws.Close(websocket.StatusMessageTooBig, fmt.Sprintf("a message may have at most %d bytes", most))
		<-k.turn
		return false
	}
	go func() { // its stack may grow large, and is then given back
		defer func() { <-k.turn }()
		_ = k.conn.Handle(message) // an error ends the connection, which closes the socket
	}()
	return true
}

// await takes the turn, and reports whether it did.
func (k *socket) await(ctx context.Context) bool {
	select {
	case k.turn <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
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
	if k.await(k.conn.Context()) {
		_ = k.ws.Close(websocket.StatusGoingAway, "the server is shutting down")
		k.conn.End(errShuttingDown)
	}
}

func (k *socket) send(message []byte) error {
	k.deaf.Add(1)
	defer k.deaf.Add(-1)
	ctx, cancel := context.WithTimeout(context.Background(), k.server.opts.timeToWrite(message))
	defer cancel()
	err := k.ws.Write(ctx, websocket.MessageText, message)
	if err != nil && ctx.Err() != nil {
		k.conn.End(errDead)
	}
	return err
}

// beat pings the client, and sets the time of the next. One that misses two running is dropped.
func (k *socket) beat() {
	ctx, cancel := context.WithTimeout(context.Background(), k.server.opts.WriteTimeout)
	defer cancel()
	err := k.ws.Ping(ctx)
	deaf := k.deaf.Load() > 0
	answered := err == nil || deaf
	if deaf && err != nil && !errors.Is(err, context.DeadlineExceeded) {
		k.conn.End(err) // while a request waits its turn nothing is read, so only this shows that the client has gone
	} else if missedLast := k.missed.Swap(!answered); missedLast && !answered {
		k.conn.End(errDead)
	} else if k.conn.Err() == nil {
		k.heartbeat.Reset(k.server.opts.Heartbeat)
	}
}
