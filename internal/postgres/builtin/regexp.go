package builtin

import (
	"errors"
	"regexp"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

func regexpOverloads() []*Overload {
	all := defineMatches("~", regexpLike, withArgument("i", regexpLike))
	// Each of these takes a string, a pattern and any leading part of some more arguments.
	for _, f := range []struct {
		name, optional, result string
		call                   Func
	}{
		{"regexp_like", "text", "bool", regexpLike},
		{"regexp_match", "text", "text[]", regexpMatch},
		{"regexp_count", "int4 text", "int4", regexpCount},
		{"regexp_substr", "int4 int4 text int4", "text", regexpSubstr},
		{"regexp_split_to_array", "text", "text[]", regexpSplit},
		{"regexp_split_to_table", "text", "setof text", regexpSplit},
	} {
		optional := strings.Fields(f.optional)
		for n := range len(optional) + 1 {
			all = append(all, defineSearch(f.name+"(text, text, "+strings.Join(optional[:n], ", ")+") "+f.result, f.call))
		}
	}
	return append(all,
		defineSearch("substring(text, text) text", regexpSubstring),
		define("substring(text, text, text) text", nil),
		defineSearch("regexp_replace(text, text, text) text", regexpReplace),
		defineSearch("regexp_replace(text, text, text, text) text", regexpReplace),
		defineSearch("regexp_replace(text, text, text, int4) text", regexpReplaceFrom),
		defineSearch("regexp_replace(text, text, text, int4, int4) text", regexpReplaceFrom),
		defineSearch("regexp_replace(text, text, text, int4, int4, text) text", regexpReplaceFrom),

		// The extension citext has its own, which it builds on regular expressions that ignore case.
		defineSearch("regexp_match(citext, citext) text[]", withArgument("i", regexpMatch)),
		defineSearch("regexp_replace(citext, citext, text) text", withArgument("i", regexpReplace)),
		defineSearch("regexp_replace(citext, citext, text, text) text", regexpReplaceCitext),
		defineSearch("replace(citext, citext, citext) text", withArgument("giq", regexpReplace)),
		defineSearch("split_part(citext, citext, int4) text", splitPartCitext),
	)
}

// withArgument gives a function one more, at the end.
func withArgument(last string, call Func) Func {
	return func(t *types.Type, args value.Row) (value.Value, error) {
		return call(t, append(args[:len(args):len(args)], value.NewText(last)))
	}
}

// searchArguments starts the search of a function that takes a string and a pattern, and perhaps flags at some position.
func searchArguments(t *types.Type, args value.Row, flagsAt int, need regexpNeed) (*regexpSearch, error) {
	flags := optionalText(args, flagsAt, "")
	if strings.Contains(flags, "g") {
		return nil, errors.New(`this function does not support the "global" option`)
	}
	return newRegexpSearch(t.Collation, args[0].AsText(), args[1].AsText(), flags, need)
}

// group returns a part of a match, of which 0 is the whole, or NULL if there is none.
func (s *regexpSearch) group(match []int, n int) value.Value {
	if n >= len(match)/2 || match[2*n] < 0 {
		return value.Value{}
	}
	return value.NewText(s.text[match[2*n]:match[2*n+1]])
}

func regexpLike(t *types.Type, args value.Row) (value.Value, error) {
	s, err := searchArguments(t, args, 2, needWhether)
	if err != nil {
		return value.Value{}, err
	}
	matches := s.matches()
	return value.NewBool(matches), s.err
}

// searchGroups is searchArguments for a function that gives the whole match of a pattern which has no groups.
func searchGroups(t *types.Type, args value.Row, flagsAt int) (s *regexpSearch, firstGroup int, err error) {
	if s, err = searchArguments(t, args, flagsAt, needWhere); err != nil || s.fromStart.NumSubexp() == 0 {
		return s, 0, err
	}
	s, err = searchArguments(t, args, flagsAt, needGroups)
	return s, 1, err
}

func regexpMatch(t *types.Type, args value.Row) (value.Value, error) {
	s, first, err := searchGroups(t, args, 2)
	if err != nil {
		return value.Value{}, err
	}
	match := s.next()
	if match == nil {
		return value.Value{}, s.err
	}
	var groups value.Row
	for n, size := first, 0; n < len(match)/2; n++ {
		if size += match[2*n+1] - match[2*n]; size > maxResultBytes {
			return value.Value{}, errTextTooLong
		}
		groups = append(groups, s.group(match, n))
	}
	return types.Of(types.Text).NewArray(groups), nil
}

func regexpSubstring(t *types.Type, args value.Row) (value.Value, error) {
	s, first, err := searchGroups(t, args, 2)
	if err != nil {
		return value.Value{}, err
	}
	match := s.next()
	return s.group(match, first), s.err
}

func regexpCount(t *types.Type, args value.Row) (value.Value, error) {
	start := optionalCount(args, 2, 1)
	if start < 1 {
		return value.Value{}, errTextParameter("start")
	}
	s, err := searchArguments(t, args, 3, needWhere)
	if err != nil {
		return value.Value{}, err
	}
	var count int64
	for s.startAt(start); s.next() != nil; {
		count++
	}
	return value.NewInt(count), s.err
}

func regexpSubstr(t *types.Type, args value.Row) (value.Value, error) {
	start, n, group := optionalCount(args, 2, 1), optionalCount(args, 3, 1), int(optionalCount(args, 5, 0))
	switch {
	case start < 1:
		return value.Value{}, errTextParameter("start")
	case n < 1:
		return value.Value{}, errTextParameter("n")
	case group < 0:
		return value.Value{}, errTextParameter("subexpr")
	}
	s, err := searchArguments(t, args, 4, needWhere)
	if group > 0 {
		var first int
		s, first, err = searchGroups(t, args, 4)
		group += first - 1
	}
	if err != nil {
		return value.Value{}, err
	}
	s.startAt(start)
	match := s.next()
	for ; n > 1 && match != nil; n-- {
		match = s.next()
	}
	return s.group(match, group), s.err
}

func regexpSplit(t *types.Type, args value.Row) (value.Value, error) {
	parts, err := regexpParts(t, args)
	if err != nil {
		return value.Value{}, err
	}
	return types.Of(types.Text).NewArray(parts), nil
}

func regexpParts(t *types.Type, args value.Row) (parts value.Row, err error) {
	s, err := searchArguments(t, args, 2, needWhere)
	if err != nil {
		return nil, err
	}
	done := 0
	for match := s.next(); match != nil; match = s.next() {
		if len(parts) == maxResultParts {
			return nil, errTooManyParts
		}
		// An empty match does not count at either end of the text, or right after another match.
		if match[0] < len(s.text) && match[1] > done {
			parts = append(parts, value.NewText(s.text[done:match[0]]))
			done = match[1]
		}
	}
	return append(parts, value.NewText(s.text[done:])), s.err
}

func splitPartCitext(t *types.Type, args value.Row) (value.Value, error) {
	parts, err := regexpParts(t, value.Row{args[0], args[1], value.NewText("iq")})
	if n := args[2].AsInt(); err == nil && n >= 1 && n <= int64(len(parts)) {
		return parts[n-1], nil
	}
	return value.Value{}, err
}

func regexpReplace(t *types.Type, args value.Row) (value.Value, error) {
	flags, n := optionalText(args, 3, ""), int64(1)
	if strings.Contains(flags, "g") {
		n = 0
	}
	return replaceMatches(t, args, flags, 1, n)
}

func regexpReplaceCitext(t *types.Type, args value.Row) (value.Value, error) {
	flags := args[3].AsText()
	if !strings.Contains(flags, "c") {
		flags += "i"
	}
	return regexpReplace(t, value.Row{args[0], args[1], args[2], value.NewText(flags)})
}

func regexpReplaceFrom(t *types.Type, args value.Row) (value.Value, error) {
	start, n := args[3].AsInt(), optionalCount(args, 4, 1)
	switch {
	case start < 1:
		return value.Value{}, errTextParameter("start")
	case n < 0:
		return value.Value{}, errTextParameter("n")
	}
	return replaceMatches(t, args, optionalText(args, 5, ""), start, n)
}

// groupReference matches a replacement that has one of \1 to \9.
var groupReference = regexp.MustCompile(`^(?s:[^\\]|\\.)*\\[1-9]`)

// replaceMatches replaces the nth match from a position, or all of them if n is 0.
func replaceMatches(t *types.Type, args value.Row, flags string, start, n int64) (value.Value, error) {
	replacement, need := args[2].AsText(), needWhere
	if strings.Contains(replacement, `\`) && groupReference.MatchString(replacement) {
		need = needGroups
	}
	s, err := newRegexpSearch(t.Collation, args[0].AsText(), args[1].AsText(), strings.ReplaceAll(flags, "g", ""), need)
	if err != nil {
		return value.Value{}, err
	}
	var b textBuilder
	s.startAt(start)
	done := 0
	for count := int64(1); n == 0 || count <= n; count++ {
		match := s.next()
		if match == nil {
			break
		}
		if count*int64(len(replacement)) > maxRegexpWork { // which need not fill the result, since groups may be empty
			return value.Value{}, errRegexpWork
		}
		if count >= n {
			b.add(s.text[done:match[0]])
			s.expand(&b, replacement, match)
			done = match[1]
		}
	}
	if s.err != nil {
		return value.Value{}, s.err
	}
	b.add(s.text[done:])
	return b.result()
}

func (s *regexpSearch) expand(b *textBuilder, replacement string, match []int) {
	for {
		plain, rest, found := strings.Cut(replacement, `\`)
		if b.add(plain); !found {
			return
		}
		n := -1
		if rest != "" {
			n = strings.IndexByte("&123456789", rest[0])
		}
		if n < 0 {
			b.add(`\`)
			replacement = strings.TrimPrefix(rest, `\`)
			continue
		}
		if group := s.group(match, n); !group.IsNull() {
			b.add(group.AsText())
		}
		replacement = rest[1:]
	}
}
