package op

import (
	"sort"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Frame is the rows of a partition that a window function reads for one row.
type Frame struct {
	// ByValue means RANGE, in which the current row stands for its peers, and an offset is in the values of the order.
	ByValue    bool
	Start, End Bound
}

// Bound is one end of a Frame.
type Bound uint8

// The bounds.
const (
	Unbounded Bound = iota
	Preceding
	CurrentRow
	Following
	BeforePeers // only as an end
)

// HasOffset reports whether the bound needs a number.
func (b Bound) HasOffset() bool { return b == Preceding || b == Following }

// spot is where a row stands in a partition. The partition need not have the row.
type spot struct {
	rows value.List
	at   int
	// row is that of the partition, or nil.
	row value.Row
	// sortKey is the part of the row's key that its peers share.
	sortKey    string
	knownPeers span
	knowsPeers bool
}

// spotAt returns the spot of one of a partition's own rows.
func spotAt(rows value.List, at int) spot {
	item := rows.At(at)
	return spot{rows: rows, at: at, row: item.Row(), sortKey: rows.KeyAt(at)[:item.Identity()]}
}

// spotOf returns the spot for a key, whose first bytes are the sort key.
func spotOf(rows value.List, key string, sortBytes int) spot {
	item, _ := rows.Get(key)
	return spot{rows: rows, at: rows.Rank(key), row: item.Row(), sortKey: key[:sortBytes]}
}

// peers returns the rows that tie with the spot's.
func (s *spot) peers() span {
	if !s.knowsPeers {
		var buf [64]byte
		after := append(append(buf[:0], s.sortKey...), value.AfterAll)
		s.knownPeers, s.knowsPeers = span{s.rows.Rank(s.sortKey), s.rows.Rank(btree.Borrow(after))}, true
	}
	return s.knownPeers
}

// frame returns the rows of a call's frame, of which there may be none.
func (c *windowCall) frame(s *spot) span {
	from, to := c.edge(s, 0), c.edge(s, 1)
	return span{min(from, to), to}
}

// edge returns where the frame starts, or with an end of 1 the position after its last row.
func (c *windowCall) edge(s *spot, end int) int {
	bound := [...]Bound{c.Frame.Start, c.Frame.End}[end]
	switch {
	case bound == Unbounded:
		return end * s.rows.Len()
	case !c.Frame.ByValue:
		offset := int(min(c.offsets[end].Int(), int64(s.rows.Len())+1))
		if bound == Preceding {
			offset = -offset
		}
		return min(max(s.at+offset+end, 0), s.rows.Len())
	case bound.HasOffset() && s.row != nil:
		return c.edgeByValue(s, end, bound)
	case end == 0 || bound == BeforePeers:
		return s.peers().from
	}
	return s.peers().to
}

// edgeByValue applies the offset to the earlier of two rows, as SQLite does, which matters where that rounds.
func (c *windowCall) edgeByValue(s *spot, end int, bound Bound) int {
	term := c.order[0]
	current := s.row[term.Column]
	if bound == Following {
		current = advanced(term, current, c.offsets[end])
	}
	return sort.Search(s.rows.Len(), func(i int) bool {
		candidate := s.rows.At(i).Row()[term.Column]
		if bound == Preceding {
			candidate = advanced(term, candidate, c.offsets[end])
		}
		order := term.Compare(candidate, current)
		return order > 0 || order == 0 && end == 0
	})
}

// addOrSubtract has the sum of a row's two numbers, and under true their difference.
var addOrSubtract = map[bool]expr.Func{false: ofTwoColumns(expr.Add), true: ofTwoColumns(expr.Subtract)}

func ofTwoColumns(operator expr.Op) expr.Func {
	e := &expr.Expr{Op: operator, Args: []*expr.Expr{expr.NewColumn(0), expr.NewColumn(1)}}
	return expr.Compile(e, func(id expr.ColumnID) expr.Slot { return expr.Slot{Index: int(id)} })
}

// advanced returns the value that is some way after v in an order. Anything but a number stays where it is.
func advanced(term value.Term, v, offset value.Value) value.Value {
	if v.Kind() != value.Integer && v.Kind() != value.Real {
		return v
	}
	if moved := addOrSubtract[term.Desc](nil, value.Row{v, offset}); !moved.IsNull() && term.Compare(moved, v) > 0 {
		return moved
	}
	return v
}

// reach returns the rows from the spot's to those ends of its frame that have an offset. A change among them, or
// next to them, may shift the frame.
func (c *windowCall) reach(s *spot) span {
	reach := span{s.at, s.at + 1}
	for end, bound := range [...]Bound{c.Frame.Start, c.Frame.End} {
		if bound.HasOffset() {
			edge := c.edge(s, end)
			reach = span{min(reach.from, edge), max(reach.to, edge)}
		}
	}
	return reach
}
