package types

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/language"
)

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
func (c CatalogCollation) Collation() Collation {
	var collation Collation
	var known bool
	switch c.Provider {
	case "c":
		collation, known = libcCollation(c.Collate, c.Ctype)
	case "i":
		// Before Postgres 15 the locale was in collcollate.
		collation, known = icuCollation(cmp.Or(c.Locale, c.Collate))
	case "b":
		collation.Case, known = builtinCasings[c.Locale]
	}
	if !known || !c.Deterministic || c.Rules != "" || !holdsIn(collation, c.Encoding) {
		name := cmp.Or(c.Name, c.Locale, c.Collate, "default")
		return Collation{Case: collation.Case, Unknown: name, Nondeterministic: !c.Deterministic}
	}
	return collation
}

var builtinCasings = map[string]Casing{"C": ASCII, "C.UTF-8": Simple, "C.UTF8": Simple, "PG_UNICODE_FAST": Full}

// holdsIn reports whether a collation does to text in an encoding what it does to the same text in UTF-8, which is what a node has.
func holdsIn(c Collation, encoding string) bool {
	switch encoding {
	case "UTF8", "":
		return true
	case "SQL_ASCII", "LATIN1": // whose bytes are in the order of their code points
		return c == Collation{}
	}
	return false
}

// In these languages a provider has its own rules for the dot of an i.
var (
	libcDotted = []string{"tr", "az", "crh", "ku", "tt"}
	icuDotted  = []string{"tr", "az", "lt"}
)

// libcName matches a name such as en_US.UTF-8.
var libcName = regexp.MustCompile(`^([a-z]{2,3})(?:_([A-Z]{2}))?(?:\.[\w-]+)?(?:@euro)?$`)

func libcCollation(collate, ctype string) (c Collation, known bool) {
	if ctype != "C" && ctype != "POSIX" {
		c.Case = Simple
		parts := libcName.FindStringSubmatch(ctype)
		if !isCodePointLocale(ctype) && (parts == nil || slices.Contains(libcDotted, parts[1])) {
			return c, false
		}
	}
	if collate == "C" || collate == "POSIX" || isCodePointLocale(collate) {
		return c, true
	}
	parts := libcName.FindStringSubmatch(collate)
	if parts == nil {
		return c, false
	}
	tag, err := language.Parse(strings.TrimSuffix(parts[1]+"-"+parts[2], "-"))
	c.Locale = tag.String()
	return c, err == nil
}

func isCodePointLocale(name string) bool {
	return strings.EqualFold(name, "C.UTF-8") || strings.EqualFold(name, "C.utf8")
}

// icuName matches a language with perhaps a script and a region, and so no locale that has keywords or variants.
var icuName = regexp.MustCompile(`^(?i)([a-z]{2,3}(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|\d{3}))?)(?:\.utf-?8)?$`)

func icuCollation(locale string) (c Collation, known bool) {
	c.Case = Full
	if locale == "" || locale == "root" {
		locale = "und"
	}
	parts := icuName.FindStringSubmatch(locale)
	if parts == nil {
		return c, false
	}
	tag, err := language.Parse(parts[1])
	c.Locale = tag.String()
	return c, err == nil && !slices.Contains(icuDotted, c.Language())
}

// Language returns the first part of the Locale.
func (c Collation) Language() string {
	first, _, _ := strings.Cut(c.Locale, "-")
	return first
}

// NamedCollation returns one that comes with Postgres, such as C, unicode or sv-x-icu. It does not know "default".
func NamedCollation(name string) (Collation, bool) {
	row := CatalogCollation{Name: name, Deterministic: true}
	switch locale, isICU := strings.CutSuffix(name, "-x-icu"); {
	case name == "C" || name == "POSIX" || name == "ucs_basic":
		return Collation{}, true
	case name == "pg_c_utf8":
		row.Provider, row.Locale = "b", "C.UTF-8"
	case name == "pg_unicode_fast":
		row.Provider, row.Locale = "b", "PG_UNICODE_FAST"
	case name == "unicode":
		row.Provider, row.Locale = "i", "und"
	case isICU && language.Make(locale).String() == locale:
		row.Provider, row.Locale = "i", locale
	case isCodePointLocale(name) || libcName.MatchString(name) && strings.Contains(name, "_"):
		row.Provider, row.Collate, row.Ctype = "c", name, name
	default:
		return Collation{}, false
	}
	return row.Collation(), true
}
