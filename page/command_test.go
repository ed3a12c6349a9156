package page_test

import (
	"context"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/page"
)

const someKey = "0123456789abcdef"

type command = func(context.Context, string, url.Values) error

func withCommand(run command) func(*page.Config[string]) {
	return func(c *page.Config[string]) { c.Commands["run"] = run }
}

// postRun runs the command "run" with no network, and returns the status.
func postRun(ctx context.Context, h http.Handler, headers ...string) int {
	r := httptest.NewRequestWithContext(ctx, "POST", "/", strings.NewReader("command=run"))
	headers = append(headers, "Content-Type", "application/x-www-form-urlencoded", "Freshet-Script", "1")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w.Code
}

func TestARepeatNeverRunsTwice(t *testing.T) {
	runs := map[string]int{}
	count := withCommand(func(ctx context.Context, _ string, _ url.Values) error {
		runs[page.Key(ctx)]++
		return flow.Reject("No.")
	})
	s, other := newSite(t, count), newSite(t, count)
	one := s.load("otter")
	one.connect()
	want := func(s *site, status int, key string, headers ...string) {
		t.Helper()
		if got := postRun(t.Context(), s.handler, append(headers, "Freshet-Key", key)...); got != status || runs[key] > 1 {
			t.Errorf("%s with %v got %d, want %d, and has run %d times", key, headers, got, status, runs[key])
		}
	}
	const repeat, ticket = "Freshet-Repeat", "Freshet-Ticket"
	want(s, 400, "short")
	want(s, 422, someKey, ticket, one.ticket)
	want(s, 422, someKey, ticket, one.ticket, repeat, "1")
	want(s, 422, someKey)
	want(other, 409, someKey, ticket, one.ticket)
	want(other, 409, someKey, ticket, one.ticket, repeat, "1")
	want(other, 409, someKey, repeat, "1")
	want(s, 422, someKey+"-never-came", ticket, one.ticket, repeat, "1")

	for range 10_000 {
		postRun(t.Context(), s.handler)
	}
	want(s, 409, someKey, ticket, one.ticket, repeat, "1")
	one.connect()
	want(s, 422, someKey+"-later", ticket, one.ticket, repeat, "1")
	if len(runs) != 10_003 {
		t.Errorf("the commands had %d keys", len(runs))
	}
}

func TestARepeatWaitsForACommandThatLostItsConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runs, proceed := 0, make(chan struct{})
		config := newBoard(0).config()
		config.Commands = page.Commands[string]{"run": func(ctx context.Context, _ string, _ url.Values) error {
			runs++
			<-proceed
			return ctx.Err()
		}}
		h := open(t, config)
		connection, lose := context.WithCancel(t.Context())
		go postRun(connection, h, "Freshet-Key", someKey)
		synctest.Wait()
		lose()
		repeat := func() int { return postRun(t.Context(), h, "Freshet-Key", someKey, "Freshet-Repeat", "1") }
		status := make(chan int, 1)
		go func() { status <- repeat() }()
		synctest.Wait()
		early := len(status)
		close(proceed)
		if got := <-status; got != 204 || early != 0 {
			t.Errorf("got %d, and %d answers before the command ended", got, early)
		}
		time.Sleep(11 * time.Minute)
		if got := repeat(); got != 409 || runs != 1 {
			t.Errorf("later got %d, after %d runs", got, runs)
		}
	})
}

func TestACommandThatPanicsHasFailed(t *testing.T) {
	s := newSite(t, withCommand(func(context.Context, string, url.Values) error { panic(http.ErrAbortHandler) }))
	func() {
		defer func() { _ = recover() }()
		postRun(t.Context(), s.handler, "Freshet-Key", someKey)
	}()
	if got := postRun(t.Context(), s.handler, "Freshet-Key", someKey); got != 500 {
		t.Errorf("got %d", got)
	}
}

func TestFilesAndLineBreaks(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	const limit = 11 << 20 // which is more than is kept in memory
	s := newSite(t, func(c *page.Config[string]) {
		c.MaxUpload = limit
		c.Commands["run"] = func(ctx context.Context, _ string, form url.Values) error {
			got := fmt.Sprintf("%q", form.Get("text"))
			for _, header := range page.Files(ctx, "file") {
				file, err := header.Open()
				if err != nil {
					return err
				}
				n, _ := io.Copy(io.Discard, file)
				file.Close()
				got += fmt.Sprint(" ", header.Filename, " ", n)
			}
			return flow.Reject("%s", got)
		}
	})
	upload := func(text string, sizes ...int) *http.Response {
		var body strings.Builder
		form := multipart.NewWriter(&body)
		must(t, form.WriteField("command", "run"))
		must(t, form.WriteField("text", text))
		for _, size := range sizes {
			file, err := form.CreateFormFile("file", "a.txt")
			must(t, err)
			_, err = file.Write(make([]byte, size))
			must(t, err)
		}
		must(t, form.Close())
		return s.request("POST", "", body.String(), "Content-Type", form.FormDataContentType())
	}
	s.want(s.request("POST", "", "command=run&text=a%0D%0Ab%0Dc%0A"), 422, `"a\nb\nc\n"`)
	s.want(upload("a\r\nb", limit-1, 1), 422, fmt.Sprintf(`"a\nb" a.txt %d a.txt 1`, limit-1))
	s.want(upload("", limit, 1), 413, "The limit is 11 MiB")
	s.want(upload("", 2*limit), 413, "The limit is 11 MiB")
	s.want(upload(strings.Repeat("x", 1<<20)), 413, "1 MiB")
	s.want(upload("\xff"), 400, "UTF-8")
	s.want(s.request("POST", "", "--b\r\ncut", "Content-Type", "multipart/form-data; boundary=b"), 400, "cannot be read")
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
}
