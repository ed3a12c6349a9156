package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// advise adds to the description of a scan what makes it slow, and the indexes that would help.
func (n *scan) advise(o *Operator) {
	if len(n.Outer) > 0 && !n.lookup.Seeks(nil, nil) { // it is fetched for each new outer row
		n.adviseIndex(o, nil, nil)
	}
	if len(n.routingKey.terms)+len(n.alternatives) == 0 && n.Correlated(n.predicates...) {
		o.Reason = "no equality ties it to the outer row, so a change is tested for every outer row"
	}
	for _, asked := range n.asked {
		match, order := n.lookup.Access(asked.match, asked.order)
		if asked.path.Unindexed {
			n.adviseIndex(o, match, order)
		} else if len(order) > 0 && len(asked.path.Match) == 0 && !n.lookup.Table.InMemory {
			n.adviseForList(o)
		}
	}
}

// adviseForList gives the index for an IN list that an ordered fetch would otherwise test on every row.
func (n *scan) adviseForList(o *Operator) {
	i := slices.IndexFunc(n.where, func(c source.Condition) bool { return c.Op.IsList() })
	if i >= 0 && n.sizeOf(n.where) > ranged {
		n.adviseIndex(o, value.Order{{Column: n.where[i].Column, Collation: n.where[i].Collation}}, nil)
	}
}

// adviseIndex gives the index that would serve a fetch.
func (n *scan) adviseIndex(o *Operator, match, order value.Order) {
	o.Reason = "each changed row is tested, but with no index to serve it, a fetch scans the table"
	if len(order) > 1 && n.lookup.Seeks(match, order[:1]) {
		o.Reason = "each changed row is tested, but an index gives only the start of the order, so a fetch sorts the rows that tie in that"
	}
	t := n.lookup.Table
	var terms value.Order
	for _, term := range slices.Concat(match, n.lookup.Fixed, indexOrder(t, order)) {
		if terms.Index(term) < 0 && term.Column < t.Declared {
			terms = append(terms, term)
		}
	}
	// If that index exists already, none can serve the order, as with NULLS LAST on a later term.
	exists := slices.ContainsFunc(t.Indexes, func(x schema.Index) bool {
		return !x.Partial && len(x.Order) >= len(terms) && slices.EqualFunc(x.Order[:len(terms)], terms, func(a, b value.Term) bool {
			b.NullsHigh = false
			return a == b
		})
	})
	if advice := n.createIndex(terms); !exists && !slices.Contains(o.Indexes, advice) {
		o.Indexes = append(o.Indexes, advice)
	}
}

// indexOrder returns the terms that an index needs to give an order, forwards or backwards.
// Every index ends with the rowid, ascending. If the order does not, its first term may as well be ascending.
func indexOrder(t *schema.Table, order value.Order) value.Order {
	last := len(order) - 1
	switch {
	case last < 0:
		return nil
	case order[last].Column == t.Rowid && order[last].Desc:
		return order.Reversed()[:last]
	case order[last].Column == t.Rowid:
		return order[:last]
	case order[0].Desc:
		return order.Reversed()
	}
	return order
}

// createIndex returns the statement for an index, with a name that the table's others do not have.
func (n *scan) createIndex(terms value.Order) string {
	t := n.lookup.Table
	if n.Advise != nil {
		return n.Advise(t, terms)
	}
	var specs []string
	stem := t.Name + "_by"
	for _, term := range terms {
		column := t.Columns[term.Column]
		spec := schema.Identifier(column.Name)
		stem += "_" + column.Name
		if term.Collation != column.Collation {
			spec += " COLLATE " + term.Collation.String()
			stem += "_" + value.Fold(term.Collation.Name())
		}
		if term.Desc {
			spec += " DESC"
			stem += "_desc"
		}
		specs = append(specs, spec)
	}
	name := stem
	taken := func(x schema.Index) bool { return value.Fold(x.Name) == value.Fold(name) }
	for i := 2; slices.ContainsFunc(t.Indexes, taken); i++ {
		name = fmt.Sprintf("%s_%d", stem, i)
	}
	return fmt.Sprintf("CREATE INDEX %s ON %s (%s)", schema.Identifier(name), schema.Identifier(t.Name), strings.Join(specs, ", "))
}

// soughtColumns returns those of an index by which SQLite could find the rows that pass the predicates.
func (n *scan) soughtColumns() value.Order {
	terms := slices.Clone(n.lookup.Fixed)
	for _, c := range n.where {
		if c.Column >= 0 && (c.Op.IsList() || c.Op >= source.Lt && c.Op <= source.Ge) {
			return append(terms, value.Term{Column: c.Column, Collation: c.Collation})
		}
	}
	return terms
}
