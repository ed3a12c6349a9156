package postgres

import (
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/postgres/types"
)

// primaryWith has a database that is created with some options, and whose sessions speak UTF-8.
func primaryWith(t *testing.T, options string) *primary {
	p := newPrimary(t, "SELECT")
	name := p.name + "_own"
	p.exec("CREATE DATABASE " + name + " TEMPLATE template0 LOCALE 'C' " + options)
	p.exec("ALTER DATABASE " + name + " SET client_encoding = 'UTF8'")
	p.name = name
	return p
}

func TestACharacterThatIsNotInUTF8ConcernsOnlyItsColumn(t *testing.T) {
	for encoding, c := range map[string]struct{ good, bad string }{
		"SQL_ASCII": {"é日", `\351`},
		"WIN1252":   {"é€", `\201`},
		"EUC_JP":    {"日ｶ丂", `\251\241`},
		"EUC_TW":    {"日乂", `\216\247\376\376`},
	} {
		t.Run(encoding, func(t *testing.T) {
			p := primaryWith(t, "ENCODING "+encoding)
			sql := strings.NewReplacer("$good", c.good, "$bad", "E'x"+c.bad+"'").Replace
			p.exec(sql(`CREATE TABLE t (id text PRIMARY KEY, $good text, list text[]); CREATE INDEX ON t (lower($good));
				CREATE TABLE bag (v text); ALTER TABLE bag REPLICA IDENTITY FULL; CREATE TABLE other$good (v text PRIMARY KEY);
				INSERT INTO t VALUES ('copied', $bad), ('$good', '$good'); CREATE PUBLICATION $good FOR ALL TABLES;
				CREATE VIEW good AS SELECT '$good' AS v;
				DO $$ BEGIN EXECUTE format('CREATE TABLE %I (id int PRIMARY KEY); CREATE TABLE odd (%1$I int PRIMARY KEY);
					CREATE TYPE mood AS ENUM (%1$L); CREATE VIEW bad AS SELECT %1$L AS v', $bad); END $$`))
			n := p.follow(Options{Publication: c.good})
			n.lacks("odd", "not valid in UTF-8")
			n.lacks("bad", "not valid in UTF-8")
			n.same("SELECT * FROM good")
			n.refuses("SELECT * FROM t", c.good, leftOut, "not valid in UTF-8")
			n.has("SELECT count(list), count(id) FROM t", "0|2")

			p.exec(sql(`INSERT INTO t VALUES ($bad, '', ARRAY[$bad]); INSERT INTO bag VALUES ($bad), ('$good');
				INSERT INTO odd VALUES (1); INSERT INTO other$good VALUES ('a$good')`))
			n.same(sql("SELECT * FROM other$good"))
			n.stop()
			n.start()
			for _, query := range []string{"SELECT id FROM t", "SELECT list FROM t", "SELECT v FROM bag"} {
				n.refuses(query, leftOut)
			}

			p.exec(sql("UPDATE t SET $good = 'mended' WHERE id = 'copied'; DELETE FROM t WHERE id = $bad; DELETE FROM bag WHERE v = $bad"))
			n.same("SELECT * FROM t ORDER BY id = 'copied'")
			n.same("SELECT * FROM bag")
			n.copied(0)
		})
	}
}

func TestAValueThatDoesNotParseIsUnreadable(t *testing.T) {
	for _, typ := range []*types.Type{types.Of(types.Bytea), types.Of(types.Date), {Kind: types.Enum, Labels: []string{"a"}}} {
		v, readable, err := decoder{encoding: utf8Encoding}.value(t.Context(), typ, `\xz`)
		if readable || err != nil || !value.Identical(v, replica.Unreadable(typ, `\xz`)) {
			t.Errorf("%s: got %v, %v, %v", typ, v, readable, err)
		}
	}
}

func TestKeysThatDifferOnlyInALocaleStayApart(t *testing.T) {
	p := primaryWith(t, "LOCALE_PROVIDER icu ICU_LOCALE 'tr'")
	p.exec("CREATE EXTENSION citext; CREATE TABLE t (id citext PRIMARY KEY, n int); INSERT INTO t VALUES ('I', 1), ('i', 2)")
	n := p.follow(Options{})
	p.exec("UPDATE t SET n = 3 WHERE n = 2")
	n.same("SELECT * FROM t ORDER BY n")
	n.copied(0)
}
