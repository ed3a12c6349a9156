package samples

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

func (s *Source) textValue(t *types.Type) string {
	switch t.Kind {
	case types.Enum:
		return s.Pick(t.Labels...)
	case types.UUID:
		return fmt.Sprintf("%08x-0000-4000-8000-%012x", s.Uint32()>>s.IntN(33), s.IntN(3))
	case types.Bytea:
		return `\x` + s.pieces("00", "ff", "61", "5c", "27", "c3a9", "80")
	}
	if s.OneIn(8) {
		return s.pieces("\t", "\x01", "\x7f", "İ", "ı", "i", "Σ", "σ", "ς", "e\u0301", "é", "\u00a0", " ", "-", ".", "ǅ", "ﬁ", "я", "Я")
	}
	return s.pieces("a", "b", "A", "B", "ab", "z", " ", " ", "é", "É", "ß", "0", "1", "%", "_", ",", `"`, "'", `\`, "\n", "日", "😀")
}

// pieces joins a few of some texts.
func (s *Source) pieces(texts ...string) string {
	var b strings.Builder
	for range s.IntN(5) {
		b.WriteString(s.Pick(texts...))
	}
	return b.String()
}

func (s *Source) textOdd(t *types.Type) string {
	switch t.Kind {
	case types.UUID:
		text := s.Pick("{", "", "", "", "-", " ")
		for range 8 {
			text += s.Word("0000 a1B2 FFFF 09af") + s.Pick("", "-")
		}
		return s.Pick(text, text+"}", "{"+s.Value(t)+"}", strings.ToUpper(s.Value(t)), strings.ReplaceAll(s.Value(t), "-", ""), "")
	case types.Bytea:
		return s.Pick("", `\x`, `\X`) + s.pieces("a", "AB", "0", " ", "\n", "\f", `\\`, `\001`, `\377`, `\400`, `\08`, `\+12`, `\`, "é")
	}
	return strings.ToUpper(s.Value(t))
}

func (s *Source) textArgument(c Call) (string, bool) {
	named := func(names string) bool { return slices.Contains(strings.Fields(names), c.Name) }
	first := c.Args[0].Kind
	switch kind := c.Type().Kind; {
	case !first.IsString() && first != types.Bytea:
	case kind == types.Int4 && strings.HasPrefix(c.Name, "regexp_"):
		return s.Word("1 1 1 1 1 1 2 2 2 3 5 0 0 -1 2147483647"), true
	case kind == types.Int4 && named("substr substring overlay left right split_part") && s.OneIn(8):
		return s.Word("2147483647 2147483646 -2147483647 -2147483648"), true
	case kind == types.Int4 && named("substr substring overlay left right split_part repeat lpad rpad"):
		return strconv.Itoa(s.Between(-3, 7)), true
	case named("encode decode convert_to convert_from"):
		return s.encodingArgument(c)
	case !kind.IsString():
	case named("~~ ~~* !~~ !~~* like_escape similar_to_escape"):
		return s.likeArgument(c), true
	case named("~ ~* !~ !~*") || strings.HasPrefix(c.Name, "regexp_") || c.Name == "substring" && c.Args[1].Kind == types.Text:
		return s.regexpArgument(c), true
	case named("format") && c.Position == 0:
		return s.pieces("%s", "%s", "%s", "%%", "%1$s", "%2$s", "%0$s", "a", "é", " ", "$", "%", "%3s", "%L"), true
	case named("lower upper initcap") && s.OneIn(2):
		return s.pieces("ab", "Cd", "É", "ö", "ß", "1", " ", " ", "-", "'", ".", ",", "_", "(", "/", "ΑΣ", "ÿ", "µ", "ǆ", "ა") +
			s.subject(), true
	case named("strpos position replace split_part string_to_array string_to_table starts_with ^@ btrim ltrim rtrim translate"):
		if c.Position == 0 {
			return s.subject(), true
		}
		return s.Pick("", "a", "a", "aa", "ab", "B", "é", " ", ".", `\&`, s.subject()), true
	}
	return "", false
}

// subject returns a string of so few letters that patterns often match it, and in several ways.
func (s *Source) subject() string {
	if s.OneIn(8) {
		return s.Value(types.Of(types.Text)) + s.Value(types.Of(types.Text))
	}
	return s.pieces("a", "a", "b", "ab", "c") + s.pieces("a", "b", "ab", "A", "B", " ", "1", "\n", "-", "é", "É") + s.pieces("a", "b")
}

func (s *Source) encodingArgument(c Call) (string, bool) {
	switch {
	case c.Position == 1 && strings.HasPrefix(c.Name, "convert"):
		return s.Word("UTF8 utf-8 unicode LATIN1"), true
	case c.Position == 1:
		return s.Word("hex base64 base64 escape HEX rot13"), true
	case c.Name == "encode" && s.OneIn(3):
		return strings.Repeat("a", 57*s.Between(1, 2)+s.Between(-3, 1)), true
	case c.Name == "decode":
		return s.Pick(base64.StdEncoding.EncodeToString([]byte(s.subject())), s.textOdd(types.Of(types.Bytea)),
			s.pieces("00", "aF", "QR==", "YQ", "=", " ", "\n", "+/", "-")), true
	}
	return "", false
}

func (s *Source) likeArgument(c Call) string {
	switch {
	case c.Position == 1 && strings.HasSuffix(c.Name, "escape"):
		return s.Pick("", `\`, "#", "#", "%", "é", "ab")
	case c.Name == "like_escape":
		return s.pieces("#", "#", `\`, "%", "_", "é", "a")
	case c.Name == "similar_to_escape":
		return s.pieces("%", "_", "(", ")", "|", "[", "[^", "]", "#", `\`, ".") +
			s.pieces("a", "é", "]", "[:alpha:]", "%", "^", "$", `"`, "*")
	case c.Position == 0:
		return s.subject()
	case s.OneIn(3):
		return s.pieces("%", "%", "_", "a", "b") + s.pieces("%", "_", "a", "B", "é", `\%`, `\\`, `\a`, `\`)
	}
	var pattern strings.Builder // one that nearly matches
	for _, r := range strings.Join(c.Earlier, "") {
		pattern.WriteString(s.Pick(string(r), string(r), string(r), strings.ToUpper(string(r)), "_", "%", "%", `\`+string(r)))
	}
	return pattern.String()
}

func (s *Source) regexpArgument(c Call) string {
	switch {
	case c.Position == 0:
		return s.subject()
	case c.Position == 1 && s.OneIn(6):
		const tokens = `a b ( ) (?: [ [^ ] ] - - { } {1 {2,1} , * + ? | ^ $ \ \d \W \1 \x61 \u00e9 \q \m \M [:alpha:] (?i) (?=a) *** .`
		return s.pieces(strings.Fields(tokens)...) + s.pieces(strings.Fields(tokens)...)
	case c.Position == 1 && s.OneIn(8):
		return s.Pick("[", "[^") + s.pieces("a", "b", "-", "-", "]", "^", "+", `\w`, `\D`, "[:upper:]", `\]`, "[", "é") + "]"
	case c.Position == 1:
		return s.Pick("", "", "", "", "", "", "^", "(?i)", "(?n)") + s.regexp(2, s.Pick("", "", "", "", "?")) + s.Pick("", "", "", "$")
	case c.Position == 2 && c.Name == "regexp_replace":
		return "<" + s.pieces("x", `\&`, `\1`, `\2`, `|`, `\\`, `\0`, `\`) + s.Pick(">", "")
	case c.Name == "regexp_replace":
		return s.Pick("g", "g", "g", "gi", "gn", "", "i", "q", "1")
	}
	return s.Pick("", "", "", "", "i", "i", "ic", "n", "m", "p", "w", "ns", "q", "qi", "qn", "g", "x", "z")
}

// regexp returns a valid regular expression, most of whose quantifiers end in a preference.
func (s *Source) regexp(depth int, preference string) string {
	var b strings.Builder
	for range s.Between(1, 2+depth/2) {
		switch {
		case s.OneIn(14):
			b.WriteString(s.Word(`^ $ \y \Y \A \Z \ma a\M`))
			continue
		case depth > 0 && s.OneIn(2):
			b.WriteString(s.Pick("(", "(", "(?:") + s.regexp(depth-1, preference) + ")")
			if !s.OneIn(4) {
				continue
			}
		case s.OneIn(5):
			b.WriteString(s.Word(`\d \s \S \W \n é É [A-Z] [à-ü] [^\s] [\w-] [[:alpha:]] [[:upper:]] [[:lower:]] [[:punct:]] [[:print:]]`))
		default:
			b.WriteString(s.Word(`a a a b b ab ab . . [ab] [^a] \w B`))
		}
		if s.OneIn(2) {
			b.WriteString(s.Word("* * + + ? ? {2} {0,2} {1,} {1,1} {0}"))
			b.WriteString(s.Pick(preference, preference, preference, preference, preference, ""))
		}
	}
	if s.OneIn(6) {
		return b.String() + "|" + s.Pick("", s.regexp(0, preference), s.regexp(0, preference))
	}
	return b.String()
}
