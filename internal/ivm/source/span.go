package source

import "github.com/freshet/freshet/internal/data/value"

// Span bounds the first term of a fetch's order, inclusively. From and To each hold one value or none.
type Span struct {
	Term     value.Term
	From, To value.Row
}

// Empty reports whether a bound is NULL, which no row satisfies.
func (s Span) Empty() bool { return HasNull(s.From) || HasNull(s.To) }

// Start returns the later of start and the span's beginning.
func (s Span) Start(start Start) Start {
	if len(s.From) > 0 && (len(start.Values) == 0 || s.Term.Compare(s.From[0], start.Values[0]) > 0) {
		return Start{Values: s.From}
	}
	return start
}

// Passed reports whether row lies beyond the span's end.
func (s Span) Passed(row value.Row) bool {
	return len(s.To) > 0 && s.Term.Compare(row[s.Term.Column], s.To[0]) > 0
}
