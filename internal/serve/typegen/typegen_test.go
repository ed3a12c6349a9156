package typegen

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/test/tstype"
)

const schema = `
CREATE TABLE user (id INTEGER PRIMARY KEY, name TEXT NOT NULL, bio TEXT, admin BOOLEAN NOT NULL, avatar BLOB);
CREATE TABLE issue (
	id INTEGER PRIMARY KEY, title TEXT NOT NULL, author INTEGER NOT NULL REFERENCES user, assignee INTEGER, parent INTEGER,
	status TEXT NOT NULL CHECK (status IN ('open', 'closed')), votes SMALLINT NOT NULL, cost REAL NOT NULL, done BOOLEAN NOT NULL,
	due DATETIME, tags TEXT NOT NULL, extra);
CREATE TABLE comment (id INTEGER PRIMARY KEY, issue INTEGER NOT NULL, author INTEGER NOT NULL, body TEXT NOT NULL);
CREATE VIEW assigned AS SELECT i.id, i.done, u.name FROM issue i LEFT JOIN user u ON u.id = i.assignee;
CREATE VIRTUAL TABLE search USING fts5 (title, content = issue, content_rowid = id);
CREATE VIRTUAL TABLE note USING fts5 (body, owner UNINDEXED)`

// TestTypes runs the files in testdata, each on a database of its own. The flag -rewrite updates the expected output.
//
//	exec    changes the schema
//	types   shows the types of some SQL, abridged
//	module  shows the module of a queries file; with safe, as under --integers=number
func TestTypes(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		conn, err := sqlite.Open(":memory:", sqlite.Config{})
		check(t, err)
		defer conn.Close()
		check(t, conn.Exec(schema))
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			switch d.Cmd {
			case "exec":
				check(t, conn.Exec(d.Input))
				return ""
			case "types":
				return tstype.Abridge(Module(describeFile(t, conn, "-- name: q\n"+d.Input), Options{}))
			}
			return Module(describeFile(t, conn, d.Input), Options{SafeIntegers: d.HasArg("safe")})
		})
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func describeFile(t testing.TB, conn *sqlite.Conn, text string) []Signature {
	set, err := named.Parse(nil, text)
	check(t, err)
	cat, err := catalog.Load(conn, nil, catalog.Options{})
	check(t, err)
	check(t, set.Check(conn, cat, slog.New(slog.DiscardHandler)))
	signatures, err := Describe(conn, cat, set)
	check(t, err)
	return signatures
}

// The JSON doubles at each level, and its type must not.
func TestDoublingJSONStaysSmall(t *testing.T) {
	conn, err := sqlite.Open(":memory:", sqlite.Config{})
	check(t, err)
	defer conn.Close()
	sql := "SELECT 1 AS x"
	for range 40 {
		sql = "SELECT json_array(json(x), json(x)) AS x FROM (" + sql + " LIMIT 1 OFFSET 0)"
	}
	module := Module(describeFile(t, conn, "-- name: q\n"+sql), Options{})
	if len(module) > 2<<20 || !strings.Contains(module, "JsonValue") {
		t.Errorf("the module has %d bytes", len(module))
	}
}
