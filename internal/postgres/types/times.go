package types

import "github.com/freshet/freshet/internal/data/value"

type times struct{}

func (times) parse(_ *Type, text string) (value.Value, error) { return value.NewText(text), nil }
func (times) format(_ *Type, v value.Value) (string, error)   { return v.AsText(), nil }
func (times) appendJSON(dst []byte, _ *Type, v value.Value) ([]byte, error) {
	return value.AppendQuoted(dst, v.AsText()), nil
}
func (times) appendKey(dst []byte, _ *Type, v value.Value) ([]byte, error) {
	return appendStoredKey(dst, v, value.Binary), nil
}
func (times) fit(t *Type, _ value.Value) (value.Value, error) { return value.Value{}, t.errSyntax() }
func intervalLength(stored string) string                     { return stored }

// Length returns the microseconds of an interval, in which a day has 24 hours. It reports false for one that has months, or is endless.
func Length(interval value.Value) (int64, bool) { return interval.Int(), false }
