package pgfuzz

import (
	"flag"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/postgres/pgtest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first case; each next case has the next one")
	commits   = flag.Int("commits", 1200, "run cases until this many transactions have committed")
	steps     = flag.Int("steps", 200, "transactions in each case; fewer try more queries in the same time")
	queries   = flag.Int("queries", 40, "queries in each case")
	size      = flag.Int("size", 4, "the most joins and subqueries in a query")
	failures  = flag.Int("failures", 1, "stop after the case that brings the failures to this many")
	width     = flag.Int("width", 2000, "the most characters of a result to print")
	examples  = flag.Bool("examples", false, "print every reason for a refusal or an error, with the shortest query that has it")
	instead   = flag.String("instead", "", "watch these `queries`, with semicolons between, in place of the random ones; order is ignored")
	doubt     = flag.Bool("doubt", false, "test the generator: start no node, and fail if other plans give Postgres another answer")
)

func TestRandom(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // the live heap is tiny
	server := pgtest.Start(t, "jit=off", "autovacuum=off", "full_page_writes=off", "log_min_messages=fatal",
		"plan_cache_mode=force_generic_plan")
	admin := connect(t, server, "postgres")
	defer admin.close()
	if admin.conn.ParameterStatus("server_version") >= "18" { // with this on, it loses an heir's rows from "t JOIN ONLY t USING (id)"
		admin.exec("ALTER ROLE postgres SET enable_self_join_elimination = off")
	}
	if admin.conn.ParameterStatus("server_version") >= "16" { // with this on, an aggregate can miss its ORDER BY of a citext key as text
		admin.exec("ALTER ROLE postgres SET enable_presorted_aggregate = off")
	}
	for i, locale := range locales {
		admin.exec(fmt.Sprintf("CREATE DATABASE base%d TEMPLATE template0 LOCALE '%s'", i, locale))
		_, err := server.Query(fmt.Sprint("base", i), createTypes+createMarker)
		check(t, err)
	}
	counts, start := newTally(), time.Now()
	defer func() {
		counts.report(t)
		t.Logf("from seed %d:\n%s", *firstSeed, counts.summary(time.Since(start)))
	}()
	for seed := *firstSeed; counts.commits < *commits && len(counts.faults) < *failures; seed++ {
		if deadline, bounded := t.Deadline(); bounded && time.Until(deadline) < 20*time.Second {
			t.Error("the run is cut short, since a timeout would lose its report")
			return
		}
		admin.exec(fmt.Sprint("CREATE DATABASE fuzz TEMPLATE base", seed%uint64(len(locales))))
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) { runCase(t, server, seed, counts) }) {
			return
		}
		dropDatabase(t, admin)
	}
	if counts.invalid.total()*10 > counts.queries {
		t.Error("Postgres refuses too many of the queries")
	}
}

var locales = []string{"C", "C.utf8"}

// dropDatabase drops its slot with it, once the server has seen that the node is gone.
func dropDatabase(t *testing.T, admin primary) {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if err := admin.try("DROP DATABASE fuzz WITH (FORCE)"); err == nil || time.Now().After(deadline) {
			check(t, err)
			return
		}
	}
}

// run is one case in progress.
type run struct {
	*tally
	seed    uint64
	schema  string
	primary primary
	node    *node
	watches []*watch
	// step counts its commits, of which lastWrite is the last.
	step      int
	lastWrite string
	// copies counts the tables of the first copy. redone is set once any work that was done again has been reported.
	copies int64
	redone bool
}

func runCase(t *testing.T, server *pgtest.Server, seed uint64, counts *tally) {
	g := newGenerator(seed)
	r := &run{tally: counts, seed: seed, schema: g.schema(), primary: connect(t, server, "fuzz"), lastWrite: g.firstRows()}
	defer r.primary.close()
	r.primary.exec(r.schema)
	for _, name := range []string{"summary", `other."View"`} {
		view, create := g.view(name)
		if err := r.primary.try(create); err != nil {
			r.invalid.add(postgresMessage(err), create)
			continue
		}
		g.views, r.schema = append(g.views, view), r.schema+create
	}
	r.primary.exec(r.lastWrite)
	if !*doubt {
		r.node = startNode(t, server.URL("fuzz"))
		defer r.node.close()
		r.copies = r.node.copies()
		r.node.log.take()
	}
	for i, s := range statementsOf(g) {
		r.add(&watch{statement: s, name: fmt.Sprint("q", i), replayed: []any{}, noted: map[string]bool{}})
	}
	r.compare(^tableSet(0))
	for range *steps {
		sql, writes := g.transaction()
		if err := r.primary.try("BEGIN;\n" + sql + ";\nUPDATE marker SET n = n + 1; COMMIT"); err != nil {
			r.primary.exec("ROLLBACK")
			r.rollbacks.add(postgresMessage(err), sql)
			continue
		}
		r.commits++
		r.step, r.lastWrite = r.step+1, sql
		r.compare(writes)
	}
}

// statementsOf draws the random queries even if others are given, so that the writes stay the same.
func statementsOf(g *generator) (list []*statement) {
	for range *queries {
		list = append(list, g.statement())
	}
	if *instead != "" {
		list = nil
		for sql := range strings.SplitSeq(*instead, ";") {
			list = append(list, &statement{sql: sql, postgres: sql, reads: ^tableSet(0)})
		}
	}
	return list
}

// add starts to watch a query, unless either side refuses it.
func (r *run) add(w *watch) {
	ctx := r.primary.t.Context()
	if _, err := r.primary.conn.Prepare(ctx, w.name, oracleSQL(w.statement), nil); err != nil {
		r.invalid.add(postgresMessage(err), w.String())
		return
	}
	r.queries++
	if r.node != nil {
		plan, err := r.node.db.Explain(ctx, w.sql, w.args()...)
		if err != nil {
			r.refusals.add(nodeMessage(err), w.String())
			return
		}
		r.addPlan(plan, w)
	}
	r.watches = append(r.watches, w)
}

// compare checks every query, and asks Postgres again for those that read some tables.
func (r *run) compare(writes tableSet) {
	stale := slices.DeleteFunc(slices.Clone(r.watches), func(w *watch) bool { return r.step > 0 && w.reads&writes == 0 })
	for i, want := range r.primary.ask(stale, true) {
		stale[i].want = want
	}
	if r.node == nil {
		r.doubt(stale)
		return
	}
	check(r.primary.t, r.node.wait(r.step))
	r.watches = slices.DeleteFunc(r.watches, func(w *watch) bool {
		fault := w.compare(r.node, r.tally)
		if fault != "" {
			r.fail(w.String(), fault)
			w.subscription.Close()
		}
		return fault != ""
	})
	if copies, rebuilds := r.node.copies(), r.node.rebuilds(); !r.redone && (copies > r.copies || rebuilds > 0) {
		r.redone = true
		r.fail("", "a table was copied again, or a view was rebuilt:\n"+r.node.log.take())
	}
}

// doubt looks for a second right answer to each query.
func (r *run) doubt(watches []*watch) {
	r.primary.exec([]string{
		"SET enable_hashagg = off; SET enable_hashjoin = off; SET enable_seqscan = off",
		"SET enable_sort = off; SET enable_nestloop = off; SET enable_indexscan = off; SET enable_bitmapscan = off",
	}[r.step%2])
	defer r.primary.exec("RESET ALL")
	for i, second := range r.primary.ask(watches, false) {
		w := watches[i]
		r.comparisons++
		if w.want.err != nil || second.err != nil {
			r.failed++
			continue
		}
		got, err := w.rows(second.text)
		check(r.primary.t, err)
		want, err := w.rows(w.want.text)
		check(r.primary.t, err)
		r.nonEmpty += min(len(want), 1)
		if fault := difference(got, want); fault != "" {
			r.fail(w.String(), "two answers "+fault)
			r.watches = slices.DeleteFunc(r.watches, func(other *watch) bool { return other == w })
		}
	}
}

func (r *run) fail(query, fault string) {
	r.faults = append(r.faults, failure{
		query: query,
		text:  fmt.Sprintf("seed %d, under %s, after %d commits: %s", r.seed, locales[r.seed%uint64(len(locales))], r.step, fault),
		setup: fmt.Sprintf("schema:\n%slast write:\n%s", r.schema, r.lastWrite),
	})
}
