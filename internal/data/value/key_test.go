package value

import (
	"bytes"
	"math/big"
	"strings"
	"testing"
)

func (g generator) term(column int) Term {
	return Term{Column: column, Collation: []Collation{Binary, NoCase, RTrim}[g.IntN(3)], Desc: g.IntN(2) == 0, NullsHigh: g.IntN(2) == 0}
}

func TestKeysOrderAsRowsDo(t *testing.T) {
	g := newGenerator()
	for range 100_000 * *scale {
		order := Order{g.term(0), g.term(1)}[:1+g.IntN(2)]
		a := Row{g.value(), g.value()}
		b := Row{g.near(a[0]), g.near(a[1])}
		x, y := order.Key(a), order.Key(b)
		if got, want := strings.Compare(x, y), order.Compare(a, b); got != want {
			t.Fatalf("%+v: keys of %v and %v compare as %d, rows as %d", order, a, b, got, want)
		}
		if x != y && (strings.HasPrefix(x, y) || strings.HasPrefix(y, x)) {
			t.Fatalf("%+v: one of the keys of %v and %v starts the other", order, a, b)
		}
		if x[0] == 0 || x[0] == AfterAll {
			t.Fatalf("%+v: the key of %v starts with %#x", order, a, x[0])
		}
	}
}

func TestNestedKeysOrderAsTheirBlobsDo(t *testing.T) {
	g := newGenerator()
	for range 20_000 * *scale {
		inner, outer, v := Order{g.term(0)}, g.term(0), g.value()
		nested := func(v Value) (key Value) {
			if g.IntN(8) > 0 {
				key = NewBlob(inner.Key(Row{v}))
			}
			return key
		}
		a, b := nested(v), nested(g.near(v))
		x, y := outer.AppendNestedKey(nil, a), outer.AppendNestedKey(nil, b)
		if got, want := bytes.Compare(x, y), outer.Compare(a, b); got != want || got != 0 && bytes.HasPrefix(x, y) {
			t.Fatalf("%+v: the keys of %v and %v are %x and %x", outer, a, b, x, y)
		}
	}
}

func TestExactKeysMatchIdentical(t *testing.T) {
	g := newGenerator()
	for range 50_000 * *scale {
		a := g.value()
		b := g.near(a)
		if b.Kind() == Text && g.IntN(4) == 0 {
			b = NewJSON(b.Bytes())
		}
		want := Identical(a, b) && a.IsJSON() == b.IsJSON()
		if got := bytes.Equal(AppendExactKey(nil, a), AppendExactKey(nil, b)); got != want {
			t.Fatalf("exact keys of %v and %v are equal: %v", a, b, got)
		}
		if got := Unchanged(a, b); got != want {
			t.Fatalf("Unchanged(%v, %v) = %v", a, b, got)
		}
	}
}

func TestIntegersAndRealsCompareExactly(t *testing.T) {
	g := newGenerator()
	for range 50_000 * *scale {
		i := NewInt(g.integer())
		f := g.near(i)
		if f.Kind() != Real {
			continue
		}
		want := new(big.Float).SetInt64(i.Int()).Cmp(big.NewFloat(f.Real()))
		if got := Compare(i, f, Binary); got != want || Compare(f, i, Binary) != -want {
			t.Fatalf("Compare(%v, %v) = %d, want %d", i, f, got, want)
		}
	}
}
