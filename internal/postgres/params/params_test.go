package params

import (
	"fmt"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT :a::int, $2, x::text, :limit, LIMIT:n, y=:b`:                     ":a $2 :limit :n :b",
		`SELECT ':a', E'\':b', $$:c$$, $x$ $1 $x$, ":d" /* /* :e */ :f */ -- :g`: "",
		`SELECT doc ? :a, doc @> :b, doc #>> :c, doc ?| :d, @e`:                  ":a :b :c :d",
		`SELECT a[1:n], a[i:n], a[name:n], a[f(:x):n], a[1 /* */ :n]`:            ":x",
		`SELECT a[:i], a[:from:to], a[1: :n], a[CASE WHEN :b THEN 1 END:n]`:      ":i :from :n :b",
		`SELECT ARRAY[[:a, :b], [1, :c]], json_object('k':v), f(x := 1)`:         ":a :b :c",
		`SELECT : auth_sub, :"auth_sub", :U&"auth_sub", :AUTH_SUB`:               ":AUTH_SUB",
	} {
		uses, err := Find(sql)
		var got []string
		for _, use := range uses {
			got = append(got, use.Text)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v", sql, got, err)
		}
	}
}

func TestSplitNumbersEachStatement(t *testing.T) {
	statements, err := Split("; -- first\nUPDATE t SET é=:b, c=$3 WHERE d=:b;; /* ; */ SELECT ';' LIMIT:n")
	var got []string
	for _, s := range statements {
		got = append(got, fmt.Sprint(s.Offset, " ", s.SQL, s.Params))
	}
	if want := "11 UPDATE t SET é= $1 , c= $2  WHERE d= $1 [:b $3]|57 SELECT ';' LIMIT $1 [:n]"; strings.Join(got, "|") != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestErrorsHaveTheirPlaceInTheScript(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT :long_name, 'é';\nSELECT :a, :b FROM FROM": `syntax error at or near "FROM" (line 2, column 20)`,
		"SELECT 'é', $x$ secret":                           "unterminated dollar-quoted string (line 1, column 13)",
		"SELECT :a +":                                      "syntax error at end of input (line 1, column 12)",
		"SELECT 1\x00; DELETE FROM t":                      "the SQL has a NUL character (line 1, column 9)",
	} {
		if _, err := Split(sql); fmt.Sprint(err) != want {
			t.Errorf("%q: got %v", sql, err)
		}
	}
}

func TestKinds(t *testing.T) {
	for want, script := range map[string]string{
		"query": "SELECT 1; VALUES (1); TABLE t; WITH x AS (SELECT 1) SELECT 'UPDATE' FROM x; (SELECT 1) UNION SELECT f()",
		"mutation": `WITH x AS (DELETE FROM t RETURNING 1) SELECT * FROM x; SELECT * FROM (SELECT FROM t FOR SHARE) s; SELECT 1 INTO t;
			CALL p(); INSERT INTO t SELECT 1; SAVEPOINT s; ROLLBACK TO s; RELEASE s; DO $$ BEGIN END $$;
			CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; END`,
		"refused": "BEGIN; START TRANSACTION; COMMIT; END; ROLLBACK; ABORT; COMMIT AND CHAIN; PREPARE TRANSACTION 'x'; COPY t FROM STDIN",
	} {
		statements, err := Split(script)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range statements {
			got := "mutation"
			if s.Refusal() != nil {
				got = "refused"
			} else if s.IsQuery() {
				got = "query"
			}
			if got != want {
				t.Errorf("%s: got %s", s.SQL, got)
			}
		}
	}
}

func TestAHugeStatementIsRefused(t *testing.T) {
	for _, part := range []string{"(", "- ", "1+"} {
		_, err := Split("SELECT " + strings.Repeat(part, mostTokens) + "1")
		if !strings.HasPrefix(fmt.Sprint(err), "a statement may have") {
			t.Errorf("%s: got %v", part, err)
		}
	}
}
