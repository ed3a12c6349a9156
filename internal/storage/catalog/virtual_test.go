package catalog

import (
	"reflect"
	"testing"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

func load(t *testing.T, script string) (*sqlite.Conn, *Catalog) {
	t.Helper()
	conn, err := sqlite.Open(":memory:", sqlite.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if err := conn.Exec(script); err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	c, err := Load(conn, nil, Options{InMemory: true})
	if err != nil {
		t.Fatal(err)
	}
	return conn, c
}

func TestFullTextDefinitions(t *testing.T) {
	type fullText = schema.FullText
	for arguments, edit := range map[string]func(*fullText){
		"a":                         func(*fullText) {},
		"/* , */ a -- )\n,, tok=''": func(*fullText) {},
		"[x, y] UnIndexed, 'it''s', \"(\"\"\", `é` 'unindexed', prefix": func(f *fullText) {
			f.Columns = []schema.FullTextColumn{
				{Name: "x, y", Unindexed: true}, {Name: "it's"}, {Name: `("`}, {Name: "é", Unindexed: true}, {Name: "prefix"},
			}
		},
		"a, PREFIX = '1, 2 3', p=4": func(f *fullText) { f.Prefixes = []int{1, 2, 3, 4} },
		`a, t = "porter  unicode61 tokenchars '-'' ' separators''"`: func(f *fullText) {
			f.Tokenizer = []string{"porter", "unicode61", "tokenchars", "-' ", "separators", ""}
		},
		"a, c=[my doc], content_r=id": func(f *fullText) {
			f.Content, f.ContentTable, f.ContentRowid = schema.ExternalContent, "my doc", "id"
		},
		"a, content=, contentl=1":              func(f *fullText) { f.Content, f.ContentlessDelete = schema.NoContent, true },
		"a, content='', contentless_u='1'":     func(f *fullText) { f.Content, f.ContentlessUnindexed = schema.NoContent, true },
		"a, col=0, detail=COL":                 func(f *fullText) { f.ColumnSize, f.Detail = false, schema.DetailColumn },
		"a, d=full, d=n, locale=1, tokend = 1": func(f *fullText) { f.Detail, f.Locale, f.TokenData = schema.DetailNone, true, true },
	} {
		want := &fullText{
			Columns: []schema.FullTextColumn{{Name: "a"}}, ContentRowid: "rowid", Tokenizer: []string{"unicode61"}, ColumnSize: true,
		}
		edit(want)
		conn, c := load(t, `CREATE VIRTUAL TABLE "using" USING "FTS5"(`+arguments+")")
		table, err := c.Find("using").Table(conn)
		if err != nil {
			t.Fatal(err)
		}
		if got := table.Virtual.FullText; !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", arguments, got, want)
		}
	}
	if got := describeFullText([]string{"a", "unheard_of=1"}); got != nil {
		t.Errorf("an unknown option gave %+v", got)
	}
}

func TestVirtualTables(t *testing.T) {
	conn, c := load(t, `CREATE VIRTUAL TABLE My_Doc USING fts5(a); CREATE VIRTUAL TABLE v USING fts5vocab('my_doc', row);
		CREATE VIRTUAL TABLE r USING rtree(id, x0, x1); CREATE VIRTUAL TABLE i USING rtree_i32(id, x0, x1);
		CREATE VIRTUAL TABLE g USING geopoly; CREATE TABLE my_doc_node(a); CREATE TABLE r_data(a); CREATE TABLE t(a);
		CREATE TABLE t_data(a); CREATE VIRTUAL TABLE e USING fts5(a, content = e_content); CREATE TABLE e_content(a)`)
	for name, want := range map[string]schema.Virtual{"v": {Module: "fts5vocab", VocabularyOf: "my_doc"}, "g": {Module: "geopoly"}} {
		table, _ := c.Find(name).Table(conn)
		again, _ := c.Find(name).Table(conn)
		if v := table.Virtual; v.Module != want.Module || v.Reads() != want.VocabularyOf || !v.Followed || len(v.Columns) == 0 ||
			table != again || table.InMemory || table.Name != name {
			t.Errorf("%s is %+v, of %+v", name, table, table.Virtual)
		}
	}
	tables, err := conn.Rows("SELECT name, type = 'shadow' FROM pragma_table_list")
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range tables {
		if owner := c.ShadowOf(row[0].Bytes()); (owner != nil) != row[1].True() {
			t.Errorf("%s is a shadow table of %v", row[0].Bytes(), owner)
		}
	}
	if owner := c.ShadowOf("MY_DOC_IDX"); owner != c.Find("my_doc") {
		t.Errorf("got %v", owner)
	}
}
