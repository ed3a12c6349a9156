package value

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// Collation orders text. The zero value is Binary.
type Collation struct{ *collation }

type collation struct {
	name string
	key  func(text string) string // nil for SQLite's own
}

// SQLite's own collations.
var (
	Binary Collation
	NoCase = Collation{&collation{name: "NOCASE"}}
	RTrim  = Collation{&collation{name: "RTRIM"}}
)

// NewCollation returns the one that orders texts as the bytes of their keys.
func NewCollation(name string, key func(text string) string) Collation {
	return Collation{&collation{name, key}}
}

// CollationPanic is what a comparison panics with if a collation's function does.
type CollationPanic struct {
	Name  string
	Cause any
}

func (p CollationPanic) Error() string {
	return fmt.Sprintf("the collation %s panicked: %v", p.Name, p.Cause)
}

func (c *collation) keyOf(text string) string {
	defer func() {
		if cause := recover(); cause != nil {
			panic(CollationPanic{c.name, cause})
		}
	}()
	return c.key(text)
}

// Keyed reports whether c is from NewCollation. The empty text may then be anywhere in its order.
func (c Collation) Keyed() bool { return c.collation != nil && c.key != nil }

// Name returns the collation's name.
func (c Collation) Name() string {
	if c.collation == nil {
		return "BINARY"
	}
	return c.name
}

// String returns its name in SQL.
func (c Collation) String() string {
	if c.Keyed() {
		return `"` + strings.ReplaceAll(c.name, `"`, `""`) + `"`
	}
	return c.Name()
}

// ParseCollation finds one of SQLite's own collations by its name, in any letter case.
func ParseCollation(name string) (Collation, bool) {
	for _, c := range []Collation{Binary, NoCase, RTrim} {
		if Fold(name) == Fold(c.Name()) {
			return c, true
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
	case ka == Blob || c.collation == nil:
		return strings.Compare(a.Bytes(), b.Bytes())
	case c.key != nil:
		return strings.Compare(c.keyOf(a.Bytes()), c.keyOf(b.Bytes()))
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
