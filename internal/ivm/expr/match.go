package expr

import (
	"errors"

	"github.com/freshet/freshet/internal/data/value"
)

// maxPattern is SQLite's limit on the bytes of a LIKE or GLOB pattern.
const maxPattern = 50_000

var (
	errPattern = errors.New("LIKE or GLOB pattern too complex")
	errEscape  = errors.New("ESCAPE expression must be a single character")
)

// syntax names the special characters of a pattern. Zero stands for none.
type syntax struct {
	many, one, escape, set uint32
	foldCase               bool
}

func (c compiler) match(e *Expr) Func {
	args := c.compileAll(e.Args)
	base := syntax{many: '%', one: '_', foldCase: true}
	if e.Op == Glob {
		base = syntax{many: '*', one: '?', set: '['}
	}
	escaped := len(args) == 3
	return func(env *Env, row value.Row) value.Value {
		text, pattern := args[0](env, row), args[1](env, row)
		escape := null
		if escaped {
			escape = args[2](env, row)
		}
		// This build has SQLITE_LIKE_DOESNT_MATCH_BLOBS, which comes before even NULL.
		if isBlob(text) || isBlob(pattern) {
			return value.NewBool(false)
		}
		s, p := base, pattern.AsText()
		switch {
		case len(p) > maxPattern:
			return fail(env, errPattern)
		case escaped && escape.IsNull():
			return null
		case escaped && !s.setEscape(beforeNUL(escape.AsText())):
			return fail(env, errEscape)
		case text.IsNull() || pattern.IsNull():
			return null
		}
		return value.NewBool(s.matches(beforeNUL(text.AsText()), beforeNUL(p)))
	}
}

// setEscape reports whether text is one character. A wildcard that escapes is no longer a wildcard.
func (s *syntax) setEscape(text string) bool {
	s.escape, text = nextChar(text)
	if s.escape == s.many {
		s.many = 0
	}
	return s.escape != 0 && text == ""
}

// matches takes time in proportion to len(text) × len(pattern) at worst. All
// else in a pattern matches one character, so only the last "many" is ever retried.
func (s *syntax) matches(text, pattern string) bool {
	var retryText, retryPattern string
	for pattern != "" || text != "" {
		if pattern != "" && uint32(pattern[0]) == s.many {
			pattern = pattern[1:]
			if pattern == "" {
				return true
			}
			retryText, retryPattern = text, pattern
			continue
		}
		if text == "" {
			return false
		}
		c, restText := nextChar(text)
		if restPattern, ok := s.accept(c, pattern); ok {
			text, pattern = restText, restPattern
			continue
		}
		if retryText == "" {
			return false
		}
		retryText = retryText[charSize(retryText, leadByte):]
		text, pattern = retryText, retryPattern
	}
	return true
}

// accept reports whether the first element of pattern matches c, and returns what follows it.
func (s *syntax) accept(c uint32, pattern string) (rest string, ok bool) {
	want, rest := nextChar(pattern)
	switch want {
	case 0:
		return "", false
	case s.escape:
		want, rest = nextChar(rest)
	case s.one:
		return rest, true
	case s.set:
		return acceptSet(c, rest)
	}
	return rest, c == want || s.foldCase && c^want == 'a'-'A' && 'a' <= c|want && c|want <= 'z'
}

// acceptSet matches c against the "[^a-z]" whose bracket has just been read.
func acceptSet(c uint32, pattern string) (rest string, ok bool) {
	member, rest := nextChar(pattern)
	inverted := member == '^'
	if inverted {
		member, rest = nextChar(rest)
	}
	found := false
	if member == ']' {
		found = c == ']'
		member, rest = nextChar(rest)
	}
	var low uint32 // the member that a range could start from
	for ; member != 0 && member != ']'; member, rest = nextChar(rest) {
		if member == '-' && low != 0 && rest != "" && rest[0] != ']' {
			member, rest = nextChar(rest)
			found, low = found || low <= c && c <= member, 0
		} else {
			found, low = found || c == member, member
		}
	}
	return rest, member == ']' && found != inverted
}
