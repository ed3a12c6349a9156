package patch

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

// datum is one JSON value. TEXT is nested JSON if it has the subtype, and a string if not.
type datum struct{ value.Value }

func cellDatum(v value.Value, column wire.Column) datum {
	switch {
	case !column.JSON || v.Kind() != value.Text:
		return datum{v.Plain()}
	case v.Doc() != nil:
		return datum{value.NewDoc(v.Doc())}
	}
	return datum{value.NewJSON(v.Bytes())}
}

func memberDatum(v value.Value) datum { return datum{wire.Member(v)} }

func (d datum) appendJSON(dst []byte) []byte { return wire.AppendValue(dst, d.Value, d.IsJSON()) }

// shape is what a resolved datum is in JSON.
type shape uint8

const (
	scalarShape shape = iota
	arrayShape
	objectShape
)

func (d datum) shape() shape {
	switch doc := d.Doc(); {
	case doc == nil || !d.IsJSON():
		return scalarShape
	case doc.Form == value.Array || doc.Form == value.ArrayList:
		return arrayShape
	}
	return objectShape
}

// resolve returns d in the one form that all its spellings share. Every array and
// object is a Doc, and JSON text remains only for true, false and the numbers that are no INTEGER.
func (d datum) resolve() datum {
	if d.Kind() != value.Blob && (!d.IsJSON() || d.Doc() != nil) {
		return d
	}
	text := d.appendJSON(nil)
	if isNumber(text[0]) && string(text) != "-0" && !bytes.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return datum{value.NewInt(n)}
		}
	}
	p := parser{text: string(text)}
	return datum{p.value()}
}

// equal reports whether a client reads a and b as the same value.
func equal(a, b datum) bool {
	if value.Unchanged(a.Value, b.Value) {
		return true
	}
	if a.Kind() == value.Blob && b.Kind() == value.Blob {
		return false
	}
	a, b = a.resolve(), b.resolve()
	switch shape := a.shape(); {
	case shape != b.shape():
		return false
	case shape == arrayShape:
		return equalArrays(docArray(a.Doc()), docArray(b.Doc()))
	case shape == objectShape:
		return equalObjects(a.Doc(), b.Doc())
	case a.isDecimal() && b.isDecimal():
		return equalDecimals(a, b)
	case a.Kind() == value.Text && b.Kind() == value.Text:
		return a.IsJSON() == b.IsJSON() && wire.ValidText(a.Bytes()) == wire.ValidText(b.Bytes())
	}
	return value.Same(a.Value, b.Value)
}

// parser turns JSON that package wire wrote, which is valid and has no white
// space, into Docs. Numbers stay as text, so that a patch carries them as they were spelled.
type parser struct {
	text string // what is left
}

func (p *parser) value() value.Value {
	switch p.text[0] {
	case '"':
		return value.NewText(p.string())
	case '[':
		return p.doc(value.Array, ']')
	case '{':
		return p.doc(value.Object, '}')
	}
	n := 1
	for n < len(p.text) && p.text[n] != ',' && p.text[n] != ']' && p.text[n] != '}' {
		n++
	}
	if literal := p.take(n); literal != "null" {
		return value.NewJSON(literal)
	}
	return value.Value{}
}

func (p *parser) doc(form value.Form, end byte) value.Value {
	var (
		keys    []string
		members value.Row
	)
	p.take(1)
	for p.text[0] != end {
		if form == value.Object {
			keys = append(keys, p.string())
			p.take(len(":"))
		}
		members = append(members, p.value())
		p.text = strings.TrimPrefix(p.text, ",")
	}
	p.take(1)
	return value.NewDoc(value.NewOwnDoc(form, keys, members))
}

func (p *parser) string() string {
	end, escaped := 1, false
	for ; p.text[end] != '"'; end++ {
		if p.text[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := p.take(end + 1)
	if !escaped {
		return quoted[1:end]
	}
	var s string
	if err := json.Unmarshal([]byte(quoted), &s); err != nil {
		panic("patch: invalid JSON on the wire: " + err.Error())
	}
	return s
}

func (p *parser) take(n int) string {
	head := p.text[:n]
	p.text = p.text[n:]
	return head
}
