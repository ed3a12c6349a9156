package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/internal/test/pagetest"
	"github.com/freshet/freshet/page"
)

var layout, row = page.HTML[page.Slots](layoutHTML), page.HTML[post](postHTML)

func fresh(posts []post, user string) string {
	var rows []pagetest.Row
	for i := len(posts) - 1; i >= 0 && len(rows) < shownPosts; i-- {
		rows = append(rows, pagetest.NewRow(pagetest.Identity(posts[i].ID), row(posts[i])))
	}
	return pagetest.Fresh(layout, map[string][]pagetest.Row{
		"greeting": pagetest.Shown(page.HTML[string](greetingHTML)(user)),
		"count":    pagetest.Shown(page.HTML[int](countHTML)(len(posts))),
		"posts":    rows,
	})
}

func TestThePageEqualsAFreshRender(t *testing.T) {
	db := pagetest.Must(freshet.Open(t.Context(), ":memory:", freshet.Options{}))
	defer db.Close()
	fold := pagetest.Must(flow.OpenFold(t.Context(), db, rules))
	defer fold.Close()
	h := pagetest.Must(newPage(t.Context(), fold))
	defer h.Close()

	var posts []post
	otter, heron := pagetest.View(t, h, "otter"), pagetest.View(t, h, "<heron>")
	for i := range 2 * shownPosts {
		posts = append(posts, post{i + 1, "vole", fmt.Sprint("<b>", i), time.Unix(int64(100*i), 0).UTC()})
		if err := fold.Append(t.Context(), posts[i]); err != nil {
			t.Fatal(err)
		}
		otter.Want(fresh(posts, "otter"))
		heron.Want(fresh(posts, "<heron>"))
	}
	pagetest.WantPointwise(t, h, 2*2)
	plan := h.Program().Plan()
	for _, step := range plan {
		if step.PerSession && step.Kind == flow.Delta && plan[step.Inputs[0]].Name != "from slice" { // the greeting's one row
			t.Errorf("%+v is not shared", step)
		}
	}

	cold := pagetest.Must(newPage(t.Context(), fold))
	defer cold.Close()
	pagetest.View(t, cold, "otter").Want(fresh(posts, "otter"))
}
