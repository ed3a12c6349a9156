package queries_test

import (
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

func withLists(t *testing.T) *fixture.Fixture {
	f := fixture.Empty(t)
	f.Exec(`CREATE TABLE list (id INTEGER PRIMARY KEY, items TEXT); CREATE TABLE song (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, x);
		INSERT INTO list VALUES (1, '[1, 2]'), (2, '[]'), (3, NULL); INSERT INTO song VALUES (1, 'a', 1), (2, 'B', '2'), (3, '3', NULL)`)
	return f
}

var listWrites = []string{
	`UPDATE list SET items = '[2, "2", 2.0, null, "A", "a", "b", 3, "3"]' WHERE id = 1`,
	`UPDATE list SET items = '[{"id": 2}, "x", {"id": "a", "more": [1, "b"]}, [2]]' WHERE id = 2`,
	`INSERT INTO song VALUES (4, 'A', 2.0); UPDATE list SET items = '[4, 4, 1]' WHERE id = 3`,
	`UPDATE list SET items = '{id: 2, /* JSON5 */ other: "a"}' WHERE id = 1`,
	`DELETE FROM song WHERE id = 2; UPDATE list SET items = '2' WHERE id = 2`,
}

func TestAStoredListMatchesARowOnceHoweverOftenItNamesIt(t *testing.T) {
	for _, column := range []string{"s.id", "s.name", "s.x"} {
		listed := column + " IN (SELECT value FROM json_each(l.items))"
		for _, query := range []string{
			"SELECT l.id, s.id FROM list l JOIN song s ON " + listed + " ORDER BY 1, 2",
			"SELECT l.id, s.id FROM list l LEFT JOIN song s ON " + listed + " ORDER BY 1, 2",
			"SELECT l.id, s.id FROM song s LEFT JOIN list l ON " + listed + " ORDER BY 2, 1 LIMIT 4",
			"SELECT (SELECT count(*) FROM song s WHERE " + listed + ") FROM list l ORDER BY id",
			"SELECT id FROM list l WHERE EXISTS (SELECT 1 FROM song s WHERE " + listed + ") ORDER BY id",
			"SELECT id FROM song s WHERE NOT EXISTS (SELECT 1 FROM list l WHERE l.id < 3 AND " + listed + ") ORDER BY id",
			"SELECT id, " + column + " NOT IN (SELECT value FROM json_each((SELECT items FROM list WHERE id = 1))) FROM song s ORDER BY id",
		} {
			withLists(t).WantMaintained(freshet.Incremental, query, listWrites...)
		}
	}
}

func TestAnyTestOfAnElementIsExact(t *testing.T) {
	for _, rows := range []string{
		"json_tree(items) WHERE key = 'id' AND value = 2",
		"json_each(items) WHERE type = 'object' AND value ->> 'id' IN (2, 'a')",
		"json_each(items) WHERE CAST(atom AS TEXT) = 2",
		"json_each(items) WHERE upper(value) = 'b' COLLATE NOCASE AND key > list.id",
		`json_each(items) a JOIN json_each('[{"k": 4}, {"k": "a"}]') b ON a.value = b.value ->> 'k'`,
		"json_each(items) a, json_tree(iif(a.type = 'object', a.value, NULL)) b WHERE b.atom = 'b'",
	} {
		for _, test := range []string{
			"EXISTS (SELECT 1 FROM " + rows + ")",
			"id = 3 OR (SELECT 1 FROM " + rows + ")",
			"(SELECT 1 FROM " + rows + ") IS NULL",
			"(SELECT count(*) FROM " + rows + ") = id - 1",
			"(SELECT count(*) FROM " + rows + ") < 2",
			"EXISTS (SELECT count(*) FROM " + rows + ")",
		} {
			withLists(t).WantMaintained(freshet.Incremental, "SELECT id FROM list WHERE "+test+" ORDER BY id", listWrites...)
		}
	}
}
