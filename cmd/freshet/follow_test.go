package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/postgres"
	"github.com/freshet/freshet/internal/postgres/pgtest"
)

func TestAReplicaOnPipesAndThenUnfollowed(t *testing.T) {
	pg, path := pgtest.Start(t), filepath.Join(t.TempDir(), "replica.db")
	lsn, err := pg.Query("postgres", "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (7); COMMIT; SELECT pg_current_wal_lsn()")
	check(t, err)
	t.Setenv("FRESHET_FROM", pg.URL("postgres"))
	got := stdoutOf(t, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"query","params":{"sql":"SELECT * FROM t","after":%q}}
		{"jsonrpc":"2.0","id":2,"method":"exec","params":{"sql":"DELETE FROM t"}}`, lsn[0]), "serve", "--stdio", "--node", "web-1", path)
	got += stdoutOf(t, "", "unfollow", path)
	for _, part := range []string{
		`"lsn":"`, `"rows":[{"id":7}]`, "-32006",
		"removed the slot freshet_web_1\nremoved the publication freshet_all\n",
	} {
		if !strings.Contains(got, part) {
			t.Errorf("%s is not in %s", part, got)
		}
	}
	os.Unsetenv("FRESHET_FROM")
	if err := run(t.Context(), []string{"serve", "--stdio", path}, strings.NewReader(""), io.Discard, io.Discard); err == nil ||
		!strings.Contains(err.Error(), "is a replica") {
		t.Errorf("without --from, got %v", err)
	}
}

func TestAQueriesFileThatNamesAGuardedTableStopsTheServer(t *testing.T) {
	pg, dir := pgtest.Start(t), t.TempDir()
	_, err := pg.Query("postgres", "CREATE TABLE note (id int PRIMARY KEY); ALTER TABLE note ENABLE ROW LEVEL SECURITY")
	check(t, err)
	queries := filepath.Join(dir, "queries.sql")
	check(t, os.WriteFile(queries, []byte("-- name: notes\nSELECT id FROM note;\n"), 0o666))
	args := []string{
		"serve", "--dev", "--listen", "127.0.0.1:0", "--queries", queries,
		"--from", pg.URL("postgres"), filepath.Join(dir, "replica.db"),
	}
	err = run(t.Context(), args, strings.NewReader(""), io.Discard, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "note is left out of the replica: it has row-level security") {
		t.Errorf("got %v", err)
	}
}

func TestTheBarEscapesNames(t *testing.T) {
	var out strings.Builder
	show := progressBar(&out)
	for _, p := range []postgres.Progress{{Table: "a\x1b[2J", Total: 10}, {Table: "b", Rows: 50, Total: 50}, {}} {
		show(p)
	}
	if got := out.String(); !strings.Contains(got, `a\x1b[2J`) || strings.Contains(got, "\x1b[2J") || !strings.Contains(got, "(0/11)") {
		t.Errorf("got %q", got)
	}
}

func TestOnlyTheCommandLinksAPostgresDriverOrParser(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "../..", "../../server", "../../flow", "../../page").Output()
	if check(t, err); !strings.Contains(string(out), "modernc.org/sqlite") {
		t.Fatalf("got %s", out)
	}
	for _, unwanted := range []string{"jackc", "oliphant", "postgres/dialect", "postgres/types"} {
		if strings.Contains(string(out), unwanted) {
			t.Errorf("a public package links %s", unwanted)
		}
	}
}

func TestANodeThatIsNotReadyKeepsAnEventSourceComing(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	defer listener.Close()
	defer refuseAll(listener)()
	for accept, want := range map[string]string{
		"text/event-stream": `200 data: {"error":{"code":-32002`,
		"*/*":               `503 {"error":{"code":-32002`,
	} {
		request, _ := http.NewRequest("GET", "http://"+listener.Addr().String()+"/v1/live?name=feed", nil)
		request.Header.Set("Accept", accept)
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		body, _ := io.ReadAll(response.Body)
		if response.Body.Close(); !strings.HasPrefix(fmt.Sprint(response.StatusCode, " ", string(body)), want) {
			t.Errorf("%s: got %d, %s", accept, response.StatusCode, body)
		}
	}
}
