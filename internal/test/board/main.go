// Board serves the live page that the browser tests in web/test use. It has a form of each kind, and lists at /log the commands that ran.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/page"
)

type item struct {
	ID       int
	Title    string
	Done     bool
	Comments []string
}

// visit is a session. It shows the items from an ID on that have some text in their titles.
type visit struct {
	Search string
	From   int
}

func session(r *http.Request) (visit, error) {
	if r.URL.Query().Get("q") == "secret" {
		return visit{}, flow.Reject("That is not for you.")
	}
	from, _ := strconv.Atoi(r.URL.Query().Get("from"))
	return visit{r.URL.Query().Get("q"), from}, nil
}

type board struct {
	items  flow.Var[flow.Map[int, item]]
	asking flow.Var[bool]

	mu     sync.Mutex
	lastID int
	log    []string
}

func (b *board) add(title string) {
	b.lastID++
	b.items.Set(b.items.Get().Set(b.lastID, item{ID: b.lastID, Title: title}))
}

func (b *board) run(ctx context.Context, v visit, form url.Values) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	id, _ := strconv.Atoi(form.Get("id"))
	it, _ := b.items.Get().Get(id)
	name, text := form.Get("command"), form.Get("text")
	if strings.HasPrefix(text, "bad") {
		return flow.Reject("That will not do.")
	}
	switch name {
	case "add":
		b.add(text)
	case "tick":
		it.Done = !it.Done
	case "rename":
		it.Title = strings.TrimSpace(text)
	case "comment":
		it.Comments = append([]string{text}, it.Comments...)
	case "delete":
		b.items.Set(b.items.Get().Delete(id))
	case "ask", "answer":
		b.asking.Set(name == "ask")
	case "note":
		text = strconv.Quote(text) + describeFiles(ctx)
	case "where":
		text = fmt.Sprint(v)
	}
	if slices.Contains([]string{"tick", "rename", "comment"}, name) {
		b.items.Set(b.items.Get().Set(id, it))
	}
	words := slices.DeleteFunc([]string{name, form.Get("id"), text}, func(s string) bool { return s == "" })
	b.log = append(b.log, strings.Join(words, " "))
	return nil
}

func describeFiles(ctx context.Context) (description string) {
	for _, header := range page.Files(ctx, "files") {
		file, err := header.Open()
		if err != nil {
			return err.Error()
		}
		start, _ := io.ReadAll(io.LimitReader(file, 8))
		file.Close()
		description += fmt.Sprintf(" %s %d %s", header.Filename, header.Size, start)
	}
	return description
}

func (b *board) config() page.Config[visit] {
	v := flow.Session[visit]()
	sorted := flow.SortBy(flow.Values(b.items.Value()), func(it item) bool { return it.Done })
	shown := flow.FilterWith(sorted, v, func(it item, v visit) bool {
		if v.Search == "broken" {
			flow.Fail(errors.New("this search cannot be rendered"))
		}
		return it.ID >= v.From && strings.Contains(it.Title, v.Search)
	})
	commands := page.Commands[visit]{}
	for _, name := range strings.Fields("add tick rename comment delete ask answer where order note") {
		commands[name] = b.run
	}
	return page.Config[visit]{
		Layout: page.HTML[page.Slots](layoutHTML),
		Regions: page.Regions{
			"visit":  page.Show(v, page.HTML[visit](visitHTML)),
			"dialog": page.Show(b.asking.Value(), page.HTML[bool](dialogHTML)),
			"items": page.Rows(shown, page.HTML[item](itemHTML), page.Inner("comments",
				func(it item) []string { return it.Comments }, func(c string) string { return c }, page.HTML[string](commentHTML))),
		},
		Session:  session,
		Commands: commands,
	}
}

func (b *board) serveLog(w http.ResponseWriter, _ *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = json.NewEncoder(w).Encode(append([]string{}, b.log...))
}

func main() {
	listen := flag.String("listen", "127.0.0.1:0", "the address to serve")
	items := flag.Int("items", 3, "how many items to start with")
	retain := flag.Int("retain", 0, "how many versions to keep for a browser that reconnects")
	flag.Parse()
	var b board
	for n := range *items {
		b.add(fmt.Sprint("item ", n+1))
	}
	config := b.config()
	config.Options.RetainVersions = *retain
	handler, err := page.New(context.Background(), config)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("/{$}", handler)
	http.HandleFunc("/log", b.serveLog)
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal((&http.Server{ReadHeaderTimeout: time.Minute}).Serve(listener))
}

const (
	visitHTML = `<form id="search" data-freshet-instant><input name="q" value="{{.Search}}" aria-label="Search"></form>
<form id="about" method="post"><input type="hidden" name="id" value="{{.From}}"><input name="text" aria-label="About these">
<input name="quantity" value="1" aria-label="How many"><button name="command" value="note">Note</button></form>`
	dialogHTML = `<dialog{{if .}} open{{end}}><form method="post"><button name="command" value="answer">Answer</button></form></dialog>`
	itemHTML   = `<tr id="item-{{.ID}}" class="item"><td><form method="post"><input type="hidden" name="id" value="{{.ID}}">
<button name="command" value="tick">Tick</button></form></td><td><form method="post"><input type="hidden" name="id" value="{{.ID}}">
<input name="text" value="{{.Title}}" aria-label="Title"><button name="command" value="rename">Save</button>
<button name="command" value="delete">Delete</button></form></td></tr>{{slot "comments"}}`
	commentHTML = `<tr class="comment"><td>{{.}}</td><td><input name="reply" aria-label="Reply to {{.}}"></td></tr>`
	layoutHTML  = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Board</title>
<body style="min-height: 150vh"><main>
{{.visit}}
<form id="from"><input name="from" aria-label="From"> <button>Go</button></form>
<form id="add" method="post"><input name="text" aria-label="New"> <button name="command" value="add">Add</button>
<p data-freshet-error></p></form>
<form id="order" method="post"><input name="text" value="1" aria-label="Quantity">
<button name="command" value="order">Order</button></form>
<form id="note" method="post" enctype="multipart/form-data">
<textarea name="text" aria-label="Text"></textarea><input type="file" name="files" multiple>
<button name="command" value="note">Send</button></form>
<form method="post"><button name="command" value="where">Where</button></form>
{{.dialog}}
<table><tbody>{{.items}}</tbody></table>
<nav id="links"><a href="?from=2">second</a> <a href="?from=90">last</a> <a href="?q=secret">secret</a> <a href="?q=broken">broken</a>
<a href="?from=3" data-freshet-reload>loaded</a> <a href="?from=3" target="_blank">window</a> <a href="#links">fragment</a></nav>
</main></body>`
)
