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
	term string // "" if no term is rare enough
	// rowids is sorted, and has every document that has the term, and perhaps others.
	rowids []int64
}

const mostRareRowids = 1024

// findRareTerm is called once a test has been in vain, since most searches never need it.
func (o *search) findRareTerm() *rareTerm {
	rarest, limit := new(rareTerm), mostRareRowids
	for _, token := range o.tokens {
		if !token.Required || token.Prefix || len(o.tokens) == 1 {
			continue
		}
		query := `"` + strings.ReplaceAll(token.Term, `"`, `""`) + `"`
		again, err := o.scope.dataflow.resources.Host.Terms(o.ChangesScan.Table.Virtual.FullText, query)
		if err != nil || !slices.Equal(again.Tokens, []terms.Token{token}) { // a stem may be stemmed again
			continue
		}
		var rowids []int64
		o.scope.query(o.Having, value.Row{value.NewText(query)}, 0, func(row value.Row) bool {
			rowids = append(rowids, row[0].Int())
			return len(rowids) < limit
		})
		if len(rowids) < limit {
			rarest, limit = &rareTerm{token.Term, slices.Clone(rowids)}, len(rowids)
		}
	}
	o.scope.charge(8 * len(rarest.rowids))
	return rarest
}

// mayHaveRareTerm reports whether a changed document, with the terms of its change, may have the rare term. It notes one that gains it.
func (o *search) mayHaveRareTerm(rowid int64, changed terms.Set) bool {
	if o.rare == nil || o.rare.term == "" {
		return true
	}
	at, known := slices.BinarySearch(o.rare.rowids, rowid)
	if known || !changed.Has(o.rare.term) {
		return known
	}
	if o.rare.rowids = slices.Insert(o.rare.rowids, at, rowid); len(o.rare.rowids) > 2*mostRareRowids {
		o.rare = nil
	}
	return true
}
