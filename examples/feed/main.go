// Feed is a public feed, kept in a durable fold. A post is rendered once for all readers, and only the greeting for each.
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
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/page"
)

const shownPosts = 50

// post is also the only event.
type post struct {
	ID         int
	User, Text string
	At         time.Time
}

type state = flow.Map[int, post]

var rules = flow.Rules[state, post]{Name: "posts", Apply: func(s state, p post) state { return s.Set(p.ID, p) }}

func newPage(ctx context.Context, fold *flow.Fold[state, post]) (*page.Handler[string], error) {
	posts := flow.Values(fold.Value())
	newest := flow.SortBy(posts, func(p post) flow.Desc[int] { return flow.Descending(p.ID) })

	publish := func(ctx context.Context, user string, form url.Values) error {
		text := strings.TrimSpace(form.Get("text"))
		if text == "" {
			return flow.Reject("A post needs some text.")
		} else if utf8.RuneCountInString(text) > 280 {
			return flow.Reject("A post has at most 280 characters.")
		}
		return fold.Do(ctx, func(s state) ([]post, error) {
			return []post{{ID: s.Len() + 1, User: user, Text: text, At: time.Now().UTC()}}, nil
		})
	}
	return page.New(ctx, page.Config[string]{
		Layout: page.HTML[page.Slots](layoutHTML),
		Regions: page.Regions{
			"greeting": page.Show(flow.Session[string](), page.HTML[string](greetingHTML)),
			"count":    page.Show(flow.Count(posts), page.HTML[int](countHTML)),
			"posts":    page.Rows(flow.Take(newest, flow.Const(shownPosts)), page.HTML[post](postHTML)),
		},
		Session:  func(r *http.Request) (string, error) { return cmp.Or(r.URL.Query().Get("user"), "otter"), nil },
		Commands: page.Commands[string]{"post": publish},
	})
}

const (
	greetingHTML = `Hello, {{.}}`
	countHTML    = `{{.}} {{if eq . 1}}post{{else}}posts{{end}}`
	postHTML     = `<article><b>{{.User}}</b> <small>{{.At.Format "2 Jan, 15:04 MST"}}</small><p>{{.Text}}</p></article>`
)

const layoutHTML = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Feed</title>
<style>
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; --line: #8884; --accent: #0f766e }
  input, button, select, textarea { font: inherit; color: inherit; background: none; padding: .4rem .7rem;` +
	` border: 1px solid var(--line); border-radius: .4rem }
  button { cursor: pointer }
  a { color: inherit }
  .primary { color: white; background: var(--accent); border-color: var(--accent) }
  [data-freshet-error] { flex-basis: 100%; color: light-dark(#b91c1c, #fca5a5) }
  [data-freshet-error]:empty { display: none }
  body { max-width: 36rem; margin: 3rem auto; padding: 0 1rem; overflow-wrap: anywhere }
  form { display: flex; flex-wrap: wrap; gap: .5rem; align-items: end }
  textarea { flex: 1; resize: vertical }
  article { margin: .75rem 0; padding: .75rem 1rem; border-radius: .6rem; background: #8881 }
  article p { margin: .2rem 0 0; white-space: pre-wrap }
  small, header p, #count { font-size: .875rem; opacity: .7 }
  h1 { margin-bottom: 0 }
</style>
<body>
<header>
  <h1>{{.greeting}}</h1>
  <p>Be <a href="?user=otter">otter</a> or <a href="?user=heron">heron</a>. The address names the user: there is no authentication.</p>
</header>
<main>
  <form method="post">
    <textarea name="text" rows="2" maxlength="280" placeholder="What is new on the river?" aria-label="New post"></textarea>
    <button name="command" value="post" class="primary">Post</button>
    <span data-freshet-error role="alert"></span>
  </form>
  <p id="count">{{.count}}</p>
  {{.posts}}
</main>
</body>
</html>`

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve, where port 0 picks one")
	path := flag.String("db", "feed.db", "the SQLite file that keeps the posts")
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
