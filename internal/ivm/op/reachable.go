package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// reachable is the closure of a UNION whose order does not show: the vertices of a graph that can be reached from the
// anchor. It keeps the edges and a spanning tree. A row's position is only the key of its values.
//
// An edge that is not in the tree comes and goes for nothing. A vertex that is cut from the tree is hung on another
// parent if one is still rooted, along with all below it. Otherwise its children try the same. No row leaves until that
// is over, so only those that really leave cost a fetch.
type reachable struct {
	owner    *recursion
	anchor   vertex
	vertices keyed.Set[*vertex]
	// edges is keyed by the child and then the parent.
	edges btree.Tree[edge]

	cut     []*vertex // from the tree since the last round
	loose   []*vertex // not in the tree, and yet to look for a parent
	waiting map[*vertex][]*vertex
	lost    []*vertex // found no parent at the time
	pass    uint32
}

type vertex struct {
	key string
	row value.Row
	// shown means that row is among the recursion's.
	shown bool

	// parent is nil unless it is in the tree. Its children there are a list.
	parent, firstChild, prev, next *vertex
	// newest, if set, is the parent of an edge that has just come.
	newest *vertex
	// rooted holds during the pass of that number.
	rooted bool
	pass   uint32
}

// HashKey implements keyed.Item.
func (v *vertex) HashKey() string { return v.key }

type edge struct {
	parent      *vertex
	derivations int
}

func (v *vertex) hangOn(parent *vertex) {
	v.parent, v.next = parent, parent.firstChild
	if v.next != nil {
		v.next.prev = v
	}
	parent.firstChild = v
}

func (v *vertex) unhang() {
	if v.next != nil {
		v.next.prev = v.prev
	}
	if v.prev != nil {
		v.prev.next = v.next
	} else {
		v.parent.firstChild = v.next
	}
	v.parent, v.prev, v.next = nil, nil, nil
}

func (g *reachable) inTree(v *vertex) bool { return v.parent != nil || v == &g.anchor }

// update adds before it removes, so that an edge which only changes its derivation stays.
func (g *reachable) update(changes []change.Change) {
	for _, c := range changes {
		if c.New != nil {
			g.count(c.New, 1)
		}
	}
	for _, c := range changes {
		if c.Old != nil {
			g.count(c.Old, -1)
		}
	}
}

func (g *reachable) count(derivation value.Row, sign int) {
	r := g.owner
	var buf [128]byte
	key := r.Distinct.AppendKey(buf[:0], derivation)
	child := g.vertices.Get(key)
	if child == nil {
		child = &vertex{key: string(key), row: widened(derivation[:r.Width], r.Width+2)}
		child.row[r.Width] = value.NewBlob(child.key)
		g.vertices.Put(child)
		r.scope.charge(2 * EntryBytes)
	} else if !slices.EqualFunc(child.row[:r.Width], derivation[:r.Width], value.Identical) {
		r.scope.Fail(expr.ErrAmbiguous) // which of 1 and 1.0 is kept depends on the order
	}

	key = append(key, r.parentOf(derivation)...)
	if sign < 0 {
		g.removeEdge(btree.Borrow(key), child)
		return
	}
	parent := &g.anchor
	if len(key) > len(child.key) {
		parent = g.vertices.Get(key[len(child.key):])
	}
	r.scope.charge(len(key) + EntryBytes)
	if old, found := g.edges.Set(btree.Borrow(key), edge{parent, 1}); found {
		g.edges.Set(btree.Borrow(key), edge{parent, old.derivations + 1})
	} else if child.parent == nil {
		child.newest, g.loose = parent, append(g.loose, child)
	}
}

func (g *reachable) removeEdge(key string, child *vertex) {
	e, _ := g.edges.Delete(key)
	child.newest = nil
	if e.derivations > 1 {
		g.edges.Set(key, edge{e.parent, e.derivations - 1})
	} else if child.parent == e.parent {
		child.unhang()
		g.cut = append(g.cut, child)
	}
}

// findParent returns the first parent of v that passes a test, or nil.
func (g *reachable) findParent(v *vertex, test func(parent *vertex) bool) *vertex {
	cursor := g.edges.Cursor()
	defer cursor.Close()
	prefix := btree.NewPrefix(v.key)
	for ok := cursor.SeekGE(v.key); ok && cursor.Under(&prefix) && g.owner.scope.read(); ok = cursor.Next() {
		if parent := cursor.Value().parent; test(parent) {
			return parent
		}
	}
	return nil
}

// rooted reports whether the tree leads from the anchor to v, or might. It walks no stretch twice in a pass.
func (g *reachable) rooted(v *vertex) bool {
	top := v
	for top.parent != nil && top.pass != g.pass {
		top = top.parent
	}
	rooted := top == &g.anchor || top.parent != nil && top.rooted
	for ; v != top; v = v.parent {
		v.rooted, v.pass = rooted, g.pass
	}
	return rooted
}

// repair deals with the cut vertices. Afterwards every vertex in the tree is rooted.
func (g *reachable) repair() {
	g.pass++
	for i := 0; i < len(g.cut) && g.owner.scope.Err == nil; i++ {
		v := g.cut[i]
		if v.firstChild != nil {
			if parent := g.findParent(v, g.rooted); parent != nil {
				v.hangOn(parent)
				continue
			}
		}
		g.loose = append(g.loose, v)
		for v.firstChild != nil {
			g.cut = append(g.cut, v.firstChild)
			v.firstChild.unhang()
		}
	}
	g.cut = nil
}

func (g *reachable) next() (changes []change.Change, more bool) {
	g.repair()
	if len(g.loose) == 0 {
		return g.dropLost()
	}
	for i := 0; i < len(g.loose) && g.owner.scope.Err == nil; i++ {
		v := g.loose[i]
		if v.parent != nil {
			continue
		}
		parent := v.newest
		if v.newest = nil; parent == nil || !g.inTree(parent) {
			parent = g.findParent(v, g.inTree)
		}
		if parent == nil {
			g.wait(v)
			continue
		}
		v.hangOn(parent)
		g.loose = append(g.loose, g.waiting[v]...)
		delete(g.waiting, v)
		if !v.shown {
			v.shown = true
			changes = append(changes, change.Change{New: v.row})
		}
	}
	g.loose = nil
	return changes, true
}

// wait has v looked at again if one of its parents comes back into the tree.
func (g *reachable) wait(v *vertex) {
	if g.waiting == nil {
		g.waiting = map[*vertex][]*vertex{}
	}
	g.lost = append(g.lost, v)
	g.findParent(v, func(parent *vertex) bool {
		g.waiting[parent] = append(g.waiting[parent], v)
		return false
	})
}

// dropLost removes the rows that nothing has reached after all. Their vertices go in the next round, once their edges have.
func (g *reachable) dropLost() (changes []change.Change, more bool) {
	g.waiting = nil
	g.lost = slices.DeleteFunc(g.lost, g.inTree)
	for _, v := range g.lost {
		if v.shown {
			v.shown = false
			changes = append(changes, change.Change{Old: v.row})
		}
	}
	if len(changes) > 0 {
		return changes, true
	}
	for _, v := range g.lost {
		if g.vertices.Get([]byte(v.key)) == v {
			g.vertices.Delete(v)
		}
	}
	g.lost = nil
	return nil, false
}

func (g *reachable) measure(m *footprint.Meter) {
	footprint.Of(m, g)
	g.edges.Measure(m, nil)
	g.vertices.Measure(m)
	for v := range g.vertices.All() {
		footprint.Of(m, v)
	}
}
