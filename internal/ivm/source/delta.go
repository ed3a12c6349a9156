package source

import (
	"errors"
	"slices"
	"sync"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// Delta is one table's changes in one step. All the scans of the table share it, on any goroutines.
//
// A leaf reads the version after the step. A scan that has not yet pushed its changes must show the version before,
// which is what makes self-joins right. So it reads through Overlay, which undoes the changes.
type Delta struct {
	// Changes has at most one change for each row.
	Changes []change.Change

	identity value.Order
	budget   *Budget
	private  bool // to one Offers, which has narrowed

	// The undo is built by the first fetch that needs it.
	mu        sync.Mutex
	written   map[string]struct{} // the identities of the rows that the leaf has in a new state
	before    *Set                // the old rows, in each order that a fetch has asked for
	undoBytes int64
}

// ErrDeltaTooLarge fails a fetch for whose undo the budget has no room.
var ErrDeltaTooLarge = errors.New("the changes of one step need more memory than their budget")

// undoEntryBytes is about what a change takes in the set of identities, or in one order, besides its key.
const undoEntryBytes = 48

// NewDelta returns the delta of some netted changes, with no budget.
func NewDelta(identity value.Order, changes []change.Change) *Delta {
	return &Delta{Changes: changes, identity: identity}
}

// oldRows returns the old rows in an order that serves req. The tree is the caller's own, since a cursor writes to it.
func (d *Delta) oldRows(req *Request) (*index, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.before == nil {
		if !d.reserve(2 * d.indexBytes()) {
			return nil, ErrDeltaTooLarge
		}
		d.buildUndo()
	}
	if !d.before.Prepared(req) && !d.reserve(d.indexBytes(req.Constraint.Columns, req.Multi.Columns, req.Order)) {
		return nil, ErrDeltaTooLarge
	}
	shared := d.before.indexFor(req)
	return &index{order: shared.order, rows: shared.rows.Snapshot().Edit()}, nil
}

// indexBytes returns about what an index of the changes takes, whose keys are some columns and then the identity.
func (d *Delta) indexBytes(columns ...value.Order) (bytes int64) {
	order := append(slices.Concat(columns...), d.identity...)
	for _, c := range d.Changes {
		row := c.Old
		if row == nil {
			row = c.New
		}
		bytes += int64(undoEntryBytes + order.KeySize(row))
	}
	return bytes
}

// release gives the undo's bytes back to the budget.
func (d *Delta) release() {
	if d.undoBytes > 0 {
		d.budget.charge(-d.undoBytes)
	}
}

func (d *Delta) reserve(bytes int64) bool {
	fits := d.budget.reserve(bytes)
	if fits {
		d.undoBytes += bytes
	}
	return fits
}

func (d *Delta) buildUndo() {
	d.written = make(map[string]struct{}, len(d.Changes))
	d.before = NewSet(d.identity)
	for _, c := range d.Changes {
		if c.Old != nil {
			d.before.Put(c.Old)
		}
		if c.New != nil {
			d.written[d.identity.Key(c.New)] = struct{}{}
		}
	}
}

// Overlay yields the rows of req as they were before the changes. leaf yields them as they are afterwards.
// The two are merged lazily, so a fetch costs only what its caller takes.
func (d *Delta) Overlay(req *Request, leaf func(yield func(value.Row) bool) error, yield func(value.Row) bool) error {
	tree, err := d.oldRows(req)
	if err != nil {
		return err
	}
	var old stream
	old.open(tree, d.before.width, req)
	defer old.close()

	order, more := req.Direction(), true
	// yieldOld yields the old rows up to limit, or all of them if that is nil.
	yieldOld := func(limit value.Row) {
		for more {
			row := old.peek()
			if row == nil || limit != nil && order.Compare(row, limit) > 0 {
				return
			}
			more = yield(row)
			old.advance()
		}
	}
	var key []byte
	err = leaf(func(row value.Row) bool {
		yieldOld(row)
		key = d.identity.AppendKey(key[:0], row)
		if _, written := d.written[string(key)]; more && !written {
			more = yield(row)
		}
		return more
	})
	if err == nil {
		yieldOld(nil)
	}
	return err
}
