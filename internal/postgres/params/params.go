// Package params finds the parameters in Postgres's SQL, to which a node adds the form :name, and splits a script into statements.
package params

import pg "github.com/sqlc-dev/oliphant"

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
		case pg.Token_SQL_COMMENT, pg.Token_C_COMMENT:
			continue
		case pg.Token_PARAM:
			found = append(found, Param{sql[tok.Start:tok.End], int(tok.Start)})
		case pg.Token_ASCII_40, pg.Token_ASCII_91:
			subscripts = append(subscripts, tok.Token == pg.Token_ASCII_91 && previous.Token != pg.Token_ARRAY)
		case pg.Token_ASCII_41, pg.Token_ASCII_93:
			subscripts = subscripts[:max(len(subscripts)-1, 1)]
		case pg.Token_ASCII_58:
			// A colon after a string is that of json_object('name':value).
			separates := subscripts[len(subscripts)-1] && endsOperand(previous) || previous.Token == pg.Token_SCONST
			if next := scanned.Tokens[min(i+1, len(scanned.Tokens)-1)]; next.Start == tok.End && isWord(sql, next) && !separates {
				found = append(found, Param{sql[tok.Start:next.End], int(tok.Start)})
			}
		}
		if previous = tok; len(found) > 0 && int(tok.Start) == found[len(found)-1].Offset+1 {
			previous = &pg.ScanToken{Token: pg.Token_PARAM} // its name may be a keyword
		}
	}
	return found, nil
}

func isWord(sql string, tok *pg.ScanToken) bool {
	return tok.Token == pg.Token_IDENT && sql[tok.Start] != '"' || tok.KeywordKind != pg.KeywordKind_NO_KEYWORD
}

// endsOperand reports whether an expression may end with tok.
func endsOperand(tok *pg.ScanToken) bool {
	switch tok.Token {
	case pg.Token_IDENT, pg.Token_UIDENT, pg.Token_PARAM, pg.Token_ICONST, pg.Token_FCONST, pg.Token_SCONST, pg.Token_ASCII_41,
		pg.Token_ASCII_93, pg.Token_END_P, pg.Token_NULL_P:
		return true
	}
	return tok.KeywordKind == pg.KeywordKind_UNRESERVED_KEYWORD || tok.KeywordKind == pg.KeywordKind_COL_NAME_KEYWORD
}
