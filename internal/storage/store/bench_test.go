package store

import (
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

const (
	benchSchema = "CREATE TABLE t(id INTEGER PRIMARY KEY, title TEXT, n INT)"
	benchInsert = "INSERT INTO t(title, n) VALUES (?, ?)"
)

var benchArgs = value.Row{value.NewText("a title of some length"), value.NewInt(7)}

// BenchmarkCommit takes one insert from its cached statement to a snapshot. SQLite alone is the floor.
func BenchmarkCommit(b *testing.B) {
	insert := func(conn *sqlite.Conn, run func(*sqlite.Stmt) error) {
		stmt := must(conn.Acquire(benchInsert))
		defer stmt.Release()
		must(0, stmt.BindAll(benchArgs))
		must(0, run(stmt))
	}
	b.Run("sqlite", func(b *testing.B) {
		conn := must(sqlite.Open(tempPath(b), sqlite.Config{}))
		defer conn.Close()
		must(0, conn.Exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"+benchSchema))
		for b.Loop() {
			insert(conn, (*sqlite.Stmt).Run)
		}
	})
	for _, name := range []string{"file", "memory", "exec", "pinned"} {
		b.Run(name, func(b *testing.B) {
			path := tempPath(b)
			if name == "memory" {
				path = Memory
			}
			h, ctx := newHarness(b, path, Options{}, benchSchema), b.Context()
			b.ReportAllocs()
			for b.Loop() {
				if name == "exec" {
					_, _, err := h.Exec(ctx, benchInsert, sqlite.Args{Positional: benchArgs})
					must(0, err)
				} else {
					must(0, h.session.Enter(ctx))
					insert(h.session.Conn(), func(stmt *sqlite.Stmt) error { return h.session.Run(stmt, nil) })
					h.session.Leave()
				}
				c := must(h.Take(ctx, name == "pinned"))
				h.Free(c.Bytes)
				c.Close()
			}
		})
	}
}

// BenchmarkPending compares the wal-index's counter with PRAGMA data_version, which a read-only store uses.
func BenchmarkPending(b *testing.B) {
	path := tempPath(b)
	writable := newHarness(b, path, Options{}, benchSchema)
	readOnly := newHarness(b, path, Options{ReadOnly: true}, "")
	b.Run("counter", func(b *testing.B) {
		for b.Loop() {
			writable.Pending()
		}
	})
	b.Run("data_version", func(b *testing.B) {
		for b.Loop() {
			readOnly.Pending()
		}
	})
}
