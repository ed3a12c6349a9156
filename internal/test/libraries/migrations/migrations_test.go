// Package migrations runs goose and golang-migrate through Freshet.
package migrations

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database/sqlite"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/pressly/goose/v3"

	"github.com/freshet/freshet"
)

const (
	tables = `CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE posts (id INTEGER PRIMARY KEY, user_id INTEGER REFERENCES users ON DELETE CASCADE);
CREATE TABLE notes (id INTEGER PRIMARY KEY, user_id INTEGER REFERENCES users ON DELETE SET NULL);`

	rows = `INSERT INTO users (id, name) VALUES (1, 'otter'), (2, 'heron');
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) INSERT INTO posts (id, user_id) SELECT i, i % 2 + 1 FROM n;
INSERT INTO notes (id, user_id) SELECT id, user_id FROM posts;`

	rebuild = `CREATE TABLE new_users (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
INSERT INTO new_users SELECT * FROM users;
DROP TABLE users;
ALTER TABLE new_users RENAME TO users;
`
	careful     = "PRAGMA foreign_keys=OFF;\n" + rebuild + "PRAGMA foreign_key_check;\nPRAGMA foreign_keys=ON;\n"
	leftOff     = "PRAGMA foreign_keys=OFF;\n" + rebuild
	transaction = "PRAGMA foreign_keys=OFF;\nBEGIN;\n" + rebuild + "COMMIT;\nPRAGMA foreign_keys=ON;\n"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// keepsRows fills the tables and migrates them under a subscription. Foreign keys must be at work afterwards.
func keepsRows(t *testing.T, migrate func(*sql.DB)) {
	t.Helper()
	db := must(freshet.Open(t.Context(), filepath.Join(t.TempDir(), "app.db"), freshet.Options{Synchronous: freshet.SyncOff}))
	defer db.Close()
	must(db.SQL().Exec(tables + rows))
	sub := must(db.Subscribe(t.Context(), `SELECT (SELECT count(*) FROM posts) || ' ' || (SELECT count(user_id) FROM notes)`))
	defer sub.Close()
	want := func(counts string) {
		t.Helper()
		got := must(freshet.Decode[string](must(sub.Latest(t.Context()))))
		if fmt.Sprint(got) != "["+counts+"]" {
			t.Errorf("the posts and the notes with a user are %v, want %s", got, counts)
		}
	}

	migrate(db.SQL())
	var definition string
	must(0, db.SQL().QueryRow(`SELECT sql FROM sqlite_schema WHERE name = 'users'`).Scan(&definition))
	if !strings.Contains(definition, "NOT NULL") {
		t.Errorf("the table was not rebuilt: %s", definition)
	}
	want("1000 1000")
	must(db.SQL().Exec(`DELETE FROM users WHERE id = 1`))
	want("500 500")
}

func TestGoose(t *testing.T) {
	const up, bare = "-- +goose Up\n", "-- +goose NO TRANSACTION\n-- +goose Up\n"
	for name, script := range map[string]string{
		"plain":               up + rebuild,
		"careful":             up + careful,
		"left off":            up + leftOff,
		"no transaction":      bare + careful,
		"its own transaction": bare + transaction,
		"one statement":       bare + "-- +goose StatementBegin\n" + transaction + "-- +goose StatementEnd\n",
	} {
		files := fstest.MapFS{"1_rebuild.sql": {Data: []byte(script)}}
		for way, migrate := range map[string]func(*sql.DB){
			"provider": func(db *sql.DB) { must(must(goose.NewProvider(goose.DialectSQLite3, db, files)).Up(t.Context())) },
			"functions": func(db *sql.DB) {
				goose.SetBaseFS(files)
				goose.SetLogger(goose.NopLogger())
				must(0, goose.SetDialect("sqlite3"))
				must(0, goose.Up(db, "."))
			},
		} {
			t.Run(name+"/"+way, func(t *testing.T) { keepsRows(t, migrate) })
		}
	}
}

func TestGolangMigrate(t *testing.T) {
	for name, script := range map[string]string{
		"plain": rebuild, "careful": careful, "left off": leftOff, "its own transaction": transaction,
	} {
		t.Run(name, func(t *testing.T) {
			keepsRows(t, func(db *sql.DB) {
				source := must(iofs.New(fstest.MapFS{"1_rebuild.up.sql": {Data: []byte(script)}}, "."))
				target := must(sqlite.WithInstance(db, &sqlite.Config{NoTxWrap: script == transaction}))
				m := must(migrate.NewWithInstance("iofs", source, "sqlite", target))
				must(0, m.Up())
				if version, dirty, err := m.Version(); version != 1 || dirty || err != nil {
					t.Errorf("at version %d, dirty: %v, %v", version, dirty, err)
				}
			})
		})
	}
}
