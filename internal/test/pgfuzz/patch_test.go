package pgfuzz

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet"
)

// applyPatch edits a decoded document in place. The usual library takes an empty name in a path for the whole object.
func applyPatch(document any, patch freshet.Patch) (_ any, err error) {
	defer func() {
		if fault := recover(); fault != nil { // a path that leads nowhere
			err = fmt.Errorf("%v", fault)
		}
	}()
	for _, op := range patch {
		var v any
		switch op.Op {
		case "move":
			document, v = edit(document, "remove", op.From, nil)
			op.Op = "add"
		case "add", "replace":
			if v, err = decode(op.Value); err != nil {
				return nil, err
			}
		}
		document, _ = edit(document, op.Op, op.Path, v)
	}
	return document, nil
}

var pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")

// edit adds, replaces or removes what is at a path, and also returns what was there.
func edit(document any, op, path string, v any) (edited, old any) {
	if path == "" {
		return v, document
	}
	step, _, deeper := strings.Cut(path[1:], "/")
	rest := path[1+len(step):]
	if object, ok := document.(map[string]any); ok {
		name := pointerUnescaper.Replace(step)
		if _, found := object[name]; !found && op != "add" {
			panic("there is no " + path)
		}
		object[name], old = edit(object[name], op, rest, v)
		if op == "remove" && !deeper {
			delete(object, name)
		}
		return object, old
	}
	array := document.([]any)
	i, err := strconv.Atoi(step)
	switch {
	case step == "-":
		return append(array, v), nil
	case err != nil:
		panic(err)
	case op == "add" && !deeper:
		return slices.Insert(array, i, v), nil
	}
	array[i], old = edit(array[i], op, rest, v)
	if op == "remove" && !deeper {
		array = slices.Delete(array, i, i+1)
	}
	return array, old
}
