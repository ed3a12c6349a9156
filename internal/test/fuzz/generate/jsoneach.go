package generate

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
)

// expansion is a call of json_each or json_tree.
type expansion struct {
	function  string
	arguments *node
	// flat means that its values are scalars, and nested that they are all arrays and objects.
	flat, nested bool
}

// expand returns a call on a document of s, or on a constant if s has none. It cannot fail.
func (g *documents) expand(s *scope) expansion {
	doc, found := g.find(s, pick(g, jsonList, jsonList, jsonBody, jsonBody, jsonRaw))
	if !found {
		doc, found = g.find(s, jsonList, jsonBody, jsonRaw)
	}
	switch {
	case !found:
		doc = g.givenDocument(pick(g, jsonList, jsonList, jsonList, jsonBody))
	case doc.role == jsonRaw:
		doc.node = sql(pick(g, "iif(%, %, NULL)", "CASE WHEN % THEN % ELSE '[]' END"), g.valid(doc), doc)
	}
	return g.expansionOf(doc)
}

func (g *documents) valid(doc expr) *node {
	return sql("json_valid(%%)", doc, pick(g, "", "", ", 2", ", 10"))
}

// givenDocument returns a parameter or a literal.
func (g *documents) givenDocument(as role) expr {
	domain := g.lists
	if as == jsonBody {
		domain = g.bodies
	}
	if g.percent(3) {
		domain = []value.Value{{}}
	}
	return expr{node: g.argument(domain), role: as}
}

func (g *documents) expansionOf(doc expr) expansion {
	x := expansion{function: "json_each", arguments: doc.node, flat: doc.role == jsonList}
	if !x.flat && g.percent(75) {
		paths := pick(g, []string{"$.tags", "$.items[0].tags"}, []string{"$.tags"}, []string{"$.items"},
			[]string{"$", "$.k", "$[0]", "$.items[#-1]", "$.none"})
		x.flat, x.nested = paths[0] == "$.tags", paths[0] == "$.items"
		format := "%, %"
		if x.flat || x.nested {
			format = pick(g, "%, %", "%, %", "json_extract(%, %)", "% -> %", "% ->> %")
		}
		x.arguments = sql(format, doc, g.literal(value.NewText(pick(g, paths...)), valuesOf(value.NewText, paths...)))
	}
	if g.percent(20) {
		x.function, x.flat, x.nested = "json_tree", false, false
	}
	return x
}

// rowsOf returns the relation of a call. Its first column is value, and its second key.
func (g *documents) rowsOf(x expansion) *relation {
	of := func(name string, t traits, domain []value.Value) column {
		return column{name: name, expr: expr{traits: t, affinity: unknownAffinity, domain: domain}}
	}
	names := func(all ...string) []value.Value { return valuesOf(value.NewText, all...) }
	item := of("value", g.element.traits|integers, g.element.domain)
	atom := item
	atom.name = "atom"
	if !x.flat {
		item.traits |= texts | subtyped
	}
	rest := sample(g, g.weighted(2, 3, 2, 1), []column{
		atom,
		of("type", texts, names("integer", "text", "real", "null", "array", "object")),
		of("id", integers, ints(0, 9)),
		of("parent", integers, ints(0, 9)),
		of("fullkey", texts, names("$[0]", "$[1]", "$.k", "$.tags[0]")),
		of("path", texts, names("$", "$.tags", "$.items")),
	})
	r := &relation{source: sql("%(%)", x.function, x.arguments), key: []string{"id"}, rows: 3, lateral: true, attach: g.attach}
	if x.function == "json_tree" {
		r.rows = smallTable
	}
	// Repeating a column makes it likelier to be read.
	r.columns = slices.Concat([]column{item, of("key", integers|texts, append(ints(0, 2), names("k", "tags")...)), item, item}, rest)
	if x.nested || !x.flat && g.percent(25) {
		r.opened = func(_ *input, own *scope, alias string) *relation {
			inner := expr{node: own.columns[0].node, role: jsonBody}
			if !x.nested {
				inner.node = sql("iif(%.type IN ('array', 'object'), %, NULL)", alias, inner)
			} else if g.percent(25) {
				return nil
			}
			again := g.expansionOf(inner)
			again.nested = false
			return g.rowsOf(again)
		}
	}
	return r
}

// attach joins a call to the sources that it may read, which a RIGHT or FULL JOIN could not.
func (g *documents) attach(in *input, next *scope) (operator, constraint *node) {
	if g.percent(50) {
		return text(pick(g, ", ", ", ", " JOIN ", " CROSS JOIN ")), nothing
	}
	on := text("true")
	switch g.weighted(2, 2, 3) {
	case 1:
		on = g.link(next, in.scope).or(on)
	case 2:
		on = g.condition(&scope{outer: in.scope, columns: next.columns, load: in.load * 3}).or(on)
	}
	return text(pick(g, " JOIN ", " LEFT JOIN ", " LEFT JOIN ")).or(text(" JOIN ")), sql(" ON %", on)
}

// holder returns the table, or some of its rows, followed by a call on one of its documents.
func (g *documents) holder(outer *scope) *relation {
	r := g.table.relation
	if g.percent(20) {
		r = *g.subquery(outer, func(r request) *relation {
			in := g.fromFirst(outer, &g.table.relation)
			doc, _ := g.find(in.scope, jsonList, jsonBody, jsonRaw)
			return g.finish(g.plainCore(in, r, doc, g.reference(in.scope)), r)
		})
	}
	r.opened = func(_ *input, own *scope, _ string) *relation { return g.rowsOf(g.expand(own)) }
	return &r
}

func (g *documents) asSource(in *input) *relation {
	if _, found := g.find(in.scope, jsonList, jsonBody, jsonRaw); found {
		return g.rowsOf(g.expand(in.scope))
	} else if g.percent(70) {
		return g.holder(in.outer)
	}
	r := g.rowsOf(g.expand(nil))
	r.lateral, r.attach = false, nil // a call on a constant joins like a table
	return r
}

func (g *documents) asQuery(r request) *relation {
	switch choice := g.weighted(3, 7, 2, 2, 2); {
	case choice == 0:
		return g.startingWith(g, r)
	case choice == 2 && r.watch != nil:
		return g.unguarded(r.watch)
	case choice == 3 && r.watch != nil:
		return g.wrapped(r)
	case choice == 4:
		return g.regrouped(r)
	}
	in := g.fromFirst(r.outer, &g.table.relation)
	if g.percent(30) {
		return g.finish(g.plainCore(in, r, g.asScalar(in.scope), g.reference(in.scope)), r)
	}
	in.links = append(in.links, optional(g.asCondition(in.scope).node))
	return g.finish(g.coreOf(in, r), r)
}

// wrapped passes each value on to a JSON function, in the one place where an array is sure to stay an array.
// Its guard is in the WHERE, which SQLite tests before the call so long as no outer query moves it.
func (g *documents) wrapped(r request) *relation {
	first := g.table.relation
	first.opened = func(in *input, own *scope, _ string) *relation {
		doc, _ := g.find(own, jsonRaw, jsonBody)
		if doc.role == jsonRaw {
			in.links = append(in.links, g.valid(doc))
		}
		return g.rowsOf(g.expansionOf(doc))
	}
	in := g.only(nil, &first)
	row := in.sources[1].columns
	object := expr{node: sql("json_object('k', %, 'v', %)", row[1], row[0]), traits: texts | carried}
	return g.finish(g.plainCore(in, r, object, in.columns[0]), r)
}

// regrouped collects the elements of each document again.
func (g *documents) regrouped(r request) *relation {
	first := g.table.relation
	first.opened = func(_ *input, own *scope, _ string) *relation { return g.rowsOf(g.expand(own)) }
	in := g.only(r.outer, &first)
	parent := in.sources[0]
	c := &core{scope: parent, rest: sql("%% GROUP BY %", in.clause, g.where(in, r.correlation), parent.key[0])}
	elements := &scope{columns: in.sources[1].columns, key: in.key, load: in.load}
	collected := expr{node: g.collect(elements, 0, false), traits: texts | carried}
	c.outputs = g.padded(parent, r, collected, parent.columns[0])
	return g.finish(c, r)
}

// unguarded returns a query that fails while a document is malformed. Each reads every document under any plan.
func (g *documents) unguarded(w *watch) *relation {
	g.fallible, w.fallible = true, true
	call := sql("%(x.raw%)", pick(g, "json_each", "json_each", "json_tree"), g.maybe(30, ", '$.tags'"))
	sought := g.argument(g.element.domain)
	return &relation{source: pick(g,
		sql("SELECT x.id, j.key, j.value FROM doc x% % j", pick(g, ",", " LEFT JOIN"), call),
		sql("SELECT j.type, count(*) FROM doc x, % j GROUP BY 1", call),
		sql("SELECT x.id FROM doc x, % j WHERE j.value = %", call, sought),
		sql("SELECT j.fullkey, j.atom FROM doc x, % j WHERE x.id = %", call, g.argument(g.table.stored[0].domain)),
		sql("SELECT x.id, (SELECT count(*) FROM %) FROM doc x", call),
		sql("SELECT x.id FROM doc x WHERE %EXISTS (SELECT 1 FROM % WHERE value = %)", g.maybe(30, "NOT "), call, sought),
		sql("SELECT id FROM doc WHERE raw ->> '$.k' = %", sought),
		sql("SELECT key, value FROM json_each(%)", g.argument(slices.Concat(g.lists[:3], g.malformed))),
	)}
}

// elements returns the FROM clause of a subquery of s that expands a document of from, and the value of each row.
func (g *documents) elements(s, from *scope) (*input, expr) {
	in := g.only(s.visible(), g.rowsOf(g.expand(from)))
	return in, in.sources[len(in.sources)-1].columns[0]
}

// extracted returns a member of a document of s.
func (g *documents) extracted(s *scope) expr {
	doc, _ := g.find(s, jsonList, jsonBody, jsonRaw)
	path := pick(g, "'$.k'", "'$.k'", "'$.tags[0]'", "'$.items[0].k'")
	if doc.role == jsonList {
		path = pick(g, "'$[0]'", "'$[#-1]'")
	}
	e := g.element
	e.traits |= integers
	e.node = sql(pick(g, "json_extract(%, %)", "(% ->> %)"), doc, path)
	if doc.role == jsonBody && g.percent(20) {
		e.node = sql("(% ->> 'k')", doc)
	} else if doc.role == jsonRaw {
		e.node = sql("CASE WHEN % THEN % END", g.valid(doc), e)
	}
	return e
}

func (g *documents) asCondition(s *scope) expr {
	not, sought := g.maybe(25, "NOT "), g.argument(g.element.domain)
	_, found := g.find(s, jsonList, jsonBody, jsonRaw)
	if !found && g.percent(35) {
		return g.testOver(g.fromFirst(s.visible(), g.holder(s.visible())), s)
	} else if !found || g.percent(10) {
		in, item := g.elements(s, nil)
		a := g.collated(g.reference(s))
		if g.percent(50) {
			a = g.partner(s, item)
		}
		return truth(sql("% %IN (SELECT %%)", a, not, item, in.clause), a)
	}
	if g.percent(20) {
		return truth(sql("% % %", g.extracted(s), pick(g, "=", "=", "=", "IS", g.comparator()), sought))
	}
	in, item := g.elements(s, s)
	switch g.weighted(3, 3, 3, 3) {
	case 0:
		return truth(sql("% %IN (SELECT %%)", sought, not, item, in.clause))
	case 1:
		item = g.collated(item)
		return truth(sql("%EXISTS (SELECT 1% WHERE % = %)", not, in.clause, item, sought), item)
	case 2:
		given, other := g.elements(s, nil)
		if g.percent(40) {
			in, item, given, other = given, other, in, item
		}
		return truth(sql("%EXISTS (SELECT 1% WHERE % %IN (SELECT %%))", not, in.clause, item, g.maybe(20, "NOT "), other, given.clause))
	}
	return g.testOver(in, s)
}

func (g *documents) asScalar(s *scope) expr {
	if _, found := g.find(s, jsonList, jsonBody, jsonRaw); !found && g.percent(75) {
		return g.aggregateOver(g.fromFirst(s.visible(), g.holder(s.visible())), 80)
	} else if found && g.percent(15) {
		return g.extracted(s)
	}
	in, item := g.elements(s, s)
	key, order := in.columns[1], sql(" %", inOrder)
	if len(in.sources) > 1 || g.percent(50) {
		order = clause(" ORDER BY ", ", ", g.totalOrder(in.scope)...)
	}
	collected := expr{traits: texts | carried}
	switch g.weighted(4, 3, 1, 1, 2) {
	case 0:
		return g.aggregateOver(in, 20)
	case 1:
		collected.node = sql("json_group_array(%%)", item, order)
	case 2:
		collected.node = sql("json_group_array(json_object('k', %, 'v', %)%)", key, item, order)
	case 3:
		collected.node = sql("json_group_object('k' || ifnull(%, ''), %%)", key, item, order)
	default:
		return scalarOf(item, sql("SELECT %%%% LIMIT 1", item, in.clause, g.where(in, 20), order))
	}
	return scalarOf(collected, sql("SELECT %%%", collected, in.clause, g.where(in, 20)))
}
