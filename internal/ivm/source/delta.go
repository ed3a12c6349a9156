package source

import (
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// Delta is how one version of a table diverges from the version that a leaf reads.
//
// A leaf reads the version after the step. A connection that has not yet
// received its changes lays their delta over the leaf, and so sees the version
// before. That is what makes self-joins right.
type Delta struct {
	identity value.Order
	touched  map[string]struct{} // the leaf's rows with these keys are suppressed
	rows     *Set                // the row of each touched key that is present
}

// Undo returns the delta that takes a table back to before a netted batch.
func Undo(identity value.Order, changes []change.Change) *Delta {
	d := &Delta{identity: identity, touched: make(map[string]struct{}, len(changes)), rows: NewSet(identity)}
	for _, c := range changes {
		if c.Old != nil {
			d.rows.Put(c.Old)
		}
		if c.New != nil {
			d.touched[identity.Key(c.New)] = struct{}{}
		}
	}
	return d
}

// Overlay yields the rows of req in the delta's version. base yields them in the
// leaf's. The two are merged lazily, so a fetch costs only what it takes.
func (d *Delta) Overlay(req *Request, base func(yield func(value.Row) bool) error, yield func(value.Row) bool) error {
	var own stream
	own.open(d.rows, req)
	defer own.close()

	order, more := req.Direction(), true
	// flush yields the delta's rows up to limit, or all of them.
	flush := func(limit value.Row) {
		for more {
			row := own.peek()
			if row == nil || limit != nil && order.Compare(row, limit) > 0 {
				return
			}
			more = yield(row)
			own.advance()
		}
	}
	var key []byte
	err := base(func(row value.Row) bool {
		flush(row)
		key = d.identity.AppendKey(key[:0], row)
		if _, touched := d.touched[string(key)]; more && !touched {
			more = yield(row)
		}
		return more
	})
	if err == nil {
		flush(nil)
	}
	return err
}
