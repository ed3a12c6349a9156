// Package dialect translates a SELECT of Postgres into one of SQLite that gives the same answer over a replica, or refuses it.
//
// It makes one pass over the syntax tree, as Postgres's own analysis does. Each expression gets its type and its text in SQLite's
// SQL, in which values have the forms of package types, and functions are those of package builtin. Only the columns of the
// outermost SELECT are turned into what to_json gives. Every table gets an alias of its own, and every column is written with that,
// so SQLite's rules for names never come into play.
package dialect

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	pg "github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/parser"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/sql/query"
)

// These bound a translation. The parser's stack grows with the tokens, and views and repeated operands can multiply the rest.
const (
	mostTokens = 200_000
	mostDepth  = 500
	mostText   = 64 << 20
)

// Postgres implements query.Dialect.
type Postgres struct{}

// Translate implements query.Dialect.
func (Postgres) Translate(sql string, views func(name string) string, clock bool) (_ *query.Translation, err error) {
	t := newTranslator(sql, views)
	defer t.catch(&err)
	t.clock = clock
	t.readDatabase()
	result := t.query(t.parse(t.numberParams(sql)), nil)

	translation := new(query.Translation)
	var names, shown []string
	for _, c := range result.columns {
		text, isJSON := t.shown(t.known(c.expr))
		names, shown = append(names, c.name), append(shown, text)
		translation.Columns = append(translation.Columns, wire.Column{JSON: isJSON})
	}
	if len(shown) == 0 {
		t.refuse(0, "a SELECT with no columns")
	}
	for i, name := range wire.UniqueNames(names) {
		translation.Columns[i].Name = name
	}
	translation.SQL, translation.Params = result.render(shown, nil), t.describeParams()
	translation.Advise = advisor(t.relations)
	return translation, nil
}

// translator translates one query. A method that finds a fault panics with a *query.Error, which catch returns.
type translator struct {
	sql      string
	views    pgschema.Views
	database pgschema.Database
	clock    bool
	// outlining is set if the translation is for Outline, and will not be run.
	outlining bool

	relations map[pgschema.Name]*pgschema.Relation
	params    []*param
	paramAt   map[int32]*param
	// aliases has those that are in use, folded. releasable lists them in order, but for any that outlives the expression that made it.
	aliases    map[string]bool
	releasable []string
	// within is set while the text is that of a view or a generated column, and not the query's own.
	within *definition
	// parts collects the expressions that are translated as parts of the one in progress.
	parts []*expr
	// lastScalar names the column of the scalar subquery that was translated last.
	lastScalar  string
	depth, text int
}

// definition is a view or a generated column, and the place in the query that leads to it.
type definition struct {
	what string
	at   int32
}

func newTranslator(sql string, views pgschema.Views) *translator {
	return &translator{
		sql: sql, views: views,
		relations: map[pgschema.Name]*pgschema.Relation{}, paramAt: map[int32]*param{}, aliases: map[string]bool{},
	}
}

func (t *translator) readDatabase() {
	database, err := pgschema.Read[pgschema.Database](t.views, pgschema.DatabaseView)
	if t.check(-1, err); database == nil {
		t.fail(-1, "the replica has not been copied from Postgres by this version yet: start its node with freshet serve --from")
	} else {
		t.database = *database
	}
}

func (t *translator) catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *query.Error:
		*err = cause
	default:
		*err = &query.Error{Message: fmt.Sprintf("the query could not be translated: %v", cause), SQL: t.sql, Offset: -1}
	}
}

// check fails with err, unless that is nil.
func (t *translator) check(at int32, err error) {
	if err == nil {
		return
	}
	message := err.Error()
	if t.within != nil {
		message, at = "in "+t.within.what+", "+message, t.within.at
	}
	panic(&query.Error{Message: message, SQL: t.sql, Offset: int(at), Cause: err})
}

// fail is for what Postgres refuses too.
func (t *translator) fail(at int32, format string, args ...any) {
	t.check(at, fmt.Errorf(format, args...))
}

// refuse is for what Postgres may accept. It takes a noun phrase.
func (t *translator) refuse(at int32, format string, args ...any) {
	t.check(at, types.Unsupported(format, args...))
}

// descend accounts for one more level of nesting, until the result is called with the text that was made there.
func (t *translator) descend(at int32) (ascend func(text string)) {
	if t.depth++; t.depth > mostDepth {
		t.fail(at, "%w: it nests deeper than %d levels", query.ErrTooLarge, mostDepth)
	}
	return func(text string) {
		const perNode = 64
		t.depth--
		if t.text += perNode + len(text)/4; t.text > mostText || len(text) > mostText {
			t.fail(at, "%w once its views and repeated operands are written out", query.ErrTooLarge)
		}
	}
}

// inside has what follows blamed on a definition, until leave is called. Its names are spelled out, so there is no search path.
func (t *translator) inside(what string, at int32) (leave func()) {
	within, database, parts := t.within, t.database, t.parts
	if t.within == nil {
		t.within = &definition{what, at}
	}
	t.database.SearchPath, t.database.Overloads = nil, nil
	return func() { t.within, t.database, t.parts = within, database, parts }
}

// numberParams lists the parameters, and returns sql with $1 in the place of each :name. Offsets stay as they are.
func (t *translator) numberParams(sql string) string {
	if len(sql) > mostTokens {
		if scanned, err := pg.Scan(sql); err == nil && len(scanned.Tokens) > mostTokens {
			t.fail(-1, "%w: it has over %d words and signs, so pass a long list as one array, to = ANY", query.ErrTooLarge, mostTokens)
		}
	}
	if !utf8.ValidString(sql) || strings.Contains(sql, "\x00") {
		t.fail(int32(strings.IndexAny(sql, "\x00\ufffd")), "the query must be UTF-8 with no NUL")
	}
	uses, err := params.Find(sql)
	t.checkSyntax(sql, err)
	text, byName := []byte(sql), map[string]*param{}
	for _, use := range uses {
		if before := strings.TrimRightFunc(sql[:use.Offset], continuesWord); len(before) < use.Offset {
			t.fail(int32(use.Offset), "the parameter %s needs a space before it", use.Text)
		}
		if byName[use.Text] == nil {
			byName[use.Text] = &param{name: use.Text, at: use.Offset}
			t.params = append(t.params, byName[use.Text])
		}
		t.paramAt[int32(use.Offset)] = byName[use.Text]
		copy(text[use.Offset:], "$1"+strings.Repeat(" ", len(use.Text)-2))
	}
	return string(text)
}

func continuesWord(r rune) bool {
	return r == '_' || r == '$' || r >= utf8.RuneSelf || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// checkSyntax fails with an error of the parser, which counts characters from 1.
func (t *translator) checkSyntax(sql string, err error) {
	fault, ok := errors.AsType[*parser.Error](err)
	if !ok || fault.Cursorpos == 0 {
		t.check(-1, err)
		return
	}
	characters := []rune(sql)
	at := int32(len(string(characters[:min(fault.Cursorpos-1, len(characters))])))
	message := fault.Message
	if p := t.paramAt[at]; p != nil && t.within == nil {
		message = strings.Replace(message, "$1", p.name, 1)
	} else if strings.Contains(sql, "?") && strings.HasPrefix(message, "syntax error") {
		message += ": on a node a parameter is $1 or :name, and not ?"
	}
	t.fail(at, "%s", message)
}

// parse returns the one SELECT in a text.
func (t *translator) parse(sql string) *pg.SelectStmt {
	tree, err := pg.Parse(sql)
	t.checkSyntax(sql, err)
	switch {
	case len(tree.Stmts) == 0:
		t.fail(-1, "the query is empty")
	case len(tree.Stmts) > 1:
		t.fail(tree.Stmts[1].StmtLocation, "a query must be one statement, and a second one starts here")
	case tree.Stmts[0].Stmt.GetSelectStmt() == nil:
		t.fail(tree.Stmts[0].StmtLocation, "a query must be a SELECT")
	}
	return tree.Stmts[0].Stmt.GetSelectStmt()
}

// parseExpr returns the expression that is the whole of a text.
func (t *translator) parseExpr(sql string) *pg.Node {
	return t.parse("SELECT " + sql).TargetList[0].GetResTarget().Val
}
