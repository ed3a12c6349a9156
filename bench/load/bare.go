package main

import (
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"

	"github.com/freshet/freshet/internal/codec/deflate"
)

// bare is the least that a server can do: after any write, one loop sends the same finished bytes to each client, with one system
// call. It stores nothing, checks nobody, and sets no deadline, so a client that stalled would stall them all.
type bare struct {
	mu      sync.Mutex
	clients []func(message, frame []byte)
	// deflates is set if the clients asked for that.
	deflates bool
	posted   chan []byte
}

func serveBare() error {
	b := &bare{posted: make(chan []byte, 1)}
	go b.broadcast()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/v1/ws", b.serveSocket)
	mux.HandleFunc("/v1/live", b.serveEvents)
	mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) {
		message, _ := io.ReadAll(r.Body) // the clients will miss what is lost
		select {
		case b.posted <- message:
		default: // it merges with the one that is waiting
		}
	})
	slog.New(slog.NewJSONHandler(os.Stderr, nil)).Info("listening", "url", "http://"+listener.Addr().String())
	return http.Serve(listener, mux)
}

func (b *bare) broadcast() {
	const final, compressed, text, twoByteLength = 0x80, 0x40, 1, 126
	for message := range b.posted {
		b.mu.Lock()
		first, payload := byte(final|text), message
		if b.deflates && len(message) >= deflate.LeastBytes {
			first, payload = first|compressed, append(deflate.Append(nil, message, nil), 0)
		}
		frame := append(binary.BigEndian.AppendUint16([]byte{first, twoByteLength}, uint16(len(payload))), payload...)
		for _, send := range b.clients {
			send(message, frame)
		}
		b.mu.Unlock()
	}
}

func (b *bare) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	accept := sha1.Sum([]byte(r.Header.Get("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	answer := "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: " +
		base64.StdEncoding.EncodeToString(accept[:])
	if offer := r.Header.Get("Sec-WebSocket-Extensions"); offer != "" {
		b.deflates, answer = true, answer+"\r\nSec-WebSocket-Extensions: "+offer
	}
	fmt.Fprint(conn, answer+"\r\n\r\n")
	b.clients = append(b.clients, func(_, frame []byte) { _, _ = conn.Write(frame) })
}

func (b *bare) serveEvents(w http.ResponseWriter, _ *http.Request) {
	control := http.NewResponseController(w)
	b.mu.Lock()
	_ = control.Flush()
	b.clients = append(b.clients, func(message, _ []byte) {
		_, _ = w.Write(message)
		_ = control.Flush()
	})
	b.mu.Unlock()
	select {} // until it is killed
}
