// Todo is a todo list for each of many users, kept in a durable fold.
//
// The user is whoever ?user=NAME says. That is no authentication: a real program would read its session cookie.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/page"
)

type todo struct {
	ID          int
	User, Title string
	Done        bool
}

type state struct {
	Todos  flow.Map[int, todo]
	LastID int
}

type event struct {
	Kind        string // added, ticked, unticked, renamed or deleted
	ID          int
	User, Title string `json:",omitempty"`
}

var rules = flow.Rules[state, event]{Name: "todos", Apply: apply}

func apply(s state, e event) state {
	t, _ := s.Todos.Get(e.ID)
	switch e.Kind {
	case "added":
		t, s.LastID = todo{ID: e.ID, User: e.User, Title: e.Title}, e.ID
	case "ticked", "unticked":
		t.Done = e.Kind == "ticked"
	case "toggled": // no command gives it, but a log keeps every kind of event that it was ever given
		t.Done = !t.Done
	case "renamed":
		t.Title = e.Title
	case "deleted":
		s.Todos = s.Todos.Delete(e.ID)
		return s
	}
	s.Todos = s.Todos.Set(e.ID, t)
	return s
}

// decide returns the event of a kind that a user's form asks for, or says why there is none.
func decide(s state, kind, user string, form url.Values) ([]event, error) {
	e := event{Kind: kind, ID: s.LastID + 1, User: user}
	if kind != "added" {
		e.ID, _ = strconv.Atoi(form.Get("id")) // no todo has the ID 0
		if t, ok := s.Todos.Get(e.ID); !ok {
			return nil, flow.Reject("That todo is gone.")
		} else if t.User != user {
			return nil, flow.Reject("That todo is not yours.")
		}
	}
	if kind == "added" || kind == "renamed" {
		e.Title = strings.TrimSpace(form.Get("title"))
		if e.Title == "" {
			return nil, flow.Reject("A todo needs a title.")
		} else if utf8.RuneCountInString(e.Title) > 200 {
			return nil, flow.Reject("A title has at most 200 characters.")
		}
	}
	return []event{e}, nil
}

func newPage(ctx context.Context, fold *flow.Fold[state, event]) (*page.Handler[string], error) {
	user := flow.Session[string]()
	all := flow.Values(flow.Compute(fold.Value(), func(s state) flow.Map[int, todo] { return s.Todos }))
	mine := flow.Where(all, func(t todo) string { return t.User }, user)
	open := flow.Filter(mine, func(t todo) bool { return !t.Done })

	command := func(kind string) func(context.Context, string, url.Values) error {
		return func(ctx context.Context, user string, form url.Values) error {
			return fold.Do(ctx, func(s state) ([]event, error) { return decide(s, kind, user, form) })
		}
	}
	return page.New(ctx, page.Config[string]{
		Layout: page.HTML[page.Slots](layoutHTML),
		Regions: page.Regions{
			"user":      page.Show(user, page.HTML[string](userHTML)),
			"todos":     page.Rows(flow.SortBy(mine, func(t todo) bool { return t.Done }), page.HTML[todo](todoHTML)),
			"empty":     page.Show(flow.IsEmpty(mine), page.HTML[bool](emptyHTML)),
			"remaining": page.Show(flow.Count(open), page.HTML[int](remainingHTML)),
		},
		Session: func(r *http.Request) (string, error) { return cmp.Or(r.URL.Query().Get("user"), "otter"), nil },
		Commands: page.Commands[string]{
			"add": command("added"), "rename": command("renamed"), "delete": command("deleted"),
			// A form says which state it wants, so that a tick from a tab that is behind does not undo another's.
			"tick": command("ticked"), "untick": command("unticked"),
		},
	})
}

const (
	userHTML      = `{{.}}`
	emptyHTML     = `{{if .}}<p id="empty">Nothing to do yet.</p>{{end}}`
	remainingHTML = `{{.}} remaining`
	todoHTML      = `<li{{if .Done}} class="done"{{end}}>
  <form method="post">
    <input type="hidden" name="id" value="{{.ID}}">
    <button name="command" value="{{if .Done}}untick{{else}}tick{{end}}" aria-label="Done: {{.Title}}" aria-pressed="{{.Done}}">✓</button>
  </form>
  <details>
    <summary>{{.Title}}</summary>
    <form method="post">
      <input type="hidden" name="id" value="{{.ID}}">
      <input name="title" value="{{.Title}}" maxlength="200" aria-label="Title" autocomplete="off">
      <button name="command" value="rename">Rename</button>
    </form>
  </details>
  <form method="post">
    <input type="hidden" name="id" value="{{.ID}}">
    <button name="command" value="delete">Delete</button>
  </form>
</li>`
)

const layoutHTML = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Todos</title>
<style>
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; --line: #8884; --accent: #0f766e }
  input, button, select, textarea { font: inherit; color: inherit; background: none; padding: .4rem .7rem;` +
	` border: 1px solid var(--line); border-radius: .4rem }
  button { cursor: pointer }
  a { color: inherit }
  .primary { color: white; background: var(--accent); border-color: var(--accent) }
  [data-freshet-error] { flex-basis: 100%; color: light-dark(#b91c1c, #fca5a5) }
  [data-freshet-error]:empty { display: none }
  body { max-width: 36rem; margin: 3rem auto; padding: 0 1rem }
  h1, summary { overflow-wrap: anywhere }
  form, li { display: flex; gap: .5rem; align-items: baseline }
  #add, details form { flex-wrap: wrap }
  details, [name=title] { flex: 1 10rem; min-width: 0 }
  ul { padding: 0 }
  li { padding: .3rem 0; border-bottom: 1px solid var(--line) }
  summary { display: block; padding: .4rem 0; cursor: pointer }
  summary::after { content: "✎" / ""; display: inline-block; margin-left: .5rem; opacity: .5 }
  [value=delete] { border-color: transparent }
  [value=delete], [value=rename], footer, #empty { font-size: .875rem; opacity: .7 }
  [aria-pressed] { width: 1.6rem; height: 1.6rem; padding: 0; line-height: 1;` +
	` border: 1px solid #888; border-radius: 50%; color: transparent }
  .done [aria-pressed] { color: white; background: var(--accent); border-color: var(--accent) }
  .done summary { text-decoration: line-through; opacity: .6 }
</style>
<body>
<main>
  <h1>Todos of {{.user}}</h1>
  <form method="post" id="add">
    <input name="title" maxlength="200" placeholder="What needs doing?" aria-label="New todo" autocomplete="off" autofocus>
    <button name="command" value="add" class="primary">Add</button>
    <span data-freshet-error role="alert"></span>
  </form>
  <ul>{{.todos}}</ul>
  {{.empty}}
  <p id="remaining">{{.remaining}}</p>
</main>
<footer>Be <a href="?user=otter">otter</a> or <a href="?user=heron">heron</a>.` +
	` The address names the user: there is no authentication.</footer>
</body>
</html>`

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve, where port 0 picks one")
	path := flag.String("db", "todo.db", "the SQLite file that keeps the todos")
	flag.Parse()
	if err := run(*listen, *path); err != nil {
		log.Fatal(err)
	}
}

func run(listen, path string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	db, err := freshet.Open(ctx, path, freshet.Options{})
	if err != nil {
		return err
	}
	defer db.Close()
	fold, err := flow.OpenFold(ctx, db, rules)
	if err != nil {
		return err
	}
	defer fold.Close()
	handler, err := newPage(ctx, fold)
	if err != nil {
		return err
	}
	defer handler.Close()

	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	fmt.Printf("listening on http://%s\n", listener.Addr())
	mux := http.NewServeMux()
	mux.Handle("/{$}", handler)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	err = server.Serve(listener)
	if ctx.Err() == nil {
		return err
	}
	return nil
}
