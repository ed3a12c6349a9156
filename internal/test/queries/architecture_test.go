package queries_test

import (
	"database/sql"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

func TestTheUpdateOnTheArchitecturePage(t *testing.T) {
	page, err := os.ReadFile("../../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	block := func(language string) string {
		_, rest, _ := strings.Cut(string(page), "```"+language+"\n")
		code, _, _ := strings.Cut(rest, "\n```")
		return code
	}
	f := fixture.New(t)
	f.Exec(`DROP TABLE issue;
		CREATE TABLE user (id INTEGER PRIMARY KEY, name TEXT);
		CREATE TABLE issue (id INTEGER PRIMARY KEY, project INT, title TEXT, author INT, open INT, created INT);
		CREATE INDEX newest ON issue (project, open, created);
		CREATE INDEX by_author ON issue (author);
		INSERT INTO user VALUES (1, 'Ada'), (2, 'Bo');
		INSERT INTO issue VALUES (10, 7, 'Crash', 1, 1, 100), (11, 7, 'Typo', 2, 1, 200), (12, 7, 'Leak', 1, 1, 300),
			(13, 8, 'Slow', 2, 1, 400)`)
	sub := f.SubscribeAs(freshet.Incremental, block("sql"), sql.Named("project", 7))
	before := f.Latest(sub)
	var patch []byte
	work := f.Spent(func() {
		f.Exec("UPDATE issue SET open = 0 WHERE id = 12")
		patch, err = json.Marshal(f.Latest(sub).Patch(before))
	}).Work
	if err != nil || string(patch) != block("json") {
		t.Errorf("the patch is %s, with %v", patch, err)
	}
	if work.Offers != 1 || work.Fetches != 4 || work.RowsRead != 4 || work.Changes != 4 {
		t.Errorf("the work is %+v", work)
	}
}
