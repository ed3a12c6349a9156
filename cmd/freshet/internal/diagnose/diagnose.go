// Package diagnose formats errors for someone at a terminal, with hints and the place of a fault in the SQL.
package diagnose

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// reach is how many characters are shown before a culprit. As many again follow it.
const reach = 56

type hinted struct {
	error
	hint string
}

func (h hinted) Unwrap() error { return h.error }

// WithHint attaches advice to err, for Report to print.
func WithHint(err error, hint string) error { return hinted{err, hint} }

// Report returns the message of err, the line of SQL that is to blame with a caret under the
// culprit, and a hint if one is known. It has no control characters but the newlines between its lines.
func Report(err error) string {
	report := terminal.EscapeLines(hidePasswords(strings.TrimSpace(err.Error())))
	if e, ok := errors.AsType[*freshet.QueryError](err); ok {
		report += excerpt(e.SQL, e.Line, e.Column)
	} else if e, ok := errors.AsType[*query.Error](err); ok {
		line, column := e.Position()
		report += excerpt(e.SQL, line, column)
	}
	if hint := hintFor(err); hint != "" {
		report += "\nhint: " + terminal.Escape(hint)
	}
	return report
}

// A mistyped command can put the address of Postgres where a path or a flag's value is expected, and that is quoted.
var (
	passwordInURL  = regexp.MustCompile(`(postgres(?:ql)?:/+[^:/@\s]*):\S*@`)
	passwordOption = regexp.MustCompile(`(password=)(?:'[^']*'|[^\s&"]+)`)
)

func hidePasswords(message string) string {
	return passwordOption.ReplaceAllString(passwordInURL.ReplaceAllString(message, "$1:xxxxx@"), "${1}xxxxx")
}

func excerpt(sql string, line, column int) string {
	lines := strings.Split(sql, "\n")
	if line < 1 || line > len(lines) {
		return ""
	}
	text := []rune(strings.TrimSuffix(lines[line-1], "\r"))
	at := min(column-1, len(text))
	before, after := text[:at], text[at:]
	if len(before) > reach {
		before = append([]rune("…"), before[len(before)-reach:]...)
	}
	left, right := terminal.EscapeLines(string(before)), terminal.EscapeLines(string(after))
	number := strconv.Itoa(line)
	clipped := terminal.Clip(right, max(reach, 2*reach-len(before)))
	return fmt.Sprintf("\n  %s | %s%s\n  %*s | %*s^", number, left, clipped, len(number), "", terminal.Width(left), "")
}

var (
	needsExtension = regexp.MustCompile(`no such (module|collation sequence): |unknown function: `)
	// SQLite takes these characters for letters.
	mistyped = regexp.MustCompile(`(near "|no such \w+: )[^"]*[\x{a0}\x{202f}‘’“”]`)
)

func hintFor(err error) string {
	if h, ok := errors.AsType[hinted](err); ok {
		return h.hint
	}
	switch {
	case errors.Is(err, freshet.ErrLocked):
		return "another process holds a lock on the file; let it finish, or raise --busy-timeout"
	case errors.Is(err, freshet.ErrNotDatabase):
		return "DB must be a SQLite database file; to make one from a SQL script, run: freshet shell new.db < script.sql"
	case sqlite.PrimaryCode(err) == sqlite.CodeCorrupt:
		return "restore the file from a backup, or save what is left with .recover in the sqlite3 shell"
	case mistyped.MatchString(err.Error()):
		return "that has a no-break space or a curly quote, as text from a web page or a word processor may; retype it"
	case needsExtension.MatchString(err.Error()):
		return "unless that is a slip, it comes from an extension or from the program that made the file, and Freshet cannot load it"
	case errors.Is(err, freshet.ErrNotDeterministic) && strings.Contains(err.Error(), "refresh interval"):
		return "watch and explain take --refresh INTERVAL"
	case errors.Is(err, fs.ErrNotExist):
		return "check the path; only shell and serve create a database, and neither creates a directory"
	}
	return ""
}
