package op

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/terms"
	"github.com/freshet/freshet/internal/data/value"
)

// rareTerm spares a search the documents that share only its common terms, as most do under the trigram tokenizer.
//
// Where an index has no content of its own, a wrong delete leaves terms behind, so a change that lacks a term does not show
// that the document does. So the search asks the index, once, which documents have the rarest term that it requires.
type rareTerm struct {
	// token is the zero Token if the search requires none, and a guess if none is rare.
	token terms.Token
	// rowids is sorted, and has every document that has the term, and perhaps others. There were fewer than limit
	// at first. If no term is that rare, limit is 0 and there is no list.
	rowids []int64
	limit  int
	// grew means that the list has gained a rowid since the search was last routed.
	grew bool
}

const mostRareRowids = 1024

// routes reports whether the list is short enough for the search to be routed by it.
func (r *rareTerm) routes() bool { return r.limit == mostRowids }

// routesAreStale reports whether the next flush has to reroute the search.
func (o *search) routesAreStale() bool { return o.rare == nil || o.rare.grew && o.rare.routes() }

// findRareTerm looks for a very rare term first, so as to read little of the common ones.
func (o *search) findRareTerm() *rareTerm {
	required := slices.DeleteFunc(slices.Clone(o.tokens), func(t terms.Token) bool { return !t.Required })
	if len(required) == 0 || len(o.tokens) == 1 || o.unknown {
		return new(rareTerm)
	}
	slices.Reverse(required) // people narrow a search by adding words
	rarest := &rareTerm{token: required[0]}
	for _, limit := range [...]int{mostRowids, mostRareRowids} {
		fewest := limit
		for i := 0; i < len(required) && fewest > o.rows.Len(); i++ { // every match has every such term
			if rowids, all := o.having(required[i], fewest); all {
				rarest, fewest = &rareTerm{token: required[i], rowids: slices.Clone(rowids), limit: limit}, len(rowids)
			}
		}
		if rarest.limit > 0 {
			break
		}
	}
	o.scope.charge(8 * len(rarest.rowids))
	return rarest
}

// having returns the rowids of the documents that have a token, if it can tell and they are fewer than limit.
func (o *search) having(token terms.Token, limit int) (rowids []int64, all bool) {
	query := `"` + strings.ReplaceAll(token.Term, `"`, `""`) + `"`
	if token.Prefix {
		query += "*"
	}
	again, err := o.scope.dataflow.resources.Host.Terms(o.ChangesScan.Table.Virtual.FullText, query)
	if err != nil || !slices.Equal(again.Tokens, []terms.Token{token}) { // a stem may be stemmed again
		return nil, false
	}
	o.scope.query(o.Having, value.Row{value.NewText(query)}, 0, func(row value.Row) bool {
		rowids = append(rowids, row[0].Int())
		return len(rowids) < limit
	})
	return rowids, len(rowids) < limit
}

// mayHaveRareTerm reports whether a changed document, with the terms of its change, may have the rare term. It notes one that gains it.
func (o *search) mayHaveRareTerm(rowid int64, changed terms.Set) bool {
	r := o.rare
	if r == nil || r.limit == 0 {
		return true
	}
	at, known := slices.BinarySearch(r.rowids, rowid)
	if known || !changed.Matches(r.token) {
		return known
	}
	r.rowids, r.grew = slices.Insert(r.rowids, at, rowid), true
	if len(r.rowids) > 2*r.limit {
		o.rare = nil
	}
	return true
}
