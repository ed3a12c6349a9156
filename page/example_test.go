package page_test

import (
	"context"
	"fmt"
	"html/template"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/page"
)

// A counter that every open tab shows, and that any of them can raise.
func Example() {
	var likes flow.Var[int]
	handler, err := page.New(context.Background(), page.Config[struct{}]{
		Layout:  page.HTML[page.Slots](`{{.likes}}<form method="post"><button name="command" value="like">Like</button></form>`),
		Regions: page.Regions{"likes": page.Show(likes.Value(), page.HTML[int](`<p>{{.}} likes</p>`))},
		Commands: page.Commands[struct{}]{
			"like": func(context.Context, struct{}, url.Values) error {
				likes.Update(func(n int) int { return n + 1 })
				return nil
			},
		},
	})
	check(err)
	defer handler.Close() // and meanwhile: http.Handle("/likes", handler)

	submitForm(handler, "command=like")
	submitForm(handler, "command=like")
	printPage(handler, "/")
	// Output: <p>2 likes</p><form method="post"><button name="command" value="like">Like</button></form>
}

func ExampleNew() {
	handler, err := page.New(context.Background(), page.Config[string]{
		Layout:  page.HTML[page.Slots](`<h1>{{.greeting}}</h1>`),
		Regions: page.Regions{"greeting": page.Show(flow.Session[string](), page.HTML[string](`Hello, {{.}}`))},
		// A real site would check a cookie.
		Session: func(r *http.Request) (string, error) { return r.URL.Query().Get("user"), nil },
	})
	check(err)
	defer handler.Close()

	printPage(handler, "/?user=otter")
	printPage(handler, "/?user=heron")
	// Output:
	// <h1>Hello, otter</h1>
	// <h1>Hello, heron</h1>
}

func ExampleRows() {
	var notes flow.Var[flow.Map[int, string]]
	handler, err := page.New(context.Background(), page.Config[struct{}]{
		Layout:  page.HTML[page.Slots](`<ul>{{.notes}}</ul>`),
		Regions: page.Regions{"notes": page.Rows(flow.Values(notes.Value()), page.HTML[string](`<li>{{.}}</li>`))},
	})
	check(err)
	defer handler.Close()

	notes.Set(notes.Get().Set(1, "Swim").Set(2, "Nap"))
	printPage(handler, "/")
	// Output: <ul><li>Swim</li><li>Nap</li></ul>
}

func ExampleInner() {
	type Post struct {
		Title string
		Tags  []string
	}
	tags := page.Inner("tags", func(p Post) []string { return p.Tags }, strings.ToLower, page.HTML[string](`<i>{{.}}</i>`))
	post := flow.Const(Post{"Swim", []string{"wet", "cold"}})
	handler, err := page.New(context.Background(), page.Config[struct{}]{
		Layout:  page.HTML[page.Slots](`{{.post}}`),
		Regions: page.Regions{"post": page.Show(post, page.HTML[Post](`<p>{{.Title}} {{slot "tags"}}</p>`), tags)},
	})
	check(err)
	defer handler.Close()

	printPage(handler, "/")
	// Output: <p>Swim <i>wet</i><i>cold</i></p>
}

func ExampleShow() {
	var unread flow.Var[int]
	badge := page.HTML[int](`{{if .}}<b>{{.}}</b>{{end}}`)
	handler, err := page.New(context.Background(), page.Config[struct{}]{
		Layout:  page.HTML[page.Slots](`<nav>Inbox{{.unread}}</nav>`),
		Regions: page.Regions{"unread": page.Show(unread.Value(), badge)},
	})
	check(err)
	defer handler.Close()

	printPage(handler, "/")
	unread.Set(3)
	printPage(handler, "/")
	// Output:
	// <nav>Inbox</nav>
	// <nav>Inbox<b>3</b></nav>
}

func ExampleHTML() {
	item := page.HTML[string](`<li>{{.}}</li>`)
	check(item("<script>").Render(context.Background(), os.Stdout))
	// Output: <li>&lt;script&gt;</li>
}

func ExampleTemplate() {
	t := template.New("title").Funcs(template.FuncMap{"upper": strings.ToUpper})
	title := page.Template[string](template.Must(t.Parse(`<h1>{{upper .}}</h1>`)))
	check(title("Rivers").Render(context.Background(), os.Stdout))
	// Output: <h1>RIVERS</h1>
}

func ExampleCommands() {
	handler, err := page.New(context.Background(), page.Config[struct{}]{
		Layout: page.HTML[page.Slots](`<form method="post"><input name="title"><button name="command" value="add">Add</button></form>`),
		Commands: page.Commands[struct{}]{
			"add": func(_ context.Context, _ struct{}, form url.Values) error {
				if form.Get("title") == "" {
					return flow.Reject("Give it a title.")
				}
				fmt.Println("added", form.Get("title"))
				return nil
			},
		},
	})
	check(err)
	defer handler.Close()

	submitForm(handler, "command=add&title=Swim")
	fmt.Print(submitForm(handler, "command=add&title="))
	// Output:
	// added Swim
	// Give it a title.
}

// The program's results are Documents, so a test can see what a browser would be sent.
func ExampleHandler_Program() {
	ctx := context.Background()
	var notes flow.Var[flow.Map[int, string]]
	handler, err := page.New(ctx, page.Config[struct{}]{
		Layout:  page.HTML[page.Slots](`<ul>{{.notes}}</ul>`),
		Regions: page.Regions{"notes": page.Rows(flow.Values(notes.Value()), page.HTML[string](`<li>{{.}}</li>`))},
	})
	check(err)
	defer handler.Close()

	before, err := handler.Program().Read(ctx, struct{}{})
	check(err)
	notes.Set(notes.Get().Set(1, "1 < 2"))
	after, err := handler.Program().Read(ctx, struct{}{})
	check(err)
	fmt.Printf("%s\n%s\n", before.Value().AppendHTML(nil), after.Value().AppendPatch(nil, before.Value()))
	// Output:
	// <ul><!--[0--><!--]--></ul>
	// [{"op":"insert","region":0,"id":"7KvPlFb2VbgTPK6w","html":"<li>1 &lt; 2</li>"}]
}

// printPage prints a page without its script and the comments that mark its rows.
func printPage(handler http.Handler, target string) {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, target, nil))
	fmt.Println(regexp.MustCompile(`<!--.*?-->|<script.*</script>`).ReplaceAllString(response.Body.String(), ""))
}

// submitForm posts a form, and returns what the user is told.
func submitForm(handler http.Handler, form string) string {
	request, response := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(form)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	handler.ServeHTTP(response, request)
	return response.Body.String()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
