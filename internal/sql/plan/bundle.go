package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// In a run of windows, or of joins with computed keys, subqueries or thresholds, each holds its rows. What only passes through them, to be shown
// or to settle ties, would be held by all. So it goes into a bundle, and the last of the run takes it out again.
// Until then, a digest stands for the parts of the identity that are in a bundle. It keeps no order, and nothing between needs one.

const (
	// leastRun is the number of operators that must hold some rows for the first of them to bundle.
	leastRun = 4
	// worthABundle is the least number of columns in one.
	worthABundle = 6
)

// run is the operators above some rows that hold them, as far as the one that unbundles.
type run struct {
	length int
	// near is what is read of the rows before the next holder takes its own out of their bundles, with all that it is computed from.
	near set
	// thresholds counts the joins above that may have one, while there is no run. Most hold nothing, so it takes many to start one.
	thresholds int
}

// bundles describes the columns that stand for others.
type bundles struct {
	ids        set
	members    map[expr.ColumnID]layout
	identities map[expr.ColumnID][]logical.Key // by digest
}

// bundled returns s, which is about to be held, with a bundle for the columns that a run does not read, if that pays.
func (p *planner) bundled(s *stream, r run) *stream {
	if r.length < leastRun || s.size == single {
		return s
	}
	identity, live := s.identity(nil), p.live(s)
	identifying, digests := columnsOf(identity), len(s.identityParts()[0]) >= worthACopy // any later parts will become an origin, which is shorter
	node := new(op.Bundle)
	var kept, members layout
	for position, id := range s.columns {
		stays := live.Has(id) && r.near.Has(id) || identifying.Has(id) && !digests
		if stays {
			kept, node.Keep = append(kept, id), append(node.Keep, position)
		}
		// A part of the identity goes in even if it also stays, since it may not stay to the end.
		if live.Has(id) && !stays || identifying.Has(id) && digests && p.bundles.identities[id] == nil {
			members, node.Members = append(members, id), append(node.Members, position)
		}
	}
	if count(members, func(id expr.ColumnID) bool { return !kept.has(id) }) < worthABundle {
		return s
	}
	id := p.Add(logical.Column{Name: "bundle"})
	p.bundles.ids, p.bundles.members[id] = p.bundles.ids.Union(logical.SetOf(id)), members
	packed := repacked(s, append(kept, id), identity, "a bundle of the columns that are needed only later", func(input op.Node) op.Node {
		node.Input = input
		return node
	})
	if digests {
		digest := p.Add(logical.Column{Name: "digest"})
		p.bundles.identities[digest], node.Identity = identity, s.columns.order(identity)
		packed.columns, packed.identity = append(packed.columns, digest), fixedIdentity([]logical.Key{{Column: digest}})
		packed.parts = nil
	}
	return packed
}

func (p *planner) hasDigest(s *stream) bool {
	return slices.ContainsFunc(s.identity(nil), func(k logical.Key) bool { return p.bundles.identities[k.Column] != nil })
}

// unbundled returns s with the members of its bundles in their place.
func (p *planner) unbundled(s *stream) *stream {
	if !slices.ContainsFunc(s.columns, p.bundles.ids.Has) {
		return s
	}
	identity := p.wholeIdentity(s.identity(nil))
	wanted := slices.DeleteFunc(slices.Collect(p.live(s).All()), p.bundles.ids.Has)
	return p.unpacked(s, logical.SetOf(wanted...).Union(columnsOf(identity)), identity, "the columns in its bundles")
}

// exposed returns s with copies of those members of its bundles that are near and live.
func (p *planner) exposed(s *stream, near set) *stream {
	hidden := slices.Collect(p.hidden(s.columns).All())
	if len(hidden) == 0 {
		return s
	}
	live := p.live(s)
	if hidden = slices.DeleteFunc(hidden, func(id expr.ColumnID) bool { return !near.Has(id) || !live.Has(id) || s.columns.has(id) }); len(hidden) == 0 {
		return s
	}
	return p.unpacked(s, logical.SetOf(hidden...).Union(s.columns.set()), s.identity(nil), "the columns that it needs from its bundles")
}

// unpacked returns the wanted columns of s in the order that they were made in, which a result can often share.
func (p *planner) unpacked(s *stream, wanted set, identity []logical.Key, detail string) *stream {
	columns := slices.DeleteFunc(slices.Collect(s.columns.set().Union(p.hidden(s.columns)).All()), func(id expr.ColumnID) bool { return !wanted.Has(id) })
	node := &op.Unbundle{Contents: p.contents(s.columns, slices.Clone(columns)), Width: len(columns)}
	return repacked(s, columns, identity, detail, func(input op.Node) op.Node {
		node.Input = input
		return node
	})
}

// repacked returns the rows of s in another layout. They can only be fetched all together, so whatever wants less will hold them.
func repacked(s *stream, columns layout, identity []logical.Key, detail string, node func(op.Node) op.Node) *stream {
	packed := &stream{
		shape: s.shape, inputs: []*stream{s}, node: func(inputs []op.Node, _ int) op.Node { return node(inputs[0]) },
		info: &Operator{Name: "compute", Detail: detail, Reason: "each row is computed on its own"},
	}
	packed.columns, packed.identity = columns, fixedIdentity(slices.Clip(identity))
	return packed
}

// wholeIdentity replaces each digest by what it stands for.
func (p *planner) wholeIdentity(identity []logical.Key) (whole []logical.Key) {
	for _, k := range identity {
		if parts, isDigest := p.bundles.identities[k.Column]; isDigest {
			whole = append(whole, p.wholeIdentity(parts)...)
		} else {
			whole = append(whole, k)
		}
	}
	return whole
}

// contents plans how to fill the layout unfilled from l and its bundles. It marks as unread what it has found.
func (p *planner) contents(l, unfilled layout) (c op.Contents) {
	for position, id := range l {
		if to := slices.Index(unfilled, id); to >= 0 && id != unread {
			c.From, c.To, unfilled[to] = append(c.From, position), append(c.To, to), unread
		}
	}
	for position, id := range l {
		if inner := p.contents(p.bundles.members[id], unfilled); inner.From != nil || inner.At != nil {
			c.At, c.Bundles = append(c.At, position), append(c.Bundles, inner)
		}
	}
	return c
}

// deepOrder returns an order on a layout, some of whose keys may be in bundles.
func (p *planner) deepOrder(l layout, keys []logical.Key) op.DeepOrder {
	type place struct {
		path   []int // of positions, through bundles
		layout layout
	}
	places := map[expr.ColumnID]place{}
	var visit func(at place)
	visit = func(at place) {
		for position, id := range at.layout {
			if _, known := places[id]; !known || len(at.path) < len(places[id].path) {
				places[id] = at
			}
			visit(place{append(slices.Clip(at.path), position), p.bundles.members[id]})
		}
	}
	visit(place{layout: l})
	var (
		order op.DeepOrder
		last  []int
	)
	for i, k := range keys {
		at := places[k.Column]
		term := op.DeepTerm{Term: at.layout.order(keys[i : i+1])[0], Path: at.path}
		if term.Onward = len(at.path) >= len(last) && slices.Equal(at.path[:len(last)], last); term.Onward {
			term.Path = at.path[len(last):]
		}
		order, last = append(order, term), at.path
	}
	return order
}

// hidden returns the columns that are in the bundles of a layout.
func (p *planner) hidden(l layout) (columns set) {
	for _, id := range l {
		if members, isBundle := p.bundles.members[id]; isBundle {
			columns = columns.Union(members.set()).Union(p.hidden(members))
		}
	}
	return columns
}

// forgetLazy marks as unread the lazy columns of rows that may be padded, which have to be computed again from those.
func (p *planner) forgetLazy(l layout) {
	for at, id := range l {
		if id != unread && (p.Get(id).Lazy() || p.isOuter(id)) {
			l[at] = unread
		}
		p.forgetLazy(p.bundles.members[id])
	}
}
