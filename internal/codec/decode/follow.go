package decode

import (
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

// Follower keeps a decoded copy of a changing result. Its tree has the result's keys, and each entry is made from a row
// that was decoded as a T. Only the rows that changed are decoded again. The zero Follower has seen no result.
type Follower[T, Entry any] struct {
	Tree    btree.Tree[Entry]
	columns []wire.Column `footprint:"-"`
	rows    value.List    `footprint:"-"`
	decoder *Decoder[T]   `footprint:"-"`
}

// Advance moves to the next result. wrap is given a row and its identity. After an error, f must be dropped.
func (f *Follower[T, Entry]) Advance(columns []wire.Column, rows value.List, wrap func(identity string, row T) Entry) error {
	if f.decoder == nil || !slices.Equal(columns, f.columns) {
		decoder, err := New[T](columns)
		if err != nil {
			return err
		}
		*f = Follower[T, Entry]{decoder: decoder, columns: columns}
	}
	// An entry depends on the row and its identity alone, so this holds even between results whose keys are unrelated.
	unchanged := func(a, b value.Item) bool {
		return a.Identity() == b.Identity() && slices.EqualFunc(a.Row()[:len(columns)], b.Row()[:len(columns)], value.Unchanged)
	}
	for edit := range btree.Diff(f.rows, rows, unchanged) {
		key := edit.Key()
		if !edit.InNew {
			f.Tree.Delete(key)
			continue
		}
		row, err := f.decoder.Row(edit.NewRank, edit.New.Row())
		if err != nil {
			return err
		}
		f.Tree.Set(key, wrap(key[edit.New.Identity():], row))
	}
	f.rows = rows
	return nil
}
