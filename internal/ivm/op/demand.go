package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Demand keeps a scan below a Join or an Exists from hearing of rows that cannot match. The
// operator holds the keys that its other inputs have, and the scan is filed under those alone.
// So a write to one project does not visit a view that checks membership of another.
//
// A change that the scan is not offered counts as pushed before all others, to no effect.
// That holds only if no operator between the scan and its join keeps any rows.
type Demand struct {
	Target *Scan
	// Port is the input that the target is under.
	Port int
	// A row of the target matters only if it has a key of one of Sources, or of one of Fixed.
	Sources []KeySource
	Fixed   []Filing
	// Limit bounds the rows read to find the keys, and the keys held. Past it, the scan hears of every row again.
	Limit int
	// Feeds lists the scans whose every change the sources rely on.
	Feeds []*Scan
	// Rank is that of the operator.
	Rank int
}

// KeySource is an input whose rows name the keys that matter.
type KeySource struct {
	Port int
	Key  value.Order
	// Route is the target's own route, followed by the columns that Key must equal.
	Route source.Route
}

type demand struct {
	*Demand
	target *scan
	fixed  []source.Connection
	keys   []keyed.Set[*wanted] // for each source; nil once there were too many
}

type wanted struct {
	source.Connection
	rows int
}

// demands is those of one operator's demands that are in force.
type demands []*demand

// demand puts in force each of candidates that fits its limit and agrees with those before it.
func (s *Scope) demand(candidates []*Demand, input func(port int) Operator) (all demands) {
	for _, n := range candidates {
		inexact := slices.ContainsFunc(all, func(earlier *demand) bool {
			return slices.ContainsFunc(n.Sources, func(from KeySource) bool { return from.Port == earlier.Port })
		})
		target := s.opened(n.Target)
		if inexact || !target.mayNarrow() {
			continue
		}
		d := &demand{Demand: n, target: target, keys: make([]keyed.Set[*wanted], len(n.Sources))}
		left := n.Limit
		for i := 0; i < len(n.Sources) && left >= 0; i++ {
			left -= s.readWhole(input(n.Sources[i].Port), left, func(row value.Row) { d.add(i, row) })
		}
		if left < 0 {
			continue
		}
		d.fixed, all = target.file(n.Fixed), append(all, d)
		target.narrow(d, n.Rank)
		for _, feed := range n.Feeds {
			s.opened(feed).pinned = true
		}
	}
	return all
}

func (d *demand) connections(visit func(*source.Route, *source.Connection)) {
	eachFiled(d.Fixed, d.fixed, visit)
	for i := range d.keys {
		for w := range d.keys[i].All() {
			visit(&d.Sources[i].Route, &w.Connection)
		}
	}
}

func (d *demand) appendKey(dst []byte, i int, row value.Row) []byte {
	return d.Sources[i].Key.AppendKey(append(dst, d.target.connection.Key...), row)
}

// add counts a row of source i, and returns its key if that is new.
func (d *demand) add(i int, row value.Row) *wanted {
	var buf [64]byte
	key := d.appendKey(buf[:0], i, row)
	if w := d.keys[i].Get(key); w != nil {
		w.rows++
		return nil
	}
	w := &wanted{source.Connection{Listener: d.target, Key: string(key)}, 1}
	d.keys[i].Put(w)
	return w
}

// follow takes note of the changes that an operator receives on a port.
func (all demands) follow(port int, changes []change.Change) {
	for _, d := range all {
		for i := 0; i < len(d.keys); i++ {
			if d.Sources[i].Port == port {
				d.follow(i, changes)
			}
		}
	}
}

func (d *demand) follow(i int, changes []change.Change) {
	route := &d.Sources[i].Route
	for _, c := range changes {
		if c.New != nil {
			if w := d.add(i, c.New); w != nil {
				d.target.watch(route, &w.Connection)
			}
		}
		if c.Old != nil {
			var buf [64]byte
			w := d.keys[i].Get(d.appendKey(buf[:0], i, c.Old))
			if w.rows--; w.rows == 0 {
				d.keys[i].Delete(w)
				d.target.unwatch(route, &w.Connection)
			}
		}
	}
	if d.keys[i].Len() > d.Limit {
		d.target.narrow(nil, d.Rank)
		d.keys, d.fixed = nil, nil
	}
}

func (all demands) measure(m *footprint.Meter) {
	footprint.Slice(m, all)
	for _, d := range all {
		footprint.Of(m, d)
		footprint.Slice(m, d.keys)
		measureFiled(m, d.fixed)
		for i := range d.keys {
			d.keys[i].Measure(m)
			for w := range d.keys[i].All() {
				footprint.Of(m, w)
				m.String(w.Key)
			}
		}
	}
}
