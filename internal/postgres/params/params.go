// Package params finds the parameters in Postgres's SQL, to which a node adds the form :name.
package params

import (
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// Param is one use of a parameter.
type Param struct {
	// Text is as it is written, such as $1 or :id.
	Text   string
	Offset int
}

// Find returns the uses of parameters, in order. The error is the scanner's.
func Find(sql string) ([]Param, error) {
	scanned, err := pg.Scan(sql)
	if err != nil {
		return nil, err
	}
	var found []Param
	subscripts := []bool{false} // for each bracket that is open, whether a colon in it may be that of a slice
	previous := &pg.ScanToken{}
	for i, tok := range scanned.Tokens {
		switch tok.Token {
		case pg.Token_PARAM:
			found = append(found, Param{sql[tok.Start:tok.End], int(tok.Start)})
		case pg.Token_ASCII_40, pg.Token_ASCII_91:
			subscripts = append(subscripts, tok.Token == pg.Token_ASCII_91 && previous.Token != pg.Token_ARRAY)
		case pg.Token_ASCII_41, pg.Token_ASCII_93:
			subscripts = subscripts[:max(len(subscripts)-1, 1)]
		case pg.Token_ASCII_58:
			isSlice := subscripts[len(subscripts)-1] && endsOperand(sql, previous)
			if next := scanned.Tokens[min(i+1, len(scanned.Tokens)-1)]; next.Start == tok.End && isWord(sql, next) && !isSlice {
				found = append(found, Param{sql[tok.Start:next.End], int(tok.Start)})
			}
		}
		previous = tok
	}
	return found, nil
}

func isWord(sql string, tok *pg.ScanToken) bool {
	return tok.Token == pg.Token_IDENT && sql[tok.Start] != '"' || tok.KeywordKind != pg.KeywordKind_NO_KEYWORD
}

func endsOperand(sql string, tok *pg.ScanToken) bool {
	return tok.Token != pg.Token_Op && !strings.ContainsAny(sql[tok.Start:tok.Start+1], "[:+-*/%")
}
