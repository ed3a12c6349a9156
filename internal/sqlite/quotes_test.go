package sqlite

import (
	"errors"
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
		`ALTER TABLE u RENAME a TO c`:                       "",
		`ALTER TABLE u DROP b`:                              "",
		`INSERT INTO t VALUES (1, 2); VACUUM`:               "",
	} {
		c, err := Open(":memory:", Config{})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		restore := c.withDoubleQuotedStrings()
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
