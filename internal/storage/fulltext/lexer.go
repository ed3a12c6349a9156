package fulltext

import (
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
)

// symbol is a kind of lexeme in a query. A punctuation mark is its own symbol.
type symbol byte

const (
	invalid symbol = iota
	endOfQuery
	word // bare, or in double quotes
	andKeyword
	orKeyword
	notKeyword
)

// lexer reads a query one lexeme at a time.
type lexer struct {
	symbol symbol
	text   string // as it is written
	rest   string
}

func (l *lexer) advance() {
	rest := strings.TrimLeft(l.rest, " \t\n\r")
	kind, size := scan(rest)
	*l = lexer{symbol: kind, text: rest[:size], rest: rest[size:]}
}

// peek returns the symbol after the current one.
func (l *lexer) peek() symbol {
	ahead := *l
	ahead.advance()
	return ahead.symbol
}

// scan returns the lexeme that text starts with.
func scan(text string) (kind symbol, size int) {
	switch {
	case text == "":
		return endOfQuery, 0
	case strings.Contains("(){}:,+*-^", text[:1]):
		return symbol(text[0]), 1
	case strings.Contains("'`[", text[:1]): // these quote only in a definition
		return invalid, 0
	}
	size = schema.FullTextWord(text)
	switch text[:size] {
	case "":
		return invalid, 0
	case "AND":
		return andKeyword, size
	case "OR":
		return orKeyword, size
	case "NOT":
		return notKeyword, size
	}
	return word, size
}
