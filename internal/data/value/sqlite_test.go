package value

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/freshet/freshet/internal/base/btree"
)

type oracle struct {
	*testing.T
	db *sql.DB
}

func newOracle(t *testing.T) oracle {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		t.Fatal(err)
	}
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	return oracle{t, db}
}

func (o oracle) exec(query string) {
	o.Helper()
	if _, err := o.db.Exec(query); err != nil {
		o.Fatal(err)
	}
}

// prepare returns a function that checks the one row of query.
func (o oracle) prepare(query string) func(params, want Row) {
	stmt, err := o.db.Prepare(query)
	if err != nil {
		o.Fatal(err)
	}
	o.Cleanup(func() { stmt.Close() })
	return func(params, want Row) {
		o.Helper()
		args, got, targets := make([]any, len(params)), make([]any, len(want)), make([]any, len(want))
		for i, v := range params {
			args[i] = [...]any{nil, v.Int(), v.Real(), v.AsText(), []byte(v.AsText())}[v.Kind()]
		}
		for i := range got {
			targets[i] = &got[i]
		}
		if err := stmt.QueryRow(args...).Scan(targets...); err != nil {
			o.Fatal(err)
		}
		for i, v := range want {
			if theirs := fromDriver(got[i]); !Identical(theirs, v) {
				o.Fatalf("%s with %v: column %d is %v in SQLite, %v here", query, params, i, theirs, v)
			}
		}
	}
}

func fromDriver(v any) Value {
	switch v := v.(type) {
	case int64:
		return NewInt(v)
	case float64:
		return NewReal(v)
	case string:
		return NewText(v)
	case []byte:
		return NewBlob(string(v))
	}
	return Value{}
}

func TestCompareMatchesSQLite(t *testing.T) {
	g := newGenerator()
	check := newOracle(t).prepare(`SELECT (?1 > ?2) - (?1 < ?2),
		(?1 > ?2 COLLATE NOCASE) - (?1 < ?2 COLLATE NOCASE), (?1 > ?2 COLLATE RTRIM) - (?1 < ?2 COLLATE RTRIM)`)
	for range 10_000 * *scale {
		a := g.value()
		b := g.near(a)
		want := make(Row, 3)
		if !a.IsNull() && !b.IsNull() {
			for c := range want {
				want[c] = NewInt(int64(Compare(a, b, []Collation{Binary, NoCase, RTrim}[c])))
			}
		}
		check(Row{a, b}, want)
	}
}

func TestConversionsMatchSQLite(t *testing.T) {
	g := newGenerator()
	check := newOracle(t).prepare(`SELECT CAST(?1 AS BLOB), CAST(?1 AS TEXT), CAST(?1 AS NUMERIC), CAST(?1 AS INTEGER), CAST(?1 AS REAL),
		?1 * 1, ?1 IS TRUE, typeof(sum(?1)) = 'integer'`)
	for range 10_000 * *scale {
		v := g.value()
		var want Row
		for a := BlobAffinity; a <= RealAffinity; a++ {
			want = append(want, Cast(v, a))
		}
		check(Row{v}, append(want, v.AsNumber(), NewBool(v.True()), NewBool(v.Numeric().Kind() == Integer)))
	}
}

func TestDecimalDigitsMatchSQLite(t *testing.T) {
	g := newGenerator()
	check := newOracle(t).prepare(`SELECT CAST(?1 AS TEXT), round(?1, ?2), CAST(?3 AS REAL)`)
	for range 30_000 * *scale {
		f, places, text := NewReal(g.real()), g.Int64N(36)-2, NewText(g.numeral())
		if !f.IsNull() {
			check(Row{f, NewInt(places), text}, Row{Cast(f, TextAffinity), NewReal(Round(f.Real(), places)), Cast(text, RealAffinity)})
		}
	}
}

func TestStoreMatchesSQLite(t *testing.T) {
	types := []string{
		"", "BLOB", "varchar(9)", "CLOB", "DECIMAL(5,2)", "STRING", "BigInt", "FLOATING POINT", "double", "REAL BLOB",
		"BLOB TEXT",
	}
	var columns []string
	for i, declared := range types {
		columns = append(columns, fmt.Sprintf("c%d %s", i, declared))
	}
	g, o := newGenerator(), newOracle(t)
	o.exec("CREATE TABLE t (" + strings.Join(columns, ", ") + "); INSERT INTO t DEFAULT VALUES")
	write := o.prepare("UPDATE t SET (c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10) = (?1" +
		strings.Repeat(", ?1", len(types)-1) + ") RETURNING 1")
	check := o.prepare("SELECT * FROM t")
	for range 3_000 * *scale {
		v := g.value()
		var want Row
		for _, declared := range types {
			want = append(want, AffinityOf(declared).Store(v))
		}
		write(Row{v}, Row{NewInt(1)})
		check(nil, want)
	}
}

func TestStringReadsBack(t *testing.T) {
	g, o := newGenerator(), newOracle(t)
	for range 3_000 * *scale {
		v := g.value()
		var got any
		if err := o.db.QueryRow("SELECT " + v.String()).Scan(&got); err != nil || !Identical(fromDriver(got), v) {
			t.Fatalf("%v reads back as %#v, with error %v", v, got, err)
		}
	}
}

func TestDocTextMatchesSQLite(t *testing.T) {
	list := func(form Form, rows ...Row) Value {
		var tree btree.Tree[Item]
		for i, row := range rows {
			tree.Set(fmt.Sprint(i), NewItem(row, 0))
		}
		return NewDoc((&Layout{Form: form}).OfList(tree.Snapshot()))
	}
	g := newGenerator()
	check := newOracle(t).prepare(`SELECT json_object(?1, ?2, 'k', json_array(?3, json('{"a":1}'), json_array())),
		json_group_array(column2), json_group_object(column1, column2), json_group_object(1, 1) FILTER (WHERE 0)
		FROM (VALUES (?2, ?3), (?1, ?2), (?3, ?1))`)
	for range 3_000 * *scale {
		key, a, b := NewText(g.text()), g.value(), g.value()
		if a.Kind() == Blob || b.Kind() == Blob {
			continue
		}
		array := NewDoc(NewOwnDoc(Array, nil, Row{b, NewJSON(`{"a":1}`), NewDoc(NewOwnDoc(Array, nil, nil))}))
		check(Row{key, a, b}, Row{
			NewDoc(NewOwnDoc(Object, []string{key.Bytes(), "k"}, Row{a, array})),
			list(ArrayList, Row{b}, Row{a}, Row{key}),
			list(ObjectList, Row{a, b}, Row{key, a}, Row{b, key}),
			list(ObjectList),
		})
	}
}
