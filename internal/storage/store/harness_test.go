package store

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// harness is a store with one session of its own.
type harness struct {
	testing.TB
	*Store
	session *Session
	watched map[string]Watch
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "test.db") }

// newHarness runs setup, watches every ordinary table, and empties the queue.
func newHarness(t testing.TB, path string, opts Options, setup string) *harness {
	t.Helper()
	if opts.Synchronous == "" {
		opts.Synchronous = "OFF"
	}
	s := must(Open(t.Context(), path, opts))
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	h := &harness{TB: t, Store: s, session: must(s.NewSession(t.Context()))}
	h.run(setup)
	h.watchAll()
	return h
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// runOn runs the statements of sql as they are, with no transaction around them.
func runOn(ctx context.Context, s *Session, sql string) error {
	if err := s.Enter(ctx); err != nil {
		return err
	}
	defer s.Leave()
	script := s.Conn().Script(sql)
	defer script.Close()
	for {
		stmt, err := script.Next()
		if stmt == nil {
			return err
		}
		err = s.Run(stmt, nil)
		stmt.Release()
		if err != nil {
			return err
		}
	}
}

func (h *harness) try(sql string) error { return runOn(h.Context(), h.session, sql) }

func (h *harness) run(sql string) {
	h.Helper()
	if err := h.try(sql); err != nil {
		h.Fatalf("%s: %v", sql, err)
	}
}

func (h *harness) watchAll() {
	snap := must(h.Take(h.Context(), true))
	defer snap.Close()
	h.Free(snap.Bytes)
	conn := must(snap.Conn(h.Context()))
	tables := must(snap.Schema.Catalog(conn))
	h.watched = map[string]Watch{}
	const listTables = `SELECT name FROM pragma_table_list
		WHERE schema = 'main' AND type IN ('table', 'shadow') AND name NOT LIKE 'sqlite_%'`
	for _, row := range must(conn.Rows(listTables)) {
		table := must(tables.Find(row[0].Bytes()).Table(conn))
		h.watched[table.Name] = Watch{Table: table, Columns: table.Stored}
	}
	h.watch(h.watched)
}

func (h *harness) watch(watches map[string]Watch) {
	var tree btree.Tree[Watch]
	for name, w := range watches {
		tree.Set(name, w)
	}
	h.SetWatches(tree.Snapshot())
}

func (h *harness) snapshot(pin bool) *Snapshot {
	c := must(h.Take(h.Context(), pin))
	h.Cleanup(c.Close)
	return c
}

// take describes the next snapshot, one line for each table of each commit.
func (h *harness) take() string {
	c := must(h.Take(h.Context(), false))
	defer c.Close()
	h.Free(c.Bytes)
	var lines []string
	if c.Reset {
		lines = append(lines, "reset")
	}
	for _, commit := range c.Commits {
		for _, table := range commit.Tables {
			line := table.Name + ":"
			if table.Watch.Table == nil {
				line += " not kept"
			}
			for _, ch := range table.Changes {
				switch {
				case ch.Old == nil:
					line += " +" + format(ch.New)
				case ch.New == nil:
					line += " -" + format(ch.Old)
				default:
					line += " " + format(ch.Old) + ">" + format(ch.New)
				}
			}
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}

func (h *harness) expect(want string) {
	h.Helper()
	if got := h.take(); got != want {
		h.Errorf("took %q\n     want %q", got, want)
	}
}

func format(row value.Row) string {
	parts := make([]string, len(row))
	for i, v := range row {
		switch v.Kind() {
		case value.Null:
			parts[i] = "_"
		case value.Integer:
			parts[i] = fmt.Sprint(v.Int())
		case value.Real:
			parts[i] = fmt.Sprintf("%.2f", v.Real())
		case value.Text:
			parts[i] = "'" + v.Bytes() + "'"
		case value.Blob:
			parts[i] = fmt.Sprintf("x'%x'", v.Bytes())
		}
	}
	return "(" + strings.Join(parts, " ") + ")"
}

// replica is a copy of the watched tables, kept up from snapshots alone.
type replica map[string]map[string]string // by table, then identity

func readReplica(conn *sqlite.Conn, watches map[string]Watch) replica {
	r := replica{}
	for name, w := range watches {
		var columns []string
		for _, column := range w.Table.Columns {
			if column.Virtual {
				column.Name = "NULL"
			}
			columns = append(columns, column.Name)
		}
		r[name] = map[string]string{}
		for _, row := range must(conn.Rows("SELECT " + strings.Join(columns, ", ") + " FROM main." + name)) {
			r[name][w.Table.Identity.Key(row)] = format(row)
		}
	}
	return r
}

func (r replica) apply(c *Snapshot) error {
	if c.Reset {
		return fmt.Errorf("version %d is a reset", c.Version)
	}
	for _, commit := range c.Commits {
		for _, table := range commit.Tables {
			if table.Watch.Table == nil {
				return fmt.Errorf("the rows of %s were not kept", table.Name)
			}
			rows, identity := r[table.Name], table.Watch.Table.Identity
			for _, ch := range table.Changes {
				if ch.Old != nil {
					if held := rows[identity.Key(ch.Old)]; held != format(ch.Old) {
						return fmt.Errorf("%s: the old row is %s, but the replica holds %q", table.Name, format(ch.Old), held)
					}
					delete(rows, identity.Key(ch.Old))
				}
				if ch.New != nil {
					if held, ok := rows[identity.Key(ch.New)]; ok {
						return fmt.Errorf("%s: the new row %s lands on %s", table.Name, format(ch.New), held)
					}
					rows[identity.Key(ch.New)] = format(ch.New)
				}
			}
		}
	}
	return nil
}

func (r replica) clone() replica {
	out := replica{}
	for name, rows := range r {
		out[name] = maps.Clone(rows)
	}
	return out
}

func (r replica) compare(want replica) error {
	for name := range want {
		if !maps.Equal(r[name], want[name]) {
			return fmt.Errorf("%s: replayed %v, but the table holds %v",
				name, slices.Sorted(maps.Values(r[name])), slices.Sorted(maps.Values(want[name])))
		}
	}
	return nil
}

func count(t testing.TB, c *Snapshot) int64 {
	t.Helper()
	conn, err := c.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return must(conn.Eval("SELECT count(*) FROM t", nil)).Int()
}

// outsider is a connection that the store knows nothing of. It never waits for a lock.
func outsider(t testing.TB, path string) func(script string) {
	conn := must(sqlite.Open(path, sqlite.Config{}))
	t.Cleanup(func() { conn.Close() })
	run := func(script string) {
		t.Helper()
		if err := conn.Exec(script); err != nil {
			t.Errorf("%s: %v", script, err)
		}
	}
	run("PRAGMA synchronous = OFF")
	return run
}
