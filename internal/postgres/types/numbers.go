package types

import "github.com/freshet/freshet/internal/data/value"

type numbers struct{}

func (numbers) parse(_ *Type, text string) (value.Value, error) { return value.NewText(text), nil }
func (numbers) format(_ *Type, v value.Value) (string, error)   { return v.AsText(), nil }
func (numbers) appendJSON(dst []byte, _ *Type, v value.Value) ([]byte, error) {
	return value.AppendQuoted(dst, v.AsText()), nil
}
func (numbers) appendKey(dst []byte, _ *Type, v value.Value) ([]byte, error) {
	return appendStoredKey(dst, v, value.Binary), nil
}
func (numbers) fit(t *Type, _ value.Value) (value.Value, error) { return value.Value{}, t.errSyntax() }
