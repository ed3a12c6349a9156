package query

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/token"
)

// ErrTooLarge is the cause of the error of a query that is too long or too deep, or that needs too much memory.
var ErrTooLarge = errors.New("the query is too large")

// CheckSize returns an error if sql has more bytes than it may, or parentheses that nest deeper.
func CheckSize(sql string, maxBytes, maxDepth int) error {
	if len(sql) > maxBytes {
		message := fmt.Sprintf("the query has %d bytes, and its limit is %d: pass a long list as one JSON parameter, to json_each",
			len(sql), maxBytes)
		return &Error{Message: message, SQL: sql, Offset: -1, Cause: ErrTooLarge}
	} else if strings.Count(sql, "(") <= maxDepth {
		return nil
	}
	depth := 0
	for _, t := range lexer.Lex(sql) {
		switch t.Kind {
		case token.RP:
			depth = max(depth-1, 0)
		case token.LP:
			depth++
			if depth > maxDepth {
				message := fmt.Sprintf("the query's parentheses nest deeper than their limit of %d", maxDepth)
				return &Error{Message: message, SQL: sql, Offset: t.Pos, Cause: ErrTooLarge}
			}
		}
	}
	return nil
}

// TooLarge returns the error of a query whose result needs more than maxBytes.
func (q *Query) TooLarge(maxBytes int64) error {
	limit := fmt.Sprint(maxBytes, " bytes")
	if maxBytes%(1<<20) == 0 {
		limit = fmt.Sprint(maxBytes>>20, " MiB")
	}
	message := "the result needs more memory than its limit of " + limit +
		": add a LIMIT, or look for a join with no condition or a recursion with no end"
	return &Error{Message: message, SQL: q.SQL, Offset: -1, Cause: ErrTooLarge}
}
