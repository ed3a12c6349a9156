package schema

import (
	"strings"

	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/token"
)

// Quote returns name as a SQL identifier.
func Quote(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// Unquote returns the name that a token stands for, in any of SQLite's quotes or in none.
func Unquote(text string) string {
	if len(text) < 2 {
		return text
	}
	switch quote, name := text[:1], text[1:len(text)-1]; quote {
	case "[":
		return name
	case `"`, "'", "`":
		return strings.ReplaceAll(name, quote+quote, quote)
	}
	return text
}

// Identifier is Quote for people: it leaves a name bare where it can.
func Identifier(name string) string {
	if tokens := lexer.Lex(name); tokens[0].Kind == token.ID && tokens[0].Text(name) == name && !strings.ContainsAny(name, "\"`[") {
		return name
	}
	return Quote(name)
}
