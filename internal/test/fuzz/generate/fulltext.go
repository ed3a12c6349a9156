package generate

import (
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// fullText is the family of full-text search, over the FTS5 table fts, whose rowids are the ids of the table post.
type fullText struct {
	*generator
	posts   *table
	content content
	// trigram and detail limit what a search may say.
	trigram bool
	detail  string
}

// content is where an FTS5 table keeps its text.
type content int

const (
	ownContent content = iota
	externalContent
	noContent
	noContentWithDelete
)

// vocabulary has words that are one token to some tokenizers and several to others.
var vocabulary = []string{"cat", "cat", "Cats", "dog", "dog", "dogma", "run", "running", "red", "red", "bored", "café", "CAFE", "a"}

func (g *generator) newFullText() family {
	f := &fullText{generator: g, content: content(g.weighted(5, 5, 2, 2))}
	f.detail = []string{"full", "column", "none"}[g.weighted(4, 1, 1)]
	f.posts = &table{name: "post", relation: relation{rows: pick(g, 12, 12, 40)}}
	f.posts.triggered = f.content == externalContent || f.content == noContent || g.percent(40)
	holding := func(name string, most int) column {
		sentence := func() value.Value {
			return value.NewText(strings.Join(repeat(g, 0, most, f.word), pick(g, " ", " ", ", ")))
		}
		domain := repeat(g, 16, 16, sentence)
		return column{name: name, expr: expr{node: text(name + " TEXT"), traits: texts, affinity: "TEXT", domain: domain}}
	}
	g.addTable(f.posts, holding("title", 3), holding("body", 7))

	tokenizer := pick(g, "unicode61", "unicode61", "unicode61 remove_diacritics 0", "ascii", "porter", "porter ascii", "trigram", "trigram")
	f.trigram = tokenizer == "trigram"
	options := []*node{text("title, body"), text([]string{
		"", "content='post', content_rowid='id'", "content=''", "content='', contentless_delete=1",
	}[f.content]), optional(sql("tokenize='%'", tokenizer)), g.maybe(20, "prefix='2 3'", "prefix=1")}
	if f.detail != "full" {
		options = append(options, optional(text("detail="+f.detail)))
	}
	if f.content != noContentWithDelete {
		options = append(options, g.maybe(15, "columnsize=0"))
	}
	g.setup = append(g.setup, optional(sql("CREATE VIRTUAL TABLE fts USING fts5(%);%", list(", ", options...), f.triggers())),
		g.maybe(8, "INSERT INTO fts (fts, rank) VALUES ('rank', 'bm25(4.0, 1.0)');"), g.fill(f.posts))
	if !f.posts.triggered {
		g.setup = append(g.setup, optional(text(indexPosts)))
	}
	return f
}

const indexPosts = "INSERT INTO fts (rowid, title, body) SELECT id, title, body FROM post;"

func (g *fullText) word() string { return pick(g, vocabulary...) }

// triggers returns those that keep fts in step with post, unless it is written directly.
func (g *fullText) triggers() string {
	if !g.posts.triggered {
		return ""
	}
	add, remove := "INSERT INTO fts (rowid, title, body) VALUES (new.id, new.title, new.body);", "DELETE FROM fts WHERE rowid = old.id;"
	if g.content == externalContent || g.content == noContent {
		remove = "INSERT INTO fts (fts, rowid, title, body) VALUES ('delete', old.id, old.title, old.body);"
	}
	edit := remove + " " + add
	if g.content == ownContent && g.percent(50) {
		edit = "UPDATE fts SET rowid = new.id, title = new.title, body = new.body WHERE rowid = old.id;"
	}
	return "\nCREATE TRIGGER post_insert AFTER INSERT ON post BEGIN " + add + " END;" +
		"\nCREATE TRIGGER post_delete AFTER DELETE ON post BEGIN " + remove + " END;" +
		"\nCREATE TRIGGER post_update AFTER UPDATE" + pick(g, "", " OF id, title, body") + " ON post BEGIN " + edit + " END;"
}

func (g *fullText) write() *node {
	switch g.weighted(20, 2, 2) {
	case 1: // FTS5 flushes its pending terms at a savepoint
		return sql("SAVEPOINT f; % % % RELEASE f;", optional(g.edit()), optional(g.edit()), g.maybe(60, "ROLLBACK TO f;"))
	case 2:
		return g.command()
	}
	return g.edit()
}

func (g *fullText) command() *node {
	commands := []string{"INSERT INTO fts (fts) VALUES ('optimize');", "INSERT INTO fts (fts, rank) VALUES ('merge', -4);"}
	if g.content <= externalContent {
		commands = append(commands, "INSERT INTO fts (fts) VALUES ('rebuild');")
	}
	if g.content != ownContent {
		commands = append(commands, "INSERT INTO fts (fts) VALUES ('delete-all'); "+indexPosts)
	}
	return text(pick(g, commands...))
}

func (g *fullText) edit() *node {
	t := g.posts
	if t.triggered || g.percent(25) {
		return g.change(t)
	}
	id := func() string { return pick(g, t.stored[0].domain...).String() }
	title, body := g.stored(t, t.stored[1]), g.stored(t, t.stored[2])
	switch choice := g.weighted(8, 4, 3, 1, 4, 1); {
	case choice == 0:
		return sql("REPLACE INTO fts (rowid, title, body) VALUES (%, %, %);", id(), title, body)
	case choice == 1:
		return sql("UPDATE fts SET title = %, body = % WHERE rowid IN (%, %);", title, body, id(), id())
	case choice == 2 && g.content == ownContent:
		return sql("UPDATE fts SET % = % WHERE rowid = %;", pick(g, "title", "body"), body, id())
	case choice == 3 && g.content == ownContent:
		return sql("UPDATE OR REPLACE fts SET rowid = % WHERE rowid = %;", id(), id())
	case choice == 5:
		return sql("DELETE FROM fts WHERE fts MATCH % AND rowid > %;", value.NewText(g.search(0)).String(), id())
	}
	return sql("DELETE FROM fts WHERE rowid = %;", id())
}

// search returns a valid FTS5 query, with operators down to the given depth.
func (g *fullText) search(depth int) string {
	term := func() string {
		if word := []rune(g.word()); g.trigram && g.detail != "full" { // a longer one would be a phrase
			return string(word[:min(3, len(word))])
		}
		return g.word()
	}
	switch choice := g.weighted(8, 3, 2, 2, 1, 3, 12*depth); {
	case choice == 1:
		return pick(g, "ca", "do", "r", "run", "dog") + "*"
	case choice == 2 && g.detail == "full":
		return pick(g, `"`+term()+" "+term()+`"`, term()+" + "+term(), `"`+term()+` do"*`)
	case choice == 3 && g.detail == "full":
		return "NEAR(" + term() + " " + term() + pick(g, "", ", 0", ", 1", ", 2") + ")"
	case choice == 4 && g.detail == "full":
		return "^" + term()
	case choice == 5 && g.detail != "none":
		return pick(g, "title", "body", "{title body}", "- title") + " : (" + g.search(max(0, depth-1)) + ")"
	case choice == 6 && g.percent(15):
		return term() + " " + term()
	case choice == 6:
		return "(" + g.search(depth-1) + pick(g, " AND ", " OR ", " OR ", " NOT ") + g.search(depth-1) + ")"
	}
	return term()
}
