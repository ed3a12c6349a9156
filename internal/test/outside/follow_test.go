package outside_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

const shop = `CREATE TABLE item (id INTEGER PRIMARY KEY, name TEXT, price REAL, taxed AS (price * 1.25), shelf INTEGER);
	CREATE TABLE shelf (id INTEGER, label TEXT); CREATE UNIQUE INDEX shelf_id ON shelf (id);
	CREATE TABLE tag (item INTEGER, word TEXT COLLATE NOCASE, PRIMARY KEY (item, word)) WITHOUT ROWID;
	CREATE TABLE audit (item);
	CREATE VIEW cheap AS SELECT id, name FROM item WHERE price < 10;
	CREATE VIRTUAL TABLE search USING fts5(name, content = item, content_rowid = id);
	CREATE TRIGGER added AFTER INSERT ON item BEGIN INSERT INTO search (rowid, name) VALUES (new.id, new.name); END;
	CREATE TRIGGER removed AFTER DELETE ON item BEGIN INSERT INTO search (search, rowid, name) VALUES ('delete', old.id, old.name); END;
	INSERT INTO item (name, price, shelf) VALUES ('green tea', 4, 1), ('black tea', 12, 1), ('cup', 7, 2);
	INSERT INTO shelf VALUES (1, 'drinks'), (2, 'ware'); INSERT INTO tag VALUES (1, 'hot'), (3, 'blue');
	ALTER TABLE shelf ADD COLUMN floor INTEGER DEFAULT '2';`

var shopQueries = map[string]string{
	"items":   `SELECT name, taxed FROM item ORDER BY price DESC LIMIT 2`,
	"cheap":   `SELECT name FROM cheap ORDER BY id`,
	"shelves": `SELECT label, floor FROM shelf ORDER BY id`,
	"placed":  `SELECT item.name FROM item LEFT JOIN shelf ON shelf.id = item.shelf ORDER BY item.id`,
	"tags":    `SELECT item, word FROM tag ORDER BY item, word`,
	"search":  `SELECT rowid FROM search('tea') ORDER BY rowid`,
}

// openShop is a database with a subscription to each of shopQueries, and another program that writes it.
type openShop struct {
	*fixture.Fixture
	other *sql.DB
	subs  map[string]*freshet.Subscription
}

func newShop(t *testing.T, pragmas string, opts freshet.Options) openShop {
	path := filepath.Join(t.TempDir(), "shop.db")
	s := openShop{other: fixture.Plain(t, path), subs: map[string]*freshet.Subscription{}}
	fixture.Execute(t, s.other, pragmas+shop+`PRAGMA wal_checkpoint(TRUNCATE)`)
	s.Fixture = fixture.Open(t, path, opts)
	for name, query := range shopQueries {
		s.subs[name] = s.SubscribeAs(freshet.Incremental, query)
	}
	return s
}

// rebuiltBy runs a script, checks every result, and returns those that were computed afresh, each with its reason.
func (s openShop) rebuiltBy(db *sql.DB, script string) map[string]freshet.Reason {
	s.T.Helper()
	before := map[string]map[freshet.Reason]int64{}
	for name, sub := range s.subs {
		before[name] = sub.Stats().Rebuilds
	}
	fixture.Execute(s.T, db, script)
	rebuilt := map[string]freshet.Reason{}
	for name, sub := range s.subs {
		s.WantExact(s.Latest(sub), shopQueries[name])
		for reason, n := range sub.Stats().Rebuilds {
			if n > before[name][reason] {
				rebuilt[name] = reason
			}
		}
	}
	return rebuilt
}

func each(reason freshet.Reason, names string) map[string]freshet.Reason {
	reasons := map[string]freshet.Reason{}
	for name := range strings.FieldsSeq(names) {
		reasons[name] = reason
	}
	return reasons
}

const inWAL = `PRAGMA journal_mode = WAL;`

func TestOutsideWritesRebuildNothing(t *testing.T) {
	writes := []string{
		`INSERT INTO item (name, price, shelf) VALUES ('white tea ' || printf('%.70000c', 'x'), 30, 2)`,
		`UPDATE item SET price = 5 WHERE id = 2`, `UPDATE tag SET word = 'HOT' WHERE item = 1`,
		`PRAGMA wal_checkpoint(TRUNCATE)`, `DELETE FROM shelf WHERE id = 1`, `INSERT INTO audit VALUES (1)`,
		`PRAGMA wal_checkpoint(RESTART)`, `DELETE FROM item WHERE id IN (1, 4)`, `INSERT INTO search (search) VALUES ('optimize')`,
		`BEGIN; DELETE FROM tag; INSERT INTO tag VALUES (2, 'new'); UPDATE shelf SET floor = 3; COMMIT`,
	}
	for i, pageSize := range []int{512, 1024, 2048, 4096, 8192, 16384, 32768, 65536} {
		t.Run(fmt.Sprint(pageSize), func(t *testing.T) {
			opts := freshet.Options{ReadOnly: i%2 == 0}
			s := newShop(t, fmt.Sprintf(`PRAGMA page_size = %d; PRAGMA auto_vacuum = %d;`, pageSize, i%3)+inWAL, opts)
			for _, write := range writes {
				if strings.HasPrefix(write, "PRAGMA") && !opts.ReadOnly {
					fixture.WantEqual(t, s.rebuiltBy(s.SQL(), `UPDATE item SET price = price + 1`), each("", ""))
				}
				fixture.WantEqual(t, s.rebuiltBy(s.other, write), each("", ""))
			}
			stats := s.Stats()
			fixture.WantEqual(t, [2]int64{stats.ForeignCommits, stats.UntracedCommits}, [2]int64{8, 0})
		})
	}
}

func TestAnOutsideWriteCostsTheWorkOfAnOwnOne(t *testing.T) {
	s := newShop(t, inWAL, freshet.Options{})
	var spent []freshet.Work
	for _, db := range []*sql.DB{s.SQL(), s.other} {
		spent = append(spent, s.WithNoBuild(func() {
			s.rebuiltBy(db, `UPDATE shelf SET floor = floor + 1 WHERE id = 2`)
		}).Work)
	}
	fixture.WantEqual(t, spent[1], spent[0])
}

func TestLostPagesRebuildOnlyTheViewsOfTheirTable(t *testing.T) {
	s := newShop(t, inWAL, freshet.Options{})
	s.rebuiltBy(s.other, `INSERT INTO audit VALUES (1)`)
	// The engine may be quicker than the checkpoint, or may not yet have mapped the other tables.
	var rebuilt map[string]freshet.Reason
	for tries := 0; tries < 500 && len(rebuilt) != 1; tries++ {
		rebuilt = s.rebuiltBy(s.other, `UPDATE tag SET word = word || 'x'; PRAGMA wal_checkpoint(TRUNCATE)`)
	}
	fixture.WantEqual(t, rebuilt, each(freshet.ReasonForeign, "tags"))
}

func TestAMigrationRebuildsOnlyWhatItTouches(t *testing.T) {
	for _, test := range []struct{ script, rebuilt string }{
		{`CREATE INDEX audit_item ON audit (item)`, ""},
		{`ALTER TABLE audit ADD COLUMN at`, ""},
		{`ALTER TABLE audit RENAME TO history`, ""},
		{`DROP TABLE audit`, ""},
		{`ANALYZE`, ""},
		{`CREATE TABLE word (name); CREATE VIEW label AS SELECT 1`, ""}, // which are the names of columns too
		{`DROP TRIGGER added`, ""},
		{`BEGIN; CREATE TABLE copy AS SELECT * FROM item; UPDATE item SET price = 20 - price; COMMIT`, ""},
		{`CREATE INDEX tag_word ON tag (word)`, "tags"},
		{`BEGIN; DROP VIEW cheap; CREATE VIEW cheap AS SELECT id, name FROM item WHERE price < 5; COMMIT`, "cheap"},
		{`ALTER TABLE item ADD COLUMN note`, "items cheap placed search"},
		{`BEGIN; DROP INDEX shelf_id; INSERT INTO shelf (id) VALUES (2); COMMIT`, "shelves placed"},
	} {
		for _, own := range []bool{true, false} {
			t.Run(fmt.Sprintf("%.30s, own %v", test.script, own), func(t *testing.T) {
				s := newShop(t, inWAL, freshet.Options{})
				db := s.other
				if own {
					db = s.SQL()
				}
				fixture.WantEqual(t, s.rebuiltBy(db, test.script), each(freshet.ReasonSchema, test.rebuilt))
				fixture.WantEqual(t, s.rebuiltBy(db, `DELETE FROM tag WHERE item = 1; UPDATE item SET price = price + 3`), each("", ""))
			})
		}
	}
}

func TestAQueryOfTheSchemaSeesEveryMigration(t *testing.T) {
	const tables = `SELECT name FROM sqlite_schema ORDER BY name`
	s := newShop(t, inWAL, freshet.Options{})
	sub := s.Join(s, tables)
	s.rebuiltBy(s.other, `CREATE TABLE more (a)`)
	s.WantExact(s.Latest(sub), tables)
}

func TestARollbackJournalRebuildsAndSaysSoOnce(t *testing.T) {
	var log bytes.Buffer
	s := newShop(t, "", freshet.Options{ReadOnly: true, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	for range 3 {
		fixture.WantEqual(t, len(s.rebuiltBy(s.other, `UPDATE item SET price = price + 1`)), len(shopQueries))
	}
	fixture.Must(t, s.Close())
	fixture.WantEqual(t, strings.Count(log.String(), "journal_mode = WAL"), 1)
}

// Each table is first watched while commits to it are being traced.
func TestAFirstSubscriptionMissesNoCommit(t *testing.T) {
	s := newShop(t, inWAL, freshet.Options{IdleTime: -1})
	const count = `SELECT count(*) FROM audit`
	for range 100 {
		written := make(chan error)
		go func() {
			_, err := s.other.Exec(strings.Repeat(`INSERT INTO audit VALUES (1);`, 10))
			written <- err
		}()
		sub := s.Join(s, count)
		fixture.Must(t, <-written)
		s.WantExact(s.Latest(sub), count)
		sub.Close()
	}
}
