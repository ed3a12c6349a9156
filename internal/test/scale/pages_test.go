package scale_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
	"github.com/freshet/freshet/internal/test/screens"
)

// firstResult returns the work of a screen's first result, and the bytes that its view holds.
func (tr *tracker) firstResult(screen screens.Screen) (work, held int64) {
	var args []any
	if screen.Personal {
		args = append(args, 1)
	}
	var sub *freshet.Subscription
	spent := tr.Spent(func() { sub = tr.Join(tr.DB, screens.Fill(screen.SQL, tr.issues), args...) }).Work
	defer sub.Close()
	memory := tr.Footprint()
	return spent.Fetches + spent.RowsRead + spent.VMSteps/16, memory.Views + memory.Shared
}

func TestAPageReadsAndHoldsAboutAPage(t *testing.T) {
	t.Parallel()
	small, large := newTracker(t, 1000), newTracker(t, fixture.Scaled(100_000, 10_000))
	for _, screen := range screens.Pages {
		few, _ := small.firstResult(screen)
		many, held := large.firstResult(screen)
		if screen.Quick && many > 2*few+50 {
			t.Errorf("%s: its first result cost %d at %d issues, and %d at %d", screen.Name, few, small.issues, many, large.issues)
		}
		if held > 64<<10 {
			t.Errorf("%s: it holds %d bytes", screen.Name, held)
		}
	}
}

func TestAnOrderWithNoIndexIsRefilledRarely(t *testing.T) {
	t.Parallel()
	const query, removed = "SELECT id FROM issue ORDER BY votes * 2 DESC, id LIMIT 20", 600
	tr := newTracker(t, 5000)
	sub := tr.SubscribeAs(freshet.Incremental, query)
	spent := tr.WithNoBuild(func() {
		for range removed {
			tr.Exec("UPDATE issue SET votes = -1 WHERE id = ?", tr.Rows(sub)[0][0])
		}
	})
	tr.WantExact(tr.Latest(sub), query)
	if n := spent.Work.Fetches; n == 0 || n > 4 {
		t.Errorf("%d rows left the page, which was refilled %d times", removed, n)
	}
}

func TestLargeSetsOfKeysAreRouted(t *testing.T) {
	t.Parallel()
	const keys = 3000
	f := fixture.EmptyWith(t, freshet.Options{IdleTime: -1})
	f.Exec(`CREATE TABLE post (id INTEGER PRIMARY KEY, author INTEGER); CREATE INDEX post_author ON post (author);
		CREATE TABLE follow (user INTEGER, author INTEGER, PRIMARY KEY (user, author))`)
	f.Exec(fixture.Counting+"INSERT INTO follow SELECT 1, 2 * x FROM c LIMIT ?", keys)
	list := make([]string, keys)
	for i := range list {
		list[i] = fmt.Sprintf("?1 * %d", 2*i+2)
	}
	for _, where := range []string{
		"author IN (SELECT author FROM follow WHERE user = ?1)",
		"author IN (" + strings.Join(list, ", ") + ")",
	} {
		query := "SELECT id FROM post WHERE " + where + " ORDER BY id DESC LIMIT 20"
		sub := f.SubscribeAs(freshet.Incremental, query, 1)
		for author, offers := range map[int]int64{2 * keys: 1, 2*keys - 1: 0} {
			spent := f.WithNoBuild(func() { f.Exec("INSERT INTO post (author) VALUES (?)", author) })
			fixture.WantEqual(t, spent.Work.Offers, offers)
			f.WantExact(f.Latest(sub), query, 1)
		}
		sub.Close()
	}
}

func TestWhatIsHeldHasOnlyTheColumnsThatDecide(t *testing.T) {
	t.Parallel()
	const rows, bodyBytes = 2000, 1000
	f := fixture.EmptyWith(t, freshet.Options{IdleTime: -1})
	f.Exec(`CREATE TABLE post (id INTEGER PRIMARY KEY, topic INTEGER, body TEXT);
		CREATE TABLE vote (post INTEGER); CREATE INDEX vote_post ON vote (post)`)
	f.Exec(fixture.Counting+"INSERT INTO post SELECT x, x % 1500, printf('%.*c', ?, 'x') FROM c LIMIT ?", bodyBytes, rows)
	for _, query := range []string{
		"SELECT * FROM post ORDER BY (SELECT count(*) FROM vote WHERE post = post.id) DESC, id LIMIT 10",
		"SELECT count(DISTINCT topic) FROM post WHERE body LIKE 'x%'",
	} {
		sub := f.SubscribeAs(freshet.Incremental, query)
		if held := f.Footprint().Views; held > rows*bodyBytes*3/4 {
			t.Errorf("%s holds %d bytes", query, held)
		}
		f.WithNoBuild(func() { f.Exec("INSERT INTO vote VALUES (77); UPDATE post SET body = body || 'y' WHERE id IN (1, 77)") })
		f.WantExact(f.Latest(sub), query)
		sub.Close()
	}
}
