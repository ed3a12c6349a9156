package infer

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/typeset"
	"github.com/freshet/freshet/internal/data/value"
)

// from joins some items to those that are in whole already. That is the scope's own tables, or a join in parentheses.
func (w *walker) from(refs []*ast.TableRef, s *scope, whole *tables) {
	for _, ref := range refs {
		left, right := *whole, w.item(ref, s)
		var kind ast.JoinType
		if ref.Join != nil {
			kind = ref.Join.Type
		}
		padsLeft, padsRight := kind&ast.JoinRight != 0, kind&ast.JoinLeft != 0
		shared := sharedNames(ref, kind, left, right)
		*whole = tables{
			sources:   slices.Concat(left.sources, right.sources),
			visible:   slices.Concat(left.visible, right.visible),
			reordered: left.reordered || right.reordered || shared != nil && whole != &s.tables,
			optional:  left.optional || !padsRight && (right.optional || ref.On != nil || shared != nil),
		}

		w.condition(ref.On, s.seeing(whole))
		matched := nonNull(ref.On, s.seeing(whole), isTrue)
		for _, name := range shared {
			a, b := find(left.visible, name), find(right.visible, name)
			if a == nil || b == nil {
				w.fail(errNotUnderstood)
				return
			}
			matched = append(matched, a, b)
			w.merge(whole, a, b, kind, s)
		}
		if !padsRight {
			left.narrow(matched)
		}
		if !padsLeft {
			right.narrow(matched)
		}
		left.padIf(padsLeft)
		right.padIf(padsRight)
	}
}

// seeing returns the scope of an ON clause.
func (s *scope) seeing(t *tables) *scope {
	if t == &s.tables {
		return s
	}
	return &scope{outer: s.outer, ctes: s.ctes, tables: *t}
}

// sharedNames returns those of USING or of a NATURAL join.
func sharedNames(ref *ast.TableRef, kind ast.JoinType, left, right tables) (names []string) {
	for _, name := range ref.Using {
		names = append(names, name.Name)
	}
	if kind&ast.JoinNatural != 0 {
		for _, c := range right.visible {
			if other := find(left.visible, c.name); other != nil && !other.hidden && !c.hidden {
				names = append(names, c.name)
			}
		}
	}
	return names
}

// merge leaves one visible column for the two that USING compares.
func (w *walker) merge(whole *tables, left, right *column, kind ast.JoinType, s *scope) {
	whole.visible = slices.DeleteFunc(whole.visible, func(c *column) bool { return c == right })
	if kind&ast.JoinRight == 0 {
		return
	}
	x := w.read(right, s)
	if kind&ast.JoinLeft != 0 {
		x = anyOf(w.read(left, s), x)
	}
	own := newSource("", []output{{name: left.name, operand: x}})
	left.merged, whole.sources = own.columns[0], append(whole.sources, own)
	if i := slices.Index(whole.visible, left); i >= 0 {
		whole.visible[i] = left.merged
	}
}

// narrow is for the side of a join whose rows appear only if they match, which shows that some columns are not NULL.
func (t tables) narrow(matched []*column) {
	for _, c := range matched {
		if slices.Contains(t.sources, c.source) {
			c.Set, c.source.padded = c.Without(typeset.Null), false
		}
	}
}

func (t tables) padIf(condition bool) {
	for _, src := range t.sources {
		src.padded = src.padded || condition
	}
}

// item reads one item of FROM.
func (w *walker) item(ref *ast.TableRef, s *scope) (t tables) {
	var src *source
	switch {
	case ref.List != nil:
		if w.from(ref.List, s, &t); ref.Alias == nil {
			return t
		}
		src = newSource("", asTable(w.star(&ast.Star{}, s.seeing(&t))))
		t.visible = nil
		if len(ref.List) == 1 { // whose own name is then gone
			t.sources = nil
		}
	case ref.Select != nil:
		rows := w.query(ref.Select, s.outer, s.ctes)
		src, t.optional = newSource("", asTable(rows.columns)), !rows.certain
	default:
		src, t.optional = w.named(ref.Name, w.exprs(ref.Args, s), s)
	}
	if ref.Alias != nil {
		src.name = value.Fold(ref.Alias.Name)
	}
	t.add(src)
	return t
}

// named reads a CTE, a table, a view or a table-valued function. It also reports whether that may have no row.
func (w *walker) named(name *ast.QualifiedName, args []operand, s *scope) (src *source, optional bool) {
	if c := s.ctes.find(name); c != nil {
		return w.cteSource(c, s.outer)
	}
	return w.stored(name.Name.Name, args), true
}

// asTable returns the columns of a subquery as the query around it reads them. SQLite clears the JSON subtype that a function has
// given. It may overlook that of a generated column or of json_each, which is in doubt from the start, and stays so.
func asTable(columns []output) []output {
	columns = slices.Clone(columns)
	for i, c := range columns {
		if !c.Has(typeset.Document) {
			columns[i].Set = c.Plain()
		}
	}
	return columns
}
