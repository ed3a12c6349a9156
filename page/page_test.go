package page_test

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/internal/test/pagetest"
	"github.com/freshet/freshet/page"
)

// site serves a board under a prefix, to the user that the URL names.
type site struct {
	*testing.T
	*board
	handler *page.Handler[string]
	url     string
	banned  atomic.Bool
}

func newSite(t *testing.T, change func(*page.Config[string])) *site {
	s := &site{T: t, board: newBoard(2)}
	config := s.config()
	config.Logger = slog.New(slog.DiscardHandler)
	config.Session = func(r *http.Request) (string, error) {
		if s.banned.Load() {
			return "", flow.Reject("Sign in first.")
		}
		return r.URL.Query().Get("user"), nil
	}
	config.Commands = page.Commands[string]{
		"add": func(_ context.Context, user string, form url.Values) error {
			if form.Get("title") == "" {
				return flow.Reject("A todo needs a <title>.")
			}
			s.put(-s.Get().Len(), todo{user, form.Get("title"), false})
			return nil
		},
		"break": func(context.Context, string, url.Values) error { return errors.New("a private detail") },
	}
	if change != nil {
		change(&config)
	}
	s.handler = open(t, config)
	web := httptest.NewServer(http.StripPrefix("/app", s.handler))
	t.Cleanup(web.Close)
	t.Cleanup(s.handler.Close)
	s.url = web.URL + "/app/todos"
	return s
}

func (s *site) request(method, query, body string, headers ...string) *http.Response {
	s.Helper()
	r, err := http.NewRequestWithContext(s.Context(), method, s.url+query, strings.NewReader(body))
	must(s, err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	must(s, err)
	s.Cleanup(func() { response.Body.Close() })
	return response
}

func (s *site) want(r *http.Response, status int, part string) string {
	s.Helper()
	body, _ := io.ReadAll(r.Body)
	if r.StatusCode != status || !strings.Contains(string(body), part) {
		s.Errorf("got %d %.300s, want %d with %q", r.StatusCode, body, status, part)
	}
	return string(body)
}

var scriptTag = regexp.MustCompile(`<script src="([^"]+)" data-cursor="([^"]+)"[^>]*></script>`)

type tab struct {
	*site
	*pagetest.Copy
	user, cursor, ticket string
	events               *bufio.Reader
}

func (s *site) load(user string) *tab {
	html := s.want(s.request("GET", "?user="+user, ""), 200, "</script></body>")
	return &tab{
		site:   s,
		Copy:   pagetest.Load(scriptTag.ReplaceAllString(html, "")),
		user:   user,
		cursor: scriptTag.FindStringSubmatch(html)[2],
	}
}

// connect returns what the first event did.
func (t *tab) connect(headers ...string) string {
	headers = append(headers, "Accept", "text/event-stream", "Last-Event-ID", t.cursor)
	t.events = bufio.NewReader(t.request("GET", "?user="+t.user, "", headers...).Body)
	return t.next()
}

// next returns the name of an event, or else its operations.
func (t *tab) next() string {
	t.Helper()
	fields := map[string]string{}
	for {
		line, err := t.events.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return "end"
		} else if must(t, err); line == "\n" {
			break
		}
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		fields[name] = value
	}
	if fields["event"] != "" {
		return fields["event"]
	}
	ops, err := t.Apply([]byte(fields["data"]))
	must(t, err)
	t.cursor, t.ticket = fields["id"], cmp.Or(fields["ticket"], t.ticket)
	return strings.Join(ops, " ")
}

func (t *tab) wantCurrent(got, ops string) {
	t.Helper()
	if fresh := t.load(t.user); got != ops || t.String() != fresh.String() {
		t.Errorf("after %q, want %q, the page is\n%s\nwant\n%s", got, ops, t.Copy, fresh.Copy)
	}
}

func TestAPageIsCompleteAndThenFollows(t *testing.T) {
	s := newSite(t, nil)
	html := s.want(s.request("GET", "?user=otter", ""), 200, "<li>todo number 1</li>")
	script := s.request("GET", scriptTag.FindStringSubmatch(html)[1], "")
	if !strings.Contains(script.Header.Get("Content-Type"), "javascript") {
		t.Errorf("the script came with %v", script.Header)
	}

	one := s.load("otter")
	s.put(0, todo{"otter", "between the page and its stream", false})
	one.wantCurrent(one.connect(), "replace")
	s.want(s.request("POST", "?user=otter", "command=add&title=<script>%0A</script>", "Freshet-Script", "1"), 204, "")
	if one.wantCurrent(one.next(), "insert replace"); !strings.Contains(one.String(), "&lt;script&gt;") {
		t.Errorf("got %s", one.Copy)
	}
	one.wantCurrent(one.connect(), "")

	one.user = "heron" // with the cursor of another
	one.wantCurrent(one.connect(), "reset reset")
	one.site, one.user = newSite(t, nil), "otter"
	one.wantCurrent(one.connect(), "reset reset")
	one.site = newSite(t, func(c *page.Config[string]) { c.Layout = page.HTML[page.Slots](`{{.remaining}}{{.todos}}</body>`) })
	if got := one.connect() + " " + one.next(); got != "reload end" {
		t.Errorf("another layout brought %s", got)
	}
}

func TestCommands(t *testing.T) {
	s := newSite(t, nil)
	const add = "command=add&title=x"
	s.want(s.request("POST", "?user=otter", "command=add"), 422, "A todo needs a <title>.")
	if body := s.want(s.request("POST", "", "command=break"), 500, "failed"); strings.Contains(body, "private") {
		t.Errorf("got %s", body)
	}
	s.want(s.request("POST", "?command=add&title=x", ""), 400, "no command")
	s.want(s.request("POST", "", add+"%ff"), 400, "UTF-8")
	s.want(s.request("POST", "", add+"%zz"), 400, "cannot be read")
	s.want(s.request("POST", "", add+strings.Repeat("x", 1<<20)), 413, "too large")
	s.want(s.request("POST", "", add, "Content-Type", "text/plain"), 415, "encoding")
	s.want(s.request("PUT", "", add), 405, "GET and POST")
	s.want(s.request("GET", "?"+add, ""), 200, "<ul>")
	for _, headers := range [][]string{
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example"},
		{"Origin", "null"},
	} {
		s.want(s.request("POST", "", add, headers...), 403, "this site")
	}
	if s.Get().Len() != 2 {
		t.Error("a refused command had an effect")
	}
	// With no script, the browser is sent back to the page.
	s.want(s.request("POST", "?user=heron", add, "Sec-Fetch-Site", "same-origin"), 200, "<li>x</li>")
}

func TestAStreamEndsWithItsSession(t *testing.T) {
	s := newSite(t, func(c *page.Config[string]) { c.Heartbeat = time.Millisecond })
	one := s.load("otter")
	if got := one.connect() + one.next(); got != "heartbeat" {
		t.Errorf("got %s", got)
	}
	s.banned.Store(true)
	for event := ""; event != "end"; {
		event = one.next()
	}
	s.want(s.request("GET", "", ""), 403, "Sign in first.")
	s.want(s.request("POST", "", "command=add&title=x"), 403, "Sign in first.")
	if n := s.handler.Program().Stats().Subscriptions; n != 0 {
		t.Errorf("%d subscriptions are left", n)
	}
}

func TestAFailedRenderIsNeverSilent(t *testing.T) {
	var broken flow.Var[[]int]
	broken.Set([]int{1})
	s := newSite(t, func(c *page.Config[string]) {
		c.Regions["remaining"] = page.Show(broken.Value(), page.HTML[[]int](`{{index . 0}}`))
	})
	one := s.load("otter")
	one.connect()
	broken.Set(nil)
	if got := one.next(); got != "end" {
		t.Errorf("got %s", got)
	}
	s.want(s.request("GET", "", ""), 500, "could not be made")
	broken.Set([]int{2})
	one.wantCurrent(one.connect(), "replace")
}

func TestBadLayouts(t *testing.T) {
	for layout, want := range map[string]string{
		`<p></p>`:                     `slot "a"`,
		`<p title="{{.a}}">`:          `slot "a"`,
		`<title>{{.a}}</title>`:       `slot "a"`,
		`<script>{{.a}}</script>`:     `slot "a"`,
		`<table> {{.a}}</table>`:      `tbody`,
		`<template>{{.a}}</template>`: `slot "a"`,
		`{{.a}}{{.b}}`:                `"b"`,
	} {
		_, err := page.New(t.Context(), page.Config[int]{
			Layout:  page.HTML[page.Slots](layout),
			Regions: page.Regions{"a": page.Show(flow.Const(1), page.HTML[int](""))},
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", layout, err)
		}
	}
}

// component is what templ generates.
type component func(context.Context, io.Writer) error

func (c component) Render(ctx context.Context, w io.Writer) error { return c(ctx, w) }

func raw(html string) component {
	return func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, html)
		return err
	}
}

func TestAnyComponent(t *testing.T) {
	config := page.Config[struct{}]{
		Layout:  func(s page.Slots) page.Component { return raw("<title>t</title><p>" + string(s["a"]) + "</p>") },
		Regions: page.Regions{"a": page.Show(flow.Const("\xff"), raw)},
	}
	want := pagetest.Fresh(config.Layout, map[string][]pagetest.Row{"a": pagetest.Shown(raw("\ufffd"))})
	pagetest.View(t, open(t, config), struct{}{}).Want(want)
	config.Layout = func(s page.Slots) page.Component { return raw(`<p title="` + string(s["a"]) + `">`) }
	if _, err := page.New(t.Context(), config); err == nil {
		t.Error("a slot in an attribute was accepted")
	}
}

func TestWhatUsersAreNotShownIsLogged(t *testing.T) {
	var log strings.Builder
	s := newSite(t, func(c *page.Config[string]) {
		c.Logger = slog.New(slog.NewTextHandler(&log, nil))
		c.Session = func(r *http.Request) (string, error) {
			if r.URL.Query().Has("down") {
				return "", errors.New("the directory is down")
			}
			return "otter", nil
		}
	})
	s.handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/?down", nil))
	r := httptest.NewRequest("GET", "/", nil)
	r.Header.Set("Accept", "text/event-stream")
	s.handler.ServeHTTP(struct{ http.ResponseWriter }{httptest.NewRecorder()}, r) // as careless middleware wraps it
	for _, part := range []string{"the directory is down", "Unwrap"} {
		if !strings.Contains(log.String(), part) {
			t.Errorf("%q is not in the log: %s", part, &log)
		}
	}
}
