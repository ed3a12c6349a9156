package builtin

import (
	"errors"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

func likeOverloads() []*Overload {
	all := []*Overload{
		define("like_escape(text, text) text", escapeLike),
		define("similar_to_escape(text) text", similarToRegexp),
		define("similar_to_escape(text, text) text", similarToRegexp),
	}
	like := func(_ *types.Type, args value.Row) (value.Value, error) {
		matches, err := matchLike(args[0].AsText(), args[1].AsText())
		return value.NewBool(matches), err
	}
	return append(all, defineMatches("~~", like, ignoringCase(like))...)
}

// defineMatches defines an operator for each kind of string, with its forms that are negated (!) and that ignore case (*).
// A bpchar keeps its padding, and a citext always ignores case.
func defineMatches(symbol string, exact, caseless Func) (all []*Overload) {
	for _, operands := range []string{"(text, text)", "(bpchar, text)", "(citext, citext)", "(citext, text)"} {
		for _, star := range []string{"", "*"} {
			match := caseless
			if star == "" && !strings.Contains(operands, "citext") {
				match = exact
			}
			signature := symbol + star + operands + " bool"
			all = append(all, defineSearch(signature, match),
				defineSearch("!"+signature, func(t *types.Type, args value.Row) (value.Value, error) {
					matches, err := match(t, args)
					return value.NewBool(!matches.True()), err
				}))
		}
	}
	return all
}

// maxLikeRetries bounds the bytes of pattern that one match may go through again.
const maxLikeRetries = 1 << 28

var (
	errLikeEscape  = errors.New("LIKE pattern must not end with escape character")
	errEscapeWidth = errors.New("invalid escape string: it must be empty or one character")
)

// matchLike goes back only to the latest %, since whatever an earlier one could take, that can take as well.
// As in Postgres, an escape at the end of the pattern is an error only if the match gets that far.
func matchLike(text, pattern string) (bool, error) {
	var retryText, retryPattern string
	for retried := 0; text != ""; {
		switch {
		case pattern == `\`:
			return false, errLikeEscape
		case pattern == "":
		case pattern[0] == '%':
			wildcards := pattern[:len(pattern)-len(strings.TrimLeft(pattern, "%_"))]
			for range strings.Count(wildcards, "_") {
				if text == "" {
					return false, nil
				}
				text = text[characterWidth(text):]
			}
			switch pattern = pattern[len(wildcards):]; pattern {
			case "":
				return true, nil
			case `\`:
				return false, errLikeEscape
			}
			retryText, retryPattern = text, pattern
			continue
		case pattern[0] == '_':
			text, pattern = text[characterWidth(text):], pattern[1:]
			continue
		default:
			if literal := strings.TrimPrefix(pattern, `\`); literal[0] == text[0] {
				text, pattern = text[1:], literal[1:]
				continue
			}
		}
		if retryPattern == "" {
			return false, nil
		}
		if retried += len(retryPattern) - len(pattern); retried > maxLikeRetries {
			return false, types.Unsupported("a LIKE that takes this much work")
		}
		skipped := strings.IndexByte(retryText[1:], strings.TrimPrefix(retryPattern, `\`)[0])
		if skipped < 0 {
			return false, nil
		}
		retryText = retryText[1+skipped:]
		text, pattern = retryText, retryPattern
	}
	return strings.TrimLeft(pattern, "%") == "", nil
}

// escapeLike rewrites a pattern so that its escape character is the backslash.
func escapeLike(_ *types.Type, args value.Row) (value.Value, error) {
	pattern, escape := args[0].AsText(), args[1].AsText()
	if characterWidth(escape) != len(escape) {
		return value.Value{}, errEscapeWidth
	}
	if escape == `\` {
		return value.NewText(pattern), nil
	}
	var b textBuilder
	escaped := false
	for character := range strings.SplitSeq(pattern, "") {
		switch {
		case escaped:
			escaped = false
		case character == escape:
			character, escaped = `\`, true
		case character == `\`:
			character = `\\`
		}
		b.add(character)
	}
	return b.result()
}

// similarSymbols has the characters that SIMILAR TO reads otherwise than a regular expression does, outside brackets.
var similarSymbols = map[string]string{"%": ".*", "_": ".", "(": "(?:", `\`: `\\`, ".": `\.`, "^": `\^`, "$": `\$`}

// similarToRegexp returns the regular expression that Postgres makes of a pattern of SIMILAR TO.
func similarToRegexp(_ *types.Type, args value.Row) (value.Value, error) {
	pattern, escape := args[0].AsText(), optionalText(args, 1, `\`)
	if characterWidth(escape) != len(escape) {
		return value.Value{}, errEscapeWidth
	}
	// Releases of Postgres differ on where such a bracket expression ends.
	if strings.Contains(pattern, "[]") || strings.Contains(pattern, "[^]") || len(escape) > 1 {
		return value.Value{}, types.Unsupported("SIMILAR TO with a ] first in brackets, or with an escape beyond ASCII,")
	}
	var b textBuilder
	b.add("^(?:")
	escaped, brackets := false, 0
	for character := range strings.SplitSeq(pattern, "") {
		switch {
		case escaped && character == `"` && brackets == 0:
			return value.Value{}, types.Unsupported("SIMILAR TO with an escaped double quote")
		case escaped:
			character, escaped = `\`+character, false
		case character == escape:
			character, escaped = "", true
		case character == "[":
			brackets++
		case character == "]" && brackets > 0:
			brackets--
		case similarSymbols[character] != "" && (brackets == 0 || character == `\`):
			character = similarSymbols[character]
		}
		b.add(character)
	}
	b.add(")$")
	return b.result()
}
