package sqlite

import (
	"strconv"
	"strings"

	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/token"
	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/data/schema"
)

const byteOrderMark = "\xef\xbb\xbf"

// IsBlank reports whether sql holds only spaces, comments and semicolons.
func IsBlank(sql string) bool { return skipBlank(sql, 0) == len(sql) }

// skipBlank returns the offset of the first token at or after i that is not a semicolon.
func skipBlank(sql string, i int) int {
	for i < len(sql) {
		switch rest := sql[i:]; {
		case strings.IndexByte(" \t\n\f\r;", rest[0]) >= 0:
			i++
		case strings.HasPrefix(rest, byteOrderMark):
			i += len(byteOrderMark)
		case strings.HasPrefix(rest, "--"):
			i = skipPast(sql, i+2, "\n")
		case strings.HasPrefix(rest, "/*"):
			i = skipPast(sql, i+2, "*/")
		default:
			return i
		}
	}
	return i
}

func skipPast(sql string, i int, end string) int {
	if n := strings.Index(sql[i:], end); n >= 0 {
		return i + n + len(end)
	}
	return len(sql)
}

func skipWord(sql string, i int) int {
	for i < len(sql) && isWordByte(sql[i]) {
		i++
	}
	return i
}

func isWordByte(b byte) bool {
	return b >= 0x80 || b == '_' || b == '$' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

func firstWord(sql string) string {
	start := skipBlank(sql, 0)
	return sql[start:skipWord(sql, start)]
}

// newTableName returns the name that a valid ALTER TABLE renames its table to, if it does.
// The authorizer is told only the old one.
func newTableName(alter string) string {
	tokens := lexer.Lex(alter)
	for i := 2; i < len(tokens); i++ {
		if tokens[i-2].Kind == token.RENAME && tokens[i-1].Kind == token.TO {
			return schema.Unquote(tokens[i].Text(alter))
		}
	}
	return ""
}

// paramNumber returns the 2 of ?2 or $2, and 0 for any other parameter.
func paramNumber(name string) int {
	if len(name) < 2 || name[0] != '?' && name[0] != '$' || name[1] < '0' || name[1] > '9' {
		return 0
	}
	n, err := strconv.Atoi(name[1:])
	if err != nil {
		return 0
	}
	return n
}

// CountParams returns, summed over the statements of script, how many positional
// arguments each takes. It reads only tokens, so the tables need not exist yet.
func CountParams(script string) int {
	total, count := 0, 0
	named := map[string]bool{}
	for i := 0; i < len(script); {
		switch b, rest := script[i], script[i:]; {
		case b == ';': // also inside a trigger, which has no parameters
			total = total + count
			count = 0
			clear(named)
			i++
		case opening(rest) != "":
			i = skipPast(script, i+len(opening(rest)), closing(opening(rest)))
		case b == '?' || b == ':' || b == '@' || b == '$':
			name := rest[:skipWord(rest, 1)]
			if n := paramNumber(name); n > 0 {
				count = max(count, n)
			} else if b == '?' || !named[name] {
				named[name] = true
				count++
			}
			i += len(name)
		default:
			i = max(i+1, skipWord(script, i))
		}
	}
	return total + count
}

// opening returns the characters with which text opens a string, a quoted name or a comment, if it does.
func opening(text string) string {
	if strings.IndexByte("'\"`[", text[0]) >= 0 {
		return text[:1]
	} else if strings.HasPrefix(text, "--") || strings.HasPrefix(text, "/*") {
		return text[:2]
	}
	return ""
}

func closing(opening string) string {
	switch opening {
	case "[":
		return "]"
	case "--":
		return "\n"
	case "/*":
		return "*/"
	}
	return opening
}

// Lines follows SQL a line at a time. The zero value is at its start.
type Lines struct {
	awaited string // the end of the string, name or comment that is open
	begun   bool   // the last token was not a semicolon
}

// Add takes a line without its newline. It reports whether the text now has no token after its
// last semicolon, and nothing open. Only then can it be complete, or blank.
//
// It returns the line without the byte order marks between statements, which a script that is several files in a row
// has.
func (l *Lines) Add(line string) (unmarked string, atRest bool) {
	const mark = "\ufeff"
	var pieces []string
	from := 0 // of the piece after the last mark
	for rest := line + "\n"; rest != ""; {
		if l.awaited != "" {
			var found bool
			if _, rest, found = strings.Cut(rest, l.awaited); found {
				l.awaited = ""
			}
		} else if !l.begun && strings.HasPrefix(rest, mark) {
			at := len(line) + 1 - len(rest)
			pieces = append(pieces, line[from:at])
			from = at + len(mark)
			rest = rest[len(mark):]
		} else if open := opening(rest); open != "" {
			l.awaited = closing(open)
			l.begun = l.begun || len(open) == 1
			rest = rest[len(open):]
		} else {
			l.begun = rest[0] != ';' && (l.begun || !IsBlank(rest[:1]))
			rest = rest[1:]
		}
	}
	return strings.Join(append(pieces, line[from:]), ""), l.awaited == "" && !l.begun
}

// IsComplete reports whether sql ends with a semicolon that is outside any string, comment or trigger.
func IsComplete(sql string) bool {
	text, err := libc.CString(sql)
	if err != nil {
		return true // running it reports the lack of memory
	}
	tls := libc.NewTLS()
	defer tls.Close()
	defer libc.Xfree(tls, text)
	// SQLite would stop at a NUL, and never see the end.
	return lib.Xsqlite3_complete(tls, text) != 0 || strings.Contains(sql, "\x00")
}
