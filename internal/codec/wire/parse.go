package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// ParseValue reads one parameter. A number with a fraction or an exponent is a
// REAL, and true and false are 1 and 0. The result does not refer to raw.
func ParseValue(raw []byte) (value.Value, error) {
	if !json.Valid(raw) {
		return value.Value{}, errors.New("the value is not valid JSON")
	}
	raw = bytes.TrimSpace(raw)
	switch raw[0] {
	case 'n':
		return value.Value{}, nil
	case 't', 'f':
		return value.NewBool(raw[0] == 't'), nil
	case '"':
		var text string
		err := json.Unmarshal(raw, &text)
		return value.NewText(text), err
	case '{':
		return parseBlob(raw)
	case '[':
		return value.Value{}, errors.New("an array is not a SQLite value: send its JSON as a string, and read that with json_each")
	}
	return parseNumber(string(raw))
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

func parseBlob(raw []byte) (value.Value, error) {
	var object map[string]*string
	if err := json.Unmarshal(raw, &object); err != nil || len(object) != 1 || object[blobName] == nil {
		return value.Value{}, errors.New(`an object is not a SQLite value: send a BLOB as {"$blob":"<base64>"}, and other JSON as a string`)
	}
	blob, err := base64.StdEncoding.DecodeString(*object[blobName])
	if err != nil {
		return value.Value{}, fmt.Errorf("%s is not padded standard base64: %w", blobName, err)
	}
	return value.NewBlob(string(blob)), nil
}
