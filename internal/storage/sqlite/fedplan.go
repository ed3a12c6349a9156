package sqlite

import (
	"cmp"
	"slices"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/data/value"
)

// operator is a test for equality. The cheaper ones come first.
type operator uint8

const (
	opEqual operator = iota
	opIs
	opIn
)

// lookup is a plan for reading a fed table. It takes one argument for each column.
type lookup struct {
	columns   value.Order
	operators []operator // at most one is opIn
}

// equality is a constraint that Lookup can serve.
type equality struct {
	constraint int32 // its number in the sqlite3_index_info
	term       value.Term
	operator   operator
	keyTerm    int // its place in the identity, or else the identity's length
}

// Like SQLite without statistics, these take a table to be large and a value to be rare in it.
const (
	scanRows   = 1 << 20
	matchRows  = 12
	listLength = 25
	seekCost   = 10
)

// mostArguments is how many of a plan's arguments SQLite can hand over as a whole list.
const mostArguments = 32

func (f *fedTable) choose(info uintptr) {
	tls := f.conn.tls
	index := at[lib.Tsqlite3_index_info](info)
	usage := unsafe.Slice(at[lib.Tsqlite3_index_constraint_usage](index.FaConstraintUsage), index.FnConstraint)
	chosen, unique := f.narrow(f.equalities(info))

	rows, cost := int64(scanRows), float64(scanRows)
	n := len(chosen)
	if unique {
		rows, cost = 1, seekCost
	} else if n > 0 {
		// Each column must lower the cost, or SQLite would prefer a plan without the join's.
		rows, cost = int64(max(2, matchRows/n)), seekCost*(1+matchRows/float64(n))
	}
	var l lookup
	for i, e := range chosen {
		l.columns = append(l.columns, e.term)
		l.operators = append(l.operators, e.operator)
		usage[e.constraint].FargvIndex = int32(i + 1)
		if e.operator == opIn {
			// Given one value at a time, SQLite would compare it without the list's affinity.
			lib.Xsqlite3_vtab_in(tls, info, e.constraint, 1)
			rows, cost = rows*listLength, cost*listLength
		}
	}
	index.FidxNum = int32(f.number(l))
	index.FestimatedRows = rows
	index.FestimatedCost = cost
}

func (f *fedTable) number(l lookup) int {
	for i, known := range f.lookups {
		if slices.Equal(known.columns, l.columns) && slices.Equal(known.operators, l.operators) {
			return i
		}
	}
	f.lookups = append(f.lookups, l)
	return len(f.lookups) - 1
}

// narrow picks one equality for each column, or just the identity's if they cover it.
// The order is canonical, so that Lookup is asked for few distinct indexes.
func (f *fedTable) narrow(all []equality) (chosen []equality, unique bool) {
	slices.SortStableFunc(all, func(a, b equality) int {
		return cmp.Or(cmp.Compare(a.keyTerm, b.keyTerm), cmp.Compare(a.term.Column, b.term.Column), cmp.Compare(a.operator, b.operator))
	})
	for _, e := range all {
		if len(chosen) == mostArguments {
			break
		} else if slices.ContainsFunc(chosen, func(earlier equality) bool {
			return earlier.term.Column == e.term.Column || earlier.operator == opIn && e.operator == opIn
		}) {
			continue
		}
		chosen = append(chosen, e)
		if n := len(f.table.Identity); len(chosen) == n && e.keyTerm == n-1 {
			return chosen, true
		}
	}
	return chosen, false
}

func (f *fedTable) equalities(info uintptr) (found []equality) {
	tls := f.conn.tls
	index := at[lib.Tsqlite3_index_info](info)
	for i, c := range unsafe.Slice(at[lib.Tsqlite3_index_constraint](index.FaConstraint), index.FnConstraint) {
		e := equality{constraint: int32(i), keyTerm: len(f.table.Identity)}
		var ok bool
		if e.operator, ok = operatorOf(tls, info, e.constraint, c); !ok {
			continue
		}
		e.term.Column = int(c.FiColumn)
		if e.term.Collation, ok = f.conn.library.Collation(viewString(lib.Xsqlite3_vtab_collation(tls, info, e.constraint))); !ok {
			continue
		} else if e.term.Collation.Keyed() { // a panic must not pass through SQLite
			continue
		}
		for place, term := range f.table.Identity {
			if term.Column == e.term.Column && term.Collation == e.term.Collation {
				e.term, e.keyTerm = term, place
			}
		}
		found = append(found, e)
	}
	return found
}

// operatorOf fails unless constraint i is a usable equality whose collation can be known.
func operatorOf(tls *libc.TLS, info uintptr, i int32, c lib.Tsqlite3_index_constraint) (op operator, ok bool) {
	switch {
	case c.Fusable == 0 || c.FiColumn < 0:
		return 0, false
	case c.Fop == lib.SQLITE_INDEX_CONSTRAINT_IS:
		return opIs, true
	case c.Fop != lib.SQLITE_INDEX_CONSTRAINT_EQ:
		return 0, false
	}
	isIn, collated := describeIn(info, c)
	if !isIn {
		return opEqual, true
	}
	// For an IN, sqlite3_vtab_collation looks only at the first column on the left. That is
	// wrong for a row value, which sqlite3_vtab_in declines, and for IN (SELECT x COLLATE y).
	return opIn, lib.Xsqlite3_vtab_in(tls, info, i, -1) != 0 && !collated
}
