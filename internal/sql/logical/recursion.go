package logical

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Recursion is a recursive CTE.
type Recursion struct {
	// Input is a Union that derives the rows. Its first arm is the anchor, and each of the others has a Working.
	// Its columns are the CTE's, and then the Lineage of the row that each was derived from.
	Input Rel
	// Derived lists those columns.
	Derived []expr.ColumnID
	Name    string
	Columns []expr.ColumnID
	Lineage
	// Distinct has the columns with their collations under UNION, and is nil under UNION ALL.
	Distinct []Key
	// Control lists the positions of the columns that decide which rows follow from a row.
	Control []int
	// MayRepeat means that it goes on for ever if a row agrees with one of its ancestors in those columns.
	MayRepeat bool
	// Lengthens means that a recursive arm may make a longer string of one of its row's, as it does of a path.
	Lengthens bool
}

// Lineage is the columns that a Recursion adds to its rows.
type Lineage struct {
	// Position tells the rows apart, and sorts them as SQLite yields them.
	Position expr.ColumnID
	// Checkpoint stands for an ancestor, by which a cycle is noticed.
	Checkpoint expr.ColumnID
}

func (l Lineage) columns() []expr.ColumnID { return []expr.ColumnID{l.Position, l.Checkpoint} }

func (c *Columns) newLineage() Lineage {
	return Lineage{c.Add(Column{Name: "position", NotNull: true}), c.Add(Column{Name: "checkpoint"})}
}

// Parts implements Rel.
func (r *Recursion) Parts() Parts {
	return Parts{Inputs: []Rel{r.Input}, Exprs: ColumnExprs(r.Derived), Adds: slices.Concat(r.Columns, r.columns()), KeepsRows: true}
}

// WithInputs implements Rel.
func (r *Recursion) WithInputs(inputs ...Rel) Rel {
	copied := *r
	copied.Input = inputs[0]
	return &copied
}

// Describe implements Rel.
func (r *Recursion) Describe(*Columns) string {
	if r.Distinct != nil {
		return "recursion " + r.Name + " by UNION"
	}
	return "recursion " + r.Name
}

// Working is the rows of the nearest Recursion or Piece above it, as one of its inputs reads them.
type Working struct {
	Name    string
	Columns []expr.ColumnID
	Lineage
}

// Parts implements Rel.
func (r *Working) Parts() Parts { return Parts{Adds: slices.Concat(r.Columns, r.columns())} }

// WithInputs implements Rel.
func (r *Working) WithInputs(...Rel) Rel { return r }

// Describe implements Rel.
func (r *Working) Describe(*Columns) string { return "the rows of " + r.Name + " so far" }

// InLoop reports whether r has a Working whose Recursion or Piece is above r.
func InLoop(r Rel) bool {
	switch r.(type) {
	case *Working:
		return true
	case *Recursion, *Piece:
		return false
	}
	return slices.ContainsFunc(r.Parts().Inputs, InLoop)
}

// anchorArms returns how many of a CTE's first arms do not read it. That is all of them unless it is recursive.
func anchorArms(cte *ast.CTE) int {
	readsItself := func(ref *ast.TableRef) bool {
		return ref.Name != nil && ref.Name.Schema == nil && sameName(ref.Name.Name.Name, cte.Name.Name)
	}
	cores := cte.Select.Cores
	for n := len(cores); ; n-- {
		if q, ok := cores[n-1].(*ast.SelectQuery); !ok || n == 1 || !slices.ContainsFunc(q.From, readsItself) {
			return n
		}
	}
}

// loop is a recursive CTE whose recursive arms are being bound.
type loop struct {
	name string
	// columns is what they take the CTE's columns to be like.
	columns []output
	working *Working // of the arm that was bound last
}

// reference returns the CTE as one of its own arms sees it.
func (b *binder) reference(l *loop) *relation {
	l.working = &Working{Name: l.name}
	r := &relation{rel: l.working}
	for _, c := range l.columns {
		id := b.Add(Column{Name: l.name + "." + c.name, Stored: b.storedAffinity(c.Expr), element: b.elementCopy(c.Expr)})
		c.Expr = expr.NewColumn(id)
		l.working.Columns, r.columns = append(l.working.Columns, id), append(r.columns, c)
	}
	l.working.Lineage = b.newLineage()
	return r
}

// recursion binds a recursive CTE, as the query around it sees it. ctes is the scope that the CTE belongs to.
//
// The types of its columns depend on all of its arms, and the recursive arms depend on those types. So they are bound
// with the anchor's types, and then again with the types that come of that, until those stay the same.
func (b *binder) recursion(cte *ast.CTE, outer *names, ctes *with) *relation {
	const maxRounds = 4
	l := &loop{name: cte.Name.Name}
	ctes.loops[cte] = l
	defer delete(ctes.loops, cte)
	inner := ctes.nested(cte.Select.With)

	anchors := anchorArms(cte)
	anchor := func() *relation {
		return b.selectStmt(&ast.SelectStmt{Cores: cte.Select.Cores[:anchors], Ops: cte.Select.Ops[:anchors-1]}, outer, inner)
	}
	gaps := len(b.gaps)
	l.columns = b.derived(anchor(), cte.Columns).columns
	for range maxRounds {
		b.gaps = b.gaps[:gaps]
		arms, workings := []*relation{anchor()}, []*Working{nil}
		for _, core := range cte.Select.Cores[anchors:] {
			arm, _ := b.selectCore(core.(*ast.SelectQuery), nil, outer, inner)
			arms, workings = append(arms, arm), append(workings, l.working)
		}
		if b.err != nil {
			return failed()
		}
		r := b.recurse(cte, arms, workings)
		if slices.EqualFunc(r.columns, l.columns, b.sameType) {
			return r
		}
		l.columns = r.columns
	}
	b.unsupported("the recursive CTE %s, whose columns have no settled affinity", l.name)
	return failed()
}

func (b *binder) sameType(x, y output) bool {
	return x.Affinity == y.Affinity && x.Collation == y.Collation && x.Loose == y.Loose && x.unusable == y.unusable &&
		b.storedAffinity(x.Expr) == b.storedAffinity(y.Expr) && b.elementCopy(x.Expr) == b.elementCopy(y.Expr)
}

// recurse makes a Recursion of its bound arms. workings has the Working of each, which for the anchor is nil.
func (b *binder) recurse(cte *ast.CTE, arms []*relation, workings []*Working) *relation {
	union, columns := b.unionOf(arms)
	rel := &Recursion{Input: union, Name: cte.Name.Name}
	r := &relation{rel: rel, columns: columns}
	collations := make([]value.Collation, len(columns))
	for i, c := range columns {
		collations[i] = c.Collation
	}
	b.derived(r, cte.Columns)

	for i, derived := range union.Columns {
		column := *b.Get(derived)
		column.Name = rel.Name + "." + r.columns[i].name
		rel.Columns = append(rel.Columns, b.Add(column))
		r.columns[i].Expr = expr.NewColumn(rel.Columns[i])
		if last := cte.Select.Ops[len(cte.Select.Ops)-1]; !last.All {
			rel.Distinct = append(rel.Distinct, Key{Column: rel.Columns[i], Collation: collations[i]})
		}
	}
	rel.Lineage = b.newLineage()
	r.order, r.ordersJoins = []Key{{Column: rel.Position}}, true
	rel.Control = b.control(union.Arms[1:], workings[1:])
	rel.MayRepeat = rel.Distinct == nil || counts(union.Arms[1:], workings[1:])

	union.Columns = append(union.Columns, b.newLineage().columns()...)
	rel.Derived = union.Columns
	for i, working := range workings {
		parent := []*expr.Expr{null.Expr, null.Expr}
		if working != nil {
			parent = ColumnExprs(working.columns())
			b.checkLinear(union.Arms[i].Input)
			rel.Lengthens = rel.Lengthens || b.lengthens(union.Arms[i], working)
			union.Arms[i].Order = b.siblingOrder(union.Arms[i].Input, working)
		}
		union.Arms[i].Exprs = append(union.Arms[i].Exprs, parent...)
	}
	if last := cte.Select.Cores[len(cte.Select.Cores)-1].(*ast.SelectQuery); last.OrderBy != nil || last.Limit != nil {
		b.gap("sort by a path column outside it, and bound its depth in its WHERE",
			"an ORDER BY or a LIMIT inside the recursive CTE "+rel.Name)
	}
	return r
}

// siblingOrder returns the order in which SQLite finds the children of a row, if just one index can find them, as one on
// (parent, position) does. Otherwise their identity decides.
func (b *binder) siblingOrder(arm Rel, working *Working) (order []Key) {
	_, predicates := Unfiltered(arm)
	for _, e := range predicates {
		at := slices.IndexFunc(e.Args, func(arg *expr.Expr) bool {
			return arg.Op == expr.Column && slices.Contains(working.Columns, arg.Column)
		})
		if e.Op != expr.Eq || at < 0 || e.Args[1-at].Op != expr.Column || b.Get(e.Args[1-at].Column).Scan == nil {
			continue
		}
		key := e.Args[1-at].Column
		scan := b.Get(key).Scan
		indexes := slices.DeleteFunc(slices.Clone(scan.Table.Indexes), func(x schema.Index) bool {
			isVirtual := func(term value.Term) bool { return scan.Table.Columns[term.Column].Virtual }
			return x.Partial || len(x.Order) == 0 || scan.Columns[x.Order[0].Column] != key || slices.ContainsFunc(x.Order, isVirtual)
		})
		if len(indexes) == 1 && indexes[0].Unique != 1 && Produces(arm).Has(key) {
			for _, term := range indexes[0].Order[1:] {
				order = append(order, Key{Column: scan.Columns[term.Column], Collation: term.Collation, Desc: term.Desc})
			}
			return order
		}
	}
	return nil
}

// checkLinear leaves to SQLite a recursive arm unless what it makes of several rows is what it makes of each, put together.
func (b *binder) checkLinear(r Rel) {
	for side, input := range r.Parts().Inputs {
		if !InLoop(input) {
			continue
		}
		if join, isJoin := r.(*Join); isJoin && join.Padded(side) || r.Parts().KeepsRows {
			b.gap("", "DISTINCT in a recursive arm, or an outer join that pads the CTE's own rows")
		}
		b.checkLinear(input)
	}
}

// control returns the positions of the columns that the recursive arms test or join by, and of those that go into them.
func (b *binder) control(arms []Arm, workings []*Working) (positions []int) {
	note := func(working *Working, exprs ...*expr.Expr) {
		for _, id := range b.Read(exprs, func(expr.ColumnID) bool { return true }) {
			if i := slices.Index(working.Columns, id); i >= 0 && !slices.Contains(positions, i) {
				positions = append(positions, i)
			}
		}
	}
	for i, arm := range arms {
		note(workings[i], Exprs(arm.Input)...)
	}
	for next := 0; next < len(positions); next++ {
		for i, arm := range arms {
			note(workings[i], arm.Exprs[positions[next]])
		}
	}
	return positions
}

// lengthens reports whether an arm computes some column by joining a string to that column's last value.
func (b *binder) lengthens(arm Arm, working *Working) (found bool) {
	joins := []string{"concat", "concat_ws", "printf", "format", "json_insert", "json_set", "json_array"}
	for i, column := range working.Columns {
		expr.Walk(arm.Exprs[i], func(e *expr.Expr) bool {
			if e.Op == expr.Concat || slices.Contains(joins, e.Name) {
				found = found || slices.Contains(b.Read(e.Args, nil), column)
			}
			return !found
		})
	}
	return found
}

// counts reports whether every recursive arm adds a positive constant to one column, as to a depth.
// UNION then takes no row for one of its ancestors.
func counts(arms []Arm, workings []*Working) bool {
	for column := range workings[0].Columns {
		all := true
		for i, arm := range arms {
			all = all && increments(arm.Exprs[column], workings[i].Columns[column])
		}
		if all {
			return true
		}
	}
	return false
}

func increments(e *expr.Expr, column expr.ColumnID) bool {
	if e.Op == expr.Stored {
		e = e.Args[0]
	}
	isOwn := func(arg *expr.Expr) bool { return arg.Op == expr.Column && arg.Column == column }
	isPositive := func(arg *expr.Expr) bool {
		return arg.Op == expr.Const && arg.Value.Kind() == value.Integer && arg.Value.Int() > 0
	}
	return e.Op == expr.Add && slices.ContainsFunc(e.Args, isOwn) && slices.ContainsFunc(e.Args, isPositive)
}

// StopsEarly reports whether the limit needs only the first rows of a Recursion below it.
func (r *Limit) StopsEarly() bool { return streamedRecursion(r) != nil }

// streamedRecursion returns that Recursion, or nil.
func streamedRecursion(limit *Limit) *Recursion {
	var sorted []expr.ColumnID // the positions of the pieces that have been passed
	for pending := []Rel{limit.Input}; len(pending) > 0; pending = pending[1:] {
		switch r := pending[0].(type) {
		case *Recursion:
			if len(limit.Order) == 0 || limit.Order[0].Column == r.Position || slices.Contains(sorted, limit.Order[0].Column) {
				return r
			}
		case *Piece:
			sorted, pending = append(sorted, r.Position), append(pending, r.Triggers...)
		case *Group, *Limit:
		default:
			pending = append(pending, r.Parts().Inputs...)
		}
	}
	return nil
}
