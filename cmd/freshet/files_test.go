package main

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
)

const issues = `CREATE TABLE issue (id INTEGER PRIMARY KEY, title TEXT); INSERT INTO issue VALUES (1, 'ÿ'), (2, 'Ā');`

// makeFile leaves a closed database, as another program would.
func makeFile(t *testing.T, script string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "app.db")
	db, err := sql.Open("sqlite", path)
	check(t, err)
	_, err = db.Exec("PRAGMA synchronous = OFF;" + script)
	check(t, err)
	check(t, db.Close())
	return path
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	data, err := os.ReadFile(from)
	check(t, err)
	check(t, os.WriteFile(to, data, 0o755))
}

// outcome returns all that the command would print, and whether it would succeed.
func outcome(t *testing.T, stdin string, args ...string) (printed string, ok bool) {
	var out strings.Builder
	err := run(t.Context(), args, strings.NewReader(stdin), &out, &out)
	if err != nil {
		out.WriteString(diagnose.Report(err))
	}
	return out.String(), err == nil
}

func wantOutcome(t *testing.T, wantOK bool, want, stdin string, args ...string) {
	t.Helper()
	if got, ok := outcome(t, stdin, args...); ok != wantOK || !strings.Contains(got, want) {
		t.Errorf("%q: success is %v, and it printed\n%s\nwant %q", args, ok, got, want)
	}
}

func request(method, sql string) string {
	text, _ := json.Marshal(sql)
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{"sql":%s}}`+"\n", method, text)
}

const lacking = `CREATE TABLE sorted (name TEXT COLLATE rtrim); CREATE INDEX sorted_name ON sorted (name);
	CREATE TABLE checked (n CHECK (abs(n))); INSERT INTO sorted VALUES ('a'); INSERT INTO checked VALUES (1);
	PRAGMA writable_schema = ON;
	UPDATE sqlite_schema SET sql = replace(replace(sql, 'rtrim', 'klingon'), 'abs(', 'warp(');
	INSERT INTO sqlite_schema VALUES ('table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING vec0(e float[4])')`

func TestEachCommandOnEachKindOfFile(t *testing.T) {
	const query = `SELECT title FROM issue ORDER BY title, id LIMIT 1`
	for name, kind := range map[string]struct{ script, mode, first string }{
		"rollback journal": {issues, "incremental", "ÿ"},
		"WAL":              {`PRAGMA journal_mode = WAL;` + issues, "incremental", "ÿ"},
		"UTF-16le":         {`PRAGMA encoding = 'UTF-16le';` + issues, "recompute", "Ā"},
		"UTF-16be":         {`PRAGMA encoding = 'UTF-16be';` + issues, "recompute", "ÿ"},
		"smallest pages":   {`PRAGMA page_size = 512; PRAGMA auto_vacuum = FULL;` + issues, "incremental", "ÿ"},
		"largest pages":    {`PRAGMA page_size = 65536; PRAGMA journal_mode = WAL;` + issues, "incremental", "ÿ"},
		"extensions":       {issues + lacking, "incremental", "ÿ"},
		"STRICT, WITHOUT ROWID and odd names": {`CREATE TABLE "a ""b"".c" ("select" INT PRIMARY KEY, "" ANY) STRICT, WITHOUT ROWID;
			INSERT INTO "a ""b"".c" VALUES (1, 'ÿ'), (2, 'Ā');
			CREATE VIEW issue (id, title) AS SELECT * FROM "a ""b"".c"`, "incremental", "ÿ"},
	} {
		t.Run(name, func(t *testing.T) {
			original, path := makeFile(t, kind.script), "file: é?#%41.db"
			if t.Chdir(t.TempDir()); runtime.GOOS == "windows" {
				path = "é #%41.db"
			}
			copyFile(t, original, path)
			rows := `"rows":[{"title":"` + kind.first + `"}]`
			expect, stop := startWatch(t, "", "--json", path, query)
			expect(rows)
			stop()
			wantOutcome(t, true, "mode: "+kind.mode, "", "explain", path, query)
			wantOutcome(t, true, "rebuilds: 0\n\nok: the result equalled", "", "verify", "--writes", "20", path, query)
			wantOutcome(t, true, "─\n"+kind.first+"\n", ".watch "+query, "shell", path)
			wantOutcome(t, true, rows, request("subscribe", query), "serve", "--stdio", path)
		})
	}
}

func TestCommandsNameWhatTheSchemaLacks(t *testing.T) {
	path := makeFile(t, lacking)
	for _, command := range []string{"watch", "explain", "verify"} {
		wantOutcome(t, false, "no such module: vec0\nhint: unless that is a slip, it comes from an extension",
			"", command, path, "SELECT * FROM vectors")
	}
	wantOutcome(t, false, "no such collation sequence: klingon", "INSERT INTO sorted VALUES ('b');", "shell", path)
	wantOutcome(t, false, "SQLite refused the writes: no such collation sequence: klingon",
		"", "verify", "--writes", "3", path, "SELECT name FROM sorted")
}

func TestVerifyKeepsRowids(t *testing.T) {
	path := makeFile(t, `CREATE TABLE note (body); INSERT INTO note (rowid, body) VALUES (70, 'a'), (80, 'b')`)
	wantOutcome(t, true, "ok: the result equalled", "", "verify", "--writes", "10", path, "SELECT body FROM note WHERE rowid = 70")
}

const bulky = `CREATE TABLE bulk (pad); WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100)
	INSERT INTO bulk SELECT zeroblob(1000) FROM n;`

func TestCommandsOnBrokenFiles(t *testing.T) {
	cut, empty, hot := makeFile(t, issues+bulky), filepath.Join(t.TempDir(), "empty.db"), filepath.Join(t.TempDir(), "hot.db")
	check(t, os.Truncate(cut, 10000))
	check(t, os.WriteFile(empty, nil, 0o600))
	busy := filepath.Join(t.TempDir(), "busy.db")
	otherProgram(t, busy)("PRAGMA cache_size = 1; BEGIN; UPDATE issue SET title = 'torn';" + bulky)
	copyFile(t, busy, hot)
	copyFile(t, busy+"-journal", hot+"-journal")

	for path, want := range map[string]string{
		cut:   "damaged or cut short\nhint: restore",
		empty: "the database has no tables",
		hot:   "a writer crashed",
	} {
		for _, command := range []string{"watch", "explain", "verify"} {
			wantOutcome(t, false, want, "", command, path, "SELECT title FROM issue")
		}
	}
	wantOutcome(t, false, "damaged or cut short", "", "shell", cut)
	wantOutcome(t, false, "damaged or cut short", "", "serve", "--stdio", cut)
	wantOutcome(t, true, "─\na\n(1 row)", "SELECT title FROM issue;", "shell", hot)
}

func TestWatchFollowsACopyAndEndsWithTheFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	path, next := makeFile(t, issues), makeFile(t, strings.Replace(issues, "ÿ", "new", 1))
	check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	reader, writer := io.Pipe()
	go func() {
		args := []string{"watch", "--json", path, "SELECT title FROM issue WHERE id = 1"}
		writer.CloseWithError(run(t.Context(), args, nil, writer, io.Discard))
	}()
	lines := bufio.NewScanner(reader)
	await := func(part string) {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), part) {
				return
			}
		}
		t.Fatalf("watch ended with %v, before %s", lines.Err(), part)
	}
	await(`"ÿ"`)
	copyFile(t, next, path)
	await(`"new"`)
	check(t, os.Remove(path))
	if lines.Scan() || lines.Err() == nil || !strings.Contains(lines.Err().Error(), "was deleted or replaced") {
		t.Errorf("got %q and %v", lines.Text(), lines.Err())
	}
}

func TestWritersRefuseAFileThatIsGone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	for input, args := range map[string][]string{
		"DELETE FROM issue RETURNING 1;\n":   {"shell"},
		request("exec", "DELETE FROM issue"): {"serve", "--stdio"},
	} {
		path := makeFile(t, issues)
		stdin, feed := io.Pipe()
		output, stdout := io.Pipe()
		done := make(chan struct{})
		go func() {
			defer close(done)
			stdout.CloseWithError(run(t.Context(), append(args, path), stdin, stdout, stdout))
		}()
		go func() {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(feed, input)
			}
		}()
		lines := bufio.NewScanner(output)
		lines.Scan()
		check(t, os.Remove(path))
		for !strings.Contains(lines.Text(), "was deleted or replaced") {
			if !lines.Scan() {
				t.Fatalf("%s ended with %v", args[0], lines.Err())
			}
		}
		feed.Close()
		_, _ = io.Copy(io.Discard, output) // the shell fails, as it should
		<-done
	}
}

func TestTwoProcessesWriteOneFile(t *testing.T) {
	const (
		writes = 100
		query  = `SELECT title, count(*) AS n, max(id) AS last FROM issue GROUP BY title ORDER BY title`
	)
	path := makeFile(t, issues)
	server := serveProcess(t, "--dev", "--busy-timeout", "1m", path)
	post := func(route, sql string) string {
		body, _ := json.Marshal(map[string]string{"sql": sql})
		response, err := http.Post(server.URL+route, "application/json", strings.NewReader(string(body)))
		if err != nil {
			t.Error(err)
			return ""
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK {
			t.Errorf("%s: %s", sql, text)
		}
		return string(text)
	}
	db, err := freshet.Open(t.Context(), path, freshet.Options{BusyTimeout: time.Minute, Synchronous: freshet.SyncOff})
	check(t, err)
	defer db.Close()
	if plan, err := db.Explain(t.Context(), query); err != nil || plan.Mode != freshet.Incremental {
		t.Fatal(plan, err)
	}
	sub, err := db.Subscribe(t.Context(), query)
	check(t, err)
	events, err := http.Get(server.URL + "/v1/live?sql=" + url.QueryEscape(`SELECT count(*) AS n FROM issue`))
	check(t, err)
	defer events.Body.Close()

	var theirs sync.WaitGroup
	defer theirs.Wait()
	theirs.Go(func() {
		for range writes {
			post("/v1/exec", `INSERT INTO issue (title) VALUES ('theirs')`)
		}
	})
	for i := range writes {
		_, err := db.SQL().Exec(`INSERT INTO issue (title) VALUES ('ours')`)
		check(t, err)
		result, err := sub.Latest(t.Context())
		if check(t, err); result.Row(0)[1] != int64(i+1) {
			t.Fatalf("after %d writes: %v", i+1, result.Row(0))
		}
	}
	theirs.Wait()

	var want string
	check(t, db.SQL().QueryRow(`SELECT json_group_array(json_object('title', title, 'n', n, 'last', last)) FROM (`+query+`)`).Scan(&want))
	result, err := sub.Latest(t.Context())
	check(t, err)
	if got, _ := result.MarshalJSON(); string(got) != want || strings.Count(want, fmt.Sprint(`"n":`, writes)) != 2 {
		t.Errorf("got %s, want %s", got, want)
	}
	for reason := range db.Stats().Rebuilds {
		if reason != freshet.ReasonForeign {
			t.Errorf("a result was computed afresh, for the reason %s", reason)
		}
	}
	total, lines := regexp.MustCompile(fmt.Sprintf(`"(n|value)":%d\b`, 2*writes+2)), bufio.NewScanner(events.Body)
	for !total.MatchString(lines.Text()) {
		if !lines.Scan() {
			t.Fatalf("the server's subscriber never saw every write: %v", lines.Err())
		}
	}
}
