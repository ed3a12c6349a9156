// Package change defines the row changes that a commit produces, and that sources pass on to operators.
package change

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
)

// Change is a change to one row. An add has only New, a remove has only Old, and an edit has both.
type Change struct {
	Old, New value.Row
}

// Row returns the new row, or else the old one.
func (c Change) Row() value.Row {
	if c.New != nil {
		return c.New
	}
	return c.Old
}

// Affects reports whether a reader of columns could tell that the change happened.
func (c Change) Affects(columns Columns) bool {
	if c.Old == nil || c.New == nil {
		return c.Row() != nil
	}
	for i := range columns.All() {
		if !value.Unchanged(c.Old[i], c.New[i]) {
			return true
		}
	}
	return false
}

// Empty reports whether the change has no row, or is an edit that alters nothing.
func (c Change) Empty() bool {
	if c.Old == nil || c.New == nil {
		return c.Row() == nil
	}
	return slices.EqualFunc(c.Old, c.New, value.Unchanged)
}
