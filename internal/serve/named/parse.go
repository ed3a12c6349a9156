// Package named reads a queries file: plain SQL under "-- name:" lines, and definitions for that to use under "-- define:" lines.
package named

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/sql/query"
)

// Entry is one name and its SQL. It does not change once its Set is in use.
type Entry struct {
	Name string
	// SQL has each definition that it uses written out.
	SQL string
	// Params is the SQL's parameters, as Params gives them.
	Params  []string
	Public  bool
	Refresh time.Duration
	// Writes is set by Check.
	Writes bool
	// Gate is set by FindGates, if the query has one.
	Gate *query.Gate
	// Pending is set by Check, to why a node could not answer the query at that moment.
	Pending error
	// Withdrawn is set by Withdraw, if nobody may call the name.
	Withdrawn bool

	line, sqlLine int    // of the header, and of the SQL's first line
	written       string // the SQL as the file has it
	terminated    bool   // the SQL was followed by a semicolon
	expansions    []expansion

	// A definition is an Entry too, which never leaves this package.
	isDefinition, isSelect bool
	needs                  needs
}

// Set is the entries of a file. The zero Set has none.
type Set struct {
	Entries []*Entry

	sections            []*Entry // the entries and the definitions, in the file's order
	byName, definitions map[string]*Entry
	syntax              Syntax
}

// Find returns the entry with a name, in any letter case, or nil.
func (s *Set) Find(name string) *Entry { return s.byName[strings.ToLower(name)] }

// namespace returns the entries or the definitions, whichever e is among, by their names in lower case.
func (s *Set) namespace(e *Entry) map[string]*Entry {
	if e.isDefinition {
		return s.definitions
	}
	return s.byName
}

// Error is a fault at a line of the file, counted from 1.
type Error struct {
	Line    int
	Message string

	definition *Entry // set if that does not compile by itself
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

func errorAt(line int, format string, args ...any) error {
	return &Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

// identifier is the name of a definition, which also serves as an alias in SQL.
const identifier = `[\pL_][\pL\pN_]*`

var (
	header          = regexp.MustCompile(`(?i)^--+[\s\pZ]*(name|define)[\s\pZ]*:(.*)`)
	validIdentifier = regexp.MustCompile(`^` + identifier + `$`)
	validName       = regexp.MustCompile(`^[\pL_][\pL\pN_./-]*$`)
	newlines        = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// Parse reads a file. It looks only at the tokens of the SQL, and leaves the rest to Check. The syntax is nil for SQLite's.
func Parse(syntax Syntax, text string) (*Set, error) {
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return nil, errorAt(1, "the file is UTF-16: save it as UTF-8")
	}
	text = newlines.Replace(strings.TrimPrefix(text, "\ufeff"))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return nil, errorAt(number, "this is not UTF-8 text: save the file as UTF-8")
		}
	}

	set := &Set{byName: map[string]*Entry{}, definitions: map[string]*Entry{}, syntax: syntax}
	p := parser{text: text, line: 1, set: set, boundary: true}
	tokens, err := lex(syntax, text)
	if err != nil {
		return nil, err
	}
	for _, t := range tokens {
		if err := p.take(t); err != nil {
			return nil, err
		}
	}
	if err := p.finish(); err != nil {
		return nil, err
	}
	return set, set.expand()
}

type parser struct {
	text     string
	at, line int // the start of the last token
	set      *Set

	entry      *Entry
	start, end int  // of its SQL so far, without comments or semicolons at either end
	boundary   bool // no statement is open
	suspect    int  // the line of a comment, before the next statement, that may be meant as a header
}

func (p *parser) take(next token.Token) error {
	p.line, p.at = p.line+strings.Count(p.text[p.at:next.Pos], "\n"), next.Pos
	text := next.Text(p.text)
	switch {
	case next.Kind == token.SPACE || next.Kind == token.EOF:
	case next.Kind == token.COMMENT && strings.HasPrefix(text, "/*"):
		if len(text) < 4 || !strings.HasSuffix(text, "*/") {
			return errorAt(p.line, "this comment is never closed")
		}
		p.note(text)
	case next.Kind == token.COMMENT:
		return p.comment(strings.TrimSpace(text))
	case next.Kind == token.SEMI:
		p.boundary = true
	case p.suspect > 0:
		return errorAt(p.suspect,
			`this looks like a name in another form: write "-- name: NAME" or "-- define: NAME", or reword the comment`)
	case p.entry == nil:
		return errorAt(p.line, `this SQL has no name: put a line such as "-- name: openIssues" above it`)
	case next.Kind == token.ILLEGAL && strings.ContainsAny(text[:1], "'\"`["):
		return errorAt(p.line, "this %s is never closed", text[:1])
	case next.Kind == token.ILLEGAL && text != "{" && text != "}":
		return errorAt(p.line, "unrecognized token: %.20q", text)
	default:
		if p.entry.sqlLine == 0 {
			p.start, p.entry.sqlLine = next.Pos, p.line
		}
		p.end, p.boundary = next.End, false
	}
	return nil
}

func (p *parser) comment(text string) error {
	match := header.FindStringSubmatch(text)
	startsLine := strings.Trim(p.text[strings.LastIndexByte(p.text[:p.at], '\n')+1:p.at], " \t\f\ufeff") == ""
	if match == nil || !startsLine && !p.boundary { // as in: SELECT name, -- name: as shown
		p.note(text)
		return nil
	}
	if err := p.finish(); err != nil {
		return err
	}
	p.entry = &Entry{line: p.line, isDefinition: strings.EqualFold(match[1], "define")}
	p.boundary = true
	p.suspect = 0
	if err := p.entry.readHeader(match[2]); err != nil {
		return err
	}
	taken, key := p.set.namespace(p.entry), strings.ToLower(p.entry.Name)
	if other := taken[key]; other != nil {
		return errorAt(p.line, "the name %s is taken at line %d", p.entry.label(), other.line)
	}
	taken[key] = p.entry
	p.set.sections = append(p.set.sections, p.entry)
	if !p.entry.isDefinition {
		p.set.Entries = append(p.set.Entries, p.entry)
	}
	return nil
}

// note marks a comment that may be meant as a header. Ignoring it would give its statement to the name above, and to whoever may call that.
func (p *parser) note(comment string) {
	if !p.boundary || p.suspect > 0 {
		return
	}
	underHeader := p.entry != nil && p.entry.sqlLine == 0 // where a name is described
	for i, line := range strings.Split(comment, "\n") {
		if underHeader && misspellsHeader(line) || !underHeader && resemblesHeader(line) {
			p.suspect = p.line + i
			return
		}
	}
}

func (p *parser) finish() error {
	if p.entry == nil {
		return nil
	} else if p.entry.sqlLine == 0 {
		return errorAt(p.entry.line, "%s has no SQL", p.entry.label())
	}
	p.entry.written = p.text[p.start:p.end]
	p.entry.terminated = p.boundary
	return nil
}

// sqlcCommands are allowed and ignored, so that one file can serve sqlc too.
var sqlcCommands = []string{":one", ":many", ":exec", ":execresult", ":execrows", ":execlastid"}

func (e *Entry) readHeader(text string) error {
	text, _, _ = strings.Cut(text, " --")
	words := strings.FieldsFunc(text, unicode.IsSpace)
	switch {
	case e.isDefinition && (len(words) == 0 || !validIdentifier.MatchString(words[0])):
		return errorAt(e.line, `"-- define:" must be followed by a name, of letters, digits and _`)
	case e.isDefinition && len(words) > 1:
		return errorAt(e.line, "a definition takes no options: %q can only follow a name that uses it", words[1])
	case len(words) == 0 || !validName.MatchString(words[0]):
		return errorAt(e.line, `"-- name:" must be followed by a name, of letters, digits and _ . / -`)
	}
	e.Name = words[0]
	for _, word := range words[1:] {
		option := strings.ToLower(word)
		interval, isRefresh := strings.CutPrefix(option, "refresh=")
		switch {
		case option == "public" || option == ":public":
			e.Public = true
		case isRefresh:
			var err error
			e.Refresh, err = time.ParseDuration(interval)
			if err != nil || e.Refresh < time.Millisecond {
				return errorAt(e.line, "%q needs an interval of at least 1ms, as in refresh=30s", word)
			}
		case !slices.Contains(sqlcCommands, option):
			return errorAt(e.line, "%q is not an option: a name can be followed by public and refresh=INTERVAL", word)
		}
	}
	return nil
}
