package fulltext

import (
	"testing"

	"github.com/freshet/freshet/internal/data/schema"
)

// FuzzRecords checks that no record makes the decoder panic or loop.
func FuzzRecords(f *testing.F) {
	const leaf = "\x00\x00\x00\x11\x030ab\x01\x02\x02\x02\x01c\x07\x02\x02\x04\x07"
	f.Add(leaf, leaf[:12], "\x00\x00\x00\x00\x01\x01\x01\x00\x01\x01\x01\x01", false)
	f.Add("\x00\x04\x00\x07\x01\x00\x00", "", "\x00\x00\x00\x00\xff\x00\x00\x01\x01\x01\x01\x00\xff\x7f", true)
	f.Fuzz(func(t *testing.T, first, second, structure string, detailNone bool) {
		table := &schema.FullText{Content: schema.NoContent}
		if detailNone {
			table.Detail = schema.DetailNone
		}
		d := NewDecoder(table)
		const rowid = 1<<37 + 1
		d.Add(Event{Data, Insert, rowid, first})
		d.Add(Event{Data, Delete, rowid, first})
		d.Add(Event{Data, Insert, rowid, second})
		d.Add(Event{Data, Insert, structureID, structure})
		_, bytes := d.Size()
		for doc := range d.Documents() {
			bytes -= int64(len(doc.Terms))
		}
		if bytes < 0 {
			t.Errorf("the terms take %d bytes more than Size says", -bytes)
		}
	})
}
