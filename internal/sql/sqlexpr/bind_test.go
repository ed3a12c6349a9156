package sqlexpr

import (
	"errors"
	"strings"
	"testing"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

func parse(t *testing.T, text string) ast.Expr {
	t.Helper()
	tree, err := parser.ParseExpr(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return tree
}

// TestQuirks checks, on every row, the rules that random expressions seldom reach.
func TestQuirks(t *testing.T) {
	const fails = "abs(-9223372036854775808)"
	o := newOracle(t)
	for _, text := range []string{
		// Literals.
		"-9223372036854775808", "-(9223372036854775808)", "- + 9223372036854775808", "- -9223372036854775808",
		"-9223372036854775808 COLLATE binary", "-0.0", "-(+0.0)", "-(0.0 + 0)", "-0xFFFFFFFFFFFFFFFF", "1_000.5e0_1",
		`CAST('1.0' AS "x" int)`, "CAST('1.0' AS)", "CAST(1 AS a /* text */ b)",

		// Affinities and collations.
		"+s = 1", "+sn = 'A'", "CAST(sn AS TEXT) = 'A'", "likely(s) = 1", "likely(sn) = 'A'", "s = sn", "sn = s", "s = b",
		"'A' IN (sn)", "sn IN ('A', 1)", "1 IN (s, sn)", "'a' IN ('A' COLLATE NOCASE)", "'a' IN ('A' COLLATE NOCASE || '')",
		"'a' IN (iif(i, 'A', 'A' COLLATE NOCASE))", "r IN (9007199254740993, 1, 2)", "(r, 1) IN ((9007199254740993, 1), (0, 0))",
		"(1, 2) IN ((1.0, 2), (s, 3))", "('a', 1) IN (('A', 1), (sn, 2))", "('a', 1) IN ((sn, 2), ('A', 1))",
		"max('a', s, sn)", "min(sn, 'a', 'A')", "nullif('A', sn)", "min(1, 1.0)", "max(1, 1.0)",
		"'a' = iif(1, 'A', s COLLATE RTRIM LIKE s COLLATE NOCASE)", "'a' = iif(1, 'A', (1, s COLLATE NOCASE) = (1, 2))",
		"'a' = iif(1, 'A', (sn, s COLLATE RTRIM) = (1, 2))", "iif(1, 'A', (1, 2) = (1, s COLLATE RTRIM)) = sn",
		"max(iif(1, 'A', (1, s COLLATE RTRIM) = (1, 2)), 'a' COLLATE NOCASE)",
		"'a' = iif(1, 'A', (sn COLLATE NOCASE, abs(1)) = (1, 2) AND 0)",

		// What the parser folds loses its collation.
		"'a' = iif(1, 'A', s COLLATE NOCASE AND 0)", "'a' = iif(1, 'A', lower(s) COLLATE NOCASE AND 0)",
		"'a' = iif(1, 'A', lower(s COLLATE NOCASE) AND 0)", "'a' = iif(1, 'A', s COLLATE NOCASE IN ())",
		"'a' = iif(1, 'A', s COLLATE NOCASE AND 0_0)", "'a' = iif(1, 'A', s COLLATE NOCASE AND FALSE)",
		"nowhere AND 0", "i IS (i NOT IN ())", "i IS TRUE COLLATE NOCASE", "i IS +TRUE", "i IS likely(TRUE)",

		// Which operands are evaluated.
		fails + " AND 0", fails + " AND 0.0", fails + " AND +0", fails + " OR TRUE", fails + " IN ()", fails + " AND (1 IS NULL)",
		"1 = 2 AND " + fails, "iif(1 = 2 AND " + fails + ", 1)", "iif(NOT (NULL AND " + fails + "), 1)", "coalesce(1, " + fails + ")",
		"1 IN (1, " + fails + ")", "1 IN (1, 2, " + fails + ")", "1 IN (1, i, " + fails + ")", "NULL + " + fails,

		// Text.
		"x'61' LIKE NULL", "'a' LIKE 'a' ESCAPE ''", "'%' LIKE '%%' ESCAPE '%'", "'_' LIKE '__' ESCAPE '_'", "'a' LIKE 'a!' ESCAPE '!'",
		"'@' LIKE '`'", "'-' GLOB '[a-]'", "']' GLOB '[]-a]'", "'a' LIKE printf('%.50001c', '%')", "substr(x'', 1)", "replace(1, '', NULL)",

		// The JSON subtype.
		"json_array(CAST(json_array(1) AS TEXT), json_array(1) || '', max(json('{}'), 1), trim(json('[]')))",
		"json_set('{}', '$.a', json_array(r), '$.b', '[1]')", "json_object('a')", "json_object(1, 2)", "json_array(jsonb('{a:1}'))",
		"json(json_array(x'256225'))", "json_quote(json_quote(x'256225'))", `json(json_array(json_set('{}', '$."\q"', 1)))`,
	} {
		if err := o.check(trial{text: text, end: len(o.rows)}); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestParametersAreNumberedAsInSQLite(t *testing.T) {
	op, err := Bind(parse(t, "json_array(:a, ?, @a, :a, ?7, $a, ?, :A, ?2, @a)"), tableScope{})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := expr.Format(op.Expr, nil), "json_array(?1, ?2, ?3, ?1, ?7, ?8, ?9, ?10, ?2, ?3)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLowering(t *testing.T) {
	for text, want := range map[string]string{
		"i NOT BETWEEN 1 AND 2":              "NOT (i >= 1 AND i <= 2)",
		"i AND (r AND s) OR b IS NOT NULL":   "i AND r AND s OR b IS NOT NULL",
		"(i, r) >= (1, ?)":                   "i > 1 OR i = 1 AND r >= ?1",
		"(i, s) IN ((1, 'a'), (2, 'b'))":     "i = 1 AND s = 'a' OR i = 2 AND s = 'b'",
		"sn IN ('a')":                        "sn COLLATE NOCASE = 'a'",
		"s NOT LIKE 'a%' ESCAPE '!'":         "NOT (s LIKE 'a%' ESCAPE '!')",
		"i - (r - 1) * -i":                   "i - (r - 1) * (0 - i)",
		"iif(i IN (1, 2), ~i, s ->> 'a')":    "CASE WHEN i IN (1, 2) THEN ~i ELSE s ->> 'a' END",
		"CAST(likely(i OR r) AS varchar(3))": "CAST(i OR r AS TEXT)",
	} {
		op, err := Bind(parse(t, text), tableScope{})
		if err != nil {
			t.Fatal(err)
		}
		if got := expr.Format(op.Expr, func(id expr.ColumnID) string { return columns[id].name }); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestUnsupported(t *testing.T) {
	nested := strings.Repeat("(", 40) + "i" + strings.Repeat(" BETWEEN 1 AND 2)", 40)
	for text, want := range map[string]string{
		"NOT i NOT NULL":                        "NOT before a NOT NULL test without parentheses",
		"s MATCH 'a'":                           "the MATCH operator",
		"s regexp 'a'":                          "the REGEXP operator",
		"s COLLATE foo":                         "the collation foo",
		"bm25(s)":                               "the function bm25()",
		"subtype(s)":                            "the function subtype()",
		"1 + RANDOM()":                          "the function random()",
		"CAST(jsonb_array(1) AS TEXT)":          "a CAST of JSONB to TEXT",
		"(i, r) = (SELECT * FROM u)":            rowSubquery,
		"(SELECT * FROM u) < (i, r)":            rowSubquery,
		"(SELECT 1, 2) IS (SELECT 1, 2)":        rowSubquery,
		"(SELECT * FROM u) = (SELECT * FROM u)": rowSubquery,
		nested:                                  "an expression of this size",
	} {
		var got Unsupported
		if _, err := Bind(parse(t, text), tableScope{}); !errors.As(err, &got) || got.What != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestScopeBindsSubqueriesAndAggregates(t *testing.T) {
	for text, want := range map[string]string{
		"1 + (SELECT * FROM u) = 2": "subquery (SELECT * FROM u)",
		"i NOT IN ((SELECT 1))":     "subquery i NOT IN (SELECT 1)",
		"i IN u":                    "subquery i IN u",
		"max(1, MIN(i))":            "aggregate MIN",
		"count(*) IN ()":            "aggregate count",
		"rank() OVER ()":            "aggregate rank",
	} {
		if _, err := Bind(parse(t, text), tableScope{}); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestBindVector(t *testing.T) {
	parts, err := BindVector(parse(t, "((sn, 1))"), tableScope{})
	if err != nil || len(parts) != 2 || parts[0].Collation != value.NoCase || parts[1].Origin != NoCollation {
		t.Errorf("got %+v and error %v", parts, err)
	}
}

// TestFunctionLists fails when an upgrade of SQLite changes its built-in functions.
func TestFunctionLists(t *testing.T) {
	const deterministic = 0x800
	o := newOracle(t)
	names, err := o.query(`SELECT DISTINCT name FROM pragma_function_list WHERE builtin AND type = 's' AND flags & ?
		AND name NOT IN ('->', '->>', 'subtype', 'sqlite_offset')`, value.Row{value.NewInt(deterministic)})
	if err != nil || len(names) < len(hosted) {
		t.Fatalf("got %d functions and error %v", len(names), err)
	}
	for _, name := range names {
		if _, err := Bind(parse(t, name.Bytes()+"(s, s)"), tableScope{}); err != nil {
			t.Error(err)
		}
	}
}
