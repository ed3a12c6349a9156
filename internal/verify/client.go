package verify

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

// parseJSON keeps the spelling of numbers, which tells an INTEGER from a REAL.
func parseJSON(text string) (doc any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&doc) != nil {
		return nil, false
	}
	return doc, strings.Trim(text[decoder.InputOffset():], " \t\r\n") == ""
}

// document returns rows as the protocol says that a client holds them.
func document(columns []wire.Column, rows []value.Row) any {
	doc := make([]any, len(rows))
	for i, row := range rows {
		object := make(map[string]any, len(columns))
		for j, column := range columns {
			object[column.Name] = member(row[j], column.JSON)
		}
		doc[i] = object
	}
	return doc
}

func member(v value.Value, nested bool) any {
	switch v.Kind() {
	case value.Null:
		return nil
	case value.Integer:
		return json.Number(strconv.FormatInt(v.Int(), 10))
	case value.Real:
		if math.IsInf(v.Real(), 0) {
			return json.Number(fmt.Sprintf("%.0fe999", math.Copysign(9, v.Real())))
		}
		return json.Number(strconv.FormatFloat(v.Real(), 'e', -1, 64))
	case value.Blob:
		return map[string]any{"$blob": base64.StdEncoding.EncodeToString([]byte(v.Bytes()))}
	}
	text := string([]rune(v.Bytes()))
	if nested {
		if doc, ok := parseJSON(text); ok {
			return doc
		}
	}
	return text
}

func (q Query) sameJSON(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, q.sameJSON)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, q.sameJSON)
	case json.Number:
		b, ok := b.(json.Number)
		if !ok || a == b || !strings.ContainsAny(string(a), ".eE") || !strings.ContainsAny(string(b), ".eE") {
			return ok && a == b
		}
		x, _ := a.Float64() // out of range is an infinity
		y, _ := b.Float64()
		return q.sameReal(x, y)
	}
	return a == b
}

// applyPatch applies the text of an RFC 6902 patch to doc, which it consumes.
func applyPatch(doc any, text string) (any, error) {
	parsed, _ := parseJSON(text)
	ops, ok := parsed.([]any)
	if !ok {
		return nil, errors.New("it is not a JSON array")
	}
	for i, op := range ops {
		fields, _ := op.(map[string]any)
		var err error
		doc, err = applyOp(doc, fields)
		if err != nil {
			return nil, fmt.Errorf("operation %d: %w", i+1, err)
		}
	}
	return doc, nil
}

func applyOp(doc any, op map[string]any) (_ any, err error) {
	path, hasPath := op["path"].(string)
	from, hasFrom := op["from"].(string)
	v, hasValue := op["value"]
	switch name := op["op"]; {
	case !hasPath:
		return nil, errors.New("it has no path")
	case name == "replace" && hasValue && path == "":
		return v, nil
	case name == "replace" && hasValue:
		doc, _, err = remove(doc, path)
	case name == "move" && hasFrom:
		doc, v, err = remove(doc, from)
	case name == "remove":
		doc, _, err = remove(doc, path)
		return doc, err
	case name != "add" || !hasValue:
		return nil, fmt.Errorf("%v is unknown or incomplete", name)
	}
	if err != nil {
		return nil, err
	}
	return add(doc, path, v)
}

func add(doc any, path string, v any) (any, error) {
	return edit(doc, path, func(parent any, name string) (any, bool) {
		if object, ok := parent.(map[string]any); ok {
			object[name] = v
			return object, true
		}
		array, ok := parent.([]any)
		if name == "-" {
			return append(array, v), ok
		} else if i, valid := position(name, len(array)+1); ok && valid {
			return slices.Insert(array, i, v), true
		}
		return nil, false
	})
}

func remove(doc any, path string) (rest, removed any, err error) {
	rest, err = edit(doc, path, func(parent any, name string) (_ any, found bool) {
		if object, ok := parent.(map[string]any); ok {
			removed, found = object[name]
			delete(object, name)
			return object, found
		}
		array, _ := parent.([]any)
		if i, valid := position(name, len(array)); valid {
			removed = array[i]
			return slices.Delete(array, i, i+1), true
		}
		return nil, false
	})
	return rest, removed, err
}

var unescape = strings.NewReplacer("~1", "/", "~0", "~")

// edit replaces the container of path's last step by what change makes of it.
func edit(doc any, path string, change func(parent any, name string) (any, bool)) (any, error) {
	var descend func(node any, steps []string) (any, bool)
	descend = func(node any, steps []string) (_ any, ok bool) {
		name := unescape.Replace(steps[0])
		if len(steps) == 1 {
			return change(node, name)
		}
		switch node := node.(type) {
		case map[string]any:
			node[name], ok = descend(node[name], steps[1:])
		case []any:
			if i, valid := position(name, len(node)); valid {
				node[i], ok = descend(node[i], steps[1:])
			}
		}
		return node, ok
	}
	if steps := strings.Split(path, "/"); len(steps) > 1 && steps[0] == "" {
		if doc, ok := descend(doc, steps[1:]); ok {
			return doc, nil
		}
	}
	return nil, fmt.Errorf("the path %q leads nowhere", path)
}

func position(name string, limit int) (int, bool) {
	i, err := strconv.Atoi(name)
	return i, err == nil && i >= 0 && i < limit && strconv.Itoa(i) == name
}
