package query

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Error is a fault of a query: in its text, in its parameters, or in running it on the current data.
type Error struct {
	Message string
	SQL     string
	// Offset is the byte offset of the culprit in SQL, or -1.
	Offset int
	Cause  error
}

// Position returns the culprit's line and column, counted from 1, or zeros.
func (e *Error) Position() (line, column int) {
	if e.Offset < 0 {
		return 0, 0
	}
	before := e.SQL[:min(e.Offset, len(e.SQL))]
	return strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
}

func (e *Error) Error() string {
	line, column := e.Position()
	return WithPosition(e.Message, line, column)
}

// WithPosition adds a position to a message, unless the line is 0.
func WithPosition(message string, line, column int) string {
	if line == 0 {
		return message
	}
	return fmt.Sprintf("%s (line %d, column %d)", message, line, column)
}

func (e *Error) Unwrap() error { return e.Cause }

func (t *text) errorAt(offset int, cause error, format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), SQL: t.sql, Offset: offset, Cause: cause}
}

// Describe returns err as an *Error with a position if sql is to blame for it, and otherwise as it is.
func Describe(sql string, err error) error { return newText(sql).describe(err) }

func (t *text) describe(err error) error {
	var (
		failure *sqlite.Error
		param   *sqlite.ParamError
	)
	switch {
	case errors.As(err, &param):
		return t.errorAt(t.findParam(param.Name), err, "%s", err)
	case !errors.As(err, &failure) || sqlite.IsBusy(err):
		return err
	}
	offset := t.locate(failure)
	if offset < 0 && failure.QuotedName() != "" {
		return t.errorAt(offset, err, "in a view or a trigger that the statement uses, %s", failure)
	}
	return t.errorAt(offset, err, "%s", failure)
}

// locate finds the culprit, also where SQLite gives no offset.
func (t *text) locate(failure *sqlite.Error) int {
	switch cause, name, _ := strings.Cut(failure.Message, ": "); {
	case failure.Offset >= 0:
		return failure.Offset
	case failure.QuotedName() != "":
		return t.find(failure.QuotedName())
	case cause == "incomplete input":
		return len(strings.TrimRight(t.sql, " \t\r\n"))
	case cause == "no such table" && t.findTable(name) >= 0:
		return t.findTable(name)
	case strings.HasPrefix(cause, "no such "):
		if offset := t.find(name); offset >= 0 {
			return offset
		}
		return t.find(name[strings.LastIndexByte(name, '.')+1:])
	}
	return -1
}

// findTable returns the offset at which a table is named in FROM, or -1.
func (t *text) findTable(name string) int {
	return t.findNode(func(n ast.Node) bool {
		table, ok := n.(*ast.QualifiedName)
		return ok && (table.Name.Name == name || table.Schema != nil && table.Schema.Name+"."+table.Name.Name == name)
	})
}

func (t *text) findNode(matches func(ast.Node) bool) int {
	offset := -1
	if t.stmt != nil {
		ast.Walk(t.stmt, func(n ast.Node) bool {
			if offset < 0 && matches(n) {
				offset = n.Pos()
			}
			return offset < 0
		})
	}
	return offset
}

// findParam returns the offset of a parameter, by name or by number, or -1.
func (t *text) findParam(name string) int {
	for _, tok := range t.tokens {
		if tok.Kind == token.VARIABLE && name != "" && tok.Text(t.sql)[1:] == name {
			return tok.Pos
		}
	}
	return t.findNode(func(n ast.Node) bool {
		p, ok := n.(*ast.BindParam)
		return ok && strconv.Itoa(p.Number) == name
	})
}
