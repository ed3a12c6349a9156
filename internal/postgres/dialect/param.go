package dialect

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/sql/query"
)

// param is a parameter. As in Postgres, the first place that asks a type of it decides its type.
type param struct {
	name string
	at   int
	typ  *types.Type // nil until then
}

func (t *translator) describeParams() (described []query.Param) {
	for _, p := range t.params {
		typ := cmp.Or(p.typ, types.Of(types.Text))
		convert := func(v value.Value) (value.Value, error) { return convertArgument(typ, v) }
		described = append(described, query.Param{Name: p.name, Offset: p.at, Convert: convert})
	}
	return described
}

// convertArgument reads an argument as the input of its type. An array may also be given in JSON.
func convertArgument(t *types.Type, v value.Value) (value.Value, error) {
	var text string
	switch v.Kind() {
	case value.Null:
		return v, nil
	case value.Blob:
		if t.Kind != types.Bytea {
			return value.Value{}, fmt.Errorf("a blob is given for the type %s", t)
		}
		return v, nil
	case value.Real:
		text = strconv.FormatFloat(v.Real(), 'f', -1, 64)
	default:
		text = v.AsText()
	}
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return value.Value{}, errors.New("text must be UTF-8 with no NUL")
	}
	var elements []json.RawMessage
	if t.Kind != types.Array || !strings.HasPrefix(strings.TrimSpace(text), "[") || json.Unmarshal([]byte(text), &elements) != nil {
		return input(t, text)
	}
	values := make(value.Row, len(elements))
	for i, raw := range elements {
		var err error
		if values[i], err = convertElement(t.Element, string(raw)); err != nil {
			return value.Value{}, err
		}
	}
	return t.Element.NewArray(values), nil
}

func convertElement(t *types.Type, raw string) (value.Value, error) {
	switch {
	case raw == "null":
		return value.Value{}, nil
	case raw[0] == '"':
		raw = wire.ParseString(raw)
	case raw[0] == '[' && !t.Kind.IsJSON():
		return value.Value{}, errors.New("an array of arrays must be given as Postgres writes it, as in {{1,2},{3,4}}")
	case raw[0] == '{' && t.Kind == types.Bytea:
		blob, err := wire.ParseValid(raw)
		if err != nil {
			return blob, err
		}
		return convertArgument(t, blob)
	}
	return convertArgument(t, value.NewText(raw))
}
