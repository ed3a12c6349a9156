package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// stream is an operator being planned, and what is known of its rows.
type stream struct {
	shape
	inputs []*stream
	node   func(inputs []op.Node, rank int) op.Node
	info   *Operator

	// quality says how well the operator would answer an access, and commit has it do so.
	// If they are nil, it can only yield all its rows in no order.
	quality func(access) quality
	commit  func(access) *op.Path
	asked   bool // it has been committed to some access

	scanner    *scanner // if it is a scan
	joins      int      // how many it is the last of, each the first input of the next
	stateless  int      // how many of its first inputs pass through it without being kept
	extensions int      // how many of its last columns one op.Extend adds, if it is that
	nested     bool     // it is a subquery, with outer values of its own
}

func (s *stream) path(a access) *op.Path {
	s.asked = true
	return s.commit(a)
}

// shape describes rows.
type shape struct {
	columns layout
	// identity returns the keys that tell rows apart, in the sequence best suited to follow an order.
	identity func(order []logical.Key) []logical.Key
	// implied holds the columns of the identity that the others determine.
	implied set
	// marked means that no identity is all NULL, as that of a padded row would be.
	marked bool
	// parts, if set, splits the identity of a chain of full joins. The first part that is not padding tells a row from all others.
	parts [][]logical.Key
	// holders counts the operators, one above another, that have held a long identity of which this is made.
	holders int
	// wanted holds the columns that later operators read for themselves. See wants.
	wanted set
	size   size
	// personal means that the rows are picked out by equality with a parameter or an outer value.
	personal bool
	// repeats is how many batches of them may follow the first in one step.
	repeats int
	// wide means that to fetch one of them takes many probes.
	wide bool
}

// layout gives the column at each position of a row.
type layout []expr.ColumnID

// unread stands for a position that holds nothing of use.
const unread expr.ColumnID = -1

// size is a guess at the number of rows. It uses no statistics, so a plan depends on the schema alone.
type size uint8

const (
	single   size = iota // certainly no more than one
	bounded              // by a LIMIT
	narrow               // picked out by an index
	ranged               // by a range of an index
	narrowed             // by some other predicate
	whole
)

// access is a way of fetching: by the values of some columns, and in an order.
type access struct {
	match, order []logical.Key
	// partial means that the order is not total.
	partial bool
}

func (a access) empty() bool { return len(a.match) == 0 && len(a.order) == 0 }

func (a access) equal(b access) bool {
	return a.partial == b.partial && slices.Equal(a.match, b.match) && slices.Equal(a.order, b.order)
}

func (a access) within(l layout) bool { return l.holds(a.match) && l.holds(a.order) }

type quality uint8

const (
	impossible quality = iota
	scanning           // each fetch reads much that it does not yield
	seeking
)

func fixedIdentity(keys []logical.Key) func([]logical.Key) []logical.Key {
	return func([]logical.Key) []logical.Key { return keys }
}

func (l layout) has(id expr.ColumnID) bool { return slices.Contains(l, id) }

func isUnread(id expr.ColumnID) bool { return id == unread }

func (l layout) set() set { return logical.SetOf(slices.DeleteFunc(slices.Clone(l), isUnread)...) }

func (l layout) holds(keys []logical.Key) bool {
	return !slices.ContainsFunc(keys, func(k logical.Key) bool { return !l.has(k.Column) })
}

// order returns keys by position.
func (l layout) order(keys []logical.Key) value.Order {
	order := make(value.Order, len(keys))
	for i, k := range keys {
		order[i] = value.Term{Column: slices.Index(l, k.Column), Collation: k.Collation, Desc: k.Desc, NullsHigh: k.NullsHigh}
	}
	return order
}

func columnsOf(keys []logical.Key) set {
	ids := make([]expr.ColumnID, len(keys))
	for i, k := range keys {
		ids[i] = k.Column
	}
	return logical.SetOf(ids...)
}

// covers reports whether rows that agree in keys also agree in all of others.
func covers(keys []logical.Key, others ...logical.Key) bool {
	for _, other := range others {
		if !slices.ContainsFunc(keys, func(k logical.Key) bool { return k.Column == other.Column && k.Collation == other.Collation }) {
			return false
		}
	}
	return true
}

// tieBreak returns the identity in the direction of the order's last term, so that one index can serve both.
func (s *stream) tieBreak(order []logical.Key) []logical.Key {
	identity := slices.Clone(s.identity(order))
	for i := range identity {
		identity[i].Desc = identity[i].Desc != (len(order) > 0 && order[len(order)-1].Desc)
	}
	return identity
}

// total returns the shortest total order that agrees with order.
func (s *stream) total(order []logical.Key) (total []logical.Key) {
	identity := s.tieBreak(order)
	for _, k := range slices.Concat(order, identity) {
		if !covers(total, identity...) && !covers(total, k) {
			total = append(total, k)
		}
	}
	return total
}

func (p *planner) listOrder(s *stream, order []logical.Key) op.ListOrder {
	return op.ListOrder{Sort: s.columns.order(order), Identity: s.columns.order(s.tieBreak(order))}
}

func (s *stream) answers(a access) quality {
	switch {
	case s.quality != nil:
		return s.quality(a)
	case a.empty():
		return seeking
	}
	return impossible
}

// lacks reports whether s has no way to answer an access, or not even its columns.
func (s *stream) lacks(a access) bool {
	// A join answers any access that has no order. To ask it would be to ask its whole chain, at each link.
	sure := a.empty() || s.joins > 0 && len(a.order) == 0
	return !a.within(s.columns) || !sure && s.answers(a) == impossible
}

// pathFor returns the path for an access. If s cannot answer it, s becomes an arrangement of what it was.
func (p *planner) pathFor(s *stream, a access) *op.Path {
	if a.empty() {
		return nil
	}
	if s.lacks(a) && !p.share(s) {
		p.arrange(s)
	}
	return s.path(a)
}

func (p *planner) arrange(s *stream) {
	p.replaced++
	input := *s
	node := &op.Arrange{Identity: s.columns.order(s.identity(nil))}
	info := &Operator{Name: "arrange", Reason: "its input cannot be fetched in this way", State: "every input row"}
	*s = stream{
		shape: input.shape, inputs: []*stream{&input}, info: info,
		node: func(inputs []op.Node, _ int) op.Node {
			node.Input = inputs[0]
			return node
		},
		quality: func(access) quality { return seeking },
		commit: func(a access) *op.Path {
			path := forwards(input.columns.order(a.match), input.columns.order(a.order))
			node.Paths = append(node.Paths, path)
			info.addDetail(p.formatAccess(a))
			return path
		},
	}
}

// forwards returns a path whose order starts ascending, so that one tree serves both directions.
func forwards(match, order value.Order) *op.Path {
	path := &op.Path{Match: match, Order: order, Multi: true, Reverse: len(order) > 0 && order[0].Desc}
	if path.Reverse {
		path.Order = order.Reversed()
	}
	return path
}

// over returns an operator that keeps its input's rows and passes requests on to it. It may add columns.
func over(input *stream, info *Operator, node func(inputs []op.Node, rank int) op.Node, added ...expr.ColumnID) *stream {
	s := &stream{shape: input.shape, inputs: []*stream{input}, info: info, node: node, stateless: 1}
	s.columns = append(slices.Clone(s.columns), added...)
	s.quality = func(a access) quality {
		if !a.within(input.columns) {
			return impossible
		}
		return input.answers(a)
	}
	s.commit = func(a access) *op.Path { return input.path(a) }
	return s
}
