package sqlite

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/data/value"
)

// probe has SQLite do something, and reports whether internals.go then reads what it should.
type probe struct {
	what string
	run  func(c prober) bool
}

// checkInternals runs probes on a database in memory. A program's module may select any later modernc.org/sqlite.
func checkInternals(probes []probe) (err error) {
	what := "connections"
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("this program's modernc.org/sqlite, with SQLite %s, keeps %s in a way that this Freshet cannot read (%v): "+
				"upgrade Freshet, or select the modernc.org/sqlite and modernc.org/libc that its go.mod names",
				lib.SQLITE_VERSION, what, cause)
		}
	}()
	memory := NewMemory()
	c := prober{sure(newConn("", Config{Memory: memory}))}
	c.run(`PRAGMA page_size = 1024; PRAGMA journal_mode = WAL;
		CREATE TABLE t (a); CREATE TABLE u (a); CREATE TABLE keyed (a PRIMARY KEY) WITHOUT ROWID`)
	for _, p := range probes {
		if what = p.what; !p.run(c) {
			panic("a wrong value")
		}
	}
	// After a misread it is not safe to close them.
	defer memory.Close()
	return c.Close()
}

// prober is a connection that panics on an error.
type prober struct{ *Conn }

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (c prober) run(script string)       { sure(0, c.Exec(script)) }
func (c prober) number(sql string) int64 { return sure(c.Eval(sql, nil)).AsInt() }

var probes = []probe{
	{"a connection's options", func(c prober) bool {
		restore := c.withFlags(lib.SQLITE_ForeignKeys, false)
		off := !c.option(lib.SQLITE_DBCONFIG_ENABLE_FKEY)
		restore()
		defer c.withFlags(quotedStrings, true)()
		return off && c.option(lib.SQLITE_DBCONFIG_ENABLE_FKEY) &&
			c.option(lib.SQLITE_DBCONFIG_DQS_DML) && c.option(lib.SQLITE_DBCONFIG_DQS_DDL)
	}},
	{"a connection's counters", func(c prober) bool {
		c.run("PRAGMA busy_timeout = 7")
		c.setChanges(9)
		return c.busyTimeout == 7*time.Millisecond && c.number("PRAGMA busy_timeout") == 7 && c.Changes() == 9
	}},
	{"the time", func(c prober) bool {
		_, err := c.Eval("SELECT unixepoch()", nil)
		c.SetNow(time.Unix(1000, 0))
		defer c.SetNow(time.Time{})
		return errors.Is(err, ErrClock) && c.number("SELECT unixepoch()") == 1000
	}},
	{"compiled statements", func(c prober) bool {
		write, read := sure(c.Acquire("DELETE FROM t")), sure(c.Acquire("SELECT * FROM t"))
		defer write.Release()
		defer read.Release()
		return write.WritesMain() && !read.WritesMain()
	}},
	{"changed rows", func(c prober) bool {
		seen := &probeHooks{}
		sure(0, c.SetHooks(seen))
		c.run("INSERT INTO t VALUES (1); INSERT INTO keyed VALUES (2)")
		plain := slices.Equal(seen.rows, []string{"1 true false", "2 false false"})
		c.run("ALTER TABLE t ADD b DEFAULT 5; ALTER TABLE u ADD b DEFAULT 5")
		seen.rows = nil
		c.run("INSERT INTO u SELECT * FROM t")
		added := slices.Equal(seen.rows, []string{"? true false"}) || slices.Equal(seen.rows, []string{"5 true false"})
		c.run("CREATE VIRTUAL TABLE r USING rtree(id, low, high); INSERT INTO r VALUES (1, 2, 3)")
		return plain && added && seen.shadow
	}},
	{"pages and the WAL", func(c prober) bool {
		c.run("BEGIN; SELECT * FROM t")
		defer c.run("COMMIT")
		position, shared := c.WALPosition()
		last, _ := c.LastCommit()
		salt, _ := c.Checkpoints()
		var header [32]byte
		sure(0, c.ReadWAL(header[:], 0))
		return shared && position.PageSize == 1024 && position.Usable == 1024 && int64(position.Pages) == c.number("PRAGMA page_count") &&
			int64(c.SchemaVersion()) == c.number("PRAGMA schema_version") &&
			position.Frames > 0 && position.Frames == c.WALLength().Frames &&
			last == LastCommit{position.Commits, position.Checksum} && salt == position.Salt && salt == [8]byte(header[16:24]) &&
			position.BigEndian == (header[3]&1 != 0)
	}},
	{"the planner's terms", func(c prober) bool {
		table := &probeTable{}
		sure(0, c.addTable("probe", table))
		for _, test := range []string{"= 1", "IN (1, 2)", "IN (SELECT a FROM t)", "IN (SELECT a COLLATE NOCASE FROM t)"} {
			c.run("SELECT * FROM probe WHERE c " + test)
		}
		return slices.Equal(slices.Compact(table.terms), [][2]bool{{false, false}, {true, false}, {true, true}})
	}},
	{"functions and collations", func(c prober) bool {
		wanted := func(name string) bool { return name == "regexp" || name == "RTRIM" }
		functions, collations := nativeFunctions(c.db, wanted), nativeCollations(c.db, wanted)
		if len(functions) != 1 || len(collations) != 1 || functions[0].Args != 2 || !functions[0].Deterministic || functions[0].Aggregate {
			return false
		}
		functions[0].Name, collations[0].name = "borrowed", "borrowed"
		sure(0, c.install(&Library{functions: functions, comparisons: collations}))
		return c.number("SELECT borrowed('b+', 'abc') AND 'a' = 'a ' COLLATE borrowed") == 1
	}},
}

// probeHooks notes the last column of each new row, whether that has a rowid, and whether it is in a shadow table.
type probeHooks struct {
	rows   []string
	shadow bool
}

func (h *probeHooks) Row(e *RowEvent) {
	columns, hasRowid := e.Shape()
	text := "?"
	if v, known := e.New(columns-1, value.Value{}); known {
		text = v.String()
	}
	h.rows, h.shadow = append(h.rows, fmt.Sprint(text, " ", hasRowid, e.Shadow())), h.shadow || e.Shadow()
}

func (*probeHooks) Commit()        {}
func (*probeHooks) Rollback()      {}
func (*probeHooks) Logged(int)     {}
func (*probeHooks) Savepoint(int)  {}
func (*probeHooks) RollbackTo(int) {}

// probeTable has no rows, and notes what describeIn says of the first constraint.
type probeTable struct{ terms [][2]bool }

func (*probeTable) declaration() string                      { return "CREATE TABLE x(c)" }
func (*probeTable) read(int, []uintptr) ([]value.Row, error) { return nil, nil }

func (t *probeTable) choose(info uintptr) {
	isIn, collated := describeIn(info, *at[lib.Tsqlite3_index_constraint](at[lib.Tsqlite3_index_info](info).FaConstraint))
	t.terms = append(t.terms, [2]bool{isIn, collated})
}
