package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// node is an operator of the physical tree. It embeds base, which has defaults for all but compile and describe:
// those of an operator that keeps its rows, and can only yield them all in no order. A node that hands
// requests on to its input embeds forwarding instead.
type node interface {
	common() *base
	// exprs returns the expressions that it evaluates, without its keys. They decide its mode, and whether views can share it.
	exprs() []*expr.Expr

	// answers says how well it could serve an access to its own columns.
	answers(a access) quality
	// path makes the path for an access that it answers, and asks its inputs for what that needs.
	path(p *pathPlanner, a access) *op.Path
	// planFetches asks its inputs for the paths that it uses of its own accord. It may be called several times.
	planFetches(p *pathPlanner)
	// streamed returns those of its inputs whose rows pass through it without being kept.
	streamed() []node

	// compile makes the operator, given those of the inputs.
	compile(c *compiler, inputs []op.Node) op.Node
	// describe returns its line of an explanation, without the inputs.
	describe() *Operator
}

// base is what every node has.
type base struct {
	scope
	inputs []node
	rows

	// asked lists the paths that it has made. planPaths sets it.
	asked []askedPath
	// restricted means that a scan in it may not be offered all of its changes. planRouting sets it.
	restricted bool
	estimate   *estimate // see estimated
}

// scope is the query, or the subquery of an apply, that a node belongs to.
type scope struct {
	logical.Scope
	// once means that its operators are opened once, and not for each set of parameters or outer values.
	once bool
	// anyTie means that the rows go to a limit that may settle ties in any order, such as that of an EXISTS.
	anyTie bool
	// stopsEarly means that they go to a limit that takes them as they come, so that SQLite would not compute them all.
	stopsEarly bool
}

// rows is the derived properties of a node's output.
type rows struct {
	columns  layout
	identity identity
	// neverAllNull means that no row's identity could be taken for the padding of an outer join.
	neverAllNull bool
	size         size
	// personal means that the rows are picked out by equality with a parameter or an outer value.
	personal bool
}

// over returns the base of a node whose rows are those of its input, with some columns added.
func over(input node, added ...expr.ColumnID) base {
	in := input.common()
	b := base{scope: in.scope, inputs: []node{input}, rows: in.rows}
	b.columns = slices.Concat(in.columns, added)
	return b
}

// making returns the base of a node that makes new rows from its input's, and no more of them.
func making(input node, columns layout, id identity) base {
	in := input.common()
	return base{
		scope:  in.scope,
		inputs: []node{input},
		rows:   rows{columns: columns, identity: id, size: in.size, personal: in.personal},
	}
}

func (b *base) common() *base            { return b }
func (b *base) exprs() []*expr.Expr      { return nil }
func (b *base) planFetches(*pathPlanner) {}
func (b *base) streamed() []node         { return nil }

func (b *base) answers(a access) quality {
	if a.empty() {
		return seeking
	}
	return impossible
}

func (b *base) path(*pathPlanner, access) *op.Path {
	panic("a node was asked for a path that it does not answer")
}

// narrow is for a node that copies its input's rows. It drops the columns that are neither in need nor in the
// identity, and returns the positions that the others had.
func (b *base) narrow(need logical.Set) (kept []int) {
	need = need.With(logical.KeyColumns(b.identity.keys())...)
	var columns layout
	for position, id := range b.columns {
		if need.Has(id) {
			kept, columns = append(kept, position), append(columns, id)
		}
	}
	b.columns = columns
	return kept
}

// input returns the properties of one input.
func (b *base) input(i int) *base { return b.inputs[i].common() }

// identityOrder returns the identity by position.
func (b *base) identityOrder() value.Order { return b.positions(b.identity.keys()) }

// positions returns keys by their positions in the node's rows.
func (b *base) positions(keys []logical.Key) value.Order {
	for _, k := range keys {
		b.require(b.columns.has(k.Column), k.Column)
	}
	return logical.Positions(b.columns, keys)
}

// require gives up on a query that reads a column where it is not to be had, as the ON of a join can.
func (s scope) require(found bool, id expr.ColumnID) {
	if !found {
		logical.Unsupported("a use of "+s.Get(id).Name+" before its table is joined", "")
	}
}

// listOrder returns the order of a list of the node's rows.
func (b *base) listOrder(order []logical.Key) op.ListOrder {
	return op.ListOrder{Sort: b.positions(order), Identity: b.positions(logical.TieBreak(order, b.identity.keys()))}
}

// totalOrder returns order, with the identity to settle ties.
func (b *base) totalOrder(order []logical.Key) []logical.Key {
	return logical.TotalOrder(order, b.identity.keys())
}

// forwarding is the base of a node that hands each request on to its first input.
type forwarding struct{ base }

func (f *forwarding) answers(a access) quality               { return answers(f.inputs[0], a) }
func (f *forwarding) path(p *pathPlanner, a access) *op.Path { return p.pathFor(&f.inputs[0], a) }
func (f *forwarding) streamed() []node                       { return f.inputs[:1] }

// walk visits the inputs of n, and then n.
func walk(n node, visit func(node)) {
	for _, input := range n.common().inputs {
		walk(input, visit)
	}
	n.common().CheckTime()
	visit(n)
}

// layout gives the column at each position of a row.
type layout []expr.ColumnID

// unread stands for a position that holds nothing of use.
const unread expr.ColumnID = -1

func (l layout) has(id expr.ColumnID) bool { return slices.Contains(l, id) }

func (l layout) hasAll(keys []logical.Key) bool {
	return !slices.ContainsFunc(keys, func(k logical.Key) bool { return !l.has(k.Column) })
}

// readPositions returns those that are not unread.
func (l layout) readPositions() (positions []int) {
	for i, id := range l {
		if id != unread {
			positions = append(positions, i)
		}
	}
	return positions
}

// identity is the columns that tell rows apart. It has a part for each table, group or union that they come from.
// The parts are in the order of the FROM clause, whatever the order of the joins, since they also settle ties.
type identity [][]logical.Key

func (id identity) keys() []logical.Key { return slices.Concat(id...) }

// fromPosition orders the parts of an identity as the FROM clause does.
func fromPosition(part []logical.Key) expr.ColumnID { return slices.Min(logical.KeyColumns(part)) }

// size is a guess at the number of rows, from the schema alone.
type size uint8

const (
	single   size = iota // certainly no more than one
	bounded              // by a LIMIT
	sought               // picked out by an equality on an index
	ranged               // by a range of an index
	filtered             // by some other predicate
	whole
)
