// Package types keeps the values of Postgres in those of SQLite, in forms that SQLite's own order, equality and indexes get right.
//
// Replicas store these forms, and the JSON of a Type, so both belong to the replica's format.
//
//	bool                    INTEGER 0 or 1
//	int2, int4, int8        INTEGER
//	float4, float8          REAL, in a column with no affinity so that -0 stays; NaN is the TEXT NaN, which sorts above all numbers
//	numeric                 TEXT that sorts as the number does, and then a space for each digit of its scale, under RTRIM
//	text, varchar, uuid     TEXT
//	bpchar                  TEXT with its padding, under RTRIM
//	citext                  TEXT, under a collation that lowers it
//	bytea                   BLOB
//	date                    INTEGER days since 2000-01-01; the infinities are the ends of int32
//	timestamp, timestamptz  INTEGER microseconds since 2000-01-01 UTC; the infinities are the ends of int64
//	time                    INTEGER microseconds since midnight
//	interval                TEXT of its length and then its months, days and microseconds, under a collation that reads the length
//	enum                    TEXT of its position, in EnumDigits digits, and then its label
//	json                    TEXT as it was written
//	jsonb                   TEXT of JSON in any spelling: its names may be in any order and may repeat, and the last one counts
//	array                   TEXT of a flat JSON array of its elements; see Type.ToElement. Any shape but one dimension that
//	                        starts at 1 follows in a comment, as in [1,2,3,4]/*[1:2][1:2]*/, which json_each passes over
//	record, opaque          TEXT as Postgres prints it
//
// Text is that of a session with the Settings. No error quotes a value, which may be from a row that the client may not see.
package types

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Settings are those of the session whose answers a node gives, and whose output this package reads.
var Settings = map[string]string{
	"client_encoding":    "UTF8",
	"DateStyle":          "ISO, MDY",
	"TimeZone":           "UTC",
	"IntervalStyle":      "postgres",
	"bytea_output":       "hex",
	"extra_float_digits": "1",
}

// ErrUnsupported matches the error for something that Postgres may accept, and that a node refuses.
var ErrUnsupported = errors.New("is not supported on a node")

// Unsupported returns an ErrUnsupported for a noun phrase.
func Unsupported(format string, args ...any) error {
	return fmt.Errorf("%s %w", fmt.Sprintf(format, args...), ErrUnsupported)
}

// Kind is a family of types. That of a base type is its name in pg_type.
type Kind string

// The kinds.
const (
	Bool        Kind = "bool"
	Int2        Kind = "int2"
	Int4        Kind = "int4"
	Int8        Kind = "int8"
	Float4      Kind = "float4"
	Float8      Kind = "float8"
	Numeric     Kind = "numeric"
	Text        Kind = "text"
	Varchar     Kind = "varchar"
	Bpchar      Kind = "bpchar"
	Citext      Kind = "citext"
	Bytea       Kind = "bytea"
	UUID        Kind = "uuid"
	Date        Kind = "date"
	Time        Kind = "time"
	Timestamp   Kind = "timestamp"
	Timestamptz Kind = "timestamptz"
	Interval    Kind = "interval"
	JSON        Kind = "json"
	JSONB       Kind = "jsonb"
	Enum        Kind = "enum"
	Array       Kind = "array"
	Record      Kind = "record"
	// Opaque is any other type. Its values can be shown and cast to text, and nothing more.
	Opaque Kind = "opaque"
)

// BaseKinds are those that are a whole type by themselves.
var BaseKinds = []Kind{
	Bool, Int2, Int4, Int8, Float4, Float8, Numeric, Text, Varchar, Bpchar, Citext, Bytea, UUID,
	Date, Time, Timestamp, Timestamptz, Interval, JSON, JSONB,
}

// IsInteger reports whether k is one of the three.
func (k Kind) IsInteger() bool { return k == Int2 || k == Int4 || k == Int8 }

// IsFloat reports whether k is one of the two.
func (k Kind) IsFloat() bool { return k == Float4 || k == Float8 }

// IsString reports whether k is text or one of its kin, which have a collation.
func (k Kind) IsString() bool { return k == Text || k == Varchar || k == Bpchar || k == Citext }

// IsJSON reports whether k is one of the two.
func (k Kind) IsJSON() bool { return k == JSON || k == JSONB }

// Type is a type of Postgres. A domain is its base type. A Type is immutable.
type Type struct {
	Kind Kind `json:"kind"`
	// Name is that of an enum, a record or an opaque type, with its schema.
	Name string `json:"name,omitempty"`
	// Modifiers are as in SQL, such as the 12 and 2 of numeric(12,2). An interval has its mask of fields, and perhaps a precision.
	Modifiers []int `json:"modifiers,omitempty"`
	// Collation is that of a string. In an array it is the Element that has one.
	Collation Collation `json:"collation,omitzero"`
	Element   *Type     `json:"element,omitempty"`
	// Delimiter separates an array's elements in its text, if that is not a comma.
	Delimiter string   `json:"delimiter,omitempty"`
	Labels    []string `json:"labels,omitempty"`
	Fields    []Field  `json:"fields,omitempty"`
	// OwnJSON is set if an opaque type has a cast to json, so that to_json does not give its text.
	OwnJSON bool `json:"ownJSON,omitempty"`
}

// Field is a field of a record.
type Field struct {
	Name string `json:"name"`
	Type *Type  `json:"type"`
}

var bases = func() map[Kind]*Type {
	all := map[Kind]*Type{}
	for _, k := range BaseKinds {
		all[k] = &Type{Kind: k}
	}
	return all
}()

// Of returns the base type of a kind, with no modifiers and the collation C, or nil if k is not among the BaseKinds.
func Of(k Kind) *Type { return bases[k] }

// ArrayOf returns the type of the arrays of an element.
func ArrayOf(element *Type) *Type { return &Type{Kind: Array, Element: element} }

// Same reports whether two types are one, whatever their modifiers and collations.
func (t *Type) Same(other *Type) bool {
	return t.Kind == other.Kind && t.Name == other.Name && (t.Kind != Array || t.Element.Same(other.Element))
}

// Equal reports whether two types agree in everything.
func (t *Type) Equal(other *Type) bool { return t == other || t.Descriptor() == other.Descriptor() }

// Plain returns t without modifiers.
func (t *Type) Plain() *Type {
	plain := *t
	plain.Modifiers = nil
	if t.Kind == Array {
		plain.Element = t.Element.Plain()
	}
	return &plain
}

// Scalar returns the element of an array, and any other type itself.
func (t *Type) Scalar() *Type {
	if t.Kind == Array {
		return t.Element
	}
	return t
}

// Collated returns t with a collation, if it is a string or an array of them.
func (t *Type) Collated(c Collation) *Type {
	if scalar := t.Scalar(); !scalar.Kind.IsString() || scalar.Collation == c {
		return t
	}
	collated := *t
	if t.Kind == Array {
		collated.Element = t.Element.Collated(c)
	} else {
		collated.Collation = c
	}
	return &collated
}

var sqlNames = map[Kind]string{
	Bool: "boolean", Int2: "smallint", Int4: "integer", Int8: "bigint", Float4: "real", Float8: "double precision",
	Varchar: "character varying", Bpchar: "character", Time: "time without time zone",
	Timestamp: "timestamp without time zone", Timestamptz: "timestamp with time zone",
}

// String returns the name that Postgres's errors use.
func (t *Type) String() string {
	switch {
	case t.Kind == Array:
		return t.Element.String() + "[]"
	case t.Name != "":
		return strings.TrimPrefix(strings.TrimPrefix(t.Name, "public."), "pg_catalog.")
	case sqlNames[t.Kind] != "":
		return sqlNames[t.Kind]
	}
	return string(t.Kind)
}

// Declaration returns the type of a column of SQLite that holds t.
func (t *Type) Declaration() string {
	switch {
	case t.Kind.IsInteger(), slices.Contains([]Kind{Bool, Date, Time, Timestamp, Timestamptz}, t.Kind):
		return "INTEGER"
	case t.Kind.IsFloat(), t.Kind == Bytea:
		return "BLOB"
	case t.Kind != JSONB && t.Collate() != "":
		return "TEXT COLLATE " + t.Collate()
	}
	return "TEXT"
}

// Collate returns the collation of SQLite under which values of t are equal as they are in Postgres, or "" for BINARY.
// A column is declared with it, unless that holds jsonb. It is of no use for an array whose element has one.
func (t *Type) Collate() string {
	switch t.Kind {
	case Numeric, Bpchar:
		return "RTRIM"
	case Citext:
		return citextCollation(t.Collation)
	case Interval:
		return "pg_interval"
	case JSONB:
		return "pg_jsonb"
	}
	return ""
}

// SortsAsStored reports whether SQLite, under Collate, orders values of t as Postgres does. Otherwise AppendKey does.
func (t *Type) SortsAsStored() bool {
	return t.Kind != Array && t.Kind != JSONB && (!t.Kind.IsString() || t.Collation.Locale == "")
}

// Collations has the sort key of each collation that Collate names and that is not SQLite's own.
var Collations = map[string]func(stored string) string{
	"pg_interval":    intervalLength,
	"pg_jsonb":       jsonbEqualityKey,
	"pg_citext":      lowerSimple,
	"pg_citext_full": lowerFull,
}

// Collation is how strings are ordered, and which letters have cases. The zero Collation is C.
type Collation struct {
	// Locale is the BCP 47 tag whose rules give the order, in which bytes settle ties. If it is empty, bytes alone do.
	Locale string `json:"locale,omitempty"`
	Case   Casing `json:"case,omitempty"`
	// Default is set for the database's own, which gives way to any other.
	Default bool `json:"default,omitempty"`
	// Unknown, if set, names a collation whose order and cases a node cannot follow.
	Unknown string `json:"unknown,omitempty"`
	// Nondeterministic means that not even its equality is known. Unknown is then set too.
	Nondeterministic bool `json:"nondeterministic,omitempty"`
}

// Casing says what lower and upper do, and with that which characters are letters.
type Casing string

// The casings.
const (
	ASCII  Casing = ""
	Simple Casing = "simple" // Unicode's, character for character, as in libc and the builtin C.UTF-8
	Full   Casing = "full"   // Unicode's with its special cases, as in ICU
)
