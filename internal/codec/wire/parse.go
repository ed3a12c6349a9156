package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// ParseValue reads one parameter. A number with a fraction or an exponent is a
// REAL, and true and false are 1 and 0. An array, or an object that is not a
// BLOB, is TEXT that holds its JSON. The result does not refer to raw.
func ParseValue(raw []byte) (value.Value, error) {
	if !json.Valid(raw) {
		return value.Value{}, errors.New("the value is not valid JSON")
	}
	return ParseValid(string(bytes.TrimSpace(raw)))
}

// ParseValid is ParseValue for JSON that is known to be valid, and has no space around it.
func ParseValid(raw string) (value.Value, error) {
	switch raw[0] {
	case 'n':
		return value.Value{}, nil
	case 't', 'f':
		return value.NewBool(raw[0] == 't'), nil
	case '"':
		return value.NewText(strings.Clone(ParseString(raw))), nil
	case '{':
		return parseObject([]byte(raw))
	case '[':
		return minified([]byte(raw)), nil
	}
	return parseNumber(raw)
}

// ParseAsText is ParseValid for a parameter whose type is the query's to decide. A number, true or false is TEXT, as it is spelled.
func ParseAsText(raw string) (value.Value, error) {
	if strings.IndexByte(`n"{[`, raw[0]) < 0 {
		return value.NewText(strings.Clone(raw)), nil
	}
	return ParseValid(raw)
}

// ParseString returns the text of a valid JSON string, which may share its memory.
func ParseString(raw string) string {
	if !strings.Contains(raw, `\`) {
		return ValidText(raw[1 : len(raw)-1])
	}
	var text string
	_ = json.Unmarshal([]byte(raw), &text) // it is valid
	return text
}

func parseNumber(text string) (value.Value, error) {
	if strings.ContainsAny(text, ".eE") {
		f, _ := strconv.ParseFloat(text, 64) // the only error is overflow, which spells an infinity
		return value.NewReal(f), nil
	}
	i, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return value.Value{}, fmt.Errorf("the integer %s does not fit in 64 bits: add .0 for a REAL, or send a string", text)
	}
	return value.NewInt(i), nil
}

// minified returns valid JSON as TEXT with no white space. It is not decoded, so numbers keep their digits and members
// their order. It has no JSON subtype, so a query cannot tell it from the same text sent as a string.
func minified(raw []byte) value.Value {
	text := []byte(ValidText(string(raw)))
	return value.NewText(string(text[:compact(text)]))
}

// parseObject reserves every name that starts with $, so that a misspelled BLOB is an error and is not stored as TEXT.
// Objects further in are plain JSON, whatever their names.
func parseObject(raw []byte) (value.Value, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(raw, &members); err != nil {
		return value.Value{}, err
	}
	if encoded, ok := members[blobName]; ok && len(members) == 1 && encoded[0] == '"' {
		return parseBlob(encoded)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if strings.HasPrefix(name, "$") {
			return value.Value{}, fmt.Errorf(`an object with the name %q is reserved, since that starts with $: `+
				`send a BLOB as exactly {"$blob":"<base64>"}, and other such JSON as a string`, name)
		}
	}
	return minified(raw), nil
}

func parseBlob(quoted []byte) (value.Value, error) {
	var encoded string
	if err := json.Unmarshal(quoted, &encoded); err != nil {
		return value.Value{}, err
	}
	blob, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return value.Value{}, fmt.Errorf("%s is not padded standard base64: %w", blobName, err)
	}
	return value.NewBlob(string(blob)), nil
}
