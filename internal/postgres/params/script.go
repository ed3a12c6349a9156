package params

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	pg "github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/parser"

	"github.com/freshet/freshet/internal/sql/query"
)

// Statement is one of a script, as Postgres is to get it.
type Statement struct {
	// SQL has its parameters numbered from $1, with no gaps.
	SQL string
	// Params are those parameters as the script has them, such as :id or $3.
	Params []string
	// Node is its syntax tree, in which the numbers of parameters and the locations mean nothing.
	Node *pg.Node
	// Offset is where the script has its first token.
	Offset int

	script string
	marks  []mark
}

// mark pairs an offset in a Statement's SQL with one in the script. The two texts are alike from there to the next parameter.
type mark struct{ here, there int }

// Split returns the statements of a script. The error is a *query.Error.
func Split(script string) ([]Statement, error) {
	tokens, err := Tokens(script)
	if err == nil {
		err = checkSize(script, tokens)
	}
	if err != nil {
		return nil, err
	}
	uses, _ := Find(script) // it has been scanned
	whole := number(script, 0, len(script), uses)
	tree, err := pg.Parse(whole.SQL)
	if fault, ok := errors.AsType[*parser.Error](err); ok {
		return nil, whole.ErrorAt(fault.Cursorpos, fault.Message, nil)
	} else if err != nil {
		return nil, &query.Error{Message: err.Error(), SQL: script, Offset: -1}
	}
	statements := make([]Statement, len(tree.Stmts))
	for i, raw := range tree.Stmts {
		start, end := whole.original(int(raw.StmtLocation)), len(script)
		if raw.StmtLen > 0 {
			end = whole.original(int(raw.StmtLocation + raw.StmtLen))
		}
		for tokens[0][0] < start || isComment(script[tokens[0][0]:]) {
			tokens = tokens[1:]
		}
		count, _ := slices.BinarySearchFunc(uses, end, func(p Param, offset int) int { return p.Offset - offset })
		statements[i], uses = number(script, tokens[0][0], end, uses[:count]), uses[count:]
		statements[i].Node = raw.Stmt
	}
	return statements, nil
}

// The parser recurses, and its time grows faster than the nesting does.
const mostTokens, deepest = 100_000, 200

// checkSize refuses a script that has a statement too large to parse.
func checkSize(script string, tokens [][2]int) error {
	count, depth := 0, 0
	for _, span := range tokens {
		switch count++; script[span[0]] {
		case ';':
			count = 0
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
		if count > mostTokens || depth > deepest {
			message := fmt.Sprintf("a statement may have %d words and signs, and nest %d deep: pass rows as arrays", mostTokens, deepest)
			return &query.Error{Message: message, SQL: script, Offset: span[0]}
		}
	}
	return nil
}

// number returns a part of a script, which has some uses of parameters, as a Statement with no tree.
func number(script string, start, end int, uses []Param) Statement {
	s := Statement{Offset: start, script: script, marks: []mark{{0, start}}}
	var sql strings.Builder
	numbers := map[string]int{}
	for _, use := range uses {
		if numbers[use.Text] == 0 {
			s.Params = append(s.Params, use.Text)
			numbers[use.Text] = len(s.Params)
		}
		sql.WriteString(script[start:use.Offset] + " ") // or else LIMIT:n would become one word
		s.marks = append(s.marks, mark{sql.Len(), use.Offset})
		fmt.Fprintf(&sql, "$%d ", numbers[use.Text])
		start = use.Offset + len(use.Text)
		s.marks = append(s.marks, mark{sql.Len(), start})
	}
	s.SQL = sql.String() + script[start:end]
	return s
}

// original returns the offset in the script for one in s.SQL.
func (s *Statement) original(offset int) int {
	i, exact := slices.BinarySearchFunc(s.marks, offset, func(m mark, offset int) int { return m.here - offset })
	if !exact {
		i--
	}
	return min(s.marks[i].there+offset-s.marks[i].here, len(s.script))
}

// ErrorAt returns an error at a position in s.SQL as Postgres gives one: in characters from 1, or 0 for none.
func (s *Statement) ErrorAt(position int, message string, cause error) *query.Error {
	e := &query.Error{Message: message, SQL: s.script, Offset: -1, Cause: cause}
	if position > 0 {
		e.Offset = s.original(byteOffset(s.SQL, position))
	}
	return e
}

func byteOffset(text string, position int) (offset int) {
	for ; position > 1 && offset < len(text); position-- {
		_, size := utf8.DecodeRuneInString(text[offset:])
		offset += size
	}
	return offset
}

// Tokens returns the start and the end of each token and comment. The error is a *query.Error.
func Tokens(sql string) ([][2]int, error) {
	if at := strings.IndexByte(sql, 0); at >= 0 { // where the scanner would stop
		return nil, &query.Error{Message: "the SQL has a NUL character", SQL: sql, Offset: at}
	}
	scanned, err := pg.Scan(sql)
	if fault, ok := errors.AsType[*parser.Error](err); ok {
		message, _, _ := strings.Cut(fault.Message, " at or near ") // which quotes all the rest
		return nil, &query.Error{Message: message, SQL: sql, Offset: byteOffset(sql, fault.Cursorpos)}
	} else if err != nil {
		return nil, &query.Error{Message: err.Error(), SQL: sql, Offset: -1}
	}
	spans := make([][2]int, len(scanned.Tokens))
	for i, tok := range scanned.Tokens {
		spans[i] = [2]int{int(tok.Start), int(tok.End)}
	}
	return spans, nil
}

func isComment(text string) bool {
	return strings.HasPrefix(text, "--") || strings.HasPrefix(text, "/*")
}
