package source

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// listener keeps its offers, and reads the second column.
type listener struct {
	Connection
	offers Offers
}

func (l *listener) Offer(d *Delta, position int) { l.offers.Add(d, position, change.ColumnsOf(1)) }

// deliverEdits edits the rows 0 to 999 of a table (id, parity, other), to a listener for all rows and one for the odd ones.
// An edit alters the parity only if the id is a multiple of 3.
func deliverEdits(budget *Budget) (router *Router, all, odd *listener) {
	table := &schema.Table{Identity: value.Order{{Column: 0}}}
	batch := &TableBatch{Table: table}
	for id := range int64(1000) {
		before := value.Row{value.NewInt(id), value.NewInt(id % 2), value.NewInt(0)}
		after := value.Row{before[0], before[1], value.NewInt(1)}
		if id%3 == 0 {
			after[1] = value.Value{}
		}
		batch.Changes = append(batch.Changes, change.Change{Old: before, New: after})
	}
	router, all, odd = new(Router), new(listener), new(listener)
	byParity := &Route{Table: table, Terms: []RouteTerm{{Column: 1}}}
	all.Listener, odd.Listener = all, odd
	odd.Key = string(byParity.Terms[0].AppendKey(nil, value.NewInt(1)))
	router.Connect(&Route{Table: table}, &all.Connection, nil)
	router.Connect(byParity, &odd.Connection, nil)
	router.Deliver(batch, budget, func(int64) {})
	return router, all, odd
}

func TestOffersTakeMemoryOnlyWhereTheyAreScattered(t *testing.T) {
	budget := &Budget{Limit: 1 << 20}
	_, all, odd := deliverEdits(budget)
	var ids []int64
	odd.offers.Each(func(c change.Change) { ids = append(ids, c.Old[0].Int()) })
	if len(ids) != 167 || !slices.Equal(ids[:3], []int64{3, 9, 15}) || budget.Used() < 166*positionsBytes {
		t.Errorf("the odd rows' listener has %v, for %d bytes", ids, budget.Used())
	}
	odd.offers.Clear()
	count := 0
	all.offers.Each(func(change.Change) { count++ })
	if count != 1000 || budget.Used() != 0 {
		t.Errorf("the other has %d changes, for %d bytes", count, budget.Used())
	}
}

func TestAnUndoIsBuiltOnceAndCharged(t *testing.T) {
	budget := &Budget{Limit: 3500 * (undoEntryBytes + 20)} // for the identities and two orders
	router, all, odd := deliverEdits(budget)
	first := func(l *listener, order value.Order) (id int64, err error) {
		noRows := func(func(value.Row) bool) error { return nil }
		err = l.offers.Delta().Overlay(&Request{Order: order}, noRows, func(row value.Row) bool {
			id = row[0].Int()
			return false
		})
		return id, err
	}
	oddFirst := value.Order{{Column: 1, Desc: true}}
	for _, l := range []*listener{all, odd} {
		if id, err := first(l, oddFirst); id != 1 || err != nil {
			t.Errorf("the first old row is %d, with %v", id, err)
		}
	}
	if _, err := first(all, value.Order{{Column: 2}}); !errors.Is(err, ErrDeltaTooLarge) {
		t.Errorf("a third order gave %v", err)
	}
	all.offers.Clear()
	odd.offers.Clear()
	router.EndStep()
	if budget.Used() != 0 {
		t.Errorf("%d bytes are still charged after the step", budget.Used())
	}
}

func TestAnUndoIsChargedForItsKeys(t *testing.T) {
	const rows, length = 100, 1000
	d := NewDelta(value.Order{{Column: 0}}, nil)
	d.budget = &Budget{Limit: 1 << 20}
	for id := range int64(rows) {
		d.Changes = append(d.Changes, change.Change{Old: value.Row{value.NewInt(id), value.NewText(strings.Repeat("x", length))}})
	}
	if _, err := d.oldRows(&Request{Order: value.Order{{Column: 1}}}); err != nil || d.budget.Used() < rows*length {
		t.Errorf("%d bytes are charged, with %v", d.budget.Used(), err)
	}
}

func TestNarrowedOffersGiveAllBack(t *testing.T) {
	budget := &Budget{Limit: 1 << 20}
	router, all, odd := deliverEdits(budget)
	shared := all.offers.Delta()
	all.offers.Narrow(false)
	odd.offers.Narrow(false)
	if all.offers.Delta() != shared || len(odd.offers.Delta().Changes) != 167 {
		t.Errorf("the deltas have %d and %d changes", len(all.offers.Delta().Changes), len(odd.offers.Delta().Changes))
	}
	if _, err := odd.offers.Delta().oldRows(new(Request)); err != nil || budget.Used() == 0 {
		t.Errorf("%d bytes are charged, with %v", budget.Used(), err)
	}
	router.EndStep()
	odd.offers.Clear()
	if budget.Used() != 0 {
		t.Errorf("%d bytes are still charged", budget.Used())
	}
}

// A panic can end a step before its views are discarded.
func TestOffersThatOutliveTheirStepGiveAllBack(t *testing.T) {
	budget := &Budget{Limit: 1 << 20}
	router, _, odd := deliverEdits(budget)
	router.EndStep()
	odd.offers.Clear()
	if budget.Used() != 0 {
		t.Errorf("%d bytes are still charged", budget.Used())
	}
}
