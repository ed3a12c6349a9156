package op

import "github.com/freshet/freshet/internal/data/value"

// A chain of joins and EXISTS columns adds to the end of a row at each link. So that no link has to copy it,
// the first leaves room for the rest. Only the first use of a row may take that room, and the others copy.

// vacant follows the end of a row whose room is free. Only its address matters.
var vacant = value.NewDoc(value.NewOwnDoc(value.Array, nil, nil))

// newRow returns a row of NULLs, which can grow to the width room if that is greater.
func newRow(width, room int) value.Row {
	return leaveRoom(make(value.Row, width, max(width, room)))
}

// grow returns a row that starts with the given one, and whose further columns are NULL.
func grow(row value.Row, width, room int) value.Row {
	if len(row) < width && width <= cap(row) && value.Same(row[:width][len(row)], vacant) {
		row[:width][len(row)] = value.Value{}
		return leaveRoom(row[:width])
	}
	grown := newRow(width, room)
	copy(grown, row)
	return grown
}

func leaveRoom(row value.Row) value.Row {
	if len(row) < cap(row) {
		row[:cap(row)][len(row)] = vacant
	}
	return row
}

// LeaveRoom tells the operator that makes the rows of n, if it can use that, that they will grow to a width.
func LeaveRoom(n Node, width int) {
	for {
		switch link := n.(type) {
		case *Join:
			if link.room = width; !link.Appends {
				return
			}
			n = link.Sides[0].Input
		case *Exists:
			if !link.Mark {
				return
			}
			link.room, n = width, link.Input
		case *Merge:
			n = link.Input
		default:
			return
		}
	}
}

// Carry tells a Join, which may be under a Merge, that its output goes only to a join that will clear its dead columns.
func Carry(n Node) {
	if m, ok := n.(*Merge); ok {
		n = m.Input
	}
	n.(*Join).carries = true
}
