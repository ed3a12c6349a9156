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

// FullTextWord returns the length of the word that text starts with, as FTS5 reads a definition or a query: bare, or in
// any of SQLite's quotes. It is 0 if there is none, or the quotes are not closed.
func FullTextWord(text string) int {
	if text == "" {
		return 0
	}
	switch quote := text[0]; quote {
	case '[':
		return strings.IndexByte(text, ']') + 1
	case '"', '\'', '`':
		end := 0
		for end < len(text) && text[end] == quote { // a doubled quote closes the word and opens it again
			n := strings.IndexByte(text[end+1:], quote)
			if n < 0 {
				return 0
			}
			end += n + 2
		}
		return end
	}
	end := 0
	for end < len(text) && isBare(text[end]) {
		end++
	}
	return end
}

func isBare(b byte) bool {
	const substitute = 0x1a
	return b >= 0x80 || b == '_' || b == substitute || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
