package rpc

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// FuzzMessages sends lines as a stranger on the network. Whatever they hold, each
// reply is one line of JSON-RPC, nothing private is seen or changed, and the connection goes on.
func FuzzMessages(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		for line := range strings.Lines(string(text)) {
			if message, ok := strings.CutPrefix(line, "> "); ok && len(message) < 300 {
				f.Add(message)
			}
		}
	}
	f.Add(callWith("subscribe", `{"name":"echo","params":{"v":{"$blob":"AAE="}},"cursor":"a-1"}`) + "\n" +
		callWith("rebind", `{"subscription":"s1","params":[1e999]}`) + "\n" + callWith("auth", `{"token":"e30.e30.e30"}`) + "\n" +
		"[" + callWith("read", `{"name":"mine","params":{"auth_sub":1}}`) + "," + callWith("auth", `{"token":null}`) + "]\n" +
		callWith("unsubscribe", `{"subscription":"s1"}`))

	must := func(err error) {
		if err != nil {
			f.Fatal(err)
		}
	}
	e, err := engine.Open(f.Context(), store.Memory, engine.Options{IdleTime: -1})
	must(err)
	defer e.Close()
	version, _, err := e.Store().Exec(f.Context(), "CREATE TABLE t AS SELECT 1 AS id, hex('private') AS x", sqlite.Args{})
	must(err)
	gate, err := access.NewGate(f.Context(), false, access.Keys{Secret: []byte("not to be guessed by a fuzzer")}, nil)
	must(err)
	names, err := named.Parse(nil, "-- name: echo public\nSELECT :v AS v\n"+
		"-- name: mine public\nSELECT x FROM t WHERE id = :auth_sub\n-- name: all\nSELECT x FROM t")
	must(err)
	gate.SetNames(names)

	f.Fuzz(func(t *testing.T, lines string) {
		var last string
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		c := NewConn(ctx, e, Config{Gate: gate, MaxSubscriptions: 10, Send: func(piece Piece) error {
			message := piece.Bytes
			last = string(message)
			if !json.Valid(message) || !utf8.Valid(message) || strings.Contains(last, "\n") ||
				!strings.HasPrefix(strings.TrimPrefix(last, "["), `{"jsonrpc":"2.0",`) ||
				strings.Contains(last, "70726976617465") && !strings.Contains(lines, "70726976617465") {
				t.Errorf("got %s", message)
			}
			return nil
		}})
		for line := range strings.Lines(lines + "\n" + callWith("query", `{"name":"echo","params":[7]}`)) {
			if err := c.Handle([]byte(line)); err != nil {
				t.Error(err)
			}
		}
		if c.Close(); !strings.HasSuffix(last, `"rows":[{"v":7}]}}`) || e.Store().Version() != version || e.Stats().Subscribers != 0 {
			t.Errorf("it ended with %s, at version %d, with %+v", last, e.Store().Version(), e.Stats())
		}
	})
}
