package main

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/internal/test/pagetest"
	"github.com/freshet/freshet/page"
)

var layout, row = page.HTML[page.Slots](layoutHTML), page.HTML[todo](todoHTML)

func fresh(todos map[int]todo, user string) string {
	var open, done []pagetest.Row
	for _, id := range slices.Sorted(maps.Keys(todos)) {
		if t := todos[id]; t.User == user && t.Done {
			done = append(done, pagetest.NewRow(pagetest.Identity(id), row(t)))
		} else if t.User == user {
			open = append(open, pagetest.NewRow(pagetest.Identity(id), row(t)))
		}
	}
	return pagetest.Fresh(layout, map[string][]pagetest.Row{
		"user": pagetest.Shown(page.HTML[string](userHTML)(user)), "todos": append(open, done...),
		"empty":     pagetest.Shown(page.HTML[bool](emptyHTML)(len(open)+len(done) == 0)),
		"remaining": pagetest.Shown(page.HTML[int](remainingHTML)(len(open))),
	})
}

func TestThePageEqualsAFreshRender(t *testing.T) {
	db := pagetest.Must(freshet.Open(t.Context(), ":memory:", freshet.Options{}))
	defer db.Close()
	fold := pagetest.Must(flow.OpenFold(t.Context(), db, rules))
	defer fold.Close()
	h := pagetest.Must(newPage(t.Context(), fold))
	defer h.Close()

	users, todos, last, random := []string{"otter", "heron"}, map[int]todo{}, 0, rand.New(rand.NewPCG(1, 1))
	viewers := []*pagetest.Viewer{pagetest.View(t, h, users[0]), pagetest.View(t, h, users[1])}
	for i := range 300 {
		user := users[random.IntN(2)]
		kind := []string{"added", "ticked", "unticked", "renamed", "deleted"}[random.IntN(5)]
		id := last - random.IntN(6)
		title := fmt.Sprint("<script>", i)
		err := fold.Do(t.Context(), func(s state) ([]event, error) {
			return decide(s, kind, user, url.Values{"id": {fmt.Sprint(id)}, "title": {title}})
		})
		_, rejected := errors.AsType[*flow.Rejection](err)
		switch old := todos[id]; {
		case rejected != (kind != "added" && old.User != user):
			t.Fatalf("%s's todo was %s by %s, with %v", old.User, kind, user, err)
		case rejected:
		case kind == "added":
			last++
			todos[last] = todo{last, user, title, false}
		case kind == "ticked" || kind == "unticked":
			todos[id] = todo{id, user, old.Title, kind == "ticked"}
		case kind == "renamed":
			todos[id] = todo{id, user, title, old.Done}
		default:
			delete(todos, id)
		}
		for n, v := range viewers {
			v.Want(fresh(todos, users[n]))
		}
	}
	if pagetest.WantPointwise(t, h, 1+3*2); len(viewers[0].Ops) != 4 {
		t.Errorf("the patches had %v", viewers[0].Ops)
	}

	replayed := pagetest.Must(flow.OpenFold(t.Context(), db, rules))
	defer replayed.Close()
	cold := pagetest.Must(newPage(t.Context(), replayed))
	defer cold.Close()
	pagetest.View(t, cold, "heron").Want(fresh(todos, "heron"))
}

func TestALogWithTogglesOpens(t *testing.T) {
	db := pagetest.Must(freshet.Open(t.Context(), ":memory:", freshet.Options{}))
	defer db.Close()
	pagetest.Must(flow.OpenFold(t.Context(), db, rules)).Close()
	pagetest.Must(db.SQL().Exec(`INSERT INTO freshet_event (fold, number, event) VALUES
		('todos', 1, '{"Kind":"added","ID":1,"User":"otter","Title":"swim"}'),
		('todos', 2, '{"Kind":"added","ID":2,"User":"otter","Title":"eat"}'),
		('todos', 3, '{"Kind":"toggled","ID":1,"User":"otter"}'),
		('todos', 4, '{"Kind":"toggled","ID":2,"User":"otter"}'),
		('todos', 5, '{"Kind":"toggled","ID":2,"User":"otter"}')`))

	fold := pagetest.Must(flow.OpenFold(t.Context(), db, rules))
	defer fold.Close()
	want := map[int]todo{1: {1, "otter", "swim", true}, 2: {2, "otter", "eat", false}}
	if got := maps.Collect(fold.State().Todos.All()); !maps.Equal(got, want) {
		t.Errorf("the todos are %v, want %v", got, want)
	}
}
