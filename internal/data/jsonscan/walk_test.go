package jsonscan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/jsonscan"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

var columnNames = strings.Fields("key value type atom id parent fullkey path")

// rowsOfSQLite returns every column, with its subtype.
func rowsOfSQLite(conn *sqlite.Conn, function string, doc, path value.Value) ([]value.Row, error) {
	list := strings.Join(columnNames, ", ") + ", subtype(" + strings.Join(columnNames, "), subtype(") + ")"
	rows, err := conn.Rows("SELECT "+list+" FROM "+function+"(?1, ?2)", doc, path)
	for _, row := range rows {
		for i, subtype := range row[len(columnNames):] {
			if subtype.True() {
				row[i] = value.NewJSON(row[i].Bytes())
			}
		}
	}
	return rows, err
}

func TestWalkMatchesSQLite(t *testing.T) {
	eachSeed(t, func(g *generator) error {
		doc, path, function := g.document(), g.path(), g.pick("json_each", "json_tree")
		var columns []jsonscan.Column
		for _, i := range g.Perm(len(columnNames))[:g.IntN(len(columnNames)+1)] {
			columns = append(columns, jsonscan.Column(i))
		}
		var got []value.Row
		handled := jsonscan.Walk(doc, path, function == "json_tree", columns, func(row value.Row) bool {
			got = append(got, slices.Clone(row))
			return true
		})
		call := fmt.Sprintf("%s(%v, %v)", function, doc, path)
		if !handled {
			if !g.odd || got != nil {
				return fmt.Errorf("%s was declined after %d rows", call, len(got))
			}
			return nil
		}
		want, err := rowsOfSQLite(g.conn, function, doc, path)
		if err != nil {
			return fmt.Errorf("%s fails in SQLite: %w", call, err)
		}
		if len(got) != len(want) {
			return fmt.Errorf("%s has %d rows, want %d", call, len(got), len(want))
		}
		for i, row := range got {
			for j, column := range columns {
				if !same(row[j], want[i][column]) {
					return fmt.Errorf("%s has %s %v in row %d, want %v", call, columnNames[column], row[j], i, want[i][column])
				}
			}
		}
		return nil
	})
}

var (
	root      = value.NewText("$")
	tags      = value.NewText(`["work","urgent",17,"home",4096]`)
	onlyValue = []jsonscan.Column{jsonscan.Value}
)

func TestWalkStopsWhenTold(t *testing.T) {
	for limit := 1; limit <= 6; limit++ {
		count := 0
		handled := jsonscan.Walk(value.NewText(`[[1,{"a":2}],3]`), root, true, onlyValue, func(value.Row) bool {
			count++
			return count < limit
		})
		if !handled || count != limit {
			t.Errorf("got %d rows and %v, want %d", count, handled, limit)
		}
	}
}

func TestWalkAllocatesOnlyItsRow(t *testing.T) {
	count := 0
	allocations := testing.AllocsPerRun(100, func() {
		jsonscan.Walk(tags, root, false, onlyValue, func(value.Row) bool {
			count++
			return true
		})
	})
	if allocations > 1 || count == 0 {
		t.Errorf("%v allocations for each walk, and %d rows in all", allocations, count)
	}
}

func BenchmarkWalk(b *testing.B) {
	b.Run("go", func(b *testing.B) {
		for b.Loop() {
			jsonscan.Walk(tags, root, false, onlyValue, func(value.Row) bool { return true })
		}
	})
	b.Run("sqlite", func(b *testing.B) {
		conn := open(b)
		for b.Loop() {
			if _, err := conn.Rows("SELECT value FROM json_each(?1)", tags); err != nil {
				b.Fatal(err)
			}
		}
	})
}
