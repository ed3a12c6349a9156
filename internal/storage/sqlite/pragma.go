package sqlite

import (
	"fmt"
	"iter"
	"strings"

	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/token"
)

// Pragmas yields the folded name and the setting of each statement of a script that sets a pragma of main, and runs none.
func Pragmas(script string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		var statement []token.Token
		for _, t := range lexer.Lex(script) {
			if t.Kind != token.SEMI && t.Kind != token.EOF {
				statement = append(statement, t)
				continue
			}
			if len(statement) > 3 && statement[2].Kind == token.DOT && strings.EqualFold(statement[1].Text(script), "main") {
				statement = append(statement[:1], statement[3:]...)
			}
			if len(statement) > 3 && statement[0].Kind == token.PRAGMA && statement[2].Kind != token.DOT {
				setting := statement[3].Text(script)
				if len(statement) > 4 && statement[4].Kind != token.RP { // after a sign
					setting += statement[4].Text(script)
				}
				if !yield(strings.ToLower(statement[1].Text(script)), setting) {
					return
				}
			}
			statement = statement[:0]
		}
	}
}

// StartsWithPragma reports whether the first statement of sql is a PRAGMA.
func StartsWithPragma(sql string) bool { return strings.EqualFold(firstWord(sql), "PRAGMA") }

// PragmaBool reads a pragma's setting as SQLite does.
func PragmaBool(setting string) bool {
	word := strings.ToLower(strings.Trim(setting, `'"`))
	var number int
	_, _ = fmt.Sscanf(word, "%d", &number) // a word leaves it 0
	return number > 0 || word == "on" || word == "yes" || word == "true"
}

// Setting returns the folded name of a PRAGMA, and as a literal what it sets for the connection or for main, if anything.
func (s *Stmt) Setting() (name, setting string) { return s.setting.name, s.setting.literal }

type setting struct{ name, literal string }
