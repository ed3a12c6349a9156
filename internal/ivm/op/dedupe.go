package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// Dedupe is DISTINCT over the rows of one table, which a join has repeated. It has no state. A change looks up whether
// its row has other copies, and stops at the first few.
//
// It hands each request on to its input. In an order that tells its own rows apart, the copies of each arrive together.
type Dedupe struct {
	Input Node
	// Key is the table's identity in the input's rows, and ByKey fetches by that.
	Key   value.Order
	ByKey *Path
	// Keep lists the columns of the table that go into the output.
	Keep []int
}

type dedupe struct {
	unary
	*Dedupe
}

// Open implements Node.
func (n *Dedupe) Open(s *Scope, out Edge) Operator {
	d := &dedupe{unary{scope: s, out: out}, n}
	d.input = n.Input.Open(s, Edge{To: d})
	return d
}

func (d *dedupe) Fetch(req Request, yield func(value.Row) bool) {
	var seen map[string]struct{}
	if req.Path == nil || len(req.Path.Order) == 0 {
		seen = map[string]struct{}{}
	}
	if req.Path != nil {
		req.Path = req.Path.Via[0]
	}
	var last value.Row
	d.input.Fetch(req, func(row value.Row) bool {
		if last != nil && d.Key.Compare(last, row) == 0 {
			return true
		}
		if last = row; seen != nil {
			key := d.Key.Key(row)
			if _, again := seen[key]; again {
				return true
			}
			seen[key] = struct{}{}
		}
		return yield(pick(row, d.Keep))
	})
}

// copies is what one batch did to the copies of a row.
type copies struct {
	old, new value.Row // one that left and one that entered, if any did
	gained   int
}

func (d *dedupe) Push(_ int, changes []change.Change) {
	var touched []*copies
	byKey := map[string]*copies{}
	find := func(row value.Row) *copies {
		key := d.Key.Key(row)
		if byKey[key] == nil {
			byKey[key] = new(copies)
			touched = append(touched, byKey[key])
		}
		return byKey[key]
	}
	for _, c := range changes {
		if c.Old != nil {
			own := find(c.Old)
			own.old, own.gained = c.Old, own.gained-1
		}
		if c.New != nil {
			own := find(c.New)
			own.new, own.gained = c.New, own.gained+1
		}
	}
	var out []change.Change
	for _, c := range touched {
		before, after := d.versions(c)
		out = appendChange(out, d.output(before), d.output(after))
	}
	d.scope.push(d.out, out)
}

// versions returns a copy of a row as it was before a batch and as it is now, or nil for a time when there was none.
// An edit of the table's row changes all its copies in one batch.
func (d *dedupe) versions(c *copies) (before, after value.Row) {
	if c.old != nil && c.new != nil {
		return c.old, c.new
	}
	row, count := change.Change{Old: c.old, New: c.new}.Row(), 0
	d.input.Fetch(Request{Path: d.ByKey, Key: d.Key.Values(row)}, func(value.Row) bool {
		count++
		return count <= c.gained
	})
	if count > max(c.gained, 0) { // there were others, and there still are
		return nil, nil
	}
	return c.old, c.new
}

func (d *dedupe) output(row value.Row) value.Row {
	if row == nil {
		return nil
	}
	return pick(row, d.Keep)
}

func (d *dedupe) measure(m *footprint.Meter) { measureUnary(m, d, &d.unary) }
