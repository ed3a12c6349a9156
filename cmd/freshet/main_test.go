package main

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/internal/codec/wire"
)

var rewriteErrors = flag.Bool("rewrite-errors", false, "rewrite the expected output in testdata/errors.txt")

// otherProgram creates a rollback-journal database, and returns a way to write to it that Freshet does not see.
func otherProgram(t *testing.T, path string) (exec func(string)) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(1)
	exec = func(script string) {
		t.Helper()
		if _, err := db.Exec(script); err != nil {
			t.Fatal(err)
		}
	}
	exec(`PRAGMA busy_timeout = 10000; PRAGMA synchronous = OFF;
		CREATE TABLE issue (id INTEGER PRIMARY KEY, title TEXT); INSERT INTO issue VALUES (1, 'a')`)
	return exec
}

func stdoutOf(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), args, strings.NewReader(stdin), &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// In errors.txt, a line that starts with $ has arguments, parted by |. What follows is their error.
func TestBadInput(t *testing.T) {
	path, _ := filepath.Abs("testdata/errors.txt")
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	otherProgram(t, "app.db")
	otherProgram(t, "locked.db")("BEGIN EXCLUSIVE")
	notes := bytes.Repeat([]byte("not a database\n"), 99)
	if err := os.WriteFile("notes.txt", notes, 0o666); err != nil {
		t.Fatal(err)
	}

	var got strings.Builder
	want := strings.ReplaceAll(string(text), "\r\n", "\n")
	for line := range strings.Lines(want) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			var out strings.Builder
			err := run(t.Context(), strings.Split(strings.TrimSpace(command), " | "), strings.NewReader(""), &out, &out)
			if err == nil || out.Len() > 0 {
				t.Fatalf("%sprinted %q and returned %v", line, out.String(), err)
			}
			report := strings.Replace(diagnose.Report(err), "The system cannot find the file specified.", "no such file or directory", 1)
			fmt.Fprintf(&got, "%s%s\n\n", line, report)
		}
	}
	if *rewriteErrors {
		if err := os.WriteFile(path, []byte(got.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if got.String() != want {
		t.Errorf("got these errors; -rewrite-errors shows them as a diff:\n%s", got.String())
	}
	if _, err := os.Stat("missing.db"); err == nil {
		t.Error("a missing file was created")
	}
	if after, _ := os.ReadFile("notes.txt"); !bytes.Equal(after, notes) {
		t.Error("a file that is not a database was changed")
	}
}

// startWatch runs watch. expect reads its next lines, and stop interrupts it.
func startWatch(t *testing.T, stdin string, args ...string) (expect func(...string), stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := run(ctx, append([]string{"watch"}, args...), strings.NewReader(stdin), writer, io.Discard)
		writer.CloseWithError(err)
		done <- err
	}()
	lines := bufio.NewReader(reader)
	expect = func(parts ...string) {
		t.Helper()
		for _, want := range parts {
			if got, err := lines.ReadString('\n'); err != nil || !strings.Contains(got, want) {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		}
	}
	return expect, func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("an interrupt gave %v", err)
		}
	}
}

func TestWatchFollowsAnotherProgram(t *testing.T) {
	for _, journal := range []string{"DELETE", "WAL"} {
		path := filepath.Join(t.TempDir(), "app.db")
		exec := otherProgram(t, path)
		exec("PRAGMA journal_mode = " + journal)
		expect, stop := startWatch(t, "\ufeff-- newest\r\nSELECT id, title FROM issue\r\nWHERE id >= :low ORDER BY id;\r\n",
			path, "-", "--json", "-p", "low=1")
		expect(`"columns":["id","title"],"rows":[{"id":1,"title":"a"}]}`)
		exec("INSERT INTO issue VALUES (0, 'unseen'), (9007199254740993, char(27, 155))")
		expect(`{"id":9007199254740993,"title":"\u001b\u009b"}]}`)
		exec("ALTER TABLE issue RENAME TO away")
		expect(`{"error":{"message":"no such table: issue","line":2,"column":23}}`)
		exec("ALTER TABLE away RENAME TO issue")
		expect(`"rows":[{"id":1,`)
		stop()
	}
}

func TestWatchLeavesTheFileAsItWas(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "app.db")
	otherProgram(t, path)
	before, _ := os.ReadFile(path)
	expect, stop := startWatch(t, "", path, "-- all\nSELECT * FROM issue")
	expect("id  title", "──  ─────", " 1  a", "(1 row · incremental · version 0)", "")
	stop()
	after, _ := os.ReadFile(path)
	if files, _ := os.ReadDir(dir); len(before) == 0 || !bytes.Equal(before, after) || len(files) != 1 {
		t.Errorf("the file changed, or has company: %v", files)
	}
}

func TestClosedOutputIsNoFailure(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.db")
	otherProgram(t, path)
	for stdin, args := range map[string][]string{
		"":   {"watch", path, "SELECT 1"},
		"{}": {"serve", "--stdio", ":memory:"},
		"WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i FROM c) SELECT i FROM c;": {"shell", ":memory:"},
	} {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		reader.Close()
		if err := run(t.Context(), args, strings.NewReader(stdin), writer, io.Discard); err != nil {
			t.Errorf("%s: %v", args[0], err)
		}
		writer.Close()
	}
}

func TestParamTypes(t *testing.T) {
	got, err := paramArgs([]string{
		"5", "-5.0", "null", "true", `"5"`, "007", " 5", "", "[1]", `{"$blob":"AQ=="}`, `"a=b"`, ":n=a=b", "a b=c",
	}, wire.ParseValid)
	want := []any{int64(5), -5.0, nil, int64(1), "5", "007", " 5", "", "[1]", []byte{1}, "a=b", sql.Named("n", "a=b"), "a b=c"}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestAParamMayBeAnArrayOrAnObject(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.db")
	exec := otherProgram(t, path)
	const query = "SELECT id, :doc AS doc FROM issue WHERE id IN (SELECT value FROM json_each(:ids))"
	expect, stop := startWatch(t, "", "--json", path, query, "-p", "ids=[2, 9007199254740993]", "-p", `doc={"a": "b=c"}`)
	expect(`"rows":[]}`)
	exec("INSERT INTO issue (id) VALUES (9007199254740992), (9007199254740993)")
	expect(`"rows":[{"id":9007199254740993,"doc":"{\"a\": \"b=c\"}"}]}`)
	stop()
}

func TestExplainCommand(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.db")
	otherProgram(t, path)
	const query = "SELECT title, (SELECT count(*) FROM issue b WHERE b.title = a.title) FROM issue a WHERE id > ?"
	var plan freshet.Plan
	explained := stdoutOf(t, "", "explain", "--json", path, query)
	if err := json.Unmarshal([]byte(explained), &plan); err != nil || plan.Mode != freshet.Incremental {
		t.Fatalf("got %+v, %v", plan, err)
	}
	if got := stdoutOf(t, "", "explain", path, query); got != plan.String() {
		t.Errorf("explain printed\n%s", got)
	}
	if got := stdoutOf(t, ".explain "+query, "shell", path); got != plan.String() {
		t.Errorf(".explain printed\n%s", got)
	}
}
