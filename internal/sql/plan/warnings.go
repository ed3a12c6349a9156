package plan

import (
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// warner finds the costs of a plan that follow the size of a table, for each write or for each view, and their remedies.
type warner struct{ found []string }

func warnings(root *result) []string {
	w := new(warner)
	if !root.once {
		w.firstResult(root)
	}
	walk(root, w.writes)
	w.held(root)
	return w.found
}

func (w *warner) add(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(w.found, text) {
		w.found = append(w.found, text)
	}
}

// large reports whether n may have about as many rows as a table.
func large(n node) bool { return n.common().size >= filtered }

// firstResult follows a fetch of all the rows of n.
func (w *warner) firstResult(n node) {
	inputs := n.common().inputs
	switch n := n.(type) {
	case *scan:
		if t := n.lookup.Table; !large(n) || t.InMemory || t.Virtual != nil {
			return
		} else if terms := n.soughtColumns(); len(terms) > 0 {
			w.add("Each first result scans %s. To avoid that: %s", t.Name, n.createIndex(terms))
		} else {
			w.add("Each first result scans %s. To avoid that, add a condition that an index serves, in each branch of an OR, "+
				"or a LIMIT in an index's order", t.Name)
		}
		return
	case *take:
		if w.page(n) {
			return
		}
	case *join:
		inputs = inputs[n.firstSide():]
	case *exists:
		if len(n.branches) > 0 && !large(n) {
			return
		}
	case *union:
		for _, arm := range inputs[1:] {
			w.firstResult(arm)
		}
	}
	if len(inputs) > 0 {
		w.firstResult(inputs[0])
	}
}

// page reports whether there is no more to say of a take's first result.
func (w *warner) page(n *take) bool {
	input := n.inputs[0]
	if _, held := input.(*arrange); held || n.ordered == nil {
		return false
	} else if !large(input) || answers(input, access{order: n.order}) >= sortingTies {
		return true
	}
	if table := sortedScan(input, n.order[0]); table != nil {
		advice := new(Operator)
		table.advise(advice)
		if len(advice.Indexes) > 0 {
			w.add("Each first result scans %s. To avoid that: %s", table.lookup.Table.Name, advice.Indexes[len(advice.Indexes)-1])
		}
		return len(advice.Indexes) > 0
	}
	key := n.Expr(n.order[0].Column)
	indexed := func(table *scan) bool {
		return slices.ContainsFunc(table.lookup.Indexed, func(x logical.Indexed) bool { return expr.Equal(x.Expr, key) })
	}
	if !slices.ContainsFunc(streamedScans(input), indexed) {
		w.add("Each first result sorts all rows by %s. To avoid that, keep that in a column or an index of one table", n.Format(key))
	}
	return true
}

func (w *warner) writes(n node) {
	switch n := n.(type) {
	case *scan:
		for _, asked := range n.asked {
			match, _ := n.lookup.Access(asked.match, nil)
			if t := n.lookup.Table; len(match) > 0 && large(n) && !n.lookup.Seeks(match, nil) && t.Virtual == nil {
				w.add("A write to another table can scan %s. To avoid that: %s", t.Name, n.createIndex(match))
			}
		}
	case *join:
		if c := &n.condition; !c.Keyed() && len(c.Inequalities) == 0 && large(n.inputs[0]) && large(n.inputs[1]) {
			w.add("Each write to one side of a join scans the other. To avoid that, join them by an equality")
		}
	}
}

// open reports whether nothing that differs from view to view picks out a few of n's rows.
func open(n node) bool {
	picked := false
	walk(n, func(n node) {
		table, ok := n.(*scan)
		_, limits := n.(*take)
		picked = picked || limits || ok && (table.personal || table.rangeNarrowness == twoSided || table.rangeUntil != nil)
	})
	return n.common().size > bounded && !picked
}

// held looks for the operators of one view that keep a row for each of a table's.
func (w *warner) held(n node) {
	b := n.common()
	if b.once {
		return
	}
	keeps, remedy := false, "pick its rows by an indexed equality, or compute what all have in common in a subquery that reads no parameter"
	switch n := n.(type) {
	case *result:
		keeps, remedy = true, "give it a LIMIT"
	case *arrange, *window, *partitions, extender:
		keeps = true
	case *group:
		keeps = len(n.rel.Keys) > 0 || n.rel.Variation == logical.InValue
	}
	if keeps && open(b.inputs[0]) {
		w.add("Each set of arguments holds its own copy of up to a whole table. To avoid that, %s", remedy)
	}
	for _, input := range b.inputs {
		w.held(input)
	}
}
