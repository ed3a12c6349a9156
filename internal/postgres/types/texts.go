package types

import "github.com/freshet/freshet/internal/data/value"

type texts struct{}

func (texts) parse(_ *Type, text string) (value.Value, error) { return value.NewText(text), nil }
func (texts) format(_ *Type, v value.Value) (string, error)   { return v.AsText(), nil }
func (texts) appendJSON(dst []byte, _ *Type, v value.Value) ([]byte, error) {
	return value.AppendQuoted(dst, v.AsText()), nil
}
func (texts) appendKey(dst []byte, _ *Type, v value.Value) ([]byte, error) {
	return appendStoredKey(dst, v, value.Binary), nil
}
func (texts) fit(t *Type, _ value.Value) (value.Value, error) { return value.Value{}, t.errSyntax() }

// EnumDigits is the width of the position that starts the value of an enum.
const EnumDigits = 5

func citextCollation(Collation) string { return "NOCASE" }
func lowerSimple(s string) string      { return s }
func lowerFull(s string) string        { return s }

// CatalogCollation is a row of pg_collation, or the same facts from pg_database.
type CatalogCollation struct {
	Name string
	// Provider is c for libc, i for ICU or b for builtin.
	Provider, Collate, Ctype, Locale, Rules string
	Deterministic                           bool
	// Encoding is that of the database.
	Encoding string
}

// Collation returns what a node makes of it.
func (c CatalogCollation) Collation() Collation { return Collation{} }

// NamedCollation returns one that comes with Postgres, such as C, unicode or sv-x-icu. It does not know "default".
func NamedCollation(name string) (Collation, bool) { return Collation{}, name == "C" }
