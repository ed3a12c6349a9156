package named

import (
	"errors"
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
)

// Syntax is a dialect that can read SQL without a schema. Its errors are *query.Errors.
type Syntax interface {
	query.Dialect
	// Tokens returns the start and the end of each token and comment.
	Tokens(sql string) ([][2]int, error)
	// Params returns each use of a parameter, with its sigil. It must find all that Translate does, or a client could fill a claim.
	Params(sql string) []string
	// Classify calls visit for each statement. It refuses one that can be neither a query nor a part of a mutation.
	Classify(sql string, visit func(isQuery bool, offset int) error) error
	// Passing reports whether the fault of a query may go with no change to it, to the schema or to the node's set-up.
	Passing(fault *query.Error, schema *catalog.Catalog) bool
}

// SyntaxOf returns that of an engine's dialect. For SQLite's own, both are nil.
func SyntaxOf(dialect query.Dialect) Syntax {
	if dialect == nil {
		return nil
	}
	return dialect.(Syntax)
}

// lex returns the tokens and comments of a file, in order. Of a dialect's, only semicolons and comments have their true kinds.
func lex(syntax Syntax, text string) ([]token.Token, error) {
	if syntax == nil {
		tokens, trivia := lexer.LexFile(text)
		tokens = append(tokens, trivia...)
		slices.SortFunc(tokens, func(a, b token.Token) int { return a.Pos - b.Pos })
		return tokens, nil
	}
	spans, err := syntax.Tokens(text)
	if fault, ok := errors.AsType[*query.Error](err); ok {
		line, _ := fault.Position()
		return nil, errorAt(max(line, 1), "%s", fault.Message)
	}
	tokens := make([]token.Token, len(spans))
	for i, span := range spans {
		tokens[i] = token.Token{Kind: token.ID, Pos: span[0], End: span[1]}
		if rest := text[span[0]:]; strings.HasPrefix(rest, "--") || strings.HasPrefix(rest, "/*") {
			tokens[i].Kind = token.COMMENT
		} else if rest[0] == ';' {
			tokens[i].Kind = token.SEMI
		}
	}
	return tokens, err
}

// Params returns the parameters of some SQL in order: each name once, without its sigil, and "?" for each of SQLite's by position.
func Params(syntax Syntax, sql string) (params []string) {
	seen := map[string]bool{}
	for _, text := range uses(syntax, sql) {
		name := text[1:]
		if name == "" || !seen[name] {
			seen[name] = true
			if text[0] == '?' {
				name = "?"
			}
			params = append(params, name)
		}
	}
	return params
}

func uses(syntax Syntax, sql string) (texts []string) {
	if syntax != nil {
		return syntax.Params(sql)
	}
	for _, t := range lexer.Lex(sql) {
		if t.Kind == token.VARIABLE {
			texts = append(texts, t.Text(sql))
		}
	}
	return texts
}
