package generate

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/freshet/freshet/internal/test/fuzz/casefile"
)

// Families names the groups of shapes that need tables or data of their own, and so are in only some scenarios.
var Families = []string{"json", "recursion", "window", "search", "moving", "piece", "page"}

// family makes the shapes of one group, in each of the places where a query can have one. A shape is built of
// ordinary parts and handed to ordinary callers, so it meets every other feature both above and below.
type family interface {
	// asQuery returns a whole SELECT.
	asQuery(r request) *relation
	// asSource returns the next source of a FROM clause.
	asSource(in *input) *relation
	asCondition(s *scope) expr
	asScalar(s *scope) expr
	// write returns a statement that changes the family's tables.
	write() *node
}

// chooseFamilies has its own random numbers, so that a seed with no family gives the scenario that "none" gives.
func chooseFamilies(seed uint64, only []string) ([]string, error) {
	if slices.Equal(only, []string{"none"}) {
		return nil, nil
	}
	for _, name := range only {
		if !slices.Contains(Families, name) {
			return nil, fmt.Errorf("%q is not one of the families %q", name, Families)
		}
	}
	if len(only) > 0 {
		return only, nil
	}
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2))}
	return sample(g, g.weighted(13, 6, 2), Families), nil
}

// family returns the one of a name. The first call adds its tables to the schema.
func (g *generator) family(name string) family {
	if g.families[name] == nil {
		g.families[name] = map[string]func() family{
			"json":      g.newDocuments,
			"recursion": g.newGraphs,
			"window":    g.newScores,
			"search":    g.newFullText,
			"moving":    g.newMoving,
			"piece":     g.newPieces,
			"page":      g.newTracker,
		}[name]()
	}
	return g.families[name]
}

// wantsShape spends one of the query's shapes, p times in a hundred, if it has any left and there is room.
func (g *generator) wantsShape(p, load int) bool {
	if g.shapes <= 0 || load*smallTable > maxLoad || !g.percent(p) {
		return false
	}
	g.shapes--
	return true
}

func (g *generator) shapedRelation(produce func(family) *relation) *relation {
	name := pick(g, g.chosenFamilies...)
	r := *produce(g.family(name))
	r.source = r.source.labelled(name)
	return &r
}

func (g *generator) shapedExpr(produce func(family) expr) expr {
	name := pick(g, g.chosenFamilies...)
	e := produce(g.family(name))
	e.node = e.labelled(name)
	return e
}

// role says what a column of a family's table holds, so that a shape can find it in any scope.
type role uint8

const (
	ordinary role = iota
	// jsonList is an array of scalars, jsonBody any well-formed document, and jsonRaw one that may be malformed.
	jsonList
	jsonBody
	jsonRaw
	partitioning
	ordering
	unixTime
	textTime
)

// isDocument reports whether e would seldom equal anything, and so is left to the shapes that look inside it.
func (e expr) isDocument() bool { return e.role >= jsonList && e.role <= jsonRaw }

// find returns a column with one of the roles, from the nearest scope that has any.
func (g *generator) find(s *scope, roles ...role) (e expr, found bool) {
	for ; s != nil; s = s.outer {
		fit := slices.DeleteFunc(slices.Clone(s.columns), func(c expr) bool { return !slices.Contains(roles, c.role) })
		if len(fit) > 0 {
			return pick(g, fit...), true
		}
	}
	return expr{}, false
}

// inOrder marks a query that takes rows in the order in which a document or a recursion yields them. SQL does not
// promise that order, but SQLite documents it or users count on it.
const inOrder = casefile.InOrder

// only returns a FROM clause of one relation and what must follow it.
func (g *generator) only(outer *scope, first *relation) *input {
	fuel := g.fuel
	g.fuel = 0
	defer func() { g.fuel = fuel }()
	return g.fromFirst(outer, first)
}

// startingWith returns an ordinary query whose FROM clause begins with a source of f.
func (g *generator) startingWith(f family, r request) *relation {
	return g.finish(g.coreOf(g.fromFirst(r.outer, f.asSource(newInput(r.outer))), r), r)
}

// joinedOn returns r as a source whose first column is joined to id.
func (g *generator) joinedOn(r *relation, id expr) *relation {
	joined := *r
	joined.rows = 1
	joined.attach = func(_ *input, next *scope) (operator, constraint *node) {
		return text(pick(g, " JOIN ", " JOIN ", " LEFT JOIN ")).or(text(" JOIN ")), sql(" ON % = %", next.columns[0], id)
	}
	return &joined
}

// plainCore returns a SELECT with a row for each row of in. It shows first as much of featured as r has room for.
func (g *generator) plainCore(in *input, r request, featured ...expr) *core {
	c := &core{scope: in.scope, rest: sql("%%", in.clause, g.where(in, r.correlation)), plain: true}
	c.outputs = g.padded(c.scope, r, featured...)
	return c
}

// padded adds operands to outputs until there are enough. Only a subquery of an expression needs an exact number.
func (g *generator) padded(s *scope, r request, outputs ...expr) []expr {
	for len(outputs) < r.width {
		outputs = append(outputs, g.operand(s))
	}
	if r.watch == nil && !r.veils {
		return outputs[:r.width]
	}
	return outputs
}

// subquery returns what produce makes, as a source.
func (g *generator) subquery(outer *scope, produce func(request) *relation) *relation {
	r := produce(request{outer: outer, width: g.between(1, 3), correlation: 40, veils: true})
	g.enclose(r, outer)
	return r
}

// enclose makes a source of a query: a CTE at times if it reads no outer row, and otherwise a subquery.
func (g *generator) enclose(query *relation, outer *scope) {
	if outer != nil || g.ctes == nil || g.percent(70) {
		query.source = sql("(%)", query.source)
		return
	}
	name := g.name("cte")
	g.declare(name, text(name), query)
}

// testOver returns an EXISTS or an IN on the rows of in.
func (g *generator) testOver(in *input, s *scope) expr {
	not := g.maybe(30, "NOT ")
	if g.percent(40) {
		return truth(sql("%EXISTS (SELECT 1%%)", not, in.clause, g.where(in, 85)))
	}
	item := g.reference(in.local())
	sought := g.collated(g.partner(s, item))
	return truth(sql("% %IN (SELECT %%%)", sought, not, item, in.clause, g.where(in, 15)), sought, item)
}

// aggregateOver returns a scalar subquery on the rows of in, which reads the outer row p times in a hundred.
func (g *generator) aggregateOver(in *input, p int) expr {
	e := g.aggregate(in.scope)
	return scalarOf(e, sql("SELECT %%%", e, in.clause, g.where(in, p)))
}

// scalarOf returns a query that shows e as an expression.
func scalarOf(e expr, query *node) expr {
	e.node, e.affinity = sql("(%)", query).or(text("NULL")), unknownAffinity
	return e
}
