package files_test

import (
	"bytes"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// makeFile leaves a closed database, as another program would.
func makeFile(t *testing.T, script string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "app.db")
	db := fixture.Plain(t, path)
	fixture.Execute(t, db, script)
	fixture.Must(t, db.Close())
	return path
}

func contentsOf(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	fixture.Must(t, err)
	return data
}

// copyOver does what cp does: the file stays the same one.
func copyOver(t *testing.T, from, to string) {
	t.Helper()
	fixture.Must(t, os.WriteFile(to, contentsOf(t, from), 0o600))
}

func needsUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links, or to move an open file")
	}
}

// inEachAccess runs a test with the options of a writer, and of a reader.
func inEachAccess(t *testing.T, test func(*testing.T, freshet.Options)) {
	t.Run("writable", func(t *testing.T) { test(t, freshet.Options{Synchronous: freshet.SyncOff}) })
	t.Run("read-only", func(t *testing.T) { test(t, freshet.Options{ReadOnly: true}) })
}

// followed is live queries, which are compared with a connection that is opened afresh each time.
type followed struct {
	*fixture.Fixture
	subs map[string]*freshet.Subscription
}

func follow(f *fixture.Fixture, mode freshet.Mode, queries ...string) followed {
	f.T.Helper()
	all := followed{f, map[string]*freshet.Subscription{}}
	for _, query := range queries {
		all.subs[query] = f.SubscribeAs(mode, query)
	}
	all.wantCurrent()
	return all
}

func (f followed) wantCurrent() {
	f.T.Helper()
	db := fixture.Plain(f.T, f.Path)
	defer db.Close()
	for query, sub := range f.subs {
		want, err := fixture.Answer(db, query)
		fixture.Must(f.T, err)
		if got := fixture.Shown(f.Latest(sub)); got != want {
			f.T.Fatalf("%s\n got %.300s\nwant %.300s", query, got, want)
		}
	}
}

// after makes each write, and allows results to be computed afresh only for the given reasons.
func (f followed) after(db *sql.DB, writes []string, reasons ...freshet.Reason) {
	f.T.Helper()
	for _, write := range writes {
		before := f.Stats().Rebuilds
		fixture.Execute(f.T, db, write)
		f.wantCurrent()
		for reason, n := range f.Stats().Rebuilds {
			if n > before[reason] && !slices.Contains(reasons, reason) {
				f.T.Errorf("%s: a result was computed afresh, for the reason %s", write, reason)
			}
		}
	}
}

type kindOfFile struct {
	schema          string
	mode            freshet.Mode
	queries, writes []string
}

// withWords has text whose BINARY order differs among UTF-8, UTF-16le and UTF-16be, and rows that overflow a page.
func withWords(pragmas string, mode freshet.Mode) kindOfFile {
	return kindOfFile{
		pragmas + `; CREATE TABLE word (w TEXT, pad); CREATE INDEX word_w ON word (w);
		INSERT INTO word VALUES ('a', 1), ('Ā', 2), ('ÿ', zeroblob(70000)), ('😀', 4)`,
		mode,
		[]string{`SELECT w FROM word ORDER BY w LIMIT 4`, `SELECT max(w), count(pad) FROM word WHERE w > 'b'`,
			`SELECT w, length(pad) FROM word ORDER BY rowid`},
		[]string{`INSERT INTO word VALUES ('～', zeroblob(70000)), ('b', 6)`,
			`UPDATE word SET w = 'ȁ' WHERE w = 'a'`, `DELETE FROM word WHERE w IN ('ÿ', '😀')`},
	}
}

// lacking names a collation, functions and a module that the program which made the file had.
const lacking = `CREATE TABLE ordinary (id INTEGER PRIMARY KEY, n); INSERT INTO ordinary VALUES (1, 1);
	CREATE TABLE sorted (id INTEGER PRIMARY KEY, name TEXT COLLATE rtrim, n); CREATE INDEX sorted_name ON sorted (name);
	CREATE TABLE indexed (n); CREATE INDEX indexed_n ON indexed (abs(n));
	CREATE TABLE derived (n, m AS (abs(n)));
	CREATE VIEW viewed AS SELECT abs(n) FROM ordinary;
	INSERT INTO sorted VALUES (1, 'a', 1); INSERT INTO indexed VALUES (1); INSERT INTO derived VALUES (1);
	PRAGMA writable_schema = ON;
	UPDATE sqlite_schema SET sql = replace(replace(sql, 'rtrim', 'klingon'), 'abs(', 'warp(');
	INSERT INTO sqlite_schema VALUES ('table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING vec0(e float[4])')`

var kindsOfFile = map[string]kindOfFile{
	"rollback journal": withWords(`PRAGMA journal_mode = PERSIST`, freshet.Incremental),
	"WAL":              withWords(`PRAGMA journal_mode = WAL`, freshet.Incremental),
	"UTF-16le":         withWords(`PRAGMA encoding = 'UTF-16le'`, freshet.Recompute),
	"UTF-16be":         withWords(`PRAGMA encoding = 'UTF-16be'`, freshet.Recompute),
	"smallest pages":   withWords(`PRAGMA page_size = 512; PRAGMA auto_vacuum = FULL`, freshet.Incremental),
	"largest pages":    withWords(`PRAGMA page_size = 65536; PRAGMA auto_vacuum = INCREMENTAL`, freshet.Incremental),
	"STRICT and WITHOUT ROWID": {
		`CREATE TABLE s (id INT PRIMARY KEY, v ANY, r REAL) STRICT;
		CREATE TABLE w (v ANY, a TEXT COLLATE NOCASE, b INT, PRIMARY KEY (b DESC, a)) STRICT, WITHOUT ROWID;
		INSERT INTO s VALUES (1, '1', 1), (2, 1, 2); INSERT INTO w VALUES (1, 'x', 1), ('1', 'y', 1)`,
		freshet.Incremental,
		[]string{`SELECT id, v, r / 2 FROM s WHERE v <> '1' ORDER BY id`,
			`SELECT a, b, id FROM w JOIN s USING (v) ORDER BY a, b, id LIMIT 3`},
		[]string{`INSERT INTO s VALUES ('3', '01', 3), (4, 1.0, '5')`, `UPDATE w SET a = 'X' WHERE a = 'x'`,
			`REPLACE INTO w VALUES ('01', 'Y', 1)`, `UPDATE w SET b = b + 1`, `DELETE FROM s WHERE v = 1`},
	},
	"odd names": {
		`CREATE TABLE "a ""b"".c" ("select" INTEGER PRIMARY KEY, "" TEXT, "x'y]" INT, "?1" INT, "É" INT, "é" INT);
		CREATE TABLE "" (rowid TEXT, oid INT, "line
break" INT); CREATE INDEX "order" ON "" (oid);
		CREATE TABLE "É" (x); CREATE TABLE "é" (x); CREATE TABLE sqlitex (x); CREATE TABLE main (main);
		INSERT INTO "a ""b"".c" VALUES (1, 'a', 1, 2, 3, 4); INSERT INTO "" VALUES ('same', 1, 1), ('same', 1, 2)`,
		freshet.Incremental,
		[]string{
			`SELECT * FROM [a "b".c] t JOIN "" u ON u.oid = t."x'y]" ORDER BY t."select", u._rowid_ LIMIT 5`,
			`SELECT x FROM É UNION ALL SELECT -x FROM é UNION ALL SELECT x FROM SQLITEX
				UNION ALL SELECT main.main FROM main.main ORDER BY 1`,
		},
		[]string{`INSERT INTO [a "b".c] VALUES (2, 'b', 1, 5, 6, 7)`, `UPDATE [a "b".c] SET é = 9`,
			`DELETE FROM "" WHERE _rowid_ = 1`, `INSERT INTO é VALUES (1)`,
			`INSERT INTO É VALUES (2); INSERT INTO sqlitex VALUES (3); INSERT INTO main VALUES (4)`},
	},
	"extensions that are lacking": {
		lacking,
		freshet.Incremental,
		[]string{`SELECT * FROM ordinary ORDER BY id`,
			`SELECT s.id, s.n FROM ordinary o JOIN sorted s ON s.id = o.id ORDER BY 1`, `SELECT n FROM indexed`},
		[]string{`INSERT INTO ordinary VALUES (2, 2)`, `UPDATE sorted SET n = 5`, `DELETE FROM ordinary WHERE id = 1`},
	},
}

func TestKindsOfFile(t *testing.T) {
	for name, kind := range kindsOfFile {
		t.Run(name, func(t *testing.T) {
			inEachAccess(t, func(t *testing.T, opts freshet.Options) {
				f := follow(fixture.Open(t, makeFile(t, kind.schema), opts), kind.mode, kind.queries...)
				switch {
				case opts.ReadOnly:
					f.after(fixture.Plain(t, f.Path), kind.writes, freshet.ReasonForeign) // it has a rollback journal
				case kind.mode == freshet.Recompute:
					f.after(f.SQL(), kind.writes, freshet.ReasonRerun)
				default:
					f.after(f.SQL(), kind.writes)
				}
			})
			if kind.mode != freshet.Recompute {
				f := follow(fixture.Open(t, makeFile(t, kind.schema), freshet.Options{}), kind.mode, kind.queries...)
				f.after(fixture.Plain(t, f.Path), kind.writes)
			}
		})
	}
}

func TestWhatNeedsAnExtensionSaysWhich(t *testing.T) {
	inEachAccess(t, func(t *testing.T, opts freshet.Options) {
		f := fixture.Open(t, makeFile(t, lacking), opts)
		for query, want := range map[string]string{
			`SELECT id FROM sorted ORDER BY name`: "no such collation sequence: klingon",
			`SELECT m FROM derived`:               "unknown function: warp",
			`SELECT * FROM viewed`:                "no such function: warp",
			`SELECT * FROM vectors`:               "no such module: vec0",
		} {
			_, err := f.Subscribe(f.Ctx, query)
			fixture.WantMessage(t, err, want)
		}
		_, err := f.SQL().Exec(`INSERT INTO indexed VALUES (2)`)
		fixture.WantMessage(t, err, "unknown function: warp")
	})
}

func TestAnEmptyFileIsAnEmptyDatabase(t *testing.T) {
	for _, pragmas := range []string{`PRAGMA journal_mode = WAL`, `PRAGMA page_size = 512`, `PRAGMA encoding = 'UTF-16be'`} {
		inEachAccess(t, func(t *testing.T, opts freshet.Options) {
			path := filepath.Join(t.TempDir(), "app.db")
			fixture.Must(t, os.WriteFile(path, nil, 0o600))
			f := fixture.Open(t, path, opts)
			_, err := f.Subscribe(f.Ctx, fixture.Titles)
			fixture.WantMessage(t, err, "no such table: issue")
			other, mode := fixture.Plain(t, path), freshet.Incremental
			fixture.Execute(t, other, `SELECT * FROM sqlite_schema;`+pragmas+`;`+fixture.Tracker)
			if strings.Contains(pragmas, "UTF-16") {
				mode = freshet.Recompute
			}
			live := follow(f, mode, fixture.Titles)
			if live.after(other, []string{`DELETE FROM issue WHERE id = 1`}, freshet.ReasonForeign); !opts.ReadOnly {
				live.after(f.SQL(), []string{`INSERT INTO issue (title) VALUES ('é')`}, freshet.ReasonRerun)
			}
		})
	}
}

const bulky = `CREATE TABLE bulk (pad); WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100)
	INSERT INTO bulk SELECT zeroblob(1000) FROM n;`

func TestADamagedFile(t *testing.T) {
	inEachAccess(t, func(t *testing.T, opts freshet.Options) {
		path := makeFile(t, fixture.Tracker+bulky)
		whole := contentsOf(t, path)
		for _, size := range []int{50, 4096, len(whole) - 4096} {
			fixture.Must(t, os.WriteFile(path, whole[:size], 0o600))
			_, err := freshet.Open(t.Context(), path, opts)
			if fixture.WantMessage(t, err, path, "damaged or cut short"); !bytes.Equal(contentsOf(t, path), whole[:size]) {
				t.Errorf("a file cut to %d bytes was changed", size)
			}
		}

		clear(whole[len(whole)-4096:])
		fixture.Must(t, os.WriteFile(path, whole, 0o600))
		f := fixture.Open(t, path, opts)
		live := follow(f, freshet.Incremental, fixture.Titles)
		_, err := f.Subscribe(f.Ctx, `SELECT sum(length(pad)) FROM bulk`)
		fixture.WantMessage(t, err, "malformed")
		live.after(fixture.Plain(t, path), []string{`DELETE FROM issue WHERE id = 1`}, freshet.ReasonForeign)
	})
}

// crashed returns a copy of a database's files as they are in the middle of a transaction that has outgrown its cache.
func crashed(t *testing.T, journalMode, suffix string) (path string) {
	original := makeFile(t, `PRAGMA journal_mode = `+journalMode)
	fixture.Execute(t, fixture.Plain(t, original), fixture.Tracker+
		`PRAGMA cache_size = 1; BEGIN; UPDATE issue SET title = 'torn';`+bulky)
	path = filepath.Join(t.TempDir(), "app.db")
	copyOver(t, original, path)
	copyOver(t, original+suffix, path+suffix)
	return path
}

func TestAHotJournal(t *testing.T) {
	path := crashed(t, "DELETE", "-journal")
	journal := contentsOf(t, path+"-journal")
	_, err := freshet.Open(t.Context(), path, freshet.Options{ReadOnly: true})
	fixture.WantMessage(t, err, "a writer crashed and left a -journal file")
	if errors.Is(err, fs.ErrPermission) || !bytes.Equal(contentsOf(t, path+"-journal"), journal) {
		t.Errorf("%v blames permissions, or the journal was changed", err)
	}
	f := fixture.Open(t, path, freshet.Options{Synchronous: freshet.SyncOff})
	fixture.WantJSON(t, f.MustRead(fixture.Titles), `[{"title":"a"},{"title":"b"}]`)
	follow(f, freshet.Incremental, fixture.Titles).after(f.SQL(), []string{`DELETE FROM issue WHERE id = 1`})
}

func TestAWALLeftByACrash(t *testing.T) {
	inEachAccess(t, func(t *testing.T, opts freshet.Options) {
		f := fixture.Open(t, crashed(t, "WAL", "-wal"), opts)
		fixture.WantJSON(t, f.MustRead(fixture.Titles), `[{"title":"a"},{"title":"b"}]`)
		follow(f, freshet.Incremental, fixture.Titles).after(fixture.Plain(t, f.Path),
			[]string{`DELETE FROM issue WHERE id = 1`}, freshet.ReasonForeign)
	})
}

func TestAFreshResultLetsALongWALStartOver(t *testing.T) {
	path := makeFile(t, `PRAGMA page_size = 512; PRAGMA journal_mode = WAL; CREATE TABLE t (a)`)
	f, outside := fixture.Open(t, path, freshet.Options{}), fixture.Plain(t, path)
	outside.SetMaxOpenConns(1)
	q := follow(f, freshet.Recompute, `SELECT count(*) FROM t LIMIT (SELECT 1)`)
	var sizes []int
	for range 3 {
		fixture.Execute(t, outside,
			`PRAGMA wal_autocheckpoint = 0; PRAGMA synchronous = OFF; INSERT INTO t VALUES (zeroblob(512 * 9000))`)
		q.wantCurrent()
		wal, err := os.Stat(path + "-wal")
		fixture.Must(t, err)
		sizes = append(sizes, int(wal.Size()))
	}
	if sizes[2] > sizes[0]*11/10 {
		t.Errorf("the WAL grew: %v", sizes)
	}
}

func TestPathsThroughSymbolicLinks(t *testing.T) {
	needsUnix(t)
	inEachAccess(t, func(t *testing.T, opts freshet.Options) {
		path, elsewhere := makeFile(t, `PRAGMA journal_mode = WAL;`+fixture.Tracker), t.TempDir()
		inner := filepath.Join(filepath.Dir(path), "inner")
		fixture.Must(t, errors.Join(os.Mkdir(inner, 0o700),
			os.Symlink(inner, elsewhere+"/dir"), os.Symlink(path, elsewhere+"/file: é?#%41")))
		other := fixture.Plain(t, path)
		for _, from := range [][2]string{
			{elsewhere, "file: é?#%41"}, {elsewhere, "dir/../app.db"}, {elsewhere + "/dir", "../app.db"},
		} {
			t.Chdir(from[0])
			f := fixture.Open(t, from[1], opts)
			f.Path = path
			follow(f, freshet.Incremental, fixture.Titles).after(other,
				[]string{`INSERT INTO issue (title) VALUES ('c')`}, freshet.ReasonForeign)
		}
		if files, _ := os.ReadDir(elsewhere); len(files) != 2 {
			t.Errorf("beside the links there are %v", files)
		}
	})
}

func TestPathsThatCannotWork(t *testing.T) {
	needsUnix(t)
	t.Chdir(filepath.Dir(makeFile(t, fixture.Tracker)))
	_, err := freshet.Open(t.Context(), "file:app.db?mode=ro", freshet.Options{ReadOnly: true})
	fixture.WantMessage(t, err, "not a URI", `open "app.db" with Options.ReadOnly`)
	deep := strings.Repeat("directory/", 52)
	fixture.Must(t, os.MkdirAll(deep, 0o700))
	_, err = freshet.Open(t.Context(), deep+"app.db", freshet.Options{})
	fixture.WantMessage(t, err, "full path is longer")
}
