package rpc

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the expected output in testdata")

func open(t *testing.T, path string) *engine.Engine {
	t.Helper()
	e, err := engine.Open(t.Context(), path, engine.Options{Options: store.Options{Synchronous: "OFF"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return e
}

func call(method, sql string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{"sql":%q}}`, method, sql)
}

// client has a Conn, and keeps what it is sent.
type client struct {
	*Conn
	t    *testing.T
	sent chan string
}

func connect(t *testing.T, e *engine.Engine) *client {
	c := &client{t: t, sent: make(chan string, 16)}
	c.Conn = NewConn(t.Context(), e, Config{Send: func(piece Piece) error {
		c.sent <- string(piece.Bytes)
		return nil
	}})
	t.Cleanup(c.Close)
	return c
}

// ask returns all that is sent in answer to a message.
func (c *client) ask(message string) (answers []string) {
	if err := c.Handle([]byte(message)); err != nil {
		c.t.Fatal(err)
	}
	for len(c.sent) > 0 {
		answers = append(answers, <-c.sent)
	}
	return answers
}

// cursors lists those that have been given. A transcript has CURSOR1 for the first, and so on.
type cursors []string

var givenCursor = regexp.MustCompile(`"cursor":"[\w-]+"`)

func (c *cursors) hide(answer string) string {
	return givenCursor.ReplaceAllStringFunc(answer, func(cursor string) string {
		if !slices.Contains(*c, cursor) {
			*c = append(*c, cursor)
		}
		return fmt.Sprintf(`"cursor":"CURSOR%d"`, slices.Index(*c, cursor)+1)
	})
}

func (c cursors) fill(message string) string {
	for i, cursor := range c {
		message = strings.ReplaceAll(message, fmt.Sprintf(`"cursor":"CURSOR%d"`, i+1), cursor)
	}
	return message
}

// In a transcript, a line that starts with > is sent, and those with < are its answers.
func TestTranscripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			want := strings.ReplaceAll(string(text), "\r\n", "\n")
			c := connect(t, open(t, store.Memory))
			var got strings.Builder
			var tokens cursors
			for line := range strings.Lines(want) {
				if !strings.HasPrefix(line, "< ") {
					got.WriteString(line)
				}
				if message, ok := strings.CutPrefix(line, "> "); ok {
					for _, answer := range c.ask(tokens.fill(strings.TrimSpace(message))) {
						answer = tokens.hide(answer)
						if !json.Valid([]byte(answer)) {
							t.Errorf("not JSON: %s", answer)
						}
						got.WriteString("< " + answer + "\n")
					}
				}
			}
			if *rewrite {
				if err := os.WriteFile(path, []byte(got.String()), 0o666); err != nil {
					t.Fatal(err)
				}
			} else if got.String() != want {
				t.Errorf("got this transcript; -rewrite shows it as a diff:\n%s", got.String())
			}
		})
	}
}

func TestExplainListsATree(t *testing.T) {
	c := connect(t, open(t, store.Memory))
	c.ask(call("exec", "CREATE TABLE a (id INTEGER PRIMARY KEY); CREATE TABLE b (a INTEGER)"))
	var answer struct {
		Result struct {
			Mode      string
			Operators []struct {
				ID              int
				Name            string
				Inputs, Indexes []any
			}
		}
	}
	text := c.ask(call("explain", "SELECT id, (SELECT count(*) FROM b WHERE b.a = a.id) FROM a LIMIT 3"))[0]
	if err := json.Unmarshal([]byte(text), &answer); err != nil || answer.Result.Mode != "incremental" {
		t.Fatalf("got %s, %v", text, err)
	}
	operators, next := answer.Result.Operators, 0
	var visit func(id int)
	visit = func(id int) {
		if o := operators[id]; id != next || o.ID != id || o.Name == "" || o.Inputs == nil || o.Indexes == nil {
			t.Fatalf("operator %d is out of order or incomplete in %s", id, text)
		}
		next++
		for _, input := range operators[id].Inputs {
			visit(int(input.(float64)))
		}
	}
	if visit(0); next != len(operators) || next < 3 {
		t.Errorf("reached %d operators in %s", next, text)
	}
}

func TestIdleConnectionHearsOfOtherWriters(t *testing.T) {
	path := filepath.Join(t.TempDir(), "test.db")
	e := open(t, path)
	c := connect(t, e)
	c.ask(call("exec", "CREATE TABLE t (x INTEGER PRIMARY KEY)"))
	c.ask(call("subscribe", "SELECT x FROM t ORDER BY x"))
	for i, writer := range []*engine.Engine{e, open(t, path)} {
		if _, _, err := writer.Store().Exec(t.Context(), fmt.Sprintf("INSERT INTO t VALUES (%d)", i), sqlite.Args{}); err != nil {
			t.Fatal(err)
		}
		if got, want := <-c.sent, fmt.Sprintf(`"patch":[{"op":"add","path":"/%d","value":{"x":%[1]d}}]`, i); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestClockNeverRepeatsForAnUpdate(t *testing.T) {
	var c clock
	c.set(3)
	for i, step := range []struct {
		move          func(uint64)
		version, want uint64
	}{{c.advance, 4, 4}, {c.advance, 4, 5}, {c.set, 4, 5}, {c.set, 5, 6}, {c.set, 2, 6}, {c.advance, 6, 7}} {
		if step.move(step.version); c.now != step.want {
			t.Errorf("step %d: at %d, want %d", i, c.now, step.want)
		}
	}
}

func TestWorkIgnoresUnchangedSubscriptions(t *testing.T) {
	allocations := func(idle int) float64 {
		c := connect(t, open(t, store.Memory))
		c.ask(call("exec", "CREATE TABLE t (id INTEGER PRIMARY KEY, n); INSERT INTO t VALUES (0, 0)"))
		for id := range 1 + idle {
			c.ask(call("subscribe", fmt.Sprintf("SELECT n FROM t WHERE id = %d", id)))
		}
		write := call("exec", "UPDATE t SET n = n + 1 WHERE id = 0")
		return testing.AllocsPerRun(50, func() { c.ask(write) })
	}
	// The margin is for the steps of other goroutines.
	if few, many := allocations(1), allocations(300); many > few+50 {
		t.Errorf("%v allocations beside 300 subscriptions, %v beside one", many, few)
	}
}

func TestLines(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	in := "\ufeff" + call("query", "SELECT 1 AS n") + "\r\n\n \t\r\n\"\xff\"\n" + call("query", "SELECT '"+long+"' AS s")
	var out strings.Builder
	if err := ServeLines(t.Context(), open(t, store.Memory), strings.NewReader(in), &out, nil); err != nil {
		t.Fatal(err)
	}
	want := `{"jsonrpc":"2.0","id":1,"result":{"version":0,"columns":["n"],"rows":[{"n":1}]}}
{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"parse error: the message is not valid UTF-8"}}
{"jsonrpc":"2.0","id":1,"result":{"version":0,"columns":["s"],"rows":[{"s":"LONG"}]}}
`
	if got := strings.Replace(out.String(), long, "LONG", 1); got != want {
		t.Errorf("got %.1000s", got)
	}
}

func TestLinesEndWhileInputIsOpen(t *testing.T) {
	for _, want := range []error{io.ErrClosedPipe, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		e := open(t, store.Memory)
		in, requests := io.Pipe()
		answers, out := io.Pipe()
		done := make(chan error)
		go func() { done <- ServeLines(ctx, e, in, out, nil) }()
		fmt.Fprintln(requests, call("query", "SELECT 1"))
		if _, err := bufio.NewReader(answers).ReadString('\n'); err != nil {
			t.Fatal(err)
		}
		if errors.Is(want, context.Canceled) {
			fmt.Fprintln(requests, call("query", "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i FROM c) SELECT count(*) FROM c"))
			cancel()
		} else {
			answers.Close()
			fmt.Fprintln(requests, call("query", "SELECT 2"))
		}
		if err := <-done; !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
		cancel()
		requests.Close()
	}
}
