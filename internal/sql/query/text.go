package query

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/parser"
	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/catalog"
)

// text is the SQL of a query or of a view.
type text struct {
	sql    string
	tokens []token.Token // ends with EOF
	stmt   ast.Stmt      // nil if it does not parse
	view   string
	// offset is where the query names the view, or the one that leads to it.
	offset int
}

func newText(sql string) *text {
	t := &text{sql: sql, tokens: lexer.Lex(sql)}
	for t.tokens[0].Kind == token.SEMI {
		t.tokens = t.tokens[1:]
	}
	if stmts, err := parser.ParseString(sql); err == nil && len(stmts) == 1 {
		t.stmt = stmts[0]
	}
	return t
}

func (t *text) selectStmt() *ast.SelectStmt {
	stmt, _ := t.stmt.(*ast.SelectStmt)
	return stmt
}

// name returns a token as a folded name, without its quotes.
func (t *text) name(tok token.Token) string {
	return value.Fold(schema.Unquote(tok.Text(t.sql)))
}

// find returns the offset of the first token that is name and that is followed by one of next, if any are given. It
// returns -1 if there is none.
func (t *text) find(name string, next ...token.Kind) int {
	for i, tok := range t.tokens[:len(t.tokens)-1] {
		if t.name(tok) == value.Fold(name) && (len(next) == 0 || slices.Contains(next, t.tokens[i+1].Kind)) {
			return tok.Pos
		}
	}
	return -1
}

// wordFrom returns the offset of the first token from offset on that is not a semicolon.
func (t *text) wordFrom(offset int) int {
	for _, tok := range t.tokens {
		if tok.Pos >= offset && tok.Kind != token.SEMI {
			return tok.Pos
		}
	}
	return -1
}

// withViews returns t and every view that it might name, directly or not.
func (t *text) withViews(cat *catalog.Catalog) []*text {
	all, seen := []*text{t}, map[*catalog.Object]bool{}
	for i := 0; i < len(all); i++ {
		for _, tok := range all[i].tokens {
			if o := cat.Find(all[i].name(tok)); o != nil && o.Kind == catalog.View && !seen[o] {
				view := newText(o.SQL)
				view.view, view.offset = o.Name, all[i].offset
				if i == 0 {
					view.offset = tok.Pos
				}
				seen[o], all = true, append(all, view)
			}
		}
	}
	return all
}
