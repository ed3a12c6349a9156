package shell

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the expected output in testdata")

func open(t *testing.T) *engine.Engine {
	t.Helper()
	e, err := engine.Open(t.Context(), store.Memory, engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return e
}

// A file has cases, with a line of four equals signs between them, which run in turn on one database.
// Each is a script, a line of four dashes, and all that the script prints.
func TestScripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			want := strings.ReplaceAll(string(text), "\r\n", "\n")
			e, cases := open(t), strings.Split(want, "====\n")
			for i := range cases {
				script, _, _ := strings.Cut(cases[i], "\n----\n")
				var out strings.Builder
				if err := Run(t.Context(), e, Options{In: strings.NewReader("\ufeff" + script), Out: &out, Err: &out}); err != nil {
					fmt.Fprintln(&out, "exit:", err)
				}
				cases[i] = script + "\n----\n" + out.String()
			}
			got := strings.Join(cases, "====\n")
			if *rewrite {
				if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
					t.Fatal(err)
				}
			} else if got != want {
				t.Errorf("got this output; -rewrite shows it as a diff:\n%s", got)
			}
		})
	}
}

// console is a terminal that only records.
type console struct {
	mu      sync.Mutex
	written *sync.Cond
	unread  string
}

func (c *console) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unread += string(text)
	c.written.Broadcast()
	return len(text), nil
}

// await skips the output up to and including text.
func (c *console) await(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !strings.Contains(c.unread, text) {
		c.written.Wait()
	}
	_, c.unread, _ = strings.Cut(c.unread, text)
}

func TestPrompt(t *testing.T) {
	e, historyFile := open(t), filepath.Join(t.TempDir(), "state", "history")
	// start returns a function that types keys and awaits output, and one that ends the input.
	start := func() (say func(keys, output string), end func()) {
		session, err := e.Store().NewSession(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		s, screen := &shell{engine: e, session: session}, &console{}
		screen.written = sync.NewCond(&screen.mu)
		in, keyboard := io.Pipe()
		done := make(chan error)
		go func() {
			canvas := func() terminal.Canvas { return terminal.Canvas{Width: 200, Height: 24} }
			done <- s.converse(t.Context(), in, screen, canvas, historyFile)
		}()
		say = func(keys, output string) {
			fmt.Fprint(keyboard, keys)
			screen.await(output)
		}
		return say, func() {
			fmt.Fprint(keyboard, "\x04")
			if err := <-done; err != nil {
				t.Error(err)
			}
			keyboard.Close()
			s.unwatchAll()
		}
	}

	say, end := start()
	say("CREATE\tTABLE t\r\n(x);\r.watch SELECT x FROM t\r", "watch 1 · 0 rows")
	say("INSERT INTO t VALUES ('mine');\r", "+ mine")
	if _, _, err := e.Store().Exec(t.Context(), "INSERT INTO t VALUES ('theirs')", sqlite.Args{}); err != nil {
		t.Fatal(err)
	}
	say("", "+ theirs")
	say("DROP TABLE t\x03", "DROP TABLE t^C")
	const endless = "SELECT 'go'; WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i FROM c) SELECT count(*) FROM c;"
	say(endless+"\r", "(1 row)")
	say("\x03", "Interrupted.")
	say(strings.Repeat("x", longestLine+1)+";\r", "it was not run")
	say("BEGIN;\rDELETE FROM nowhere;\rDELETE FROM t;\rCOMMIT;\r", "pasted or typed after it was not run")
	say("", transactionPrompt)
	say("ROLLBACK;\r", mainPrompt)
	say("SELECT count(*) + 40 FROM t;\r", "42")
	end()

	say, end = start()
	say("\x1b[A\r", "42")
	end()

	past, err := loadHistory(historyFile)
	want := []string{
		"CREATE TABLE t (x);", ".watch SELECT x FROM t", "INSERT INTO t VALUES ('mine');", endless,
		"BEGIN;", "DELETE FROM nowhere;", "ROLLBACK;", "SELECT count(*) + 40 FROM t;",
	}
	if err != nil || !slices.Equal(past.entries, want) {
		t.Errorf("the history is %q, %v", past.entries, err)
	}
}

func TestHistoryKeepsLinesThatCannotBeJoined(t *testing.T) {
	for _, lines := range [][]string{{"SELECT 1 -- one", "+ 1;"}, {"SELECT 'a", "b';"}} {
		if got := oneLine(lines); !slices.Equal(got, lines) {
			t.Errorf("got %q", got)
		}
	}
}
