package named

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// An outline is what the tokens of some SQL show of its structure, in either dialect and with the uses of definitions still in it.
// It says where tables are named and what they are called. Whether the SQL is right is left to the compiler.

// term is a token that is not a comment. A parameter is one term, and so is a use of a definition.
type term struct {
	text       string
	keyword    string // the text in lower case, or "" where a keyword would be a name
	start, end int
	// scope is the parentheses or the statement that it is in, and place what may stand there.
	scope *scope
	place place
}

type place int

const (
	elsewhere   place = iota
	columnPlace       // the start of a result column
	tablePlace        // the start of an item of FROM
)

// scope is a statement, or what a pair of brackets encloses.
type scope struct {
	outer      *scope
	start, end int   // of the brackets, as indexes of terms
	list       place // what follows a comma in the current clause
	isQuery    bool
	ctes       []term
	items      []item
}

// item is a table, a subquery or a definition in FROM.
type item struct{ source, name term }

type outline struct {
	terms []term
	// unmatched is a bracket that has no partner, or nil.
	unmatched *term
}

var (
	use       = regexp.MustCompile(`^\{[ \t]*(` + identifier + `)[ \t]*\}`)
	startName = regexp.MustCompile("^[\\pL_\"'`]|^\\[.")

	queryStarts = []string{"select", "with", "values", "table"}
	clauses     = []string{"where", "group", "having", "window", "order", "limit", "union", "intersect", "except", "set", "values"}
	// notAliases are the other words that may follow a table or a result column.
	notAliases = []string{
		"from", "into", "join", "inner", "left", "right", "full", "cross", "natural", "on", "using", "offset", "fetch", "for",
		"returning", "indexed", "not", "tablesample", "with",
	}
)

// name returns a term as a folded name, without its quotes.
func (t term) name() string { return value.Fold(schema.Unquote(t.text)) }

func (t term) is(keywords ...string) bool { return slices.Contains(keywords, t.keyword) }

func (t term) isName() bool { return startName.MatchString(t.text) }

// used returns the name between braces, or "".
func (t term) used() string {
	if len(t.text) < 2 || t.text[0] != '{' {
		return ""
	}
	return strings.Trim(t.text, "{} \t")
}

// endsItem reports whether t, after a table or a result column, shows that this is over and has no alias.
func (t term) endsItem() bool {
	return t.text == "" || t.is(",", ")", ";") || t.is(clauses...) || t.is(notAliases...)
}

// at returns a term, or the zero one beyond either end.
func (o *outline) at(i int) term {
	if i < 0 || i >= len(o.terms) {
		return term{}
	}
	return o.terms[i]
}

func outlineOf(syntax Syntax, sql string) *outline {
	o := new(outline)
	tokens, _ := lex(syntax, sql) // the whole file has been scanned
	for _, t := range tokens {
		last := o.at(len(o.terms) - 1)
		if t.Kind == token.SPACE || t.Kind == token.COMMENT || t.Kind == token.EOF || t.Pos < last.end {
			continue
		}
		start, end := t.Pos, t.End
		if sql[start] == '{' {
			end = max(end, start+len(use.FindString(sql[start:])))
		} else if last.text == ":" && last.end == start && startName.MatchString(sql[start:end]) { // a node's parameter
			start, o.terms = last.start, o.terms[:len(o.terms)-1]
		}
		next := term{text: sql[start:end], keyword: value.Fold(sql[start:end]), start: start, end: end}
		if next.isName() && (last.is(".") || last.is("as") && !next.is("not", "materialized", "select", "with")) {
			next.keyword = ""
		}
		o.terms = append(o.terms, next)
	}
	o.findScopes()
	o.findNames()
	return o
}

// findScopes gives each term its scope and its place. Brackets belong to the scope around them.
func (o *outline) findScopes() {
	s, next := new(scope), elsewhere
	for i := range o.terms {
		t, before := &o.terms[i], o.at(i-1)
		t.scope, t.place, next = s, next, elsewhere
		s.isQuery = s.isQuery || t.is("select", "values", "table", "union", "intersect", "except", "update", "delete")
		switch {
		case t.is("(", "["):
			s = &scope{outer: s, start: i}
			if t.place == tablePlace && !o.at(i+1).is(queryStarts...) { // a join in parentheses
				s.list, next = tablePlace, tablePlace
			}
		case t.is(")", "]"):
			if s.outer == nil {
				o.unmatched = t
				return
			} else if o.at(s.start-1).is("on") && o.at(s.start-2).is("distinct") {
				next = columnPlace
			}
			s.end, s = i, s.outer
		case t.is(";") && s.outer == nil:
			s = new(scope)
		case t.is("select", "returning"):
			s.list, next = columnPlace, columnPlace
		case t.is("from") && s.isQuery && !before.is("distinct"), t.is("join"), t.is("using") && !o.at(i+1).is("("),
			t.is("table"), t.is("update") && !before.is("do", "for"):
			s.list, next = tablePlace, tablePlace
		case t.is(","):
			next = s.list
		case t.is("distinct", "all") && t.place == columnPlace, t.is("lateral", "only") && t.place == tablePlace:
			t.place, next = elsewhere, t.place
		case t.is(clauses...) && t.place == elsewhere && !before.is("within"):
			s.list = elsewhere
		}
	}
	if s.outer != nil {
		o.unmatched = &o.terms[s.start]
	}
}

// after returns the index that follows a term, or the brackets that it opens.
func (o *outline) after(i int) int {
	if inner := o.at(i + 1).scope; o.at(i).is("(") && inner != nil && inner.end > i && inner.start == i {
		return inner.end + 1
	}
	return i + 1
}

// findNames gives each scope its items and its common table expressions.
func (o *outline) findNames() {
	for i, t := range o.terms {
		if t.scope == nil {
			return
		} else if o.startsCTE(i) {
			t.scope.ctes = append(t.scope.ctes, t)
		}
		if t.place != tablePlace {
			continue
		}
		last := o.endOfName(i)
		it := item{source: o.at(last), name: o.at(last)}
		next := o.after(last)
		if o.at(next).is("(") { // the arguments of a function
			next = o.after(next)
		}
		if o.at(next).is("as") {
			it.name = o.at(next + 1)
		} else if !o.at(next).endsItem() {
			it.name = o.at(next)
		}
		owner := t.scope
		for !owner.isQuery && owner.outer != nil {
			owner = owner.outer
		}
		owner.items = append(owner.items, it)
	}
}

// startsCTE reports whether a term is the name in WITH name (columns) AS (…).
func (o *outline) startsCTE(i int) bool {
	if !o.at(i-1).is("with", "recursive", ",") || o.at(i).place != elsewhere {
		return false
	}
	next := i + 1
	if o.at(next).is("(") {
		next = o.after(next)
	}
	return o.at(next).is("as") && (o.at(next+1).is("(", "not", "materialized") || o.at(next+1).used() != "")
}

// endOfName returns the index of the last part of a name that may have dots.
func (o *outline) endOfName(i int) int {
	for o.at(i + 1).is(".") {
		i += 2
	}
	return i
}

// tables returns the names that a common table expression could stand in for, among the terms from first up to end.
func (o *outline) tables(first, end int) map[string]bool {
	names := map[string]bool{}
	for i := first; i < end; i++ {
		if t := o.at(i); t.isName() && (t.place == tablePlace || o.at(i-1).is("in")) && !o.at(i+1).is(".") {
			names[t.name()] = true
		}
	}
	return names
}

// outerColumn is a column such as issue.project, whose table is outside the SQL that reads it.
type outerColumn struct {
	table      string
	start, end int
}

// outerColumns returns those of the terms from first up to end, which are all of the SQL or a subquery.
func (o *outline) outerColumns(first, end int) (columns []outerColumn) {
	for i := first; i < end; i++ {
		t := o.at(i)
		if !t.isName() || t.place == tablePlace || o.at(i-1).is(".", "::", "as", "in", "collate") {
			continue
		}
		last := o.endOfName(i)
		if last == i || last >= len(o.terms) || o.at(last+1).is("(") {
			continue
		}
		table := o.at(last - 2).name()
		if it := t.scope.item(table); it == nil || it.source.start < o.at(first).start || it.source.end > o.at(end-1).end {
			columns = append(columns, outerColumn{table, t.start, o.at(last).end})
		}
	}
	return columns
}

// subqueries returns the scope of each, at any depth.
func (o *outline) subqueries() (scopes []*scope) {
	for i, t := range o.terms {
		if inner := o.at(i + 1).scope; t.is("(") && inner.isQuery && inner.start == i {
			scopes = append(scopes, inner)
		}
	}
	return scopes
}

// item returns the innermost that has a name, or nil.
func (s *scope) item(name string) *item {
	for ; s != nil; s = s.outer {
		for i, it := range s.items {
			if it.name.name() == name || value.Fold(it.name.used()) == name {
				return &s.items[i]
			}
		}
	}
	return nil
}

// visibleCTEs returns the names of the common table expressions that can be read in s.
func (s *scope) visibleCTEs() (names []term) {
	for ; s != nil; s = s.outer {
		names = append(names, s.ctes...)
	}
	return names
}
