package value

import (
	"slices"
	"testing"
)

// plainValue is what Value would be without unsafe: 40 bytes against 16.
type plainValue struct {
	kind   Kind
	isJSON bool
	bits   uint64
	text   string
	doc    *Doc
}

// BenchmarkLayout copies rows into a table and reads a column of each, as a projection and a filter do.
func BenchmarkLayout(b *testing.B) {
	b.Run("Value", func(b *testing.B) {
		benchmarkRows(b, slices.Repeat([]Value{NewInt(1), NewText("title")}, 4), func(v Value) bool { return v.Kind() == Integer })
	})
	b.Run("plain", func(b *testing.B) {
		row := slices.Repeat([]plainValue{{kind: Integer, isJSON: false, bits: 1, doc: nil}, {kind: Text, text: "title"}}, 4)
		benchmarkRows(b, row, func(v plainValue) bool { return v.kind == Integer })
	})
}

func benchmarkRows[V any](b *testing.B, row []V, isInteger func(V) bool) {
	b.ReportAllocs()
	table := make([][]V, 100_000)
	for i := 0; b.Loop(); i++ {
		slot := i % len(table)
		table[slot] = slices.Clone(row)
		if !isInteger(table[slot][0]) {
			b.Fatal("the first column is not an integer")
		}
	}
}
