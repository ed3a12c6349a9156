package typefuzz

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/test/fuzz/casefile"
	"github.com/freshet/freshet/internal/test/fuzz/generate"
)

var scenarios = flag.Uint64("scenarios", 60, "how many of the scenarios of package fuzz to run")

func TestScenarios(t *testing.T) {
	const steps = 6
	r := &run{T: t}
	for seed := *firstSeed; seed < *firstSeed+*scenarios && r.faults < *failures; seed++ {
		scenario, err := generate.New(seed, steps)
		check(t, err)
		r.play(seed, scenario.Case())
	}
	t.Log(r.Tally)
	if r.Rows == 0 {
		t.Error("no row was checked")
	}
}

func (r *run) play(seed uint64, c casefile.Case) {
	db := r.open(seed, r.truthful(seed, c))
	defer db.close()
	group := db.engine.NewGroup()
	defer group.Close()
	names := map[string]*name{}
	var watches []watch
	for _, w := range c.Watches {
		preferences := []sqlite.Args{w.Args}
		if names[w.SQL] == nil {
			names[w.SQL], preferences = db.generate(w.SQL), append(preferences, sqlite.Args{})
		}
		for _, preferred := range preferences {
			if n := names[w.SQL]; n != nil {
				args := db.arguments(n, preferred)
				watches = append(watches, watch{n, args, group.Add(engine.Query{SQL: w.SQL, Refresh: time.Hour}, args)})
			}
		}
	}
	db.look(group, watches)
	for i, step := range c.Steps {
		_ = db.exec(step.SQL) // some are meant to fail
		if i%2 == 1 {
			db.look(group, watches)
		}
	}
	for range 2 {
		db.writeEdges()
		db.look(group, watches)
	}
}

// storedColumn is a column of an ordinary table.
type storedColumn struct {
	table, name, declared string
}

func (db *database) columns() (all []storedColumn) {
	for _, row := range db.rows(`SELECT t.name, c.name, c.type FROM pragma_table_list t, pragma_table_xinfo(t.name) c
		WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY 1, c.cid`) {
		all = append(all, storedColumn{row[0].AsText(), row[1].AsText(), row[2].AsText()})
	}
	return all
}

// accepted has the storage classes that each declared type stands for.
var accepted = map[string]string{
	"INTEGER": "'integer'", "INT": "'integer'", "REAL": "'real'", "TEXT": "'text'", "BLOB": "'blob'", "NUMERIC": "'integer', 'real'",
}

// truthful returns a case's setup without the types of those columns that it would give a value of another type.
func (r *run) truthful(seed uint64, c casefile.Case) string {
	db, setup := r.open(seed, c.Setup), c.Setup
	defer db.close()
	columns := db.columns()
	for _, step := range slices.Concat([]casefile.Step{{}}, c.Steps) {
		_ = db.exec(step.SQL) // some are meant to fail
		columns = slices.DeleteFunc(columns, func(c storedColumn) bool {
			strays := fmt.Sprintf("SELECT 1 FROM %s WHERE typeof(%s) NOT IN ('null', %s)", c.table, c.name, accepted[c.declared])
			if accepted[c.declared] == "" || db.rows(strays) == nil {
				return false
			}
			declaration := regexp.MustCompile(`(CREATE TABLE ` + c.table + ` ?\((?:[^;]*?, )?` + c.name + `) ` + c.declared + `\b`)
			setup = declaration.ReplaceAllString(setup, "$1")
			return true
		})
	}
	return setup
}

// edges has values of each storage class, in SQL.
var edges = map[string][]string{
	"'integer'": {
		"0", "1", "2", "-1", "9007199254740991", "9007199254740992", "-9007199254740993", "9223372036854775807", "(-9223372036854775808)",
	},
	"'real'": {"0.0", "1.0", "0.5", "-2.5", "1e17", "1.7e308", "5e-324", "9e999", "-9e999", "0.1 + 0.2"},
	"'text'": {"''", "'a'", "'1'", "'1e999'", "'null'", "'[1,true]'", `'{"a":[0.5,null]}'`, "'9223372036854775807'", "'2024-02-29'"},
	"'blob'": {"x''", "x'61'", "x'01'", "jsonb('[1]')"},
}

// writeEdges gives some rows extreme values of their columns' types, and values of any type in columns that have none.
func (db *database) writeEdges() {
	for _, c := range db.columns() {
		classes := strings.Split(accepted[c.declared], ", ")
		if c.declared == "" {
			classes = []string{"'integer'", "'real'", "'text'", "'blob'"}
		}
		if values := edges[pick(db, classes...)]; values != nil && db.IntN(2) == 0 {
			// A generated column or a constraint may refuse it.
			_ = db.exec(fmt.Sprintf("UPDATE OR IGNORE %s SET %s = %s WHERE %[2]s IS (SELECT %[2]s FROM %[1]s LIMIT 1 OFFSET %[4]d)",
				c.table, c.name, pick(db, values...), db.IntN(5)))
		}
	}
}

func pick[T any](db *database, choices ...T) T { return choices[db.IntN(len(choices))] }
