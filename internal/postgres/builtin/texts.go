package builtin

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

var (
	errTextTooLong   = types.Unsupported("a string of more than %d MB", maxResultBytes>>20)
	errTooManyParts  = types.Unsupported("splitting a string into more than %d parts", maxResultParts)
	errNegativeCount = errors.New("negative substring length not allowed")
)

func textOverloads() []*Overload {
	return slices.Concat(stringOverloads(), searchOverloads(), caseOverloads(), byteaOverloads(), likeOverloads(), regexpOverloads())
}

// stringOverloads are those that no collation affects.
func stringOverloads() []*Overload {
	all := []*Overload{
		define("||(text, text) text", concatTexts),
		define("concat(text...) text", concatTexts).lax(),
		define("concat_ws(text, text...) text", concatSeparated).lax(),
		define("format(text) text", formatText).lax(),
		define("format(text, text...) text", formatText).lax(),
		define("octet_length(text) int4", measureText(func(s string) int { return len(s) })),
		define("octet_length(bpchar) int4", measureText(func(s string) int { return len(s) })),
		define("bit_length(text) int4", measureText(func(s string) int { return 8 * len(s) })),
		define("ascii(text) int4", measureText(firstCodePoint)),
		define("chr(int4) text", textOfCodePoint),
		define("left(text, int4) text", leftOfText),
		define("right(text, int4) text", rightOfText),
		define("overlay(text, text, int4) text", inCharacters.overlay),
		define("overlay(text, text, int4, int4) text", inCharacters.overlay),
		define("translate(text, text, text) text", translateText),
		define("repeat(text, int4) text", repeatText),
		define("reverse(text) text", mapText(reverseText)),
		define("to_hex(int4) text", hexOfInteger(math.MaxUint32)),
		define("to_hex(int8) text", hexOfInteger(math.MaxUint64)),
	}
	for _, name := range []string{"length", "char_length", "character_length"} {
		all = append(all,
			define(name+"(text) int4", measureText(utf8.RuneCountInString)),
			define(name+"(bpchar) int4", measureText(func(s string) int { return utf8.RuneCountInString(withoutPadding(s)) })))
	}
	for _, name := range []string{"substr", "substring"} {
		all = append(all,
			define(name+"(text, int4) text", inCharacters.substring),
			define(name+"(text, int4, int4) text", inCharacters.substring))
	}
	for _, name := range []string{"btrim", "ltrim", "rtrim"} {
		all = append(all, define(name+"(text) text", trimText(name)), define(name+"(text, text) text", trimText(name)))
	}
	for _, name := range []string{"lpad", "rpad"} {
		all = append(all, define(name+"(text, int4) text", padText(name)), define(name+"(text, int4, text) text", padText(name)))
	}
	for _, kind := range []string{"text", "varchar", "citext"} {
		all = append(all, define("::(bpchar) "+kind, mapText(withoutPadding)))
	}
	for _, kind := range []string{"text", "varchar", "bpchar", "citext"} {
		all = append(all, define("::(bool) "+kind, func(_ *types.Type, args value.Row) (value.Value, error) {
			return value.NewText(strconv.FormatBool(args[0].True())), nil
		}))
	}
	return all
}

func measureText(measure func(string) int) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		n := measure(args[0].AsText())
		if n > math.MaxInt32 {
			return value.Value{}, errors.New("integer out of range")
		}
		return value.NewInt(int64(n)), nil
	}
}

func mapText(to func(string) string) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		return value.NewText(to(args[0].AsText())), nil
	}
}

// optionalText returns an argument, or the default if the overload has no such argument.
func optionalText(args value.Row, i int, otherwise string) string {
	if i < len(args) {
		return args[i].AsText()
	}
	return otherwise
}

// optionalCount is optionalText for an integer.
func optionalCount(args value.Row, i int, otherwise int64) int64 {
	if i < len(args) {
		return args[i].AsInt()
	}
	return otherwise
}

// textBuilder is a strings.Builder that stops growing at maxResultBytes.
type textBuilder struct {
	out  strings.Builder
	full bool
}

func (b *textBuilder) add(text string) {
	if b.full = b.full || b.out.Len()+len(text) > maxResultBytes; !b.full {
		b.out.WriteString(text)
	}
}

func (b *textBuilder) result() (value.Value, error) {
	if b.full {
		return value.Value{}, errTextTooLong
	}
	return value.NewText(b.out.String()), nil
}

func withoutPadding(text string) string { return strings.TrimRight(text, " ") }

func concatTexts(_ *types.Type, args value.Row) (value.Value, error) { return joinTexts(args, "") }

func concatSeparated(_ *types.Type, args value.Row) (value.Value, error) {
	if args[0].IsNull() {
		return value.Value{}, nil
	}
	return joinTexts(args[1:], args[0].AsText())
}

func joinTexts(parts value.Row, separator string) (value.Value, error) {
	var b textBuilder
	before := ""
	for _, part := range parts {
		if !part.IsNull() {
			b.add(before)
			b.add(part.AsText())
			before = separator
		}
	}
	return b.result()
}

func formatText(_ *types.Type, args value.Row) (value.Value, error) {
	if args[0].IsNull() {
		return value.Value{}, nil
	}
	var b textBuilder
	for format, position := args[0].AsText(), 0; ; {
		plain, specifier, found := strings.Cut(format, "%")
		if b.add(plain); !found {
			return b.result()
		}
		if format, found = strings.CutPrefix(specifier, "%"); found {
			b.add("%")
			continue
		}
		position++
		if after := strings.TrimLeft(specifier, "0123456789"); after != specifier && strings.HasPrefix(after, "$") {
			position, _ = strconv.Atoi(specifier[:len(specifier)-len(after)]) // one that overflows is too great as it is
			specifier = after[1:]
		}
		switch {
		case specifier == "":
			return value.Value{}, errors.New("unterminated format() type specifier")
		case specifier[0] != 's':
			return value.Value{}, types.Unsupported("a specifier of format() other than %%s, %%1$s or %%%%")
		case position == 0:
			return value.Value{}, errors.New("the arguments of format() are numbered from 1")
		case position >= len(args):
			return value.Value{}, errors.New("too few arguments for format()")
		case !args[position].IsNull():
			b.add(args[position].AsText())
		}
		format = specifier[1:]
	}
}

func firstCodePoint(text string) int {
	r, size := utf8.DecodeRuneInString(text)
	switch size {
	case 0:
		return 0
	case 1:
		return int(text[0])
	}
	return int(r)
}

func textOfCodePoint(_ *types.Type, args value.Row) (value.Value, error) {
	r := rune(args[0].AsInt())
	if r == 0 || !utf8.ValidRune(r) {
		return value.Value{}, errors.New("requested character is not valid for encoding UTF8")
	}
	return value.NewText(string(r)), nil
}

func hexOfInteger(mask uint64) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		return value.NewText(strconv.FormatUint(uint64(args[0].AsInt())&mask, 16)), nil
	}
}

// textUnit is what positions count: the characters of text, or the bytes of bytea.
type textUnit struct {
	count func(text string) int
	// offset returns the length in bytes of the first n, or of all if there are fewer.
	offset func(text string, n int64) int
	wrap   func(text string) value.Value
}

var (
	inCharacters = textUnit{utf8.RuneCountInString, characterOffset, value.NewText}
	inBytes      = textUnit{
		func(text string) int { return len(text) },
		func(text string, n int64) int { return int(min(max(n, 0), int64(len(text)))) },
		value.NewBlob,
	}
)

func characterOffset(text string, n int64) int {
	for i := range text {
		if n <= 0 {
			return i
		}
		n--
	}
	return len(text)
}

// characterWidth returns the length of the first character, which is 0 if there is none.
func characterWidth(text string) int {
	_, width := utf8.DecodeRuneInString(text)
	return width
}

func (u textUnit) substring(_ *types.Type, args value.Row) (value.Value, error) {
	text, skipped := args[0].AsText(), args[1].AsInt()-1
	if len(args) > 2 {
		if args[2].AsInt() < 0 {
			return value.Value{}, errNegativeCount
		}
		text = text[:u.offset(text, skipped+args[2].AsInt())]
	}
	return u.wrap(text[u.offset(text, skipped):]), nil
}

func (u textUnit) overlay(_ *types.Type, args value.Row) (value.Value, error) {
	text, placed, start := args[0].AsText(), args[1].AsText(), args[2].AsInt()
	end := start + optionalCount(args, 3, int64(u.count(placed)))
	switch {
	case start <= 0:
		return value.Value{}, errNegativeCount
	case end > math.MaxInt32:
		return value.Value{}, errors.New("integer out of range")
	}
	before, after := text[:u.offset(text, start-1)], text[u.offset(text, end-1):]
	if len(before)+len(placed)+len(after) > maxResultBytes {
		return value.Value{}, errTextTooLong
	}
	return u.wrap(before + placed + after), nil
}

func (u textUnit) position(_ *types.Type, args value.Row) (value.Value, error) {
	before, _, found := strings.Cut(args[0].AsText(), args[1].AsText())
	if !found {
		return value.NewInt(0), nil
	}
	return value.NewInt(int64(u.count(before)) + 1), nil
}

func leftOfText(_ *types.Type, args value.Row) (value.Value, error) {
	text, n := args[0].AsText(), args[1].AsInt()
	if n < 0 {
		n += int64(utf8.RuneCountInString(text))
	}
	return value.NewText(text[:characterOffset(text, n)]), nil
}

func rightOfText(_ *types.Type, args value.Row) (value.Value, error) {
	text, skipped := args[0].AsText(), -args[1].AsInt()
	if skipped > math.MaxInt32 { // Postgres's own negation overflows
		return value.Value{}, types.Unsupported("right() of the least integer")
	}
	if skipped <= 0 {
		skipped += int64(utf8.RuneCountInString(text))
	}
	return value.NewText(text[characterOffset(text, skipped):]), nil
}

func trimText(name string) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		text, set := args[0].AsText(), optionalText(args, 1, " ")
		trimmed := func(r rune) bool { return strings.ContainsRune(set, r) }
		if len(set) > 64 { // so that the work is not the product of the two lengths
			members := map[rune]bool{}
			for _, r := range set {
				members[r] = true
			}
			trimmed = func(r rune) bool { return members[r] }
		}
		if name != "rtrim" {
			text = strings.TrimLeftFunc(text, trimmed)
		}
		if name != "ltrim" {
			text = strings.TrimRightFunc(text, trimmed)
		}
		return value.NewText(text), nil
	}
}

func padText(name string) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		text, length, fill := args[0].AsText(), args[1].AsInt(), optionalText(args, 2, " ")
		missing := length - int64(utf8.RuneCountInString(text))
		if missing <= 0 || fill == "" {
			return value.NewText(text[:characterOffset(text, length)]), nil
		}
		each := int64(utf8.RuneCountInString(fill))
		if missing/each*int64(len(fill)) > maxResultBytes {
			return value.Value{}, errTextTooLong
		}
		padding := strings.Repeat(fill, int(missing/each)) + fill[:characterOffset(fill, missing%each)]
		if name == "lpad" {
			return value.NewText(padding + text), nil
		}
		return value.NewText(text + padding), nil
	}
}

func translateText(_ *types.Type, args value.Row) (value.Value, error) {
	replacements := map[string]string{}
	for from, to := args[1].AsText(), args[2].AsText(); from != ""; {
		old, replacement := from[:characterWidth(from)], to[:characterWidth(to)]
		if _, found := replacements[old]; !found {
			replacements[old] = replacement
		}
		from, to = from[len(old):], to[len(replacement):]
	}
	var b textBuilder
	for character := range strings.SplitSeq(args[0].AsText(), "") {
		if replacement, found := replacements[character]; found {
			character = replacement
		}
		b.add(character)
	}
	return b.result()
}

func repeatText(_ *types.Type, args value.Row) (value.Value, error) {
	text, times := args[0].AsText(), max(args[1].AsInt(), 0)
	if int64(len(text))*times > maxResultBytes {
		return value.Value{}, errTextTooLong
	}
	return value.NewText(strings.Repeat(text, int(times))), nil
}

func reverseText(text string) string {
	reversed := make([]byte, len(text))
	for text != "" {
		width := characterWidth(text)
		copy(reversed[len(text)-width:], text[:width])
		text = text[width:]
	}
	return string(reversed)
}

// errTextParameter is for a number that is out of a function's range.
func errTextParameter(name string) error { return fmt.Errorf("invalid value for parameter %q", name) }
