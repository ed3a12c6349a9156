package typegen

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/typeset"
)

// printer writes sets as types of TypeScript.
type printer struct {
	Options
	// imports has the types of the client that have been used.
	imports map[string]bool
}

// place is where a value is.
type place uint8

const (
	inParams place = iota
	inRow
	// inUnconverted is in a row, where the client cannot be told to turn 0 and 1 into booleans.
	inUnconverted
)

func (p *printer) imported(name string) string {
	p.imports[name] = true
	return name
}

// params returns the type of a name's parameters.
func (p *printer) params(s typeset.Set) string {
	if s.Has(typeset.Array) {
		return p.array(s, inParams)
	}
	return p.object(s, inParams, "")
}

func (p *printer) typeOf(s typeset.Set, at place) string {
	return strings.Join(p.alternatives(s, at), " | ")
}

// alternatives returns the members of a union.
func (p *printer) alternatives(s typeset.Set, at place) []string {
	if at == inRow && !convertible(s) {
		at = inUnconverted
	}
	const scalars = typeset.Numbers | typeset.Text | typeset.Blob
	switch isUnknown := s.Without(typeset.Null).Kinds == scalars && s.Texts == nil && p.isBig(s); {
	case s.Has(typeset.AnyJSON) && s.Has(typeset.Blob):
		return []string{p.imported("JsonValue"), "Uint8Array"}
	case s.Has(typeset.AnyJSON):
		return []string{p.imported("JsonValue")}
	case isUnknown && s.Has(typeset.Null):
		return []string{p.imported("SqlValue")}
	case isUnknown:
		return []string{"NonNullable<" + p.imported("SqlValue") + ">"}
	case s.Kinds == 0:
		return []string{"never"}
	}

	var all []string
	isTruth := s.IsTruth() && at != inUnconverted
	if isTruth || s.Has(typeset.Boolean) {
		all = append(all, "boolean")
	}
	if !isTruth {
		all = append(all, p.numbers(s)...)
	}
	if s.Has(typeset.Text) && s.Texts == nil {
		all = append(all, "string")
	} else if s.Has(typeset.Text) {
		for _, text := range s.Texts {
			all = append(all, quote(text))
		}
	}
	if s.Has(typeset.Blob) {
		all = append(all, "Uint8Array")
	}
	if s.Has(typeset.Array) {
		all = append(all, p.array(s, at))
	}
	if s.Has(typeset.Object) {
		all = append(all, p.object(s, at, "readonly "))
	}
	if s.Has(typeset.Null) {
		all = append(all, "null")
	}
	return all
}

func (p *printer) isBig(s typeset.Set) bool {
	return s.Has(typeset.Integer) && !s.Integers.Within(typeset.SafeIntegers) && !p.SafeIntegers
}

func (p *printer) numbers(s typeset.Set) (all []string) {
	switch {
	case p.isBig(s):
		return []string{"number", "bigint"}
	case s.Kinds&typeset.Numbers == typeset.Integer && s.Listed != nil:
		for _, n := range slices.Sorted(slices.Values(s.Listed)) {
			all = append(all, strconv.FormatInt(n, 10))
		}
	case s.Has(typeset.Numbers):
		return []string{"number"}
	}
	return all
}

func (p *printer) array(s typeset.Set, at place) string {
	if s.Element == nil {
		items := make([]string, len(s.Items))
		for i, item := range s.Items {
			items[i] = p.typeOf(item, at)
		}
		return "readonly " + enclose("[", items, ",", "]")
	}
	element := p.alternatives(*s.Element, at)
	if len(element) > 1 || strings.HasPrefix(element[0], "readonly ") {
		return "readonly (" + strings.Join(element, " | ") + ")[]"
	}
	return "readonly " + element[0] + "[]"
}

func (p *printer) object(s typeset.Set, at place, modifier string) string {
	if s.Entry != nil {
		return enclose("{", []string{modifier + "[key: string]: " + p.typeOf(*s.Entry, at)}, ";", "}")
	} else if len(s.Members) == 0 {
		return "Record<string, never>"
	}
	members := make([]string, len(s.Members))
	for i, m := range s.Members {
		members[i] = modifier + property(m.Name) + map[bool]string{true: "?"}[m.Optional] + ": " + p.typeOf(m.Set, at)
	}
	return enclose("{", members, ";", "}")
}

var plainName = regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)

func property(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return quote(name)
}

// quote returns a string literal. JSON's is one, and Go also escapes the separators of lines and paragraphs in it.
func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string can be
	return strings.TrimSuffix(quoted.String(), "\n")
}

// longestLine bounds the parts that are put on one line, which leaves room for what comes before them.
const longestLine = 72

// enclose returns some parts between brackets, on one line if they are short.
func enclose(open string, parts []string, separator, end string) string {
	line := strings.Join(parts, separator+" ")
	switch {
	case len(line) > longestLine || strings.Contains(line, "\n"):
		return block(open, parts, separator, end)
	case open == "{" && line != "":
		return "{ " + line + " }"
	}
	return open + line + end
}

// block returns some parts between brackets, each on a line of its own.
func block(open string, parts []string, separator, end string) string {
	lines := "\n" + strings.Join(parts, separator+"\n") + separator
	return open + strings.ReplaceAll(lines, "\n", "\n  ") + "\n" + end
}
