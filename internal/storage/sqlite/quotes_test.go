package sqlite

import (
	"errors"
	"strings"
	"testing"
)

func TestQuotedNames(t *testing.T) {
	const stored = `CREATE TABLE t(a CHECK (a <> "bad"), b); CREATE VIEW v AS SELECT "text" FROM t; CREATE TABLE u(a, b)`
	for sql, culprit := range map[string]string{
		`SELECT "a" FROM t ORDER BY "typo"`:                       "typo",
		`DELETE FROM t WHERE NOT "is ""locked"""`:                 `is "locked"`,
		`UPDATE t SET a = "typo"`:                                 "typo",
		`SELECT * FROM v`:                                         "text",
		`CREATE INDEX i ON t("typo")`:                             "typo",
		`CREATE TABLE w(a CHECK ("typo" > 0))`:                    "typo",
		`ALTER TABLE t ADD shown AS (NOT "typo")`:                 "typo",
		`ALTER TABLE t ADD c CHECK ("c" > "a" + "typo")`:          "typo",
		`VACUUM; ALTER TABLE u RENAME TO w; SELECT "typo" FROM w`: "typo",

		`ALTER TABLE t ADD c DEFAULT "x" CHECK ("c" > "a")`: "",
		`ALTER TABLE u RENAME TO w`:                         "",
		`DROP VIEW v; ALTER TABLE u RENAME a TO c`:          "",
		`DROP VIEW v; ALTER TABLE u DROP b`:                 "",
		`INSERT INTO t VALUES (1, 2); VACUUM`:               "",
	} {
		c, err := Open(":memory:", Config{})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		restore := c.withFlags(quotedStrings, true)
		if err := c.Exec(stored); err != nil {
			t.Fatal(err)
		}
		restore()
		err = c.Exec(sql)
		failure, _ := errors.AsType[*Error](err)
		if culprit == "" && err != nil || culprit != "" && (failure == nil || failure.QuotedName() != culprit) {
			t.Errorf("%s: got %v", sql, err)
		}
	}
}

func TestNoAlterTurnsANameInAViewIntoAString(t *testing.T) {
	const stored = `CREATE TABLE t(id, private, old); CREATE VIEW open AS SELECT id FROM t WHERE NOT "private";`
	for _, lenient := range []bool{false, true} {
		for _, script := range []string{
			`ALTER TABLE t DROP private; ALTER TABLE t DROP old`,
			`DROP TABLE t; CREATE TABLE t(id, old); ALTER TABLE t RENAME old TO new`,
		} {
			c, err := Open(":memory:", Config{})
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			c.AllowDoubleQuotedStrings(lenient)
			if err := c.Exec(stored + script); err == nil || !strings.Contains(err.Error(), "error in view open") {
				t.Errorf("%s: got %v", script, err)
			}
			const trigger = `DROP VIEW open; CREATE TRIGGER no BEFORE DELETE ON t BEGIN SELECT "text"; END; ALTER TABLE t DROP id`
			if err := c.Exec(trigger); (err == nil) != lenient {
				t.Errorf("a trigger gave %v", err)
			}
		}
	}
}
