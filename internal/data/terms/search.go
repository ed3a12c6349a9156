package terms

// Search is what a full-text query looks for. A document starts or stops matching only if its entry for one of the tokens
// changes. A search with no tokens matches nothing.
type Search struct {
	Tokens []Token // no two have the same Term and Prefix
	// Negates means that the query has a NOT, so that a document can start to match by losing a term.
	Negates bool
}

// Token is a term of a query.
type Token struct {
	Term string
	// Prefix means that the token stands for every term that starts with Term.
	Prefix bool
	// Required means that every matching document has it.
	Required bool
}
