package builtin

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/postgres/types"
)

// regexpOptions are the flags that change what a pattern means.
type regexpOptions struct {
	caseless, literal bool
	// stopAtNewline keeps . and [^x] from matching one, and anchorAtNewline lets ^ and $ match beside one.
	stopAtNewline, anchorAtNewline bool
}

func (o *regexpOptions) set(flags string) error {
	for _, flag := range flags {
		switch flag {
		case 'i', 'c':
			o.caseless = flag == 'i'
		case 'n', 'm', 'p', 'w', 's':
			o.stopAtNewline, o.anchorAtNewline = flag != 'w' && flag != 's', flag != 'p' && flag != 's'
		case 'q':
			o.literal = true
		case 't':
		case 'b', 'e', 'x':
			return types.Unsupported("the flag %c of a regular expression", flag)
		default:
			return errors.New("invalid regular expression option")
		}
	}
	return nil
}

// regexpTranslator rewrites one of Postgres's regular expressions as one of Go's that matches the same strings.
// It spells out every character and class, so that none of Go's own rules for cases and classes applies.
type regexpTranslator struct {
	regexpOptions
	casing types.Casing
	rest   string
	out    strings.Builder
	err    error

	// greedy and lazy say which preferences the pattern has. An alternation is greedy.
	greedy, lazy bool
	// disputed has, by class, a test for the characters on which the translation may be wrong.
	disputed map[string]func(rune) bool
	// folded counts the characters whose cases have been looked up.
	folded int
}

func (t *regexpTranslator) invalid(reason string) {
	t.fail(errors.New("invalid regular expression: " + reason))
}
func (t *regexpTranslator) refuse(what string) {
	t.fail(types.Unsupported("%s in a regular expression", what))
}

// fail keeps the first error, and ends the input so that every loop stops.
func (t *regexpTranslator) fail(err error) {
	if t.rest = ""; t.err == nil {
		t.err = err
	}
}

func (t *regexpTranslator) take(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *regexpTranslator) next() rune {
	r, width := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[width:]
	return r
}

var (
	regexpEmbedded = regexp.MustCompile(`^\(\?([a-z]+)\)`)
	regexpBound    = regexp.MustCompile(`^\{(\d+)(,(\d*))?\}`)
	// regexpWordStart matches the start of a pattern that must start with a character of a word.
	regexpWordStart = regexp.MustCompile(`^(?:\w|\\[wd])(?:[^*?{]|$)`)
)

func (t *regexpTranslator) translate() {
	if t.literal && (t.stopAtNewline || t.anchorAtNewline) {
		t.invalid("a literal pattern takes no flag for newlines")
	}
	if embedded := regexpEmbedded.FindStringSubmatch(t.rest); embedded != nil && !t.literal {
		t.take(embedded[0])
		if err := t.set(embedded[1]); err != nil {
			t.fail(err)
		}
	} else if strings.HasPrefix(t.rest, "***") && !t.literal {
		t.refuse("the prefix ***")
	}
	for t.literal && t.rest != "" {
		t.out.WriteString("[" + t.cases(t.next()) + "]")
	}
	depth, afterWord := 0, false
	for t.rest != "" {
		endsWord := regexpWordStart.MatchString(t.rest)
		switch {
		case t.take("|"):
			t.out.WriteByte('|')
			t.greedy = true
		case t.take("(?:"):
			t.out.WriteString("(?:")
			depth++
		case t.take("(?"):
			t.refuse("a lookahead, a lookbehind or any other (? but (?:")
		case t.take("("):
			t.out.WriteByte('(')
			depth++
		case t.take(")"):
			if depth--; depth < 0 {
				t.invalid("parentheses () not balanced")
			}
			t.out.WriteByte(')')
			t.quantifier()
		case !t.constraint(afterWord):
			t.atom()
			t.quantifier()
		}
		afterWord = endsWord
	}
	if depth != 0 {
		t.invalid("parentheses () not balanced")
	}
}

// constraint translates what matches no character, if that is next.
func (t *regexpTranslator) constraint(afterWord bool) bool {
	boundary := `\b`
	switch {
	case t.anchorAtNewline && (t.rest[0] == '^' || t.rest[0] == '$'):
		t.out.WriteString("(?m:" + string(t.next()) + ")")
		return true
	case t.take("^"), t.take(`\A`):
		t.out.WriteString(`\A`)
		return true
	case t.take("$"), t.take(`\Z`):
		t.out.WriteString(`\z`)
		return true
	case t.take(`\Y`):
		boundary = `\B`
	case t.take(`\m`): // Go has no start or end of a word, but beside a letter a boundary can only be that
		if !regexpWordStart.MatchString(t.rest) {
			t.refuse(`a \m that is not before a letter or a digit`)
		}
	case t.take(`\M`):
		if !afterWord {
			t.refuse(`a \M that is not after a letter or a digit`)
		}
	case !t.take(`\y`):
		return false
	}
	if t.out.WriteString(boundary); t.casing != types.ASCII {
		t.disputed["boundary"] = isWideLetter
	}
	return true
}

func (t *regexpTranslator) atBound() bool {
	return len(t.rest) > 1 && t.rest[0] == '{' && '0' <= t.rest[1] && t.rest[1] <= '9'
}

func (t *regexpTranslator) atom() {
	switch {
	case t.atBound() || strings.IndexByte("*+?", t.rest[0]) >= 0:
		t.invalid("quantifier operand invalid")
	case t.take("."):
		if t.stopAtNewline {
			t.out.WriteString(`[^\n]`)
		} else {
			t.out.WriteString(`(?s:.)`)
		}
	case t.take("["):
		t.brackets()
	case t.atClassEscape():
		letter := t.rest[1]
		t.rest = t.rest[2:]
		t.out.WriteString("[")
		if letter < 'a' {
			t.out.WriteString("^")
		}
		t.out.WriteString(t.class(classEscapes[letter]) + "]")
	default:
		t.out.WriteString("[" + t.cases(t.character()) + "]")
	}
}

func (t *regexpTranslator) quantifier() {
	const maxBound = 255
	exact := false
	switch {
	case t.atBound():
		bound := regexpBound.FindStringSubmatch(t.rest)
		if bound == nil {
			t.invalid("invalid repetition count(s)")
			return
		}
		t.take(bound[0])
		least, _ := strconv.Atoi(bound[1]) // one that overflows is too great as it is
		most, _ := strconv.Atoi(bound[3])
		if least > maxBound || most > maxBound || bound[3] != "" && most < least {
			t.invalid("invalid repetition count(s)")
		}
		switch exact = bound[2] == ""; {
		case exact:
			fmt.Fprintf(&t.out, "{%d}", least)
		case bound[3] == "":
			fmt.Fprintf(&t.out, "{%d,}", least)
		default:
			fmt.Fprintf(&t.out, "{%d,%d}", least, most)
		}
	case t.rest != "" && strings.IndexByte("*+?", t.rest[0]) >= 0:
		t.out.WriteRune(t.next())
	default:
		return
	}
	switch isLazy := t.take("?"); {
	case exact: // which has no preference of its own
	case isLazy:
		t.out.WriteByte('?')
		t.lazy = true
	default:
		t.greedy = true
	}
}

var (
	classEscapes     = map[byte]string{'d': "digit", 's': "space", 'w': "word", 'D': "digit", 'S': "space", 'W': "word"}
	characterEscapes = map[rune]rune{'a': '\a', 'b': '\b', 'B': '\\', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}
)

func (t *regexpTranslator) atClassEscape() bool {
	return len(t.rest) > 1 && t.rest[0] == '\\' && classEscapes[t.rest[1]] != ""
}

// character reads one, which may be an escape.
func (t *regexpTranslator) character() rune {
	if !t.take(`\`) {
		return t.next()
	}
	if t.rest == "" {
		t.invalid(`invalid escape \ sequence`)
	}
	switch r := t.next(); {
	case characterEscapes[r] != 0:
		return characterEscapes[r]
	case r == 'u':
		return t.codePoint(4, 4)
	case r == 'U':
		return t.codePoint(8, 8)
	case r == 'x':
		return t.codePoint(1, 255)
	case '0' <= r && r <= '9':
		t.refuse("a back reference or an octal escape")
	case r == 'c' || r >= utf8.RuneSelf:
		t.refuse(`a \ before c or before a character beyond ASCII`)
	case unicode.IsLetter(r):
		t.invalid(`invalid escape \ sequence`)
	default:
		return r
	}
	return 0
}

func (t *regexpTranslator) codePoint(fewest, most int) rune {
	digits := min(most, len(t.rest)-len(strings.TrimLeft(t.rest, "0123456789abcdefABCDEF")))
	code, err := strconv.ParseInt(t.rest[:digits], 16, 32)
	switch t.rest = t.rest[digits:]; {
	case digits < fewest:
		t.invalid(`invalid escape \ sequence`)
	case err != nil || !utf8.ValidRune(rune(code)):
		t.refuse("an escape that is no character of Unicode")
	}
	return rune(code)
}

// cases returns what a character matches, as the inside of brackets.
func (t *regexpTranslator) cases(r rune) string {
	if !t.caseless || t.casing == types.ASCII && r >= utf8.RuneSelf {
		return fmt.Sprintf(`\x{%x}`, r)
	}
	return fmt.Sprintf(`\x{%x}\x{%x}`, unicode.ToLower(r), unicode.ToUpper(r))
}

func (t *regexpTranslator) class(name string) string {
	if t.caseless && (name == "upper" || name == "lower") {
		name = "alpha"
	}
	class, found := characterClasses[name]
	if !found {
		t.invalid("invalid character class")
	}
	if t.casing == types.ASCII || class.disputed == nil {
		return class.ascii
	}
	t.disputed[name] = class.disputed
	return class.ascii + class.beyond
}

// brackets translates a bracket expression, after its [.
func (t *regexpTranslator) brackets() {
	var members strings.Builder
	negated := t.take("^")
	var complements []string
	for first := true; first || !t.take("]"); first = false {
		switch {
		case t.rest == "":
			t.invalid("brackets [] not balanced")
			return
		case t.take("[."), t.take("[="), t.take("[:<"), t.take("[:>"):
			t.refuse("a collating element, an equivalence class or [[:<:]]")
		case t.take("[:"):
			var name string
			name, t.rest, _ = strings.Cut(t.rest, ":]")
			members.WriteString(t.class(name))
		case t.atClassEscape():
			letter := t.rest[1]
			if t.rest = t.rest[2:]; letter < 'a' {
				complements = append(complements, t.class(classEscapes[letter]))
			} else {
				members.WriteString(t.class(classEscapes[letter]))
			}
		case !first && t.atRange():
			t.invalid("invalid character range")
		default:
			members.WriteString(t.characterOrRange())
		}
	}
	switch {
	case negated && complements != nil:
		t.refuse(`\D, \S or \W inside [^]`)
	case negated && t.stopAtNewline:
		t.out.WriteString(`[^\n` + members.String() + "]")
	case negated:
		t.out.WriteString("[^" + members.String() + "]")
	default:
		var choices []string
		if members.Len() > 0 {
			choices = append(choices, "["+members.String()+"]")
		}
		for _, class := range complements {
			choices = append(choices, "[^"+class+"]")
		}
		t.out.WriteString("(?:" + strings.Join(choices, "|") + ")")
	}
}

func (t *regexpTranslator) atRange() bool {
	return len(t.rest) > 1 && t.rest[0] == '-' && t.rest[1] != ']'
}

func (t *regexpTranslator) characterOrRange() string {
	const maxFolded = 1 << 16
	low := t.character()
	if !t.atRange() {
		return t.cases(low)
	}
	if t.take("-"); t.take("[:") || t.take("[=") || t.take("[.") {
		t.refuse("a range that ends in a class or a collating element")
	}
	high := t.character()
	if high < low {
		t.invalid("invalid character range")
	}
	var members strings.Builder
	fmt.Fprintf(&members, `\x{%x}-\x{%x}`, low, high)
	for r := low; t.caseless && r <= high && t.err == nil && (r < utf8.RuneSelf || t.casing != types.ASCII); r++ {
		if t.folded++; t.folded > maxFolded {
			t.refuse("so wide a range that ignores case")
		}
		if unicode.ToLower(r) != r || unicode.ToUpper(r) != r {
			members.WriteString(t.cases(r))
		}
	}
	return members.String()
}
