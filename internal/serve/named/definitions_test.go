package named

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

const (
	mine = "-- define: mine\nSELECT id FROM issue WHERE title = :auth_sub;\n"
	// mineSQL is what {mine} stands for.
	mineSQL = "(SELECT id FROM issue WHERE title = :auth_sub)"
)

func TestAUseStandsForItsDefinition(t *testing.T) {
	load := checker(t)
	const more = `
		-- DEFINE : isAdmin -- by the token
		:auth_role = 'admin' -- and nothing else
		-- define: again
		{MINE}
		-- define: wrapped
		((SELECT 1)) ;;
		-- define: canSee
		{isAdmin} OR id IN {again};`
	for sql, want := range map[string]string{
		"SELECT id FROM issue WHERE id IN {mine}":       "SELECT id FROM issue WHERE id IN @",
		"SELECT id FROM issue WHERE id IN({ Mine })":    "SELECT id FROM issue WHERE id IN@",
		"SELECT 1 WHERE EXISTS ({again})":               "SELECT 1 WHERE EXISTS @",
		"SELECT abs({mine}) AS n":                       "SELECT abs(@) AS n",
		"WITH m AS {mine} SELECT * FROM m":              "WITH m AS @ SELECT * FROM m",
		"SELECT mine.id FROM {mine}":                    `SELECT mine.id FROM @ AS "mine"`,
		"SELECT 1 FROM {mine} m, {again} JOIN issue":    `SELECT 1 FROM @ m, @ AS "again" JOIN issue`,
		"SELECT 1 FROM (issue JOIN {mine} USING (id))":  `SELECT 1 FROM (issue JOIN @ AS "mine" USING (id))`,
		"SELECT 1 WHERE 1 IS DISTINCT FROM {mine}":      "SELECT 1 WHERE 1 IS DISTINCT FROM @",
		"SELECT 1 FROM issue ORDER BY id, {mine}":       "SELECT 1 FROM issue ORDER BY id, @",
		"SELECT DISTINCT {ISADMIN}, {mine} m":           `SELECT DISTINCT (:auth_role = 'admin') AS "isAdmin", @ m`,
		"SELECT '{mine}' AS \"{a}\" /* {b} */, 2 AS n":  "SELECT '{mine}' AS \"{a}\" /* {b} */, 2 AS n",
		"SELECT 1 WHERE 1 IN {wrapped}":                 "SELECT 1 WHERE 1 IN (  SELECT 1  )",
		"DELETE FROM issue WHERE NOT{canSee}":           "DELETE FROM issue WHERE NOT ((:auth_role = 'admin') OR id IN @)",
		"UPDATE issue SET id = {mine} RETURNING {mine}": `UPDATE issue SET id = @ RETURNING @ AS "mine"`,
		"{mine}": mineSQL[1 : len(mineSQL)-1],
	} {
		set, err := load(mine + "-- name: a\n" + sql + ";\n" + more)
		if want = strings.ReplaceAll(want, "@", mineSQL); err != nil {
			t.Errorf("%s gave %v", sql, err)
		} else if len(set.Entries) != 1 || set.Entries[0].SQL != want || set.Find("mine") != nil {
			t.Errorf("%s\n got %swant %s", sql, show(set), want)
		}
	}
	set, err := load(mine + "-- name: mine\nSELECT * FROM issue WHERE {canSee} LIMIT :n;" + more)
	if err != nil || !slices.Equal(set.Find("mine").Params, []string{"auth_role", "auth_sub", "n"}) {
		t.Errorf("a name that is spelt as a definition is gave %v", err)
	}
}

var brokenDefinitions = [][2]string{
	{mine + "-- name: a\nSELECT *\nFROM {mien}", "line 5: in a: {mien} is not defined: did you mean {mine}?"},
	{"-- name: a\nSELECT * FROM {issue}", `line 2: in a: {issue} is not defined: add "-- define: issue"`},
	{"-- name: a\nSELECT 1;\n-- name: b\nSELECT {a}", "line 4: in b: {a} is not defined: a is a name for clients"},
	{"-- name: a\nSELECT {x};\n-- define: x\n1 +\n{y}", "line 5: in {x}, which a uses: {y} is not defined"},
	{mine + "-- name: a\nSELECT {mine", "line 4: in a: braces must enclose"},
	{mine + "-- name: a\nSELECT {{mine}}", "line 4: in a: braces must enclose"},
	{"-- define: x\n{y};\n-- define: y\n1 + {X}", "line 4: in {y}, which {x} uses: a definition cannot use itself: {x} uses {y} uses {x}"},
	{mine + "-- define: MINE\n1", "line 3: the name {MINE} is taken at line 1"},
	{"-- define: x\n-- name: a\nSELECT 1", "line 1: {x} has no SQL"},
	{"-- define: my-rule\n1", `line 1: "-- define:" must be followed by a name`},
	{"-- define: x public\n1", `line 1: a definition takes no options: "public"`},
	{"-- define: x\nSELECT 1;\n\nDELETE FROM issue", "line 4: in {x}: a definition is one SELECT or one expression"},
	{"-- define: x\nDELETE FROM issue", "line 2: in {x}: a definition is one SELECT or one expression"},
	{"-- define: x\n1\n) OR (1", "line 3: in {x}: this ) has no partner"},
	{"-- define: x\n1 AND\n(2 OR (3)", "line 3: in {x}: this ( has no partner"},
	{"-- define: x\nid = ?", "line 2: in {x}: the parameters of a definition need names"},
	{"-- define: x\nid = $1", "line 2: in {x}: the parameters of a definition need names"},
	{mine + "-- name: a\nSELECT * FROM {mine} WHERE id = ?1", "line 4: in a: {mine} has parameters"},
	{"-- name: a\nDELETE FROM issue\n-- define: x\nWHERE id = 1", `line 4: in {x}: near "WHERE": syntax error`},
	{mine + "-- name: a\nDELETE FROM {mine}", "line 4: in a: {mine} cannot be written to"},
	{mine + "-- name: a\nUPDATE {mine} SET id = 1", "line 4: in a: {mine} cannot be written to"},
	{"-- define: x\nissue\n-- name: a\nSELECT * FROM {x}", "line 4: in a: {x} is not a SELECT"},
	{mine + "-- name: a\nSELECT id,\nid IN {mine} FROM issue", "line 5: in a: a result column that is computed from a definition"},

	// The line is the one on which the culprit was written.
	{
		"-- name: a\nSELECT {x};\n-- define: x\n1 +\n{y};\n-- define: y\nSELECT\ntitel FROM issue",
		"line 8: in {y}, which a uses: no such column: titel",
	},
	{"-- define: x\nSELECT 1\nFROM isue;\n-- name: a\nSELECT * FROM {x}", "line 3: in {x}, which a uses: no such table: isue"},
	{"-- define: x\n1\n+\n2;\n-- name: a\nSELECT {x} AS a, {x} AS b,\ntitel FROM issue", "line 7: in a: no such column: titel"},
	{"-- define: x\nSELECT 1,\ntitel FROM issue", "line 3: in {x}: no such column: titel"},

	// Each of these compiles once it is written out, and then means something else.
	{
		"-- define: x\nSELECT\ntitle FROM (SELECT 1);\n-- name: a\nDELETE FROM issue WHERE title IN {x}",
		"line 3: in {x}, which a uses: no such column: title (a SELECT that is a definition cannot read the query around it)",
	},
	{
		"-- define: x\nEXISTS (SELECT 1 FROM (SELECT 1) WHERE i.x + i.x + i.x AND\ntitle);\n" +
			"-- name: a\nSELECT 1 FROM issue, (SELECT 1 x) i WHERE {x}",
		"line 3: in {x}, which a uses: no such column: title (to read the row where it is used",
	},
	{
		"-- define: x\nEXISTS (SELECT 1 FROM (SELECT 1) i WHERE i.title);\n-- name: a\nSELECT 1 FROM issue i WHERE {x}",
		"line 2: in {x}, which a uses: no such column: i.title",
	},
	{
		"-- define: x\nSELECT * FROM issue WHERE title IN (SELECT\ntitle FROM (SELECT 1) WHERE issue.id);",
		"line 3: in {x}: no such column: title (to read the query around it, a subquery in a definition must name the table",
	},
	{
		"-- define: x\nEXISTS (SELECT 1 FROM issue i WHERE i.id = issue.id AND id IN (SELECT\nid FROM (SELECT 1) WHERE i.id = issue.id));",
		"line 3: in {x}: no such column: id (to read the query around it",
	},
	{
		mine + "-- name: a\nWITH b AS (SELECT * FROM {mine}),\n\"Issue\" (id, title) AS (SELECT 1, :auth_sub) SELECT * FROM b",
		`line 5: in a: WITH "Issue" would take the place of the "Issue" that {mine} reads`,
	},
	{
		mine + "-- define: x\n1 IN {mine};\n-- define: y\nWITH issue AS (SELECT 1 id, 2 title) SELECT 1 WHERE {x}",
		"line 6: in {y}: WITH issue would take the place of the issue that {x} reads",
	},
	{
		"-- define: x\nissue.title = :auth_sub;\n-- name: a\nSELECT 1 FROM (SELECT :title AS title) issue WHERE {x}",
		"line 4: in a: {x} reads issue.title, and here issue is not that table",
	},
	{
		"-- define: x\nissue.title = :auth_sub;\n-- name: a\nWITH issue AS (SELECT :title AS title) SELECT 1 FROM issue WHERE {x}",
		"line 4: in a: {x} reads issue.title, and here issue is not that table",
	},
}

func TestABrokenDefinitionGivesItsLine(t *testing.T) {
	load := checker(t)
	for _, c := range brokenDefinitions {
		if _, err := load(c[0]); err == nil || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%q\n got %v\nwant %s", c[0], err, c[1])
		}
	}
}

func TestWhatCannotCaptureADefinitionIsAllowed(t *testing.T) {
	load := checker(t)
	const rules = mine + `
		-- define: hasNext
		EXISTS (SELECT 1 FROM issue next WHERE next.id = issue.id + 1);
		-- define: isOld
		i.id < (SELECT max(issue.id) FROM issue WHERE title = i.title);
		-- define: all
		SELECT * FROM issue;
		-- define: correlated
		SELECT (SELECT max(i.id) FROM issue WHERE id IN (SELECT value FROM json_each(i.title) WHERE key = issue.id)) AS n
		FROM {all} i JOIN {mine} USING (id) WHERE EXISTS (SELECT 1 FROM issue WHERE id = mine.id AND {hasNext});
		-- define: withItsOwn
		WITH RECURSIVE issue (n) AS (SELECT 1 UNION SELECT n FROM issue) SELECT * FROM issue WHERE n IN (SELECT n FROM issue);
		-- name: a
	`
	for _, sql := range []string{
		"WITH title AS (SELECT 1) SELECT * FROM {mine}, title",
		"SELECT * FROM {mine}, (WITH issue AS (SELECT 1) SELECT * FROM issue)",
		"WITH issue AS (SELECT 1) INSERT INTO issue (title) SELECT * FROM issue; DELETE FROM issue WHERE id IN {mine}",
		"SELECT * FROM {mine} issue",
		"SELECT id FROM issue WHERE {hasNext}",
		"SELECT id FROM main.issue AS issue WHERE {hasNext}",
		"SELECT id FROM {all} issue WHERE {hasNext}",
		"UPDATE issue SET title = '' WHERE {hasNext}",
		"DELETE FROM issue AS i WHERE {isOld}",
	} {
		if _, err := load(rules + sql); err != nil {
			t.Errorf("%s gave %v", sql, err)
		}
	}
}

func TestDefinitionsCannotGrowWithoutBound(t *testing.T) {
	doubling := func(levels int) (text string) {
		for i := range levels {
			text += fmt.Sprintf("-- define: d%d\n{d%d} + {d%[2]d}\n", i, i+1)
		}
		return text + fmt.Sprintf("-- define: d%d\n1\n", levels)
	}
	manyNames := doubling(14)
	for i := range 200 {
		manyNames += fmt.Sprintf("-- name: n%d\nSELECT {d0}\n", i)
	}
	for _, text := range []string{doubling(200), manyNames} {
		if _, err := Parse(nil, text); err == nil || !strings.Contains(err.Error(), "may add 256 KiB to a name and 16 MiB to the file") {
			t.Errorf("got %v", err)
		}
	}
	if _, err := Parse(nil, doubling(14)); err != nil {
		t.Error(err)
	}
}

func TestAMisspeltDefineIsAnError(t *testing.T) {
	between := func(comment string) error {
		_, err := Parse(nil, "-- name: visit public\nINSERT INTO visit VALUES (1);\n"+comment+"\nSELECT 1;")
		return err
	}
	for _, comment := range []string{
		"-- defien: x", "-- Defin: x", "-- DEFINES: x for all", "-- define x", "-- define = x", "-- Def: x", "-- Definition: x",
		"/* define: x */", "-- #define x", "-- define {x}", "-- Fragment: x", "-- define：x",
	} {
		if fault, ok := errors.AsType[*Error](between(comment)); !ok || fault.Line != 3 || !strings.Contains(fault.Message, "-- define:") {
			t.Errorf("%q gave %v", comment, fault)
		}
	}
	for _, comment := range []string{"-- Define who may see it.", "-- Refine: the rest", "-- Definition: open means not closed"} {
		if err := between(comment); err != nil {
			t.Errorf("%q gave %v", comment, err)
		}
	}
	if _, err := Parse(nil, "-- name: visit public\n-- SELECT 1;\n-- defien: all\nSELECT * FROM issue"); err == nil {
		t.Error("a name whose SQL is commented out was given a definition's")
	}
}

func TestNoStartOfAFileLoosensADefinition(t *testing.T) {
	const file = "-- name: a\nSELECT * FROM {mine};\n-- define: mine\nSELECT id FROM issue\nWHERE {isMine} AND id > 10;\n" +
		"-- define: isMine\ntitle = :auth_sub AND id < 100;\n"
	load := checker(t)
	for _, whole := range []string{file, strings.TrimSuffix(file, ";\n")} {
		old, _ := load(whole)
		for n := range len(whole) + 1 {
			for _, settled := range []bool{false, true} {
				set, err := load(whole[:n])
				if err == nil {
					err = set.CheckWhole(old, settled)
				}
				if err == nil && len(set.Entries) > 0 && strings.Contains(set.Entries[0].SQL, "(") && show(set) != show(old) ||
					err != nil && n == len(whole) {
					t.Errorf("%q gave %v", whole[:n], err)
				}
			}
		}
		edited, _ := load(strings.Replace(file, " AND id < 100", "", 1))
		if err := edited.CheckWhole(old, true); err != nil {
			t.Errorf("an edit gave %v", err)
		}
	}
}
