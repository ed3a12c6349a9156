package logical

import (
	"fmt"
	"slices"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// from is a bound FROM clause.
type from struct {
	rel Rel
	// order is that of a lone subquery, which carries over. joinOrder is that of the first item whose order survives a join.
	order, joinOrder []Key
	// conditions are bound after the select list, since they may use its aliases.
	conditions []condition
	calls      []tableCall
}

type condition struct {
	predicates *[]*expr.Expr // of its join
	on         ast.Expr
	// padded is the item that it joins, if that is a left join.
	padded Rel
	// floats means that it may as well be part of WHERE.
	floats bool
}

func has(ref *ast.TableRef, t ast.JoinType) bool { return ref.Join != nil && ref.Join.Type&t != 0 }

// joins binds a list of FROM items. If padded, an outer join can put NULLs in place of their rows.
func (s *names) joins(f *from, refs []*ast.TableRef, padded, nested bool) (rel Rel) {
	isRight := func(ref *ast.TableRef) bool { return has(ref, ast.JoinRight) }
	first := len(s.sources)
	for i, ref := range refs {
		left := len(s.sources)
		floats := !nested && !has(ref, ast.JoinLeft) && !slices.ContainsFunc(refs, isRight)
		item := s.item(f, ref, padded || has(ref, ast.JoinLeft) || slices.ContainsFunc(refs[i+1:], isRight))
		if unnest, ok := item.(*Unnest); ok && isUnnest(ref) && i > 0 && s.lateral(unnest) {
			rel = s.joinLateral(f, rel, unnest, ref, floats)
			continue
		}
		if i == 0 {
			rel = item
			continue
		}
		join := &Join{Sides: [2]Rel{rel, item}, Preserved: [2]bool{has(ref, ast.JoinLeft), isRight(ref)}}
		if ref.On != nil {
			c := condition{predicates: &join.On, on: ref.On, floats: floats}
			if has(ref, ast.JoinLeft) && !isRight(ref) {
				c.padded = item
			}
			f.conditions = append(f.conditions, c)
		}
		rel, f.order = join, f.joinOrder
		if ref.Using != nil || has(ref, ast.JoinNatural) {
			if nested || ref.List != nil {
				s.unsupported("USING or NATURAL with a join in parentheses")
			}
			s.using(join, ref, s.sources[first:left], s.sources[len(s.sources)-1])
		}
	}
	return rel
}

// using sets the condition of a join with USING or NATURAL, and what the bare names of its columns stand for.
func (s *names) using(join *Join, ref *ast.TableRef, left []*source, right *source) {
	for _, r := range right.columns {
		if ref.Using != nil && !slices.ContainsFunc(ref.Using, func(id *ast.Ident) bool { return sameName(id.Name, r.name) }) {
			continue
		}
		i := slices.IndexFunc(left, func(src *source) bool { return src.find(r.name) != nil })
		if i < 0 {
			continue
		}
		l := left[i].find(r.name)
		either := l.bare()
		if l.merged != nil && (either.Affinity != l.Affinity || either.Collation != l.Collation) {
			s.unsupported("a chain of outer joins USING a column whose affinity or collation differs")
		}
		join.On = append(join.On, sqlexpr.Compare(expr.Eq, s.use(either), s.use(r.output)))
		r.hidden = true
		switch join.Preserved {
		case [2]bool{false, true}:
			l.merged = &r.output
		case [2]bool{true, true}:
			either.Expr = &expr.Expr{Op: expr.Call, Name: "coalesce", Args: []*expr.Expr{either.Expr, r.Expr}}
			l.merged = &either
		}
	}
}

func (s *names) item(f *from, ref *ast.TableRef, padded bool) Rel {
	src := new(source)
	var r *relation
	switch {
	case ref.List != nil:
		if ref.Alias != nil {
			s.unsupported("an alias for a join in parentheses")
		}
		return s.joins(f, ref.List, padded, true)
	case ref.Select != nil:
		r = s.derived(s.subselect(ref.Select, s.outer, s.ctes), nil)
	case isUnnest(ref):
		return s.unnest(f, ref)
	default:
		src.name = ref.Name.Name.Name
		r = s.relationNamed(ref.Name, ref.Alias, s.outer, src)
		if virtual, ok := r.rel.(*Virtual); ok && src.rowid != nil {
			virtual.padded, s.virtuals = padded, append(s.virtuals, virtual)
			s.takeArguments(virtual, ref.Args)
			f.calls = append(f.calls, tableCall{ref.Args, len(s.sources)})
		}
	}
	if ref.Alias != nil {
		src.name = ref.Alias.Name
	}
	if padded { // an expression evaluated after the join would miss the padding
		var ids []expr.ColumnID
		r.rel, ids = s.compute(r.rel, r.exprs())
		for i, id := range ids {
			r.columns[i].Expr = expr.NewColumn(id)
		}
		s.nullable(r.rel)
	}
	src.add(r.columns)
	s.sources, f.order = append(s.sources, src), r.order
	if r.ordersJoins && !padded && f.joinOrder == nil {
		f.joinOrder = r.order
	}
	return r.rel
}

// relationNamed binds a CTE, a view or a table. It gives src the columns that a star leaves out.
func (s *names) relationNamed(name *ast.QualifiedName, alias *ast.Ident, outer *names, src *source) (r *relation) {
	for w := s.ctes; w != nil && name.Schema == nil; w = w.outer {
		i := slices.IndexFunc(w.ctes, func(c *ast.CTE) bool { return sameName(c.Name.Name, name.Name.Name) })
		if i < 0 {
			continue
		}
		switch cte := w.ctes[i]; {
		case w.loops[cte] != nil:
			return s.reference(w.loops[cte])
		case anchorArms(cte) < len(cte.Select.Cores):
			return s.isolated(w, nil, cte, func() *relation { return s.recursion(cte, outer, w) })
		default:
			return s.derived(s.subselect(cte.Select, outer, w), cte.Columns)
		}
	}

	table, view, err := s.schema.Lookup(name.Name.Name)
	if name.Schema != nil && !sameName(name.Schema.Name, "main") {
		s.unsupported("the database %s", name.Schema.Name)
	}
	s.fail(err)
	if s.err != nil {
		return failed()
	}
	if table != nil {
		if alias == nil {
			alias = name.Name
		}
		if table.Virtual != nil {
			r, src.rowid, src.hidden = s.virtual(table, alias.Name)
		} else {
			r, src.rowid = s.table(table, alias.Name)
		}
		return r
	}
	var columnNames []*ast.Ident
	for _, c := range view.Columns {
		columnNames = append(columnNames, c.Name)
	}
	defer func(sql string) { s.sql = sql }(s.sql)
	s.sql = view.SQL
	r = s.derived(s.subselect(view.Select, nil, nil), columnNames)
	for _, c := range r.columns {
		if slices.Contains(schema.RowidNames, value.Fold(c.name)) { // SQLite may name it after the rowid's alias
			s.unsupported("a view with a column named %s", c.name)
		}
	}
	return r
}

// derived returns a subquery as the query around it sees it.
func (b *binder) derived(r *relation, columnNames []*ast.Ident) *relation {
	taken := map[string]bool{}
	for i := range r.columns {
		c := &r.columns[i]
		if i < len(columnNames) {
			c.name = columnNames[i].Name
		}
		if sameName(c.name, "true") || sameName(c.name, "false") {
			c.name = fmt.Sprintf("column%d", i+1)
		}
		for base, n := c.name, 1; taken[value.Fold(c.name)]; n++ {
			c.name = fmt.Sprintf("%s:%d", base, n)
		}
		taken[value.Fold(c.name)] = true
		if c.mixture != nil {
			b.settle(c)
		}
		c.Expr, c.Origin = b.Plain(c.Expr), sqlexpr.Implicit
	}
	return r
}

func (b *binder) table(t *schema.Table, alias string) (r *relation, rowid *output) {
	if t.Identity == nil {
		b.unsupported("the table %s, whose rows cannot be told apart", t.Name)
	}
	scan := &Scan{Table: t, Alias: alias, Conditions: map[string]*expr.Expr{}}
	columns := make([]output, len(t.Columns))
	for i, c := range t.Columns {
		id := b.Add(Column{Name: alias + "." + c.Name, Stored: c.Affinity, NotNull: c.NotNull, Scan: scan})
		scan.Columns = append(scan.Columns, id)
		operand := sqlexpr.Operand{Expr: expr.NewColumn(id), Affinity: c.Affinity, Collation: c.Collation, Origin: sqlexpr.Implicit}
		columns[i] = output{name: c.Name, Operand: operand}
		if c.CustomCollation != "" {
			columns[i].unusable = "the collation " + c.CustomCollation
		}
	}
	if t.Rowid >= 0 {
		columns[t.Rowid].Collation, columns[t.Rowid].Origin = value.Binary, sqlexpr.NoCollation
		rowid = &columns[t.Rowid]
	}
	own := &source{name: t.Name}
	own.add(columns)
	b.expandVirtual(t, own)
	for i, c := range own.columns {
		columns[i] = c.output
	}
	for _, x := range t.Indexes {
		if e := b.bindStored(own, x.Where).Expr; e != nil {
			scan.Conditions[x.Name] = e
		}
		computed := slices.Clone(x.Expressions)
		for _, term := range x.Order {
			if c := t.Columns[term.Column]; c.Virtual {
				computed = append(computed, schema.Quote(c.Name))
			}
		}
		for _, sql := range computed {
			if bound := b.bindStored(own, sql); bound.Expr != nil {
				scan.Indexed = append(scan.Indexed, Indexed{sql, bound.Expr, bound.Affinity, bound.Collation})
			}
		}
	}
	return &relation{rel: scan, columns: slices.Clone(columns[:t.Declared])}, rowid
}

// bindStored binds an expression from a table's schema. If it cannot, the result has no Expr.
func (b *binder) bindStored(table *source, sql string) (none sqlexpr.Operand) {
	if sql == "" {
		return none
	}
	e, err := parser.ParseExpr(sql)
	if err != nil {
		return none
	}
	attempt := b.attempt(table)
	if bound := attempt.bind(e); attempt.succeeded() {
		return bound
	}
	return none
}

// expandVirtual replaces each VIRTUAL column by its expression, since a change does not carry its value.
func (b *binder) expandVirtual(t *schema.Table, own *source) {
	var pending []int
	columns := own.columns
	for i, c := range t.Columns {
		if c.Virtual && c.CustomCollation == "" {
			columns[i].unusable = "the generated column " + c.Name
			pending = append(pending, i)
		}
	}
	// One may use another that is declared after it, so go round until none is left that can be bound.
	for before := -1; len(pending) != before; {
		before = len(pending)
		pending = slices.DeleteFunc(pending, func(i int) bool {
			e := b.bindStored(own, t.Columns[i].Generated).Expr
			if e != nil {
				columns[i].Expr = &expr.Expr{Op: expr.Coerce, Affinity: columns[i].Affinity, Args: []*expr.Expr{e}}
				columns[i].unusable = ""
			}
			return e != nil
		})
	}
}
