package op

import (
	"encoding/binary"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/value"
)

// lineage gives the rows of a recursion their positions and checkpoints.
//
// SQLite yields the rows first in, first out: by depth, then as their parents, then as siblings. A position is a BLOB
// that sorts so. It is the depth and the branch keys on the way from the anchor. To keep it short in a long chain, one
// child of each parent, the pivot, adds nothing to it. Any other adds whether it is before or after the pivot, its depth,
// and its branch key. Which child is the pivot depends on history, but the order does not.
//
// A checkpoint is the control columns of the nearest ancestor whose depth is a power of two. Comparing each row with
// its parent's checkpoint finds a cycle within three times its length (Brent's algorithm).
type lineage struct {
	owner    *recursion
	siblings keyed.Set[*siblings]
}

// siblings is the rows that have one parent.
type siblings struct {
	parent, pivot string
	rows          int
}

// HashKey implements keyed.Item.
func (s *siblings) HashKey() string { return s.parent }

const (
	depthBytes = 4

	beforePivot, endOfPosition, afterPivot = 1, 2, 3
)

// parentOf returns the position of a derivation's parent, or "" if it has none.
func (r *recursion) parentOf(derivation value.Row) string {
	if parent := derivation[r.Width]; !parent.IsNull() {
		return parent.Bytes()
	}
	return ""
}

func (r *recursion) branchOf(derivation value.Row) string { return derivation[r.Width+2].Bytes() }

// depthOf returns the depth of the row that a derivation makes.
func (r *recursion) depthOf(derivation value.Row) uint32 {
	if parent := r.parentOf(derivation); parent != "" {
		return binary.BigEndian.Uint32([]byte(parent[:depthBytes])) + 1
	}
	return 0
}

// enter returns the row that a derivation makes, and counts it among its siblings.
func (l *lineage) enter(derivation value.Row) value.Row {
	r := l.owner
	parent := r.parentOf(derivation)
	s := l.siblingsOf(parent)
	if s == nil {
		s = &siblings{parent: parent, pivot: r.branchOf(derivation)}
		l.siblings.Put(s)
		r.scope.charge(EntryBytes)
	}
	s.rows++
	row, repeats := l.rowOf(derivation, s)
	if repeats {
		r.scope.Fail(&r.Endless)
	}
	return row
}

// leave undoes enter, and returns the same row. Call it after the enters of the same round, so that an edit keeps its position.
func (l *lineage) leave(derivation value.Row) value.Row {
	s := l.siblingsOf(l.owner.parentOf(derivation))
	s.rows--
	if s.rows == 0 {
		l.siblings.Delete(s)
	}
	row, _ := l.rowOf(derivation, s)
	return row
}

func (l *lineage) siblingsOf(parent string) *siblings {
	var buf [128]byte
	return l.siblings.Get(append(buf[:0], parent...))
}

// rowOf also reports whether the row repeats its parent's checkpoint.
func (l *lineage) rowOf(derivation value.Row, s *siblings) (row value.Row, repeats bool) {
	r := l.owner
	depth := r.depthOf(derivation)
	var buf [128]byte
	position := binary.BigEndian.AppendUint32(buf[:0], depth)
	if s.parent != "" {
		position = append(position, s.parent[depthBytes:len(s.parent)-1]...)
	}
	if branch := r.branchOf(derivation); branch != s.pivot {
		side := byte(beforePivot)
		if branch > s.pivot {
			side = afterPivot
		}
		position = value.Term{Desc: side == afterPivot}.AppendKey(append(position, side), value.NewInt(int64(depth)))
		position = append(position, branch...)
	}
	row = widened(derivation[:r.Width], r.Width+2)
	row[r.Width] = value.NewBlob(string(append(position, endOfPosition)))
	if !r.MayRepeat {
		return row, false
	}

	control, checkpoint := buf[:0], derivation[r.Width+1]
	for _, column := range r.Control {
		control = value.AppendExactKey(control, row[column])
	}
	repeats = depth > 0 && checkpoint.Bytes() == string(control)
	if depth&(depth-1) == 0 {
		checkpoint = value.NewBlob(string(control))
	}
	row[r.Width+1] = checkpoint
	return row, repeats
}

func (l *lineage) measure(m *footprint.Meter) {
	l.siblings.Measure(m)
	for s := range l.siblings.All() {
		footprint.Of(m, s)
		m.String(s.parent)
		m.String(s.pivot)
	}
}

// levels holds the work that waits at each depth. The least depth goes first, so that no row is derived from one that
// is about to leave. Otherwise a subtree that is moved under its own descendant would chase itself for ever.
type levels[T any] struct {
	byDepth btree.Tree[*level[T]]
	last    *level[T] // to which the last item went, unless that has been taken
}

type level[T any] struct {
	depth uint32
	items []T
}

func (l *levels[T]) add(depth uint32, item T) {
	if l.last == nil || l.last.depth != depth {
		key := string(binary.BigEndian.AppendUint32(nil, depth))
		var found bool
		if l.last, found = l.byDepth.Get(key); !found {
			l.last = &level[T]{depth: depth}
			l.byDepth.Set(key, l.last)
		}
	}
	l.last.items = append(l.last.items, item)
}

// take removes the first level, or returns nil if there is none.
func (l *levels[T]) take() *level[T] {
	if l.byDepth.Len() == 0 {
		return nil
	}
	first, _ := l.byDepth.Delete(l.byDepth.KeyAt(0))
	l.last = nil
	return first
}
