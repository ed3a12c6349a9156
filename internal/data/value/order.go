package value

import "slices"

// Values returns what row holds in the order's columns.
func (o Order) Values(row Row) Row {
	if len(o) == 1 {
		return row[o[0].Column:][:1:1]
	}
	values := make(Row, len(o))
	for i, t := range o {
		values[i] = row[t.Column]
	}
	return values
}

// AppendValues appends the key of values, which stand for the order's leading terms.
func (o Order) AppendValues(dst []byte, values Row) []byte {
	for i, v := range values {
		dst = o[i].AppendKey(dst, v)
	}
	return dst
}

// CompareTo orders row against values, which stand for the order's leading terms.
func (o Order) CompareTo(row, values Row) int {
	for i, v := range values {
		if c := o[i].Compare(row[o[i].Column], v); c != 0 {
			return c
		}
	}
	return 0
}

// Compare orders two values under this term.
func (t Term) Compare(x, y Value) int {
	c := Compare(x, y, t.Collation)
	if t.Desc != (t.NullsHigh && (x.IsNull() || y.IsNull())) {
		return -c
	}
	return c
}

// Reversed returns the opposite order.
func (o Order) Reversed() Order {
	reversed := make(Order, len(o))
	for i, t := range o {
		t.Desc = !t.Desc
		reversed[i] = t
	}
	return reversed
}

// Direction returns the words that follow the term's column in an ORDER BY, if any.
func (t Term) Direction() string {
	switch {
	case t.Desc && t.NullsHigh:
		return " DESC NULLS FIRST"
	case t.Desc:
		return " DESC"
	case t.NullsHigh:
		return " NULLS LAST"
	}
	return ""
}

// Index returns the position of the first term with t's column and collation, or -1.
func (o Order) Index(t Term) int {
	return slices.IndexFunc(o, func(own Term) bool { return own.Column == t.Column && own.Collation == t.Collation })
}

// HasNull reports whether row holds NULL in one of the order's columns.
func (o Order) HasNull(row Row) bool {
	return slices.ContainsFunc(o, func(t Term) bool { return row[t.Column].IsNull() })
}

// KeySize returns about how many bytes a row's key takes.
func (o Order) KeySize(row Row) (bytes int) {
	for _, term := range o {
		bytes += row[term.Column:][:1].Size()
	}
	return bytes
}
