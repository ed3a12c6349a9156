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
	// long is the message that is being sent in pieces, or nil.
	long *longMessage
	// deaf counts the reasons why a pong may be late: a message is being written, or none is being read.
	deaf      atomic.Int32
	heartbeat *time.Timer
	missed    atomic.Bool
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") != "" && !offers[http.Hijacker](w) {
		s.refuseMiddleware(w, r, "Hijack")
		return
	}
	k := &socket{server: s}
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
	defer func() { k.long.end() }() // once the connection has closed, and so sends no more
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
	k.deaf.Add(1)
	defer k.deaf.Add(-1)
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

func (k *socket) send(piece []byte, last bool) (err error) {
	k.deaf.Add(1)
	defer k.deaf.Add(-1)
	patience := k.server.opts.timeToWrite(piece)
	if k.long == nil && last {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if err = k.ws.Write(ctx, websocket.MessageText, piece); err != nil && ctx.Err() != nil {
			return errDead
		}
		return err
	}
	defer time.AfterFunc(patience, func() { k.conn.End(errDead) }).Stop() // which closes the socket
	if k.long == nil {
		if k.long, piece, err = k.startLong(piece); err != nil {
			return err
		}
	}
	if _, err = k.long.Write(piece); err == nil && last {
		err = k.long.Close()
		k.long.end()
		k.long = nil
	}
	return err
}

// mostCompressors bounds the long messages that are being compressed, since each holds over a megabyte until its client has read it.
const mostCompressors = 32

// longMessage is one that is sent in pieces.
type longMessage struct {
	io.WriteCloser
	compressors *atomic.Int32 // nil unless it counts among them
}

// startLong returns what is left to write of the first piece.
func (k *socket) startLong(piece []byte) (m *longMessage, rest []byte, err error) {
	m = &longMessage{compressors: &k.server.compressors}
	m.WriteCloser, err = k.ws.Writer(context.Background(), websocket.MessageText)
	if m.compressors.Add(1) > mostCompressors && err == nil {
		m.end()
		_, err = m.Write(piece[:1]) // a message that starts so briefly is not compressed
		return m, piece[1:], err
	}
	return m, piece, err
}

func (m *longMessage) end() {
	if m != nil && m.compressors != nil {
		m.compressors.Add(-1)
		m.compressors = nil
	}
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
