package rpc

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/storage/store"
)

func callWith(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

// statsOf fails if the answer has a member that T does not.
func statsOf[T any](c *client, message string) measured[T] {
	c.t.Helper()
	var answer struct {
		JSONRPC, ID any
		Result      measured[T]
	}
	text := c.ask(message)[0]
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&answer); err != nil || strings.Contains(text, "null") {
		c.t.Fatalf("got %s, %v", text, err)
	}
	return answer.Result
}

func TestConnectionsShareAViewAndItsPatch(t *testing.T) {
	e := open(t, store.Memory)
	writer := connect(t, e)
	writer.ask(call("exec", "CREATE TABLE t (x INTEGER PRIMARY KEY)"))
	clients := make([]*client, 8)
	for i := range clients {
		clients[i] = connect(t, e)
		clients[i].ask(call("subscribe", "SELECT x FROM t ORDER BY x"))
	}
	writer.ask(call("exec", "INSERT INTO t VALUES (1)"))
	for _, c := range clients {
		if got := <-c.sent; !strings.Contains(got, `"patch":[{"op":"add","path":"/0","value":{"x":1}}]`) {
			t.Errorf("got %s", got)
		}
	}
	writer.ask(call("read", "SELECT x FROM t ORDER BY x"))

	for _, message := range []string{`{"jsonrpc":"2.0","id":1,"method":"stats"}`, callWith("stats", "{}"), callWith("stats", "null")} {
		all := statsOf[engine.Report](writer, message)
		if s := all.Stats; s.Patches != 1 || s.Builds != 1 || s.Prepared != 1 || s.Views != 1 || s.Subscriptions != 8 ||
			all.Footprint.Views == 0 {
			t.Errorf("got %+v", all)
		}
	}
	writer.ask(call("exec", "CREATE INDEX i ON t (x)"))
	clients[0].ask(call("query", "SELECT 1"))
	own := statsOf[engine.ViewReport](clients[0], callWith("stats", `{"subscription":"s1"}`))
	if s := own.Stats; s.Steps != 1 || s.Work.Offers != 1 || s.Rebuilds["schema"] != 1 || s.Subscriptions != 8 ||
		own.Footprint.Subscriptions == 0 {
		t.Errorf("got %+v", own)
	}
	for _, c := range clients {
		c.Close()
	}
	if s := e.Stats(); s.Subscribers != 0 || s.IdleViews != 1 {
		t.Errorf("closed connections left %+v", s)
	}
}

func TestBlockedConnectionGetsOnePatchForAllThatItMissed(t *testing.T) {
	e := open(t, store.Memory)
	quick, sent := connect(t, e), make(chan string)
	quick.ask(call("exec", "CREATE TABLE t AS SELECT 0 AS n"))
	quick.ask(call("subscribe", "SELECT n FROM t"))
	blocked := NewConn(t.Context(), e, Config{Send: func(piece Piece) error {
		message := piece.Bytes
		select {
		case sent <- string(message):
		case <-t.Context().Done():
		}
		return nil
	}})
	t.Cleanup(blocked.Close)
	go func() { _ = blocked.Handle([]byte(call("subscribe", "SELECT n FROM t"))) }() // its answer shows a failure
	<-sent
	for range 100 {
		if answers := quick.ask(call("exec", "UPDATE t SET n = n + 1")); len(answers) != 2 {
			t.Fatalf("got %v", answers)
		}
	}
	// The first may be the one that it was blocked on.
	isLast := func(message string) bool { return strings.Contains(message, `"value":100}`) }
	if first := <-sent; !isLast(first) && !isLast(<-sent) {
		t.Error("its updates were queued")
	}
}

func TestRefreshSendsAnUpdateWithNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t, open(t, store.Memory))
		time.Sleep(300 * time.Millisecond)
		c.ask(callWith("subscribe", `{"sql":"SELECT time('now') AS now","refresh":2000}`))
		for i := 1; i <= 3; i++ {
			got := <-c.sent
			if !strings.Contains(got, fmt.Sprintf(`"path":"/0/now","value":"00:00:%02d"`, 2*i)) ||
				!strings.HasSuffix(got, fmt.Sprintf(`"version":%d}}`, i)) {
				t.Errorf("got %s", got)
			}
		}
	})
}

func TestEmptyMessagesFillTheInbox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		blocked := make(chan struct{})
		c := NewConn(t.Context(), open(t, store.Memory), Config{Send: func(Piece) error { <-blocked; return io.EOF }})
		defer c.Close()
		var received atomic.Int64
		go func() {
			for received.Add(1) < inboxBytes && c.Receive(nil) == nil {
				continue
			}
		}()
		if synctest.Wait(); received.Load() > inboxBytes/32 {
			t.Errorf("it took %d", received.Load())
		}
		close(blocked)
	})
}
