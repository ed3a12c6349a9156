package stress_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// history is the commits of a stress run, and the results that were seen meanwhile.
// Afterwards the plain driver replays the one to judge the other.
type history struct {
	team      *fixture.Team
	first     uint64        // the version before any commit
	committed atomic.Uint64 // the version of the last one

	writing sync.Mutex
	commits [][]fixture.RowWrite // nil for a change of the schema
	present map[string]bool
	indexed bool

	noting sync.Mutex
	seen   map[sighting]string
}

type sighting struct {
	version    uint64
	query, arg int
}

func newHistory(m *fixture.Team) *history {
	h := &history{team: m, first: m.MustRead(`SELECT 1`).Version(), present: map[string]bool{}, seen: map[sighting]string{}}
	h.committed.Store(h.first)
	return h
}

// write makes one random commit.
func (h *history) write(r *rand.Rand) (err error) {
	h.writing.Lock()
	defer h.writing.Unlock()
	var writes []fixture.RowWrite
	if r.IntN(60) == 0 {
		ddl := `CREATE INDEX task_title ON task (title)`
		if h.indexed = !h.indexed; !h.indexed {
			ddl = `DROP INDEX task_title`
		}
		_, err = h.team.SQL().Exec(ddl)
	} else {
		tables := [][]string{{"remark"}, {"task"}, {"task", "task", "member", "person"}}[r.IntN(3)]
		for range []int{1, 1, 2, 4, 12}[r.IntN(5)] {
			writes = append(writes, h.randomWrite(r, tables[r.IntN(len(tables))]))
		}
		err = h.team.TryCommit(writes...)
	}
	h.commits = append(h.commits, writes)
	h.committed.Add(1)
	return err
}

func (h *history) randomWrite(r *rand.Rand, table string) fixture.RowWrite {
	const tasks = 16
	someone := func() any { return 1 + r.IntN(stressPeople) }
	text := fmt.Sprint("text ", len(h.commits)%3, r.IntN(1000))
	row := map[string][]any{
		"person": {someone(), text},
		"task":   {r.IntN(tasks), someone(), someone(), someone(), text, ""},
		"remark": {r.IntN(2 * tasks), r.IntN(tasks), text},
		"member": {someone(), someone()},
	}[table]
	key := row[:fixture.TeamTables[table].Key]
	name := fmt.Sprint(table, key)
	switch was := h.present[name]; {
	case !was:
		h.present[name] = true
		return fixture.AddRow(table, row...)
	case len(key) < len(row) && r.IntN(3) > 0:
		return fixture.EditRow(table, row...)
	}
	h.present[name] = false
	return fixture.RemoveRow(table, key...)
}

func (h *history) note(v *viewer, result freshet.Result) error {
	return h.noteAt(result.Version(), v, result)
}

func (h *history) noteAt(version uint64, v *viewer, result freshet.Result) error {
	at, got := sighting{version, v.query, v.arg}, fixture.Shown(result)
	h.noting.Lock()
	defer h.noting.Unlock()
	if earlier, ok := h.seen[at]; ok && earlier != got {
		return fmt.Errorf("%+v was seen as both\n%s and\n%s", at, earlier, got)
	}
	h.seen[at] = got
	return nil
}

func (h *history) check() {
	t := h.team.T
	if got, want := h.team.MustRead(fixture.OwnTasks, 1).Version(), h.committed.Load(); got != want {
		t.Fatalf("the last version is %d, and one for each commit would make it %d", got, want)
	}
	oracle := fixture.Plain(t, ":memory:")
	for _, table := range fixture.TeamTables {
		fixture.Execute(t, oracle, table.Create)
	}
	for i, writes := range slices.Concat([][]fixture.RowWrite{nil}, h.commits) {
		fixture.Must(t, fixture.CommitBySQL(oracle, writes))
		for query, sql := range stressQueries {
			for arg := 1; arg <= stressPeople; arg++ {
				at := sighting{h.first + uint64(i), query, arg}
				got, ok := h.seen[at]
				if !ok {
					continue
				}
				want, err := fixture.Answer(oracle, sql, arg)
				if fixture.Must(t, err); got != want {
					t.Fatalf("%+v, after %v:\n got %s\nwant %s", at, writes, got, want)
				}
				delete(h.seen, at)
			}
		}
	}
	if len(h.seen) > 0 {
		t.Errorf("no commit made the versions of %v", h.seen)
	}
}
