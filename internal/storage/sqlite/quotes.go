package sqlite

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"
	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/data/schema"
)

// By SQLite's rule, a name in double quotes is a string if it is no column. So after a typo or a rename,
// WHERE NOT "isPrivate" passes every row. A connection starts without that rule, and such a name is an error.
// The definitions of stored tables and indexes keep the rule either way.

// AllowDoubleQuotedStrings sets whether the connection's statements follow SQLite's rule.
func (c *Conn) AllowDoubleQuotedStrings(allow bool) {
	c.setOption(lib.SQLITE_DBCONFIG_DQS_DML, allow)
	c.setOption(lib.SQLITE_DBCONFIG_DQS_DDL, allow)
}

// quotedStrings is the flags for SQLite's rule: in definitions of tables and indexes, and in all other SQL.
const quotedStrings = lib.SQLITE_DqsDDL | lib.SQLITE_DqsDML

// QuotedName returns the name that e is about, if it is one in double quotes that is no column.
func (e *Error) QuotedName() string {
	rest, noColumn := strings.CutPrefix(e.Message, `no such column: "`)
	name, quoted := strings.CutSuffix(rest, `" - should this be a string literal in single-quotes?`)
	if !noColumn || !quoted {
		return ""
	}
	return name
}

// readAlter decides how an ALTER TABLE treats such names.
func (s *Stmt) readAlter(sql string) error {
	stmt, _ := parser.ParseStatement(sql)
	alter, _ := stmt.(*ast.AlterTableStmt)
	switch {
	case s.renamesTo != "":
		s.lenient = quotedStrings
	case alter != nil && alter.ColumnDef != nil:
		s.lenient = quotedStrings
		return s.conn.checkAddedColumn(alter, sql)
	default: // it drops or renames a column
		s.lenient = lib.SQLITE_DqsDDL
		s.requotes = true
	}
	return nil
}

// checkViews looks for such a name in the views. Live queries read them, so there it must never become a string.
func (c *Conn) checkViews() error {
	defer c.withFlags(quotedStrings, false)()
	views, _, err := c.Prepare(`SELECT name FROM main.sqlite_schema WHERE type = 'view'`)
	if err != nil {
		return err
	}
	defer views.Close()
	for {
		if ok, err := views.Step(); !ok {
			return err
		}
		name := views.Row()[0].AsText()
		if e := c.quotedNameError("SELECT * FROM main." + schema.Quote(name)); e != nil {
			return &Error{Extended: CodeError, Message: fmt.Sprintf("error in view %s: %s", name, e.Message), Offset: -1}
		}
	}
}

// checkAddedColumn looks for such a name in an ALTER TABLE that adds a column.
// SQLite itself first reads the column's expressions as a part of the stored table.
func (c *Conn) checkAddedColumn(alter *ast.AlterTableStmt, sql string) error {
	textOf := func(n ast.Node) string { return sql[n.Pos():n.End()] }
	for _, constraint := range alter.ColumnDef.Constraints {
		if constraint.Kind != ast.ColumnCheck && constraint.Kind != ast.ColumnGenerated {
			continue
		}
		probe := fmt.Sprintf("SELECT %s FROM %s, (SELECT NULL AS %s)",
			textOf(constraint.Expr), textOf(alter.Table), schema.Quote(alter.ColumnDef.Name.Name))
		if e := c.quotedNameError(probe); e != nil {
			e.Offset += constraint.Expr.Pos() - len("SELECT ")
			return e
		}
	}
	return nil
}

// quotedNameError compiles a query, and returns its error only if that is about such a name.
func (c *Conn) quotedNameError(query string) *Error {
	stmt, _, err := c.Prepare(query)
	stmt.Close()
	if e, ok := errors.AsType[*Error](err); ok && e.QuotedName() != "" {
		return e
	}
	return nil
}
