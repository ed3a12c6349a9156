package named

import (
	"errors"
	"slices"
	"strings"

	sqlparser "github.com/sqlc-dev/meyer/parser"

	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
)

// A definition is often a permission rule, so the SQL around it must not capture its names. SQL would let it, in silence: in
//
//	SELECT * FROM issue WHERE project IN (SELECT project FROM team WHERE user = :auth_sub)
//
// a team with no column "project" lets every issue through, and so does a WITH that makes another "team". So each SELECT in a
// definition is compiled by itself, and nothing around a use may take the name of a table that the definition reads. Only an
// expression reads the row where it is used. A subquery that reads any row outside itself must say so, as in issue.project.

// needs is what a definition takes from the place where it is used.
type needs struct {
	tables       map[string]bool
	outerColumns []outerColumn
	selects      []part
}

// part is a SELECT in a definition's SQL, which must compile by itself once its outer columns are NULL.
type part struct {
	start, end   int
	outerColumns []outerColumn
	// nested is set inside another part. That has the types of the outer columns, so only a missing column counts in this one.
	nested bool
}

func needsOf(syntax Syntax, d *Entry) needs {
	o := outlineOf(syntax, d.SQL)
	n, covered := needs{tables: o.tables(0, len(o.terms))}, 0
	if d.isSelect {
		n.selects, covered = []part{{end: len(d.SQL)}}, len(d.SQL)
	} else {
		n.outerColumns = o.outerColumns(0, len(o.terms))
	}
	for _, s := range o.subqueries() {
		p := part{start: o.at(s.start).start, end: o.at(s.end).end}
		p.nested, covered = p.start < covered, max(covered, p.end)
		if !p.nested || !d.borrows(p) && !o.readsOuterCTE(s) {
			p.outerColumns = o.outerColumns(s.start, s.end)
			n.selects = append(n.selects, p)
		}
	}
	return n
}

// borrows reports whether a part comes from another definition, which is compiled in its own right.
func (e *Entry) borrows(p part) bool {
	return slices.ContainsFunc(e.expansions, func(x expansion) bool { return x.offset-1 <= p.start && p.end <= x.offset+len(x.SQL)+1 })
}

// readsOuterCTE reports whether a subquery needs a WITH from outside it, and so cannot be compiled by itself.
func (o *outline) readsOuterCTE(s *scope) bool {
	tables := o.tables(s.start, s.end)
	return slices.ContainsFunc(s.outer.visibleCTEs(), func(cte term) bool { return tables[cte.name()] })
}

// checkUses refuses an entry that would change the meaning of a definition, as far as that shows without a schema.
func (e *Entry) checkUses(syntax Syntax) error {
	for _, x := range e.expansions {
		for _, cte := range x.use.scope.visibleCTEs() {
			if x.needs.tables[cte.name()] {
				return errorAt(e.lineOf(cte), "in %s: WITH %s would take the place of the %[2]s that %s reads: give it another name",
					e.label(), cte.text, x.label())
			}
		}
		// SQLite numbers named parameters too, so ?1 could be the definition's :auth_sub.
		isNumbered := func(param string) bool { return param[0] == '?' && len(param) > 1 }
		if len(x.Params) > 0 && strings.Contains(e.written, "?") && slices.ContainsFunc(uses(syntax, e.written), isNumbered) {
			return errorAt(e.lineOf(x.use), "in %s: %s has parameters, which ?1 and its like would count: give yours names, such as :id",
				e.label(), x.label())
		}
	}
	return nil
}

// checkAliases refuses an entry that passes something else off as a table whose row an expression reads. A definition may stand in.
func (e *Entry) checkAliases(schema *catalog.Catalog) error {
	for _, x := range e.expansions {
		for _, column := range x.needs.outerColumns {
			it := x.use.scope.item(column.table)
			if it == nil || it.source.used() != "" || schema.Find(column.table) == nil {
				continue
			}
			isCTE := slices.ContainsFunc(x.use.scope.visibleCTEs(), func(cte term) bool { return cte.name() == column.table })
			if isCTE || it.source.name() != column.table {
				return errorAt(e.lineOf(it.name), "in %s: %s reads %s, and here %s is not that table: give it another name",
					e.label(), x.label(), x.SQL[column.start:column.end], it.name.text)
			}
		}
	}
	return nil
}

// checkSyntax refuses a definition that is not a SELECT or an expression, even if nothing uses it. It may be the end of the name above.
func (e *Entry) checkSyntax(syntax Syntax) error {
	const before = "SELECT ("
	sql := before + e.SQL + ")"
	var err error
	if syntax != nil {
		err = syntax.Classify(sql, func(isQuery bool, _ int) error {
			if !isQuery {
				return &query.Error{Message: "a definition can only read, and cannot lock rows"}
			}
			return nil
		})
	} else if _, err = sqlparser.ParseString(sql); err != nil {
		if fault, ok := errors.AsType[*sqlparser.Error](err); ok {
			err = &query.Error{Message: fault.Message, Offset: fault.Offset}
		}
	}
	if fault, ok := errors.AsType[*query.Error](err); ok {
		return &query.Error{Message: fault.Message, SQL: e.SQL, Offset: fault.Offset - len(before)}
	}
	return err
}
