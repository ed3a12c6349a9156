package dialect

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/sql/query"
)

// level is one SELECT, while its clauses are translated.
type level struct {
	// noAggregates, noWindows and noSets name the place that is being translated, if it allows no such function.
	noAggregates, noWindows, noSets string
	aggregates                      int
	windowed                        bool
	// extreme is the order in which the value of the last min or max comes first.
	extreme sortTerm
	windows []*pg.WindowDef
	// arriving is the order in which its rows come, if that takes an ORDER BY to keep.
	arriving []sortTerm
	// filters are the conditions that items of FROM add to WHERE.
	filters []*expr
	// set is the function in the select list that returns a set, if there is one.
	set     *source
	ordinal *expr
}

// enter marks a place that allows no aggregate, window or set-returning function, until leave is called.
func (l *level) enter(place string) (leave func()) {
	aggregates, windows, sets := l.noAggregates, l.noWindows, l.noSets
	l.noAggregates, l.noWindows, l.noSets = place, place, place
	return func() { l.noAggregates, l.noWindows, l.noSets = aggregates, windows, sets }
}

func (l *level) forbidSets(place string) (leave func()) {
	before := l.noSets
	l.noSets = place
	return func() { l.noSets = before }
}

// scope is the names that an expression can use.
type scope struct {
	outer *scope
	level *level
	ctes  []*cte
	items []*item
	// columns are those that a name alone, or a star, can mean.
	columns []*column
}

// seeing returns s with the names of some sources too.
func (s *scope) seeing(sources ...*source) *scope {
	wider := *s
	for _, src := range sources {
		wider.items, wider.columns = slices.Concat(wider.items, src.items), slices.Concat(wider.columns, src.columns)
	}
	return &wider
}

// blind returns s without the items of its own FROM.
func (s *scope) blind() *scope { return &scope{outer: s.outer, level: s.level, ctes: s.ctes} }

// item is a table, a subquery or a function in FROM.
type item struct {
	schema, name string
	level        *level
	columns      []*column
	// present, if an outer join can pad it with NULLs, is a text that is NULL just when it has.
	present string
	primary []*column
	// unique has sets of columns in which no two rows are equal. With an empty one, it has at most one row.
	unique [][]*column
	// scalar is set for a function with one column, which its name then means.
	scalar bool
}

// column is a column of an item, or one that USING has merged.
type column struct {
	name string
	item *item
	// define returns its expression. It fails, at the place of its use, if a node lacks it.
	define func(at int32) *expr
}

// add gives an item a column that is an expression.
func (it *item) add(name string, e *expr) *column {
	it.columns = append(it.columns, &column{name, it, func(int32) *expr { return e }})
	return last(it.columns)
}

// use returns a reference to a column, and notes it as a part of the expression in progress.
func (t *translator) use(c *column, at int32) *expr {
	def := c.define(at)
	t.require(def, at)
	e := &expr{sql: def.sql, typ: def.typ, at: at, column: c, notNull: def.notNull, parts: def.parts}
	e.describeAs(def)
	t.parts = append(t.parts, e)
	return e
}

// useLater is use for a *. A column that a node lacks, such as a generated tsvector, may yet go unused by the query around it.
func (t *translator) useLater(c *column, at int32) (e *expr) {
	depth := t.depth
	defer func() {
		cause := recover()
		if fault, ok := cause.(*query.Error); ok && !errors.Is(fault, query.ErrTooLarge) {
			t.depth, e = depth, &expr{sql: "NULL", typ: textType, at: at, fault: fault}
		} else if cause != nil {
			panic(cause)
		}
	}()
	return t.use(c, at)
}

// require fails if e is such a column.
func (t *translator) require(e *expr, at int32) {
	if e.fault != nil {
		fault := *e.fault
		if fault.Offset = int(at); t.within != nil {
			fault.Offset = int(t.within.at)
		}
		panic(&fault)
	}
}

// passed is known for a column that is only handed on.
func (t *translator) passed(e *expr) *expr {
	if e.fault != nil {
		return e
	}
	return t.known(e)
}

// describeAs gives e what is known of the values of another expression, of which it is a copy.
func (e *expr) describeAs(other *expr) {
	e.bits, e.digits, e.respelled, e.fault = other.bits, other.digits, other.respelled, other.fault
}

// alias returns a name, in quotes, that nothing around it has.
func (t *translator) alias(name string) string {
	name = distinctName(name, t.aliases)
	t.releasable = append(t.releasable, value.Fold(name))
	return schema.Quote(name)
}

// release frees the aliases that an expression has taken for its subqueries, so that the same expression gets the same text again.
// That is how it is found in a GROUP BY. kept is how many there were before.
func (t *translator) release(kept int) {
	for _, name := range t.releasable[kept:] {
		delete(t.aliases, name)
	}
	t.releasable = t.releasable[:kept]
}

// distinctName adds a number to a name that is taken, even if only to SQLite, which ignores the case of letters.
func distinctName(name string, taken map[string]bool) string {
	distinct := name
	for n := len(taken); taken[value.Fold(distinct)]; n++ {
		distinct = name + "_" + strconv.Itoa(n)
	}
	taken[value.Fold(distinct)] = true
	return distinct
}

// reservedNames returns the names that SQLite would not leave to a column of a subquery.
func reservedNames() map[string]bool { return map[string]bool{"true": true, "false": true} }

func (t *translator) columnRef(ref *pg.ColumnRef, s *scope) *expr {
	names, at := words(ref.Fields), ref.Location
	name := last(names)
	if len(names) > 1 {
		it := t.findItem(names[:len(names)-1], s, at)
		if isStar(&pg.Node{Node: &pg.Node_ColumnRef{ColumnRef: ref}}) {
			return t.wholeRow(it, at)
		} else if c := t.findColumn(name, it.columns, at); c != nil {
			return t.use(c, at)
		}
		t.fail(at, "column %s does not exist%s", strings.Join(names, "."), similar(name, it.columns))
	}
	for in := s; in != nil; in = in.outer {
		if c := t.findColumn(name, in.columns, at); c != nil {
			return t.use(c, at)
		}
	}
	for in := s; in != nil; in = in.outer {
		if i := slices.IndexFunc(in.items, func(it *item) bool { return it.name == name }); i >= 0 && in.items[i].scalar {
			return t.use(in.items[i].columns[0], at)
		} else if i >= 0 {
			return t.wholeRow(in.items[i], at)
		}
	}
	t.fail(at, "column %q does not exist%s", name, similar(name, s.columns))
	return nil
}

// similar gives a hint if a name lacks only its quotes.
func similar(name string, columns []*column) string {
	for _, c := range columns {
		if strings.EqualFold(c.name, name) {
			return ": write " + schema.Quote(c.name) + ", in double quotes"
		}
	}
	return ""
}

func (t *translator) findColumn(name string, columns []*column, at int32) (found *column) {
	for _, c := range columns {
		if c.name == name && found != nil {
			t.fail(at, "column reference %q is ambiguous", name)
		} else if c.name == name {
			found = c
		}
	}
	return found
}

// findItem finds an item by its name, which may follow that of its schema.
func (t *translator) findItem(names []string, s *scope, at int32) (found *item) {
	for ; s != nil && found == nil && len(names) <= 2; s = s.outer {
		for _, it := range s.items {
			if it.name != last(names) || len(names) == 2 && it.schema != names[0] {
				continue
			} else if found != nil {
				t.fail(at, "table reference %q is ambiguous", last(names))
			}
			found = it
		}
	}
	if found == nil {
		t.fail(at, "missing FROM-clause entry for table %q", last(names))
	}
	return found
}

func (t *translator) wholeRow(it *item, at int32) *expr {
	var names []string
	var fields []*expr
	for _, c := range it.columns {
		names, fields = append(names, c.name), append(fields, t.use(c, at))
	}
	e := t.row(names, fields)
	if it.present != "" {
		e.sql = "CASE WHEN " + it.present + " IS NOT NULL THEN " + e.sql + " END"
	}
	return e
}

// rename gives the columns of an item the names in its alias.
func (t *translator) rename(it *item, alias *pg.Alias, at int32) {
	if alias == nil {
		return
	}
	it.schema, it.name = "", alias.Aliasname
	if len(alias.Colnames) > len(it.columns) {
		t.fail(at, "table %q has %d columns available but %d columns specified", it.name, len(it.columns), len(alias.Colnames))
	}
	for i, name := range words(alias.Colnames) {
		it.columns[i].name = name
	}
}

// stored returns a column of SQLite as an expression.
func stored(alias, name string, typ *types.Type) *expr {
	if alias == "" {
		return &expr{sql: schema.Quote(name), typ: typ}
	}
	return &expr{sql: alias + "." + schema.Quote(name), typ: typ}
}
