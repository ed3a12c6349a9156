package catalog

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/parser"
	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/value"
)

// These read a stored CREATE statement, for what no pragma tells, or only one that passes over the whole schema.

// tableOptions reads the words after the columns. It uses no parser, so that no definition can defeat it.
func tableOptions(createTable string) (withoutRowid, strict bool) {
	for _, t := range slices.Backward(lexer.Lex(createTable)) {
		if t.Kind == token.RP {
			break
		}
		withoutRowid, strict = withoutRowid || t.Kind == token.WITHOUT, strict || value.Fold(t.Text(createTable)) == "strict"
	}
	return withoutRowid, strict
}

// generatedColumns returns their expressions by position, or nothing if the definition does not parse.
func generatedColumns(createTable string) map[int]string {
	exprs := map[int]string{}
	stmt, _ := parser.ParseStatement(createTable)
	if create, ok := stmt.(*ast.CreateTableStmt); ok {
		for i, column := range create.Columns {
			for _, c := range column.Constraints {
				if c.Kind == ast.ColumnGenerated {
					exprs[i] = textOf(c.Expr, createTable)
				}
			}
		}
	}
	return exprs
}

// indexParts returns an index's terms by position and its WHERE, or nothing if the definition does not parse.
func indexParts(createIndex string) (terms map[int]string, where string) {
	stmt, _ := parser.ParseStatement(createIndex)
	create, ok := stmt.(*ast.CreateIndexStmt)
	if !ok {
		return nil, ""
	}
	terms = map[int]string{}
	for i, term := range create.Columns {
		terms[i] = textOf(term.Expr, createIndex)
	}
	return terms, textOf(create.Where, createIndex)
}

func textOf(e ast.Expr, sql string) string {
	if e == nil {
		return ""
	}
	return sql[e.Pos():e.End()]
}
