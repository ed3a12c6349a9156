package decode

import (
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

const jsonSpace = " \t\r\n"

// cell is the value of a column, or of a member of its JSON.
type cell struct {
	// Value is what SQL's ->> would give: true is 1, and an object or an array is its text.
	value.Value
	// json is its valid, trimmed spelling, or empty if it did not come from JSON.
	json string
}

// columnCell reads even a Doc through its text, so that a row decodes alike whether operators or SQLite made it.
func columnCell(column wire.Column, v value.Value) cell {
	if v.Doc() != nil {
		v = value.NewText(v.Bytes())
		if column.JSON {
			return jsonCell(v.Bytes())
		}
	} else if column.JSON && v.Kind() == value.Text {
		if c, ok := parse(v.Bytes()); ok {
			return c
		}
	}
	return cell{Value: v}
}

func parse(text string) (cell, bool) {
	if !json.Valid([]byte(text)) {
		return cell{}, false
	}
	return jsonCell(strings.Trim(text, jsonSpace)), true
}

func jsonCell(text string) cell {
	c := cell{json: text}
	switch text[0] {
	case 'n':
	case 't', 'f':
		c.Value = value.NewBool(text[0] == 't')
	case '{', '[':
		c.Value = value.NewText(text)
	case '"':
		c.Value = value.NewText(unquote(text))
	default:
		if i, err := strconv.ParseInt(text, 10, 64); err == nil {
			c.Value = value.NewInt(i)
		} else {
			f, _ := strconv.ParseFloat(text, 64) // an overflow is how SQLite spells an infinity
			c.Value = value.NewReal(f)
		}
	}
	return c
}

func unquote(text string) string {
	if !strings.Contains(text, `\`) {
		return text[1 : len(text)-1]
	}
	var s string
	_ = json.Unmarshal([]byte(text), &s) // it is valid
	return s
}

func (c cell) isObject() bool { return strings.HasPrefix(c.json, "{") }
func (c cell) isArray() bool  { return strings.HasPrefix(c.json, "[") }
func (c cell) isNested() bool { return c.isObject() || c.isArray() }
func (c cell) isNumber() bool { return c.Kind() == value.Integer || c.Kind() == value.Real }

// text returns c as a string. A JSON number keeps its spelling, which may hold more digits than a REAL.
func (c cell) text() string {
	if c.json != "" && c.isNumber() {
		return c.json
	}
	return c.AsText()
}

// opened returns the JSON that the text of c holds, or c if it holds none. SQLite quotes
// an inner level once more for each subquery that it passes through without json().
func (c cell) opened() cell {
	for c.Kind() >= value.Text && !c.isNested() {
		inner, ok := parse(c.Bytes())
		if !ok {
			break
		}
		c = inner
	}
	return c
}

// members yields the names and values of an object, or the values of an array.
func (c cell) members() iter.Seq2[string, cell] {
	return func(yield func(string, cell) bool) {
		for rest := c.json[1 : len(c.json)-1]; ; {
			var name, member string
			member, rest = cutValue(rest)
			if member == "" {
				return
			}
			if c.isObject() {
				name = unquote(member)
				member, rest = cutValue(rest)
			}
			if !yield(name, jsonCell(member)) {
				return
			}
		}
	}
}

// cutValue splits the inside of a valid object or array at its first comma or colon.
func cutValue(s string) (first, rest string) {
	depth, quoted := 0, false
	for i := 0; i < len(s); i++ {
		switch b := s[i]; {
		case b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '{' || b == '[':
			depth++
		case b == '}' || b == ']':
			depth--
		case depth == 0 && (b == ',' || b == ':'):
			return strings.Trim(s[:i], jsonSpace), s[i+1:]
		}
	}
	return strings.Trim(s, jsonSpace), ""
}

func (c cell) toAny() any {
	switch {
	case c.isObject():
		object := map[string]any{}
		for name, member := range c.members() {
			object[name] = member.toAny()
		}
		return object
	case c.isArray():
		array := []any{}
		for _, member := range c.members() {
			array = append(array, member.toAny())
		}
		return array
	case c.json == "true" || c.json == "false":
		return c.True()
	}
	return gotype.ToAny(c.Value)
}

// describe names c in an error, briefly.
func (c cell) describe() string {
	const longest = 40
	switch {
	case c.isObject():
		return "a JSON object"
	case c.isArray():
		return "a JSON array"
	case c.Kind() == value.Blob:
		return fmt.Sprintf("a BLOB of %d bytes", len(c.Bytes()))
	case c.Kind() == value.Text && len(c.Bytes()) > longest:
		return fmt.Sprintf("the text %.*q...", longest, c.Bytes())
	case c.Kind() == value.Text:
		return fmt.Sprintf("the text %q", c.Bytes())
	}
	return c.text()
}
