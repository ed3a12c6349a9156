package freshet_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/freshet/freshet"
)

// storage is where a team's tables are kept.
type storage string

const (
	inFile   storage = "file"
	inMemory storage = "memory"
	asFed    storage = "fed"
)

func inEachStorage(t *testing.T, test func(*testing.T, storage)) {
	for _, s := range []storage{inFile, inMemory, asFed} {
		t.Run(string(s), func(t *testing.T) { test(t, s) })
	}
}

// teamTables gives each table's columns, and how many of the first are its key. No query reads note.
var teamTables = map[string]struct {
	columns, create string
	key             int
}{
	"person": {"id, name", "CREATE TABLE person (id INTEGER PRIMARY KEY, name TEXT)", 1},
	"task": {"id, project, owner, assignee, title, note",
		"CREATE TABLE task (id INTEGER PRIMARY KEY, project INTEGER, owner INTEGER, assignee INTEGER, title TEXT, note TEXT)", 1},
	"remark": {"id, task, body", "CREATE TABLE remark (id INTEGER PRIMARY KEY, task INTEGER, body TEXT)", 1},
	"member": {"user, project", "CREATE TABLE member (user INTEGER, project INTEGER, PRIMARY KEY (user, project))", 2},
}

const teamIndexes = `
	CREATE INDEX task_project ON task (project);
	CREATE INDEX task_owner ON task (owner);
	CREATE INDEX task_assignee ON task (assignee);
	CREATE INDEX remark_task ON remark (task);
	CREATE INDEX member_project ON member (project);`

const (
	ownTasks     = `SELECT id, title FROM task WHERE owner = ? ORDER BY id`
	visibleTasks = `SELECT id, title FROM task WHERE project IN (SELECT project FROM member WHERE user = ?) ORDER BY id`
	// leaders has a shared part: the owners with the most tasks.
	leaders = `SELECT owner, n FROM (SELECT owner, count(*) AS n FROM task GROUP BY owner ORDER BY n DESC, owner LIMIT 100)
		WHERE owner <> ? ORDER BY n DESC, owner LIMIT 3`
	rerunTasks = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2)
		SELECT id, title FROM task WHERE owner = ? AND 1 IN (SELECT i FROM n) ORDER BY id`
)

// rowWrite is a change to one row, which can be made in any storage.
type rowWrite struct {
	verb, table string
	values      []any
}

func addRow(table string, row ...any) rowWrite    { return rowWrite{"add", table, row} }
func editRow(table string, row ...any) rowWrite   { return rowWrite{"edit", table, row} }
func removeRow(table string, key ...any) rowWrite { return rowWrite{"remove", table, key} }

// taskRow is a task in the project of its owner, and assigned to them.
func taskRow(id, owner int, title string) []any { return []any{id, owner, owner, owner, title, ""} }

func (w rowWrite) sql() string {
	table := teamTables[w.table]
	marks := make([]string, len(w.values))
	for i := range marks {
		marks[i] = fmt.Sprint("?", i+1)
	}
	all := strings.Join(marks, ", ")
	where := fmt.Sprintf("(%s) = (%s)", strings.Join(strings.Split(table.columns, ", ")[:table.key], ", "), strings.Join(marks[:table.key], ", "))
	switch w.verb {
	case "add":
		return fmt.Sprintf("INSERT INTO %s VALUES (%s)", w.table, all)
	case "edit":
		return fmt.Sprintf("UPDATE %s SET (%s) = (%s) WHERE %s", w.table, table.columns, all, where)
	}
	return fmt.Sprintf("DELETE FROM %s WHERE %s", w.table, where)
}

func (w rowWrite) change(table *freshet.Table) freshet.Change {
	switch w.verb {
	case "add":
		return table.Add(w.values...)
	case "edit":
		return table.Edit(w.values...)
	}
	return table.Remove(w.values...)
}

// team is a database in which person u is the one member of project u, and owns its tasks 10u+1 to 10u+4.
// Task 10u+1 has the remark 10u+1.
type team struct {
	*fixture
	fed map[string]*freshet.Table
}

func newTeam(t *testing.T, s storage, people int, opts freshet.Options) *team {
	t.Helper()
	path := ":memory:"
	if s == inFile {
		path = filepath.Join(t.TempDir(), "team.db")
	}
	opts.Synchronous = freshet.SyncOff
	m := &team{fixture: openFixture(t, path, opts), fed: map[string]*freshet.Table{}}
	for name, table := range teamTables {
		if s == asFed {
			m.fed[name] = m.feed(table.create)
		} else {
			m.exec(table.create)
		}
	}
	if s != asFed {
		m.exec(teamIndexes)
	}
	var rows []rowWrite
	for u := 1; u <= people; u++ {
		rows = append(rows, addRow("person", u, "someone"), addRow("member", u, u), addRow("remark", 10*u+1, 10*u+1, "first"))
		for i := 1; i <= 4; i++ {
			rows = append(rows, addRow("task", taskRow(10*u+i, u, "old")...))
		}
	}
	if people > 0 {
		m.commit(rows...)
	}
	return m
}

// in returns the team for use by a subtest.
func (m *team) in(t *testing.T) *team {
	f := *m.fixture
	f.t = t
	return &team{&f, m.fed}
}

// commit makes writes that are all to fed tables, or all to stored ones.
func (m *team) commit(writes ...rowWrite) {
	m.t.Helper()
	must(m.t, m.tryCommit(writes...))
}

func (m *team) tryCommit(writes ...rowWrite) error {
	if m.fed[writes[0].table] == nil {
		return commitBySQL(m.SQL(), writes)
	}
	changes := make([]freshet.Change, len(writes))
	for i, w := range writes {
		changes[i] = w.change(m.fed[w.table])
	}
	return m.Apply(m.ctx, changes...)
}

func commitBySQL(db *sql.DB, writes []rowWrite) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	texts := map[[2]string]string{}
	for _, w := range writes {
		kind := [2]string{w.verb, w.table}
		if texts[kind] == "" {
			texts[kind] = w.sql()
		}
		if _, err := tx.Exec(texts[kind], w.values...); err != nil {
			_ = tx.Rollback() // the first error says more
			return err
		}
	}
	return tx.Commit()
}

// join subscribes, in a group or on its own, with no check of the mode.
func (f *fixture) join(to interface {
	Subscribe(context.Context, string, ...any) (*freshet.Subscription, error)
}, query string, args ...any) *freshet.Subscription {
	f.t.Helper()
	sub, err := to.Subscribe(f.ctx, query, args...)
	must(f.t, err)
	return sub
}

func (f *fixture) group() *freshet.Group {
	g := f.NewGroup()
	f.t.Cleanup(g.Close)
	return g
}

func (f *fixture) poll(g *freshet.Group) []freshet.Update {
	f.t.Helper()
	updates, err := g.Poll(f.ctx)
	must(f.t, err)
	return updates
}

func (f *fixture) read(query string, args ...any) freshet.Result {
	f.t.Helper()
	result, err := f.Read(f.ctx, query, args...)
	must(f.t, err)
	return result
}

// settle has the views take every commit so far.
func (f *fixture) settle() {
	f.t.Helper()
	f.wantMode(freshet.Incremental, "SELECT 1")
}

// spent returns the counts that action adds to, the steps for its commits included.
func (f *fixture) spent(action func()) freshet.Stats {
	f.t.Helper()
	f.settle()
	a := f.Stats()
	action()
	f.settle()
	b := f.Stats()
	for reason, n := range a.Rebuilds {
		b.Rebuilds[reason] -= n
	}
	maps.DeleteFunc(b.Rebuilds, func(_ freshet.Reason, n int64) bool { return n == 0 })
	return freshet.Stats{
		Work: freshet.Work{
			Offers: b.Work.Offers - a.Work.Offers, Fetches: b.Work.Fetches - a.Work.Fetches, RowsRead: b.Work.RowsRead - a.Work.RowsRead,
			VMSteps: b.Work.VMSteps - a.Work.VMSteps, Changes: b.Work.Changes - a.Work.Changes,
		},
		Steps: b.Steps - a.Steps, SharedSteps: b.SharedSteps - a.SharedSteps, Prepared: b.Prepared - a.Prepared,
		Builds: b.Builds - a.Builds, Rebuilds: b.Rebuilds, Patches: b.Patches - a.Patches,
	}
}

// withNoBuild is spent for an action that may compute nothing afresh.
func (f *fixture) withNoBuild(action func()) freshet.Stats {
	f.t.Helper()
	s := f.spent(action)
	if s.Builds != 0 {
		f.t.Errorf("%d results were computed afresh, for %v", s.Builds, s.Rebuilds)
	}
	return s
}

type rebuilds = map[freshet.Reason]int64

// answer returns SQLite's rows in the form that shown gives.
func answer(db *sql.DB, query string, args ...any) (string, error) {
	rows, err := db.Query(query, args...)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	columns, _ := rows.Columns()
	row, places := make([]any, len(columns)), make([]any, len(columns))
	for i := range row {
		places[i] = &row[i]
	}
	var text []byte
	for rows.Next() {
		if err := rows.Scan(places...); err != nil {
			return "", err
		}
		text = appendShown(text, row)
	}
	return string(text), rows.Err()
}

func shown(r freshet.Result) string {
	var text []byte
	for _, row := range r.All() {
		text = appendShown(text, row)
	}
	return string(text)
}

func appendShown(text []byte, row []any) []byte {
	for _, cell := range row {
		switch cell.(type) {
		case nil, int64, float64:
			text = fmt.Appendf(text, "%v ", cell)
		default:
			text = fmt.Appendf(text, "'%s' ", cell)
		}
	}
	return append(text, '/', ' ')
}

// wantExact compares a result with SQLite's answer now.
func (f *fixture) wantExact(r freshet.Result, query string, args ...any) {
	f.t.Helper()
	want, err := answer(f.SQL(), query, args...)
	if must(f.t, err); shown(r) != want {
		f.t.Fatalf("%.600s with %v:\n got %.600s\nwant %.600s", query, args, shown(r), want)
	}
}

// checkPatch reports whether the JSON of a patch takes a client from one result to another.
func checkPatch(from, to freshet.Result, text []byte) error {
	before, _ := from.MarshalJSON()
	after, _ := to.MarshalJSON()
	patch, err := jsonpatch.DecodePatch(text)
	if err != nil {
		return err
	}
	if got, err := patch.Apply(before); err != nil || !sameJSON(got, after) {
		return fmt.Errorf("the patch %.600s\ntakes %.600s\nto    %.600s\nnot   %.600s: %w", text, before, got, after, err)
	}
	return nil
}

// sameJSON stands in for jsonpatch.Equal, which panics on a null in an array.
func sameJSON(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// scaled returns the size of a test, which is smaller with -short.
func scaled(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

func joinsWithExists(columns string, n int) string {
	return "SELECT " + columns + " FROM t t0 " + list("JOIN t t# ON t#.id = t@.a AND EXISTS (SELECT 1 FROM t z WHERE z.id = t@.id AND z.a = t#.a)", " ", n)
}

const levelsTable = "CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, s TEXT);"

// wantMaintained checks a query after each statement, none of which may have it computed afresh.
func (f *fixture) wantMaintained(mode freshet.Mode, query string, statements ...string) {
	f.t.Helper()
	sub := f.subscribe(mode, query)
	f.withNoBuild(func() {
		for _, statement := range statements {
			f.exec(statement)
			f.wantExact(f.latest(sub), query)
		}
	})
}

// levels nests n times a SELECT of the columns id and a, which reads them from v@.
func levels(level string, n int) string {
	return "WITH v0 AS (SELECT id, a FROM t), " + list("v# AS ("+level+")", ", ", n) + fmt.Sprint(" SELECT * FROM v", n)
}

// wantSameRows is wantExact for a query that leaves the order of its rows open.
func (f *fixture) wantSameRows(r freshet.Result, query string, args ...any) {
	f.t.Helper()
	text, err := answer(f.SQL(), query, args...)
	must(f.t, err)
	got, want := strings.Split(shown(r), "/ "), strings.Split(text, "/ ")
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		f.t.Fatalf("%.600s with %v, in any order:\n got %.600s\nwant %.600s", query, args, shown(r), text)
	}
}

func (f *fixture) planText(query string) string {
	f.t.Helper()
	plan, err := f.Explain(f.ctx, query)
	must(f.t, err)
	return plan.String()
}
