package leaf

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// fetchText returns the SELECT for one segment of a request.
func fetchText(scan *source.Scan, args int, req *source.Request, order value.Order, s segment) string {
	var buf [32]byte
	shape := append(buf[:0], byte(s.test), bit(s.limited), bit(s.raw), byte(bits.Len(uint(padded(req)))))
	shape = binary.AppendUvarint(shape, uint64(s.equal))
	shape = appendTerms(appendTerms(appendTerms(shape, req.Constraint.Columns), req.Multi.Columns), order)
	return scan.Texts.Get(shape, func() string {
		w := writer{table: scan.Table, args: args}
		return w.statement(scan, req, order, s)
	})
}

// tallyText returns a SELECT that counts rows by some columns. The count comes first, and then those columns.
func tallyText(scan *source.Scan, args int, constraint value.Order, by []int) string {
	const mark = 0xff // no segment's test has this value, so the key differs from all of fetchText's
	var buf [32]byte
	shape := appendTerms(append(buf[:0], mark), constraint)
	for _, position := range by {
		shape = binary.AppendUvarint(shape, uint64(position))
	}
	return scan.Texts.Get(shape, func() string {
		w := writer{table: scan.Table, args: args}
		var columns []string
		for _, position := range by {
			columns = append(columns, w.term(value.Term{Column: position}))
		}
		where := w.conditions(scan, &source.Request{Constraint: source.Constraint{Columns: constraint}})
		text := w.from(append([]string{"count(*)"}, columns...), where)
		if len(by) > 0 {
			text += " GROUP BY " + strings.Join(columns, ", ")
		}
		return text
	})
}

func appendTerms(shape []byte, terms value.Order) []byte {
	shape = binary.AppendUvarint(shape, uint64(len(terms)))
	for _, t := range terms {
		shape = binary.AppendUvarint(shape, uint64(t.Column)<<3|uint64(bit(t.Collation != value.Binary)<<2|bit(t.Desc)<<1|bit(t.NullsHigh)))
		if t.Collation != value.Binary {
			shape = append(append(shape, t.Collation.Name()...), 0)
		}
	}
	return shape
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}

// padded rounds the number of alternatives up to a power of two, so that few statements serve all sizes.
func padded(req *source.Request) int {
	if len(req.Multi.Columns) == 0 {
		return 0
	}
	return 1 << bits.Len(uint(len(req.Multi.Values)-1))
}

// appendParams appends the values to bind, in the order that writer numbers them.
func appendParams(dst, args value.Row, req *source.Request, s segment, start value.Row, limit int) value.Row {
	dst = append(dst, start[:s.equal]...)
	if s.test == above || s.test == below {
		dst = append(dst, start[s.equal])
	}
	dst = append(dst, req.Constraint.Values...)
	for i := range padded(req) {
		dst = append(dst, req.Multi.Values[min(i, len(req.Multi.Values)-1)]...)
	}
	dst = append(dst, args...)
	if s.limited {
		dst = append(dst, value.NewInt(int64(limit)))
	}
	return dst
}

// writer writes the SQL of one fetch. It numbers parameters in the order of the text, since SQLite searches them all
// for each number that is out of order.
type writer struct {
	table  *schema.Table
	args   int // how many the scan's conditions have
	params int // how many have been numbered
}

func (w *writer) statement(scan *source.Scan, req *source.Request, order value.Order, s segment) string {
	var columns, where, orderBy []string
	for position := range scan.Columns.All() {
		columns = append(columns, schema.Quote(w.table.Columns[position].Name))
	}
	// The start comes first: of two bounds on one column, SQLite seeks to the first.
	plus := strings.Repeat("+", int(bit(s.raw)))
	for _, t := range order[:s.equal] {
		where = append(where, plus+w.term(t)+" IS "+w.param())
	}
	switch s.test {
	case above:
		where = append(where, plus+w.term(order[s.equal])+" > "+w.param())
	case below:
		where = append(where, plus+w.term(order[s.equal])+" < "+w.param())
	case null:
		where = append(where, w.term(order[s.equal])+" IS NULL")
	case notNull:
		where = append(where, w.term(order[s.equal])+" IS NOT NULL")
	}
	for _, t := range order[s.equal:] {
		orderBy = append(orderBy, w.term(t)+t.Direction())
	}
	text := w.from(columns, append(where, w.conditions(scan, req)...))
	if len(orderBy) > 0 {
		text += " ORDER BY " + strings.Join(orderBy, ", ")
	}
	if s.limited {
		text += " LIMIT " + w.param()
	}
	return text
}

func (w *writer) conditions(scan *source.Scan, req *source.Request) (where []string) {
	for _, t := range req.Constraint.Columns {
		where = append(where, w.term(t)+" = "+w.param())
	}
	if n := padded(req); n > 0 {
		where = append(where, w.in(req.Multi.Columns, n))
	}
	for _, c := range scan.Where {
		where = append(where, w.condition(c))
	}
	w.params += w.args
	return where
}

func (w *writer) from(columns, where []string) string {
	text := "SELECT " + strings.Join(columns, ", ") + " FROM main." + schema.Quote(w.table.Name)
	if len(where) > 0 {
		text += " WHERE " + strings.Join(where, " AND ")
	}
	return text
}

func (w *writer) param() string {
	w.params++
	return fmt.Sprintf("?%d", w.params)
}

func (w *writer) term(t value.Term) string {
	column := w.table.Columns[t.Column]
	if t.Collation == column.Collation && column.CustomCollation == "" {
		return schema.Quote(column.Name)
	}
	return schema.Quote(column.Name) + " COLLATE " + t.Collation.String()
}

func (w *writer) in(columns value.Order, n int) string {
	left := make([]string, len(columns))
	names := make([]string, len(columns))
	rows := make([]string, n)
	for i, t := range columns {
		left[i] = w.term(t)
		names[i] = fmt.Sprintf("+column%d", i+1)
	}
	for i := range rows {
		params := make([]string, len(columns))
		for j := range params {
			params[j] = w.param()
		}
		rows[i] = strings.Join(params, ", ")
	}
	if len(columns) == 1 {
		return left[0] + " IN (" + strings.Join(rows, ", ") + ")"
	}
	// With a bare VALUES on the right, SQLite uses no index.
	return fmt.Sprintf("(%s) IN (SELECT %s FROM (VALUES (%s)))",
		strings.Join(left, ", "), strings.Join(names, ", "), strings.Join(rows, "), ("))
}

var operators = map[source.ConditionOp]string{
	source.All: " AND ", source.Any: " OR ", source.IsNull: " IS NULL", source.NotNull: " IS NOT NULL",
	source.Eq: " = ", source.Ne: " <> ", source.Lt: " < ", source.Le: " <= ", source.Gt: " > ", source.Ge: " >= ",
	source.Is: " IS ", source.IsNot: " IS NOT ", source.Like: " LIKE ", source.Glob: " GLOB ",
}

func (w *writer) condition(c source.Condition) string {
	var parts []string
	for _, part := range c.Parts {
		parts = append(parts, w.condition(part))
	}
	for _, a := range c.Args {
		if a.Index < 0 { // spelled out, since a partial index matches only a literal
			parts = append(parts, a.Constant.String())
		} else {
			parts = append(parts, fmt.Sprintf("?%d", w.params+a.Index+1))
		}
	}
	column := c.Computed
	if c.Computed == "" {
		column = w.term(value.Term{Column: c.Column, Collation: c.Collation})
	}
	switch c.Op {
	case source.All, source.Any:
		return "(" + strings.Join(parts, operators[c.Op]) + ")"
	case source.Flag:
		return parts[0]
	case source.InElements:
		return column + " IN (SELECT value FROM json_each(" + strings.Join(parts, ", ") + "))"
	case source.In:
		return column + " IN (" + strings.Join(parts, ", ") + ")"
	}
	return column + operators[c.Op] + strings.Join(parts, " ESCAPE ")
}
