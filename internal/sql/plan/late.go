package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// Where no index gives a page's order, the rows under it have only the columns that decide. The others are looked up
// for the rows that are shown. So less is held, and a change to one of those columns costs only the rows that show it.

// lowerLimit is given what is needed above the limit, and that with what the limit reads.
func (s scope) lowerLimit(r *logical.Limit, need, reads logical.Set) node {
	s.anyTie, s.stopsEarly = r.AnyTie, r.StopsEarly()
	input := s.lower(r.Input, reads)
	late := s.lateColumns(r, input, need)
	if len(late) == 0 {
		return newTake(slim(input, reads), r)
	}
	var tables []*logical.Scan
	for _, id := range late {
		if t := s.Get(id).Scan; !slices.Contains(tables, t) {
			tables, reads = append(tables, t), reads.With(logical.KeyColumns(t.Identity())...)
		}
	}
	early := logical.SetOf(slices.DeleteFunc(slices.Collect(reads.All()), logical.SetOf(late...).Has)...)
	var page node = newTake(slim(s.lower(r.Input, early), early), r)
	s.anyTie, s.stopsEarly = false, false
	for _, t := range tables {
		page = s.lookUp(page, t, logical.SetOf(late...), logical.Pads(r, t), reads)
	}
	return page
}

// lateColumns returns the columns of tables that nothing under a limit reads, if it pays to leave them out there.
func (s scope) lateColumns(r *logical.Limit, input node, need logical.Set) (late []expr.ColumnID) {
	in := input.common()
	total := in.totalOrder(r.Order)
	if in.size <= bounded || len(r.Order) == 0 || workingsIn(input) != nil ||
		answers(input, access{order: total}) != impossible || newSortTies(input, r.Order, total) != nil {
		return nil
	}
	decide, sorts, held := s.Needs(logical.Exprs(r)...), s.Needs(logical.KeyExprs(r.Order)...), !fromTables(input)
	for _, id := range in.columns {
		if !need.Has(id) || decide.Has(id) || s.IsOuter(id) || s.Get(id).Scan == nil {
			continue
		}
		t := s.Get(id).Scan
		joined := !slices.ContainsFunc(t.Columns, sorts.Has)
		if !slices.Contains(logical.KeyColumns(t.Identity()), id) && (joined || held && !t.Table.InMemory) {
			late = append(late, id)
		}
	}
	return late
}

// lookUp joins each row of a page to the row of a table whose identity it has, for some columns of that.
func (s scope) lookUp(page node, t *logical.Scan, columns logical.Set, padded bool, need logical.Set) node {
	again := &logical.Scan{Table: t.Table, Alias: t.Alias, Columns: slices.Clone(t.Columns)}
	for i, id := range t.Columns {
		if !columns.Has(id) {
			again.Columns[i] = unread
		}
	}
	var keys [2][]logical.Key
	for _, term := range t.Table.Identity {
		own := t.Columns[term.Column]
		again.Columns[term.Column] = s.Add(logical.Column{Name: s.Get(own).Name, Stored: s.Get(own).Stored})
		keys[0] = append(keys[0], logical.Key{Column: own, Collation: term.Collation})
		keys[1] = append(keys[1], logical.Key{Column: again.Columns[term.Column], Collation: term.Collation})
	}
	r := &logical.Join{Preserved: [2]bool{padded, false}, Condition: logical.Condition{Keys: keys}}
	n := s.newJoin(r, []node{page, s.newScan(again, identity{again.Identity()}, nil)}, need, need)
	n.size = page.common().size
	return n
}
