package op

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Probe is how a row of one input finds the rows of another that may match it.
type Probe struct {
	Path *Path
	// Key is the row's columns that the path's must equal.
	Key value.Order
	// Range, if set, is the one column that orders the path. Low and High are each
	// empty or one column of the row, which bounds it.
	Range, Low, High value.Order
	// Alternatives, if set, replaces all that for a condition with an OR. A candidate is a row that any of them finds.
	Alternatives []Alternative
	// Single means that the key is the other input's identity, so a row has at most one candidate.
	Single bool
}

// Alternative finds the rows whose columns Match equal the row's Key.
type Alternative struct {
	Path       *Path
	Key, Match value.Order
}

// Reads returns the columns of a row that decide its candidates.
func (p *Probe) Reads() value.Order {
	reads := slices.Concat(p.Key, p.Low, p.High)
	for _, a := range p.Alternatives {
		reads = append(reads, a.Key...)
	}
	return reads
}

// same reports whether two rows find the same candidates.
func (p *Probe) same(a, b value.Row) bool {
	return p.Key.Compare(a, b) == 0 && p.Low.Compare(a, b) == 0 && p.High.Compare(a, b) == 0 &&
		!slices.ContainsFunc(p.Alternatives, func(way Alternative) bool { return way.Key.Compare(a, b) != 0 })
}

// fetch yields the candidates for row, each once.
func (p *Probe) fetch(input Operator, row value.Row, yield func(value.Row) bool) {
	if p.Alternatives == nil {
		p.fetchIn(input, Request{Path: p.Path}, row, p.span(row), yield)
		return
	}
	var earlier []source.Constraint
	more := true
	for i := 0; more && i < len(p.Alternatives); i++ {
		way := p.Alternatives[i]
		own := source.Constraint{Columns: way.Match, Values: way.Key.Values(row)}
		input.Fetch(Request{Path: way.Path, Key: own.Values}, func(candidate value.Row) bool {
			more = slices.ContainsFunc(earlier, func(c source.Constraint) bool { return c.Holds(candidate) }) || yield(candidate)
			return more
		})
		earlier = append(earlier, own)
	}
}

// span returns the bounds that row puts on the range, with Low as its start.
func (p *Probe) span(row value.Row) (s source.Span) {
	if len(p.Range) > 0 {
		s = source.Span{Term: p.Range[0], From: p.Low.Values(row), To: p.High.Values(row)}
	}
	return s
}

// fetchIn yields the rows of req that have the key of row and lie within a span of the first term of its order.
func (p *Probe) fetchIn(input Operator, req Request, row value.Row, span source.Span, yield func(value.Row) bool) {
	req.Key = p.Key.Values(row)
	req.Start = span.Start(req.Start)
	switch {
	case source.HasNull(req.Key) || span.Empty():
	case len(span.To) == 0:
		input.Fetch(req, yield)
	default:
		input.Fetch(req, func(candidate value.Row) bool { return !span.Passed(candidate) && yield(candidate) })
	}
}

// fetchWithin yields the rows of req that lie in the span of another input's single row, and none if that is missing.
func (p *Probe) fetchWithin(single, input Operator, req Request, yield func(value.Row) bool) {
	row := onlyRow(single)
	if row == nil {
		return
	}
	if span := p.span(row); !span.Empty() {
		req.Start = span.Start(req.Start)
		input.Fetch(req, func(candidate value.Row) bool { return !span.Passed(candidate) && yield(candidate) })
	}
}

// onlyRow returns the row of an input that has at most one, or nil.
func onlyRow(input Operator) (only value.Row) {
	input.Fetch(Request{}, func(row value.Row) bool {
		only = row
		return false
	})
	return only
}
