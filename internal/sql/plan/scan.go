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

// scanner plans the fetches of one scan.
type scanner struct {
	*planner
	table   *schema.Table
	columns layout
	node    *op.Scan
	info    *Operator
	// fixed lists the columns that the filter holds equal to constants.
	fixed value.Order
	args  []*expr.Expr
	// indexes lists those that hold every row that passes the filter.
	indexes     []schema.Index
	expressions []logical.Indexed
}

func (p *planner) scan(r *logical.Scan, predicates []*expr.Expr, need wants) (*stream, []*expr.Expr) {
	t := r.Table
	columns := slices.Repeat(layout{unread}, len(r.Columns))
	var identity []logical.Key
	for _, term := range t.Identity {
		identity = append(identity, logical.Key{Column: r.Columns[term.Column], Collation: term.Collation, Desc: term.Desc})
		columns[term.Column] = r.Columns[term.Column]
	}
	for i, id := range r.Columns {
		if need.Has(id) {
			columns[i] = id
		}
	}
	info := &Operator{Name: "scan", Detail: t.Name, Reason: "each changed row is tested"}
	if value.Fold(r.Alias) != value.Fold(t.Name) {
		info.Detail += " AS " + r.Alias
	}
	return p.scanTable(r, columns, identity, info, predicates)
}

// scanTable reads some columns of a table. It applies the predicates that have no subquery, and returns the rest.
func (p *planner) scanTable(r *logical.Scan, columns layout, identity []logical.Key, info *Operator, predicates []*expr.Expr) (*stream, []*expr.Expr) {
	t := r.Table
	var read []int
	for i, id := range columns {
		if id != unread {
			read = append(read, i)
		}
	}
	own, rest := partition(predicates, func(e *expr.Expr) bool { return len(p.subqueries(e)) == 0 })
	node := &op.Scan{Scan: source.Scan{Table: t, Columns: change.ColumnsOf(read...), Texts: new(source.Texts)}, Filing: op.Filing{Route: source.Route{Table: t}}}
	sc := &scanner{planner: p, table: t, columns: columns, node: node, info: info, expressions: r.Indexed}
	s := &stream{
		shape: shape{columns: columns, identity: fixedIdentity(identity), size: whole},
		info:  info, quality: sc.quality, commit: sc.path, scanner: sc,
		node: func(_ []op.Node, rank int) op.Node {
			node.Rank, node.Paths = rank, append(node.Paths, node.All)
			p.scans = append(p.scans, node)
			return node
		},
	}
	sc.findIndexes(r, own)
	if len(own) > 0 {
		info.Detail = strings.TrimSpace(info.Detail + " WHERE " + p.Format(expr.NewAnd(own...)))
		node.Filter, s.size = p.compileTest(columns, info, own...), narrowed
		s.personal = sc.useFilter(own)
	}
	node.Exact = len(sc.fixed) == len(own)
	switch {
	case unique(t, sc.fixed):
		s.size = single
	case len(sc.fixed) > 0 && sc.indexed(nil, nil):
		s.size = narrow
	default:
		s.size = min(s.size, sc.sizeOf(node.Where))
	}
	node.All = &op.Path{Match: sc.fixed, Unindexed: !sc.indexed(nil, nil)}
	if node.All.Unindexed && len(p.outer) > 0 { // it is fetched for each new outer row
		sc.advise(nil, nil)
	}
	if len(node.Filing.Terms)+len(node.Either) == 0 && p.correlated(own) {
		info.Reason = "no equality ties it to the outer row, so a change is tested for every outer row"
	}
	return s, rest
}

func (p *planner) correlated(predicates []*expr.Expr) (found bool) {
	p.Visit(predicates, func(id expr.ColumnID) bool {
		found = found || p.isOuter(id)
		return false
	})
	return found
}

// useFilter derives the route, the fixed columns and the leaf's conditions from the filter.
// It reports whether the route differs from view to view.
func (sc *scanner) useFilter(predicates []*expr.Expr) (personal bool) {
	var equalities []comparison
	partial := slices.ContainsFunc(sc.table.Indexes, func(x schema.Index) bool { return x.Partial })
	for _, e := range predicates {
		c, ok := sc.comparison(e)
		if ok && c.op == expr.Eq {
			equalities = append(equalities, c)
		} else if ok && c.op == expr.Is && sc.varies(c.value) {
			sc.file(&sc.node.Filing, c)
			personal = true
		}
		// A literal goes into the leaf's SQL as well if it may select a partial index. SQLite then tests it for each row.
		if !ok || c.op != expr.Eq || c.converts || c.value.Op == expr.Const && partial {
			sc.node.Where = append(sc.node.Where, sc.conditions(e)...)
		}
	}
	slices.SortStableFunc(equalities, func(a, b comparison) int { return a.column - b.column })
	for _, c := range equalities {
		if sc.file(&sc.node.Filing, c); !c.converts {
			sc.fixed = append(sc.fixed, value.Term{Column: c.column, Collation: c.collation})
			sc.node.Fixed = append(sc.node.Fixed, sc.compile(nil, sc.info, c.value))
		}
		personal = personal || sc.varies(c.value)
	}
	for _, e := range predicates {
		if disjuncts(e) == nil || !sc.varies(e) || sc.constant(e) {
			continue
		}
		// An optional filter narrows only the views that use it.
		if sc.node.Either == nil || optional(sc.node.Either) {
			if either := sc.filings(e); sc.node.Either == nil || either != nil && !optional(either) {
				sc.node.Either = either
			}
		}
	}
	sc.node.Args = sc.compileAll(nil, sc.info, sc.args)
	return personal || sc.node.Either != nil
}

func optional(filings []op.Filing) bool {
	return slices.ContainsFunc(filings, func(f op.Filing) bool { return f.When != nil })
}

// file adds an equality to a filing.
func (sc *scanner) file(f *op.Filing, c comparison) {
	term := source.RouteTerm{Column: c.column, Collation: c.collation, MatchesNull: c.op == expr.Is}
	if c.converts {
		term.Affinity = c.affinity
	}
	f.Terms, f.Key = append(f.Terms, term), append(f.Key, sc.compile(nil, sc.info, c.value))
}

// terms returns an access by position. The order leaves out the terms that are
// constant within a fetch, since SQLite would scan to find a start on one of those.
func (sc *scanner) terms(a access) (match, order value.Order) {
	match = sc.normal(sc.columns.order(a.match))
	return match, slices.DeleteFunc(sc.normal(sc.columns.order(a.order)), func(term value.Term) bool {
		return hasTerm(match, term) || hasTerm(sc.fixed, term)
	})
}

// normal drops distinctions that the column's values cannot show, since they would keep SQLite from an index.
func (sc *scanner) normal(order value.Order) value.Order {
	for i := range order {
		if order[i].Column == sc.table.Rowid {
			order[i].Collation = value.Binary
		}
		order[i].NullsHigh = order[i].NullsHigh && !sc.table.Columns[order[i].Column].NotNull
	}
	return order
}

func (sc *scanner) quality(a access) quality {
	if match, order := sc.terms(a); !sc.indexed(match, order) {
		return scanning
	}
	return seeking
}

func (sc *scanner) path(a access) *op.Path {
	match, order := sc.terms(a)
	path := forwards(slices.Concat(sc.fixed, match), order)
	path.Asked = sc.normal(sc.columns.order(a.order))
	if path.Unindexed = !sc.indexed(match, order); path.Unindexed {
		sc.advise(match, order)
	} else if len(order) > 0 && !sc.table.InMemory {
		if path.Walk = sc.withoutRivals(order[0]); len(path.Match) == 0 {
			sc.adviseList()
		}
	}
	sc.node.Paths = append(sc.node.Paths, path)
	return path
}

// withoutRivals returns the scan without the conditions that an index could serve
// in place of the one that starts an order with first, or nil if there are none.
func (sc *scanner) withoutRivals(first value.Term) *source.Scan {
	walk := sc.node.Scan
	walk.Texts = new(source.Texts)
	walk.Where = slices.DeleteFunc(slices.Clone(walk.Where), func(c source.Condition) bool {
		own := c.Op > source.Flag && c.Op != source.In && (c.Column == first.Column || c.Op == source.Eq)
		return !own && sc.mayUseIndex(c)
	})
	if len(walk.Where) == len(sc.node.Where) {
		return nil
	}
	return &walk
}

func (sc *scanner) mayUseIndex(c source.Condition) bool {
	if c.Op == source.All || c.Op == source.Any {
		return slices.ContainsFunc(c.Parts, sc.mayUseIndex)
	}
	return c.Computed != "" || c.Op != source.Flag && slices.ContainsFunc(sc.indexes, func(x schema.Index) bool {
		n := leading(x, sc.fixed)
		return n < len(x.Order) && x.Order[n].Column == c.Column
	})
}
