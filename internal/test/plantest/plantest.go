// Package plantest gives the tests of the binder, the rewrites, the planner and the operators a small database to bind queries to.
package plantest

import (
	"strings"
	"testing"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// tracker is the tables and the rows that every case starts with.
const tracker = `
CREATE TABLE user (id INTEGER PRIMARY KEY, name TEXT NOT NULL, team INTEGER);
CREATE TABLE issue (id INTEGER PRIMARY KEY, author INTEGER NOT NULL, title TEXT, score INTEGER);
CREATE TABLE comment (id INTEGER PRIMARY KEY, issue INTEGER NOT NULL, author INTEGER, body TEXT);
CREATE INDEX issue_author ON issue (author);
CREATE INDEX issue_score ON issue (score);
CREATE INDEX comment_issue ON comment (issue);
INSERT INTO user VALUES (1, 'otter', 1), (2, 'heron', 1), (3, 'vole', 2);
INSERT INTO issue VALUES (10, 1, 'leak', 5), (11, 2, 'crash', 3), (12, 1, 'typo', 3), (13, 2, 'slow', 8);
INSERT INTO comment VALUES (100, 10, 2, 'seen'), (101, 10, 3, 'fixed'), (102, 11, 1, 'why');`

// DB is an issue tracker: the tables user, issue and comment.
type DB struct {
	*sqlite.Conn
	catalog *catalog.Catalog
}

// Open returns a database that lasts until the test ends.
func Open(t testing.TB) *DB {
	t.Helper()
	conn, err := sqlite.Open(":memory:", sqlite.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() }) // the data is thrown away
	if err := conn.Exec(tracker); err != nil {
		t.Fatal(err)
	}
	tables, err := catalog.Load(conn, nil, catalog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return &DB{conn, tables}
}

// Function implements logical.Schema.
func (db *DB) Function(name string, args int) *schema.Function {
	return db.Library().Function(name, args)
}

// Collation implements logical.Schema.
func (db *DB) Collation(name string) (value.Collation, bool) { return db.Library().Collation(name) }

// Lookup implements logical.Schema.
func (db *DB) Lookup(name string) (*schema.Table, *logical.View, error) {
	table, err := db.catalog.Find(name).Table(db.Conn)
	return table, nil, err
}

// Bind binds a SELECT, which SQLite must accept.
func (db *DB) Bind(t testing.TB, sql string) (*logical.Query, error) {
	t.Helper()
	compiled, _, err := db.Prepare(sql)
	if err != nil {
		t.Fatal(err)
	}
	compiled.Close()
	stmt, err := parser.ParseStatement(sql)
	if err != nil {
		t.Fatal(err)
	}
	return logical.Bind(sql, stmt.(*ast.SelectStmt), db, db.Interrupted, logical.Options{Params: strings.Count(sql, "?")})
}

// HoldsText implements logical.Schema.
func (*DB) HoldsText(logical.Untyped) bool { return false }

// CountRows implements logical.Schema.
func (*DB) CountRows(*schema.Table) float64 { return 0 }
