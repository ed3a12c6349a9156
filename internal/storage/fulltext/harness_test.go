package fulltext_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/terms"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/fulltext"
	"github.com/freshet/freshet/internal/storage/store"
)

// harness is a store in which the virtual table f is watched.
type harness struct {
	testing.TB
	store   *store.Store
	session *store.Session
	table   *schema.Table
	serial  int64
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newHarness(t testing.TB, opts store.Options, setup string) *harness {
	return newHarnessAt(t, store.Memory, opts, setup)
}

func newHarnessAt(t testing.TB, path string, opts store.Options, setup string) *harness {
	t.Helper()
	h := &harness{TB: t, store: must(store.Open(t.Context(), path, opts))}
	t.Cleanup(func() { h.store.Close() })
	h.session = must(h.store.NewSession(t.Context()))
	h.run(setup)
	snapshot := must(h.store.Take(t.Context(), true))
	defer snapshot.Close()
	conn := must(snapshot.Conn(t.Context()))
	h.table = must(must(snapshot.Schema.Catalog(conn)).Find("f").Table(conn))
	var watches btree.Tree[store.Watch]
	watches.Set("f", store.Watch{Table: h.table, Columns: h.table.Stored})
	h.store.SetWatches(watches.Snapshot())
	return h
}

// try runs statements as they are, with no transaction around them.
func (h *harness) try(sql string) error {
	must(0, h.session.Enter(h.Context()))
	defer h.session.Leave()
	script := h.session.Conn().Script(sql)
	defer script.Close()
	for {
		stmt, err := script.Next()
		if stmt == nil {
			return err
		}
		err = h.session.Run(stmt, nil)
		stmt.Release()
		if err != nil {
			return err
		}
	}
}

func (h *harness) run(sql string) {
	h.Helper()
	if err := h.try(sql); err != nil {
		h.Fatalf("%s: %v", sql, err)
	}
}

func (h *harness) rows(sql string, args ...value.Value) []value.Row {
	return must(h.session.Conn().Rows(sql, args...))
}

// taken is what the queue had for f.
type taken struct {
	documents []fulltext.Document
	unknown   bool // there was a row with no rowid
	byName    bool
}

func (h *harness) take() (got taken) {
	h.Helper()
	snapshot := must(h.store.Take(h.Context(), false))
	defer snapshot.Close()
	h.store.Free(snapshot.Bytes)
	if queued := h.store.Queued(); queued != 0 {
		h.Fatalf("%d bytes are still charged", queued)
	}
	for _, commit := range snapshot.Commits {
		for _, table := range commit.Tables {
			got.byName = got.byName || table.Name == "f" && table.Watch.Table == nil
			for _, c := range table.Changes {
				if c.Old != nil || c.New[schema.SerialColumn].Int() <= h.serial {
					h.Fatalf("after serial %d came %v", h.serial, c)
				}
				h.serial = c.New[schema.SerialColumn].Int()
				if c.New[schema.DocumentColumn].IsNull() {
					got.unknown = true
					continue
				}
				got.documents = append(got.documents, fulltext.Document{
					Rowid: c.New[schema.DocumentColumn].Int(),
					Flags: c.New[schema.FlagsColumn].Int(),
					Terms: terms.Set(c.New[schema.TermsColumn].Bytes()),
				})
			}
		}
	}
	return got
}

func (t taken) String() string {
	var parts []string
	for _, d := range t.documents {
		flags := [...]string{schema.Fresh: " fresh", schema.Removed: " removed", schema.Fresh | schema.Removed: " fresh removed"}
		parts = append(parts, fmt.Sprintf("%d%s %v", d.Rowid, flags[d.Flags], slices.Collect(d.Terms.All())))
	}
	if t.unknown {
		parts = append(parts, "unknown")
	}
	if t.byName {
		parts = append(parts, "by name")
	}
	return strings.Join(parts, "; ")
}
