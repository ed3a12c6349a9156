package page_test

import (
	"bufio"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/page"
)

func TestAnotherQueryGetsTheDifference(t *testing.T) {
	s := newSite(t, func(c *page.Config[string]) {
		c.Session = func(r *http.Request) (string, error) {
			if r.FormValue("user") == r.Header.Get("Forbidden") {
				return "", flow.Reject("No.")
			}
			return r.FormValue("user"), nil
		}
	})
	for _, c := range []struct {
		from, forbidden string
		reset           bool
	}{{"?user=otter", "", false}, {"?user=otter", "otter", true}, {"?user=mink", "", true}, {"?%zz", "", true}} {
		one := s.load("otter")
		one.user = "heron"
		ops := one.connect("Freshet-From", c.from, "Forbidden", c.forbidden)
		if one.wantCurrent(ops, ops); strings.Contains(ops, "reset") != c.reset {
			t.Errorf("%+v brought %s", c, ops)
		}
	}
}

func TestASocketCarriesTheStream(t *testing.T) {
	s := newSite(t, nil)
	one := s.load("otter")
	dial := func(origin string) (*websocket.Conn, error) {
		options := &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}}
		socket, _, err := websocket.Dial(t.Context(), s.url+"?user=otter", options) //nolint:bodyclose // Dial closes it
		return socket, err
	}
	if _, err := dial("https://other.example"); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("another site got %v", err)
	}
	socket, err := dial(strings.TrimSuffix(s.url, "/app/todos"))
	must(t, err)
	defer socket.CloseNow()
	must(t, wsjson.Write(t.Context(), socket, map[string]string{"cursor": one.cursor}))
	one.events = bufio.NewReader(websocket.NetConn(t.Context(), socket, websocket.MessageBinary))
	one.wantCurrent(one.next(), "")
	s.put(0, todo{"otter", strings.Repeat("水", 100_000), false})
	one.wantCurrent(one.next(), "replace")
	s.handler.Close()
	if got := one.next(); got != "end" {
		t.Errorf("got %s", got)
	}
}
