package expr

import (
	"strings"

	"github.com/freshet/freshet/internal/data/jsonscan"
	"github.com/freshet/freshet/internal/data/value"
)

// These are the fast paths of the functions that read JSON.

func arrowJSON(args value.Row) (value.Value, bool) {
	v, ok := jsonscan.Parse(args[0]).Arrow(args[1]).JSON()
	return detach(v), ok
}

func arrowValue(args value.Row) (value.Value, bool) {
	v, ok := jsonscan.Parse(args[0]).Arrow(args[1]).Value()
	return detach(v.Plain()), ok
}

func jsonExtract(args value.Row) (value.Value, bool) {
	switch {
	case len(args) < 2 || args[0].IsNull():
		return null, true
	case len(args) == 2:
		v, ok := jsonscan.Parse(args[0]).Find(args[1]).Value()
		return detach(v), ok
	}
	return extractSeveral(jsonscan.Parse(args[0]), args[1:])
}

// extractSeveral returns an array of what is at each path.
func extractSeveral(root jsonscan.Node, paths value.Row) (value.Value, bool) {
	members := make([]string, len(paths))
	for i, path := range paths {
		v, ok := root.Find(path).JSON()
		switch {
		case !ok || path.IsNull():
			return null, ok
		case v.IsNull():
			members[i] = "null"
		default:
			members[i] = v.Bytes()
		}
	}
	return value.NewJSON("[" + strings.Join(members, ",") + "]"), true
}

func jsonbExtract(args value.Row) (value.Value, bool) {
	if len(args) != 2 {
		return null, false
	}
	v, ok := jsonscan.Parse(args[0]).Find(args[1]).BinaryValue()
	return detach(v), ok
}

func jsonType(args value.Row) (value.Value, bool) { return atOptionalPath(args).Type() }

func jsonArrayLength(args value.Row) (value.Value, bool) { return atOptionalPath(args).ArrayLength() }

func atOptionalPath(args value.Row) jsonscan.Node {
	root := jsonscan.Parse(args[0])
	if len(args) == 1 {
		return root
	}
	return root.Find(args[1])
}

func jsonValid(args value.Row) (value.Value, bool) {
	if len(args) != 1 {
		return null, false
	}
	return jsonscan.Parse(args[0]).Valid()
}

func toJSONB(args value.Row) (value.Value, bool) { return jsonscan.Parse(args[0]).JSONB() }

// detach copies the bytes of v, so that a small part does not keep its whole document in memory.
func detach(v value.Value) value.Value {
	switch {
	case v.IsJSON():
		return value.NewJSON(strings.Clone(v.Bytes()))
	case v.Kind() == value.Text:
		return value.NewText(strings.Clone(v.Bytes()))
	case isBlob(v):
		return value.NewBlob(strings.Clone(v.Bytes()))
	}
	return v
}
