package builtin

import (
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/freshet/freshet/internal/postgres/types"
)

const (
	maxRegexpBytes        = 4 << 10
	maxRegexpInstructions = 10_000
	// maxRegexpWork bounds the characters that one call reads, times the instructions that each may go through.
	maxRegexpWork = 1 << 28
)

var (
	errRegexpSize = types.Unsupported("so large a regular expression")
	errRegexpWork = types.Unsupported("a regular expression that takes this much work")
)

// regexpNeed is how much a caller needs to know of a match. The more it is, the fewer patterns are known to agree with Postgres.
type regexpNeed int

const (
	needWhether regexpNeed = iota
	needWhere
	needGroups
)

type regexpKey struct {
	pattern string
	options regexpOptions
	casing  types.Casing
}

// compiledRegexp is immutable.
type compiledRegexp struct {
	fromStart *regexp.Regexp
	// resumed matches any one character first. Go cannot start in the middle of a text, and ^ and \y must see what comes before.
	resumed      func() (*regexp.Regexp, error)
	instructions int
	gives        regexpNeed
	disputed     map[string]func(rune) bool
}

var compiledRegexps, _ = lru.New[regexpKey, *compiledRegexp](128)

func compileRegexp(key regexpKey) (*compiledRegexp, error) {
	if re, found := compiledRegexps.Get(key); found {
		return re, nil
	}
	if len(key.pattern) > maxRegexpBytes {
		return nil, errRegexpSize
	}
	key.pattern = strings.Clone(key.pattern)
	t := regexpTranslator{regexpOptions: key.options, casing: key.casing, rest: key.pattern, disputed: map[string]func(rune) bool{}}
	if t.translate(); t.err != nil {
		return nil, t.err
	}
	source := t.out.String()
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, errRegexpSize
	}
	re := &compiledRegexp{instructions: countInstructions(tree), disputed: t.disputed}
	if re.instructions > maxRegexpInstructions {
		return nil, errRegexpSize
	}
	lazy := t.lazy
	switch {
	case !lazy && groupsAgree(tree), lazy && !t.greedy && isChain(tree):
		re.gives = needGroups
	case !lazy:
		re.gives = needWhere
	}
	compile := func(source string) (*regexp.Regexp, error) {
		compiled, err := regexp.Compile(source)
		if err != nil {
			return nil, errRegexpSize
		}
		if !lazy {
			compiled.Longest()
		}
		return compiled, nil
	}
	re.resumed = sync.OnceValues(func() (*regexp.Regexp, error) { return compile("(?s:.)(?:" + source + ")") })
	if re.fromStart, err = compile(source); err != nil {
		return nil, err
	}
	compiledRegexps.Add(key, re)
	return re, nil
}

// countInstructions estimates the size of a program without making it.
func countInstructions(re *syntax.Regexp) int {
	count := 1
	if re.Op == syntax.OpLiteral {
		count = len(re.Rune)
	}
	for _, sub := range re.Sub {
		count += countInstructions(sub) * max(re.Min, re.Max, 1)
	}
	return count
}

// regexpSearch finds the matches of a pattern in one text.
type regexpSearch struct {
	*compiledRegexp
	text string
	// from is where the next match may start.
	from int
	// allowance is how many more characters may be read.
	allowance int
	err       error
}

func newRegexpSearch(c types.Collation, text, pattern, flags string, need regexpNeed) (*regexpSearch, error) {
	key := regexpKey{pattern: pattern, casing: c.Case}
	if c.Unknown != "" {
		key.casing = types.Simple // so that the classes say that they are in dispute
	}
	if err := key.options.set(flags); err != nil {
		return nil, err
	}
	re, err := compileRegexp(key)
	switch {
	case err != nil:
		return nil, err
	case c.Unknown != "" && (key.options.caseless || len(re.disputed) > 0 || regexpEmbedded.MatchString(pattern)):
		return nil, checkCases(c)
	case re.gives < need && re.gives == needWhether:
		return nil, types.Unsupported("the extent of a match of a regular expression that has such a lazy quantifier")
	case re.gives < need:
		return nil, types.Unsupported("the groups of a regular expression in which they repeat or can match in several ways")
	}
	for class, isDisputed := range re.disputed {
		if strings.ContainsFunc(text, isDisputed) {
			return nil, types.Unsupported("a regular expression's %s class, for a character on which locale providers may differ,", class)
		}
	}
	return &regexpSearch{compiledRegexp: re, text: text, allowance: maxRegexpWork / re.instructions}, nil
}

func (s *regexpSearch) matches() bool {
	if len(s.text) < s.allowance {
		return s.fromStart.MatchString(s.text)
	}
	return s.next() != nil
}

// next returns the offsets of a match and its groups, or nil at the end or after an error.
// Unlike Go, Postgres finds an empty match right after another match.
func (s *regexpSearch) next() []int {
	if s.from > len(s.text) || s.err != nil {
		return nil
	}
	re, base := s.fromStart, 0
	if s.from > 0 {
		if re, s.err = s.resumed(); s.err != nil {
			return nil
		}
		_, width := utf8.DecodeLastRuneInString(s.text[:s.from])
		base = s.from - width
	}
	match := s.find(re, s.text[base:])
	if match == nil || s.err != nil {
		return nil
	}
	for i, offset := range match {
		if offset >= 0 {
			match[i] += base
		}
	}
	if s.from > 0 {
		match[0] += characterWidth(s.text[match[0]:])
	}
	if s.from = match[1]; match[0] == match[1] {
		s.from += max(characterWidth(s.text[s.from:]), 1)
	}
	return match
}

// find takes the quick way while there is allowance to spare for reading all of text, and then counts what is really read.
func (s *regexpSearch) find(re *regexp.Regexp, text string) []int {
	if s.allowance-len(text) > maxRegexpWork/s.instructions/2 {
		s.allowance -= len(text)
		return re.FindStringSubmatchIndex(text)
	}
	return re.FindReaderSubmatchIndex(&meteredReader{s, text})
}

// startAt makes the search start at a character, counted from 1.
func (s *regexpSearch) startAt(position int64) {
	if s.from = characterOffset(s.text, position-1); position-1 > int64(utf8.RuneCountInString(s.text[:s.from])) {
		s.from++ // beyond the end, where not even an empty match is
	}
}

type meteredReader struct {
	search *regexpSearch
	rest   string
}

func (m *meteredReader) ReadRune() (r rune, width int, err error) {
	if m.search.allowance--; m.search.allowance < 0 {
		m.search.err = errRegexpWork
	}
	if m.rest == "" || m.search.err != nil {
		return 0, 0, io.EOF
	}
	r, width = utf8.DecodeRuneInString(m.rest)
	m.rest = m.rest[width:]
	return r, width, nil
}
