package source

import (
	"container/heap"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/value"
)

// stream pulls a request's rows from a Set: one seek for each alternative, merged in order.
type stream struct {
	width   int
	single  seek
	merging *seeks // nil unless there is a multi-constraint
}

// seek runs through the keys that share a prefix.
type seek struct {
	cursor  btree.Cursor[value.Ref]
	prefix  btree.Prefix
	reverse bool
	valid   bool
}

// open starts on a tree that serves req, and whose rows have a width.
func (s *stream) open(x *index, width int, req *Request) {
	if HasNull(req.Constraint.Values) {
		return
	}
	s.width = width
	var buf [64]byte
	prefix := req.Constraint.Columns.AppendValues(buf[:0], req.Constraint.Values)
	if len(req.Multi.Columns) == 0 {
		s.single.open(x, prefix, req)
		return
	}
	s.merging = &seeks{width: width, order: x.order[len(req.Constraint.Columns)+len(req.Multi.Columns):]}
	for _, values := range req.Multi.Values {
		if HasNull(values) {
			continue
		}
		k := new(seek)
		k.open(x, req.Multi.Columns.AppendValues(prefix, values), req)
		if k.valid {
			s.merging.all = append(s.merging.all, k)
		}
	}
	heap.Init(s.merging)
}

// peek returns the current row, or nil at the end.
func (s *stream) peek() value.Row {
	switch {
	case s.single.valid:
		return s.single.cursor.Value().Row(s.width)
	case s.merging != nil && len(s.merging.all) > 0:
		return s.merging.all[0].cursor.Value().Row(s.width)
	}
	return nil
}

func (s *stream) advance() {
	if s.merging == nil {
		s.single.advance()
		return
	}
	first := s.merging.all[0]
	first.advance()
	if first.valid {
		heap.Fix(s.merging, 0)
	} else {
		heap.Pop(s.merging)
	}
}

func (s *stream) close() {
	if s.single.valid {
		s.single.cursor.Close()
	}
	if s.merging != nil {
		for _, k := range s.merging.all {
			k.cursor.Close()
		}
	}
}

func (k *seek) open(x *index, prefix []byte, req *Request) {
	k.cursor.Open(&x.rows)
	k.prefix, k.reverse = btree.NewPrefix(btree.Borrow(prefix)), req.Reverse
	key := req.Order.AppendValues(prefix, req.Start.Values)
	if after := req.Start.After && len(req.Start.Values) > 0; after != k.reverse {
		key = append(key, value.AfterAll)
	}
	if k.reverse {
		k.check(k.cursor.SeekLT(btree.Borrow(key)))
	} else {
		k.check(k.cursor.SeekGE(btree.Borrow(key)))
	}
}

func (k *seek) advance() {
	if k.reverse {
		k.check(k.cursor.Prev())
	} else {
		k.check(k.cursor.Next())
	}
}

// check closes the cursor once it has left the prefix.
func (k *seek) check(found bool) {
	k.valid = found && k.cursor.Under(&k.prefix)
	if !k.valid {
		k.cursor.Close()
	}
}

// seeks is a heap, ordered by what follows each prefix.
type seeks struct {
	all   []*seek
	order value.Order
	width int
}

func (h *seeks) Len() int      { return len(h.all) }
func (h *seeks) Swap(i, j int) { h.all[i], h.all[j] = h.all[j], h.all[i] }
func (h *seeks) Push(k any)    { h.all = append(h.all, k.(*seek)) }

func (h *seeks) Less(i, j int) bool {
	a, b := h.all[i], h.all[j]
	if a.reverse {
		a, b = b, a
	}
	return h.order.Compare(a.cursor.Value().Row(h.width), b.cursor.Value().Row(h.width)) < 0
}

func (h *seeks) Pop() any {
	last := h.all[len(h.all)-1]
	h.all = h.all[:len(h.all)-1]
	return last
}
