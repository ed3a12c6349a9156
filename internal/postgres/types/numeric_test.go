package types

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
)

func mustParseNumeric(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := Of(Numeric).Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func TestStoredNumericsKeepTheirForm(t *testing.T) {
	for text, want := range map[string]string{
		"-Infinity": "A", "-12.5": "Mt874~ ", "0.00": "O  ", "12.50": "Pg125  ", "Infinity": "Q", "NaN": "R",
		"1e20": "Pz5000211", "-1e20": "Ma4999968~", "0.00001": "Pa4999961     ",
	} {
		if got := mustParseNumeric(t, text).Bytes(); got != want {
			t.Errorf("%s is stored as %q, want %q", text, got, want)
		}
	}
}

func TestStoredNumericsSortAsNumbers(t *testing.T) {
	sizes := strings.Fields("1e-16383 9e-6 1e-5 1e-4 0.1 0.10001 0.19 0.2 1 1.000001 9 10.00 99 1e19 9.9e19 1e20 1e21 1e131071 inf")
	ascending := []string{"0.0"}
	for _, size := range sizes {
		ascending = append(append([]string{"-" + size}, ascending...), size)
	}
	var last value.Value
	var lastKey []byte
	for _, text := range append(ascending, "NaN") {
		v := mustParseNumeric(t, text)
		key, _ := Of(Numeric).AppendKey(nil, v)
		if value.Compare(last, v, value.RTrim) >= 0 || bytes.Compare(lastKey, key) >= 0 {
			t.Errorf("%s does not sort after the number below it", text)
		}
		shown, _ := Of(Numeric).Format(v)
		if !value.Identical(mustParseNumeric(t, shown), v) {
			t.Errorf("%s does not read back", text)
		}
		if IsFiniteNumeric(v) {
			if again, err := NewBigNumeric(BigNumeric(v)); err != nil || !value.Identical(again, v) {
				t.Errorf("%s changes by way of a big.Int: %v", text, err)
			}
		}
		last, lastKey = v, key
	}
}

func TestSmallNumericUndoesNewNumeric(t *testing.T) {
	for _, n := range []int64{0, 1, -1, 1200, -1200, math.MaxInt64, -math.MaxInt64} {
		for _, scale := range []int{0, 2, 40} {
			if got, gotScale, ok := SmallNumeric(NewNumeric(n, scale)); got != n || gotScale != scale || !ok {
				t.Errorf("%d at scale %d came back as %d, %d, %v", n, scale, got, gotScale, ok)
			}
		}
	}
	if _, _, ok := SmallNumeric(mustParseNumeric(t, "9223372036854775808")); ok {
		t.Error("2^63 is small")
	}
}

func TestParsingNumbersAllocatesOnlyTheResult(t *testing.T) {
	for _, c := range []struct {
		kind Kind
		text string
		most float64
	}{{Bool, "f", 0}, {Int8, "-123456789", 0}, {Float8, "1.25e-7", 0}, {Numeric, "-12345.60", 1}} {
		if got := testing.AllocsPerRun(10, func() { _, _ = Of(c.kind).Parse(c.text) }); got > c.most {
			t.Errorf("%s: %v allocations, want at most %v", c.kind, got, c.most)
		}
	}
}
