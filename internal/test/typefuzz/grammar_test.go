package typefuzz

import (
	"regexp"
	"slices"
	"strings"
)

// rules is a grammar. In a choice, <rule> stands for one of that rule's, and a choice that is listed twice comes twice as often.
var rules = map[string][]string{
	"statement": {
		"SELECT <e> AS c1, <e> AS c2 FROM <from> <where>", "SELECT <e> AS c1, <json> AS c2 FROM <from> <where> ORDER BY <column>",
		"SELECT <call> AS c1 FROM a x, a y WHERE x.id = y.id", "SELECT <call> AS c1 FROM a x, a y WHERE x.id = <small> AND y.id = <small>",
		"SELECT <column> <operator> <leaf> AS c1 FROM a x, a y",
		"SELECT <summary> AS c1, <e> AS c2 FROM <from> <where> <group>", "SELECT <summary> AS c1 FROM <from> <where> <group>",
		"SELECT <windowed> AS c1, json_array(<windowed>) AS c2 FROM <from> <where>",
		"SELECT json_array(<aggregate>, <windowed>) AS c1 FROM <from> GROUP BY <column>",
		"SELECT <e> AS c1 FROM <from> <compound> SELECT <e> FROM <from> <where>",
		"SELECT <json> AS c1 FROM <from> <compound> SELECT <json> FROM <from> <where>",
		"SELECT * FROM <table> x <join> <table> y USING (<name>) <where>", "SELECT x.*, y.* FROM <table> x NATURAL <join> (<rows>) y",
		"SELECT *, x.* FROM <table> x <join> <table> y USING (k) <join> <table> z USING (k)",
		"SELECT <column> AS i, <e> AS w FROM <from> WHERE w <comparison> <leaf>",
		"SELECT <each>, json_array(<each>) AS c2 FROM <from>, json_<walk>(<document>) z <where> <group>",
		"SELECT <each>, json_array(<each>) AS c2 FROM json_each(:list) z, <from> WHERE <each> = <column>",
		"WITH RECURSIVE y AS (SELECT 0 AS z, * FROM <table> UNION ALL " +
			"SELECT z + 1, <step> FROM y, a x WHERE z < 4 AND x.id = z) SELECT * FROM y",
		"WITH y AS <materialized> (<rows>) SELECT <e> AS c1, <json> AS c2 FROM <table> x <join> y ON <condition>",
		"SELECT rank, bm25(search), highlight(search, <small>, '<', <leaf>), snippet(search, -1, '', '', '', 3), search.t " +
			"FROM a x <join> search ON x.id = search.rowid <match>, a y",
		"UPDATE a SET <name> = y.<name> FROM b y WHERE 0; DELETE FROM b RETURNING *, <returned>",
		"INSERT INTO b (i, f, e) VALUES (NULL, :f, :e) ON CONFLICT DO NOTHING RETURNING *, json_array(f), :f, :e",
		"UPDATE a SET f = NOT f RETURNING *, <returned>",
	},
	"returned": {"(SELECT <e> FROM <from>)", "json_object('a', f)", "<name> <operator> <name>", "coalesce(<name>, <literal>)"},
	"match":    {"", "AND search MATCH 'a OR true'", "AND search.e MATCH 'a'"},
	"step": {
		"y.id + 1, y.i * 2, <e>, y.t || 'a', y.b, y.n, <e>, y.s * 30000, y.f, y.d, <e>, y.k - 1, y.p, json_array(json(y.j)), y.g, y.h",
		"y.k, y.r, y.t, y.b, y.n, y.u, y.s, y.f, y.d, y.e, y.k, y.p, y.j, y.g, y.h, y.id + 4000000000000000",
	},
	"from": {
		"<table> x, <table> y", "<table> x <join> <table> y ON <condition>", "<table> x <join> <table> y ON x.id = y.k",
		"<table> x <join> <table> y ON x.s = y.k <join> <table> w ON w.id = <column>",
		"<table> w <join> (<table> x <join> <table> y ON <condition>) ON w.k = <column>",
	},
	"table": {"a", "a", "a", "b", "b", "v", "(<rows>)"},
	"rows": {
		"SELECT * FROM a <compound> SELECT * FROM b", "SELECT * FROM b WHERE <name> IS NOT NULL LIMIT 3",
		"SELECT * FROM a UNION ALL SELECT id, r, i, e, b, u, n, r, k, t, j, f, i, t, h, g FROM a",
		"SELECT x.id, <e> i, x.r, <e> t, x.b, x.n, x.u, x.s, <condition> f, x.d, x.e, x.k, x.p, <json> j, x.g, x.h " +
			"FROM a x, b y WHERE y.id = 1",
	},
	"join":         {"JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"},
	"where":        {"", "WHERE <condition>"},
	"group":        {"", "GROUP BY <column>", "GROUP BY <column> HAVING <condition>"},
	"compound":     {"UNION ALL", "UNION", "INTERSECT", "EXCEPT"},
	"materialized": {"MATERIALIZED", "NOT MATERIALIZED"},
	"name":         strings.Fields("id i r t b n u s f f d e k p j g h"),
	"column":       {"x.<name>", "y.<name>"},
	"small":        strings.Fields("0 1 2 -1"),
	"literal": strings.Fields(`NULL TRUE FALSE 0 1 2 -1 100 0.5 1e308
		9007199254740991 9223372036854775807 '' 'a' '%s' '%d' '1' '[]' '{}' 'null' '$' '$.a' '$[0]'
		'now' 'subsec' 'unixepoch' x'' x'01' CURRENT_DATE`),
	"leaf": {"<column>", "<column>", "<column>", "<column>", "<column>", "<literal>", "<literal>", ":<name>"},
	"e": {
		"<leaf>", "<leaf>", "<leaf>", "<leaf>", "<call>", "<call>", "(<condition>)", "<json>",
		"(<e> <operator> <e>)", "(<e> <operator> <leaf>)",
		"(- <e>)", "(+ <e>)", "(~ <e>)", "(<e> COLLATE NOCASE)", "CAST(<e> AS <type>)", "coalesce(<e>, <e>)", "nullif(<e>, <leaf>)",
		"min(<e>, <leaf>)", "max(<e>, <leaf>)", "iif(<condition>, <e>, <e>)", "CASE <e> WHEN <leaf> THEN <e> END",
		"CASE WHEN <condition> THEN <leaf> WHEN <condition> THEN <leaf> ELSE <leaf> END",
		"(SELECT <e> FROM <table> y <where> <limit>)", "(SELECT <summary> FROM <table> y <where> <group> <limit>)", "(SELECT <e>)",
		"(<document> ->> <path>)", "(<document> -> <path>)", "json_extract(<document>, <path>)",
	},
	"limit":      {"", "", "LIMIT <small>", "LIMIT 1 OFFSET 1"},
	"operator":   strings.Fields("+ - * / % & | << >> ||"),
	"comparison": {"=", "<>", "<", ">=", "IS", "IS NOT", "IS DISTINCT FROM", "IS NOT DISTINCT FROM", "LIKE", "NOT LIKE", "GLOB"},
	"type":       strings.Fields("INTEGER REAL TEXT BLOB NUMERIC BOOLEAN SMALLINT"),
	"condition": {
		"<column> <comparison> <leaf>", "<column> <comparison> <leaf>", "<e> <comparison> <e>",
		"<column> IS NULL", "<column> IS NOT NULL",
		"<column> NOT NULL", "<column> ISNULL", "<leaf>", "NOT <condition>",
		"(<condition> AND <condition>)", "(<condition> OR <condition>)",
		"<leaf> <not> BETWEEN <leaf> AND <leaf>", "<leaf> <not> IN ()", "<leaf> <not> IN (<leaf>, <leaf>)",
		"<leaf> <not> IN (SELECT <leaf> FROM <table> y <where>)", "<not> EXISTS (SELECT 1 FROM <table> y <where>)",
		"(<column>, <column>) <order> (<leaf>, <leaf>)", "<column> IN (SELECT value FROM json_each(:list))",
	},
	"order": {"=", "<>", "<"},
	"not":   {"", "NOT"},
	"json": {
		"json_object('a', <e>, 'b', <e>)", "json_object('a', <leaf>)", "json_object('a', <leaf>, 'a', <leaf>)", "json_object(<leaf>, <e>)",
		"json_array(<e>, <leaf>)", "json_array(<json>)", "json_array()", "json(<document>)", "coalesce(<json>, <leaf>)",
		"json(iif(<condition>, <json>, <json>))", "json((SELECT json_group_array(<e>) FROM <table> y <where>))",
		"(SELECT <json> FROM <table> y <where>)",
	},
	"document": {"<json>", "<json>", "x.j", "y.j", "x.g", "y.h", "<leaf>", ":list"},
	"path":     {"'$'", "'$.a'", "'$.a'", "'$.b'", "'$.a.b'", "'$[0]'", "'$[1]'", "'$[#-1]'", "'a'", "0", "-1", "<leaf>"},
	"walk":     {"each", "each", "tree"},
	"each":     {"z.key", "z.value", "z.value", "z.value ->> 'a'", "z.type", "z.atom", "z.id", "z.parent", "z.fullkey", "z.path"},
	"summary": {
		"<aggregate>", "<aggregate>", "json_array(<aggregate>, <leaf>)", "coalesce(<aggregate>, <leaf>)",
		"(<aggregate> <operator> <aggregate>)",
		"CASE WHEN <condition> THEN <aggregate> END",
	},
	"aggregate": {
		"<fold>", "<fold>", "<fold> FILTER (WHERE <condition>)",
		"json_group_array(<e> ORDER BY <column>)", "json_group_array(DISTINCT <e>)",
	},
	"fold": {
		"count(*)", "count(<e>)", "sum(<e>)", "avg(<e>)", "total(<e>)", "min(<e>)", "max(<e>)", "group_concat(<e>)",
		"string_agg(<e>, <leaf>)",
		"json_group_array(<e>)", "json_group_array(<json>)", "json_group_object(<leaf>, <e>)",
	},
	"windowed": {"<fold> OVER <window>", "<fold> FILTER (WHERE <condition>) OVER <window>", "<ranking> OVER <window>"},
	"ranking": {
		"row_number()", "rank()", "dense_rank()", "percent_rank()", "cume_dist()", "ntile(2)", "lag(<e>)", "lead(<e>, 1, <e>)",
		"first_value(<e>)", "last_value(<e>)", "nth_value(<e>, 2)",
	},
	"window":  {"()", "(PARTITION BY <column> ORDER BY <column>)", "(ORDER BY <column> <unit> BETWEEN <start> AND <end> <exclude>)"},
	"unit":    {"ROWS", "GROUPS", "RANGE"},
	"start":   {"UNBOUNDED PRECEDING", "2 PRECEDING", "CURRENT ROW", "1 FOLLOWING"},
	"end":     {"UNBOUNDED FOLLOWING", "1 PRECEDING", "CURRENT ROW", "2 FOLLOWING"},
	"exclude": {"", "", "EXCLUDE CURRENT ROW", "EXCLUDE GROUP", "EXCLUDE TIES"},
}

// shallow has the rule that takes the place of another deep in a statement.
var shallow = map[string]string{"e": "<leaf>", "json": "json_array(<leaf>)", "condition": "<leaf>", "table": "b", "where": ""}

var reference = regexp.MustCompile(`<[a-z]+>`)

type grammar struct {
	*database
	// calls has a choice for each of SQLite's scalar functions and each number of arguments.
	calls []string
}

func newGrammar(db *database) grammar {
	g := grammar{database: db}
	// The two that are left out take all the memory that they are asked for.
	for _, row := range db.rows(`SELECT DISTINCT name, narg FROM pragma_function_list WHERE type = 's' AND builtin AND name GLOB '[a-z]*'
		AND name NOT IN ('zeroblob', 'randomblob') ORDER BY 1, 2`) {
		counts := []int{int(row[1].Int())}
		if counts[0] < 0 {
			counts = []int{0, 1, 2, 3}
		}
		for _, count := range counts {
			arguments := strings.Join(slices.Repeat([]string{"<argument>"}, count), ", ")
			g.calls = append(g.calls, row[0].AsText()+"("+arguments+")")
		}
	}
	return g
}

func (g grammar) statement() string { return g.expand("<statement>", 0) }

func (g grammar) expand(text string, depth int) string {
	return reference.ReplaceAllStringFunc(text, func(mark string) string {
		rule := mark[1 : len(mark)-1]
		switch simple, ok := shallow[rule]; {
		case ok && depth > 2+g.IntN(4):
			return g.expand(simple, depth+1)
		case rule == "call":
			return g.expand(pick(g.database, g.calls...), depth+1)
		case rule == "argument":
			return g.expand(pick(g.database, "<leaf>", "<leaf>", "<e>"), depth+1)
		}
		return g.expand(pick(g.database, rules[rule]...), depth+1)
	})
}
