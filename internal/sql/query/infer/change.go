package infer

import (
	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/typeset"
)

// target returns the scope of a statement that changes a table.
func (w *walker) target(with *ast.With, table *ast.QualifiedName, alias *ast.Ident) *scope {
	name := table.Name.Name
	columns := w.relation(name).columns
	if alias != nil {
		name = alias.Name
	}
	s := &scope{ctes: w.with(with, nil)}
	s.add(newSource(name, columns))
	return s
}

func (w *walker) insert(stmt *ast.InsertStmt) []output {
	s := w.target(stmt.With, stmt.Table, stmt.Alias)
	table := s.sources[0]
	names := w.relation(stmt.Table.Name.Name).insertable
	if stmt.Columns != nil {
		names = namesOf(stmt.Columns)
	}
	if stmt.Select != nil {
		columns := w.query(stmt.Select, nil, s.ctes).columns
		for i, name := range names[:min(len(names), len(columns))] {
			assign(table, name, columns[i].operand)
		}
	}
	s.sources = append(s.sources, newSource("excluded", w.relation(stmt.Table.Name.Name).columns))
	for _, upsert := range stmt.Upserts {
		w.set(upsert.Set, s)
		w.condition(upsert.Where, s)
	}
	return w.returning(stmt.Returning, stmt.Table, s.ctes)
}

func namesOf(idents []*ast.Ident) []string {
	names := make([]string, len(idents))
	for i, ident := range idents {
		names[i] = ident.Name
	}
	return names
}

func assign(table *source, name string, x operand) {
	switch c := find(table.columns, name); {
	case c == nil:
	case c.holdsJSON: // an array or an object is bound as its JSON
		x.usedAs(assigned, typeset.Union(c.Set, typeset.Union(typeset.ArrayOf(anyJSON), typeset.RecordOf(anyJSON))))
	default:
		x.usedAs(assigned, c.Set)
	}
}

// set reads the assignments to the first source of a scope.
func (w *walker) set(pairs []*ast.SetPair, s *scope) {
	for _, pair := range pairs {
		row := w.row(pair.Value, s)
		for i, name := range pair.Columns[:min(len(pair.Columns), len(row))] {
			assign(s.sources[0], name.Name, row[i])
		}
	}
}

func (w *walker) update(stmt *ast.UpdateStmt) []output {
	s := w.target(stmt.With, stmt.Table, stmt.Alias)
	joined := &scope{ctes: s.ctes}
	joined.add(newSource(s.sources[0].name, w.relation(stmt.Table.Name.Name).columns))
	w.from(stmt.From, joined, &joined.tables)
	s.sources, s.visible = append(s.sources, joined.sources[1:]...), joined.visible // the joins have not narrowed the target
	w.set(stmt.Set, s)
	w.condition(stmt.Where, s)
	return w.returning(stmt.Returning, stmt.Table, s.ctes)
}

func (w *walker) delete(stmt *ast.DeleteStmt) []output {
	s := w.target(stmt.With, stmt.Table, stmt.Alias)
	w.condition(stmt.Where, s)
	return w.returning(stmt.Returning, stmt.Table, s.ctes)
}

// returning reads that clause, which knows the table only by its own name. Of a view or a virtual table it shows the values as they
// were given, whatever those are.
func (w *walker) returning(results []*ast.ResultColumn, table *ast.QualifiedName, ctes *cte) []output {
	s := w.target(nil, table, nil)
	s.ctes = ctes
	if !w.relation(table.Name.Name).ordinary {
		for _, c := range s.visible {
			c.Set = typeset.Unknown
		}
	}
	return w.results(results, s)
}
