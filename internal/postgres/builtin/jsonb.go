package builtin

import (
	"errors"
	"fmt"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/postgres/types/pgjson"
)

func jsonbOverloads() []*Overload {
	return []*Overload{
		define("jsonb subscript(jsonb, text) jsonb", extractJSON(binaryJSON.at, jsonPart)),
		define("@>(jsonb, jsonb) bool", jsonbContains),
		define("jsonb_contains(jsonb, jsonb) bool", jsonbContains),
		define("<@(jsonb, jsonb) bool", jsonbContained),
		define("jsonb_contained(jsonb, jsonb) bool", jsonbContained),
		define("?(jsonb, text) bool", jsonbExists),
		define("jsonb_exists(jsonb, text) bool", jsonbExists),
		define("?|(jsonb, text[]) bool", jsonbExistsAny),
		define("jsonb_exists_any(jsonb, text[]) bool", jsonbExistsAny),
		define("?&(jsonb, text[]) bool", jsonbExistsAll),
		define("jsonb_exists_all(jsonb, text[]) bool", jsonbExistsAll),
		define("||(jsonb, jsonb) jsonb", changeJSONB(jsonbConcat)),
		define("-(jsonb, text) jsonb", changeJSONB(jsonbDeleteString)),
		define("-(jsonb, text[]) jsonb", changeJSONB(jsonbDeleteStrings)),
		define("-(jsonb, int4) jsonb", changeJSONB(jsonbDeleteItem)),
		define("#-(jsonb, text[]) jsonb", changeJSONB(jsonbDeletePath)),
		define("jsonb_set(jsonb, text[], jsonb) jsonb", changeJSONB(jsonbSet)),
		define("jsonb_set(jsonb, text[], jsonb, bool) jsonb", changeJSONB(jsonbSet)),
		define("jsonb_insert(jsonb, text[], jsonb) jsonb", changeJSONB(jsonbInsert)),
		define("jsonb_insert(jsonb, text[], jsonb, bool) jsonb", changeJSONB(jsonbInsert)),
	}
}

func jsonbTree(v value.Value) (pgjson.Tree, error) { return pgjson.Root(v.AsText()).Tree() }

func jsonbContains(_ *types.Type, args value.Row) (value.Value, error) {
	contains, err := pgjson.Root(args[0].AsText()).Contains(pgjson.Root(args[1].AsText()))
	return value.NewBool(contains), err
}

func jsonbContained(t *types.Type, args value.Row) (value.Value, error) {
	return jsonbContains(t, value.Row{args[1], args[0]})
}

func jsonbExists(_ *types.Type, args value.Row) (value.Value, error) {
	return value.NewBool(pgjson.Root(args[0].AsText()).Has(args[1].AsText())), nil
}

// stringSet leaves out the NULLs.
func stringSet(texts value.Row) map[string]bool {
	set := make(map[string]bool, len(texts))
	for _, text := range texts {
		if !text.IsNull() {
			set[text.AsText()] = true
		}
	}
	return set
}

// countInJSONB returns how many of an array's distinct strings a document has, and how many it lacks.
func countInJSONB(doc, array value.Value) (present, missing int, err error) {
	texts, err := types.Of(types.Text).Elements(array)
	wanted := stringSet(texts)
	all := len(wanted)
	for text := range pgjson.Root(doc.AsText()).Strings {
		delete(wanted, text)
	}
	return all - len(wanted), len(wanted), err
}

func jsonbExistsAny(_ *types.Type, args value.Row) (value.Value, error) {
	present, _, err := countInJSONB(args[0], args[1])
	return value.NewBool(present > 0), err
}

func jsonbExistsAll(_ *types.Type, args value.Row) (value.Value, error) {
	_, missing, err := countInJSONB(args[0], args[1])
	return value.NewBool(missing == 0), err
}

// changeJSONB returns a Func that gives its first argument as changed by the rest.
func changeJSONB(change func(doc *pgjson.Tree, rest value.Row) error) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		doc, err := jsonbTree(args[0])
		if err != nil {
			return value.Value{}, err
		} else if err := change(&doc, args[1:]); err != nil {
			return value.Value{}, err
		}
		text, err := doc.Append(make([]byte, 0, len(args[0].AsText())))
		if len(text) > maxResultBytes {
			return value.Value{}, errContainerSize
		}
		return value.NewText(string(text)), err
	}
}

func jsonbConcat(doc *pgjson.Tree, rest value.Row) error {
	other, err := jsonbTree(rest[0])
	*doc = pgjson.Concat(*doc, other)
	return err
}

func jsonbDeleteString(doc *pgjson.Tree, rest value.Row) error {
	return doc.DeleteStrings(stringSet(rest))
}

func jsonbDeleteItem(doc *pgjson.Tree, rest value.Row) error {
	return doc.DeleteItem(int(rest[0].Int()))
}

// flatTexts returns the elements of a text[] that may have one dimension at most.
func flatTexts(array value.Value) (value.Row, error) {
	texts, shape, err := types.Of(types.Text).ShapedElements(array)
	if len(shape) > 1 {
		return nil, errors.New("wrong number of array subscripts")
	}
	return texts, err
}

func jsonbDeleteStrings(doc *pgjson.Tree, rest value.Row) error {
	texts, err := flatTexts(rest[0])
	if err != nil {
		return err
	}
	return doc.DeleteStrings(stringSet(texts))
}

func jsonbDeletePath(doc *pgjson.Tree, rest value.Row) error {
	path, err := flatTexts(rest[0])
	if err != nil {
		return err
	}
	return doc.Edit(pgjson.Delete, path, pgjson.Tree{})
}

func jsonbSet(doc *pgjson.Tree, rest value.Row) error {
	if len(rest) > 2 && !rest[2].True() {
		return editJSONB(doc, pgjson.Replace, rest)
	}
	return editJSONB(doc, pgjson.Set, rest)
}

func jsonbInsert(doc *pgjson.Tree, rest value.Row) error {
	if len(rest) > 2 && rest[2].True() {
		return editJSONB(doc, pgjson.InsertAfter, rest)
	}
	return editJSONB(doc, pgjson.InsertBefore, rest)
}

func editJSONB(doc *pgjson.Tree, edit pgjson.Edit, rest value.Row) error {
	path, err := flatTexts(rest[0])
	if err != nil {
		return err
	}
	with, err := jsonbTree(rest[1])
	if err != nil {
		return err
	}
	return doc.Edit(edit, path, with)
}

func jsonbCasts() []*Overload {
	casts := []*Overload{
		define("::(json) jsonb", func(_ *types.Type, args value.Row) (value.Value, error) {
			return types.Of(types.JSONB).Parse(args[0].AsText())
		}),
		define("::(jsonb) json", func(_ *types.Type, args value.Row) (value.Value, error) {
			text, err := types.Of(types.JSONB).Format(args[0])
			return value.NewText(text), err
		}),
		jsonbScalarCast(pgjson.Boolean, types.Of(types.Bool), func(text string) (value.Value, error) {
			return value.NewBool(text == "true"), nil
		}),
		jsonbScalarCast(pgjson.Number, types.Of(types.Numeric), types.Of(types.Numeric).Parse),
	}
	// The other numbers are reached by way of numeric, with its rounding and its ranges.
	for _, o := range numberOverloads() {
		if o.Name != Cast || o.Args[0].Kind != types.Numeric || !o.Result.Kind.IsInteger() && !o.Result.Kind.IsFloat() {
			continue
		}
		casts = append(casts, jsonbScalarCast(pgjson.Number, o.Result, func(text string) (value.Value, error) {
			number, err := types.Of(types.Numeric).Parse(text)
			if err != nil {
				return value.Value{}, err
			}
			return o.Call(nil, value.Row{number})
		}))
	}
	return casts
}

func jsonbScalarCast(from pgjson.Kind, to *types.Type, convert func(text string) (value.Value, error)) *Overload {
	return define("::(jsonb) "+string(to.Kind), func(_ *types.Type, args value.Row) (value.Value, error) {
		root := pgjson.Root(args[0].AsText())
		if root.Kind() == pgjson.Null { // which is an error before Postgres 18
			return value.Value{}, nil
		} else if root.Kind() != from {
			return value.Value{}, fmt.Errorf("cannot cast jsonb %s to type %s", root.Kind(), to)
		}
		return convert(string(root))
	})
}
