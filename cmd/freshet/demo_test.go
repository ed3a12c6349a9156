package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
)

// expectNoLeftovers fails the test if it ends with anything in the temporary directory.
func expectNoLeftovers(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, dir)
	}
	t.Cleanup(func() {
		if files, _ := os.ReadDir(dir); len(files) > 0 {
			t.Errorf("left %v", files)
		}
	})
}

func TestDemoServesUntilInterrupted(t *testing.T) {
	expectNoLeftovers(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	reader, writer := io.Pipe()
	done := make(chan error, 1)
	go func() {
		args := []string{"demo", "--listen", "127.0.0.1:0", "--paused", "--interval", "0"}
		err := run(ctx, args, strings.NewReader(""), writer, io.Discard)
		writer.CloseWithError(err)
		done <- err
	}()
	url, err := bufio.NewReader(reader).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}

	for _, c := range []struct {
		path, host, origin string
		status             int
		text               string
	}{
		{path: "/", status: http.StatusOK, text: "<title>Freshet demo"},
		{path: "/inspector", status: http.StatusOK, text: "<title>Freshet inspector"},
		{path: "/v1/live?name=team", status: http.StatusOK, text: `"paused":1`},
		{path: "/elsewhere", status: http.StatusNotFound},
		{path: "/", host: "example.test", status: http.StatusForbidden},
		{path: "/", origin: "http://example.test", status: http.StatusForbidden},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSpace(url)+c.path, nil)
		if err != nil {
			t.Fatal(err)
		}
		if request.Host = c.host; c.origin != "" {
			request.Header.Set("Origin", c.origin)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close() // the event stream is still open at the interrupt
		found := false
		for lines := bufio.NewScanner(response.Body); !found && lines.Scan(); {
			found = strings.Contains(lines.Text(), c.text)
		}
		if response.StatusCode != c.status || !found {
			t.Errorf("%+v: got %s, with the text: %v", c, response.Status, found)
		}
	}
	interrupt()
	if err := <-done; err != nil {
		t.Errorf("an interrupt gave %v", err)
	}
}

func TestDemoStopsAtItsLimit(t *testing.T) {
	expectNoLeftovers(t)
	for _, limit := range [][]string{{"--writes", "3"}, {"--duration", "50ms", "--paused"}} {
		out := stdoutOf(t, "", append([]string{"demo", "--listen", "127.0.0.1:0", "--interval", "0"}, limit...)...)
		if !strings.HasPrefix(out, "http://127.0.0.1:") || strings.Count(out, "\n") != 1 {
			t.Errorf("%v printed %q", limit, out)
		}
	}
}

func TestDemoAddress(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	usual := taken.Addr().String()
	other, err := listenForDemo("", usual)
	if err != nil {
		t.Fatalf("took no other port: %v", err)
	}
	other.Close()
	for _, chosen := range []string{usual, ":0", "0.0.0.0:0", "127.0.0.1", "7420"} {
		if listener, err := listenForDemo(chosen, usual); err == nil {
			listener.Close()
			t.Errorf("--listen %s was accepted", chosen)
		}
	}
}

func TestDemoInTerminal(t *testing.T) {
	expectNoLeftovers(t)
	out := stdoutOf(t, "", "demo", "--terminal", "--interval", "0")
	if strings.Count(out, "\npatch  ") != unattendedWrites || strings.Contains(out, "\x1b") {
		t.Errorf("got\n%s", out)
	}

	var view demoView
	canvas := terminal.Canvas{Width: 80, Height: 24}
	err := demoFlags{writes: 60}.play(t.Context(), func(s demoStep) error {
		err := view.show(s)
		lines := view.draw(canvas)
		frame := strings.Join(lines, "\n")
		// Only a patch may be cut.
		above, _, _ := strings.Cut(frame, "\npatch")
		if len(lines) != canvas.Height || strings.Contains(above, "…") || !strings.Contains(frame, "4 rows · incremental") {
			t.Fatalf("got\n%s", frame)
		}
		for height := 1; height < canvas.Height; height++ {
			if small := (&demoView{latest: &s}).draw(canvas.WithHeight(height)); len(small) != height {
				t.Fatalf("drew %d lines of %d", len(small), height)
			}
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
