package builtin

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// searchOverloads look for one string in another.
func searchOverloads() []*Overload {
	return []*Overload{
		defineSearch("^@(text, text) bool", startsWithText),
		defineSearch("starts_with(text, text) bool", startsWithText),
		defineSearch("position(text, text) int4", inCharacters.position),
		defineSearch("strpos(text, text) int4", inCharacters.position),
		define("strpos(citext, citext) int4", ignoringCase(inCharacters.position)).collated(),
		defineSearch("replace(text, text, text) text", replaceText),
		defineSearch("split_part(text, text, int4) text", splitPart),
		defineSearch("string_to_array(text, text) text[]", splitText).lax(),
		defineSearch("string_to_array(text, text, text) text[]", splitText).lax(),
		defineSearch("string_to_table(text, text) setof text", splitText).lax(),
		defineSearch("string_to_table(text, text, text) setof text", splitText).lax(),
	}
}

// defineSearch defines an overload that compares bytes, which is right under any deterministic collation.
func defineSearch(signature string, call Func) *Overload {
	return define(signature, func(t *types.Type, args value.Row) (value.Value, error) {
		if t.Collation.Nondeterministic {
			return value.Value{}, types.Unsupported("searching under the nondeterministic collation %q", t.Collation.Unknown)
		}
		return call(t, args)
	}).collated()
}

func startsWithText(_ *types.Type, args value.Row) (value.Value, error) {
	return value.NewBool(strings.HasPrefix(args[0].AsText(), args[1].AsText())), nil
}

func replaceText(_ *types.Type, args value.Row) (value.Value, error) {
	text, old, replacement := args[0].AsText(), args[1].AsText(), args[2].AsText()
	if old == "" {
		return value.NewText(text), nil
	}
	growth := int64(len(replacement) - len(old))
	if growth > 0 && int64(len(text))+growth*int64(strings.Count(text, old)) > maxResultBytes {
		return value.Value{}, errTextTooLong
	}
	return value.NewText(strings.ReplaceAll(text, old, replacement)), nil
}

// textFields yields the parts of text between delimiters. An empty delimiter is nowhere.
func textFields(text, delimiter string) iter.Seq[string] {
	if delimiter == "" {
		return slices.Values([]string{text})
	}
	return strings.SplitSeq(text, delimiter)
}

func splitPart(_ *types.Type, args value.Row) (value.Value, error) {
	text, delimiter, n := args[0].AsText(), args[1].AsText(), args[2].AsInt()
	if n == 0 {
		return value.Value{}, errors.New("field position must not be zero")
	}
	if n < 0 {
		n++
		for range textFields(text, delimiter) {
			n++
		}
	}
	for field := range textFields(text, delimiter) {
		if n--; n == 0 {
			return value.NewText(field), nil
		}
	}
	return value.NewText(""), nil
}

func splitText(_ *types.Type, args value.Row) (value.Value, error) {
	if args[0].IsNull() {
		return value.Value{}, nil
	}
	text := args[0].AsText()
	fields := strings.SplitSeq(text, "")
	if text != "" && !args[1].IsNull() {
		fields = textFields(text, args[1].AsText())
	}
	var parts value.Row
	for field := range fields {
		switch {
		case len(parts) == maxResultParts:
			return value.Value{}, errTooManyParts
		case len(args) > 2 && !args[2].IsNull() && field == args[2].AsText():
			parts = append(parts, value.Value{})
		default:
			parts = append(parts, value.NewText(field))
		}
	}
	return types.Of(types.Text).NewArray(parts), nil
}
