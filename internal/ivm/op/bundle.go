package op

import (
	"crypto/sha256"
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// Bundle puts some columns of each row behind one pointer, which the rows that are made from it then share.
// Its rows are Keep, the bundle, and a digest of Identity if that is set. It has no state, but its rows are about to be held.
// It answers only the zero Request.
type Bundle struct {
	Input         Node
	Keep, Members []int
	Identity      value.Order
}

// A bundle is a Doc that no expression reads.
var bundleLayout = value.Layout{Form: value.Array}

type bundling struct {
	unary
	*Bundle
}

// Open implements Node.
func (n *Bundle) Open(s *Scope, out Edge) Operator {
	b := &bundling{unary{scope: s, out: out}, n}
	b.input = n.Input.Open(s, Edge{To: b})
	return b
}

func (b *bundling) measure(m *footprint.Meter) { measureUnary(m, b, &b.unary) }

func (b *bundling) Fetch(_ Request, yield func(value.Row) bool) {
	b.input.Fetch(Request{}, func(row value.Row) bool { return yield(b.rowWith(b.held(row), row)) })
}

func (b *bundling) Push(_ int, changes []change.Change) {
	kept := changes[:0]
	for _, c := range changes {
		var before, after value.Row
		var bundle value.Value
		if c.New != nil {
			bundle = b.held(c.New)
			after = b.rowWith(bundle, c.New)
		}
		if c.Old != nil {
			// Two bundles always count as different, so an edit that leaves the members alone has just one.
			if c.New == nil || slices.ContainsFunc(b.Members, func(i int) bool { return !value.Unchanged(c.Old[i], c.New[i]) }) {
				bundle = value.NewDoc(bundleLayout.Of(pick(c.Old, b.Members)))
			}
			before = b.rowWith(bundle, c.Old)
		}
		kept = appendChange(kept, before, after)
	}
	b.out.push(b.scope.run, kept)
}

// held returns the bundle of a row that will be held, and accounts for it.
func (b *bundling) held(row value.Row) value.Value {
	members := pick(row, b.Members)
	b.scope.run.hold(members, 0)
	return value.NewDoc(bundleLayout.Of(members))
}

func (b *bundling) rowWith(bundle value.Value, row value.Row) value.Row {
	made := make(value.Row, len(b.Keep), len(b.Keep)+1+min(len(b.Identity), 1))
	place(made, row, b.Keep)
	if made = append(made, bundle); len(b.Identity) > 0 {
		made = append(made, digest(b.Identity, row))
	}
	return made
}

// digest tells rows apart as identity does, in a length that is bounded: it is a short key itself, and the hash of any other.
func digest(identity value.Order, row value.Row) value.Value {
	var buf [128]byte
	key := identity.AppendKey(buf[:0], row)
	if len(key) >= sha256.Size {
		sum := sha256.Sum256(key)
		key = sum[:]
	}
	return value.NewBlob(string(key))
}

// Contents says where the values of a row, or the members of a bundle, go.
type Contents struct {
	From, To []int
	// At is the position of each bundle among them.
	At      []int
	Bundles []Contents
}

func (c *Contents) place(dst, row value.Row) {
	for i, from := range c.From {
		dst[c.To[i]] = row[from]
	}
	for i, at := range c.At {
		if members := membersAt(row, at); members != nil {
			c.Bundles[i].place(dst, members)
		}
	}
}

// membersAt returns those of a bundle in row. It returns nil if row is nil, or an outer join has padded the bundle.
func membersAt(row value.Row, position int) value.Row {
	if row == nil || row[position].IsNull() {
		return nil
	}
	return row[position].Doc().Members()
}

// Unbundle makes rows of some columns and members of bundles. A bundle that an outer join has padded gives NULLs.
// It has no state, and answers only the zero Request.
type Unbundle struct {
	Input Node
	Contents
	Width int
}

// Open implements Node.
func (n *Unbundle) Open(s *Scope, out Edge) Operator { return openProject(n, n.Input, s, out) }

func (n *Unbundle) of(_ *Scope, row value.Row) value.Row {
	plain := make(value.Row, n.Width)
	n.place(plain, row)
	return plain
}

func (n *Unbundle) taken(value.Row) int { return n.Width * valueBytes } // its texts are the bundles'

// DeepOrder sorts rows by columns that may be in bundles. It opens only those that it needs to settle a tie.
type DeepOrder []DeepTerm

// DeepTerm is a term on the members at the end of a path through bundles.
type DeepTerm struct {
	value.Term
	Path []int
	// Onward means that the path starts where the last term's ended, and not at the row.
	Onward bool
}

func (o DeepOrder) compare(a, b value.Row) int {
	x, y := a, b
	for _, t := range o {
		if !t.Onward {
			x, y = a, b
		}
		for _, position := range t.Path {
			x, y = membersAt(x, position), membersAt(y, position)
		}
		if c := t.Compare(t.valueIn(x), t.valueIn(y)); c != 0 {
			return c
		}
	}
	return 0
}

func (t *DeepTerm) valueIn(members value.Row) (v value.Value) {
	if members != nil {
		v = members[t.Column]
	}
	return v
}
