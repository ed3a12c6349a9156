package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestServeTakesVariablesAndShutsDown(t *testing.T) {
	t.Chdir(t.TempDir())
	otherProgram(t, "app.db")
	if err := os.WriteFile("queries.sql", []byte("-- name: titles public\nSELECT title FROM issue"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"LISTEN": "overridden", "QUERIES": "queries.sql", "LOG_FORMAT": "json",
		"ALLOW_ORIGIN": "https://a.example,https://b.example", "DEV": "",
	} {
		t.Setenv("FRESHET_"+name, value)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	logs, stderr := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- run(ctx, []string{"serve", "--listen", "127.0.0.1:0", "app.db"}, nil, io.Discard, stderr)
		stderr.Close()
	}()
	var first struct{ URL string }
	if err := json.NewDecoder(logs).Decode(&first); err != nil {
		t.Fatal(err, <-done)
	}
	go func() { _, _ = io.Copy(io.Discard, logs) }()

	request, _ := http.NewRequest("GET", first.URL+"/v1/live?name=titles", nil)
	request.Header.Set("Origin", "https://b.example")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	events := bufio.NewReader(response.Body)
	start, _ := events.ReadString('}')
	interrupt()
	if _, err := io.ReadAll(events); err != nil || !strings.Contains(start, `"rows":[{"title":"a"}`) {
		t.Errorf("got %q, and then %v", start, err)
	}
	if err := <-done; err != nil {
		t.Error(err)
	}
	if _, err := os.Stat("app.db-wal"); err == nil {
		t.Error("the database was not closed")
	}
}

func TestServeRefusesBadVariables(t *testing.T) {
	for variable, c := range map[string]struct{ value, want string }{
		"FRESHET_JWT_SECRET":      {"", "would turn a check of tokens off"},
		"FRESHET_JWT_AUDIENCE":    {"", "--jwt-audience or its variable is empty"},
		"FRESHET_JWT_ISSUER":      {"", "--jwt-issuer or its variable is empty"},
		"FRESHET_MAX_CONNECTIONS": {"many", "FRESHET_MAX_CONNECTIONS: invalid argument"},
		"FRESHET_BUSY_TIMEOUT":    {"0s", "above zero"},
		"FRESHET_SYNCHRONOUS":     {"sometimes", "not full, normal or off"},
	} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, c.value)
			err := run(t.Context(), []string{"serve", "--listen", "127.0.0.1:0", ":memory:"}, nil, io.Discard, io.Discard)
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestServeIsDurableUnlessToldOtherwise(t *testing.T) {
	const calls = `{"jsonrpc":"2.0","id":1,"method":"exec","params":{"sql":"CREATE TABLE t AS SELECT * FROM pragma_synchronous"}}
{"jsonrpc":"2.0","id":2,"method":"query","params":{"sql":"SELECT synchronous FROM t"}}`
	for flag, want := range map[string]string{"--stdio": "2", "--synchronous=NORMAL": "1", "--synchronous=off": "0"} {
		var out strings.Builder
		args := []string{"serve", "--stdio", flag, filepath.Join(t.TempDir(), "app.db")}
		if err := run(t.Context(), args, strings.NewReader(calls), &out, io.Discard); err != nil ||
			!strings.Contains(out.String(), `[{"synchronous":`+want+`}]`) {
			t.Errorf("%s gave %v and\n%s", flag, err, &out)
		}
	}
}
