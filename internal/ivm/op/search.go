package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Search is the documents of an FTS5 table that match some queries. It keeps their rows, each of which starts with the rowid,
// with an index for each of Paths. SQLite tests a changed document against the index itself, and only if the router has found
// that the change may concern the search (see searchroute.go).
type Search struct {
	// All selects the rows, and One the row with a rowid that follows Args as the last parameter.
	All, One string
	Args     []expr.Func
	// Having selects, in order, the rowids that match its one parameter.
	Having string
	// Queries lists the positions in Args of those that are searched for.
	Queries []int
	// Rowid, if set, is that of the only document to read.
	Rowid expr.Func
	// Ranked means that a row depends on every document, so that any change of the index is cause to select them all again.
	Ranked bool

	// Changes scans the changed documents. Content, if there is one, scans the table from which columns are read,
	// where ContentRowid has the rowid.
	Changes, Content         Node
	ChangesScan, ContentScan *Scan
	ContentRowid             int

	Paths []*Path
	Rank  int
}

type search struct {
	*Search
	scope  *Scope
	out    Edge
	inputs []Operator
	args   value.Row
	rows   *source.Set
	cost   int64 // of selecting them all
	searchRouting

	// changed has the rowids to test. A NULL stands for all.
	changed value.Row
}

const contentPort = 1

// Open implements Node.
func (n *Search) Open(s *Scope, out Edge) Operator {
	o := &search{Search: n, scope: s, out: out, args: s.evaluate(n.Args, nil), rows: source.NewSet(value.Order{{}})}
	for _, path := range n.Paths {
		o.rows.Prepare(path.Request())
	}
	o.inputs = []Operator{n.Changes.Open(s, Edge{To: o})}
	if n.Content != nil {
		o.inputs = append(o.inputs, n.Content.Open(s, Edge{o, contentPort}))
	}
	if n.Rowid != nil {
		o.only = n.Rowid(&s.Env, nil)
		o.apply(o.test(nil, o.only))
	} else {
		var rows []value.Row
		o.cost = s.query(n.All, o.args, 0, func(row value.Row) bool {
			rows = append(rows, row)
			s.keep(row, len(n.Paths)*EntryBytes)
			return true
		})
		o.rows.Load(rows)
	}
	o.startRouting()
	return o
}

func (o *search) Close() {
	for _, input := range o.inputs {
		input.Close()
	}
}

func (o *search) measure(m *footprint.Meter) {
	footprint.Of(m, o)
	measureAll(m, o.inputs)
	o.args.Measure(m)
	o.rows.Measure(m)
	o.searchRouting.measure(m)
}

func (o *search) Fetch(req Request, yield func(value.Row) bool) { o.scope.fetchSet(o.rows, req, yield) }

// held returns the row of a document, or nil if it does not match.
func (o *search) held(rowid value.Value) value.Row { return o.rows.Get(value.Row{rowid}) }

func (o *search) Push(port int, changes []change.Change) {
	if len(o.changed) == 0 {
		defer o.scheduleIfChanged()
	}
	for _, c := range changes {
		if port != contentPort && o.Ranked {
			o.changed = append(o.changed, value.Value{})
		} else if port != contentPort {
			o.changed = append(o.changed, c.New[schema.DocumentColumn])
		} else {
			o.eachHeld(c, func(rowid value.Value) { o.changed = append(o.changed, rowid) })
		}
	}
}

func (o *search) scheduleIfChanged() {
	if len(o.changed) > 0 {
		o.scope.schedule(o.Rank, o)
	}
}

// eachHeld visits the rowids in a change to the content that are among the search's.
func (o *search) eachHeld(c change.Change, visit func(rowid value.Value)) {
	for _, row := range [...]value.Row{c.Old, c.New} {
		if row == nil {
			continue
		}
		if rowid := value.IntegerAffinity.Store(row[o.ContentRowid]); o.held(rowid) != nil || value.Identical(rowid, o.only) {
			visit(rowid)
		}
	}
}

func (o *search) flush() {
	// A test costs about as much as reading so many matches. A few are made in any case.
	const matchesPerTest, fewTests = 64, 8
	rowids := o.changed
	o.changed = nil
	slices.SortFunc(rowids, value.Term{}.Compare)
	rowids = slices.CompactFunc(rowids, value.Identical)

	var changes []change.Change
	switch {
	case o.Rowid != nil:
		changes = o.test(nil, o.only)
	case rowids[0].IsNull() || len(rowids) > fewTests && int64(len(rowids))*matchesPerTest > o.cost:
		changes = o.selectAll()
	default:
		for _, rowid := range rowids {
			changes = o.test(changes, rowid)
		}
	}
	o.apply(changes)
	if o.routesAreStale() || slices.ContainsFunc(changes, func(c change.Change) bool { return c.Old == nil || c.New == nil }) {
		o.reroute()
	}
	o.scope.push(o.out, changes)
}

// test appends the change, if any, of one document's row.
func (o *search) test(changes []change.Change, rowid value.Value) []change.Change {
	if rowid.IsNull() { // of a padded row; FTS5 would take it for no condition at all
		return changes
	}
	var found value.Row
	o.scope.dataflow.resources.Work.Fetches++
	o.scope.query(o.One, append(slices.Clip(o.args), rowid), 0, func(row value.Row) bool {
		found = row
		return false
	})
	return appendChange(changes, o.held(rowid), found)
}

func (o *search) selectAll() (changes []change.Change) {
	found := map[int64]bool{}
	o.cost = o.scope.query(o.All, o.args, o.cost, func(row value.Row) bool {
		found[row[0].Int()] = true
		changes = appendChange(changes, o.held(row[0]), row)
		return true
	})
	o.rows.Fetch(new(source.Request), func(row value.Row) bool {
		if !found[row[0].Int()] {
			changes = append(changes, change.Change{Old: row})
		}
		return o.scope.Err == nil
	})
	return changes
}

func (o *search) apply(changes []change.Change) { o.scope.keepIn(o.rows, changes, len(o.Paths)) }
