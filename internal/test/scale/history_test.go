package scale_test

import (
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/screens"
)

// The tracker gives each user twenty issues at any size. Here one user has them all, so that reading its history shows.
func TestProbesSeekToTheClock(t *testing.T) {
	t.Parallel()
	small, large := newTracker(t, 1000), newTracker(t, 8000)
	for _, tr := range []*tracker{small, large} {
		tr.Exec(`UPDATE issue SET owner = 1; DELETE FROM user WHERE id > 3`)
	}
	const recent = ` created > unixepoch('now', '-1 hour')`
	for _, sql := range []string{
		`SELECT u.id, count(i.id) FROM user u LEFT JOIN issue i ON owner = u.id AND` + recent + ` GROUP BY u.id`,
		`SELECT id FROM user WHERE NOT EXISTS (SELECT 1 FROM issue WHERE owner = user.id AND` + recent + `)`,
		`SELECT id FROM user WHERE id IN (SELECT owner FROM issue WHERE` + recent + `)`,
		`SELECT id, (SELECT count(*) FROM issue WHERE owner = user.id AND` + recent + `) FROM user`,
		`SELECT u.id, count(*) FROM user u JOIN issue ON owner = u.id WHERE` + recent + ` GROUP BY u.id`,
	} {
		cost := func(tr *tracker) int64 {
			s := tr.Join(tr.DB, sql, freshet.Refresh(time.Second))
			defer s.Close()
			spent := tr.WithNoBuild(func() {
				for _, write := range []string{
					`UPDATE user SET id = 9 WHERE id = 1`,
					`UPDATE user SET id = 1 WHERE id = 9`,
					`INSERT INTO issue VALUES (0, 1, 1, NULL, '', '[]', '{}', 0, unixepoch(), NULL)`,
					`DELETE FROM issue WHERE id = 0`,
				} {
					tr.Exec(write)
					tr.Latest(s)
				}
			}).Work
			return spent.RowsRead + spent.VMSteps/16 + tr.work(t, screens.Screen{SQL: sql}, 1)
		}
		if few, many := cost(small), cost(large); many > few+few/4+50 {
			t.Errorf("%s: %d units of work at %d issues, and %d at %d", sql, few, small.issues, many, large.issues)
		}
	}
}
