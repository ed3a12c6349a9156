package types

import (
	"errors"
	"fmt"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

var errRecordLiteral = errors.New("malformed record literal")

// FieldValues returns the value of each of a record's Fields. All those of NULL are NULL.
func (t *Type) FieldValues(v value.Value) (value.Row, error) {
	values := make(value.Row, len(t.Fields))
	if v.IsNull() {
		return values, nil
	}
	rest, ok := strings.CutPrefix(trimLiteralSpace(v.AsText()), "(")
	for i, field := range t.Fields {
		if ok && i > 0 {
			rest, ok = strings.CutPrefix(rest, ",")
		}
		if !ok || rest == "" {
			return nil, errRecordLiteral
		} else if rest[0] == ',' || rest[0] == ')' {
			continue
		}
		var text string
		if text, rest = cutField(rest); rest == "" {
			return nil, errRecordLiteral
		}
		var err error
		if values[i], err = field.Type.Parse(text); err != nil {
			return nil, err
		}
	}
	if !ok || strings.TrimRight(rest, literalSpace) != ")" {
		return nil, errRecordLiteral
	}
	return values, nil
}

// cutField reads up to a comma or a closing parenthesis that is outside quotes. If there is none, rest is empty.
func cutField(s string) (field, rest string) {
	var text []byte
	quoted := false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case !quoted && (c == ',' || c == ')'):
			return string(text), s[i:]
		case c == '\\' && i+1 < len(s), quoted && strings.HasPrefix(s[i:], `""`):
			i++
			text = append(text, s[i])
		case c == '"':
			quoted = !quoted
		default:
			text = append(text, c)
		}
	}
	return "", ""
}

var fieldEscaper = strings.NewReplacer(`"`, `""`, `\`, `\\`)

// parseRecord prints the record afresh, since a literal may spell its fields in other ways.
func (t *Type) parseRecord(literal string) (value.Value, error) {
	values, err := t.FieldValues(value.NewText(literal))
	if err != nil {
		return value.Value{}, err
	}
	dst := append(make([]byte, 0, len(literal)), '(')
	for i, v := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.IsNull() {
			continue
		}
		text, err := t.Fields[i].Type.formatField(v)
		if err != nil {
			return value.Value{}, err
		} else if text == "" || strings.ContainsAny(text, `"\(),`+literalSpace) {
			text = `"` + fieldEscaper.Replace(text) + `"`
		}
		dst = append(dst, text...)
	}
	return value.NewText(string(append(dst, ')'))), nil
}

// formatField applies the modifiers as input does, which unlike a cast cuts nothing from a string but spaces.
func (t *Type) formatField(v value.Value) (string, error) {
	fitted, err := t.Fit(v)
	if err != nil {
		return "", err
	}
	if t.Scalar().Kind.IsString() && nonSpaces(fitted.AsText()) != nonSpaces(v.AsText()) {
		return "", fmt.Errorf("value too long for type %s", t.Scalar())
	}
	return t.Format(fitted)
}

func nonSpaces(s string) int { return len(s) - strings.Count(s, " ") }

func (t *Type) appendRecordJSON(dst []byte, v value.Value) ([]byte, error) {
	values, err := t.FieldValues(v)
	if err != nil {
		return nil, err
	}
	dst = append(dst, '{')
	for i, field := range t.Fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(value.AppendQuoted(dst, field.Name), ':')
		if dst, err = field.Type.AppendJSON(dst, values[i]); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}
