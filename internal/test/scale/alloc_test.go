package scale_test

import (
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// TestAllocationsPerWrite counts from the commit until the subscriber holds the new result. On a file
// it counts what a view adds to the same write, since database/sql allocates too.
func TestAllocationsPerWrite(t *testing.T) {
	fixture.CountAllocations(t)
	const (
		newest     = ` FROM task t ORDER BY id DESC LIMIT 50`
		withOwner  = `SELECT id, title, (SELECT json_object('name', name) FROM person WHERE id = t.owner)` + newest
		withCount  = `SELECT id, title, (SELECT count(*) FROM remark WHERE task = t.id)` + newest
		withRecent = `SELECT id, (SELECT json_group_array(body)
			FROM (SELECT body FROM remark WHERE task = t.id ORDER BY id DESC LIMIT 3))` + newest
	)
	// Each pair leaves the tables as they were.
	retitle := func(id int) [2]fixture.RowWrite {
		return [2]fixture.RowWrite{fixture.EditRow("task", fixture.TaskRow(id, id/10, "new")...),
			fixture.EditRow("task", fixture.TaskRow(id, id/10, "old")...)}
	}
	enter := [2]fixture.RowWrite{fixture.AddRow("task", fixture.TaskRow(5000, 100, "new")...), fixture.RemoveRow("task", 5000)}
	remark := [2]fixture.RowWrite{fixture.AddRow("remark", 5000, 1001, "new"), fixture.RemoveRow("remark", 5000)}

	for _, c := range []struct {
		name, query string
		writes      [2]fixture.RowWrite
		fed, file   float64
	}{
		{"miss", `SELECT id, title` + newest, retitle(11), 1, 9},
		{"edit", `SELECT id, title` + newest, retitle(1001), 4, 12},
		{"enter and leave", `SELECT id, title` + newest, enter, 6, 11},
		{"enter with a lookup", withOwner, enter, 8, 14},
		{"count a child", withCount, remark, 5, 10},
		{"nest a child", withRecent, remark, 8, 14},
		{"group", `SELECT owner, count(*) FROM task GROUP BY owner`, enter, 5, 9},
		{"exists", `SELECT id FROM task t WHERE EXISTS (SELECT 1 FROM remark WHERE task = t.id) ORDER BY id DESC LIMIT 50`,
			[2]fixture.RowWrite{fixture.AddRow("remark", 5000, 1002, "new"), fixture.RemoveRow("remark", 5000)}, 15, 29},
	} {
		for s, most := range map[fixture.Storage]float64{fixture.AsFed: c.fed, fixture.InFile: c.file} {
			t.Run(c.name+"/"+string(s), func(t *testing.T) {
				m := fixture.NewTeam(t, s, 100, freshet.Options{})
				m.Unchecked()
				commits := [2]func(){m.Prepare(c.writes[0]), m.Prepare(c.writes[1])}
				perWrite := func(after func()) float64 {
					return testing.AllocsPerRun(200, func() {
						for _, commit := range commits {
							commit()
							after()
						}
					}) / 2
				}
				var bare, live float64
				if s == fixture.InFile {
					bare = perWrite(func() {})
				}
				m.WantMode(freshet.Incremental, c.query)
				sub := m.Join(m.DB, c.query)
				defer sub.Close()
				m.WithNoBuild(func() {
					live = perWrite(func() {
						if _, err := sub.Latest(m.Ctx); err != nil {
							t.Fatal(err)
						}
					})
				})
				if live-bare > most {
					t.Errorf("%v allocations for each write, want at most %v", live-bare, most)
				}
			})
		}
	}
}
