package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// DynamicFilter keeps the router from offering a scan the rows that cannot match at a Join or an Exists above it.
// That operator keeps the join keys of its other inputs, and the scan is connected by those alone. So in a join of
// one user's memberships with the issues, a write to another project's issue never reaches the view.
//
// No operator between the scan and the join may have state, since it would miss those rows' changes.
type DynamicFilter struct {
	Target *Scan
	// Port is the input that the target is under.
	Port int
	// A row of the target matters only if it has a key of one of Sources, or one of Fixed.
	Sources []KeySource
	Fixed   []RoutingKey
	// Limit bounds the rows read to find the keys, and the keys kept. Past it, the scan is offered every row again.
	// MostKeys takes its place for as long as most rows have a key of their own, as in a list of memberships.
	Limit, MostKeys int
	// Feeds lists the scans under the sources. They must be offered all their changes.
	Feeds []*Scan
	// Paged, if set, has the take above start it.
	Paged *Paged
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

type dynamicFilter struct {
	*DynamicFilter
	target  *scan
	fixed   []routed
	keys    []keyed.Set[*countedKey] // for each source; nil once there were too many
	*paging                          // nil unless it is Paged
}

// countedKey is a key, and how many rows of a source have it.
type countedKey struct {
	source.Connection
	rows int
}

// dynamicFilters is those of one operator that are in use.
type dynamicFilters []*dynamicFilter

// startFilters starts each of candidates that fits its limit, unless it takes its keys from an input that an earlier one filters.
func (s *Scope) startFilters(candidates []*DynamicFilter, input func(port int) Operator) (started dynamicFilters) {
	const rowsPerKey = 4 // that a source may read or make to yield one
	for _, n := range candidates {
		target := s.opened(n.Target)
		if n.Paged != nil {
			f := &dynamicFilter{DynamicFilter: n, target: target, paging: &paging{source: input(n.Sources[0].Port)}}
			started, s.page.filters = append(started, f), append(s.page.filters, f)
			continue
		}
		if !target.mayRestrict() || slices.ContainsFunc(n.Sources, started.filterInputOf) {
			continue
		}
		f := &dynamicFilter{DynamicFilter: n, target: target, keys: make([]keyed.Set[*countedKey], len(n.Sources))}
		rows, keys, fits := 0, 0, true
		for i := 0; i < len(n.Sources) && fits; i++ {
			add := func(row value.Row) bool {
				if rows++; f.add(i, row) != nil {
					keys++
				}
				return s.Err == nil && rows <= max(n.Limit, min(2*keys, n.MostKeys))
			}
			if !s.attempt(rowsPerKey*int64(n.MostKeys), func() { fits = s.readAll(input(n.Sources[i].Port), add) }) {
				fits = false
			}
		}
		if !fits {
			continue
		}
		f.fixed = target.connectionsFor(n.Fixed)
		target.restrict(f, n.Rank)
		for _, feed := range n.Feeds {
			s.opened(feed).unrestrictable = true
		}
		started = append(started, f)
	}
	return started
}

func (all dynamicFilters) filterInputOf(from KeySource) bool {
	return slices.ContainsFunc(all, func(f *dynamicFilter) bool { return f.Paged == nil && f.Port == from.Port })
}

func (f *dynamicFilter) connections(visit func(*source.Route, *source.Connection)) {
	eachConnection(f.fixed, visit)
	for i := range f.keys {
		for k := range f.keys[i].All() {
			visit(&f.Sources[i].Route, &k.Connection)
		}
	}
}

func (f *dynamicFilter) appendKey(dst []byte, i int, row value.Row) []byte {
	return f.Sources[i].Key.AppendKey(append(dst, f.target.connection.Key...), row)
}

// add counts a row of source i, and returns its key if that is new.
func (f *dynamicFilter) add(i int, row value.Row) *countedKey {
	var buf [64]byte
	key := f.appendKey(buf[:0], i, row)
	if k := f.keys[i].Get(key); k != nil {
		k.rows++
		return nil
	}
	k := &countedKey{source.Connection{Listener: f.target, Key: string(key)}, 1}
	f.keys[i].Put(k)
	f.target.scope.charge(len(key) + EntryBytes)
	return k
}

// hasKey reports whether the input on a port has a row whose whole key is that of another's row, if some filter knows.
func (all dynamicFilters) hasKey(port int, key value.Order, row value.Row) (has, known bool) {
	for _, f := range all {
		for i := range f.keys {
			if from := &f.Sources[i]; from.Port == port && len(from.Key) == len(key) {
				var buf [64]byte
				return !key.HasNull(row) && f.keys[i].Get(key.AppendKey(append(buf[:0], f.target.connection.Key...), row)) != nil, true
			}
		}
	}
	return false, false
}

// follow updates the keys from the changes that the operator receives on a port.
func (all dynamicFilters) follow(port int, changes []change.Change) {
	for _, f := range all {
		for i := 0; i < len(f.keys); i++ { // which may become nil
			if f.Sources[i].Port == port {
				f.follow(i, changes)
			}
		}
	}
}

func (f *dynamicFilter) follow(i int, changes []change.Change) {
	for _, c := range changes {
		if f.counts(c.New) {
			f.count(i, c.New, 1)
		}
		if f.counts(c.Old) {
			f.count(i, c.Old, -1)
		}
	}
	if f.keys[i].Len() > f.MostKeys {
		f.giveUp()
	}
}

// count adds a row of source i to a filter that has started, or with a sign of -1 takes it out.
func (f *dynamicFilter) count(i int, row value.Row, sign int) {
	route := &f.Sources[i].Route
	if f.paging != nil {
		f.rows += sign
	}
	if sign > 0 {
		if k := f.add(i, row); k != nil {
			f.target.addKey(route, &k.Connection)
		}
		return
	}
	var buf [64]byte
	k := f.keys[i].Get(f.appendKey(buf[:0], i, row))
	if k.rows--; k.rows == 0 {
		f.keys[i].Delete(k)
		f.target.removeKey(route, &k.Connection)
	}
}

// giveUp has the target offered every row again.
func (f *dynamicFilter) giveUp() {
	f.target.restrict(nil, f.Rank)
	f.keys, f.fixed = nil, nil
	if f.paging != nil {
		f.rows = 0
	}
}

func (all dynamicFilters) measure(m *footprint.Meter) {
	footprint.Slice(m, all)
	for _, f := range all {
		footprint.Of(m, f)
		footprint.Of(m, f.paging)
		footprint.Slice(m, f.keys)
		measureConnections(m, f.fixed)
		for i := range f.keys {
			f.keys[i].Measure(m)
			for k := range f.keys[i].All() {
				footprint.Of(m, k)
				m.String(k.Key)
			}
		}
	}
}
