package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/logical"
)

func hasTerm(terms value.Order, term value.Term) bool { return terms.Index(term) >= 0 }

// unique reports whether at most one row can have given values in the columns of equal.
func unique(t *schema.Table, equal value.Order) bool {
	return slices.ContainsFunc(t.Indexes, func(x schema.Index) bool { return !x.Partial && x.Unique > 0 && leading(x, equal) >= x.Unique })
}

// leading returns how many of an index's first terms are in equal.
func leading(x schema.Index, equal value.Order) (n int) {
	for n < len(x.Order) && hasTerm(equal, x.Order[n]) {
		n++
	}
	return n
}

// findIndexes keeps a partial index only if each part of its condition is among the predicates.
func (sc *scanner) findIndexes(r *logical.Scan, predicates []*expr.Expr) {
	for _, x := range sc.table.Indexes {
		missing := func(e *expr.Expr) bool {
			// A fetch by a column, like a comparison of it, passes over its NULLs.
			leads := e.Op == expr.NotNull && len(x.Order) > 0 && sc.position(e.Args[0]) == x.Order[0].Column
			return !leads && !slices.ContainsFunc(predicates, func(own *expr.Expr) bool { return expr.Equal(e, own) })
		}
		if condition := r.Conditions[x.Name]; !x.Partial || condition != nil && !slices.ContainsFunc(expr.Conjuncts(condition), missing) {
			sc.indexes = append(sc.indexes, x)
		}
	}
}

// sizeOf says how far an index can narrow the rows that meet all of some conditions.
func (sc *scanner) sizeOf(conditions []source.Condition) size {
	least := whole
	for i, c := range conditions {
		own := narrowed
		switch c.Op {
		case source.All:
			own = sc.sizeOf(c.Parts)
		case source.Any:
			own = narrow
			for j := range c.Parts {
				own = max(own, sc.sizeOf(c.Parts[j:j+1]))
			}
			if sc.table.InMemory { // whose leaf cannot seek to each branch
				own = narrowed
			}
		case source.Eq, source.In, source.Lt, source.Le, source.Gt, source.Ge:
			closes := func(other source.Condition) bool {
				return other.Column == c.Column && other.Computed == c.Computed && other.Op >= source.Lt && other.Op <= source.Ge && other.Op >= source.Gt != (c.Op >= source.Gt)
			}
			switch {
			case c.Computed == "" && !sc.indexed(value.Order{{Column: c.Column, Collation: c.Collation}}, nil):
			case c.Op == source.Eq || c.Op == source.In || slices.ContainsFunc(conditions[:i], closes):
				own = narrow
			default:
				own = ranged
			}
		}
		least = min(least, own)
	}
	return least
}

// adviseList records the index for an IN list that an ordered fetch would otherwise test on every row.
func (sc *scanner) adviseList() {
	i := slices.IndexFunc(sc.node.Where, func(c source.Condition) bool { return c.Op == source.In })
	if i >= 0 && sc.sizeOf(sc.node.Where) > ranged {
		sc.advise(value.Order{{Column: sc.node.Where[i].Column, Collation: sc.node.Where[i].Collation}}, nil)
	}
}

// indexed reports whether a fetch can seek to its rows and find them in order.
func (sc *scanner) indexed(match, order value.Order) bool {
	equal := slices.Concat(sc.fixed, match)
	if sc.table.InMemory || len(equal)+len(order) == 0 || unique(sc.table, equal) {
		return true
	}
	// The index has to narrow the fetch by what varies, or failing that by some constant.
	selective := match
	if len(match) == 0 {
		selective = sc.fixed
	}
	return slices.ContainsFunc(sc.indexes, func(x schema.Index) bool {
		n := leading(x, equal)
		narrows := len(selective) == 0 || slices.ContainsFunc(x.Order[:n], func(t value.Term) bool { return hasTerm(selective, t) })
		return (narrows || x.Partial && len(match) == 0) && sorts(x, n, equal, order)
	})
}

// sorts reports whether an index, from its nth term on, holds rows in order or in reverse.
func sorts(x schema.Index, n int, equal, order value.Order) bool {
	var flipped bool
	for i, term := range order {
		for n < len(x.Order) && hasTerm(equal, x.Order[n]) {
			n++
		}
		if x.Unique > 0 && n >= x.Unique {
			return true
		}
		if n == len(x.Order) || !hasTerm(x.Order[n:n+1], term) || i > 0 && (term.NullsHigh || flipped != (term.Desc != x.Order[n].Desc)) {
			return false
		}
		flipped = term.Desc != x.Order[n].Desc
		n++
	}
	return true
}

// advise records the index that would serve a fetch.
func (sc *scanner) advise(match, order value.Order) {
	t := sc.table
	sc.info.Reason = "each changed row is tested, but with no index to serve it, a fetch scans the table"
	if len(order) > 1 && sc.indexed(match, order[:1]) {
		sc.info.Reason = "each changed row is tested, but an index gives only the start of the order, so a fetch sorts the rows that tie in that"
	}
	// Every index ends with the rowid, ascending. Otherwise the first term may as well be.
	if last := len(order) - 1; last >= 0 && order[last].Column == t.Rowid {
		if order[last].Desc {
			order = order.Reversed()
		}
		order = order[:last]
	} else if last >= 0 && order[0].Desc {
		order = order.Reversed()
	}
	var (
		terms value.Order
		specs []string
	)
	name := t.Name + "_by"
	for _, term := range slices.Concat(match, sc.fixed, order) {
		if hasTerm(terms, term) || term.Column >= t.Declared {
			continue
		}
		column := t.Columns[term.Column]
		spec := schema.Identifier(column.Name)
		name += "_" + column.Name
		if term.Collation != column.Collation {
			spec, name = spec+" COLLATE "+term.Collation.String(), name+"_"+value.Fold(term.Collation.String())
		}
		if term.Desc {
			spec, name = spec+" DESC", name+"_desc"
		}
		terms, specs = append(terms, term), append(specs, spec)
	}
	// If that index exists already, none can serve the order, as with NULLS LAST on a later term.
	exists := slices.ContainsFunc(t.Indexes, func(x schema.Index) bool {
		return !x.Partial && len(x.Order) >= len(terms) && slices.EqualFunc(x.Order[:len(terms)], terms, func(a, b value.Term) bool {
			b.NullsHigh = false
			return a == b
		})
	})
	for base, n := name, 2; slices.ContainsFunc(t.Indexes, func(x schema.Index) bool { return value.Fold(x.Name) == value.Fold(name) }); n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	advice := fmt.Sprintf("CREATE INDEX %s ON %s (%s)", schema.Identifier(name), schema.Identifier(t.Name), strings.Join(specs, ", "))
	if !exists && !slices.Contains(sc.info.Indexes, advice) {
		sc.info.Indexes = append(sc.info.Indexes, advice)
	}
}
