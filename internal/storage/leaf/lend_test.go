package leaf_test

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/leaf"
)

var bothColumns = change.ColumnsOf(0, 1)

// heldTables returns tables of one name, as a schema change can leave them.
func heldTables(m *leaf.Memory, n int) (tables []*schema.Table) {
	for range n {
		table := &schema.Table{Name: "t", Identity: value.Order{{Column: 0}}, InMemory: true}
		m.Hold(table, bothColumns, source.NewSet(table.Identity))
		tables = append(tables, table)
	}
	return tables
}

func TestACopyKeepsItsMomentWheneverItIsRead(t *testing.T) {
	type content = map[int64]int64
	type taken struct {
		*leaf.Memory
		lent bool
		want map[*schema.Table]content
	}
	rapid.Check(t, func(t *rapid.T) {
		m, want, serial := new(leaf.Memory), map[*schema.Table]content{}, int64(0)
		tables := heldTables(m, 3)
		for _, table := range tables {
			want[table] = content{}
		}
		anyTable := func() *schema.Table { return rapid.SampledFrom(tables).Draw(t, "table") }
		compare := func(c taken, table *schema.Table) {
			var got content
			if rows := c.Rows(table, bothColumns); rows != nil {
				got = content{}
				rows.Fetch(new(source.Request), func(row value.Row) bool {
					got[row[0].Int()] = row[1].Int()
					return true
				})
			}
			if !maps.Equal(got, c.want[table]) || (got == nil) != (c.want[table] == nil) {
				t.Fatalf("got %v, want %v", got, c.want[table])
			}
		}
		var copies []taken
		take := func(copied *leaf.Memory, lent bool) { copies = append(copies, taken{copied, lent, maps.Clone(want)}) }
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				table, id := anyTable(), rapid.Int64Range(0, 3).Draw(t, "id")
				rows := m.Rows(table, bothColumns)
				serial++
				if rows == nil {
					rows, want[table] = source.NewSet(table.Identity), content{}
					m.Hold(table, bothColumns, rows)
				}
				row := value.Row{value.NewInt(id), value.NewInt(serial)}
				want[table] = maps.Clone(want[table])
				want[table][id] = serial
				switch rapid.IntRange(0, 2).Draw(t, "way") {
				case 0:
					rows.Put(row)
				case 1:
					rows.Apply([]change.Change{{New: row}})
				default:
					rows.Remove(row[:1])
					delete(want[table], id)
				}
			},
			"index": func(*rapid.T) {
				m.Prepare(&source.Scan{Table: anyTable(), Columns: bothColumns}, &source.Request{Order: value.Order{{Column: 1}}})
			},
			"drop": func(*rapid.T) {
				table := anyTable()
				m.DropMirror(table)
				delete(want, table)
			},
			"lend":     func(*rapid.T) { take(m.Lend(), true) },
			"snapshot": func(*rapid.T) { take(m.Snapshot(), false) },
			"finish": func(t *rapid.T) {
				if len(copies) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(copies)-1).Draw(t, "copy")
				for _, table := range tables {
					compare(copies[i], table)
				}
				if copies[i].lent {
					copies[i].Return()
				}
				copies = slices.Delete(copies, i, i+1)
			},
		})
	})
}

func TestLendingCostsNothingForOtherTables(t *testing.T) {
	allocations := func(n int) float64 {
		m := new(leaf.Memory)
		table, row := heldTables(m, n)[0], value.Row{value.NewInt(1), value.NewInt(1)}
		return testing.AllocsPerRun(10, func() {
			m.Rows(table, bothColumns).Put(row)
			lent := m.Lend()
			if lent.Rows(table, bothColumns).Len() != 1 {
				t.Error("the copy lacks the row")
			}
			lent.Return()
		})
	}
	if few, many := allocations(10), allocations(1000); many > 2*few {
		t.Errorf("%v allocations among 10 tables, and %v among 1,000", few, many)
	}
}
