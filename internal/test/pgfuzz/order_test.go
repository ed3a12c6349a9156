package pgfuzz

import (
	"fmt"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

func (g *generator) direction() string {
	return g.Pick("", "", " DESC") + g.Pick("", "", "", "", " NULLS FIRST", " NULLS LAST")
}

// totalOrder returns one under which rows of s are tied only if all of values are identical.
func (g *generator) totalOrder(s *scope, values []expr) string {
	flat := *s
	flat.flat = true
	var terms []string
	for range g.IntN(3) {
		terms = append(terms, g.orderedExpr(&flat, g.IntN(4)-2).sql+g.direction())
	}
	if s.keyed && len(s.key) > 0 {
		for _, e := range s.key {
			terms = append(terms, e.sql+g.direction())
		}
		return strings.Join(terms, ", ")
	}
	for _, e := range values {
		if !e.exact() || !isOrdered(e.typ) {
			e = asText(e)
		} else if plainNumbers[types.Int4].MatchString(e.sql) { // which would be a position
			e.sql += "::int4"
		}
		terms = append(terms, e.sql+g.direction())
	}
	return strings.Join(terms, ", ")
}

func (g *generator) sort(b *block) {
	if b.scope != nil {
		b.order = g.totalOrder(b.scope, b.outputs)
		if i := g.IntN(len(b.outputs)); isOrdered(b.outputs[i].typ) && g.OneIn(4) {
			b.order = g.Pick(fmt.Sprint(i+1), b.outputs[i].name) + g.direction() + ", " + b.order
		}
		return
	}
	var terms []string
	for _, i := range g.Perm(len(b.outputs)) {
		terms = append(terms, g.Pick(fmt.Sprint(i+1), b.outputs[i].name)+g.direction())
	}
	b.order = strings.Join(terms, ", ")
}

func (g *generator) limit(b *block) {
	count := func(list string) string {
		if g.OneIn(3) {
			return g.param(g.Word(list))
		}
		return g.Word(list)
	}
	switch g.IntN(10) {
	case 0:
		b.limit = " OFFSET " + count("1 2")
	case 1:
		b.limit = " FETCH FIRST " + count("1 3") + " ROWS ONLY"
	case 2, 3:
		b.limit = " LIMIT " + count("1 2 5") + " OFFSET " + count("0 1 2")
	default:
		b.limit = " LIMIT " + count("1 1 2 2 3 3 5 10 0")
	}
}
