package pgfuzz

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/postgres/pgtest/samples"
	"github.com/freshet/freshet/internal/postgres/types"
)

// generator makes one case.
type generator struct {
	*samples.Source
	edges         map[string][]string // by the name of their type
	tables, views []*table
	// collates is set if some columns have a collation of their own.
	collates bool
	draft
}

// draft is the state of the query that is being made.
type draft struct {
	params  []string
	aliases int
	reads   tableSet
	// budget is how many more joins and subqueries it may have.
	budget int
	// risky lets it have calls that fail on some values.
	risky bool
	ctes  []*table
}

func newGenerator(seed uint64) *generator {
	return &generator{Source: samples.New(seed), edges: map[string][]string{}}
}

func pick[T any](g *generator, list []T) T { return list[g.IntN(len(list))] }

func (g *generator) alias() string {
	g.aliases++
	return fmt.Sprint("t", g.aliases)
}

// spend reports whether the query has room for another join or subquery.
func (g *generator) spend() bool {
	g.budget--
	return g.budget >= 0
}

// param returns a mark that stands for a parameter. They are numbered at the end, since some are dropped on the way.
func (g *generator) param(text string) string {
	g.params = append(g.params, text)
	return fmt.Sprintf("\x00%d\x00", len(g.params)-1)
}

var paramMark = regexp.MustCompile("\x00\\d+\x00")

func (g *generator) paramText(mark string) string {
	i, _ := strconv.Atoi(strings.Trim(mark, "\x00")) // a mark has only digits
	return g.params[i]
}

// statement is a whole query.
type statement struct {
	// sql is for the node. It differs from postgres if it has parameters of the form :name.
	sql, postgres string
	params        []string
	ordered       bool
	blobs         []string // the columns of type bytea
	reads         tableSet
}

func (g *generator) statement() *statement {
	g.draft = draft{budget: g.IntN(*size + 1), risky: g.OneIn(8)}
	b := g.topBlock()
	s := &statement{ordered: b.order != "", reads: g.reads}
	for _, c := range b.outputs {
		if c.typ.Kind == types.Bytea {
			s.blobs = append(s.blobs, strings.Trim(c.name, `"`))
		}
	}
	numbers := map[string]int{}
	render := func(sigil string) string {
		return paramMark.ReplaceAllStringFunc(b.String(), func(mark string) string {
			if numbers[mark] == 0 {
				s.params = append(s.params, g.paramText(mark))
				numbers[mark] = len(s.params)
			}
			return fmt.Sprint(sigil, numbers[mark])
		})
	}
	s.postgres, s.sql = render("$"), render(g.Pick("$", "$", ":p"))
	return s
}

func (s *statement) String() string {
	if len(s.params) == 0 {
		return s.sql
	}
	return fmt.Sprintf("%s -- with %q", s.sql, s.params)
}
