package queries_test

import (
	"fmt"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

func withPosts(t *testing.T, options string) *fixture.Fixture {
	f := fixture.Empty(t)
	f.Exec(`CREATE TABLE post (id INTEGER PRIMARY KEY, title TEXT, votes INTEGER); CREATE TABLE other (x);
		INSERT INTO post VALUES (1, 'red fox', 0), (2, 'red red hen', 0), (3, 'grey owl', 0);
		CREATE VIRTUAL TABLE doc USING fts5 (title` + options + `); INSERT INTO doc (rowid, title) SELECT id, title FROM post`)
	return f
}

const external = ", content = post, content_rowid = id"

func TestASearchFollowsTheIndexAndItsTextTheContent(t *testing.T) {
	for _, limit := range []string{"", " LIMIT 2"} {
		withPosts(t, external).WantMaintained(freshet.Incremental,
			"SELECT rowid, title, highlight(doc, 0, '[', ']') FROM doc WHERE doc MATCH 'red' ORDER BY rowid DESC"+limit,
			"UPDATE post SET title = 'blue fox' WHERE id = 1",
			"INSERT INTO post VALUES (4, 'red ant', 0)",
			"INSERT INTO doc (rowid, title) VALUES (4, 'red ant')",
			"INSERT INTO doc (doc) VALUES ('rebuild')",
			"INSERT INTO doc (doc) VALUES ('delete-all')")
	}
}

func TestTermsThatAWrongDeleteLeftStillMatch(t *testing.T) {
	withPosts(t, external).WantMaintained(freshet.Incremental, "SELECT rowid FROM doc WHERE doc MATCH 'red owl'",
		"INSERT INTO doc (rowid, title) VALUES (9, 'red')",
		"UPDATE post SET title = 'grey' WHERE id = 3; DELETE FROM doc WHERE rowid = 3",
		"INSERT INTO doc (rowid, title) VALUES (3, 'red')")
}

func TestADocumentMayGainTheTermsOfASearchOneAtATime(t *testing.T) {
	const add = "INSERT INTO doc (rowid, title) VALUES "
	withPosts(t, ", content = ''").WantMaintained(freshet.Incremental, "SELECT rowid FROM doc WHERE doc MATCH 'red ne* NOT hen'",
		add+"(9, 'newt')", add+"(9, 'red')", add+"(9, 'hen')", "INSERT INTO doc (doc, rowid, title) VALUES ('delete', 9, 'hen')",
		fixture.Counting+"INSERT INTO doc (rowid, title) SELECT x + 10, 'newt' FROM c LIMIT 200", add+"(11, 'red')")
}

func TestSearchesThatShareOnlyCommonTermsAreNotTested(t *testing.T) {
	for _, options := range []string{"", ", content = ''"} {
		f := withPosts(t, options+", tokenize = trigram")
		const query = "SELECT rowid FROM doc WHERE doc MATCH ?"
		first := f.SubscribeAs(freshet.Incremental, query, "wordaaa")
		for letter := 'b'; letter <= 'z'; letter++ {
			f.SubscribeAs(freshet.Incremental, query, fmt.Sprintf("word%[1]c%[1]c%[1]c", letter))
		}
		f.Exec("INSERT INTO doc (rowid, title) VALUES (8, 'word')")
		spent := f.WithNoBuild(func() { f.Exec("INSERT INTO doc (rowid, title) VALUES (9, 'wordaaa')") })
		if f.WantExact(f.Latest(first), query, "wordaaa"); spent.Work.Fetches != 1 {
			t.Errorf("with %q, one document that meets one search took %+v", options, spent.Work)
		}
	}
}

func TestARankedSearchIsRerunOnlyWhenItsIndexChanges(t *testing.T) {
	f := withPosts(t, external)
	const query = "SELECT id, votes, bm25(doc) FROM doc JOIN post ON id = doc.rowid WHERE doc MATCH 'red' ORDER BY rank, id LIMIT 5"
	sub := f.SubscribeAs(freshet.Partial, query)
	spent := f.WithNoBuild(func() { f.Exec("UPDATE post SET votes = 1 WHERE id = 1; INSERT INTO other VALUES (1)") })
	if spent.Work.VMSteps > 0 {
		t.Errorf("SQLite did %+v", spent.Work)
	}
	f.WantExact(f.Latest(sub), query)
	f.WithNoBuild(func() {
		f.Exec("INSERT INTO post VALUES (4, 'eel', 0); INSERT INTO doc (rowid, title) VALUES (4, 'eel')")
	})
	f.WantExact(f.Latest(sub), query)
}

func TestAVirtualTableIsRerunOnlyForWritesThatCanAffectIt(t *testing.T) {
	const toDoc = "INSERT INTO doc (rowid, title) VALUES (4, 'red')"
	for query, write := range map[string]string{
		"SELECT id FROM box WHERE x0 < 5":                              "INSERT INTO box VALUES (1, 2, 3)",
		"SELECT term, doc FROM words":                                  toDoc,
		"SELECT rowid FROM doc WHERE doc MATCH 'red' OR doc MATCH 'x'": toDoc,
		"SELECT title FROM doc":                                        "UPDATE post SET title = 'new'",
		"SELECT title FROM viewed WHERE viewed MATCH 'fox'":            "UPDATE post SET title = 'new fox'",
		"SELECT name FROM sqlite_schema ORDER BY name":                 "CREATE TABLE more (x)",
	} {
		f := withPosts(t, external)
		f.Exec(`CREATE VIRTUAL TABLE box USING rtree (id, x0, x1); CREATE VIRTUAL TABLE words USING fts5vocab (doc, row);
			CREATE VIEW loud AS SELECT id, upper(title) AS title FROM post;
			CREATE VIRTUAL TABLE viewed USING fts5 (title, content = loud, content_rowid = id);
			INSERT INTO viewed (viewed) VALUES ('rebuild')`)
		sub := f.SubscribeAs(freshet.Recompute, query)
		before := fixture.Shown(f.Latest(sub))
		f.WithNoBuild(func() {
			f.Exec("INSERT INTO other VALUES (1)")
			f.Latest(sub)
		})
		f.Exec(write)
		if f.WantExact(f.Latest(sub), query); fixture.Shown(f.Latest(sub)) == before {
			t.Errorf("%s did not change", query)
		}
	}
}
