package scale_test

import (
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

var largeJobs = []struct {
	jobs   []largeJob
	afresh bool
}{{largeQueries, false}, {largeLoads, false}, {largeServings, false}, {largeReruns, true}}

func TestWorkGrowsNoFasterThanTheJob(t *testing.T) {
	for _, kind := range largeJobs {
		for _, job := range kind.jobs {
			t.Run(job.name, func(t *testing.T) {
				size := job.usual
				if size >= 100 { // the benchmark takes these further
					size /= 20
				}
				work, held := job.cost(t, size, kind.afresh)
				moreWork, moreHeld := job.cost(t, 10*size, kind.afresh)
				if work == 0 || moreWork > 12*work {
					t.Errorf("the work grew from %d to %d", work, moreWork)
				}
				if moreHeld > 12*held {
					t.Errorf("the bytes that the views count grew from %d to %d", held, moreHeld)
				}
			})
		}
	}
}

// cost returns the counted work of the job at a size, and the bytes that its views then hold.
func (job largeJob) cost(t *testing.T, size int, afresh bool) (work, held int64) {
	w := newWorkshop(t)
	defer w.close()
	run, before := job.prepare(w, size), w.Stats().Work
	run()
	stats := w.Stats()
	if afresh != (len(stats.Rebuilds) > 0) {
		t.Errorf("at %d, the rebuilds were %v", size, stats.Rebuilds)
	}
	units := func(w freshet.Work) int64 { return w.Fetches + w.RowsRead + w.Changes }
	return units(stats.Work) - units(before), w.Footprint().Views
}

// workshop is a database with the table t (id, a, s), and the subscriptions that a job keeps current.
type workshop struct {
	*fixture.Fixture
	query string // if the job is one large query
	subs  []*freshet.Subscription
	seen  []freshet.Result
}

func newWorkshop(tb testing.TB) *workshop {
	w := &workshop{Fixture: fixture.EmptyWith(tb, freshet.Options{IdleTime: -1})}
	w.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, s TEXT); CREATE INDEX t_a ON t (a)")
	w.warm()
	return w
}

// warm pays for connections and for reading the schema, which would otherwise hide the growth of a small job.
func (w *workshop) warm() { checked(w.Read(w.Ctx, "SELECT count(*) FROM t")) }

func (w *workshop) close() { fixture.Must(w.T, w.Close()) }

func (w *workshop) fill(rows int) {
	w.Exec(fixture.Counting+"INSERT INTO t SELECT x, x, 'key ' || x FROM c LIMIT ?", rows)
}

func (w *workshop) watch(query string, args ...any) {
	sub := checked(w.Subscribe(w.Ctx, query, args...))
	w.subs, w.seen = append(w.subs, sub), append(w.seen, checked(sub.Latest(w.Ctx)))
}

// commit writes, and makes each subscription's patch.
func (w *workshop) commit(statements string, args ...any) {
	w.Exec(statements, args...)
	w.catchUp()
}

func (w *workshop) catchUp() {
	for i, sub := range w.subs {
		next := checked(sub.Latest(w.Ctx))
		next.AppendPatch(nil, w.seen[i])
		w.seen[i] = next
	}
}

// checked returns v. It panics at an error, since a call of several results leaves no room to pass it the test.
func checked[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// On this many rows, each level takes several turns between its two ways to fetch.
func TestAFewNestedExistsDoNotMultiplyTheirTurns(t *testing.T) {
	job := largeJob{prepare: func(w *workshop, n int) func() {
		w.fill(3000)
		return func() { w.watch(fixture.JoinsWithExists("t0.id", n)) }
	}}
	two, _ := job.cost(t, 2, false)
	if four, _ := job.cost(t, 4, false); four > 3*two {
		t.Errorf("two levels took %d, and four %d", two, four)
	}
}

// The rows that each IN finds are more than an eighth of the limit, which is what races may remember.
func TestNestedInsOfManyRowsDoNotMultiplyTheirTurns(t *testing.T) {
	f := fixture.NewWith(t, freshet.Options{MaxViewBytes: 2 << 20})
	f.Exec(fixture.CreateT + "CREATE INDEX t_a ON t (a);" + fixture.Counting + "INSERT INTO t SELECT x, x, '' FROM c LIMIT 20000")
	work := func(depth, chains int) int64 {
		in := strings.Repeat("a IN (SELECT id FROM t WHERE ", depth) + "id <= 3000 + #" + strings.Repeat(")", depth)
		query := "SELECT count(*) FROM t WHERE " + fixture.List(in, " OR ", chains)
		work := f.Spent(func() { f.WantExact(f.Latest(f.SubscribeAs(freshet.Incremental, query)), query) }).Work
		return work.RowsRead + work.Fetches
	}
	if two, four := work(2, 1), work(4, 1); four > 2*two {
		t.Errorf("two levels took %d, and four %d", two, four)
	}
	// The second chain has no room for its rows, so each of its levels fetches those below again, but runs no race again.
	if three, six := work(3, 2), work(6, 2); six > 5*three {
		t.Errorf("in two chains, three levels took %d, and six %d", three, six)
	}
}

func TestRowsWithASubqueryAreReadOnce(t *testing.T) {
	const rows = 500
	f := fixture.Empty(t)
	f.Exec(fixture.CreateT+"CREATE TABLE u (id INTEGER PRIMARY KEY);"+
		fixture.Counting+"INSERT INTO t SELECT x, x, '' FROM c LIMIT ?", rows)
	if work := f.Spent(func() {
		f.SubscribeAs(freshet.Incremental, "SELECT id, (SELECT count(*) FROM u WHERE u.id = t.a) FROM t")
	}).Work; work.RowsRead != rows {
		t.Errorf("it took %+v", work)
	}
}
