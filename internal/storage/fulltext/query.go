package fulltext

import (
	"errors"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/terms"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// ErrNotUnderstood reports a query whose terms are not certain: a special query such as *reads, or one that does not parse.
var ErrNotUnderstood = errors.New("the full-text query is not understood")

// maxDepth bounds the parser's recursion. It is also the deepest expression that FTS5 allows.
const maxDepth = 256

// Terms returns what the right side of a MATCH on a table searches for. After any error, such as for a tokenizer that is
// not built in, every change may concern the query. Success does not mean that FTS5 accepts it, since column names and the
// limits of detail= are not checked.
//
// It is safe for concurrent use.
func Terms(table *schema.FullText, query string) (terms.Search, error) {
	// FTS5 stops at a NUL, and a value of fts5_locale starts with one.
	if strings.Contains(query, "\x00") {
		return terms.Search{}, ErrNotUnderstood
	}
	tokenizer, err := sqlite.NewTokenizer(table.Tokenizer)
	if err != nil {
		return terms.Search{}, err
	}
	defer tokenizer.Close()
	p := parser{lexer: lexer{rest: query}, tokenizer: tokenizer}
	p.advance()
	p.or()
	p.expect(endOfQuery)
	if p.err != nil {
		return terms.Search{}, p.err
	}
	return terms.Search{Tokens: distinct(p.tokens), Negates: p.negates}, nil
}

// distinct merges the repeats of each token into its first.
func distinct(tokens []terms.Token) []terms.Token {
	positions := map[terms.Token]int{}
	merged := tokens[:0]
	for _, t := range tokens {
		key := terms.Token{Term: t.Term, Prefix: t.Prefix}
		if i, ok := positions[key]; ok {
			merged[i].Required = merged[i].Required || t.Required
		} else {
			positions[key] = len(merged)
			merged = append(merged, t)
		}
	}
	return merged
}

// parser collects a query's tokens by recursive descent. Each starts as required, until an operator above it says otherwise.
//
//	or      = and {"OR" and}
//	and     = not {"AND" not}
//	not     = operand {"NOT" operand}
//	operand = [filter] "(" or ")" | [filter] near {[filter] near}
//	filter  = ["-"] (string | "{" string {string} "}") ":"
//	near    = ["^"] phrase | "NEAR" "(" phrase {phrase} ["," string] ")"
//	phrase  = string ["*"] {"+" string ["*"]}
type parser struct {
	lexer
	tokenizer *sqlite.Tokenizer
	tokens    []terms.Token
	negates   bool
	depth     int
	err       error
}

// fail records the first error. No rule accepts an invalid symbol, so every loop then ends.
func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.lexer = lexer{symbol: invalid}
}

func (p *parser) accept(s symbol) bool {
	if p.symbol != s {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(s symbol) {
	if !p.accept(s) {
		p.fail(ErrNotUnderstood)
	}
}

// makeOptional applies to the tokens from a position on.
func (p *parser) makeOptional(first int) {
	for i := first; i < len(p.tokens); i++ {
		p.tokens[i].Required = false
	}
}

func (p *parser) or() {
	first := len(p.tokens)
	p.and()
	if p.symbol != orKeyword {
		return
	}
	for p.accept(orKeyword) {
		p.and()
	}
	p.makeOptional(first)
}

func (p *parser) and() {
	p.not()
	for p.accept(andKeyword) {
		p.not()
	}
}

func (p *parser) not() {
	p.operand()
	first := len(p.tokens)
	for p.accept(notKeyword) {
		p.negates = true
		p.operand()
	}
	p.makeOptional(first)
}

func (p *parser) operand() {
	p.filter()
	if p.accept('(') {
		p.depth++
		if p.depth > maxDepth {
			p.fail(ErrNotUnderstood)
		}
		p.or()
		p.expect(')')
		p.depth--
		return
	}
	p.near()
	for p.symbol == word || p.symbol == '^' || p.symbol == '-' || p.symbol == '{' {
		p.filter()
		p.near()
	}
}

// filter skips a column filter, if there is one. It only narrows where the tokens must be.
func (p *parser) filter() {
	inverted := p.accept('-')
	switch {
	case p.accept('{'):
		p.expect(word)
		for p.symbol == word {
			p.advance()
		}
		p.expect('}')
	case inverted || p.symbol == word && p.peek() == ':':
		p.expect(word)
	default:
		return
	}
	p.expect(':')
}

func (p *parser) near() {
	if p.text != "NEAR" || p.peek() != '(' {
		p.accept('^')
		p.phrase()
		return
	}
	p.expect(word)
	p.expect('(')
	p.phrase()
	for p.symbol == word {
		p.phrase()
	}
	if p.accept(',') {
		p.expect(word)
	}
	p.expect(')')
}

func (p *parser) phrase() {
	first := len(p.tokens)
	for more := true; more; more = p.accept('+') {
		found, err := p.tokenizer.Tokens(schema.Unquote(p.text))
		if err != nil {
			p.fail(err)
		}
		p.expect(word)
		for _, term := range found {
			p.tokens = append(p.tokens, terms.Token{Term: term, Required: true})
		}
		// The star, or its absence, goes to the phrase's last token so far, even if that came from an earlier string.
		star := p.accept('*')
		if len(p.tokens) > first {
			p.tokens[len(p.tokens)-1].Prefix = star
		}
	}
}
