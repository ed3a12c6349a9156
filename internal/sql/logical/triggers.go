package logical

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// A piece is rerun only after a write that can concern it. To know those, each FROM clause in it is relaxed to a plain join
// of its tables under those predicates that have a rule. A row that is in no row of that join, before or after, does not matter.
// Such a join keeps nothing, and is routed by its parameters like any other.

// block is the tables of one FROM clause that are in every one of its rows, and what is known to hold for them.
type block struct {
	tables     []Rel
	predicates []*expr.Expr
	// A row of an inner block matters only along with one of this: it is the padded side of an outer join, or a subquery.
	inner []*block
}

// relaxer finds the triggers of one piece.
type relaxer struct {
	Scope
	// ownRows is the recursion whose rows the piece has, if it is one.
	ownRows Rel
	blocks  []*block
	blockOf map[*Scan]*block
	read    []expr.ColumnID        // by virtual tables
	seen    map[expr.ColumnID]bool // the subqueries
}

// newPiece returns a piece with the triggers of a tree. ownRows says that it yields every row of the Recursion that the tree is.
func (c *Columns) newPiece(root *Output, gap sqlexpr.Unsupported, ownRows bool) *Piece {
	x := &relaxer{Scope: Scope{Columns: c}, blockOf: map[*Scan]*block{}, seen: map[expr.ColumnID]bool{}}
	if ownRows {
		x.ownRows = root.Input
	}
	x.separate(root, false)
	piece := &Piece{Gap: gap}
	for _, top := range x.blocks {
		piece.Triggers = x.appendTriggers(piece.Triggers, top, &block{})
	}
	made := Produces(piece)
	piece.Watched = slices.DeleteFunc(append(c.allRead(root), x.read...), func(id expr.ColumnID) bool { return !made.Has(id) })
	for scan := range x.blockOf { // a column can also decide which rows come first, through an index
		for _, index := range scan.Table.Indexes {
			for _, term := range index.Order {
				if !scan.Table.Columns[term.Column].Virtual {
					piece.Watched = append(piece.Watched, scan.Columns[term.Column])
				}
			}
		}
	}
	return piece
}

// Watcher returns a query that has no rows, and that fails with op.ErrStale whenever those of q may have changed.
// It has q's gap if that cannot be told.
func (q *Query) Watcher(gap sqlexpr.Unsupported) *Query {
	piece := q.Scope.newPiece(q.Root, gap, false)
	piece.Lineage = q.Scope.newLineage()
	watcher := &Query{Root: &Output{Input: piece}, Scope: q.Scope}
	q.Scope.walkAll(q.Root, func(r Rel, _ Parts) {
		if virtual, ok := r.(*Virtual); ok && virtual.sources == nil {
			watcher.Gap = &gap
		}
	})
	return watcher
}

// separate adds a block for r. known says whether a Working in it is the piece's own rows.
func (x *relaxer) separate(r Rel, known bool) {
	own := new(block)
	x.blocks = append(x.blocks, own)
	x.collect(r, own, known)
}

// collect adds to a block the tables and predicates of r. It goes no further down than to an operator through which a
// row can matter without passing the predicates above, such as a limit. That has blocks of its own.
func (x *relaxer) collect(r Rel, to *block, known bool) {
	parts, inputsGoTo := r.Parts(), to
	switch r := r.(type) {
	case *Scan:
		to.tables, x.blockOf[r] = append(to.tables, r), to
	case *Working:
		if known {
			to.tables = append(to.tables, r)
		}
	case *Filter:
		to.predicates = append(to.predicates, r.Predicates...)
	case *Join:
		x.collectJoin(r, to, known)
		parts.Inputs = nil
	case *Output, *Compute, *Unnest:
	case *Virtual:
		for _, source := range r.sources {
			x.separate(source, false)
			x.read = append(x.read, x.allRead(source)...)
		}
	case *Recursion, *Piece:
		inputsGoTo, known = nil, r == x.ownRows
	default:
		inputsGoTo = nil
	}
	for _, input := range parts.Inputs {
		if inputsGoTo == nil {
			x.separate(input, known)
		} else {
			x.collect(input, to, known)
		}
	}
	x.collectSubqueries(parts.Reads())
}

func (x *relaxer) collectJoin(r *Join, to *block, known bool) {
	for side, input := range r.Sides {
		switch {
		case !r.Padded(side):
			x.collect(input, to, known)
		case r.Preserved[side]:
			x.separate(input, known)
		default:
			padded := &block{predicates: slices.Clone(r.On)}
			x.collect(input, padded, known)
			to.inner = append(to.inner, padded)
		}
	}
	if r.Inner() {
		to.predicates = append(to.predicates, r.On...)
	}
}

// collectSubqueries adds the subqueries that some expressions read. One that is correlated with a table goes inside its block.
func (x *relaxer) collectSubqueries(exprs []*expr.Expr) {
	x.Visit(exprs, func(id expr.ColumnID) bool {
		sub := x.Get(id).Subquery
		if sub == nil || x.seen[id] {
			return true
		}
		x.seen[id] = true
		first := len(x.blocks)
		x.separate(&Output{sub.Input, []*expr.Expr{sub.Value}, sub.Order}, false)
		if len(sub.Free) > 0 && x.blockOf[x.Get(sub.Free[0]).Scan] != nil {
			outer := x.blockOf[x.Get(sub.Free[0]).Scan]
			outer.inner, x.blocks = append(outer.inner, x.blocks[first:]...), x.blocks[:first]
		}
		return true
	})
}

// appendTriggers appends those for the tables of a block and of its inner blocks, given the blocks around it.
func (x *relaxer) appendTriggers(triggers []Rel, b, around *block) []Rel {
	all := &block{tables: slices.Concat(b.tables, around.tables)}
	var columns Set
	for _, table := range all.tables {
		columns = columns.With(table.Parts().Adds...)
	}
	for _, e := range slices.Concat(b.predicates, around.predicates) {
		if x.Within(columns, e) && !x.HasSubquery(e) && !hasOpaque(e) {
			all.predicates = append(all.predicates, e)
		}
	}
	for left := b.tables; len(left) > 0; {
		joined := x.linked(left[0], all)
		triggers = append(triggers, x.join(joined, all.predicates))
		left = slices.DeleteFunc(slices.Clone(left), func(table Rel) bool { return slices.Contains(joined, table) })
	}
	for _, inner := range b.inner {
		triggers = x.appendTriggers(triggers, inner, all)
	}
	return triggers
}

// links reports whether e is an equality by which a row of either table can look up the other's with nothing computed.
func (x *relaxer) links(e *expr.Expr, a, b Rel) bool {
	of := func(table Rel, arg *expr.Expr) bool {
		return arg.Op == expr.Column && x.Converted(arg, e.Affinity) && slices.Contains(table.Parts().Adds, arg.Column)
	}
	return e.Op == expr.Eq && (of(a, e.Args[0]) && of(b, e.Args[1]) || of(a, e.Args[1]) && of(b, e.Args[0]))
}

// linked returns a table and those that equalities lead to from it. That is just the table unless something among them
// differs from view to view, since a join would then cost each write its lookups and spare few reruns.
func (x *relaxer) linked(first Rel, b *block) []Rel {
	tables := []Rel{first}
	for i := 0; i < len(tables); i++ {
		for _, other := range b.tables {
			links := func(e *expr.Expr) bool { return x.links(e, tables[i], other) }
			if !slices.Contains(tables, other) && slices.ContainsFunc(b.predicates, links) {
				tables = append(tables, other)
			}
		}
	}
	if joined := x.join(tables, b.predicates); !InLoop(joined) && !x.Varies(Exprs(joined)...) {
		return tables[:1]
	}
	return tables
}

// join returns the join of some tables under the links among predicates, and those that read one table.
func (x *relaxer) join(tables []Rel, predicates []*expr.Expr) (joined Rel) {
	for i, table := range tables {
		own := SetOf(table.Parts().Adds...)
		next := Filtered(table, slices.DeleteFunc(slices.Clone(predicates), func(e *expr.Expr) bool { return !x.Belongs(own, e) })...)
		if i == 0 {
			joined = next
			continue
		}
		on := slices.DeleteFunc(slices.Clone(predicates), func(e *expr.Expr) bool {
			return !slices.ContainsFunc(tables[:i], func(earlier Rel) bool { return x.links(e, earlier, table) })
		})
		joined = &Join{Sides: [2]Rel{joined, next}, On: on}
	}
	return joined
}
