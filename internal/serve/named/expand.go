package named

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// A definition is SQL under a "-- define:" line, for which {itsName} stands. Uses are replaced by text when the file is read, so
// that nothing else knows of them, and a name costs what it would if it were written out.

// Definitions that each use the next twice grow exponentially. These bound what they add to one name or definition, and to all.
const maxGrowth, maxTotalGrowth = 256 << 10, 16 << 20

// expansion is the place of a definition in the SQL of an entry.
type expansion struct {
	*Entry
	offset int // of the definition's own SQL
	use    term
}

// expander replaces the uses of definitions in a set's entries.
type expander struct {
	*Set
	path   []*Entry // the entries that are being expanded, of which each uses the next
	growth int
}

func (s *Set) expand() error {
	x := expander{Set: s}
	for _, e := range slices.Concat(s.Entries, s.sections) {
		if err := x.expand(e); err != nil {
			return err
		}
	}
	for _, e := range s.sections {
		e.Params = Params(s.syntax, e.SQL)
		if e.isDefinition {
			e.needs = needsOf(s.syntax, e)
		}
	}
	for _, e := range s.sections {
		if err := e.checkUses(s.syntax); err != nil {
			return err
		}
	}
	return nil
}

func (x *expander) expand(e *Entry) error {
	if e.SQL != "" {
		return nil
	} else if !e.isDefinition && !strings.ContainsAny(e.written, "{}") {
		e.SQL = e.written
		return nil
	}
	x.path = append(x.path, e)
	defer func() { x.path = x.path[:len(x.path)-1] }()

	text, o := e.written, outlineOf(x.syntax, e.written)
	if e.isDefinition {
		if err := x.checkForm(e, o); err != nil {
			return err
		}
		text = withoutParentheses(text, o)
		o = outlineOf(x.syntax, text)
		e.isSelect = o.at(0).scope.isQuery
	}
	var sql strings.Builder
	done := 0
	for i, t := range o.terms {
		if t.is("{", "}") {
			return x.errorAt(t, "braces must enclose the name of a definition, as in {myProjects}")
		} else if t.used() == "" {
			continue
		}
		d, err := x.resolve(o, i)
		if err != nil {
			return err
		}
		before, after := surround(o, i, d)
		e.isSelect = e.isSelect || len(o.terms) == 1 && d.isSelect
		sql.WriteString(text[done:t.start] + before)
		e.expansions = append(e.expansions, expansion{d, sql.Len(), t})
		sql.WriteString(d.SQL + after)
		done = t.end
		if x.growth += len(d.SQL); sql.Len()-done > maxGrowth || x.growth > maxTotalGrowth {
			return x.errorAt(t, "definitions may add %d KiB to a name and %d MiB to the file, and %s adds more",
				maxGrowth>>10, maxTotalGrowth>>20, t.text)
		}
	}
	e.SQL = sql.String() + text[done:]
	return nil
}

// withoutParentheses puts spaces for any that enclose all of a definition, since each use brings its own.
func withoutParentheses(text string, o *outline) string {
	blanked := []byte(text)
	for first, last := 0, len(o.terms)-1; first+1 < last && o.after(first) == last+1; first, last = first+1, last-1 {
		blanked[o.at(first).start], blanked[o.at(last).start] = ' ', ' '
	}
	return string(blanked)
}

// errorAt is for a fault in the text of the entry that is being expanded.
func (x *expander) errorAt(t term, format string, args ...any) error {
	e := x.path[len(x.path)-1]
	return errorAt(e.lineOf(t), "in %s: %s", e.within(x.path[0]), fmt.Sprintf(format, args...))
}

// checkForm refuses a definition that would not stay inside its parentheses, or whose parameters would depend on where it is used.
func (x *expander) checkForm(d *Entry, o *outline) error {
	if o.unmatched != nil {
		return x.errorAt(*o.unmatched, "this %s has no partner", o.unmatched.text)
	}
	for i, t := range o.terms {
		switch {
		case t.is(";") && !o.at(i+1).is(";"):
			return x.errorAt(o.at(i+1), `a definition is one SELECT or one expression, so this needs a "-- name:" or "-- define:" line`)
		case t.text[0] == '?' && x.syntax == nil, len(t.text) > 1 && t.text[0] == '$' && strings.Trim(t.text[1:], "0123456789") == "":
			return x.errorAt(t, "the parameters of a definition need names: write :id, say, for %s", t.text)
		}
	}
	if o.at(0).is("insert", "update", "delete", "merge") {
		return x.errorAt(o.at(0), `a definition is one SELECT or one expression: to write, make %s a "-- name:"`, d.Name)
	}
	return nil
}

// resolve returns the definition that a term uses, expanded.
func (x *expander) resolve(o *outline, i int) (*Entry, error) {
	t := o.at(i)
	d := x.definitions[strings.ToLower(t.used())]
	if d == nil {
		return nil, x.errorAt(t, "%s is not defined%s", t.text, x.suggest(t.used()))
	}
	if first := slices.Index(x.path, d); first >= 0 {
		var cycle []string
		for _, e := range x.path[first:] {
			cycle = append(cycle, e.label())
		}
		return nil, x.errorAt(t, "a definition cannot use itself: %s uses %s", strings.Join(cycle, " uses "), d.label())
	}
	if err := x.expand(d); err != nil {
		return nil, err
	}
	switch before := o.at(i - 1); {
	case before.is("update", "into") || before.is("from") && o.at(i-2).is("delete"):
		return nil, x.errorAt(t, "%s cannot be written to: name the table, and add WHERE id IN (SELECT id FROM %[1]s)", t.text)
	case t.place == tablePlace && !d.isSelect:
		return nil, x.errorAt(t, "%s is not a SELECT, so it cannot be a table", t.text)
	}
	return d, nil
}

func (x *expander) suggest(name string) string {
	if x.Find(name) != nil {
		return fmt.Sprintf(`: %s is a name for clients, so move its SQL under a "-- define:" line`, name)
	}
	for _, d := range x.sections {
		if d.isDefinition && nearly(name, strings.ToLower(d.Name)) {
			return ": did you mean " + d.label() + "?"
		}
	}
	return fmt.Sprintf(`: add "-- define: %s" and its SQL`, name)
}

// surround returns what goes before and after a definition where a term uses it: parentheses, and an alias if it needs one.
func surround(o *outline, i int, d *Entry) (before, after string) {
	t, previous, next := o.at(i), o.at(i-1), o.at(i+1)
	enclosed := previous.is("(") && next.is(")") &&
		(o.at(i-2).is("in", "exists", "as", "materialized", "any", "all", "some", "array") || previous.place == tablePlace)
	if d.isSelect && (enclosed || len(o.terms) == 1) {
		return "", ""
	}
	before, after = "(", ")"
	if previous.end == t.start && previous.text != "" && !previous.is("(") {
		before = " (" // to SQLite, :a(b) is one parameter
	}
	switch {
	case !next.endsItem():
	case t.place == tablePlace:
		after += " AS " + schema.Quote(value.Fold(t.used())) // as Postgres reads the name without quotes
	case t.place == columnPlace && !next.is("not"):
		after += " AS " + schema.Quote(d.Name)
	}
	return before, after
}

// label is how errors speak of an entry.
func (e *Entry) label() string {
	if e.isDefinition {
		return "{" + e.Name + "}"
	}
	return e.Name
}

// within is label for an entry that another may have led to.
func (e *Entry) within(user *Entry) string {
	if user == nil || user == e {
		return e.label()
	}
	return fmt.Sprintf("%s, which %s uses", e.label(), user.label())
}

// lineOf returns the line in the file of a term of the written SQL.
func (e *Entry) lineOf(t term) int { return e.sqlLine + strings.Count(e.written[:t.start], "\n") }

// origin returns the entry in whose text an offset of the expanded SQL was written, and the line of the file.
func (e *Entry) origin(offset int) (*Entry, int) {
	offset = min(max(offset, 0), len(e.SQL))
	line := e.sqlLine + strings.Count(e.SQL[:offset], "\n")
	for _, x := range e.expansions {
		if offset > x.offset+len(x.SQL) {
			line -= strings.Count(x.SQL, "\n")
		} else if offset >= x.offset {
			return x.origin(offset - x.offset)
		}
	}
	return e, line
}

// used returns the definitions that an entry uses, directly or not.
func (e *Entry) used() map[*Entry]bool {
	all := map[*Entry]bool{}
	var visit func(*Entry)
	visit = func(e *Entry) {
		for _, x := range e.expansions {
			if !all[x.Entry] {
				all[x.Entry] = true
				visit(x.Entry)
			}
		}
	}
	visit(e)
	return all
}
