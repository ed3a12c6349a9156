package tables

import (
	"fmt"
	"slices"
)

// Constraint is a promise about a table's rows, on which the translation of a query may rely.
//
// The catalog is read ahead of the stream, so it may show a constraint that the replica's rows do not meet yet.
type Constraint struct {
	Kind    string   `json:"kind"`
	Columns []string `json:"columns"`
	// Stamp differs if it may have been lifted for a time.
	Stamp string `json:"stamp"`
}

// The kinds of a Constraint.
const notNull, unique, primary = "not null", "unique", "primary"

func (r *relation) constraints() (list []Constraint) {
	for _, a := range r.Columns {
		if a.NotNull && !slices.Contains(r.Unvalidated, a.Number) {
			list = append(list, Constraint{notNull, []string{a.Name}, a.Stamp})
		}
	}
	for _, x := range r.Indexes {
		if !x.Unique {
			continue
		}
		c := Constraint{Kind: unique, Stamp: fmt.Sprint(x.OID)}
		if x.Primary {
			c.Kind = primary
		}
		for _, number := range x.Columns {
			c.Columns = append(c.Columns, r.column(number).Name)
		}
		list = append(list, c)
	}
	return list
}

// Following returns t as a replica that has old may hold it. It keeps only the constraints that old has, that the replica's own key
// enforces, or that are in passed. That is the table in a catalog whose LSN the stream has passed, or nil.
func (t *Table) Following(old, passed *Table) *Table {
	next := *t
	next.Unreadable = old.Unreadable
	next.Constraints = slices.DeleteFunc(slices.Clone(t.Constraints), func(c Constraint) bool {
		return !old.has(c) && !passed.has(c) && !t.enforces(c)
	})
	return &next
}

func (t *Table) has(c Constraint) bool {
	return t != nil && slices.ContainsFunc(t.Constraints, func(own Constraint) bool {
		return own.Kind == c.Kind && own.Stamp == c.Stamp && slices.Equal(own.Columns, c.Columns)
	})
}

func (t *Table) enforces(c Constraint) bool {
	shared := 0
	for _, i := range t.Key {
		if slices.Contains(c.Columns, t.Columns[i].Name) {
			shared++
		}
	}
	return shared == len(c.Columns) && (c.Kind == notNull || shared == len(t.Key))
}
