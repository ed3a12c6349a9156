package generate

import "github.com/freshet/freshet/internal/data/value"

// sought returns a search as a literal or a parameter.
func (g *fullText) sought() *node {
	searches := repeat(g, 4, 4, func() value.Value { return value.NewText(g.search(g.weighted(3, 3, 1))) })
	return g.argument(searches).or(text("'cat'"))
}

// index returns fts as a relation, whose first column is its rowid.
//
// Beside a MATCH, FTS5 ignores a comparison of the rowid with NULL or with anything but an INTEGER, if the plan hands
// it one. So that column is shielded, and only rowidOf is compared directly, with what is sure to be an integer.
func (g *fullText) index(source *node) *relation {
	rowid := column{name: "rowid", expr: g.posts.stored[0].expr, shielded: true}
	r := &relation{source: source, columns: []column{rowid, rowid}, key: []string{"rowid"}, rows: smallTable}
	if g.content <= externalContent || g.percent(15) { // with no content they are NULL
		for _, c := range g.posts.stored[1:3] {
			c.affinity = unknownAffinity
			r.columns = append(r.columns, c)
		}
	}
	return r
}

// rowidOf returns the bare rowid in the scope of fts.
func rowidOf(index *scope) expr {
	return expr{node: index.key[0], traits: integers, affinity: "INTEGER", domain: index.columns[0].domain}
}

// matching returns a FROM clause of fts, perhaps with post, and the alias of fts. A MATCH is among its links.
// SQLite cannot use one across a RIGHT or FULL JOIN, so other tables are joined outside.
func (g *fullText) matching(outer *scope, joins bool) (in *input, alias string) {
	index, postsFirst := g.index(text("fts")), joins && g.percent(25)
	index.opened = func(in *input, own *scope, name string) *relation {
		alias = name
		in.links = append(in.links, g.match(alias, outer == nil))
		switch g.weighted(12, 1, 1) {
		case 1:
			in.links = append(in.links, optional(sql("% % %", rowidOf(own), g.comparator(), g.argument(rowidOf(own).domain))))
		case 2:
			// SQLite would put the constant of an equality in the place of the table's name.
			in.links = append(in.links[:len(in.links)-1], sql("%.fts MATCH % AND %.fts MATCH %", alias, g.sought(), alias, g.sought()))
		}
		if !joins || postsFirst {
			return nil
		}
		if t := pick(g, g.tables...); t.primary != nil && g.percent(25) {
			return g.joinedOn(&t.relation, rowidOf(own))
		}
		return g.joinedOn(&g.posts.relation, rowidOf(own))
	}
	first := index
	if postsFirst {
		first = new(g.posts.relation)
		index.rows, index.attach = 1, func(in *input, next *scope) (operator, constraint *node) {
			return text(pick(g, " JOIN ", " JOIN ", " CROSS JOIN ")), sql(" ON % = %", rowidOf(next), in.columns[0])
		}
		first.opened = func(*input, *scope, string) *relation { return index }
	}
	in = g.only(outer, first)
	return in, alias
}

func (g *fullText) match(alias string, mayBeBare bool) *node {
	column := alias + ".fts"
	switch choice := g.weighted(5, 4, 3, 2); {
	case choice == 1 && mayBeBare:
		column = "fts"
	case choice == 2 && g.detail != "none":
		column = alias + pick(g, ".title", ".body")
	case choice == 3:
		return sql("% = %", column, g.sought())
	}
	return sql("% MATCH %", column, g.sought())
}

// called returns fts as a table-valued function, which any join can have.
func (g *fullText) called() *relation { return g.index(sql("fts(%)", g.sought())) }

// marked returns a highlight or a snippet.
func (g *fullText) marked(alias string) expr {
	e := expr{node: sql("highlight(%.fts, %, '<', '>')", alias, g.number(0, 1)), traits: texts}
	if g.percent(45) {
		e.node = sql("snippet(%.fts, %, '<', '>', '…', %)", alias, g.number(-1, 1), g.argument(ints(1, 5)))
	}
	return e
}

// results returns the rows that match, with their ranks or their marked text.
func (g *fullText) results(r request) *relation {
	in, alias := g.matching(r.outer, g.percent(50))
	rank := expr{node: text(alias + ".rank"), traits: reals | inexact, affinity: unknownAffinity}
	// FTS5's functions fail in an outer aggregate, and so does an outer filter on rank. A LIMIT keeps both outside.
	callsFunctions := g.percent(60)
	if callsFunctions && g.percent(50) {
		rank.node = sql("bm25(%.fts%)", alias, g.maybe(30, ", 5.0", ", 0.5, 2"))
	}
	shown := []expr{g.reference(in.local())}
	if callsFunctions && g.content <= externalContent && g.percent(65) {
		shown = append(shown, g.marked(alias))
	}
	if callsFunctions && g.percent(45) {
		shown = append(shown, rank)
	}
	if r.watch != nil && g.percent(60) {
		shown = append(shown, expr{node: text(alias + ".rowid"), traits: integers})
	}
	c := g.plainCore(in, r, sample(g, len(shown), shown)...)
	c.order = g.totalOrder(in.scope)
	if g.percent(70) {
		c.order = []*node{optional(sql("%%", rank, g.maybe(10, " DESC")))}
		for _, key := range in.key {
			c.order = append(c.order, g.directed(key))
		}
	}
	if callsFunctions && r.watch == nil {
		c.limit = sql(" LIMIT %", g.argument(ints(1, 8)))
	} else if g.percent(30) {
		c.order = nil
	}
	return g.finish(c, r)
}

// misspelled returns a query whose search is a syntax error for some subscribers.
func (g *fullText) misspelled(w *watch) *relation {
	g.fallible, w.fallible = true, true
	sought := g.argument(valuesOf(value.NewText, "cat", "dog OR red", "cat AND", `"cat`, "(dog", "nope : cat", "cat-dog", "NOT red", ""))
	return &relation{source: sql(pick(g, "SELECT rowid FROM fts WHERE fts MATCH %", "SELECT count(*) FROM fts(%)"), sought)}
}

func (g *fullText) asQuery(r request) *relation {
	switch choice := g.weighted(10, 6, 3, 2, 2, 1); {
	case choice == 1:
		in, _ := g.matching(r.outer, g.percent(60))
		return g.finish(g.coreOf(in, r), r)
	case choice == 2:
		in := g.only(r.outer, &g.posts.relation)
		in.links = append(in.links, g.isHit(in.scope, in.columns[0]).node)
		return g.finish(g.coreOf(in, r), r)
	case choice == 3:
		return g.startingWith(g, r)
	case choice == 4:
		in, _ := g.matching(r.outer, g.percent(30))
		c := &core{scope: &scope{load: 1}, rest: sql("%%", in.clause, g.where(in, r.correlation))}
		c.outputs = g.padded(c.scope, r, expr{node: text("count(*)"), traits: integers})
		return g.finish(c, r)
	case choice == 5 && r.watch != nil:
		return g.misspelled(r.watch)
	}
	return g.results(r)
}

func (g *fullText) asSource(in *input) *relation {
	switch choice := g.weighted(5, 4, 1); {
	case choice == 1:
		return g.subquery(in.outer, g.results)
	case choice == 2 && g.content <= externalContent:
		return g.index(text("fts"))
	}
	r := g.called()
	if len(in.sources) > 0 && g.percent(50) {
		return g.joinedOn(r, g.partner(in.local(), r.columns[0].expr))
	}
	r.opened = func(_ *input, own *scope, _ string) *relation {
		if g.percent(50) {
			return nil
		}
		return g.joinedOn(&g.posts.relation, rowidOf(own))
	}
	return r
}

// hits returns the FROM clause of a subquery of s that searches.
func (g *fullText) hits(s *scope) *input {
	if g.percent(25) {
		return g.fromFirst(s.visible(), g.called())
	}
	in, _ := g.matching(s.visible(), false)
	return in
}

func (g *fullText) asCondition(s *scope) expr {
	switch choice := g.weighted(1, 2, 3); {
	case choice == 0:
		return g.testOver(g.hits(s), s)
	case choice == 1 && len(s.columns) > 0 && s.columns[0].traits == integers:
		return g.isHit(s, expr{node: sql("ifnull(%, -1)", s.columns[0]), traits: integers})
	}
	in, _ := g.matching(s.visible(), false)
	id := g.partner(s, in.columns[0])
	return truth(sql("% %IN (SELECT %%%)", id, g.maybe(25, "NOT "), rowidOf(in.scope), in.clause, g.where(in, 0)), id)
}

// isHit tests whether a search finds an id, which is an integer and not NULL.
func (g *fullText) isHit(s *scope, id expr) expr {
	in, not := g.hits(s), g.maybe(25, "NOT ")
	rowid := rowidOf(in.sources[0])
	if g.percent(45) {
		return truth(sql("% %IN (SELECT %%%)", id, not, rowid, in.clause, g.where(in, 0)))
	}
	in.links = append(in.links, sql("% = %", rowid, id))
	return truth(sql("%EXISTS (SELECT 1%%)", not, in.clause, g.where(in, 0)))
}

func (g *fullText) asScalar(s *scope) expr {
	if g.percent(30) {
		first := g.results(request{outer: s.visible(), width: 1, correlation: 50, first: true})
		return scalarOf(first.columns[0].expr, first.source)
	}
	in := g.hits(s)
	if g.percent(50) {
		return g.aggregateOver(in, 50)
	}
	return scalarOf(expr{traits: integers, domain: smallInts}, sql("SELECT count(*)%%", in.clause, g.where(in, 30)))
}
