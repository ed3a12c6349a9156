package source

import (
	"slices"

	"github.com/freshet/freshet/internal/data/jsonscan"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// Scan is Leaf.Fetch for a table that s holds. It seeks by the scan's ranges and lists where it can.
func (s *Set) Scan(scan *Scan, args value.Row, req *Request, yield func(value.Row) bool) {
	if len(scan.Where) == 0 {
		s.Fetch(req, yield)
		return
	}
	narrowed := *req
	if list := listed(scan, req); list != nil {
		narrowed.Multi = alternatives(scan.Table, list, args)
	}
	if len(req.Order) == 0 {
		s.Fetch(&narrowed, yield)
		return
	}
	span := spanOf(scan, args, req)
	narrowed.Start = span.Start(req.Start)
	if !span.Empty() {
		s.Fetch(&narrowed, func(row value.Row) bool { return !span.Passed(row) && yield(row) })
	}
}

// PrepareScan builds the tree that a scan's requests like req will use, and reports whether there was none.
func (s *Set) PrepareScan(scan *Scan, req *Request) bool {
	if list := listed(scan, req); list != nil {
		req.Multi.Columns = value.Order{{Column: list.Column, Collation: list.Collation}}
	}
	missing := !s.Prepared(req)
	s.Prepare(req)
	return missing
}

// spanOf returns the tightest bounds that a scan's conditions put on the first term of a request's order.
func spanOf(scan *Scan, args value.Row, req *Request) Span {
	span := Span{Term: req.Order[0]}
	span.Term.Desc = span.Term.Desc != req.Reverse
	for _, c := range scan.Where {
		if c.Op < Lt || c.Op > Ge || c.Column != span.Term.Column || c.Collation != span.Term.Collation {
			continue
		}
		switch v, starts := c.Args[0].Value(args), c.Op >= Gt != span.Term.Desc; {
		case starts && (span.From == nil || span.Term.Compare(v, span.From[0]) > 0):
			span.From = value.Row{v}
		case !starts && (span.To == nil || span.Term.Compare(v, span.To[0]) < 0):
			span.To = value.Row{v}
		}
	}
	return span
}

// listed returns an IN list by which to seek, if nothing else narrows the request.
func listed(scan *Scan, req *Request) *Condition {
	i := slices.IndexFunc(scan.Where, func(c Condition) bool { return c.Op.IsList() })
	if i < 0 || len(req.Constraint.Columns)+len(req.Multi.Columns) > 0 {
		return nil
	}
	return &scan.Where[i]
}

func alternatives(table *schema.Table, list *Condition, args value.Row) MultiConstraint {
	multi := MultiConstraint{Columns: value.Order{{Column: list.Column, Collation: list.Collation}}}
	add := func(v value.Row) bool {
		multi.Values = append(multi.Values, value.Row{table.Columns[list.Column].Affinity.Convert(v[0])})
		return true
	}
	if list.Op == In {
		for _, a := range list.Args {
			add(value.Row{a.Value(args)})
		}
	} else if !jsonscan.Walk(list.Args[0].Value(args), list.Args[1].Value(args), false, []jsonscan.Column{jsonscan.Value}, add) {
		return MultiConstraint{}
	}
	compare := value.Order{{Collation: list.Collation}}.Compare
	slices.SortFunc(multi.Values, compare)
	multi.Values = slices.CompactFunc(multi.Values, func(a, b value.Row) bool { return compare(a, b) == 0 })
	return multi
}
