package logical

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// Virtual is the rows of a virtual table. It has a rule only as a full-text search: if the table is FTS5's, and it has Matches.
type Virtual struct {
	// Changes scans the rows that stand for the table's changes.
	Changes *Scan
	Rowid   expr.ColumnID
	Columns []VirtualColumn
	Matches []Match
	// OnlyRowid, if set, picks one document. There then need be no Matches.
	OnlyRowid *expr.Expr
	// Content, if set, is the table that has its external content. It reads ContentColumns there, the rowid's first.
	Content        *Scan
	ContentColumns []expr.ColumnID

	// sources has all that its rows depend on, or is nil if that is not known.
	sources []*Output
	// self is the hidden column that has the table's name.
	self, rank expr.ColumnID
	padded     bool
}

// VirtualColumn is a column of a virtual table, or else a call of one of FTS5's functions, with Args after the table.
type VirtualColumn struct {
	ID   expr.ColumnID
	Name string
	Call bool
	Args []*expr.Expr
	// Ranks means that its value depends on every document, and otherwise it depends on the text of one.
	Ranks bool
}

// Match is a MATCH of a column, which may be a hidden one.
type Match struct {
	Column string
	Query  *expr.Expr
	// SetsRank means that it chooses the function behind the column rank, and searches for nothing.
	SetsRank bool
}

// Parts implements Rel.
func (r *Virtual) Parts() Parts {
	parts := Parts{Exprs: []*expr.Expr{r.OnlyRowid}, Adds: []expr.ColumnID{r.Rowid}, KeepsRows: true}
	for _, m := range r.Matches {
		parts.Exprs = append(parts.Exprs, m.Query)
	}
	for _, c := range r.Columns {
		parts.Exprs, parts.Adds = append(parts.Exprs, c.Args...), append(parts.Adds, c.ID)
	}
	return parts
}

// WithInputs implements Rel.
func (r *Virtual) WithInputs(...Rel) Rel { return r }

// Describe implements Rel.
func (r *Virtual) Describe(c *Columns) string {
	text := r.Changes.Name()
	for _, m := range r.Matches {
		text += ", " + m.Column + " MATCH " + c.Format(m.Query)
	}
	if r.OnlyRowid != nil {
		text += ", rowid = " + c.Format(r.OnlyRowid)
	}
	return text
}

// virtual binds a virtual table, and returns it with its hidden columns.
func (b *binder) virtual(t *schema.Table, alias string) (r *relation, rowid *output, hidden []output) {
	rel := &Virtual{Rowid: b.Add(Column{Name: alias + ".rowid", Stored: value.IntegerAffinity, NotNull: true}), self: -1, rank: -1}
	changes, _ := b.table(t, alias)
	rel.Changes, r = changes.rel.(*Scan), &relation{rel: rel}
	add := func(c schema.Column) output {
		id := b.Add(Column{Name: alias + "." + c.Name})
		return output{name: c.Name, Operand: sqlexpr.Operand{Expr: expr.NewColumn(id), Affinity: c.Affinity, Origin: sqlexpr.Implicit}}
	}
	for _, c := range t.Virtual.Columns {
		r.columns = append(r.columns, add(c))
		rel.Columns = append(rel.Columns, VirtualColumn{ID: r.columns[len(r.columns)-1].Expr.Column, Name: c.Name})
	}
	if t.Virtual.FullText != nil {
		hidden = []output{add(schema.Column{Name: t.Name}), add(schema.Column{Name: "rank", Affinity: value.BlobAffinity})}
		rel.self, rel.rank = hidden[0].Expr.Column, hidden[1].Expr.Column
		rel.Columns = append(rel.Columns, VirtualColumn{ID: rel.rank, Name: "rank", Ranks: true})
	}
	b.findSources(rel, &Output{Input: changes.rel, Exprs: changes.exprs()})
	return r, &output{Operand: sqlexpr.Operand{Expr: expr.NewColumn(rel.Rowid), Affinity: value.IntegerAffinity}}, hidden
}

// findSources finds the other tables that a virtual table reads.
func (b *binder) findSources(r *Virtual, own *Output) {
	v := r.Changes.Table.Virtual
	r.sources = []*Output{own}
	if v.Reads() == "" {
		return
	}
	attempt := b.attempt()
	src := new(source)
	other := attempt.relationNamed(&ast.QualifiedName{Name: &ast.Ident{Name: v.Reads()}}, nil, nil, src)
	if b.budget = attempt.budget; attempt.err != nil {
		r.sources = nil
		return
	}
	if index, ok := other.rel.(*Virtual); ok && v.FullText == nil {
		r.sources = append(r.sources, index.sources[:min(1, len(index.sources))]...)
		return
	}
	src.add(other.columns)
	attempt.sources = []*source{src}
	content := &Output{Input: other.rel}
	for _, name := range v.FullText.ContentNames() {
		c, found := attempt.find("", name)
		if !found {
			r.sources = nil
			return
		}
		content.Exprs = append(content.Exprs, c.Expr)
	}
	r.sources = append(r.sources, content)
	scan, plain := other.rel.(*Scan)
	if plain && !scan.Table.Fed && !slices.ContainsFunc(content.Exprs, func(e *expr.Expr) bool { return e.Op != expr.Column }) {
		r.Content = scan
		for _, e := range content.Exprs {
			r.ContentColumns = append(r.ContentColumns, e.Column)
		}
	}
}

// virtualWith returns the virtual table of this SELECT that has e as a column, hidden or not, or nil.
func (s *names) virtualWith(e *expr.Expr) *Virtual {
	for _, r := range s.virtuals {
		if e.Op == expr.Column && (e.Column == r.self || slices.Contains(r.Parts().Adds[1:], e.Column)) {
			return r
		}
	}
	return nil
}

// independent reports whether some expressions are constants to this SELECT.
func (s *names) independent(exprs ...*expr.Expr) bool {
	ofOwn := func(id expr.ColumnID) bool { return id >= s.start }
	return !slices.ContainsFunc(s.Read(exprs, nil), ofOwn) && !slices.ContainsFunc(exprs, hasOpaque)
}

// searchFunction binds a call of bm25, highlight or snippet as one more column of its table. It returns nil for any other.
func (s *names) searchFunction(call *expr.Expr) *expr.Expr {
	if !slices.Contains([]string{"bm25", "highlight", "snippet"}, call.Name) || len(call.Args) == 0 {
		return nil
	}
	r := s.virtualWith(call.Args[0])
	if r == nil || call.Args[0].Column != r.self || !s.independent(call.Args[1:]...) {
		return nil
	}
	column := VirtualColumn{Name: call.Name, Call: true, Args: call.Args[1:], Ranks: call.Name == "bm25"}
	for _, c := range r.Columns {
		if c.Call && c.Name == column.Name && slices.EqualFunc(c.Args, column.Args, expr.Equal) {
			return expr.NewColumn(c.ID)
		}
	}
	column.ID = s.Add(Column{Name: call.Name + "()"})
	r.Columns = append(r.Columns, column)
	return expr.NewColumn(column.ID)
}

// takeMatches gives the searches among some predicates to their tables, and returns the rest.
// If the predicates are the ON of a left join, padded is its right side.
func (s *names) takeMatches(predicates []*expr.Expr, padded Rel) []*expr.Expr {
	return slices.DeleteFunc(predicates, func(e *expr.Expr) bool {
		isMatch := e.Op == expr.Opaque && e.Name == "match" && len(e.Args) == 2
		if !isMatch && e.Op != expr.Eq {
			return false
		}
		query, column := e.Args[0], e.Args[1]
		if !isMatch && s.virtualWith(column) == nil {
			query, column = column, query
		}
		r := s.virtualWith(column)
		if r == nil || r.self < 0 || !isMatch && column.Column != r.self && column.Column != r.rank {
			return false
		}
		if !s.independent(query) || r.padded && padded != Rel(r) || !r.padded && padded != nil {
			s.gap("", "a MATCH in this place")
			return false
		}
		m := Match{Column: r.Changes.Table.Name, Query: query, SetsRank: column.Column == r.rank}
		if i := slices.IndexFunc(r.Columns, func(c VirtualColumn) bool { return c.ID == column.Column }); i >= 0 {
			m.Column = r.Columns[i].Name
		}
		r.Matches = append(r.Matches, m)
		s.gaps = slices.DeleteFunc(s.gaps, func(g gap) bool { return g.of == e })
		return true
	})
}

// takeArguments is takeMatches for the arguments of a table that is called as a function.
func (s *names) takeArguments(r *Virtual, args []ast.Expr) {
	for i, arg := range args {
		m := Match{Column: r.Changes.Table.Name, Query: s.bind(arg).Expr, SetsRank: i > 0}
		if m.SetsRank {
			m.Column = "rank"
		}
		if r.Matches = append(r.Matches, m); r.self < 0 || !s.independent(m.Query) {
			s.gap("", "a call of "+m.Column+" in this place")
		}
	}
}

// checkVirtuals notes a gap for each virtual table of this SELECT that is no search. It is told whether the SELECT groups its rows.
func (s *names) checkVirtuals(groups bool) {
	for _, r := range s.virtuals {
		name := r.Changes.Table.Name
		switch {
		case r.self < 0:
			s.gap("", "the virtual table "+name)
		case !slices.ContainsFunc(r.Matches, func(m Match) bool { return !m.SetsRank }):
			s.gap("search it for a constant or a parameter, in a condition of its own", "a read of "+name+" with no plain MATCH")
		case groups && slices.ContainsFunc(r.Columns, func(c VirtualColumn) bool { return c.Call }): // which SQLite mostly refuses
			s.gap("", "a function of "+name+" beside an aggregate or a window")
		}
	}
}

// readTextLate has the text of a search's documents read only for the rows of a page, by a subquery for each column.
func (s *names) readTextLate(columns []output) {
	for i := range columns {
		columns[i].Expr = expr.Rewrite(columns[i].Expr, func(e *expr.Expr) *expr.Expr {
			r := s.virtualWith(e)
			if r == nil || r.self < 0 || r.Changes.Table.Virtual.FullText.Content == schema.NoContent {
				return nil
			}
			at := slices.IndexFunc(r.Columns, func(c VirtualColumn) bool { return c.ID == e.Column && !c.Ranks })
			if at < 0 {
				return nil
			}
			start, one := s.next(), *r
			one.Rowid, one.OnlyRowid, one.Columns = s.Add(*s.Get(r.Rowid)), expr.NewColumn(r.Rowid), []VirtualColumn{r.Columns[at]}
			if one.Columns[0].ID = s.Add(*s.Get(e.Column)); !one.Columns[0].Call {
				one.Matches = nil
			}
			return s.lazy("text", &Subquery{Input: &one, Value: expr.NewColumn(one.Columns[0].ID)}, start)
		})
	}
}
