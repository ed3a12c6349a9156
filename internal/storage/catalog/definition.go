package catalog

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/parser"
	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// The functions in this file read a stored CREATE statement. They find what no pragma reports, or what a pragma reports
// only by passing over the whole schema.

// tableOptions reads the words after the columns. It uses no parser, so that no definition can defeat it.
func tableOptions(createTable string) (withoutRowid, strict bool) {
	for _, t := range slices.Backward(lexer.Lex(createTable)) {
		if t.Kind == token.RP {
			break
		}
		withoutRowid = withoutRowid || t.Kind == token.WITHOUT
		strict = strict || value.Fold(t.Text(createTable)) == "strict"
	}
	return withoutRowid, strict
}

// generatedColumns returns their expressions by position, or nothing if the definition does not parse.
func generatedColumns(t *schema.Table, createTable string) map[int]string {
	exprs := map[int]string{}
	stmt, _ := parser.ParseStatement(createTable)
	if create, ok := stmt.(*ast.CreateTableStmt); ok {
		for i, column := range create.Columns {
			for _, c := range column.Constraints {
				if c.Kind == ast.ColumnGenerated {
					exprs[i] = textOf(t, c.Expr, createTable)
				}
			}
		}
	}
	return exprs
}

// indexParts returns an index's terms by position and its WHERE, or nothing if the definition does not parse.
func indexParts(t *schema.Table, createIndex string) (terms map[int]string, where string) {
	stmt, _ := parser.ParseStatement(createIndex)
	create, ok := stmt.(*ast.CreateIndexStmt)
	if !ok {
		return nil, ""
	}
	terms = map[int]string{}
	for i, term := range create.Columns {
		terms[i] = textOf(t, term.Expr, createIndex)
	}
	return terms, textOf(t, create.Where, createIndex)
}

// textOf returns the SQL of an expression over t. A stored one may have strings in double quotes,
// which no query may, so those are given single ones.
func textOf(t *schema.Table, e ast.Expr, definition string) string {
	if e == nil {
		return ""
	}
	sql := definition[e.Pos():e.End()]
	tokens := lexer.Lex(sql)
	var text strings.Builder
	copied := 0
	for i, tok := range tokens[:len(tokens)-1] {
		word := tok.Text(sql)
		next := tokens[i+1].Kind
		name := schema.Unquote(word)
		isColumn := t.Find(name) >= 0 || slices.Contains(schema.RowidNames, value.Fold(name))
		if word[0] != '"' || isColumn || next == token.LP || next == token.DOT {
			continue
		}
		text.WriteString(sql[copied:tok.Pos])
		text.WriteString(value.NewText(name).String())
		copied = tok.End
	}
	return text.String() + sql[copied:]
}
