// Package tstype reads back a module that freshet generate has written, and checks rows against it as the client decodes them.
// It knows only the module's text, and so shares nothing with the inference.
package tstype

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// Type is a type of TypeScript, or an object literal of the module's booleans.
type Type struct {
	// word is a name, a literal, or one of "|", "[]", "tuple", "object" and "record".
	word string
	// parts are the alternatives, the element, the items, the members or the entry.
	parts []*Type
	// key and optional are set for a member.
	key      string
	optional bool
}

// Name is what a module says of its only name.
type Name struct {
	Params, Row *Type
	booleans    *Type // nil if there are none
}

var token = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|Record<\w+, never>|NonNullable<SqlValue>|\[key: string\]|-?[\w$]+|\S`)

// Parse reads a module that has one name, q.
func Parse(module string) (n Name, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v in\n%s", cause, module)
		}
	}()
	after := func(start string) *Type {
		_, text, _ := strings.Cut(module, "\n"+start+" = ")
		p := parser(token.FindAllString(text, -1))
		t := p.union()
		p.expect(";")
		return t
	}
	booleans := after("export const names: Names<Schema>").member("booleans").member("q")
	return Name{after("export type QParams"), after("export type QRow"), booleans}, nil
}

func (t *Type) member(key string) *Type {
	for _, m := range t.parts {
		if m.key == key {
			return m
		}
	}
	return nil
}

// parser is the tokens that are left. It panics at a fault.
type parser []string

func (p *parser) next() string {
	first := (*p)[0]
	*p = (*p)[1:]
	return first
}

func (p *parser) take(text string) bool { return (*p)[0] == text && p.next() == text }

func (p *parser) expect(text string) {
	if !p.take(text) {
		panic(fmt.Sprintf("%s in place of %s", (*p)[0], text))
	}
}

func (p *parser) union() *Type {
	t := &Type{word: "|", parts: []*Type{p.postfix()}}
	for p.take("|") {
		t.parts = append(t.parts, p.postfix())
	}
	if len(t.parts) == 1 {
		return t.parts[0]
	}
	return t
}

func (p *parser) postfix() *Type {
	p.take("readonly")
	t := p.primary()
	for p.take("[") {
		p.expect("]")
		t = &Type{word: "[]", parts: []*Type{t}}
	}
	return t
}

func (p *parser) primary() *Type {
	switch word := p.next(); word {
	case "(":
		defer p.expect(")")
		return p.union()
	case "[":
		t := &Type{word: "tuple"}
		for !p.take("]") {
			t.parts = append(t.parts, p.union())
			p.take(",")
		}
		return t
	case "{":
		return p.object()
	case "Record<string, never>":
		return &Type{word: "object"}
	default:
		return &Type{word: word}
	}
}

func (p *parser) object() *Type {
	t := &Type{word: "object"}
	for !p.take("}") {
		if (*p)[1] != ":" {
			p.take("readonly")
		}
		key := p.next()
		optional := p.take("?")
		p.expect(":")
		m := p.union()
		if m.key, m.optional = key, optional; key[0] == '"' {
			m.key = unquote(key)
		} else if key == "[key: string]" {
			t.word = "record"
		}
		t.parts = append(t.parts, m)
		_ = p.take(";") || p.take(",")
	}
	return t
}

func unquote(literal string) (text string) {
	if err := json.Unmarshal([]byte(literal), &text); err != nil {
		panic(err)
	}
	return text
}
