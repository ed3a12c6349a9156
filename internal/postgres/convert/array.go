package convert

import (
	"errors"
	"strings"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

var errArray = errors.New("an array does not parse")

// array returns a JSON array, nested as the dimensions are. Lower bounds are dropped.
func (t Type) array(text string) (value.Value, error) {
	start := strings.IndexByte(text, '{')
	if start < 0 {
		return value.Value{}, errArray
	}
	out := make([]byte, 0, len(text)+len(text)/4)
	for text = text[start:]; text != ""; {
		length := 1
		switch text[0] {
		case '{':
			out = append(out, '[')
		case '}':
			out = append(out, ']')
		case t.Delimiter[0]:
			out = append(out, ',')
		case '"':
			var element string
			element, length = unquote(text)
			if length < 0 {
				return value.Value{}, errArray
			}
			out = t.Kind.appendElement(out, element)
		default:
			length = strings.IndexAny(text, t.Delimiter+"}")
			if length < 0 {
				return value.Value{}, errArray
			} else if text[:length] == "NULL" {
				out = append(out, "null"...)
			} else {
				out = t.Kind.appendElement(out, text[:length])
			}
		}
		text = text[length:]
	}
	return value.NewText(string(out)), nil
}

// unquote returns the quoted element at the start of text, and the length that it has there, or -1.
func unquote(text string) (string, int) {
	var element []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return string(element), i + 1
		} else if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		element = append(element, text[i])
	}
	return "", -1
}

func (k Kind) appendElement(dst []byte, text string) []byte {
	switch k {
	case JSON:
		return append(dst, text...)
	case Bool:
		if text == "t" {
			return append(dst, "true"...)
		}
		return append(dst, "false"...)
	case Integer, Whole, Real, Exact:
		if text != "NaN" {
			return append(dst, strings.Replace(text, "Infinity", "9e999", 1)...)
		}
	case Bytes:
		text = strings.TrimPrefix(text, `\x`)
	}
	return wire.AppendString(dst, k.text(text))
}
