package plan

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/logical"
)

// scan reads the rows of a table that pass some predicates. If it has an input, that is a shared subplan, which fills the table.
type scan struct {
	base
	lookup     *logical.Lookup
	predicates []*expr.Expr
	// where is what the leaf can test itself, and args the values for that.
	where []source.Condition
	args  []*expr.Expr
	// Every row that passes has the routing key, and one of the alternatives if there are any.
	routingKey   routingKey
	alternatives []routingKey
	// rangeOrder, if set, is the order by a range of which it is routed too. See op.Range.
	rangeOrder, rangeUntil value.Order
	rangeNarrowness        narrowness
	// standsForKey means that a join counts on a unique key of its rows, other than their identity. Past a horizon,
	// a scan has the new rows beside old ones, and two of those may share such a key.
	standsForKey bool
	// columnsRead has the positions that are not unread.
	columnsRead change.Columns
}

func (s scope) lowerScan(r *logical.Scan, predicates []*expr.Expr, need logical.Set) node {
	need = need.With(logical.KeyColumns(r.Identity())...)
	table := *r
	table.Columns = slices.Clone(r.Columns)
	for i, id := range r.Columns {
		if !need.Has(id) {
			table.Columns[i] = unread
		}
	}
	return s.newScan(&table, identity{r.Identity()}, predicates)
}

func (s scope) lowerShared(r *logical.Shared, predicates []*expr.Expr, need logical.Set) node {
	return s.newSharedScan(scope{Scope: s.Scope, once: true}.lower(r.Input, need), predicates)
}

// newSharedScan makes a table in memory of a subplan's rows, and scans that.
func (s scope) newSharedScan(subplan node, predicates []*expr.Expr) *scan {
	if len(subplan.common().columns) == 0 { // a table needs a column
		subplan = newProject(subplan, logical.Set{}, []expr.ColumnID{unread}, []*expr.Expr{logical.One})
	}
	rows := subplan.common()
	t := &schema.Table{
		Name:     "shared",
		Declared: len(rows.columns),
		Rowid:    -1,
		Identity: rows.identityOrder(),
		InMemory: true,
		Derived:  true,
	}
	t.Indexes = []schema.Index{{Order: t.Identity, Unique: len(t.Identity)}}
	t.Columns = make([]schema.Column, len(rows.columns))
	for _, i := range rows.columns.readPositions() {
		column := s.Get(rows.columns[i])
		t.Columns[i] = schema.Column{Name: column.Name, Affinity: column.Stored}
	}
	t.FindStored()

	n := s.newScan(&logical.Scan{Table: t, Columns: rows.columns}, rows.identity, predicates)
	n.inputs = []node{subplan}
	n.size = min(n.size, rows.size)
	n.neverAllNull = rows.neverAllNull
	return n
}

// newScan is given a table whose Columns are the layout of the scan's rows.
func (s scope) newScan(table *logical.Scan, id identity, predicates []*expr.Expr) *scan {
	n := &scan{base: base{scope: s}, lookup: s.Lookup(table, predicates), predicates: predicates}
	n.columns, n.identity = table.Columns, id
	n.columnsRead = change.ColumnsOf(n.columns.readPositions()...)
	n.findConditions()
	n.findRoutingKeys()
	switch {
	case n.lookup.Unique(nil):
		n.size = single
	case len(n.lookup.Fixed) > 0 && n.lookup.Seeks(nil, nil):
		n.size = sought
	case len(predicates) > 0:
		n.size = min(n.sizeOf(n.where), filtered)
	default:
		n.size = whole
	}
	n.findRange()
	return n
}

func (n *scan) exprs() []*expr.Expr { return n.predicates }

// leafTests reports whether the leaf is given about all that the predicates ask.
func (n *scan) leafTests() bool { return len(n.where)+len(n.lookup.Fixed) >= len(n.predicates) }

func (n *scan) answers(a access) quality {
	switch match, order := n.lookup.Access(a.match, a.order); {
	case n.lookup.Seeks(match, order):
		return seeking
	case len(order) > 1 && n.lookup.Seeks(match, order[:1]):
		return sortingTies
	case len(match) == 0 && len(order) > 0 && n.lookup.Walks(order):
		return walking
	}
	return scanning
}

func (n *scan) path(_ *pathPlanner, a access) *op.Path {
	match, order := n.lookup.Access(a.match, a.order)
	path := indexPath(slices.Concat(n.lookup.Fixed, match), order)
	path.Asked = n.lookup.Terms(a.order)
	for i, k := range a.order { // Terms has dropped this for a NOT NULL column, but a start may hold the NULL of a padded row
		path.Asked[i].NullsHigh = k.NullsHigh
	}
	path.Total = logical.Covers(slices.Concat(a.match, a.order), n.identity.keys()...)
	path.Unindexed = !n.lookup.Seeks(match, order)
	if path.Stored = !n.lookup.Table.InMemory; path.Unindexed || !path.Stored {
		return path
	}
	if len(order) > 0 {
		path.InOrder = n.withoutRivals(order[0])
	}
	isList := func(c source.Condition) bool { return c.Op == source.InElements }
	if len(match) > 0 && slices.ContainsFunc(n.where, isList) { // SQLite would read the whole list for each probe
		path.Leaf = new(n.leafScan(slices.DeleteFunc(slices.Clone(n.where), isList)))
	}
	return path
}

// leafScan returns what the leaf is told of the scan, with some conditions.
func (n *scan) leafScan(where []source.Condition) source.Scan {
	return source.Scan{Table: n.lookup.Table, Columns: n.columnsRead, Where: where, Texts: new(source.Texts)}
}

// withoutRivals returns the scan without the conditions that an index could serve
// in place of the one that starts an order with first, or nil if there are none.
func (n *scan) withoutRivals(first value.Term) *source.Scan {
	where := slices.DeleteFunc(slices.Clone(n.where), func(c source.Condition) bool {
		sameIndex := c.Op > source.Flag && !c.Op.IsList() && (c.Column == first.Column || c.Op == source.Eq)
		return !sameIndex && n.mayUseIndex(c)
	})
	if len(where) == len(n.where) {
		return nil
	}
	return new(n.leafScan(where))
}

func (n *scan) mayUseIndex(c source.Condition) bool {
	if c.Op == source.All || c.Op == source.Any {
		return slices.ContainsFunc(c.Parts, n.mayUseIndex)
	}
	return c.Computed != "" || c.Op != source.Flag && slices.ContainsFunc(n.lookup.Indexes, func(x schema.Index) bool {
		next := logical.Leading(x, n.lookup.Fixed)
		return next < len(x.Order) && x.Order[next].Column == c.Column
	})
}

func (n *scan) compile(c *compiler, inputs []op.Node) op.Node {
	if len(inputs) > 0 {
		c.plan.Subplans = append(c.plan.Subplans, Subplan{n.lookup.Table, &op.Emit{Input: inputs[0]}})
	}
	compiled := &op.Scan{
		Scan:         n.leafScan(n.where),
		Args:         n.compileAll(nil, n.args),
		Filter:       n.compileTest(n.columns, n.predicates...),
		Exact:        len(n.lookup.Fixed) == len(n.predicates),
		RoutingKey:   n.compileRoutingKey(n.routingKey),
		Alternatives: n.compileRoutingKeys(n.alternatives),
		All:          &op.Path{Match: n.lookup.Fixed, Unindexed: !n.lookup.Seeks(nil, nil)},
		Range:        n.compileRange(),
		Rank:         c.rank,
	}
	if n.size > single {
		compiled.Whole = selectAll(n)
	}
	for _, equality := range n.lookup.Equalities {
		if !equality.Converts {
			compiled.Fixed = append(compiled.Fixed, n.compileExpr(nil, equality.Value))
		}
	}
	compiled.Paths = append(n.askedPaths(), compiled.All)
	c.scans[n] = compiled
	c.plan.Scans = append(c.plan.Scans, compiled)
	return compiled
}

func (n *scan) describe() *Operator {
	o := &Operator{Name: "shared", Reason: "its input reads no parameter, so it is kept once for all subscribers", State: "every input row"}
	if len(n.inputs) == 0 {
		o = &Operator{Name: "scan", Detail: n.lookup.Name(), Reason: "each changed row is tested"}
	}
	if len(n.predicates) > 0 {
		o.Detail = strings.TrimSpace(o.Detail + " WHERE " + n.Format(expr.NewAnd(n.predicates...)))
	}
	n.advise(o)
	return o
}
