package value

import (
	"cmp"
	"math"
	"strings"
)

// Collation orders text. Only SQLite's built-in ones exist here.
type Collation uint8

// The collations.
const (
	Binary Collation = iota
	NoCase
	RTrim
)

var collationNames = [...]string{"BINARY", "NOCASE", "RTRIM"}

// String returns the collation's name in SQL.
func (c Collation) String() string { return collationNames[c] }

// ParseCollation finds a collation by its name, in any letter case.
func ParseCollation(name string) (Collation, bool) {
	for c, known := range collationNames {
		if Fold(name) == Fold(known) {
			return Collation(c), true
		}
	}
	return Binary, false
}

// Fold lowers ASCII letters and nothing else, which is how SQLite compares names.
func Fold(s string) string {
	for i := range len(s) {
		if lower(s[i]) != s[i] {
			folded := []byte(s)
			for ; i < len(s); i++ {
				folded[i] = lower(s[i])
			}
			return string(folded)
		}
	}
	return s
}

func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}

// Compare orders two values as ORDER BY does, with no conversion: NULL equals
// NULL and comes first, then numbers, text under c, and blobs.
func Compare(a, b Value, c Collation) int {
	ka, kb := a.Kind(), b.Kind()
	switch {
	case ka == Integer && kb == Integer:
		return cmp.Compare(a.Int(), b.Int())
	case ka == Integer && kb == Real:
		return compareIntReal(a.Int(), b.Real())
	case ka == Real && kb == Integer:
		return -compareIntReal(b.Int(), a.Real())
	case ka != kb || ka == Null:
		return cmp.Compare(ka, kb)
	case ka == Real:
		return cmp.Compare(a.Real(), b.Real())
	case ka == Blob || c == Binary:
		return strings.Compare(a.Bytes(), b.Bytes())
	case c == RTrim:
		return strings.Compare(strings.TrimRight(a.Bytes(), " "), strings.TrimRight(b.Bytes(), " "))
	}
	return compareNoCase(a.Bytes(), b.Bytes())
}

// compareIntReal is exact: neither side is rounded to the other's type.
func compareIntReal(i int64, f float64) int {
	switch {
	case f < -(1 << 63):
		return 1
	case f >= 1<<63:
		return -1
	}
	whole := math.Trunc(f)
	return cmp.Or(cmp.Compare(i, int64(whole)), cmp.Compare(whole, f))
}

// compareNoCase stops at a NUL, as SQLite does, and lets the lengths decide.
func compareNoCase(a, b string) int {
	for i := range min(len(a), len(b)) {
		if c := cmp.Compare(lower(a[i]), lower(b[i])); c != 0 {
			return c
		}
		if a[i] == 0 {
			break
		}
	}
	return cmp.Compare(len(a), len(b))
}
