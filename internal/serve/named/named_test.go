package named

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

const clean = `-- name: feed public refresh=1m
SELECT id, '
-- name: inAString
' FROM issue LIMIT :n;

-- name: add
INSERT INTO issue (title) VALUES (:title);
UPDATE issue SET title = :title || :auth_sub || ?;
`

func checker(t testing.TB) func(text string) (*Set, error) {
	return loggingChecker(t, slog.DiscardHandler)
}

func loggingChecker(t testing.TB, log slog.Handler) func(text string) (*Set, error) {
	conn, err := sqlite.Open(":memory:", sqlite.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if err := conn.Exec("CREATE TABLE issue (id INTEGER PRIMARY KEY, title TEXT)"); err != nil {
		t.Fatal(err)
	}
	schema, err := catalog.Load(conn, nil, catalog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) (*Set, error) {
		set, err := Parse(nil, text)
		if err == nil {
			err = set.Check(conn, schema, slog.New(log))
		}
		return set, err
	}
}

func show(set *Set) (text string) {
	for _, e := range set.Entries {
		text += fmt.Sprintf("%s public=%v refresh=%v writes=%v %v %q\n", e.Name, e.Public, e.Refresh, e.Writes, e.Params, e.SQL)
	}
	return text
}

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	const want = `feed public=true refresh=1m0s writes=false [n] "SELECT id, '\n-- name: inAString\n' FROM issue LIMIT :n"
add public=false refresh=0s writes=true [title auth_sub ?] ` +
		`"INSERT INTO issue (title) VALUES (:title);\nUPDATE issue SET title = :title || :auth_sub || ?"
`
	load := checker(t)
	for _, change := range [][]string{
		{}, {"-- name: feed", "\ufeff-- name: feed"}, {"\n", "\r\n"}, {"\n", "\r"}, {"?;\n", "?"}, {":n;", ":n"}, {":n;", ":n;;"},
		{"-- name: feed public refresh=1m", "  --NAME :feed\t:many :PUBLIC  Refresh=1M  -- for all"},
		{"-- name: add", "\ufeff--- Name:\u00a0add :exec"},
		{"-- name: feed", "/* Ours.\n-- name: old\n*/\n-- It's a list.\n\n-- name: feed"},
		{"add\n", "add\n-- name only\n-- public\n/* ; */\n"}, {":n;\n\n", ":n; -- name of it, at last\n"},
		{":n;\n\n", ":n; "}, {"?;\n", "?; -- done"},
	} {
		text := strings.NewReplacer(change...).Replace(clean)
		if set, err := load(text); err != nil || show(set) != want || set.Find("FEED") == nil {
			t.Errorf("%q\ngave %v, or\n%s", text, err, show(cmp.Or(set, new(Set))))
		}
	}
	if set, err := load("-- name: a\nSELECT id, -- name: as shown\n title FROM issue"); err != nil || len(set.Entries) != 1 {
		t.Errorf("a comment in a statement gave %v", err)
	}
	if set, err := load("-- nothing yet\n"); err != nil || len(set.Entries) != 0 {
		t.Errorf("a file with no names gave %v", err)
	}
}

var broken = map[string]string{
	"-- name: a\nSELECT x'00\n-- name: b": "line 2: unrecognized token",
	"\nSELECT 1":                          "line 2: this SQL has no name",
	"-- name feed\nSELECT 1":              "line 1: this looks like a name in another form",
	"-- name: a\nDELETE FROM issue;\n-- name = b\nDELETE FROM issue":         "line 3: this looks like a name in another form",
	"-- name: a\nDELETE FROM issue;\n/* name: b :exec */\nDELETE FROM issue": "line 3: this looks like a name in another form",
	"-- name: a\nDELETE FROM issue;\n/* @name b */\nDELETE FROM issue":       "line 3: this looks like a name in another form",
	"-- name: a\nDELETE FROM issue;\n-- :name b :! :n\nDELETE FROM issue":    "line 3: this looks like a name in another form",
	"-- name: a\nDELETE FROM issue;\n-- name：b\nDELETE FROM issue":           "line 3: this looks like a name in another form",
	"-- name:\nSELECT 1":                                      `line 1: "-- name:" must be followed by a name`,
	"-- name: a pubic\nSELECT 1":                              `line 1: "pubic" is not an option`,
	"-- name: a refresh=5\nSELECT 1":                          `line 1: "refresh=5" needs an interval`,
	"-- name: a refresh=5s\nDELETE FROM issue":                "line 1: a writes",
	"-- name: a\n;\n-- name: b\nSELECT 1":                     "line 1: a has no SQL",
	"-- name: a\nSELECT 1\n-- name: A\nSELECT 2":              "line 3: the name A is taken at line 1",
	"-- name: a\nSELECT 'x\n-- name: b\nSELECT 2":             "line 2: this ' is never closed",
	"-- name: a\nSELECT 1 /* x\nWHERE 0":                      "line 2: this comment is never closed",
	"-- name: a\nSELECT 'caf\xe9'":                            "line 2: this is not UTF-8",
	"\xff\xfe-\x00-\x00":                                      "line 1: the file is UTF-16",
	"-- name: a\r\n\r\nSELECT id,\r\n  titel FROM issue":      "line 4: in a: no such column: titel",
	"-- name: a\nDELETE FROM issue;\n\nDELETE FROM isue":      "line 4: in a: no such table: isue",
	"-- name: a\nSELECT 1;\n-- and then\nDELETE FROM issue":   "line 4: in a: a SELECT must stand alone",
	"-- name: a\nDELETE FROM issue;\nSELECT 1":                "line 3: in a: a SELECT must stand alone",
	"-- name: a\n\nBEGIN; DELETE FROM issue; COMMIT":          "line 3: in a: BEGIN is not allowed",
	"-- name: a\nDELETE FROM issue;\nATTACH :file AS other":   "line 3: in a: ATTACH is refused",
	"-- name: a\nSELECT * FROM issue\n-- name: b\nWHERE id=1": `line 4: in b: near "WHERE"`,
}

func TestABrokenFileGivesItsLine(t *testing.T) {
	load := checker(t)
	for text, want := range broken {
		if _, err := load(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

//nolint:misspell // the typos are the subject
func TestACommentThatLooksLikeAHeaderIsAnError(t *testing.T) {
	between := func(comment string) error {
		_, err := Parse(nil, "-- name: visit public\nINSERT INTO visit VALUES (1);\n"+comment+"\nDELETE FROM orders;")
		return err
	}
	for _, comment := range []string{
		"-- nmae: wipe", "-- nam: wipe", "-- Names : wipe :exec", "--anme:wipe public", "-- bame: wipe", "-- naem: wipe all the orders",
		"-- nmae wipe", "-- nane=wipe", "-- name; wipe", "-- name - wipe", "-- name.wipe", "-- name 'wipe'", "-- nmae: wipe -- all of them",
		"-- query: wipe", "-- mutation: wipeOrders", "-- wipe :exec", "-- wipe public", "-- n\u0430me: wipe", "-- na\u200bme: wipe",
		"-- -- name: wipe", "--> name: wipe", "--! name: wipe", "-- # name: wipe", "--\u200b name: wipe",
		"/** name: wipe\n * Of all orders. */",
		"-- nmae: wipe\n-- Deletes them all.", "/* nmae: wipe */", "-- name wipe (admin only)", "-- nmae wipe private",
		"-- nmea: wipe private",
		"-- Query: wipe private", "-- name(wipe)", "-- :name wipe :! :n", "-- label: wipe", "-- name-wipe",
	} {
		fault, ok := errors.AsType[*Error](between(comment))
		if !ok || fault.Line != 3 || !strings.Contains(fault.Message, "looks like a name") {
			t.Errorf("%q gave %v", comment, fault)
		}
	}
	if err := between("/*\n * name: wipe\n */"); err == nil || !strings.HasPrefix(err.Error(), "line 4:") {
		t.Errorf("a header inside a block gave %v", err)
	}
	if _, err := Parse(nil, "-- name: visit public\n-- INSERT INTO visit VALUES (1);\n-- nmae: wipe\nDELETE FROM orders"); err == nil {
		t.Error("a name whose SQL is commented out was given the next")
	}
	for _, comment := range []string{
		"-- Then the orders.", "-- cleanup", "-- TODO: index", "-- Note: this comes second", "-- step 2: orders",
		"-- same here", "-- uses :title",
		"-- See https://example.com/orders", "-- https://example.com", "-- game: the one that has ended",
		"-- DELETE FROM old;", "------", "/* */",
		"-- First: cleanup", "-- then: log", "-- Returns: rows", "-- Ticket: ABC-123", "-- mean of the rest",
	} {
		if err := between(comment); err != nil {
			t.Errorf("%q gave %v", comment, err)
		}
	}
	if _, err := Parse(nil, "-- name: find\n-- :name: the title to match\n-- Name of the issue.\nSELECT :name"); err != nil {
		t.Errorf("a description gave %v", err)
	}
}

func TestNoStartOfAFileReplacesItWithOtherSQL(t *testing.T) {
	const file = "-- name: mine\nSELECT id FROM issue\nWHERE title = :auth_sub;\n\n" +
		"-- name: move\nDELETE FROM issue\nWHERE id = 10;\nINSERT INTO issue VALUES (11, '');\n"
	load := checker(t)
	for _, whole := range []string{file, strings.TrimSuffix(file, ";\n")} {
		old, _ := load(whole)
		for n := range len(whole) + 1 {
			set, err := load(whole[:n])
			if err == nil {
				err = set.CheckWhole(old, false)
			}
			if err == nil && !strings.HasPrefix(show(old), show(set)) || err != nil && n == len(whole) {
				t.Errorf("%q gave %v", whole[:n], err)
			}
		}
		edited, _ := Parse(nil, strings.Replace(file, "\nWHERE title = :auth_sub", "", 1))
		if err := edited.CheckWhole(old, false); err != nil {
			t.Errorf("an edit gave %v", err)
		}
		for text, loads := range map[string]bool{
			file + "-- name: added\nSELECT 1":      true,
			file[:strings.Index(file, "INSERT")]:   true,
			file[:strings.Index(file, "WHERE id")]: false,
		} {
			if set, _ := Parse(nil, text); (set.CheckWhole(old, true) == nil) != loads {
				t.Errorf("%q is misjudged once it has settled", text)
			}
		}
	}
}

// FuzzParse wants a line for each fault, and the same entries from a file as from its other spellings.
func FuzzParse(f *testing.F) {
	f.Add(clean)
	for text := range broken {
		f.Add(text)
	}
	for _, c := range brokenDefinitions {
		f.Add(c[0])
	}
	load := checker(f)
	f.Fuzz(func(t *testing.T, text string) {
		text = newlines.Replace(text)
		if _, err := load(text); err != nil {
			if fault, ok := errors.AsType[*Error](err); !ok || fault.Line < 1 || fault.Line > 1+strings.Count(text, "\n") {
				t.Fatalf("got %v", err)
			}
		}
		set, err := Parse(nil, text)
		if err != nil {
			return
		}
		var rewritten string
		for _, e := range set.sections {
			rewritten += map[bool]string{false: "-- name: ", true: "-- define: "}[e.isDefinition] + e.Name +
				map[bool]string{true: " public"}[e.Public] +
				map[bool]string{true: " refresh=" + e.Refresh.String()}[e.Refresh > 0]
			rewritten += "\n" + e.written + "\n;\n"
		}
		for _, other := range []string{rewritten, "\ufeff" + strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\n", "\r\n")} {
			if again, err := Parse(nil, other); err != nil || show(again) != show(set) {
				t.Fatalf("%q gave %v, or\n%s\nwant\n%s", other, err, show(cmp.Or(again, new(Set))), show(set))
			}
		}
	})
}

func TestOnlyACostlyNameIsWarnedOf(t *testing.T) {
	var log strings.Builder
	_, err := loggingChecker(t, slog.NewTextHandler(&log, nil))(`-- name: cheap
SELECT * FROM issue WHERE id = :id;
-- name: costly
SELECT * FROM issue WHERE :title IS NULL OR title = :title ORDER BY id LIMIT 20;`)
	text := log.String()
	if err != nil || strings.Count(text, "\n") != 1 || !strings.Contains(text, "name=costly") || !strings.Contains(text, "(title)") {
		t.Errorf("got %v, and the log has %q", err, text)
	}
}
