// Package infer finds the values that the columns of SQLite's statements can have, and those that their parameters should.
//
// It is an abstract interpretation of the syntax tree, over the sets of package typeset. The sets of columns are sound, given that
// each stored column holds values of its declared type and meets its constraints. The tree is walked twice: first to see how
// each parameter is used, and then with the parameters' sets, so that a column which shows one has all that a client may send.
//
// The statements must be ones that SQLite has compiled, so nothing here reports a fault in them.
package infer

import (
	"errors"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"

	"github.com/freshet/freshet/internal/data/typeset"
)

// Statement is one statement of a script.
type Statement struct {
	SQL string
	// Key returns what a client calls a parameter, which has a number from 1 and a text with its sigil.
	Key func(number int, text string) string
}

// Given returns the values of a parameter, if they are known and so need not be inferred.
type Given func(key string) (typeset.Set, bool)

// Result describes a script.
type Result struct {
	// Columns has those of each statement, as values of SQL. They are nil for a statement that is not understood.
	Columns [][]typeset.Set

	uses map[string][]use
	// required has the parameters that appear anywhere but after ":x IS NULL OR".
	required map[string]bool
}

// Infer describes the statements of a script, which share their parameters.
func (s *Schema) Infer(script []Statement, given Given) (*Result, error) {
	r := &Result{Columns: make([][]typeset.Set, len(script)), uses: map[string][]use{}, required: map[string]bool{}}
	trees := make([]ast.Stmt, len(script))
	for i, statement := range script {
		trees[i], _ = parser.ParseStatement(statement.SQL) // nil is not understood
	}
	for _, collecting := range []bool{true, false} {
		for i, statement := range script {
			w := &walker{schema: s, given: given, result: r, collecting: collecting, text: statement.SQL, key: statement.Key}
			columns := w.statement(trees[i])
			if w.err != nil && !errors.Is(w.err, errNotUnderstood) {
				return nil, w.err
			} else if w.err == nil && !collecting {
				r.Columns[i] = setsOf(columns)
			}
		}
	}
	return r, nil
}

// errNotUnderstood is for the rare statement that the parser misreads, or whose columns cannot be told.
var errNotUnderstood = errors.New("the statement is not understood")

// walker makes one pass over one statement.
type walker struct {
	schema *Schema
	given  Given
	result *Result
	// collecting is set in the first pass, in which a parameter has no values yet and notes its uses.
	collecting bool
	// text is the SQL of the statement, or of the view that is being read.
	text string
	key  func(number int, text string) string
	// known has the columns that the conditions around the current expression show not to be NULL.
	known []*column
	// optional is set after ":x IS NULL OR", where a client can have the rest skipped.
	optional bool
	err      error
}

// fail notes the first error. The walk goes on, and its outcome is dropped.
func (w *walker) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *walker) statement(stmt ast.Stmt) []output {
	switch stmt := stmt.(type) {
	case *ast.SelectStmt:
		return w.query(stmt, nil, nil).columns
	case *ast.InsertStmt:
		return w.insert(stmt)
	case *ast.UpdateStmt:
		return w.update(stmt)
	case *ast.DeleteStmt:
		return w.delete(stmt)
	}
	w.fail(errNotUnderstood)
	return nil
}
