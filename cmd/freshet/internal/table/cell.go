package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

// limits bound the text made of one value.
type limits struct {
	lines, bytes int
}

var (
	whole    = limits{lines: math.MaxInt, bytes: math.MaxInt}
	onScreen = limits{lines: 6, bytes: 2048}
)

// cell is a value as it is shown. It has at least one line, and no control characters.
type cell struct {
	lines  []string
	number bool
	null   bool
}

func newCells(values []any, limit limits) []cell {
	cells := make([]cell, len(values))
	for i, v := range values {
		cells[i] = newCell(v, limit)
	}
	return cells
}

func newCell(v any, limit limits) cell {
	switch v := v.(type) {
	case nil:
		return cell{lines: []string{"NULL"}, null: true}
	case int64:
		return cell{lines: []string{strconv.FormatInt(v, 10)}, number: true}
	case float64:
		return cell{lines: []string{string(wire.AppendValue(nil, value.NewReal(v), false))}, number: true}
	case []byte:
		return cell{lines: []string{fmt.Sprintf("x'%x'", v[:min(len(v), limit.bytes)])}}
	case json.RawMessage:
		return cell{lines: jsonLines(v, limit), number: len(v) > 0 && strings.IndexByte("-0123456789", v[0]) >= 0}
	case string:
		return cell{lines: []string{limit.text(v)}}
	}
	panic(fmt.Sprintf("table: a value of type %T", v))
}

func (l limits) text(s string) string {
	if len(s) > l.bytes {
		end := l.bytes
		for end > l.bytes-utf8.UTFMax && !utf8.RuneStart(s[end]) {
			end--
		}
		s = s[:end] + "…"
	}
	return terminal.Escape(s)
}

// jsonLines spells JSON for people: without quotes, and with a line for each element of a list of objects or arrays.
func jsonLines(raw json.RawMessage, limit limits) []string {
	var elements []json.RawMessage
	if json.Unmarshal(raw, &elements) != nil || len(elements) == 0 || !bytes.ContainsAny(elements[0][:1], "{[") {
		elements = []json.RawMessage{raw}
	}
	var lines []string
	for i, element := range elements {
		if rest := len(elements) - i; i == limit.lines-1 && rest > 1 {
			return append(lines, fmt.Sprintf("… %d more", rest))
		}
		lines = append(lines, limit.text(inline(element, limit.bytes)))
	}
	return lines
}

// inline spells JSON on one line, and stops once that is longer than most. An outermost object needs no braces.
func inline(raw json.RawMessage, most int) string {
	type container struct {
		object bool
		tokens int
	}
	var (
		b    strings.Builder
		open []container
	)
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	for b.Len() <= most {
		token, err := decoder.Token()
		if err != nil {
			break
		}
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
		} else if len(open) > 0 {
			parent := &open[len(open)-1]
			if parent.object && parent.tokens%2 == 1 {
				b.WriteString(": ")
			} else if parent.tokens > 0 {
				b.WriteString(", ")
			}
			parent.tokens++
		}
		switch token {
		case nil:
			token = "null"
		case "":
			token = `""`
		case json.Delim('{'), json.Delim('['):
			open = append(open, container{object: token == json.Delim('{')})
		}
		fmt.Fprint(&b, token)
	}
	text := b.String()
	if bytes.HasPrefix(raw, []byte("{")) && len(text) > len("{}") {
		text = text[1:]
		if len(open) == 0 {
			text = text[:len(text)-1]
		}
	}
	return text
}
