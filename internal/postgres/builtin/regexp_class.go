package builtin

import (
	"unicode"
	"unicode/utf8"
)

// characterClass is a class such as [:alpha:], as the inside of Go's brackets.
type characterClass struct {
	// ascii has its members under the collation C, and beyond has those that other collations add.
	ascii, beyond string
	// disputed finds the characters on which libc, ICU and Postgres's builtin provider disagree. It is nil if no collation matters.
	disputed func(rune) bool
}

var characterClasses = map[string]characterClass{
	"alpha":  {`A-Za-z`, `\pL`, disputedAsLetter},
	"alnum":  {`0-9A-Za-z`, `\pL`, disputedAsLetter},
	"word":   {`0-9A-Za-z_`, `\pL`, disputedAsLetter},
	"upper":  {`A-Z`, `\p{Lu}`, disputedInCase},
	"lower":  {`a-z`, `\p{Ll}`, disputedInCase},
	"digit":  {`0-9`, ``, disputedAsDigit},
	"space":  {`\t-\r `, `\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000}`, disputedAsSpace},
	"punct":  {`[:punct:]`, ``, func(r rune) bool { return unicode.IsSymbol(r) || isWideNonLetter(r) }},
	"graph":  {`!-~`, `\pL`, isWideNonLetter},
	"print":  {` -~`, `\pL`, isWideNonLetter},
	"ascii":  {ascii: `\x00-\x7f`},
	"blank":  {ascii: `\t `},
	"cntrl":  {ascii: `\x00-\x1f\x7f-\x9f`},
	"xdigit": {ascii: `0-9A-Fa-f`},
}

// isUnassigned reports whether a later version of Unicode may make a letter or a digit of r. The blocks of emoji will have neither.
func isUnassigned(r rune) bool {
	isEmoji := 0x1f300 <= r && r <= 0x1faff
	return !isEmoji && !unicode.IsGraphic(r) && !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Z)
}

func disputedAsDigit(r rune) bool {
	return r >= utf8.RuneSelf && (unicode.IsDigit(r) || isUnassigned(r))
}

func disputedAsLetter(r rune) bool {
	// Unicode 16 made letters of the small Latin ones that combine, and of some like them.
	return r >= utf8.RuneSelf && (disputedAsDigit(r) || unicode.In(r, unicode.Nl, unicode.Other_Alphabetic) ||
		r >= 0x363 && unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r))
}

func disputedInCase(r rune) bool {
	return r >= utf8.RuneSelf && (unicode.In(r, unicode.Lt, unicode.Other_Lowercase, unicode.Other_Uppercase) || isUnassigned(r))
}

// disputedAsSpace finds the separators among the controls, and the spaces that do not break a line.
func disputedAsSpace(r rune) bool {
	return 0x1c <= r && r <= 0x1f || r == 0x85 || r == 0xa0 || r == 0x180e || r == 0x2007 || r == 0x202f
}

func isWideNonLetter(r rune) bool { return r >= utf8.RuneSelf && !unicode.IsLetter(r) }

// isWideLetter finds what Go's \b takes for no part of a word, though Postgres may.
func isWideLetter(r rune) bool {
	return r >= utf8.RuneSelf && (unicode.IsLetter(r) || disputedAsLetter(r))
}
