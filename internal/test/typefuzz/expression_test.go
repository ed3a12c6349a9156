package typefuzz

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

var expressions = flag.Int("expressions", 2000, "how many statements of random expressions to try")

// typedColumns have each kind of declaration, and values at its edges.
var typedColumns = []struct {
	name, declaration string
	values            []string
}{
	{"i", "INTEGER", edges["'integer'"]},
	{"r", "REAL", edges["'real'"]},
	{"t", "TEXT", edges["'text'"]},
	{"b", "BLOB", edges["'blob'"]},
	{"n", "NUMERIC", []string{"1", "0.5", "9e999", "9223372036854775807"}},
	{"u", "", []string{"1", "0", "1.0", "9e999", "'a'", "''", "'[1]'", "x''", "x'01'", "9223372036854775807"}},
	{"s", "SMALLINT", []string{"0", "1", "2", "-32768", "32767"}},
	{"f", "BOOLEAN", []string{"0", "1"}},
	{"d", "DATETIME", []string{"'2024-02-29 12:00:00'", "1700000000", "2460000.5"}},
	{"e", "TEXT CHECK (e IN ('a', 'true', '[]'))", []string{"'a'", "'true'", "'[]'"}},
	{"k", "INTEGER CHECK (k IN (0, 1, 5))", []string{"0", "1", "5"}},
	{"p", "REAL CHECK (p BETWEEN 0 AND 100)", []string{"0", "0.5", "100"}},
	{"j", "TEXT", []string{"'[]'", "'[1,\"a\",[2],null]'", `'{"a":{"b":true},"b":1.5}'`, "'null'", "'7'", `'"a"'`}},
}

// typedSetup makes the table a, in which every column is NOT NULL, and b, in which none is.
func (db *database) typedSetup() (setup string) {
	for _, table := range []string{"a", "b"} {
		definition := "id INTEGER PRIMARY KEY"
		for _, c := range typedColumns {
			definition += ", " + c.name + " " + c.declaration + map[string]string{"a": " NOT NULL"}[table]
		}
		setup += fmt.Sprintf("CREATE TABLE %s (%s, g AS (json_array(f, s)), h TEXT AS (json_object('a', k)));\n", table, definition)
		for id := range db.IntN(7) {
			row := fmt.Sprint(id)
			for _, c := range typedColumns {
				if table == "b" && db.IntN(3) == 0 {
					row += ", NULL"
				} else {
					row += ", " + pick(db, c.values...)
				}
			}
			setup += fmt.Sprintf("INSERT INTO %s VALUES (%s);\n", table, row)
		}
	}
	return setup + `CREATE INDEX a_s ON a (s); CREATE INDEX b_k ON b (k, f);
		CREATE VIEW v AS SELECT b.id, a.i, b.r, a.t, a.b, a.n, b.u, a.s, a.f > b.f AS f, b.d, a.e, a.k, a.p, json(a.j) AS j, a.g, b.h
		FROM b LEFT JOIN a ON a.id = b.k;
		CREATE VIRTUAL TABLE search USING fts5 (t, e, content = a, content_rowid = id); INSERT INTO search (search) VALUES ('rebuild')`
}

func TestExpressions(t *testing.T) {
	const perDatabase = 100
	r := &run{T: t}
	for seed := *firstSeed; int(seed-*firstSeed)*perDatabase < *expressions && r.faults < *failures; seed++ {
		db := r.open(seed, "")
		check(t, db.exec(db.typedSetup()))
		g := newGrammar(db)
		for range perDatabase {
			if n := db.generate(g.statement()); n != nil && n.writes {
				db.mutate(n)
			} else if n != nil {
				db.query(n)
			}
		}
		db.close()
	}
	t.Log(r.Tally)
	if r.Names < *expressions/2 && r.faults == 0 {
		t.Error("SQLite refuses too many of the statements")
	}
}

func (db *database) query(n *name) {
	group := db.engine.NewGroup()
	defer group.Close()
	var watches []watch
	for range 1 + 2*min(strings.Count(n.sql, ":"), 1) {
		args := db.arguments(n, sqlite.Args{})
		watches = append(watches, watch{n, args, group.Add(engine.Query{SQL: n.sql, Refresh: time.Hour}, args)})
	}
	db.look(group, watches)
}

// mutate checks what a mutation returns, and leaves the data as it was.
func (db *database) mutate(n *name) {
	args := db.arguments(n, sqlite.Args{})
	done, err := db.engine.Store().Execute(db.Context(), store.Script{SQL: "SAVEPOINT s; " + n.sql + "; ROLLBACK TO s", Args: args})
	if err != nil {
		return
	}
	var columns []wire.Column
	for _, name := range wire.UniqueNames(done.Columns) {
		columns = append(columns, wire.Column{Name: name})
	}
	for _, row := range done.Rows {
		db.checkRows(n, args, columns, append(wire.AppendRow([]byte("["), columns, row), ']'))
	}
}
