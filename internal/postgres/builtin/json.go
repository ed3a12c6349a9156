package builtin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/postgres/types/pgjson"
)

// jsonFlavor has the functions that json and jsonb share. All of them scan the text, and build no tree.
type jsonFlavor types.Kind

const (
	plainJSON  = jsonFlavor(types.JSON)
	binaryJSON = jsonFlavor(types.JSONB)
)

// jsonOutput makes a result of a part of a document.
type jsonOutput func(part pgjson.Node) (value.Value, error)

func (f jsonFlavor) overloads() []*Overload {
	def := func(signature string, call Func) *Overload {
		return define(strings.ReplaceAll(signature, "JSON", string(f)), call)
	}
	return []*Overload{
		def("->(JSON, text) JSON", extractJSON(f.field, jsonPart)),
		def("->>(JSON, text) text", extractJSON(f.field, f.text)),
		def("->(JSON, int4) JSON", extractJSON(f.item, jsonPart)),
		def("->>(JSON, int4) text", extractJSON(f.item, f.text)),
		def("#>(JSON, text[]) JSON", extractJSON(f.atArray, jsonPart)),
		def("#>>(JSON, text[]) text", extractJSON(f.atArray, f.text)),
		def("JSON_extract_path(JSON, text...) JSON", extractJSON(f.at, jsonPart)),
		def("JSON_extract_path_text(JSON, text...) text", extractJSON(f.at, f.text)),
		def("JSON_typeof(JSON) text", jsonTypeof),
		def("JSON_array_length(JSON) int4", jsonArrayLength),
		def("JSON_array_elements(JSON) setof value JSON", jsonElements(jsonRoot, jsonPart)),
		def("JSON_array_elements_text(JSON) setof value text", jsonElements(f.decodable, f.text)),
		def("JSON_each(JSON) setof key text, value JSON", f.each(jsonPart)),
		def("JSON_each_text(JSON) setof key text, value text", f.each(f.text)),
		def("JSON_object_keys(JSON) setof text", f.keys),
		def("JSON_strip_nulls(JSON) JSON", f.stripNulls),
	}
}

func jsonRoot(doc value.Value) (pgjson.Node, error) { return pgjson.Root(doc.AsText()), nil }

// decodable is jsonRoot for a function that fails if any string in a json is no text, even one that it does not return.
func (f jsonFlavor) decodable(doc value.Value) (pgjson.Node, error) {
	if f == binaryJSON {
		return jsonRoot(doc)
	}
	return pgjson.Root(doc.AsText()), pgjson.CheckEscapes(doc.AsText())
}

func jsonPart(part pgjson.Node) (value.Value, error) {
	if part == "" {
		return value.Value{}, nil
	}
	return value.NewText(string(part)), nil
}

func (f jsonFlavor) text(part pgjson.Node) (value.Value, error) {
	switch kind := part.Kind(); {
	case kind == pgjson.Null:
		return value.Value{}, nil
	case kind == pgjson.String:
		return value.NewText(part.Unquote()), nil
	case f == plainJSON || part.IsPlainScalar():
		return value.NewText(string(part)), nil
	}
	text, err := part.AppendCanonical(nil)
	return value.NewText(string(text)), err
}

func extractJSON(find func(doc value.Value, where value.Row) (pgjson.Node, error), output jsonOutput) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		part, err := find(args[0], args[1:])
		if err != nil {
			return value.Value{}, err
		}
		return output(part)
	}
}

func (f jsonFlavor) field(doc value.Value, where value.Row) (pgjson.Node, error) {
	root, err := f.decodable(doc)
	return root.Field(where[0].AsText()), err
}

func (f jsonFlavor) item(doc value.Value, where value.Row) (pgjson.Node, error) {
	root, err := f.decodable(doc)
	index := int(where[0].Int())
	if f == binaryJSON && root.Kind() < pgjson.Array && (index == 0 || index == -1) {
		return root, nil // Postgres keeps a scalar as an array of one.
	}
	return root.Item(index), err
}

func (f jsonFlavor) atArray(doc value.Value, where value.Row) (pgjson.Node, error) {
	steps, err := types.Of(types.Text).Elements(where[0])
	if err != nil || slices.ContainsFunc(steps, value.Value.IsNull) {
		return "", err
	}
	return f.at(doc, steps)
}

func (f jsonFlavor) at(doc value.Value, steps value.Row) (pgjson.Node, error) {
	root, err := f.decodable(doc)
	if err != nil {
		return "", err
	}
	path := make([]string, len(steps))
	for i, step := range steps {
		path[i] = step.AsText()
	}
	if f == binaryJSON {
		return root.Lookup(path)
	} else if len(path) == 0 && root.Kind() < pgjson.Array && !strings.HasPrefix(doc.AsText(), string(root)) {
		return "", types.Unsupported("an empty path into a json scalar that starts with a space") // Postgres keeps some of those spaces.
	}
	return root.Search(path)
}

func jsonTypeof(_ *types.Type, args value.Row) (value.Value, error) {
	return value.NewText(pgjson.Root(args[0].AsText()).Kind().String()), nil
}

func jsonArrayLength(_ *types.Type, args value.Row) (value.Value, error) {
	root := pgjson.Root(args[0].AsText())
	if root.Kind() == pgjson.Object {
		return value.Value{}, errors.New("cannot get array length of a non-array")
	} else if root.Kind() != pgjson.Array {
		return value.Value{}, errors.New("cannot get array length of a scalar")
	}
	return value.NewInt(int64(root.Len())), nil
}

// describeJSON names what a function was given in place of the container that it needs.
func describeJSON(n pgjson.Node) string {
	if n.Kind() < pgjson.Array {
		return "a scalar"
	}
	return "an " + n.Kind().String()
}

func jsonElements(read func(value.Value) (pgjson.Node, error), output jsonOutput) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		root, err := read(args[0])
		if err != nil {
			return value.Value{}, err
		} else if root.Kind() != pgjson.Array {
			return value.Value{}, fmt.Errorf("cannot extract elements from %s", describeJSON(root))
		}
		var items value.Row
		size := 0
		for _, child := range root.Children() {
			item, err := output(child)
			if err != nil {
				return value.Value{}, err
			} else if size += len(item.AsText()); size > maxResultBytes {
				return value.Value{}, errContainerSize
			}
			items = append(items, item)
		}
		return types.Of(types.Text).NewArray(items), nil
	}
}

// members returns those of an object, in the order in which Postgres gives them.
func (f jsonFlavor) members(function string, doc value.Value) ([]pgjson.Member, error) {
	root, err := f.decodable(doc)
	if err != nil {
		return nil, err
	} else if root.Kind() != pgjson.Object {
		return nil, fmt.Errorf("cannot call %s_%s on %s", f, function, describeJSON(root))
	} else if f == binaryJSON {
		return root.CanonicalMembers(), nil
	}
	return root.Members(), nil
}

func (f jsonFlavor) each(output jsonOutput) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		members, err := f.members("each", args[0])
		if err != nil {
			return value.Value{}, err
		}
		rows := []byte{'['}
		for i, member := range members {
			v, err := output(member.Value)
			if err != nil {
				return value.Value{}, err
			} else if i > 0 {
				rows = append(rows, ',')
			}
			rows = append(rows, types.Of(types.Text).NewArray(value.Row{value.NewText(member.Name), v}).AsText()...)
			if len(rows) > maxResultBytes {
				return value.Value{}, errContainerSize
			}
		}
		return value.NewText(string(append(rows, ']'))), nil
	}
}

func (f jsonFlavor) keys(_ *types.Type, args value.Row) (value.Value, error) {
	members, err := f.members("object_keys", args[0])
	names := make(value.Row, len(members))
	for i, member := range members {
		names[i] = value.NewText(member.Name)
	}
	return types.Of(types.Text).NewArray(names), err
}

func (f jsonFlavor) stripNulls(t *types.Type, args value.Row) (value.Value, error) {
	if f == binaryJSON {
		return changeJSONB(func(doc *pgjson.Tree, _ value.Row) error {
			doc.StripNulls()
			return nil
		})(t, args)
	}
	root, err := f.decodable(args[0])
	return value.NewText(root.WithoutNulls()), err
}
