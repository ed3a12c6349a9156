package scale_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/test/fixture"
	"github.com/freshet/freshet/internal/test/screens"
)

// tracker is the database of the screens, at one size.
type tracker struct {
	*fixture.Fixture
	issues int
	now    time.Time
}

func newTracker(t *testing.T, issues int) *tracker {
	tr := &tracker{fixture.EmptyWith(t, freshet.Options{IdleTime: -1}), issues, time.Now()}
	tr.Exec(screens.Setup(issues))
	engine.Of(tr.DB).SetClock(tr.now)
	if issues > 1000 {
		tr.Unchecked()
	}
	return tr
}

// work returns what a screen's writes, or a minute, cost some subscribers. None may be computed afresh.
func (tr *tracker) work(t *testing.T, screen screens.Screen, subscribers int) int64 {
	sql, mode := screens.Fill(screen.SQL, tr.issues), freshet.Incremental
	if screen.Partial {
		mode = freshet.Partial
	}
	var args []any
	if screen.Writes == nil {
		args = append(args, freshet.Refresh(time.Second))
	}
	if screen.Personal {
		args = append(args, 1)
	}
	first := tr.Join(tr.DB, sql, args...)
	defer first.Close()
	plan, err := tr.Explain(tr.Ctx, sql, args...)
	if fixture.Must(t, err); plan.Mode != mode {
		t.Errorf("%s is %s", screen.Name, plan)
	}
	for k := 2; k <= subscribers; k++ {
		defer tr.Join(tr.DB, sql, k).Close()
	}

	spent := tr.WithNoBuild(func() {
		for _, write := range screen.Writes {
			tr.Exec(screens.Fill(write, tr.issues))
			result := tr.Latest(first)
			if tr.issues <= 1000 {
				tr.WantExact(result, sql, args...)
			}
		}
		if screen.Writes == nil {
			tr.now = tr.now.Add(time.Minute)
			engine.Of(tr.DB).SetClock(tr.now)
		}
	}).Work
	return spent.Offers + spent.Fetches + spent.RowsRead + spent.Changes + spent.VMSteps/16
}

func TestScreensCostTheSameAtAnySize(t *testing.T) {
	t.Parallel()
	small, large := newTracker(t, 1000), newTracker(t, fixture.Scaled(100_000, 10_000))
	for _, screen := range slices.Concat(screens.All, screens.Pages) {
		// A few more rows may cross a boundary, or enter a page, in one than in the other.
		if few, many := small.work(t, screen, 1), large.work(t, screen, 1); many > 2*few+50 || many == 0 {
			t.Errorf("%s: %d units of work at %d issues, and %d at %d", screen.Name, few, small.issues, many, large.issues)
		}
	}
}

func TestScreensCostTheSameForAnyNumberOfSubscribers(t *testing.T) {
	t.Parallel()
	crowd := fixture.Scaled(1000, 200)
	small, large := newTracker(t, 1020), newTracker(t, 20*crowd)
	for _, screen := range slices.Concat(screens.All, screens.Pages) {
		if !screen.Personal {
			continue
		}
		tr := large
		if strings.HasPrefix(screen.Name, "json/by") { // no index serves these, so each first result reads the table
			tr = small
		}
		if few, many := tr.work(t, screen, 5), tr.work(t, screen, crowd); many > 2*few+20 {
			t.Errorf("%s: %d units of work for 5 subscribers, and %d for %d", screen.Name, few, many, crowd)
		}
	}
}
