package server_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/test/fixture"
	"github.com/freshet/freshet/server"
)

func TestAllocationsOfAnHTTPWrite(t *testing.T) {
	fixture.CountAllocations(t)
	s := newSite(t, withAuth())
	const body = `{"name":"add","params":{"project":1,"title":"new"}}`
	reader := strings.NewReader(body)
	r := httptest.NewRequestWithContext(s.ctx, http.MethodPost, s.url+"/v1/exec", reader)
	r.Header = headerOf([]string{bearer(tokenOf("otter")), "Content-Type: application/json"})
	text := r.Body
	allocs := testing.AllocsPerRun(200, func() {
		w := httptest.NewRecorder()
		reader.Reset(body)
		r.Body = text
		if s.server.ServeHTTP(w, r); !strings.Contains(w.Body.String(), `"changes":1`) {
			t.Fatal(w.Body)
		}
	})
	if allocs > 85 { // ten are the recorder's
		t.Errorf("%v allocations", allocs)
	}
}

// rawListener makes a request, and returns a function that reads up to the end of a text. That allocates nothing.
func (s *site) rawListener(request string) func(until string) {
	conn, err := new(net.Dialer).DialContext(s.ctx, "tcp", strings.TrimPrefix(s.url, "http://"))
	s.must(err)
	s.Cleanup(func() { conn.Close() })
	deadline, _ := s.ctx.Deadline()
	s.must(conn.SetDeadline(deadline))
	_, err = io.WriteString(conn, request)
	s.must(err)
	in := bufio.NewReader(conn)
	return func(until string) {
		for {
			text, err := in.ReadSlice(until[len(until)-1])
			if s.must(err); bytes.HasSuffix(text, []byte(until)) {
				return
			}
		}
	}
}

func TestAllocationsOfAnUpdateToOneMoreListener(t *testing.T) {
	fixture.CountAllocations(t)
	const (
		titles    = "SELECT title FROM issue WHERE id = 1"
		subscribe = `{"jsonrpc":"2.0","id":1,"method":"subscribe","params":{"sql":"` + titles + `"}}`
		upgrade   = "GET /v1/ws HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n" +
			"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
	)
	for name, request := range map[string]string{
		"WebSocket":    upgrade + string([]byte{0x81, 0x80 | byte(len(subscribe)), 0, 0, 0, 0}) + subscribe,
		"event stream": "GET /v1/live?sql=" + url.QueryEscape(titles) + " HTTP/1.1\r\nHost: localhost\r\n\r\n",
	} {
		perWrite := func(n int) float64 {
			s, listeners := newSite(t, server.Options{Dev: true}), make([]func(string), n)
			s.write("UPDATE issue SET title = title || '!'")
			for i := range listeners {
				listeners[i] = s.rawListener(request)
				listeners[i]("of one!")
			}
			writes := 0
			return testing.AllocsPerRun(100, func() {
				writes++
				s.write("UPDATE issue SET title = ? WHERE id = 1", fmt.Sprint(writes, "the end!"))
				for _, read := range listeners {
					read("the end!")
				}
			})
		}
		if each := (perWrite(51) - perWrite(1)) / 50; each > 1.5 {
			t.Errorf("%s: %v allocations", name, each)
		}
	}
}
