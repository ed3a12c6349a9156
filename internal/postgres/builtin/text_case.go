package builtin

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

func caseOverloads() []*Overload {
	return []*Overload{
		define("lower(text) text", changeCase(func(c types.Collation, text string) (string, error) {
			return c.Case.Lower(text), nil
		})).collated(),
		define("upper(text) text", changeCase(upperText)).collated(),
		define("initcap(text) text", changeCase(capitalizeWords)).collated(),
	}
}

func checkCases(c types.Collation) error {
	if c.Unknown != "" {
		return types.Unsupported("letter case under collation %q", c.Unknown)
	}
	return nil
}

func changeCase(change func(types.Collation, string) (string, error)) Func {
	return func(t *types.Type, args value.Row) (value.Value, error) {
		if err := checkCases(t.Collation); err != nil {
			return value.Value{}, err
		}
		text, err := change(t.Collation, args[0].AsText())
		return value.NewText(text), err
	}
}

// ignoringCase lowers both arguments of a function.
func ignoringCase(call Func) Func {
	return func(t *types.Type, args value.Row) (value.Value, error) {
		if err := checkCases(t.Collation); err != nil {
			return value.Value{}, err
		}
		lower := t.Collation.Case.Lower
		return call(t, value.Row{value.NewText(lower(args[0].AsText())), value.NewText(lower(args[1].AsText()))})
	}
}

// hasOwnCapitals reports whether ICU has rules for text in a language: Greek drops its accents, and Armenian has a ligature.
func hasOwnCapitals(c types.Collation, text string) bool {
	return c.Case == types.Full && (c.Language() == "el" || c.Language() == "hy") && !types.IsASCII(text)
}

func upperText(c types.Collation, text string) (string, error) {
	if hasOwnCapitals(c, text) {
		return "", types.Unsupported("upper() of letters beyond ASCII in locale %s", c.Locale)
	}
	return c.Case.Upper(text), nil
}

func capitalizeWords(c types.Collation, text string) (string, error) {
	errRefused := func() error { return types.Unsupported("initcap() of some characters under this collation") }
	if c.Case != types.ASCII && strings.ContainsFunc(text, disputedAsLetter) {
		return "", errRefused()
	}
	isICU := c.Case == types.Full && c.Locale != ""
	if c.Case == types.Full && c.Case.Lower(text) != types.Simple.Lower(text) || isICU && !hasPlainWords(c, text) {
		return "", errRefused()
	}
	isLetter := func(r rune) bool { return unicode.IsLetter(r) && (r < utf8.RuneSelf || c.Case != types.ASCII) }
	var out strings.Builder
	inWord, previous := false, ' '
	for text != "" {
		r, width := utf8.DecodeRuneInString(text)
		character := text[:width]
		text = text[width:]
		switch upper := c.Case.Upper(character); {
		case inWord:
			out.WriteString(c.Case.Lower(character))
		case c.Case == types.Full && upper != string(unicode.ToTitle(r)):
			return "", errRefused()
		default:
			out.WriteString(upper)
		}
		inWord = isLetter(r) || '0' <= r && r <= '9'
		if isICU && (r == '\'' || r == '.') { // to which o'neil is one word
			next, _ := utf8.DecodeRuneInString(text)
			inWord = isLetter(previous) && isLetter(next)
		}
		previous = r
	}
	return out.String(), nil
}

// hasPlainWords reports whether text has only characters around which every version of ICU finds the words that capitalizeWords does.
func hasPlainWords(c types.Collation, text string) bool {
	if hasOwnCapitals(c, text) || c.Language() == "nl" && strings.ContainsAny(text, "jJ") {
		return false
	}
	return !strings.ContainsFunc(text, func(r rune) bool {
		if r < utf8.RuneSelf {
			return r == '_' || r == ':' || r == '@'
		}
		return !unicode.In(r, unicode.Lu, unicode.Ll) || !unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic)
	})
}
