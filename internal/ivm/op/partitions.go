package op

import (
	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// Partitions sorts rows for window functions. It has a row for each partition: its key as a BLOB, and a value that points at
// a snapshot of its rows in order. So whoever is handed an edit has both versions of the partition, and can diff them.
//
// It keeps its input's rows, and a change costs O(log n). It answers only the zero Request.
type Partitions struct {
	Input Node
	Keys  value.Order
	Order ListOrder
	Rank  int
}

type partitions struct {
	unary
	*Partitions
	byKey   btree.Tree[*sortedRows]
	changed []*sortedRows
}

type sortedRows struct {
	key     string
	items   btree.Tree[value.Item]
	row     value.Row // as last pushed, or nil
	changed bool
}

var partitionLayout = value.Layout{Form: value.ArrayList}

// listOf returns the rows of a partition, of which a nil one has none.
func listOf(partition value.Row) value.List {
	if partition == nil {
		return value.List{}
	}
	return partition[1].Doc().List
}

// Open implements Node.
func (n *Partitions) Open(s *Scope, out Edge) Operator {
	p := &partitions{unary: unary{scope: s, out: out}, Partitions: n}
	p.input = n.Input.Open(s, Edge{To: p})
	builders := map[string]*btree.Builder[value.Item]{}
	p.input.Fetch(Request{}, func(row value.Row) bool {
		var buf [64]byte
		key := n.Keys.AppendKey(buf[:0], row)
		builder := builders[string(key)]
		if builder == nil {
			builder = new(btree.Builder[value.Item])
			builders[string(key)] = builder
		}
		key, identity := n.Order.appendKey(buf[:0], row)
		builder.Add(btree.Borrow(key), value.NewItem(row, identity))
		s.keep(row, len(key))
		return s.Err == nil
	})
	for key, builder := range builders {
		rows := p.start(key)
		rows.items = builder.Tree()
		rows.publish()
	}
	return p
}

func (p *partitions) start(key string) *sortedRows {
	rows := &sortedRows{key: key}
	p.byKey.Set(key, rows)
	p.scope.charge(operatorBytes + len(key))
	return rows
}

// publish makes the partition's row that of its items.
func (r *sortedRows) publish() {
	r.row, r.changed = nil, false
	if r.items.Len() > 0 {
		r.row = value.Row{value.NewBlob(r.key), value.NewDoc(partitionLayout.OfList(r.items.Snapshot()))}
	}
}

func (p *partitions) measure(m *footprint.Meter) {
	measureUnary(m, p, &p.unary)
	p.byKey.Measure(m, func(rows *sortedRows) {
		footprint.Of(m, rows)
		rows.row.Measure(m)
	})
}

func (p *partitions) Fetch(_ Request, yield func(value.Row) bool) {
	for rows := range p.byKey.Values() {
		if rows.row != nil && !yield(rows.row) {
			return
		}
	}
}

func (p *partitions) Push(_ int, changes []change.Change) {
	var buf [64]byte
	for _, c := range changes {
		if c.Old != nil {
			key, _ := p.Order.appendKey(buf[:0], c.Old)
			p.changing(c.Old).items.Delete(btree.Borrow(key))
		}
	}
	for _, c := range changes {
		if c.New != nil {
			key, identity := p.Order.appendKey(buf[:0], c.New)
			p.changing(c.New).items.Set(btree.Borrow(key), value.NewItem(c.New, identity))
			p.scope.keep(c.New, len(key))
		}
	}
}

// changing returns a row's partition, which the next flush will push.
func (p *partitions) changing(row value.Row) *sortedRows {
	var buf [64]byte
	key := p.Keys.AppendKey(buf[:0], row)
	rows, found := p.byKey.Get(btree.Borrow(key))
	if !found {
		rows = p.start(string(key))
	}
	if !rows.changed {
		rows.changed = true
		p.changed = append(p.changed, rows)
		if len(p.changed) == 1 {
			p.scope.schedule(p.Rank, p)
		}
	}
	return rows
}

func (p *partitions) flush() {
	changes := p.scope.newBatch()
	for _, rows := range p.changed {
		before := rows.row
		rows.publish()
		changes = appendChange(changes, before, rows.row)
		if rows.row == nil {
			p.byKey.Delete(rows.key)
		}
	}
	p.changed = emptied(p.changed)
	p.scope.pushPooled(p.out, changes)
}
